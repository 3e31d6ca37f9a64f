//! One `%` directive of OpenCL C's `printf`, and the field that it makes of a value.

use super::LONGEST_TEXT;

const DEFAULT_PRECISION: usize = 6;
/// `%g` uses an exponent for a value below this power of ten.
const LEAST_FIXED_POWER: i32 = -4;
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// `%[flags][width][.precision][vector][length]conversion`.
#[derive(Clone, Copy, Default)]
pub(super) struct Directive {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What stands before a signed value that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    /// The elements of a vector, or 0.
    pub count: usize,
    /// The size of an integer, if the length modifier makes it less than an `int`.
    bytes: Option<u32>,
    /// The final letter, or 0 if there is none.
    pub conversion: u8,
}

impl Directive {
    /// Takes what follows a `%` off the start of `format`.
    pub fn parse(format: &mut &[u8]) -> Directive {
        let flags = take(format, b"-+ #0");
        let plus = ["+", " "].into_iter().find(|sign| flags.contains(&sign.as_bytes()[0])).unwrap_or("");
        let width = number(format);
        let precision = (!take(format, b".").is_empty()).then(|| number(format));
        take(format, b"v");
        let count = number(format);
        let bytes = match take(format, b"hlzt") {
            b"hh" => Some(1),
            b"h" => Some(2),
            _ => None,
        };
        let conversion = format.split_off_first().copied().filter(|c| b"diouxXaAeEfFgGcsp".contains(c));
        Directive {
            left: flags.contains(&b'-'),
            zeros: flags.contains(&b'0'),
            alternate: flags.contains(&b'#'),
            plus,
            width,
            precision,
            count,
            bytes,
            conversion: conversion.unwrap_or(0),
        }
    }

    pub fn takes_string(self) -> bool {
        self.conversion == b's'
    }

    pub fn takes_float(self) -> bool {
        b"aefg".contains(&self.conversion.to_ascii_lowercase())
    }

    pub fn string(self, text: &[u8]) -> Vec<u8> {
        self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false)
    }

    /// The field of an integer that was passed in `bytes` bytes.
    pub fn integer(self, bits: u64, bytes: u32) -> Vec<u8> {
        let unused = 64 - 8 * bytes.min(self.bytes.unwrap_or(bytes));
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let marked = self.alternate && unsigned != 0;
        let (prefix, digits) = match self.conversion {
            b'c' => return self.pad("", &[bits as u8], false),
            b'p' => ("0x", format!("{unsigned:x}")),
            b'o' => ("", format!("{}{unsigned:o}", if marked { "0" } else { "" })),
            b'u' => ("", unsigned.to_string()),
            b'x' | b'X' => (if marked { "0x" } else { "" }, format!("{unsigned:x}")),
            _ => (if signed < 0 { "-" } else { self.plus }, signed.unsigned_abs().to_string()),
        };
        let digits = match self.precision {
            Some(0) if unsigned == 0 && !(self.alternate && self.conversion == b'o') => String::new(),
            least => format!("{digits:0>0$}", least.unwrap_or(0)),
        };
        self.cased(self.pad(prefix, digits.as_bytes(), self.zeros && self.precision.is_none()))
    }

    pub fn float(self, value: f64) -> Vec<u8> {
        let sign = if value.is_sign_negative() { "-" } else { self.plus };
        if !value.is_finite() {
            return self.cased(self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false));
        }
        let (size, precision) = (value.abs(), self.precision.unwrap_or(DEFAULT_PRECISION));
        let (radix, (mut digits, exponent)) = match self.conversion.to_ascii_lowercase() {
            b'a' => ("0x", self.hexadecimal(size)),
            b'e' => ("", scientific(size, precision)),
            b'g' => ("", self.shortest(size, precision.max(1))),
            _ => ("", (format!("{size:.precision$}"), String::new())),
        };
        if self.alternate && !digits.contains('.') {
            digits.push('.');
        }
        self.cased(self.pad(&format!("{sign}{radix}"), (digits + &exponent).as_bytes(), self.zeros))
    }

    /// The digits and the exponent of `%g`.
    fn shortest(self, size: f64, significant: usize) -> (String, String) {
        let (_, power) = decimal(size, significant - 1);
        let (digits, exponent) = if (LEAST_FIXED_POWER..significant as i32).contains(&power) {
            (format!("{size:.0$}", (significant as i32 - 1 - power) as usize), String::new())
        } else {
            scientific(size, significant - 1)
        };
        (if self.alternate { digits } else { trimmed(&digits) }, exponent)
    }

    /// The digits and the exponent of `%a`.
    fn hexadecimal(self, size: f64) -> (String, String) {
        let field = (size.to_bits() >> MANTISSA_BITS) as i32;
        let power = if size == 0.0 { 0 } else { field.max(1) - (f64::MAX_EXP - 1) };
        let places = self.precision.unwrap_or(usize::MAX).min(MANTISSA_BITS as usize / 4);
        let scale = 1u64 << (4 * places);
        let significand = size.to_bits() % (1 << MANTISSA_BITS) + (u64::from(field > 0) << MANTISSA_BITS);
        let steps = (significand as f64 / ((1 << MANTISSA_BITS) / scale) as f64).round_ties_even() as u64;
        let all = format!("{:x}.{:0places$x}", steps / scale, steps % scale);
        let digits = match self.precision {
            None | Some(0) => trimmed(&all),
            Some(wanted) => all + &"0".repeat(wanted - places),
        };
        (digits, format!("p{power:+}"))
    }

    fn cased(self, field: Vec<u8>) -> Vec<u8> {
        if self.conversion.is_ascii_uppercase() { field.to_ascii_uppercase() } else { field }
    }

    fn pad(self, prefix: &str, body: &[u8], zeros: bool) -> Vec<u8> {
        let (prefix, missing) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        match (self.left, zeros) {
            (true, _) => [prefix, body, &b" ".repeat(missing)].concat(),
            (false, true) => [prefix, &b"0".repeat(missing), body].concat(),
            (false, false) => [&b" ".repeat(missing), prefix, body].concat(),
        }
    }
}

/// Takes the longest run of `allowed` bytes off the start of `text`.
fn take<'a>(text: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let (run, rest) = text.split_at(text.iter().take_while(|byte| allowed.contains(byte)).count());
    *text = rest;
    run
}

fn number(text: &mut &[u8]) -> usize {
    let digits = take(text, b"0123456789");
    digits.iter().fold(0, |value, digit| (10 * value + usize::from(digit - b'0')).min(LONGEST_TEXT))
}

/// The digits of a value rounded to `places` after the first, and its power of ten.
fn decimal(size: f64, places: usize) -> (String, i32) {
    let text = format!("{size:.places$e}");
    let (digits, power) = text.split_once('e').expect("the format has an exponent");
    (digits.to_owned(), power.parse().expect("an exponent is a number"))
}

fn scientific(size: f64, places: usize) -> (String, String) {
    let (digits, power) = decimal(size, places);
    (digits, format!("e{power:+03}"))
}

/// The digits without the zeros that end their fraction.
fn trimmed(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expected text is what the GNU C library prints for the same directives.
    fn fields(directives: &str, field: impl Fn(Directive) -> Vec<u8>) -> String {
        let each = directives.split('%').skip(1).map(|text| field(Directive::parse(&mut text.as_bytes())));
        String::from_utf8(Vec::from_iter(each).join(&b'|')).unwrap()
    }

    #[test]
    fn integers_print_as_in_c() {
        let print =
            |value: i32| fields("%d%+5d% -5i%05d%08.3d%.0d%u%#o%#X%hhd%hx", |d| d.integer(value as u64, 4));
        assert_eq!(print(0), "0|   +0| 0   |00000|     000||0|0|0|0|0");
        assert_eq!(print(200), "200| +200| 200 |00200|     200|200|200|0310|0XC8|-56|c8");
        assert_eq!(
            print(-42),
            "-42|  -42|-42  |-0042|    -042|-42|4294967254|037777777726|0XFFFFFFD6|-42|ffd6"
        );
    }

    #[test]
    fn floats_print_as_in_c() {
        let print = |value: f64| fields("%f%+08.2f%#.0f%e%.0E%g%#.3g%G%a%.1a%#.0A", |d| d.float(value));
        assert_eq!(
            print(-0.0),
            "-0.000000|-0000.00|-0.|-0.000000e+00|-0E+00|-0|-0.00|-0|-0x0p+0|-0x0.0p+0|-0X0.P+0"
        );
        assert_eq!(
            print(2.5),
            "2.500000|+0002.50|2.|2.500000e+00|2E+00|2.5|2.50|2.5|0x1.4p+1|0x1.4p+1|0X1.P+1"
        );
        assert_eq!(
            print(1.96875),
            "1.968750|+0001.97|2.|1.968750e+00|2E+00|1.96875|1.97|1.96875|0x1.f8p+0|0x2.0p+0|0X2.P+0"
        );
        assert_eq!(
            print(0.0001220703125),
            "0.000122|+0000.00|0.|1.220703e-04|1E-04|0.00012207|0.000122|0.00012207|0x1p-13|0x1.0p-13|0X1.P-13"
        );
        assert_eq!(
            print(0.00006103515625),
            "0.000061|+0000.00|0.|6.103516e-05|6E-05|6.10352e-05|6.10e-05|6.10352E-05|0x1p-14|0x1.0p-14|0X1.P-14"
        );
        assert_eq!(
            print(1234567.0),
            "1234567.000000|+1234567.00|1234567.|1.234567e+06|1E+06|1.23457e+06|1.23e+06|1.23457E+06|0x1.2d687p+20|0x1.3p+20|0X1.P+20"
        );
        assert_eq!(print(f64::NEG_INFINITY), "-inf|    -inf|-inf|-inf|-INF|-inf|-inf|-INF|-inf|-inf|-INF");
        assert_eq!(print(f64::NAN), "nan|    +nan|nan|nan|NAN|nan|nan|NAN|nan|nan|NAN");
    }

    #[test]
    fn strings_are_cut_and_padded() {
        assert_eq!(fields("%s%5s%-5s%.2s%.0s", |d| d.string(b"abc")), "abc|  abc|abc  |ab|");
    }
}
