//! The meaning of every arithmetic instruction, a lane at a time: operands, masks, flags and conversions.

mod divide;
mod dpas;
mod float;
mod integer;
mod math;
mod undefined;

pub use dpas::{matrix_operands, multiply_matrices};
pub use float::{float_format, holds};
pub use math::approximate;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use treepie_float::{Format, low_bits};
use treepie_xe_isa::{Condition, Detail, Inst, Opcode, Place, Reg, Src, Type};

use super::registers::{ACCUMULATOR_TOPS, ACCUMULATORS, Elements, FloatMode, GRF, Registers};
use super::thread::Thread;
use super::{LANES, Outcome, blame, each_lane, illegal};

/// A number before it takes the destination's type.
#[derive(Clone, Copy)]
enum Value {
    Integer(i128),
    Float(Format, u64),
    /// All bits set, or none.
    Truth(bool),
}

/// What one lane of an instruction works on.
struct Inputs<'a> {
    inst: &'a Inst,
    mode: FloatMode,
    /// The sources' bits, before any modifier.
    bits: [u64; 3],
    /// The power of two that each source's `mme` register adds.
    exponents: [i32; 3],
    /// The element of the accumulator that the instruction reads without naming it, with its top.
    accumulator: u64,
    predicate: bool,
}

/// What one lane of an instruction leaves behind.
#[derive(Clone, Copy, Default)]
struct Outputs {
    bits: u64,
    flag: bool,
    /// All 64 bits of a product or carry for the accumulator.
    accumulator: u64,
    exponent: i32,
}

/// The lanes that `inst` computes. The predicate of a `sel` picks a source, and disables no lane.
pub fn written_lanes(inst: &Inst, registers: &Registers) -> u32 {
    if inst.opcode == Opcode::Sel { registers.unmasked(inst) } else { registers.enabled(inst) }
}

/// The sources that hold values. The second of a `movi` only helps the hardware to find the first.
fn operands(inst: &Inst) -> &[Src] {
    if inst.opcode == Opcode::Movi { &inst.src[..1] } else { inst.sources() }
}

pub fn execute(thread: &mut Thread, inst: &Inst, disturb: Option<u64>) -> Outcome {
    let lanes = written_lanes(inst, &thread.registers);
    let predicates = thread.registers.predicated(inst);
    let on_floats = check_types(inst)?;
    let mut results = [Outputs::default(); LANES];
    let mut places = [None; LANES];
    let in_lane = |lane| move |stop: Box<super::Stop>| blame(lane, stop.kind);
    for lane in each_lane(lanes) {
        let inputs = read(thread, inst, lane, predicates >> lane & 1 != 0).map_err(in_lane(lane))?;
        results[lane as usize] = match inst.detail {
            _ if inst.is_macro() => divide::evaluate(&inputs)?,
            Detail::Math(function) => finish(&inputs, math::evaluate(&inputs, function, disturb)?),
            _ if on_floats => finish(&inputs, float::evaluate(&inputs)?),
            _ => integer::evaluate(&inputs)?,
        };
        let place = Elements::from(&inst.dst).locate(lane, &thread.registers, thread.resources);
        places[lane as usize] = place.map_err(in_lane(lane))?;
    }
    if thread.undefined.is_some() {
        undefined::propagate(thread, inst)?;
    }
    let mut flags = 0;
    for lane in each_lane(lanes) {
        let outputs = results[lane as usize];
        write(thread, inst, lane, places[lane as usize], outputs);
        flags |= u32::from(outputs.flag) << lane;
    }
    if inst.writes_flag() {
        thread.registers.set_flag(inst, lanes, flags);
    }
    Ok(())
}

/// Returns whether the sources are floats.
fn check_types(inst: &Inst) -> Outcome<bool> {
    let on_floats = inst.src[0].ty.is_float();
    if operands(inst).iter().any(|src| src.ty.is_float() != on_floats) {
        return illegal("the sources mix integers and floats");
    }
    if !(if on_floats { inst.opcode.takes_floats() } else { inst.opcode.takes_integers() }) {
        return illegal(format!("`{}` does not take sources of this type", inst.opcode.name()));
    }
    Ok(on_floats)
}

/// The element of the accumulator that `lane` uses without naming it: it lines up with the destination.
pub fn implicit_accumulator(inst: &Inst, lane: u32) -> usize {
    let start = match inst.dst.place {
        Place::Direct { byte, .. } => usize::from(byte),
        _ => 0,
    };
    let offset = start + (lane * u32::from(inst.dst.stride) * inst.dst.ty.bytes()) as usize;
    ACCUMULATORS + offset % (4 * GRF)
}

/// The upper half of the accumulator's dword at `at`.
pub fn accumulator_top(at: usize) -> usize {
    at - ACCUMULATORS + ACCUMULATOR_TOPS
}

/// Whether `inst` starts or continues a product that has 64 bits in the accumulator that it names.
pub fn keeps_whole_product(inst: &Inst) -> bool {
    matches!(inst.dst.place.reg(), Some(Reg::Acc(_)))
        && matches!(inst.opcode, Opcode::Mul | Opcode::Mac)
        && matches!(inst.dst.ty, Type::D | Type::UD)
}

fn read<'a>(thread: &Thread, inst: &'a Inst, lane: u32, predicate: bool) -> Outcome<Inputs<'a>> {
    let registers = &thread.registers;
    let mut inputs =
        Inputs { inst, mode: registers.mode(), bits: [0; 3], exponents: [0; 3], accumulator: 0, predicate };
    for (index, src) in operands(inst).iter().enumerate() {
        inputs.bits[index] = match (src.place, Elements::from(src).locate(lane, registers, thread.resources)?)
        {
            (Place::Immediate(bits), _) => immediate(bits, src.ty, lane),
            (_, Some(at)) => registers.get(at, src.ty.bytes()),
            (_, None) => 0,
        };
        inputs.exponents[index] =
            src.mme.map_or(0, |mme| thread.exponents[usize::from(mme) % 8][lane as usize].into());
    }
    if inst.opcode.reads_accumulator() {
        let at = implicit_accumulator(inst, lane);
        inputs.accumulator = match inst.dst.ty {
            Type::D | Type::UD => registers.get(at, 4) | registers.get(accumulator_top(at), 4) << 32,
            ty => registers.get(at, ty.bytes()),
        };
    }
    Ok(inputs)
}

fn write(thread: &mut Thread, inst: &Inst, lane: u32, place: Option<usize>, outputs: Outputs) {
    let registers = &mut thread.registers;
    if inst.opcode.writes_accumulator() {
        let at = implicit_accumulator(inst, lane);
        registers.set(at, 4, outputs.accumulator);
        registers.set(accumulator_top(at), 4, outputs.accumulator >> 32);
    }
    if let Some(at) = place {
        registers.set(at, inst.dst.ty.bytes(), outputs.bits);
        if keeps_whole_product(inst) {
            registers.set(accumulator_top(at), 4, outputs.accumulator >> 32);
        }
    }
    if let Some(mme) = inst.dst.mme {
        let exponent = outputs.exponent.clamp(i16::MIN.into(), i16::MAX.into());
        thread.exponents[usize::from(mme) % 8][lane as usize] = exponent as i16;
    }
}

/// The bits that `lane` gets from an immediate.
fn immediate(bits: u64, ty: Type, lane: u32) -> u64 {
    let nibble = bits >> (4 * (lane % 8)) & 0xf;
    match ty {
        Type::UV => nibble,
        Type::V => (nibble ^ 8).wrapping_sub(8) & low_bits(16),
        Type::VF => {
            // A sign, three bits of exponent biased by 3, and four of mantissa.
            let byte = bits >> (8 * (lane % 4)) & 0xff;
            let magnitude = if byte & 0x7f == 0 { 0 } else { ((byte & 0x7f) << 19) + ((127 - 3) << 23) };
            (byte & 0x80) << 24 | magnitude
        }
        _ => bits,
    }
}

/// The integer that `bits` stand for in `ty`.
pub fn extend(bits: u64, ty: Type) -> i128 {
    let unused = 64 - 8 * ty.bytes();
    if ty.is_signed() {
        ((bits << unused).cast_signed() >> unused).into()
    } else {
        (bits << unused >> unused).into()
    }
}

/// The values of an integer type.
pub fn range_of(ty: Type) -> RangeInclusive<i128> {
    let all = low_bits(8 * ty.bytes());
    if ty.is_signed() { extend(!(all >> 1), ty)..=(all >> 1).into() } else { 0..=all.into() }
}

/// Gives a result the destination's type, and tests the condition on what is stored.
fn finish(inputs: &Inputs, value: Value) -> Outputs {
    let (inst, ty) = (inputs.inst, inputs.inst.dst.ty);
    let all = low_bits(8 * ty.bytes());
    let bits = match value {
        Value::Truth(truth) => {
            return Outputs { bits: if truth { all } else { 0 }, flag: truth, ..Outputs::default() };
        }
        Value::Integer(value) if !ty.is_float() => {
            let (least, most) = range_of(ty).into_inner();
            (if inst.saturate { value.clamp(least, most) } else { value }) as u64 & all
        }
        _ => float::convert(value, inst, inputs.mode),
    };
    let sign = match float_format(ty) {
        Some(format) => format.to_f64(inputs.mode.flush(format, bits)).partial_cmp(&0.0),
        None => Some(extend(bits, ty).cmp(&0)),
    };
    let flag = match (inst.condition, value) {
        (Some(Condition::Overflow), Value::Integer(value)) => value != extend(value as u64, ty),
        (Some(condition), _) => holds(condition, sign),
        (None, _) => false,
    };
    Outputs { bits, flag, ..Outputs::default() }
}

/// Whether a `sel` with a condition takes its first source, given how that compares with the second.
fn picks_first(inputs: &Inputs, order: Option<Ordering>) -> bool {
    inputs.inst.condition.map_or(inputs.predicate, |condition| holds(condition, order))
}
