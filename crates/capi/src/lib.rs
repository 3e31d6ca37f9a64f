//! Treepie's C API. `include/treepie.h` documents each function, and what it needs of its caller.

#![allow(unsafe_code)]

mod error;
#[cfg(feature = "emulator")]
mod launch;
mod options;
mod program;

use std::ffi::{CStr, CString, c_char};
use std::slice;

use error::{Failure, Result};

/// The header's `TREEPIE_ARGUMENT_...`.
mod kind {
    pub const VALUE: u32 = 1;
    pub const BUFFER: u32 = 2;
    pub const SHARED: u32 = 3;
    pub const BUFFER_SIZE: u32 = 4;
}

#[unsafe(no_mangle)]
extern "C" fn treepie_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A C function may leave out parameters that it does not read.
#[cfg(not(feature = "emulator"))]
#[unsafe(no_mangle)]
extern "C" fn treepie_program_launch() -> Box<Failure> {
    Failure::new(error::Kind::Unavailable, "this build of Treepie leaves out the emulator")
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// # Safety
/// `pointer` is null, or a string that ends in a zero byte and lives for `'a`.
unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let bytes = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    bytes
        .ok_or_else(|| Failure::null(what))?
        .to_str()
        .map_err(|_| Failure::request(format!("{what} is not UTF-8")))
}

/// # Safety
/// `pointer` is null, or has `length` elements that live for `'a`.
unsafe fn array<'a, T>(pointer: *const T, length: usize, what: &str) -> Result<&'a [T]> {
    match (pointer.is_null(), length) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(Failure::null(what)),
        // SAFETY: the caller's promise.
        (false, _) => Ok(unsafe { slice::from_raw_parts(pointer, length) }),
    }
}
