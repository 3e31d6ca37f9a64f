//! LLVM's intrinsics on integers.

use treepie_ir::{Builder, Op, Type, Value, mask};

use super::call::Call;
use super::{Parts, Reader, bits};
use crate::error::Result;

impl Reader<'_> {
    pub(super) fn integer_intrinsic(
        &mut self,
        name: &str,
        variant: &str,
        width: u32,
        call: &Call,
    ) -> Result<Parts> {
        let count = match (name, variant) {
            ("fshl" | "fshr", _) => 3,
            ("abs" | "ctpop" | "ctlz" | "cttz" | "bswap" | "bitreverse", _) => 1,
            _ => 2,
        };
        let operands =
            call.arguments.get(..count).filter(|all| all.iter().all(|operand| operand.ty == all[0].ty));
        let Some(operands) = operands else { return self.unsupported(call.name) };
        let operand = |at: usize| &operands[at.min(count - 1)].parts[..];
        let operands = [operand(0), operand(1), operand(2)];
        let is_signed = name.starts_with('s') || name == "abs";
        let named = |name: &str| Op::from_name(&name.replacen('s', "i", usize::from(name.starts_with('s'))));
        match (name, variant) {
            ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", "with") => {
                let wrapped =
                    self.integer_binary(&name[1..], call.modifiers, &call.arguments[0], &call.arguments[1])?;
                let overflowed =
                    self.each(operands, |b, [x, y, _]| overflows(b, &name[1..], is_signed, [x, y], width))?;
                Ok([wrapped.parts, overflowed].concat().into())
            }
            ("sadd" | "uadd" | "ssub" | "usub", "sat") => {
                let op = named(&format!("{name}_sat")).expect("the IR has all four");
                self.each(operands, |b, [x, y, _]| {
                    let operands = [x, y].map(|operand| bits::at_top(b, operand, width));
                    let result = b.alu(op, &operands);
                    bits::from_top(b, result, width)
                })
            }
            ("sshl" | "ushl", "sat") => self.each(operands, |b, [x, amount, _]| {
                let (x, amount) = (bits::at_top(b, x, width), b.resize_unsigned(amount, 32));
                let (moved, all) = (b.shl(x, amount), mask(b.ty(x).bits()));
                let back = b.alu(if is_signed { Op::Ishr } else { Op::Ushr }, &[moved, amount]);
                let sign = b.alu_imm(Op::Ishr, x, u64::MAX);
                let limit = if is_signed { b.alu_imm(Op::Xor, sign, all >> 1) } else { b.int(b.ty(x), all) };
                let fits = b.ieq(back, x);
                let result = b.select(fits, moved, limit);
                bits::from_top(b, result, width)
            }),
            ("smin" | "smax" | "umin" | "umax" | "abs", _) => {
                let op = if name == "abs" { Op::Iabs } else { named(name).expect("the IR has all four") };
                self.each(operands, |b, operands| {
                    let operands = operands.map(|operand| bits::extended(b, operand, width, is_signed));
                    let result = b.alu(op, &operands[..count]);
                    bits::truncated(b, result, width)
                })
            }
            ("scmp" | "ucmp", _) => {
                let (less, result_width) =
                    (if is_signed { Op::Ilt } else { Op::Ult }, self.int_width(call.result)?);
                self.each(operands, |b, [x, y, _]| {
                    let [x, y] = [x, y].map(|operand| bits::extended(b, operand, width, is_signed));
                    let [above, below] = [[y, x], [x, y]]
                        .map(|pair| b.alu(less, &pair))
                        .map(|holds| b.resize_unsigned(holds, 64));
                    let order = b.isub(above, below);
                    bits::truncated(b, order, result_width)
                })
            }
            ("ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" | "fshl" | "fshr", _)
                if name != "bswap" || width.is_multiple_of(8) =>
            {
                self.each(operands, |b, operands| bit_operation(b, name, operands, width))
            }
            _ => self.unsupported(call.name),
        }
    }
}

/// Whether the true sum, difference or product differs from the wrapped one.
fn overflows(b: &mut Builder, name: &str, is_signed: bool, [x, y]: [Value; 2], width: u32) -> Value {
    let x = bits::at_top(b, x, width);
    if name == "mul" {
        let y = bits::extended(b, y, width, is_signed);
        let (low, high) = (b.imul(x, y), b.alu(if is_signed { Op::ImulHigh } else { Op::UmulHigh }, &[x, y]));
        let filling = if is_signed { b.alu_imm(Op::Ishr, low, u64::MAX) } else { b.int(b.ty(low), 0) };
        return b.ine(high, filling);
    }
    let y = bits::at_top(b, y, width);
    let (wrapping, saturating) = match (name, is_signed) {
        ("add", true) => (Op::Iadd, Op::IaddSat),
        ("add", false) => (Op::Iadd, Op::UaddSat),
        (_, true) => (Op::Isub, Op::IsubSat),
        (_, false) => (Op::Isub, Op::UsubSat),
    };
    let [wrapped, clamped] = [wrapping, saturating].map(|op| b.alu(op, &[x, y]));
    b.ine(wrapped, clamped)
}

fn bit_operation(b: &mut Builder, name: &str, operands: [Value; 3], width: u32) -> Value {
    let [x, y, amount] = operands.map(|operand| bits::extended(b, operand, width, false));
    let spare = b.ty(x).bits() - width;
    let result = match name {
        "ctpop" => b.popcount(x),
        "ctlz" => {
            let zeros = b.clz(x);
            b.alu_imm(Op::Isub, zeros, spare.into())
        }
        "cttz" => {
            let stopped = b.alu_imm(Op::Or, x, !mask(width));
            b.ctz(stopped)
        }
        "bitreverse" => {
            let reversed = b.bit_reverse(x);
            return bits::from_top(b, reversed, width);
        }
        "bswap" => {
            let mut bytes = bits::regrouped(b, &[x], width, 8, width / 8);
            bytes.reverse();
            return bits::regrouped(b, &bytes, 8, width, 1)[0];
        }
        _ => funnel_shift(b, name == "fshl", [x, y, amount], width),
    };
    bits::truncated(b, result, width)
}

/// Shifts `high` and `low`, side by side, and gives the half that they move into.
pub(super) fn funnel_shift(
    b: &mut Builder,
    leftward: bool,
    [high, low, amount]: [Value; 3],
    width: u32,
) -> Value {
    let amount = b.alu_imm(Op::Urem, amount, width.into());
    let amount = b.low(amount);
    if high == low && width == b.ty(high).bits() {
        let amount = if leftward { amount } else { b.ineg(amount) };
        return b.rotl(high, amount);
    }
    // The other half shifts in two steps, since it may have to go by the whole width.
    let last = b.int(Type::B32, (width - 1).into());
    let rest = b.isub(last, amount);
    let (kept, kept_by, other, other_by) =
        if leftward { (high, Op::Shl, low, Op::Ushr) } else { (low, Op::Ushr, high, Op::Shl) };
    let once = b.alu_imm(other_by, other, 1);
    let [kept, other] = [b.alu(kept_by, &[kept, amount]), b.alu(other_by, &[once, rest])];
    b.or(kept, other)
}
