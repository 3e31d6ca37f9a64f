//! Integers of any width, which sit zero-extended in one of the IR's sizes. An `i1` is a boolean.

use treepie_ir::{Builder, Op, Type, Value, mask};

use super::Parts;
use crate::types::Scalar;

/// An integer of `width` bits as a number of 8 bits or more.
pub fn extended(b: &mut Builder, value: Value, width: u32, signed: bool) -> Value {
    let bits = b.ty(value).bits();
    match (width, signed) {
        (1, true) => b.resize_signed(value, 8),
        (1, false) => b.resize_unsigned(value, 8),
        (_, true) if width < bits => {
            let top = at_top(b, value, width);
            b.alu_imm(Op::Ishr, top, (bits - width).into())
        }
        _ => value,
    }
}

/// An integer in the highest bits of its size, where it overflows as that size does.
pub fn at_top(b: &mut Builder, value: Value, width: u32) -> Value {
    let value = extended(b, value, width, false);
    shifted(b, Op::Shl, value, b.ty(value).bits() - width)
}

/// The highest `width` bits of a number, as an integer of that width.
pub fn from_top(b: &mut Builder, value: Value, width: u32) -> Value {
    let low = shifted(b, Op::Ushr, value, b.ty(value).bits() - width);
    truncated(b, low, width)
}

/// The low `width` bits of a number, which is zero-extended if it has fewer.
pub fn truncated(b: &mut Builder, value: Value, width: u32) -> Value {
    let ty = Scalar::Int(width).ir();
    if ty == Type::BOOL {
        let bit = b.alu_imm(Op::And, value, 1);
        return b.alu_imm(Op::Ine, bit, 0);
    }
    let sized = b.resize_unsigned(value, ty.bits());
    if width == ty.bits() { sized } else { b.alu_imm(Op::And, sized, mask(width)) }
}

/// From one width to another.
pub fn resized(b: &mut Builder, value: Value, from: u32, to: u32, signed: bool) -> Value {
    if from == to {
        return value;
    }
    if let Some(bits) = b.constant(value) {
        let number = if signed { treepie_ir::sign_extend(bits, from) as u64 } else { bits };
        return b.int(Scalar::Int(to).ir(), number & mask(to));
    }
    let value = if from == 1 { value } else { extended(b, value, from, signed && to > from) };
    let bits = Scalar::Int(to).ir().bits().max(8);
    let sized = if signed { b.resize_signed(value, bits) } else { b.resize_unsigned(value, bits) };
    if to > from && !signed { sized } else { truncated(b, sized, to) }
}

fn shifted(b: &mut Builder, op: Op, value: Value, amount: u32) -> Value {
    if amount == 0 { value } else { b.alu_imm(op, value, amount.into()) }
}

/// The bits of `parts`, of `from` each and lowest first, as `count` integers of `to` each. Missing bits are zero.
pub fn regrouped(b: &mut Builder, parts: &[Value], from: u32, to: u32, count: u32) -> Parts {
    let is_size = |width: u32| width >= 8 && width.is_power_of_two();
    if is_size(from) && is_size(to) && parts.len() as u32 * from == count * to {
        let mut parts = Parts::from_slice(parts);
        for _ in from.ilog2()..to.ilog2() {
            parts = parts.chunks(2).map(|pair| b.join_halves(pair[0], pair[1])).collect();
        }
        for _ in to.ilog2()..from.ilog2() {
            parts = parts.iter().flat_map(|&part| b.halves(part)).collect();
        }
        return parts;
    }
    let bits = Scalar::Int(to).ir().bits().max(8);
    let gather = |start: u32| {
        let sources = (start / from..(start + to).div_ceil(from))
            .filter_map(|at| Some((at * from, *parts.get(at as usize)?)));
        let joined = sources.fold(b.int(Type::scalar(bits), 0), |joined, (first, part)| {
            let part = extended(b, part, from, false);
            let low = shifted(b, Op::Ushr, part, start.saturating_sub(first));
            let sized = b.resize_unsigned(low, bits);
            let placed = shifted(b, Op::Shl, sized, first.saturating_sub(start));
            b.or(joined, placed)
        });
        truncated(b, joined, to)
    };
    (0..count).map(|at| at * to).map(gather).collect()
}
