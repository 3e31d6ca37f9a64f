use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;
use treepie_ir::{Location, limits};

use super::{PHI_SOURCE, keywords};
use crate::{Block, Constraint, Counts, File, Inst, Machine, Op, Operand, Program, Shape, Value, Values};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

/// Reads a program as it is written, valid or not. `;` starts a comment.
pub fn parse<M: Machine>(text: &str) -> Result<Program<M>, ParseError> {
    let mut program = Program { blocks: Vec::new(), ..Program::default() };
    for (line, number) in text.lines().zip(1..) {
        let line = line.split(';').next().unwrap_or_default().trim();
        read_line(&mut program, line).map_err(|message| ParseError { line: number, message })?;
    }
    if program.blocks.is_empty() {
        return Err(ParseError { line: text.lines().count(), message: "a program needs a block".into() });
    }
    Ok(program)
}

fn read_line<M: Machine>(program: &mut Program<M>, line: &str) -> Result<(), String> {
    let mut words = line.split_whitespace();
    match words.next() {
        None => {}
        Some("values") => {
            program.values.count = index(words.next().unwrap_or_default())?;
            while let Some(word) = words.next() {
                match (word, word.split_once('='), &mut program.registers) {
                    ("lanes", ..) => program.lanes = Some(number(words.next().unwrap_or_default())?),
                    ("registers", ..) => program.registers = Some(Counts::default()),
                    (_, Some((bank, count)), Some(registers)) => registers[file(bank)?] = number(count)?,
                    _ => return Err(format!("expected `lanes` or `registers`, not `{word}`")),
                }
            }
        }
        Some("block") => {
            if number::<usize>(words.next().unwrap_or_default())? != program.blocks.len() {
                return Err(format!("expected block {}", program.blocks.len()));
            }
            let mut block = Block::default();
            for word in words.filter(|&word| word != "->") {
                match word {
                    "divergent" => block.divergent = true,
                    _ => block.successors.push(number(word)?),
                }
            }
            program.blocks.push(block);
        }
        Some(_) if program.blocks.is_empty() => {
            return Err("an instruction stands before the first block".into());
        }
        Some(_) => {
            let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
            let (op, sources) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
            let results = operands(results, &mut program.values)?;
            let sources = operands(sources, &mut program.values)?;
            program.push(Inst::new(opcode(op)?, &results, &sources, Location::default()));
        }
    }
    Ok(())
}

fn opcode<M: Machine>(word: &str) -> Result<Op<M>, String> {
    if let Some(phi) = word.strip_prefix(PHI_SOURCE) {
        return value(phi).map(Op::PhiSrc);
    }
    match keywords().into_iter().find(|(keyword, _)| *keyword == word) {
        Some((_, op)) => Ok(op),
        None => word.parse().map(Op::Machine),
    }
}

fn operands(text: &str, values: &mut Values) -> Result<SmallVec<[Operand; 4]>, String> {
    text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(|text| operand(text, values)).collect()
}

fn operand(mut text: &str, values: &mut Values) -> Result<Operand, String> {
    let mut operand = Operand::NULL;
    let mut suffix = |mark: char| {
        let (rest, after) = text.rsplit_once(mark)?;
        text = rest;
        Some(after)
    };
    operand.reg = suffix('@').map(number).transpose()?;
    if let Some(reg) = suffix('=') {
        operand.constraint = Constraint::Fixed(number(reg)?);
    } else if let Some(result) = suffix('^') {
        operand.constraint = Constraint::Tied(number(result)?);
    } else if suffix('!').is_some() {
        operand.constraint = Constraint::Early;
    }
    operand.align = suffix('/').map_or(Ok(1), number)?;
    if !operand.align.is_power_of_two() {
        return Err(format!("the alignment {} is not a power of two", operand.align));
    }
    let bare = text.trim_start_matches(['-', '+']);
    let modifiers = &text[..text.len() - bare.len()];
    (operand.negate, operand.abs) = (modifiers.contains('-'), modifiers.contains('+'));

    operand.shape = if bare == "_" {
        Shape::Null
    } else if let Some(digits) = bare.strip_prefix("0x") {
        Shape::Immediate(
            u64::from_str_radix(digits, 16).map_err(|_| format!("`{bare}` is not an immediate"))?,
        )
    } else if let Some(list) = bare.strip_prefix('(').and_then(|list| list.strip_suffix(')')) {
        let parts = list.split_whitespace().map(value).collect::<Result<Vec<_>, _>>()?;
        if !(1..=usize::from(u8::MAX)).contains(&parts.len()) {
            return Err(format!("a vector has 1 to {} parts", u8::MAX));
        }
        values.gather(&parts)
    } else {
        let (first, len) = bare.split_once(':').unwrap_or((bare, "1"));
        Shape::Run { first: value(first)?, len: number::<std::num::NonZeroU8>(len)?.get() }
    };
    Ok(operand)
}

fn value(text: &str) -> Result<Value, String> {
    let (prefix, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let file = file(prefix)?;
    Ok(Value::new(index(digits)?, file))
}

fn file(prefix: &str) -> Result<File, String> {
    File::ALL
        .into_iter()
        .find(|file| file.prefix() == prefix)
        .ok_or(format!("`{prefix}` is not a register file"))
}

/// The limit also leaves room for a run to count on from it.
fn index(digits: &str) -> Result<usize, String> {
    number(digits).and_then(|index| limits::READ_SIZE.check(index).map(|()| index))
}

fn number<T: FromStr>(digits: &str) -> Result<T, String> {
    digits.parse().map_err(|_| format!("`{digits}` is not a number in range"))
}
