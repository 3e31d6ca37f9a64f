//! How a command fails: a message on standard error, and an exit status.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use treepie::ErrorKind;

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// In rising order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Input = 1,
    Usage = 2,
    Bug = 70,
}

#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    /// Empty when all has been said already.
    message: String,
}

impl Failure {
    pub fn input(message: impl Display) -> Self {
        Self { status: Status::Input, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { status: Status::Usage, message: message.to_string() }
    }

    pub fn file(path: &Path, problem: impl Display) -> Self {
        Self::input(problem).in_file(path)
    }

    pub fn in_file(self, path: &Path) -> Self {
        Self { message: format!("{}: {}", path.display(), self.message), ..self }
    }

    pub fn panic() -> Self {
        Self { status: Status::Bug, message: "stopped by a panic".into() }
    }

    /// The end of a command that has reported its failures as it went, if there were any.
    pub fn after(worst: Option<Status>) -> Result {
        worst.map_or(Ok(()), |status| Err(Self { status, message: String::new() }))
    }

    pub fn report(&self) -> Status {
        crate::progress::hide();
        let mut stderr = io::stderr();
        let coloured = stderr.is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let label = if coloured { "\x1b[1;31merror:\x1b[0m" } else { "error:" };
        // With standard error gone, the exit status is all that can be said.
        let _ = match self.message.lines().next() {
            None => Ok(()),
            // An outside compiler has labelled it already.
            Some(first) if first.contains(": error: ") => writeln!(stderr, "{self}"),
            Some(_) => writeln!(stderr, "{label} {self}"),
        };
        self.status
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if self.status == Status::Bug {
            f.write_str("\nThis is a bug in Treepie. Please report it, with the input and the command.")?;
        }
        Ok(())
    }
}

impl From<treepie::Error> for Failure {
    fn from(error: treepie::Error) -> Self {
        let status = if error.kind() == ErrorKind::Internal { Status::Bug } else { Status::Input };
        Self { status, message: error.to_string() }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}
