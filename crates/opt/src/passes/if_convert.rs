//! Turns an `if` whose arms are short and pure into selects, and `if a { if b { … } }` into `if a & b { … }`.

use treepie_ir::{Op, Value, Values};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// About what a branch costs, with the moves for its phis and the scheduling that it hinders.
const MAX_COST: u32 = 14;

#[derive(Clone, Copy)]
enum Plan {
    Keep,
    /// Both arms run, and selects pick the results.
    Convert {
        cost: u32,
    },
    /// An `if` that stays while the one around it is converted, and so tests that one's condition too.
    Guarded {
        outer: Value,
    },
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::If) {
        return Ok(None);
    }
    let mut plans = vec![Plan::Keep; unit.inst_count()];
    let mut any = false;
    for scope in unit.with_op(Op::If).rev() {
        any |= plan(unit, &mut plans, scope).is_some();
    }
    if !any {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    let mut passed: Vec<(Value, Values)> = Vec::new();
    while let Some(inst) = r.advance() {
        let op = unit[inst].op;
        let scope = match op {
            Op::Else | Op::End => unit.scopes.parent(inst),
            Op::Break => unit.target(inst).expect("a break has a target"),
            _ => inst,
        };
        match (plans[scope.index()], op) {
            (Plan::Convert { .. }, Op::Break) => passed.push((scope, r.passed(inst))),
            (Plan::Convert { .. }, Op::End) => {
                let mut last_arm =
                    || passed.pop_if(|(to, _)| *to == scope).map(|(_, values)| values).unwrap_or_default();
                let (second, first) = (last_arm(), last_arm());
                let condition = r.arg(scope, 0);
                let results: Values =
                    first.iter().zip(second).map(|(&a, b)| r.b.select(condition, a, b)).collect();
                r.bind_phis(inst, &results);
            }
            (Plan::Convert { .. }, _) => {}
            (Plan::Guarded { outer }, Op::If) => {
                let [entered, taken] = [outer, inst].map(|scope| {
                    let condition = r.arg(scope, 0);
                    if unit.is_empty_arm(scope) { r.b.not(condition) } else { condition }
                });
                let both = r.b.and(entered, taken);
                let condition = if unit.is_empty_arm(inst) { r.b.not(both) } else { both };
                r.copier.copy_with(&mut r.b, inst, &[condition]);
            }
            _ => r.copy(inst),
        }
    }
    Ok(Some(r.finish()))
}

/// The instructions that it takes to run a pure one, roughly.
fn cost(unit: &Unit, inst: Value) -> Option<u32> {
    let op = unit[inst].op;
    let is_wide = unit.args(inst).iter().any(|&arg| unit.ty(arg).bits() == 64);
    Some(match op {
        Op::Fneg | Op::Fabs | Op::Trunc | Op::High | Op::Vec | Op::Extract => 0,
        Op::Argument | Op::System | Op::GlobalAddress | Op::VariableAddress => 0,
        Op::Idiv | Op::Udiv | Op::Irem | Op::Urem => return None,
        Op::Fdiv | Op::Fsqrt | Op::Ldexp | Op::Convert | Op::ImulHigh | Op::UmulHigh if is_wide => {
            return None;
        }
        Op::Fdiv | Op::Fsqrt | Op::Ldexp => 6,
        _ if op.is_pure() => 1 + u32::from(is_wide),
        _ => return None,
    })
}

fn plan(unit: &Unit, plans: &mut [Plan], scope: Value) -> Option<()> {
    let arms = [scope, unit.scopes.arm_end(scope)];
    if !unit.breaks(scope).eq(arms.iter().rev().map(|&arm| unit.tail(arm))) {
        return None;
    }
    let (mut work, mut inner) = (0, None);
    for (side, arm) in arms.into_iter().enumerate() {
        for inst in unit.arm(arm).filter(|&inst| unit.is_live(inst) && inst != unit.tail(arm)) {
            work += match (unit[inst].op, plans[inst.index()]) {
                (Op::Phi, _) => 0,
                (Op::If, Plan::Convert { cost }) => cost,
                (Op::If, _) if inner.is_none() && unit.is_empty_arm(arms[1 - side]) => {
                    let has_empty_arm =
                        [inst, unit.scopes.arm_end(inst)].iter().any(|&arm| unit.is_empty_arm(arm));
                    inner = Some(has_empty_arm.then_some(inst)?);
                    1
                }
                _ => cost(unit, inst)?,
            };
            if work > MAX_COST {
                return None;
            }
        }
    }
    let results = unit.phis(unit.scopes.end(scope)).filter(|&phi| unit.is_live(phi));
    let total = work + results.map(|phi| unit.ty(phi).components()).sum::<u32>();
    if total > MAX_COST && work > 0 || inner.is_some() && total > work + 1 {
        return None;
    }
    if let Some(inner) = inner {
        plans[inner.index()] = Plan::Guarded { outer: scope };
    }
    // A scope that still holds an `if` cannot run unconditionally in its turn.
    plans[scope.index()] = Plan::Convert { cost: if inner.is_some() { MAX_COST + 1 } else { total } };
    Some(())
}
