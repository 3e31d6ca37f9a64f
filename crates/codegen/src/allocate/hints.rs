//! Where each value would best be defined, so that phis, ties, copies and vectors need no move.

use super::bank::{Bank, Window};
use crate::{Constraint, Machine, Op, Operand, Program, Reg, Value, Values};

/// How many phis deep a wish is followed.
const CHAIN: usize = 4;

/// A source that needs a window.
#[derive(Clone, Copy)]
pub(super) struct Vector {
    pub len: u32,
    pub align: u32,
    start: Option<Reg>,
    used_at: u32,
}

#[derive(Clone, Copy, Default)]
struct Hint {
    /// The phi, tied result or copy that the value becomes.
    becomes: Option<Value>,
    /// The first vector that it is a part of, and which part.
    part_of: Option<(u32, u8)>,
    /// Before its definition, where the values that become it are. Afterwards, where it was defined.
    reg: Option<Reg>,
    is_defined: bool,
    /// A predecessor has left its source in `reg`.
    is_supplied: bool,
    /// The last position at which something becomes it.
    supplied_until: u32,
}

pub(super) struct Hints {
    hints: Vec<Hint>,
    vectors: Vec<Vector>,
}

impl Hints {
    pub fn new<M: Machine>(program: &Program<M>) -> Self {
        let values = &program.values;
        let mut this = Self { hints: vec![Hint::default(); values.count()], vectors: Vec::new() };
        let mut position = 0;
        for (index, block) in program.blocks.iter().enumerate() {
            let is_latch = block.successors.first().is_some_and(|&successor| successor <= index);
            for inst in &block.insts {
                for source in &inst.sources {
                    let heir = match (&inst.op, source.constraint) {
                        (Op::PhiSrc(phi), _) => Some(Operand::from(*phi)),
                        (Op::Copy, _) => Some(inst.results[0]),
                        (_, Constraint::Tied(result)) => Some(inst.results[usize::from(result)]),
                        _ => None,
                    };
                    if let Some(heir) =
                        heir.filter(|heir| heir.file().map(M::bank) == source.file().map(M::bank))
                    {
                        // A move on a back edge would run in every iteration.
                        let overrules = is_latch && inst.op.trails();
                        for (from, to) in values.parts(source).zip(values.parts(&heir)) {
                            let becomes = &mut this.hints[from.index()].becomes;
                            *becomes = becomes.filter(|_| !overrules).or(Some(to));
                            this.hints[to.index()].supplied_until = position;
                        }
                    }
                    if source.needs_window() {
                        this.add_vector(source, values, position);
                    }
                }
                position += 1;
            }
        }
        if program.insts().any(|inst| matches!(inst.op, Op::PhiDst)) {
            this.follow_accumulations(program);
        }
        this
    }

    /// Where a phi reaches its next value through a chain of steps, as a sum does, lets each step become that value.
    fn follow_accumulations<M: Machine>(&mut self, program: &Program<M>) {
        let values = &program.values;
        let mut uses = vec![0u32; values.count()];
        program.insts().flat_map(|inst| values.all(&inst.sources)).for_each(|value| uses[value.index()] += 1);
        // For a phi, itself. For a step, the source that continues a phi.
        let mut continues: Vec<Option<Value>> = vec![None; values.count()];
        for inst in program.insts() {
            let Some(result) = inst.results.first().filter(|result| !result.is_empty()) else { continue };
            let alike = inst
                .sources
                .iter()
                .filter(|source| (source.file(), source.len()) == (result.file(), result.len()));
            let mut candidates = alike.filter(|source| {
                values.parts(source).all(|part| continues[part.index()].is_some() && uses[part.index()] == 1)
            });
            if let Some(source) = if matches!(inst.op, Op::PhiDst) { Some(result) } else { candidates.next() }
            {
                values
                    .parts(result)
                    .zip(values.parts(source))
                    .for_each(|(to, from)| continues[to.index()] = Some(from));
            }
        }
        for block in program.blocks.iter().rev() {
            for value in block.insts.iter().rev().flat_map(|inst| values.all(&inst.results)) {
                if let Some(step) = continues[value.index()].filter(|&step| step != value) {
                    let goal = self.hints[value.index()].becomes;
                    let becomes = &mut self.hints[step.index()].becomes;
                    *becomes = becomes.or(goal);
                }
            }
        }
    }

    fn add_vector(&mut self, source: &Operand, values: &Values, used_at: u32) {
        for (part, at) in values.parts(source).zip(0..) {
            self.hints[part.index()].part_of.get_or_insert((self.vectors.len() as u32, at));
        }
        let start = if let Constraint::Fixed(reg) = source.constraint { Some(reg.into()) } else { None };
        self.vectors.push(Vector { len: source.len() as u32, align: source.align.into(), start, used_at });
    }

    /// A value's own hint, and those of what it becomes.
    #[inline]
    fn chain(&self, value: Value) -> impl Iterator<Item = &Hint> {
        let next = |hint: &&Hint| hint.becomes.map(|heir| &self.hints[heir.index()]);
        std::iter::successors(Some(&self.hints[value.index()]), next).take(CHAIN)
    }

    /// The first register that some part of a result wishes it to start in, and that is `usable`.
    pub fn wish(&self, result: &Operand, values: &Values, usable: impl Fn(Window) -> bool) -> Option<Reg> {
        let acceptable =
            |&start: &Reg| Window::of(result, start).suits(result) && usable(Window::of(result, start));
        if let Constraint::Fixed(reg) = result.constraint {
            return Some(reg.into()).filter(acceptable);
        }
        for (part, at) in values.parts(result).zip(0..) {
            let start_for = |reg: Option<Reg>| reg?.checked_sub(at).filter(acceptable);
            let in_vector =
                |(vector, offset): (u32, u8)| Some(self.vectors[vector as usize].start? + u32::from(offset));
            for hint in self.chain(part) {
                if let Some(start) =
                    start_for(hint.reg).or_else(|| start_for(hint.part_of.and_then(in_vector)))
                {
                    return Some(start);
                }
            }
        }
        None
    }

    /// The vector that a value ends up in and its position there, if no part of it has a register yet.
    #[inline]
    pub fn unplaced_vector(&self, value: Value) -> Option<(Vector, u32)> {
        let (vector, offset) = self.chain(value).find_map(|hint| hint.part_of)?;
        Some((self.vectors[vector as usize], offset.into())).filter(|(vector, _)| vector.start.is_none())
    }

    /// Passes a new value's register on to what it becomes, and to the other parts of its vector.
    pub fn defined(&mut self, value: Value, reg: Reg, bank: &mut Bank) {
        self.hints[value.index()].reg = Some(reg);
        self.hints[value.index()].is_defined = true;
        let mut next = Some(value);
        for _ in 0..CHAIN {
            let Some(hint) = next.map(|value| &mut self.hints[value.index()]) else { break };
            if *hint.reg.get_or_insert(reg) != reg {
                break;
            }
            bank.want(Window { start: reg, len: 1 }, hint.supplied_until);
            if let Some((vector, offset)) = hint.part_of {
                let vector = &mut self.vectors[vector as usize];
                let start = reg.checked_sub(offset.into()).filter(|start| start % vector.align == 0);
                if let (None, Some(start)) = (vector.start, start) {
                    vector.start = Some(start);
                    bank.want(Window { start, len: vector.len }, vector.used_at);
                }
            }
            next = hint.becomes;
        }
    }

    /// A predecessor has the source of a phi in `reg`. The first to say so decides.
    pub fn supplied(&mut self, phi: Value, reg: Reg) {
        let hint = &mut self.hints[phi.index()];
        if !hint.is_defined && !std::mem::replace(&mut hint.is_supplied, true) {
            hint.reg = Some(reg);
        }
    }

    /// Notes the window that a repair has cleared for a result, by its first part.
    pub fn clear_for(&mut self, first: Value, start: Reg) {
        self.hints[first.index()].reg = Some(start);
    }

    pub fn cleared(&self, first: Value) -> Reg {
        self.hints[first.index()].reg.expect("the repair has cleared a window")
    }

    /// Where a value was defined.
    pub fn first_reg(&self, value: Value) -> Reg {
        self.hints[value.index()].reg.expect("the value has been defined")
    }
}
