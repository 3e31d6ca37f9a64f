//! What is wrong with a zebin or with assembly, and where.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// `LINE:COLUMN` in assembly; a section, kernel or offset in a binary.
    pub place: String,
    pub message: String,
}

impl Error {
    pub(crate) fn new(place: impl ToString, message: impl ToString) -> Self {
        Self { place: place.to_string(), message: message.to_string() }
    }

    pub(crate) fn in_kernel(self, name: &str) -> Self {
        Self { place: format!("kernel {name}, {}", self.place), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for Error {}
