//! The truth table of a `bfn` as an expression of `s0`, `s1` and `s2`.

use super::cursor::{Cursor, Parsed};

/// How `iga64` spells each truth table, in order. No rule picks these among the equal expressions.
const SPELLINGS: &str = include_str!("bfn.txt");
type Operator = (&'static str, fn(u8, u8) -> u8);
/// From the loosest binding to the tightest.
const OPERATORS: [Operator; 3] = [("|", |a, b| a | b), ("^", |a, b| a ^ b), ("&", |a, b| a & b)];
const MAX_DEPTH: usize = 32;

pub fn spell(table: u8) -> &'static str {
    SPELLINGS.lines().nth(table.into()).expect("every table has a line")
}

/// Reads a name, a negation, or an expression in parentheses.
pub fn parse(at: &mut Cursor) -> Parsed<u8> {
    term(at, 0)
}

fn term(at: &mut Cursor, depth: usize) -> Parsed<u8> {
    if depth > MAX_DEPTH {
        return Err(at.error("the expression is nested too deeply"));
    }
    if at.eat("~") {
        return Ok(!term(at, depth + 1)?);
    }
    if at.eat("(") {
        let table = chain(at, 0, depth + 1)?;
        return at.expect(")").map(|()| table);
    }
    at.word("s0, s1, s2, zeros or ones", |word| match word {
        "s0" => Some(0xaa),
        "s1" => Some(0xcc),
        "s2" => Some(0xf0),
        "zeros" => Some(0),
        "ones" => Some(0xff),
        _ => None,
    })
}

fn chain(at: &mut Cursor, level: usize, depth: usize) -> Parsed<u8> {
    let Some((sign, apply)) = OPERATORS.get(level) else { return term(at, depth) };
    let mut table = chain(at, level + 1, depth)?;
    while at.eat(sign) {
        table = apply(table, chain(at, level + 1, depth)?);
    }
    Ok(table)
}
