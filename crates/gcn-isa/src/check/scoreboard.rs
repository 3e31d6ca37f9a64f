//! Which registers still wait for memory, given the `s_waitcnt` instructions so far.
//!
//! Vector memory operations finish in order, and so do those on shared memory. Scalar and flat ones finish
//! in any order, so only a count of zero covers them.

use std::collections::{BTreeSet, VecDeque};

use super::{Finding, Flow, RegisterSet};
use crate::{Encoding, Flags, Instruction, Op, Operand, Unit, Wait, register};

/// Stands for every store that is under way. A barrier reads it, since the hardware does not wait there.
const STORES: Operand = Operand::Scalar(register::RESERVED);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Other,
    Wait(Wait),
    VectorMemory,
    Shared,
    ScalarMemory,
    Flat,
}

/// What the scoreboard needs to know of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    kind: Kind,
    /// The registers that must not be pending.
    touched: RegisterSet,
    reads: RegisterSet,
    /// The registers that become pending.
    results: RegisterSet,
}

impl Traffic {
    pub fn of(instruction: &Instruction) -> Self {
        let op = instruction.op;
        let kind = match op.unit() {
            _ if op == Op::s_waitcnt => Kind::Wait(Wait::from_immediate(instruction.immediate)),
            _ if instruction.encoding == Encoding::Flat => Kind::Flat,
            Unit::VectorMemory if instruction.encoding != Encoding::Native => Kind::VectorMemory,
            Unit::Shared => Kind::Shared,
            Unit::ScalarMemory => Kind::ScalarMemory,
            _ => Kind::Other,
        };
        let stores_if = |condition: bool| RegisterSet::of(STORES, condition.into());
        let (reads, writes) = (instruction.reads() | stores_if(op == Op::s_barrier), instruction.writes());
        // Private memory is no other wave's concern.
        let visible =
            op.has(Flags::STORES) && !matches!(instruction.encoding, Encoding::Scratch | Encoding::Buffer);
        Self { kind, touched: reads | writes, reads, results: writes | stores_if(visible) }
    }
}

/// The results of operations that finish in order, the latest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Queue(VecDeque<RegisterSet>);

impl Queue {
    /// A counter holds no more than `most`, so the hardware lets the oldest finish first.
    fn push(&mut self, results: RegisterSet, most: u8) {
        self.0.push_front(results);
        self.0.truncate(most.into());
    }

    fn all(&self) -> RegisterSet {
        self.0.iter().fold(RegisterSet::default(), |all, &results| all | results)
    }

    fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), RegisterSet::default());
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own |= other);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scoreboard {
    vector_memory: Queue,
    shared: Queue,
    /// What only a zero of each counter covers.
    needs_no_vector_memory: RegisterSet,
    needs_no_lgkm: RegisterSet,
    /// At least all of the above.
    pending: RegisterSet,
}

impl Scoreboard {
    /// Records an instruction. The error says what it should have waited for.
    #[inline]
    pub fn step(&mut self, traffic: &Traffic) -> Result<(), String> {
        let outcome =
            if (self.pending & traffic.touched).is_empty() { Ok(()) } else { self.examine(traffic) };
        if traffic.kind != Kind::Other {
            self.record(traffic);
        }
        outcome
    }

    fn examine(&self, traffic: &Traffic) -> Result<(), String> {
        // A result may overwrite one that is sure to arrive before it.
        let behind = |kind| if traffic.kind == kind { traffic.reads } else { traffic.touched };
        let causes = [
            (
                self.vector_memory.all() & behind(Kind::VectorMemory)
                    | self.needs_no_vector_memory & traffic.touched,
                "vmcnt",
            ),
            (self.shared.all() & behind(Kind::Shared) | self.needs_no_lgkm & traffic.touched, "lgkmcnt"),
        ];
        match causes
            .into_iter()
            .find_map(|(registers, counter)| Some((registers.iter().next()?, registers, counter)))
        {
            Some((STORES, _, counter)) => {
                Err(format!("a store is still under way at the barrier ({counter})"))
            }
            Some((_, registers, counter)) => Err(format!(
                "{} still waits for memory ({counter})",
                registers.first_name().unwrap_or_default()
            )),
            None => Ok(()),
        }
    }

    fn record(&mut self, traffic: &Traffic) {
        let results = traffic.results;
        self.pending |= results;
        match traffic.kind {
            Kind::Other => {}
            Kind::VectorMemory => self.vector_memory.push(results, Wait::NOTHING.vector_memory),
            Kind::Shared => self.shared.push(results, Wait::NOTHING.lgkm),
            Kind::ScalarMemory => self.needs_no_lgkm |= results,
            Kind::Flat => {
                self.needs_no_vector_memory |= results;
                self.needs_no_lgkm |= results;
            }
            Kind::Wait(wait) => {
                self.vector_memory.0.truncate(wait.vector_memory.into());
                self.shared.0.truncate(wait.lgkm.into());
                for (count, unordered) in [
                    (wait.vector_memory, &mut self.needs_no_vector_memory),
                    (wait.lgkm, &mut self.needs_no_lgkm),
                ] {
                    if count == 0 {
                        *unordered = RegisterSet::default();
                    }
                }
                self.pending = self.vector_memory.all()
                    | self.shared.all()
                    | self.needs_no_vector_memory
                    | self.needs_no_lgkm;
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.vector_memory.merge(&other.vector_memory);
        self.shared.merge(&other.shared);
        self.needs_no_vector_memory |= other.needs_no_vector_memory;
        self.needs_no_lgkm |= other.needs_no_lgkm;
        self.pending |= other.pending;
    }
}

/// By the calling convention, a function waits for what its caller left under way, and for its own
/// loads before it returns.
pub(super) fn check(flow: &Flow, is_called: bool) -> Vec<Finding> {
    let everything = (RegisterSet::SCALARS | RegisterSet::VECTORS).without(RegisterSet::of(Operand::EXEC, 2));
    let unknown = if is_called { everything } else { RegisterSet::default() };
    let mut states = vec![None; flow.code.len()];
    if let Some(entry) = states.first_mut() {
        let (needs_no_vector_memory, needs_no_lgkm) = (unknown & RegisterSet::VECTORS, unknown);
        *entry = Some(Scoreboard {
            needs_no_vector_memory,
            needs_no_lgkm,
            pending: unknown,
            ..Scoreboard::default()
        });
    }
    let (mut work, mut findings) =
        (BTreeSet::from_iter(0..states.len().min(1)), std::collections::BTreeMap::new());
    while let Some(start) = work.pop_first() {
        let mut state: Scoreboard = states[start].clone().unwrap_or_default();
        let mut reach = |index: usize, state: &Scoreboard| {
            let mut merged = state.clone();
            states[index].iter().for_each(|before| merged.merge(before));
            if states[index].replace(merged) != states[index] {
                work.insert(index);
            }
        };
        for index in start..flow.code.len() {
            let instruction = &flow.code[index].instruction;
            if index != start && !flow.sources[index].is_empty() {
                reach(index, &state);
                break;
            }
            let mut traffic = Traffic::of(instruction);
            if is_called
                && instruction.op == Op::s_setpc_b64
                && instruction.sources[0] == Operand::Scalar(register::RETURN_ADDRESS)
            {
                traffic.touched = everything.without(RegisterSet::of(STORES, 1));
            }
            if let Err(message) = state.step(&traffic) {
                findings.insert(index, message);
            }
            if matches!(instruction.op, Op::s_swappc_b64 | Op::s_call_b64) {
                state = Scoreboard::default();
            }
            flow.targets[index].iter().for_each(|&target| reach(target, &state));
            if !flow.falls_through(index) {
                break;
            }
        }
    }
    findings.into_iter().collect()
}
