//! The shared memory of one work-group, with its race detector.
//!
//! Every byte remembers which subgroup has read it and which has written it since the last barrier.
//! The lanes of one subgroup run in step, so they never race with each other. A write that leaves
//! the byte as it was cannot change any result, and is no race either.

use crate::{Access, FaultKind, Launch, Options, Space};

/// What a group finds in shared memory that it has not written: not zeros, as on hardware.
const LEFTOVER: u8 = 0xcd;

/// A mark is `NOBODY`, a subgroup's number plus one, or `SEVERAL`.
const NOBODY: u8 = 0;
const SEVERAL: u8 = 0x7f;
/// Set in a writer's mark if its accesses were atomic.
const ATOMIC: u8 = 0x80;

#[derive(Clone, Debug)]
pub struct SharedMemory {
    bytes: Vec<u8>,
    /// A mark for each byte. Empty unless races are checked.
    readers: Vec<u8>,
    writers: Vec<u8>,
    /// Whether each byte holds a defined value. Empty unless that is checked.
    defined: Vec<bool>,
    check_undefined: bool,
}

impl SharedMemory {
    pub fn new(size: u32, options: &Options) -> Self {
        let size = size as usize;
        let marks = vec![NOBODY; if options.check_races { size } else { 0 }];
        let defined = vec![false; if options.check_undefined { size } else { 0 }];
        Self {
            bytes: vec![LEFTOVER; size],
            readers: marks.clone(),
            writers: marks,
            defined,
            check_undefined: options.check_undefined,
        }
    }

    /// As [`Self::new`], without the cost of marks where a group is one subgroup, which cannot race.
    pub fn for_launch(size: u32, Launch { grid, options, .. }: &Launch, subgroup_size: u32) -> Self {
        let check_races = options.check_races && grid.local_items() > subgroup_size.into();
        Self::new(size, &Options { check_races, ..*options })
    }

    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Makes the memory ready for another work-group.
    pub fn reset(&mut self) {
        self.bytes.fill(LEFTOVER);
        self.defined.truncate(if self.check_undefined { self.bytes.len() } else { 0 });
        self.defined.fill(false);
        self.barrier();
    }

    /// The whole group has passed a barrier: no later access races with an earlier one.
    pub fn barrier(&mut self) {
        self.readers.fill(NOBODY);
        self.writers.fill(NOBODY);
    }

    /// As [`Self::barrier`], but the writes of the subgroups in the bit set `unfenced` may still be on their way.
    pub fn barrier_without_fence(&mut self, unfenced: u64) {
        self.readers.fill(NOBODY);
        for writer in &mut self.writers {
            let late = unfenced.unbounded_shr(u32::from(*writer).wrapping_sub(1)) & 1 != 0;
            *writer = if late { *writer } else { NOBODY };
        }
    }

    /// `subgroup` has published its accesses, by a fence and then an atomic: none of them races any more.
    pub fn release(&mut self, subgroup: u32) {
        let own = mark(subgroup);
        for mark in self.readers.iter_mut().chain(&mut self.writers) {
            *mark = if *mark == own || *mark == SEVERAL { NOBODY } else { *mark };
        }
    }

    #[inline(always)]
    pub fn read(&mut self, subgroup: u32, address: u32, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let range = self.range(Access::Read, address, bytes.len())?;
        bytes.copy_from_slice(&self.bytes[range.clone()]);
        let (Some(readers), Some(writers)) =
            (self.readers.get_mut(range.clone()), self.writers.get(range.clone()))
        else {
            return Ok(());
        };
        // Most often the four bytes of a dword have the same marks, and can be taken at once.
        let (own, ((readers, odd), (writers, _))) =
            (mark(subgroup), (readers.as_chunks_mut(), writers.as_chunks()));
        let is_simple =
            |(reader, writer): (&[u8; 4], &[u8; 4])| (*reader == [reader[0]; 4]) & is_only(*writer, own);
        if !odd.is_empty() || !readers.iter().zip(writers).fold(true, |all, marks| all & is_simple(marks)) {
            return self.mark_read(own, range);
        }
        readers
            .iter_mut()
            .for_each(|reader| *reader = if is_only(*reader, own) { [own; 4] } else { [SEVERAL; 4] });
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, subgroup: u32, address: u32, bytes: &[u8]) -> Result<(), FaultKind> {
        let range = self.range(Access::Write, address, bytes.len())?;
        if let (Some(readers), Some(writers)) =
            (self.readers.get(range.clone()), self.writers.get_mut(range.clone()))
        {
            let (own, (dwords, odd)) = (mark(subgroup), readers.as_chunks());
            let marks = dwords.iter().zip(writers.as_chunks().0);
            if odd.is_empty()
                && marks
                    .fold(true, |all, (&reader, &writer)| all & is_only(reader, own) & is_only(writer, own))
            {
                writers.fill(own);
            } else {
                self.mark_contended(Access::Write, own, address, bytes)?;
            }
        }
        self.bytes[range].copy_from_slice(bytes);
        self.set_defined(address, bytes.len() as u32, true);
        Ok(())
    }

    /// Atomically replaces the integer of `size` bytes (at most 8) at `address` by `change` of it,
    /// truncated. Returns the old value.
    pub fn update(
        &mut self,
        subgroup: u32,
        address: u32,
        size: u32,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<u64, FaultKind> {
        FaultKind::check_alignment(Space::Shared, Access::Atomic, address.into(), size)?;
        let range = self.range(Access::Atomic, address, size as usize)?;
        let mut old = [0; 8];
        old[..range.len()].copy_from_slice(&self.bytes[range.clone()]);
        let old = u64::from_le_bytes(old);
        let new = &change(old).to_le_bytes()[..range.len()];
        if !self.writers.is_empty() {
            self.mark_contended(Access::Atomic, mark(subgroup), address, new)?;
        }
        self.bytes[range].copy_from_slice(new);
        Ok(old)
    }

    /// As [`Self::update`], for a compare-and-swap. It never races: its loops start with a plain read, even in
    /// Intel's code, and the comparison catches a stale value.
    pub fn swap(&mut self, address: u32, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let writers = std::mem::take(&mut self.writers);
        let old = self.update(0, address, size, change);
        self.writers = writers;
        old
    }

    /// Keeps track of undefined bytes until the next reset, even if the options do not ask for that.
    pub fn follow_undefined(&mut self) {
        self.defined.resize(self.bytes.len(), true);
    }

    /// Whether all these bytes hold defined values. Always true unless that is checked.
    pub fn is_defined(&self, address: u32, size: u32) -> bool {
        self.defined.iter().skip(address as usize).take(size as usize).all(|&defined| defined)
    }

    /// Overrides whether these bytes hold defined values; [`Self::write`] says that they do.
    #[inline]
    pub fn set_defined(&mut self, address: u32, size: u32, defined: bool) {
        if let Some(states) = self.defined.get_mut(address as usize..address as usize + size as usize) {
            states.fill(defined);
        }
    }

    #[inline]
    fn range(&self, access: Access, address: u32, size: usize) -> Result<std::ops::Range<usize>, FaultKind> {
        let range = address as usize..address as usize + size;
        if range.end > self.bytes.len() {
            return Err(FaultKind::outside(
                Space::Shared,
                access,
                address.into(),
                size as u64,
                self.size().into(),
            ));
        }
        Ok(range)
    }

    /// Checks and records a read, byte by byte.
    fn mark_read(&mut self, own: u8, range: std::ops::Range<usize>) -> Result<(), FaultKind> {
        for at in range {
            let writer = self.writers[at];
            if writer != NOBODY && writer != SEVERAL && writer & !ATOMIC != own {
                return Err(race(at as u32, Access::Read, Access::Write, writer));
            }
            self.readers[at] = joined(self.readers[at], own);
        }
        Ok(())
    }

    /// Checks and records a write of `new` to bytes that other subgroups may have reached.
    fn mark_contended(&mut self, access: Access, own: u8, address: u32, new: &[u8]) -> Result<(), FaultKind> {
        let atomic = if access == Access::Atomic { ATOMIC } else { 0 };
        let others = |mark: u8| mark != NOBODY && mark & !ATOMIC != own;
        for (at, &byte) in (address as usize..).zip(new) {
            let (reader, writer, changes) = (self.readers[at], self.writers[at], self.bytes[at] != byte);
            if changes && others(reader) {
                return Err(race(at as u32, access, Access::Read, reader));
            }
            if changes && others(writer) && writer & atomic == 0 {
                return Err(race(at as u32, access, Access::Write, writer));
            }
            // An atomic that changes nothing, such as a load, leaves nothing for others to race with.
            if changes || atomic == 0 {
                self.writers[at] = joined(writer & !ATOMIC, own) | atomic;
            }
        }
        Ok(())
    }
}

/// Subgroups beyond the marks share them, which can only hide a race.
#[inline]
fn mark(subgroup: u32) -> u8 {
    (subgroup % u64::BITS) as u8 + 1
}

/// Whether the marks of a dword are all `own`, or all nobody's.
#[inline]
fn is_only(marks: [u8; 4], own: u8) -> bool {
    (marks == [NOBODY; 4]) | (marks == [own; 4])
}

#[inline]
fn joined(mark: u8, own: u8) -> u8 {
    if (mark == NOBODY) | (mark == own) { own } else { SEVERAL }
}

#[cold]
fn race(address: u32, access: Access, earlier: Access, mark: u8) -> FaultKind {
    let earlier = if mark & ATOMIC == 0 { earlier } else { Access::Atomic };
    let other_subgroup = Some(mark & !ATOMIC).filter(|&mark| mark != SEVERAL).map(|mark| u32::from(mark) - 1);
    FaultKind::Race { address, access, earlier, other_subgroup }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memory() -> SharedMemory {
        SharedMemory::new(8, &Options { check_undefined: true, ..Options::default() })
    }

    #[test]
    fn only_a_barrier_orders_a_write_and_a_read() {
        let mut memory = memory();
        memory.write(0, 2, &[1]).unwrap();
        memory.write(1, 3, &[2]).unwrap();
        assert_eq!(
            memory.read(1, 0, &mut [0; 4]).unwrap_err().to_string(),
            "data race at offset 2 of shared memory: no barrier between this read and the write by subgroup 0"
        );
        memory.barrier();
        let mut bytes = [0; 2];
        memory.read(1, 2, &mut bytes).unwrap();
        assert_eq!(bytes, [1, 2]);
        assert!(matches!(memory.write(0, 2, &[5]), Err(FaultKind::Race { earlier: Access::Read, .. })));
        assert!(memory.is_defined(2, 2) && !memory.is_defined(2, 3));
    }

    #[test]
    fn writes_race_only_if_they_differ() {
        let mut memory = memory();
        memory.write(0, 0, &[1]).unwrap();
        memory.write(1, 0, &[1]).unwrap();
        assert!(memory.write(2, 0, &[2]).is_err());
    }

    #[test]
    fn atomics_race_only_with_plain_accesses() {
        let mut memory = memory();
        memory.update(0, 0, 4, &|_| 1).unwrap();
        assert_eq!(memory.update(1, 0, 4, &|old| old + 1), Ok(1));
        assert!(memory.read(1, 0, &mut [0; 4]).is_err());
        memory.write(0, 4, &[0; 4]).unwrap();
        assert!(memory.update(1, 4, 4, &|old| old + 1).is_err());
        memory.release(0);
        assert_eq!(memory.update(1, 4, 4, &|old| old + 1), Ok(0));
    }
}
