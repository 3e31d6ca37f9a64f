//! The logical and the physical control-flow graph.
//!
//! A lane that takes a divergent edge waits at its target, a *join*. The thread goes on with the other lanes; with
//! none left, it skips from join to join until it finds some. Those skips are the physical graph's extra edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::{Block, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graph {
    /// The paths of one lane.
    Logical,
    /// The paths of the thread.
    Physical,
}

impl Graph {
    pub const BOTH: [Self; 2] = [Self::Logical, Self::Physical];

    pub fn name(self) -> &'static str {
        if self == Self::Logical { "logical" } else { "physical" }
    }
}

/// The blocks from `header` to `latch`, which goes back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub header: usize,
    pub latch: usize,
}

type Edges = Vec<SmallVec<[usize; 2]>>;

pub struct Cfg {
    successors: [Edges; 2],
    predecessors: [Edges; 2],
    /// In order of header.
    pub loops: Vec<Loop>,
}

impl Cfg {
    pub fn new<M>(program: &Program<M>) -> Self {
        let logical: Edges = program.blocks.iter().map(|block| block.successors.clone()).collect();
        let back_edge = |(latch, successors): (usize, &SmallVec<[usize; 2]>)| {
            successors.first().filter(|&&header| header <= latch).map(|&header| Loop { header, latch })
        };
        let mut loops: Vec<Loop> = logical.iter().enumerate().filter_map(back_edge).collect();
        loops.sort_by_key(|found| found.header);

        let waits_at = waits_at(program);
        let joins = Joins::new(&waits_at, &loops);
        let mut physical = logical.clone();
        for (block, successors) in physical.iter_mut().enumerate() {
            let Some(target) = waits_at[block] else { continue };
            let skipped = std::iter::successors(joins.after[block], |&join| joins.before[join]);
            successors.extend(skipped.take_while(|&join| join < target));
        }
        let predecessors = [reversed(&logical), reversed(&physical)];
        Self { successors: [logical, physical], predecessors, loops }
    }

    pub fn successors(&self, graph: Graph, block: usize) -> &[usize] {
        &self.successors[graph as usize][block]
    }

    /// In rising order.
    pub fn predecessors(&self, graph: Graph, block: usize) -> &[usize] {
        &self.predecessors[graph as usize][block]
    }

    pub fn loop_at(&self, header: usize) -> Option<Loop> {
        self.loops.binary_search_by_key(&header, |found| found.header).ok().map(|at| self.loops[at])
    }

    /// For each block, whether some lanes may be waiting at a join that `counts` while it runs.
    pub fn waited_for<M>(&self, program: &Program<M>, counts: impl Fn(usize) -> bool) -> Vec<bool> {
        let waits_at: Vec<Option<usize>> =
            waits_at(program).into_iter().map(|join| join.filter(|&join| counts(join))).collect();
        let joins = Joins::new(&waits_at, &self.loops);
        let mut is_waited_for: Vec<bool> = joins.before.iter().map(Option::is_some).collect();
        // Lanes that have left a loop wait through its header too.
        self.loops.iter().for_each(|found| is_waited_for[found.header] = joins.before[found.latch].is_some());
        is_waited_for
    }
}

/// For each block, the later block at which it leaves lanes waiting.
fn waits_at<M>(program: &Program<M>) -> Vec<Option<usize>> {
    let join = |(index, block): (usize, &Block<M>)| {
        block.successors.last().copied().filter(|&target| block.divergent && target > index)
    };
    program.blocks.iter().enumerate().map(join).collect()
}

fn reversed(edges: &Edges) -> Edges {
    let mut reversed = vec![SmallVec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// The nearest later block where lanes may be waiting, seen from the start and from the end of each block.
pub(crate) struct Joins {
    pub before: Vec<Option<usize>>,
    pub after: Vec<Option<usize>>,
}

impl Joins {
    /// `waits_at` has, for each block, the later block at which it leaves lanes waiting.
    pub fn new(waits_at: &[Option<usize>], loops: &[Loop]) -> Self {
        // A lane that has left a loop waits through the later iterations too, so its wait starts at the header.
        let mut waits = Vec::new();
        let mut open: Vec<Loop> = Vec::new();
        let mut upcoming = loops.iter().peekable();
        for (block, target) in waits_at.iter().enumerate() {
            open.retain(|around| around.latch >= block);
            open.extend(upcoming.next_if(|next| next.header <= block));
            if let &Some(target) = target {
                let left = open.iter().find(|around| around.latch < target);
                waits.push((left.map_or(block, |around| around.header), target));
            }
        }
        waits.sort_unstable();

        let mut joins = Self { before: Vec::new(), after: Vec::new() };
        let mut waits = waits.into_iter().peekable();
        let mut waiting = BinaryHeap::new();
        for block in 0..waits_at.len() {
            while waiting.peek().is_some_and(|&Reverse(target)| target <= block) {
                waiting.pop();
            }
            joins.before.push(waiting.peek().map(|&Reverse(target)| target));
            while let Some((_, target)) = waits.next_if(|&(start, _)| start <= block) {
                waiting.push(Reverse(target));
            }
            joins.after.push(waiting.peek().map(|&Reverse(target)| target));
        }
        joins
    }
}
