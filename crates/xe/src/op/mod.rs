//! The operations of Xe2's machine IR. They do not depend on the SIMD width.
//!
//! An operation's results are its destination, which may be null, and with a condition a flag. Its sources are those
//! of its kind, then if it is predicated a flag, and then maybe the tied value that disabled lanes get.
//! A value narrower than its register sits in the low bits, and the others are undefined.

mod rules;
mod scan;
mod text;

use treepie_codegen::{Effects, File, Inst, Machine, Program};
use treepie_xe_isa::message::{Access, Fence, Surface};
use treepie_xe_isa::{Condition, Format, GRF_BYTES, MathFunction, Opcode, Sfid, Type};

pub use scan::{Reach, Scan};

/// The uniform registers in a general register.
pub const GRF_DWORDS: u32 = GRF_BYTES / 4;

/// Scratch memory, whose surface is named by the first dword of `a0`.
pub const SCRATCH: Surface = Surface::State(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xe {
    pub kind: Kind,
    /// Of the destination, and then of each source.
    pub types: [Type; 4],
    pub condition: Option<Condition>,
    pub saturate: bool,
    pub predicated: bool,
    /// The operands that are in the accumulator, and not in the registers that they were given.
    pub accumulated: Accumulated,
    /// Whether it works on both halves of each per-lane dword. A uniform source stands for both.
    pub pairs: Option<Pairs>,
    /// The lanes of each hardware instruction that it becomes, once the SIMD width is known.
    pub width: Option<u8>,
}

/// How an operation on pairs becomes hardware instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// One for the low halves of the active lanes, and one for their high halves.
    Masked,
    /// One for each register, whichever lanes are active.
    Whole,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Accumulated: u8 {
        const RESULT = 1;
        const FIRST_SOURCE = 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Alu(Opcode),
    Math(MathFunction),
    /// A bitwise function of three sources, by its truth table.
    Bfn(u8),
    /// The halves of a product of two dwords.
    MulLow,
    MulHigh,
    /// Two dwords as a wide value.
    Pack,
    /// A move that reads each lane from this byte on.
    Extract(u8),
    /// The second source, which is tied, with the first moved into each lane from this byte on.
    Insert(u8),
    /// Spreads the bytes or words of one whole uniform register, from this byte on, over the lanes.
    Unpack(u8),
    /// Reads the thread's header at this byte.
    Header(u8),
    /// A uniform register whose words count from 0.
    LaneNumbers,
    /// A flag that is set in the active lanes and clear in all others.
    ActiveLanes,
    /// The first source in the lane that the second names.
    Shuffle,
    /// Combines the active lanes' values. The second result is uniform registers to work in.
    Scan(Scan),
    /// The product of two blocks of per-lane registers with these elements, added to a third that is tied.
    Dpas([Type; 2]),
    /// A message. Its sources are the address and, if it has any, the data.
    Access(Access),
    /// Returns when the fence has completed. Its result is a whole uniform register of no use.
    Fence(Fence),
    /// Its result is the whole uniform register in which it builds its message.
    Barrier,
    EndOfThread,
}

impl Kind {
    /// The hardware opcode whose entry says which modifiers the operation takes.
    pub fn opcode(self) -> Option<Opcode> {
        match self {
            Self::Alu(opcode) => Some(opcode),
            Self::Math(_) => Some(Opcode::Math),
            Self::Bfn(_) => Some(Opcode::Bfn),
            _ => None,
        }
    }

    #[inline]
    pub fn source_count(self) -> usize {
        match self {
            Self::Alu(opcode) => match opcode.format() {
                Format::Ternary => 3,
                Format::Binary => 2,
                _ => 1,
            },
            Self::Bfn(_) | Self::Dpas(_) => 3,
            Self::MulLow | Self::MulHigh | Self::Pack | Self::Insert(_) | Self::Shuffle => 2,
            Self::Math(_) | Self::Extract(_) | Self::Unpack(_) | Self::Scan(_) => 1,
            Self::Access(access) => 1 + usize::from(access.operation.data_operands() > 0),
            Self::Header(_) | Self::LaneNumbers | Self::ActiveLanes => 0,
            Self::Fence(_) | Self::Barrier | Self::EndOfThread => 0,
        }
    }

    /// Whether its operands are elements of their types, not whole registers.
    pub fn is_typed(self) -> bool {
        !matches!(
            self,
            Self::LaneNumbers
                | Self::Scan(_)
                | Self::Dpas(_)
                | Self::ActiveLanes
                | Self::Access(_)
                | Self::Fence(_)
                | Self::Barrier
                | Self::EndOfThread
        )
    }
}

impl Xe {
    pub fn new(kind: Kind, ty: Type) -> Self {
        Self {
            kind,
            types: [ty; 4],
            condition: None,
            saturate: false,
            predicated: false,
            accumulated: Accumulated::empty(),
            pairs: None,
            width: None,
        }
    }

    pub fn alu(opcode: Opcode, ty: Type) -> Self {
        Self::new(Kind::Alu(opcode), ty)
    }

    pub fn untyped(kind: Kind) -> Self {
        Self::new(kind, Type::UD)
    }

    pub fn with_condition(self, condition: Condition) -> Self {
        Self { condition: Some(condition), ..self }
    }

    pub fn with_saturate(self, saturate: bool) -> Self {
        Self { saturate, ..self }
    }

    /// The types of the destination and of the sources that it has.
    pub fn used_types(&self) -> &[Type] {
        &self.types[..=self.kind.source_count()]
    }

    /// The lanes that an instruction computes in a thread of `lanes`: all of them, or just one.
    pub fn logical_width(&self, inst: &Inst<Self>, lanes: u32) -> u32 {
        let per_lane = |file: Option<File>| matches!(file, Some(File::Lane | File::Wide));
        let wide = match self.kind {
            Kind::ActiveLanes | Kind::Scan(_) => true,
            Kind::Access(_) => per_lane(inst.sources[0].file()),
            _ => {
                self.condition.is_some() && inst.results.len() > 1
                    || inst.results.iter().any(|r| per_lane(r.file()))
            }
        };
        if wide { lanes } else { 1 }
    }

    /// The most lanes that one hardware instruction can do: an operand spans at most two registers, and the
    /// accumulator and `a0` have 16 elements.
    pub fn widest(&self, inst: &Inst<Self>) -> u32 {
        let has_qwords = inst.operands().any(|operand| operand.file() == Some(File::Wide))
            || self.used_types().iter().any(|ty| ty.bytes() == 8);
        let narrow = matches!(self.kind, Kind::MulLow | Kind::MulHigh | Kind::Shuffle);
        if self.kind.is_typed() && (has_qwords || narrow) { 16 } else { 32 }
    }
}

impl Machine for Xe {
    #[inline]
    fn bank(file: File) -> File {
        if file == File::UniformFlag { File::Flag } else { file }
    }

    fn spill_file(file: File) -> File {
        match file {
            File::Flag | File::UniformFlag => File::Uniform,
            File::Uniform | File::UniformSlot => File::UniformSlot,
            File::Lane | File::LaneSlot => File::LaneSlot,
            File::Wide | File::WideSlot => File::WideSlot,
        }
    }

    #[inline]
    fn effects(&self) -> Effects {
        const GLOBAL: u8 = 1;
        const SHARED: u8 = 2;
        const PRIVATE: u8 = 4;
        match self.kind {
            Kind::Access(access) => {
                let memory = match (access.sfid, access.surface) {
                    (Sfid::Slm, _) => SHARED,
                    (_, SCRATCH) => PRIVATE,
                    _ => GLOBAL,
                };
                // A load that bypasses the cache is volatile.
                let only_reads = access.operation.is_load() && access.cache == 0;
                Effects { reads: memory, writes: if only_reads { 0 } else { memory } }
            }
            Kind::Fence(_) | Kind::Barrier => Effects { reads: 0, writes: GLOBAL | SHARED },
            Kind::EndOfThread => Effects::ALL,
            _ => Effects::NONE,
        }
    }

    /// The estimates of Intel's own scheduler.
    #[inline]
    fn latency(&self) -> u32 {
        match self.kind {
            Kind::Access(Access { sfid: Sfid::Slm, .. }) => 45,
            Kind::Access(_) => 200,
            Kind::Dpas(_) => 33,
            Kind::Math(_) | Kind::Scan(_) => 17,
            Kind::MulLow | Kind::MulHigh | Kind::Shuffle | Kind::ActiveLanes | Kind::Alu(Opcode::Cmp) => 16,
            _ => 10,
        }
    }

    fn validate(program: &Program<Self>, inst: &Inst<Self>, report: &mut dyn FnMut(String)) {
        rules::validate(program, inst, report);
    }
}
