//! Moves instructions to where they run less often: out of loops that do not change them, and into the only arm that
//! uses them.

use treepie_ir::{Function, Op, Type, Value};

use crate::Divergence;
use crate::analysis::alias::LoopWrites;
use crate::analysis::pressure::{loop_pressures, registers};
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// The per-lane values at which a machine runs narrower, and at which it spills. Hoisting crosses neither.
const PRESSURE_STEPS: [u32; 2] = [48, 104];
/// The registers that hoisted uniform values may hold through one loop.
const UNIFORM_BUDGET: u32 = 32;

/// Copies a function with each instruction of `moves` placed just before the one that is paired with it.
fn reorder(mut r: Rewriter, mut moves: Vec<(Value, Value)>) -> Function {
    let mut is_moved = vec![false; r.from.inst_count()];
    moves.iter().for_each(|&(_, inst)| is_moved[inst.index()] = true);
    moves.sort_unstable_by(|a, b| b.cmp(a));
    while let Some(inst) = r.advance() {
        while let Some((before, moved)) = moves.pop_if(|(before, _)| *before <= inst) {
            if before == inst {
                r.copy(moved);
            }
        }
        if !is_moved[inst.index()] {
            r.copy(inst);
        }
    }
    r.finish()
}

/// Whether an instruction costs nothing where it is used, or its result is too dear to hold.
fn stays_with_users(unit: &Unit, inst: Value) -> bool {
    use Op::*;
    unit[inst].ty == Type::BOOL
        || matches!(unit[inst].op, Fneg | Fabs | Trunc | High | Vec | Argument | System)
}

pub fn hoist(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::Loop) {
        return Ok(None);
    }
    let outermost = outermost_loops(unit);
    let divergence = Divergence::new(unit);
    let mut pressures = loop_pressures(unit, &divergence);
    // For each instruction, the earliest place to which a user of it has moved.
    let mut needed_by: Vec<Option<Value>> = vec![None; unit.inst_count()];
    let mut is_used_in_place = vec![false; unit.inst_count()];
    let mut moves = Vec::new();
    for inst in unit.live_insts().rev() {
        let needed = needed_by[inst.index()].filter(|&scope| scope < inst);
        let affordable = outermost[inst.index()].filter(|scope| {
            let pressure = pressures.get_mut(scope).expect("a loop has a pressure");
            let (held, limit) = match divergence.is_divergent(inst) {
                true => (
                    &mut pressure.per_lane,
                    PRESSURE_STEPS.into_iter().find(|&step| step > pressure.at_first),
                ),
                false => (&mut pressure.hoisted_uniform, Some(UNIFORM_BUDGET)),
            };
            if needed == Some(*scope) && !is_used_in_place[inst.index()] {
                return true;
            }
            let fits = !stays_with_users(unit, inst) && limit.is_some_and(|limit| *held < limit);
            *held += if fits { registers(unit[inst].ty) } else { 0 };
            fits
        });
        let place = affordable.or(needed);
        moves.extend(place.map(|scope| (scope, inst)));
        for operand in unit.operands(inst).filter(|operand| !operand.is_constant()) {
            let earliest = &mut needed_by[operand.index()];
            *earliest = earliest.iter().copied().chain(place).min();
            is_used_in_place[operand.index()] |= place.is_none();
        }
    }
    Ok((!moves.is_empty()).then(|| reorder(Rewriter::lowering(unit), moves)))
}

/// For each instruction, the outermost loop that it could stand before.
fn outermost_loops(unit: &Unit) -> Vec<Option<Value>> {
    let writes = LoopWrites::new(unit);
    let mut outermost: Vec<Option<Value>> = vec![None; unit.inst_count()];
    let mut open: Vec<Value> = Vec::new();
    // Control reaches here from anywhere after this jump, if it stays in its arm.
    let mut last_exit = Value::ENTRY;
    for inst in unit.live_insts() {
        let op = unit[inst].op;
        match op {
            Op::Loop => open.push(inst),
            Op::End => _ = open.pop_if(|scope| *scope == unit.scopes.parent(inst)),
            Op::Break => {
                let leaves_loop = |scope: &Value| unit.target(inst) <= Some(*scope);
                last_exit = if open.last().is_some_and(leaves_loop) { inst } else { last_exit };
            }
            _ if open.is_empty() || !(op.is_pure() || op == Op::Load && !unit.has_effect(inst)) => {}
            _ => {
                let is_ready = |scope: Value, operand: Value| {
                    operand.is_constant()
                        || operand < scope
                        || outermost[operand.index()].is_some_and(|left| left <= scope)
                };
                let mut within = inst;
                let can_leave = |&&scope: &&Value| {
                    // A load must be sure to run, or it might fault where the loop would not.
                    let is_sure = unit.scopes.parent(std::mem::replace(&mut within, scope)) == scope
                        && last_exit < scope;
                    unit.operands(inst).all(|operand| is_ready(scope, operand))
                        && unit.access(inst).is_none_or(|access| is_sure && !writes.may_change(scope, access))
                };
                outermost[inst.index()] = open.iter().rev().take_while(can_leave).last().copied();
            }
        }
    }
    outermost
}

/// Also drops dead code, and simplifies nothing, so it can be the last pass.
pub fn sink(unit: &Unit, _: &Context) -> Outcome {
    // For each instruction, where its first and last user will be.
    let mut users: Vec<Option<(Value, Value)>> = vec![None; unit.inst_count()];
    let mut moves = Vec::new();
    for inst in unit.live_insts().rev() {
        let is_movable =
            unit[inst].op.is_pure() && !matches!(unit[inst].op, Op::Extract | Op::Argument | Op::System);
        let place = users[inst.index()]
            .filter(|_| is_movable)
            .and_then(|(first, last)| deepest_place(unit, inst, first, last));
        moves.extend(place.map(|before| (before, inst)));
        let place = place.unwrap_or(inst);
        for operand in unit.operands(inst).filter(|operand| !operand.is_constant()) {
            let (first, last) = users[operand.index()].get_or_insert((place, place));
            (*first, *last) = (place.min(*first), place.max(*last));
        }
    }
    let has_work = !moves.is_empty() || unit.has_dead_code();
    Ok(has_work.then(|| reorder(Rewriter::verbatim(unit), moves)))
}

/// The instruction to stand before, in the innermost arm of an `if` that holds all users and is in no further loop.
fn deepest_place(unit: &Unit, inst: Value, first: Value, last: Value) -> Option<Value> {
    let (home, mut within, mut place) = (unit.scopes.parent(inst), first, None);
    while unit.scopes.parent(within) != home {
        let (scope, arm) = (unit.scopes.parent(within), unit.arm_around(within));
        // An arm that only jumps costs no jump of its own.
        let is_busy = || unit.arm(arm).any(|other| unit.is_live(other) && !unit[other].op.ends_arm());
        match unit[scope].op {
            Op::Loop => place = None,
            Op::If if place.is_none() && last < unit.scopes.arm_end(arm) && is_busy() => place = Some(within),
            _ => {}
        }
        within = scope;
    }
    place
}
