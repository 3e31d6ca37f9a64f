//! The values of one subgroup, and the opcodes that read across its lanes.

use super::code::{Code, Slot, UNDEFINED};
use crate::{Attr, Eval, Op, mask};

/// The widest subgroup: a mask has a bit for each lane.
pub(super) const MOST_LANES: u32 = u64::BITS;

/// The lanes of a mask, lowest first.
pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros();
        mask &= mask.wrapping_sub(1);
        (lane < MOST_LANES).then_some(lane as usize)
    })
}

pub(super) struct Registers {
    width: usize,
    /// Zero-extended, a slot's lanes side by side.
    cells: Vec<u64>,
}

impl Registers {
    pub fn new(code: &Code, width: usize) -> Self {
        let mut cells = vec![0; (code.slot_count + 1) * width];
        for &(slot, bits) in &code.constants {
            cells[slot * width..][..width].fill(bits);
        }
        Self { width, cells }
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot, lane: usize) -> u64 {
        self.cells[slot * self.width + lane]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, lane: usize, bits: u64) {
        self.cells[slot * self.width + lane] = bits;
    }

    /// Sets a slot in each active lane.
    #[inline]
    pub fn fill(&mut self, slot: Slot, active: u64, value: impl Fn(&Self, usize) -> u64) {
        for lane in lanes(active) {
            self.set(slot, lane, value(self, lane));
        }
    }

    /// The active lanes in which a boolean holds.
    pub fn ballot(&self, slot: Slot, active: u64) -> u64 {
        lanes(active).map(|lane| self.get(slot, lane) << lane).sum()
    }

    /// What an opcode that reads other lanes gives in `lane`.
    pub fn across(&self, op: Op, eval: &Eval, [value, other]: [Slot; 2], active: u64, lane: usize) -> u64 {
        let (combine, among) = match (op, eval.attr) {
            (Op::Ballot, _) => return self.ballot(value, active),
            (Op::ReadFirst, _) => return self.get(value, active.trailing_zeros() as usize),
            (_, Attr::Reduction { op: combine, cluster }) => {
                let size = if cluster == 0 { MOST_LANES } else { cluster.min(MOST_LANES) };
                let cluster = mask(size) << (lane as u32 / size * size);
                let up_to_here = mask(lane as u32 + 1);
                match op {
                    Op::InclusiveScan => (combine, cluster & up_to_here),
                    Op::ExclusiveScan => (combine, cluster & up_to_here >> 1),
                    _ => (combine, cluster),
                }
            }
            _ => {
                let source = self.get(other, lane);
                let exists = active.unbounded_shr(source as u32) & 1 != 0;
                return if exists { self.get(value, source as usize) } else { UNDEFINED & mask(eval.bits) };
            }
        };
        let values = lanes(active & among).map(|lane| self.get(value, lane));
        let combined = values.reduce(|a, b| combine.evaluate(eval, [a, b, 0]));
        combined.or(combine.identity(eval.bits)).expect("the validator allows associative opcodes only")
    }
}
