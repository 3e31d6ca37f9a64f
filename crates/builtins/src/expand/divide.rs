//! Integer division: by a constant with one multiplication, and otherwise from a float reciprocal.

use treepie_ir::{Format, Number, Op, sign_extend};

use super::{Expander, known};
use crate::math::expr::{Expr, Int, Real};

/// An unsigned division that is nearly done, so that only the wanted result need be finished.
#[derive(Clone, Copy)]
pub(super) struct Division<'a> {
    dividend: Int<'a>,
    divisor: Int<'a>,
    /// Never above the quotient.
    estimate: Int<'a>,
    /// The most by which the estimate falls short.
    shortfall: u32,
}

impl<'a> Division<'a> {
    fn rest(self) -> Int<'a> {
        self.dividend - self.estimate * self.divisor
    }

    pub fn quotient(self) -> Int<'a> {
        let (mut quotient, mut rest) = (self.estimate, None);
        for _ in 0..self.shortfall {
            let left = rest.map_or_else(|| self.rest(), |rest| self.reduce(rest));
            quotient = (quotient + 1).unless(left.unsigned_lt(self.divisor), quotient);
            rest = Some(left);
        }
        quotient
    }

    pub fn remainder(self) -> Int<'a> {
        match known(self.divisor) {
            Some(divisor) if divisor.is_power_of_two() => self.dividend & (self.divisor - 1),
            _ => (0..self.shortfall).fold(self.rest(), |rest, _| self.reduce(rest)),
        }
    }

    /// Takes the divisor away if it fits: otherwise the difference wraps, and loses.
    fn reduce(self, rest: Int<'a>) -> Int<'a> {
        rest.apply(Op::Umin, rest - self.divisor)
    }
}

impl Expander {
    pub(super) fn divide_unsigned<'a>(self, dividend: Int<'a>, divisor: Int<'a>) -> Division<'a> {
        let (estimate, shortfall) = match (known(divisor), dividend.width()) {
            (Some(divisor), _) => (unsigned_by_constant(dividend, divisor.max(1)), 0),
            (None, 64) => (self.long_estimate(dividend, divisor), 1),
            (None, 32) => (dividend.apply(Op::UmulHigh, self.fixed_reciprocal(divisor)), 2),
            (None, _) => (self.short_quotient(dividend, divisor), 0),
        };
        Division { dividend, divisor, estimate, shortfall }
    }

    pub(super) fn signed_quotient<'a>(self, a: Int<'a>, b: Int<'a>) -> Int<'a> {
        match known(b) {
            Some(divisor) => signed_by_constant(a, sign_extend(divisor, b.width())),
            None => negated_by(self.divide_unsigned(a.abs(), b.abs()).quotient(), a ^ b),
        }
    }

    pub(super) fn signed_remainder<'a>(self, a: Int<'a>, b: Int<'a>) -> Int<'a> {
        match known(b) {
            Some(_) => a - self.signed_quotient(a, b) * b,
            None => negated_by(self.divide_unsigned(a.abs(), b.abs()).remainder(), a),
        }
    }

    fn unsigned_to<'a>(self, x: Int<'a>, format: Format) -> Real<'a> {
        self.cast(Number::Unsigned(x.width() as u8), format, x).cast()
    }

    fn truncated<'a>(self, x: Real<'a>, bits: u32) -> Int<'a> {
        self.cast(x.format(), Number::Unsigned(bits as u8), x.bits())
    }

    /// Up to 16 bits, `(a + 1/2) / b` is farther from every integer than a float's error reaches.
    fn short_quotient<'a>(self, a: Int<'a>, b: Int<'a>) -> Int<'a> {
        let [x, y] = [a, b].map(|operand| self.unsigned_to(operand, Format::F32));
        self.truncated((x + 0.5) * y.unary(Op::NativeRcp), 32).zero_extended(a.width())
    }

    /// `2^32 / divisor`, short by at most 2: a float estimate from below, and one Newton step on integers.
    fn fixed_reciprocal<'a>(self, divisor: Int<'a>) -> Int<'a> {
        // Four units of the last place outweigh the errors of conversion, reciprocal and product.
        let scale = 2f64.powi(32) * (1.0 - 4.0 * f64::from(f32::EPSILON));
        let estimate =
            self.truncated(self.unsigned_to(divisor, Format::F32).unary(Op::NativeRcp) * scale, 32);
        estimate + estimate.apply(Op::UmulHigh, -divisor * estimate)
    }

    /// Two rounds of long division, by a reciprocal that is good to 42 bits and never too large.
    fn long_estimate<'a>(self, dividend: Int<'a>, divisor: Int<'a>) -> Int<'a> {
        // A Newton step errs downward, and this outweighs all the roundings of doubles.
        let almost_one = 1.0 - 2f64.powi(-44);
        let wide = self.unsigned_to(divisor, Format::F64);
        let seed = self.approximate(Op::NativeRcp, wide);
        let reciprocal = (-wide).fma(seed, almost_one).fma(seed, seed);
        let first = self.truncated(self.unsigned_to(dividend, Format::F64) * reciprocal, 64);
        let second =
            self.truncated(self.unsigned_to(dividend - first * divisor, Format::F64) * reciprocal, 32);
        first + second.zero_extended(64)
    }
}

/// `x`, negated if `sign` is negative.
fn negated_by<'a>(x: Int<'a>, sign: Int<'a>) -> Int<'a> {
    let all = sign >> i64::from(sign.width() - 1);
    (x ^ all) - all
}

/// The least `shift` from `least` on for which `x * ceil(2^shift / divisor) >> shift` is the quotient of
/// every `x` of `digits` bits, with that multiplier. The divisor is below 2^63.
fn multiplier(divisor: u64, digits: u32, least: u32) -> (u128, u32) {
    let candidate = |shift: u32| {
        let multiplier = (1u128 << shift).div_ceil(divisor.into());
        let excess = multiplier * u128::from(divisor) - (1 << shift);
        (excess <= 1 << (shift - digits)).then_some((multiplier, shift))
    };
    (least..).find_map(candidate).expect("a shift of `digits` more than the divisor's length always works")
}

fn unsigned_by_constant(x: Int, divisor: u64) -> Int {
    let width = x.width();
    if divisor.is_power_of_two() {
        return x.unsigned_shr(i64::from(divisor.ilog2()));
    }
    if divisor.ilog2() == width - 1 {
        return (!x.unsigned_lt(divisor as i64)).cast::<Int>().zero_extended(width);
    }
    if width < 32 {
        let (factor, shift) = multiplier(divisor, width, width);
        let wide = x.zero_extended(32);
        let quotient = match factor >> (32 - width) {
            0 => (wide * factor as i64).unsigned_shr(i64::from(shift)),
            _ => wide.apply(Op::UmulHigh, (factor << (32 - shift)) as i64),
        };
        return quotient.zero_extended(width);
    }
    let (factor, shift) = multiplier(divisor, width, width);
    let twos = divisor.trailing_zeros();
    if factor >> width == 0 {
        x.apply(Op::UmulHigh, factor as i64).unsigned_shr(i64::from(shift - width))
    } else if twos > 0 {
        let (factor, shift) = multiplier(divisor >> twos, width - twos, width);
        let odd_part = x.unsigned_shr(i64::from(twos));
        odd_part.apply(Op::UmulHigh, factor as i64).unsigned_shr(i64::from(shift - width))
    } else {
        // The multiplier has one bit too many. That bit adds `x`, by an average that cannot overflow.
        let high = x.apply(Op::UmulHigh, factor as i64);
        ((x - high).unsigned_shr(1) + high).unsigned_shr(i64::from(shift - width - 1))
    }
}

fn signed_by_constant(x: Int, divisor: i64) -> Int {
    let (width, size) = (x.width(), divisor.unsigned_abs().max(1));
    if width < 32 {
        return signed_by_constant(x.sign_extended(32), divisor).zero_extended(width);
    }
    let sign = x >> i64::from(width - 1);
    let quotient = if size.is_power_of_two() {
        (x + (sign & (size - 1) as i64)) >> i64::from(size.ilog2())
    } else {
        let (factor, shift) = multiplier(size, width - 1, width);
        let high = x.apply(Op::ImulHigh, factor as i64);
        // A multiplier with its top bit set was read as negative, which took `x` away.
        let high = if factor >> (width - 1) == 0 { high } else { high + x };
        (high >> i64::from(shift - width)) - sign
    };
    if divisor < 0 { -quotient } else { quotient }
}
