//! Looks into metadata nodes and attributes. What is missing or odd there is simply unknown.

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

    /// The numbers and strings of all the lists that a name lists.
    pub fn lists(&self, name: &str) -> Vec<&'a Token<'a>> {
        let Some(&at) = self.survey.metadata.get(name) else { return Vec::new() };
        let mut cursor = self.cursor.moved(at);
        let rest = std::iter::from_fn(|| Some(cursor.next()).filter(|token| !token.starts_statement));
        rest.filter(|token| token.kind == Kind::Metadata).flat_map(|list| self.list(Some(list))).collect()
    }

    /// The value of a function's string attribute, which stands after its parameters or in a group named there.
    pub fn attribute(&self, after_parameters: Cursor<'a>, name: &str) -> Option<&'a Token<'a>> {
        let find = |cursor: Cursor<'a>| {
            cursor.after_in_statement(|token| token.kind == Kind::Text && token.text == name)
        };
        let in_group = || {
            let after = after_parameters.after_in_statement(|token| token.kind == Kind::Hash)?;
            find(after.moved(*self.survey.attributes.get(after.moved(after.at - 1).peek().text)?))
        };
        find(after_parameters).or_else(in_group).map(|cursor| cursor.ahead(1))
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
