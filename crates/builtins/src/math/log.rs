//! Logarithms. The hardware's has only an absolute error near 1, so it serves halves but not floats.
//!
//! With `x = 2^e (1 + f)` and `s = f / (2 + f)`, `log(1 + f) = 2s + 2/3 s^3 + ...`, where `2s = f - s f`.

use std::f64::consts::FRAC_1_SQRT_2;

use treepie_ir::Op;

use super::classify::{normalised, split, split_normal};
use super::coefficients::{LN_2, LOG, LOG_TAIL, LOG2_E, LOG10_2, LOG10_E, ONE, TWO_THIRDS};
use super::expr::{Expr, Like, Real};
use super::library::Tier;
use super::pair::Pair;
use super::series::Constant;

/// The least significand. From here `log1p` finds `f` without rounding.
const LEAST: f64 = 0.75;

/// The base of a logarithm, as its logarithms of e and of 2.
#[derive(Clone, Copy)]
pub(super) struct Base(Constant, Constant);

pub(super) const NATURAL: Base = Base(ONE, LN_2);
pub(super) const BINARY: Base = Base(LOG2_E, ONE);
pub(super) const DECIMAL: Base = Base(LOG10_E, LOG10_2);

fn times(x: Real, factor: f64) -> Real {
    if factor == 1.0 { x } else { x * factor }
}

pub(super) fn native(x: Real, Base(_, of_two): Base) -> Real {
    times(x.unary(Op::NativeLog2), of_two.nearest())
}

/// The logarithm of `whole = 1 + f`, to a half's accuracy.
fn rough<'a>(whole: Real<'a>, f: Real<'a>, base: Base) -> Real<'a> {
    const NEAR_ONE: f64 = 1.0 / 128.0;
    let slope = base.0.nearest();
    native(whole, base).unless(f.abs().lt(NEAR_ONE), f * f.fma(-0.5 * slope, slope))
}

/// The logarithm of `2^twos (1 + f)`.
fn series<'a>(twos: Real<'a>, f: Real<'a>, Base(of_e, of_two): Base) -> Real<'a> {
    let s = f * (f + 2.0).recip();
    let square = s * s;
    let tail = s * square.fma(LOG.at(square), -f);
    let ([e_high, e_low], [two_high, two_low]) = (of_e.parts(f), of_two.parts(f));
    let smallest_first = [(f, e_low), (twos, two_low), (f, e_high), (twos, two_high)];
    smallest_first.into_iter().fold(times(tail, e_high), |sum, (x, factor)| match factor {
        0.0 => sum,
        1.0 => sum + x,
        _ => x.fma(factor, sum),
    })
}

/// `result`, unless `x` is zero, negative, infinite or NaN. `x` is no denormal.
fn with_special_values<'a>(result: Real<'a>, x: Real<'a>) -> Real<'a> {
    if x.tier() == Tier::Double {
        let beyond = x.unless(x.lt(0.0), f64::NAN).unless(x.eq(0.0), f64::NEG_INFINITY);
        return (x.gt(0.0) & x.is_finite()).select(result, beyond);
    }
    let native = x.unary(Op::NativeLog2);
    native.is_finite().select(result, native)
}

pub(super) fn log(x: Real, base: Base) -> Real {
    match x.tier() {
        Tier::Fast => native(x, base),
        Tier::Half => rough(x, x - 1.0, base),
        Tier::Single | Tier::Double => {
            let (significand, exponent) = split(x, LEAST);
            with_special_values(
                series(exponent.to_real(x.format()), significand - 1.0, base),
                normalised(x).0,
            )
        }
    }
}

pub(super) fn log1p(x: Real) -> Real {
    /// Beyond this exponent, what the sum lost is negligible.
    const NEGLIGIBLE: i64 = 100;
    let whole = x + 1.0;
    if x.is_rough() {
        return rough(whole, x, NATURAL);
    }
    let (significand, exponent) = split_normal(whole, LEAST);
    let lost = x - (whole - 1.0);
    let f = lost.fma(x.power_of_two(-exponent.min(NEGLIGIBLE)), significand - 1.0);
    with_special_values(series(exponent.to_real(x.format()), f, NATURAL), whole).unless(x.eq(0.0), x)
}

/// The natural logarithm with enough spare bits to be multiplied up to the edge of `exp`'s range.
pub(super) fn log_pair(x: Real) -> Pair {
    if x.is_rough() {
        return Pair::of(log(x, NATURAL));
    }
    let (significand, exponent) = split(x, FRAC_1_SQRT_2);
    let f = significand - 1.0;
    let inverse = (f + 2.0).recip();
    let high = f * inverse;
    let s = Pair { high, low: (-high).fma(f, high.fma(-2.0, f)) * inverse };
    let square = high * high;
    let fraction = if x.tier() == Tier::Double {
        let thirds = Pair::constant(TWO_THIRDS, x);
        let tail =
            s * s * s * Pair::ordered_sum(thirds.high, square * LOG_TAIL.at(square)).nudged(thirds.low);
        Pair::ordered_sum(high * 2.0, tail.high).nudged(s.low.fma(2.0, tail.low))
    } else {
        let tail = high * square * square.fma(LOG_TAIL.at(square), TWO_THIRDS.nearest().like(x));
        Pair { high: high * 2.0, low: s.low.fma(square.fma(2.0, 2.0), tail) }
    };
    let whole = Pair::constant(LN_2, x) * exponent.to_real(x.format());
    let head = Pair::ordered_sum(whole.high, fraction.high);
    let sum = Pair::ordered_sum(head.high, head.low + (whole.low + fraction.low));
    Pair { high: with_special_values(sum.high, normalised(x).0), ..sum }
}
