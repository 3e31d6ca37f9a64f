//! One instruction: an operation in one of its encodings, with operands and modifiers.

use std::ops::{Index, IndexMut};

use crate::{Flags, Format, Op, Operand, Type};

/// Which of an operation's encodings an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The format's own: `_e32` for a vector operation that has others.
    Native,
    /// `_e64`: any operands, and modifiers.
    Long,
    /// Works on bytes and halves of registers.
    Sdwa,
    /// Takes the first source from another lane.
    Dpp,
    /// A scalar memory access with a register in place of its immediate offset.
    RegisterOffset,
    /// A scalar memory access with both a register and an immediate offset.
    BothOffsets,
    /// A scalar memory operation that takes no address.
    Addressless,
    Flat,
    Global,
    Scratch,
    Buffer,
}

/// The place of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Result(usize),
    Source(usize),
}

impl Slot {
    pub const ADDRESS: Self = Self::Source(0);
    pub const DATA: Self = Self::Source(1);
    /// A scalar base address, a buffer's descriptor, or a scalar access's offset register.
    pub const BASE: Self = Self::Source(2);
    pub const BUFFER_OFFSET: Self = Self::Source(3);
    pub const ALL: [Self; 6] = [
        Self::Result(0),
        Self::Result(1),
        Self::Source(0),
        Self::Source(1),
        Self::Source(2),
        Self::Source(3),
    ];
}

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident: $width:literal,)*) => {
        /// A modifier. Those that apply to sources have one bit for each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($(#[$doc])* $name,)* }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$name),*];
            const WIDTHS: &[u32] = &[$($width),*];
        }
    };
}

fields! {
    /// A comparison's `Condition`.
    Condition: 4,
    Negate: 3,
    /// The absolute value, or for a packed operation the negation of the upper half.
    Absolute: 3,
    SignExtend: 2,
    Clamp: 1,
    /// 1, 2 and 3 multiply the result by 2, 4 and a half.
    OutputScale: 2,
    /// Takes a source's upper half. Bit 3 writes the result's upper half.
    OpSel: 4,
    /// As `OpSel`, for the upper result of a packed operation.
    OpSelHigh: 3,
    /// A `Part`.
    ResultPart: 3,
    /// An `Unused`.
    ResultUnused: 2,
    Source0Part: 3,
    Source1Part: 3,
    DppControl: 9,
    RowMask: 4,
    BankMask: 4,
    /// Lanes whose DPP source does not exist read zero. Otherwise they are not written.
    BoundControl: 1,
    Glc: 1,
    Slc: 1,
    /// A buffer address has an offset register.
    Offen: 1,
    /// A buffer address has an index register.
    Idxen: 1,
}

impl Field {
    const SHIFTS: [u32; Self::ALL.len()] = {
        let (mut shifts, mut index) = ([0; Self::ALL.len()], 1);
        while index < shifts.len() {
            shifts[index] = shifts[index - 1] + Self::WIDTHS[index - 1];
            index += 1;
        }
        shifts
    };

    /// The largest value.
    #[inline]
    pub fn mask(self) -> u32 {
        (1 << Self::WIDTHS[self as usize]) - 1
    }
}

/// The part of a register that an SDWA operand means.
pub mod part {
    pub const BYTE_0: u32 = 0;
    pub const WORD_0: u32 = 4;
    pub const WORD_1: u32 = 5;
    pub const DWORD: u32 = 6;
}

/// What SDWA does with the bits of the destination outside its part.
pub mod unused {
    pub const PAD: u32 = 0;
    pub const SIGN_EXTEND: u32 = 1;
    pub const PRESERVE: u32 = 2;
}

/// The values of `Field::DppControl`. Those below `ROW_SHL` permute each four lanes.
pub mod dpp {
    pub const ROW_SHL: u32 = 0x100;
    pub const ROW_SHR: u32 = 0x110;
    pub const ROW_ROR: u32 = 0x120;
    pub const WAVE_SHL: u32 = 0x130;
    pub const WAVE_ROL: u32 = 0x134;
    pub const WAVE_SHR: u32 = 0x138;
    pub const WAVE_ROR: u32 = 0x13c;
    pub const ROW_MIRROR: u32 = 0x140;
    pub const ROW_HALF_MIRROR: u32 = 0x141;
    pub const ROW_BCAST_15: u32 = 0x142;
    pub const ROW_BCAST_31: u32 = 0x143;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub op: Op,
    pub encoding: Encoding,
    pub results: [Operand; 2],
    pub sources: [Operand; 4],
    /// A memory offset, a branch distance, or the 16 bits that a scalar operation carries.
    pub immediate: i32,
    pub modifiers: Modifiers,
}

/// The value of every [`Field`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers(u64);

impl Modifiers {
    #[inline]
    pub fn get(self, field: Field) -> u32 {
        (self.0 >> Field::SHIFTS[field as usize]) as u32 & field.mask()
    }

    pub fn with(self, field: Field, value: u32) -> Self {
        let shift = Field::SHIFTS[field as usize];
        Self(self.0 & !(u64::from(field.mask()) << shift) | u64::from(value & field.mask()) << shift)
    }

    /// Whether nothing but a comparison's condition is set.
    pub fn are_plain(self) -> bool {
        self.with(Field::Condition, 0).0 == 0
    }
}

impl Instruction {
    /// An instruction with every modifier at its default.
    pub fn new(op: Op, encoding: Encoding, results: &[Operand], sources: &[Operand]) -> Self {
        let mut new = Self {
            op,
            encoding,
            results: Default::default(),
            sources: Default::default(),
            immediate: 0,
            modifiers: Modifiers::default(),
        };
        new.results[..results.len()].copy_from_slice(results);
        new.sources[..sources.len()].copy_from_slice(sources);
        if matches!(encoding, Encoding::Sdwa | Encoding::Dpp) || op.format() == Format::Vop3p {
            for &field in Field::ALL {
                new.set(field, new.default(field));
            }
        }
        new
    }

    /// An instruction that has only an immediate, such as `s_nop` or a branch.
    pub fn control(op: Op, immediate: i32) -> Self {
        Self::new(op, Encoding::Native, &[], &[]).with_immediate(immediate)
    }

    #[inline]
    pub fn get(&self, field: Field) -> u32 {
        self.modifiers.get(field)
    }

    #[inline]
    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Whether the bit of `field` that belongs to source `index` is set.
    #[inline]
    pub fn applies(&self, field: Field, index: usize) -> bool {
        self.get(field) >> index & 1 != 0
    }

    pub fn set(&mut self, field: Field, value: u32) {
        self.modifiers = self.modifiers.with(field, value);
    }

    pub fn with(mut self, field: Field, value: u32) -> Self {
        self.set(field, value);
        self
    }

    pub fn with_immediate(self, immediate: i32) -> Self {
        Self { immediate, ..self }
    }

    /// The value of a modifier that the text does not mention.
    pub fn default(&self, field: Field) -> u32 {
        let value = match field {
            Field::ResultPart | Field::Source0Part | Field::Source1Part => part::DWORD,
            Field::ResultUnused => unused::PRESERVE,
            Field::RowMask | Field::BankMask => field.mask(),
            Field::OpSelHigh if !self.op.has(Flags::MIXED) => field.mask(),
            _ => 0,
        };
        value & self.settable(field)
    }

    /// The bits of a modifier that mean something for this operation in this encoding.
    pub fn settable(&self, field: Field) -> u32 {
        use Encoding::*;
        let (info, encoding) = (self.op.info(), self.encoding);
        let sources_that = |test: fn(Type) -> bool| -> u32 {
            info.sources.iter().enumerate().map(|(index, &ty)| u32::from(test(ty)) << index).sum()
        };
        let (packed, compares) = (info.format == Format::Vop3p, info.format == Format::Vopc);
        let long = encoding == Long || info.format == Format::Vop3;
        let float =
            self.op != Op::v_cndmask_b32 && info.results.iter().chain(info.sources).any(|ty| ty.is_float());
        let all_if = |condition: bool| if condition { field.mask() } else { 0 };
        match field {
            Field::Condition => self.op.conditions().len() as u32 - 1,
            Field::Absolute if long && info.results.len() == 2 => 0,
            Field::Negate | Field::Absolute if long || packed || matches!(encoding, Sdwa | Dpp) => {
                sources_that(Type::is_float)
            }
            Field::SignExtend if encoding == Sdwa => sources_that(|ty| !ty.is_float() && ty != Type::Mask),
            Field::Clamp if encoding == Sdwa => all_if(!compares),
            Field::Clamp if compares => all_if(long && float && self.op.has(Flags::CONDITIONAL)),
            Field::Clamp => all_if((long || packed) && (float || self.op.has(Flags::SATURATES))),
            Field::OutputScale => all_if((long || encoding == Sdwa) && info.results[0].is_float()),
            Field::OpSel if packed => sources_that(|_| true),
            Field::OpSel if self.op.has(Flags::SELECTS_HALVES) => sources_that(|_| true) | 1 << 3,
            Field::OpSelHigh => all_if(packed),
            Field::ResultPart | Field::ResultUnused => all_if(encoding == Sdwa && !compares),
            Field::Source0Part => all_if(encoding == Sdwa),
            Field::Source1Part => all_if(encoding == Sdwa && info.sources.len() > 1),
            Field::DppControl | Field::RowMask | Field::BankMask | Field::BoundControl => {
                all_if(encoding == Dpp)
            }
            Field::Glc => {
                all_if(matches!(info.format, Format::Memory | Format::Smem) && !info.sources.is_empty())
            }
            Field::Slc => all_if(info.format == Format::Memory),
            Field::Offen | Field::Idxen => all_if(encoding == Buffer),
            _ => 0,
        }
    }

    /// What the operand in `slot` holds, if the instruction has one there.
    pub fn type_of(&self, slot: Slot) -> Option<Type> {
        use Encoding::*;
        let has_base = self[Slot::BASE] != Operand::None;
        match (slot, self.encoding) {
            (Slot::Result(_), _) if self.op.has(Flags::ATOMIC) && !self.is_set(Field::Glc) => None,
            (Slot::Result(index), _) => self.op.info().results.get(index).copied(),
            (Slot::ADDRESS, Global) if has_base => Some(Type::B32),
            (Slot::ADDRESS, Scratch) => (!has_base).then_some(Type::B32),
            (Slot::ADDRESS, Buffer) => [None, Some(Type::B32), Some(Type::B64)]
                [(self.get(Field::Offen) + self.get(Field::Idxen)) as usize],
            (Slot::BASE, Global) => has_base.then_some(Type::B64),
            (Slot::BASE, Scratch) => has_base.then_some(Type::B32),
            (Slot::BASE, Buffer) => Some(Type::B128),
            (Slot::BASE, RegisterOffset | BothOffsets) | (Slot::BUFFER_OFFSET, Buffer) => Some(Type::B32),
            (Slot::Source(index), _) => self.op.info().sources.get(index).copied(),
        }
    }

    /// The operands that are present, results first.
    pub fn operands(&self) -> impl Iterator<Item = (Slot, Operand, Type)> {
        Slot::ALL.into_iter().filter_map(|slot| Some((slot, self[slot], self.type_of(slot)?)))
    }

    pub fn literal(&self) -> Option<u32> {
        self.sources
            .iter()
            .find_map(|source| if let Operand::Literal(word) = source { Some(*word) } else { None })
    }

    /// Where a branch or `s_call_b64` at byte `offset` goes.
    pub fn target(&self, offset: usize) -> Option<i64> {
        let jumps = self.op.has(Flags::BRANCHES) || self.op == Op::s_call_b64;
        jumps.then(|| offset as i64 + 4 * (1 + i64::from(self.immediate as i16)))
    }
}

impl Index<Slot> for Instruction {
    type Output = Operand;

    #[inline]
    fn index(&self, slot: Slot) -> &Operand {
        match slot {
            Slot::Result(index) => &self.results[index],
            Slot::Source(index) => &self.sources[index],
        }
    }
}

impl IndexMut<Slot> for Instruction {
    fn index_mut(&mut self, slot: Slot) -> &mut Operand {
        match slot {
            Slot::Result(index) => &mut self.results[index],
            Slot::Source(index) => &mut self.sources[index],
        }
    }
}

/// The operand of `s_waitcnt`: how many operations of each kind may still be under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub vector_memory: u8,
    pub export: u8,
    /// Shared memory, scalar memory and messages.
    pub lgkm: u8,
}

impl Wait {
    /// Waits for nothing: each count is the largest that its counter holds.
    pub const NOTHING: Self = Self { vector_memory: 63, export: 7, lgkm: 15 };
    pub const EVERYTHING: Self = Self { vector_memory: 0, export: 0, lgkm: 0 };

    pub fn from_immediate(immediate: i32) -> Self {
        let bits = |at: u32, width: u32| (immediate >> at) as u8 & ((1 << width) - 1);
        Self { vector_memory: bits(0, 4) | bits(14, 2) << 4, export: bits(4, 3), lgkm: bits(8, 4) }
    }

    pub fn immediate(self) -> i32 {
        let vector_memory = i32::from(self.vector_memory);
        vector_memory & 15
            | i32::from(self.export) << 4
            | i32::from(self.lgkm) << 8
            | vector_memory >> 4 << 14
    }
}

/// The operand of `s_getreg_b32` and `s_setreg_b32`: some bits of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareBits {
    pub register: u32,
    pub offset: u32,
    pub width: u32,
}

impl HardwareBits {
    /// The register that holds the float modes.
    pub const MODE: u32 = 1;
    /// The register that holds the top bits of the shared and private apertures.
    pub const MEMORY_BASES: u32 = 15;

    pub fn from_immediate(immediate: i32) -> Self {
        let bits = immediate as u32;
        Self { register: bits & 63, offset: bits >> 6 & 31, width: (bits >> 11 & 31) + 1 }
    }

    pub fn immediate(self) -> i32 {
        (self.register | self.offset << 6 | (self.width - 1) << 11) as i32
    }
}
