//! Branches. Lanes that part from the thread are parked at an instruction until a branch leads there.

use treepie_xe_isa::{Branch, Inst, Opcode};

use super::load::CODE_BASE;
use super::registers::Elements;
use super::thread::Thread;
use super::{Outcome, first_lanes, illegal, unmodelled};

#[derive(Default)]
pub struct Flow {
    /// The lanes are disjoint and never none, so there are at most as many entries as lanes.
    parked: Vec<Parked>,
    /// The calls that have not returned. A recursive function parks lanes at one place in several of them.
    depth: u32,
}

struct Parked {
    pc: u32,
    depth: u32,
    lanes: u32,
}

impl Flow {
    pub fn clear(&mut self) {
        self.parked.clear();
        self.depth = 0;
    }

    pub fn parked_lanes(&self) -> u32 {
        self.parked.iter().fold(0, |lanes, parked| lanes | parked.lanes)
    }

    fn park(&mut self, lanes: u32, pc: u32) {
        if lanes != 0 {
            self.parked.push(Parked { pc, depth: self.depth, lanes });
        }
    }

    /// Takes the lanes that are parked at `pc`.
    fn wake(&mut self, pc: u32) -> u32 {
        let mut woken = 0;
        self.parked.retain(|parked| {
            let here = parked.pc == pc && parked.depth == self.depth;
            woken |= if here { parked.lanes } else { 0 };
            !here
        });
        woken
    }
}

/// Executes the branch at `pc`. The thread's own `pc` is already past it.
/// Returns whether it has split the active lanes.
pub fn branch(thread: &mut Thread, inst: &Inst, branch: Branch, pc: u32) -> Outcome<bool> {
    let next = thread.pc;
    let (jip, uip) = (target(thread, inst, branch, pc)?, pc.wrapping_add_signed(branch.uip));
    if inst.opcode == Opcode::Jmpi {
        let taken = match thread.undefined {
            Some(_) => thread.enabled_for(&inst.with_no_mask(), "a branch")?,
            None => thread.registers.predicated(inst),
        } & 1
            != 0;
        thread.pc = if taken { jip } else { next };
        thread.jumped = taken;
        return Ok(false);
    }
    let active = thread.registers.active() | thread.flow.wake(pc);
    thread.registers.set_active(active);
    let enabled = thread.enabled_for(inst, "a branch")?;
    // A branch of one lane decides for the whole thread.
    let (covered, taken) = match inst.exec_size {
        1 => (active, if enabled == 0 { 0 } else { active }),
        size => (
            active & first_lanes(size.into()) << inst.channel_offset,
            active & enabled << inst.channel_offset,
        ),
    };
    // `lanes` wait at `until`. If no others are left, the thread moves on to the JIP.
    let leave = |flow: &mut Flow, lanes: u32, until: u32| {
        flow.park(lanes, until);
        let staying = active & !lanes | flow.wake(next);
        if staying == 0 { (jip, 0) } else { (next, staying) }
    };
    // The lanes that take the branch go to `to`, and the others wait after it.
    let enter = |flow: &mut Flow, to: u32| {
        flow.park(active & !taken, next);
        (to, taken)
    };
    let flow = &mut thread.flow;
    let (to, lanes) = match inst.opcode {
        Opcode::Goto if branch.control && taken != 0 => enter(flow, uip),
        Opcode::While if taken != 0 => enter(flow, jip),
        Opcode::While => (next, active),
        Opcode::Goto | Opcode::Cont | Opcode::Halt => leave(flow, taken, uip),
        // The UIP is the loop's `while`, which is never compacted.
        Opcode::Break => leave(flow, taken, uip.wrapping_add(inst.size())),
        Opcode::If => leave(flow, covered & !taken, jip),
        Opcode::Else => leave(flow, covered, uip),
        Opcode::Join | Opcode::Endif => leave(flow, 0, next),
        Opcode::Call | Opcode::Calla if enabled != 0 => {
            let entered = enter(flow, jip);
            flow.depth = flow.depth.wrapping_add(1);
            link(thread, inst, next, taken)?;
            entered
        }
        Opcode::Call | Opcode::Calla => (next, active),
        Opcode::Ret if flow.depth == 0 => return illegal("a return that no call led to"),
        Opcode::Ret => {
            let depth = flow.depth;
            let all_return = taken == active && !flow.parked.iter().any(|parked| parked.depth == depth);
            flow.depth -= 1;
            flow.park(taken, jip);
            flow.depth += u32::from(!all_return);
            if all_return { (jip, 0) } else { (next, active & !taken) }
        }
        other => return unmodelled(format!("`{}`", other.name())),
    };
    (thread.pc, thread.jumped) = (to, to != next || lanes == 0);
    thread.registers.set_active(lanes | thread.flow.wake(to));
    Ok(taken != 0 && taken != covered)
}

/// The JIP as an offset in the program's code, be it in the instruction or in a register.
fn target(thread: &Thread, inst: &Inst, branch: Branch, pc: u32) -> Outcome<u32> {
    let field = match Elements::from(&inst.src[0]).locate_direct(0, thread.resources)? {
        Some(at) => thread.demand_defined(at..at + 4, 0, "a branch").map(|()| thread.registers.dword(at))?,
        None => branch.jip.cast_unsigned(),
    };
    let absolute = matches!(inst.opcode, Opcode::Calla | Opcode::Ret);
    Ok(if absolute { field.wrapping_sub(CODE_BASE) } else { pc.wrapping_add(field) })
}

/// Writes a call's return address and lanes to its destination.
fn link(thread: &mut Thread, inst: &Inst, next: u32, lanes: u32) -> Outcome {
    let link = u64::from(lanes) << 32 | u64::from(next.wrapping_add(CODE_BASE));
    let bytes = super::registers::byte_range(inst.dst.place, size_of_val(&link), thread.resources)?;
    thread.preload(bytes.start, &link.to_le_bytes()[..bytes.len()]);
    Ok(())
}
