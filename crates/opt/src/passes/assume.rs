//! Folds a test that an `if` around it, or an exit before it, has already decided.

use treepie_ir::{Op, Type, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// How deep into `and`, `or` and `not` a condition is followed.
const MAX_DEPTH: u32 = 3;

struct Facts<'a> {
    unit: &'a Unit,
    /// For a condition, its value and the marker up to which that holds.
    known: Vec<(bool, Value)>,
}

impl Facts<'_> {
    fn get(&self, condition: Value, at: Value) -> Option<bool> {
        let &(holds, until) = (!condition.is_constant()).then(|| &self.known[condition.index()])?;
        (at < until).then_some(holds)
    }

    fn learn(&mut self, condition: Value, holds: bool, from: Value, until: Value, depth: u32) {
        let Some(op) = self.unit.op(condition).filter(|_| self.get(condition, from).is_none()) else {
            return;
        };
        self.known[condition.index()] = (holds, until);
        if depth > 0 && matches!((op, holds), (Op::And, true) | (Op::Or, false) | (Op::Not, _)) {
            for operand in self.unit.operands(condition) {
                self.learn(operand, holds != (op == Op::Not), from, until, depth - 1);
            }
        }
    }
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::If) {
        return Ok(None);
    }
    let mut facts = Facts { unit, known: vec![(false, Value::ENTRY); unit.inst_count()] };
    let mut decided = Vec::new();
    for inst in unit.live_insts() {
        let op = unit[inst].op;
        if matches!(op, Op::If | Op::Select) || matches!(op, Op::And | Op::Or) && unit[inst].ty == Type::BOOL
        {
            let mut conditions =
                unit.operands(inst).enumerate().take(if matches!(op, Op::And | Op::Or) { 2 } else { 1 });
            decided
                .extend(conditions.find_map(|(at, condition)| Some((inst, at, facts.get(condition, inst)?))));
        }
        let scope = if op == Op::If { inst } else { unit.scopes.parent(inst) };
        let (holds, arm) = match op {
            Op::If | Op::Else => (Some(op == Op::If), inst),
            Op::End if scope != Value::ENTRY => (unit.exit_test(scope), unit.arm_around(scope)),
            _ => continue,
        };
        if let Some(holds) = holds {
            facts.learn(unit.operand(scope, 0), holds, inst, unit.scopes.arm_end(arm), MAX_DEPTH);
        }
    }
    if decided.is_empty() {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    while let Some(inst) = r.advance() {
        let Ok(found) = decided.binary_search_by_key(&inst, |&(test, ..)| test) else {
            r.copy(inst);
            continue;
        };
        let mut args = r.args(inst);
        let (_, at, holds) = decided[found];
        args[at] = r.b.bool(holds);
        r.copier.copy_with(&mut r.b, inst, &args);
    }
    Ok(Some(r.finish()))
}
