//! Loads and stores with an address for each lane, 16 lanes at a time.
//!
//! In memory a lane's components lie together, and in the registers a component's lanes do. Data passes
//! through a staging area in memory's order, so that each lane takes one checked access.

use treepie_xe_isa::message::DataSize;

use super::Transfer;
use super::port::Port;
use crate::port::{BATCH, exchange};
use crate::xe::registers::Registers;
use crate::xe::{LANES, Outcome, blame};

/// The most bytes of a lane that move in one access.
const LONGEST_SPAN: usize = 32;

/// Up to 16 lanes of a message.
struct Half<'a> {
    addresses: &'a [u64; BATCH],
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
        for (addresses, first) in addresses.as_chunks().0.iter().zip([0, BATCH]) {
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
            return exchange(&mut registers.0[start..start + BATCH * span]);
        }
        let transpose = match self.access.data_size {
            DataSize::D8 | DataSize::D8U32 => transpose::<1, 4>,
            DataSize::D16 | DataSize::D16U32 => transpose::<2, 4>,
            DataSize::D32 => transpose::<4, 4>,
            DataSize::D64 => transpose::<8, 8>,
        };
        let (mut staging, pitch) = ([0; BATCH * LONGEST_SPAN], self.component_pitch());
        let (staging, registers) = (&mut staging[..BATCH * span], &mut registers.0[start..]);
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
        let spans = bytes.as_chunks_mut::<SPAN>().0.first_chunk_mut().expect("a span for each lane");
        exchange(port, (self.addresses, offset), self.enabled as u16, spans, loads)
            .map_err(|fault| blame(self.first + fault.0, fault.1))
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
    let components = elements.len() / BATCH;
    for component in 0..components {
        let (lanes, _) = registers[component * pitch..][..BATCH * LANE].as_chunks_mut::<LANE>();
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
