//! Numbers of twice the precision, kept as the sum of two floats.

use std::ops::{Add, Mul, Neg};

use super::expr::{Like, Real};
use super::series::Constant;

/// `high + low`, where `low` is no more than a few units in the last place of `high`.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub high: Real<'a>,
    pub low: Real<'a>,
}

impl<'a> Pair<'a> {
    pub fn of(high: Real<'a>) -> Self {
        // Adding -0 changes nothing, so the optimiser drops it.
        Self { high, low: (-0.0).like(high) }
    }

    pub fn constant(constant: Constant, model: Real<'a>) -> Self {
        let [high, low] = constant.parts(model).map(|part| part.like(model));
        Self { high, low }
    }

    /// The exact sum, if `large` is zero or has the greater exponent.
    pub fn ordered_sum(large: Real<'a>, small: Real<'a>) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// The exact product.
    pub fn product(x: Real<'a>, y: Real<'a>) -> Self {
        let high = x * y;
        Self { high, low: x.fma(y, -high) }
    }

    /// Adds something as small as `low`.
    pub fn nudged(self, small: Real<'a>) -> Self {
        Self { low: self.low + small, ..self }
    }

    pub fn recip(self) -> Self {
        let high = self.high.recip();
        Self { high, low: (-high).fma(self.low, (-high).fma(self.high, 1.0)) * high }
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let high = self.high + other.high;
        let taken = high - self.high;
        let lost = (self.high - (high - taken)) + (other.high - taken);
        Self { high, low: lost + (self.low + other.low) }
    }
}

impl<'a> Mul<Real<'a>> for Pair<'a> {
    type Output = Self;

    fn mul(self, factor: Real<'a>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.fma(factor, low) }
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { high, low } = self * other.high;
        Self { high, low: self.high.fma(other.low, low) }
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}
