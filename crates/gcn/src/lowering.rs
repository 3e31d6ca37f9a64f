//! What instruction selection takes. Lowering rewrites everything else.

use std::ops::RangeInclusive;

use treepie_gcn_isa::{Op as Machine, WAVE};
use treepie_ir::{AtomicOp, Conversion, FloatMode, Format, Number, Op, Rounding, Space};
use treepie_opt::Target;

pub const SUBGROUP_SIZE: u32 = WAVE as u32;

/// `mode` is that of the function to be lowered.
pub fn lowering(mode: FloatMode) -> Target {
    let divides_doubles = mode.rounding == Rounding::NearestEven && !mode.flushes(64);
    Target {
        native: if divides_doubles {
            |op, bits| native(op, bits) || matches!((op, bits), (Op::Fdiv | Op::Fsqrt, 64))
        } else {
            native
        },
        converts: |conversion| converter(conversion).is_some(),
        has_atomic,
        max_components: 4,
        displacements,
        adds_offsets: true,
        packs_halves: true,
        subgroup_size: Some(SUBGROUP_SIZE),
        max_subgroup_size: SUBGROUP_SIZE,
        // A little below the counts at which a SIMD unit holds a wave less.
        pressure_steps: |_| &[24, 28, 32, 36, 44, 58, 76],
        has_wide_bank: false,
    }
}

fn has_atomic(space: Space, op: Option<AtomicOp>, bits: u32) -> bool {
    match op {
        Some(AtomicOp::Fadd) => bits == 32 && space == Space::Shared,
        Some(AtomicOp::Fmin | AtomicOp::Fmax) => false,
        _ => bits >= 32,
    }
}

fn native(op: Op, bits: u32) -> bool {
    use Op::*;
    match op {
        Fadd | Fmul | Ffma | Fneg | Fabs | Fsat | Fmin | Fmax | Feq | Fne | Flt | Fge => true,
        Ffloor | Fceil | Ftrunc | Frint => true,
        Ldexp => bits >= 32,
        NativeRcp | NativeSqrt | NativeRsqrt | NativeExp2 | NativeLog2 => bits <= 32,
        Iadd | Isub | Imul | Shl | Ushr | Ishr | Select | Phi | Ilt | Ige | Ult | Uge => bits >= 32,
        Ieq | Ine => bits >= 32 || bits == 1,
        Shuffle | ReadFirst => bits >= 8,
        Iabs | ImulHigh | UmulHigh | Imin | Imax | Umin | Umax | IaddSat | IsubSat | UaddSat | UsubSat
        | And | Or | Xor | Not | Rotl | Popcount | Clz | Ctz | BitReverse | NativeSin | NativeCos
        | Reduce | InclusiveScan | ExclusiveScan => bits == 32,
        _ => false,
    }
}

/// The offsets that an instruction holds, less the room that splitting a vector takes.
pub(crate) fn displacements(space: Space) -> RangeInclusive<i32> {
    const SPLIT: i32 = 12;
    match space {
        Space::Shared => 0..=0xffff - SPLIT,
        Space::Private => 0..=0xfff - SPLIT,
        _ => -0x1000..=0xfff,
    }
}

/// The instruction that does a conversion.
pub(crate) fn converter(conversion: Conversion) -> Option<Machine> {
    use Format::{F16, F32, F64};
    use Machine::*;
    use Number::{Float, Signed, Unsigned};
    let (op, is_exact) = match (conversion.from, conversion.to) {
        (Float(F16), Float(F32)) => (v_cvt_f32_f16, true),
        (Float(F32), Float(F64)) => (v_cvt_f64_f32, true),
        (Unsigned(8), Float(F32)) => (v_cvt_f32_ubyte0, true),
        (Signed(32), Float(F64)) => (v_cvt_f64_i32, true),
        (Unsigned(32), Float(F64)) => (v_cvt_f64_u32, true),
        (Float(F32), Float(F16)) => (v_cvt_f16_f32, false),
        (Float(F64), Float(F32)) => (v_cvt_f32_f64, false),
        (Signed(16), Float(F16)) => (v_cvt_f16_i16, false),
        (Unsigned(16), Float(F16)) => (v_cvt_f16_u16, false),
        (Signed(32), Float(F32)) => (v_cvt_f32_i32, false),
        (Unsigned(32), Float(F32)) => (v_cvt_f32_u32, false),
        (Float(F16), Signed(16)) => (v_cvt_i16_f16, false),
        (Float(F16), Unsigned(16)) => (v_cvt_u16_f16, false),
        (Float(F32), Signed(32)) => (v_cvt_i32_f32, false),
        (Float(F32), Unsigned(32)) => (v_cvt_u32_f32, false),
        (Float(F64), Signed(32)) => (v_cvt_i32_f64, false),
        (Float(F64), Unsigned(32)) => (v_cvt_u32_f64, false),
        _ => return None,
    };
    let suits = match conversion.to {
        Float(_) => !conversion.saturate && (is_exact || conversion.rounding == Rounding::NearestEven),
        _ => conversion.rounding == Rounding::TowardZero,
    };
    suits.then_some(op)
}
