//! The tools that the approximations share: polynomials, long constants, and cheap division.

use treepie_ir::{Format, Op};

use super::classify::top_mantissa_bits;
use super::expr::{Expr, Int, Like, Real};
use super::library::Tier;

/// A polynomial for each accuracy that needs one.
pub(super) struct Polynomial {
    pub half: Option<Fit>,
    pub single: Option<Fit>,
    pub double: Option<Fit>,
}

pub(super) struct Fit {
    /// The greatest operand, of the approximated function, for which it holds.
    pub end: f64,
    /// Lowest power first.
    pub terms: &'static [f64],
}

impl Polynomial {
    fn fit(&self, tier: Tier) -> &Fit {
        let fit = match tier {
            Tier::Fast | Tier::Half => &self.half,
            Tier::Single => &self.single,
            Tier::Double => &self.double,
        };
        fit.as_ref().expect("a formula uses a polynomial only in the tiers that have it")
    }

    pub fn end(&self, x: Real) -> f64 {
        self.fit(x.tier()).end
    }

    pub fn at<'a>(&self, x: Real<'a>) -> Real<'a> {
        let terms = self.fit(x.tier()).terms.iter().rev().map(|term| term.like(x));
        terms.reduce(|sum, term| sum.fma(x, term)).expect("a polynomial has a term")
    }

    /// `x + x^3 P(x^2)`. It may lose the sign of a zero.
    pub fn odd<'a>(&self, x: Real<'a>) -> Real<'a> {
        self.odd_with_square(x, x * x)
    }

    pub fn odd_with_square<'a>(&self, x: Real<'a>, square: Real<'a>) -> Real<'a> {
        (self.at(square) * square).fma(x, x)
    }
}

/// A real number as a sum of ever smaller doubles.
#[derive(Clone, Copy)]
pub(super) struct Constant(pub [f64; 3]);

impl Constant {
    pub fn nearest(self) -> f64 {
        self.0[0]
    }

    /// The number as a sum of up to three ever smaller floats of `x`'s format.
    pub fn parts<const N: usize>(self, x: Real) -> [f64; N] {
        let (format, Self([mut first, second, _])) = (x.format(), self);
        std::array::from_fn(|at| {
            if format == Format::F64 {
                return self.0[at];
            }
            let part = format.to_f64(format.from_f64(first + second));
            first -= part;
            part
        })
    }
}

impl<'a> Real<'a> {
    /// The bits of the significand.
    pub fn digits(self) -> i32 {
        self.format().mantissa_bits() as i32 + 1
    }

    /// Whether a few bits less than a float has are enough.
    pub fn is_rough(self) -> bool {
        self.tier() <= Tier::Half
    }

    /// Like `min`, but a NaN stays.
    pub fn at_most(self, limit: f64) -> Self {
        self.unless(self.gt(limit), limit)
    }

    /// 2 to a power that makes it a normal number of this format.
    pub fn power_of_two(self, exponent: Int<'a>) -> Self {
        0.0.like(self).map_top(|_| (exponent + i64::from(self.format().bias())) << top_mantissa_bits(self))
    }

    /// The integer nearest to `self * factor`, which is under a quarter of 2^digits, as a float and in 32 bits.
    pub fn nearest_multiple(self, factor: f64) -> (Self, Int<'a>) {
        // Floats near this one are whole, so adding it rounds, and leaves the integer in the low bits.
        let shifter = (1.5 * 2f64.powi(self.digits() - 1)).like(self);
        let shifted = self.fma(factor, shifter);
        (shifted - shifter, shifted.bits().zero_extended(32) - shifter.bits().zero_extended(32))
    }

    /// A hardware approximation, which a double takes through a float.
    pub fn native(self, op: Op) -> Self {
        if self.width() == 64 { self.to(Format::F32).unary(op).to(Format::F64) } else { self.unary(op) }
    }

    /// `1 / self` within 1.5 ULP, where that and `self` are in the range of normal floats.
    pub fn recip(self) -> Self {
        let estimate = self.native(Op::NativeRcp);
        if self.width() < 64 {
            return estimate;
        }
        let error = (-self).fma(estimate, 1.0);
        estimate.fma(error.fma(error, error), estimate)
    }

    /// The quotient, all but correctly rounded, for a divisor that [`Self::recip`] takes.
    pub fn over(self, divisor: Self) -> Self {
        let inverse = divisor.recip();
        let estimate = self * inverse;
        if self.is_rough() { estimate } else { (-estimate).fma(divisor, self).fma(inverse, estimate) }
    }

    /// The square root within 1.5 ULP, where [`Self::refined_root`] works, and for a float of infinity too.
    pub fn root(self) -> Self {
        if self.width() == 64 { self.refined_root() } else { self.unary(Op::NativeSqrt) }
    }

    /// The square root, all but correctly rounded, of zero or a number well inside the range of floats.
    pub fn refined_root(self) -> Self {
        // The addend keeps the inverse of zero finite.
        let inverse = (self.to(Format::F32) + f64::from(f32::MIN_POSITIVE)).unary(Op::NativeRsqrt);
        let (estimate, slope) = (self * inverse.to(self.format()), (inverse * 0.5).to(self.format()));
        // Each of Newton's steps adds 20 bits.
        (0..self.width() / 32).fold(estimate, |root, _| (-root).fma(root, self).fma(slope, root))
    }
}
