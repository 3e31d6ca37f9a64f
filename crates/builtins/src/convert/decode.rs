//! Exact conversions, from a float to one of 16 bits or more.

use treepie_float::Specials;
use treepie_ir::{Conversion, Format, Number, Op};

use super::instruction;
use crate::expand::Expander;
use crate::math::expr::{Expr, Int, Real};

/// Whether the codes of `short` are the top bits of those of `long`.
pub(super) fn is_prefix(short: Format, long: Format) -> bool {
    let layout = |format: Format| (format.exponent_bits(), format.bias(), format.specials());
    layout(short) == layout(long) && short.bits() <= long.bits()
}

impl Expander {
    pub(super) fn widen<'a>(self, from: Format, to: Format, x: Int<'a>) -> Int<'a> {
        if is_prefix(from, to) {
            return x.zero_extended(to.bits()) << i64::from(to.bits() - from.bits());
        }
        let keeps_halves = !self.mode.flushes(Format::F16.bits());
        let through = |middle: Format| self.cast(middle, to, self.cast(from, middle, x));
        match (from, to) {
            (Format::F16, Format::F32) | (Format::F32, _) => {
                instruction(Conversion::new(from.into(), to.into()), x)
            }
            (_, Format::F64) => through(Format::F32),
            (_, Format::BF16) => self.cast(from, Format::F32, x).unsigned_shr(16).zero_extended(to.bits()),
            _ if is_prefix(from, Format::F16) && keeps_halves => through(Format::F16),
            (_, Format::F16) if from.exponent_bits() >= to.exponent_bits() => through(Format::F32),
            _ if !from.has_zero() => {
                // The least power is a denormal float.
                let power = x.zero_extended(to.bits()) << i64::from(to.mantissa_bits());
                with_specials(from, to, power.apply(Op::Umax, 1 << (to.mantissa_bits() - 1)))
            }
            _ => with_specials(from, to, self.finite_value(from, to, x)),
        }
    }

    /// Lines the fields up with those of `to`, and corrects the bias by a product, which normalises denormals too.
    fn finite_value<'a>(self, from: Format, to: Format, x: Int<'a>) -> Int<'a> {
        let signed = x.zero_extended(32) << i64::from(32 - from.bits());
        let spread = signed >> i64::from(32 - to.bits() + to.exponent_bits() - from.exponent_bits());
        let gap = to.mantissa_bits() - from.mantissa_bits();
        let aligned =
            (spread & (to.sign_mask() | from.magnitude_mask() << gap) as i64).zero_extended(to.bits());
        if !self.mode.flushes(to.bits()) {
            return (aligned.cast::<Real>() * 2f64.powi(to.bias() - from.bias())).bits();
        }
        let mantissa: Real = self.cast(Number::Unsigned(from.mantissa_bits() as u8), to, x).cast();
        let denormal = mantissa * 2f64.powi(from.min_exponent() - from.mantissa_bits() as i32);
        let normal = aligned + (i64::from(to.bias() - from.bias()) << to.mantissa_bits());
        normal.unless((x & from.exponent_mask() as i64).eq(0), denormal.times_sign_of(aligned.cast()).bits())
    }
}

/// `value`, which was computed as if every code were finite, put right where its code is not.
fn with_specials<'a>(from: Format, to: Format, value: Int<'a>) -> Int<'a> {
    let nan = to.from_f64(f64::NAN) as i64;
    let beyond = || value.cast::<Real>().abs().gt(from.to_f64(from.largest()));
    match from.specials() {
        Specials::Ieee => value.unless(beyond(), value | to.exponent_mask() as i64),
        Specials::NanAllOnes => value.unless(beyond(), value | nan),
        Specials::NanNegativeZero => value.unless(value.eq(to.sign_mask() as i64), nan),
        Specials::None => value,
    }
}
