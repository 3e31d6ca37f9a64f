//! What is wrong with a module, and where.

use std::fmt;

use treepie_launch::limits::Limit;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Bad or unsupported input. It is boxed so that results stay small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Report>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub message: String,
    /// The kernel that could not be read, if the others are unharmed.
    pub kernel: Option<String>,
    pub function: Option<String>,
    /// The instruction's name, such as `OpLoad`.
    pub instruction: Option<String>,
    /// The instruction's offset in a binary module, in words.
    pub word: Option<u32>,
    /// The line of SPIR-V assembly.
    pub line: Option<u32>,
    /// The column in that line, for a fault in the text itself.
    pub column: Option<u32>,
    /// The file and line that the module was compiled from.
    pub source: Option<(String, u32)>,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Report { message: message.into(), ..Report::default() }))
    }

    pub fn report(&self) -> &Report {
        &self.0
    }

    /// Adds what a caller knows about the place.
    #[cold]
    pub(crate) fn with(mut self, add: impl FnOnce(&mut Report)) -> Self {
        add(&mut self.0);
        self
    }
}

/// Returns an error with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::new(format!($($message)*)))
    };
}
pub(crate) use bail;

/// Returns an error with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            $crate::error::bail!($($message)*);
        }
    };
}
pub(crate) use ensure;

/// Fails, naming the limit, if `count` passes it.
#[inline]
pub(crate) fn within(limit: Limit, count: impl TryInto<u64>) -> Result<()> {
    ensure!(limit.allows(count), "{limit}");
    Ok(())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { message, kernel, function, instruction, word, line, column, source } = self.report();
        let place = [
            kernel.as_ref().map(|name| format!("kernel `{name}`")),
            function.as_ref().filter(|_| function != kernel).map(|name| format!("function `{name}`")),
            source.as_ref().map(|(file, line)| format!("{file}:{line}")),
            line.map(|line| format!("line {line}")).or(word.map(|word| format!("word {word}"))),
            column.map(|column| format!("column {column}")),
            instruction.clone(),
        ];
        let place: Vec<String> = place.into_iter().flatten().collect();
        if place.is_empty() { f.write_str(message) } else { write!(f, "{}: {message}", place.join(", ")) }
    }
}

impl std::error::Error for Error {}
