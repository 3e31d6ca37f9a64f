//! Fuses a product into the sums that use it, where none is `exact` and nothing else needs the product.

use treepie_ir::{Flags, Op, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let is_loose = |value: Value, op: Op| {
        unit.op(value) == Some(op)
            && !unit[value].flags.contains(Flags::EXACT)
            && (context.target().native)(Op::Ffma, unit[value].ty.bits())
    };
    if !unit.with_op(Op::Fmul).any(|inst| is_loose(inst, Op::Fmul)) {
        return Ok(None);
    }
    // Whether each value has a use that cannot take a product in, perhaps through a negation.
    let mut is_needed = vec![false; unit.inst_count()];
    for inst in unit.live_insts().rev() {
        if !(is_loose(inst, Op::Fadd) || unit[inst].op == Op::Fneg && !is_needed[inst.index()]) {
            unit.operands(inst)
                .filter(|arg| !arg.is_constant())
                .for_each(|arg| is_needed[arg.index()] = true);
        }
    }
    // A sum's product, whether it is negated, and the position of the other operand. The later product is the
    // likelier to have no other use.
    let fusion = |sum: Value| {
        let candidate = |at: usize| {
            let operand = unit.operand(sum, at);
            let product = unit.operands_of(operand, Op::Fneg).map_or(operand, |[negated]| negated);
            (is_loose(product, Op::Fmul) && !is_needed[product.index()]).then_some((
                product,
                product != operand,
                1 - at,
            ))
        };
        is_loose(sum, Op::Fadd).then(|| candidate(1).or_else(|| candidate(0)))?
    };
    Ok(unit.live_insts().any(|inst| fusion(inst).is_some()).then(|| {
        Rewriter::lowering(unit).replace(|r, sum| {
            let (product, is_negated, other) = fusion(sum)?;
            let (a, b, c) = (r.arg(product, 0), r.arg(product, 1), r.arg(sum, other));
            let a = if is_negated { r.b.fneg(a) } else { a };
            Some(r.b.flagged(Op::Ffma, unit[sum].flags | unit[product].flags, &[a, b, c]))
        })
    }))
}
