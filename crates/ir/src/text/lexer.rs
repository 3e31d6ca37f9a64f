//! Splits text into tokens, and reads the small things that they make: words, numbers, strings and lists.

use std::fmt::Display;

use super::ParseError;
use crate::Type;

pub(super) type Parsed<T> = Result<T, ParseError>;

/// A piece of the text, whose first character tells its kind. The last token is empty.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
}

impl Token<'_> {
    pub fn error(self, message: impl Display) -> ParseError {
        ParseError { line: self.line, column: self.column, message: message.to_string() }
    }

    pub fn unexpected(self, wanted: impl Display) -> ParseError {
        self.error(match self.text {
            "" => format!("expected {wanted}, found the end of the text"),
            "\n" => format!("expected {wanted}, found the end of the line"),
            text => format!("expected {wanted}, found `{text}`"),
        })
    }

    /// A decimal or hexadecimal integer that fits `T`.
    pub fn integer<T: TryFrom<i128>>(self) -> Parsed<T> {
        let value = match self.text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => self.text.parse(),
        };
        let value = value.map_err(|_| self.unexpected("an integer"))?;
        T::try_from(value).map_err(|_| self.error(format!("{} is out of range here", self.text)))
    }

    /// The bytes of a quoted string.
    pub fn bytes(self) -> Parsed<Vec<u8>> {
        let inner = self.text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let mut rest = inner.ok_or_else(|| self.unexpected("a string"))?.as_bytes();
        let mut bytes = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            let byte = if byte == b'\\' { unescape(&mut rest) } else { Some(byte) };
            bytes.push(byte.ok_or_else(|| self.error(r#"an escape is \n, \r, \t, \\, \', \" or \xNN"#))?);
        }
        Ok(bytes)
    }

    pub fn string(self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).map_err(|_| self.error("the string is not UTF-8"))
    }

    /// `b32`, or `b32x4`.
    pub fn ty(self) -> Parsed<Type> {
        let parse = || {
            let text = self.text.strip_prefix('b')?;
            let (bits, components) = text.split_once('x').unwrap_or((text, "1"));
            let bits = bits.parse().ok().filter(|bits| Type::BIT_SIZES.contains(bits))?;
            let components = components.parse().ok().filter(|n| (1..=Type::MAX_COMPONENTS).contains(n))?;
            Some(Type::vector(bits, components))
        };
        parse()
            .ok_or_else(|| self.unexpected("a type (b1, b8, b16, b32 or b64, then x2 to x16 for a vector)"))
    }
}

fn unescape(rest: &mut &[u8]) -> Option<u8> {
    match *rest.split_off_first()? {
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'x' => u8::from_str_radix(str::from_utf8(rest.split_off(..2)?).ok()?, 16).ok(),
        other => b"\\'\"".contains(&other).then_some(other),
    }
}

/// A string as [`Token::bytes`] reads it.
pub(super) fn quoted(bytes: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", bytes.as_ref().escape_ascii())
}

/// A name, in quotes only if it needs them.
pub(super) fn name(text: &str) -> String {
    let plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    if plain { text.to_owned() } else { quoted(text) }
}

pub(super) struct Tokens<'a> {
    all: Vec<Token<'a>>,
    next: usize,
}

impl<'a> Tokens<'a> {
    /// Comments are dropped, and so are line ends within round or square brackets.
    pub fn new(text: &'a str) -> Parsed<Self> {
        let mut all = Vec::new();
        let mut brackets = 0;
        let mut end = Token { text: "", line: 1, column: 1 };
        for (whole, line) in text.lines().zip(1..) {
            let mut rest = whole.trim_start();
            while !rest.is_empty() && !rest.starts_with(';') {
                let start = Token { text: "", line, column: (whole.len() - rest.len()) as u32 + 1 };
                let length = token_length(rest).ok_or_else(|| start.error("the string does not end"))?;
                let (text, after) = rest.split_at(length);
                brackets += i64::from(matches!(text, "(" | "[")) - i64::from(matches!(text, ")" | "]"));
                all.push(Token { text, ..start });
                rest = after.trim_start();
            }
            end = Token { text: "", line, column: whole.len() as u32 + 1 };
            if brackets <= 0 {
                all.push(Token { text: "\n", ..end });
            }
        }
        all.push(end);
        Ok(Self { all, next: 0 })
    }

    /// The tokens not yet taken.
    pub fn rest(&self) -> &[Token<'a>] {
        &self.all[self.next..]
    }

    pub fn peek(&self) -> Token<'a> {
        self.all[self.next]
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(!token.text.is_empty());
        token
    }

    /// Takes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        self.read(|next| (next == text).then_some(())).is_some()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn read<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.peek().text).inspect(|_| _ = self.take())
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().unexpected(format!("`{text}`"))) }
    }

    /// Takes the next token if it is a name that starts with `sigil`.
    pub fn named(&mut self, sigil: char) -> Option<Token<'a>> {
        self.peek().text.strip_prefix(sigil).filter(|name| !name.is_empty()).map(|_| self.take())
    }

    pub fn expect_named(&mut self, sigil: char) -> Parsed<Token<'a>> {
        self.named(sigil).ok_or_else(|| self.peek().unexpected(format!("a name that starts with `{sigil}`")))
    }

    /// The item that the next token names.
    pub fn one_of<T: Copy>(&mut self, all: &[T], name: impl Fn(T) -> &'static str) -> Parsed<T> {
        self.read(|text| all.iter().copied().find(|&item| name(item) == text)).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|&item| name(item)));
            self.peek().unexpected(format!("one of {}", names.join(", ")))
        })
    }

    /// `= INTEGER`.
    pub fn assigned<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.expect("=")?;
        self.take().integer()
    }

    /// `key = INTEGER`, if `key` comes next.
    pub fn setting<T: TryFrom<i128>>(&mut self, key: &str) -> Parsed<Option<T>> {
        self.eat(key).then(|| self.assigned()).transpose()
    }

    /// `size=N align=N`. The alignment may be left out, and is then the size's lowest bit, up to 16.
    pub fn size_and_align(&mut self) -> Parsed<(u32, u32)> {
        self.expect("size")?;
        let size: u32 = self.assigned()?;
        Ok((size, self.setting("align")?.unwrap_or(1 << (size | 16).trailing_zeros())))
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items in brackets, where a comma may follow the last.
    pub fn enclosed<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek().text != close {
                return Err(self.peek().unexpected(format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek().text, "\n" | "}" | "")
    }

    pub fn expect_line_end(&self) -> Parsed<()> {
        if self.at_line_end() { Ok(()) } else { Err(self.peek().unexpected("the end of the line")) }
    }
}

pub(super) const ROUND: [&str; 2] = ["(", ")"];
pub(super) const SQUARE: [&str; 2] = ["[", "]"];

/// The length of the token that starts `text`, or `None` for a string that does not end.
fn token_length(text: &str) -> Option<usize> {
    if text.starts_with("->") {
        return Some(2);
    }
    let bytes = text.as_bytes();
    let mut end = usize::from(b"%$&'@".contains(&bytes[0]));
    if bytes.get(end) == Some(&b'"') {
        end += 1;
        while *bytes.get(end)? != b'"' {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        end += 1;
    }
    end += bytes[end..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.+-#".contains(byte))
        .count();
    Some(text.ceil_char_boundary(end.max(1)))
}
