//! The latest and loosest `s_waitcnt` that keeps each instruction from a register that memory has yet to fill.

use treepie_gcn_isa::check::RegisterSet;
use treepie_gcn_isa::{Instruction, Op, Unit, Wait};

use super::Tracker;

/// A memory operation that may be under way.
#[derive(Clone, Copy, PartialEq)]
struct Pending {
    unit: Unit,
    /// Empty for a store.
    results: RegisterSet,
    /// At least this many of its unit have been issued since.
    later: u8,
}

#[derive(Clone, Default, PartialEq)]
pub struct Counters(Vec<Pending>);

impl Pending {
    /// The counter that it is on.
    fn counter(self, wait: &mut Wait) -> &mut u8 {
        if self.unit == Unit::VectorMemory { &mut wait.vector_memory } else { &mut wait.lgkm }
    }

    /// The count at which it is sure to be done. Scalar loads finish in any order.
    fn count(self) -> u8 {
        if self.unit == Unit::ScalarMemory { 0 } else { self.later }
    }
}

impl Counters {
    fn add(&mut self, new: Pending) {
        match self.0.iter_mut().find(|old| (old.unit, old.results) == (new.unit, new.results)) {
            Some(old) => old.later = old.later.min(new.later),
            None => self.0.push(new),
        }
    }
}

impl Tracker for Counters {
    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|&pending| self.add(pending));
    }

    fn step(&mut self, instruction: Instruction, out: &mut impl FnMut(Instruction)) {
        let (op, unit, mut wait) = (instruction.op, instruction.op.unit(), Wait::NOTHING);
        if !self.0.is_empty() {
            // A fence's own wait is kept only for the counters that have something to count.
            let mut fence =
                if op == Op::s_waitcnt { Wait::from_immediate(instruction.immediate) } else { Wait::NOTHING };
            let (reads, writes) = (instruction.reads(), instruction.writes());
            for &pending in &self.0 {
                let follows_in_order = pending.unit == unit && unit != Unit::ScalarMemory;
                let touched = if follows_in_order { reads } else { reads | writes };
                let returns = op == Op::s_setpc_b64;
                if returns || *pending.counter(&mut fence) == 0 || !(pending.results & touched).is_empty() {
                    let counter = pending.counter(&mut wait);
                    *counter = pending.count().min(*counter);
                }
            }
        }
        if wait != Wait::NOTHING {
            out(Instruction::control(Op::s_waitcnt, wait.immediate()));
            self.0.retain(|pending| pending.count() < *pending.counter(&mut wait));
        }
        if op != Op::s_waitcnt {
            out(instruction);
        }
        if !matches!(unit, Unit::Scalar | Unit::Vector) && op != Op::buffer_wbinvl1_vol {
            // The largest count means no wait at all, so the oldest operations share the one below it.
            let new = Pending { unit, results: instruction.writes(), later: 0 };
            let most = *new.counter(&mut { Wait::NOTHING }) - 1;
            self.0
                .iter_mut()
                .filter(|old| old.unit == unit)
                .for_each(|old| old.later = most.min(old.later + 1));
            self.add(new);
        }
    }
}
