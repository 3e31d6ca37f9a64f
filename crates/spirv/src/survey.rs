//! What must be known about a function before it is translated: its structure, its calls, and how ids are used.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};
use treepie_ir::{Flags, mask};
use treepie_structure::{Block, Graph, Plan};

use crate::binary::{Binary, Id, Inst, number};
use crate::error::{Error, Result, bail, ensure};
use crate::imports::Import;
use crate::types::{Scalar, Types};

bitflags::bitflags! {
    /// What is done with a pointer, or with those derived from it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Uses: u8 {
        const LOADED = 1;
        /// Stored to whole: by one instruction, or always with the same constant.
        const STORED = 2;
        /// Stored to in any other way.
        const CHANGED = 4;
        /// Indexed by what is not a constant.
        const INDEXED = 8;
        /// Used as a value.
        const ESCAPES = 16;
        /// The length of its run-time array is asked for.
        const MEASURED = 32;
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The last position in its function's plan at which the id is used.
    pub last_use: u32,
    /// For a variable that is `STORED`, the value. For a label, its block. For another result, its type.
    pub detail: u32,
    pub uses: Uses,
    /// Whether the function being surveyed has listed the id among its globals.
    listed: bool,
}

/// The value that a phi takes on arriving from a block.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub from: Block,
    /// The offset of the phi.
    pub phi: u32,
    pub value: Id,
}

pub(crate) struct Outline {
    pub id: Id,
    pub result: Id,
    /// The offset of each parameter, and of each block's label.
    pub parameters: Vec<u32>,
    pub blocks: Vec<u32>,
    pub plan: Plan,
    /// Sorted by block.
    pub moves: Vec<Move>,
    /// The offset of each call.
    pub calls: Vec<u32>,
    /// Whether the function is one block that ends with its last call.
    pub ends_in_call: bool,
    /// What it names of the module's constants and variables.
    pub globals: Vec<Id>,
    /// Whether it asks for an array's length through a pointer that need not be the variable's own.
    pub measures_any_buffer: bool,
}

pub(crate) struct Survey<'a> {
    binary: &'a Binary,
    usages: Vec<Usage>,
    outlines: FxHashMap<Id, Rc<Outline>>,
}

/// The instructions that shape one block.
struct BlockEnds<'a> {
    label: Inst<'a>,
    merge: Option<Inst<'a>>,
    terminator: Inst<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(binary: &'a Binary) -> Self {
        Self { binary, usages: vec![Usage::default(); binary.bound()], outlines: FxHashMap::default() }
    }

    pub fn usage(&self, id: Id) -> Usage {
        self.usages.get(id as usize).copied().unwrap_or_default()
    }

    /// The functions that `entry` reaches, each after those that it calls.
    pub fn reached(&mut self, entry: Id, types: &Types) -> Result<Vec<Rc<Outline>>> {
        let mut finished = FxHashMap::from_iter([(entry, false)]);
        let mut order = Vec::new();
        let mut path = vec![(self.outline(entry, types)?, 0)];
        while let Some((outline, call)) = path.pop() {
            let Some(&at) = outline.calls.get(call) else {
                finished.insert(outline.id, true);
                order.push(outline);
                continue;
            };
            path.push((outline, call + 1));
            let callee = self.binary.inst(at)?.arg(0);
            let next = match finished.get(&callee) {
                Some(true) => continue,
                Some(false) => {
                    let name = self.binary.name(callee).unwrap_or_else(|| self.binary.describe(callee));
                    Err(Error::new(format!("`{name}` is recursive, which is not supported")))
                }
                None => self.outline(callee, types),
            };
            path.push((next.map_err(|error| self.binary.locate(error, at))?, 0));
            finished.insert(callee, false);
        }
        Ok(order)
    }

    fn outline(&mut self, id: Id, types: &Types) -> Result<Rc<Outline>> {
        if let Some(outline) = self.outlines.get(&id) {
            return Ok(outline.clone());
        }
        let binary = self.binary;
        let Some(function) = binary.definition(id).filter(|inst| inst.op() == Op::Function) else {
            bail!("{} is not a function", binary.describe(id))
        };
        let (parameters, blocks) = self.find_blocks(function)?;
        let name = || binary.name(id).map_or_else(|| binary.describe(id), |name| format!("`{name}`"));
        ensure!(!blocks.is_empty(), "function {} is declared but not defined", name());
        let mut graph = Graph::new(blocks.len());
        for (block, ends) in (0..).zip(&blocks) {
            self.connect(&mut graph, &blocks, block, types)
                .map_err(|error| binary.locate(error, ends.terminator.at))?;
        }
        let mut outline = Outline {
            id,
            result: function.ty,
            parameters,
            blocks: blocks.iter().map(|ends| ends.label.at).collect(),
            plan: Plan::new(graph).map_err(Error::new)?,
            moves: Vec::new(),
            calls: Vec::new(),
            ends_in_call: false,
            globals: Vec::new(),
            measures_any_buffer: false,
        };
        let outcome = self.find_uses(&mut outline, &blocks);
        outline.globals.iter().for_each(|&id| self.usages[id as usize].listed = false);
        outcome?;
        Ok(self.outlines.entry(id).or_insert(Rc::new(outline)).clone())
    }

    /// Gives the parameters and the blocks.
    fn find_blocks(&mut self, function: Inst) -> Result<(Vec<u32>, Vec<BlockEnds<'a>>)> {
        let (mut parameters, mut blocks) = (Vec::new(), Vec::new());
        let (mut open, mut merge) = (None, None);
        let mut at = function.end;
        loop {
            let inst = self.binary.inst(at)?;
            at = inst.end;
            if inst.opcode.has_result && !self.binary.is_global(inst.id) {
                self.usages[inst.id as usize].detail =
                    if inst.op() == Op::Label { blocks.len() as u32 } else { inst.ty };
            }
            let misplaced = |message| Err(self.binary.locate(Error::new(message), inst.at));
            match (inst.op(), open) {
                (Op::Label | Op::FunctionEnd, Some(_)) => {
                    return misplaced("the block before this has no terminator");
                }
                (Op::Label, None) => open = Some(inst),
                (Op::FunctionEnd, None) => return Ok((parameters, blocks)),
                (Op::FunctionParameter, None) if blocks.is_empty() => parameters.push(inst.at),
                (Op::Line | Op::NoLine | Op::ExtInst, None) => {}
                (_, None) => return misplaced("this instruction is outside any block"),
                (Op::LoopMerge | Op::SelectionMerge, _) => merge = Some(inst),
                (op, Some(label)) if is_terminator(op) => {
                    blocks.push(BlockEnds { label, merge: merge.take(), terminator: inst });
                    open = None;
                }
                _ => {}
            }
        }
    }

    fn block(&self, blocks: &[BlockEnds], label: Id) -> Result<Block> {
        let block = self.usage(label).detail;
        let found = blocks.get(block as usize).is_some_and(|ends| ends.label.id == label);
        ensure!(found, "{} is not a block of this function", self.binary.describe(label));
        Ok(block)
    }

    fn connect(&self, graph: &mut Graph, blocks: &[BlockEnds], from: Block, types: &Types) -> Result<()> {
        let BlockEnds { merge, terminator, .. } = blocks[from as usize];
        let block = |label| self.block(blocks, label);
        // OpenCL's merge instructions only carry loop controls, and promise no structure.
        if let Some(merge) = merge.filter(|_| !self.binary.physical) {
            let continuing = (merge.op() == Op::LoopMerge).then(|| block(merge.arg(1))).transpose()?;
            graph.hint(from, block(merge.arg(0))?, continuing);
        }
        if let Some(merge) = merge.filter(|merge| merge.op() == Op::LoopMerge) {
            let control = LoopControl::from_bits_retain(merge.arg(2));
            let hints = [(LoopControl::DONT_UNROLL, Flags::ROLLED), (LoopControl::UNROLL, Flags::UNROLL)];
            let hint = hints.into_iter().find(|&(asked, _)| control.contains(asked));
            graph.hint_unrolling(from, hint.map_or(Flags::empty(), |(_, hint)| hint));
        }
        match terminator.op() {
            Op::Branch => graph.jump(from, block(terminator.arg(0))?),
            Op::BranchConditional => graph.branch(from, block(terminator.arg(1))?, block(terminator.arg(2))?),
            Op::Switch => {
                let selector = terminator.arg(0);
                let ty = self.binary.definition(selector).map_or(self.usage(selector).detail, |inst| inst.ty);
                let Some(Scalar::Int(bits)) = types[types.get(ty)?].scalar else {
                    bail!("the selector is not an integer")
                };
                let words = bits.div_ceil(32) as usize;
                let pairs = terminator.args_from(2).chunks_exact(words + 1);
                ensure!(pairs.remainder().is_empty(), "the last case is incomplete");
                let cases = pairs.map(|pair| Ok((number(&pair[..words]) & mask(bits), block(pair[words])?)));
                graph.switch(from, block(terminator.arg(1))?, cases.collect::<Result<Vec<_>>>()?);
            }
            _ => {}
        }
        Ok(())
    }

    fn find_uses(&mut self, outline: &mut Outline, blocks: &[BlockEnds]) -> Result<()> {
        let mut derived = Vec::new();
        for (block, ends) in (0..).zip(blocks) {
            let Some(span) = outline.plan.span(block) else { continue };
            let mut at = ends.label.end;
            while at <= ends.terminator.at {
                let inst = self.binary.inst(at)?;
                at = inst.end;
                if inst.op() == Op::Phi {
                    self.note_phi(outline, blocks, inst)
                        .map_err(|error| self.binary.locate(error, inst.at))?;
                    continue;
                }
                let subjects = self.note_subjects(outline, inst, &mut derived);
                for (index, id) in inst.ids().enumerate() {
                    self.note_use(
                        outline,
                        id,
                        span.position,
                        subjects.get(index).copied().unwrap_or(Uses::ESCAPES),
                    );
                }
                if !matches!(inst.op(), Op::Return | Op::Line | Op::NoLine | Op::LifetimeStop) {
                    outline.ends_in_call = outline.calls.last() == Some(&inst.at) && blocks.len() == 1;
                }
            }
        }
        outline.moves.sort_by_key(|step| step.from);
        for (op, child, parent) in derived.into_iter().rev() {
            let uses = self.usage(child).uses;
            let inherited = match op {
                Op::Bitcast | Op::PtrCastToGeneric if !uses.is_empty() => Uses::ESCAPES,
                _ if uses.contains(Uses::STORED) => uses | Uses::CHANGED,
                _ => uses,
            };
            if let Some(usage) = self.usages.get_mut(parent as usize) {
                usage.uses |= inherited;
            }
        }
        Ok(())
    }

    /// What an instruction does with its first operands, if it does not use them as values.
    fn note_subjects(
        &mut self,
        outline: &mut Outline,
        inst: Inst,
        derived: &mut Vec<(Op, Id, Id)>,
    ) -> &'static [Uses] {
        const UNUSED: &[Uses] = &[Uses::empty()];
        let (op, subject) = (inst.op(), inst.arg(0));
        match op {
            Op::Load => &[Uses::LOADED],
            Op::Store => match self.usages.get_mut(subject as usize) {
                Some(usage)
                    if !usage.uses.contains(Uses::STORED)
                        || (usage.detail == inst.arg(1) && self.binary.is_global(usage.detail)) =>
                {
                    usage.detail = inst.arg(1);
                    &[Uses::STORED]
                }
                _ => &[Uses::CHANGED],
            },
            Op::CopyMemory => &[Uses::CHANGED, Uses::LOADED],
            Op::LifetimeStart | Op::LifetimeStop => UNUSED,
            Op::Bitcast | Op::PtrCastToGeneric => {
                derived.push((op, inst.id, subject));
                UNUSED
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                derived.push((op, inst.id, subject));
                if inst.args_from(1).iter().all(|&index| self.binary.is_global(index)) {
                    UNUSED
                } else {
                    &[Uses::INDEXED]
                }
            }
            Op::ArrayLength => {
                outline.measures_any_buffer |= !self.binary.is_global(subject);
                &[Uses::MEASURED]
            }
            Op::UntypedArrayLengthKHR => {
                outline.measures_any_buffer = true;
                &[]
            }
            Op::FunctionCall if Import::of(self.binary, subject).is_none() => {
                outline.calls.push(inst.at);
                &[]
            }
            _ => &[],
        }
    }

    /// A phi's operand is used at the end of the block that it comes from.
    fn note_phi(&mut self, outline: &mut Outline, blocks: &[BlockEnds], phi: Inst) -> Result<()> {
        for &[value, label] in phi.operands.as_chunks().0 {
            let from = self.block(blocks, label)?;
            if let Some(span) = outline.plan.span(from) {
                outline.moves.push(Move { from, phi: phi.at, value });
                self.note_use(outline, value, span.position, Uses::ESCAPES);
            }
        }
        Ok(())
    }

    #[inline]
    fn note_use(&mut self, outline: &mut Outline, id: Id, position: u32, uses: Uses) {
        let Some(usage) = self.usages.get_mut(id as usize) else { return };
        usage.last_use = usage.last_use.max(position);
        usage.uses |= uses;
        if self.binary.is_global(id) && !std::mem::replace(&mut usage.listed, true) {
            outline.globals.push(id);
        }
    }
}

pub(crate) fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Unreachable
            | Op::Kill
            | Op::TerminateInvocation
    )
}
