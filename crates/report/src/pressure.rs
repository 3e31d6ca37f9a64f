//! Which registers hold something that will be read, at each instruction of any compiler's code.
//!
//! A write under the lane mask counts as replacing the value, which is so for the lanes that run it. Nothing is live
//! before the code first writes it, unless it is there at the start.

use crate::flow::predecessors;
use crate::machine::{Operation, Part};
use crate::model::Block;

/// For each register, the sixteenths of it that are in the set.
#[derive(Clone, PartialEq)]
struct Set([u16; Part::REGISTERS]);

impl Set {
    const EMPTY: Self = Self([0; Part::REGISTERS]);

    fn add(&mut self, parts: &[Part]) {
        parts.iter().for_each(|part| self.0[usize::from(part.register)] |= part.sixteenths);
    }

    fn combine(&mut self, other: &Self, how: impl Fn(u16, u16) -> u16) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = how(*own, other));
    }

    /// The per-lane registers and the scalar ones.
    fn count(&self) -> [u32; 2] {
        let (vectors, scalars) = self.0.split_at(Part::FIRST_SCALAR.into());
        [vectors, scalars]
            .map(|file| file.iter().map(|parts| parts.count_ones()).sum::<u32>().div_ceil(u16::BITS))
    }
}

pub struct Pressure<'a> {
    code: &'a [Operation],
    blocks: &'a [Block],
    /// For each instruction, what it is the first to write.
    first_writes: Vec<Vec<Part>>,
    live_out: Vec<Set>,
}

impl<'a> Pressure<'a> {
    pub fn new(code: &'a [Operation], blocks: &'a [Block], preloaded: &[Part]) -> Self {
        let mut written = Set::EMPTY;
        written.add(preloaded);
        let (mut first_writes, mut written_by_end) = (Vec::with_capacity(code.len()), Vec::new());
        for block in blocks {
            for operation in &code[block.range()] {
                let new = |part: &Part| Part {
                    sixteenths: part.sixteenths & !written.0[usize::from(part.register)],
                    ..*part
                };
                first_writes
                    .push(operation.writes.iter().map(new).filter(|part| part.sixteenths != 0).collect());
                written.add(&operation.writes);
            }
            written_by_end.push(written.clone());
        }

        let mut this = Self { code, blocks, first_writes, live_out: vec![Set::EMPTY; blocks.len()] };
        let predecessors = predecessors(blocks);
        let mut is_stale = vec![true; blocks.len()];
        while is_stale.contains(&true) {
            for block in (0..blocks.len()).rev() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let live_in = this.walk(block, |_, _| {});
                for &from in &predecessors[block] {
                    let mut live = live_in.clone();
                    live.combine(&written_by_end[from], |live, written| live & written);
                    live.combine(&this.live_out[from], |new, old| new | old);
                    is_stale[from] |= live != this.live_out[from];
                    this.live_out[from] = live;
                }
            }
        }
        this
    }

    /// Shows `visit` what is live after each instruction, last first, and gives what is live before them all.
    fn walk(&self, block: usize, mut visit: impl FnMut(usize, &Set)) -> Set {
        let mut live = self.live_out[block].clone();
        // A guarded write replaces a value if all that read it have the same guard.
        let mut guards = [None; Part::REGISTERS];
        for index in self.blocks[block].range().rev() {
            let operation = &self.code[index];
            visit(index, &live);
            let is_replaced = |part: &&Part| {
                operation.guard.is_none_or(|own| guards[usize::from(part.register)] == Some(own))
            };
            for part in operation.writes.iter().filter(is_replaced).chain(&self.first_writes[index]) {
                live.0[usize::from(part.register)] &= !part.sixteenths;
            }
            for part in &operation.reads {
                let register = usize::from(part.register);
                guards[register] =
                    operation.guard.filter(|&own| live.0[register] == 0 || guards[register] == Some(own));
                live.0[register] |= part.sixteenths;
            }
        }
        live
    }

    /// The per-lane and the scalar registers that are live after each instruction.
    pub fn counts(&self) -> Vec<[u32; 2]> {
        let mut counts = vec![[0; 2]; self.code.len()];
        (0..self.blocks.len())
            .for_each(|block| _ = self.walk(block, |index, live| counts[index] = live.count()));
        counts
    }

    /// The instructions whose results are in per-lane registers after the one at `index`, with the registers of each.
    pub fn writers(&self, index: usize) -> Vec<(usize, f64)> {
        let mut wanted = Set::EMPTY;
        let block = self.blocks.partition_point(|block| block.first <= index) - 1;
        self.walk(block, |at, live| _ = (at == index).then(|| wanted = live.clone()));
        let mut writers = Vec::new();
        for (at, operation) in self.code[..=index].iter().enumerate().rev() {
            for part in operation.writes.iter().filter(|part| part.register < Part::FIRST_SCALAR) {
                let live = &mut wanted.0[usize::from(part.register)];
                let found = (*live & part.sixteenths).count_ones();
                *live &= !part.sixteenths;
                writers.extend((found > 0).then(|| (at, f64::from(found) / f64::from(u16::BITS))));
            }
        }
        writers
    }
}
