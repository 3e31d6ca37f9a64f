//! Correctly rounded division and square root of doubles, by Newton's steps from the hardware's estimates.

use treepie_codegen::File;
use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::{Condition, Field};

use super::{Selector, Source, Word, Words};
use crate::Gcn;

/// A number below this is scaled up by two to the other, so that no step of its root loses bits.
const TINY_EXPONENT: i32 = -767;
const RESCUE: i32 = 256;
/// The classes of `v_cmp_class` that are their own roots: both zeros, and positive infinity.
const OWN_ROOTS: u32 = 0b10_0110_0000;

fn constant(value: f64) -> Source {
    [value.to_bits() as u32, (value.to_bits() >> 32) as u32].map(Word::Immediate)[..].into()
}

fn negated(source: Source) -> Source {
    Source { negate: !source.negate, ..source }
}

impl Selector<'_> {
    fn step<const N: usize>(&mut self, op: Op, sources: [Source; N]) -> Source {
        self.vector(op, &sources).into()
    }

    /// A double in vector registers, with no modifier.
    fn settled(&mut self, source: Source) -> Source {
        let words = self.change_sign(source, 64);
        let registers = self.registers(&words, File::Lane);
        self.words_of(registers).into()
    }

    pub(super) fn divide(&mut self, numerator: Source, denominator: Source) -> Words {
        let [numerator, denominator] = [numerator, denominator].map(|source| self.settled(source));
        let below = self.step(v_div_scale_f64, [denominator, denominator, numerator]);
        let mut reciprocal = self.step(v_rcp_f64, [below]);
        for is_last in [false, true] {
            let mut error = self.step(v_fma_f64, [negated(below), reciprocal, constant(1.0)]);
            // The estimate has 23 bits, so it takes a step of third order to come within one unit. For a significand
            // of all ones the last step then lands on a tie, and the true reciprocal lies just beyond.
            let factor = if is_last { constant(f64::EPSILON) } else { error };
            error = self.step(v_fma_f64, [Source { abs: is_last, ..error }, factor, error]);
            reciprocal = self.step(v_fma_f64, [reciprocal, error, reciprocal]);
        }
        let scaled = self.vector(v_div_scale_f64, &[numerator, denominator, numerator]);
        let (above, was_scaled) = (Source::from(&scaled[..2]), Source::from(&scaled[2..]));
        let rough = self.step(v_mul_f64, [above, reciprocal]);
        let missing = self.step(v_fma_f64, [negated(below), rough, above]);
        // A quotient can lie halfway between two denormals. Only a remainder of zero leaves it there for the last step.
        let quotient = self.step(v_fma_f64, [missing, reciprocal, rough]);
        let remainder = self.step(v_fma_f64, [negated(below), quotient, above]);
        let mut sources = [remainder, reciprocal, quotient]
            .map(|source| self.registers(&source.words, File::Lane))
            .to_vec();
        sources.push(self.registers(&was_scaled.words, File::Flag));
        let rounded = self.add(File::Lane, 2);
        self.push(v_div_fmas_f64.into(), &[rounded], &sources);
        self.vector(v_div_fixup_f64, &[self.words_of(rounded).into(), denominator, numerator])
    }

    pub(super) fn root(&mut self, operand: Source) -> Words {
        let is_less = Gcn::from(v_cmp_f64).with(Field::Condition, Condition::LESS.bits());
        let is_tiny: Source = self.vector(is_less, &[operand, constant(2f64.powi(TINY_EXPONENT))]).into();
        let scale = |this: &mut Self, value: Source, power: i32| {
            let power = this.step(v_cndmask_b32, [0.into(), (power as u32).into(), is_tiny]);
            this.step(v_ldexp_f64, [value, power])
        };
        let square = scale(self, operand, RESCUE);
        let estimate = self.step(v_rsq_f64, [square]);
        let (root, half) =
            (self.step(v_mul_f64, [square, estimate]), self.step(v_mul_f64, [estimate, constant(0.5)]));
        let error = self.step(v_fma_f64, [negated(half), root, constant(0.5)]);
        let [mut root, half] = [root, half].map(|value| self.step(v_fma_f64, [value, error, value]));
        for _ in 0..2 {
            let remainder = self.step(v_fma_f64, [negated(root), root, square]);
            root = self.step(v_fma_f64, [remainder, half, root]);
        }
        let (root, is_own_root) =
            (scale(self, root, -RESCUE / 2), self.step(v_cmp_class_f64, [square, OWN_ROOTS.into()]));
        (0..2)
            .map(|at| {
                self.vector(v_cndmask_b32, &[root.words[at].into(), square.words[at].into(), is_own_root])[0]
            })
            .collect()
    }
}
