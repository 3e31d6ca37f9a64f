//! Instruction selection.
//!
//! Every IR value is a list of 32-bit words, each an immediate or in a register, so joining and splitting values
//! costs nothing. An operation runs on the scalar unit if that has it and no operand is in a vector register.
//! Fused forms come from looking through an operand; what that leaves unused, dead code removal takes away.
//!
//! A boolean is a lane mask, which is right in the active lanes and may hold anything in the others. The bits
//! of a word above a narrow value may hold anything too.

mod boolean;
mod calls;
mod double;
mod float;
mod integer;
mod launch;
mod memory;
mod operands;
mod packed;
mod packed_shorts;
mod placement;
mod subgroup;
mod wide;
mod widths;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use treepie_codegen::{self as codegen, Effects, File, Inst, Op as Shared, Operand, Program, Value};
use treepie_gcn_isa::{Kernel, Op};
use treepie_ir::{self as ir, Function, Location, Module, Segments};
use treepie_opt::Divergence;

use crate::op::Kind;
use crate::{Error, Gcn, frame};
use operands::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Word {
    Immediate(u32),
    Register(Value),
}

type Words = SmallVec<[Word; 2]>;

const ZERO: Word = Word::Immediate(0);

impl Word {
    fn is_vector(self) -> bool {
        matches!(self, Self::Register(value) if value.file() == File::Lane)
    }

    fn immediate(self) -> Option<u32> {
        if let Self::Immediate(bits) = self { Some(bits) } else { None }
    }
}

impl From<Word> for Operand {
    fn from(word: Word) -> Self {
        match word {
            Word::Immediate(bits) => Self::immediate(bits.into()),
            Word::Register(value) => value.into(),
        }
    }
}

/// `kernel` is absent for a plain function.
pub fn select(
    module: &Module,
    segments: &Segments,
    function: &Function,
    kernel: Option<&Kernel>,
) -> Result<Program<Gcn>, Error> {
    let divergence = Divergence::new(function);
    let moved = placement::worth_moving(function, &divergence);
    let mut selector = Selector {
        module,
        segments,
        function,
        kernel,
        divergence: &divergence,
        in_vector: placement::in_vector_registers(function, &divergence, &moved),
        uses: function.use_counts(),
        program: Program::default(),
        results: vec![Words::new(); function.inst_count()],
        widths: FxHashMap::default(),
        made: FxHashMap::default(),
        parts: FxHashMap::default(),
        carriers: FxHashMap::default(),
        pairs: packed::Plan::default(),
        entry: launch::Entry::default(),
        id_register: kernel.map_or_else(|| frame::id_register(function), |_| None),
        returns: Vec::new(),
        first_in_block: None,
        location: Location::default(),
    };
    selector.receive_parameters()?;
    selector.plan_pairs();
    let mut walk = Walk { selector, moved, unselected: None };
    codegen::select(function, &divergence, &mut walk);
    if let Some(inst) = walk.unselected {
        let (name, ty) = (function[inst].op.name(), function[inst].ty);
        return Err(match function[inst].op {
            ir::Op::System if kernel.is_none() => Error::Unsupported("only a kernel can use `printf`".into()),
            ir::Op::Argument if kernel.is_none() => Error::Unsupported(format!(
                "a function takes at most {} words in scalar registers",
                frame::SCALAR_ARGUMENTS.len()
            )),
            _ => Error::Bug(format!("lowering left `{name}` with a {ty} result, which gfx900 does not have")),
        });
    }
    let mut selector = walk.selector;
    let results = selector.gather_results()?;
    selector.push(Gcn::new(Kind::Return, Op::s_endpgm).with_effects(Effects::ALL), &[], &results);
    selector.write_entry();
    Ok(selector.program)
}

/// Something that is made once in a block and used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Made {
    /// A word in a file, with its neighbour and position if it is part of a vector.
    Copy(Word, File, Option<(Word, usize)>),
    /// A 64-bit base plus an offset.
    Address([Word; 3]),
    Segment(ir::Space, u32),
    /// The low halves of two words, in one.
    Pair([Word; 2]),
}

struct Selector<'a> {
    module: &'a Module,
    segments: &'a Segments,
    function: &'a Function,
    kernel: Option<&'a Kernel>,
    divergence: &'a Divergence,
    /// Which IR values are expected in vector registers. It decides the files of phis.
    in_vector: Vec<bool>,
    uses: Vec<u32>,
    program: Program<Gcn>,
    results: Vec<Words>,
    /// What is known of the upper bits of some registers.
    widths: FxHashMap<Value, widths::Width>,
    /// With the position in the block at which each was last used.
    made: FxHashMap<Made, (Words, usize)>,
    /// The registers of this block that are a byte or half of another: that one, the SDWA part, and whether it is signed.
    parts: FxHashMap<Word, (Word, u32, bool)>,
    /// The 0 or 1 in which each divergent boolean phi arrived.
    carriers: FxHashMap<ir::Value, Word>,
    pairs: packed::Plan,
    entry: launch::Entry,
    id_register: Option<u32>,
    /// Each block that returns, with its results.
    returns: Vec<(usize, Vec<Word>)>,
    first_in_block: Option<ir::Value>,
    location: Location,
}

struct Walk<'a> {
    selector: Selector<'a>,
    /// The results that go to a scalar register, wherever they are made.
    moved: Vec<bool>,
    /// The first instruction that there was no way to select.
    unselected: Option<ir::Value>,
}

impl codegen::Selector for Walk<'_> {
    type Machine = Gcn;

    fn program(&mut self) -> &mut Program<Gcn> {
        &mut self.selector.program
    }

    fn begin_block(&mut self, _: u32) {
        self.selector.made.clear();
        self.selector.parts.clear();
        self.selector.first_in_block = None;
    }

    fn instruction(&mut self, inst: ir::Value) {
        let this = &mut self.selector;
        this.location = this.function[inst].location;
        this.first_in_block.get_or_insert(inst);
        this.compute_due_pair(inst);
        this.results[inst.index()] = this.instruction(inst).unwrap_or_else(|| {
            self.unselected.get_or_insert(inst);
            smallvec![ZERO; this.word_count(inst)]
        });
        if self.moved[inst.index()] && this.word(inst).is_vector() {
            this.results[inst.index()][0] = Word::Register(this.in_file(this.word(inst), File::Uniform));
        }
    }

    fn condition(&mut self, condition: ir::Value) -> Operand {
        self.selector.decide(condition)
    }

    fn phi_carrier(&mut self, phi: ir::Value) -> Operand {
        let this = &mut self.selector;
        // Copying a mask would overwrite the bits of the lanes that came another way.
        match (this.bits(phi), this.in_vector[phi.index()]) {
            (1, _) if this.divergence.is_divergent(phi) => this.add(File::Lane, 1),
            (1, _) => this.add(File::Flag, 2),
            (_, in_vector) => {
                this.add(if in_vector { File::Lane } else { File::Uniform }, this.word_count(phi))
            }
        }
    }

    fn phi_source(&mut self, value: ir::Value, carrier: Operand, part: usize) -> Operand {
        let (this, file) = (&mut self.selector, carrier.file().expect("a carrier has values"));
        let word = if this.bits(value) == 1 && file == File::Lane {
            this.zero_or_one(value)
        } else {
            this.words(value)[part]
        };
        if word.immediate().is_some() { word.into() } else { this.in_file(word, file).into() }
    }

    fn define_phi(&mut self, phi: ir::Value, carrier: Operand) {
        let this = &mut self.selector;
        let mut words = this.words_of(carrier);
        if this.bits(phi) == 1 && words[0].is_vector() {
            this.carriers.insert(phi, words[0]);
            words = this.is_not_zero(words[0]);
        }
        this.results[phi.index()] = words;
    }

    fn return_values(&mut self, values: &[ir::Value]) {
        self.selector.note_return(values);
    }
}

impl Selector<'_> {
    fn instruction(&mut self, inst: ir::Value) -> Option<Words> {
        use ir::Op::*;
        let (ir::Inst { op, ty, .. }, args) = (self.function[inst], self.function.args(inst));
        match op {
            Vec if ty.bits() >= 32 => Some(args.iter().flat_map(|&arg| self.words(arg)).collect()),
            Extract if ty.bits() >= 32 => {
                let (ir::Attr::Component(at), count) = (self.function.attr(inst), self.word_count(inst))
                else {
                    return None;
                };
                Some(self.words(args[0])[at as usize * count..][..count].into())
            }
            Argument | System | GlobalAddress | VariableAddress => self.launch_value(inst),
            Load | Store | Atomic | CompareSwap => self.access(inst),
            Fence | Barrier => self.synchronise(inst),
            Ballot | ReadFirst | Shuffle => self.subgroup(inst),
            Reduce | InclusiveScan | ExclusiveScan => self.scan(inst),
            _ if !op.is_alu() || ty.is_vector() => None,
            Mov => Some(self.words(args[0])),
            Zext | Sext | Trunc | High | Pack => Some(self.resize(inst)),
            Convert => self.convert(inst),
            _ if ty == ir::Type::BOOL => self.boolean(inst),
            Select => Some(self.choose(args[0], &self.words(args[1]), &self.words(args[2]))),
            _ if op.is_float() => self.float(inst, false),
            _ if ty.bits() == 64 => self.wide(inst),
            _ => self.integer(inst).map(|word| smallvec![word]),
        }
    }

    fn bits(&self, value: ir::Value) -> u32 {
        self.function.ty(value).bits()
    }

    fn word_count(&self, value: ir::Value) -> usize {
        let ty = self.function.ty(value);
        if ty == ir::Type::BOOL { 2 } else { ty.bytes().div_ceil(4) as usize }
    }

    fn words(&self, value: ir::Value) -> Words {
        if !value.is_constant() {
            return self.results[value.index()].clone();
        }
        let bits = self.function.constant(value).unwrap_or(0);
        let bits = if self.bits(value) == 1 { bits.wrapping_neg() } else { bits };
        (0..self.word_count(value)).map(|at| Word::Immediate((bits >> (32 * (at % 2))) as u32)).collect()
    }

    /// The lowest word.
    fn word(&self, value: ir::Value) -> Word {
        self.words(value)[0]
    }

    fn words_of(&self, operand: Operand) -> Words {
        self.program.values.parts(&operand).map(Word::Register).collect()
    }

    /// New values, aligned as their file wants.
    fn add(&mut self, file: File, len: usize) -> Operand {
        self.program.values.add_run(file, len).aligned(operands::alignment(file, len))
    }

    /// The operands of `value`, if it is an `op` that only its one user needs, in this block.
    fn absorb<const N: usize>(&self, value: ir::Value, op: ir::Op) -> Option<[ir::Value; N]> {
        self.function.operands_of(value, op).filter(|_| self.is_absorbable(value))
    }

    fn is_absorbable(&self, value: ir::Value) -> bool {
        !value.is_constant()
            && self.uses[value.index()] == 1
            && self.first_in_block.is_some_and(|first| first <= value)
    }

    fn push(&mut self, op: Gcn, results: &[Operand], sources: &[Operand]) {
        self.program.push(Inst::new(Shared::Machine(op), results, sources, self.location));
    }

    /// Makes something, unless this block has used it lately. Keeping it any longer would hold a register.
    fn cached(&mut self, what: Made, make: impl FnOnce(&mut Self) -> Words) -> Words {
        const RECENT: usize = 48;
        let now = self.program.blocks.last().map_or(0, |block| block.insts.len());
        let recent = self.made.remove(&what).filter(|&(_, used)| now < used + RECENT);
        let words = recent.map_or_else(|| make(self), |(words, _)| words);
        self.made.insert(what, (words.clone(), now));
        words
    }
}
