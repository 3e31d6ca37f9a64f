//! Errors as C sees them, and the guard that keeps panics from reaching C.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use treepie::ErrorKind;

use crate::c_string;

pub type Result<T = ()> = std::result::Result<T, Box<Failure>>;

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Kind {
    Input = 1,
    Request,
    Unavailable,
    Fault,
    Internal,
}

/// `treepie_error`, followed by what it points to.
#[repr(C)]
pub struct Failure {
    message: *const c_char,
    kind: Kind,
    line: u32,
    column: u32,
    text: CString,
}

impl Failure {
    pub fn new(kind: Kind, message: &str) -> Box<Self> {
        let text = c_string(message);
        Box::new(Self { message: text.as_ptr(), kind, line: 0, column: 0, text })
    }

    pub fn request(message: String) -> Box<Self> {
        Self::new(Kind::Request, &message)
    }

    pub fn null(what: &str) -> Box<Self> {
        Self::request(format!("{what} is NULL"))
    }
}

impl From<treepie::Error> for Box<Failure> {
    fn from(error: treepie::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Input => Kind::Input,
            ErrorKind::Request => Kind::Request,
            ErrorKind::Unavailable => Kind::Unavailable,
            ErrorKind::Fault => Kind::Fault,
            _ => Kind::Internal,
        };
        let mut failure = Failure::new(kind, &error.to_string());
        if let Some(place) = error.place() {
            (failure.line, failure.column) = (place.line.unwrap_or(0), place.column.unwrap_or(0));
        }
        failure
    }
}

/// The error of `work`, or of its panic, in the form that C functions return.
pub fn guarded(work: impl FnOnce() -> Result) -> Option<Box<Failure>> {
    catch_unwind(AssertUnwindSafe(work)).map(Result::err).unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Some(Failure::new(Kind::Internal, &format!("Treepie panicked: {}", said.unwrap_or("no message"))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn treepie_error_free(_: Option<Box<Failure>>) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let failure = guarded(|| panic!("{} apples", std::hint::black_box(3))).unwrap();
        assert_eq!((failure.kind as u32, failure.text.as_c_str()), (5, c"Treepie panicked: 3 apples"));
    }
}
