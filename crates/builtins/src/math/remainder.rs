//! Exact remainders, by long division with many bits to a step.

use super::classify::split;
use super::control::State;
use super::expr::{Bool, Expr, Int, Like, Real};

/// `|x|` modulo `|y|`, and the low bits of the quotient.
fn divide<'a>(x: Real<'a>, y: Real<'a>) -> (Real<'a>, Int<'a>) {
    // Few enough that an approximate quotient leaves a rest smaller than the divisor, and that it fits 32 bits.
    let bits_per_step = if x.width() == 64 { 28 } else { 16 };
    let zero = 0.like(x.top());
    let long_division = || {
        let ((dividend, from), (divisor, to)) = (split(x.abs(), 1.0), split(y.abs(), 1.0));
        let inverse = divisor.recip();
        let step = |(bits_left, (rest, quotient)): (Int<'a>, (Real<'a>, Int<'a>))| {
            let bits = bits_left.min(bits_per_step);
            let shifted = rest * x.power_of_two(bits);
            let digit = (shifted * inverse).rint();
            (bits_left - bits, ((-digit).fma(divisor, shifted), (quotient << bits) + digit.to_int()))
        };
        // One more step than the exponents ask for, in case they are equal.
        let start = (from - to + 1, (dividend * 0.5, zero));
        let (_, (rest, quotient)) = start.repeat_while(|(bits_left, _)| bits_left.gt(0), step);
        let overshot = rest.lt(0.0);
        (rest.unless(overshot, rest + divisor).ldexp(to), quotient.unless(overshot, quotient - 1))
    };
    x.abs().ge(y.abs()).branch(long_division, || (x.abs(), zero))
}

fn is_defined<'a>(x: Real<'a>, y: Real<'a>) -> Bool<'a> {
    x.is_finite() & y.abs().gt(0.0)
}

/// The remainder with the sign of `x`.
pub(super) fn fmod<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    is_defined(x, y).select(divide(x, y).0.times_sign_of(x), f64::NAN)
}

/// The remainder with the sign of `y`.
pub(super) fn floor_mod<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let rest = fmod(x, y);
    rest.unless(rest.times_sign_of(y).lt(0.0), rest + y).copysign(y)
}

/// The remainder of the nearest quotient, ties to even, and seven bits of that quotient with its sign.
pub(super) fn remquo<'a>(x: Real<'a>, y: Real<'a>) -> (Real<'a>, Int<'a>) {
    const QUOTIENT_BITS: i64 = 0x7f;
    let (rest, quotient) = divide(x, y);
    let lack = y.abs() - rest;
    let up = rest.gt(lack) | rest.eq(lack) & (quotient & 1).ne(0);
    let quotient = quotient.unless(up, quotient + 1) & QUOTIENT_BITS;
    let quotient = quotient.unless(x.is_negative() ^ y.is_negative(), -quotient);
    let defined = is_defined(x, y);
    (defined.select(rest.unless(up, -lack).times_sign_of(x), f64::NAN), defined.select(quotient, 0))
}
