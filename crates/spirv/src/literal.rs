//! Numbers as text, in assembly and as values for specialisation constants.

use treepie_ir::{Format, mask};

use crate::types::Scalar;

/// The bits of a number of the given type, zero-extended. An integer may be written signed or unsigned.
pub(crate) fn parse(text: &str, scalar: Scalar) -> Option<u64> {
    match scalar {
        Scalar::Bool => match text {
            "true" => Some(1),
            "false" => Some(0),
            _ => integer(text, 64).map(|value| u64::from(value != 0)),
        },
        Scalar::Int(_) | Scalar::FixedPoint => integer(text, scalar.bits()),
        Scalar::Float(format) => float(text, format),
    }
}

/// Takes the sign off, and tells whether it was a minus.
fn signed(text: &str) -> (bool, &str) {
    text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest))
}

fn hexadecimal(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or(text.strip_prefix("0X"))
}

fn integer(text: &str, bits: u32) -> Option<u64> {
    let (negative, digits) = signed(text);
    let magnitude =
        hexadecimal(digits).map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16)).ok()?;
    let limit = if negative { 1 << (bits - 1) } else { mask(bits) };
    (magnitude <= limit).then_some(if negative { magnitude.wrapping_neg() & mask(bits) } else { magnitude })
}

fn float(text: &str, format: Format) -> Option<u64> {
    let (negative, magnitude) = signed(text);
    let bits = match hexadecimal(magnitude) {
        Some(digits) => hexadecimal_float(digits, format)?,
        None if format == Format::F32 => magnitude.parse::<f32>().ok()?.to_bits().into(),
        None => format.from_f64(magnitude.parse().ok()?),
    };
    Some(if negative { bits ^ format.sign_mask() } else { bits })
}

/// Khronos's tools write infinities and NaNs with the exponent after the largest.
fn hexadecimal_float(digits: &str, format: Format) -> Option<u64> {
    let (significand, exponent) = digits.split_once(['p', 'P'])?;
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let integer = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let scaled =
        |exponent: i32| format.from_f64(libm::scalbn(integer as f64, exponent - 4 * fraction.len() as i32));
    let exponent = i32::from(exponent.parse::<i16>().ok()?);
    Some(match format.infinity() {
        Some(infinity) if whole == "1" && exponent == format.max_exponent() + 1 => {
            infinity | scaled(0) & mask(format.mantissa_bits())
        }
        _ => scaled(exponent),
    })
}
