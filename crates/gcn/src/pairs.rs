//! Merges two accesses to shared memory that have one address register into one with two offsets.
//!
//! A load moves up to an earlier load, and a store down to a later store, past no other access.

use smallvec::SmallVec;
use treepie_codegen::{Inst, Op as Shared, Program, Value};
use treepie_gcn_isa::Op::{self, *};

use crate::Gcn;
use crate::op::state;

/// How far apart the two may stand.
const REACH: usize = 24;
/// The elements between the offsets of the wider form.
const ROW: i32 = 64;

/// The size of an element, and the paired forms whose offsets count in elements and in rows.
fn paired_forms(op: Op) -> Option<(i32, [Op; 2])> {
    Some(match op {
        ds_read_b32 => (4, [ds_read2_b32, ds_read2st64_b32]),
        ds_read_b64 => (8, [ds_read2_b64, ds_read2st64_b64]),
        ds_write_b32 => (4, [ds_write2_b32, ds_write2st64_b32]),
        ds_write_b64 => (8, [ds_write2_b64, ds_write2st64_b64]),
        _ => return None,
    })
}

fn merged(first: &Inst<Gcn>, second: &Inst<Gcn>) -> Option<Gcn> {
    let (Shared::Machine(a), Shared::Machine(b)) = (&first.op, &second.op) else { return None };
    let (size, forms) =
        paired_forms(a.op).filter(|_| a.op == b.op && first.sources[0] == second.sources[0])?;
    let is_plain =
        [(a, first), (b, second)].iter().all(|(op, inst)| inst.results.is_empty() || op.effects.writes == 0);
    forms.into_iter().zip([size, ROW * size]).find_map(|(op, step)| {
        let [low, high] =
            [a, b].map(|op| u8::try_from(op.immediate / step).ok().filter(|_| op.immediate % step == 0));
        (is_plain && low != high).then_some(Gcn {
            op,
            immediate: i32::from(low?) | i32::from(high?) << 8,
            ..*a
        })
    })
}

pub fn merge(program: &mut Program<Gcn>) {
    let Program { blocks, values, .. } = program;
    for block in blocks {
        let mut is_gone = vec![false; block.insts.len()];
        for at in 0..block.insts.len() {
            let first = &block.insts[at];
            if is_gone[at] || !matches!(first.op, Shared::Machine(op) if paired_forms(op.op).is_some()) {
                continue;
            }
            let is_store = first.results.is_empty();
            let blocks_the_way = |inst: &Inst<Gcn>| {
                (inst.effects().writes | if is_store { inst.effects().reads } else { 0 }) & state::SHARED != 0
            };
            let later = (at + 1..block.insts.len().min(at + REACH)).filter(|&other| !is_gone[other]);
            let end = later.clone().find(|&other| blocks_the_way(&block.insts[other])).unwrap_or(usize::MAX);
            let found = later
                .take_while(|&other| other <= end)
                .find_map(|other| Some((other, merged(first, &block.insts[other])?)));
            let Some((other, op)) = found else { continue };
            let (mut pair, second) = (first.clone(), &block.insts[other]);
            pair.op = Shared::Machine(op);
            if is_store {
                pair.sources.push(second.sources[1]);
            } else {
                let parts: SmallVec<[Value; 4]> =
                    values.all(&pair.results).chain(values.all(&second.results)).collect();
                pair.results[0] = values.vector(&parts);
            }
            let (kept, gone) = if is_store { (other, at) } else { (at, other) };
            (block.insts[kept], is_gone[gone]) = (pair, true);
        }
        let mut is_gone = is_gone.into_iter();
        block.insts.retain(|_| is_gone.next() == Some(false));
    }
}
