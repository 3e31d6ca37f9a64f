//! The cache lines and the banks that a message has reached, for a profile.

use treepie_launch::Cost;

use super::block_2d::Rectangle;
use super::gather::{GATHERED, gather};
use super::{Target, Transfer};
use crate::port::{Global, Shared};
use crate::profile::{Span, count_bank_conflicts, count_cache_lines};
use crate::xe::registers::GRF;
use crate::xe::thread::Thread;
use crate::xe::{LANES, each_lane};

const BANKS: usize = 16;
/// A 2D block fills at most 32 registers.
const MOST_ELEMENTS: usize = 32 * GRF;

impl Transfer {
    /// Notes a message that is about to be sent. If it is going to fault, what is noted does not matter.
    #[cold]
    pub fn note(&self, cost: &mut Cost, thread: &mut Thread) {
        let lanes = thread.registers.enabled(&self.inst);
        if lanes == 0 || self.addresses.start == GATHERED && gather(&self.inst, thread).is_err() {
            return;
        }
        let (registers, size) = (&thread.registers, self.access.data_size.memory_bytes());
        let spans = |addresses: [u64; LANES]| -> Vec<Span> {
            let size = self.components().last().map_or(0, |(offset, _)| offset as u32) + size;
            each_lane(lanes).map(|lane| Span { lane, address: addresses[lane as usize], size }).collect()
        };
        match self.target {
            Target::Global if self.access.operation.is_block_2d() => {
                let elements =
                    Rectangle::read(registers, self.addresses.start, self.access).elements(size as usize);
                let span = |(_, _, address)| Span { lane: 0, address, size };
                count_cache_lines(cost, &mut elements.take(MOST_ELEMENTS).map(span).collect::<Vec<_>>());
            }
            Target::Global => count_cache_lines(cost, &mut spans(self.lane_addresses::<Global>(registers))),
            Target::Shared => {
                cost.shared_accesses += 1;
                count_bank_conflicts::<BANKS>(cost, &spans(self.lane_addresses::<Shared>(registers)));
            }
            Target::Scratch(_) => cost.scratch_accesses += 1,
            Target::Indirect => {}
        }
    }
}
