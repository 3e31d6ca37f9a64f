//! A script as lines of words.

use std::collections::VecDeque;

use treepie_launch::text::decode;

use super::layout::Scalar;
use super::script::Parsed;

pub struct Lines<'a> {
    rest: std::iter::Peekable<std::str::Lines<'a>>,
    number: usize,
}

/// What is left of one statement.
pub struct Words<'a>(VecDeque<&'a str>);

/// A file's text, with every line ended by LF.
pub fn text(bytes: &[u8]) -> String {
    decode(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let code = line.split('#').next().unwrap_or_default();
    code.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty())
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.lines().peekable(), number: 0 }
    }

    /// The number of the last line that was read.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The next statement, without comments. A backslash joins a line to the next.
    pub fn statement(&mut self) -> Option<Words<'a>> {
        let mut statement = VecDeque::new();
        for line in self.rest.by_ref() {
            self.number += 1;
            statement.extend(words(line));
            let continued = statement.pop_back_if(|last| last.ends_with('\\'));
            match continued {
                Some(last) => statement.extend(words(last.trim_end_matches('\\'))),
                None if statement.is_empty() => {}
                None => break,
            }
        }
        (!statement.is_empty()).then_some(Words(statement))
    }

    /// The next statement of a block, or nothing at the block's `END`.
    pub fn in_block(&mut self) -> Parsed<Option<Words<'a>>> {
        let mut words = self.statement().ok_or("a block has no END")?;
        if words.take("END") { words.end().map(|()| None) } else { Ok(Some(words)) }
    }

    /// The lines, as they are, up to one for which `is_end` holds.
    pub fn text_until(&mut self, is_end: impl Fn(&str) -> bool) -> String {
        let lines = std::iter::from_fn(|| self.rest.next_if(|line| !is_end(line)));
        lines.inspect(|_| self.number += 1).flat_map(|line| [line, "\n"]).collect()
    }

    /// The lines of a block, as they are.
    pub fn block_text(&mut self) -> Parsed<String> {
        let text = self.text_until(|line| words(line).next() == Some("END"));
        self.in_block().map(|_| text)
    }
}

impl<'a> Words<'a> {
    pub fn peek(&self) -> Option<&'a str> {
        self.0.front().copied()
    }

    /// Takes `keyword` if it is next.
    pub fn take(&mut self, keyword: &str) -> bool {
        self.0.pop_front_if(|word| *word == keyword).is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Parsed {
        match self.word(keyword)? {
            word if word == keyword => Ok(()),
            word => Err(format!("expected {keyword}, not `{word}`")),
        }
    }

    /// The next word, which a message would describe as `what`.
    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        self.0.pop_front().ok_or_else(|| format!("expected {what} before the end of the line"))
    }

    pub fn scalar(&mut self) -> Parsed<Scalar> {
        self.word("a number")?.parse()
    }

    pub fn count(&mut self) -> Parsed<u32> {
        match self.scalar()? {
            Scalar::Integer(value) if value >= 0 => value.try_into().ok(),
            _ => None,
        }
        .ok_or_else(|| "expected a whole number that is not negative".into())
    }

    /// Takes numbers for as long as there are any.
    pub fn scalars(&mut self) -> Vec<Scalar> {
        let scalars: Vec<_> = self.0.iter().map_while(|word| word.parse().ok()).collect();
        self.0.drain(..scalars.len());
        scalars
    }

    /// Takes one number or more.
    pub fn some_scalars(&mut self) -> Parsed<Vec<Scalar>> {
        Ok([vec![self.scalar()?], self.scalars()].concat())
    }

    pub fn end(&self) -> Parsed {
        self.peek().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }
}
