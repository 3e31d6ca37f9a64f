//! How many registers of each bank the allocator needs.

use crate::{Counts, Inst, Liveness, Machine, Program, Value, Values};

pub struct Pressure {
    pub blocks: Vec<Counts>,
    pub peak: Counts,
}

impl Pressure {
    pub fn new<M: Machine>(program: &Program<M>, liveness: &Liveness) -> Self {
        let mut meter = Meter::new(&program.values);
        let blocks: Vec<Counts> = (program.blocks.iter().zip(&liveness.live_out))
            .map(|(block, live_out)| meter.peak(block.insts.iter(), live_out))
            .collect();
        Self { peak: blocks.iter().copied().fold(Counts::default(), Counts::max), blocks }
    }
}

/// Counts the live values while stepping backward through a block.
pub(crate) struct Meter<'a> {
    values: &'a Values,
    /// A value is live if it has the current walk's number.
    live_in_walk: Vec<u32>,
    walk: u32,
    pub live: Counts,
}

impl<'a> Meter<'a> {
    pub fn new(values: &'a Values) -> Self {
        Self { values, live_in_walk: vec![0; values.count()], walk: 0, live: Counts::default() }
    }

    pub fn start<M: Machine>(&mut self, live_out: &[Value]) {
        self.walk += 1;
        self.revive::<M>(Counts::default(), live_out.iter().copied());
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.live_in_walk[value.index()] == self.walk
    }

    /// Steps over an instruction and gives its demand.
    #[inline]
    pub fn step<M: Machine>(&mut self, inst: &Inst<M>) -> Counts {
        let (values, walk, marks) = (self.values, self.walk, &mut self.live_in_walk[..]);
        let (live, after) = values.all(&inst.results).fold((self.live, self.live), |(live, after), value| {
            let (bank, is_used) = (M::bank(value.file()), std::mem::take(&mut marks[value.index()]) == walk);
            (live.plus(bank, -i32::from(is_used)), after.plus(bank, i32::from(!is_used)))
        });
        let mut during = self.revive::<M>(live, values.all(&inst.sources));
        for result in inst.results.iter().filter(|_| !inst.has_free_result()) {
            if let Some(bank) = result.file().map(M::bank).filter(|&bank| inst.results_stand_apart(bank)) {
                during = during.plus(bank, result.len() as i32);
            }
        }
        during.max(after)
    }

    pub fn peak<'i, M: Machine + 'i>(
        &mut self,
        insts: impl DoubleEndedIterator<Item = &'i Inst<M>>,
        live_out: &[Value],
    ) -> Counts {
        self.start::<M>(live_out);
        insts.rev().fold(self.live, |peak, inst| peak.max(self.step(inst)))
    }

    /// Makes values live beside those that `live` counts, and gives the new count.
    #[inline(always)]
    fn revive<M: Machine>(&mut self, live: Counts, values: impl Iterator<Item = Value>) -> Counts {
        let (walk, marks) = (self.walk, &mut self.live_in_walk[..]);
        self.live = values.fold(live, |live, value| {
            let was_dead = std::mem::replace(&mut marks[value.index()], walk) != walk;
            live.plus(M::bank(value.file()), was_dead.into())
        });
        self.live
    }
}
