//! The text of formats, modes and conversions, in both directions.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{Conversion, Format, Number, Overflow, Rounding};

/// A name that is not known. The message lists the ones that are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl ParseError {
    fn unknown(what: &str, text: &str, valid: impl IntoIterator<Item = &'static str>) -> ParseError {
        let valid = Vec::from_iter(valid).join(", ");
        ParseError(format!("unknown {what} `{text}`; expected one of: {valid}"))
    }
}

impl Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

impl Rounding {
    /// The name in Treepie's text: OpenCL's suffix, and `rta` for the mode that OpenCL lacks.
    pub const fn name(self) -> &'static str {
        match self {
            Rounding::NearestEven => "rte",
            Rounding::NearestAway => "rta",
            Rounding::TowardZero => "rtz",
            Rounding::Up => "rtp",
            Rounding::Down => "rtn",
        }
    }
}

impl Overflow {
    /// The name in Treepie's text.
    pub const fn name(self) -> &'static str {
        match self {
            Overflow::Ieee => "ieee",
            Overflow::Infinity => "inf",
        }
    }
}

const SATURATE: &str = "sat";

macro_rules! named {
    ($($type:ident: $what:literal),*) => {$(
        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<$type, ParseError> {
                let found = $type::ALL.into_iter().find(|item| item.name() == text);
                found.ok_or_else(|| ParseError::unknown($what, text, $type::ALL.map($type::name)))
            }
        }
    )*};
}

named!(Format: "float format", Rounding: "rounding mode", Overflow: "overflow rule");

/// A format's name, `i32` for a signed integer, or `u32`.
impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Float(format) => format.fmt(f),
            Number::Signed(bits) => write!(f, "i{bits}"),
            Number::Unsigned(bits) => write!(f, "u{bits}"),
        }
    }
}

impl FromStr for Number {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Number, ParseError> {
        let width = |prefix| text.strip_prefix(prefix)?.parse().ok().filter(|bits| (1..=64).contains(bits));
        let float = text.parse().ok().map(Number::Float);
        float.or(width('i').map(Number::Signed)).or(width('u').map(Number::Unsigned)).ok_or_else(|| {
            let valid = ["i1 to i64", "u1 to u64"].into_iter().chain(Format::ALL.map(Format::name));
            ParseError::unknown("number type", text, valid)
        })
    }
}

/// `FROM.TO`, then whatever differs from [`Conversion::new`], as in `f32.e5m2.rtz.sat.inf`.
impl Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = Conversion::new(self.from, self.to);
        write!(f, "{}.{}", self.from, self.to)?;
        if self.rounding != plain.rounding {
            write!(f, ".{}", self.rounding)?;
        }
        if self.saturate {
            write!(f, ".{SATURATE}")?;
        }
        if self.overflow != plain.overflow {
            write!(f, ".{}", self.overflow)?;
        }
        Ok(())
    }
}

impl FromStr for Conversion {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Conversion, ParseError> {
        let mut words = text.split('.');
        let (Some(from), Some(to)) = (words.next(), words.next()) else {
            return Err(ParseError(format!(
                "`{text}` is not a conversion; expected FROM.TO, as in `f32.f16`"
            )));
        };
        let mut conversion = Conversion::new(from.parse()?, to.parse()?);
        for word in words {
            if word == SATURATE {
                conversion.saturate = true;
            } else if let Ok(rounding) = word.parse() {
                conversion.rounding = rounding;
            } else if let Ok(overflow) = word.parse() {
                conversion.overflow = overflow;
            } else {
                let roundings = Rounding::ALL.map(Rounding::name).into_iter();
                let valid = roundings.chain([SATURATE]).chain(Overflow::ALL.map(Overflow::name));
                return Err(ParseError::unknown("conversion mode", word, valid));
            }
        }
        Ok(conversion)
    }
}
