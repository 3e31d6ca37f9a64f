//! The hardware's compaction tables. Each row is the bits that it stands for in the 16-byte form.

use super::layout::*;
use crate::Condition::{self, *};
use crate::SubByte::{self, *};
use crate::Type::{self, *};
use crate::{Flag, PredicateMode};
use File::*;

pub struct Table {
    /// Where the compact form keeps the row's number.
    index: Scattered,
    rows: &'static [u128],
    /// Every bit that some row sets.
    mask: u128,
}

impl Table {
    const fn new(index: Scattered, rows: &'static [u128]) -> Self {
        assert!(rows.len() == 1 << index.mask().count_ones());
        let (mut mask, mut row) = (0, 0);
        while row < rows.len() {
            mask |= rows[row];
            row += 1;
        }
        Self { index, rows, mask }
    }

    /// The row that a compact instruction picks.
    pub fn row(&self, short: u128) -> u128 {
        self.rows[self.index.get(short) as usize]
    }

    /// The bits of the compact form that pick the row which `word` agrees with, and that row.
    #[inline(always)]
    pub fn find(&self, word: u128) -> Option<(u128, u128)> {
        let wanted = word & self.mask;
        self.rows.iter().position(|&row| row == wanted).map(|row| (self.index.put(row as u32), wanted))
    }
}

#[derive(Clone, Copy)]
enum File {
    Grf,
    Arf,
    Imm,
}

/// An index that steps over the bit which marks the instruction as compact.
const SPLIT_INDEX: Scattered = Scattered(&[(bits(28, 26), 0), (bits(31, 30), 3)]);
const ALL_LANES: u128 = NO_MASK.mask();
const HIGH_HALF: u128 = CHANNEL_OFFSET.put(2);
const SATURATED: u128 = SATURATE.mask();

const fn lanes(count: u32) -> u128 {
    LOG_EXEC_SIZE.put(count.ilog2())
}

const fn sets(condition: Condition, flag: u8) -> u128 {
    CONDITION.put_byte(condition.code()) | FLAG.put_byte(Flag::new(flag, 0).0)
}

const fn predicated(flag: u8, half: u8) -> u128 {
    PREDICATE.put_byte(PredicateMode::Lane.code()) | FLAG.put_byte(Flag::new(flag, half).0)
}

const fn stride(elements: u8) -> u8 {
    stride_code(elements, 32).unwrap()
}

const fn file(fields: &PlaceFields, file: File) -> u128 {
    fields.is_grf.put_flag(matches!(file, Grf))
}

const fn source_type(fields: &SrcFields, (kind, ty): (File, Type)) -> u128 {
    file(&fields.place, kind)
        | fields.is_immediate.put_flag(matches!(kind, Imm))
        | fields.ty.put_byte(ty.code())
}

const fn types(dst_stride: u8, [dst, src0, src1]: [(File, Type); 3]) -> u128 {
    DST.stride.put_byte(stride(dst_stride))
        | file(&DST.place, dst.0)
        | DST.ty.put_byte(dst.1.code())
        | source_type(&SRC[0], src0)
        | source_type(&SRC[1], src1)
}

const fn offsets(dst: u32, src0: u32) -> u128 {
    DST.place.byte.put(dst) | SRC[0].place.byte.put(src0)
}

const fn region(source: usize, vertical: u8, width: u32, horizontal: u8) -> u128 {
    let fields = &SRC[source];
    fields.vertical.put_byte(stride(vertical))
        | fields.log_width.put(width.ilog2())
        | fields.horizontal.put_byte(stride(horizontal))
}

const fn four_types([dst, src0, src1, src2]: [Type; 4]) -> u128 {
    TERNARY_FLOAT.put_flag(dst.is_float())
        | TERNARY_DST_TYPE.put_byte(dst.code())
        | TERNARY_SRC[0].ty.put_byte(src0.code())
        | TERNARY_SRC[1].ty.put_byte(src1.code())
        | TERNARY_SRC[2].ty.put_byte(src2.code())
}

const fn ternary_types(dst: File, ty: Type) -> u128 {
    file(&TERNARY_DST, dst) | four_types([ty; 4])
}

/// The stride is 0 or 1, which is its own code in every field.
const fn ternary_source(fields: &TernaryFields, (kind, stride): (File, u32)) -> u128 {
    file(&fields.place, kind)
        | match &fields.vertical {
            Some(vertical) => vertical.put(stride),
            None => fields.horizontal.put(stride),
        }
}

const fn ternary_sources([src0, src1, src2]: [(File, u32); 3]) -> u128 {
    ternary_source(&TERNARY_SRC[0], src0)
        | ternary_source(&TERNARY_SRC[1], src1)
        | ternary_source(&TERNARY_SRC[2], src2)
}

const fn ternary_offsets([src0, src1, src2]: [u32; 3]) -> u128 {
    TERNARY_SRC[0].place.byte.put(src0)
        | TERNARY_SRC[1].place.byte.put(src1)
        | TERNARY_SRC[2].place.byte.put(src2)
}

const fn dpas_types(types: [Type; 4]) -> u128 {
    lanes(16) | DPAS_LOG_DEPTH.put(8u32.ilog2()) | file(&TERNARY_DST, Grf) | four_types(types)
}

const fn dpas_sources(repeat: u32, src1: SubByte, src2: SubByte) -> u128 {
    ternary_sources([(Grf, 0); 3])
        | DPAS_REPEAT.put(repeat - 1)
        | DPAS_SUB_BYTE[0].put_byte(src1.code())
        | DPAS_SUB_BYTE[1].put_byte(src2.code())
}

/// Lanes, predicate, condition and saturation.
pub static CONTROL: Table = Table::new(
    Scattered(&[(bits(22, 18), 0)]),
    &[
        lanes(16),
        lanes(1) | ALL_LANES,
        lanes(16) | HIGH_HALF,
        lanes(1),
        lanes(16) | ALL_LANES,
        lanes(16) | sets(Ge, 0),
        lanes(16) | sets(Lt, 0),
        lanes(4) | ALL_LANES,
        lanes(32),
        lanes(8) | ALL_LANES,
        lanes(1) | ALL_LANES | sets(Gt, 0),
        lanes(16) | SATURATED,
        lanes(16) | sets(Eq, 0),
        lanes(2) | ALL_LANES,
        lanes(16) | sets(Gt, 0),
        lanes(1) | ALL_LANES | sets(Eq, 0),
        lanes(4) | ALL_LANES | sets(Lt, 0),
        lanes(1) | ALL_LANES | sets(Ge, 0),
        lanes(4) | ALL_LANES | sets(Ge, 0),
        lanes(1) | ALL_LANES | sets(Lt, 0),
        lanes(16) | sets(Ne, 0),
        lanes(16) | predicated(2, 0),
        lanes(8) | ALL_LANES | sets(Lt, 0),
        lanes(16) | predicated(1, 1),
        lanes(8) | ALL_LANES | sets(Ge, 0),
        lanes(16) | predicated(0, 1),
        lanes(16) | predicated(1, 0),
        lanes(16) | predicated(3, 0),
        lanes(16) | predicated(3, 1),
        lanes(16) | predicated(2, 1),
        lanes(16) | predicated(0, 0),
        lanes(16) | sets(Lt, 2),
    ],
);

/// The file and type of each operand.
pub static TYPES: Table = Table::new(
    SPLIT_INDEX,
    &[
        types(1, [(Grf, F), (Grf, F), (Grf, F)]),
        types(1, [(Arf, F), (Grf, F), (Grf, F)]),
        types(1, [(Grf, F), (Grf, F), (Arf, UB)]),
        types(1, [(Grf, UD), (Grf, UD), (Arf, UB)]),
        types(1, [(Grf, F), (Grf, F), (Imm, F)]),
        types(1, [(Grf, F), (Arf, F), (Grf, F)]),
        types(1, [(Grf, Q), (Grf, Q), (Grf, Q)]),
        types(1, [(Arf, UB), (Arf, UB), (Arf, UB)]),
        types(1, [(Grf, F), (Grf, F), (Arf, F)]),
        types(1, [(Grf, UD), (Imm, UD), (Arf, UB)]),
        types(1, [(Grf, D), (Grf, D), (Imm, W)]),
        types(1, [(Arf, F), (Arf, F), (Grf, F)]),
        types(1, [(Arf, F), (Grf, F), (Arf, F)]),
        types(1, [(Arf, F), (Grf, F), (Imm, F)]),
        types(1, [(Grf, F), (Imm, F), (Arf, UB)]),
        types(1, [(Grf, D), (Grf, D), (Arf, UB)]),
        types(1, [(Grf, Q), (Grf, Q), (Imm, W)]),
        types(1, [(Grf, UQ), (Grf, UQ), (Arf, UB)]),
        types(1, [(Arf, F), (Arf, F), (Arf, F)]),
        types(1, [(Grf, D), (Grf, D), (Grf, D)]),
        types(1, [(Grf, F), (Arf, F), (Arf, F)]),
        types(2, [(Grf, UD), (Grf, UD), (Arf, UB)]),
        types(1, [(Grf, Q), (Grf, D), (Imm, D)]),
        types(1, [(Arf, D), (Grf, D), (Imm, W)]),
        types(1, [(Grf, DF), (Grf, DF), (Grf, DF)]),
        types(1, [(Grf, F), (Arf, F), (Imm, F)]),
        types(1, [(Grf, UD), (Grf, UD), (Grf, UD)]),
        types(1, [(Grf, UD), (Arf, UD), (Arf, UB)]),
        types(1, [(Grf, UD), (Grf, UD), (Imm, UW)]),
        types(1, [(Grf, D), (Imm, W), (Arf, UB)]),
        types(1, [(Arf, F), (Arf, F), (Imm, F)]),
        types(1, [(Arf, UD), (Grf, UD), (Arf, UB)]),
    ],
);

/// The first bytes of the destination and of `src0`.
pub static OFFSETS: Table = Table::new(
    Scattered(&[(bits(51, 48), 0)]),
    &[
        offsets(0, 0),
        offsets(0, 4),
        offsets(4, 0),
        offsets(0, 32),
        offsets(0, 16),
        offsets(8, 0),
        offsets(0, 8),
        offsets(0, 40),
        offsets(0, 48),
        offsets(0, 12),
        offsets(16, 0),
        offsets(0, 52),
        offsets(0, 24),
        offsets(0, 56),
        offsets(0, 44),
        offsets(0, 36),
    ],
);

/// The region and modifiers of `src0`.
pub static SRC0: Table = Table::new(
    Scattered(&[(bits(25, 23), 0)]),
    &[
        region(0, 1, 1, 0),
        region(0, 0, 1, 0),
        region(0, 2, 1, 0),
        region(0, 1, 1, 0) | SRC[0].negate.mask(),
        region(0, 4, 1, 0),
        region(0, 1, 1, 0) | SRC[0].abs.mask(),
        region(0, 0, 1, 0) | SRC[0].negate.mask(),
        region(0, 2, 4, 0),
    ],
);

/// The region, modifiers and first byte of `src1`.
pub static SRC1: Table = Table::new(
    Scattered(&[(bits(55, 52), 0)]),
    &[
        region(1, 1, 1, 0),
        region(1, 0, 1, 0),
        region(1, 1, 1, 0) | SRC[1].negate.mask(),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(8),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(4),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(12),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(40),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(32),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(16),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(60),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(28),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(20),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(44),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(36),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(56),
        region(1, 0, 1, 0) | SRC[1].place.byte.put(24),
    ],
);

/// Lanes, saturation, the destination's file, and the one type of all operands.
pub static TERNARY_CONTROL: Table = Table::new(
    Scattered(&[(bits(21, 18), 0)]),
    &[
        lanes(16) | ternary_types(Grf, F),
        lanes(16) | ternary_types(Arf, F),
        lanes(16) | ALL_LANES | ternary_types(Grf, F),
        lanes(16) | ALL_LANES | ternary_types(Arf, F),
        lanes(16) | ternary_types(Grf, DF),
        lanes(16) | HIGH_HALF | ternary_types(Grf, DF),
        lanes(16) | ternary_types(Arf, DF),
        lanes(32) | ternary_types(Grf, F),
        lanes(32) | ternary_types(Arf, F),
        lanes(16) | SATURATED | ternary_types(Arf, F),
        lanes(16) | SATURATED | ternary_types(Grf, F),
        lanes(16) | HIGH_HALF | ternary_types(Arf, DF),
        lanes(1) | ALL_LANES | ternary_types(Grf, F),
        lanes(16) | ternary_types(Grf, UD),
        lanes(32) | ternary_types(Grf, D),
        lanes(8) | ternary_types(Arf, DF),
    ],
);

/// The file, stride and sign of each source.
pub static TERNARY_SOURCES: Table = Table::new(
    Scattered(&[(bits(25, 22), 0)]),
    &[
        ternary_sources([(Grf, 1), (Grf, 1), (Grf, 1)]),
        ternary_sources([(Arf, 1), (Grf, 1), (Grf, 1)]),
        ternary_sources([(Grf, 0), (Grf, 1), (Grf, 0)]),
        ternary_sources([(Arf, 1), (Grf, 1), (Grf, 0)]),
        ternary_sources([(Grf, 1), (Grf, 1), (Grf, 0)]),
        ternary_sources([(Grf, 0), (Arf, 1), (Grf, 0)]),
        ternary_sources([(Grf, 1), (Arf, 1), (Grf, 0)]),
        ternary_sources([(Grf, 1), (Grf, 1), (Grf, 1)]) | TERNARY_SRC[2].negate.mask(),
        ternary_sources([(Grf, 1), (Arf, 1), (Grf, 1)]),
        ternary_sources([(Arf, 1), (Arf, 1), (Grf, 1)]),
        ternary_sources([(Arf, 1), (Arf, 1), (Grf, 0)]),
        ternary_sources([(Grf, 0), (Grf, 0), (Grf, 0)]),
        ternary_sources([(Grf, 1), (Grf, 0), (Grf, 0)]),
        ternary_sources([(Arf, 1), (Grf, 1), (Grf, 1)]) | TERNARY_SRC[2].negate.mask(),
        ternary_sources([(Grf, 1), (Grf, 1), (Grf, 0)]) | TERNARY_SRC[1].negate.mask(),
        ternary_sources([(Arf, 1), (Grf, 1), (Grf, 0)]) | TERNARY_SRC[1].negate.mask(),
    ],
);

/// The first byte of each source.
pub static TERNARY_OFFSETS: Table = Table::new(
    SPLIT_INDEX,
    &[
        ternary_offsets([0, 0, 0]),
        ternary_offsets([0, 0, 8]),
        ternary_offsets([0, 0, 32]),
        ternary_offsets([0, 0, 4]),
        ternary_offsets([0, 0, 56]),
        ternary_offsets([0, 0, 20]),
        ternary_offsets([0, 0, 44]),
        ternary_offsets([12, 0, 16]),
        ternary_offsets([0, 0, 24]),
        ternary_offsets([0, 0, 40]),
        ternary_offsets([0, 0, 48]),
        ternary_offsets([0, 0, 16]),
        ternary_offsets([24, 0, 28]),
        ternary_offsets([36, 0, 40]),
        ternary_offsets([48, 0, 52]),
        ternary_offsets([0, 0, 28]),
        ternary_offsets([0, 0, 60]),
        ternary_offsets([0, 0, 36]),
        ternary_offsets([0, 0, 12]),
        ternary_offsets([8, 0, 8]),
        ternary_offsets([4, 0, 4]),
        ternary_offsets([12, 0, 12]),
        ternary_offsets([0, 0, 52]),
        ternary_offsets([4, 0, 0]),
        ternary_offsets([0, 44, 0]),
        ternary_offsets([0, 32, 0]),
        ternary_offsets([8, 0, 0]),
        ternary_offsets([48, 0, 0]),
        ternary_offsets([52, 0, 0]),
        ternary_offsets([0, 52, 0]),
        ternary_offsets([32, 0, 0]),
        ternary_offsets([60, 0, 0]),
    ],
);

/// The types, on 16 lanes at a depth of 8.
pub static DPAS_CONTROL: Table = Table::new(
    Scattered(&[(bits(21, 18), 0)]),
    &[
        dpas_types([D, D, UB, UB]) | ATOMIC.mask(),
        dpas_types([D, D, UB, B]) | ATOMIC.mask(),
        dpas_types([D, D, B, UB]) | ATOMIC.mask(),
        dpas_types([D, D, B, B]) | ATOMIC.mask(),
        dpas_types([D, D, UB, UB]),
        dpas_types([D, D, B, B]),
        dpas_types([F, F, BF, BF]) | ATOMIC.mask(),
        dpas_types([F, BF, BF, BF]) | ATOMIC.mask(),
        dpas_types([BF, F, BF, BF]) | ATOMIC.mask(),
        dpas_types([BF, BF, BF, BF]) | ATOMIC.mask(),
        dpas_types([F, F, BF, BF]),
        dpas_types([F, F, HF, HF]) | ATOMIC.mask(),
        dpas_types([F, HF, HF, HF]) | ATOMIC.mask(),
        dpas_types([HF, F, HF, HF]) | ATOMIC.mask(),
        dpas_types([HF, HF, HF, HF]) | ATOMIC.mask(),
        dpas_types([F, F, HF, HF]),
    ],
);

/// The rows, and the precisions of `src1` and `src2`.
pub static DPAS_SOURCES: Table = Table::new(
    Scattered(&[(bits(25, 22), 0)]),
    &[
        dpas_sources(1, Whole, Whole),
        dpas_sources(1, Whole, Four),
        dpas_sources(1, Whole, Two),
        dpas_sources(1, Four, Whole),
        dpas_sources(1, Four, Four),
        dpas_sources(1, Four, Two),
        dpas_sources(1, Two, Whole),
        dpas_sources(1, Two, Four),
        dpas_sources(1, Two, Two),
        dpas_sources(2, Whole, Whole),
        dpas_sources(2, Whole, Four),
        dpas_sources(2, Four, Whole),
        dpas_sources(2, Four, Four),
        dpas_sources(2, Two, Two),
        dpas_sources(8, Whole, Whole),
        dpas_sources(8, Four, Four),
    ],
);
