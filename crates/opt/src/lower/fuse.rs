//! Fuses a product into the sums that use it, where none is `exact` and nothing else needs the product.
//! Where the flags keep nothing, a sum of products that is added to starts from that addend, which saves an add.

use treepie_ir::{Flags, Op, Value};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

const MAX_DEPTH: u32 = 16;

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
    let uses = unit.live_uses();
    // The position of a sum's operand that is a sum of several products.
    let products = |sum: Value| {
        let is_one = |&at: &usize| {
            unit.op(unit.operand(sum, at)) != Some(Op::Fmul)
                && is_products(unit, &uses, unit.operand(sum, at), MAX_DEPTH)
        };
        (is_loose(sum, Op::Fadd) && unit[sum].flags.is_empty()).then(|| [1, 0].into_iter().find(is_one))?
    };
    Ok(unit.with_op(Op::Fadd).any(|sum| fusion(sum).is_some() || products(sum).is_some()).then(|| {
        Rewriter::lowering(unit).replace(|r, sum| {
            if let Some(at) = products(sum).filter(|_| fusion(sum).is_none()) {
                let start = r.arg(sum, 1 - at);
                return Some(accumulate(r, unit.operand(sum, at), start));
            }
            let (product, is_negated, other) = fusion(sum)?;
            let (a, b, c) = (r.arg(product, 0), r.arg(product, 1), r.arg(sum, other));
            let a = if is_negated { r.b.fneg(a) } else { a };
            Some(r.b.flagged(Op::Ffma, unit[sum].flags | unit[product].flags, &[a, b, c]))
        })
    }))
}

/// Whether a value is only a sum of products, which nothing else uses and whose order is free.
fn is_products(unit: &Unit, uses: &[u32], value: Value, depth: u32) -> bool {
    let is_part = |at| is_products(unit, uses, unit.operand(value, at), depth - 1);
    let is_free =
        !value.is_constant() && depth > 0 && uses[value.index()] == 1 && unit[value].flags.is_empty();
    is_free
        && match unit[value].op {
            Op::Fmul => true,
            Op::Ffma => is_part(2),
            Op::Fadd => is_part(0) && is_part(1),
            _ => false,
        }
}

/// Adds each product of such a sum to `total`.
fn accumulate(r: &mut Rewriter, products: Value, mut total: Value) -> Value {
    let (unit, op) = (r.from, r.from[products].op);
    for part in unit.operands(products).skip(if op == Op::Fadd { 0 } else { 2 }) {
        total = accumulate(r, part, total);
    }
    if op == Op::Fadd {
        return total;
    }
    let (a, b) = (r.arg(products, 0), r.arg(products, 1));
    r.b.flagged(Op::Ffma, Flags::empty(), &[a, b, total])
}
