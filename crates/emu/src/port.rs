//! Checked loads and stores for 16 lanes at a time, in whichever memory a machine reaches.

use treepie_launch::{Access, Buffer, FaultKind, Memory, SharedMemory};

use crate::races::Races;

/// The lanes that [`exchange`] serves.
pub const BATCH: usize = 16;

pub trait Port {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind>;

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind>;
}

pub struct Global<'a> {
    pub memory: &'a Memory,
    /// The buffer of the lane before, which is most likely that of the next.
    latest: Option<&'a Buffer>,
    /// How far from each load the host should fetch ahead, unless it is 0.
    pub ahead: u64,
    races: Option<&'a mut Races>,
}

impl<'a> Global<'a> {
    pub fn new(memory: &'a Memory, races: Option<&'a mut Races>) -> Self {
        Self { memory, latest: None, ahead: 0, races }
    }

    /// An atomic operation: see [`Buffer::update`].
    pub fn atomic(&mut self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let buffer = self.buffer(Access::Atomic, address, size as usize)?;
        if let Some(races) = &mut self.races {
            races.atomic(buffer, address, size)?;
        }
        buffer.update(address, size, change)
    }

    #[inline(always)]
    fn buffer(&mut self, access: Access, address: u64, size: usize) -> Result<&'a Buffer, FaultKind> {
        match self.latest {
            Some(buffer) if buffer.contains(address, size as u64) => Ok(buffer),
            _ => Ok(self.latest.insert(self.memory.find(access, address, size as u64)?)),
        }
    }
}

impl Port for Global<'_> {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let buffer = self.buffer(Access::Read, address, bytes.len())?;
        if self.ahead != 0 {
            buffer.prefetch(address.wrapping_add(self.ahead));
        }
        if let Some(races) = &mut self.races {
            races.read(buffer, address, bytes.len())?;
        }
        buffer.read(address, bytes)
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        let buffer = self.buffer(Access::Write, address, bytes.len())?;
        if let Some(races) = &mut self.races {
            races.write(buffer, address, bytes)?;
        }
        buffer.write(address, bytes)
    }
}

/// Finds the loads that stride through memory in steps too long for the host's own prefetcher, as kernels often do.
#[derive(Default)]
pub struct Strides([(u64, u64); Self::SITES]);

impl Strides {
    const SITES: usize = 32;
    const SHORTEST: u64 = 1024;
    const STEPS_AHEAD: u64 = 4;

    /// Notes that the load with the number `site` reads `address`. Returns a value for [`Global::ahead`].
    #[inline(always)]
    pub fn note(&mut self, site: usize, address: u64) -> u64 {
        let (latest, stride) = &mut self.0[site % Self::SITES];
        let step = address.wrapping_sub(std::mem::replace(latest, address));
        let is_steady = std::mem::replace(stride, step) == step;
        if is_steady && step.cast_signed().unsigned_abs() >= Self::SHORTEST {
            step.wrapping_mul(Self::STEPS_AHEAD)
        } else {
            0
        }
    }
}

pub struct Shared<'a> {
    pub memory: &'a mut SharedMemory,
    pub subgroup: u32,
}

impl Port for Shared<'_> {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.memory.read(self.subgroup, address as u32, bytes)
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.memory.write(self.subgroup, address as u32, bytes)
    }
}

/// Loads or stores the span of each enabled lane, at `offset` from its address. A fault comes with its lane.
///
/// Lanes whose addresses are consecutive, or for a load all the same, take one access between them.
#[inline(always)]
pub fn exchange<const SPAN: usize>(
    port: &mut impl Port,
    (addresses, offset): (&[u64; BATCH], u64),
    enabled: u16,
    spans: &mut [[u8; SPAN]; BATCH],
    loads: bool,
) -> Result<(), Box<(u32, FaultKind)>> {
    let start = addresses[0].wrapping_add(offset);
    let are_spaced = |step: usize| {
        let strays =
            |(lane, address): (usize, &u64)| address.wrapping_sub((lane * step) as u64) ^ addresses[0];
        addresses.iter().enumerate().map(strays).fold(0, |all, stray| all | stray) == 0
    };
    // After a fault, going through the lanes finds the one to blame.
    if enabled == u16::MAX {
        let step = addresses[1].wrapping_sub(addresses[0]);
        if step == SPAN as u64 && are_spaced(SPAN) {
            let bytes = spans.as_flattened_mut();
            if (if loads { port.read(start, bytes) } else { port.write(start, bytes) }).is_ok() {
                return Ok(());
            }
        } else if step == 0 && loads && are_spaced(0) {
            let mut shared = [0; SPAN];
            if port.read(start, &mut shared).is_ok() {
                spans.fill(shared);
                return Ok(());
            }
        }
    }
    let mut left = enabled;
    while left != 0 {
        let lane = left.trailing_zeros() as usize % BATCH;
        let (address, span) = (addresses[lane].wrapping_add(offset), &mut spans[lane]);
        let moved = if loads { port.read(address, span) } else { port.write(address, span) };
        moved.map_err(|kind| Box::new((lane as u32, kind)))?;
        left &= left - 1;
    }
    Ok(())
}
