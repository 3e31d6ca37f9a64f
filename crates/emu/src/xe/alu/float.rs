//! Float instructions and conversions.
//!
//! Arithmetic follows `cr0` for rounding and denormals, and gives one quiet NaN whatever its operands'
//! payloads were. Moves, selections by a flag and conversions never flush.

use std::cmp::Ordering;

use treepie_float::{self as soft, Conversion, Format, Number, Rounding, low_bits};
use treepie_xe_isa::{Condition, Inst, Opcode, Type};

use super::{Inputs, Value, operands, picks_first};
use crate::xe::registers::FloatMode;
use crate::xe::{Outcome, illegal};

/// The low bits of an `f` that a `tf32` does not have.
pub const TF32_UNUSED_BITS: u32 = 13;

/// How the elements of `ty` are stored, if they are floats.
pub fn float_format(ty: Type) -> Option<Format> {
    match ty {
        Type::DF => Some(Format::F64),
        Type::F | Type::VF | Type::TF32 => Some(Format::F32),
        Type::HF => Some(Format::F16),
        Type::BF => Some(Format::BF16),
        Type::BF8 => Some(Format::E5M2),
        Type::HF8 => Some(Format::E4M3FN),
        _ => None,
    }
}

/// Whether two values that compare as `order` meet `condition`.
pub fn holds(condition: Condition, order: Option<Ordering>) -> bool {
    match condition {
        Condition::Eq => order.is_some_and(Ordering::is_eq),
        Condition::Ne => order.is_none_or(Ordering::is_ne),
        Condition::Gt => order.is_some_and(Ordering::is_gt),
        Condition::Ge => order.is_some_and(Ordering::is_ge),
        Condition::Lt => order.is_some_and(Ordering::is_lt),
        Condition::Le => order.is_some_and(Ordering::is_le),
        Condition::Unordered => order.is_none(),
        Condition::Overflow => false,
    }
}

/// A source with its modifiers, in its own format.
pub fn source(inputs: &Inputs, index: usize) -> (Format, u64) {
    let src = &inputs.inst.src[index];
    let format = float_format(src.ty).unwrap_or(Format::F32);
    let sign = |wanted: bool| if wanted { format.sign_mask() } else { 0 };
    (format, inputs.bits[index] & !sign(src.abs) ^ sign(src.negate))
}

/// The format that `inst` computes in: `hf` and `df` stand alone, and all others mix with `f`.
fn working_format(inst: &Inst) -> Format {
    match operands(inst) {
        sources if sources.iter().any(|src| src.ty == Type::DF) => Format::F64,
        sources if sources.iter().all(|src| src.ty == Type::HF) => Format::F16,
        _ => Format::F32,
    }
}

/// The sources as arithmetic sees them.
pub fn arithmetic_sources(inputs: &Inputs) -> (Format, [u64; 3]) {
    let format = working_format(inputs.inst);
    let mut sources = [0; 3];
    for (index, widened) in sources.iter_mut().enumerate().take(operands(inputs.inst).len()) {
        let (own, bits) = source(inputs, index);
        let bits = inputs.mode.flush(own, bits);
        *widened = if own == format { bits } else { Conversion::new(own.into(), format.into()).apply(bits) };
    }
    (format, sources)
}

/// What arithmetic stores for the result `bits`.
pub fn arithmetic_result(mode: FloatMode, format: Format, bits: u64) -> u64 {
    format.nan().filter(|_| format.is_nan(bits)).unwrap_or_else(|| mode.flush(format, bits))
}

pub fn evaluate(inputs: &Inputs) -> Outcome<Value> {
    let (inst, rounding) = (inputs.inst, inputs.mode.rounding());
    let moved = |index| {
        let (format, bits) = source(inputs, index);
        Ok(Value::Float(format, bits))
    };
    match inst.opcode {
        Opcode::Mov | Opcode::Movi => return moved(0),
        Opcode::Sel if inst.condition.is_none() => return moved(usize::from(!inputs.predicate)),
        Opcode::Srnd => return round_stochastically(inputs),
        _ => {}
    }
    let (format, [a, b, c]) = arithmetic_sources(inputs);
    let compare = |a, b| format.to_f64(a).partial_cmp(&format.to_f64(b));
    let whole = |rounding| soft::round_to_integral(format, a, rounding);
    let result = match inst.opcode {
        Opcode::Cmpn if format.is_nan(b) => return Ok(Value::Truth(inst.condition != Some(Condition::Ne))),
        Opcode::Cmp | Opcode::Cmpn => return Ok(Value::Truth(picks_first(inputs, compare(a, b)))),
        Opcode::Csel => return moved(usize::from(!picks_first(inputs, compare(c, 0)))),
        Opcode::Sel if format.is_nan(a) => b,
        Opcode::Sel if format.is_nan(b) => a,
        Opcode::Sel if picks_first(inputs, Some(format.to_f64(a).total_cmp(&format.to_f64(b)))) => a,
        Opcode::Sel => b,
        Opcode::Add => soft::add(format, a, b, rounding),
        Opcode::Mul => soft::mul(format, a, b, rounding),
        Opcode::Mad => soft::fma(format, b, c, a, rounding),
        Opcode::Mac => soft::fma(format, a, b, inputs.mode.flush(format, inputs.accumulator), rounding),
        Opcode::Rndu => whole(Rounding::Up),
        Opcode::Rndd => whole(Rounding::Down),
        Opcode::Rnde => whole(Rounding::NearestEven),
        Opcode::Rndz => whole(Rounding::TowardZero),
        Opcode::Frc => {
            let (fraction, one) =
                (soft::sub(format, a, whole(Rounding::Down), rounding), format.from_f64(1.0));
            if fraction == one { one - 1 } else { fraction }
        }
        other => return illegal(format!("`{}` does not take floats", other.name())),
    };
    Ok(Value::Float(format, arithmetic_result(inputs.mode, format, result)))
}

/// `srnd` adds random bits below the destination's last, and then drops them.
fn round_stochastically(inputs: &Inputs) -> Outcome<Value> {
    let (from, bits) = source(inputs, 0);
    let to = match (from, float_format(inputs.inst.dst.ty)) {
        (Format::F32, Some(to @ Format::F16)) | (Format::F16, Some(to @ Format::E5M2)) => to,
        _ => return illegal("`srnd` only narrows f to hf, and hf to bf8"),
    };
    let finite = from.to_f64(bits).is_finite();
    let noisy =
        bits + if finite { inputs.bits[1] & low_bits(from.mantissa_bits() - to.mantissa_bits()) } else { 0 };
    let beyond = from.to_f64(noisy).abs() >= 2f64.powi(to.max_exponent() + 1);
    let rounding = if beyond { Rounding::NearestEven } else { Rounding::TowardZero };
    Ok(Value::Float(to, Conversion::new(from.into(), to.into()).rounded(rounding).apply(noisy)))
}

/// The bits that `inst` stores for `value`, where one of the two types is a float.
pub fn convert(value: Value, inst: &Inst, mode: FloatMode) -> u64 {
    let ty = inst.dst.ty;
    let Some(to) = float_format(ty) else {
        let Value::Float(from, bits) = value else { unreachable!("one of the types is a float") };
        let width = 8 * ty.bytes() as u8;
        let to = if ty.is_signed() { Number::Signed(width) } else { Number::Unsigned(width) };
        return Conversion::new(from.into(), to).saturating().apply(bits);
    };
    let rounding = if to.is_narrow() { Rounding::NearestEven } else { mode.rounding() };
    let from = |number, bits| {
        let conversion = Conversion::new(number, to.into()).rounded(rounding);
        (if inst.saturate && to.is_narrow() { conversion.saturating() } else { conversion }).apply(bits)
    };
    let bits = match value {
        Value::Float(format, bits) if format == to => bits,
        Value::Float(format, bits) => from(format.into(), bits),
        Value::Integer(value) if value < 0 => from(Number::Signed(64), value as u64),
        Value::Integer(value) => from(Number::Unsigned(64), value as u64),
        Value::Truth(truth) => from(Number::Unsigned(1), truth.into()),
    };
    let bits = if ty == Type::TF32 { round_to_tf32(bits) } else { bits };
    match to.to_f64(bits) {
        _ if !inst.saturate || to.is_narrow() => bits,
        value if value >= 1.0 => to.from_f64(1.0),
        value if value > 0.0 => bits,
        _ => 0,
    }
}

fn round_to_tf32(bits: u64) -> u64 {
    let dropped = low_bits(TF32_UNUSED_BITS);
    let bits = soft::flush_denormal(Format::F32, bits);
    let rounded = bits + dropped / 2 + (bits >> TF32_UNUSED_BITS & 1);
    Format::F32.nan().filter(|_| Format::F32.is_nan(bits)).unwrap_or(rounded & !dropped)
}
