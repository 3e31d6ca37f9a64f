//! Orders a set of moves that happen at once.

use rustc_hash::FxHashMap;
use treepie_ir::Location;

use crate::{Counts, File, Inst, Machine, Op, Operand, Reg, Value};

/// From an immediate or a register to a register of the same bank.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: Operand,
    pub from: Operand,
}

impl Move {
    pub fn new(value: Value, to: Reg, from: Reg) -> Self {
        Self { to: Operand::from(value).placed(to), from: Operand::from(value).placed(from) }
    }

    pub fn inst<M: Machine>(self, location: Location) -> Inst<M> {
        Inst::new(Op::Move, &[self.to], &[self.from], location)
    }
}

fn place<M: Machine>(operand: &Operand) -> Option<(File, Reg)> {
    Some((M::bank(operand.file()?), operand.reg()))
}

/// Instructions with the effect of doing all `moves` at once. No two have the same destination.
pub(super) fn sequence<M: Machine>(
    mut moves: Vec<Move>,
    registers: Counts,
    location: Location,
) -> Vec<Inst<M>> {
    let place = place::<M>;
    moves.retain(|next| place(&next.to) != place(&next.from));
    if moves.len() < 2 {
        return moves.into_iter().map(|only| only.inst(location)).collect();
    }
    let mut readers: FxHashMap<_, u32> = FxHashMap::default();
    moves.iter().for_each(|next| *readers.entry(place(&next.from)).or_default() += 1);
    let mut pending: FxHashMap<_, Move> = moves.iter().map(|&next| (place(&next.to), next)).collect();

    let mut code = Vec::with_capacity(moves.len());
    for first in &moves {
        // A move whose destination nothing reads can go, which may free its source for the next.
        let mut at = place(&first.to);
        while readers.get(&at).is_none_or(|&count| count == 0)
            && let Some(next) = pending.remove(&at)
        {
            code.push(next.inst(location));
            at = place(&next.from);
            readers.entry(at).and_modify(|count| *count -= 1);
        }
    }
    for first in &moves {
        let cycle: Vec<Move> = std::iter::successors(pending.remove(&place(&first.to)), |last| {
            pending.remove(&place(&last.from))
        })
        .collect();
        let Some((closing, rest)) = cycle.split_last() else { continue };
        match place(&closing.from) {
            Some((bank, _)) if bank.is_slot() => {
                let spare = closing.from.placed(registers[bank] - 1);
                code.push(Move { to: spare, from: closing.from }.inst(location));
                code.extend(rest.iter().map(|next| next.inst(location)));
                code.push(Move { to: closing.to, from: spare }.inst(location));
            }
            _ => {
                code.extend(rest.iter().map(|next| Inst::new(Op::Swap, &[], &[next.to, next.from], location)))
            }
        }
    }
    code
}
