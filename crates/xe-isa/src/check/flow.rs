//! The paths that a whole thread can take through code, as basic blocks.
//!
//! A thread runs code only while some lane is active. When a branch parks the last one, the thread hops
//! from one point of reconvergence to the next until one of them wakes a lane. Such a point therefore
//! has two blocks: one for arriving with lanes, and one for arriving without, from which it may hop on.

use std::ops::Range;

use super::rule::Code;
use crate::{Detail, Inst, Opcode};

#[derive(Default)]
pub struct Block {
    pub insts: Range<usize>,
    pub next: Option<usize>,
    pub jumps: Vec<usize>,
}

/// Whether the thread can go on to the next instruction.
pub fn falls_through(inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::Jmpi | Opcode::Ret => inst.predicate.is_some(),
        _ => !inst.ends_thread(),
    }
}

fn reconverges(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Join | Opcode::Endif | Opcode::Else)
}

/// How many hops are followed from each `goto`, knowing that they end at its UIP. Past that, the twins
/// take over: they may hop further than the thread can, but keep the graph linear in size.
const EXACT_HOPS: usize = 32;

/// Where the branch at `index` can jump, and whether the thread may then find no lane there.
fn jumps(code: &Code, index: usize, has_lanes: bool) -> Vec<(usize, bool)> {
    let targets = |index: usize| {
        let (offset, inst) = &code.insts[index];
        let mut targets = inst.targets(*offset).map(|target| code.index_at(target));
        (targets.next().flatten(), targets.next().flatten())
    };
    let (inst, (mut jip, uip)) = (&code.insts[index].1, targets(index));
    let is_backward = matches!(inst.detail, Detail::Branch(branch) if branch.control);
    let mut jumps = Vec::new();
    let last = match inst.opcode {
        Opcode::Join | Opcode::Endif if has_lanes => [None, None],
        Opcode::Join | Opcode::Endif | Opcode::Else => [jip.zip(Some(!has_lanes)), None],
        Opcode::Goto if !is_backward => {
            let is_join = |&at: &usize| Some(at) != uip && code.insts[at].1.opcode == Opcode::Join;
            while let Some(join) = jip.filter(is_join).filter(|_| jumps.len() < EXACT_HOPS) {
                jumps.push((join, false));
                jip = targets(join).0;
            }
            [jip.zip(Some(jip != uip)), None]
        }
        Opcode::If => [jip.zip(Some(false)), None],
        Opcode::Break | Opcode::Cont | Opcode::Halt => [jip.zip(Some(true)), uip.zip(Some(false))],
        _ => [jip.zip(Some(false)), uip.zip(Some(false))],
    };
    jumps.extend(last.into_iter().flatten());
    jumps
}

fn block_starts(code: &Code) -> Vec<usize> {
    let mut starts = vec![0];
    for (index, (offset, inst)) in code.insts.iter().enumerate() {
        if inst.opcode.is_branch() || inst.ends_thread() {
            starts.push(index + 1);
            starts.extend(inst.targets(*offset).filter_map(|target| code.index_at(target)));
            starts.extend(reconverges(inst).then_some(index));
        }
    }
    starts.retain(|&start| start < code.insts.len());
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The blocks in the order of the code, each followed by its twin for arriving without lanes, which may be
/// empty. Of two more at the end, every return passes through the first to the places after all calls,
/// and every jump by register through the second to all places that nothing falls into.
pub fn blocks(code: &Code) -> Vec<Block> {
    let (starts, count) = (block_starts(code), code.insts.len());
    let block_at = |(index, may_be_empty): (usize, bool)| {
        2 * starts.partition_point(|&start| start < index)
            + usize::from(may_be_empty && reconverges(&code.insts[index].1))
    };
    let (returns, anywhere) = (2 * starts.len(), 2 * starts.len() + 1);
    let (mut after_calls, mut after_jumps) = (Block::default(), Block::default());
    let mut blocks = Vec::with_capacity(anywhere + 1);
    for (number, &start) in starts.iter().enumerate() {
        let end = starts.get(number + 1).copied().unwrap_or(count);
        let (last, next) = (&code.insts[end - 1].1, (end < count).then_some(2 * number + 2));
        let block = |has_lanes| Block {
            insts: start..end,
            next,
            jumps: jumps(code, end - 1, has_lanes).into_iter().map(block_at).collect(),
        };
        let (mut usual, twin) =
            (block(true), if reconverges(last) { block(false) } else { Block::default() });
        let always_jumps = match last.opcode {
            Opcode::Call | Opcode::Calla if !usual.jumps.is_empty() => {
                after_calls.jumps.extend(next);
                true
            }
            Opcode::Goto => u32::from(last.exec_size) >= code.kernel.env.simd_size,
            _ => false,
        };
        match last.opcode {
            Opcode::Ret => usual.jumps.push(returns),
            Opcode::Jmpi if !last.src[0].place.is_null() => usual.jumps.push(anywhere),
            _ => {}
        }
        if !falls_through(last) || always_jumps && last.predicate.is_none() {
            after_jumps.jumps.extend(usual.next.take());
        }
        blocks.extend([usual, twin]);
    }
    blocks.extend([after_calls, after_jumps]);
    blocks
}
