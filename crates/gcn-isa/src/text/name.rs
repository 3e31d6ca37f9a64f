//! Symbols as text. A name may hold anything, and must not end its quotes or its line.

use std::fmt::Write;

use super::parse::named_register;

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$".contains(character)
}

pub(super) fn quoted(name: &str) -> String {
    let is_word = name.chars().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit());
    if is_word && named_register(name).is_none() {
        return name.into();
    }
    let mut text = String::from('"');
    for character in name.chars() {
        match character {
            '"' | '\\' => text.extend(['\\', character]),
            _ if character.is_ascii_control() => _ = write!(text, "\\{:03o}", character as u8),
            _ => text.push(character),
        }
    }
    text + "\""
}

/// The name that `text` starts with, and what follows it.
pub(super) fn take(text: &str) -> Option<(String, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (name, rest) = text.split_at(text.find(|character| !is_plain(character)).unwrap_or(text.len()));
        return name.starts_with(|first: char| !first.is_ascii_digit()).then(|| (name.into(), rest));
    };
    let mut name = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        name += plain;
        let Some(escaped) = special.strip_prefix('\\') else { return Some((name, &special[1..])) };
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let character = octal.map(char::from).or(escaped.chars().next())?;
        name.push(character);
        rest = &escaped[octal.map_or(character.len_utf8(), |_| 3)..];
    }
}

/// A directive's operand, without its quotes if it has any.
pub(super) fn unquoted(text: &str) -> String {
    take(text).filter(|(_, rest)| rest.is_empty()).map_or(text.into(), |(name, _)| name)
}

/// Follows a line, character by character.
#[derive(Default)]
pub(super) struct Quotes {
    open: bool,
    escaped: bool,
}

impl Quotes {
    /// Whether quotes are open after this character.
    pub fn cover(&mut self, character: char) -> bool {
        self.open ^= character == '"' && !self.escaped;
        self.escaped = self.open && character == '\\' && !self.escaped;
        self.open
    }
}
