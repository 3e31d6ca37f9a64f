//! The basic blocks of machine code, the ways that a lane can take between them, and their loops.

use crate::machine::{Exit, Operation};
use crate::model::Block;

pub struct Flow {
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
}

pub struct Loop {
    pub header: usize,
    /// Rising, with the header.
    pub blocks: Vec<usize>,
}

impl Flow {
    pub fn new(code: &[Operation]) -> Self {
        let mut blocks = blocks(code);
        let loops = loops(&blocks);
        loops.iter().flat_map(|found| &found.blocks).for_each(|&block| blocks[block].loop_depth += 1);
        Self { blocks, loops }
    }
}

fn blocks(code: &[Operation]) -> Vec<Block> {
    let mut starts = vec![0, code.len()];
    for (index, operation) in code.iter().enumerate() {
        if operation.exit != Exit::Next {
            starts.push(index + 1);
        }
        starts.extend(operation.exit.target());
    }
    starts.sort_unstable();
    starts.dedup();
    let block = |pair: &[usize]| {
        let (first, end) = (pair[0], pair[1]);
        let exit = code[end - 1].exit;
        let next = (exit.goes_on() && end < code.len()).then_some(end);
        let to_block = |index| starts.partition_point(|&start| start < index);
        let mut successors = Vec::from_iter(next.into_iter().chain(exit.target()).map(to_block));
        successors.dedup();
        let divergent = code[first..end].iter().any(|operation| operation.may_diverge);
        Block { first, count: end - first, successors, divergent, loop_depth: 0 }
    };
    starts.windows(2).map(block).collect()
}

pub fn predecessors(blocks: &[Block]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&successor| predecessors[successor].push(index));
    }
    predecessors
}

/// For each block, the span of a depth-first walk in which it is open. Those that it leads to first lie inside.
fn spans(blocks: &[Block]) -> Vec<std::ops::Range<usize>> {
    let (mut spans, mut clock) = (vec![0..0; blocks.len()], 1..);
    for root in 0..blocks.len() {
        let mut stack = vec![(root, false)];
        while let Some((block, is_done)) = stack.pop() {
            let now = clock.next().unwrap_or_default();
            if is_done {
                spans[block].end = now;
            } else if spans[block].start == 0 {
                spans[block].start = now;
                stack.push((block, true));
                stack.extend(blocks[block].successors.iter().rev().map(|&next| (next, false)));
            }
        }
    }
    spans
}

/// A jump backward in the code need not close a loop, so this looks for edges to a block that is still open.
fn loops(blocks: &[Block]) -> Vec<Loop> {
    let (predecessors, spans) = (predecessors(blocks), spans(blocks));
    let mut seen_for = vec![usize::MAX; blocks.len()];
    let loop_at = |header: usize| {
        let inside = |block: usize| {
            predecessors[block].iter().copied().filter(|&from| spans[header].contains(&spans[from].start))
        };
        let mut work = Vec::from_iter(inside(header));
        let mut body = (!work.is_empty()).then(|| vec![header])?;
        seen_for[header] = header;
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut seen_for[block], header) != header {
                body.push(block);
                work.extend(inside(block));
            }
        }
        body.sort_unstable();
        Some(Loop { header, blocks: body })
    };
    (0..blocks.len()).filter_map(loop_at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(successors: &[&[usize]]) -> Vec<Block> {
        let block = |next: &&[usize]| Block {
            first: 0,
            count: 0,
            successors: next.to_vec(),
            divergent: false,
            loop_depth: 0,
        };
        successors.iter().map(block).collect()
    }

    #[test]
    fn loops_nest_and_a_backward_jump_alone_makes_none() {
        let nested = loops(&graph(&[&[1], &[2], &[3, 2], &[4, 1], &[]]));
        assert_eq!(Vec::from_iter(nested.into_iter().map(|found| found.blocks)), [vec![1, 2, 3], vec![2]]);
        assert!(loops(&graph(&[&[1, 2], &[], &[1]])).is_empty());
    }
}
