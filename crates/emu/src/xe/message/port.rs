//! The four memories that messages reach, behind one interface.

use std::ops::Range;

use treepie_launch::{Access, FaultKind, Memory, SharedMemory, Space};

use crate::port::{self, Global, Shared, Strides};
use crate::xe::dispatch::INDIRECT_DATA;
use crate::xe::thread::LEFTOVER;

/// What a thread shares with others.
pub struct Memories<'a> {
    pub global: Global<'a>,
    pub shared: &'a mut SharedMemory,
    pub indirect: &'a [u8],
    pub strides: &'a mut Strides,
}

/// Which bits of a memory hold no defined value. The addresses have passed the bounds check.
pub trait Definedness {
    fn read_undefined(&self, _address: u64, _bits: &mut [u8]) {}

    fn write_undefined(&mut self, _address: u64, _bits: &[u8]) {}
}

pub trait Port: port::Port + Definedness {
    const SPACE: Space;
    /// The bits of a 32-bit address that count.
    const ADDRESS_BITS: u32 = u32::MAX;
    /// Undefined values may be stored here, as a spill does with the lanes that are not in use.
    const KEEPS_UNDEFINED: bool = false;

    /// The table of buffers, if this is global memory.
    fn global(&self) -> Option<&Memory> {
        None
    }

    /// Replaces an integer by `change` of it, and returns the old one.
    fn update(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let mut old = [0; 8];
        self.read(address, &mut old[..size as usize])?;
        let old = u64::from_le_bytes(old);
        self.write(address, &change(old).to_le_bytes()[..size as usize]).map(|()| old)
    }

    /// As [`Self::update`], for a compare-and-swap.
    fn swap(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        self.update(address, size, change)
    }
}

impl Definedness for Global<'_> {}

impl Port for Global<'_> {
    const SPACE: Space = Space::Global;

    fn global(&self) -> Option<&Memory> {
        Some(self.memory)
    }

    fn update(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        self.atomic(address, size, change)
    }
}

impl Definedness for Shared<'_> {
    fn read_undefined(&self, address: u64, bits: &mut [u8]) {
        for (address, bits) in (address as u32..).zip(bits) {
            *bits = if self.memory.is_defined(address, 1) { 0 } else { u8::MAX };
        }
    }

    fn write_undefined(&mut self, address: u64, bits: &[u8]) {
        for (address, &bits) in (address as u32..).zip(bits) {
            self.memory.set_defined(address, 1, bits == 0);
        }
    }
}

impl Port for Shared<'_> {
    const SPACE: Space = Space::Shared;
    /// Intel's compiler leaves a tag in the top four bits.
    const ADDRESS_BITS: u32 = u32::MAX >> 4;
    const KEEPS_UNDEFINED: bool = true;

    fn update(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        self.memory.update(self.subgroup, address as u32, size, change)
    }

    fn swap(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        self.memory.swap(address as u32, size, change)
    }
}

/// The arguments that are not inline, and the local ids.
pub struct Indirect<'a>(pub &'a [u8]);

impl Definedness for Indirect<'_> {}

impl Port for Indirect<'_> {
    const SPACE: Space = Space::Arguments;
}

impl port::Port for Indirect<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let offset = address.wrapping_sub(INDIRECT_DATA.into());
        bytes.copy_from_slice(&self.0[within(Self::SPACE, Access::Read, offset, bytes.len(), self.0.len())?]);
        Ok(())
    }

    fn write(&mut self, _: u64, _: &[u8]) -> Result<(), FaultKind> {
        Err(FaultKind::Illegal("a store to the arguments".into()))
    }
}

/// A thread's scratch memory. It holds only as many bytes as have been reached, so clearing it is cheap.
#[derive(Default)]
pub struct Scratch {
    size: usize,
    bytes: Vec<u8>,
    /// The undefined bits of `bytes`, if that is checked.
    undefined: Option<Vec<u8>>,
    /// The undefined bits of a byte that nothing has written.
    unwritten: u8,
}

impl Scratch {
    pub fn new(size: u32) -> Self {
        Self { size: size as usize, ..Self::default() }
    }

    pub fn clear(&mut self, check_undefined: bool) {
        self.bytes.clear();
        (self.undefined, self.unwritten) =
            if check_undefined { (Some(Vec::new()), u8::MAX) } else { (None, 0) };
    }

    pub fn follow_undefined(&mut self) {
        self.undefined.get_or_insert_with(|| vec![0; self.bytes.len()]);
    }

    #[inline(always)]
    fn reach(&mut self, access: Access, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        let range = within(Self::SPACE, access, address, size, self.size)?;
        if range.end > self.bytes.len() {
            self.grow(range.end);
        }
        Ok(&mut self.bytes[range])
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        let size = needed.next_power_of_two();
        self.bytes.resize(size, LEFTOVER);
        self.undefined.iter_mut().for_each(|undefined| undefined.resize(size, self.unwritten));
    }
}

impl Definedness for Scratch {
    fn read_undefined(&self, address: u64, bits: &mut [u8]) {
        if let Some(undefined) = &self.undefined {
            bits.copy_from_slice(&undefined[address as usize..][..bits.len()]);
        }
    }

    fn write_undefined(&mut self, address: u64, bits: &[u8]) {
        if let Some(undefined) = &mut self.undefined {
            undefined[address as usize..][..bits.len()].copy_from_slice(bits);
        }
    }
}

impl Port for Scratch {
    const SPACE: Space = Space::Private;
    const KEEPS_UNDEFINED: bool = true;
}

impl port::Port for Scratch {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.reach(Access::Read, address, bytes.len()).map(|held| bytes.copy_from_slice(held))
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.reach(Access::Write, address, bytes.len()).map(|held| held.copy_from_slice(bytes))
    }
}

#[inline(always)]
fn within(
    space: Space,
    access: Access,
    at: u64,
    size: usize,
    capacity: usize,
) -> Result<Range<usize>, FaultKind> {
    match at.checked_add(size as u64) {
        Some(end) if end <= capacity as u64 => Ok(at as usize..end as usize),
        _ => Err(FaultKind::outside(space, access, at, size as u64, capacity as u64)),
    }
}
