//! Why a kernel could not be optimised or lowered.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The input needs something that is not supported. The message names the function.
    Unsupported(String),
    /// A pass wrote invalid IR, which is a bug of ours.
    Invalid { pass: &'static str, report: String },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported(message) => f.write_str(message),
            Self::Invalid { pass, report } => write!(f, "invalid IR after pass `{pass}`:\n{report}"),
        }
    }
}

impl std::error::Error for Error {}
