//! Conversions to and from integers of any width.

use treepie_ir::{Conversion, Format, Number, Op, Rounding, mask};

use super::{holder, instruction, is_exact, shift_rounding, sticky_high};
use crate::expand::Expander;
use crate::math::expr::{Expr, Int, Like, Real};

const WORD: f64 = (1u64 << 32) as f64;

fn is_signed(number: Number) -> bool {
    matches!(number, Number::Signed(_))
}

fn range(integer: Number) -> (i128, i128) {
    integer.integer_range().expect("the route was chosen for an integer")
}

/// The integer of the same signedness that has 32 or 64 bits, and no fewer.
fn machine_sized(integer: Number) -> Number {
    let bits = holder(integer).max(32) as u8;
    if is_signed(integer) { Number::Signed(bits) } else { Number::Unsigned(bits) }
}

pub(super) fn between_integers(Conversion { from, to, saturate, .. }: Conversion, x: Int) -> Int {
    let unused = i64::from(x.width() - from.bits());
    let mut x = if is_signed(from) { x << unused >> unused } else { x & mask(from.bits()) as i64 };
    let ((least, most), (floor, ceiling)) = (range(from), range(to));
    if saturate && floor > least {
        x = x.max(floor as i64);
    }
    if saturate && ceiling < most {
        x = x.apply(if is_signed(from) { Op::Imin } else { Op::Umin }, ceiling as i64);
    }
    let resized = if is_signed(from) { x.sign_extended(holder(to)) } else { x.zero_extended(holder(to)) };
    resized & mask(to.bits()) as i64
}

impl Expander {
    pub(super) fn float_to_integer<'a>(self, conversion: Conversion, from: Format, x: Int<'a>) -> Int<'a> {
        let Conversion { to, rounding, saturate, .. } = conversion;
        if Format::ieee(from.bits()) != Some(from) {
            return self.via_single(conversion, x);
        }
        if rounding != Rounding::TowardZero {
            let integral = self.integral(self.unflushable(from, x), rounding);
            return self.convert(conversion.rounded(Rounding::TowardZero), integral.bits());
        }
        if let Some(native) = self.natively(conversion.saturating(), x) {
            return native;
        }
        // Every finite half fits 32 bits.
        let middle = if from == Format::F16 && !saturate { Number::Signed(32) } else { machine_sized(to) };
        if middle != to {
            let wide = self.convert(Conversion { to: middle, ..conversion }, x);
            return between_integers(Conversion { from: middle, ..conversion }, wide);
        }
        if from == Format::F16 {
            return self.via_single(conversion, x);
        }
        let real: Real = x.cast();
        if saturate {
            let (least, most) = range(to);
            let within = self.cast(from, to, x).unless(real.ge((most + 1) as f64), most as i64);
            return within.unless(real.lt(least as f64), least as i64).unless(real.is_nan(), 0);
        }
        if to.bits() == 32 {
            return instruction(conversion, x);
        }
        let high = self.integral(real.abs() * WORD.recip(), Rounding::TowardZero);
        let [low, high] = [high.fma(-WORD, real.abs()), high]
            .map(|half| self.cast(from, Number::Unsigned(32), half.bits()));
        let size = low.apply(Op::Pack, high);
        if is_signed(to) { size.unless(real.is_negative(), -size) } else { size }
    }

    /// A float that rounds to the same integer as `x`, and that the float mode does not take for zero.
    fn unflushable<'a>(self, format: Format, x: Int<'a>) -> Real<'a> {
        if !self.mode.flushes(format.bits()) {
            return x.cast();
        }
        let least_normal = 1 << format.mantissa_bits();
        x.unless(((x & format.magnitude_mask() as i64) - 1).unsigned_lt(least_normal - 1), x | least_normal)
            .cast()
    }

    pub(super) fn integer_to_float<'a>(self, conversion: Conversion, to: Format, x: Int<'a>) -> Int<'a> {
        let (from, single) = (conversion.from, Format::F32);
        let is_machine_float = matches!(to, Format::F32 | Format::F64);
        // An integer that a float cannot hold exactly is beyond a small format's range either way.
        if !is_machine_float
            && (is_exact(from, single.into()) || to.max_exponent() < single.mantissa_bits() as i32)
        {
            return self.via_single(conversion, x);
        }
        let wide = Conversion { from: machine_sized(from), ..conversion };
        let x = between_integers(Conversion::new(from, wide.from), x);
        let nearest = self.rounds_to_even() && conversion.rounding == Rounding::NearestEven;
        if self.has(wide) || x.width() == 32 && is_machine_float && (nearest || is_exact(from, to.into())) {
            return instruction(wide, x);
        }
        if to == Format::F64 && nearest {
            let top = if is_signed(from) { Number::Signed(32) } else { Number::Unsigned(32) };
            let high: Real = self.cast(top, to, x.unary(Op::High)).cast();
            return high
                .fma(WORD, self.cast(Number::Unsigned(32), to, x.zero_extended(32)).cast::<Real>())
                .bits();
        }
        normalised(wide, to, x)
    }
}

/// An integer of 32 or 64 bits as a float whose range it cannot leave, on integers alone.
fn normalised(conversion: Conversion, to: Format, x: Int) -> Int {
    let signed = is_signed(conversion.from);
    let negative = if signed { x.lt(0) } else { x.build(|b, _| b.bool(false)) };
    let size = if signed { x.abs() } else { x };
    let zeros = size.unary(Op::Clz);
    let leading = size.apply(Op::Shl, zeros);
    let leading = if x.width() > to.bits().max(32) { sticky_high(leading) } else { leading };
    // Halving leaves room for the carry of rounding.
    let halved = leading.unsigned_shr(1) | (leading & 1);
    let dropped = i64::from(leading.width() - 2 - to.mantissa_bits()).like(zeros);
    let significand = shift_rounding(halved, dropped, conversion.rounding, negative);
    // The implicit one adds 1 to the exponent field.
    let field = i64::from(to.bias() + x.width() as i32 - 2) - zeros;
    let code = significand + (field.zero_extended(significand.width()) << i64::from(to.mantissa_bits()));
    let code = if to.has_zero() {
        code.unless(negative, code | to.sign_mask() as i64).unless(x.eq(0), 0)
    } else {
        code.unless(negative | x.eq(0), conversion.apply(0) as i64)
    };
    code.zero_extended(holder(to))
}
