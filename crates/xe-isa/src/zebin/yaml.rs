//! The little YAML that zebins and directives need: records with typed look-ups, and two ways to write.

use std::borrow::Cow;
use std::fmt::Write;

use treepie_launch::limits;
use yaml_rust2::parser::{Event, Parser};

pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A scalar that needs no quotes: a number, a truth value or a keyword.
    Word(String),
    Text(String),
    List(Vec<Value>),
    Record(Record),
}

/// A mapping, in the order of its keys. Reading a key takes it out, so that what is left is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record(Vec<(Cow<'static, str>, Value)>);

pub fn word(value: impl ToString) -> Value {
    Value::Word(value.to_string())
}

pub fn text(value: &str) -> Value {
    Value::Text(value.to_owned())
}

pub fn records(records: impl IntoIterator<Item = Record>) -> Value {
    Value::List(records.into_iter().map(Value::Record).collect())
}

fn is_word(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

impl Value {
    /// Reads one document. Aliases are refused, since they can make a small text a huge value.
    pub fn parse(source: &str) -> Parsed<Self> {
        let mut parser = Parser::new_from_str(source);
        let mut open: Vec<Vec<Value>> = Vec::new();
        loop {
            let (event, mark) = parser.next_token().map_err(|error| error.to_string())?;
            let wrong = |what: &str| format!("{what} at line {}", mark.line());
            let value = match event {
                Event::Scalar(scalar, yaml_rust2::scanner::TScalarStyle::Plain, ..) if is_word(&scalar) => {
                    Self::Word(scalar)
                }
                Event::Scalar(scalar, ..) => Self::Text(scalar),
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(Vec::new());
                    limits::YAML_DEPTH.check(open.len()).map_err(|why| wrong(&why))?;
                    continue;
                }
                Event::SequenceEnd => Self::List(open.pop().unwrap_or_default()),
                Event::MappingEnd => {
                    let mut items = open.pop().unwrap_or_default().into_iter();
                    let mut record = Record::default();
                    while let (Some(key), Some(value)) = (items.next(), items.next()) {
                        let Self::Word(key) = key else {
                            return Err(wrong("a key that is not a word, in the mapping that ends"));
                        };
                        record.0.push((key.into(), value));
                    }
                    Self::Record(record)
                }
                Event::Alias(_) => return Err(wrong("an alias")),
                Event::StreamEnd => return Err("a value is missing".into()),
                _ => continue,
            };
            match open.last_mut() {
                Some(items) => items.push(value),
                None => return Ok(value),
            }
        }
    }

    pub fn into_text(self) -> Parsed<String> {
        match self {
            Self::Word(text) | Self::Text(text) => Ok(text),
            other => Err(format!("expected text, not {}", other.flow())),
        }
    }

    pub fn into_list(self) -> Parsed<Vec<Value>> {
        match self {
            Self::List(items) => Ok(items),
            Self::Text(text) if text.is_empty() => Ok(Vec::new()),
            other => Err(format!("expected a list, not {}", other.flow())),
        }
    }

    pub fn into_record(self) -> Parsed<Record> {
        match self {
            Self::Record(record) => Ok(record),
            other => Err(format!("expected a mapping, not {}", other.flow())),
        }
    }

    /// A number or a truth value.
    pub fn into_scalar<T: std::str::FromStr>(self) -> Parsed<T> {
        let text = self.into_text()?;
        let kind = if "true".parse::<T>().is_ok() { "true or false" } else { "a number" };
        text.parse().map_err(|_| format!("`{text}` is not {kind}"))
    }

    pub fn into_triple(self) -> Parsed<[u32; 3]> {
        let numbers: Vec<u32> =
            self.into_list()?.into_iter().map(Self::into_scalar).collect::<Parsed<_>>()?;
        numbers.try_into().map_err(|_| "expected three numbers".into())
    }

    /// On one line.
    pub fn flow(&self) -> String {
        match self {
            Self::Word(word) => word.clone(),
            Self::Text(text) => quoted(text),
            Self::List(items) => format!("[{}]", items.iter().map(Self::flow).collect::<Vec<_>>().join(", ")),
            Self::Record(record) => {
                let entries: Vec<_> =
                    record.0.iter().map(|(key, value)| format!("{key}: {}", value.flow())).collect();
                format!("{{{}}}", entries.join(", "))
            }
        }
    }
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            _ if needs_escape(letter) => {
                write!(out, "\\u{:04x}", u32::from(letter)).expect("a string takes any text")
            }
            _ => out.push(letter),
        }
    }
    out + "\""
}

/// Whether YAML cannot hold `letter` between double quotes as it is.
pub fn needs_escape(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '"' | '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

impl Record {
    pub fn with(mut self, key: impl Into<Cow<'static, str>>, value: Value) -> Self {
        self.0.push((key.into(), value));
        self
    }

    pub fn with_some(self, key: &'static str, value: Option<Value>) -> Self {
        value.into_iter().fold(self, |record, value| record.with(key, value))
    }

    /// Leaves out a zero or a `false`.
    pub fn with_nonzero<T: ToString + Default + PartialEq>(self, key: &'static str, value: T) -> Self {
        self.with_some(key, (value != T::default()).then(|| word(value)))
    }

    /// Leaves out an empty list.
    pub fn with_records(self, key: &'static str, items: impl IntoIterator<Item = Record>) -> Self {
        self.with_some(key, Some(records(items)).filter(|list| *list != Value::List(Vec::new())))
    }

    /// Adds keys whose values are YAML. One that does not parse is text.
    pub fn with_others(self, others: &[(String, String)]) -> Self {
        others.iter().fold(self, |record, (key, value)| {
            record.with(key.clone(), Value::parse(value).unwrap_or_else(|_| text(value)))
        })
    }

    /// Takes over the keys of `newer`.
    pub fn update(&mut self, newer: Self) {
        self.0.retain(|(key, _)| newer.0.iter().all(|(new, _)| new != key));
        self.0.extend(newer.0);
    }

    pub fn into_others(self) -> Vec<(String, String)> {
        self.0.into_iter().map(|(key, value)| (key.into_owned(), value.flow())).collect()
    }

    /// Reads an optional key with `read`, and names the key in its error.
    pub fn take<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Parsed<T>) -> Parsed<Option<T>> {
        let Some(index) = self.0.iter().position(|(known, _)| known == key) else { return Ok(None) };
        read(self.0.remove(index).1).map(Some).map_err(|why| format!("{key}: {why}"))
    }

    pub fn need<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Parsed<T>) -> Parsed<T> {
        self.take(key, read)?.ok_or_else(|| format!("`{key}` is missing"))
    }

    /// A number or a truth value, which is zero or `false` when absent.
    pub fn scalar<T: std::str::FromStr + Default>(&mut self, key: &str) -> Parsed<T> {
        Ok(self.take(key, Value::into_scalar)?.unwrap_or_default())
    }

    /// Empty when absent.
    pub fn text(&mut self, key: &str) -> Parsed<String> {
        Ok(self.take(key, Value::into_text)?.unwrap_or_default())
    }

    /// A list of mappings, which is empty when absent.
    pub fn each<T>(&mut self, key: &str, mut read: impl FnMut(Record) -> Parsed<T>) -> Parsed<Vec<T>> {
        let all = |list: Value| list.into_list()?.into_iter().map(|item| read(item.into_record()?)).collect();
        Ok(self.take(key, all)?.unwrap_or_default())
    }

    /// Fails if a key was not read.
    pub fn finish(self) -> Parsed<()> {
        self.0.first().map_or(Ok(()), |(key, _)| Err(format!("unknown key `{key}`")))
    }

    /// A document in block style, the only one that Intel's runtime reads.
    pub fn document(&self) -> String {
        let mut out = String::from("---\n");
        self.block(&mut out, 0, false);
        out + "...\n"
    }

    fn block(&self, out: &mut String, indent: usize, is_item: bool) {
        for (index, (key, value)) in self.0.iter().enumerate() {
            let dash = if is_item && index == 0 { "- " } else { "" };
            out.extend(std::iter::repeat_n(' ', indent - dash.len()));
            out.extend([dash, key, ":"]);
            match value {
                Value::Record(record) if !record.0.is_empty() => {
                    out.push('\n');
                    record.block(out, indent + 2, false);
                }
                Value::List(items)
                    if !items.is_empty() && items.iter().all(|item| matches!(item, Value::Record(_))) =>
                {
                    out.push('\n');
                    for item in items {
                        if let Value::Record(record) = item {
                            record.block(out, indent + 4, true);
                        }
                    }
                }
                Value::Word(word) => out.extend([" ", word, "\n"]),
                _ => out.extend([" ", &value.flow(), "\n"]),
            }
        }
    }
}
