//! Why a back end gives no code.

use std::fmt;

use crate::Invalid;

#[derive(Clone, Debug)]
pub enum Error {
    /// The kernel asks for something that the device does not have.
    Unsupported(String),
    /// A fault of the compiler.
    Bug(String),
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Bug(invalid.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unsupported(message) | Self::Bug(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}
