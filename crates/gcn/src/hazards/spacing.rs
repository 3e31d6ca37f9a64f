//! The `s_nop`s that keep dependent instructions apart on gfx900, and that split runs of memory instructions
//! which the hardware could not repeat after a page fault.

use smallvec::SmallVec;
use treepie_gcn_isa::check::RegisterSet;
use treepie_gcn_isa::{Encoding, Flags, Instruction, Op, Slot, Unit};

use super::Tracker;

/// What a later instruction may do with a register.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    ByMemory,
    AsLaneNumber,
    ByDivision,
    ByDpp,
    Overwriting,
    SettingMode,
}

/// The wait states from a vector operation to each use of a scalar result, and to DPP of a vector one.
const AFTER_SCALAR_RESULT: [(Use, u8); 3] =
    [(Use::ByMemory, 5), (Use::AsLaneNumber, 4), (Use::ByDivision, 4)];
const AFTER_VECTOR_RESULT: u8 = 2;
const AFTER_WIDE_STORE: u8 = 1;
const AFTER_SETTING_MODE: u8 = 2;

#[derive(Clone, Default, PartialEq)]
pub struct Spacing {
    /// Uses that are not allowed yet, with the wait states until they are.
    barred: SmallVec<[(Use, RegisterSet, u8); 8]>,
    /// What the current run of memory instructions reads and writes.
    run_reads: RegisterSet,
    run_writes: RegisterSet,
}

impl Spacing {
    fn bar(&mut self, kind: Use, registers: RegisterSet, wait_states: u8) {
        match self.barred.iter_mut().find(|old| (old.0, old.2) == (kind, wait_states)) {
            Some(old) => old.1 |= registers,
            None if registers.is_empty() => {}
            None => self.barred.push((kind, registers, wait_states)),
        }
    }

    fn pass(&mut self, wait_states: u8) {
        self.barred.retain(|(.., left)| {
            *left = left.saturating_sub(wait_states);
            *left > 0
        });
    }
}

impl Tracker for Spacing {
    fn merge(&mut self, other: &Self) {
        other.barred.iter().for_each(|&(kind, registers, left)| self.bar(kind, registers, left));
        self.run_reads |= other.run_reads;
        self.run_writes |= other.run_writes;
    }

    fn step(&mut self, instruction: Instruction, out: &mut impl FnMut(Instruction)) {
        let (op, unit, writes) = (instruction.op, instruction.op.unit(), instruction.writes());
        let sets_mode = op == Op::s_setreg_imm32_b32;
        let used = |kind| match kind {
            Use::ByMemory if unit == Unit::VectorMemory => instruction.reads(),
            Use::AsLaneNumber if matches!(op, Op::v_readlane_b32 | Op::v_writelane_b32) => {
                instruction.registers(Slot::Source(1))
            }
            Use::ByDivision if unit == Unit::Vector && op.has(Flags::READS_VCC) => instruction.reads(),
            Use::ByDpp if instruction.encoding == Encoding::Dpp => instruction.reads(),
            Use::Overwriting if unit == Unit::Vector => writes,
            Use::SettingMode if sets_mode => RegisterSet::SCALARS,
            _ => RegisterSet::default(),
        };
        let needed = self.barred.iter().filter(|&&(kind, registers, _)| !(used(kind) & registers).is_empty());
        let mut wait_states = needed.map(|&(.., left)| left).max().unwrap_or(0);
        let in_run = matches!(unit, Unit::ScalarMemory | Unit::VectorMemory);
        let reads = if in_run { instruction.reads() } else { RegisterSet::default() };
        let is_same_run = in_run
            && !(self.run_writes
                & if unit == Unit::ScalarMemory { RegisterSet::SCALARS } else { RegisterSet::VECTORS })
            .is_empty();
        if is_same_run
            && (op.has(Flags::STORES) || !((self.run_reads | reads) & (self.run_writes | writes)).is_empty())
        {
            wait_states = wait_states.max(1);
        }
        if wait_states > 0 {
            out(Instruction::control(Op::s_nop, i32::from(wait_states) - 1));
        }
        out(instruction);
        self.pass(wait_states + 1);

        if !in_run || wait_states > 0 {
            (self.run_reads, self.run_writes) = Default::default();
        }
        if in_run {
            self.run_reads |= reads;
            self.run_writes |= writes;
        }
        if unit == Unit::Vector {
            AFTER_SCALAR_RESULT
                .iter()
                .for_each(|&(kind, wait_states)| self.bar(kind, writes & RegisterSet::SCALARS, wait_states));
            self.bar(Use::ByDpp, writes & RegisterSet::VECTORS, AFTER_VECTOR_RESULT);
        } else if sets_mode {
            self.bar(Use::SettingMode, RegisterSet::SCALARS, AFTER_SETTING_MODE);
        } else if unit == Unit::VectorMemory
            && instruction.type_of(Slot::DATA).is_some_and(|ty| ty.registers() > 2)
        {
            self.bar(Use::Overwriting, instruction.registers(Slot::DATA), AFTER_WIDE_STORE);
        }
    }
}
