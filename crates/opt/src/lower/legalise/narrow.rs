//! Operations on 8 and 16 bits in terms of those on 32.

use treepie_ir::{Bits, Builder, Conversion, Format, Op, Properties, Rounding, Value, Values, mask};

/// Widens an integer so that `op` can work on it.
pub fn widen(b: &mut Builder, op: Op, value: Value) -> Value {
    use Op::*;
    // The low bits of these results depend on no higher ones, so a value that was just narrowed serves as it was.
    let ignores_high_bits =
        matches!(op, Iadd | Isub | Ineg | Imul | Shl | And | Or | Xor | Ctz | BitReverse | Mov);
    let is_signed =
        matches!(op, Iabs | ImulHigh | Idiv | Irem | Imin | Imax | IaddSat | IsubSat | Ishr | Ilt | Ige);
    match b.operands_of(value, Trunc) {
        Some([wide]) if ignores_high_bits => b.low(wide),
        _ if is_signed => b.resize_signed(value, 32),
        Some([wide]) if b.ty(wide).bits() == 32 => b.alu_imm(And, wide, mask(b.ty(value).bits())),
        _ => b.resize_unsigned(value, 32),
    }
}

pub fn rewrite(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    if op.is_float() {
        return through_single(b, op, args);
    }
    let bits = b.ty(args[0]).bits();
    let slots = args.iter().zip(op.info().inputs);
    let wide: Values = slots
        .map(|(&arg, (_, slot))| match slot.bits {
            Bits::Common => widen(b, op, arg),
            _ => b.alu_imm(Op::And, arg, (bits - 1).into()),
        })
        .collect();
    let (x, y) = (wide[0], wide[wide.len() - 1]);
    let result = match op {
        Op::Ieq | Op::Ine | Op::Ilt | Op::Ige | Op::Ult | Op::Uge | Op::Popcount => {
            return Some(b.alu(op, &wide));
        }
        Op::Clz => {
            let zeros = b.clz(x);
            return Some(b.alu_imm(Op::Isub, zeros, (32 - bits).into()));
        }
        Op::Ctz => {
            let bounded = b.alu_imm(Op::Or, x, 1 << bits);
            return Some(b.ctz(bounded));
        }
        Op::BitReverse => {
            let reversed = b.bit_reverse(x);
            b.alu_imm(Op::Ushr, reversed, (32 - bits).into())
        }
        Op::Rotl => {
            let shifted = b.shl(x, y);
            let overflow = b.alu_imm(Op::Ushr, shifted, bits.into());
            b.or(shifted, overflow)
        }
        Op::ImulHigh | Op::UmulHigh => {
            let product = b.imul(x, y);
            b.alu_imm(Op::Ushr, product, bits.into())
        }
        Op::UaddSat => {
            let sum = b.iadd(x, y);
            b.alu_imm(Op::Umin, sum, mask(bits))
        }
        Op::IaddSat | Op::IsubSat => {
            let exact = if op == Op::IaddSat { b.iadd(x, y) } else { b.isub(x, y) };
            let lowered = b.alu_imm(Op::Imin, exact, mask(bits - 1));
            b.alu_imm(Op::Imax, lowered, !mask(bits - 1))
        }
        _ => b.alu(op, &wide),
    };
    Some(b.resize_unsigned(result, bits))
}

/// A half operation in single precision, which has bits enough that rounding twice gives the same, `ffma` aside.
fn through_single(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    if matches!(op, Op::Ffma | Op::Fneg | Op::Fabs | Op::Convert | Op::Ldexp) {
        return None;
    }
    let (half, single) = (Format::F16.into(), Format::F32.into());
    let wide: Values = args.iter().map(|&arg| b.convert(Conversion::new(half, single), arg)).collect();
    let result = b.alu(op, &wide);
    let rounding = if op.is(Properties::APPROXIMATE) { Rounding::NearestEven } else { b.float_mode.rounding };
    let narrowing = Conversion::new(single, half).rounded(rounding);
    Some(if b.ty(result).bits() == 1 { result } else { b.convert(narrowing, result) })
}
