//! Parses one instruction. A mnemonic without a suffix gets the shortest encoding that holds its operands.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use treepie_float::Format as Float;

use super::name::{self, Quotes};
use super::*;
use crate::object::Relocation;
use crate::operand::{INLINE_FLOATS, STATUS_NAMES};
use crate::{HardwareBits, Operand, Type, Unit, Wait};

type Parsed<T> = Result<T, String>;

/// The instructions that each mnemonic may mean, the shortest first.
static MNEMONICS: LazyLock<HashMap<String, Vec<Instruction>>> = LazyLock::new(|| {
    let mut all = HashMap::<String, Vec<Instruction>>::new();
    for op in Op::all() {
        let mut encodings: Vec<_> = op.encodings().collect();
        encodings.sort_by_key(|&encoding| encoding as u8);
        for (encoding, condition) in
            encodings.iter().flat_map(|&e| (0..op.conditions().len() as u32).map(move |c| (e, c)))
        {
            let blank = Instruction::new(op, encoding, &[], &[]).with(Field::Condition, condition);
            let (stem, suffix) = mnemonic(op, encoding, condition);
            let suffix = if op.format() == Format::Vop3 { "_e64" } else { suffix };
            if !suffix.is_empty() {
                all.entry(format!("{stem}{suffix}")).or_default().push(blank);
            }
            all.entry(stem).or_default().push(blank);
        }
    }
    all
});

/// Splits where `is_separator` holds outside all brackets and quotes, and drops empty pieces.
pub(super) fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let (mut depth, mut quotes) = (0i32, Quotes::default());
    let pieces = text.split(|character| {
        let quoted = quotes.cover(character);
        depth +=
            i32::from(!quoted) * (i32::from("([".contains(character)) - i32::from(")]".contains(character)));
        depth == 0 && !quoted && is_separator(character)
    });
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect()
}

pub(super) fn integer(text: &str) -> Parsed<i64> {
    let (negative, digits) =
        text.trim().strip_prefix('-').map_or((false, text.trim()), |digits| (true, digits));
    let (digits, radix) = [("0x", 16), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)))
        .unwrap_or((digits, 10));
    let value = u64::from_str_radix(digits, radix).map_err(|_| format!("`{text}` is not an integer"))? as i64;
    Ok(if negative { value.wrapping_neg() } else { value })
}

pub(super) fn bounded(text: &str, most: u32) -> Parsed<u32> {
    u32::try_from(integer(text)?)
        .ok()
        .filter(|&value| value <= most)
        .ok_or(format!("`{text}` is not within 0 to {most}"))
}

fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// A register and how many follow it, or none for one that fits any width.
pub(super) fn named_register(text: &str) -> Option<(Operand, Option<u32>)> {
    if let Some((status, _)) =
        STATUS_NAMES.iter().find(|(_, name)| *name == text || name["src_".len()..] == *text)
    {
        return Some((Operand::Status(*status), None));
    }
    for (first, name) in PAIRS {
        for (suffix, step, count) in [("", 0, 2), ("_lo", 0, 1), ("_hi", 1, 1)] {
            if text.strip_prefix(name) == Some(suffix) {
                return Some((Operand::Scalar(first + step), Some(count)));
            }
        }
    }
    let (prefix, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_lowercase())?);
    let range = enclosed(numbers, "[", "]").unwrap_or(numbers);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last): (u8, u8) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    let operand = match prefix {
        "v" => Operand::Vector(first),
        "s" if last < register::NUMBERED => Operand::Scalar(first),
        "ttmp" if last < register::M0 - register::TTMP => Operand::Scalar(register::TTMP + first.min(last)),
        "m" if last == 0 => Operand::M0,
        _ => return None,
    };
    Some((operand, Some(u32::from(last.checked_sub(first)?) + 1)))
}

fn constant(text: &str, ty: Type) -> Option<Operand> {
    if let Some(word) = enclosed(text, "lit(", ")") {
        return Some(Operand::Literal(integer(word).ok()? as u32));
    }
    let width = if ty.is_16_bit() { 16 } else { 32 };
    if let Ok(value) = integer(text) {
        let fits = (-1 << (width - 1)..1 << width).contains(&value);
        return match Operand::constant(value as u64, ty) {
            Some(inline @ (Operand::Integer(_) | Operand::Float(_))) if fits || ty.registers() == 2 => {
                Some(inline)
            }
            _ => fits.then_some(Operand::Literal(if ty == Type::F16 {
                (value as u16).into()
            } else {
                value as u32
            })),
        };
    }
    let value: f64 = text.parse().ok().filter(|_| text.contains('.'))?;
    if let Some(index) = INLINE_FLOATS
        .iter()
        .position(|&(inline, _)| inline == value || (ty.registers() == 1 && inline as f32 == value as f32))
    {
        return Some(Operand::Float(index as u8));
    }
    let bits = if ty.registers() == 2 { 64 } else { width };
    Operand::constant(Float::ieee(bits)?.from_f64(value), ty)
}

/// `name`, `"name"`, and either with a relocation's suffix and an addend.
pub(super) fn reference(text: &str) -> Parsed<Relocation> {
    let (name, rest) = name::take(text).ok_or_else(|| format!("`{text}` is not a symbol"))?;
    let known =
        RELOCATIONS.iter().find_map(|(kind, suffix)| Some((*kind, rest.strip_prefix(suffix)?.trim())));
    let (kind, addend) = known.unwrap_or((RelocationKind::Address, rest));
    let addend = match addend.strip_prefix('+') {
        _ if addend.is_empty() => 0,
        Some(positive) => integer(positive)?,
        None if addend.starts_with('-') => integer(addend)?,
        None => return Err(format!("`{addend}` cannot follow the symbol `{name}`")),
    };
    Ok(Relocation { offset: 0, kind, symbol: name, addend })
}

/// An instruction, and the symbol that stands for its literal or its branch distance.
pub(super) struct Statement {
    pub instruction: Instruction,
    pub symbol: Option<Relocation>,
}

impl Statement {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (name, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let candidates = MNEMONICS.get(name).ok_or_else(|| format!("`{name}` is no known instruction"))?;
        let mut operands = split(rest, |character| character == ',');
        let mut modifiers = Vec::new();
        if candidates[0].op == Op::s_waitcnt {
            operands = vec![rest.trim()];
        } else if let Some(last) = operands.last_mut() {
            modifiers = split(last, char::is_whitespace);
            *last = modifiers.remove(0);
        }
        let mut problems = Vec::new();
        for &instruction in candidates {
            let mut statement = Self { instruction, symbol: None };
            match statement.fill(&operands, &modifiers) {
                Ok(()) => return Ok(statement),
                Err(problem) => problems.push((instruction.encoding != Encoding::Long, problem)),
            }
        }
        // The long encoding takes the most, so its objection says the most.
        let problem = problems.into_iter().min_by_key(|(narrow, _)| *narrow).unwrap_or_default().1;
        Err(format!("`{name}`: {problem}"))
    }

    fn fill(&mut self, operands: &[&str], modifiers: &[&str]) -> Parsed<()> {
        modifiers.iter().try_for_each(|modifier| self.modifier(modifier))?;
        let items = items(&self.instruction);
        if items.len() != operands.len() {
            return Err(format!("it takes {} operands, not {}", items.len(), operands.len()));
        }
        // Whether there is a base decides what the address is, so the last operand goes first.
        for (item, text) in items.into_iter().zip(operands).rev() {
            match item {
                Item::Operand(slot) => self.operand(slot, text)?,
                Item::Immediate => self.instruction.immediate = self.immediate(text)?,
            }
        }
        let instruction = &mut self.instruction;
        if instruction.encoding == Encoding::Buffer
            && instruction.op.has(Flags::ATOMIC)
            && instruction.is_set(Field::Glc)
        {
            instruction.results[0] = instruction[Slot::DATA];
        }
        instruction.encode(&mut Vec::new())
    }

    fn operand(&mut self, slot: Slot, mut text: &str) -> Parsed<()> {
        let instruction = &mut self.instruction;
        let negated_constant = text.starts_with('-') && constant(text, Type::F32).is_some();
        let wrappers = [
            (Field::SignExtend, "sext(", ")"),
            (Field::Negate, "neg(", ")"),
            (Field::Negate, "-", ""),
            (Field::Absolute, "abs(", ")"),
            (Field::Absolute, "|", "|"),
        ];
        for (field, open, close) in wrappers {
            if let (Slot::Source(index), Some(inner)) = (slot, enclosed(text, open, close))
                && !(open == "-"
                    && (negated_constant || integer(text).is_ok() || instruction.applies(field, index)))
            {
                instruction.set(field, instruction.get(field) | 1 << index);
                text = inner;
            }
        }
        let named = named_register(text);
        instruction[slot] = named.map_or(Operand::None, |(operand, _)| operand);
        let always_literal = matches!(
            (instruction.op.format(), slot),
            (Format::Vop2Factor, Slot::Source(1))
                | (Format::Vop2Addend, Slot::Source(2))
                | (Format::SopkLiteral, _)
        );
        instruction[slot] = match (instruction.type_of(slot), named) {
            (None, _) if text == "off" => Operand::None,
            (None, _) => return Err(format!("`{text}` must be `off`")),
            (Some(ty), Some((_, Some(count)))) if count != ty.registers() => {
                return Err(format!("`{text}` must be {} registers wide", ty.registers()));
            }
            (_, Some((operand, _))) => operand,
            (Some(ty), None) => match constant(text, ty) {
                Some(constant) if always_literal => Operand::Literal(constant.value(ty).unwrap_or(0) as u32),
                Some(constant) => constant,
                None if text.contains('@') => {
                    self.symbol = Some(reference(text)?);
                    Operand::Literal(0)
                }
                None => return Err(format!("`{text}` is no register, nor a constant that fits")),
            },
        };
        Ok(())
    }

    fn immediate(&mut self, text: &str) -> Parsed<i32> {
        if let Ok(value) = integer(text) {
            let wraps = self.instruction.op.unit() == Unit::Scalar && i16::try_from(value).is_ok();
            return i32::try_from(if wraps { value & 0xffff } else { value })
                .map_err(|_| format!("{text} is out of range"));
        }
        if self.instruction.target(0).is_some() {
            self.symbol = Some(reference(text)?);
            return Ok(0);
        }
        let list = |open| enclosed(text, open, ")").map(|inner| split(inner, |character| character == ','));
        if let Some(names) = list("gpr_idx(") {
            let bit = |name| {
                INDEXED_OPERANDS
                    .iter()
                    .position(|known| known == name)
                    .ok_or(format!("`{name}` is no operand"))
            };
            return names.iter().try_fold(0, |bits, name| Ok(bits | 1 << bit(name)?));
        }
        if let Some([name, range @ ..]) = list("hwreg(").as_deref() {
            let known =
                HARDWARE_REGISTERS.iter().find(|(_, known)| name.strip_prefix("HW_REG_") == Some(known));
            let register = known.map_or_else(|| bounded(name, 63), |(number, _)| Ok(*number))?;
            let (offset, width) = match range {
                [] => (0, 32),
                [offset, width] if *width != "0" => (bounded(offset, 31)?, bounded(width, 32)?.max(1)),
                _ => return Err(format!("`{text}` needs an offset and a width")),
            };
            return Ok(HardwareBits { register, offset, width }.immediate());
        }
        let mut wait = Wait::NOTHING;
        let counts = split(text, |character| character.is_whitespace() || "&,".contains(character));
        if self.instruction.op != Op::s_waitcnt || counts.is_empty() {
            return Err(format!("`{text}` is not an integer"));
        }
        for count in counts {
            let (name, value) =
                enclosed(count, "", ")").and_then(|count| count.split_once('(')).unwrap_or((count, ""));
            let index = COUNTERS
                .iter()
                .position(|counter| *counter == name)
                .ok_or(format!("`{name}` is no counter"))?;
            let counter = [&mut wait.vector_memory, &mut wait.export, &mut wait.lgkm].into_iter().nth(index);
            counter
                .into_iter()
                .try_for_each(|most| bounded(value, (*most).into()).map(|value| *most = value as u8))?;
        }
        Ok(wait.immediate())
    }

    fn modifier(&mut self, text: &str) -> Parsed<()> {
        let instruction = &mut self.instruction;
        let text = if text == "bound_ctrl:0" { "bound_ctrl:1" } else { text };
        let (name, value) = text.split_once(':').unwrap_or((text, ""));
        let list = || split(enclosed(value, "[", "]").unwrap_or(value), |character| character == ',');
        let (two_offsets, is_access) =
            (instruction.op.has(Flags::TWO_OFFSETS), !matches!(instruction.op.unit(), Unit::Scalar));
        match name {
            "offset" if is_access && !two_offsets && instruction.encoding != Encoding::RegisterOffset => {
                instruction.immediate =
                    integer(value)?.try_into().map_err(|_| format!("{value} is out of range"))?;
                return Ok(());
            }
            "offset0" | "offset1" if two_offsets => {
                instruction.immediate |=
                    (bounded(value, 0xff)? as i32) << if name == "offset1" { 8 } else { 0 };
                return Ok(());
            }
            _ => {}
        }
        for (field, style) in MODIFIERS.into_iter().filter(|&(field, _)| instruction.settable(field) != 0) {
            let found = match style {
                Style::Words(words) => {
                    words.iter().position(|word| *word == text).map(|index| index as u32 + 1)
                }
                Style::Bits(known) if known == name => {
                    let (mut bits, digits) = (instruction.get(field), list());
                    for (bit, digit) in list_bits(instruction, field).into_iter().zip(digits) {
                        bits = bits & !(1 << bit) | bounded(digit, 1)? << bit;
                    }
                    Some(bits)
                }
                Style::Choice(known, choices) if known == name => {
                    choices.iter().position(|c| *c == value).map(|i| i as u32)
                }
                Style::Hex(known) if known == name => Some(bounded(value, field.mask())?),
                Style::Dpp if name == "quad_perm" && list().len() == 4 => Some(
                    list()
                        .iter()
                        .rev()
                        .try_fold(0, |bits, lane| bounded(lane, 3).map(|lane| bits << 2 | lane))?,
                ),
                Style::Dpp => match ROW_SHIFTS.iter().find(|(_, known)| *known == name) {
                    Some((base, _)) => Some(base + bounded(value, 15)?),
                    None => FIXED_DPP.iter().find(|(_, known)| *known == text).map(|(control, _)| *control),
                },
                _ => None,
            };
            if let Some(found) = found {
                instruction.set(field, found);
                return Ok(());
            }
        }
        Err(format!("`{text}` is no modifier of it"))
    }
}

impl FromStr for Instruction {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        match Statement::parse(text)? {
            Statement { instruction, symbol: None } => Ok(instruction),
            Statement { symbol: Some(used), .. } => Err(format!("`{}` is not defined", used.symbol)),
        }
    }
}
