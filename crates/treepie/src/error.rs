//! What went wrong, and where.

use std::fmt;

/// A result whose error is Treepie's.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. Its text is a complete message for a user, starting with the place if there is one.
///
/// ```
/// # #[cfg(feature = "wgsl")] {
/// use treepie::{ErrorKind, Language, Options, Source};
///
/// let source = Source::new("bad.wgsl", Language::Wgsl, "\nfn main( {}");
/// let error = treepie::compile(&source, &Options::default()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Input);
/// assert_eq!(error.place().unwrap().line, Some(2));
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    text: String,
    place: Option<Place>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source or binary is unreadable, wrong, or uses something that is not supported.
    Input,
    /// The options, or a launch's grid or arguments, do not fit the target or the kernel.
    Request,
    /// An outside compiler is missing or broken, or a cargo feature is off.
    Unavailable,
    /// A running kernel broke a rule, such as by reading outside a buffer.
    Fault,
    /// A bug in Treepie, which one of its validators caught.
    Internal,
}

/// A position in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the [`Source`](crate::Source), or of the file that it was compiled from.
    pub file: String,
    /// Counted from 1. Binary files have none.
    pub line: Option<u32>,
    /// Counted from 1.
    pub column: Option<u32>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, text: message.to_string(), place: None }
    }

    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn request(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Request, message)
    }

    pub(crate) fn left_out(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unavailable, format!("this build of Treepie leaves out {what}"))
    }

    /// Records a place that the text already names.
    pub(crate) fn naming(self, file: &str, line: Option<u32>, column: Option<u32>) -> Self {
        Self { place: Some(Place { file: file.into(), line, column }), ..self }
    }

    /// Puts a place before the text, unless it has one.
    pub(crate) fn at(self, file: &str, line: Option<u32>, column: Option<u32>) -> Self {
        if self.place.is_some() {
            return self;
        }
        let numbers: String = [line, column].iter().flatten().map(|number| format!(":{number}")).collect();
        Self { text: format!("{file}{numbers}: {}", self.text), ..self }.naming(file, line, column)
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        self.at(file, None, None)
    }

    pub(crate) fn in_kernel(self, name: &str) -> Self {
        let prefix = format!("kernel `{name}`");
        if self.text.contains(&prefix) {
            self
        } else {
            Self { text: format!("{prefix}: {}", self.text), ..self }
        }
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where in the input it happened.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Error {}
