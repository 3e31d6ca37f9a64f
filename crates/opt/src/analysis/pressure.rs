//! Estimates how many 32-bit per-lane registers each loop needs, taking a value to be live from its definition to its
//! last use in program order, or to the end of the loops that lie between.

use rustc_hash::FxHashMap;
use treepie_ir::{Op, Type, Value};

use super::unit::Unit;
use crate::Divergence;

pub struct Pressure {
    pub at_first: u32,
    /// These two grow as values are hoisted.
    pub per_lane: u32,
    pub hoisted_uniform: u32,
}

pub fn registers(ty: Type) -> u32 {
    ty.components() * ty.bits().div_ceil(32)
}

pub fn loop_pressures(unit: &Unit, divergence: &Divergence) -> FxHashMap<Value, Pressure> {
    let mut last_use: Vec<Value> = unit.insts().collect();
    let mut open: Vec<Value> = Vec::new();
    for inst in unit.live_insts() {
        for operand in unit.operands(inst).filter(|&operand| divergence.is_divergent(operand)) {
            let crossed = open.get(open.partition_point(|&scope| scope < operand));
            let last = &mut last_use[operand.index()];
            *last = crossed.map_or(inst, |&scope| unit.scopes.end(scope)).max(*last);
        }
        match unit[inst].op {
            Op::Loop => open.push(inst),
            Op::End => _ = open.pop_if(|scope| *scope == unit.scopes.parent(inst)),
            _ => {}
        }
    }
    let mut released = vec![0; unit.inst_count()];
    let (mut live, mut peaks, mut pressures) = (0, Vec::new(), FxHashMap::default());
    for inst in unit.live_insts() {
        if divergence.is_divergent(inst) && unit[inst].ty.bits() > 1 {
            live += registers(unit[inst].ty);
            released[last_use[inst.index()].index()] += registers(unit[inst].ty);
        }
        live -= released[inst.index()];
        let (scope, mut peak) = (unit.scopes.parent(inst), live);
        if unit[inst].op == Op::Loop {
            peaks.push(live);
        } else if (unit[inst].op, unit[scope].op) == (Op::End, Op::Loop) {
            peak = peaks.pop().expect("the loop is open");
            pressures.insert(scope, Pressure { at_first: peak, per_lane: peak, hoisted_uniform: 0 });
        }
        if let Some(around) = peaks.last_mut() {
            *around = peak.max(*around);
        }
    }
    pressures
}
