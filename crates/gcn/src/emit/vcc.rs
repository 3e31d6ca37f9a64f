//! Chooses the lane masks that go in `vcc`, which the short encodings need.
//!
//! A mask qualifies if its block uses it soon, whole, and for nothing else. The pair that the allocator gave it
//! then stays unused.

use treepie_codegen::{File, Inst, Op, Operand, Program, Value};
use treepie_gcn_isa::{Flags, Format};

use crate::Gcn;
use crate::op::is_literal;

/// How many instructions after its definition a mask's uses are looked for.
const REACH: usize = 24;

/// A comparison with a literal can write nothing but `vcc`, and the last step of a division can read nothing else.
pub fn overwrites_vcc(inst: &Inst<Gcn>) -> bool {
    let Op::Machine(Gcn { op, .. }) = inst.op else { return false };
    op.has(Flags::READS_VCC)
        || (op.format() == Format::Vopc && is_literal(&inst.sources[0], op.info().sources[0]))
}

/// For each value, whether it is the first part of a mask in `vcc`.
pub fn choose(program: &Program<Gcn>) -> Vec<bool> {
    let values = &program.values;
    let mut uses = vec![0u32; values.count()];
    program.insts().flat_map(|inst| values.all(&inst.sources)).for_each(|value| uses[value.index()] += 1);
    let mut chosen = vec![false; values.count()];
    for block in &program.blocks {
        let mut free_from = 0;
        for (position, inst) in block.insts.iter().enumerate() {
            let is_mask = |result: &&Operand| result.file() == Some(File::Flag) && result.len() == 2;
            let Some(mask) = inst.results.iter().find(is_mask).filter(|_| position >= free_from) else {
                continue;
            };
            let parts: [Value; 2] = [0, 1].map(|at| values.part(mask, at));
            let mut left = parts.iter().map(|part| uses[part.index()]).sum::<u32>();
            let mut later = block.insts.iter().enumerate().skip(position + 1).take(REACH);
            let mut last = position;
            while left > 0
                && (last == position || !overwrites_vcc(&block.insts[last]))
                && let Some((at, user)) = later.next()
            {
                let whole = user.sources.iter().filter(|source| values.parts(source).eq(parts));
                (left, last) = (left - 2 * whole.count() as u32, at);
            }
            if left == 0 {
                (chosen[parts[0].index()], free_from) = (true, last);
            }
        }
    }
    chosen
}
