//! The state of one hardware thread: a subgroup of 16 or 32 work-items.

use std::ops::Range;

use treepie_launch::FaultKind;
use treepie_xe_isa::{Inst, Resources};

use super::flow::Flow;
use super::message::Scratch;
use super::registers::Registers;
use super::{LANES, Outcome, Stop, blame};
use crate::transitions::StateId;

/// What a thread finds in registers and scratch memory that it has not written: not zeros, as on hardware.
pub const LEFTOVER: u8 = 0xcd;

pub struct Thread {
    pub registers: Box<Registers>,
    /// The bits of `registers` that hold no defined value, if that is checked.
    pub undefined: Option<Box<Registers>>,
    /// For each `mme` register and lane, a power of two by which the value in the general register is scaled.
    pub exponents: Box<[[i16; LANES]; 8]>,
    pub resources: Resources,
    /// The position in the work-group.
    pub number: u32,
    /// The lanes that have a work-item.
    pub dispatched: u32,
    /// The offset in the program's code of the next instruction.
    pub pc: u32,
    pub flow: Flow,
    pub scoreboard: StateId,
    /// It came to `pc` by a jump.
    pub jumped: bool,
    /// The fault of a load that has just run past the end of a buffer.
    pub owed: Option<Box<Stop>>,
    pub scratch: Scratch,
    /// The barriers that it has signalled.
    pub signals: u64,
    /// It has signalled a barrier and not yet waited for it.
    pub owes_wait: bool,
    /// It has fenced shared memory since its last barrier or atomic there.
    pub fenced: bool,
}

impl Thread {
    pub fn new(resources: Resources, scratch_size: u32) -> Self {
        Self {
            registers: Registers::new(),
            undefined: None,
            exponents: Box::default(),
            resources,
            number: 0,
            dispatched: 0,
            pc: 0,
            flow: Flow::default(),
            scoreboard: StateId::default(),
            scratch: Scratch::new(scratch_size),
            jumped: false,
            owed: None,
            signals: 0,
            owes_wait: false,
            fenced: false,
        }
    }

    /// Forgets all that the last user did.
    pub fn restart(&mut self, number: u32, dispatched: u32, pc: u32, check_undefined: bool) {
        self.registers.reset(self.resources, LEFTOVER);
        self.registers.set_active(dispatched);
        self.undefined = check_undefined.then(Registers::new);
        if let Some(undefined) = &mut self.undefined {
            undefined.reset(self.resources, u8::MAX);
        }
        *self.exponents = [[0; LANES]; 8];
        self.flow.clear();
        self.scratch.clear(check_undefined);
        self.jumped = false;
        (self.number, self.dispatched, self.pc) = (number, dispatched, pc);
        (self.scoreboard, self.signals, self.owes_wait, self.fenced) = (StateId::default(), 0, false, false);
    }

    /// Starts to follow undefined values, unless it does already. All that exist so far count as defined.
    pub fn follow_undefined(&mut self) {
        self.undefined.get_or_insert_with(Registers::new);
        self.scratch.follow_undefined();
    }

    /// Writes defined bytes to the registers.
    pub fn preload(&mut self, at: usize, bytes: &[u8]) {
        self.registers.0[at..at + bytes.len()].copy_from_slice(bytes);
        self.set_defined(at..at + bytes.len(), true);
    }

    pub fn set_defined(&mut self, bytes: Range<usize>, defined: bool) {
        if let Some(undefined) = &mut self.undefined {
            undefined.0[bytes].fill(if defined { 0 } else { u8::MAX });
        }
    }

    pub fn is_defined(&self, bytes: Range<usize>) -> bool {
        self.undefined.as_ref().is_none_or(|undefined| undefined.0[bytes].iter().all(|&bits| bits == 0))
    }

    /// Faults, blaming `lane`, if any of `bytes` is undefined.
    pub fn demand_defined(&self, bytes: Range<usize>, lane: u32, used: &'static str) -> Outcome {
        if self.is_defined(bytes) { Ok(()) } else { Err(blame(lane, FaultKind::Undefined(used))) }
    }

    /// The active lanes of `inst` whose predicate is undefined.
    #[inline]
    pub fn undefined_predicates(&self, inst: &Inst) -> u32 {
        match (&self.undefined, inst.predicate) {
            (Some(undefined), Some(_)) => undefined.flag(inst) & self.registers.unmasked(inst),
            _ => 0,
        }
    }

    /// The enabled lanes of an instruction whose predicate must be defined.
    #[inline]
    pub fn enabled_for(&self, inst: &Inst, used: &'static str) -> Outcome<u32> {
        match self.undefined_predicates(inst) {
            0 => Ok(self.registers.enabled(inst)),
            lanes => Err(blame(lanes.trailing_zeros(), FaultKind::Undefined(used))),
        }
    }
}
