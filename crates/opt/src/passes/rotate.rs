//! Moves a loop's test from its top to its bottom, with a copy before the loop.
//!
//! Each trip then takes one jump instead of two, and what the body starts with is sure to run, so its loads can be
//! hoisted.

use treepie_ir::{Label, Op, Value, Values};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// The most instructions up to the end of the test, which are copied.
const MAX_HEAD: usize = 20;

/// A loop that may not run at all needs its results a second time. A long one with more than these does not
/// repay that.
const MAX_RESULTS: usize = 6;
const LONG: usize = 150;

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.with_op(Op::Loop).any(|inst| top_test(unit, inst).is_some()) {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    let mut guards: Vec<(Label, Option<Values>)> = Vec::new();
    while let Some(inst) = r.advance() {
        let op = unit[inst].op;
        let scope = if matches!(op, Op::Continue | Op::End) { unit.scopes.parent(inst) } else { inst };
        let Some(test) = top_test(unit, scope) else {
            r.copy(inst);
            continue;
        };
        if op == Op::End {
            let (results, (guard, skipped)) = (r.b.end(), guards.pop().expect("the loop has a guard"));
            r.b.break_to(guard, &results);
            if let Some(results) = skipped {
                r.b.begin_else();
                r.b.break_to(guard, &results);
            }
            r.copy(inst);
            continue;
        }
        let carried = r.passed(inst);
        r.bind_phis(scope, &carried);
        if op == Op::Continue {
            copy_range(&mut r, scope, unit.scopes.end(test));
            r.b.continue_loop(&carried);
        } else {
            guards.push(guard(&mut r, scope, test));
            let (label, phis) = r.b.begin_loop(&carried);
            r.redirect(scope, label);
            r.bind_phis(scope, &phis);
            // The body may use what the head computes. The rest of this copy dies.
            copy_range(&mut r, scope, Value::at(test.index() - 1));
            r.go_after(unit.scopes.end(test));
        }
    }
    Ok(Some(r.finish()))
}

/// Opens a scope for the loop to stand in, with the first trip's test. If that is an `if`, gives its other results too.
fn guard(r: &mut Rewriter, scope: Value, test: Value) -> (Label, Option<Values>) {
    let unit = r.from;
    let only_exit =
        unit.arm(test).find(|&inst| unit.is_live(inst)).filter(|&jump| unit.target(jump) == Some(scope));
    let Some(exit) = only_exit.filter(|_| unit.is_empty_arm(unit.scopes.arm_end(test))) else {
        let block = r.b.begin_block();
        r.redirect(scope, block);
        copy_range(r, scope, unit.scopes.end(test));
        return (block, None);
    };
    copy_range(r, scope, Value::at(test.index() - 1));
    r.stand_at(test);
    let (leaves, results) = (r.arg(test, 0), r.passed(exit));
    let enters = r.b.not(leaves);
    (r.b.begin_if(enters), Some(results))
}

fn copy_range(r: &mut Rewriter, after: Value, last: Value) {
    for inst in (after.index() + 1..=last.index()).map(Value::at) {
        if r.from.is_live(inst) && r.from[inst].op != Op::Phi {
            r.stand_at(inst);
            r.copy(inst);
        }
    }
}

/// The test that a loop starts with, if it is short and the loop does not end with one already.
fn top_test(unit: &Unit, scope: Value) -> Option<Value> {
    let back_edge = (unit[scope].op == Op::Loop).then(|| unit.back_edge(scope))??;
    let is_work = |&inst: &Value| unit.is_live(inst) && unit[inst].op != Op::Phi;
    let is_repeatable =
        |inst: Value| unit[inst].op.is_pure() || unit[inst].op == Op::Load && !unit.has_effect(inst);
    let test = unit.arm(scope).filter(is_work).take(MAX_HEAD).find(|&inst| !is_repeatable(inst))?;
    let end = unit.exit_test(test).map(|_| unit.scopes.end(test))?;
    let is_short = (scope.index()..end.index()).map(Value::at).filter(is_work).nth(MAX_HEAD).is_none();
    let only_leaves = (test.index()..end.index())
        .map(Value::at)
        .filter(is_work)
        .skip(1)
        .all(|inst| is_repeatable(inst) || matches!(unit[inst].op, Op::Else | Op::Break));
    let last = (end.index()..back_edge.index()).map(Value::at).rfind(is_work)?;
    let ends_with_test = unit[last].op == Op::End && unit.exit_test(unit.scopes.parent(last)).is_some();
    let is_dear =
        unit.phis(unit.scopes.end(scope)).filter(|&phi| unit.is_live(phi)).nth(MAX_RESULTS).is_some()
            && back_edge.index() - end.index() > LONG
            && !has_constant_start(unit, scope, unit.operand(test, 0));
    (is_short && !is_dear && only_leaves && !ends_with_test && unit.phis(end).all(|phi| !unit.is_live(phi)))
        .then_some(test)
}

/// Whether a condition compares only constants on a loop's first trip.
fn has_constant_start(unit: &Unit, scope: Value, condition: Value) -> bool {
    let is_carried = |value: Value| unit.op(value) == Some(Op::Phi) && unit.marker_of(value) == scope;
    let starts_constant = |value: Value| {
        value.is_constant() || is_carried(value) && unit.sources(value).take(1).all(Value::is_constant)
    };
    unit.op(condition).is_some_and(Op::is_alu) && unit.operands(condition).all(starts_constant)
}
