//! Turns the atomic operations that gfx900 lacks into loops around a compare-and-swap: those on floats,
//! and those on less than a word.

use treepie_ir::{
    Access, Address, AtomicOp, Attr, Builder, Copier, Flags, Function, Op, Order, Space, Type, Value, mask,
};

fn is_lacking(function: &Function, inst: Value) -> bool {
    let bits = function[inst].ty.bits();
    match function.attr(inst) {
        Attr::Atomic(AtomicOp::Fadd, access) => bits != 32 || access.space != Space::Shared,
        Attr::Atomic(AtomicOp::Fmin | AtomicOp::Fmax, _) => true,
        _ => matches!(function[inst].op, Op::Atomic | Op::CompareSwap) && bits < 32,
    }
}

/// The new function, if anything had to change. It holds only what instruction selection takes.
pub fn expand(function: &Function) -> Option<Function> {
    function.insts().find(|&inst| is_lacking(function, inst))?;
    let (mut copier, b) = Copier::replacing(function);
    // Folding could bring back operations that lowering took away.
    let mut b = b.verbatim();
    for inst in copier.body() {
        match function.access(inst).filter(|_| is_lacking(function, inst)) {
            Some(access) => {
                let args = copier.args(&mut b, inst);
                b.location = function[inst].location;
                let old = swap_until_unchanged(&mut b, function.attr(inst), access, &args);
                copier.set(inst, old);
            }
            None => copier.copy(&mut b, inst),
        }
    }
    Some(b.finish())
}

/// What memory should hold next, given what it holds.
fn combine(b: &mut Builder, attr: Attr, old: Value, operands: &[Value]) -> Value {
    let (value, bits) = (operands[operands.len() - 1], b.ty(old).bits());
    let widen = |b: &mut Builder, signed: bool, narrow| {
        if signed { b.resize_signed(narrow, 32) } else { b.resize_unsigned(narrow, 32) }
    };
    let Attr::Atomic(op, _) = attr else {
        let [found, expected] = [old, operands[0]].map(|narrow| widen(b, false, narrow));
        let matches = b.ieq(found, expected);
        return b.select(matches, value, old);
    };
    match op.alu() {
        None => value,
        Some(alu) if alu.is_float() => b.flagged(alu, Flags::STRICT, &[old, value]),
        Some(alu) => {
            let wide = [old, value].map(|narrow| widen(b, matches!(alu, Op::Imin | Op::Imax), narrow));
            let result = b.alu(alu, &wide);
            b.resize_unsigned(result, bits)
        }
    }
}

fn swap_until_unchanged(b: &mut Builder, attr: Attr, mut access: Access, args: &[Value]) -> Value {
    let (mut at, bits) = (Address { base: args[0], offset: args[1] }, b.ty(args[2]).bits());
    // A narrow value is changed within its word, `shift` bits up.
    let shift = (bits < 32).then(|| {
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
    let guess = b.int(Type::scalar(bits.max(32)), 0);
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
        let changed = b.alu_imm(Op::And, changed, mask(bits));
        let placed = b.shl(changed, shift);
        new = b.xor(expected, placed);
    }
    let found = b.compare_swap(at, expected, new, access);
    let succeeded = b.ieq(found, expected);
    b.break_if(succeeded, exit, &[old]);
    b.continue_loop(&[found]);
    b.end()[0]
}
