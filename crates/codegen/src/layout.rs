//! Turns the blocks' edges into jumps, leaving out those that only cross an empty block.

use crate::cfg::Joins;
use crate::{Block, Cfg, Inst, Machine, Op, Operand, Program};

/// How a block ends, unless it falls into the next.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub target: usize,
    /// The flag on which it is taken. Otherwise control falls into the next block.
    pub condition: Option<Operand>,
    /// Forward, the lanes that take it wait at the target. Backward, the others wait right after it.
    pub divergent: bool,
}

pub struct Layout {
    pub jumps: Vec<Option<Jump>>,
    /// Whether lanes may be waiting at the start of each block.
    pub is_join: Vec<bool>,
    /// For a block that no jump skips, the flag that says which lanes run it.
    pub predicates: Vec<Option<Operand>>,
    joins: Joins,
}

impl Layout {
    /// The program is allocated.
    pub fn new<M: Machine>(program: &Program<M>, cfg: &Cfg) -> Self {
        Self::predicating(program, cfg, |_| false)
    }

    /// Runs the arms of a divergent branch under its flag, with no jump, if the machine `accepts` each.
    pub fn predicating<M: Machine>(
        program: &Program<M>,
        cfg: &Cfg,
        accepts: impl Fn(&Block<M>) -> bool,
    ) -> Self {
        let mut jumps: Vec<Option<Jump>> = program.blocks.iter().map(jump_of).collect();
        let empty: Vec<bool> =
            program.blocks.iter().map(|block| block.insts.iter().all(Inst::is_silent)).collect();
        thread_empty_arms(&mut jumps, &empty);
        let falls_into = |jumps: &[Option<Jump>], block: usize, target: usize| {
            block < target && (block + 1..target).all(|between| empty[between] && jumps[between].is_none())
        };
        for block in (0..jumps.len()).rev() {
            if jumps[block].is_some_and(|jump| falls_into(&jumps, block, jump.target)) {
                jumps[block] = None;
            }
        }

        let predicates = predicate_arms(&mut jumps, &empty, |block| accepts(&program.blocks[block]));

        let waits = |(block, jump): (usize, &Option<Jump>)| {
            jump.filter(|jump| jump.divergent && jump.target > block).map(|jump| jump.target)
        };
        let waits_at: Vec<Option<usize>> = jumps.iter().enumerate().map(waits).collect();
        let mut is_join = vec![false; jumps.len()];
        waits_at.iter().flatten().for_each(|&target| is_join[target] = true);
        let joins = Joins::new(&waits_at, &cfg.loops);

        // A loop that ends by jumping over its own back edge can take that edge on the opposite condition.
        let mut is_target = vec![false; jumps.len()];
        jumps.iter().flatten().for_each(|jump| is_target[jump.target] = true);
        for found in cfg.loops.iter().filter(|found| empty[found.latch] && !is_target[found.latch]) {
            let plain_back_edge = jumps[found.latch].is_some_and(|jump| jump.condition.is_none());
            let Some(last) = (found.header..found.latch).rev().find(|&b| !empty[b] || jumps[b].is_some())
            else {
                continue;
            };
            let reached_only_by_falling = (last + 1..found.latch).all(|between| !is_target[between]);
            if let Some(Jump { target, condition: Some(flag), divergent }) = jumps[last]
                && target == found.latch + 1
                && plain_back_edge
                && reached_only_by_falling
            {
                jumps[last] = Some(Jump { target: found.header, condition: Some(flag.negated()), divergent });
                jumps[found.latch] = None;
            }
        }
        Self { jumps, is_join, predicates, joins }
    }

    /// Where the thread goes from a join at the start of `block` if no lane is active even then.
    pub fn next_join_before(&self, block: usize) -> Option<usize> {
        self.joins.before[block]
    }

    /// Where the thread goes from the divergent jump of `block` if it leaves no lane active.
    pub fn next_join_after(&self, block: usize) -> Option<usize> {
        self.joins.after[block]
    }
}

fn jump_of<M: Machine>(block: &Block<M>) -> Option<Jump> {
    let branch = block.insts.last().filter(|inst| matches!(inst.op, Op::Branch));
    let condition = branch.map(|branch| branch.sources[0].negated());
    Some(Jump { target: *block.successors.last()?, condition, divergent: block.divergent })
}

fn predicate_arms(
    jumps: &mut [Option<Jump>],
    empty: &[bool],
    accepts: impl Fn(usize) -> bool,
) -> Vec<Option<Operand>> {
    let mut predicates = vec![None; jumps.len()];
    for block in 0..jumps.len() {
        let Some(Jump { target, condition: Some(flag), divergent: true }) = jumps[block] else { continue };
        let first = block + 1;
        let runs_into = |arm: usize, end: usize| {
            arm < end && (arm..end).all(|at| jumps[at].is_none() && (at == arm || empty[at])) && accepts(arm)
        };
        // Where the first arm jumps over the second, nothing but the branch leads to that one.
        let has_two_arms = |onward: Jump| {
            target == first + 1
                && onward.condition.is_none()
                && accepts(first)
                && runs_into(target, onward.target)
        };
        if jumps.get(first).copied().flatten().map_or_else(|| runs_into(first, target), has_two_arms) {
            (jumps[block], predicates[first]) = (None, Some(flag.negated()));
            if jumps[first].take().is_some() {
                predicates[target] = Some(flag);
            }
        }
    }
    predicates
}

/// Makes a branch go where an arm with nothing but a forward jump would have gone.
fn thread_empty_arms(jumps: &mut [Option<Jump>], empty: &[bool]) {
    for block in 0..jumps.len() {
        let Some(branch @ Jump { target: second, condition: Some(flag), .. }) = jumps[block] else {
            continue;
        };
        // Lanes may come to wait only where some already could, or a uniform jump might pass them by.
        let onward = |arm: usize| {
            jumps[arm].filter(|jump| {
                empty[arm]
                    && jump.condition.is_none()
                    && jump.target > arm
                    && jump.divergent >= branch.divergent
            })
        };
        let first = block + 1;
        if let Some(jump) = onward(first).filter(|_| second == first + 1) {
            jumps[block] = Some(Jump { condition: Some(flag.negated()), ..jump });
            jumps[first] = None;
        } else if let Some(jump) = onward(second) {
            jumps[block] = Some(Jump { condition: Some(flag), ..jump });
            jumps[second] = None;
        }
    }
}
