//! Prints one instruction.

use std::fmt::{self, Display, Write};

use super::*;
use crate::operand::{INLINE_FLOATS, STATUS_NAMES};
use crate::{HardwareBits, Operand, Type, Unit, Wait};

fn registers(prefix: &str, first: u8, count: u32) -> String {
    if count == 1 {
        format!("{prefix}{first}")
    } else {
        format!("{prefix}[{first}:{}]", u32::from(first) + count - 1)
    }
}

impl Operand {
    /// The operand's text where it holds `ty`.
    pub fn text(self, ty: Type) -> String {
        let count = ty.registers();
        match self {
            Self::None => "off".into(),
            Self::Vector(first) => registers("v", first, count),
            Self::Scalar(register::M0) if count == 1 => "m0".into(),
            Self::Scalar(first) => match PAIRS.iter().find(|(pair, _)| *pair == first & !1) {
                Some((pair, name)) if count == 2 && *pair == first => (*name).into(),
                Some((pair, name)) if count == 1 => {
                    format!("{name}_{}", if *pair == first { "lo" } else { "hi" })
                }
                _ if first >= register::TTMP => registers("ttmp", first - register::TTMP, count),
                _ => registers("s", first, count),
            },
            Self::Integer(value) => value.to_string(),
            Self::Float(index) => match INLINE_FLOATS[usize::from(index)].0 {
                value if count == 1 || (2.0 * value).fract() == 0.0 => format!("{:?}", value as f32),
                value => format!("{value:.17}"),
            },
            Self::Literal(word) if self.value(ty).and_then(|bits| Self::constant(bits, ty)) != Some(self) => {
                format!("lit({word:#x})")
            }
            Self::Literal(word) if ty == Type::B16 && (word as i32) < 0 => (word as i32).to_string(),
            Self::Literal(word) => format!("{word:#x}"),
            Self::Status(status) => {
                STATUS_NAMES.iter().find(|(s, _)| *s == status).map_or("", |(_, name)| name).into()
            }
        }
    }
}

fn signed_hex(value: i32) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

impl Instruction {
    fn operand_text(&self, slot: Slot) -> String {
        let operand = self[slot];
        let mut text = match (operand, self.op.format()) {
            (Operand::Literal(word), Format::Vop2Factor) if slot == Slot::Source(1) => format!("{word:#x}"),
            (Operand::Literal(word), Format::Vop2Addend) if slot == Slot::Source(2) => format!("{word:#x}"),
            (Operand::Literal(word @ ..=64), Format::SopkLiteral) => word.to_string(),
            (Operand::Literal(word), Format::SopkLiteral) => format!("{word:#x}"),
            _ => operand.text(self.type_of(slot).unwrap_or(Type::B32)),
        };
        if let Slot::Source(index) = slot
            && !has_sign_lists(self.op)
        {
            let absolute = self.applies(Field::Absolute, index);
            if absolute {
                text = format!("|{text}|");
            }
            if self.applies(Field::Negate, index) {
                let constant = !absolute && operand.value(Type::B32).is_some();
                text = if constant { format!("neg({text})") } else { format!("-{text}") };
            }
            if self.applies(Field::SignExtend, index) {
                text = format!("sext({text})");
            }
        }
        text
    }

    fn immediate_text(&self) -> String {
        let value = self.immediate;
        match self.op {
            Op::s_waitcnt if Wait::from_immediate(value).immediate() == value => {
                let counts = |wait: Wait| [wait.vector_memory, wait.export, wait.lgkm];
                let (given, most) = (counts(Wait::from_immediate(value)), counts(Wait::NOTHING));
                let shown = (0..3).filter(|&index| given[index] != most[index] || given == most);
                shown
                    .map(|index| format!("{}({})", COUNTERS[index], given[index]))
                    .collect::<Vec<_>>()
                    .join(" ")
            }
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => {
                let HardwareBits { register, offset, width } = HardwareBits::from_immediate(value);
                let name = HARDWARE_REGISTERS.iter().find(|(number, _)| *number == register);
                let name = name.map_or(register.to_string(), |(_, name)| format!("HW_REG_{name}"));
                if (offset, width) == (0, 32) {
                    format!("hwreg({name})")
                } else {
                    format!("hwreg({name}, {offset}, {width})")
                }
            }
            Op::s_set_gpr_idx_on | Op::s_set_gpr_idx_mode if value < 1 << INDEXED_OPERANDS.len() => {
                let chosen = INDEXED_OPERANDS.iter().enumerate().filter(|(bit, _)| value >> bit & 1 != 0);
                format!("gpr_idx({})", chosen.map(|(_, name)| *name).collect::<Vec<_>>().join(","))
            }
            _ if self.target(0).is_some() || (self.op.format() == Format::Sopp && value <= 64) => {
                value.to_string()
            }
            _ => signed_hex(value),
        }
    }

    fn write_offset(&self, out: &mut String) -> fmt::Result {
        let offset = self.immediate;
        match self.op.unit() {
            _ if self.encoding == Encoding::BothOffsets => write!(out, " offset:{}", signed_hex(offset)),
            _ if self.op.has(Flags::TWO_OFFSETS) => [offset & 0xff, offset >> 8]
                .iter()
                .enumerate()
                .filter(|(_, offset)| **offset != 0)
                .try_for_each(|(index, offset)| write!(out, " offset{index}:{offset}")),
            Unit::Shared | Unit::VectorMemory if offset != 0 => write!(out, " offset:{offset}"),
            _ => Ok(()),
        }
    }

    fn write_modifier(&self, (field, style): (Field, Style), out: &mut String) -> fmt::Result {
        let value = self.get(field);
        match style {
            _ if self.settable(field) == 0 => Ok(()),
            Style::Words(words) => {
                words.get((value as usize).wrapping_sub(1)).map_or(Ok(()), |w| write!(out, " {w}"))
            }
            Style::Bits(_)
                if matches!(field, Field::Negate | Field::Absolute) && !has_sign_lists(self.op) =>
            {
                Ok(())
            }
            Style::Bits(name) => {
                let digits = |value: u32| {
                    list_bits(self, field).iter().map(|bit| (value >> bit & 1).to_string()).collect()
                };
                let given: Vec<String> = digits(value);
                if given == digits(self.default(field)) {
                    Ok(())
                } else {
                    write!(out, " {name}:[{}]", given.join(","))
                }
            }
            Style::Choice(name, choices) => {
                write!(out, " {name}:{}", choices.get(value as usize).unwrap_or(&"?"))
            }
            Style::Hex(name) => write!(out, " {name}:{value:#x}"),
            Style::Dpp => {
                if let Some((_, text)) = FIXED_DPP.iter().find(|(control, _)| *control == value) {
                    write!(out, " {text}")
                } else if let Some((_, name)) = ROW_SHIFTS.iter().find(|(base, _)| *base == value & !15) {
                    write!(out, " {name}:{}", value & 15)
                } else {
                    write!(
                        out,
                        " quad_perm:[{},{},{},{}]",
                        value & 3,
                        value >> 2 & 3,
                        value >> 4 & 3,
                        value >> 6
                    )
                }
            }
        }
    }

    /// The text, with `symbol` in place of the literal or the branch distance.
    pub fn text_with(&self, symbol: Option<&str>) -> Result<String, fmt::Error> {
        let (mut out, suffix) = mnemonic(self.op, self.encoding, self.get(Field::Condition));
        out += suffix;
        for (index, item) in items(self).into_iter().enumerate() {
            out += if index == 0 { " " } else { ", " };
            out += &match (item, symbol) {
                (Item::Operand(slot), Some(symbol)) if matches!(self[slot], Operand::Literal(_)) => {
                    symbol.into()
                }
                (Item::Operand(slot), _) => self.operand_text(slot),
                (Item::Immediate, Some(symbol)) if self.target(0).is_some() => symbol.into(),
                (Item::Immediate, _) => self.immediate_text(),
            };
        }
        for (index, modifier) in MODIFIERS.into_iter().enumerate() {
            if index == BEFORE_OFFSET {
                self.write_offset(&mut out)?;
            }
            self.write_modifier(modifier, &mut out)?;
        }
        Ok(out)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text_with(None)?)
    }
}
