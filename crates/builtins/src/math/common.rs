//! Rounding, and OpenCL's common functions.

use treepie_ir::Op;

use super::expr::{Expr, Like, Real};

/// The greatest float below 1.
fn almost_one(x: Real) -> f64 {
    x.format().to_f64(x.format().from_f64(1.0) - 1)
}

/// Rounds ties away from zero. Adding a whole half would carry the float just below one half up to 1.
pub(super) fn round(x: Real) -> Real {
    (x + (almost_one(x) / 2.0).like(x).times_sign_of(x)).trunc()
}

pub(super) fn fract(x: Real) -> (Real, Real) {
    let fraction = (x - x.floor()).min(almost_one(x)).unless(x.is_infinite(), 0.0.like(x).times_sign_of(x));
    (fraction.unless(!x.abs().gt(0.0), x), x.floor())
}

pub(super) fn smoothstep<'a>(from: Real<'a>, to: Real<'a>, x: Real<'a>) -> Real<'a> {
    let t = ((x - from) / (to - from)).unary(Op::Fsat);
    t * t * t.fma(-2.0, 3.0)
}

/// A zero keeps its sign, and NaN gives zero.
pub(super) fn sign(x: Real) -> Real {
    x.abs().gt(0.0).select(1.0.like(x), 0.0).times_sign_of(x).unless(x.is_nan(), 0.0)
}
