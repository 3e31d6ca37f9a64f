//! Hides latency: top-down list scheduling that starts loads early and fills stalls, within the register limits.

use super::{Dependencies, permute};
use crate::pressure::Meter;
use crate::{Counts, Inst, Liveness, Machine, Op, Program, Values};

/// How far ahead in the old order a slow instruction is looked for.
const LOAD_WINDOW: usize = 64;
/// How far ahead anything else is looked for.
const STALL_WINDOW: usize = 12;
/// The latency from which an instruction is worth starting as early as it can.
const SLOW: u32 = 24;
const ISSUE_CYCLES: u32 = 2;

pub fn schedule_for_latency<M: Machine>(program: &mut Program<M>, liveness: &Liveness, limits: Counts) {
    let Program { blocks, values, .. } = program;
    let mut dependencies = Dependencies::new(values);
    let mut meter = Meter::new(values);
    let mut readers = vec![Readers::default(); values.count()];
    for (block, live_out) in blocks.iter_mut().zip(&liveness.live_out) {
        let range = block.body();
        if range.len() < 3 {
            continue;
        }
        let (body, tail) = (&block.insts[range.clone()], &block.insts[range.end..]);
        dependencies.enter(body, values);
        meter.peak(tail.iter(), live_out);
        let mut demand = vec![Counts::default(); body.len()];
        for (at, inst) in body.iter().enumerate().rev() {
            for value in values.all(&inst.sources) {
                let Readers { waiting, last } = &mut readers[value.index()];
                // A value that outlives the body has a reader that never comes.
                *waiting += 1 + u32::from(*waiting == 0 && meter.is_live(value));
                *last = at.max(*last as usize) as u32;
            }
            demand[at] = meter.step(inst);
        }
        let latency = body.iter().map(latency).collect();
        let mut list =
            List { body, dependencies: &dependencies, limits, demand, latency, done: vec![None; body.len()] };
        let mut order = list.order(values, &mut readers);
        body.iter()
            .flat_map(|inst| values.all(&inst.sources))
            .for_each(|value| readers[value.index()] = Readers::default());
        permute(&mut block.insts[range], &mut order);
    }
}

fn latency<M: Machine>(inst: &Inst<M>) -> u32 {
    match &inst.op {
        Op::Machine(op) => op.latency(),
        _ => ISSUE_CYCLES,
    }
}

/// The instructions of a block's body that read a value.
#[derive(Clone, Copy, Default)]
struct Readers {
    /// How many have yet to be scheduled.
    waiting: u32,
    /// The position of the last in the old order.
    last: u32,
}

struct List<'a, M> {
    body: &'a [Inst<M>],
    dependencies: &'a Dependencies,
    limits: Counts,
    /// At most the demand at each instruction that has yet to be scheduled, given what has overtaken it.
    demand: Vec<Counts>,
    latency: Vec<u32>,
    /// The cycle at which each scheduled instruction's results are ready.
    done: Vec<Option<u32>>,
}

impl<M: Machine> List<'_, M> {
    fn order(&mut self, values: &Values, readers: &mut [Readers]) -> Vec<usize> {
        let count = self.body.len();
        let urgent = self.urgent();
        let mut order = Vec::with_capacity(count);
        let (mut oldest, mut first_urgent, mut now) = (0, 0, 0);
        while oldest < count {
            let can_start =
                |at: &usize| self.start(*at).is_some_and(|start| start <= now) && self.fits(oldest, *at);
            first_urgent += urgent[first_urgent..].iter().take_while(|&&at| self.done[at].is_some()).count();
            let ahead = urgent[first_urgent..].iter().copied().take_while(|&at| at < oldest + LOAD_WINDOW);
            let chosen = (ahead.take(STALL_WINDOW).chain(oldest..count.min(oldest + STALL_WINDOW)))
                .find(can_start)
                .unwrap_or(oldest);
            now = now.max(self.start(chosen).expect("the chosen instruction is ready"));
            self.done[chosen] = Some(now + self.latency[chosen]);
            now += ISSUE_CYCLES;
            for result in &self.body[chosen].results {
                let Some(bank) = result.file().map(M::bank) else { continue };
                self.demand[oldest..chosen].iter_mut().for_each(|demand| demand[bank] += result.len() as u32);
            }
            // What has now been read for the last time is dead at the instructions that its readers overtook.
            for value in values.all(&self.body[chosen].sources) {
                let Readers { waiting, last } = &mut readers[value.index()];
                *waiting -= 1;
                let freed = self.demand.iter_mut().take(*last as usize).skip(oldest);
                if *waiting == 0 && oldest < *last as usize {
                    freed.for_each(|demand| {
                        demand[M::bank(value.file())] = demand[M::bank(value.file())].saturating_sub(1)
                    });
                }
            }
            order.push(chosen);
            oldest += self.done[oldest..].iter().take_while(|done| done.is_some()).count();
        }
        order
    }

    /// The slow instructions, and the last few steps that compute their operands.
    fn urgent(&self) -> Vec<usize> {
        const STEPS: u8 = 5;
        let mut reach = vec![0u8; self.body.len()];
        for at in (0..self.body.len()).rev() {
            if self.latency[at] >= SLOW && !self.body[at].results.is_empty() {
                reach[at] = STEPS;
            }
            for edge in self.dependencies.of(at).iter().filter(|edge| edge.data) {
                reach[edge.on as usize] = reach[edge.on as usize].max(reach[at].saturating_sub(1));
            }
        }
        (0..self.body.len()).filter(|&at| reach[at] > 0).collect()
    }

    /// The cycle from which an unscheduled instruction would not stall, once all that it follows is scheduled.
    #[inline]
    fn start(&self, at: usize) -> Option<u32> {
        if self.done[at].is_some() {
            return None;
        }
        self.dependencies.of(at).iter().try_fold(0, |start, edge| {
            self.done[edge.on as usize].map(|done| if edge.data { start.max(done) } else { start })
        })
    }

    /// Whether there is room for the results of `at` at every instruction that it would overtake.
    fn fits(&self, oldest: usize, at: usize) -> bool {
        let results = &self.body[at].results;
        results.iter().filter_map(|result| result.file().map(M::bank)).all(|bank| {
            let in_bank = results.iter().filter(|result| result.file().map(M::bank) == Some(bank));
            let room = self.limits[bank].saturating_sub(in_bank.map(|result| result.len() as u32).sum());
            (oldest..at).all(|passed| self.done[passed].is_some() || self.demand[passed][bank] <= room)
        })
    }
}
