//! The IR as text, in both directions. `docs/ir.md` describes the syntax.
//!
//! A [`Module`] or a [`Function`](crate::Function) prints through `Display`, valid or not. Parsing keeps every
//! instruction as it is written, and checks only the syntax: see [`validate`](crate::validate()).

mod attr;
mod body;
mod declarations;
mod lexer;
mod literal;
mod print;
mod symbols;
mod typing;

use std::fmt;
use std::str::FromStr;

use crate::Module;
pub(crate) use print::FunctionPrinter;
pub(crate) use symbols::Symbols;

/// The number in the first line of printed text. It rises when old text would change its meaning.
pub const VERSION: u32 = 1;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

/// Reads a module.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    declarations::parse(text, None)
}

/// Reads a module, and gives each instruction that states no source location its place in `file`.
pub fn parse_file(file: &str, text: &str) -> Result<Module, ParseError> {
    declarations::parse(text, Some(file))
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)
    }
}
