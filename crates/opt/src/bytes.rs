//! Reads a scalar out of others that lie side by side, as memory would give it.

use treepie_ir::{Builder, Op, Type, Value};

/// A scalar of whole bytes at a byte offset.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: i64,
    pub value: Value,
}

/// The scalar of type `ty` at `offset`. Parts must not overlap, and bytes that none covers are undefined.
pub fn assemble(b: &mut Builder, parts: &[Part], offset: i64, ty: Type) -> Value {
    let size = i64::from(ty.bytes());
    if let Some(exact) = parts.iter().find(|part| part.offset == offset && b.ty(part.value) == ty) {
        return exact.value;
    }
    if ty == Type::B64 {
        let [low, high] = [0, 4].map(|at| assemble(b, parts, offset + at, Type::B32));
        return b.pack(low, high);
    }
    let mut whole = None;
    for part in parts {
        let part_size = i64::from(b.ty(part.value).bytes());
        for at in (0..part_size).step_by(4) {
            let start = part.offset + at;
            if start >= offset + size || start + part_size.min(4) <= offset || b.is_undefined(part.value) {
                continue;
            }
            let word = if at == 0 { b.low(part.value) } else { b.high(part.value) };
            let shift = if start < offset { Op::Ushr } else { Op::Shl };
            let placed = b.alu_imm(shift, word, 8 * start.abs_diff(offset));
            whole = Some(whole.map_or(placed, |others| b.or(others, placed)));
        }
    }
    match whole {
        Some(word) => b.resize_unsigned(word, ty.bits()),
        None => b.undefined(ty),
    }
}
