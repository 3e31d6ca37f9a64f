//! Rules on where an ALU instruction's operands lie, and on how their lanes line up.

use super::Strictness::{Own, Vendor};
use super::footprint::{Span, element_starts, reach};
use super::rule::{Row, Site, execution_bytes, rule};
use crate::{Format, GRF_BYTES, Inst, Opcode, Place, Reg, Region, Src, Type};

const HALF_GRF: u32 = GRF_BYTES / 2;

/// Where a directly named operand starts in its register. An indirect one is taken to be aligned.
pub fn start(place: Place) -> u32 {
    if let Place::Direct { byte, .. } = place { byte.into() } else { 0 }
}

pub fn dst_pitch(inst: &Inst) -> u32 {
    u32::from(inst.dst.stride) * inst.dst.ty.bytes()
}

/// The bytes between the elements of neighbouring lanes, if they are the same throughout.
pub fn pitch(inst: &Inst, src: &Src) -> Option<u32> {
    src.region.stride(inst.exec_size.max(2)).map(|stride| u32::from(stride) * src.ty.bytes())
}

fn is_scalar(inst: &Inst, src: &Src) -> bool {
    src.is_immediate() || src.region.stride(inst.exec_size) == Some(0)
}

/// The destination and the sources that name a register, null aside.
fn direct_operands<'a>(it: &'a Site) -> impl Iterator<Item = (Reg, u8, Region, Type)> + 'a {
    let dst = Src::new(it.dst.place, Region::strided(it.dst.stride), it.dst.ty);
    it.sources().iter().copied().chain([dst]).filter_map(|operand| match operand.place {
        Place::Direct { reg, byte } if reg != Reg::Null => Some((reg, byte, operand.region, operand.ty)),
        _ => None,
    })
}

/// Whether a source whose region is written out in full passes `test`.
fn any_full_region(it: &Site, test: impl Fn(&Src) -> bool) -> bool {
    it.opcode.format() != Format::Ternary
        && it.any_source(|src| !src.is_immediate() && !src.place.is_null() && test(src))
}

fn is_raw_move(it: &Site) -> bool {
    let [src, ..] = it.src;
    let same_bits = src.ty == it.dst.ty
        || !src.ty.is_float() && !it.dst.ty.is_float() && src.ty.bytes() == it.dst.ty.bytes();
    it.opcode == Opcode::Mov && same_bits && !it.saturate && !src.negate && !src.abs
}

/// A conversion between float formats, or arithmetic that mixes bf with f, may pack its narrow side.
fn mixes_float_sizes(it: &Site) -> bool {
    !it.any_type(|ty| !ty.is_float() || ty == Type::DF)
        && it.any_source(|src| src.ty.bytes() != it.dst.ty.bytes())
}

pub const RULES: &[Row] = &[
    rule(Vendor, "element-alignment", "an operand starts on a multiple of its type's size", |it| {
        direct_operands(it).any(|(_, byte, _, ty)| !u32::from(byte).is_multiple_of(ty.bytes()))
    }),
    rule(
        Vendor,
        "operand-span",
        "an operand spans at most two registers, and stays inside a0 or a flag",
        |it| {
            let room = |reg| match reg {
                Reg::Address => 32,
                Reg::Flag(_) => 4,
                _ => 2 * GRF_BYTES,
            };
            u32::from(it.exec_size) * execution_bytes(it) > 2 * GRF_BYTES
                || direct_operands(it)
                    .any(|(reg, byte, region, ty)| reach(byte, region, ty, it.exec_size) > room(reg))
        },
    ),
    rule(Vendor, "region-width", "a region is no wider than the execution size", |it| {
        any_full_region(it, |src| src.region.width > it.exec_size)
    }),
    rule(
        Vendor,
        "region-form",
        "a region has no stride that it does not use: <0;1,0> for a scalar, and rows that follow on when \
         there is one row",
        |it| {
            any_full_region(it, |src| match src.region {
                Region { width: 1, horizontal: 1.., .. } => true,
                region if region.has_address_per_row() => false,
                Region { vertical, width: 1, .. } => it.exec_size == 1 && vertical != 0,
                Region { vertical, horizontal: 0, .. } => vertical == 0,
                Region { vertical, width, horizontal } => {
                    width == it.exec_size && vertical != width * horizontal
                }
            })
        },
    ),
    rule(Vendor, "row-crosses-register", "a row of a region stays inside one register", |it| {
        any_full_region(it, |src| {
            let Place::Direct { reg: Reg::Grf(_), byte } = src.place else { return false };
            let length = u32::from((src.region.width - 1) * src.region.horizontal) * src.ty.bytes();
            let mut rows =
                element_starts(byte, src.region, src.ty, 0..it.exec_size).step_by(src.region.width.into());
            rows.any(|first| first / GRF_BYTES != (first + length) / GRF_BYTES)
        })
    }),
    rule(
        Vendor,
        "narrow-destination",
        "a destination narrower than the sources is strided to their size, and aligned to it unless it is \
         of bytes",
        |it| {
            let (size, wide) = (it.dst.ty.bytes(), execution_bytes(it));
            let is_aligned = size == 1 || start(it.dst.place).is_multiple_of(wide);
            let is_exempt =
                it.exec_size == 1 || is_raw_move(it) || mixes_float_sizes(it) || it.dst.place.is_null();
            size < wide
                && !is_exempt
                && (dst_pitch(it) != wide && (size, wide) != (1, 2) || dst_pitch(it) == 1 || !is_aligned)
        },
    ),
    rule(
        Own,
        "byte-destination",
        "a byte that is computed lands in one of the two lowest bytes of its lane",
        |it| {
            it.dst.ty.bytes() == 1
                && it.exec_size > 1
                && !is_raw_move(it)
                && start(it.dst.place) % execution_bytes(it) > 1
        },
    ),
    rule(
        Vendor,
        "half-conversion",
        "a conversion between hf and an integer writes one aligned dword to a lane",
        |it| {
            let is_conversion =
                it.opcode == Opcode::Mov && it.has_type(Type::HF) && it.any_type(|ty| !ty.is_float());
            is_conversion
                && it.exec_size > 1
                && (dst_pitch(it) != 4 || !start(it.dst.place).is_multiple_of(4))
        },
    ),
    rule(
        Vendor,
        "packed-float-conversion",
        "a float that narrows into a packed destination starts on a multiple of 16 bytes, on at most 16 \
         lanes from f",
        |it| {
            let narrows =
                mixes_float_sizes(it) && it.dst.ty.bytes() < execution_bytes(it) && it.exec_size > 1;
            narrows && it.dst.stride == 1 && !start(it.dst.place).is_multiple_of(16)
        },
    ),
    rule(
        Vendor,
        "lane-alignment",
        "with a float result or a 64-bit operand, each source is a scalar or has the destination's pitch \
         and offset",
        |it| {
            (it.dst.ty.is_float() || it.any_type(|ty| ty.bytes() == 8))
                && it.any_source(|src| is_out_of_line(it, src))
        },
    ),
    rule(
        Vendor,
        "sub-dword-region",
        "with destination elements under 4 bytes apart, a byte or word source is densely packed or lines \
         up with them",
        |it| {
            dst_pitch(it) < 4
                && it.exec_size > 1
                && it.sources().iter().take(2).any(|src| !is_sub_dword_legal(it, src))
        },
    ),
    rule(
        Vendor,
        "bfloat-region",
        "a bf source is packed at byte 0 or 32, as is a bf destination unless it takes one word of each \
         dword",
        |it| {
            let is_packed = |place, pitch| pitch == Some(2) && start(place).is_multiple_of(HALF_GRF);
            let is_spread = dst_pitch(it) == 4 && start(it.dst.place) < 4;
            it.exec_size > 1
                && (it.any_source(|src| src.ty == Type::BF && !is_packed(src.place, pitch(it, src)))
                    || it.dst.ty == Type::BF && !is_spread && !is_packed(it.dst.place, Some(dst_pitch(it))))
        },
    ),
    rule(
        Vendor,
        "indirect-rows",
        "a source with an address for each row is src0, of words or dwords, and its addresses fit a0",
        |it| {
            it.sources().iter().enumerate().any(|(index, src)| {
                let Place::Indirect { address, .. } = src.place else { return false };
                let overflows = address + it.exec_size.div_ceil(src.region.width) > 16;
                src.region.has_address_per_row()
                    && (index > 0 || src.ty.is_float() || !matches!(src.ty.bytes(), 2 | 4) || overflows)
            })
        },
    ),
    rule(
        Vendor,
        "vector-immediate",
        "a vector immediate's destination starts on a multiple of 16 bytes, with the pitch of the \
         vector's elements",
        |it| {
            it.opcode != Opcode::Movi
                && it.any_source(|src| {
                    src.ty.is_packed_vector()
                        && (!start(it.dst.place).is_multiple_of(16) || dst_pitch(it) != src.ty.bytes())
                })
        },
    ),
    rule(
        Vendor,
        "overlapping-halves",
        "an instruction that writes two registers runs as two halves, and the second reads nothing that \
         the first wrote",
        |it| {
            let (half, lanes) = (it.exec_size / 2, it.exec_size);
            let writes_two =
                Span::of_dst(it, 0..lanes).is_some_and(|span| span.end - span.first > 1 && half > 0);
            let is_clobbered = |written: Span| {
                it.any_source(|src| {
                    Span::of_source(src, half..lanes).is_some_and(|read| read.overlap(&written).is_some())
                })
            };
            writes_two && Span::of_dst(it, 0..half).is_some_and(is_clobbered)
        },
    ),
];

fn is_out_of_line(it: &Site, src: &Src) -> bool {
    if is_scalar(it, src) || src.place.reg().is_none() || src.ty == Type::BF || it.dst.place.is_null() {
        return false;
    }
    let (src_start, dst_start) = (start(src.place), start(it.dst.place));
    let is_in_line = pitch(it, src) == Some(dst_pitch(it)) && src_start == dst_start;
    // The float pipe also packs and unpacks, keeping the lanes in order.
    let is_packing = mixes_float_sizes(it) && pitch(it, src) == Some(src.ty.bytes()) && it.dst.stride == 1;
    !is_in_line && !is_packing
}

fn is_sub_dword_legal(it: &Site, src: &Src) -> bool {
    if src.ty.bytes() >= 4 || src.place.grf_byte().is_none() {
        return true;
    }
    let (d, s) = (start(it.dst.place) / it.dst.ty.bytes(), start(src.place) / src.ty.bytes());
    let stride = src.region.stride(it.exec_size);
    let step = if src.region.width == 1 { src.region.vertical } else { src.region.horizontal };
    let is_dense = |limit| step < limit && (stride.is_some() || start(it.dst.place).is_multiple_of(4));
    // By the source's size, the destination's size and its stride.
    match (src.ty.bytes(), it.dst.ty.bytes(), it.dst.stride) {
        (2, 2, _) => is_dense(2) || stride == Some(2) && d % 16 == s / 2,
        (2, _, 2) => is_dense(2) || stride == Some(2) && d % 32 == s,
        (1, 2, _) => {
            is_dense(4)
                || stride == Some(4) && 2 * (d % 16) == s / 2
                || stride == Some(8) && 2 * (d % 8) == s / 4
        }
        (1, _, 2) => {
            is_dense(4) || stride == Some(4) && d % 32 == s / 2 || stride == Some(8) && d % 16 == s / 4
        }
        (1, ..) => {
            is_dense(2) || stride == Some(2) && d % 32 == s / 2 || stride == Some(4) && d % 16 == s / 4
        }
        // Words pack into bytes only as floats, and another rule covers that.
        _ => true,
    }
}
