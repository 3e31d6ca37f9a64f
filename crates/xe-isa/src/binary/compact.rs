//! The 8-byte form: register numbers, and indices into tables that hold the rest of the 16-byte form.

use super::layout::*;
use super::tables::{self, Table};
use crate::{Format, Opcode, Type};

const COMPACT_BREAKPOINT: Field = bit(7);
const COMPACT_IMMEDIATE: Field = bits(63, 52);
/// The bits of an immediate that the compact form keeps.
const IMMEDIATE_BITS: u32 = 12;

/// Fields that are copied, as they lie in the compact and in the 16-byte form.
type Copies = &'static [(Field, Field)];

/// The tables and copies that make one kind of instruction.
struct Shape {
    tables: &'static [&'static Table],
    copies: Copies,
}

const ALWAYS: Copies = &[(OPCODE, OPCODE), (SWSB, SWSB), (COMPACT_BREAKPOINT, BREAKPOINT)];
const DST_NUMBER: (Field, Field) = (bits(39, 32), DST.place.number);
const SRC0_NUMBER: (Field, Field) = (bits(47, 40), SRC[0].place.number);
const SRC1_NUMBER: (Field, Field) = (bits(63, 56), SRC[1].place.number);
const SRC2_NUMBER: (Field, Field) = (bits(55, 48), TERNARY_SRC[2].place.number);

const REGISTERS: Shape = Shape {
    tables: &[&tables::CONTROL, &tables::TYPES, &tables::OFFSETS, &tables::SRC0, &tables::SRC1],
    copies: &[DST_NUMBER, SRC0_NUMBER, SRC1_NUMBER],
};
const WITH_IMMEDIATE: Shape = Shape {
    tables: &[&tables::CONTROL, &tables::TYPES, &tables::OFFSETS, &tables::SRC0],
    copies: &[DST_NUMBER, SRC0_NUMBER],
};
const TERNARY: Shape = Shape {
    tables: &[&tables::TERNARY_CONTROL, &tables::TERNARY_SOURCES, &tables::TERNARY_OFFSETS],
    copies: &[DST_NUMBER, SRC0_NUMBER, SRC1_NUMBER, SRC2_NUMBER],
};
const DPAS: Shape =
    Shape { tables: &[&tables::DPAS_CONTROL, &tables::DPAS_SOURCES, &tables::TERNARY_OFFSETS], ..TERNARY };

/// The type of the immediate of a one- or two-source instruction.
fn immediate_type(word: u128) -> Option<Type> {
    let fields = SRC.iter().find(|fields| fields.is_immediate.is_set(word))?;
    Type::from_code(fields.ty.byte(word))
}

/// `types` holds at least the instruction's type fields.
fn shape(opcode: Opcode, types: u128) -> Option<(&'static Shape, Option<Type>)> {
    match opcode.format() {
        Format::Ternary => Some((&TERNARY, None)),
        Format::Dpas => Some((&DPAS, None)),
        Format::Unary | Format::Binary | Format::Sync | Format::Bare => {
            let immediate = immediate_type(types);
            Some((if immediate.is_some() { &WITH_IMMEDIATE } else { &REGISTERS }, immediate))
        }
        _ => None,
    }
}

/// A float keeps its high bits and an integer its low ones. The tables hold no other types of immediate.
fn widen_immediate(kept: u32, ty: Type) -> u32 {
    let dropped = 32 - IMMEDIATE_BITS;
    let value = match ty {
        Type::F => kept << dropped,
        _ if ty.is_signed() => ((kept << dropped) as i32 >> dropped) as u32,
        _ => kept,
    };
    if ty.bytes() == 2 { value << 16 | value & 0xffff } else { value }
}

pub fn expand(short: u64) -> Result<u128, &'static str> {
    let short = u128::from(short);
    let opcode = Opcode::from_code(OPCODE.byte(short)).ok_or("an unknown opcode")?;
    let (shape, immediate) =
        shape(opcode, tables::TYPES.row(short)).ok_or("a compacted send, branch or math")?;
    Ok(shape.expand(short, immediate))
}

impl Shape {
    fn expand(&self, short: u128, immediate: Option<Type>) -> u128 {
        let mut word =
            immediate.map_or(0, |ty| IMMEDIATE.put(widen_immediate(COMPACT_IMMEDIATE.get(short), ty)));
        for table in self.tables {
            word |= table.row(short);
        }
        for (from, to) in ALWAYS.iter().chain(self.copies) {
            word |= to.put(from.get(short));
        }
        word
    }

    #[inline(always)]
    fn squeeze(&self, word: u128, immediate: Option<Type>) -> Option<u64> {
        // The tables must not see the immediate, which lies over a bit that they hold for a register.
        let fields = if immediate.is_some() { word & !IMMEDIATE.mask() } else { word };
        // The compact form so far, and what it expands to.
        let (mut short, mut kept) = (COMPACTED.mask(), 0);
        for table in self.tables {
            let (index, row) = table.find(fields)?;
            (short, kept) = (short | index, kept | row);
        }
        for copies in [ALWAYS, self.copies] {
            for (to, from) in copies {
                (short, kept) = (short | to.put(from.get(word)), kept | word & from.mask());
            }
        }
        if let Some(ty) = immediate {
            let dropped = if ty == Type::F { 32 - IMMEDIATE_BITS } else { 0 };
            short |= COMPACT_IMMEDIATE.put(IMMEDIATE.get(word) >> dropped);
            kept |= IMMEDIATE.put(widen_immediate(COMPACT_IMMEDIATE.get(short), ty));
        }
        (kept == word).then_some(short as u64)
    }
}

pub fn squeeze(opcode: Opcode, word: u128) -> Option<u64> {
    if opcode == Opcode::Nop {
        // No table applies to it. Mesa pads its code with this form.
        return (word == OPCODE.put_byte(opcode.code())).then_some((word | COMPACTED.mask()) as u64);
    }
    let (shape, immediate) = shape(opcode, word)?;
    // Naming each shape lets the compiler fold its fields.
    match opcode.format() {
        Format::Ternary => TERNARY.squeeze(word, None),
        Format::Dpas => shape.squeeze(word, None),
        _ if immediate.is_some() => WITH_IMMEDIATE.squeeze(word, immediate),
        _ => REGISTERS.squeeze(word, None),
    }
}
