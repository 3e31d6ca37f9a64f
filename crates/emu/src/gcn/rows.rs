//! Plain loads and stores, 16 lanes at a time. `memory` defines them a lane at a time, and takes over at
//! the first batch that would fault or that needs more care.

use std::array::from_fn;

use treepie_gcn_isa::{Field, Flags, Instruction, Operand, Slot, WAVE};
use treepie_launch::FaultKind;

use super::access::{Part, Transfer};
use super::memory::{Addressing, Memories, PRIVATE_APERTURE, SHARED_APERTURE, rows};
use super::vector::blend;
use super::wave::Wave;
use super::{Row, lanes};
use crate::host::Host;
use crate::port::{BATCH, Port, Shared, exchange};

/// An address that no memory has.
const NOWHERE: u64 = u64::MAX;

/// The private memory of all lanes.
struct Scratch<'a>(&'a mut [u8]);

impl Scratch<'_> {
    #[inline(always)]
    fn reach(&mut self, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        let bytes = self.0.get_mut(address as usize..).and_then(|rest| rest.get_mut(..size));
        // Going lane by lane finds the true fault.
        bytes.ok_or(FaultKind::Trap)
    }
}

impl Port for Scratch<'_> {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.reach(address, bytes.len()).map(|held| bytes.copy_from_slice(held))
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.reach(address, bytes.len()).map(|held| held.copy_from_slice(bytes))
    }
}

/// One execution of a load or store.
struct Access<'a> {
    instruction: &'a Instruction,
    transfer: Transfer,
    addressing: Addressing,
    exec: u64,
    private_bytes: u64,
}

impl Memories<'_> {
    /// Returns the lanes that are still to be served.
    pub fn move_rows(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        transfer: Transfer,
        addressing: Addressing,
    ) -> u64 {
        let (exec, private_bytes) = (wave.exec(), (wave.scratch.len() / WAVE) as u64);
        if wave.undefined.is_followed() || matches!(transfer, Transfer::Atomic { .. }) {
            return exec;
        }
        let access = Access { instruction, transfer, addressing, exec, private_bytes };
        let vectors = &mut wave.vectors;
        match addressing {
            Addressing::Shared => {
                access.through(self.host, &mut Shared { memory: self.shared, subgroup: wave.number }, vectors)
            }
            Addressing::Private { .. } => access.through(self.host, &mut Scratch(&mut wave.scratch), vectors),
            Addressing::Buffer { .. } if instruction.is_set(Field::Idxen) => exec,
            _ => {
                let first = vectors[rows(instruction[Slot::ADDRESS])][0];
                let base = if let Addressing::Global { base, .. } = addressing { base } else { 0 };
                self.global.ahead = self.strides.note(wave.position.step, base.wrapping_add(first.into()));
                access.through(self.host, &mut self.global, vectors)
            }
        }
    }
}

impl Access<'_> {
    fn through(&self, host: Host, port: &mut impl Port, vectors: &mut [Row]) -> u64 {
        macro_rules! by_span {
            ($($span:literal),*) => {
                match self.transfer.bytes() {
                    $(Some($span) => host.run(port, #[inline(always)] |port| self.batches::<$span>(port, vectors)),)*
                    _ => self.exec,
                }
            };
        }
        by_span!(1, 2, 4, 8, 12, 16)
    }

    #[inline(always)]
    fn batches<const SPAN: usize>(&self, port: &mut impl Port, vectors: &mut [Row]) -> u64 {
        let mut left = self.exec;
        // A pair has two. Both are loaded before either is written, since that may change the addresses.
        let mut spans = [[[0; SPAN]; BATCH]; 2];
        let (instruction, loads) = (self.instruction, !self.instruction.op.has(Flags::STORES));
        while let Some(lane) = lanes(left).next() {
            let batch = lane / BATCH;
            let (enabled, mut count) = ((left >> (batch * BATCH)) as u16, 0);
            for offset in self.transfer.offsets(instruction.immediate) {
                if !loads {
                    self.take(&vectors[rows(instruction.sources[1 + count])..], batch, &mut spans[count]);
                }
                let addresses = self.addresses(vectors, batch, offset, SPAN as u64);
                if exchange(port, (&addresses, 0), enabled, &mut spans[count], loads).is_err() {
                    return left;
                }
                count += 1;
            }
            for (index, spans) in spans.iter().enumerate().take(if loads { count } else { 0 }) {
                self.put(
                    &mut vectors[rows(instruction.results[0]) + index * SPAN / 4..],
                    batch,
                    enabled,
                    spans,
                );
            }
            left &= !(u64::from(u16::MAX) << (batch * BATCH));
        }
        0
    }

    #[inline(always)]
    fn addresses(&self, vectors: &[Row], batch: usize, offset: i32, size: u64) -> [u64; BATCH] {
        let word = |index: usize| match self.instruction[Slot::ADDRESS] {
            Operand::Vector(first) => &vectors[usize::from(first) + index].as_chunks::<BATCH>().0[batch],
            _ => &[0; BATCH],
        };
        let (low, wide_offset) = (word(0), i64::from(offset).cast_unsigned());
        let narrow =
            |lane: usize, base: u32| u64::from(low[lane].wrapping_add(base).wrapping_add_signed(offset));
        let wide =
            |lane: usize, high: u32| (u64::from(high) << 32 | u64::from(low[lane])).wrapping_add(wide_offset);
        match self.addressing {
            Addressing::Shared => from_fn(|lane| narrow(lane, 0)),
            Addressing::Global { base, registers: 1 } => from_fn(|lane| wide(lane, 0).wrapping_add(base)),
            Addressing::Global { .. } => {
                let high = word(1);
                from_fn(|lane| wide(lane, high[lane]))
            }
            Addressing::Flat => from_fn(|lane| match word(1)[lane] {
                SHARED_APERTURE | PRIVATE_APERTURE => NOWHERE,
                high => wide(lane, high),
            }),
            Addressing::Private { base } => from_fn(|lane| {
                let (within, start) =
                    (narrow(lane, base), (batch * BATCH + lane) as u64 * self.private_bytes);
                if within + size <= self.private_bytes { start + within } else { NOWHERE }
            }),
            Addressing::Buffer { base, records, .. } => from_fn(|lane| {
                let within = if self.instruction.is_set(Field::Offen) { wide(lane, 0) } else { wide_offset };
                if within < records.into() { base + within } else { NOWHERE }
            }),
        }
    }

    /// Brings the data of a store from its registers into memory's order.
    #[inline(always)]
    fn take<const SPAN: usize>(&self, registers: &[Row], batch: usize, spans: &mut [[u8; SPAN]; BATCH]) {
        let shift = if matches!(self.transfer, Transfer::Store { part: Part::High, .. }) { 16 } else { 0 };
        for (index, register) in registers[..SPAN.div_ceil(4)].iter().enumerate() {
            for (span, word) in spans.iter_mut().zip(register.as_chunks::<BATCH>().0[batch]) {
                span[4 * index..][..SPAN.min(4)]
                    .copy_from_slice(&(word >> shift).to_le_bytes()[..SPAN.min(4)]);
            }
        }
    }

    #[inline(always)]
    fn put<const SPAN: usize>(
        &self,
        registers: &mut [Row],
        batch: usize,
        enabled: u16,
        spans: &[[u8; SPAN]; BATCH],
    ) {
        let (sign, (shift, kept)) = match self.transfer {
            Transfer::Load { signed, part, .. } if SPAN < 4 => {
                (u32::from(signed) << (8 * SPAN - 1), part.place())
            }
            _ => (0, Part::Whole.place()),
        };
        for (index, register) in registers[..SPAN.div_ceil(4)].iter_mut().enumerate() {
            let old = &mut register.as_chunks_mut::<BATCH>().0[batch];
            let new: [u32; BATCH] = from_fn(|lane| {
                let mut word = [0; 4];
                word[..SPAN.min(4)].copy_from_slice(&spans[lane][4 * index..][..SPAN.min(4)]);
                (u32::from_le_bytes(word) ^ sign).wrapping_sub(sign) << shift & !kept | old[lane] & kept
            });
            for ((old, new), lanes) in
                old.as_chunks_mut().0.iter_mut().zip(new.as_chunks().0).zip(enabled.to_le_bytes())
            {
                blend(old, new, lanes);
            }
        }
    }
}
