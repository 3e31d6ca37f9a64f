//! Integer operations on 64 bits.

use treepie_codegen::File;
use treepie_gcn_isa::Op::*;
use treepie_gcn_isa::Type;
use treepie_ir::{Op, Value};

use super::widths::Width;
use super::{Selector, Source, Word, Words, ZERO};
use crate::Gcn;
use crate::op::Kind;

type Pair = [Word; 2];

fn any_vector(pairs: [Pair; 2]) -> bool {
    pairs.as_flattened().iter().any(|word| word.is_vector())
}

impl Selector<'_> {
    pub(super) fn pair(&self, value: Value) -> Pair {
        Source::from(self.words(value)).words
    }

    pub(super) fn wide(&mut self, inst: Value) -> Option<Words> {
        let (op, &[a, b]) = (self.function[inst].op, self.function.args(inst)) else { return None };
        let (x, y) = (self.pair(a), self.pair(b));
        Some(Words::from_buf(match op {
            Op::Iadd => {
                let product = |(product, addend): (Value, Pair)| {
                    Some((self.absorb(product, Op::Imul)?, addend)).filter(|_| self.word(product).is_vector())
                };
                match [(a, y), (b, x)].into_iter().find_map(product) {
                    Some((factors, addend)) => self.multiply_add(factors, addend),
                    None => self.add_pairs(x, y),
                }
            }
            Op::Isub if y[0] == ZERO => [x[0], self.binary(Op::Isub, x[1], y[1])],
            Op::Isub => self.carrying(false, x, y),
            Op::Imul => self.multiply_add([a, b], [ZERO; 2]),
            Op::Shl | Op::Ushr | Op::Ishr => self.shift(op, x, y[0]),
            _ => return None,
        }))
    }

    pub(super) fn add_pairs(&mut self, x: Pair, y: Pair) -> Pair {
        let cannot_carry =
            x[0] == ZERO || y[0] == ZERO || self.width(x[0]).or(self.width(y[0])).unsigned < 32;
        if cannot_carry {
            [0, 1].map(|at| self.binary(Op::Iadd, x[at], y[at]))
        } else {
            self.carrying(true, x, y)
        }
    }

    fn carrying(&mut self, adds: bool, x: Pair, y: Pair) -> Pair {
        if any_vector([x, y]) {
            let low =
                self.vector(if adds { v_add_co_u32 } else { v_sub_co_u32 }, &[x[0].into(), y[0].into()]);
            let high = self.vector(
                if adds { v_addc_co_u32 } else { v_subb_co_u32 },
                &[x[1].into(), y[1].into(), low[1..].into()],
            );
            return [low[0], high[0]];
        }
        let sources =
            [0, 1].map(|at| self.scalar_sources(&[x[at].into(), y[at].into()], &[Type::B32; 2])).concat();
        let results = [0, 1].map(|_| self.add(File::Uniform, 1));
        self.push(Gcn::new(Kind::Carry, if adds { s_add_u32 } else { s_sub_u32 }), &results, &sources);
        results.map(|result| self.words_of(result)[0])
    }

    fn multiply_add(&mut self, factors: [Value; 2], addend: Pair) -> Pair {
        let [x, y] = factors.map(|factor| self.pair(factor));
        let is_extended = |factor: Value, [low, high]: Pair| match (low.immediate(), high.immediate()) {
            (Some(low), Some(high)) => (low as i32 >> 31) as u32 == high,
            _ => {
                self.function.op(factor) == Some(Op::Sext) || (high == ZERO && self.width(low).unsigned < 32)
            }
        };
        let signed = [x[1], y[1]] != [ZERO; 2] && is_extended(factors[0], x) && is_extended(factors[1], y);
        let is_fast = self.fast_product(x[0], y[0]) == Some(false) && !signed;
        let [low, mut high] = if (x[0].is_vector() || y[0].is_vector()) && !is_fast {
            let sum = self.vector(
                if signed { v_mad_i64_i32 } else { v_mad_u64_u32 },
                &[x[0].into(), y[0].into(), addend[..].into()],
            );
            [sum[0], sum[1]]
        } else {
            let product = [Op::Imul, if signed { Op::ImulHigh } else { Op::UmulHigh }]
                .map(|op| self.binary(op, x[0], y[0]));
            self.add_pairs(product, addend)
        };
        for [a, b] in [[x[0], y[1]], [x[1], y[0]]].into_iter().filter(|_| !signed) {
            let cross = self.binary(Op::Imul, a, b);
            high = self.binary(Op::Iadd, high, cross);
        }
        [low, high]
    }

    fn shift(&mut self, op: Op, x: Pair, amount: Word) -> Pair {
        let [low, high] = x;
        let constant = amount.immediate().map(|amount| amount % 64);
        match (op, constant) {
            (Op::Shl, Some(far @ 32..)) => return [ZERO, self.binary_immediate(op, low, far)],
            (Op::Ushr, Some(far @ 32..)) => return [self.binary_immediate(op, high, far), ZERO],
            (Op::Ishr, Some(far @ 32..)) => {
                return [far, 31].map(|amount| self.binary_immediate(op, high, amount));
            }
            (Op::Ushr | Op::Ishr, Some(near)) if high == ZERO => {
                return [self.binary_immediate(Op::Ushr, low, near), ZERO];
            }
            (Op::Shl, Some(near @ 1..)) if high == ZERO => {
                return [
                    self.binary_immediate(op, low, near),
                    self.binary_immediate(Op::Ushr, low, 32 - near),
                ];
            }
            _ => {}
        }
        let amount = constant.map_or(amount, Word::Immediate);
        let (scalar, vector) = match op {
            Op::Shl => (s_lshl_b64, v_lshlrev_b64),
            Op::Ushr => (s_lshr_b64, v_lshrrev_b64),
            _ => (s_ashr_i64, v_ashrrev_i64),
        };
        let result: Words = match any_vector([x, [amount; 2]]) {
            true => self.vector(vector, &[amount.into(), x[..].into()]),
            false => self.scalar_into(scalar, File::Uniform, &[x[..].into(), amount.into()]),
        };
        if let (Op::Ushr, Some(near)) = (op, constant) {
            self.narrowed(result[1], Width::unsigned(32 - near));
        }
        [result[0], result[1]]
    }
}
