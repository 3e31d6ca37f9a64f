//! Floating-point immediates, spelled as `iga64` spells them.

use treepie_float::Format;

/// The significant digits of C's `%g`, and the decimals of its `%e`.
const DIGITS: i32 = 6;

pub fn format_of(ty: crate::Type) -> Option<Format> {
    Format::ieee(ty.bytes() * 8).filter(|_| ty.is_float() && !ty.is_packed_vector() && ty.has_immediates())
}

pub fn quiet_bit(format: Format) -> u64 {
    1 << (format.mantissa_bits() - 1)
}

/// The first of `%g`, `%e` and hexadecimal that gives the value back.
pub fn spell(bits: u64, format: Format) -> String {
    let sign = if bits & format.sign_mask() != 0 { "-" } else { "" };
    if format.is_nan(bits) {
        let kind = if bits & quiet_bit(format) != 0 { "qnan" } else { "snan" };
        return format!("{sign}{kind}(0x{:X})", bits & (quiet_bit(format) - 1));
    }
    let value = format.to_f64(bits);
    if value.is_infinite() {
        return format!("{sign}inf");
    }
    // A half must survive as the single-precision number that it equals.
    let survives = |read: f64| if format.bits() == 64 { read == value } else { read as f32 == value as f32 };
    [general(value), scientific(value, DIGITS as usize, false)]
        .into_iter()
        .find(|text| text.parse().is_ok_and(survives))
        .unwrap_or_else(|| format!("0x{bits:X}"))
}

fn split(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (digits.to_owned(), exponent.parse().expect("an exponent is a number"))
}

fn scientific(value: f64, decimals: usize, trim: bool) -> String {
    let (digits, exponent) = split(value, decimals);
    let digits = if trim { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits}e{exponent:+03}")
}

fn general(value: f64) -> String {
    let (_, exponent) = split(value, DIGITS as usize - 1);
    if !(-4..DIGITS).contains(&exponent) {
        return scientific(value, DIGITS as usize - 1, true);
    }
    let text = format!("{value:.*}", (DIGITS - 1 - exponent) as usize);
    match text.split_once('.') {
        Some((whole, fraction)) => format!("{whole}.{:0<1}", fraction.trim_end_matches('0')),
        None => text + ".0",
    }
}
