//! Typed numbers, between text and little-endian bytes, and the arguments that hold them.

use std::fmt;
use std::str::FromStr;

use treepie_float::{Format, Number};

/// What a parameter of a kernel is given.
pub enum Argument {
    Bytes(Vec<u8>),
    /// An index among the buffers, and an offset in bytes.
    Buffer(usize, u32),
    Null,
    Shared(u32),
}

/// A number type that fills whole bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(pub Number);

impl Element {
    pub const BYTE: Self = Self(Number::Unsigned(8));

    pub fn size(self) -> usize {
        self.0.bits() as usize / 8
    }

    /// Appends the number that `text` spells. Hexadecimal gives the bits, of a float too.
    pub fn parse_into(self, text: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
        let text = text.trim();
        let bits = self.parse(text).ok_or_else(|| format!("`{text}` is not a value of {self}"))?;
        bytes.extend(&bits.to_le_bytes()[..self.size()]);
        Ok(())
    }

    fn parse(self, text: &str) -> Option<u64> {
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            return u64::from_str_radix(digits, 16)
                .ok()
                .filter(|&bits| bits <= treepie_float::low_bits(self.0.bits()));
        }
        match self.0 {
            // Going through an f64 would round twice.
            Number::Float(Format::F32) => text.parse().ok().map(|value: f32| value.to_bits().into()),
            Number::Float(format) => text.parse().ok().map(|value| format.from_f64(value)),
            integer => {
                let (least, most) = integer.integer_range()?;
                text.parse()
                    .ok()
                    .filter(|value| (least..=most).contains(value))
                    .map(|value: i128| value as u64)
            }
        }
    }

    /// The bits of the number that `bytes` start with.
    pub fn bits(self, bytes: &[u8]) -> u64 {
        bytes[..self.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// The value of an integer's bits.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = u64::BITS - self.0.bits();
        match self.0 {
            Number::Signed(_) => ((bits << unused).cast_signed() >> unused).into(),
            _ => bits.into(),
        }
    }

    /// The shortest text that parses back to these bits, NaN's payload aside.
    pub fn format(self, bits: u64) -> String {
        match self.0 {
            Number::Float(Format::F64) => format!("{:?}", f64::from_bits(bits)),
            Number::Float(format) => format!("{:?}", format.to_f64(bits) as f32),
            _ => self.integer(bits).to_string(),
        }
    }
}

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let whole = |number: &Number| matches!(number.bits(), 8 | 16 | 32 | 64);
        name.parse().ok().filter(whole).map(Self).ok_or_else(|| {
            let floats =
                Format::ALL.into_iter().filter(|&format| whole(&Number::Float(format))).map(Format::name);
            format!(
                "unknown type `{name}`; there are i8 to i64, u8 to u64, {}",
                Vec::from_iter(floats).join(", ")
            )
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The contents of a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    /// The last dimension varies fastest.
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn flat(element: Element, bytes: Vec<u8>) -> Self {
        Self { element, shape: vec![bytes.len() / element.size()], bytes }
    }

    /// The bytes, with zeros after them if `size` is that of a vector of three, or of a struct, with its padding.
    pub fn padded_for(&self, size: usize) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        let is_triple =
            self.shape == [3] && bytes.len() == 3 * self.element.size() && size == 4 * self.element.size();
        if is_triple || size == bytes.len().next_multiple_of(self.element.size()) {
            bytes.resize(size, 0);
        }
        bytes
    }

    /// Reads a list such as `f32[1,2,3]`. Nothing if the text does not have that form.
    pub fn from_list(text: &str) -> Option<Result<Self, String>> {
        let (name, values) = text.strip_suffix(']')?.split_once('[')?;
        Some(name.parse().and_then(|element: Element| {
            let mut bytes = Vec::new();
            let mut values = values.trim().split_terminator(',');
            values.try_for_each(|value| element.parse_into(value, &mut bytes))?;
            Ok(Self::flat(element, bytes))
        }))
    }
}

/// The values, with spaces between.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, bytes) in self.bytes.chunks_exact(self.element.size()).enumerate() {
            let space = if index == 0 { "" } else { " " };
            write!(f, "{space}{}", self.element.format(self.element.bits(bytes)))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprinted(list: &str) -> Result<String, String> {
        Array::from_list(list).unwrap().map(|array| array.to_string())
    }

    #[test]
    fn lists_print_as_they_were_written() {
        assert_eq!(reprinted("i8[-128, 127, 0xff]").unwrap(), "-128 127 -1");
        assert_eq!(reprinted("u64[18446744073709551615]").unwrap(), "18446744073709551615");
        assert_eq!(reprinted("f16[1.5,-inf,nan,-0,0x3c00]").unwrap(), "1.5 -inf NaN -0.0 1.0");
        assert_eq!(reprinted("f64[]").unwrap(), "");
    }

    #[test]
    fn an_f32_is_rounded_once() {
        assert_eq!(reprinted("f32[1.00000005960464477539062500001]").unwrap(), "1.0000001");
    }

    #[test]
    fn a_value_outside_its_type_is_refused() {
        assert_eq!(reprinted("u8[256]").unwrap_err(), "`256` is not a value of u8");
        assert_eq!(reprinted("u8[0x100]").unwrap_err(), "`0x100` is not a value of u8");
        assert_eq!(reprinted("i32[1.5]").unwrap_err(), "`1.5` is not a value of i32");
        assert!(reprinted("i7[1]").unwrap_err().starts_with("unknown type `i7`"));
    }
}
