//! Looks into metadata nodes. What is missing or odd there is simply unknown.

use crate::cursor::Cursor;
use crate::lexer::{Kind, Token};
use crate::survey::Survey;

/// How many scopes are followed outward in search of a file.
const MAX_SCOPES: usize = 64;

#[derive(Clone, Copy)]
pub struct Metadata<'a> {
    pub survey: &'a Survey<'a>,
    pub cursor: Cursor<'a>,
}

impl<'a> Metadata<'a> {
    fn node(&self, reference: &Token) -> Option<Cursor<'a>> {
        self.survey.metadata.get(reference.text).map(|&at| self.cursor.moved(at))
    }

    /// The numbers and strings of a list.
    pub fn list(&self, reference: Option<&Token>) -> Vec<&'a Token<'a>> {
        let Some(mut cursor) = reference.and_then(|reference| self.node(reference)) else {
            return Vec::new();
        };
        let rest = std::iter::from_fn(|| Some(cursor.next()).filter(|token| !token.starts_statement));
        rest.filter(|token| matches!(token.kind, Kind::Number | Kind::Text)).collect()
    }

    fn field(&self, reference: &Token, name: &str) -> Option<&'a Token<'a>> {
        let value = self
            .node(reference)?
            .after_in_statement(|token| token.kind == Kind::Label && token.text == name)?;
        Some(value.peek())
    }

    /// The file, line and column of a debug location.
    pub fn place(&self, location: &'a Token<'a>) -> Option<(&'a Token<'a>, u32, u32)> {
        let number = |name| self.field(location, name).and_then(|token| token.text.parse().ok());
        let scopes = std::iter::successors(Some(location), |scope| self.field(scope, "scope"));
        let file = scopes.take(MAX_SCOPES).find_map(|scope| self.field(scope, "file"))?;
        Some((
            self.field(file, "filename")?,
            number("line").filter(|&line| line > 0)?,
            number("column").unwrap_or(0),
        ))
    }
}
