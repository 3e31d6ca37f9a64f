//! Follows undefined values, which may be computed with and kept, until one decides something.
//!
//! As in the emulator, a read that ends a little past its buffer gives undefined values too. That starts the
//! tracking for its work-group, and its fault is reported only if such a value is used.

use treepie_launch::{Access, FaultKind, SharedMemory, Space};

use super::code::{Action, Code, Place, Slot, Step};
use super::lanes::{Registers, lanes};
use super::machine::Context;
use crate::Op;

pub(super) struct Undefined {
    /// For each slot, the lanes in which it is undefined.
    slots: Vec<u64>,
    /// Likewise for each byte of private memory.
    private: Vec<u64>,
}

/// The slots of an access's components, each with its distance from the first in memory.
fn components(first: Slot, place: &Place) -> impl Iterator<Item = (Slot, u32)> + use<> {
    let size = place.ty.element().bytes();
    (first..).zip((0..place.ty.components()).map(move |at| at * size))
}

fn stored(first: Slot, place: &Place) -> impl Iterator<Item = (Slot, u32)> + use<> {
    let write_mask = place.access.write_mask;
    components(first, place).filter(move |(slot, _)| write_mask >> (slot - first) & 1 != 0)
}

fn assign(mask: &mut u64, among: u64, undefined: u64) {
    *mask = *mask & !among | undefined & among;
}

impl Undefined {
    /// The state at the start of a kernel.
    pub fn initial(code: &Code) -> Self {
        let mut state = Self::none(code);
        code.undefined.iter().for_each(|&slot| state.slots[slot] = u64::MAX);
        state.private.fill(u64::MAX);
        state
    }

    pub fn none(code: &Code) -> Self {
        Self { slots: vec![0; code.slot_count + 1], private: vec![0; code.private_bytes as usize] }
    }

    /// Before a step: the first lane in which it needs a value that is undefined, and what for.
    pub fn misuse(&self, step: &Step, registers: &Registers, active: u64) -> Option<(usize, &'static str)> {
        let blame = |undefined: u64, used| Some((lanes(undefined & active).next()?, used));
        let address = |place: &Place| blame(self.slots[place.base] | self.slots[place.offset], "an address");
        match step.action {
            Action::Open { condition, .. } => blame(self.slots[condition?], "a branch"),
            Action::Load { ref place, .. } => address(place),
            Action::Atomic { from, expected, ref place, .. } => {
                address(place).or(blame(self.slots[from] | self.slots[expected.unwrap_or(from)], "a store"))
            }
            Action::Store { from, ref place } => address(place).or_else(|| {
                let undefined = stored(from, place).fold(0, |any, (slot, _)| any | self.slots[slot]);
                let is_global = |&lane: &usize| {
                    matches!(place.target(registers, lane, Access::Write), Ok((Space::Global, _)))
                };
                Some((lanes(undefined & active).find(is_global)?, "a store"))
            }),
            _ => None,
        }
    }

    /// After a step: marks what it has defined, and what it has not.
    pub fn follow(
        &mut self,
        step: &Step,
        registers: &Registers,
        active: u64,
        context: &mut Context,
    ) -> Result<(), FaultKind> {
        let (to, undefined) = match step.action {
            Action::Copy { to, from } | Action::Pointer { to, from, .. } => (to, self.slots[from]),
            Action::Alu { to, from, .. } => (to, self.of_alu(step.op, from, registers, active)),
            Action::Across { to, from: [value, chosen], ref eval } => {
                let missing = self.slots[value] | !active;
                let reads_missing = |&lane: &usize| {
                    registers.sources(step.op, eval.attr, chosen, active, lane) & missing != 0
                };
                let undefined: u64 = lanes(active).filter(reads_missing).map(|lane| 1 << lane).sum();
                (to, undefined | if step.op == Op::Shuffle { self.slots[chosen] } else { 0 })
            }
            Action::Matrix(ref product) => {
                for at in 0..product.components {
                    let is_missing =
                        |(slot, lane): (Slot, usize)| (self.slots[slot] | !active) >> lane & 1 != 0;
                    let reads_missing = |&lane: &usize| {
                        !product.fits(registers.width()) || product.holders(at, lane).any(is_missing)
                    };
                    let undefined = lanes(active).filter(reads_missing).map(|lane| 1 << lane).sum();
                    assign(&mut self.slots[product.to + at], active, undefined);
                }
                return Ok(());
            }
            Action::Load { to, ref place } | Action::Atomic { to, ref place, .. } => {
                return lanes(active).try_for_each(|lane| self.load(to, place, registers, lane, context));
            }
            Action::Store { from, ref place } => {
                return lanes(active)
                    .try_for_each(|lane| self.store(from, place, registers, lane, &mut context.shared));
            }
            _ => return Ok(()),
        };
        assign(&mut self.slots[to], active, undefined);
        Ok(())
    }

    fn of_alu(&self, op: Op, from: [Slot; Op::MAX_ALU_INPUTS], registers: &Registers, active: u64) -> u64 {
        let [a, b, c] = from.map(|slot| self.slots[slot]);
        let holds = |at: usize| {
            lanes(active)
                .filter(|&lane| registers.get(from[at], lane) != 0)
                .map(|lane| 1 << lane)
                .sum::<u64>()
        };
        match op {
            Op::Select => a | holds(0) & b | !holds(0) & c,
            // A defined zero decides a conjunction.
            Op::And => (a | b) & (a | holds(0)) & (b | holds(1)),
            _ => [a, b, c].iter().take(op.info().inputs.len()).fold(0, |any, operand| any | operand),
        }
    }

    fn load(
        &mut self,
        to: Slot,
        place: &Place,
        registers: &Registers,
        lane: usize,
        context: &Context,
    ) -> Result<(), FaultKind> {
        let ((space, start), size) =
            (place.target(registers, lane, Access::Read)?, place.ty.element().bytes());
        for (slot, distance) in components(to, place) {
            let address = start + u64::from(distance);
            let undefined = match space {
                Space::Shared => u64::from(!context.shared.is_defined(address as u32, size)) << lane,
                Space::Private => {
                    self.private[address as usize..][..size as usize].iter().fold(0, |any, byte| any | byte)
                }
                _ => u64::from(context.memory.find(Access::Read, address, size.into()).is_err()) << lane,
            };
            assign(&mut self.slots[slot], 1 << lane, undefined);
        }
        Ok(())
    }

    fn store(
        &mut self,
        from: Slot,
        place: &Place,
        registers: &Registers,
        lane: usize,
        shared: &mut SharedMemory,
    ) -> Result<(), FaultKind> {
        let ((space, start), size) =
            (place.target(registers, lane, Access::Write)?, place.ty.element().bytes());
        for (slot, distance) in stored(from, place) {
            let (address, undefined) = ((start as u32).wrapping_add(distance), self.slots[slot]);
            match space {
                Space::Shared => shared.set_defined(address, size, undefined >> lane & 1 == 0),
                Space::Private => {
                    self.private[address as usize..][..size as usize]
                        .iter_mut()
                        .for_each(|byte| assign(byte, 1 << lane, undefined));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
