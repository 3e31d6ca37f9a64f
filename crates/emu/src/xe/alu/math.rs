//! The `math` functions, which hardware only approximates.
//!
//! By default the result is the nearest float. With a seed it is off by up to the hardware's error.

use treepie_float::{Approximation, Format};
use treepie_xe_isa::MathFunction;

use super::float::{arithmetic_result, arithmetic_sources};
use super::{Inputs, Value};
use crate::xe::{Outcome, illegal};

/// The value of `function`, good to far more bits than an `f` has.
#[inline]
pub fn approximate(function: MathFunction, x: f64) -> f64 {
    match function {
        MathFunction::Inv | MathFunction::Invm => x.recip(),
        MathFunction::Sqrt => x.sqrt(),
        MathFunction::Rsqrt | MathFunction::Rsqrtm => x.sqrt().recip(),
        MathFunction::Log => libm::log2(x),
        MathFunction::Exp => libm::exp2(x),
        MathFunction::Sin => libm::sin(x),
        MathFunction::Cos => libm::cos(x),
    }
}

pub fn evaluate(inputs: &Inputs, function: MathFunction, disturb: Option<u64>) -> Outcome<Value> {
    let (format, [operand, ..]) = arithmetic_sources(inputs);
    if format == Format::F64 {
        return illegal("this `math` function does not take df");
    }
    let exact = |x| approximate(function, x);
    let bits = match disturb {
        Some(seed) => approximation(function).disturbed(format, operand, seed, exact),
        None => format.from_f64(exact(format.to_f64(operand))),
    };
    Ok(Value::Float(format, arithmetic_result(inputs.mode, format, bits)))
}

fn approximation(function: MathFunction) -> Approximation {
    match function {
        MathFunction::Inv | MathFunction::Invm => Approximation::Rcp,
        MathFunction::Sqrt => Approximation::Sqrt,
        MathFunction::Rsqrt | MathFunction::Rsqrtm => Approximation::Rsqrt,
        MathFunction::Log => Approximation::Log2,
        MathFunction::Exp => Approximation::Exp2,
        MathFunction::Sin => Approximation::Sin,
        MathFunction::Cos => Approximation::Cos,
    }
}
