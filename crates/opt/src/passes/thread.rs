//! Sends a `break` straight to where the constants that it passes will take its lanes.
//!
//! This removes the flags with which front ends spell `return`, `break` and `continue` across cleanups, and the tests
//! of what an inlined function has returned.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_ir::{Op, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// How many live instructions are followed from each break.
const MAX_STEPS: usize = 32;

#[derive(Clone, Copy)]
enum Known {
    Bits(u64),
    /// A value that is visible at the break.
    Value(Value),
}

/// The break that lanes come to, and what they pass there to each live phi.
type Shortcut = (Value, SmallVec<[Known; 4]>);

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::If) {
        return Ok(None);
    }
    let passes_constant = |&inst: &Value| unit.operands(inst).any(|arg| unit.constant(arg).is_some());
    let follow = |start: Value| Some((start, Walk { unit, start, known: SmallVec::new() }.follow()?));
    let shortcuts: FxHashMap<Value, Shortcut> =
        unit.with_op(Op::Break).filter(passes_constant).filter_map(follow).collect();
    Ok((!shortcuts.is_empty()).then(|| {
        Rewriter::new(unit).replace(|r, inst| {
            let (jump, passed) = (unit[inst].op == Op::Break).then(|| shortcuts.get(&inst))??;
            let mut results = Vec::new();
            for (operand, &known) in unit.operands(*jump).zip(passed) {
                let value = match known {
                    Known::Bits(bits) => r.b.int(unit.ty(operand), bits),
                    Known::Value(value) => r.get(value),
                };
                results.push(value);
            }
            r.b.break_to(r.copier.label(unit.target(*jump)?), &results);
            Some(inst)
        })
    }))
}

struct Walk<'a> {
    unit: &'a Unit,
    start: Value,
    known: SmallVec<[(Value, Known); 16]>,
}

impl Walk<'_> {
    fn get(&self, value: Value) -> Option<Known> {
        match self.unit.constant(value) {
            Some(bits) => Some(Known::Bits(bits)),
            None if value.is_constant() || value < self.start => Some(Known::Value(value)),
            None => self.known.iter().rfind(|(made, _)| *made == value).map(|&(_, known)| known),
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        if let Known::Bits(bits) = self.get(value)? { Some(bits) } else { None }
    }

    /// The first break to a scope around the start that comes after a decided `if`, with only pure work on the way.
    fn follow(mut self) -> Option<Shortcut> {
        let (unit, mut at, mut has_decided) = (self.unit, self.start, false);
        for _ in 0..MAX_STEPS {
            match unit[at].op {
                Op::Break => {
                    let passed = unit.operands(at).map(|operand| self.get(operand));
                    if has_decided && unit.target(at)? < self.start {
                        return Some((at, passed.collect::<Option<_>>()?));
                    }
                    let end = unit.fed_marker(at)?;
                    let phis = unit.phis(end).filter(|&phi| unit.is_live(phi));
                    let bound: SmallVec<[_; 4]> =
                        phis.zip(passed).filter_map(|(phi, known)| Some((phi, known?))).collect();
                    self.known.extend(bound);
                    at = end;
                }
                Op::If => {
                    has_decided = true;
                    if self.bits(unit.operand(at, 0))? == 0 {
                        at = unit.scopes.arm_end(at);
                    }
                }
                Op::Block => {}
                op if op.is_pure() => {
                    let bits = op.is_alu().then(|| unit.evaluate(at, |operand| self.bits(operand))).flatten();
                    self.known.extend(bits.map(|bits| (at, Known::Bits(bits))));
                }
                _ => return None,
            }
            let after = (at.index() + 1..unit.inst_count()).map(Value::at);
            at = after.into_iter().find(|&inst| unit.is_live(inst) && unit[inst].op != Op::Phi)?;
        }
        None
    }
}
