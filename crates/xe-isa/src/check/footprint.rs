//! The bytes of registers that an instruction reads and writes.

use std::ops::Range;

use crate::{Desc, Detail, Dpas, ExDesc, GRF_BYTES, Inst, Place, Reg, Region, Src, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Grf,
    Accumulator,
    Address,
    Flag,
}

/// Some bytes of one register file.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub file: File,
    /// The first register, and the one after the last.
    pub first: u16,
    pub end: u16,
    /// The bytes of the first two registers. Those of any later ones all belong to the span.
    bytes: u128,
}

/// The byte at which each of `lanes` has its element, counted from the start of the first register.
pub fn element_starts(byte: u8, region: Region, ty: Type, lanes: Range<u8>) -> impl Iterator<Item = u32> {
    lanes.map(move |lane| u32::from(byte) + region.element(lane.into()) * ty.bytes())
}

/// How far from the start of its first register a region reaches.
pub fn reach(byte: u8, region: Region, ty: Type, lanes: u8) -> u32 {
    element_starts(byte, region, ty, lanes - 1..lanes).sum::<u32>() + ty.bytes()
}

impl Span {
    fn whole(file: File, first: u8, count: u32) -> Self {
        Self { file, first: first.into(), end: u16::from(first) + count as u16, bytes: u128::MAX }
    }

    pub fn of_region(place: Place, region: Region, ty: Type, lanes: Range<u8>) -> Option<Self> {
        let Place::Direct { reg, byte } = place else { return None };
        let file = match reg {
            Reg::Grf(_) => File::Grf,
            Reg::Acc(_) => File::Accumulator,
            Reg::Address => File::Address,
            Reg::Flag(_) => File::Flag,
            _ => return None,
        };
        let count = reach(byte, region, ty, lanes.end).div_ceil(GRF_BYTES);
        let element = (1u128 << ty.bytes()) - 1;
        let bytes =
            element_starts(byte, region, ty, lanes).fold(0, |all, start| all | element.unbounded_shl(start));
        Some(Self { bytes, ..Self::whole(file, reg.number(), count) })
    }

    pub fn of_source(src: &Src, lanes: Range<u8>) -> Option<Self> {
        Self::of_region(src.place, src.region, src.ty, lanes)
    }

    pub fn of_dst(inst: &Inst, lanes: Range<u8>) -> Option<Self> {
        Self::of_region(inst.dst.place, Region::strided(inst.dst.stride), inst.dst.ty, lanes)
    }

    /// The whole general registers that `bytes` bytes from `place` on touch.
    fn of_block(place: Place, bytes: u32) -> Option<Self> {
        let Place::Direct { reg: Reg::Grf(first), byte } = place else { return None };
        (bytes != 0).then(|| Self::whole(File::Grf, first, (u32::from(byte) + bytes).div_ceil(GRF_BYTES)))
    }

    /// The byte that an indirect operand reaches when the variable part of its address is 0.
    pub fn of_indirect(place: Place, base: u64) -> Option<Self> {
        let Place::Indirect { offset, .. } = place else { return None };
        let byte = u32::try_from(base.checked_add_signed(offset.into())?).ok()?;
        let place = Place::grf((byte / GRF_BYTES).try_into().ok()?, byte % GRF_BYTES);
        Self::of_region(place, Region::SCALAR, Type::UB, 0..1)
    }

    fn of_address(word: u8, words: u8) -> Option<Self> {
        Self::of_region(
            Place::Direct { reg: Reg::Address, byte: 2 * word },
            Region::PACKED,
            Type::UW,
            0..words,
        )
    }

    /// The bits of the instruction's lanes in its flag, rounded to bytes.
    fn of_flag(inst: &Inst) -> Option<Self> {
        let place = Place::Direct {
            reg: Reg::Flag(inst.flag.register()),
            byte: 2 * inst.flag.half() + inst.channel_offset / 8,
        };
        Self::of_region(place, Region::PACKED, Type::UB, 0..inst.exec_size.div_ceil(8))
    }

    pub fn widened_to_words(self) -> Self {
        const LOW_BYTES: u128 = u128::MAX / 3;
        let words = (self.bytes | self.bytes >> 1) & LOW_BYTES;
        Self { bytes: words | words << 1, ..self }
    }

    fn bytes_in(&self, register: u16) -> u64 {
        match register - self.first {
            index @ ..2 => (self.bytes >> (u32::from(index) * GRF_BYTES)) as u64,
            _ => u64::MAX,
        }
    }

    fn shared_registers(&self, other: &Self) -> Range<u16> {
        if self.file == other.file { self.first.max(other.first)..self.end.min(other.end) } else { 0..0 }
    }

    pub fn shares_register(&self, other: &Self) -> bool {
        !self.shared_registers(other).is_empty()
    }

    /// The first register in which both have the same byte.
    pub fn overlap(&self, other: &Self) -> Option<Reg> {
        let number =
            self.shared_registers(other).find(|&at| self.bytes_in(at) & other.bytes_in(at) != 0)? as u8;
        Some(match self.file {
            File::Grf => Reg::Grf(number),
            File::Accumulator => Reg::Acc(number),
            File::Address => Reg::Address,
            File::Flag => Reg::Flag(number),
        })
    }
}

/// The bytes of the result and of each source of a `dpas`.
pub fn dpas_bytes(inst: &Inst, dpas: Dpas) -> [u32; 4] {
    let (lanes, rows) = (u32::from(inst.exec_size), u32::from(dpas.repeat));
    let [b_bits, a_bits] =
        [0, 1].map(|side| (inst.src[side + 1].ty.bytes() * 8) >> dpas.sub_byte[side].code());
    let k = u32::from(dpas.depth) * (32 / a_bits.max(b_bits)).min(8);
    [
        rows * lanes * inst.dst.ty.bytes(),
        rows * lanes * inst.src[0].ty.bytes(),
        k * lanes * b_bits / 8,
        rows * k * a_bits / 8,
    ]
}

/// Calls `visit` with each span that the instruction touches, and with whether it writes it.
/// Where an indirect operand leads is not known here; its address register is.
pub fn for_each_access(inst: &Inst, mut visit: impl FnMut(Span, bool)) {
    let mut access = |span: Option<Span>, writes| span.into_iter().for_each(|span| visit(span, writes));
    let lanes = 0..inst.exec_size;
    match inst.detail {
        Detail::Send(send) => {
            // Lengths that are in a register are at least 1.
            let block =
                |place, len: Option<u8>| Span::of_block(place, u32::from(len.unwrap_or(1)) * GRF_BYTES);
            access(block(inst.dst.place, send.dst_len()), true);
            access(block(inst.src[0].place, send.src0_len()), false);
            access(block(inst.src[1].place, Some(send.src1_len.max(1))), false);
            access(Span::of_address(0, 2).filter(|_| send.desc == Desc::Address), false);
            if let ExDesc::Address { dword, .. } = send.ex_desc {
                access(Span::of_address(2 * dword, 2), false);
            }
        }
        Detail::Dpas(dpas) => {
            let [dst, sources @ ..] = dpas_bytes(inst, dpas);
            access(Span::of_block(inst.dst.place, dst), true);
            inst.src
                .iter()
                .zip(sources)
                .for_each(|(src, bytes)| access(Span::of_block(src.place, bytes), false));
        }
        Detail::Branch(_) => {
            // A return address is followed by the mask of the lanes that called.
            let words = if inst.opcode == crate::Opcode::Ret { 2 } else { 1 };
            access(Span::of_dst(inst, 0..2), true);
            access(Span::of_source(&inst.src[0].with_region(Region::PACKED), 0..words), false);
        }
        _ => {
            access(Span::of_dst(inst, lanes.clone()), true);
            if let Place::Indirect { address, .. } = inst.dst.place {
                access(Span::of_address(address, 1), false);
            }
            for src in inst.sources() {
                access(Span::of_source(src, lanes.clone()), false);
                if let Place::Indirect { address, .. } = src.place {
                    let rows = if src.region.has_address_per_row() {
                        inst.exec_size.div_ceil(src.region.width)
                    } else {
                        1
                    };
                    access(Span::of_address(address, rows), false);
                }
            }
        }
    }
    let accumulator = || {
        Span::of_region(
            Place::Direct { reg: Reg::Acc(0), byte: 0 },
            Region::PACKED,
            inst.dst.ty,
            lanes.clone(),
        )
    };
    access(inst.opcode.reads_accumulator().then(accumulator).flatten(), false);
    access(inst.opcode.writes_accumulator().then(accumulator).flatten(), true);
    access(inst.predicate.and_then(|_| Span::of_flag(inst)), false);
    access(inst.writes_flag().then(|| Span::of_flag(inst)).flatten(), true);
}

impl Inst {
    /// Calls `visit` with each general register that it touches, a bit for each byte of it, and whether it writes them.
    pub fn for_each_grf(&self, mut visit: impl FnMut(u16, u64, bool)) {
        for_each_access(self, |span, writes| {
            let registers = (span.first..span.end).filter(|_| span.file == File::Grf);
            registers.for_each(|register| visit(register, span.bytes_in(register), writes));
        });
    }
}
