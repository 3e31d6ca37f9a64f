//! Rewrites every operation that the target lacks in terms of those that it has.
//!
//! A rewrite takes one step, so it may leave operations that need another. The pipeline repeats the pass.

mod formulas;
mod narrow;
mod subgroup;
mod webs;
mod wide;

use treepie_builtins::Machine;
use treepie_ir::{Attr, Op, Properties, Type, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;
use crate::{Error, Target};
pub use wide::halves;

/// The bit size that an ALU or subgroup instruction works at.
fn working_bits(unit: &Unit, inst: Value) -> u32 {
    unit.ty(unit.args(inst)[unit[inst].op.sizing_input()]).bits()
}

fn is_subgroup(op: Op) -> bool {
    op.is(Properties::CONVERGENT) && !op.has_effect()
}

/// Whether the back end selects an instruction as it is.
fn is_native(unit: &Unit, target: &Target, inst: Value) -> bool {
    let op = unit[inst].op;
    match op {
        Op::Zext | Op::Sext | Op::Trunc | Op::High | Op::Pack | Op::Ballot => true,
        Op::Convert => {
            matches!(unit.attr(inst), Attr::Conversion(conversion) if (target.converts)(conversion))
        }
        Op::Select | Op::And | Op::Or | Op::Xor | Op::Not if unit[inst].ty.bits() < 64 => true,
        Op::Shuffle | Op::ReadFirst if unit[inst].ty == Type::B32 => true,
        _ if op.is_alu() || is_subgroup(op) => (target.native)(op, working_bits(unit, inst)),
        _ => true,
    }
}

/// Applies the expansions of conversions, division, square roots and the like, which need doing only once.
pub fn expand(unit: &Unit, context: &Context) -> Outcome {
    let target = context.target();
    let machine = Machine { native: target.native, converts: target.converts };
    // Most instructions are integer arithmetic, which this rules out sooner.
    let may_expand = |op: Op| op.is_float() || matches!(op, Op::Idiv | Op::Udiv | Op::Irem | Op::Urem);
    let is_candidate =
        |inst: Value| may_expand(unit[inst].op) && treepie_builtins::expands(unit, &machine, inst);
    Ok(unit.live_insts().any(is_candidate).then(|| {
        Rewriter::lowering(unit).replace(|r, inst| {
            let args = is_candidate(inst).then(|| r.args(inst))?;
            treepie_builtins::expand(
                &mut r.b,
                &machine,
                unit[inst].op,
                unit[inst].flags,
                unit.attr(inst),
                &args,
            )
        })
    }))
}

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let target = context.target();
    let halved = webs::halved(unit, target);
    let is_halved = |inst: Value| halved.get(inst.index()) == Some(&true);
    let needs_rewrite = |inst: Value| is_halved(inst) || !is_native(unit, target, inst);
    if !unit.live_insts().any(needs_rewrite) {
        return Ok(None);
    }
    let mut r = Rewriter::lowering(unit);
    r.halved = &halved;
    while let Some(inst) = r.advance() {
        if !needs_rewrite(inst) {
            r.copy(inst);
            continue;
        }
        let (op, attr, args) = (unit[inst].op, unit.attr(inst), r.args(inst));
        let (bits, b) = (working_bits(unit, inst), &mut r.b);
        let new = match attr {
            Attr::Access(access) => Some(wide::access(b, access, &args)),
            Attr::Factors(..) => None,
            _ if is_subgroup(op) => subgroup::rewrite(b, target, op, attr, &args),
            _ if bits < 32 => narrow::rewrite(b, op, &args),
            _ if bits == 64 => wide::rewrite(b, op, &args),
            _ => None,
        };
        let Some(new) = new.or_else(|| formulas::rewrite(b, op, &args)) else {
            return Err(Error::Unsupported(format!(
                "`{}` uses `{}` at {bits} bits, which the target lacks",
                unit.name,
                op.name()
            )));
        };
        r.set(inst, new);
    }
    Ok(Some(r.finish()))
}
