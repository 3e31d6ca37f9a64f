//! `dpas`: a small matrix product, added to a third matrix.
//!
//! Integer results are exact. For floats, each step of the depth adds its products to the sum so far
//! and rounds once to `f`; what hardware does between those roundings is not documented.

use std::ops::Range;

use treepie_float::{Format, low_bits};
use treepie_xe_isa::{Dpas, Inst, Resources, SubByte, Type};

use super::float::{TF32_UNUSED_BITS, arithmetic_result, float_format};
use crate::xe::registers::{GRF, Registers, byte_range};
use crate::xe::thread::Thread;
use crate::xe::{Outcome, illegal, unmodelled};

const COLUMNS: usize = 16;
const DEPTH: usize = 8;
/// The most products that one step of the depth adds.
const MOST_PER_STEP: usize = 8;

/// The elements of one of the two factors.
#[derive(Clone, Copy)]
struct Factor {
    ty: Type,
    bits: usize,
}

impl Factor {
    /// The weights in `src1` and the activations in `src2`, and the products that a step adds.
    fn both(inst: &Inst, shape: Dpas) -> (Self, Self, usize) {
        let [weights, activations] = [0, 1].map(|index| {
            let ty = inst.src[index + 1].ty;
            let bits = match shape.sub_byte[index] {
                SubByte::Whole => 8 * ty.bytes() as usize,
                SubByte::Four => 4,
                SubByte::Two => 2,
            };
            Self { ty, bits }
        });
        (weights, activations, (32 / weights.bits.max(activations.bits)).min(MOST_PER_STEP))
    }

    /// The element that starts `bit` bits into the registers.
    fn read(self, registers: &Registers, bit: usize) -> f64 {
        let bits = registers.get(bit / 8, 4) >> (bit % 8) & low_bits(self.bits as u32);
        let sign = if self.ty.is_signed() { 1 << (self.bits - 1) } else { 0 };
        match float_format(self.ty) {
            Some(format) if self.ty == Type::TF32 => format.to_f64(bits & !low_bits(TF32_UNUSED_BITS)),
            Some(format) => format.to_f64(bits),
            None => ((bits ^ sign).cast_signed() - sign.cast_signed()) as f64,
        }
    }
}

/// The bytes of the destination and of the three sources.
pub fn matrix_operands(inst: &Inst, shape: Dpas, resources: Resources) -> Outcome<[Range<usize>; 4]> {
    let (weights, activations, per_step) = Factor::both(inst, shape);
    if (inst.exec_size.into(), shape.depth.into()) != (COLUMNS, DEPTH) {
        return illegal("`dpas` has 16 lanes and a depth of 8");
    }
    let on_floats = inst.dst.ty.is_float();
    let sums =
        |ty| matches!(ty, Type::F | Type::HF | Type::BF | Type::D | Type::UD) && ty.is_float() == on_floats;
    let multiplies = |factor: Factor| match factor.ty {
        Type::B | Type::UB => !on_floats,
        ty => {
            on_floats
                && ty != Type::DF
                && factor.bits == 8 * ty.bytes() as usize
                && weights.bits == activations.bits
        }
    };
    let has_sum = !inst.src[0].place.is_null();
    if !sums(inst.dst.ty)
        || has_sum && !sums(inst.src[0].ty)
        || !multiplies(weights)
        || !multiplies(activations)
    {
        return unmodelled("`dpas` with these types");
    }
    let (rows, inner) = (usize::from(shape.repeat), DEPTH * per_step);
    Ok([
        byte_range(inst.dst.place, rows * COLUMNS * inst.dst.ty.bytes() as usize, resources)?,
        byte_range(inst.src[0].place, rows * COLUMNS * inst.src[0].ty.bytes() as usize, resources)?,
        byte_range(inst.src[1].place, inner * COLUMNS * weights.bits / 8, resources)?,
        byte_range(inst.src[2].place, rows * inner * activations.bits / 8, resources)?,
    ])
}

pub fn multiply_matrices(thread: &mut Thread, inst: &Inst, shape: Dpas) -> Outcome {
    let [result, sums, right, left] = matrix_operands(inst, shape, thread.resources)?;
    if result.is_empty() || right.is_empty() || left.is_empty() {
        return illegal("only the first source of `dpas` may be null");
    }
    let (weights, activations, per_step) = Factor::both(inst, shape);
    let (rows, inner, registers) = (usize::from(shape.repeat), DEPTH * per_step, &thread.registers);
    // Each dword of the weights holds neighbouring elements of one column.
    let mut columns = [[0.0; COLUMNS]; DEPTH * MOST_PER_STEP];
    for (k, row) in columns[..inner].iter_mut().enumerate() {
        let first = 8 * (right.start + k * weights.bits / 32 * GRF) + k * weights.bits % 32;
        *row = std::array::from_fn(|column| weights.read(registers, first + 32 * column));
    }
    let addend = Factor { ty: inst.src[0].ty, bits: 8 * inst.src[0].ty.bytes() as usize };
    let format = float_format(inst.dst.ty);
    let mut totals = [[0.0; COLUMNS]; 8];
    for (row, total) in totals[..rows].iter_mut().enumerate() {
        if !sums.is_empty() {
            let first = 8 * sums.start + row * COLUMNS * addend.bits;
            *total = std::array::from_fn(|column| addend.read(registers, first + column * addend.bits));
        }
        for (k, weights) in columns[..inner].iter().enumerate() {
            let activation =
                activations.read(registers, 8 * left.start + (row * inner + k) * activations.bits);
            let rounds = format.is_some() && (k + 1).is_multiple_of(per_step);
            for (total, weight) in total.iter_mut().zip(weights) {
                let sum = *total + activation * weight;
                *total = if rounds { f64::from(sum as f32) } else { sum };
            }
        }
    }
    let (size, mode) = (inst.dst.ty.bytes(), registers.mode());
    let lanes = thread.enabled_for(inst, "a matrix product")?;
    let defined = [sums, right, left].into_iter().all(|bytes| thread.is_defined(bytes));
    for (index, &total) in totals[..rows].as_flattened().iter().enumerate() {
        if lanes >> (index % COLUMNS) & 1 != 0 {
            let rounded = |format: Format| arithmetic_result(mode, format, format.from_f64(total));
            let at = result.start + index * size as usize;
            thread.registers.set(at, size, format.map_or((total as i64).cast_unsigned(), rounded));
            thread.set_defined(at..at + size as usize, defined);
        }
    }
    Ok(())
}
