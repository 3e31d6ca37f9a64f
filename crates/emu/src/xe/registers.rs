//! All registers of a thread as one array of bytes, so that any operand is just an offset.

use std::ops::Range;

use treepie_float::{Format, Rounding};
use treepie_xe_isa::{Dst, GRF_BYTES, Inst, Place, PredicateMode, Reg, Region, Resources, Src, Type};

use super::{Outcome, first_lanes, illegal, unmodelled};

pub const GRF: usize = GRF_BYTES as usize;

// The general registers start at 0.
pub const ACCUMULATORS: usize = 256 * GRF;
const ACCUMULATOR_BYTES: usize = 8 * GRF;
/// For each dword of the accumulators, the upper half of the product that it holds.
pub const ACCUMULATOR_TOPS: usize = ACCUMULATORS + ACCUMULATOR_BYTES;
pub const ADDRESS: usize = ACCUMULATOR_TOPS + ACCUMULATOR_BYTES;
/// `s0`, which Xe3 adds.
const SCALAR: usize = ADDRESS + GRF;
pub const FLAGS: usize = SCALAR + GRF;
const FLAG_BYTES: usize = 16;
/// From here on, registers have a value when a thread starts.
pub const CONTROL: usize = FLAGS + GRF;
pub const STATE: usize = CONTROL + GRF;
const MESSAGE_STATE: usize = STATE + GRF;
/// The mask of active lanes, which `ce` shows.
const ACTIVE: usize = MESSAGE_STATE + GRF;
pub const TIMESTAMP: usize = ACTIVE + GRF;
/// The room for a vector of the widest elements.
pub const SLOT: usize = 2 * GRF;
/// A slot that is never written.
pub const ZEROS: usize = TIMESTAMP + GRF;
/// Slots for the values between the steps of one instruction.
pub const TEMPORARIES: usize = ZEROS + SLOT;
pub const TEMPORARY_COUNT: usize = 16;
const SIZE: usize = TEMPORARIES + TEMPORARY_COUNT * SLOT;

#[derive(Clone, PartialEq, Eq)]
#[repr(align(64))]
pub struct Registers(pub [u8; SIZE]);

impl Registers {
    pub fn new() -> Box<Self> {
        Box::new(Self([0; SIZE]))
    }

    /// Fills the registers that have no value when a thread starts with `byte`, and clears the others.
    pub fn reset(&mut self, resources: Resources, byte: u8) {
        self.0[..resources.grf_count as usize * GRF].fill(byte);
        self.0[ACCUMULATORS..CONTROL].fill(byte);
        self.0[CONTROL..ZEROS].fill(0);
    }

    #[inline(always)]
    pub fn array<const N: usize>(&self, at: usize) -> &[u8; N] {
        self.0[at..at + N].try_into().expect("the range has N bytes")
    }

    #[inline(always)]
    pub fn array_mut<const N: usize>(&mut self, at: usize) -> &mut [u8; N] {
        (&mut self.0[at..at + N]).try_into().expect("the range has N bytes")
    }

    /// The slot that starts at `at`. Bounding the offset is cheaper than checking it.
    #[inline(always)]
    pub fn window(&self, at: u16) -> &[u8; SLOT] {
        self.array(usize::from(at).min(SIZE - SLOT))
    }

    #[inline(always)]
    pub fn window_mut(&mut self, at: u16) -> &mut [u8; SLOT] {
        self.array_mut(usize::from(at).min(SIZE - SLOT))
    }

    #[inline(always)]
    pub fn dword(&self, at: usize) -> u32 {
        u32::from_le_bytes(*self.array(at))
    }

    #[inline(always)]
    pub fn set_dword(&mut self, at: usize, value: u32) {
        *self.array_mut(at) = value.to_le_bytes();
    }

    /// The element of `size` bytes at `at`, zero-extended.
    #[inline]
    pub fn get(&self, at: usize, size: u32) -> u64 {
        u64::from_le_bytes(*self.array(at)) & u64::MAX >> (64 - 8 * size)
    }

    #[inline]
    pub fn set(&mut self, at: usize, size: u32, value: u64) {
        match size {
            1 => self.0[at] = value as u8,
            2 => *self.array_mut(at) = (value as u16).to_le_bytes(),
            4 => self.set_dword(at, value as u32),
            _ => *self.array_mut(at) = value.to_le_bytes(),
        }
    }

    #[inline(always)]
    pub fn active(&self) -> u32 {
        self.dword(ACTIVE)
    }

    #[inline]
    pub fn set_active(&mut self, lanes: u32) {
        self.set_dword(ACTIVE, lanes);
    }

    #[inline]
    pub fn mode(&self) -> FloatMode {
        FloatMode(self.dword(CONTROL) & FloatMode::BITS)
    }

    /// The lanes of `inst` that are active, its first lane in bit 0.
    #[inline]
    pub fn unmasked(&self, inst: &Inst) -> u32 {
        let active = if inst.no_mask { u32::MAX } else { self.active() >> inst.channel_offset };
        active & first_lanes(inst.exec_size.into())
    }

    /// The flag bits of the lanes of `inst`.
    #[inline]
    pub fn flag(&self, inst: &Inst) -> u32 {
        self.dword(flag_offset(inst)) & first_lanes(inst.exec_size.into())
    }

    pub fn set_flag(&mut self, inst: &Inst, lanes: u32, bits: u32) {
        let at = flag_offset(inst);
        self.set_dword(at, self.dword(at) & !lanes | bits & lanes);
    }

    /// The lanes of `inst` whose predicate holds.
    #[inline]
    pub fn predicated(&self, inst: &Inst) -> u32 {
        let all = first_lanes(inst.exec_size.into());
        let Some(predicate) = inst.predicate else { return all };
        let bits = match (predicate.mode, self.flag(inst)) {
            (PredicateMode::Lane, bits) => bits,
            (PredicateMode::Any, bits) if bits != 0 => all,
            (PredicateMode::All, bits) if bits == all => all,
            _ => 0,
        };
        if predicate.invert { !bits & all } else { bits }
    }

    #[inline]
    pub fn enabled(&self, inst: &Inst) -> u32 {
        self.unmasked(inst) & self.predicated(inst)
    }
}

/// The byte whose lowest bit is the flag of the first lane of `inst`.
#[inline]
pub fn flag_offset(inst: &Inst) -> usize {
    FLAGS + 2 * usize::from(inst.flag.0) + usize::from(inst.channel_offset) / 8
}

/// The bytes that an operand which starts in `reg` may reach.
pub fn extent(reg: Reg, resources: Resources) -> Outcome<Range<usize>> {
    let (start, size, end) = match reg {
        Reg::Grf(number) => (usize::from(number) * GRF, 0, resources.grf_count as usize * GRF),
        Reg::Acc(number) if usize::from(number) * GRF < ACCUMULATOR_BYTES => (
            ACCUMULATORS + usize::from(number) * GRF,
            0,
            ACCUMULATORS + usize::from(resources.accumulators) * GRF,
        ),
        Reg::Flag(number) => (FLAGS + 4 * usize::from(number), 0, FLAGS + FLAG_BYTES),
        Reg::Address => (ADDRESS, GRF / 2, 0),
        Reg::Scalar => (SCALAR, GRF, 0),
        Reg::Control => (CONTROL, 12, 0),
        Reg::State(0) => (STATE, 16, 0),
        Reg::Message(0) => (MESSAGE_STATE, 16, 0),
        Reg::ChannelEnable => (ACTIVE, 4, 0),
        Reg::Timestamp => (TIMESTAMP, 20, 0),
        _ => return unmodelled("this use of an architecture register"),
    };
    Ok(start..end.max(start + size))
}

/// Where the elements of a source or destination are.
#[derive(Clone, Copy)]
pub struct Elements {
    pub place: Place,
    pub region: Region,
    pub ty: Type,
}

impl From<&Src> for Elements {
    fn from(src: &Src) -> Self {
        Self { place: src.place, region: src.region, ty: src.ty }
    }
}

impl From<&Dst> for Elements {
    fn from(dst: &Dst) -> Self {
        Self { place: dst.place, region: Region::strided(dst.stride), ty: dst.ty }
    }
}

impl Elements {
    /// The offset of the element of `lane`. `None` for an immediate and for `null`.
    pub fn locate(&self, lane: u32, registers: &Registers, resources: Resources) -> Outcome<Option<usize>> {
        let Place::Indirect { address, offset } = self.place else {
            return self.locate_direct(lane, resources);
        };
        let (region, size) = (self.region, self.ty.bytes());
        let (row, element) = if region.has_address_per_row() {
            (lane / u32::from(region.width), lane % u32::from(region.width) * u32::from(region.horizontal))
        } else {
            (0, region.element(lane))
        };
        let word = 2 * (usize::from(address) + row as usize);
        if word >= extent(Reg::Address, resources)?.len() {
            return illegal("an indirect operand needs more addresses than a0 holds");
        }
        let start = (registers.get(ADDRESS + word, 2) as u16).wrapping_add_signed(offset);
        let at = u32::from(start) + element * size;
        if at + size > resources.grf_count * GRF_BYTES || !at.is_multiple_of(size) {
            return illegal(format!(
                "an indirect operand at byte {at} is misaligned or outside the registers"
            ));
        }
        Ok(Some(at as usize))
    }

    /// As [`Self::locate`], and `None` for an indirect operand too.
    pub fn locate_direct(&self, lane: u32, resources: Resources) -> Outcome<Option<usize>> {
        match self.place {
            Place::Direct { reg, byte } if reg != Reg::Null => {
                let (extent, size) = (extent(reg, resources)?, self.ty.bytes() as usize);
                let at = extent.start + usize::from(byte) + self.region.element(lane) as usize * size;
                if at + size > extent.end {
                    return illegal("an operand lies outside the registers that the kernel has");
                }
                Ok(Some(at))
            }
            _ => Ok(None),
        }
    }
}

/// The bytes of `count` whole general registers from `place` on. Empty for `null`.
pub fn whole_registers(place: Place, count: u32, resources: Resources) -> Outcome<Range<usize>> {
    byte_range(place, count as usize * GRF, resources)
}

/// The `size` bytes of general registers from `place` on. Empty for `null`.
pub fn byte_range(place: Place, size: usize, resources: Resources) -> Outcome<Range<usize>> {
    match place.grf_byte().map(|start| start as usize) {
        _ if place.is_null() || size == 0 => Ok(0..0),
        Some(start) if start + size <= resources.grf_count as usize * GRF => Ok(start..start + size),
        Some(_) => illegal("an operand lies outside the registers that the kernel has"),
        None => unmodelled("a message or matrix outside the general registers"),
    }
}

/// The bits of `cr0` that say how floats are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatMode(pub u32);

impl FloatMode {
    const ALTERNATIVE: u32 = 1;
    const ROUNDING_SHIFT: u32 = 4;
    const KEEP_F64: u32 = 1 << 6;
    const KEEP_F32: u32 = 1 << 7;
    const KEEP_F16: u32 = 1 << 10;
    const KEEP_BF16: u32 = 1 << 30;
    pub const KEEP_ALL: u32 = Self::KEEP_F64 | Self::KEEP_F32 | Self::KEEP_F16 | Self::KEEP_BF16;
    pub const BITS: u32 = Self::ALTERNATIVE | 3 << Self::ROUNDING_SHIFT | Self::KEEP_ALL;

    /// The mode without infinities and NaNs, which compute kernels do not use.
    pub fn is_alternative(self) -> bool {
        self.0 & Self::ALTERNATIVE != 0
    }

    pub fn rounding(self) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero]
            [(self.0 >> Self::ROUNDING_SHIFT & 3) as usize]
    }

    pub fn keeps_denormals(self, format: Format) -> bool {
        let bit = match format {
            Format::F64 => Self::KEEP_F64,
            Format::F32 => Self::KEEP_F32,
            Format::F16 => Self::KEEP_F16,
            Format::BF16 => Self::KEEP_BF16,
            _ => return true,
        };
        self.0 & bit != 0
    }

    /// What arithmetic makes of an operand or result.
    pub fn flush(self, format: Format, bits: u64) -> u64 {
        if self.keeps_denormals(format) { bits } else { treepie_float::flush_denormal(format, bits) }
    }
}
