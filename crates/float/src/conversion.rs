//! A conversion between any two number types, as data, and what it computes.

use crate::round::{Exact, Rounder, Value};
use crate::{Format, Overflow, Rounding, low_bits, round_to_integral};

/// How the bits of a number are read. An integer has 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Number {
    /// A floating-point code.
    Float(Format),
    /// A two's complement integer of this many bits.
    Signed(u8),
    /// An unsigned integer of this many bits.
    Unsigned(u8),
}

impl Number {
    /// The width of a value.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Number::Float(format) => format.bits(),
            Number::Signed(bits) | Number::Unsigned(bits) => bits as u32,
        }
    }

    /// The format, if this is a float.
    #[inline]
    pub const fn format(self) -> Option<Format> {
        match self {
            Number::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The least and the greatest value, if this is an integer.
    #[inline]
    pub const fn integer_range(self) -> Option<(i128, i128)> {
        match self {
            Number::Float(_) => None,
            Number::Signed(bits) => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Number::Unsigned(bits) => Some((0, (1 << bits) - 1)),
        }
    }

    #[inline]
    fn unpack(self, bits: u64) -> Value {
        let unused = 64 - self.bits();
        let (negative, magnitude) = match self {
            Number::Float(format) => return format.unpack(bits),
            Number::Signed(_) => {
                let value = (bits << unused) as i64 >> unused;
                (value < 0, value.unsigned_abs())
            }
            Number::Unsigned(_) => (false, bits << unused >> unused),
        };
        Value::Finite(Exact { negative, significand: magnitude.into(), exponent: 0 })
    }
}

impl From<Format> for Number {
    fn from(format: Format) -> Number {
        Number::Float(format)
    }
}

/// A conversion, which rounds once.
///
/// - **Integer to integer** keeps the low bits of the value, or with `saturate` clamps it.
/// - **Float to integer** rounds, then clamps; NaN gives 0. Without `saturate`, [`apply`](Self::apply)
///   gives the same, but *compiled code may give any value* for a NaN or a value out of range.
/// - **To a float**, `saturate` turns infinities and values out of range into the largest number of
///   their sign. Otherwise [`Overflow`] decides.
/// - **NaN** stays NaN, keeps its sign and becomes quiet. A format of 16 bits or more takes the top of
///   the payload (compiled code may give another NaN), and a narrow one takes none.
///   In a format with no NaN it becomes the largest number of its sign.
/// - A format with no negative zero gives zero for it.
/// - `e8m0fnu` has only positive powers of two. Ties go up, and a smaller positive value gives the least
///   one. Zero and negative values give NaN, or with `saturate` the least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Conversion {
    /// The operand's type.
    pub from: Number,
    /// The result's type.
    pub to: Number,
    /// Which neighbour an inexact result takes.
    pub rounding: Rounding,
    /// Whether to clamp to the result's finite range.
    pub saturate: bool,
    /// What a float result does beyond its range, when it does not saturate.
    pub overflow: Overflow,
}

impl Conversion {
    /// C's conversion: to the nearest even float or toward zero to an integer, without saturation.
    #[inline]
    pub const fn new(from: Number, to: Number) -> Conversion {
        let rounding = match to {
            Number::Float(_) => Rounding::NearestEven,
            _ => Rounding::TowardZero,
        };
        Conversion { from, to, rounding, saturate: false, overflow: Overflow::Ieee }
    }

    /// This conversion in another rounding mode.
    #[inline]
    pub const fn rounded(self, rounding: Rounding) -> Conversion {
        Conversion { rounding, ..self }
    }

    /// This conversion, clamping to the result's range.
    #[inline]
    pub const fn saturating(self) -> Conversion {
        Conversion { saturate: true, ..self }
    }

    /// Converts one value.
    #[inline]
    pub fn apply(self, bits: u64) -> u64 {
        self.on_host(bits).unwrap_or_else(|| self.in_software(bits))
    }

    /// Whether compiled code may give `result` for `operand`: [`apply`](Self::apply)'s, unless that is unspecified.
    pub fn allows(self, operand: u64, result: u64) -> bool {
        let expected = self.apply(operand);
        result == expected
            || match (self.from.format(), self.to.format(), self.to.integer_range()) {
                (_, Some(to), _) => !to.is_narrow() && to.is_nan(result) && to.is_nan(expected),
                (Some(from), _, Some((least, most))) if !self.saturate => {
                    let whole = round_to_integral(Format::F64, from.to_f64(operand).to_bits(), self.rounding);
                    !(least as f64..(most + 1) as f64).contains(&f64::from_bits(whole))
                }
                _ => false,
            }
    }

    /// The common conversions, where Rust's casts are defined to give the same bits.
    #[inline]
    fn on_host(self, bits: u64) -> Option<u64> {
        use Format::{F32, F64};
        use Number::{Float, Signed, Unsigned};
        let single = f32::from_bits(bits as u32);
        let double = f64::from_bits(bits);
        Some(match (self.from, self.to, self.rounding, self.saturate) {
            (Float(F32), Signed(32), Rounding::TowardZero, _) => u64::from(single as i32 as u32),
            (Float(F32), Unsigned(32), Rounding::TowardZero, _) => u64::from(single as u32),
            (Float(F32), Float(F64), _, false) if !single.is_nan() => f64::from(single).to_bits(),
            (from, Float(F32), Rounding::NearestEven, false) => u64::from(f32::to_bits(match from {
                Float(F64) if !double.is_nan() => double as f32,
                Signed(32) => bits as i32 as f32,
                Unsigned(32) => bits as u32 as f32,
                _ => return None,
            })),
            _ => return None,
        })
    }

    fn in_software(self, bits: u64) -> u64 {
        let Conversion { from, to, rounding, saturate, overflow } = self;
        let value = from.unpack(bits);
        if let Number::Float(format) = to {
            return Rounder { format, rounding, saturate, overflow }.pack(value);
        }
        const BEYOND_EVERY_INTEGER: u128 = 1 << 65;
        let (negative, magnitude) = match value {
            Value::Nan { .. } | Value::Finite(Exact { significand: 0, .. }) => return 0,
            Value::Finite(exact) if exact.top() < 64 => (exact.negative, exact.steps(0, rounding)),
            Value::Finite(Exact { negative, .. }) | Value::Infinite { negative } => {
                (negative, BEYOND_EVERY_INTEGER)
            }
        };
        let integer = if negative { -(magnitude as i128) } else { magnitude as i128 };
        let clamped = match to.integer_range() {
            Some((least, greatest)) if saturate || from.format().is_some() => integer.clamp(least, greatest),
            _ => integer,
        };
        clamped as u64 & low_bits(to.bits())
    }
}
