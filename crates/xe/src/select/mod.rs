//! Instruction selection.
//!
//! Every IR instruction is selected as it comes. Modifiers and fused forms come from looking through an operand at
//! the instruction that made it; if that leaves the earlier one unused, dead code removal takes it away.

mod boolean;
mod convert;
mod fields;
mod float;
mod integer;
mod launch;
mod logic;
mod matrix;
mod memory;
mod operands;
mod pairs;
mod subgroup;

use rustc_hash::FxHashMap;
use treepie_codegen::{self as codegen, File, Inst, Op, Operand, Program, Reg, Shape, Value};
use treepie_ir::{self as ir, Function, Location, Module, Segments};
use treepie_opt::{Divergence, Lowered};
use treepie_xe_isa::{Condition, Opcode, Type};

use crate::op::Kind;
use crate::partition::Needs;
use crate::payload::Payload;
use crate::{Error, Xe};
pub use launch::THREAD_NUMBER_BYTE;
use operands::Source;

pub fn select(
    module: &Module,
    segments: &Segments,
    lowered: &Lowered,
    payload: &Payload,
    needs: &Needs,
) -> Result<Program<Xe>, Error> {
    let function = &lowered.function;
    let divergence = Divergence::new(function);
    let mut selector = Selector {
        module,
        segments,
        function,
        divergence: &divergence,
        payload,
        needs,
        uses: function.use_counts(),
        program: Program::default(),
        results: vec![Operand::NULL; function.inst_count()],
        other_forms: FxHashMap::default(),
        block_cache: FxHashMap::default(),
        kernel_cache: FxHashMap::default(),
        pairs: pairs::Plan::default(),
        preloads: Vec::new(),
        preamble: Vec::new(),
        first_in_block: None,
        in_loop: false,
        location: Location::default(),
        unselected: None,
    };
    selector.plan_pairs();
    codegen::select(function, &divergence, &mut selector);
    selector.push(Xe::untyped(Kind::EndOfThread), &[], &[]);

    let Selector { mut program, preloads, preamble, unselected, .. } = selector;
    if let Some(inst) = unselected {
        let (name, ty) = (function[inst].op.name(), function[inst].ty);
        return Err(Error::Bug(format!(
            "lowering left `{name}` with a {ty} result, which Xe2 does not have"
        )));
    }
    program.blocks[0].insts.splice(0..0, preloads.into_iter().chain(preamble));
    Ok(program)
}

/// Something that is made once and used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Made {
    /// An immediate in this many uniform registers.
    Constant(u64, u8),
    /// A uniform value or an immediate, in a per-lane file.
    Broadcast(Shape, File),
    /// A base plus an offset plus a constant, for the whole thread or else for each lane.
    Address {
        base: ir::Value,
        offset: ir::Value,
        bytes: i64,
        uniform: bool,
        private: bool,
    },
    /// The low halves of two values, in one per-lane dword.
    Pair([ir::Value; 2]),
    Preload(Reg),
    ActiveLanes,
    LaneNumbers,
    PrivateBase,
}

struct Selector<'a> {
    module: &'a Module,
    segments: &'a Segments,
    function: &'a Function,
    divergence: &'a Divergence,
    payload: &'a Payload,
    needs: &'a Needs,
    uses: Vec<u32>,
    program: Program<Xe>,
    /// Where each IR value is: in a per-lane file exactly if it is divergent. A flag may be negated.
    results: Vec<Operand>,
    /// For a 64-bit value that extends a dword, that dword; for a divergent boolean phi, its carrier.
    other_forms: FxHashMap<ir::Value, Source>,
    block_cache: FxHashMap<Made, Operand>,
    /// What the preloads and the preamble define.
    kernel_cache: FxHashMap<Made, Operand>,
    pairs: pairs::Plan,
    preloads: Vec<Inst<Xe>>,
    /// Instructions for the start of the first block.
    preamble: Vec<Inst<Xe>>,
    first_in_block: Option<ir::Value>,
    in_loop: bool,
    location: Location,
    /// The first instruction that there was no way to select.
    unselected: Option<ir::Value>,
}

impl codegen::Selector for Selector<'_> {
    type Machine = Xe;

    fn program(&mut self) -> &mut Program<Xe> {
        &mut self.program
    }

    fn begin_block(&mut self, loop_depth: u32) {
        self.block_cache.clear();
        self.first_in_block = None;
        self.in_loop = loop_depth > 0;
    }

    fn instruction(&mut self, inst: ir::Value) {
        use ir::Op::*;
        let ir::Inst { op, ty, location, .. } = self.function[inst];
        let args = self.function.args(inst);
        self.location = location;
        self.first_in_block.get_or_insert(inst);
        let result = match op {
            _ if let Some(pair) = self.paired(inst) => Some(pair),
            // A store takes the components of a vector one by one.
            Vec => Some(Operand::NULL),
            Extract => self.extract(inst),
            Argument | System | GlobalAddress => self.launch_value(inst),
            Load | Store | Atomic | CompareSwap => self.access(inst),
            Fence | Barrier => self.synchronise(inst),
            Ballot | ReadFirst | Shuffle => self.subgroup(inst),
            Reduce | InclusiveScan | ExclusiveScan => self.scan(inst),
            MatrixMulAdd => self.matrix_product(inst),
            Zext | Sext | Trunc | High | Pack | Convert => self.conversion(inst),
            _ if !op.is_alu() || ty.is_vector() => None,
            _ if ty == ir::Type::BOOL => self.boolean(inst),
            Select => Some(self.select_by_flag(inst, args[0], [args[1], args[2]])),
            _ if op.is_float() => self.float(inst, false),
            _ => self.integer(inst),
        };
        self.results[inst.index()] = result.unwrap_or_else(|| {
            self.unselected.get_or_insert(inst);
            self.new_result(inst)
        });
    }

    fn condition(&mut self, condition: ir::Value) -> Operand {
        self.flag(condition)
    }

    fn phi_carrier(&mut self, phi: ir::Value) -> Operand {
        // Copying a flag would overwrite the bits of the lanes that came another way.
        if self.file(phi) == File::Flag { self.add(File::Lane, 1) } else { self.new_result(phi) }
    }

    fn phi_source(&mut self, value: ir::Value, carrier: Operand, part: usize) -> Operand {
        let (source, file) = (self.operand(value), carrier.file().expect("a carrier has values"));
        match (source.as_immediate(), file) {
            (_, File::Uniform) => self.dword_of(source, part),
            (Some(_), _) => source,
            (None, File::UniformFlag) => self.positive(source),
            (None, File::Lane) if self.function.ty(value) == ir::Type::BOOL => {
                match self.other_forms.get(&value) {
                    Some(carried) => carried.operand,
                    None => {
                        let result = self.add(File::Lane, 1);
                        self.sel(result, source, [Operand::immediate(1), Operand::immediate(0)])
                    }
                }
            }
            (None, _) if source.file() == Some(file) => source,
            (None, _) => self.broadcast(source, file),
        }
    }

    fn define_phi(&mut self, phi: ir::Value, carrier: Operand) {
        self.results[phi.index()] = carrier;
        if self.file(phi) == File::Flag {
            let (flag, carrier) = (self.new_result(phi), Source::new(carrier, Type::D));
            let compare = Xe::alu(Opcode::Cmp, Type::D).with_condition(Condition::Ne);
            self.emit(compare, &[Operand::NULL, flag], &[carrier, Source::int(0)], &[]);
            self.results[phi.index()] = flag;
            self.other_forms.insert(phi, carrier);
        }
    }
}

impl Selector<'_> {
    fn is_divergent(&self, value: ir::Value) -> bool {
        !value.is_constant() && self.divergence.is_divergent(value)
    }

    fn bits(&self, value: ir::Value) -> u32 {
        self.function.ty(value).bits()
    }

    fn file(&self, value: ir::Value) -> File {
        match (self.bits(value), self.is_divergent(value)) {
            (1, true) => File::Flag,
            (1, false) => File::UniformFlag,
            (64, true) => File::Wide,
            (_, true) => File::Lane,
            (_, false) => File::Uniform,
        }
    }

    /// New values for the result of an IR instruction.
    fn new_result(&mut self, inst: ir::Value) -> Operand {
        let file = self.file(inst);
        self.add(file, if file == File::Uniform && self.bits(inst) == 64 { 2 } else { 1 })
    }

    /// New values, aligned as the hardware wants a qword.
    fn add(&mut self, file: File, len: usize) -> Operand {
        self.program.values.add_run(file, len).aligned(if file == File::Uniform && len == 2 { 2 } else { 1 })
    }

    fn part(&self, vector: Operand, at: usize) -> Operand {
        self.program.values.part(&vector, at).into()
    }

    fn vector(&mut self, parts: &[Operand]) -> Operand {
        let parts: smallvec::SmallVec<[Value; 4]> = self.program.values.all(parts).collect();
        self.program.values.vector(&parts)
    }

    fn extract(&mut self, inst: ir::Value) -> Option<Operand> {
        let ir::Attr::Component(at) = self.function.attr(inst) else { return None };
        Some(self.component(self.function.args(inst)[0], at as usize))
    }

    /// Whether `value` can be computed as a part of `user`, and is then not needed.
    fn can_absorb(&self, user: ir::Value, value: ir::Value) -> bool {
        !value.is_constant()
            && self.uses[value.index()] == 1
            && self.first_in_block.is_some_and(|first| first <= value)
            && self.is_divergent(value) == self.is_divergent(user)
    }

    fn push(&mut self, op: Xe, results: &[Operand], sources: &[Operand]) {
        self.program.push(Inst::new(Op::Machine(op), results, sources, self.location));
    }

    /// Makes something in this block, unless that has been done.
    fn in_block(&mut self, what: Made, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        if let Some(&made) = self.block_cache.get(&what) {
            return made;
        }
        let made = make(self);
        self.block_cache.insert(what, made);
        made
    }

    /// Makes something at the start of the kernel, unless that has been done.
    fn in_preamble(&mut self, what: Made, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        if let Some(&made) = self.kernel_cache.get(&what) {
            return made;
        }
        let block = self.program.blocks.len() - 1;
        let start = self.program.blocks[block].insts.len();
        let made = make(self);
        self.preamble.extend(self.program.blocks[block].insts.drain(start..));
        self.kernel_cache.insert(what, made);
        made
    }
}
