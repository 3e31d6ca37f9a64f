//! Wraps Rust functions as entries of the dispatch table. No panic crosses a wrapper.
//!
//! OpenCL's functions have a few shapes, told apart by their last parameters. There is one
//! wrapper for each shape and each number of leading parameters.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use opencl_sys::{CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int, cl_uint};

use super::{Argument, Host, In, Info, Out};
use crate::Result;
use crate::object::{Handle, Ref};
use crate::queue::{Command, Queue};

type Raw = *mut c_void;

/// A Rust function with the parameters `Rust`, callable as the C function `C`.
pub trait Wrap<Shape, Rust, C> {
    const ENTRY: C;
}

/// A C function that can be answered with an error code alone.
pub trait Refuse<const CODE: cl_int> {
    const ENTRY: Self;
}

/// Returns a status.
pub struct Status;
/// Returns an object or address, and writes its status through a last parameter.
pub struct Create;
/// Ends in the capacity, address and size of an answer.
pub struct Query;
/// Starts with a queue, and ends in a wait list and an event.
pub struct Enqueue;
/// Returns an address or nothing, and has no status.
pub struct Silent;

pub fn wrap<Shape, F: Wrap<Shape, Rust, C>, Rust, C>(_: Shape, _: F) -> Option<C> {
    Some(F::ENTRY)
}

pub fn refuse<const CODE: cl_int, C: Refuse<CODE>>() -> Option<C> {
    Some(C::ENTRY)
}

/// What a `Create` or `Silent` function returns.
pub trait Returned {
    type C: Default;
    fn into_c(self) -> Self::C;
}

impl<T> Returned for Handle<T> {
    type C = Raw;
    fn into_c(self) -> Raw {
        ptr::with_exposed_provenance_mut(self.address())
    }
}

impl Returned for Host {
    type C = Raw;
    fn into_c(self) -> Raw {
        self.raw()
    }
}

impl Returned for () {
    type C = ();
    fn into_c(self) {}
}

/// The function item `F`, which has no state.
fn item<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: `F` has no bytes, and `wrap` was given a value of it, which may be copied.
    unsafe { std::mem::zeroed() }
}

fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(CL_OUT_OF_RESOURCES))
}

fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().err().copied().unwrap_or(CL_SUCCESS)
}

/// Implements [`Wrap`] for one shape and arity. `..` stands for the leading parameters, and
/// `call` in the body calls the Rust function with them.
macro_rules! shape {
    ($Shape:ident $(<$R:ident>)?, [$(($a:ident $A:ident $C:ident))*],
     fn($($First:ty,)? ..) -> $Result:ty,
     |$($first:ident: $FirstC:ty,)? .. $(, $last:ident: $Last:ty)*| -> $Return:ty,
     $call:ident => $body:expr) => {
        impl<F, $($R: Returned,)? $($A: Argument<$C>, $C),*>
            Wrap<$Shape, ($($A,)*), unsafe extern "C" fn($($FirstC,)? $($C,)* $($Last),*) -> $Return>
            for F
        where
            F: Copy + Fn($($First,)? $($A),*) -> $Result,
        {
            const ENTRY: unsafe extern "C" fn($($FirstC,)? $($C,)* $($Last),*) -> $Return = {
                unsafe extern "C" fn entry<F, $($R: Returned,)? $($A: Argument<$C>, $C),*>(
                    $($first: $FirstC,)? $($a: $C,)* $($last: $Last),*
                ) -> $Return
                where
                    F: Copy + Fn($($First,)? $($A),*) -> $Result,
                {
                    let $call = |$($first: $First)?| {
                        // SAFETY: these are the application's arguments to an OpenCL function.
                        item::<F>()($($first,)? $(unsafe { $A::from_c($a) }),*)
                    };
                    $body
                }
                entry::<F, $($R,)? $($A, $C),*>
            };
        }
    };
}

/// One of the last arguments of a shape, inside its wrapper.
macro_rules! view {
    ($raw:ident as $Type:ty) => {
        // SAFETY: this is the application's argument to an OpenCL function.
        unsafe { <$Type>::from_c($raw) }
    };
}

macro_rules! shapes {
    ($(($a:ident $A:ident $C:ident))*) => {
        shape!(Status, [$(($a $A $C))*], fn(..) -> Result, |..| -> cl_int,
            call => code(&guarded(call)));
        shape!(Silent<R>, [$(($a $A $C))*], fn(..) -> Result<R>, |..| -> R::C,
            call => guarded(call).map(R::into_c).unwrap_or_default());
        shape!(Create<R>, [$(($a $A $C))*], fn(..) -> Result<R>, |.., status: *mut cl_int| -> R::C,
            call => {
                let result = guarded(call);
                view!(status as Out<cl_int>).set(code(&result));
                result.map(R::into_c).unwrap_or_default()
            });
        shape!(Query, [$(($a $A $C))*], fn(..) -> Result<Info>,
            |.., capacity: usize, value: Raw, size: *mut usize| -> cl_int,
            call => code(&guarded(|| {
                call()?.deliver(capacity, view!(value as Host), view!(size as Out<usize>))
            })));
        shape!(Enqueue, [$(($a $A $C))*], fn(&Ref<Queue>, ..) -> Result<Command>,
            |queue: Raw, .., count: cl_uint, waits: *const Raw, event: *mut Raw| -> cl_int,
            call => code(&guarded(|| {
                let queue = view!(queue as Handle<Queue>).get()?;
                call(&queue)?.enqueue(&queue, count, view!(waits as In<_>), view!(event as Out<_>))
            })));

        impl<const CODE: cl_int, $($C),*> Refuse<CODE> for unsafe extern "C" fn($($C),*) -> cl_int {
            const ENTRY: Self = {
                extern "C" fn entry<const CODE: cl_int, $($C),*>($(_: $C),*) -> cl_int {
                    CODE
                }
                entry::<CODE, $($C),*>
            };
        }

        impl<const CODE: cl_int, $($C),*> Refuse<CODE>
            for unsafe extern "C" fn($($C,)* *mut cl_int) -> Raw
        {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<const CODE: cl_int, $($C),*>(
                    $(_: $C,)* status: *mut cl_int,
                ) -> Raw {
                    view!(status as Out<cl_int>).set(CODE);
                    ptr::null_mut()
                }
                entry::<CODE, $($C),*>
            };
        }
    };
}

macro_rules! every_arity {
    () => { shapes!(); };
    ($first:tt $($rest:tt)*) => {
        shapes!($first $($rest)*);
        every_arity!($($rest)*);
    };
}

every_arity!(
    (a0 A0 C0) (a1 A1 C1) (a2 A2 C2) (a3 A3 C3) (a4 A4 C4) (a5 A5 C5)
    (a6 A6 C6) (a7 A7 C7) (a8 A8 C8) (a9 A9 C9) (a10 A10 C10)
);

/// A dispatch table with every entry absent.
pub fn empty_table() -> opencl_sys::cl_icd::cl_icd_dispatch {
    // SAFETY: every field is an optional function pointer, for which zero is `None`.
    unsafe { std::mem::zeroed() }
}
