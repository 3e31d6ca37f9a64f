//! Compares a buffer with what a script expects of it, by Amber's rules.

use std::fmt;
use std::str::FromStr;

use treepie_float::{Format, Number};

use super::layout::{Layout, Scalar};
use super::script::{Buffer, Parsed};

/// How far apart two floats may be and still count as equal.
pub const DEFAULT_TOLERANCE: Tolerance = Tolerance::Percent(1e-6);

pub struct Expectation {
    pub layout: Layout,
    /// In bytes.
    pub offset: usize,
    pub relation: Relation,
    pub values: Vec<Scalar>,
}

#[derive(Clone, Copy)]
pub enum Relation {
    Equal,
    NotEqual,
    Near(Tolerance),
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    Absolute(f64),
    /// Of the expected value.
    Percent(f64),
}

impl Relation {
    /// Each with its words in AmberScript and in VkScript.
    const SPELLINGS: [(Self, [&str; 2]); 6] = [
        (Self::Equal, ["EQ", "=="]),
        (Self::NotEqual, ["NE", "!="]),
        (Self::Less, ["LT", "<"]),
        (Self::LessOrEqual, ["LE", "<="]),
        (Self::Greater, ["GT", ">"]),
        (Self::GreaterOrEqual, ["GE", ">="]),
    ];

    fn holds(self, actual: Scalar, expected: Scalar) -> bool {
        match (self, actual) {
            (Self::Equal, Scalar::Integer(_)) => actual == expected,
            (Self::Equal, _) => Self::Near(DEFAULT_TOLERANCE).holds(actual, expected),
            (Self::NotEqual, _) => !Self::Equal.holds(actual, expected),
            (Self::Near(tolerance), _) => tolerance.allows(actual.float(), expected.float()),
            (Self::Less, _) => actual < expected,
            (Self::LessOrEqual, _) => actual <= expected,
            (Self::Greater, _) => actual > expected,
            (Self::GreaterOrEqual, _) => actual >= expected,
        }
    }
}

impl FromStr for Relation {
    type Err = String;

    fn from_str(word: &str) -> Parsed<Self> {
        let found = Self::SPELLINGS.iter().find(|(_, words)| words.contains(&word));
        found.map(|row| row.0).ok_or_else(|| format!("`{word}` is not a comparison of buffer values"))
    }
}

/// The words that go before the expected value.
impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equal => Ok(()),
            Self::NotEqual => write!(f, "anything but "),
            Self::Near(Tolerance::Absolute(limit)) => write!(f, "within {limit} of "),
            Self::Near(Tolerance::Percent(limit)) => write!(f, "within {limit}% of "),
            Self::Less => write!(f, "less than "),
            Self::LessOrEqual => write!(f, "at most "),
            Self::Greater => write!(f, "more than "),
            Self::GreaterOrEqual => write!(f, "at least "),
        }
    }
}

impl Tolerance {
    fn allows(self, actual: f64, expected: f64) -> bool {
        let limit = match self {
            Self::Absolute(limit) => limit,
            Self::Percent(percent) => percent / 100.0 * expected.abs(),
        };
        let both_nan = actual.is_nan() && expected.is_nan();
        actual == expected || both_nan || (expected.is_finite() && (actual - expected).abs() <= limit)
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(word: &str) -> Parsed<Self> {
        let limit = word.trim_end_matches('%').parse::<Scalar>()?.float();
        Ok(if word.ends_with('%') { Self::Percent(limit) } else { Self::Absolute(limit) })
    }
}

impl Expectation {
    pub fn check(&self, buffer: &Buffer) -> Parsed {
        let mut wrong = Vec::new();
        for (index, &written) in self.values.iter().enumerate() {
            let (at, element) = self.layout.place(index);
            let at = self.offset + at;
            let outside = || {
                format!(
                    "buffer `{}` has {} bytes, so nothing is at byte {at}",
                    buffer.name,
                    buffer.bytes.len()
                )
            };
            let bytes = buffer.bytes.get(at..at + element.size()).ok_or_else(outside)?;
            let actual = Scalar::from_bits(element, element.bits(bytes));
            let expected = match element.0 {
                // A half is compared as the float that it widens to.
                Number::Float(Format::F16) => Scalar::Float((written.float() as f32).into()),
                Number::Float(_) => Scalar::from_bits(element, written.bits(element)),
                _ if written.float().fract() != 0.0 => {
                    return Err(format!(
                        "{written} is not an integer, as the values of `{}` are",
                        buffer.name
                    ));
                }
                _ => Scalar::from_bits(element, written.bits(element)),
            };
            if !self.relation.holds(actual, expected) {
                wrong.push((at, actual, expected));
            }
        }
        report(buffer, &self.layout, self.relation, wrong.into_iter())
    }
}

/// Describes the first of the offsets, actual and expected values that do not agree.
fn report(
    buffer: &Buffer,
    layout: &Layout,
    relation: Relation,
    mut wrong: impl Iterator<Item = (usize, Scalar, Scalar)>,
) -> Parsed {
    let Some((at, actual, expected)) = wrong.next() else { return Ok(()) };
    let (name, index) = (&buffer.name, at / layout.stride);
    let others = match wrong.count() {
        0 => String::new(),
        more => format!(", and {more} more differ"),
    };
    Err(format!(
        "buffer `{name}`, index {index} (byte {at}): expected {relation}{expected}, actual {actual}{others}"
    ))
}

pub fn compare(actual: &Buffer, expected: &Buffer, error_limit: Option<f64>) -> Parsed {
    let names = format!("buffers `{}` and `{}`", actual.name, expected.name);
    if actual.layout != expected.layout || actual.bytes.len() != expected.bytes.len() {
        return Err(format!("{names} differ in type or size"));
    }
    let layout = &actual.layout;
    let pairs = layout.values(&actual.bytes).zip(layout.values(&expected.bytes));
    if let Some(limit) = error_limit {
        let squares = pairs.map(|((_, a), (_, b))| (a.float() - b.float()).powi(2));
        let (sum, count) = squares.fold((0.0, 0usize), |(sum, count), square| (sum + square, count + 1));
        let error = (sum / count.max(1) as f64).sqrt();
        return if error <= limit {
            Ok(())
        } else {
            Err(format!("{names} differ by an RMS error of {error}, over {limit}"))
        };
    }
    let differs = |index: usize| {
        let (at, element) = layout.place(index);
        element.bits(&actual.bytes[at..]) != element.bits(&expected.bytes[at..])
    };
    let wrong =
        pairs.enumerate().filter(|&(index, _)| differs(index)).map(|(_, ((at, a), (_, b)))| (at, a, b));
    report(actual, layout, Relation::Equal, wrong)?;
    if actual.bytes == expected.bytes { Ok(()) } else { Err(format!("{names} differ between their values")) }
}
