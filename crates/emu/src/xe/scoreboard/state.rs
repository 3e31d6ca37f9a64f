//! The instructions that a thread has issued and not waited for, and the rules for touching their registers.

use std::sync::Arc;

use smallvec::SmallVec;
use treepie_launch::FaultKind;
use treepie_xe_isa::{Distance, Opcode, Pipe};

use super::effects::{ACCUMULATOR, Effects, INTERLOCKED_COUNT, SharedOrder, Unit};
use super::latency::{FLAG_OR_ADDRESS, JUMP, LONGEST_QUEUE, Resource};
use crate::xe::{Outcome, each_lane};

/// The in-order pipes, each with the most instructions that can be unfinished in it.
const PIPES: [(Pipe, usize); 5] =
    [(Pipe::Integer, 10), (Pipe::Float, 10), (Pipe::Long, 12), (Pipe::Math, 18), (Pipe::Scalar, 10)];
/// The longest run of `dpas` instructions that can share the token of the last.
const LONGEST_CHAIN: usize = 64;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Scoreboard {
    /// Oldest first, as is `out_of_order`.
    pipes: [Vec<InFlight>; PIPES.len()],
    out_of_order: Vec<Holder>,
    shared_stores: SharedStores,
    /// The cycle in which each interlocked register is ready.
    interlocks: [u32; INTERLOCKED_COUNT],
    /// The cycle in which each resource is free.
    resources: [u32; Resource::COUNT],
    /// The cycle in which the next instruction can issue.
    now: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct InFlight {
    effects: Arc<Effects>,
    /// The cycle in which its result is ready.
    ready: u32,
}

/// A message or a `dpas`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Holder {
    flight: InFlight,
    token: Option<u8>,
    /// The cycle in which its sources are free, unless that has been waited for.
    reading: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum SharedStores {
    #[default]
    Finished,
    Unfenced,
    /// A fence follows them all, but has not been waited for.
    Fencing,
}

impl Scoreboard {
    pub fn has_unfenced_stores(&self) -> bool {
        self.shared_stores != SharedStores::Finished
    }

    pub fn issue(&mut self, effects: Arc<Effects>) -> Outcome {
        self.await_distance(effects.distance);
        self.await_tokens(&effects);
        self.check(&effects)?;
        for register in each_lane(effects.interlocked_reads.into()) {
            self.now = self.now.max(self.interlocks[register as usize]);
        }
        let (timing, mut start) = (effects.timing, self.now);
        if let Some((resource, busy)) = timing.occupies {
            let free = &mut self.resources[resource as usize];
            start = start.max(*free);
            *free = start + busy;
            // Messages wait in a queue. When that is full, or for anything else, the thread waits.
            let queued = if matches!(effects.unit, Unit::Message(_)) { LONGEST_QUEUE } else { 0 };
            self.now = self.now.max(start.saturating_sub(queued));
        }
        for register in each_lane(effects.interlocked_writes.into()) {
            let latency = if 1 << register == ACCUMULATOR { timing.result } else { FLAG_OR_ADDRESS };
            self.interlocks[register as usize] = start + latency;
        }
        self.now += timing.issue;
        self.shared_stores = match (effects.shared_order, self.shared_stores) {
            (SharedOrder::Store, _) => SharedStores::Unfenced,
            (SharedOrder::Fence, SharedStores::Unfenced) => SharedStores::Fencing,
            (_, unchanged) => unchanged,
        };
        self.record(InFlight { effects, ready: start + timing.result }, start + timing.sources)
    }

    /// A jump outlasts all that is in the pipes. Returns the offset of its branch, which was the last to enter.
    pub fn jump(&mut self) -> Option<u32> {
        let branch = self.pipes[0].last().map(|flight| flight.effects.pc);
        self.now += JUMP;
        self.await_distance(Some(Distance { pipe: Pipe::All, count: 1 }));
        branch
    }

    pub fn now(&self) -> u32 {
        self.now
    }

    /// Makes the present cycle 0, so that equal states compare equal.
    pub fn restart_clock(&mut self) {
        let now = std::mem::take(&mut self.now);
        let in_order = self.pipes.iter_mut().flatten().map(|flight| &mut flight.ready);
        let holders = self
            .out_of_order
            .iter_mut()
            .flat_map(|holder| holder.reading.iter_mut().chain([&mut holder.flight.ready]));
        for cycle in in_order.chain(holders).chain(&mut self.interlocks).chain(&mut self.resources) {
            *cycle = cycle.saturating_sub(now);
        }
    }

    fn await_distance(&mut self, distance: Option<Distance>) {
        let Some(Distance { pipe, count }) = distance else { return };
        for (flights, (own, _)) in self.pipes.iter_mut().zip(PIPES) {
            if pipe == own || pipe == Pipe::All {
                let finished = (flights.len() + 1).saturating_sub(count.into());
                self.now = flights.drain(..finished).fold(self.now, |now, flight| now.max(flight.ready));
            }
        }
    }

    fn await_tokens(&mut self, effects: &Effects) {
        if effects.awaits_sources | effects.awaits_results == 0 {
            return;
        }
        // A unit reads sources in order, and the systolic array also finishes in order.
        let (mut have_read, mut systolic_finished) = (SmallVec::<[Unit; 4]>::new(), false);
        for index in (0..self.out_of_order.len()).rev() {
            let holder = &mut self.out_of_order[index];
            let named = |tokens: u32| holder.token.is_some_and(|token| tokens >> token & 1 != 0);
            let (unit, systolic) = (holder.flight.effects.unit, holder.flight.effects.unit == Unit::Systolic);
            let finished = named(effects.awaits_results) || systolic && systolic_finished;
            systolic_finished |= systolic && finished;
            if finished || named(effects.awaits_sources) {
                have_read.push(unit);
            }
            if finished {
                let flight = self.out_of_order.remove(index).flight;
                self.now = self.now.max(flight.ready);
                if flight.effects.shared_order == SharedOrder::Fence
                    && self.shared_stores == SharedStores::Fencing
                {
                    self.shared_stores = SharedStores::Finished;
                }
            } else if have_read.contains(&unit) {
                self.now = self.now.max(holder.reading.take().unwrap_or(0));
            }
        }
    }

    fn check(&self, new: &Effects) -> Outcome {
        for (flights, (pipe, _)) in self.pipes.iter().zip(PIPES) {
            // A pipe keeps its own reads and writes in order, but does not forward results.
            let other_unit = new.unit != Unit::InOrder(pipe);
            for (age, flight) in flights.iter().rev().enumerate() {
                if let Some(hazard) = hazard(&flight.effects, new, true, other_unit, other_unit) {
                    return missing_wait(
                        hazard,
                        &flight.effects,
                        new,
                        &format!("{}@{}", pipe.name(), (age + 1).min(7)),
                    );
                }
            }
        }
        for holder in &self.out_of_order {
            let old = &holder.flight.effects;
            let ordered = old.unit == Unit::Systolic && new.unit == Unit::Systolic;
            let forwarded = ordered && holder.token.is_none();
            if let Some(hazard) =
                hazard(old, new, !forwarded, !ordered, old.unit != new.unit && holder.reading.is_some())
            {
                let wait = match (holder.token, hazard.1) {
                    (Some(token), Hazard::WriteAfterRead) => format!("${token}.src"),
                    (Some(token), _) => format!("${token}.dst"),
                    (None, _) => "a token".to_owned(),
                };
                return missing_wait(hazard, old, new, &wait);
            }
        }
        Ok(())
    }

    fn record(&mut self, flight: InFlight, sources_free: u32) -> Outcome {
        let (unit, token) = (flight.effects.unit, flight.effects.takes);
        match unit {
            Unit::None => {}
            Unit::InOrder(pipe) => {
                let index = PIPES.iter().position(|&(known, _)| known == pipe).expect("an in-order pipe");
                let flights = &mut self.pipes[index];
                if flights.len() == PIPES[index].1 {
                    self.now = self.now.max(flights.remove(0).ready);
                }
                flights.push(flight);
            }
            Unit::Systolic | Unit::Message(_) => {
                if self.out_of_order.iter().filter(|holder| holder.token.is_none()).count() > LONGEST_CHAIN {
                    return crate::xe::illegal("too many out-of-order instructions in a row take no token");
                }
                self.out_of_order.push(Holder { flight, token, reading: Some(sources_free) });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Hazard {
    ReadAfterWrite,
    WriteAfterWrite,
    WriteAfterRead,
}

/// A register on which `new` clashes with `old`, of the kinds that are asked about.
fn hazard(
    old: &Effects,
    new: &Effects,
    read_after_write: bool,
    write_after_write: bool,
    write_after_read: bool,
) -> Option<(u8, Hazard)> {
    [
        (read_after_write, &old.writes, &new.reads, Hazard::ReadAfterWrite),
        (write_after_write, &old.writes, &new.writes, Hazard::WriteAfterWrite),
        (write_after_read, &old.reads, &new.writes, Hazard::WriteAfterRead),
    ]
    .into_iter()
    .filter(|&(asked, ..)| asked)
    .find_map(|(_, before, after, kind)| Some((before.meets(after)?, kind)))
}

#[cold]
fn missing_wait((register, hazard): (u8, Hazard), old: &Effects, new: &Effects, wait: &str) -> Outcome {
    let (done, doing) = match hazard {
        Hazard::ReadAfterWrite => ("read", "writing"),
        Hazard::WriteAfterWrite => ("written", "writing"),
        Hazard::WriteAfterRead => ("written", "reading"),
    };
    let opcode = Opcode::name(old.opcode);
    let side = if old.pc < new.pc { "before" } else { "after" };
    let distance = old.pc.abs_diff(new.pc);
    let what = format!(
        "r{register} is {done} while the `{opcode}` {distance:#x} bytes {side} may still be {doing} it"
    );
    Err(FaultKind::MissingWait(format!("{what}; it needs {wait}")).into())
}
