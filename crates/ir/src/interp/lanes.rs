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

    pub fn width(&self) -> usize {
        self.width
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

    /// The lanes, active or not, from which an opcode that reads other lanes makes its result in `lane`.
    pub fn sources(&self, op: Op, attr: Attr, chosen: Slot, active: u64, lane: usize) -> u64 {
        let size = match attr {
            Attr::Reduction { cluster: size @ 1..MOST_LANES, .. } => size,
            _ => MOST_LANES,
        };
        let (cluster, up_to_here) = (mask(size) << (lane as u32 / size * size), mask(lane as u32 + 1));
        match op {
            Op::ReadFirst => 1 << active.trailing_zeros(),
            Op::Shuffle => 1 << self.get(chosen, lane).min(u64::from(MOST_LANES - 1)),
            Op::InclusiveScan => active & cluster & up_to_here,
            Op::ExclusiveScan => active & cluster & up_to_here >> 1,
            _ => active & cluster,
        }
    }

    /// What an opcode that reads other lanes gives in `lane`.
    pub fn across(&self, op: Op, eval: &Eval, [value, chosen]: [Slot; 2], active: u64, lane: usize) -> u64 {
        let sources = self.sources(op, eval.attr, chosen, active, lane) & active;
        let mut values = lanes(sources).map(|lane| self.get(value, lane));
        match (op, eval.attr) {
            (Op::Ballot, _) => self.ballot(value, sources),
            (_, Attr::Reduction { op: combine, .. }) => {
                let combined = values.reduce(|a, b| combine.evaluate(eval, [a, b, 0]));
                combined
                    .or(combine.identity(eval.bits))
                    .expect("the validator allows associative opcodes only")
            }
            _ => values.next().unwrap_or(UNDEFINED & mask(eval.bits)),
        }
    }
}
