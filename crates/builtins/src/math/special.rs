//! The error and gamma functions.

use std::f64::consts::{LN_2, PI};

use treepie_ir::Op;

use super::circular::sinpi_of_magnitude;
use super::coefficients::{ERF, ERF_TAIL, ERFC, LGAMMA, LN_ROOT_TWO_PI_E, STIRLING};
use super::control::State;
use super::exp::{self, exp_pair};
use super::expr::{Expr, Int, Like, Real};
use super::library::Tier;
use super::log::{NATURAL, log, log_pair};
use super::pair::Pair;

pub(super) fn erf(x: Real) -> Real {
    let twos = ERF_TAIL.at(x.abs().min(ERF_TAIL.end(x)) - 1.0);
    let complement =
        if x.tier() == Tier::Double { exp::moderate(twos * LN_2) } else { twos.unary(Op::NativeExp2) };
    x.abs().ge(ERF.end(x)).select((1.0 - complement).times_sign_of(x), x * ERF.at(x * x))
}

pub(super) fn erfc(x: Real) -> Real {
    let magnitude = x.abs().at_most(ERFC.end(x));
    let inverse = (magnitude + 3.0).recip();
    let scaled = ERFC.at(magnitude.fma(inverse, -0.5)) * inverse;
    let result = exp_pair(-Pair::product(magnitude, magnitude)) * scaled;
    result.unless(x.lt(0.0), 2.0 - result)
}

/// `gamma(1 + x) = exp(log) * factor / divisor`, for `x >= 0`.
struct Factorial<'a> {
    log: Pair<'a>,
    factor: Real<'a>,
    divisor: Real<'a>,
}

impl<'a> Factorial<'a> {
    /// For a large `x`, `exp(headroom)` moves into the factor, so that `exp(log)` overflows that much later.
    fn of(x: Real<'a>, headroom: f64) -> Self {
        let one = 1.0.like(x);
        // Steps down to the series around 2. At an integer the series is zero and the product exact.
        let by_recurrence = || {
            let (whole, offset) = (x.rint(), x - x.rint());
            let (_, factor) =
                (whole, one).repeat_while(|(k, _)| k.ge(2.0), |(k, factor)| (k - 1.0, factor * (k + offset)));
            ((offset * LGAMMA.at(offset), 0.0.like(x)), (factor, one.unless(whole.eq(0.0), x + 1.0)))
        };
        // Stirling's formula: (x + 1/2) (log x - 1) + (log 2 pi + 1) / 2.
        let by_stirling = || {
            let (less_one, inverse) = (log_pair(x) + Pair::of(-one), x.recip());
            let series = Pair::of(inverse * STIRLING.at(inverse * inverse));
            let rest = Pair::constant(LN_ROOT_TWO_PI_E, x) + series + Pair::of((-headroom).like(x));
            let Pair { high, low } = less_one * (Pair::ordered_sum(x, 0.5.like(x))) + rest;
            ((high, low), (headroom.exp().like(x), one))
        };
        let ((high, low), (factor, divisor)) =
            x.lt(STIRLING.end(x).recip()).branch(by_recurrence, by_stirling);
        Self { log: Pair { high, low }, factor, divisor }
    }
}

/// Negative operands use `gamma(-x) = -pi / (sin(pi x) gamma(1 + x))`.
pub(super) fn tgamma(x: Real) -> Real {
    /// The results have overflowed, or for negative operands underflowed, at every width.
    const BEYOND_RANGE: f64 = 200.0;
    /// More than the logarithm of what the division can bring back into range.
    const HEADROOM: f64 = 32.0;
    let (magnitude, negative, sine) = (x.abs().at_most(BEYOND_RANGE), x.is_negative(), sinpi_of_magnitude(x));
    let Factorial { log, factor, divisor } = Factorial::of(magnitude, HEADROOM);
    let growth = exp_pair(Pair { high: log.high.times_sign_of(x), low: log.low.times_sign_of(x) });
    let ratio =
        factor.unless(negative, divisor * -PI) / (divisor * magnitude).unless(negative, sine * factor);
    (growth * ratio).unless(x.lt(0.0) & sine.eq(0.0), f64::NAN)
}

/// Gives the logarithm of the magnitude, and the sign, which is 0 at a pole.
pub(super) fn lgamma(x: Real) -> (Real, Int) {
    let (magnitude, negative, sine) = (x.abs(), x.lt(0.0), sinpi_of_magnitude(x));
    let Factorial { log: Pair { high, low }, factor, divisor } = Factorial::of(magnitude, 0.0);
    // What is divided out. Near 1 and 2, where the result is zero, it is exact.
    let excess =
        (divisor * magnitude).unless(negative, sine.abs() * factor) / factor.unless(negative, divisor * PI);
    let result = (high + low).times_sign_of(x) - log(excess, NATURAL) + 0.0;
    let pole = x.eq(0.0) | negative & sine.eq(0.0);
    let sign = 1.like(x.top()).unless(negative & sine.gt(0.0), -1).unless(pole, 0);
    (result.unless(pole | !high.is_finite(), f64::INFINITY).unless(x.is_nan(), x), sign)
}
