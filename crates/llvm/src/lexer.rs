//! Cuts the text into tokens.

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `name:`, which also names a field of metadata.
    Label,
    /// `!name` or `!12`
    Metadata,
    /// `#0`, or the name of a debug record.
    Hash,
    /// Between quotes, with its escapes still in it.
    Text,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// Without its sigil, quotes or colon.
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
    /// It is the first of a definition, a label or an instruction, unless it stands in brackets.
    pub starts_statement: bool,
}

impl Token<'_> {
    /// Whether it is this word or punctuation.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Punctuation) && self.text == text
    }

    /// For a message: a name has its sigil.
    pub fn spelling(&self) -> String {
        let sigil = match self.kind {
            Kind::Local => "%",
            Kind::Global => "@",
            Kind::Metadata => "!",
            Kind::Hash => "#",
            _ => "",
        };
        format!("{sigil}{}", self.text)
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { line: self.line, column: self.column, message: message.into() }
    }

    /// The bytes of quoted text.
    pub fn bytes(&self) -> Vec<u8> {
        let mut pieces = self.text.split('\\');
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        while let Some(piece) = pieces.next() {
            match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
                Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
                None => bytes.extend(
                    b"\\"
                        .iter()
                        .chain(if piece.is_empty() { pieces.next().unwrap_or("") } else { piece }.as_bytes()),
                ),
            }
        }
        bytes
    }

    /// A name or quoted text without its escapes.
    pub fn string(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

/// The words that start a statement which needs no name.
const OPENING_WORDS: [&str; 10] =
    ["define", "declare", "store", "fence", "call", "tail", "br", "switch", "ret", "unreachable"];

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(&byte)
}

/// LLVM gives line breaks no meaning. A statement starts where only a new one can, or else on a new line that is no
/// sequel to the last.
fn find_statements(tokens: &mut [Token]) {
    for at in 1..tokens.len() {
        let (last, token) = (tokens[at - 1], tokens[at]);
        let opens = match token.kind {
            Kind::Local | Kind::Global => tokens.get(at + 1).is_some_and(|next| next.is("=")),
            Kind::Word => OPENING_WORDS.contains(&token.text),
            _ => false,
        };
        let goes_on = match token.kind {
            Kind::Punctuation => !(token.is("}") || token.is("^")),
            _ => {
                last.is(",")
                    || last.is("=")
                    || token.is("call") && last.kind == Kind::Word && last.text.ends_with("tail")
            }
        };
        tokens[at].starts_statement = !goes_on && (opens || last.line != token.line);
    }
}

/// All the tokens, and then one of [`Kind::End`].
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let bytes = text.as_bytes();
    let until = |from: usize, stop: &dyn Fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&byte| !stop(byte)).count()
    };
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 5);
    let (mut at, mut line, mut line_start) = (0, 1, 0);
    loop {
        let column = (at - line_start + 1) as u32;
        let token = |kind, text| Token { kind, text, line, column, starts_statement: true };
        let Some(&first) = bytes.get(at) else {
            find_statements(&mut tokens);
            tokens.push(token(Kind::End, ""));
            return Ok(tokens);
        };
        let named = |next: Option<&u8>| next.is_some_and(|&byte| is_name(byte) || byte == b'"');
        let (kind, start) = match first {
            b'\n' => {
                (at, line, line_start) = (at + 1, line + 1, at + 1);
                continue;
            }
            b';' | b' ' | b'\t' | b'\r' => {
                at = if first == b';' { until(at, &|byte| byte == b'\n') } else { at + 1 };
                continue;
            }
            b'/' if let Some(length) = text[at..].strip_prefix("/*").and_then(|rest| rest.find("*/")) => {
                let comment = &text[at..at + length + "/**/".len()];
                line += comment.matches('\n').count() as u32;
                line_start = comment.rfind('\n').map_or(line_start, |last| at + last + 1);
                at += comment.len();
                continue;
            }
            b'%' => (Kind::Local, at + 1),
            b'@' => (Kind::Global, at + 1),
            b'#' => (Kind::Hash, at + 1),
            b'!' if bytes.get(at + 1) == Some(&b'"') => (Kind::Text, at + 1),
            b'!' if named(bytes.get(at + 1)) => (Kind::Metadata, at + 1),
            b'"' => (Kind::Text, at),
            b'0'..=b'9' | b'-' | b'+' => (Kind::Number, at),
            _ if is_name(first) => (Kind::Word, at),
            _ if first.is_ascii_punctuation() => {
                tokens.push(token(Kind::Punctuation, &text[at..=at]));
                at += 1;
                continue;
            }
            _ => return Err(token(Kind::End, "").error("this character has no place in LLVM IR")),
        };
        let (content, mut end) = if bytes.get(start) == Some(&b'"') {
            let close = until(start + 1, &|byte| byte == b'"' || byte == b'\n');
            if bytes.get(close) != Some(&b'"') {
                return Err(token(kind, "").error("these quotes are not closed"));
            }
            (&text[start + 1..close], close + 1)
        } else {
            let end = until(start, &|byte| !(is_name(byte) || kind == Kind::Number && byte == b'+'));
            (&text[start..end], end)
        };
        let is_label = start == at && bytes.get(end) == Some(&b':');
        end += usize::from(is_label);
        tokens.push(token(if is_label { Kind::Label } else { kind }, content));
        at = end;
    }
}
