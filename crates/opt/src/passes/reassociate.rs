//! Regroups a chain of one associative integer operation, so that its constants fold and what a loop does not change
//! can be hoisted in one piece. Uniform factors are multiplied first, since a per-lane multiply is dear.

use std::cell::LazyCell;
use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use treepie_ir::{Op, Properties, Value};

use crate::Divergence;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

const MAX_LEAVES: usize = 12;

type Leaves = SmallVec<[Value; MAX_LEAVES]>;

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    let chains = find(unit);
    Ok((!chains.is_empty()).then(|| {
        Rewriter::lowering(unit).replace(|r, inst| {
            let leaves = unit[inst].op.is(Properties::ASSOCIATIVE).then(|| chains.get(&inst))??;
            let leaves: Leaves = leaves.iter().map(|&leaf| r.get(leaf)).collect();
            leaves.into_iter().reduce(|chain, leaf| r.b.alu(unit[inst].op, &[chain, leaf]))
        })
    }))
}

/// For each value, the innermost loop on whose trips it may differ, or the function's scope.
fn varies_with(unit: &Unit, loops: &[Value]) -> Vec<Value> {
    let mut varies = loops.to_vec();
    for inst in unit.live_insts().filter(|&inst| unit[inst].op.is_pure()) {
        let operands = unit.operands(inst).filter(|operand| !operand.is_constant());
        varies[inst.index()] = operands.map(|operand| varies[operand.index()]).max().unwrap_or(Value::ENTRY);
    }
    varies
}

/// The last instruction of each chain that gains, with its operands in the order to combine them in.
fn find(unit: &Unit) -> FxHashMap<Value, Leaves> {
    let (uses, loops) = (unit.live_uses(), unit.innermost_loops());
    let varies = varies_with(unit, &loops);
    let rank = |value: Value| (!value.is_constant()).then(|| varies[value.index()]);
    let mut is_inner = vec![false; unit.inst_count()];
    let divergence = LazyCell::new(|| Divergence::new(unit));
    let mut chains = FxHashMap::default();
    for last in unit.live_insts().rev() {
        let op = unit[last].op;
        if !op.is(Properties::ASSOCIATIVE)
            || op.is_float()
            || unit[last].ty.bits() == 1
            || is_inner[last.index()]
        {
            continue;
        }
        let is_link = |value: Value| {
            unit.op(value) == Some(op) && uses[value.index()] == 1 && rank(value) == rank(last)
        };
        let (mut leaves, mut work): (Leaves, Leaves) = (Leaves::new(), smallvec![last]);
        while let Some(link) = work.pop() {
            is_inner[link.index()] = true;
            for operand in unit.operands(link) {
                if is_link(operand) && leaves.len() + work.len() + 2 < MAX_LEAVES {
                    work.push(operand)
                } else {
                    leaves.push(operand)
                }
            }
        }
        let count = |wanted: &dyn Fn(Value) -> bool| leaves.iter().filter(|&&leaf| wanted(leaf)).count();
        let are_hoistable = rank(last) != Some(Value::ENTRY) && count(&|leaf| rank(leaf) < rank(last)) >= 2;
        let is_uniform = |leaf: Value| op == Op::Imul && !divergence.is_divergent(leaf);
        let are_uniform =
            op == Op::Imul && leaves.len() > 2 && (2..leaves.len()).contains(&count(&is_uniform));
        if are_uniform {
            leaves.sort_unstable_by_key(|&leaf| (!is_uniform(leaf), rank(leaf), Reverse(leaf)));
            chains.insert(last, leaves);
        } else if are_hoistable || count(&Value::is_constant) >= 2 {
            leaves.sort_unstable_by_key(|&leaf| (rank(leaf), leaf));
            chains.insert(last, leaves);
        }
    }
    chains
}
