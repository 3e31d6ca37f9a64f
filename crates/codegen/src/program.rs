//! Instructions, blocks, and what a machine must say about itself.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use smallvec::SmallVec;
use treepie_ir::Location;

use crate::{Constraint, Counts, File, Operand, Value, Values};

/// A machine, represented by the type of its operations. Their text has no white space.
pub trait Machine: Clone + Debug + Display + FromStr<Err = String> {
    /// The file whose registers `file` shares, or itself.
    fn bank(file: File) -> File;

    /// Where the values of a register file go when its bank is full.
    fn spill_file(file: File) -> File;

    fn effects(&self) -> Effects;

    /// The cycles until its results can be read.
    fn latency(&self) -> u32;

    /// Reports each of the machine's own rules that an instruction breaks.
    fn validate(program: &Program<Self>, inst: &Inst<Self>, report: &mut dyn FnMut(String));
}

/// What an operation touches besides its operands: a bit for each kind of memory or state, as the machine likes.
/// One that writes anything is never removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads: u8,
    pub writes: u8,
}

impl Effects {
    pub const NONE: Self = Self { reads: 0, writes: 0 };
    pub const ALL: Self = Self { reads: u8::MAX, writes: u8::MAX };
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op<M> {
    /// Defines a scalar that the predecessors supply.
    PhiDst,
    /// Defines what is in fixed registers when the program starts.
    Preload,
    /// Defines values with any content. It emits nothing.
    Undefined,
    /// Defines a scalar as an immediate or a value of any file. Spills and reloads are copies.
    Copy,
    /// From allocation: puts a value, or an immediate, into another register of a bank.
    Move,
    /// From allocation: exchanges the registers of its two sources.
    Swap,
    Machine(M),
    /// Supplies a phi of the block's successor with an immediate or a value of its file. A phi that a
    /// predecessor leaves out is undefined from there. Once allocated it emits nothing.
    PhiSrc(Value),
    /// Goes to the first successor where a flag holds, and elsewhere to the second.
    Branch,
}

impl<M> Op<M> {
    /// Whether it stands at the top of a block.
    pub fn leads(&self) -> bool {
        matches!(self, Self::PhiDst | Self::Preload)
    }

    /// Whether it stands at the bottom of a block.
    pub fn trails(&self) -> bool {
        matches!(self, Self::PhiSrc(_) | Self::Branch)
    }
}

#[derive(Clone, Debug)]
pub struct Inst<M> {
    pub op: Op<M>,
    pub results: SmallVec<[Operand; 1]>,
    pub sources: SmallVec<[Operand; 3]>,
    pub location: Location,
}

impl<M: Machine> Inst<M> {
    #[inline]
    pub fn new(op: Op<M>, results: &[Operand], sources: &[Operand], location: Location) -> Self {
        Self { op, results: operands(results), sources: operands(sources), location }
    }

    pub fn copy(to: impl Into<Operand>, from: impl Into<Operand>, location: Location) -> Self {
        Self::new(Op::Copy, &[to.into()], &[from.into()], location)
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.results.iter().chain(&self.sources)
    }

    pub fn effects(&self) -> Effects {
        if let Op::Machine(op) = &self.op { op.effects() } else { Effects::NONE }
    }

    /// Whether the allocated instruction needs no code.
    pub fn is_silent(&self) -> bool {
        match self.op {
            Op::Copy => {
                let place = |operand: &Operand| (operand.file().map(M::bank), operand.reg);
                place(&self.results[0]) == place(&self.sources[0])
            }
            Op::Move | Op::Swap | Op::Machine(_) => false,
            Op::PhiDst | Op::Preload | Op::Undefined | Op::PhiSrc(_) | Op::Branch => true,
        }
    }

    /// The position of the source that is tied to a result.
    #[inline]
    pub(crate) fn tied_source(&self, result: usize) -> Option<usize> {
        self.sources.iter().position(|source| source.constraint == Constraint::Tied(result as u8))
    }

    /// Whether it has one result, which may have any register, that of a dying source too. Most instructions do.
    #[inline]
    pub(crate) fn has_free_result(&self) -> bool {
        let is_free =
            |result: &Operand| (result.len(), result.align, result.constraint) == (1, 1, Constraint::Any);
        matches!(&self.results[..], [result] if is_free(result)) && self.tied_source(0).is_none()
    }

    /// Whether the results in a bank may have to lie beside the sources that die here, instead of replacing them.
    pub(crate) fn results_stand_apart(&self, bank: File) -> bool {
        self.results.iter().enumerate().any(|(at, result)| {
            result.file().map(M::bank) == Some(bank)
                && (result.needs_window()
                    || result.constraint == Constraint::Early
                    || self.tied_source(at).is_some())
        })
    }
}

/// Quicker than [`SmallVec::from_slice`], which calls `memcpy`.
#[inline]
fn operands<const N: usize>(given: &[Operand]) -> SmallVec<[Operand; N]> {
    if given.len() > N {
        return SmallVec::from_slice(given);
    }
    let padded = std::array::from_fn(|at| given.get(at).copied().unwrap_or(Operand::NULL));
    SmallVec::from_buf_and_len(padded, given.len())
}

#[derive(Clone, Debug)]
pub struct Block<M> {
    pub insts: Vec<Inst<M>>,
    /// Where a lane goes next. Of two, the first is the following block.
    pub successors: SmallVec<[usize; 2]>,
    /// Lanes that go to the last successor wait there until the thread arrives, instead of taking it along.
    pub divergent: bool,
}

impl<M> Default for Block<M> {
    fn default() -> Self {
        Self { insts: Vec::new(), successors: SmallVec::new(), divergent: false }
    }
}

impl<M> Block<M> {
    /// The positions of the instructions that neither lead nor trail.
    pub fn body(&self) -> std::ops::Range<usize> {
        let start = self.insts.iter().take_while(|inst| inst.op.leads()).count();
        start..self.insts.len() - self.insts.iter().rev().take_while(|inst| inst.op.trails()).count()
    }
}

#[derive(Clone, Debug)]
pub struct Program<M> {
    /// In the order of the code. Only a loop's last block goes backward.
    pub blocks: Vec<Block<M>>,
    pub values: Values,
    /// The SIMD width, once it is chosen.
    pub lanes: Option<u32>,
    /// The size of each bank, once registers are allocated.
    pub registers: Option<Counts>,
}

impl<M> Default for Program<M> {
    fn default() -> Self {
        Self { blocks: vec![Block::default()], values: Values::default(), lanes: None, registers: None }
    }
}

impl<M> Program<M> {
    pub fn insts(&self) -> impl Iterator<Item = &Inst<M>> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Appends to the last block.
    pub fn push(&mut self, inst: Inst<M>) {
        self.blocks.last_mut().expect("a program has a block").insts.push(inst);
    }
}
