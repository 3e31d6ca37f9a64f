//! Every kind of conversion, and the operands on which one can go wrong: what all sweeps share.

use crate::{Conversion, Format, Number, Overflow, Rounding, low_bits};

/// A format of at most this many bits is small enough to list code by code.
const LISTED_BITS: u32 = 16;

impl Number {
    /// Every format, and the integers of 8, 16, 32 and 64 bits.
    pub fn all() -> impl Iterator<Item = Number> + Clone {
        let integers =
            [8, 16, 32, 64].into_iter().flat_map(|bits| [Number::Signed(bits), Number::Unsigned(bits)]);
        Format::ALL.map(Number::Float).into_iter().chain(integers)
    }
}

impl Conversion {
    /// Every distinct mode of conversion between two types.
    pub fn modes(from: Number, to: Number) -> impl Iterator<Item = Conversion> {
        let rounds = from.format().or(to.format()).is_some();
        let plain = Conversion::new(from, to);
        let roundings =
            Rounding::ALL.into_iter().filter(move |&rounding| rounds || rounding == plain.rounding);
        roundings.flat_map(move |rounding| {
            let rounded = plain.rounded(rounding);
            let directed = to.format().is_some() && (rounding.truncates(false) || rounding.truncates(true));
            let unbounded = directed.then_some(Conversion { overflow: Overflow::Infinity, ..rounded });
            [rounded, rounded.saturating()].into_iter().chain(unbounded)
        })
    }

    /// The operands that test this conversion in any mode, in order.
    ///
    /// From 16 bits or fewer, that is all of them. From a wider type it is the special values, and each
    /// result and midpoint between results with its neighbours, in both signs. Where the results are too
    /// many, it takes those at the start, the middle and the end of each binade.
    pub fn edge_cases(self) -> Vec<u64> {
        let width = self.from.bits();
        if width <= LISTED_BITS {
            return (0..1 << width).collect();
        }
        let mut centres = match (self.from, self.to) {
            (Number::Float(from), Number::Float(to)) => {
                Vec::from_iter(boundaries(to).map(|x| from.from_f64(x)))
            }
            (Number::Float(from), _) => {
                let integers = integer_boundaries(from.mantissa_bits()).map(|x| x as f64);
                Vec::from_iter(integers.flat_map(|x| [x, x + 0.5]).map(|x| from.from_f64(x)))
            }
            (_, Number::Float(to)) => {
                boundaries(to).map(|x| x as u64).chain(integer_boundaries(to.mantissa_bits())).collect()
            }
            _ => integer_boundaries(0).collect(),
        };
        if let Number::Float(from) = self.from {
            centres.extend(some_codes(from).chain(from.infinity()).chain(from.nan()));
        }
        let negate =
            |bits: u64| self.from.format().map_or(bits.wrapping_neg(), |from| bits ^ from.sign_mask());
        let near = centres.into_iter().flat_map(|bits| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)]);
        let mut cases =
            Vec::from_iter(near.flat_map(|bits| [bits, negate(bits)]).map(|x| x & low_bits(width)));
        cases.sort_unstable();
        cases.dedup();
        cases
    }
}

/// The codes at the start, the middle and the end of each binade.
fn some_codes(format: Format) -> impl Iterator<Item = u64> {
    let binade = 1 << format.mantissa_bits();
    let starts = (0..=format.largest() / binade).map(move |exponent| exponent * binade);
    starts.flat_map(move |start| [0, 1, binade / 2, binade - 1].map(|mantissa| start + mantissa))
}

/// The positive numbers of a format and the midpoints between them, to one step beyond the largest.
fn boundaries(format: Format) -> impl Iterator<Item = f64> {
    let codes = match format.bits() {
        ..=LISTED_BITS => Vec::from_iter(0..=format.largest()),
        _ => some_codes(format).collect(),
    };
    codes.into_iter().flat_map(move |code| {
        let binade = ((code >> format.mantissa_bits()) as i32 - format.bias()).max(format.min_exponent());
        let step = 2f64.powi(binade - format.mantissa_bits() as i32);
        [0.0, 0.5, 1.0].map(|steps| format.to_f64(code) + steps * step)
    })
}

/// Small integers, and around each power of two the steps and half steps of a float's mantissa.
fn integer_boundaries(mantissa_bits: u32) -> impl Iterator<Item = u64> {
    let around = (0..u64::BITS).flat_map(move |power| {
        let half_step = 1i64 << power.saturating_sub(mantissa_bits + 2);
        (-4..=6).map(move |count: i64| (1u64 << power).wrapping_add_signed(count.wrapping_mul(half_step)))
    });
    let top = (1..=4).map(move |count: u64| (count << (u64::BITS - 2 - mantissa_bits)).wrapping_neg());
    (0..=256).chain(around).chain(top)
}
