//! Takes floats apart into significand and exponent, and steps between neighbours.

use super::expr::{Expr, Int, Like, Real};
use super::library::Tier;

pub(super) fn least_normal(x: Real) -> f64 {
    2f64.powi(x.format().min_exponent())
}

/// How many bits of [`Real::top`] lie below the exponent.
pub(super) fn top_mantissa_bits(x: Real) -> i64 {
    i64::from(x.format().mantissa_bits() % 32)
}

/// The significand, in `[least, 2 * least)`, and the exponent of a normal `x` above zero.
pub(super) fn split_normal(x: Real, least: f64) -> (Real, Int) {
    let shift = top_mantissa_bits(x);
    let exponent = (x.top() - least.like(x).top()) >> shift;
    (x.map_top(|top| top - (exponent << shift)), exponent)
}

/// `x` as a number that is no denormal, and a power of two.
pub(super) fn normalised(x: Real) -> (Real, Int) {
    let zero = 0.like(x.top());
    if x.tier() == Tier::Half {
        return (x, zero);
    }
    let denormal = x.lt(least_normal(x));
    (x.unless(denormal, x * 2f64.powi(x.digits())), zero.unless(denormal, i64::from(-x.digits())))
}

/// Like [`split_normal`], for denormals too.
pub(super) fn split(x: Real, least: f64) -> (Real, Int) {
    let (normal, twos) = normalised(x);
    let (significand, exponent) = split_normal(normal, least);
    (significand, exponent + twos)
}

pub(super) fn frexp(x: Real) -> (Real, Int) {
    let (significand, exponent) = split(x.abs(), 0.5);
    let special = !x.is_finite() | x.eq(0.0);
    (significand.times_sign_of(x).unless(special, x), exponent.unless(special, 0))
}

/// Clang's headers define `FP_ILOGB0` as the least integer and `FP_ILOGBNAN` as the greatest.
pub(super) fn ilogb(x: Real) -> Int {
    split(x.abs(), 1.0).1.unless(x.eq(0.0), i64::from(i32::MIN)).unless(!x.is_finite(), i64::from(i32::MAX))
}

pub(super) fn logb(x: Real) -> Real {
    let exponent = split(x.abs(), 1.0).1.to_real(x.format());
    exponent.unless(x.eq(0.0), f64::NEG_INFINITY).unless(!x.is_finite(), x.abs())
}

/// A quiet NaN with the low bits of `code` as its payload.
pub(super) fn nan(code: Real) -> Real {
    (code.abs().bits() | f64::NAN.like(code).bits()).cast()
}

pub(super) fn nextafter<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let outward = x.lt(y) ^ x.is_negative();
    let neighbour: Real = (x.bits() + outward.select(1.like(x.bits()), -1)).cast();
    let least = 1.like(x.bits()).cast::<Real>().times_sign_of(y);
    neighbour.unless(x.eq(0.0), least).unless(x.eq(y), y).unless(x.is_nan() | y.is_nan(), x + y)
}
