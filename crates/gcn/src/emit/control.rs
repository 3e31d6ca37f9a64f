//! Jumps and joins, as changes to `exec` and branches.
//!
//! No block runs without an active lane: wherever `exec` may have become empty, the wave skips to the next join.

use treepie_codegen::Jump;
use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::{Instruction, Operand};

use super::Emitter;
use super::code::Link;
use super::joins::Join;
use crate::frame::Home;

const EXEC: Operand = Operand::EXEC;
const NO_LANES: Operand = Operand::Integer(0);

impl Emitter<'_> {
    fn join_at(&self, block: usize) -> Join {
        self.joins.at[block].expect("lanes wait at a join")
    }

    /// The pair that holds a join's mask, or `spare` with a copy of it.
    fn fetch(&mut self, join: Join, spare: Operand) -> Operand {
        match self.frame.mask(join.mask, self.joins.masks) {
            Home::Register(pair) => pair,
            Home::Lane(first) => {
                (0..2).for_each(|half| {
                    self.push(v_readlane_b32, &[spare.offset(half)], &self.frame.lane(first + half))
                });
                spare
            }
        }
    }

    /// Sets a join's mask by a scalar operation.
    fn set_mask(&mut self, join: Join, op: Op, sources: &[Operand]) {
        match self.frame.mask(join.mask, self.joins.masks) {
            Home::Register(pair) => self.push(op, &[pair], sources),
            Home::Lane(first) => {
                let temporary = self.frame.temporary;
                self.push(op, &[temporary], sources);
                (0..2).for_each(|half| self.write_lane(first + half, temporary.offset(half)));
            }
        }
    }

    fn branch(&mut self, op: Op, target: Option<usize>) {
        if let Some(target) = target {
            self.push_linked(Instruction::control(op, 0), Link::Block(target));
        }
    }

    fn start_mask(&mut self, block: usize) {
        let join = self.join_at(block);
        if join.is_closed || join.first_sender.is_none() {
            self.set_mask(join, s_mov_b64, &[if join.is_closed { EXEC } else { NO_LANES }]);
        }
    }

    pub(super) fn join(&mut self, block: usize) {
        let join = self.joins.at[block];
        if let Some(join) = join {
            let mask = self.fetch(join, self.frame.temporary);
            if join.overwrites {
                self.push(s_mov_b64, &[EXEC], &[mask])
            } else {
                self.push(s_or_b64, &[EXEC], &[EXEC, mask])
            }
        }
        self.joins.starting_after_join(block).iter().for_each(|&later| self.start_mask(later));
        if join.is_some_and(|join| !join.is_closed) {
            self.branch(s_cbranch_execz, self.layout.next_join_before(block));
        }
    }

    /// `mask` is what the block decided on, unless that is in `scc`.
    pub(super) fn jump(&mut self, block: usize, mask: Option<Operand>) {
        let (jump, starting) = (self.layout.jumps[block], self.joins.starting_before_jump(block));
        let Some((Jump { target, condition, .. }, waits_at)) = jump.zip(self.joins.sends_to[block]) else {
            starting.iter().for_each(|&later| self.start_mask(later));
            let op = match jump.and_then(|jump| jump.condition) {
                Some(flag) if flag.negate => s_cbranch_scc0,
                Some(_) => s_cbranch_scc1,
                None => s_branch,
            };
            return self.branch(op, jump.map(|jump| jump.target));
        };
        let (join, is_backward) = (self.join_at(waits_at), target <= block);
        // The lanes that leave are those in the mask, or with `inverted` the others.
        let leaving =
            condition.map(|flag| (mask.unwrap_or_else(|| self.mask_from_scc()), flag.negate != is_backward));
        let in_register = self.frame.mask(join.mask, self.joins.masks);
        let saves = matches!(in_register, Home::Register(_))
            && join.is_closed
            && starting.contains(&waits_at)
            && leaving.is_some();
        starting
            .iter()
            .filter(|&&later| !saves || later != waits_at)
            .for_each(|&later| self.start_mask(later));
        if !join.is_closed {
            self.add_lanes(join, block, leaving);
        }
        let next = self.layout.next_join_after(block);
        match (leaving, in_register) {
            (Some((mask, inverted)), Home::Register(saved)) if saves => {
                self.push(
                    if inverted { s_and_saveexec_b64 } else { s_andn1_saveexec_b64 },
                    &[saved],
                    &[mask],
                );
            }
            (Some((mask, inverted)), _) => {
                self.push(if inverted { s_and_b64 } else { s_andn2_b64 }, &[EXEC], &[EXEC, mask])
            }
            (None, _) if next.is_some_and(|next| self.join_at(next).overwrites) => {}
            (None, _) => self.push(s_mov_b64, &[EXEC], &[NO_LANES]),
        }
        match leaving {
            Some(_) if is_backward => self.branch(s_cbranch_execnz, Some(target)),
            Some(_) => self.branch(s_cbranch_execz, next),
            None => self.branch(s_branch, next),
        }
    }

    /// A uniform decision that has come to part lanes, because its arm holds nothing but a divergent jump.
    fn mask_from_scc(&mut self) -> Operand {
        self.push(s_cselect_b64, &[self.frame.condition], &[Operand::Integer(-1), NO_LANES]);
        self.frame.condition
    }

    fn add_lanes(&mut self, join: Join, block: usize, leaving: Option<(Operand, bool)>) {
        let (op, sources): (Op, &[Operand]) = match leaving {
            Some((mask, inverted)) => (if inverted { s_andn2_b64 } else { s_and_b64 }, &[EXEC, mask]),
            None => (s_mov_b64, &[EXEC]),
        };
        if join.first_sender == Some(block) {
            return self.set_mask(join, op, sources);
        }
        let temporary = self.frame.temporary;
        let lanes = if leaving.is_some() { temporary } else { EXEC };
        if leaving.is_some() {
            self.push(op, &[temporary], sources);
        }
        // Of `vcc` and the pair for conditions, one is free.
        let spare = if leaving.is_some_and(|(mask, _)| mask == Operand::VCC) {
            self.frame.condition
        } else {
            Operand::VCC
        };
        let earlier = self.fetch(join, spare);
        self.set_mask(join, s_or_b64, &[earlier, lanes]);
    }
}
