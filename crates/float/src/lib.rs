//! Number formats as data, exact conversion between any two, and correctly rounded arithmetic.
//!
//! This crate is internal to Treepie and has no stable interface.
//!
//! A value travels as its bit pattern in the low bits of a `u64`. Higher bits of an operand are
//! ignored, and those of a result are zero. Nothing here flushes denormals unless it is asked to.

mod approximate;
mod arithmetic;
mod conversion;
mod edges;
mod format;
mod names;
mod round;

pub use approximate::Approximation;
pub use arithmetic::{add, div, flush_denormal, fma, ldexp, mul, round_to_integral, sqrt, sub};
pub use conversion::{Conversion, Number};
pub use format::{Format, Specials};
pub use names::ParseError;
pub use round::{Overflow, Rounding};

/// The `count` lowest bits set, for a `count` of 0 to 64.
pub const fn low_bits(count: u32) -> u64 {
    ((1u128 << count) - 1) as u64
}
