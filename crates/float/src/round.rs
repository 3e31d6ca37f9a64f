//! Rounding an exact value to a format: the one place where a result loses bits.

use crate::{Format, Specials};

/// Which neighbour an inexact result takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rounding {
    /// The nearest, and of two the one with an even significand.
    #[default]
    NearestEven,
    /// The nearest, and of two the one farther from zero.
    NearestAway,
    /// The one nearer to zero.
    TowardZero,
    /// The greater.
    Up,
    /// The lesser.
    Down,
}

impl Rounding {
    /// Every mode.
    pub const ALL: [Rounding; 5] =
        [Rounding::NearestEven, Rounding::NearestAway, Rounding::TowardZero, Rounding::Up, Rounding::Down];

    /// Whether the mode only ever drops bits from a magnitude of this sign.
    #[inline]
    pub const fn truncates(self, negative: bool) -> bool {
        matches!((self, negative), (Rounding::TowardZero, _) | (Rounding::Up, true) | (Rounding::Down, false))
    }
}

/// What a finite value beyond a float format's range becomes, when the conversion does not saturate.
///
/// The rules differ only in the directed modes. A format without infinity gives NaN in its place,
/// and one without NaN too gives its largest number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Overflow {
    /// IEEE 754's rule: infinity, but the largest number if the mode rounds this sign toward zero.
    #[default]
    Ieee,
    /// LLVM's rule: round the significand, then test the range, so every mode can give infinity.
    Infinity,
}

impl Overflow {
    /// Both rules.
    pub const ALL: [Overflow; 2] = [Overflow::Ieee, Overflow::Infinity];
}

/// The number `significand * 2^exponent`, with a sign.
///
/// An operation whose result does not fit sets the lowest bit for all that it dropped, and keeps at
/// least two bits more than any format, so that the stand-in rounds as the true result would.
#[derive(Clone, Copy)]
pub(crate) struct Exact {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Exact {
    /// The power of two of the leading bit of a number that is not zero.
    #[inline]
    pub fn top(self) -> i32 {
        self.exponent + 127 - self.significand.leading_zeros() as i32
    }

    /// The magnitude as a rounded count of steps of `2^step`. The count must fit.
    #[inline]
    pub fn steps(self, step: i32, rounding: Rounding) -> u128 {
        if self.exponent >= step {
            return self.significand << (self.exponent - step);
        }
        // Significands stay below 2^127, so any longer shift rounds like one of 128.
        let shift = (step - self.exponent).min(128) as u32;
        let kept = self.significand.unbounded_shr(shift);
        let dropped = self.significand << (128 - shift);
        const HALF: u128 = 1 << 127;
        let up = match rounding {
            Rounding::NearestEven => dropped > HALF - (kept & 1),
            Rounding::NearestAway => dropped >= HALF,
            directed => dropped != 0 && !directed.truncates(self.negative),
        };
        kept + u128::from(up)
    }
}

/// What a code stands for.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Finite(Exact),
    Infinite {
        negative: bool,
    },
    /// The payload starts at the top bit.
    Nan {
        negative: bool,
        payload: u64,
    },
}

/// A format, and the rules by which a value enters it.
#[derive(Clone, Copy)]
pub(crate) struct Rounder {
    pub format: Format,
    pub rounding: Rounding,
    pub saturate: bool,
    pub overflow: Overflow,
}

impl Rounder {
    /// The code of a value.
    #[inline]
    pub fn pack(self, value: Value) -> u64 {
        match value {
            Value::Finite(exact) => self.finite(exact),
            Value::Infinite { negative } if negative && self.format.sign_mask() == 0 => self.below_range(),
            Value::Infinite { negative } => self.sign(negative) | self.beyond_range(),
            Value::Nan { negative, payload } => {
                let format = self.format;
                let payload = if format.is_narrow() { 0 } else { payload >> (64 - format.mantissa_bits()) };
                self.sign(negative) | format.nan().unwrap_or(format.largest()) | payload
            }
        }
    }

    #[inline]
    fn finite(self, exact: Exact) -> u64 {
        let format = self.format;
        if !format.has_zero() && (exact.negative || exact.significand == 0) {
            return self.below_range();
        }
        let magnitude = if exact.significand == 0 { 0 } else { self.magnitude(exact) };
        if magnitude == 0 && format.specials() == Specials::NanNegativeZero {
            return 0;
        }
        self.sign(exact.negative) | magnitude
    }

    /// The code, without its sign, of a number that is not zero.
    #[inline]
    fn magnitude(self, exact: Exact) -> u64 {
        let format = self.format;
        let binade = exact.top().max(format.min_exponent());
        if binade <= format.max_exponent() {
            // The implicit one, and any carry out of the mantissa, add to the exponent field.
            let steps = exact.steps(binade - format.mantissa_bits() as i32, self.rounding) as i64;
            let code =
                ((i64::from(binade + format.bias() - 1) << format.mantissa_bits()) + steps).max(0) as u64;
            if code <= format.largest() {
                return code;
            }
        }
        if self.overflow == Overflow::Ieee && self.rounding.truncates(exact.negative) {
            format.largest()
        } else {
            self.beyond_range()
        }
    }

    fn beyond_range(self) -> u64 {
        let format = self.format;
        format.infinity().or(format.nan()).filter(|_| !self.saturate).unwrap_or(format.largest())
    }

    /// The code of zero or a negative number in a format that has only positive ones.
    fn below_range(self) -> u64 {
        self.format.nan().filter(|_| !self.saturate).unwrap_or(0)
    }

    #[inline]
    fn sign(self, negative: bool) -> u64 {
        if negative { self.format.sign_mask() } else { 0 }
    }
}
