//! Tracks how many low bits of a word matter, which saves extensions and allows the fast 24-bit products.

use treepie_ir::Op;

use super::{Selector, Word};

/// A word is its low `unsigned` bits extended with zeros, and its low `signed` bits extended with their sign.
#[derive(Clone, Copy)]
pub struct Width {
    pub unsigned: u32,
    pub signed: u32,
}

impl Width {
    pub const FULL: Self = Self { unsigned: 32, signed: 32 };

    pub fn unsigned(bits: u32) -> Self {
        Self { unsigned: bits.min(32), signed: (bits + 1).min(32) }
    }

    pub fn signed(bits: u32) -> Self {
        Self { unsigned: 32, signed: bits.clamp(1, 32) }
    }

    fn both(unsigned: u32, signed: u32) -> Self {
        Self { unsigned: unsigned.min(32), signed: signed.min(unsigned + 1).clamp(1, 32) }
    }

    /// The width of either of two words.
    pub fn or(self, other: Self) -> Self {
        Self::both(self.unsigned.max(other.unsigned), self.signed.max(other.signed))
    }
}

impl Selector<'_> {
    pub(super) fn width(&self, word: Word) -> Width {
        match word {
            Word::Immediate(bits) => {
                Width::both(32 - bits.leading_zeros(), 33 - bits.leading_zeros().max(bits.leading_ones()))
            }
            Word::Register(value) => self.widths.get(&value).copied().unwrap_or(Width::FULL),
        }
    }

    pub(super) fn narrowed(&mut self, word: Word, width: Width) -> Word {
        if let (Word::Register(value), true) = (word, width.unsigned.min(width.signed) < 32) {
            let known = self.width(word);
            self.widths.insert(
                value,
                Width::both(known.unsigned.min(width.unsigned), known.signed.min(width.signed)),
            );
        }
        word
    }

    /// The width of the result of a 32-bit operation.
    pub(super) fn result_width(&self, op: Op, [x, y]: [Word; 2]) -> Width {
        let (a, b, shift) = (self.width(x), self.width(y), y.immediate().map(|amount| amount % 32));
        let (wider, less) = (a.or(b), |bits: u32| bits.saturating_sub(shift.unwrap_or(0)));
        match op {
            Op::And | Op::Umin => Width::both(a.unsigned.min(b.unsigned), wider.signed),
            Op::Or | Op::Xor | Op::Umax | Op::Imin | Op::Imax => wider,
            Op::Iadd => Width::both(wider.unsigned + 1, wider.signed + 1),
            Op::Isub => Width::signed(wider.signed + 1),
            Op::Imul => Width::both(a.unsigned + b.unsigned, a.signed + b.signed),
            Op::UmulHigh => Width::unsigned((a.unsigned + b.unsigned).saturating_sub(32)),
            Op::Shl => shift.map_or(Width::FULL, |shift| Width::both(a.unsigned + shift, a.signed + shift)),
            Op::Ushr => Width::unsigned(less(a.unsigned)),
            Op::Ishr => Width::both(if a.unsigned < 32 { less(a.unsigned) } else { 32 }, less(a.signed)),
            Op::Popcount | Op::Clz | Op::Ctz => Width::unsigned(6),
            _ => Width::FULL,
        }
    }
}
