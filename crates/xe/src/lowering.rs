//! What instruction selection takes. Lowering rewrites everything else.

use treepie_ir::{AtomicOp, Conversion, Format, Number, Op, Rounding, Space};
use treepie_launch::Signature;
use treepie_opt::Target;
use treepie_xe_isa::Type;
use treepie_xe_isa::message::Surface;

use crate::Options;
use crate::op::SCRATCH;

/// The advertised subgroup size, which a kernel gets if it can see its own and asks for no other.
pub const SUBGROUP_SIZE: u32 = 32;
pub(crate) const MAX_COMPONENTS: u32 = 4;

pub fn lowering(signature: &Signature, options: &Options) -> Target {
    Target {
        native,
        converts: |conversion| conversion_types(conversion).is_some(),
        has_atomic,
        max_components: MAX_COMPONENTS,
        displacements: |space| {
            let limit =
                1 << (if space == Space::Private { SCRATCH } else { Surface::Flat }.offset_bits() - 1);
            -limit..=limit - 1
        },
        adds_offsets: false,
        packs_halves: true,
        // A kernel that sees its subgroup size would otherwise have to be compiled once for each width.
        subgroup_size: signature.required_subgroup_size.or(options.simd),
        max_subgroup_size: SUBGROUP_SIZE,
        pressure_steps: |lanes| match lanes {
            Some(16) => &[96],
            Some(_) => &[48],
            // SIMD32 holds up to 56 if few registers go to uniform values.
            None => &[48, 56, 96],
        },
        has_wide_bank: true,
    }
}

fn has_atomic(space: Space, op: Option<AtomicOp>, bits: u32) -> bool {
    let is_lacking = match op {
        Some(AtomicOp::Fadd) => space == Space::Shared || bits == 16,
        Some(AtomicOp::Fmin | AtomicOp::Fmax) => bits == 64,
        Some(_) => space == Space::Shared && bits == 64,
        None => false,
    };
    bits > 8 && !is_lacking
}

fn native(op: Op, bits: u32) -> bool {
    use Op::*;
    match op {
        Fadd | Fmul | Ffma | Fneg | Fabs | Fsat | Fmin | Fmax | Feq | Fne | Flt | Fge => true,
        Ffloor | Fceil | Ftrunc | Frint => bits == 32,
        NativeRcp | NativeSqrt | NativeRsqrt | NativeExp2 | NativeLog2 | NativeSin | NativeCos => bits <= 32,
        Iadd | Isub | Ineg | Shl | Ushr | Ishr | Rotl | And | Or | Xor | Not | Select | Phi => bits >= 32,
        Ieq | Ine => bits == 32 || bits == 1,
        Shuffle | ReadFirst => (8..=32).contains(&bits),
        Reduce | InclusiveScan | ExclusiveScan | MatrixMulAdd => bits == 32,
        Iabs | Imul | ImulHigh | UmulHigh | Imin | Imax | Umin | Umax | IaddSat | UaddSat => bits == 32,
        Sdot4 | Udot4 | Sudot4 | Popcount | Clz | Ctz | BitReverse | Ilt | Ige | Ult | Uge => bits == 32,
        _ => false,
    }
}

/// The source and destination types of the `mov` that does a conversion.
pub(crate) fn conversion_types(conversion: Conversion) -> Option<(Type, Type)> {
    let (from, to) = (number_type(conversion.from)?, number_type(conversion.to)?);
    let widens = from.is_float() && to.is_float() && from.bytes() < to.bytes();
    let rounds_right = match (from.is_float(), to.is_float()) {
        (_, true) => !conversion.saturate && (widens || conversion.rounding == Rounding::NearestEven),
        (true, false) => conversion.rounding == Rounding::TowardZero,
        (false, false) => from.bytes().max(to.bytes()) <= 4,
    };
    let meet = |a: Type, b: Type| match a {
        Type::HF => b != Type::HF && matches!(b.bytes(), 2 | 4),
        _ => a.bytes() < 8 || b.bytes() >= 4,
    };
    (rounds_right && meet(from, to) && meet(to, from)).then_some((from, to))
}

fn number_type(number: Number) -> Option<Type> {
    match number {
        Number::Float(Format::F16) => Some(Type::HF),
        Number::Float(Format::F32) => Some(Type::F),
        Number::Float(Format::F64) => Some(Type::DF),
        Number::Signed(bits @ (8 | 16 | 32 | 64)) => Some(Type::integer(u32::from(bits) / 8, true)),
        Number::Unsigned(bits @ (8 | 16 | 32 | 64)) => Some(Type::integer(u32::from(bits) / 8, false)),
        _ => None,
    }
}
