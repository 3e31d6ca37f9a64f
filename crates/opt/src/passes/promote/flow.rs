//! Which cells each scope writes, and whether they may be read again.
//!
//! One backward walk finds the reads that need no back edge. Any other read is of a cell that an enclosing loop
//! carries, which promotion knows as it goes.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use treepie_ir::{Op, Value};

use super::slices::{Cells, Touch};
use crate::analysis::unit::Unit;

pub struct Written {
    pub cell: usize,
    /// What the cell holds at the scope's first marker may be read.
    pub read_from_start: bool,
    /// What it holds at the scope's `end` may be read.
    pub read_after: bool,
}

#[derive(Default)]
pub struct Flow {
    written: Vec<Written>,
    of_scope: FxHashMap<Value, Range<usize>>,
}

struct OpenScope {
    marker: Value,
    read_after: FixedBitSet,
    read_in_second_arm: FixedBitSet,
    written: FixedBitSet,
}

impl Flow {
    pub fn new(unit: &Unit, cells: &Cells) -> Self {
        let mut flow = Self::default();
        let none = FixedBitSet::with_capacity(cells.count());
        let mut read = none.clone();
        let mut open: Vec<OpenScope> = Vec::new();
        for inst in unit.live_insts().rev() {
            let op = unit[inst].op;
            if op == Op::End {
                let (marker, read_in_second_arm) = (unit.scopes.parent(inst), FixedBitSet::new());
                open.push(OpenScope {
                    marker,
                    read_after: read.clone(),
                    read_in_second_arm,
                    written: none.clone(),
                });
                continue;
            }
            let scope = open.last_mut().expect("the function's scope is open");
            match op {
                Op::Else => scope.read_in_second_arm = read.clone(),
                Op::Continue | Op::Unreachable => read.clear(),
                Op::Break => {
                    let depth = open.partition_point(|scope| Some(scope.marker) < unit.target(inst));
                    read.clone_from(&open[depth].read_after);
                }
                Op::Block | Op::If | Op::Loop => {
                    read.union_with(&scope.read_in_second_arm);
                    let start = flow.written.len();
                    flow.written.extend(scope.written.ones().map(|cell| Written {
                        cell,
                        read_from_start: read[cell],
                        read_after: scope.read_after[cell],
                    }));
                    flow.of_scope.insert(inst, start..flow.written.len());
                    if let (Some(inner), Some(outer)) = (open.pop(), open.last_mut()) {
                        outer.written.union_with(&inner.written);
                    }
                }
                _ => cells.for_each_touch(inst, |cell, touch| {
                    read.set(cell, touch != Touch::Write);
                    if touch != Touch::Read {
                        scope.written.insert(cell);
                    }
                }),
            }
        }
        flow
    }

    pub fn written(&self, scope: Value) -> &[Written] {
        &self.written[self.of_scope[&scope].clone()]
    }
}
