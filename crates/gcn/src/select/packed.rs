//! Two halves at once. Where a word is put together from the results of like operations, one packed
//! instruction does both, and so on back through their operands.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use treepie_codegen::{Join, possible_joins};
use treepie_gcn_isa::Field;
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_ir::{Op, Value};

use super::{Made, Selector, Source, Word};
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

/// The low half, and the high one.
type Pair = [Value; 2];

/// A pair is computed where its later half stands. At the end of a chain, all the operands would be live at once.
#[derive(Default)]
pub(super) struct Plan {
    due: FxHashMap<Value, (Pair, Machine)>,
    words: FxHashMap<Pair, Word>,
}

impl Selector<'_> {
    pub(super) fn plan_pairs(&mut self) {
        for Join { operands: [x, y], block_start, .. } in possible_joins(self.function) {
            self.first_in_block = block_start;
            if let Some(pair) = self.halves(x, y).or_else(|| self.halves(y, x)) {
                self.plan(pair, DEPTH);
            }
        }
        self.first_in_block = None;
    }

    fn plan(&mut self, pair: Pair, depth: u32) {
        let function = self.function;
        let op = function.op(pair[0]).filter(|&op| Some(op) == function.op(pair[1]) && depth > 0);
        // A function's minimum and maximum need their operands quieted first.
        let op = op.filter(|op| self.kernel.is_some() || !matches!(op, Op::Fmin | Op::Fmax));
        let is_ours = pair[0] != pair[1] && pair.iter().all(|&half| self.is_absorbable(half));
        let Some(machine) = op.and_then(instruction).filter(|_| is_ours) else { return };
        self.pairs.due.insert(pair[0].max(pair[1]), (pair, machine));
        for at in 0..function.args(pair[0]).len() {
            // What a shared negation reads has all its users, and may be in other pairs too.
            if pair.iter().all(|&half| self.is_absorbable(function.args(half)[at])) {
                self.plan(self.operands(pair, at).0, depth - 1);
            }
        }
    }

    /// An operand of each half, and whether a modifier has to negate it.
    fn operands(&self, pair: Pair, at: usize) -> (Pair, [bool; 2]) {
        let operands = pair.map(|half| self.function.args(half)[at]);
        let negated = operands.map(|operand| self.function.operands_of(operand, Op::Fneg));
        (
            [0, 1].map(|side| negated[side].map_or(operands[side], |[inner]| inner)),
            negated.map(|x| x.is_some()),
        )
    }

    /// The two of `high << 16 | low`.
    fn halves(&self, shifted: Value, low: Value) -> Option<Pair> {
        let [high, amount] = self.absorb(shifted, Op::Shl)?;
        let [[low], [high]] = [self.absorb(low, Op::Zext)?, self.absorb(high, Op::Zext)?];
        (self.function.constant(amount) == Some(16) && self.bits(low) == 16 && self.bits(high) == 16)
            .then_some([low, high])
    }

    /// `high << 16 | low`, if the two are halves that packed instructions have computed.
    pub(super) fn joined_halves(&mut self, shifted: Value, low: Value) -> Option<Word> {
        let pair = self.halves(shifted, low)?;
        self.pairs.words.get(&pair).copied().or_else(|| self.permuted(pair))
    }

    /// One instruction, where the halves have other bits beside them that would have to be cleared.
    fn permuted(&mut self, pair: Pair) -> Option<Word> {
        let [low, high] = pair.map(|half| self.word(half));
        (low.is_vector() && high.is_vector() && self.width(low).unsigned > 16).then(|| self.join([low, high]))
    }

    fn join(&mut self, [low, high]: [Word; 2]) -> Word {
        match (low.immediate(), high.immediate()) {
            (Some(low), Some(high)) => Word::Immediate(low & 0xffff | high << 16),
            _ if low.is_vector() || high.is_vector() => {
                let sources = [high, low, Word::Immediate(LOW_HALVES)];
                self.cached(Made::Pair([low, high]), |this| smallvec![this.vector_word(v_perm_b32, &sources)])
                    [0]
            }
            _ => self.scalar(s_pack_ll_b32_b16, &[low, high]),
        }
    }

    /// Computes the pair that is due at `inst`, if any.
    pub(super) fn compute_due_pair(&mut self, inst: Value) {
        let Some(&(pair, machine)) = self.pairs.due.get(&inst) else { return };
        let mut packed = Gcn::from(machine).with(Field::OpSelHigh, 0b100);
        let mut sources: SmallVec<[Source; 3]> = SmallVec::new();
        for at in 0..self.function.args(inst).len() {
            let (halves, negations) = self.operands(pair, at);
            let (word, uppers) = match halves.map(|half| self.place_of(half, 16)) {
                [(word, low @ (0 | 16)), (other, high @ (0 | 16))] if word == other => {
                    (word, [low == 16, high == 16])
                }
                _ => (
                    self.pairs
                        .words
                        .get(&halves)
                        .copied()
                        .unwrap_or_else(|| self.join(halves.map(|half| self.word(half)))),
                    [false, true],
                ),
            };
            let bits = [
                (Field::OpSel, uppers[0]),
                (Field::OpSelHigh, uppers[1]),
                (Field::Negate, negations[0]),
                (Field::Absolute, negations[1]),
            ];
            for (field, is_set) in bits {
                packed =
                    packed.with(field, packed.modifiers.get(field) & !(1 << at) | u32::from(is_set) << at);
            }
            sources.push(word.into());
        }
        let word = self.vector(packed, &sources)[0];
        self.pairs.words.insert(pair, word);
    }
}
