//! Device memory: a table of buffers at 64-bit virtual addresses.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Access, Buffer, FaultKind, Space};

/// The addresses that are handed out unasked. They need more than 32 bits, and lie below those of
/// the host's heap, which shared virtual memory uses.
const AUTOMATIC: std::ops::Range<u64> = 1 << 40..1 << 46;
/// The unmapped bytes around such a buffer, so that a stray index does not land in a neighbour.
const GUARD: u64 = 1 << 26;

/// The buffers that a kernel can reach. A clone is a second table over the same bytes.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// Disjoint, in order of address.
    buffers: Vec<Buffer>,
    /// How far into `AUTOMATIC` allocation has come.
    cursor: u64,
    /// What kernels have printed and nobody has taken yet. Clones share it.
    printed: Arc<Mutex<String>>,
}

/// Why a buffer could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemoryError {
    OutOfMemory {
        size: u64,
    },
    /// The range is null, wraps round or overlaps another buffer.
    AddressTaken {
        address: u64,
        size: u64,
    },
}

impl fmt::Display for MemoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory { size } => write!(f, "no memory for a buffer of {size} bytes"),
            Self::AddressTaken { address, size } => {
                write!(f, "the {size} bytes at {address:#x} are not free")
            }
        }
    }
}

impl std::error::Error for MemoryError {}

impl Memory {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a zeroed buffer.
    pub fn allocate(&mut self, name: &str, size: u64) -> Result<Buffer, MemoryError> {
        let address = self.choose_address(size)?;
        self.allocate_at(name, address, size)
    }

    /// Adds a buffer that holds a copy of `bytes`.
    pub fn allocate_from(&mut self, name: &str, bytes: &[u8]) -> Result<Buffer, MemoryError> {
        let buffer = self.allocate(name, bytes.len() as u64)?;
        buffer.write(buffer.address(), bytes).expect("the buffer was made to fit");
        Ok(buffer)
    }

    /// Adds a zeroed buffer at a chosen address.
    pub fn allocate_at(&mut self, name: &str, address: u64, size: u64) -> Result<Buffer, MemoryError> {
        self.insert(Buffer::new(name, address, size).ok_or(MemoryError::OutOfMemory { size })?)
    }

    /// Adds a buffer that another table made, at the same address.
    pub fn insert(&mut self, buffer: Buffer) -> Result<Buffer, MemoryError> {
        let (address, size) = (buffer.address(), buffer.size());
        if address == 0 || !self.is_free(address, size.max(1)) {
            return Err(MemoryError::AddressTaken { address, size });
        }
        self.buffers.insert(self.count_up_to(address), buffer.clone());
        Ok(buffer)
    }

    /// Makes writes through this table to the buffer at `address` fault. Earlier handles can still write.
    pub fn make_read_only(&mut self, address: u64) {
        if let Ok(index) = self.buffers.binary_search_by_key(&address, Buffer::address) {
            self.buffers[index].forbid_writes();
        }
    }

    /// Keeps the output of a kernel's `printf` for [`Self::take_printed`].
    pub fn print(&self, text: &str) {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner).push_str(text);
    }

    /// What kernels have printed since the last call, even those that faulted.
    pub fn take_printed(&self) -> String {
        std::mem::take(&mut self.printed.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The buffer that holds the `size` bytes at `address`. The fault names the nearest one.
    #[inline]
    pub fn find(&self, access: Access, address: u64, size: u64) -> Result<&Buffer, FaultKind> {
        match self.buffers[..self.count_up_to(address)].last() {
            Some(buffer) if buffer.contains(address, size) => Ok(buffer),
            _ => Err(self.miss(access, address, size)),
        }
    }

    #[inline]
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.find(Access::Read, address, bytes.len() as u64)?.read(address, bytes)
    }

    #[inline]
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.find(Access::Write, address, bytes.len() as u64)?.write(address, bytes)
    }

    /// An atomic operation: see [`Buffer::update`].
    pub fn update(&self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        self.find(Access::Atomic, address, size.into())?.update(address, size, change)
    }

    #[cold]
    fn miss(&self, access: Access, address: u64, size: u64) -> FaultKind {
        let distance = |buffer: &&Buffer| {
            let end = buffer.address() + buffer.size();
            buffer.address().saturating_sub(address).max(address.saturating_sub(end))
        };
        match self.buffers.iter().min_by_key(distance).filter(|buffer| distance(buffer) <= GUARD) {
            Some(buffer) => buffer.refusal(access, address, size),
            None => FaultKind::OutOfBounds { space: Space::Global, access, address, size, buffer: None },
        }
    }

    /// How many buffers start at or below `address`.
    #[inline]
    fn count_up_to(&self, address: u64) -> usize {
        self.buffers.partition_point(|buffer| buffer.address() <= address)
    }

    fn is_free(&self, address: u64, size: u64) -> bool {
        address.checked_add(size).is_some_and(|end| {
            let before = self.buffers[..self.count_up_to(end - 1)].last();
            before.is_none_or(|buffer| buffer.address() + buffer.size().max(1) <= address)
        })
    }

    fn choose_address(&mut self, size: u64) -> Result<u64, MemoryError> {
        let span = size.checked_next_multiple_of(GUARD).and_then(|size| size.checked_add(2 * GUARD));
        while let Some(span) = span.filter(|&span| span <= AUTOMATIC.end - AUTOMATIC.start - self.cursor) {
            let start = AUTOMATIC.start + self.cursor;
            self.cursor += span;
            if self.is_free(start, span) {
                return Ok(start + GUARD);
            }
        }
        Err(MemoryError::OutOfMemory { size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_can_straddle_four_gibibytes() {
        let mut memory = Memory::new();
        let table = memory.allocate_at("table", (1 << 32) - 4, 8).unwrap();
        memory.write((1 << 32) - 2, &[1, 2, 3, 4]).unwrap();
        assert_eq!(table.to_vec(), [0, 0, 1, 2, 3, 4, 0, 0]);
        assert_eq!(memory.update(1 << 32, 4, &|old| old), Ok(0x0403));
        let mut copy = [9; 8];
        table.copy_changes(&mut copy).unwrap();
        assert_eq!(table.to_vec(), copy);
        assert!(memory.allocate_at("overlap", 1 << 32, 1).is_err());
        assert!(memory.allocate_at("wraps", u64::MAX, 2).is_err());
    }

    #[test]
    fn a_stray_access_names_the_nearest_buffer() {
        let mut memory = Memory::new();
        let start = memory.allocate("a", 16).unwrap().address();
        memory.allocate("b", 16).unwrap();
        let message = |address| memory.read(address, &mut [0; 4]).unwrap_err().to_string();
        assert_eq!(message(start + 14), "read of 4 bytes at offset 14 of `a`, which has 16 bytes");
        assert_eq!(message(start - 4), "read of 4 bytes at offset -4 of `a`, which has 16 bytes");
        assert_eq!(message(0), "read of 4 bytes at 0x0 in global memory, outside every buffer");
    }

    #[test]
    fn atomics_need_alignment_and_a_writable_buffer() {
        let mut memory = Memory::new();
        let start = memory.allocate_from("counter", &[255; 8]).unwrap().address();
        assert_eq!(memory.update(start, 4, &|old| old + 2), Ok(u32::MAX.into()));
        assert_eq!(memory.update(start, 8, &|old| old), Ok(0xffff_ffff_0000_0001));
        assert!(matches!(memory.update(start + 2, 4, &|old| old), Err(FaultKind::Misaligned { .. })));
        memory.make_read_only(start);
        assert!(matches!(memory.update(start, 4, &|old| old), Err(FaultKind::ReadOnly { .. })));
    }
}
