//! What the table of operations says about each: its format, operands and side effects.

use bitflags::bitflags;

pub use crate::table::Op;

/// The family of bit layouts that an operation belongs to, named as in AMD's manuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    /// `Sopk` followed by a literal.
    SopkLiteral,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    /// `Vop2` with a literal as the multiplier.
    Vop2Factor,
    /// `Vop2` with a literal as the addend.
    Vop2Addend,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    /// Loads, stores and atomics, which exist as `flat_`, `global_`, `scratch_` and `buffer_`.
    Memory,
    /// Commands to the vector cache.
    Cache,
}

/// The part of the machine that carries an operation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    ScalarMemory,
    Vector,
    VectorMemory,
    Shared,
}

/// What an operand holds. It decides the number of registers and the meaning of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    B16,
    F16,
    B32,
    F32,
    /// A literal is extended with zeros.
    B64,
    /// A literal is extended with its sign.
    I64,
    /// A literal is the upper half.
    F64,
    /// One bit for each lane, in scalar registers.
    Mask,
    B96,
    B128,
    B256,
    B512,
    /// Two 16-bit integers.
    B16x2,
    /// Two 16-bit floats.
    F16x2,
}

impl Type {
    /// The number of 32-bit registers.
    #[inline]
    pub fn registers(self) -> u32 {
        match self {
            Self::B16 | Self::F16 | Self::B32 | Self::F32 | Self::B16x2 | Self::F16x2 => 1,
            Self::B64 | Self::I64 | Self::F64 | Self::Mask => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F16x2)
    }

    #[inline]
    pub fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::F16)
    }
}

bitflags! {
    /// Side effects, and which modifiers and encodings an operation has.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const READS_SCC = 1 << 0;
        const WRITES_SCC = 1 << 1;
        const READS_VCC = 1 << 2;
        /// A scalar operation that reads `exec`. All vector operations do.
        const READS_EXEC = 1 << 3;
        const WRITES_EXEC = 1 << 4;
        const READS_M0 = 1 << 5;
        const WRITES_M0 = 1 << 6;
        /// The destination is also an input.
        const ACCUMULATES = 1 << 7;
        /// The first two sources may be exchanged.
        const COMMUTES = 1 << 8;
        /// An integer operation that saturates under `clamp`.
        const SATURATES = 1 << 9;
        /// Takes `op_sel`. A 16-bit result leaves the other half of its register alone.
        const SELECTS_HALVES = 1 << 10;
        /// A vector operation whose result goes to a scalar register.
        const SCALAR_RESULT = 1 << 11;
        /// Has neither the long, the SDWA nor the DPP encoding.
        const SHORT_ONLY = 1 << 12;
        /// Shows its immediate as an operand.
        const IMMEDIATE = 1 << 13;
        /// The immediate is the distance in words from the next instruction to a target.
        const BRANCHES = 1 << 14;
        /// Never continues at the next instruction.
        const ENDS_BLOCK = 1 << 15;
        const STORES = 1 << 16;
        /// Returns the old value only under `glc`.
        const ATOMIC = 1 << 17;
        /// Has two 8-bit offsets in place of one of 16 bits.
        const TWO_OFFSETS = 1 << 18;
        /// Each source is a float or, under `op_sel_hi`, a half.
        const MIXED = 1 << 19;
        /// The low bits of the opcode are a `Condition`.
        const CONDITIONAL = 1 << 20;
    }
}

/// One row of the table.
#[derive(Debug)]
pub struct Info {
    pub op: Op,
    /// The mnemonic, less the prefix and suffix of its encoding and a comparison's condition.
    pub name: &'static str,
    pub format: Format,
    /// The opcode within the format, on gfx900.
    pub number: u16,
    pub results: &'static [Type],
    pub sources: &'static [Type],
    pub flags: Flags,
}

impl Op {
    #[inline]
    pub fn info(self) -> &'static Info {
        &crate::table::TABLE[self as usize]
    }

    pub fn all() -> impl Iterator<Item = Op> {
        crate::table::TABLE.iter().map(|info| info.op)
    }

    #[inline]
    pub fn format(self) -> Format {
        self.info().format
    }

    /// Whether the operation has any of `flags`.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.info().flags.intersects(flags)
    }

    #[inline]
    pub fn unit(self) -> Unit {
        use Format::*;
        match self.format() {
            Sop1 | Sop2 | Sopk | SopkLiteral | Sopc | Sopp => Unit::Scalar,
            Smem => Unit::ScalarMemory,
            Vop1 | Vop2 | Vop2Factor | Vop2Addend | Vopc | Vop3 | Vop3p => Unit::Vector,
            Ds => Unit::Shared,
            Memory | Cache => Unit::VectorMemory,
        }
    }

    /// The names of the conditions that the operation comes in, by number. One empty name if it has none.
    pub fn conditions(self) -> &'static [&'static str] {
        const FLOAT: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
            "tru",
        ];
        match self.has(Flags::CONDITIONAL) {
            false => &[""],
            true if self.info().sources[0].is_float() => &FLOAT,
            true => &["f", "lt", "eq", "le", "gt", "ne", "ge", "t"],
        }
    }
}

bitflags! {
    /// The outcomes for which a vector comparison is true.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Condition: u32 {
        const LESS = 1;
        const EQUAL = 2;
        const GREATER = 4;
        /// A float is NaN.
        const UNORDERED = 8;
    }
}

impl Condition {
    /// The condition that holds with the operands exchanged.
    pub fn swapped(self) -> Self {
        let sides = Self::LESS | Self::GREATER;
        if (self & sides).bits().count_ones() == 1 { self ^ sides } else { self }
    }
}
