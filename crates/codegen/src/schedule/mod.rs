//! Reorders the instructions of each block. Both schedulers look only at a window of the old order, which keeps
//! them linear, and keeps the order of the source where nothing speaks against it.

mod latency;
mod pressure;

pub use latency::schedule_for_latency;
pub use pressure::schedule_for_pressure;

use crate::{Inst, Machine, Values};

/// For each instruction of a block's body, the earlier ones that it must follow.
struct Dependencies {
    /// The block's number and the position in its body that define each value.
    definitions: Vec<(u32, u32)>,
    block: u32,
    starts: Vec<u32>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
struct Edge {
    on: u32,
    /// It reads a result, so it waits for the latency too.
    data: bool,
}

impl Dependencies {
    fn new(values: &Values) -> Self {
        Self { definitions: vec![(0, 0); values.count()], block: 0, starts: Vec::new(), edges: Vec::new() }
    }

    fn enter<M: Machine>(&mut self, body: &[Inst<M>], values: &Values) {
        const KINDS: usize = u8::BITS as usize;
        self.block += 1;
        self.starts.clear();
        self.edges.clear();
        let mut writer: [Option<u32>; KINDS] = [None; KINDS];
        let mut readers: [Vec<u32>; KINDS] = Default::default();
        for (inst, position) in body.iter().zip(0..) {
            self.starts.push(self.edges.len() as u32);
            for value in values.all(&inst.sources) {
                let (block, on) = self.definitions[value.index()];
                if block == self.block {
                    self.edges.push(Edge { on, data: true });
                }
            }
            let effects = inst.effects();
            let touched = effects.reads | effects.writes;
            for kind in
                (0..KINDS).take_while(|kind| touched >> kind != 0).filter(|kind| touched >> kind & 1 != 0)
            {
                let after = |on| Edge { on, data: false };
                self.edges.extend(writer[kind].map(after));
                if effects.writes >> kind & 1 != 0 {
                    self.edges.extend(readers[kind].drain(..).map(after));
                    writer[kind] = Some(position);
                } else {
                    readers[kind].push(position);
                }
            }
            values
                .all(&inst.results)
                .for_each(|value| self.definitions[value.index()] = (self.block, position));
        }
        self.starts.push(self.edges.len() as u32);
    }

    #[inline]
    fn of(&self, position: usize) -> &[Edge] {
        &self.edges[self.starts[position] as usize..self.starts[position + 1] as usize]
    }
}

/// Puts the instruction from `order[at]` at `at`.
fn permute<M>(body: &mut [Inst<M>], order: &mut [usize]) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            body.swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}
