//! An OpenCL 3.0 platform whose one device is Treepie's emulator. See `docs/opencl.md`.
//!
//! Each entry point is a plain Rust function over the argument types of [`ffi`], listed in
//! [`dispatch`]. Commands run on the calling thread as soon as their events allow.

#![allow(clippy::too_many_arguments, reason = "OpenCL fixes the signatures")]

mod buffer;
mod compiler;
mod context;
mod device;
mod dispatch;
mod event;
mod ffi;
mod il;
mod kernel;
mod launch;
mod object;
mod platform;
mod program;
mod queue;
mod settings;
mod svm;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The error is one of OpenCL's negative codes.
type Result<T = ()> = std::result::Result<T, opencl_sys::cl_int>;

fn ensure(condition: bool, code: opencl_sys::cl_int) -> Result {
    if condition { Ok(()) } else { Err(code) }
}

/// A panic becomes one call's error, so later calls go on with the state that it left.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
