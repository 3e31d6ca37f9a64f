//! Two halves at once. Where a word is put together from the results of like operations, one packed
//! instruction does both, and so on back through their operands.

use smallvec::SmallVec;
use treepie_gcn_isa::Field;
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_ir::{Op, Value};

use super::{Selector, Source, Word};
use crate::Gcn;

/// How many operations deep pairs are looked for.
const DEPTH: u32 = 64;
/// Takes the low halves of two words, the second of them lowest.
const LOW_HALVES: u32 = 0x0504_0100;

fn instruction(op: Op) -> Option<Machine> {
    Some(match op {
        Op::Fadd => v_pk_add_f16,
        Op::Fmul => v_pk_mul_f16,
        Op::Ffma => v_pk_fma_f16,
        Op::Fmin => v_pk_min_f16,
        Op::Fmax => v_pk_max_f16,
        _ => return None,
    })
}

impl Selector<'_> {
    /// `high << 16 | low`, if the two are halves that packed instructions can compute.
    pub(super) fn joined_halves(&mut self, shifted: Value, low: Value) -> Option<Word> {
        let [high, amount] = self.absorb(shifted, Op::Shl)?;
        let [[low], [high]] = [self.absorb(low, Op::Zext)?, self.absorb(high, Op::Zext)?];
        let are_halves =
            self.function.constant(amount) == Some(16) && self.bits(low) == 16 && self.bits(high) == 16;
        are_halves.then(|| self.packed([low, high], DEPTH).or_else(|| self.permuted([low, high]))).flatten()
    }

    /// One instruction, where the halves have other bits beside them that would have to be cleared.
    fn permuted(&mut self, pair: [Value; 2]) -> Option<Word> {
        let [low, high] = pair.map(|half| self.word(half));
        (low.is_vector() && high.is_vector() && self.width(low).unsigned > 16).then(|| self.join([low, high]))
    }

    fn join(&mut self, [low, high]: [Word; 2]) -> Word {
        match (low.immediate(), high.immediate()) {
            (Some(low), Some(high)) => Word::Immediate(low & 0xffff | high << 16),
            _ if low.is_vector() || high.is_vector() => {
                self.vector_word(v_perm_b32, &[high, low, Word::Immediate(LOW_HALVES)])
            }
            _ => self.scalar(s_pack_ll_b32_b16, &[low, high]),
        }
    }

    fn packed(&mut self, pair: [Value; 2], depth: u32) -> Option<Word> {
        let function = self.function;
        let op = function.op(pair[0]).filter(|&op| Some(op) == function.op(pair[1]) && depth > 0)?;
        // A function's minimum and maximum need their operands quieted first.
        let machine =
            instruction(op).filter(|_| self.kernel.is_some() || !matches!(op, Op::Fmin | Op::Fmax))?;
        pair.iter().all(|&half| self.is_absorbable(half)).then_some(())?;
        let mut packed = Gcn::from(machine).with(Field::OpSelHigh, 0b100);
        let mut sources: SmallVec<[Source; 3]> = SmallVec::new();
        for at in 0..function.args(pair[0]).len() {
            let negations = pair.map(|half| function.operands_of(function.args(half)[at], Op::Fneg));
            let halves =
                [0, 1].map(|side| negations[side].map_or(function.args(pair[side])[at], |[inner]| inner));
            let (word, uppers) = match halves.map(|half| self.place_of(half, 16)) {
                [(word, low @ (0 | 16)), (other, high @ (0 | 16))] if word == other => {
                    (word, [low == 16, high == 16])
                }
                _ => (
                    self.packed(halves, depth - 1)
                        .unwrap_or_else(|| self.join(halves.map(|half| self.word(half)))),
                    [false, true],
                ),
            };
            let bits = [
                (Field::OpSel, uppers[0]),
                (Field::OpSelHigh, uppers[1]),
                (Field::Negate, negations[0].is_some()),
                (Field::Absolute, negations[1].is_some()),
            ];
            for (field, is_set) in bits {
                packed =
                    packed.with(field, packed.modifiers.get(field) & !(1 << at) | u32::from(is_set) << at);
            }
            sources.push(word.into());
        }
        Some(self.vector(packed, &sources)[0])
    }
}
