//! The bytes and words of a dword, which a move reads and writes with no shift or mask.
//! Only a move does: Intel's compiler avoids other arithmetic on bytes.

use treepie_codegen::{Constraint, File, Operand};
use treepie_ir::{Op, Value, mask};
use treepie_xe_isa::Type;

use super::{Selector, Source};
use crate::Xe;
use crate::op::Kind;

/// Enough to see all four bytes of a dword being put together.
const MOST_STEPS: u32 = 4;

impl Selector<'_> {
    /// `x >> 8k & 0xff` as a move of that byte.
    pub(super) fn masked_field(&mut self, inst: Value) -> Option<Operand> {
        let (source, byte) = self.byte_source(inst)?;
        // Masking the low byte of a dword is as short, and has a compact form.
        (byte != 0 || source.operand.file() == Some(File::Wide))
            .then(|| self.compute(inst, Xe::new(Kind::Extract(byte), Type::D), &[source]))
    }

    /// If a dword is just one byte of another value, that value and the byte's place.
    fn byte_source(&self, value: Value) -> Option<(Source, u8)> {
        let (whole, byte) = match self.low_field(value).filter(|_| self.bits(value) == 32) {
            Some((low, 8)) => {
                let low = self
                    .function
                    .operands_of(low, Op::Trunc)
                    .filter(|_| self.bits(low) == 8)
                    .map_or(low, |[x]| x);
                self.byte_field(low, 8).unwrap_or((low, 0))
            }
            _ => self
                .byte_field(value, 8)
                .filter(|&(_, byte)| byte == 3 && self.function[value].op == Op::Ushr)?,
        };
        let in_qword = |(op, start): (Op, u8)| {
            let [qword] = self.function.operands_of(whole, op)?;
            (self.operand(qword).file() == Some(File::Wide)).then_some((qword, start + byte))
        };
        let (whole, byte) =
            [(Op::Trunc, 0), (Op::High, 4)].into_iter().find_map(in_qword).unwrap_or((whole, byte));
        let source = self.typed(whole, Type::UB);
        (source.operand.len() == 1).then_some((source, byte))
    }

    /// A dword and the byte of it where `value`'s low `bits` lie, if `value` shifts it right by whole fields.
    pub(super) fn byte_field(&self, value: Value, bits: u32) -> Option<(Value, u8)> {
        let [source, amount] =
            [Op::Ushr, Op::Ishr].into_iter().find_map(|op| self.function.operands_of(value, op))?;
        let amount = self.function.constant(amount)? as u32 % 32;
        (self.bits(source) == 32 && amount.is_multiple_of(bits)).then_some((source, (amount / 8) as u8))
    }

    /// `rest | field << 8k` as a move into that place, if `rest` has nothing there.
    pub(super) fn inserted_field(&mut self, inst: Value) -> Option<Operand> {
        let [x, y] = self.function.operands_of(inst, Op::Or).filter(|_| self.bits(inst) == 32)?;
        let (rest, field, bits, shift) = [(x, y), (y, x)].into_iter().find_map(|(rest, placed)| {
            let [field, shift] = self.function.operands_of(placed, Op::Shl)?;
            let shift = self.function.constant(shift)? as u32 % 32;
            let (field, bits) =
                self.low_field(field).filter(|&(_, bits)| bits + shift <= 32).unwrap_or((field, 32 - shift));
            let fits = matches!(bits, 8 | 16) && shift.is_multiple_of(bits);
            (fits
                && self.can_absorb(inst, placed)
                && self.can_absorb(inst, rest)
                && self.possible_ones(rest, MOST_STEPS) & (mask(bits) as u32) << shift == 0)
                .then_some((rest, field, bits, shift))
        })?;
        // Where the field is all the rest of the dword, a low word need not be extended first.
        let rest = self
            .low_field(rest)
            .filter(|&(_, low)| (low, bits, shift) == (16, 16, 16))
            .map_or(rest, |low| low.0);
        let whole = Some(self.operand(rest)).filter(|whole| whole.file() == Some(File::Lane))?;
        Some(self.insert(whole, self.operand(field), Type::integer(bits / 8, false), (shift / 8) as u8))
    }

    /// A per-lane dword with `field` in place of what it has from `byte` on.
    pub(super) fn insert(&mut self, whole: Operand, field: Operand, ty: Type, byte: u8) -> Operand {
        let result = self.add(File::Lane, 1);
        let insert = Xe { types: [ty, ty, Type::UD, Type::UD], ..Xe::untyped(Kind::Insert(byte)) };
        self.push(insert, &[result], &[field, whole.constrained(Constraint::Tied(0))]);
        result
    }

    /// The value whose low byte or word a dword extends with zeros, and that many bits.
    pub(super) fn low_field(&self, value: Value) -> Option<(Value, u32)> {
        if let Some([narrow]) = self.function.operands_of(value, Op::Zext) {
            return Some((narrow, self.bits(narrow))).filter(|&(_, bits)| bits > 1);
        }
        let [whole, kept] = self.function.operands_of(value, Op::And)?;
        [8, 16]
            .into_iter()
            .find(|&bits| self.function.constant(kept) == Some(mask(bits)))
            .map(|bits| (whole, bits))
    }

    /// The bits of a dword that may be set.
    fn possible_ones(&self, value: Value, steps: u32) -> u32 {
        let function = self.function;
        let Some(op) = function.op(value).filter(|_| steps > 0) else {
            return function.constant(value).map_or(u32::MAX, |bits| bits as u32);
        };
        let args = function.args(value);
        let of = |at: usize| self.possible_ones(args[at], steps - 1);
        match (op, args.get(1).and_then(|&second| function.constant(second))) {
            (Op::Zext, _) => mask(self.bits(args[0])) as u32,
            (Op::And, Some(kept)) => kept as u32,
            (Op::Or, _) => of(0) | of(1),
            (Op::Shl, Some(amount)) => of(0) << (amount % 32),
            (Op::Ushr, Some(amount)) => u32::MAX >> (amount % 32),
            _ => u32::MAX,
        }
    }
}
