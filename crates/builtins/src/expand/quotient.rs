//! Float division and square root, from the hardware's approximations.
//!
//! The correctly rounded forms refine an estimate until it is one of the two floats around the true result, and
//! then choose between those by their remainders, which `ffma` gives exactly. So they need nothing of an
//! approximation but its error bound.

use treepie_ir::{Flags, Format, Op, Rounding};

use super::{Expander, known, rounds_outward};
use crate::math::expr::{Bool, Expr, Int, Like, Real};

/// Operands up to this power of two, either way, need no scaling: their quotient and its remainder are normal
/// floats, and so is the approximation for a double.
fn ordinary_exponent(format: Format) -> i32 {
    if format == Format::F64 { 120 } else { 60 }
}

/// Beyond this power of two, either way, an approximation's operand is scaled by [`RESCUE`].
const EXTREME: i32 = 96;
const RESCUE: i32 = 32;

fn two_to(exponent: i32) -> f64 {
    2f64.powi(exponent)
}

/// How far the exponent field of [`Real::top`] is from bit 0.
fn exponent_shift(x: Real) -> i64 {
    i64::from(x.format().mantissa_bits() % 32)
}

/// The number of binades from the least ordinary one to a float with these top bits, wrapping.
fn ordinary_position<'a>(x: Real<'a>, top: Int<'a>) -> Int<'a> {
    top - two_to(-ordinary_exponent(x.format())).like(x).top()
}

fn is_ordinary<'a>(x: Real<'a>, position: Int<'a>) -> Bool<'a> {
    position.unsigned_lt(i64::from(2 * ordinary_exponent(x.format())) << exponent_shift(x))
}

fn exponent_of(x: Real) -> Int {
    let field = x.top().unsigned_shr(exponent_shift(x)) & ((1 << x.format().exponent_bits()) - 1);
    field - i64::from(x.format().bias())
}

/// A finite number other than zero, as a factor of size 1 to 2 and a power of two.
fn split(x: Real) -> (Real, Int) {
    let format = x.format();
    let lift = format.mantissa_bits() as i32;
    let denormal = x.abs().lt(two_to(format.min_exponent()));
    let normal = x.unless(denormal, x * two_to(lift));
    let exponent = exponent_of(normal);
    let factor = normal.map_top(|top| top - (exponent << exponent_shift(x)));
    (factor, exponent.unless(denormal, exponent - i64::from(lift)))
}

/// The float that is `steps` codes farther from zero.
fn stepped<'a>(x: Real<'a>, steps: impl Like<Int<'a>>) -> Real<'a> {
    (x.bits() + steps).cast()
}

impl Expander {
    /// A 32-bit approximation of a float or a double.
    pub(super) fn approximate<'a>(self, op: Op, x: Real<'a>) -> Real<'a> {
        let single: Real = self.cast(x.format(), Format::F32, x.bits()).cast();
        self.cast(Format::F32, x.format(), single.unary(op).bits()).cast()
    }

    pub(super) fn quotient<'a>(self, a: Real<'a>, b: Real<'a>, flags: Flags) -> Real<'a> {
        let format = a.format();
        let exact = flags.contains(Flags::EXACT) || format == Format::F64;
        let product = |x: Real<'a>, y: Real<'a>| x.build(|b, x| b.flagged(Op::Fmul, flags, &[x, y.value()]));
        if let Some(divisor) = known(b) {
            let size = format.to_f64(divisor).abs();
            let normal = two_to(format.min_exponent())..=two_to(-format.min_exponent());
            let is_power = divisor.trailing_zeros() >= format.mantissa_bits();
            if normal.contains(&size) && (is_power || !exact && format == Format::F32) {
                return product(a, format.to_f64(divisor).recip().like(b));
            }
        }
        match (format, exact) {
            (Format::F16, _) => self.through_single([a, b], |[a, b]| self.half_quotient(a, b, exact)),
            (_, true) => {
                let [x, y] = [a, b].map(|x| ordinary_position(x, x.top() & i64::from(i32::MAX)));
                let ordinary = is_ordinary(a, x.apply(Op::Umax, y));
                ordinary.branch(|| self.ordinary_quotient(a, b), || self.any_quotient(a, b))
            }
            // Vulkan and OpenCL's relaxed math ask for accuracy only where the reciprocal is normal.
            _ if !flags.contains(Flags::KEEP_INFINITY) => product(a, b.unary(Op::NativeRcp)),
            _ => {
                let mut scale = 1.0.like(b).unless(b.abs().gt(two_to(EXTREME)), two_to(-RESCUE));
                if !self.mode.flushes(32) {
                    scale = scale.unless(b.abs().lt(two_to(-EXTREME)), two_to(RESCUE));
                }
                product(a * scale, (b * scale).unary(Op::NativeRcp))
            }
        }
    }

    /// A float that rounds to the quotient of two halves, which is never within its error of a midpoint.
    fn half_quotient<'a>(self, a: Real<'a>, b: Real<'a>, exact: bool) -> Real<'a> {
        let reciprocal = b.unary(Op::NativeRcp);
        let estimate = a * reciprocal;
        if !exact {
            return estimate;
        }
        let rest = (-b).fma(estimate, a);
        let refined =
            if self.rounds_to_even() { rest.fma(reciprocal, estimate) } else { self.ordinary_quotient(a, b) };
        // Where a zero, an infinity or a NaN takes part, the remainder is zero or NaN, and the estimate is right.
        estimate.unless(rest.abs().gt(0.0), refined)
    }

    fn ordinary_quotient<'a>(self, a: Real<'a>, b: Real<'a>) -> Real<'a> {
        let mut reciprocal = self.approximate(Op::NativeRcp, b);
        if a.format() == Format::F64 {
            reciprocal = (-b).fma(reciprocal, 1.0).fma(reciprocal, reciprocal);
        }
        let rest = |quotient: Real<'a>| (-b).fma(quotient, a);
        self.settle(a * reciprocal, reciprocal, rest, |rest| rest.times_sign_of(a))
    }

    fn any_quotient<'a>(self, a: Real<'a>, b: Real<'a>) -> Real<'a> {
        let ((x, x_exponent), (y, y_exponent)) = (split(a), split(b));
        let (format, exponent) = (a.format(), x_exponent - y_exponent);
        let mut quotient = self.ordinary_quotient(x, y);
        if !self.is_directed() {
            // A denormal result rounds again. If the first rounding made a tie of it, step back toward the truth.
            let dropped = i64::from(format.min_exponent()) - exponent - exponent_of(quotient);
            let zeros = (quotient.bits() | (1 << format.mantissa_bits())).unary(Op::Ctz);
            let rest = (-y).fma(quotient, x).times_sign_of(x);
            let step = 1.like(quotient.bits()).unless(rest.lt(0.0), -1);
            quotient = quotient.unless((zeros + 1).eq(dropped) & rest.ne(0.0), stepped(quotient, step));
        }
        let regular = a.is_finite() & b.is_finite() & a.ne(0.0) & b.ne(0.0);
        let inverse = b.unless(b.eq(0.0), f64::INFINITY).unless(b.is_infinite(), 0.0).copysign(b);
        regular.select(self.ldexp(quotient, exponent), a * inverse)
    }

    pub(super) fn root<'a>(self, x: Real<'a>, flags: Flags) -> Real<'a> {
        let exact = flags.contains(Flags::EXACT) || x.format() == Format::F64;
        // Zeros and positive infinity are their own roots.
        let or_special = |x: Real<'a>, root: Real<'a>| root.unless(x.eq(0.0) | x.eq(f64::INFINITY), x * 1.0);
        match (x.format(), exact) {
            (Format::F16, true) => self.through_single([x], |[x]| or_special(x, self.ordinary_root(x))),
            (Format::F16, false) => self.through_single([x], |[x]| x.unary(Op::NativeSqrt)),
            (_, true) => {
                let any_root = || {
                    let (factor, exponent) = split(x);
                    let factor = factor.map_top(|top| top + ((exponent & 1) << exponent_shift(x)));
                    let scaled =
                        self.ordinary_root(factor).map_top(|top| top + (exponent >> 1 << exponent_shift(x)));
                    or_special(x, scaled.unless(!x.gt(0.0), f64::NAN))
                };
                is_ordinary(x, ordinary_position(x, x.top())).branch(|| self.ordinary_root(x), any_root)
            }
            _ if !flags.contains(Flags::KEEP_INFINITY) || self.mode.flushes(32) => x.unary(Op::NativeSqrt),
            _ => {
                let tiny = x.lt(two_to(-EXTREME));
                let root = x.unless(tiny, x * two_to(RESCUE)).unary(Op::NativeSqrt);
                root.unless(tiny, root * two_to(-RESCUE / 2))
            }
        }
    }

    fn ordinary_root<'a>(self, x: Real<'a>) -> Real<'a> {
        let inverse = self.approximate(Op::NativeRsqrt, x);
        let (mut root, mut slope) = (x * inverse, inverse * 0.5);
        if x.format() == Format::F64 {
            let error = (-root).fma(slope, 0.5);
            (root, slope) = (root.fma(error, root), slope.fma(error, slope));
        }
        self.settle(root, slope, |root| (-root).fma(root, x), |rest| rest)
    }

    fn is_directed(self) -> bool {
        self.mode.rounding.truncates(false) || self.mode.rounding.truncates(true)
    }

    /// Rounds the point where `rest` is zero, from an `estimate` with nearly all its bits right.
    ///
    /// `slope` turns a remainder into a distance, and `outward` makes it positive where the point is farther from
    /// zero. The point is never a tie.
    fn settle<'a>(
        self,
        estimate: Real<'a>,
        slope: Real<'a>,
        rest: impl Fn(Real<'a>) -> Real<'a>,
        outward: impl Fn(Real<'a>) -> Real<'a>,
    ) -> Real<'a> {
        let near = rest(estimate).fma(slope, estimate);
        if !self.is_directed() {
            // Overshooting reaches the other neighbour whenever that could be the nearer.
            let other = rest(near).fma(slope * 1.5, near);
            return near.unless(rest(other).abs().lt(rest(near).abs()), other);
        }
        let reaches = |candidate| outward(rest(candidate)).ge(0.0);
        let inner =
            stepped(near, -1).unless(reaches(near), near).unless(reaches(stepped(near, 1)), stepped(near, 1));
        match self.mode.rounding {
            Rounding::TowardZero => inner,
            rounding => inner.unless(
                rest(inner).ne(0.0) & rounds_outward(rounding, near.is_negative()),
                stepped(inner, 1),
            ),
        }
    }
}
