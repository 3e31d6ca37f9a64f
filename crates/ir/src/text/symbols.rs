//! The names by which text refers to functions, globals, values, locals and scopes.

use rustc_hash::FxHashMap;

use super::lexer::{self, Parsed, Token};
use crate::{FunctionId, GlobalId, Module};

/// The symbol that each function and global is printed as: its name, then `#N` if others share that.
#[derive(Default)]
pub(crate) struct Symbols {
    functions: Vec<String>,
    globals: Vec<String>,
}

impl Symbols {
    pub fn new(module: &Module) -> Self {
        Self {
            functions: distinct(module.functions.iter().map(|function| &function.name[..])),
            globals: distinct(module.globals.iter().map(|global| &global.name[..])),
        }
    }

    pub fn function(&self, id: FunctionId) -> String {
        lookup(&self.functions, id.index())
    }

    pub fn global(&self, id: GlobalId) -> String {
        lookup(&self.globals, id.index())
    }
}

fn lookup(symbols: &[String], index: usize) -> String {
    symbols.get(index).cloned().unwrap_or_else(|| format!("@#{index}"))
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut counts = FxHashMap::default();
    let symbol = |name| match *counts.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => format!("@{}", lexer::name(name)),
        count => format!("@{}#{count}", lexer::name(name)),
    };
    names.map(symbol).collect()
}

/// The name that a symbol, or a parameter's name, spells.
pub(super) fn name_of(token: Token) -> Parsed<String> {
    let text = token.text.trim_start_matches(['@', '%']);
    match text.rfind('"') {
        Some(last) => Token { text: &text[..=last], ..token }.string(),
        None => Ok(text.split('#').next().unwrap_or(text).to_owned()),
    }
}

/// What the names of one kind stand for while parsing.
pub(super) struct Names<'a, T>(FxHashMap<&'a str, T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn define(&mut self, name: Token<'a>, item: T) -> Parsed<()> {
        match self.0.insert(name.text, item) {
            Some(_) => Err(name.error(format!("`{}` is defined twice", name.text))),
            None => Ok(()),
        }
    }

    pub fn get(&self, name: Token) -> Parsed<T> {
        self.0.get(name.text).copied().ok_or_else(|| name.error(format!("`{}` is not defined", name.text)))
    }
}
