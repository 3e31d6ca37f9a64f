//! Passes a float from one instruction to its only user in an accumulator, where it is ready sooner and needs no wait.
//!
//! This runs after allocation, and only leaves a register unused. It keeps to what Intel's compiler does: sums and
//! products of single floats, with the accumulator as the first source and no scalar as the first factor of a `mad`.

use treepie_codegen::{File, Inst, Op, Operand, Program};
use treepie_xe_isa::{Opcode, Type};

use crate::Xe;
use crate::op::{Accumulated, Kind};

/// How far ahead the user is looked for. A result is ready in its register by then anyway.
const WINDOW: usize = 6;

pub fn use_accumulator(program: &mut Program<Xe>) {
    if !program.insts().any(is_float_arithmetic) {
        return;
    }
    let Program { blocks, values, .. } = program;
    let mut uses = vec![0u32; values.count()];
    for inst in blocks.iter().flat_map(|block| &block.insts) {
        values.all(&inst.sources).for_each(|value| uses[value.index()] += 1);
    }
    for insts in blocks.iter_mut().map(|block| &mut block.insts) {
        let mut at = 0;
        while at < insts.len() {
            let is_used_once =
                |inst: &Inst<Xe>| values.all(&inst.results).all(|value| uses[value.index()] == 1);
            let found =
                (is_float_arithmetic(&insts[at]) && is_used_once(&insts[at])).then(|| find_user(insts, at));
            let Some((user, source)) = found.flatten() else {
                at += 1;
                continue;
            };
            let sources = &mut insts[user].sources;
            sources.swap(0, source);
            if sources.len() == 3 && !is_per_lane(&sources[1]) {
                sources.swap(1, 2);
            }
            for (inst, role) in [(at, Accumulated::RESULT), (user, Accumulated::FIRST_SOURCE)] {
                if let Op::Machine(op) = &mut insts[inst].op {
                    op.accumulated |= role;
                }
            }
            // The accumulator is taken until then.
            at = user;
        }
    }
}

fn is_float_arithmetic(inst: &Inst<Xe>) -> bool {
    let Op::Machine(op) = &inst.op else { return false };
    matches!(op.kind, Kind::Alu(Opcode::Add | Opcode::Mul | Opcode::Mad))
        && op.used_types().iter().all(|&ty| ty == Type::F)
        && !op.saturate
        && is_per_lane(&inst.results[0])
}

fn is_per_lane(operand: &Operand) -> bool {
    operand.file() == Some(File::Lane)
}

/// The instruction that reads the result of the one at `at`, and as which source, if that can be its first.
fn find_user(insts: &[Inst<Xe>], at: usize) -> Option<(usize, usize)> {
    let result = insts[at].results[0].shape;
    // An integer multiply works in the accumulators too.
    let leaves_it = |inst: &&Inst<Xe>| {
        !matches!(inst.op, Op::Machine(Xe { kind: Kind::MulLow | Kind::MulHigh | Kind::Scan(_), .. }))
    };
    let mut ahead = insts[at + 1..].iter().take(WINDOW).take_while(leaves_it).zip(at + 1..);
    let (user, source) = ahead.find_map(|(inst, user)| {
        Some((user, inst.sources.iter().position(|source| source.shape == result)?))
    })?;
    let can_lead = match &insts[user].sources[..] {
        [_, _] => true,
        [_, a, b] => source == 0 && (is_per_lane(a) || is_per_lane(b) && a.as_value().is_some()),
        _ => false,
    };
    (is_float_arithmetic(&insts[user]) && can_lead).then_some((user, source))
}
