//! Lets operations on pairs take whole registers.
//!
//! One instruction does the 32 halves of a register at once, but the lane mask then no longer lines up with them.
//! Doing without the mask overwrites the other lanes too, which is harmless unless one of them waits with a value.

use treepie_codegen::{Cfg, File, Liveness, Op, Program};

use crate::Xe;
use crate::op::Pairs;

pub fn unmask_pairs(program: &mut Program<Xe>, cfg: &Cfg, liveness: &Liveness) {
    if !program.insts().any(|inst| matches!(inst.op, Op::Machine(Xe { pairs: Some(_), .. }))) {
        return;
    }
    let holds_values = |block: usize| {
        let mut phis = program.blocks[block].insts.iter().take_while(|inst| matches!(inst.op, Op::PhiDst));
        liveness.live_in[block].iter().any(|value| value.file() == File::Lane)
            || phis.any(|phi| phi.results[0].file() == Some(File::Lane))
    };
    let is_waited_for = cfg.waited_for(program, holds_values);
    for (block, _) in program.blocks.iter_mut().zip(is_waited_for).filter(|(_, is_waited_for)| !is_waited_for)
    {
        for inst in &mut block.insts {
            if let Op::Machine(Xe { pairs: Some(pairs), .. }) = &mut inst.op {
                *pairs = Pairs::Whole;
            }
        }
    }
}
