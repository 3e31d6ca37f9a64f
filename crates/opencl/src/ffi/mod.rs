//! The boundary with C, and all of this crate's unsafe code.
//!
//! Only [`shim`] turns the application's pointers into the types of this module. Their methods
//! rely on what OpenCL demands of the application: a pointer is null, or valid for the size
//! passed with it until the call or command ends. Handles need no trust: they are looked up.

#![allow(unsafe_code)]

mod callback;
mod exports;
mod host;
mod info;
mod pointer;
pub mod shim;

pub use callback::{ContextNotify, EventNotify, FreeNotify, Notify};
pub use exports::{extension_function, platform_extension_function};
pub use host::{Allocation, Host, with_regions};
pub use info::Info;
pub use pointer::{In, Out, Text};

/// A Rust view of the C argument type `C`.
pub trait Argument<C> {
    /// # Safety
    /// `raw` must meet OpenCL's requirements on the parameter that it was passed for.
    unsafe fn from_c(raw: C) -> Self;
}

impl<T> Argument<T> for T {
    unsafe fn from_c(raw: T) -> T {
        raw
    }
}

impl Argument<opencl_sys::cl_bool> for bool {
    unsafe fn from_c(raw: opencl_sys::cl_bool) -> bool {
        raw != 0
    }
}

impl<T> Argument<*mut std::ffi::c_void> for crate::object::Handle<T> {
    unsafe fn from_c(raw: *mut std::ffi::c_void) -> Self {
        Self::at(raw.expose_provenance())
    }
}
