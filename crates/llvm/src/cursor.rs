//! A place among the tokens, and the small steps of parsing.

use std::str::FromStr;

use treepie_launch::limits;

use crate::error::{Error, Result};
use crate::lexer::{Kind, Token};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    tokens: &'a [Token<'a>],
    pub at: usize,
    depth: u32,
}

/// The flags, attributes and keywords that stand before a type or a value.
#[derive(Clone, Copy)]
pub struct Modifiers<'a> {
    start: Cursor<'a>,
    end: usize,
}

impl<'a> Modifiers<'a> {
    pub fn words(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.start.tokens[self.start.at..self.end]
            .iter()
            .filter(|token| token.kind == Kind::Word)
            .map(|token| token.text)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words().any(|other| other == word)
    }

    /// What follows `word`, inside its parentheses if it has any.
    pub fn argument(&self, word: &str) -> Option<Cursor<'a>> {
        let at = (self.start.at..self.end).find(|&at| self.start.tokens[at].is(word))?;
        let mut cursor = self.start.moved(at + 1);
        cursor.eat("(");
        Some(cursor)
    }

    /// Refuses any other word than these.
    pub fn allow(&self, lists: &[&[&str]]) -> Result<()> {
        let is_known = |token: &&Token| lists.iter().any(|words| words.contains(&token.text));
        let unknown = self.start.tokens[self.start.at..self.end].iter().find(|token| !is_known(token));
        unknown.map_or(Ok(()), |token| {
            Err(token.error(format!("`{}` is neither a flag nor a type here", token.text)))
        })
    }

    pub fn number<T: FromStr>(&self, word: &str) -> Result<Option<T>> {
        self.argument(word).map(|mut cursor| cursor.number()).transpose()
    }
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        Self { tokens, at: 0, depth: 0 }
    }

    pub fn moved(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub fn peek(&self) -> &'a Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, by: usize) -> &'a Token<'a> {
        &self.tokens[(self.at + by).min(self.tokens.len() - 1)]
    }

    pub fn next(&mut self) -> &'a Token<'a> {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, kind: Kind, what: &str) -> Result<&'a Token<'a>> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let number = self.peek().text.parse().ok().filter(|_| self.peek().kind == Kind::Number);
        let number = number.ok_or_else(|| self.expected("a number in range"))?;
        self.next();
        Ok(number)
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.peek() {
            token @ Token { kind: Kind::End, .. } => {
                token.error(format!("expected {what}, but the text ends"))
            }
            token => token.error(format!("expected {what}, not `{}`", token.spelling())),
        }
    }

    /// Goes one level into a nested construct. [`Self::leave`] comes out again.
    pub fn enter(&mut self) -> Result<()> {
        self.depth += 1;
        limits::DEPTH.check(self.depth).map_err(|why| self.peek().error(why))
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Steps into the next element of a list that `close` ends, or over that end.
    pub fn continues(&mut self, close: &str, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if !is_first {
            self.expect(",")?;
        }
        Ok(true)
    }

    /// Steps over one token, or over brackets with all that is in them.
    pub fn skip(&mut self) -> Result<()> {
        let (first, mut open) = (self.peek(), 0u32);
        loop {
            let token = self.next();
            match (token.kind, token.text) {
                (Kind::Punctuation, "(" | "[" | "{") => open += 1,
                (Kind::Punctuation, ")" | "]" | "}") => open = open.saturating_sub(1),
                (Kind::End, _) if open > 0 => return Err(first.error("this bracket is not closed")),
                _ => {}
            }
            if open == 0 {
                return Ok(());
            }
        }
    }

    pub fn ends_statement(&self) -> bool {
        self.peek().starts_statement || self.peek().kind == Kind::Label || self.peek().is("}")
    }

    /// Steps to the next statement, or to the end of the function.
    pub fn skip_statement(&mut self) -> Result<()> {
        while !self.ends_statement() {
            self.skip()?;
        }
        Ok(())
    }

    /// Steps over the alignment, the address space and the metadata that may end an instruction.
    pub fn end_instruction(&mut self) -> Result<()> {
        while self.eat(",") {
            let token = self.peek();
            if !(token.kind == Kind::Metadata || token.is("align") || token.is("addrspace")) {
                return Err(self.expected("the end of the instruction"));
            }
            while !(self.ends_statement() || self.peek().is(",")) {
                self.skip()?;
            }
        }
        if self.ends_statement() { Ok(()) } else { Err(self.expected("the end of the instruction")) }
    }

    /// What follows the first token in the rest of the statement that is `wanted`.
    pub fn after_in_statement(&self, wanted: impl Fn(&Token) -> bool) -> Option<Self> {
        let mut rest = self.tokens[self.at..]
            .iter()
            .enumerate()
            .take_while(|(at, token)| *at == 0 || !token.starts_statement);
        rest.find(|(_, token)| wanted(token)).map(|(at, _)| self.moved(self.at + at + 1))
    }

    /// The metadata that the rest of the statement attaches under `name`.
    pub fn attachment(&self, name: &str) -> Option<&'a Token<'a>> {
        self.after_in_statement(|token| token.kind == Kind::Metadata && token.text == name)
            .map(|cursor| cursor.peek())
    }

    /// Takes the words before the parentheses of a constant expression.
    pub fn flags(&mut self) -> Modifiers<'a> {
        let start = *self;
        while self.peek().kind == Kind::Word {
            self.next();
        }
        Modifiers { start, end: self.at }
    }

    /// Takes words, with their arguments, up to one that is `last`.
    pub fn modifiers(&mut self, last: impl Fn(&str) -> bool) -> Result<Modifiers<'a>> {
        let start = *self;
        loop {
            let token = self.peek();
            let is_string_attribute = token.kind == Kind::Text;
            if !is_string_attribute && (token.kind != Kind::Word || last(token.text)) {
                return Ok(Modifiers { start, end: self.at });
            }
            self.next();
            if self.peek().is("(")
                || token.is("align")
                || token.is("cc")
                || is_string_attribute && self.eat("=")
            {
                self.skip()?;
            }
        }
    }
}
