//! Proves that each source of an allocated program finds its value.
//!
//! It knows nothing of how registers were chosen. It follows what every register holds through moves, swaps, spills
//! and phis, keeping at a join only what all edges agree on, until nothing changes.

mod state;

use rustc_hash::FxHashMap;

use crate::{Cfg, Constraint, Failure, Graph, Inst, Machine, Op, Operand, Program, Reg, Value};
use state::{Content, Place, State};

/// The program has passed [`validate`](crate::validate) as allocated.
pub fn check_allocation<M: Machine>(program: &Program<M>) -> Vec<Failure> {
    let cfg = Cfg::new(program);
    let phis = program.insts().filter(|inst| matches!(inst.op, Op::PhiDst)).map(|inst| &inst.results[0]);
    let phis = phis.map(|phi| (program.values.part(phi, 0), phi.reg())).collect();
    let mut failures = Vec::new();
    for graph in Graph::BOTH {
        let checker = Checker { program, graph, phis: &phis };
        let mut entries: Vec<Option<State>> = vec![None; program.blocks.len()];
        entries[0] = Some(State::default());
        let mut dirty = std::collections::BTreeSet::from([0]);
        while let Some(block) = dirty.pop_first() {
            let exit = checker.block(block, entries[block].clone().unwrap_or_default(), &mut Vec::new());
            for &successor in cfg.successors(graph, block) {
                let is_new = entries[successor].is_none();
                if entries[successor].get_or_insert_with(|| exit.clone()).intersect(&exit) || is_new {
                    dirty.insert(successor);
                }
            }
        }
        for (block, entry) in entries.into_iter().enumerate() {
            entry.map(|entry| checker.block(block, entry, &mut failures));
        }
    }
    failures
}

struct Checker<'a, M> {
    program: &'a Program<M>,
    graph: Graph,
    phis: &'a FxHashMap<Value, Reg>,
}

impl<M: Machine> Checker<'_, M> {
    fn block(&self, block: usize, mut state: State, failures: &mut Vec<Failure>) -> State {
        for (position, inst) in self.program.blocks[block].insts.iter().enumerate() {
            let mut report = |rule| failures.push(Failure::at(self.program, block, position, rule));
            match inst.op {
                Op::Move => {
                    let from = &inst.sources[0];
                    let content =
                        from.as_immediate().map(Content::Immediate).or_else(|| self.read(&state, from));
                    self.write(&mut state, &inst.results[0], content);
                }
                Op::Swap => {
                    let contents = [1, 0].map(|other| self.read(&state, &inst.sources[other]));
                    inst.sources
                        .iter()
                        .zip(contents)
                        .for_each(|(to, content)| self.write(&mut state, to, content));
                }
                _ => {
                    self.check_sources(inst, &state, &mut report);
                    self.check_overlaps(inst, &mut report);
                    for (value, place) in inst.results.iter().flat_map(|result| self.places(result)) {
                        state.set(place, Some(Content::Value(value)));
                    }
                }
            }
        }
        state
    }

    fn check_sources(&self, inst: &Inst<M>, state: &State, report: &mut impl FnMut(String)) {
        let mut expect = |place: Place, wanted: Content| {
            let found = state.get(place);
            if found != Some(wanted) {
                let [wanted, found] = [Some(wanted), found].map(describe);
                report(format!("{wanted} is not in register {}, which holds {found}", place.1));
            }
        };
        if let Op::PhiSrc(phi) = inst.op {
            let source = &inst.sources[0];
            let wanted =
                source.as_immediate().map(Content::Immediate).or(source.as_value().map(Content::Value));
            if let Some(wanted) = wanted.filter(|_| phi.file().graph() == self.graph) {
                expect((M::bank(phi.file()), self.phis[&phi]), wanted);
            }
            return;
        }
        for (value, place) in inst.sources.iter().flat_map(|source| self.places(source)) {
            expect(place, Content::Value(value));
        }
    }

    fn check_overlaps(&self, inst: &Inst<M>, report: &mut impl FnMut(String)) {
        for (at, result) in inst.results.iter().enumerate() {
            let meets =
                |other: &Operand| self.places(result).any(|(_, a)| self.places(other).any(|(_, b)| a == b));
            if inst.results[..at].iter().any(meets) {
                report("two results share a register".into());
            }
            let untied = inst.sources.iter().filter(|source| source.constraint != Constraint::Tied(at as u8));
            if result.constraint == Constraint::Early && untied.into_iter().any(meets) {
                report("an early result shares a register with a source".into());
            }
        }
    }

    /// The parts of an operand that this graph governs, and where they are.
    fn places<'o>(&'o self, operand: &'o Operand) -> impl Iterator<Item = (Value, Place)> + 'o {
        let parts =
            self.program.values.parts(operand).zip(0..).filter(|(part, _)| part.file().graph() == self.graph);
        parts.map(|(part, at)| (part, (M::bank(part.file()), operand.reg() + at)))
    }

    fn read(&self, state: &State, from: &Operand) -> Option<Content> {
        state.get(self.places(from).next()?.1)
    }

    fn write(&self, state: &mut State, to: &Operand, content: Option<Content>) {
        self.places(to).for_each(|(_, place)| state.set(place, content));
    }
}

fn describe(content: Option<Content>) -> String {
    match content {
        Some(Content::Value(value)) => value.to_string(),
        Some(Content::Immediate(bits)) => format!("{bits:#x}"),
        None => "nothing certain".into(),
    }
}
