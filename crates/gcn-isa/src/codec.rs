//! Instructions to bytes and back.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::layout::{Bits, Class, Content, LAYOUTS, Layout};
use crate::operand::VECTOR_CODES;
use crate::{Error, Field, Flags, Format, Instruction, Modifiers, Op, Operand, Slot, Unit};

/// An instruction and the bytes that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    pub offset: usize,
    pub size: usize,
    pub instruction: Instruction,
}

fn ones(width: u32) -> u32 {
    (1 << width) - 1
}

fn has_scalar_result(op: Op) -> bool {
    op.has(Flags::SCALAR_RESULT) || op.format() == Format::Vopc
}

/// Scalar operations that do not show their immediate must leave its bits alone.
fn has_immediate(op: Op) -> bool {
    op.unit() != Unit::Scalar || op.has(Flags::IMMEDIATE)
}

/// The bits for an operand, in place, or nothing if its class cannot name it.
fn place_operand(op: Op, operand: Operand, class: Class, bits: &Bits) -> Option<u64> {
    let mut flag = 0;
    let value = match (class, operand) {
        (Class::Vcc, Operand::VCC)
        | (Class::ScalarOrVcc, Operand::VCC)
        | (Class::Literal, Operand::Literal(_)) => 0,
        (Class::Inline | Class::Either(_), Operand::Literal(_)) => return None,
        (Class::Code | Class::Inline, _) => operand.code()?,
        (Class::Result, Operand::Scalar(number)) if has_scalar_result(op) => number.into(),
        (Class::Result, Operand::Vector(number)) if !has_scalar_result(op) => number.into(),
        (Class::Vector | Class::Either(_), Operand::Vector(number)) => number.into(),
        (Class::Either(bit), _) => {
            flag = 1 << bit;
            operand.code()?
        }
        (Class::Aligned(step), Operand::Scalar(number)) if u32::from(number) % step == 0 => {
            u32::from(number) / step
        }
        (Class::ScalarOrOff, Operand::Scalar(number)) if u32::from(number) < ones(bits.width) => {
            number.into()
        }
        (Class::ScalarOrVcc, Operand::Scalar(number)) => u32::from(number) | 1 << (bits.width - 1),
        _ => return None,
    };
    (value <= ones(bits.width)).then_some(u64::from(value) << bits.at | flag)
}

impl Instruction {
    /// Appends the instruction's bytes, or says what its encoding cannot express.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), String> {
        let (word, layout) = self.pack()?;
        out.extend_from_slice(&word.to_le_bytes()[..4 * layout.words]);
        out.extend(self.literal().iter().flat_map(|literal| literal.to_le_bytes()));
        Ok(())
    }

    /// The number of bytes, if the instruction can be encoded.
    pub fn size(&self) -> Option<usize> {
        Some(4 * (self.pack().ok()?.1.words + usize::from(self.literal().is_some())))
    }

    pub(crate) fn pack(&self) -> Result<(u64, &'static Layout), String> {
        let layout = Layout::of(self.op, self.encoding).ok_or("the operation does not have this encoding")?;
        if self.modifiers != Modifiers::default()
            && let Some(field) =
                Field::ALL.iter().find(|&&f| self.is_set(f) && self.get(f) & !self.settable(f) != 0)
        {
            return Err(format!("the modifier {field:?} does not apply here"));
        }
        if Slot::ALL.iter().any(|&slot| self[slot] != Operand::None && self.type_of(slot).is_none()) {
            return Err("there are too many operands".into());
        }
        let literal = self.literal().map(Operand::Literal);
        if self.sources.iter().any(|&source| matches!(source, Operand::Literal(_)) && Some(source) != literal)
        {
            return Err("an instruction holds only one literal".into());
        }
        let (at, _, base) = layout.opcode;
        let number = base + u32::from(self.op.info().number) + self.get(Field::Condition);
        let (mut word, mut immediate_fits) = (layout.mark.1 | u64::from(number) << at, self.immediate == 0);
        for bits in layout.bits() {
            let all = ones(bits.width);
            word |= match bits.content {
                Content::Operand(slot, class) if self.type_of(slot).is_some() => {
                    place_operand(self.op, self[slot], class, bits).ok_or_else(|| match slot {
                        Slot::Result(index) => format!("result {index} cannot be of this kind"),
                        Slot::Source(index) => format!("source {index} cannot be of this kind"),
                    })?
                }
                Content::Operand(_, Class::ScalarOrOff) => u64::from(all) << bits.at,
                Content::Field(field, from) => u64::from(self.get(field) >> from & all) << bits.at,
                Content::Unsigned | Content::Signed if has_immediate(self.op) => {
                    let least =
                        if matches!(bits.content, Content::Signed) { -1 << (bits.width - 1) } else { 0 };
                    immediate_fits = (least..=least + all as i32).contains(&self.immediate);
                    u64::from(self.immediate as u32 & all) << bits.at
                }
                _ => 0,
            };
        }
        if immediate_fits { Ok((word, layout)) } else { Err(format!("{} is out of range", self.immediate)) }
    }

    /// Reads the instruction at the start of `code`, and gives its size.
    ///
    /// Bits that mean nothing must be zero, so that encoding gives the same bytes again.
    pub fn decode(code: &[u8]) -> Option<(Self, usize)> {
        static BY_NUMBER: LazyLock<HashMap<(Format, u32), (Op, u32)>> = LazyLock::new(|| {
            let variants = |op: Op| (0..op.conditions().len() as u32).map(move |condition| (op, condition));
            let key = |(op, condition): (Op, u32)| (op.format(), u32::from(op.info().number) + condition);
            Op::all().flat_map(variants).map(|variant| (key(variant), variant)).collect()
        });
        let word_at = |index: usize| Some(u32::from_le_bytes(*code.get(4 * index..)?.first_chunk()?));
        let (first, second) = (word_at(0)?, word_at(1));
        let word = u64::from(first) | u64::from(second.unwrap_or(0)) << 32;
        let take = |at: u32, width: u32| (word >> at) as u32 & ones(width);
        let (layout, op, condition) =
            LAYOUTS.iter().filter(|l| word & l.mark.0 == l.mark.1).find_map(|layout| {
                let (at, width, base) = layout.opcode;
                let &(op, condition) = BY_NUMBER.get(&(layout.format, take(at, width).checked_sub(base)?))?;
                layout.holds(op).then_some((layout, op, condition))
            })?;

        let mut new = Self::new(op, layout.encoding, &[], &[]).with(Field::Condition, condition);
        for bits in layout.bits() {
            let value = take(bits.at, bits.width);
            match bits.content {
                Content::Operand(slot, Class::ScalarOrOff) if value != ones(bits.width) => {
                    new[slot] = Operand::from_code(value, None)?;
                }
                Content::Operand(slot, class) if new.type_of(slot).is_some() => {
                    let code = match class {
                        Class::Vcc => Operand::VCC.code()?,
                        Class::ScalarOrVcc if value == 0 => Operand::VCC.code()?,
                        Class::ScalarOrVcc => value & ones(bits.width - 1),
                        Class::Literal => Operand::Literal(0).code()?,
                        Class::Aligned(step) => value * step,
                        Class::Either(bit) if take(bit, 1) == 1 => value,
                        Class::Result if has_scalar_result(op) => value,
                        Class::Vector | Class::Result | Class::Either(_) => VECTOR_CODES + value,
                        Class::Code | Class::Inline | Class::ScalarOrOff => value,
                    };
                    new[slot] = Operand::from_code(code, second)?;
                }
                Content::Field(field, from) => {
                    let others = new.get(field) & !(ones(bits.width) << from);
                    new.set(field, (others | value << from) & new.settable(field));
                }
                Content::Unsigned if has_immediate(op) => new.immediate = value as i32,
                Content::Signed => new.immediate = (value << (32 - bits.width)) as i32 >> (32 - bits.width),
                _ => {}
            }
        }
        let size = 4 * (layout.words + usize::from(new.literal().is_some()));
        let own_bits = if layout.words == 1 { first.into() } else { word };
        (size <= code.len() && new.pack().ok()?.0 == own_bits).then_some((new, size))
    }
}

/// Decodes a whole function.
pub fn decode(code: &[u8]) -> Result<Vec<Placed>, Error> {
    let (mut placed, mut offset) = (Vec::with_capacity(code.len() / 6), 0);
    while offset < code.len() {
        let (instruction, size) = Instruction::decode(&code[offset..]).ok_or_else(|| {
            let bytes = &code[offset..code.len().min(offset + 8)];
            Error::new(format!("the bytes {bytes:02x?} at offset {offset:#x} are no known instruction"))
        })?;
        placed.push(Placed { offset, size, instruction });
        offset += size;
    }
    Ok(placed)
}
