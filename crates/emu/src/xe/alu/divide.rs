//! The steps of exact division and square root: `math.invm`, `math.rsqtm` and `madm`.
//!
//! Their operands have more exponent range than a general register holds. Here the register keeps
//! a number near 1, and the `mme` register the power of two that scales it.

use treepie_float::{self as soft, Format, Rounding};
use treepie_xe_isa::{Detail, MathFunction};

use super::float::{arithmetic_result, arithmetic_sources};
use super::{Inputs, Outputs};
use crate::xe::{Outcome, illegal};

/// A term this many powers of two below the other only decides which way their sum rounds.
const NEGLIGIBLE: i32 = 120;

/// `significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Scaled {
    significand: u64,
    exponent: i32,
    /// It is finite and not zero, and the significand's size is from 1/2 to 1.
    regular: bool,
}

impl Scaled {
    fn new(format: Format, bits: u64, exponent: i32) -> Self {
        let value = format.to_f64(bits);
        if value == 0.0 || !value.is_finite() {
            return Self { significand: bits, exponent: 0, regular: false };
        }
        let (fraction, power) = libm::frexp(value);
        Self { significand: format.from_f64(fraction), exponent: exponent + power, regular: true }
    }
}

pub fn evaluate(inputs: &Inputs) -> Outcome<Outputs> {
    let (inst, mode) = (inputs.inst, inputs.mode);
    let (format, bits) = arithmetic_sources(inputs);
    if format == Format::F16 || super::float_format(inst.dst.ty) != Some(format) {
        return illegal("the steps of a division work on f or on df throughout");
    }
    let [a, b, c] = [0, 1, 2].map(|index| Scaled::new(format, bits[index], inputs.exponents[index]));
    let (one, nearest) = (format.from_f64(1.0), Rounding::NearestEven);
    // A final result needs no more steps.
    let (result, exponent, is_final) = match inst.detail {
        Detail::Math(MathFunction::Invm) if a.regular && b.regular => {
            (soft::div(format, one, b.significand, nearest), -b.exponent, false)
        }
        Detail::Math(MathFunction::Invm) => {
            (soft::div(format, a.significand, b.significand, nearest), 0, true)
        }
        Detail::Math(_) if a.regular && format.to_f64(a.significand) > 0.0 => {
            let square = format.to_f64(a.significand) * f64::from(1 + a.exponent.rem_euclid(2));
            (format.from_f64(square.sqrt().recip()), -a.exponent.div_euclid(2), false)
        }
        // The early result is that of the whole sequence: the root, and not its reciprocal.
        Detail::Math(_) => (soft::sqrt(format, a.significand, nearest), 0, true),
        _ if inst.dst.mme.is_some() => {
            let (sum, exponent) = multiply_add(format, [a, b, c], mode.rounding());
            (sum, exponent, false)
        }
        _ => (last_step(format, [a, b, c], mode.rounding()), 0, false),
    };
    let result =
        if inst.dst.mme.is_some() { result } else { soft::ldexp(format, result, exponent, mode.rounding()) };
    Ok(Outputs {
        bits: arithmetic_result(mode, format, result),
        flag: is_final,
        exponent,
        ..Outputs::default()
    })
}

/// `a + b * c`, as a number and a power of two.
fn multiply_add(format: Format, [a, b, c]: [Scaled; 3], rounding: Rounding) -> (u64, i32) {
    let product = b.exponent + c.exponent;
    let top = match (a.regular, b.regular && c.regular) {
        (true, true) => a.exponent.max(product),
        (true, false) => a.exponent,
        (false, _) => product,
    };
    let aligned =
        |bits, exponent: i32| soft::ldexp(format, bits, (exponent - top).clamp(-NEGLIGIBLE, 0), rounding);
    let (addend, factor) = (aligned(a.significand, a.exponent), aligned(b.significand, product));
    (soft::fma(format, factor, c.significand, addend, rounding), top)
}

/// `a + b * c` as an ordinary float, rounded only once even where it is denormal.
fn last_step(format: Format, operands: [Scaled; 3], rounding: Rounding) -> u64 {
    let sum = |rounding| multiply_add(format, operands, rounding).0;
    let (truncated, exponent) = multiply_add(format, operands, Rounding::TowardZero);
    let denormal = Scaled::new(format, truncated, exponent).exponent <= format.min_exponent();
    if rounding == Rounding::NearestEven && denormal && sum(Rounding::Up) != sum(Rounding::Down) {
        // The true sum lies just beyond the truncated one, so what looks like a tie is not one.
        return soft::ldexp(format, truncated, exponent, Rounding::NearestAway);
    }
    soft::ldexp(format, sum(rounding), exponent, rounding)
}
