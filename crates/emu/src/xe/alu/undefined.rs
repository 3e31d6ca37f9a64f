//! Follows undefined bits through arithmetic.
//!
//! Moves, selections, logic and shifts follow each bit, because compilers pack and mask values next to
//! undefined ones. Elsewhere one undefined bit in a source spoils the whole result.

use treepie_float::low_bits;
use treepie_launch::FaultKind;
use treepie_xe_isa::{Detail, Inst, Opcode, Place, Reg, Src};

use super::{Inputs, extend, implicit_accumulator, operands, read, written_lanes};
use crate::xe::registers::{ADDRESS, Elements, Registers};
use crate::xe::thread::Thread;
use crate::xe::{LANES, Outcome, blame, each_lane};

/// Updates the record of undefined bits for `inst`, which is about to write its results.
pub fn propagate(thread: &mut Thread, inst: &Inst) -> Outcome {
    let Some(undefined) = &thread.undefined else { return Ok(()) };
    let doubtful = thread.undefined_predicates(inst);
    let (lanes, predicates) = (written_lanes(inst, &thread.registers), thread.registers.predicated(inst));
    let mut results = [u64::MAX; LANES];
    for lane in each_lane(lanes & !doubtful) {
        check_addresses(inst, lane, undefined)?;
        let mut sources = [0; 3];
        for (bits, src) in sources.iter_mut().zip(operands(inst)) {
            let at = Elements::from(src).locate(lane, &thread.registers, thread.resources)?;
            *bits = at.map_or(0, |at| extend(undefined.get(at, src.ty.bytes()), src.ty) as u64);
        }
        let spoilt =
            inst.opcode.reads_accumulator() && undefined.get(implicit_accumulator(inst, lane), 2) != 0;
        let inputs = read(thread, inst, lane, predicates >> lane & 1 != 0)?;
        results[lane as usize] = if spoilt { u64::MAX } else { result(&inputs, sources) };
    }
    let (size, mut flags) = (inst.dst.ty.bytes(), 0);
    let Thread { undefined: Some(undefined), registers, resources, .. } = thread else { return Ok(()) };
    for lane in each_lane(lanes | doubtful) {
        let bits = results[lane as usize] & low_bits(8 * size);
        if let Some(at) = Elements::from(&inst.dst).locate(lane, registers, *resources)? {
            undefined.set(at, size, bits);
        }
        if inst.opcode.writes_accumulator() {
            undefined.set(implicit_accumulator(inst, lane), 4, bits);
        }
        flags |= u32::from(bits != 0) << lane;
    }
    if inst.writes_flag() {
        undefined.set_flag(inst, lanes | doubtful, flags);
    }
    Ok(())
}

fn check_addresses(inst: &Inst, lane: u32, undefined: &Registers) -> Outcome {
    for elements in operands(inst).iter().map(Elements::from).chain([Elements::from(&inst.dst)]) {
        if let Place::Indirect { address, .. } = elements.place {
            let row = if elements.region.has_address_per_row() {
                lane / u32::from(elements.region.width)
            } else {
                0
            };
            if undefined.get(ADDRESS + 2 * (usize::from(address) + row as usize), 2) != 0 {
                return Err(blame(lane, FaultKind::Undefined("the address of a register")));
            }
        }
    }
    Ok(())
}

/// The undefined bits of the result, given those of the sources.
fn result(inputs: &Inputs, undefined: [u64; 3]) -> u64 {
    let (inst, [a, b, c]) = (inputs.inst, undefined);
    let plain = |src: &Src| {
        !src.abs && !src.negate && (src.ty == inst.dst.ty || !src.ty.is_float() && !inst.dst.ty.is_float())
    };
    let copies = !inst.saturate && operands(inst).iter().all(plain);
    let value = |index: usize| {
        let src = &inst.src[index];
        extend(inputs.bits[index], src.ty) as u64 ^ if src.negate { u64::MAX } else { 0 }
    };
    let same_sources = inst.src[0] == inst.src[1] && inst.src[0].place.reg() != Some(Reg::Null);
    let table = match (inst.opcode, inst.detail) {
        (_, Detail::Bfn(table)) => table,
        (Opcode::Not, _) => return a,
        (Opcode::And, _) => 0x88,
        (Opcode::Or, _) => 0xee,
        (Opcode::Xor | Opcode::Cmp, _) if same_sources && !inst.src[0].ty.is_float() => return 0,
        (Opcode::Xor, _) => 0x66,
        (Opcode::Mov | Opcode::Movi, _) if copies => return a,
        (Opcode::Sel, _) if inst.condition.is_none() => {
            let picked = if inputs.predicate { a } else { b };
            return if copies || picked == 0 { picked } else { u64::MAX };
        }
        (Opcode::Shl, _) if copies && b == 0 => {
            return a << (value(1) & (8 * inst.dst.ty.bytes().max(4) - 1) as u64);
        }
        (Opcode::Shr, _) if copies && b == 0 => {
            return a >> (value(1) & (8 * inst.src[0].ty.bytes().max(4) - 1) as u64);
        }
        // A carry only runs upward.
        (Opcode::Add | Opcode::Add3 | Opcode::Mul | Opcode::Mad, _) if copies && !inst.dst.ty.is_float() => {
            return (a | b | c) | (a | b | c).wrapping_neg();
        }
        _ => return if a | b | c == 0 { 0 } else { u64::MAX },
    };
    // A bit is undefined if rows of the truth table with both results are possible.
    let possible = |wanted: u8| {
        (0..8).filter(|row| table >> row & 1 == wanted).fold(0, |any, row| {
            let can_be = |index: usize| {
                undefined[index] | if row >> index & 1 != 0 { value(index) } else { !value(index) }
            };
            any | can_be(0) & can_be(1) & can_be(2)
        })
    };
    possible(0) & possible(1)
}
