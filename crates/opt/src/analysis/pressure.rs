//! Estimates how many 32-bit per-lane registers each loop needs, taking a value to be live from its definition to its
//! last use in program order, or to the end of the loops that lie between.

use rustc_hash::FxHashMap;
use treepie_ir::{Op, Type, Value};

use super::unit::Unit;
use crate::Divergence;

/// The most registers that are live at once.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub all: u32,
    /// Of values up to 32 bits, and of those with 64. The two may peak in different places.
    pub by_size: [u32; 2],
}

impl Demand {
    pub fn add(&mut self, ty: Type) {
        self.all += registers(ty);
        self.by_size[usize::from(ty.bits() > 32)] += registers(ty);
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            all: self.all.max(other.all),
            by_size: [0, 1].map(|at| self.by_size[at].max(other.by_size[at])),
        }
    }

    fn without(self, other: Self) -> Self {
        Self { all: self.all - other.all, by_size: [0, 1].map(|at| self.by_size[at] - other.by_size[at]) }
    }
}

pub fn registers(ty: Type) -> u32 {
    ty.components() * ty.bits().div_ceil(32)
}

pub struct Pressure {
    pub loops: FxHashMap<Value, Demand>,
    pub function: Demand,
    /// For each divergent value, where it dies.
    pub last_use: Vec<Value>,
}

impl Pressure {
    pub fn new(unit: &Unit, divergence: &Divergence) -> Self {
        let mut last_use: Vec<Value> = unit.insts().collect();
        let mut open: Vec<Value> = Vec::new();
        for inst in unit.live_insts() {
            for operand in unit.operands(inst).filter(|&operand| divergence.is_divergent(operand)) {
                let crossed = open.get(open.partition_point(|&scope| scope < operand));
                let last = &mut last_use[operand.index()];
                *last = crossed.map_or(inst, |&scope| unit.scopes.end(scope)).max(*last);
            }
            unit.follow_loops(&mut open, inst);
        }
        let mut released = vec![Demand::default(); unit.inst_count()];
        let (mut live, mut peak) = (Demand::default(), Demand::default());
        let (mut outer_peaks, mut loops) = (Vec::new(), FxHashMap::default());
        for inst in unit.live_insts() {
            if divergence.is_divergent(inst) && unit[inst].ty.bits() > 1 {
                live.add(unit[inst].ty);
                released[last_use[inst.index()].index()].add(unit[inst].ty);
            }
            live = live.without(released[inst.index()]);
            if unit[inst].op == Op::Loop {
                outer_peaks.push(std::mem::take(&mut peak));
            } else if unit[inst].op == Op::End && unit[unit.scopes.parent(inst)].op == Op::Loop {
                loops.insert(unit.scopes.parent(inst), peak);
                peak = peak.max(outer_peaks.pop().expect("the loop is open"));
            }
            peak = peak.max(live);
        }
        Self { loops, function: peak, last_use }
    }
}
