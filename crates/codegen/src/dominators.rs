//! Which blocks lie on every path to another.

use std::ops::Range;

use crate::{Cfg, Graph};

/// For each block that can be reached, the numbers of its subtree in a walk of the dominator tree. Its own is first.
pub(crate) struct Dominators(Vec<Range<usize>>);

impl Dominators {
    pub fn new(cfg: &Cfg, graph: Graph, blocks: usize) -> Self {
        let parents = immediate_dominators(cfg, graph, blocks);
        let edges = || (1..blocks).filter_map(|block| Some((parents[block]?, block)));
        let mut sizes = vec![1; blocks];
        edges().rev().for_each(|(parent, block)| sizes[parent] += sizes[block]);

        // A subtree grows to its whole size as its children arrive.
        let mut subtrees = vec![0..0; blocks];
        subtrees[0] = 0..1;
        for (parent, block) in edges() {
            let start = subtrees[parent].end;
            subtrees[parent].end += sizes[block];
            subtrees[block] = start..start + 1;
        }
        Self(subtrees)
    }

    /// Every earlier block dominates one that cannot be reached.
    pub fn dominates(&self, ancestor: usize, block: usize) -> bool {
        let own = &self.0[block];
        if own.is_empty() { ancestor <= block } else { self.0[ancestor].contains(&own.start) }
    }
}

/// Blocks are in an order where only back edges of natural loops go up, so one pass does it.
fn immediate_dominators(cfg: &Cfg, graph: Graph, blocks: usize) -> Vec<Option<usize>> {
    let mut parents = vec![None; blocks];
    parents[0] = Some(0);
    for block in 1..blocks {
        let parent = |block: usize| parents[block].unwrap_or(0);
        let common = |mut a: usize, mut b: usize| {
            while a != b {
                (a, b) = if a > b { (parent(a), b) } else { (a, parent(b)) };
            }
            a
        };
        let reached = cfg.predecessors(graph, block).iter().copied().filter(|&from| parents[from].is_some());
        parents[block] = reached.reduce(common);
    }
    parents
}
