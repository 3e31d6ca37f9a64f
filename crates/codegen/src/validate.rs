//! The rules of the machine IR that hold on every machine. `docs/machine-ir.md` lists them.

use std::fmt;

use crate::dominators::Dominators;
use crate::{
    Cfg, Constraint, Graph, Inst, Machine, Op, Operand, Program, Shape, Value, Values, check_allocation,
};

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub block: usize,
    /// The instruction's text, unless the block as a whole is at fault.
    pub inst: Option<String>,
    pub rule: String,
}

impl Failure {
    pub(crate) fn at<M: Machine>(program: &Program<M>, block: usize, position: usize, rule: String) -> Self {
        Self { block, inst: Some(program.show(&program.blocks[block].insts[position]).to_string()), rule }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.inst {
            Some(inst) => write!(f, "block {}: `{inst}`: {}", self.block, self.rule),
            None => write!(f, "block {}: {}", self.block, self.rule),
        }
    }
}

/// A program that a pass has left invalid.
#[derive(Clone, Debug)]
pub struct Invalid {
    pub pass: String,
    pub failures: Vec<Failure>,
    pub program: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "invalid machine IR after {}:", self.pass)?;
        self.failures.iter().try_for_each(|failure| writeln!(f, "  {failure}"))?;
        write!(f, "{}", self.program)
    }
}

impl std::error::Error for Invalid {}

/// Checks every rule that holds at the program's stage, and once it is allocated, the allocation.
pub fn validate<M: Machine>(program: &Program<M>, pass: &str) -> Result<(), Invalid> {
    let mut validator = Validator { program, failures: Vec::new() };
    validator.run();
    if validator.failures.is_empty() {
        return Ok(());
    }
    Err(Invalid { pass: pass.into(), failures: validator.failures, program: program.to_string() })
}

struct Validator<'a, M> {
    program: &'a Program<M>,
    failures: Vec<Failure>,
}

/// Where a value is defined: its block, its position there, and the value with its file.
type Definition = (usize, usize, Value);

impl<M: Machine> Validator<'_, M> {
    /// Each stage relies on the ones before it.
    fn run(&mut self) {
        let program = self.program;
        self.each_inst(|inst, report| check_indices(inst, &program.values, report));
        (0..program.blocks.len()).for_each(|block| self.check_edges(block));
        if self.failures.is_empty() {
            self.each_inst(|inst, report| check_operands(program, inst, report));
        }
        if !self.failures.is_empty() {
            return;
        }
        self.each_inst(|inst, report| M::validate(program, inst, report));
        (0..program.blocks.len()).for_each(|block| self.check_order(block));
        let cfg = Cfg::new(program);
        (0..program.blocks.len()).for_each(|block| self.check_phis(block, &cfg));
        if program.registers.is_none() {
            self.check_ssa(&cfg);
        } else if self.failures.is_empty() {
            self.failures = check_allocation(program);
        }
    }

    fn each_inst(&mut self, check: impl Fn(&Inst<M>, &mut dyn FnMut(String))) {
        for (index, block) in self.program.blocks.iter().enumerate() {
            for (position, inst) in block.insts.iter().enumerate() {
                check(inst, &mut |rule| self.failures.push(Failure::at(self.program, index, position, rule)));
            }
        }
    }

    fn fail(&mut self, block: usize, position: usize, rule: impl Into<String>) {
        self.failures.push(Failure::at(self.program, block, position, rule.into()));
    }

    fn fail_block(&mut self, block: usize, rule: impl Into<String>) {
        self.failures.push(Failure { block, inst: None, rule: rule.into() });
    }

    fn check_edges(&mut self, index: usize) {
        let block = &self.program.blocks[index];
        let branches = block.insts.last().is_some_and(|inst| matches!(inst.op, Op::Branch));
        let rule = match block.successors[..] {
            ref all if all.iter().any(|&to| to >= self.program.blocks.len()) => "a successor is out of range",
            [_, _, _, ..] => "a block has at most two successors",
            [_, _] if !branches => "a two-way block must end in a branch",
            [first, second] if first != index + 1 || second <= first => {
                "a branch goes to the next block and to a later one"
            }
            [] | [_] if branches => "a branch needs two successors",
            [only] if only <= index && block.divergent => "a back edge cannot be divergent",
            _ => return,
        };
        self.fail_block(index, rule);
    }

    fn check_order(&mut self, index: usize) {
        let insts = &self.program.blocks[index].insts;
        let rank = |inst: &Inst<M>| match inst.op {
            Op::PhiDst | Op::Preload => 0,
            Op::PhiSrc(_) => 2,
            Op::Branch => 3,
            _ => 1,
        };
        for (position, inst) in insts.iter().enumerate() {
            if position > 0 && (rank(&insts[position - 1]) > rank(inst) || rank(&insts[position - 1]) == 3) {
                let order = "phi destinations and preloads, ordinary instructions, phi sources, the branch";
                self.fail(index, position, format!("out of order: a block holds {order}"));
            }
            if matches!(inst.op, Op::Preload) && index != 0 {
                self.fail(index, position, "only the first block has preloads");
            }
        }
    }

    fn check_phis(&mut self, index: usize, cfg: &Cfg) {
        let program = self.program;
        let phis_of = |block: usize| {
            let phis = program.blocks[block].insts.iter().filter(|inst| matches!(inst.op, Op::PhiDst));
            phis.map(|inst| program.values.part(&inst.results[0], 0))
        };
        let block = &program.blocks[index];
        let mut open: Option<rustc_hash::FxHashSet<Value>> = None;
        for (position, inst) in block.insts.iter().enumerate() {
            let Op::PhiSrc(phi) = inst.op else { continue };
            if !open
                .get_or_insert_with(|| block.successors.iter().flat_map(|&to| phis_of(to)).collect())
                .remove(&phi)
            {
                self.fail(
                    index,
                    position,
                    format!("the successor has no phi {phi} that still lacks a source"),
                );
            }
        }
        for graph in Graph::BOTH {
            let successors = cfg.successors(graph, index);
            for &to in
                successors.iter().filter(|&&to| successors.len() > 1 && cfg.predecessors(graph, to).len() > 1)
            {
                if graph == Graph::Logical {
                    self.fail_block(index, format!("the logical edge to block {to} is critical"));
                } else if phis_of(to).any(|phi| phi.file().graph() == graph) {
                    self.fail_block(
                        index,
                        format!("the physical edge to block {to} is critical, and a uniform phi crosses it"),
                    );
                }
            }
        }
    }

    fn check_ssa(&mut self, cfg: &Cfg) {
        let Program { blocks, values, .. } = self.program;
        let mut definitions: Vec<Option<Definition>> = vec![None; values.count()];
        let all = || {
            blocks
                .iter()
                .enumerate()
                .flat_map(|(b, block)| (0..).zip(&block.insts).map(move |(p, i)| (b, p, i)))
        };
        for (block, position, inst) in all() {
            for value in values.all(&inst.results) {
                if definitions[value.index()].replace((block, position, value)).is_some() {
                    self.fail(block, position, format!("{value} is defined twice"));
                }
            }
        }
        let dominators = Graph::BOTH.map(|graph| Dominators::new(cfg, graph, blocks.len()));
        for (block, position, inst) in all() {
            for value in values.all(&inst.sources) {
                let graph = value.file().graph();
                let rule = match definitions[value.index()] {
                    None => format!("{value} is never defined"),
                    Some((.., defined)) if defined != value => {
                        format!("{value} is defined in another file, as {defined}")
                    }
                    Some((home, at, _)) if home == block && at < position => continue,
                    Some((home, ..))
                        if home != block && dominators[graph as usize].dominates(home, block) =>
                    {
                        continue;
                    }
                    Some(_) => format!(
                        "the definition of {value} does not dominate this use in the {} graph",
                        graph.name()
                    ),
                };
                self.fail(block, position, rule);
            }
        }
    }
}

fn check_indices<M: Machine>(inst: &Inst<M>, values: &Values, report: &mut dyn FnMut(String)) {
    let phi = if let Op::PhiSrc(phi) = inst.op { Some(phi) } else { None };
    for value in inst.operands().flat_map(|operand| values.parts(operand)).chain(phi) {
        if value.index() >= values.count() {
            report(format!("{value} is out of range"));
        }
    }
}

fn check_operands<M: Machine>(program: &Program<M>, inst: &Inst<M>, report: &mut dyn FnMut(String)) {
    let mut require = |holds: bool, rule: &str| {
        if !holds {
            report(rule.into());
        }
    };
    for operand in inst.operands() {
        match operand.shape {
            Shape::Null => require(operand.reg.is_none(), "a null operand has no register"),
            Shape::Immediate(_) => require(!operand.has_modifier(), "an immediate takes no modifier"),
            Shape::Run { .. } => {}
            Shape::Gather { file, .. } => {
                let parts: Vec<Value> = program.values.parts(operand).collect();
                require(parts.len() > 1, "a gathered vector has two or more parts");
                require(parts.len() == 1 || !Values::is_run(&parts), "a gathered vector is not just a run");
                require(parts.iter().all(|part| part.file() == file), "the parts of a vector share one file");
                require(!file.is_slot(), "a gathered vector is in a register file");
            }
        }
        let Some(bank) = operand.file().map(M::bank) else { continue };
        match (program.registers, operand.reg.map(u32::from)) {
            (None, reg) => require(reg.is_none(), "an operand has no register before allocation"),
            (Some(_), None) => require(false, "an operand has a register after allocation"),
            (Some(registers), Some(reg)) => {
                require(reg + operand.len() as u32 <= registers[bank], "a register is out of range");
                require(reg % u32::from(operand.align) == 0, "a register is misaligned");
                if let Constraint::Fixed(fixed) = operand.constraint {
                    require(reg == fixed.into(), "a fixed operand is in another register");
                }
            }
        }
    }
    require(inst.sources.iter().all(|source| !source.is_null()), "a source names a value or is an immediate");
    for result in &inst.results {
        require(
            result.as_immediate().is_none() && !result.has_modifier(),
            "a result is plain values or null",
        );
    }
    for source in &inst.sources {
        if let Constraint::Tied(result) = source.constraint {
            let place = |operand: &Operand| (operand.file().map(M::bank), operand.len(), operand.reg);
            let result = inst.results.get(usize::from(result));
            require(
                result.map(place) == Some(place(source)),
                "a tied source has its result's bank, size and register",
            );
        }
    }

    let scalar = |operand: &Operand| operand.len() == 1 && !operand.has_modifier();
    let input = |operand: &Operand| scalar(operand) || operand.as_immediate().is_some();
    let well_formed = match (&inst.op, &inst.results[..], &inst.sources[..]) {
        (Op::Machine(_), ..) => true,
        (Op::PhiDst, [result], []) => scalar(result),
        (Op::Preload, [result], []) => {
            matches!(result.constraint, Constraint::Fixed(_)) && !result.is_empty()
        }
        (Op::Undefined, [result], []) => !result.is_empty(),
        (Op::Copy | Op::Move, [result], [source]) => scalar(result) && input(source),
        (Op::Swap, [], [a, b]) => scalar(a) && scalar(b),
        (Op::PhiSrc(_), [], [source]) => input(source),
        (Op::Branch, [], [flag]) => flag.file().is_some_and(|file| file.is_flag()),
        _ => false,
    };
    require(well_formed, "the operands do not suit the opcode");
    if let (Op::PhiSrc(phi), true) = (&inst.op, well_formed) {
        require(
            inst.sources[0].file().is_none_or(|file| file == phi.file()),
            "a phi's source is in the phi's file",
        );
    }
    let from_allocation = matches!(inst.op, Op::Move | Op::Swap);
    require(!from_allocation || program.registers.is_some(), "there is no move or swap before allocation");
}
