//! The inverse circular functions. Each finds some quarter turns and a small angle to add to them.

use super::coefficients::{ASIN, ATAN, HALF_PI, INVERSE_PI};
use super::expr::{Expr, Like, Real};
use super::library::Tier;
use super::power::balance;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Radians,
    HalfTurns,
}

impl Unit {
    /// `quarters * pi / 2 + rest`, in this unit.
    fn angle<'a>(self, quarters: Real<'a>, rest: Real<'a>) -> Real<'a> {
        let (scaled, constant, other) = match self {
            Self::Radians => (quarters, HALF_PI, rest),
            Self::HalfTurns => (rest, INVERSE_PI, quarters * 0.5),
        };
        let [high, low] = constant.parts(rest);
        let sum = scaled.fma(high, other);
        if rest.is_rough() { sum } else { scaled.fma(low, sum) }
    }
}

/// `asin |x|` up to one half, and above that `acos |x|`, which is `2 asin sqrt((1 - |x|) / 2)`.
fn arc(x: Real) -> Real {
    let (magnitude, far) = (x.abs(), x.abs().gt(ASIN.end(x)));
    let square = (x * x).unless(far, magnitude.fma(-0.5, 0.5));
    ASIN.odd_with_square(magnitude.unless(far, square.root() * 2.0), square)
}

pub(super) fn asin(x: Real, unit: Unit) -> Real {
    let (arc, far) = (arc(x), x.abs().gt(ASIN.end(x)));
    unit.angle(0.0.like(x).unless(far, 1.0), arc.unless(far, -arc)).copysign(x)
}

pub(super) fn acos(x: Real, unit: Unit) -> Real {
    let (arc, far) = (arc(x).times_sign_of(x), x.abs().gt(ASIN.end(x)));
    let one = 1.0.like(x);
    unit.angle(one.unless(far, one - one.times_sign_of(x)), far.select(arc, -arc))
}

pub(super) fn atan(x: Real, unit: Unit) -> Real {
    /// Its inverse is a normal float, and negligible beside a quarter turn.
    const AS_GOOD_AS_INFINITE: f64 = 1e30;
    let (magnitude, far) = (x.abs(), x.abs().gt(1.0));
    let bounded = if x.tier() == Tier::Double { magnitude.min(AS_GOOD_AS_INFINITE) } else { magnitude };
    let rest = ATAN.odd(magnitude.unless(far, -bounded.recip()));
    let (quarters, [high, low]) = (0.0.like(x).unless(far, 1.0), HALF_PI.parts(x));
    let angle = match unit {
        // The rest is never larger than the result, so adding the small part to it first loses less.
        Unit::Radians if !x.is_rough() => quarters.fma(high, quarters.fma(low, rest)),
        _ => unit.angle(quarters, rest),
    };
    angle.copysign(x)
}

pub(super) fn atan2<'a>(y: Real<'a>, x: Real<'a>, unit: Unit) -> Real<'a> {
    let (small, large) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
    let ratio = if x.tier() == Tier::Half {
        small.over(large)
    } else {
        let scale = balance(large).0;
        (small * scale).over(large * scale)
    };
    // The quotient is NaN if the divisor is infinite or zero, and the maximum then gives 0.
    let arc = ATAN.odd(ratio.max(0.0).unless(small.is_infinite(), 1.0));
    let (steep, left) = (y.abs().gt(x.abs()), x.is_negative());
    let quarters = 0.0.like(x).unless(left, 2.0).unless(steep, 1.0);
    unit.angle(quarters, arc.unless(steep ^ left, -arc)).copysign(y).unless(x.is_nan() | y.is_nan(), f64::NAN)
}
