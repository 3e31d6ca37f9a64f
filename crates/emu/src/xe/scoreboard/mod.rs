//! Checks that code waits for what it uses, and estimates its cycles.
//!
//! The emulator computes every result at once. Beside that, a [`Scoreboard`] follows which
//! instructions hardware could still be working on, and faults when one of their registers is
//! touched too soon. It depends on the path that a thread takes and not on its data, so the outcome
//! for a block and a state is worked out once, and from then on costs one comparison.

mod effects;
mod latency;
mod state;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use treepie_xe_isa::{Inst, Resources};

use super::thread::Thread;
use super::{Outcome, Stop};
use effects::{Effects, Reach};
use state::Scoreboard;

/// With more transitions than this, all are forgotten.
const MOST_TRANSITIONS: usize = 1 << 16;

/// A state of the scoreboard, as [`Transitions`] numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateId(u32);

impl StateId {
    /// Nothing is in flight.
    pub const IDLE: Self = Self(0);
}

/// The instructions of a block, as the scoreboard sees them.
#[derive(Default)]
pub struct Schedule {
    effects: Vec<Arc<Effects>>,
    /// The first instruction, if it has an indirect operand. No other has.
    indirect: Option<Inst>,
    /// The last two ways through the block, unless they depend on an address.
    recent: [Option<(Cause, Transition)>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cause {
    from: StateId,
    /// The block's offset and its number of instructions.
    block: (u32, u32),
    jumped: bool,
}

#[derive(Clone, Copy)]
struct Transition {
    to: StateId,
    cycles: u32,
}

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
}

/// The states and transitions met so far.
pub struct Transitions {
    states: Vec<Arc<Scoreboard>>,
    ids: FxHashMap<Arc<Scoreboard>, StateId>,
    known: FxHashMap<(Cause, Option<Reach>), Transition>,
}

impl Default for Transitions {
    fn default() -> Self {
        let mut transitions =
            Self { states: Vec::new(), ids: FxHashMap::default(), known: FxHashMap::default() };
        transitions.intern(Arc::default());
        transitions
    }
}

impl Transitions {
    /// Takes the scoreboard of `thread` through the block at its `pc`, and returns the cycles.
    #[inline]
    pub fn follow(&mut self, schedule: &mut Schedule, thread: &mut Thread) -> Result<u32, (u32, Box<Stop>)> {
        let block = (thread.pc, schedule.effects.len() as u32);
        let cause = Cause { from: thread.scoreboard, block, jumped: thread.jumped };
        let transition = match schedule.recent {
            [Some((recent, transition)), _] | [_, Some((recent, transition))] if recent == cause => {
                transition
            }
            _ => self.look_up(schedule, cause, thread)?,
        };
        thread.scoreboard = transition.to;
        Ok(transition.cycles)
    }

    fn look_up(
        &mut self,
        schedule: &mut Schedule,
        cause: Cause,
        thread: &Thread,
    ) -> Result<Transition, (u32, Box<Stop>)> {
        let reach = schedule.indirect.as_ref().map(|inst| Reach::of(inst, thread));
        let reach = reach.transpose().map_err(|stop| (thread.pc, stop))?;
        let transition = match self.known.get(&(cause, reach)) {
            Some(&transition) => transition,
            None => self.work_out(schedule, cause, reach)?,
        };
        if reach.is_none() {
            schedule.recent = [Some((cause, transition)), schedule.recent[0]];
        }
        Ok(transition)
    }

    #[cold]
    fn work_out(
        &mut self,
        schedule: &Schedule,
        cause: Cause,
        reach: Option<Reach>,
    ) -> Result<Transition, (u32, Box<Stop>)> {
        let mut state = Scoreboard::clone(&self.states[cause.from.0 as usize]);
        if cause.jumped {
            state.jump();
        }
        for (index, effects) in schedule.effects.iter().enumerate() {
            let reaching = reach.filter(|_| index == 0).map(|reach| Arc::new(effects.reaching(reach)));
            state.issue(reaching.unwrap_or_else(|| effects.clone())).map_err(|stop| (effects.pc, stop))?;
        }
        let cycles = state.restart_clock();
        let transition = Transition { to: self.intern(Arc::new(state)), cycles };
        self.known.insert((cause, reach), transition);
        Ok(transition)
    }

    fn intern(&mut self, state: Arc<Scoreboard>) -> StateId {
        *self.ids.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            StateId(self.states.len() as u32 - 1)
        })
    }

    /// Whether a store to shared memory has no finished fence after it.
    pub fn has_unfenced_stores(&self, state: StateId) -> bool {
        self.states[state.0 as usize].has_unfenced_stores()
    }

    pub fn is_full(&self) -> bool {
        self.known.len() > MOST_TRANSITIONS
    }

    /// Forgets everything but the states in `live`, which get new numbers.
    pub fn keep_only<'a>(&mut self, live: impl Iterator<Item = &'a mut StateId>) {
        let old = std::mem::take(self);
        for id in live {
            *id = self.intern(old.states[id.0 as usize].clone());
        }
    }
}
