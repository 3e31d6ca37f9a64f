//! Replaces each call with a copy of its callee.

use treepie_ir::{Attr, Copier, Function, Op, Value};
use treepie_launch::limits;

use crate::Error;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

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
        limits::INSTRUCTIONS.check(r.b.inst_count() + callee.inst_count()).map_err(|why| {
            Error::Unsupported(format!("inlining `{}` into `{}`: {why}", callee.name, unit.name))
        })?;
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
    let function = r.finish();
    check_loop_depth(&function)?;
    Ok(Some(function))
}

/// Only inlining can make loops deeper than they were read.
pub fn check_loop_depth(function: &Function) -> Result<(), Error> {
    let (mut open, mut loops) = (Vec::new(), 0u32);
    for op in function.insts().map(|inst| function[inst].op).filter(|op| op.is_control()) {
        if op.opens_scope() {
            open.push(loops);
            loops += u32::from(op == Op::Loop);
            let refusal = |why| Error::Unsupported(format!("in `{}`: {why}", function.name));
            limits::LOOP_DEPTH.check(loops).map_err(refusal)?;
        } else if op == Op::End {
            loops = open.pop().unwrap_or(0);
        }
    }
    Ok(())
}
