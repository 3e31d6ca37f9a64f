//! Correctly rounded arithmetic in any mode, by IEEE 754's rules.
//!
//! A NaN operand comes back quiet (the first, if there are several), and an invalid operation gives
//! the positive quiet NaN. The host computes `f32` and `f64` to nearest even, except for NaN results,
//! whose bits differ between hosts.

use crate::round::Value::{Finite, Infinite, Nan};
use crate::round::{Exact, Rounder, Value};
use crate::{Format, Overflow, Rounding};

const INVALID: Value = Nan { negative: false, payload: 0 };

/// Returns the host's result of an expression over the operands, if it may be used.
macro_rules! try_host {
    ($format:ident, $rounding:ident, |$($operand:ident),*| $result:expr) => {
        match ($format, $rounding) {
            (Format::F32, Rounding::NearestEven) => try_host!(f32, $($operand)* => $result),
            (Format::F64, Rounding::NearestEven) => try_host!(f64, $($operand)* => $result),
            _ => {}
        }
    };
    ($float:ident, $($operand:ident)* => $result:expr) => {{
        $(let $operand = $float::from_bits($operand as _);)*
        let result = $result;
        if !result.is_nan() {
            return result.to_bits().into();
        }
    }};
}

/// `a + b`.
#[inline]
pub fn add(format: Format, a: u64, b: u64, rounding: Rounding) -> u64 {
    try_host!(format, rounding, |a, b| a + b);
    pack(format, rounding, sum(format.unpack(a), format.unpack(b), rounding))
}

/// `a - b`.
#[inline]
pub fn sub(format: Format, a: u64, b: u64, rounding: Rounding) -> u64 {
    add(format, a, if format.is_nan(b) { b } else { b ^ format.sign_mask() }, rounding)
}

/// `a * b`.
#[inline]
pub fn mul(format: Format, a: u64, b: u64, rounding: Rounding) -> u64 {
    try_host!(format, rounding, |a, b| a * b);
    pack(format, rounding, product(format.unpack(a), format.unpack(b)))
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma(format: Format, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
    try_host!(format, rounding, |a, b, c| a.mul_add(b, c));
    let result = match [a, b, c].into_iter().find(|&operand| format.is_nan(operand)) {
        Some(nan) => format.unpack(nan),
        None => sum(product(format.unpack(a), format.unpack(b)), format.unpack(c), rounding),
    };
    pack(format, rounding, result)
}

/// `a / b`.
#[inline]
pub fn div(format: Format, a: u64, b: u64, rounding: Rounding) -> u64 {
    try_host!(format, rounding, |a, b| a / b);
    pack(format, rounding, quotient(format.unpack(a), format.unpack(b)))
}

/// The square root of `a`.
#[inline]
pub fn sqrt(format: Format, a: u64, rounding: Rounding) -> u64 {
    try_host!(format, rounding, |a| a.sqrt());
    pack(format, rounding, root(format.unpack(a)))
}

/// `a * 2^power`.
pub fn ldexp(format: Format, a: u64, power: i32, rounding: Rounding) -> u64 {
    const BEYOND_EVERY_RANGE: i32 = 1 << 16;
    let exponent = power.clamp(-BEYOND_EVERY_RANGE, BEYOND_EVERY_RANGE);
    let scale = Finite(Exact { negative: false, significand: 1, exponent });
    pack(format, rounding, product(format.unpack(a), scale))
}

/// The integer next to `a` that the mode picks, as a float of the same sign.
pub fn round_to_integral(format: Format, a: u64, rounding: Rounding) -> u64 {
    let result = match format.unpack(a) {
        Finite(a) if a.exponent < 0 => Finite(Exact { significand: a.steps(0, rounding), exponent: 0, ..a }),
        other => other,
    };
    pack(format, rounding, result)
}

/// Zero of the same sign for a denormal, and any other code unchanged.
#[inline]
pub fn flush_denormal(format: Format, bits: u64) -> u64 {
    if bits & format.exponent_mask() != 0 {
        bits & (format.sign_mask() | format.magnitude_mask())
    } else if format.is_nan(bits) || !format.is_nan(format.sign_mask()) {
        bits & format.sign_mask()
    } else {
        0
    }
}

fn pack(format: Format, rounding: Rounding, value: Value) -> u64 {
    Rounder { format, rounding, saturate: false, overflow: Overflow::Ieee }.pack(value)
}

fn zero(negative: bool) -> Value {
    Finite(Exact { negative, significand: 0, exponent: 0 })
}

fn is_zero(value: Value) -> bool {
    matches!(value, Finite(Exact { significand: 0, .. }))
}

fn is_negative(value: Value) -> bool {
    let (Finite(Exact { negative, .. }) | Infinite { negative } | Nan { negative, .. }) = value;
    negative
}

/// The significand counted in steps of `2^exponent`, its lowest bit set if any were dropped.
fn aligned(a: Exact, exponent: i32) -> u128 {
    if a.exponent >= exponent {
        return a.significand << (a.exponent - exponent);
    }
    let shift = (exponent - a.exponent) as u32;
    let kept = a.significand.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != a.significand)
}

/// Where an operand's leading bit goes: as high as leaves room for a carry and a sign.
const TOP_BIT: i32 = 125;

fn sum(a: Value, b: Value, rounding: Rounding) -> Value {
    let opposed = is_negative(a) != is_negative(b);
    let cancelled = zero(rounding == Rounding::Down);
    match (a, b) {
        (nan @ Nan { .. }, _) | (_, nan @ Nan { .. }) => nan,
        (Infinite { .. }, Infinite { .. }) if opposed => INVALID,
        (infinite @ Infinite { .. }, _) | (_, infinite @ Infinite { .. }) => infinite,
        _ if is_zero(a) && is_zero(b) && opposed => cancelled,
        _ if is_zero(a) => b,
        _ if is_zero(b) => a,
        (Finite(a), Finite(b)) => {
            let exponent = a.top().max(b.top()) - TOP_BIT;
            let signed = |x: Exact| aligned(x, exponent) as i128 * if x.negative { -1 } else { 1 };
            match signed(a) + signed(b) {
                0 => cancelled,
                total => Finite(Exact { negative: total < 0, significand: total.unsigned_abs(), exponent }),
            }
        }
    }
}

fn product(a: Value, b: Value) -> Value {
    let negative = is_negative(a) != is_negative(b);
    match (a, b) {
        (nan @ Nan { .. }, _) | (_, nan @ Nan { .. }) => nan,
        (Finite(a), Finite(b)) => Finite(Exact {
            negative,
            significand: a.significand * b.significand,
            exponent: a.exponent + b.exponent,
        }),
        _ if is_zero(a) || is_zero(b) => INVALID,
        _ => Infinite { negative },
    }
}

fn quotient(a: Value, b: Value) -> Value {
    let negative = is_negative(a) != is_negative(b);
    match (a, b) {
        (nan @ Nan { .. }, _) | (_, nan @ Nan { .. }) => nan,
        (Infinite { .. }, Infinite { .. }) => INVALID,
        (Infinite { .. }, _) => Infinite { negative },
        (_, Infinite { .. }) => zero(negative),
        _ if is_zero(a) && is_zero(b) => INVALID,
        _ if is_zero(a) => zero(negative),
        _ if is_zero(b) => Infinite { negative },
        (Finite(a), Finite(b)) => {
            let exponent = a.top() - TOP_BIT;
            let dividend = aligned(a, exponent);
            let significand =
                (dividend / b.significand) | u128::from(!dividend.is_multiple_of(b.significand));
            Finite(Exact { negative, significand, exponent: exponent - b.exponent })
        }
    }
}

fn root(a: Value) -> Value {
    match a {
        Nan { .. } | Infinite { negative: false } | Finite(Exact { significand: 0, .. }) => a,
        Infinite { negative: true } | Finite(Exact { negative: true, .. }) => INVALID,
        Finite(a) => {
            let exponent = (a.top() - TOP_BIT).div_euclid(2);
            let square = aligned(a, 2 * exponent);
            let root = square.isqrt();
            Finite(Exact { negative: false, significand: root | u128::from(root * root != square), exponent })
        }
    }
}
