//! Replaces each call with a copy of its callee.

use treepie_ir::{Attr, Copier, Op, Value};

use crate::Error;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// A few dozen functions that each call the next twice would otherwise fill any memory.
const MAX_INSTRUCTIONS: usize = 1 << 21;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    if !unit.has(Op::Call) {
        return Ok(None);
    }
    let mut r = Rewriter::new(unit);
    while let Some(call) = r.advance() {
        let Attr::Function(callee) = unit.attr(call) else {
            r.copy(call);
            continue;
        };
        let callee = context.callee(callee)?;
        if r.b.inst_count() + callee.inst_count() > MAX_INSTRUCTIONS {
            return Err(Error::Unsupported(format!(
                "`{}` grows past {MAX_INSTRUCTIONS} instructions when `{}` is inlined into it",
                unit.name, callee.name
            )));
        }
        let arguments = r.args(call);
        let exit = r.b.begin_block();
        let mut copier = Copier::new(&callee.function, &arguments, exit);
        copier.default_location = unit[call].location;
        let mut next = 1;
        while next + 1 < callee.inst_count() {
            let inst = Value::at(next);
            let op = callee[inst].op;
            next += 1;
            if r.b.is_reachable() || matches!(op, Op::Else | Op::End) {
                copier.copy(&mut r.b, inst);
            } else if op.opens_scope() {
                next = callee.scopes.end(inst).index() + 1;
            }
        }
        let results = r.b.end();
        r.copier.set_phis(call, &results);
    }
    Ok(Some(r.finish()))
}
