//! A position in one line of assembly, with the steps that parsers take from it.

use crate::Error;

pub type Parsed<T> = Result<T, Error>;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    line: &'a str,
    number: usize,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str, number: usize) -> Self {
        let mut cursor = Self { line, number, rest: line };
        cursor.advance(0);
        cursor
    }

    pub fn number(&self) -> u32 {
        self.number as u32
    }

    /// Steps over `bytes` bytes and then over blanks and comments.
    pub fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
        while let Some((_, after)) = self.rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
        {
            self.rest = after.trim_start();
        }
    }

    /// The rest of the line, its closing comment included.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with("//")
    }

    pub fn error(&self, message: impl ToString) -> Error {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        Error::new(format_args!("{}:{column}", self.number), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.rest.split_whitespace().next().filter(|_| !self.at_end()) {
            Some(found) => self.error(format_args!("expected {what}, found `{found}`")),
            None => self.error(format_args!("expected {what} before the end of the line")),
        }
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest.starts_with(text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.advance(text.len());
        }
        seen
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The letters, digits and underscores ahead.
    pub fn peek_word(&self) -> &'a str {
        let end = self.rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// Takes the next word if `read` makes something of it.
    pub fn try_word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let value = read(word)?;
        self.advance(word.len());
        Some(value)
    }

    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.try_word(read).ok_or_else(|| self.expected(what))
    }

    /// A decimal or hexadecimal integer, with its sign, that fits `T`.
    pub fn integer<T: TryFrom<i128>>(&mut self, what: &str) -> Parsed<T> {
        let start = *self;
        let sign = if self.eat("-") { -1 } else { 1 };
        let value = self.try_word(|word| T::try_from(sign * i128::from(unsigned(word)?)).ok());
        value.ok_or_else(|| start.expected(what))
    }
}

pub fn unsigned(word: &str) -> Option<u64> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}
