//! Where each part of an instruction lies in its bits, on gfx900. The encoder and decoder read only this.

use crate::Encoding::{self, *};
use crate::Field::{self, *};
use crate::Format::{self, *};
use crate::{Flags, Op, Slot};

/// How an operand is turned into bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// The operand's code, as far as the width reaches.
    Code,
    /// The operand's code, but no literal.
    Inline,
    Vector,
    /// A vector register, or a scalar one for an operation with a scalar result.
    Result,
    /// A scalar register's number, divided by this.
    Aligned(u32),
    /// A scalar register, or all ones for none.
    ScalarOrOff,
    /// Always `vcc`.
    Vcc,
    /// Always the word that follows.
    Literal,
    /// A vector register, or if this bit is set a scalar register or inline constant.
    Either(u32),
    /// A scalar register plus the top bit, or zero for `vcc`.
    ScalarOrVcc,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Content {
    Operand(Slot, Class),
    /// A modifier, from this bit of it upwards.
    Field(Field, u32),
    Unsigned,
    Signed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits {
    pub content: Content,
    pub at: u32,
    pub width: u32,
}

#[derive(Debug)]
pub(crate) struct Layout {
    pub format: Format,
    pub encoding: Encoding,
    pub words: usize,
    /// The bits that identify the layout, and their value.
    pub mark: (u64, u64),
    /// The position and width of the opcode, and what is added to an operation's number.
    pub opcode: (u32, u32, u32),
    pub parts: &'static [&'static [Bits]],
}

const fn result(index: usize, class: Class, at: u32, width: u32) -> Bits {
    Bits { content: Content::Operand(Slot::Result(index), class), at, width }
}

const fn source(index: usize, class: Class, at: u32, width: u32) -> Bits {
    Bits { content: Content::Operand(Slot::Source(index), class), at, width }
}

const fn field(field: Field, at: u32, width: u32) -> Bits {
    Bits { content: Content::Field(field, 0), at, width }
}

const fn field_bit(field: Field, bit: u32, at: u32) -> Bits {
    Bits { content: Content::Field(field, bit), at, width: 1 }
}

const fn unsigned(at: u32, width: u32) -> Bits {
    Bits { content: Content::Unsigned, at, width }
}

const fn signed(at: u32, width: u32) -> Bits {
    Bits { content: Content::Signed, at, width }
}

/// The mark of a layout whose first word starts with `width` bits of `value`.
const fn top(value: u64, width: u32) -> (u64, u64) {
    and((0, 0), value, 32 - width, width)
}

const fn and(mark: (u64, u64), value: u64, at: u32, width: u32) -> (u64, u64) {
    (mark.0 | ((1 << width) - 1) << at, mark.1 | value << at)
}

const fn layout(
    (format, encoding): (Format, Encoding),
    words: usize,
    mark: (u64, u64),
    opcode: (u32, u32, u32),
    parts: &'static [&'static [Bits]],
) -> Layout {
    Layout { format, encoding, words, mark, opcode, parts }
}

const SOPK: (u64, u64) = top(0b1011, 4);
const SMEM: (u64, u64) = top(0b11_0000, 6);
const VOP1: (u64, u64) = top(0b011_1111, 7);
const VOP2: (u64, u64) = top(0, 1);
const VOPC: (u64, u64) = top(0b011_1110, 7);
const VOP3: (u64, u64) = top(0b11_0100, 6);
const FLAT: (u64, u64) = top(0b11_0111, 6);
const MUBUF: (u64, u64) = top(0b11_1000, 6);
const SDWA_CODE: u64 = 249;
const DPP_CODE: u64 = 250;

const SCALAR_RESULT: &[Bits] = &[result(0, Class::Code, 16, 7)];
const SCALAR_SOURCES: &[Bits] = &[source(0, Class::Code, 0, 8), source(1, Class::Code, 8, 8)];
const SCALAR_ACCESS: &[Bits] = &[
    source(0, Class::Aligned(2), 0, 6),
    result(0, Class::Code, 6, 7),
    source(1, Class::Code, 6, 7),
    field(Glc, 16, 1),
];
const SHORT_RESULT: &[Bits] = &[result(0, Class::Result, 17, 8), result(1, Class::Vcc, 0, 0)];
const COMPARE_RESULT: &[Bits] = &[result(0, Class::Vcc, 0, 0)];
const SHORT_FIRST: &[Bits] = &[source(0, Class::Code, 0, 9)];
const SHORT_OTHERS: &[Bits] = &[source(1, Class::Vector, 9, 8), source(2, Class::Vcc, 0, 0)];
const LONG: &[Bits] = &[
    result(0, Class::Result, 0, 8),
    result(1, Class::Code, 8, 7),
    source(0, Class::Inline, 32, 9),
    source(1, Class::Inline, 41, 9),
    source(2, Class::Inline, 50, 9),
    field(Absolute, 8, 3),
    field(OpSel, 11, 4),
    field(Clamp, 15, 1),
    field(OutputScale, 59, 2),
    field(Negate, 61, 3),
];
const PACKED: &[Bits] = &[field(OpSelHigh, 59, 2), field_bit(OpSelHigh, 2, 14)];
const SDWA: &[Bits] = &[
    source(0, Class::Either(55), 32, 8),
    source(1, Class::Either(63), 9, 8),
    source(2, Class::Vcc, 0, 0),
    field(ResultPart, 40, 3),
    field(ResultUnused, 43, 2),
    field(Clamp, 45, 1),
    field(OutputScale, 46, 2),
    field(Source0Part, 48, 3),
    field_bit(SignExtend, 0, 51),
    field_bit(Negate, 0, 52),
    field_bit(Absolute, 0, 53),
    field(Source1Part, 56, 3),
    field_bit(SignExtend, 1, 59),
    field_bit(Negate, 1, 60),
    field_bit(Absolute, 1, 61),
];
const DPP: &[Bits] = &[
    source(0, Class::Vector, 32, 8),
    field(DppControl, 40, 9),
    field(BoundControl, 51, 1),
    field_bit(Negate, 0, 52),
    field_bit(Absolute, 0, 53),
    field_bit(Negate, 1, 54),
    field_bit(Absolute, 1, 55),
    field(BankMask, 56, 4),
    field(RowMask, 60, 4),
];
const ADDRESS_AND_DATA: &[Bits] = &[source(0, Class::Vector, 32, 8), source(1, Class::Vector, 40, 8)];
const FLAT_ACCESS: &[Bits] = &[field(Glc, 16, 1), field(Slc, 17, 1), result(0, Class::Vector, 56, 8)];
const SEGMENT: &[Bits] = &[signed(0, 13), source(2, Class::ScalarOrOff, 48, 7)];
const BUFFER: &[Bits] = &[
    unsigned(0, 12),
    field(Offen, 12, 1),
    field(Idxen, 13, 1),
    field(Glc, 14, 1),
    field(Slc, 17, 1),
    result(0, Class::Vector, 40, 8),
    source(2, Class::Aligned(4), 48, 5),
    source(3, Class::Inline, 56, 8),
];

/// The decoder takes the first that matches. Parts come before those whose presence they decide.
#[rustfmt::skip]
pub(crate) static LAYOUTS: &[Layout] = &[
    layout((Vop1, Sdwa), 2, and(VOP1, SDWA_CODE, 0, 9), (9, 8, 0), &[SHORT_RESULT, SDWA]),
    layout((Vop1, Dpp), 2, and(VOP1, DPP_CODE, 0, 9), (9, 8, 0), &[SHORT_RESULT, DPP]),
    layout((Vop1, Native), 1, VOP1, (9, 8, 0), &[SHORT_RESULT, SHORT_FIRST]),
    layout((Vopc, Sdwa), 2, and(VOPC, SDWA_CODE, 0, 9), (17, 8, 0), &[&[result(0, Class::ScalarOrVcc, 40, 8)], SDWA]),
    layout((Vopc, Native), 1, VOPC, (17, 8, 0), &[COMPARE_RESULT, SHORT_FIRST, SHORT_OTHERS]),
    layout((Vop2, Sdwa), 2, and(VOP2, SDWA_CODE, 0, 9), (25, 6, 0), &[SHORT_RESULT, SDWA]),
    layout((Vop2, Dpp), 2, and(VOP2, DPP_CODE, 0, 9), (25, 6, 0), &[SHORT_RESULT, SHORT_OTHERS, DPP]),
    layout((Vop2, Native), 1, VOP2, (25, 6, 0), &[SHORT_RESULT, SHORT_FIRST, SHORT_OTHERS]),
    layout((Vop2Factor, Native), 1, VOP2, (25, 6, 0),
        &[SHORT_RESULT, SHORT_FIRST, &[source(1, Class::Literal, 0, 0), source(2, Class::Vector, 9, 8)]]),
    layout((Vop2Addend, Native), 1, VOP2, (25, 6, 0),
        &[SHORT_RESULT, SHORT_FIRST, &[source(1, Class::Vector, 9, 8), source(2, Class::Literal, 0, 0)]]),
    layout((Vop3p, Native), 2, top(0b1_1010_0111, 9), (16, 7, 0), &[LONG, PACKED]),
    layout((Vop3, Native), 2, VOP3, (16, 10, 0), &[LONG]),
    layout((Vopc, Long), 2, VOP3, (16, 10, 0), &[LONG]),
    layout((Vop2, Long), 2, VOP3, (16, 10, 256), &[LONG]),
    layout((Vop1, Long), 2, VOP3, (16, 10, 320), &[LONG]),
    layout((Sop1, Native), 1, top(0b1_0111_1101, 9), (8, 8, 0), &[SCALAR_RESULT, SCALAR_SOURCES]),
    layout((Sopc, Native), 1, top(0b1_0111_1110, 9), (16, 7, 0), &[SCALAR_SOURCES, &[unsigned(8, 4)]]),
    layout((Sopp, Native), 1, top(0b1_0111_1111, 9), (16, 7, 0), &[&[unsigned(0, 16)]]),
    layout((Sopk, Native), 1, SOPK, (23, 5, 0), &[SCALAR_RESULT, &[source(0, Class::Code, 16, 7), unsigned(0, 16)]]),
    layout((SopkLiteral, Native), 1, SOPK, (23, 5, 0), &[&[source(0, Class::Literal, 0, 0), unsigned(0, 16)]]),
    layout((Sop2, Native), 1, top(0b10, 2), (23, 7, 0), &[SCALAR_RESULT, SCALAR_SOURCES]),
    layout((Smem, BothOffsets), 2, and(and(SMEM, 1, 17, 1), 1, 14, 1), (18, 8, 0),
        &[SCALAR_ACCESS, &[signed(32, 21), source(2, Class::Code, 57, 7)]]),
    layout((Smem, Native), 2, and(SMEM, 1, 17, 1), (18, 8, 0), &[SCALAR_ACCESS, &[signed(32, 21)]]),
    layout((Smem, RegisterOffset), 2, SMEM, (18, 8, 0), &[SCALAR_ACCESS, &[source(2, Class::Code, 32, 7)]]),
    layout((Ds, Native), 2, top(0b11_0110, 6), (17, 8, 0),
        &[ADDRESS_AND_DATA, &[unsigned(0, 16), source(2, Class::Vector, 48, 8), result(0, Class::Vector, 56, 8)]]),
    layout((Memory, Flat), 2, and(FLAT, 0, 14, 2), (18, 7, 0), &[FLAT_ACCESS, &[unsigned(0, 12)], ADDRESS_AND_DATA]),
    layout((Memory, Scratch), 2, and(FLAT, 1, 14, 2), (18, 7, 0), &[FLAT_ACCESS, SEGMENT, ADDRESS_AND_DATA]),
    layout((Memory, Global), 2, and(FLAT, 2, 14, 2), (18, 7, 0), &[FLAT_ACCESS, SEGMENT, ADDRESS_AND_DATA]),
    layout((Memory, Buffer), 2, MUBUF, (18, 7, 0), &[BUFFER, ADDRESS_AND_DATA]),
    layout((Cache, Native), 2, MUBUF, (18, 7, 0), &[]),
    layout((Smem, Addressless), 2, SMEM, (18, 8, 0), &[SCALAR_ACCESS]),
];

impl Layout {
    pub fn bits(&self) -> impl Iterator<Item = &'static Bits> + use<> {
        self.parts.iter().copied().flatten()
    }

    /// Whether `op` exists in this layout.
    pub fn holds(&self, op: Op) -> bool {
        let info = op.info();
        let narrow = || {
            info.results.iter().chain(info.sources).all(|&ty| ty.registers() == 1 || ty == crate::Type::Mask)
        };
        info.format == self.format
            && match self.encoding {
                Long | Sdwa | Dpp if op.has(Flags::SHORT_ONLY) => false,
                Sdwa => narrow() && !op.has(Flags::ACCUMULATES),
                Dpp => narrow(),
                Scratch => !op.has(Flags::ATOMIC),
                _ if info.format == Smem => info.sources.is_empty() == (self.encoding == Addressless),
                _ => true,
            }
    }

    pub fn of(op: Op, encoding: Encoding) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.encoding == encoding && layout.holds(op))
    }
}

impl Op {
    /// The encodings that the operation exists in.
    pub fn encodings(self) -> impl Iterator<Item = Encoding> {
        LAYOUTS.iter().filter(move |layout| layout.holds(self)).map(|layout| layout.encoding)
    }
}
