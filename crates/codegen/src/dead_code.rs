//! Removes instructions whose results nothing reads. Selection leaves them when it folds one into another.

use crate::{Inst, Machine, Op, Program};

pub fn remove_dead_code<M: Machine>(program: &mut Program<M>) {
    // A sweep takes every phi source for needed, so it is repeated if that proved wrong.
    while sweep(program) {}
}

/// Returns whether it removed a phi.
fn sweep<M: Machine>(program: &mut Program<M>) -> bool {
    let Program { blocks, values, .. } = program;
    let mut used = vec![false; values.count()];
    let mut removed_phi = false;
    let mut keep = Vec::new();
    for block in blocks.iter_mut().rev() {
        keep.resize(block.insts.len(), false);
        for (inst, keep) in block.insts.iter().zip(&mut keep).rev() {
            *keep = values.all(&inst.results).any(|value| used[value.index()])
                || inst.op.trails()
                || inst.effects().writes != 0;
            if *keep {
                values.all(&inst.sources).for_each(|value| used[value.index()] = true);
            } else {
                removed_phi |= matches!(inst.op, Op::PhiDst);
            }
        }
        let mut keep = keep.iter();
        block.insts.retain(|_| keep.next() == Some(&true));
    }
    if removed_phi {
        let orphan = |inst: &Inst<M>| matches!(inst.op, Op::PhiSrc(phi) if !used[phi.index()]);
        blocks.iter_mut().for_each(|block| block.insts.retain(|inst| !orphan(inst)));
    }
    removed_phi
}
