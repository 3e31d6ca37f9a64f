//! Inserts the waits for memory and the wait states that the hardware leaves to software.
//!
//! Each is a forward analysis to a fixed point, whose state says what an instruction must be preceded by. They
//! share no rule with the checker that judges them.

mod counters;
mod spacing;

use treepie_gcn_isa::{Flags, Instruction, Op, Wait};
use treepie_ir::Location;

use crate::emit::{Code, Line, Link};

trait Tracker: Clone + PartialEq {
    /// Takes in what another way to the same place leaves.
    fn merge(&mut self, other: &Self);

    /// Records an instruction, and hands `out` what must run in its place.
    fn step(&mut self, instruction: Instruction, out: &mut impl FnMut(Instruction));
}

/// `is_called` is for a function, which waits for all that its caller has left under way.
pub fn resolve(code: &mut Code, is_called: bool) {
    rewrite(code, counters::Counters::default());
    if is_called {
        let instruction = Instruction::control(Op::s_waitcnt, Wait::EVERYTHING.immediate());
        code.blocks[0].insert(0, Line { instruction, link: Link::None, location: Location::default() });
    }
    code.blocks.iter_mut().for_each(|lines| lines.dedup_by(joins_wait));
    rewrite(code, spacing::Spacing::default());
}

/// If both are waits, as those of a fence and its barrier are, has the earlier one do the work of both.
fn joins_wait(later: &mut Line, earlier: &mut Line) -> bool {
    let both = [later.instruction, earlier.instruction];
    let are_waits = both.iter().all(|instruction| instruction.op == Op::s_waitcnt);
    if are_waits {
        let [a, b] = both.map(|instruction| Wait::from_immediate(instruction.immediate));
        let (vector_memory, lgkm) = (a.vector_memory.min(b.vector_memory), a.lgkm.min(b.lgkm));
        earlier.instruction.immediate =
            Wait { vector_memory, lgkm, export: a.export.min(b.export) }.immediate();
    }
    are_waits
}

fn rewrite<T: Tracker>(code: &mut Code, start: T) {
    let count = code.blocks.len();
    let (mut entries, mut rewritten) = (vec![None; count + 1], vec![Vec::new(); count]);
    entries[0] = Some(start);
    let mut work = std::collections::BTreeSet::from([0]);
    while let Some(block) = work.pop_first().filter(|&block| block < count) {
        let mut state: T = entries[block].clone().expect("a block is reached before it is visited");
        let mut reach = |target: usize, state: &T| {
            let mut merged = entries[target].clone().unwrap_or_else(|| state.clone());
            merged.merge(state);
            if entries[target].replace(merged) != entries[target] {
                work.insert(target);
            }
        };
        let lines = &mut rewritten[block];
        lines.clear();
        lines.reserve(code.blocks[block].len() * 9 / 8);
        for line in &code.blocks[block] {
            state.step(line.instruction, &mut |instruction| {
                let link = if instruction == line.instruction { line.link } else { Link::None };
                lines.push(Line { instruction, link, ..*line });
            });
            if let Link::Block(target) = line.link {
                reach(target, &state);
            }
        }
        if code.blocks[block].last().is_none_or(|line| !line.instruction.op.has(Flags::ENDS_BLOCK)) {
            reach(block + 1, &state);
        }
    }
    code.blocks = rewritten;
}
