//! Exponentials. Floats correct the hardware's power of two, and doubles use a polynomial.

use std::f64::consts::LOG2_10;

use treepie_ir::Op;

use super::coefficients::{EXPM1, LN_2, LN_10, LOG2_E};
use super::expr::{Expr, Int, Like, Real};
use super::library::Tier;
use super::pair::Pair;

/// The hardware's `exp(x * log_base)`. The product's rounding costs about `|x|` ULP.
pub(super) fn native(x: Real, log_base: f64) -> Real {
    (x * (log_base * LOG2_E.nearest())).unary(Op::NativeExp2)
}

/// `x - twos * ln 2`.
fn residue<'a>(x: Real<'a>, twos: Real<'a>) -> Real<'a> {
    LN_2.parts::<2>(x).into_iter().fold(x, |rest, part| twos.fma(-part, rest))
}

/// `n` and `p` such that `exp(x) = 2^n (1 + p)`, for an `x` within some thousands of zero.
fn decompose(x: Pair) -> (Int, Real) {
    let (twos, exponent) = x.high.nearest_multiple(LOG2_E.nearest());
    let rest = residue(x.high, twos) + x.low;
    (exponent, (rest * rest).fma(EXPM1.at(rest), rest))
}

/// `2^x` as two factors, of which the first is no denormal and overflows only well after the product.
fn native_factors(x: Real) -> (Real, Real) {
    const MOST_TWOS: f64 = 64.0;
    let whole = x.trunc().clamp(-MOST_TWOS, MOST_TWOS);
    ((x - whole).unary(Op::NativeExp2), whole.unary(Op::NativeExp2))
}

/// `exp(x)`, from the hardware's power of `twos`, which is `x / ln 2` rounded.
fn corrected<'a>(twos: Real<'a>, x: Pair<'a>) -> Real<'a> {
    let (power, scale) = native_factors(twos);
    // Correcting an infinity or for an infinity makes a NaN, which the maximum passes over.
    power.fma(residue(x.high, twos) + x.low, power).max(power * 0.5) * scale
}

/// Where `x.high` is far out of range, `x.low` may be anything.
pub(super) fn exp_pair(x: Pair) -> Real {
    const BEYOND_RANGE: f64 = 1024.0;
    match x.high.tier() {
        Tier::Fast | Tier::Half => native(x.high, 1.0),
        Tier::Single => corrected(x.high * LOG2_E.nearest(), x),
        Tier::Double => {
            let beyond = x.high.abs().gt(BEYOND_RANGE);
            let limit = BEYOND_RANGE.like(x.high).times_sign_of(x.high).top();
            let high = x.high.map_top(|top| top.unless(beyond, limit));
            let (exponent, fraction) = decompose(Pair { high, low: x.low.unless(beyond, -0.0) });
            // Both halves of the exponent are in range, and only the second can round.
            let first = high.power_of_two(exponent >> 1);
            fraction.fma(first, first) * high.power_of_two(exponent - (exponent >> 1))
        }
    }
}

/// `exp(x)` where that is a normal number, by the polynomial.
pub(super) fn moderate(x: Real) -> Real {
    let (exponent, fraction) = decompose(Pair::of(x));
    let power = x.power_of_two(exponent);
    fraction.fma(power, power)
}

pub(super) fn exp(x: Real) -> Real {
    exp_pair(Pair::of(x))
}

pub(super) fn exp2(x: Real) -> Real {
    match x.tier() {
        Tier::Fast | Tier::Half => x.unary(Op::NativeExp2),
        Tier::Single => {
            let (power, scale) = native_factors(x);
            power * scale
        }
        Tier::Double => exp_pair(Pair::constant(LN_2, x) * x),
    }
}

pub(super) fn exp10(x: Real) -> Real {
    match x.tier() {
        Tier::Fast | Tier::Half => native(x, LN_10.nearest()),
        // Rounded twice, the exponent could pass an integer, where the hardware's error doubles.
        Tier::Single => corrected(x * LOG2_10, Pair::constant(LN_10, x) * x),
        Tier::Double => exp_pair(Pair::constant(LN_10, x) * x),
    }
}

/// A quarter of a binade past the `x` at which `exp(x)` overflows.
fn past_overflow(x: Real) -> f64 {
    (f64::from(x.format().max_exponent()) + 1.25) * LN_2.nearest()
}

/// `exp(x) / 2` for `x >= 0`, without overflowing early. It is within 1 ULP unless the tier is rough.
pub(super) fn half_exp(x: Real) -> Real {
    if x.is_rough() {
        return x.fma(LOG2_E.nearest(), -1.0).unary(Op::NativeExp2);
    }
    let (exponent, fraction) = decompose(Pair::of(x.at_most(past_overflow(x) + LN_2.nearest())));
    fraction.fma(2.0, 2.0) * x.power_of_two(exponent - 2)
}

pub(super) fn expm1(x: Real) -> Real {
    if x.is_rough() {
        const NEAR_ZERO: f64 = 1.0 / 128.0;
        return (exp(x) - 1.0).unless(x.abs().lt(NEAR_ZERO), x * x.fma(0.5, 1.0));
    }
    let (exponent, fraction) = decompose(Pair::of(x.clamp(f64::from(-x.digits()), past_overflow(x))));
    let half_power = x.power_of_two(exponent - 1);
    let result = half_power.fma(fraction, half_power - 0.5) * 2.0;
    x.abs().ge(2f64.powi(-x.digits())).select(result, x)
}
