//! Integer instructions. They compute exactly, and only the destination's type cuts the result short.

use treepie_float::low_bits;
use treepie_xe_isa::{Detail, Opcode, Type};

use super::{Inputs, Outputs, Value, extend, finish, picks_first};
use crate::xe::{Outcome, illegal};

pub fn evaluate(inputs: &Inputs) -> Outcome<Outputs> {
    let inst = inputs.inst;
    let [a, b, c] = [0, 1, 2].map(|index| source(inputs, index));
    let width = 8 * inst.src[0].ty.bytes();
    let count = b as u32 & if width == 64 || inst.dst.ty.bytes() == 8 { 63 } else { 31 };
    let unsigned = a as u64 & low_bits(width);
    let summed = if inst.dst.ty.bytes() == 4 { Type::Q } else { inst.dst.ty };
    let summand = extend(inputs.accumulator, summed);
    // What goes to the accumulator, where that is not the result itself.
    let mut accumulated = None;
    let mut accumulating = |whole: i128, result: i128| {
        accumulated = Some(whole);
        result
    };
    let result = match inst.opcode {
        Opcode::Mov | Opcode::Movi => a,
        Opcode::Sel if picks_first(inputs, Some(a.cmp(&b))) => a,
        Opcode::Sel => b,
        Opcode::Csel if picks_first(inputs, Some(c.cmp(&0))) => a,
        Opcode::Csel => b,
        Opcode::Cmp | Opcode::Cmpn => {
            return Ok(finish(inputs, Value::Truth(picks_first(inputs, Some(a.cmp(&b))))));
        }
        Opcode::Add => a + b,
        Opcode::Add3 => a + b + c,
        Opcode::Avg => (a + b + 1) >> 1,
        Opcode::Addc => accumulating((a + b) >> 32 & 1, a + b),
        Opcode::Subb => accumulating((a < b).into(), a - b),
        Opcode::Mul => a.wrapping_mul(b),
        Opcode::Mad => a.wrapping_add(b.wrapping_mul(c)),
        Opcode::Mac => summand.wrapping_add(a.wrapping_mul(b)),
        Opcode::Mach | Opcode::Macl => {
            // The `mul` before has left the product with the low word of `b` in the accumulator.
            let product = summand.wrapping_add(a.wrapping_mul(b >> 16 << 16));
            accumulating(product, if inst.opcode == Opcode::Mach { product >> 32 } else { product })
        }
        Opcode::Dp4a => {
            let byte = |index: usize, byte: u32| {
                extend(inputs.bits[index] >> (8 * byte), Type::integer(1, inst.src[index].ty.is_signed()))
            };
            a + (0..4).map(|position| byte(1, position) * byte(2, position)).sum::<i128>()
        }
        Opcode::Not => !a,
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::Shl => a << count,
        Opcode::Shr => i128::from(unsigned >> count),
        Opcode::Asr => a >> count,
        Opcode::Rol => rotate_left(unsigned, b as u32 % width, width),
        Opcode::Ror => rotate_left(unsigned, (b as u32).wrapping_neg() % width, width),
        Opcode::Lzd => (a as u32).leading_zeros().into(),
        Opcode::Cbit => unsigned.count_ones().into(),
        Opcode::Fbh => found((if a < 0 { !a } else { a } as u32).leading_zeros()),
        Opcode::Fbl => found((a as u32).trailing_zeros()),
        Opcode::Bfrev => (a as u32).reverse_bits().into(),
        Opcode::Bfe => extract(c, b as u32 & 31, a as u32 & 31, inst.src[2].ty.is_signed()),
        Opcode::Bfi1 => ((low_bits(a as u32 & 31) << (b & 31)) as u32).into(),
        Opcode::Bfi2 => b << ((a as u32).trailing_zeros() & 31) & a | c & !a,
        other => match inst.detail {
            Detail::Bfn(table) => (0..8).filter(|row| table >> row & 1 != 0).fold(0, |result, row| {
                let term = |value: i128, bit: u8| if row & bit != 0 { value } else { !value };
                result | term(a, 1) & term(b, 2) & term(c, 4)
            }),
            _ => return illegal(format!("`{}` does not take integers", other.name())),
        },
    };
    Ok(Outputs {
        accumulator: accumulated.unwrap_or(result) as u64,
        ..finish(inputs, Value::Integer(result))
    })
}

fn source(inputs: &Inputs, index: usize) -> i128 {
    let src = &inputs.inst.src[index];
    let value = extend(inputs.bits[index], src.ty);
    match (inputs.inst.opcode.is_bitwise(), src.abs, src.negate) {
        (true, _, true) => !value,
        (true, _, false) | (false, false, false) => value,
        (false, false, true) => -value,
        (false, true, false) => value.abs(),
        (false, true, true) => -value.abs(),
    }
}

fn rotate_left(value: u64, count: u32, width: u32) -> i128 {
    ((value << count | value.unbounded_shr(width - count)) & low_bits(width)).into()
}

/// The position that a search of a dword ended at, or all ones if it found nothing.
fn found(position: u32) -> i128 {
    (if position == 32 { u32::MAX } else { position }).into()
}

/// A field of a dword. One that runs past the top ends there.
fn extract(value: i128, offset: u32, width: u32, signed: bool) -> i128 {
    let field = value >> offset & i128::from(low_bits(width));
    let sign = if signed { 1 << width >> 1 } else { 0 };
    (field ^ sign) - sign
}
