//! The hyperbolic functions and their inverses. Near zero the textbook formulas cancel, so a series takes over.

use std::f64::consts::LN_2;

use treepie_ir::Op;

use super::coefficients::{ASINH, ATANH, SINH, TANH};
use super::exp::{self, half_exp};
use super::expr::{Expr, Like, Real};
use super::library::Tier;
use super::log::{self, NATURAL, log1p};
use super::series::Polynomial;

/// The odd function that is `far` of the magnitude, or near zero a series.
fn odd<'a>(x: Real<'a>, near: &Polynomial, far: Real<'a>) -> Real<'a> {
    far.unless(x.abs().lt(near.end(x)), near.odd(x.abs())).times_sign_of(x)
}

/// Where one added to a number no longer counts.
fn vast(x: Real) -> f64 {
    2f64.powi(x.digits() + 2)
}

/// `1 / x`, where for a vast `x` any negligible number will do.
fn fading(x: Real) -> Real {
    (if x.tier() == Tier::Double { x.min(vast(x)) } else { x }).recip()
}

pub(super) fn sinh(x: Real) -> Real {
    let half = half_exp(x.abs());
    odd(x, &SINH, fading(half).fma(-0.25, half))
}

pub(super) fn cosh(x: Real) -> Real {
    let half = half_exp(x.abs());
    fading(half).fma(0.25, half)
}

pub(super) fn tanh(x: Real) -> Real {
    /// Below this, `x` itself is closer than the formula.
    const NEAR_ZERO: f64 = 1.0 / 256.0;
    fn formula(x: Real) -> Real {
        let growth = match x.tier() {
            Tier::Double => exp::moderate((x * 2.0).at_most(x.digits().into())),
            _ => exp::native(x, 2.0),
        };
        (growth + 1.0).recip().fma(-2.0, 1.0)
    }
    match x.tier() {
        Tier::Fast => formula(x).unless(x.abs().lt(NEAR_ZERO), x),
        _ => odd(x, &TANH, formula(x.abs())),
    }
}

/// `log1p(above_one)`, or where `x` is vast `log(2x)`.
fn log_or_asymptote<'a>(x: Real<'a>, above_one: Real<'a>) -> Real<'a> {
    let is_vast = x.gt(vast(x));
    log1p(above_one.unless(is_vast, x)) + 0.0.like(x).unless(is_vast, LN_2)
}

pub(super) fn asinh(x: Real) -> Real {
    let (magnitude, hypotenuse) = (x.abs(), x.fma(x, 1.0).root());
    if x.is_rough() {
        return odd(x, &ASINH, log::native(magnitude + hypotenuse, NATURAL));
    }
    log_or_asymptote(magnitude, magnitude.fma(magnitude.over(hypotenuse + 1.0), magnitude)).times_sign_of(x)
}

pub(super) fn acosh(x: Real) -> Real {
    let result = if x.is_rough() {
        log::native(x + x.fma(x, -1.0).root(), NATURAL)
    } else {
        log_or_asymptote(x, (x - 1.0) + x.fma(x, -1.0).refined_root())
    };
    result.unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Real) -> Real {
    let (magnitude, gap) = (x.abs(), 1.0 - x.abs());
    if x.is_rough() {
        return odd(x, &ATANH, (magnitude + 1.0).over(gap).unary(Op::NativeLog2) * (LN_2 / 2.0));
    }
    let result = log1p((magnitude * 2.0).over(gap)) * 0.5;
    result.unless(gap.eq(0.0), f64::INFINITY).unless(gap.lt(0.0), f64::NAN).times_sign_of(x)
}
