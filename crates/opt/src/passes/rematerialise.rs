//! Computes `base + constant` and its like again where it is used, instead of holding it through a loop. Several such
//! values then need only the register of their base. It is done where that brings the loop under one of the target's
//! pressure steps at a small cost.

use std::collections::BTreeMap;

use treepie_ir::{Function, Op, Value};

use crate::Divergence;
use crate::analysis::pressure::{Pressure, registers};
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// A loop may get one more instruction to run for each so many that it has.
const GROWTH_DIVISOR: u64 = 4;
/// How often a loop is taken to run for each time that it is entered.
const TRIPS: u64 = 8;
/// Fewer registers than this are within the estimate's error.
const LEAST_VALUES: usize = 4;

/// For each value that a loop holds, how often the loop uses it, by its base.
type Held = BTreeMap<Value, BTreeMap<Value, u64>>;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let mut loops = held_values(unit);
    loops.retain(|_, held| held.values().map(BTreeMap::len).sum::<usize>() >= LEAST_VALUES);
    if loops.is_empty() {
        return Ok(None);
    }
    let divergence = Divergence::new(unit);
    let (pressure, steps) = (Pressure::new(unit, &divergence), context.pressure_steps(unit));
    // For each value, the loop from which on its users compute it themselves.
    let mut remade_from = vec![None; unit.inst_count()];
    for (&scope, held) in loops.iter_mut().rev() {
        held.retain(|&base, _| divergence.is_divergent(base));
        let demand = pressure.loops[&scope].all;
        let Some(step) = steps.iter().rfind(|&&step| step < demand) else { continue };
        for value in choose(unit, &pressure, scope, held, demand - step) {
            remade_from[value.index()] = Some(scope);
        }
    }
    Ok(remade_from.iter().any(Option::is_some).then(|| remake(unit, &remade_from)))
}

/// The one operand that is no constant, of an instruction that every machine does at full speed.
fn base_of(unit: &Unit, value: Value) -> Option<Value> {
    use Op::*;
    let is_cheap = matches!(unit.op(value)?, Iadd | And | Or | Xor | Shl | Ushr | Ishr);
    let &[base, other] = unit.args(value) else { return None };
    (is_cheap && other.is_constant() && !base.is_constant() && unit[value].ty.bits() == 32).then_some(base)
}

fn weight(depth: usize) -> u64 {
    TRIPS.pow(depth.min(8) as u32)
}

/// What each loop uses of the cheap values that are made just outside it.
fn held_values(unit: &Unit) -> BTreeMap<Value, Held> {
    let (mut loops, mut open) = (BTreeMap::<Value, Held>::new(), Vec::new());
    for inst in unit.live_insts().take_while(|_| unit.has(Op::Loop)) {
        if let Some(&innermost) = open.last() {
            for value in unit.operands(inst).filter(|&value| value < innermost) {
                let Some(base) = base_of(unit, value) else { continue };
                let crossed = &open[open.partition_point(|&scope| scope < value)..];
                let family = loops.entry(crossed[0]).or_default().entry(base).or_default();
                *family.entry(value).or_default() += weight(crossed.len());
            }
        }
        unit.follow_loops(&mut open, inst);
    }
    loops
}

/// The cheapest values that free `excess` registers in a loop, or none if that cannot be afforded.
fn choose(unit: &Unit, pressure: &Pressure, scope: Value, held: &Held, excess: u32) -> Vec<Value> {
    let end = unit.scopes.end(scope);
    let gain = |base: Value| {
        let lengthens = pressure.last_use[base.index()] < end;
        held[&base].len() as u32 - u32::from(lengthens) * registers(unit[base].ty)
    };
    let cost = |base: Value| held[&base].values().sum::<u64>();
    // A base that is itself made again would have to be held after all.
    let is_root = |&base: &Value| base_of(unit, base).is_none_or(|root| !held.contains_key(&root));
    let mut bases: Vec<Value> = held.keys().copied().filter(is_root).filter(|&base| gain(base) > 0).collect();
    bases.sort_by_cached_key(|&base| cost(base) / u64::from(gain(base)));

    let (mut size, mut open) = (0, Vec::new());
    for inst in (scope.index()..end.index()).map(Value::at).filter(|&inst| unit.is_live(inst)) {
        unit.follow_loops(&mut open, inst);
        size += weight(open.len());
    }
    let (mut chosen, mut freed, mut spent) = (Vec::new(), 0, 0);
    for base in bases {
        chosen.extend(held[&base].keys());
        (freed, spent) = (freed + gain(base), spent + cost(base));
        if freed >= excess && spent <= size / GROWTH_DIVISOR {
            return chosen;
        }
    }
    Vec::new()
}

/// It simplifies nothing, or value numbering would take the copies away again.
fn remake(unit: &Unit, remade_from: &[Option<Value>]) -> Function {
    let mut r = Rewriter::verbatim(unit);
    let mut originals = Vec::new();
    while let Some(inst) = r.advance() {
        for value in unit.operands(inst) {
            if remade_from[value.or_entry().index()].is_some_and(|scope| scope < inst) {
                originals.push((value, r.get(value)));
                r.copy(value);
            }
        }
        r.copy(inst);
        originals.drain(..).rev().for_each(|(value, original)| r.set(value, original));
    }
    r.finish()
}
