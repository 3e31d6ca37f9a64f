//! Uses what is known of integers, and what is asked of them.
//!
//! It folds what the ranges decide, marks sums that cannot wrap, makes signed operations on natural numbers unsigned,
//! and does in 32 bits the 64-bit arithmetic whose high half is zero or unused.

use treepie_ir::{Bits, Flags, Op, Properties, Type, Value, Values, mask};

use crate::analysis::ranges::Ranges;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let ranges = Ranges::new(unit, context.sizes());
    let low_only = low_only(unit);
    let mut r = Rewriter::new(unit);
    r.halved = &low_only;
    Ok(Some(r.replace(|r, inst| {
        let (op, ty) = (unit[inst].op, unit[inst].ty);
        if !op.is_alu() || op.is_float() {
            return None;
        }
        if let Some(bits) = ranges.of(inst).only() {
            return Some(r.b.int(ty, bits));
        }
        if let Some(at) = chosen_operand(unit, &ranges, inst) {
            return Some(r.arg(inst, at));
        }
        if let Some(simpler) = without_carry(r, &ranges, inst) {
            return Some(simpler);
        }
        rebuild(r, &ranges, inst, low_only[inst.index()])
    })))
}

/// Whether the low half of an instruction's result follows from the low halves of its operands.
fn keeps_to_low_half(unit: &Unit, inst: Value) -> bool {
    match unit[inst].op {
        Op::Iadd | Op::Isub | Op::Ineg | Op::Imul | Op::And | Op::Or | Op::Xor | Op::Not | Op::Select => true,
        Op::Shl => unit.constant(unit.operand(inst, 1)).is_some_and(|amount| amount < 32),
        Op::Phi => matches!(unit[unit.marker_of(inst)].op, Op::Loop | Op::End),
        _ => false,
    }
}

/// Marks the 64-bit instructions that can be done on low halves, because nothing asks for more.
fn low_only(unit: &Unit) -> Vec<bool> {
    let is_candidate =
        |inst: Value| unit[inst].ty == Type::B64 && unit.is_live(inst) && keeps_to_low_half(unit, inst);
    let mut low_only: Vec<bool> = unit.insts().map(is_candidate).collect();
    if !low_only.contains(&true) {
        return low_only;
    }
    let asks_for_all = |&inst: &Value| {
        !low_only[inst.index()] && unit[inst].op != Op::Trunc && unit.fed_marker(inst).is_none()
    };
    let mut work: Vec<Value> = unit.live_insts().filter(asks_for_all).collect();
    while let Some(user) = work.pop() {
        let mut ask = |value: Value| {
            if !value.is_constant() && std::mem::take(&mut low_only[value.index()]) {
                work.push(value);
            }
        };
        if unit[user].op == Op::Phi {
            unit.sources(user).for_each(ask)
        } else {
            unit.operands(user).for_each(&mut ask)
        }
    }
    low_only
}

/// The operand that an instruction is sure to give.
fn chosen_operand(unit: &Unit, ranges: &Ranges, inst: Value) -> Option<usize> {
    let op = Some(unit[inst].op).filter(|_| unit.args(inst).len() == 2)?;
    let (x, y) = (ranges.operand(inst, 0), ranges.operand(inst, 1));
    match unsigned_twin(unit, ranges, inst).unwrap_or(op) {
        Op::And => y.only().filter(|&kept| x.ones & !kept == 0).map(|_| 0),
        Op::Urem => (x.max < y.min).then_some(0),
        Op::Umin => (x.max <= y.min).then_some(0).or((y.max <= x.min).then_some(1)),
        Op::Umax => (x.max <= y.min).then_some(1).or((y.max <= x.min).then_some(0)),
        _ => None,
    }
}

/// The low or the high bits of a sum, from one addend or from each apart, if no carry passes between the two parts.
fn without_carry(r: &mut Rewriter, ranges: &Ranges, inst: Value) -> Option<Value> {
    let (unit, op, bits) = (r.from, r.from[inst].op, r.from[inst].ty.bits());
    let constant = matches!(op, Op::And | Op::Ushr).then(|| unit.constant(unit.operand(inst, 1)))??;
    let sum = Some(unit.operand(inst, 0)).filter(|&sum| unit.op(sum) == Some(Op::Iadd))?;
    let low_bits = if op == Op::And {
        constant.checked_ilog2()? + 1
    } else {
        Some(constant as u32).filter(|amount| (1..bits).contains(amount))?
    };
    let [x, y] = [0, 1].map(|at| ranges.operand(sum, at));
    let [x_low, y_low] = [x, y].map(|addend| addend.ones & mask(low_bits));
    let kept = match op {
        Op::And => (y_low == 0).then_some(0).or((x_low == 0).then_some(1))?,
        _ if x_low + y_low > mask(low_bits) => return None,
        _ if x.fits(low_bits) || y.fits(low_bits) => usize::from(!y.fits(low_bits)),
        _ => {
            let cannot_wrap =
                (unit[sum].flags | proven_flags(ranges, sum, bits)).contains(Flags::NO_UNSIGNED_WRAP);
            let (addend, x) = (y.only().filter(|_| cannot_wrap)?, r.arg(sum, 0));
            let [shifted, addend] =
                [r.b.alu_imm(op, x, constant), r.b.int(unit[inst].ty, addend >> low_bits)];
            return Some(r.b.flagged(Op::Iadd, Flags::NO_WRAP, &[shifted, addend]));
        }
    };
    let addend = r.arg(sum, kept);
    Some(r.b.alu_imm(op, addend, constant))
}

/// The unsigned opcode that does the same as a signed one, if no operand is negative.
fn unsigned_twin(unit: &Unit, ranges: &Ranges, inst: Value) -> Option<Op> {
    let twin = match unit[inst].op {
        Op::Sext => Op::Zext,
        Op::Ishr => Op::Ushr,
        Op::Idiv => Op::Udiv,
        Op::Irem => Op::Urem,
        Op::Imin => Op::Umin,
        Op::Imax => Op::Umax,
        Op::Ilt => Op::Ult,
        Op::Ige => Op::Uge,
        _ => return None,
    };
    let signed = unit.operands(inst).take(if twin == Op::Ushr { 1 } else { 2 });
    signed.into_iter().all(|operand| ranges.of(operand).fits(unit.ty(operand).bits() - 1)).then_some(twin)
}

/// The wrap flags that the ranges prove for an instruction done at `bits`.
fn proven_flags(ranges: &Ranges, inst: Value, bits: u32) -> Flags {
    let natural = |at| ranges.operand(inst, at).fits(bits - 1);
    match ranges.unwrapped(inst).filter(|_| [0, 1].iter().all(|&at| ranges.operand(inst, at).fits(bits))) {
        Some([_, max]) if max <= mask(bits - 1).into() && natural(0) && natural(1) => Flags::NO_WRAP,
        Some([_, max]) if max <= mask(bits).into() => Flags::NO_UNSIGNED_WRAP,
        _ => Flags::empty(),
    }
}

fn rebuild(r: &mut Rewriter, ranges: &Ranges, inst: Value, is_low_only: bool) -> Option<Value> {
    use Op::*;
    let (unit, ty) = (r.from, r.from[inst].ty);
    let op = unsigned_twin(unit, ranges, inst).unwrap_or(unit[inst].op);
    let is_wide = unit.ty(unit.args(inst)[op.sizing_input()]) == Type::B64;
    if op == unit[inst].op && !is_wide && !op.is(Properties::WRAPS) {
        return None;
    }
    let mut args = r.args(inst);
    let fits = |at: usize| ranges.operand(inst, at).fits(32);
    if is_wide {
        let is_small = match op {
            Iadd | Isub | Imul | Shl => {
                ranges.unwrapped(inst).is_some_and(|[_, max]| max >> 32 == 0)
                    && (op != Shl || ranges.operand(inst, 1).max < 32)
            }
            Ushr => fits(0) && ranges.operand(inst, 1).max < 32,
            And | Or | Xor | Select => ranges.of(inst).fits(32),
            Udiv | Urem | Umin | Umax | Ieq | Ine | Ult | Uge => fits(0) && fits(1),
            _ => false,
        };
        if is_small || is_low_only {
            let slots = args.iter().zip(op.info().inputs);
            let low: Values = slots
                .map(|(&arg, (_, slot))| if slot.bits == Bits::Common { r.b.low(arg) } else { arg })
                .collect();
            let result = r.b.flagged(op, proven_flags(ranges, inst, 32), &low);
            return Some(r.b.resize_unsigned(result, ty.bits()));
        }
        // Lowering saves a multiply for each operand whose high half it can see to be zero.
        for at in (0..args.len()).filter(|&at| op == Imul && fits(at)) {
            let low = r.b.low(args[at]);
            args[at] = r.b.resize_unsigned(low, 64);
        }
    }
    let mut flags = unit[inst].flags | proven_flags(ranges, inst, ty.bits());
    let is_natural = |operand: Value| ranges.of(operand).fits(ty.bits() - 1);
    if flags.contains(Flags::NO_SIGNED_WRAP)
        && matches!(op, Iadd | Imul | Shl)
        && unit.operands(inst).all(is_natural)
    {
        flags |= Flags::NO_UNSIGNED_WRAP;
    }
    (is_wide || (op, flags) != (unit[inst].op, unit[inst].flags))
        .then(|| r.b.inst(op, flags, ty, unit.attr(inst), &args))
}
