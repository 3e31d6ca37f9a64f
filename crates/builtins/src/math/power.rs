//! Powers and roots.

use treepie_ir::{Format, Op};

use super::classify::{least_normal, split, top_mantissa_bits};
use super::exp::exp_pair;
use super::expr::{Bool, Expr, Int, Like, Real};
use super::library::Tier;
use super::log::{BINARY, log, log_pair};
use super::pair::Pair;

/// `exp(y log x)`, with what that formula makes of special values.
pub(super) fn plain<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    if x.is_rough() { (log(x, BINARY) * y).unary(Op::NativeExp2) } else { exp_pair(log_pair(x) * y) }
}

/// `|x|^y`, with the sign of `x` where `odd` holds.
fn signed<'a>(x: Real<'a>, y: Pair<'a>, odd: Bool<'a>) -> Real<'a> {
    let magnitude = if x.is_rough() { plain(x.abs(), y.high) } else { exp_pair(log_pair(x.abs()) * y) };
    magnitude.unless(odd, magnitude.times_sign_of(x))
}

pub(super) fn pow<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let magnitude = plain(x.abs(), y).unless(y.eq(0.0) | x.abs().eq(1.0), 1.0);
    let odd = (y * 0.5 - (y * 0.5).trunc()).abs().eq(0.5);
    let invalid = x.lt(0.0) & x.is_finite() & y.ne(y.trunc());
    magnitude.unless(odd, magnitude.times_sign_of(x)).unless(invalid, f64::NAN)
}

/// An integer, exactly.
fn pair_of(n: Int, format: Format) -> Pair {
    const LOW_BYTE: i64 = 0xff;
    match n.site().tier {
        Tier::Single => Pair::ordered_sum((n & !LOW_BYTE).to_real(format), (n & LOW_BYTE).to_real(format)),
        _ => Pair::of(n.to_real(format)),
    }
}

pub(super) fn pown<'a>(x: Real<'a>, n: Int<'a>) -> Real<'a> {
    signed(x, pair_of(n, x.format()), (n & 1).ne(0)).unless(n.eq(0), 1.0)
}

pub(super) fn rootn<'a>(x: Real<'a>, n: Int<'a>) -> Real<'a> {
    let odd = (n & 1).ne(0);
    signed(x, pair_of(n, x.format()).recip(), odd).unless(n.eq(0) | x.lt(0.0) & !odd, f64::NAN)
}

/// `x` as `rest * 2^(degree * twos)`, with `rest` near 1. `divide` is roughly a division by the degree.
fn reduce<'a>(x: Real<'a>, degree: i64, divide: impl FnOnce(Int<'a>) -> Int<'a>) -> (Real<'a>, Int<'a>) {
    let (significand, exponent) = split(x, 1.0);
    let twos = divide(exponent);
    (significand.map_top(|top| top + ((exponent - twos * degree) << top_mantissa_bits(x))), twos)
}

pub(super) fn cbrt(x: Real) -> Real {
    const THIRD: f64 = 1.0 / 3.0;
    fn estimate(x: Real) -> Real {
        (x.unary(Op::NativeLog2) * THIRD).unary(Op::NativeExp2)
    }
    if x.is_rough() {
        return estimate(x.abs()).times_sign_of(x);
    }
    let (rest, twos) = reduce(x.abs(), 3, |exponent| (exponent * ((1 << 16) / 3)) >> 16);
    let first = estimate(rest.to(Format::F32));
    let step = ((first * first).recip() * -THIRD).to(x.format());
    // Each of Newton's steps adds 20 bits.
    let root = (0..x.width() / 32)
        .fold(first.to(x.format()), |root, _| (root * root).fma(root, -rest).fma(step, root));
    (root * x.power_of_two(twos)).times_sign_of(x).unless(x.eq(0.0) | !x.is_finite(), x)
}

pub(super) fn sqrt(x: Real) -> Real {
    x.unary(if x.is_rough() { Op::NativeSqrt } else { Op::Fsqrt })
}

/// `1 / sqrt(x)` for an `x` in the range of normal floats.
pub(super) fn moderate_rsqrt(x: Real) -> Real {
    let estimate = x.native(Op::NativeRsqrt);
    if x.width() < 64 {
        return estimate;
    }
    let error = (-x * estimate).fma(estimate, 1.0);
    (estimate * error).fma(error.fma(0.375, 0.5), estimate)
}

pub(super) fn rsqrt(x: Real) -> Real {
    match x.tier() {
        Tier::Fast | Tier::Half => moderate_rsqrt(x),
        Tier::Single => {
            let scale = 1.0.like(x).unless(x.lt(least_normal(x)), 2f64.powi(x.digits() / 2));
            moderate_rsqrt(x * scale * scale) * scale
        }
        Tier::Double => {
            let (rest, twos) = reduce(x, 2, |exponent| exponent >> 1);
            let result = (moderate_rsqrt(rest) * x.power_of_two(-twos)).unless(x.is_infinite(), 0.0);
            result.unless(!x.ge(0.0), f64::NAN).unless(x.eq(0.0), f64::INFINITY.like(x).times_sign_of(x))
        }
    }
}

/// A power of two that brings `magnitude` near 1, and its inverse. Both are normal numbers.
pub(super) fn balance(magnitude: Real) -> (Real, Real) {
    let (shift, bias) = (top_mantissa_bits(magnitude), i64::from(magnitude.format().bias()));
    // Without its two low bits, the exponent field keeps clear of both ends of its range.
    let field = magnitude.top() & ((2 * bias + 1) & !3) << shift;
    let with_top = |top| 0.0.like(magnitude).map_top(|_| top);
    (with_top(((2 * bias - 1) << shift) - field), with_top(field + (1 << shift)))
}
