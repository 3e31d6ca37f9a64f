//! The operations of the machine IR: the machine's own, and short sequences that must stay together.

use std::fmt;
use std::str::FromStr;

use treepie_codegen::{Effects, File, Inst, Machine, Op as Shared, Operand, Program};
use treepie_gcn_isa::{self as isa, Encoding, Field, Format, GFX900, Modifiers, Op, Type, Unit};

/// The bits of [`Effects`].
pub mod state {
    pub const GLOBAL: u8 = 1;
    pub const SHARED: u8 = 2;
    pub const PRIVATE: u8 = 4;
    /// Whatever overwrites `scc` reads this, and a block's decision writes it, and so comes after them all.
    pub const SCC: u8 = 8;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $name,)*
        }

        const KINDS: &[Kind] = &[$(Kind::$name),*];
    };
}

kinds! {
    /// One instruction, with the operands that it has in the order of their slots.
    Plain,
    /// A scalar instruction whose last source is `exec`.
    WithExec,
    /// A conversion, which must keep denormals although the float mode flushes them.
    Unflushed,
    /// A scalar sum or difference of 64 bits. Results and sources are words: low, high; and both low, both high.
    Carry,
    /// Tests its first two sources with the operation, and gives the third if that holds and else the fourth.
    /// `s_and_b64` tests whether its first source has an active lane.
    Choose,
    /// Leaves what a block branches on: a test as above in `scc`, or for `s_mov_b64` a lane mask. Its result only
    /// ties it to the branch.
    Decide,
    /// Combines the first source over clusters of lanes, of the immediate's size. The second is the neutral value.
    Reduce,
    InclusiveScan,
    ExclusiveScan,
    /// The address of a byte of the constants, or of the variables.
    Constants,
    Variables,
    /// The private address of a byte of a function's variables.
    Stack,
    /// The flat address at which shared memory starts, or private memory.
    SharedAperture,
    PrivateAperture,
    /// Reads a function's argument from the stack.
    StackArgument,
    /// Ends the program, with a function's results as sources.
    Return,
}

impl Kind {
    pub fn is_scan(self) -> bool {
        matches!(self, Self::Reduce | Self::InclusiveScan | Self::ExclusiveScan)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gcn {
    pub kind: Kind,
    pub op: Op,
    /// Emission turns a vector operation's native encoding into the long one where it must.
    pub encoding: Encoding,
    pub modifiers: Modifiers,
    pub immediate: i32,
    pub effects: Effects,
}

impl From<Op> for Gcn {
    fn from(op: Op) -> Self {
        let reads = if op.has(isa::Flags::WRITES_SCC) { state::SCC } else { 0 };
        let (modifiers, effects) = (Modifiers::default(), Effects { reads, writes: 0 });
        Self { kind: Kind::Plain, op, encoding: Encoding::Native, modifiers, immediate: 0, effects }
    }
}

impl Gcn {
    pub fn new(kind: Kind, op: Op) -> Self {
        Self { kind, ..op.into() }
    }

    pub fn with(self, field: Field, value: u32) -> Self {
        Self { modifiers: self.modifiers.with(field, value), ..self }
    }

    pub fn with_immediate(self, immediate: i32) -> Self {
        Self { immediate, ..self }
    }

    pub fn with_effects(self, effects: Effects) -> Self {
        Self { effects, ..self }
    }

    /// Whether the operation has an encoding of one word, given its modifiers.
    pub fn can_be_short(&self) -> bool {
        let has_short = matches!(self.op.format(), Format::Vop1 | Format::Vop2 | Format::Vopc);
        has_short && self.encoding == Encoding::Native && self.modifiers.are_plain()
    }
}

/// Whether an immediate needs a word of its own.
pub fn is_literal(operand: &Operand, ty: Type) -> bool {
    operand
        .as_immediate()
        .is_some_and(|bits| isa::Operand::constant(bits, ty).is_none_or(isa::Operand::uses_constant_bus))
}

impl Machine for Gcn {
    fn bank(file: File) -> File {
        if file.is_flag() { File::Uniform } else { file }
    }

    fn spill_file(file: File) -> File {
        if file == File::Lane { File::LaneSlot } else { File::UniformSlot }
    }

    fn effects(&self) -> Effects {
        self.effects
    }

    /// A wave's ALU results are ready for its next instruction, so only memory is worth hiding.
    fn latency(&self) -> u32 {
        match self.op.unit() {
            Unit::Scalar | Unit::Vector => 2,
            Unit::ScalarMemory => 24,
            Unit::Shared => 32,
            Unit::VectorMemory => 100,
        }
    }

    fn validate(program: &Program<Self>, inst: &Inst<Self>, report: &mut dyn FnMut(String)) {
        let Shared::Machine(op) = &inst.op else { return };
        let (info, unit) = (op.op.info(), op.op.unit());
        let mut require = |holds: bool, rule: &str| {
            if !holds {
                report(rule.into())
            }
        };
        let is_vector = |operand: &Operand| operand.file() == Some(File::Lane);
        let is_scalar = |operand: &Operand| operand.file().map(Self::bank) == Some(File::Uniform);
        let aligned =
            |operand: &Operand| !is_scalar(operand) || usize::from(operand.align) == operand.len().min(4);
        require(inst.operands().all(aligned), "a group of scalar registers is aligned");
        if matches!(unit, Unit::Scalar | Unit::ScalarMemory) && op.kind != Kind::Return {
            require(!inst.operands().any(is_vector), "a scalar operation has no vector operand");
        }
        if op.kind == Kind::Plain && matches!(unit, Unit::Scalar | Unit::Vector) {
            let fit = |operands: &[Operand], types: &[Type]| {
                operands.len() >= types.len()
                    && operands
                        .iter()
                        .zip(types)
                        .all(|(operand, ty)| operand.is_empty() || operand.len() == ty.registers() as usize)
            };
            require(
                fit(&inst.results, info.results) && fit(&inst.sources, info.sources),
                "the operands have the table's sizes",
            );
        }
        if unit == Unit::Vector && !op.kind.is_scan() {
            let mut on_bus: Vec<_> = (inst.sources.iter().zip(info.sources))
                .filter(|&(source, &ty)| is_scalar(source) || is_literal(source, ty))
                .map(|(source, _)| (source.as_immediate(), program.values.parts(source).collect::<Vec<_>>()))
                .collect();
            on_bus.dedup();
            require(on_bus.len() <= GFX900.constant_bus, "the constant bus carries the scalar sources");
        }
    }
}

/// `[Kind:]operation[.Encoding][.Field=N]...[.immediate=N][.reads=N][.writes=N]`, with what is not the default.
impl fmt::Display for Gcn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = Self::from(self.op);
        if self.kind != plain.kind {
            write!(f, "{:?}:", self.kind)?;
        }
        f.write_str(self.op.info().name)?;
        if self.encoding != plain.encoding {
            write!(f, ".{:?}", self.encoding)?;
        }
        for &field in Field::ALL.iter().filter(|&&field| self.modifiers.get(field) != 0) {
            write!(f, ".{field:?}={}", self.modifiers.get(field))?;
        }
        let numbers = |op: &Self| [op.immediate, op.effects.reads.into(), op.effects.writes.into()];
        let changed =
            NUMBERS.iter().zip(numbers(self)).zip(numbers(&plain)).filter(|((_, own), usual)| own != usual);
        changed.into_iter().try_for_each(|((name, value), _)| write!(f, ".{name}={value}"))
    }
}

const NUMBERS: [&str; 3] = ["immediate", "reads", "writes"];

impl FromStr for Gcn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn named<T: fmt::Debug>(mut all: impl Iterator<Item = T>, name: &str) -> Result<T, String> {
            all.find(|known| format!("{known:?}") == name).ok_or_else(|| format!("`{name}` is not known"))
        }
        let (kind, rest) = text.split_once(':').unwrap_or(("Plain", text));
        let mut parts = rest.split('.');
        let mut op = Self::new(
            named(KINDS.iter().copied(), kind)?,
            named(Op::all(), parts.next().unwrap_or_default())?,
        );
        for part in parts {
            let Some((name, value)) = part.split_once('=') else {
                op.encoding = named(op.op.encodings(), part)?;
                continue;
            };
            let value: i32 = value.parse().map_err(|_| format!("`{value}` is not a number"))?;
            match NUMBERS.iter().position(|number| *number == name) {
                Some(0) => op.immediate = value,
                Some(1) => op.effects.reads = value as u8,
                Some(_) => op.effects.writes = value as u8,
                None => op = op.with(named(Field::ALL.iter().copied(), name)?, value as u32),
            }
        }
        Ok(op)
    }
}
