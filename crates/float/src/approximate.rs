//! The functions that hardware approximates, and a model of how far off it may be.
//!
//! No vendor defines their bits, so code that uses them must hold with any result that this model can give.

use crate::{Format, flush_denormal};

/// A function that GPUs compute with one approximate instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approximation {
    Rcp,
    Sqrt,
    Rsqrt,
    Exp2,
    Log2,
    /// Of radians.
    Sin,
    /// Of radians.
    Cos,
}

/// The absolute error of a logarithm between 1/2 and 2: the bound of Vulkan, whose `log2` is this instruction.
const LOG_NEAR_ONE: f64 = 1.0 / (1 << 21) as f64;
/// The absolute error of a sine or cosine, likewise.
const CIRCULAR: f64 = 1.0 / (1 << 11) as f64;

impl Approximation {
    /// A wrong but permitted result for `operand`, given the function itself. The same seed and operand always give
    /// the same result.
    ///
    /// It is the nearest float or a neighbour, or is off by the absolute error where the function has one.
    /// A reciprocal is within 1 ULP of the truth: both vendors build OpenCL's division of 2.5 ULP on that.
    /// 32-bit denormals are flushed. Zeros, infinities, NaNs and exact results at powers of two stay exact.
    pub fn disturbed(self, format: Format, operand: u64, seed: u64, function: impl Fn(f64) -> f64) -> u64 {
        let flush = |bits| if format == Format::F32 { flush_denormal(format, bits) } else { bits };
        let x = format.to_f64(flush(operand));
        let exact = function(x);
        let nearest = format.from_f64(exact);
        let magnitude = nearest & format.magnitude_mask();
        let is_round = |value: f64| value.to_bits().trailing_zeros() >= Format::F64.mantissa_bits();
        let is_exact = format.to_f64(nearest) == exact && (is_round(x) || is_round(exact));
        if is_exact || magnitude == 0 || magnitude >= format.largest() {
            return flush(nearest);
        }
        let direction = (mix(seed ^ mix(operand)) % 3) as i64 - 1;
        // Rounding must not carry the result past the bound.
        let off_by = |bound: f64| format.from_f64(exact + direction as f64 * bound * 0.875);
        flush(match self {
            Self::Log2 if (0.5..2.0).contains(&x) && format == Format::F32 => off_by(LOG_NEAR_ONE),
            Self::Sin | Self::Cos => off_by(CIRCULAR),
            Self::Rcp if direction == 0 => nearest,
            Self::Rcp if format.to_f64(nearest).abs() < exact.abs() => nearest + 1,
            Self::Rcp => nearest - 1,
            _ => nearest.wrapping_add_signed(direction),
        })
    }
}

/// Spreads every bit over the word, by multiplying with 2^64 over the golden ratio.
fn mix(word: u64) -> u64 {
    let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_the_nearest_float_or_a_neighbour() {
        let results = |kind: Approximation, function: fn(f64) -> f64, x: f32| {
            let result = |seed| kind.disturbed(Format::F32, x.to_bits().into(), seed, function);
            Vec::from_iter((0..40).map(result).collect::<std::collections::BTreeSet<_>>())
        };
        assert_eq!(results(Approximation::Sqrt, f64::sqrt, 2.0), [0x3fb5_04f2, 0x3fb5_04f3, 0x3fb5_04f4]);
        let reciprocals = |x| results(Approximation::Rcp, f64::recip, x);
        assert_eq!(reciprocals(3.0), [0x3eaa_aaaa, 0x3eaa_aaab]);
        assert_eq!(reciprocals(4.0), [0.25f32.to_bits().into()]);
        assert_eq!(reciprocals(3e38), [0]);
    }
}
