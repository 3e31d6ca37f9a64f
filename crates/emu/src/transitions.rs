//! Remembers what a block of code does to the instructions that a subgroup has in flight.
//!
//! That depends on the subgroup's path and not on its data. So waits are checked and cycles counted once
//! for each block and state, and from then on both cost a look-up.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// Blocks may overlap, so their length is bounded to keep the total near the size of the code.
pub const LONGEST_BLOCK: usize = 512;
/// With more transitions than this, all are forgotten.
const MOST_TRANSITIONS: usize = 1 << 16;

/// A state, as [`Transitions`] numbers them. The default has nothing in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StateId(u32);

#[derive(Clone, Copy)]
pub struct Transition {
    pub to: StateId,
    pub cycles: u32,
    index: u32,
}

/// One instruction's share of a transition.
#[derive(Clone, Copy)]
pub struct Charge {
    pub address: u64,
    pub cycles: u32,
    /// 0 for what a jump adds to a branch that is counted already.
    pub executions: u32,
    /// The lanes that it covers, if they are known from the code alone.
    pub lanes: u32,
}

/// The states and transitions met so far. A `Cause` names a block, and all else that its effect depends on.
pub struct Transitions<State, Cause> {
    states: Vec<Arc<State>>,
    ids: FxHashMap<Arc<State>, StateId>,
    known: FxHashMap<(StateId, Cause), Transition>,
    /// Those of each transition, if a profile wants them.
    charges: Option<Vec<Vec<Charge>>>,
}

impl<State: Clone + Default + Eq + Hash, Cause: Copy + Eq + Hash> Transitions<State, Cause> {
    pub fn new(keep_charges: bool) -> Self {
        let (ids, known, charges) = (FxHashMap::default(), FxHashMap::default(), keep_charges.then(Vec::new));
        let mut transitions = Self { states: Vec::new(), ids, known, charges };
        transitions.intern(Arc::default());
        transitions
    }

    /// The first time, `advance` takes the state through the block and lists what each instruction costs.
    #[inline]
    pub fn follow<Error>(
        &mut self,
        from: StateId,
        cause: Cause,
        advance: impl FnOnce(&mut State, &mut Vec<Charge>) -> Result<(), Error>,
    ) -> Result<Transition, Error> {
        match self.known.get(&(from, cause)) {
            Some(&transition) => Ok(transition),
            None => self.work_out(from, cause, advance),
        }
    }

    #[cold]
    fn work_out<Error>(
        &mut self,
        from: StateId,
        cause: Cause,
        advance: impl FnOnce(&mut State, &mut Vec<Charge>) -> Result<(), Error>,
    ) -> Result<Transition, Error> {
        let (mut state, mut charges) = (self.state(from).clone(), Vec::new());
        advance(&mut state, &mut charges)?;
        let cycles = charges.iter().map(|charge| charge.cycles).sum();
        let transition =
            Transition { to: self.intern(Arc::new(state)), cycles, index: self.known.len() as u32 };
        self.known.insert((from, cause), transition);
        if let Some(kept) = &mut self.charges {
            kept.push(charges);
        }
        Ok(transition)
    }

    fn intern(&mut self, state: Arc<State>) -> StateId {
        *self.ids.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            StateId(self.states.len() as u32 - 1)
        })
    }

    pub fn state(&self, id: StateId) -> &State {
        &self.states[id.0 as usize]
    }

    pub fn charges(&self, transition: Transition) -> &[Charge] {
        self.charges.as_ref().map_or(&[], |charges| &charges[transition.index as usize])
    }

    /// If there are too many transitions, forgets all but the states in `live`, which get new numbers.
    /// Returns whether it did.
    pub fn limit_memory<'a>(&mut self, live: impl Iterator<Item = &'a mut StateId>) -> bool {
        let is_full = self.known.len() > MOST_TRANSITIONS;
        if is_full {
            let old = std::mem::replace(self, Self::new(self.charges.is_some()));
            live.for_each(|id| *id = self.intern(old.states[id.0 as usize].clone()));
        }
        is_full
    }
}
