//! Packs small numbers into an integer, lowest first, and unpacks them again.

use treepie_ir::{Format, Op, Type, Values, mask};

use super::expr::{Expr, Int, Real};
use super::operand::{Vector, Whole};

pub(super) fn pack<'a>(parts: &[Int<'a>]) -> Int<'a> {
    let ty = Type::scalar(parts[0].width() * parts.len() as u32);
    let values: Values = parts.iter().map(|part| part.value()).collect();
    parts[0].build(|b, _| {
        let vector = b.vec(&values);
        b.bitcast(vector, ty)
    })
}

pub(super) fn unpack(packed: Int, width: u32) -> Whole {
    let ty = Type::vector(width, packed.width() / width);
    let vector = packed.site().build(|b| b.bitcast(packed.value(), ty));
    (0..ty.components()).map(|at| packed.build(|b, _| b.extract(vector, at))).collect()
}

/// The integer that stands for 1.0.
fn full_scale(width: u32, signed: bool) -> f64 {
    mask(width - u32::from(signed)) as f64
}

pub(super) fn pack_normalised<const N: usize>(parts: [Real; N], signed: bool) -> Int {
    let width = 32 / N as u32;
    pack(&parts.map(|x| {
        let clamped = if signed { x.clamp(-1.0, 1.0) } else { x.unary(Op::Fsat) };
        (clamped * full_scale(width, signed)).rint().to_int().zero_extended(width)
    }))
}

pub(super) fn unpack_normalised<'a>(packed: Int<'a>, width: u32, signed: bool) -> Vector<'a> {
    // The rounded reciprocals of all four scales give exactly 1.0 for the scale itself.
    let scaled = |part: Int<'a>| part.to_real(Format::F32) * full_scale(width, signed).recip();
    let part = |part: Int<'a>| {
        if signed { scaled(part.sign_extended(32)).max(-1.0) } else { scaled(part.zero_extended(32)) }
    };
    unpack(packed, width).into_iter().map(part).collect()
}

pub(super) fn unpack_halves(packed: Int) -> Vector {
    unpack(packed, 16).into_iter().map(|half| half.cast::<Real>().to(Format::F32)).collect()
}
