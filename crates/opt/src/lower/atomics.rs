//! Turns the atomic operations that the target lacks into loops around a compare-and-swap, and those on private
//! memory into a load and a store.

use treepie_ir::{Access, Address, Attr, Builder, Flags, Op, Order, Space, Type, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let has_atomic = context.target().has_atomic;
    let lacking = |inst: Value| {
        let access = matches!(unit[inst].op, Op::Atomic | Op::CompareSwap).then(|| unit.access(inst))??;
        let op = if let Attr::Atomic(op, _) = unit.attr(inst) { Some(op) } else { None };
        (access.space == Space::Private || !has_atomic(access.space, op, unit[inst].ty.bits()))
            .then_some(access)
    };
    let any =
        unit.with_op(Op::Atomic).chain(unit.with_op(Op::CompareSwap)).any(|inst| lacking(inst).is_some());
    Ok(any.then(|| {
        Rewriter::lowering(unit).replace(|r, inst| {
            let (access, args) = (lacking(inst)?, r.args(inst));
            if access.space == Space::Private {
                return Some(update_alone(&mut r.b, unit.attr(inst), access, &args));
            }
            let in_word = !has_atomic(access.space, None, unit[inst].ty.bits());
            Some(swap_until_unchanged(&mut r.b, unit.attr(inst), access, &args, in_word))
        })
    }))
}

/// What memory should hold next, given what it holds.
fn combine(b: &mut Builder, attr: Attr, old: Value, operands: &[Value]) -> Value {
    let value = operands[operands.len() - 1];
    let Attr::Atomic(op, _) = attr else {
        let matches = b.ieq(old, operands[0]);
        return b.select(matches, value, old);
    };
    op.alu().map_or(value, |alu| b.with_flags(Flags::STRICT, |b| b.alu(alu, &[old, value])))
}

/// No other work-item can see private memory.
fn update_alone(b: &mut Builder, attr: Attr, access: Access, args: &[Value]) -> Value {
    let (at, access) = (Address { base: args[0], offset: args[1] }, Access { order: Order::Plain, ..access });
    let old = b.load(b.ty(args[2]), at, access);
    let new = combine(b, attr, old, &args[2..]);
    b.store(at, new, access);
    old
}

fn swap_until_unchanged(
    b: &mut Builder,
    attr: Attr,
    mut access: Access,
    args: &[Value],
    in_word: bool,
) -> Value {
    let (mut at, bits) = (Address { base: args[0], offset: args[1] }, b.ty(args[2]).bits());
    // A narrow value is changed within its word, `shift` bits up.
    let shift = in_word.then(|| {
        let address_bits = b.ty(at.base).bits();
        let offset = b.resize_unsigned(at.offset, address_bits);
        let sum = b.iadd(at.base, offset);
        let address = b.alu_imm(Op::Iadd, sum, i64::from(access.displacement) as u64);
        let low = b.resize_unsigned(address, 32);
        let byte = b.alu_imm(Op::And, low, 3);
        let excess = b.resize_unsigned(byte, address_bits);
        let word = b.isub(address, excess);
        (at, access) = (b.address(word), Access { displacement: 0, align: 4, ..access });
        b.alu_imm(Op::Shl, byte, 3)
    });
    // A guess costs one more round than a load would, and cannot race with anything.
    let guess = b.int(if in_word { Type::B32 } else { Type::scalar(bits) }, 0);
    let access =
        Access { order: if access.order == Order::Plain { Order::Relaxed } else { access.order }, ..access };
    let (exit, carried) = b.begin_loop(&[guess]);
    let expected = carried[0];
    let moved = shift.map_or(expected, |shift| b.ushr(expected, shift));
    let old = b.resize_unsigned(moved, bits);
    let mut new = combine(b, attr, old, &args[2..]);
    if let Some(shift) = shift {
        let changed = b.xor(old, new);
        let changed = b.resize_unsigned(changed, 32);

        let placed = b.shl(changed, shift);
        new = b.xor(expected, placed);
    }
    let found = b.compare_swap(at, expected, new, access);
    let succeeded = b.ieq(found, expected);
    b.break_if(succeeded, exit, &[old]);
    b.continue_loop(&[found]);
    b.end()[0]
}
