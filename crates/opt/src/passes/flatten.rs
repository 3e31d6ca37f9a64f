//! Gives control flow its plainest shape, so that most breaks leave only the scope that they stand in.
//!
//! An `if` is *one-sided* when one arm, the leaving one, never reaches its `end`. If that arm goes where the code
//! after the `if` goes too, that code moves into the other arm, which makes an if-else. Otherwise the other arm moves
//! out, which leaves `if c { … break }`. A loop whose exits all go past its `end` takes over the nearest of them.
//! An empty arm comes second. A block starts as late as it can, which shows a loop's test at the top of
//! the loop's own arm.

use rustc_hash::FxHashMap;
use treepie_ir::{Label, Op, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// A longer run of early exits stays a run, since each level of nesting costs a lane mask.
const MAX_NESTED_EXITS: usize = 8;

#[derive(Clone, Copy)]
struct Plan {
    /// For a one-sided `if`, the markers that open the leaving arm and the other.
    arms: [Value; 2],
    /// The scope whose breaks this one takes over, from its start to the end of the arm around it.
    adopts: Option<Value>,
    /// Both arms reach the `end`, and only change places.
    swaps: bool,
}

struct Adoption {
    scope: Value,
    label: Label,
    /// The marker at which the adopting scope closes.
    until: Value,
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::If) && !unit.has(Op::Loop) {
        return Ok(None);
    }
    let plans = plan(unit);
    let mut late_blocks = late_blocks(unit);
    if plans.is_empty() && late_blocks.is_empty() {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    let mut adoptions: Vec<Adoption> = Vec::new();
    while let Some(inst) = r.advance() {
        let op = unit[inst].op;
        if !op.is_control() && late_blocks.is_empty() {
            r.copy(inst);
            continue;
        }
        close_adoptions(&mut r, &mut adoptions, inst);
        let around = unit.scopes.parent(inst);
        if late_blocks.get(&around).is_some_and(|&start| start == inst || op == Op::End) {
            late_blocks.remove(&around);
            let block = r.b.begin_block();
            r.redirect(around, block);
        }
        // One late block may start at another, so that is put off only now.
        if op == Op::Block && late_blocks.contains_key(&inst) {
            continue;
        }
        let scope = if matches!(op, Op::Else | Op::End) { unit.scopes.parent(inst) } else { inst };
        let Some(&Plan { arms: [leaving, staying], adopts, swaps }) = plans.get(&scope) else {
            r.copy(inst);
            continue;
        };
        if inst == scope {
            let (label, until) = if op == Op::Loop {
                r.copy(inst);
                (r.copier.label(inst), unit.scopes.end(inst))
            } else {
                let condition = r.arg(inst, 0);
                let condition = if leaving == inst { condition } else { r.b.not(condition) };
                r.go_after(leaving);
                let label = r.b.begin_if(condition);
                r.redirect(scope, label);
                (label, unit.scopes.arm_end(unit.arm_around(inst)))
            };
            adoptions.extend(adopts.map(|scope| Adoption { scope, label: r.redirect(scope, label), until }));
        } else if unit[scope].op == Op::Loop {
            // Its adoption has closed it.
        } else if inst == unit.scopes.arm_end(leaving) {
            r.b.begin_else();
            if !swaps {
                if adopts.is_none() {
                    r.b.end();
                }
                let block = r.b.begin_block();
                r.redirect(scope, block);
            }
            r.go_after(staying);
        } else {
            let end = unit.scopes.end(scope);
            r.copy(end);
            r.go_after(end);
        }
    }
    close_adoptions(&mut r, &mut adoptions, unit.scopes.end(Value::ENTRY));
    Ok(Some(r.finish()))
}

fn close_adoptions(r: &mut Rewriter, adoptions: &mut Vec<Adoption>, marker: Value) {
    while let Some(Adoption { scope, label, .. }) = adoptions.pop_if(|adoption| adoption.until == marker) {
        let results = r.b.end();
        r.redirect(scope, label);
        if r.b.is_reachable() {
            r.b.break_to(label, &results);
        }
    }
}

/// The blocks in which a scope comes before anything that leaves them, each with the instruction to start at.
fn late_blocks(unit: &Unit) -> FxHashMap<Value, Value> {
    let late_start = |block: Value| {
        let first_exit =
            unit.breaks(block).last().filter(|_| unit.target(unit.tail(block)) == Some(block))?;
        let mut before =
            unit.arm(block).take_while(|&inst| inst <= first_exit).filter(|&inst| unit.is_live(inst));
        before.find(|&inst| unit[inst].op.opens_scope())?;
        Some((block, before.last()?))
    };
    unit.with_op(Op::Block).filter_map(late_start).collect()
}

fn plan(unit: &Unit) -> FxHashMap<Value, Plan> {
    // For each arm, by its marker, the nearest scope that its last jumps leave.
    let mut goals: Vec<Option<Value>> = vec![None; unit.inst_count()];
    let mut plans: FxHashMap<Value, Plan> = FxHashMap::default();
    let is_marker = |&inst: &Value| unit[inst].op.opens_scope() || unit[inst].op == Op::Else;
    for marker in unit.controls().filter(is_marker).rev() {
        let tail = unit.tail(marker);
        let before = Value::at(tail.index() - 1);
        let before = if unit[before].op == Op::Phi { unit.marker_of(before) } else { before };
        goals[marker.index()] = match (unit[tail].op, unit[before].op) {
            (Op::Break, _) => unit.target(tail),
            (Op::Unreachable, Op::End) => {
                let last = unit.scopes.parent(before);
                let arms = [last, unit.scopes.arm_end(last)].map(|arm| goals[arm.index()]);
                arms[0]
                    .max(arms[1])
                    .filter(|&goal| goal < last)
                    .or(plans.get(&last).and_then(|plan| plan.adopts))
            }
            _ => None,
        };
        if unit[marker].op == Op::Loop && unit.breaks(marker).next().is_none() {
            let inside = (marker.index()..tail.index() + 1).map(Value::at).filter(|&inst| unit.is_live(inst));
            let nearest = inside.filter_map(|inst| unit.target(inst)).filter(|&to| to < marker).max();
            plans
                .extend(nearest.map(|_| (marker, Plan { arms: [marker; 2], adopts: nearest, swaps: false })));
        }
    }
    plans.extend(unit.with_op(Op::If).filter_map(|scope| Some((scope, plan_if(unit, &goals, scope)?))));
    plans
}

fn plan_if(unit: &Unit, goals: &[Option<Value>], scope: Value) -> Option<Plan> {
    let (first, second) = (scope, unit.scopes.arm_end(scope));
    let goal = |marker: Value| goals[marker.index()];
    let falls_out = [first, second].map(|arm| unit.falls_out(scope, arm));
    let [leaving, staying] = match falls_out {
        [true, true] => {
            let swaps = unit.is_empty_arm(first) && !unit.is_empty_arm(second);
            return swaps.then_some(Plan { arms: [second, first], adopts: None, swaps });
        }
        [true, false] => [second, first],
        [false, false] if goal(first) > goal(second) => [second, first],
        [false, _] => [first, second],
    };
    let onward = if falls_out == [false; 2] { goal(staying) } else { goal(unit.arm_around(scope)) };
    let few_exits = |&target: &Value| unit.breaks(target).nth(MAX_NESTED_EXITS).is_none();
    let adopts = onward
        .filter(|_| onward == goal(leaving) && (falls_out == [false; 2] || onward.iter().all(few_exits)));
    let stays_empty = falls_out != [false; 2]
        && unit.is_empty_arm(staying)
        && unit.phis(unit.scopes.end(scope)).all(|phi| !unit.is_live(phi));
    (adopts.is_some() || !stays_empty || leaving == second).then_some(Plan {
        arms: [leaving, staying],
        adopts,
        swaps: false,
    })
}
