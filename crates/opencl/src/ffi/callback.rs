//! The application's functions, which we call back.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use opencl_sys::{CL_INVALID_VALUE, cl_int, cl_uint};

use super::{Argument, Host};
use crate::object::Handle;
use crate::{Result, ensure};

type Raw = *mut c_void;

/// A function that may be null.
#[derive(Clone, Copy)]
pub struct Callback<F>(Option<F>);

pub type Notify = Callback<unsafe extern "C" fn(Raw, Raw)>;
pub type EventNotify = Callback<unsafe extern "C" fn(Raw, cl_int, Raw)>;
pub type ContextNotify = Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, Raw)>;
pub type FreeNotify = Callback<unsafe extern "C" fn(Raw, cl_uint, *mut Raw, Raw)>;

impl<F> Argument<Option<F>> for Callback<F> {
    unsafe fn from_c(raw: Option<F>) -> Self {
        Self(raw)
    }
}

impl<F> Callback<F> {
    pub fn is_null(&self) -> bool {
        self.0.is_none()
    }

    /// User data is allowed only with a function to receive it.
    pub fn check_optional(&self, data: Host) -> Result {
        ensure(!self.is_null() || data.is_null(), CL_INVALID_VALUE)
    }
}

fn raw<T>(handle: Handle<T>) -> Raw {
    ptr::with_exposed_provenance_mut(handle.address())
}

impl Notify {
    pub fn call<T>(self, object: Handle<T>, data: Host) {
        if let Some(function) = self.0 {
            // SAFETY: the application registered it for these arguments.
            unsafe { function(raw(object), data.raw()) }
        }
    }
}

impl EventNotify {
    pub fn call<T>(self, event: Handle<T>, status: cl_int, data: Host) {
        if let Some(function) = self.0 {
            // SAFETY: the application registered it for these arguments.
            unsafe { function(raw(event), status, data.raw()) }
        }
    }
}

impl ContextNotify {
    pub fn call(self, message: &str, data: Host) {
        if let (Some(function), Ok(message)) = (self.0, CString::new(message)) {
            // SAFETY: the application registered it, and the message outlives the call.
            unsafe { function(message.as_ptr(), ptr::null(), 0, data.raw()) }
        }
    }
}

impl FreeNotify {
    pub fn call<T>(self, queue: Handle<T>, mut pointers: Vec<Host>, data: Host) {
        if let Some(function) = self.0 {
            let count = pointers.len() as cl_uint;
            // SAFETY: the application registered it, and `Host` is laid out as a pointer.
            unsafe { function(raw(queue), count, pointers.as_mut_ptr().cast(), data.raw()) }
        }
    }
}
