//! Rounding a float to one with fewer mantissa bits, without a conversion instruction.
//!
//! Each method makes the code of the magnitude, as if the format's range went on. In every format that has an
//! infinity or a NaN, the code after the largest number's is what overflow gives, so one minimum ends the range.

use treepie_float::Specials;
use treepie_ir::{Conversion, Format, Op, Overflow, Rounding};

use super::decode::is_prefix;
use super::{holder, shift_rounding, sticky_high};
use crate::expand::{Expander, rounds_outward};
use crate::math::expr::{Bool, Expr, Int, Like, Real};

/// A float in IEEE 754's layout that fills 32 or 64 bits.
#[derive(Clone, Copy)]
struct Source<'a> {
    word: Int<'a>,
    /// The format whose exponent it has.
    format: Format,
}

impl<'a> Source<'a> {
    fn mantissa_bits(self) -> i64 {
        i64::from(self.word.width() - 1 - self.format.exponent_bits())
    }

    fn magnitude(self) -> Int<'a> {
        self.word & (i64::MAX >> (64 - self.word.width()))
    }

    fn infinity(self) -> i64 {
        ((1 << self.format.exponent_bits()) - 1) << self.mantissa_bits()
    }

    fn is_negative(self) -> Bool<'a> {
        self.word.cast::<Real>().is_negative()
    }

    fn is_nan(self) -> Bool<'a> {
        if self.word.width() == self.format.bits() {
            self.word.cast::<Real>().is_nan()
        } else {
            self.magnitude().ge(self.infinity() + 1)
        }
    }
}

impl Expander {
    pub(super) fn encode<'a>(self, conversion: Conversion, from: Format, to: Format, x: Int<'a>) -> Int<'a> {
        if is_prefix(to, from) && !conversion.saturate {
            return shortened(from, to, conversion.rounding, x);
        }
        let word = match from {
            Format::F64 if to.bits() < 32 => sticky_high(x),
            Format::F16 => x.zero_extended(32) << 16,
            _ => x,
        };
        let source = Source { word, format: from };
        let overflows = !conversion.saturate && to.nan().is_some();
        let limit = to.largest() as i64 + i64::from(overflows);
        let float_route = from == Format::F32 && to.is_narrow() && to.has_zero();
        let code = match conversion.rounding {
            Rounding::NearestEven if float_route && self.rounds_to_even() => {
                by_addition(word.cast(), to, limit)
            }
            rounding => {
                let undirected = matches!(rounding, Rounding::TowardZero | Rounding::NearestAway);
                let code = if float_route && undirected && !self.mode.flushes(32) {
                    by_product(source, to, rounding)
                } else {
                    by_shifts(source, to, rounding)
                };
                code.apply(Op::Umin, ceiling(conversion, source, limit, overflows)).zero_extended(32)
            }
        };
        let code = match to.nan().map(|nan| nan as i64) {
            Some(nan) if nan != limit => code.unless(source.is_nan(), nan),
            _ => code,
        };
        signed(conversion, to, source, code).zero_extended(holder(to))
    }
}

/// To a format that only lacks some low bits. The sign rides along, and a carry makes an infinity by itself.
fn shortened(from: Format, to: Format, rounding: Rounding, x: Int) -> Int {
    let (word, real) = (x.zero_extended(32), x.cast::<Real>());
    let dropped = i64::from(from.bits() - to.bits()).like(word);
    let kept = if to.is_narrow() { to.sign_mask() as i64 } else { -1 };
    let nan = (word.unsigned_shr(dropped) & kept) | to.from_f64(f64::NAN) as i64;
    shift_rounding(word, dropped, rounding, real.is_negative())
        .unless(real.is_nan(), nan)
        .zero_extended(to.bits())
}

/// The greatest code that the operand may have: `limit`, or the one below where IEEE 754's rule stops short.
fn ceiling<'a>(conversion: Conversion, source: Source<'a>, limit: i64, overflows: bool) -> Int<'a> {
    let (rounding, full) = (conversion.rounding, limit.like(source.word));
    if !overflows
        || conversion.overflow != Overflow::Ieee
        || !(rounding.truncates(false) || rounding.truncates(true))
    {
        return full;
    }
    let stops = !rounds_outward(rounding, source.is_negative()) & source.magnitude().lt(source.infinity());
    full.unless(stops, limit - 1)
}

/// Adds the sign to the code of a magnitude.
fn signed<'a>(conversion: Conversion, to: Format, source: Source<'a>, code: Int<'a>) -> Int<'a> {
    if !to.has_zero() {
        let below_range = to.nan().filter(|_| !conversion.saturate).unwrap_or(0);
        return code.unless(source.word.lt(1) & !source.is_nan(), below_range as i64);
    }
    let sign = source.word.cast::<Real>().top().unsigned_shr(31) << i64::from(to.bits() - 1);
    match to.specials() {
        // Adding the largest magnitude carries into the sign's place unless the code is zero.
        Specials::NanNegativeZero => code | (sign & (code + to.magnitude_mask() as i64)),
        _ => code | sign,
    }
}

/// To nearest even, by adding a power of two so large that the sum keeps just the wanted bits.
///
/// The addend's own low bits hold the result's exponent, so the sum's low byte is the code, carries included.
fn by_addition(x: Real, to: Format, limit: i64) -> Int {
    let (single, kept) = (i64::from(Format::F32.mantissa_bits()), i64::from(to.mantissa_bits()));
    let bias = i64::from(Format::F32.bias());
    // Scaled, the format's exponent field `e` is the float's `e + 127`. That is `e - 1` in the low seven bits,
    // and the implicit one adds the rest.
    let scaled = (x.abs() * 2f64.powi(to.bias())).bits();
    let clamped = scaled.apply(Op::Umin, (limit << (single - kept)) + (bias << single));
    let field = clamped.unsigned_shr(single).apply(Op::Umax, bias + 1);
    let addend = field * ((1 << single) + (1 << kept));
    clamped.cast::<Real>().fma(2f64.powi((kept - single) as i32), addend.cast::<Real>()).bits()
}

/// Toward zero or to nearest away, by a product that makes the format's denormals the float's.
///
/// The bits that cannot matter are cleared first, so that the product is exact wherever it counts.
fn by_product<'a>(source: Source<'a>, to: Format, rounding: Rounding) -> Int<'a> {
    let dropped = source.mantissa_bits() - i64::from(to.mantissa_bits());
    let short: Real = (source.word & (i64::from(i32::MAX) >> (dropped - 1) << (dropped - 1))).cast();
    let scaled = (short * 2f64.powi(to.bias() - source.format.bias())).bits();
    shift_rounding(scaled, dropped.like(scaled), rounding, source.is_negative())
}

/// In any mode, on integers alone. A result below the least normal number is shifted further.
fn by_shifts<'a>(source: Source<'a>, to: Format, rounding: Rounding) -> Int<'a> {
    let (magnitude, place) = (source.magnitude(), source.mantissa_bits());
    let top = magnitude.cast::<Real>().top();
    let dropped = place - i64::from(to.mantissa_bits());
    let rebias = i64::from(source.format.bias() - to.bias());
    let round = |value, shift, rounding| shift_rounding(value, shift, rounding, source.is_negative());
    if !to.has_zero() {
        let value = match rebias {
            // The least power is a denormal operand, whose mantissa starts one place lower.
            0 => magnitude.unless(magnitude.lt(1 << place), (magnitude + magnitude - (1 << place)).max(0)),
            _ => (magnitude - (rebias << place)).max(0),
        };
        let ties_up = if rounding == Rounding::NearestEven { Rounding::NearestAway } else { rounding };
        return round(value, dropped.like(top), ties_up);
    }
    if rebias == 0 {
        return round(magnitude, dropped.like(top), rounding);
    }
    // The exponent's excess goes, but for denormal results only as much as leaves the implicit one.
    let removed = (top.unsigned_shr(place % 32) - 1).clamp(0, rebias);
    let value = magnitude.cast::<Real>().map_top(|top| top - (removed << (place % 32))).bits();
    round(value, (dropped + rebias - removed).min(place + 2), rounding)
}
