//! Loads and stores with an address for each lane, 16 lanes at a time.
//!
//! In memory a lane's components lie together, and in the registers a component's lanes do. Data passes
//! through a staging area in memory's order, so that each lane takes one checked access. Lanes whose
//! addresses are consecutive, or for a load all the same, take one between them.

use treepie_xe_isa::message::DataSize;

use super::port::Port;
use super::{NATIVE_LANES, Transfer};
use crate::xe::registers::Registers;
use crate::xe::{LANES, Outcome, blame, each_lane};

const HALF: usize = NATIVE_LANES as usize;
/// The most bytes of a lane that move in one access.
const LONGEST_SPAN: usize = 32;

/// Up to 16 lanes of a message.
struct Half<'a> {
    addresses: &'a [u64; HALF],
    enabled: u32,
    /// The position of its first lane in the message.
    first: u32,
}

impl Transfer {
    pub(super) fn move_lanes<P: Port>(
        &self,
        port: &mut P,
        registers: &mut Registers,
        addresses: &[u64; LANES],
        lanes: u32,
    ) -> Outcome {
        let access = self.access;
        let (size, pitch) =
            (access.data_size.memory_bytes() as usize, access.data_size.register_bytes() as usize);
        let whole = size * usize::from(access.vector);
        let together = !access.operation.is_quad() && whole.is_power_of_two() && whole <= LONGEST_SPAN;
        for (addresses, first) in addresses.as_chunks().0.iter().zip([0, HALF]) {
            let half = Half { addresses, enabled: lanes >> first & 0xffff, first: first as u32 };
            let start = self.moved() + first * pitch;
            if half.enabled == 0 {
                continue;
            } else if together {
                self.move_span(port, registers, &half, whole, 0, start)?;
            } else {
                for (offset, component) in self.components() {
                    self.move_span(port, registers, &half, size, offset, start + component)?;
                }
            }
        }
        Ok(())
    }

    /// Moves the `span` bytes at `offset` from each address. Their first component is at `start` in the registers.
    #[inline]
    fn move_span<P: Port>(
        &self,
        port: &mut P,
        registers: &mut Registers,
        half: &Half,
        span: usize,
        offset: u64,
        start: usize,
    ) -> Outcome {
        let loads = self.access.operation.is_load();
        let mut exchange = |bytes: &mut [u8]| match span {
            1 => half.exchange::<P, 1>(port, offset, bytes, loads),
            2 => half.exchange::<P, 2>(port, offset, bytes, loads),
            4 => half.exchange::<P, 4>(port, offset, bytes, loads),
            8 => half.exchange::<P, 8>(port, offset, bytes, loads),
            16 => half.exchange::<P, 16>(port, offset, bytes, loads),
            _ => half.exchange::<P, LONGEST_SPAN>(port, offset, bytes, loads),
        };
        if span >= 4 && span == self.access.data_size.register_bytes() as usize {
            return exchange(&mut registers.0[start..start + HALF * span]);
        }
        let transpose = match self.access.data_size {
            DataSize::D8 | DataSize::D8U32 => transpose::<1, 4>,
            DataSize::D16 | DataSize::D16U32 => transpose::<2, 4>,
            DataSize::D32 => transpose::<4, 4>,
            DataSize::D64 => transpose::<8, 8>,
        };
        let (mut staging, pitch) = ([0; HALF * LONGEST_SPAN], self.component_pitch());
        let (staging, registers) = (&mut staging[..HALF * span], &mut registers.0[start..]);
        if loads {
            exchange(staging)?;
        }
        transpose(staging, registers, pitch, half.enabled, loads);
        if loads { Ok(()) } else { exchange(staging) }
    }
}

impl Half<'_> {
    /// Loads or stores the `SPAN` bytes that each enabled lane has in `bytes`.
    fn exchange<P: Port, const SPAN: usize>(
        &self,
        port: &mut P,
        offset: u64,
        bytes: &mut [u8],
        loads: bool,
    ) -> Outcome {
        let (bytes, start) = (&mut bytes[..HALF * SPAN], self.addresses[0].wrapping_add(offset));
        let are_spaced = |step: usize| {
            let strays = |(lane, address): (usize, &u64)| {
                address.wrapping_sub((lane * step) as u64) ^ self.addresses[0]
            };
            self.addresses.iter().enumerate().map(strays).fold(0, |all, stray| all | stray) == 0
        };
        // After a fault, going through the lanes finds the one to blame.
        if self.enabled == 0xffff {
            let step = self.addresses[1].wrapping_sub(self.addresses[0]);
            if step == SPAN as u64 && are_spaced(SPAN) {
                if (if loads { port.read(start, bytes) } else { port.write(start, bytes) }).is_ok() {
                    return Ok(());
                }
            } else if step == 0 && loads && are_spaced(0) {
                let mut shared = [0; SPAN];
                if port.read(start, &mut shared).is_ok() {
                    bytes.as_chunks_mut().0.fill(shared);
                    return Ok(());
                }
            }
        }
        let (spans, _) = bytes.as_chunks_mut::<SPAN>();
        for lane in each_lane(self.enabled) {
            let index = lane as usize % HALF;
            let (address, span) = (self.addresses[index].wrapping_add(offset), &mut spans[index]);
            let moved = if loads { port.read(address, span) } else { port.write(address, span) };
            moved.map_err(|kind| blame(self.first + lane, kind))?;
        }
        Ok(())
    }
}

/// Copies elements of `SIZE` bytes from `staging` to the registers if `loads`, else back. In the registers,
/// lanes are `LANE` bytes apart and components `pitch`.
fn transpose<const SIZE: usize, const LANE: usize>(
    staging: &mut [u8],
    registers: &mut [u8],
    pitch: usize,
    enabled: u32,
    loads: bool,
) {
    let (elements, _) = staging.as_chunks_mut::<SIZE>();
    let components = elements.len() / HALF;
    for component in 0..components {
        let (lanes, _) = registers[component * pitch..][..HALF * LANE].as_chunks_mut::<LANE>();
        for (index, lane) in lanes.iter_mut().enumerate() {
            let element = &mut elements[index * components + component];
            if !loads {
                element.copy_from_slice(&lane[..SIZE]);
            } else if enabled >> index & 1 != 0 {
                *lane = [0; LANE];
                lane[..SIZE].copy_from_slice(element);
            }
        }
    }
}
