//! Which arms run under a predicate instead of behind a jump.

use treepie_codegen::{Block, File, Inst, Op};

use crate::Xe;
use crate::op::{Kind, Pairs};

/// A thread runs a predicated arm even if no lane wants it, so it must cost about as little as a jump and a join.
const MOST_INSTRUCTIONS: usize = 5;

pub fn accepts(block: &Block<Xe>) -> bool {
    let mut code = block.insts.iter().filter(|inst| !inst.is_silent());
    code.by_ref().take(MOST_INSTRUCTIONS).all(takes_predicate) && code.next().is_none()
}

/// Uniform arithmetic runs whatever the lanes do, and harms nothing. A uniform access might fault.
fn takes_predicate(inst: &Inst<Xe>) -> bool {
    let is_special = |file: File| file.is_flag() || file.is_slot();
    !inst.operands().any(|operand| operand.file().is_some_and(is_special))
        && match inst.op {
            Op::Copy | Op::Move => true,
            Op::Machine(op) => match op.kind {
                // Emission may put the other arm's moves first, and this would overwrite them.
                _ if op.pairs == Some(Pairs::Whole) => false,
                Kind::Access(_) => inst.sources[0].file() != Some(File::Uniform),
                Kind::Alu(_) | Kind::Bfn(_) | Kind::Extract(_) | Kind::Insert(_) | Kind::Pack => {
                    op.condition.is_none()
                }
                _ => false,
            },
            _ => false,
        }
}
