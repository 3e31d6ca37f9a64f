//! Memory instructions: each lane's address, the memory that it lies in, and the transfer.
//!
//! A transfer happens at once. The scoreboard faults if its result is touched before the wait.
//!
//! LLVM rounds loads up to what their alignment allows, and ignores the extra bytes. So a load that runs a
//! little past the end does not fault at once: those bytes are undefined, and the fault is owed until they are used.

use treepie_gcn_isa::{Encoding, Field, Flags, Instruction, Op, Operand, Slot, Type, WAVE, register};
use treepie_launch::{Access, FaultKind, SharedMemory, Space};

use super::access::{Part, Transfer};
use super::scalar::extract;
use super::wave::{LEFTOVER, Wave};
use super::{Row, Stop, lanes};
use crate::host::Host;
use crate::port::{Global, Port, Strides};

/// The top halves of flat addresses that mean shared and private memory.
pub const SHARED_APERTURE: u32 = 0x1_0000;
pub const PRIVATE_APERTURE: u32 = 0x2_0000;
/// Where the scratch memory of all waves would lie.
pub const SCRATCH_BASE: u64 = 0x7d_0000_0000;
/// In a buffer descriptor's second word: the lanes' dwords are interleaved.
pub const SWIZZLED: u32 = 1 << 31;
const ADDRESS_MASK: u64 = (1 << 48) - 1;
const STRIDE_MASK: u32 = 0x3fff;

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub enum Place {
    Global(u64),
    Shared(u32),
    Private(u32),
    /// Past the end of a buffer descriptor's range: reads give zero, and writes are dropped.
    Nowhere,
}

pub struct Memories<'a> {
    pub global: Global<'a>,
    pub shared: &'a mut SharedMemory,
    pub strides: &'a mut Strides,
    pub host: Host,
}

/// How the lanes' address registers become places.
#[derive(Clone, Copy)]
pub enum Addressing {
    Global { base: u64, registers: u32 },
    Flat,
    Shared,
    Private { base: u32 },
    Buffer { base: u64, stride: u32, records: u32 },
}

fn scratch_offset(wave: &Wave, address: u64) -> Result<u32, Stop> {
    let distance = address.wrapping_sub(wave.scratch_address);
    if distance > wave.scratch.len() as u64 + u64::from(u32::MAX) || !distance.is_multiple_of(4 * WAVE as u64)
    {
        return Err(Stop::illegal("the scratch address is not this wave's"));
    }
    Ok((distance / WAVE as u64) as u32)
}

pub fn addressing(wave: &Wave, instruction: &Instruction) -> Result<Addressing, Stop> {
    let base = instruction[Slot::BASE];
    Ok(match (instruction.encoding, base) {
        (Encoding::Flat, _) => Addressing::Flat,
        (Encoding::Global, Operand::None) => Addressing::Global { base: 0, registers: 2 },
        (Encoding::Global, _) => Addressing::Global { base: wave.scalar(base, Type::B64), registers: 1 },
        (Encoding::Scratch, _) => {
            let start = scratch_offset(wave, wave.pair(register::FLAT_SCRATCH))?;
            Addressing::Private { base: start.wrapping_add(wave.scalar(base, Type::B32) as u32) }
        }
        (Encoding::Buffer, Operand::Scalar(first)) => {
            let [_, flags, records] = [0, 1, 2].map(|word| wave.scalars[usize::from(first) + word]);
            let base =
                (wave.pair(first) & ADDRESS_MASK) + wave.scalar(instruction[Slot::BUFFER_OFFSET], Type::B32);
            match flags & SWIZZLED {
                0 => Addressing::Buffer { base, stride: flags >> 16 & STRIDE_MASK, records },
                _ if instruction.is_set(Field::Idxen) => {
                    return Err(Stop::unmodelled("an index into a swizzled buffer"));
                }
                _ => Addressing::Private { base: scratch_offset(wave, base)? },
            }
        }
        _ => Addressing::Shared,
    })
}

impl Addressing {
    #[inline]
    pub fn place(
        self,
        wave: &Wave,
        instruction: &Instruction,
        lane: usize,
        offset: i32,
    ) -> Result<Place, Stop> {
        let address = |registers| wave.lane(instruction[Slot::ADDRESS], registers, lane);
        let narrow = || (address(1) as u32).wrapping_add_signed(offset);
        Ok(match self {
            Self::Global { base, registers } => {
                Place::Global(base.wrapping_add(address(registers)).wrapping_add_signed(offset.into()))
            }
            Self::Shared => Place::Shared(narrow()),
            Self::Private { base } => Place::Private(base.wrapping_add(narrow())),
            Self::Flat => match (address(2) >> 32) as u32 {
                SHARED_APERTURE => Place::Shared(narrow()),
                PRIVATE_APERTURE => Place::Private(
                    scratch_offset(wave, wave.pair(register::FLAT_SCRATCH))?.wrapping_add(narrow()),
                ),
                _ => Place::Global(address(2).wrapping_add_signed(offset.into())),
            },
            Self::Buffer { base, stride, records } => {
                let (indexed, has_offset) = (instruction.get(Field::Idxen), instruction.get(Field::Offen));
                let word = |index: u32| wave.lane(instruction[Slot::ADDRESS].offset(index), 1, lane);
                let index = if indexed == 1 { word(0) } else { 0 };
                let within = offset as u64 + if has_offset == 1 { word(indexed) } else { 0 };
                let inside = if indexed == 1 && stride != 0 { index } else { within } < records.into();
                if inside { Place::Global(base + index * u64::from(stride) + within) } else { Place::Nowhere }
            }
        })
    }
}

fn private_range(
    wave: &Wave,
    lane: usize,
    access: Access,
    offset: u32,
    size: usize,
) -> Result<std::ops::Range<usize>, FaultKind> {
    let (each, offset) = (wave.scratch.len() / WAVE, offset as usize);
    if offset + size > each {
        return Err(FaultKind::outside(Space::Private, access, offset as u64, size as u64, each as u64));
    }
    Ok(lane * each + offset..lane * each + offset + size)
}

pub fn rows(operand: Operand) -> usize {
    if let Operand::Vector(first) = operand { first.into() } else { 0 }
}

/// The address and the size of a scalar access.
pub fn scalar_span(wave: &Wave, instruction: &Instruction) -> Option<(u64, u64)> {
    let (Operand::Scalar(base), (_, slot)) = (instruction[Slot::ADDRESS], scalar_data(instruction)) else {
        return None;
    };
    let offset =
        wave.scalar(instruction[Slot::BASE], Type::B32).wrapping_add_signed(instruction.immediate.into());
    let (mut start, mut size) = (wave.pair(base), 4 * u64::from(instruction.type_of(slot)?.registers()));
    if instruction.type_of(Slot::ADDRESS) == Some(Type::B128) {
        start &= ADDRESS_MASK;
        size = size.min(u64::from(wave.scalars[usize::from(base) + 2]).saturating_sub(offset));
    }
    Some((start.wrapping_add(offset), size))
}

fn scalar_data(instruction: &Instruction) -> (Access, Slot) {
    if instruction.op.has(Flags::STORES) {
        (Access::Write, Slot::DATA)
    } else {
        (Access::Read, Slot::Result(0))
    }
}

impl Memories<'_> {
    #[inline]
    fn read_inside(
        &mut self,
        wave: &mut Wave,
        (lane, place): (usize, Place),
        bytes: &mut [u8],
        undefined: &mut [u8],
    ) -> Result<(), FaultKind> {
        match place {
            Place::Global(address) => self.global.read(address, bytes)?,
            Place::Shared(address) => {
                self.shared.read(wave.number, address, bytes)?;
                for (bits, address) in
                    undefined.iter_mut().zip(address..).filter(|_| wave.undefined.is_followed())
                {
                    *bits = if self.shared.is_defined(address, 1) { 0 } else { u8::MAX };
                }
            }
            Place::Private(offset) => {
                let range = private_range(wave, lane, Access::Read, offset, bytes.len())?;
                bytes.copy_from_slice(&wave.scratch[range.clone()]);
                undefined.iter_mut().zip(wave.undefined.scratch(range)).for_each(|(to, from)| *to = *from);
            }
            Place::Nowhere => {}
        }
        Ok(())
    }

    /// The words at a place, and their undefined bits.
    #[inline]
    fn read<const WORDS: usize>(
        &mut self,
        wave: &mut Wave,
        at: (usize, Place),
        size: usize,
    ) -> Result<[[u32; WORDS]; 2], FaultKind> {
        let mut both = [[[0; 4]; WORDS]; 2];
        let [bytes, undefined] = both.each_mut().map(|words| &mut words.as_flattened_mut()[..size]);
        if let Err(kind) = self.read_inside(wave, at, bytes, undefined) {
            let inside = match &kind {
                FaultKind::OutOfBounds { space, address, buffer: Some(buffer), .. } => {
                    let inside = (buffer.address + buffer.size).saturating_sub(*address) as usize;
                    (kind.is_overhang() || (*space == Space::Shared && inside > 0)).then_some(inside)
                }
                _ => None,
            };
            let Some(inside) = inside else { return Err(kind) };
            wave.follow_undefined(false);
            wave.overhang.get_or_insert_with(|| Stop::in_lane(at.0)(kind));
            bytes.fill(LEFTOVER);
            undefined[inside..].fill(u8::MAX);
            if inside > 0 {
                self.read_inside(wave, at, &mut bytes[..inside], &mut undefined[..inside])?;
            }
        }
        Ok(both.map(|words| words.map(u32::from_le_bytes)))
    }

    fn load(
        &mut self,
        wave: &mut Wave,
        at: (usize, Place),
        to: usize,
        (size, signed, part): (usize, bool, Part),
    ) -> Result<(), FaultKind> {
        let ([words, undefined], (lane, _)) = (self.read::<4>(wave, at, size)?, at);
        let merged = |old: u32, word: u32| {
            let word = if signed { extract(word.into(), 0, 8 * size as u32, true) as u32 } else { word };
            let (shift, kept) = part.place();
            word << shift & !kept | old & kept
        };
        for (index, register) in (to..to + size.div_ceil(4)).enumerate() {
            wave.vectors[register][lane] = merged(wave.vectors[register][lane], words[index]);
            wave.undefined.set_lane(
                register,
                lane,
                merged(wave.undefined.lane(register, lane), undefined[index]),
            );
        }
        Ok(())
    }

    fn store(
        &mut self,
        wave: &mut Wave,
        (lane, place): (usize, Place),
        from: usize,
        (size, part): (usize, Part),
    ) -> Result<(), FaultKind> {
        let (mut bytes, mut undefined) = ([[0; 4]; 4], [[0; 4]; 4]);
        let taken = |word: u32| (if part == Part::High { word >> 16 } else { word }).to_le_bytes();
        for (index, register) in (from..from + size.div_ceil(4)).enumerate() {
            (bytes[index], undefined[index]) =
                (taken(wave.vectors[register][lane]), taken(wave.undefined.lane(register, lane)));
        }
        let (bytes, undefined) = (&bytes.as_flattened()[..size], &undefined.as_flattened()[..size]);
        match place {
            Place::Global(_) if undefined.iter().any(|&bits| bits != 0) => {
                return Err(FaultKind::Undefined("a store"));
            }
            Place::Global(address) => self.global.write(address, bytes)?,
            Place::Shared(address) => {
                self.shared.write(wave.number, address, bytes)?;
                for (_, address) in undefined.iter().zip(address..).filter(|(bits, _)| **bits != 0) {
                    self.shared.follow_undefined();
                    self.shared.set_defined(address, 1, false);
                }
            }
            Place::Private(offset) => {
                let range = private_range(wave, lane, Access::Write, offset, size)?;
                wave.scratch[range.clone()].copy_from_slice(bytes);
                wave.undefined.scratch(range).iter_mut().zip(undefined).for_each(|(to, from)| *to = *from);
            }
            Place::Nowhere => {}
        }
        Ok(())
    }

    fn update(
        &mut self,
        wave: &mut Wave,
        place: Place,
        size: u32,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<u64, FaultKind> {
        match place {
            Place::Global(address) => self.global.atomic(address, size, change),
            Place::Shared(address) => {
                if std::mem::take(&mut wave.fenced) {
                    self.shared.release(wave.number);
                }
                self.shared.update(wave.number, address, size, change)
            }
            Place::Private(_) => Err(FaultKind::Illegal("private memory has no atomic operations".into())),
            Place::Nowhere => Ok(0),
        }
    }

    pub fn vector_access(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        transfer: Transfer,
    ) -> Result<(), Stop> {
        match transfer {
            Transfer::Nothing => return Ok(()),
            Transfer::Exchange => return exchange(wave, instruction),
            _ if wave.exec() == 0 => return Ok(()),
            _ => {}
        }
        let addressing = addressing(wave, instruction)?;
        let (result, data, offset) =
            (rows(instruction.results[0]), rows(instruction[Slot::DATA]), instruction.immediate);
        for lane in lanes(self.move_rows(wave, instruction, transfer, addressing)) {
            let at = |offset| addressing.place(wave, instruction, lane, offset).map(|place| (lane, place));
            match transfer {
                Transfer::Load { bytes, signed, part } => {
                    self.load(wave, at(offset)?, result, (bytes, signed, part))
                }
                Transfer::Store { bytes, part } => self.store(wave, at(offset)?, data, (bytes, part)),
                Transfer::Pair { bytes, .. } => {
                    let places: Vec<_> = transfer.offsets(offset).map(at).collect::<Result<_, _>>()?;
                    places.into_iter().enumerate().try_for_each(|(half, place)| {
                        match instruction.op.has(Flags::STORES) {
                            true => self.store(
                                wave,
                                place,
                                rows(instruction.sources[1 + half]),
                                (bytes, Part::Whole),
                            ),
                            false => {
                                self.load(wave, place, result + half * bytes / 4, (bytes, false, Part::Whole))
                            }
                        }
                    })
                }
                Transfer::Atomic { bytes, change } => {
                    let (registers, first) = (bytes as u32 / 4, instruction[Slot::DATA]);
                    let second = match instruction.op {
                        Op::atomic_cmpswap | Op::atomic_cmpswap_x2 => first.offset(registers),
                        _ => instruction.sources[2],
                    };
                    let ([a, b], (_, place)) =
                        ([first, second].map(|operand| wave.lane(operand, registers, lane)), at(offset)?);
                    self.update(wave, place, bytes as u32, &|old| change(old, a, b, 32 * registers)).map(
                        |old| {
                            for index in
                                (0..registers as usize).filter(|_| instruction.results[0] != Operand::None)
                            {
                                wave.vectors[result + index][lane] = (old >> (32 * index)) as u32;
                                wave.undefined.set_lane(result + index, lane, 0);
                            }
                        },
                    )
                }
                Transfer::Exchange | Transfer::Nothing => Ok(()),
            }
            .map_err(Stop::in_lane(lane))?;
        }
        Ok(())
    }

    pub fn scalar_access(&mut self, wave: &mut Wave, instruction: &Instruction) -> Result<(), Stop> {
        if !matches!(instruction[Slot::ADDRESS], Operand::Scalar(_)) {
            wave.set_scalar(instruction.results[0], Type::B64, wave.cycles);
            return Ok(());
        }
        let (access, slot) = scalar_data(instruction);
        let (Operand::Scalar(first), Some(ty), Some((address, size))) =
            (instruction[slot], instruction.type_of(slot), scalar_span(wave, instruction))
        else {
            return Ok(());
        };
        let registers = usize::from(first)..usize::from(first) + ty.registers() as usize;
        FaultKind::check_alignment(Space::Global, access, address, 4)?;
        if access == Access::Write {
            let bytes: Vec<u8> = wave.scalars[registers].iter().flat_map(|word| word.to_le_bytes()).collect();
            return Ok(self.global.write(address, &bytes[..size as usize])?);
        }
        let place = if size == 0 { Place::Nowhere } else { Place::Global(address) };
        let [words, undefined] =
            self.read::<16>(wave, (wave.exec().trailing_zeros() as usize % WAVE, place), size as usize)?;
        for (index, register) in registers.enumerate() {
            wave.scalars[register] = words[index];
            wave.undefined.set_scalar(Operand::Scalar(register as u8), undefined[index]);
        }
        Ok(())
    }
}

/// Lanes that are not active supply zero.
fn exchange(wave: &mut Wave, instruction: &Instruction) -> Result<(), Stop> {
    const IN_QUADS: usize = 1 << 15;
    let (exec, pattern) = (wave.exec(), instruction.immediate as usize);
    let named = |lane| (wave.lane(instruction.sources[0], 1, lane) as usize + pattern) / 4 % WAVE;
    let value =
        |operand, lane: usize| if exec >> lane & 1 == 1 { wave.lane(operand, 1, lane) as u32 } else { 0 };
    let mut row = Row::ZERO;
    for lane in lanes(exec) {
        match instruction.op {
            Op::ds_bpermute_b32 => row[lane] = value(instruction.sources[1], named(lane)),
            Op::ds_permute_b32 => row[named(lane)] = value(instruction.sources[1], lane),
            _ if pattern >= IN_QUADS | IN_QUADS >> 1 => {
                return Err(Stop::unmodelled("the rotating and FFT swizzles"));
            }
            _ if pattern >= IN_QUADS => {
                row[lane] = value(instruction.sources[0], lane & !3 | pattern >> (2 * (lane & 3)) & 3)
            }
            _ => {
                let [and, or, xor] = [0, 5, 10].map(|at| pattern >> at & 31);
                row[lane] = value(instruction.sources[0], lane & 32 | (lane & and | or) ^ xor);
            }
        }
    }
    let result = rows(instruction.results[0]);
    for lane in lanes(exec) {
        wave.vectors[result][lane] = row[lane];
        wave.undefined.set_lane(result, lane, 0);
    }
    Ok(())
}
