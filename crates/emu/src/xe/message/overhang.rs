//! Loads that run a little past the end of a buffer.
//!
//! Intel's compiler rounds loads up to sizes that the hardware has, and ignores the extra bytes. So such
//! a load does not fault at once. The bytes from outside are undefined, and the fault is owed until one
//! of them reaches a store to global memory, an address or a branch.

use treepie_launch::{Access, Memory};

use super::Transfer;
use crate::xe::thread::{LEFTOVER, Thread};
use crate::xe::{LANES, Outcome, blame, each_lane};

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
        let (size, pitch) = (self.access.data_size.memory_bytes(), self.access.data_size.register_bytes());
        let extent = self.components().last().map_or(0, |(offset, _)| offset) + u64::from(size);
        thread.follow_undefined();
        for lane in each_lane(lanes) {
            let start = addresses[lane as usize];
            match memory.find(Access::Read, start, extent) {
                Ok(_) => {}
                Err(kind) if kind.is_overhang() => _ = thread.owed.get_or_insert_with(|| blame(lane, kind)),
                Err(kind) => return Err(blame(lane, kind)),
            }
            for (offset, component) in self.components() {
                let element = self.element(self.result.start + component, lane);
                thread.preload(element, &[0; 8][..pitch as usize]);
                for (distance, at) in (offset..offset + u64::from(size)).zip(element..) {
                    if memory.read(start.wrapping_add(distance), &mut thread.registers.0[at..=at]).is_err() {
                        thread.registers.0[at] = LEFTOVER;
                        thread.set_defined(at..at + 1, false);
                    }
                }
            }
        }
        Ok(())
    }
}
