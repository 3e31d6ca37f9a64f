//! Loads that start inside a buffer and end outside it.
//!
//! Intel's compiler rounds loads up to sizes that the hardware has, and ignores the extra bytes. So
//! such a load only faults once an instruction reads one of the bytes that came from outside.

use treepie_launch::{Access, Memory};

use super::Transfer;
use crate::xe::thread::{LEFTOVER, Thread};
use crate::xe::{LANES, Outcome, Stop, blame, each_lane};

/// A byte of the registers that a load has filled from outside a buffer.
pub struct Overhang {
    pub byte: usize,
    /// The offset of the load, and the fault that it owes.
    pub pc: u32,
    pub stop: Box<Stop>,
}

impl Transfer {
    /// Loads byte by byte, after the load as a whole has failed.
    #[cold]
    pub(super) fn load_overhanging(
        &self,
        memory: &Memory,
        thread: &mut Thread,
        addresses: &[u64; LANES],
        lanes: u32,
    ) -> Outcome {
        let size = self.access.data_size.memory_bytes();
        let extent = self.components().last().map_or(0, |(offset, _)| offset) + u64::from(size);
        for lane in each_lane(lanes) {
            let start = addresses[lane as usize];
            let whole = memory.find(Access::Read, start, extent).err().map(|kind| blame(lane, kind));
            for (offset, component) in self.components() {
                let element = self.element(self.result.start + component, lane);
                thread.registers.set(element, self.access.data_size.register_bytes(), 0);
                thread.set_defined(element..element + self.access.data_size.register_bytes() as usize, true);
                for (distance, at) in (offset..offset + u64::from(size)).zip(element..) {
                    let byte = &mut thread.registers.0[at..=at];
                    let Some(stop) = memory.read(start.wrapping_add(distance), byte).err().and(whole.clone())
                    else {
                        continue;
                    };
                    if distance == 0 {
                        return Err(stop);
                    }
                    byte[0] = LEFTOVER;
                    thread.overhangs.push(Overhang { byte: at, pc: self.pc, stop });
                }
            }
        }
        Ok(())
    }
}
