//! Checks that code waits for what it uses, and estimates its cycles.
//!
//! The emulator computes every result at once. Beside that, a [`Scoreboard`] follows which
//! instructions hardware could still be working on, and faults when one of their registers is
//! touched too soon.

mod effects;
mod latency;
mod state;

use std::sync::Arc;

use treepie_xe_isa::{Inst, Resources};

use super::thread::Thread;
use super::{Outcome, Stop};
use crate::transitions::{self, Charge, StateId, Transition};
use effects::{Effects, Reach};
use state::Scoreboard;

pub type Transitions = transitions::Transitions<Scoreboard, Cause>;

/// The instructions of a block, as the scoreboard sees them.
#[derive(Default)]
pub struct Schedule {
    effects: Vec<Arc<Effects>>,
    /// The first instruction, if it has an indirect operand. No other has.
    indirect: Option<Inst>,
    /// The last two ways through the block, unless they depend on an address.
    recent: [Option<((StateId, bool), Transition)>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cause {
    /// The block's offset and its number of instructions.
    block: (u32, u32),
    jumped: bool,
    reach: Option<Reach>,
}

type Followed<T> = Result<T, (u32, Box<Stop>)>;

impl Schedule {
    pub fn push(&mut self, pc: u32, inst: &Inst, is_indirect: bool, resources: Resources) -> Outcome {
        self.effects.push(Arc::new(Effects::of(pc, inst, resources)?));
        if is_indirect {
            self.indirect = Some(*inst);
        }
        Ok(())
    }

    pub fn forget(&mut self) {
        self.recent = [None; 2];
    }

    /// Takes the scoreboard of `thread` through the block, which is at its `pc`.
    #[inline]
    pub fn follow(&mut self, transitions: &mut Transitions, thread: &mut Thread) -> Followed<Transition> {
        let transition = match self.recent {
            [Some((way, transition)), _] | [_, Some((way, transition))]
                if way == (thread.scoreboard, thread.jumped) =>
            {
                transition
            }
            _ => self.look_up(transitions, thread)?,
        };
        thread.scoreboard = transition.to;
        Ok(transition)
    }

    fn look_up(&mut self, transitions: &mut Transitions, thread: &Thread) -> Followed<Transition> {
        let reach = self.indirect.as_ref().map(|inst| Reach::of(inst, thread));
        let reach = reach.transpose().map_err(|stop| (thread.pc, stop))?;
        let cause = Cause { block: (thread.pc, self.effects.len() as u32), jumped: thread.jumped, reach };
        let transition = transitions
            .follow(thread.scoreboard, cause, |state, charges| self.issue(state, cause, charges))?;
        if reach.is_none() {
            self.recent = [Some(((thread.scoreboard, thread.jumped), transition)), self.recent[0]];
        }
        Ok(transition)
    }

    fn issue(&self, state: &mut Scoreboard, cause: Cause, charges: &mut Vec<Charge>) -> Followed<()> {
        if cause.jumped {
            let branch = state.jump().unwrap_or(cause.block.0);
            charges.push(Charge { address: branch.into(), cycles: state.now(), executions: 0, lanes: 0 });
        }
        for (index, effects) in self.effects.iter().enumerate() {
            let reaching = cause.reach.filter(|_| index == 0).map(|reach| Arc::new(effects.reaching(reach)));
            let before = state.now();
            state.issue(reaching.unwrap_or_else(|| effects.clone())).map_err(|stop| (effects.pc, stop))?;
            let cycles = state.now() - before;
            charges.push(Charge { address: effects.pc.into(), cycles, executions: 1, lanes: effects.lanes });
        }
        state.restart_clock();
        Ok(())
    }
}
