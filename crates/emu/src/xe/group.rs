//! Runs one work-group: its threads take turns, and meet at barriers.

use std::collections::VecDeque;
use std::mem;

use treepie_launch::{Counters, Fault, FaultKind, Group, GroupRunner, Memory, SharedMemory, SourceLine};

use super::block::{Action, Block, Translation, decode_at};
use super::dispatch::{Dispatch, Payload};
use super::message::{self, Memories};
use super::registers::TIMESTAMP;
use super::scoreboard::Transitions;
use super::thread::Thread;
use super::{Outcome, Stop, alu, blame, flow, illegal, vector};
use crate::port::{Global, Strides};
use crate::profile::{Ledger, Tally};
use crate::races::Races;

/// The instructions after which a thread gives way, in case it spins on what another must write.
const TURN: u64 = 1 << 16;

/// Runs work-groups one after another on one host thread.
pub struct Runner<'a> {
    translation: Translation,
    /// Threads that are not in use.
    idle: Vec<Thread>,
    /// Threads that have started and not ended, in the order of their next turns.
    live: VecDeque<Thread>,
    context: Context<'a>,
}

/// What the threads of a group share.
struct Context<'a> {
    dispatch: &'a Dispatch<'a>,
    memory: Memory,
    shared: SharedMemory,
    races: Option<Races>,
    strides: Strides,
    payload: Payload,
    private_base: Option<u64>,
    group: Group,
    barrier: Barrier,
    /// The fault of the first load that ran past the end of a buffer, in case what it read is used.
    owed: Option<Box<Fault>>,
    counters: Counters,
    tally: Option<Tally<'a>>,
}

#[derive(Default)]
struct Barrier {
    threads: u32,
    /// How often all threads have signalled.
    completed: u64,
    /// The threads that have signalled since.
    arrived: u32,
    /// Those of them whose stores to shared memory may be under way, as a set of bits.
    unfenced: u64,
}

/// Why a thread's turn is over.
enum Pause {
    Preempted,
    /// It waits at the `sync.bar` with this offset.
    Waiting(u32),
    Ended,
}

/// A fault, with the offset of its instruction.
type Failure = (u32, Box<Stop>);

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, memory: Memory, ledger: Option<&'a Ledger>) -> Self {
        let context = Context {
            dispatch,
            memory,
            shared: SharedMemory::for_launch(dispatch.shared_bytes, dispatch.launch, dispatch.lanes()),
            races: dispatch.launch.options.check_global_races.then(Races::default),
            strides: Strides::default(),
            payload: Payload::default(),
            private_base: None,
            group: Group::default(),
            barrier: Barrier::default(),
            owed: None,
            counters: Counters::default(),
            tally: ledger.map(Tally::new),
        };
        let spare = if ledger.is_none() { dispatch.kernel.take_translation() } else { None };
        let translation = spare.unwrap_or_else(|| Translation::new(ledger.is_some()));
        Self { translation, idle: Vec::new(), live: VecDeque::new(), context }
    }

    fn start(&mut self, number: u32, group: &Group) -> Thread {
        let dispatch = self.context.dispatch;
        let new = || Thread::new(dispatch.kernel.resources, dispatch.kernel.metadata().scratch_size);
        let mut thread = self.idle.pop().unwrap_or_else(new);
        dispatch.start(&mut thread, number, group, &self.context.payload);
        thread
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        if self.context.tally.is_none() {
            let translation = mem::replace(&mut self.translation, Translation::new(false));
            self.context.dispatch.kernel.keep_translation(translation);
        }
    }
}

impl GroupRunner for Runner<'_> {
    fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>> {
        self.context.prepare(group)?;
        let mut unstarted = 0..self.context.barrier.threads;
        // The turns in a row in which nothing happened.
        let mut stalled = 0;
        while let Some(mut thread) =
            unstarted.next().map(|number| self.start(number, group)).or_else(|| self.live.pop_front())
        {
            let before = self.context.counters.executed_instructions;
            let pause = self.context.take_turn(&mut thread, &mut self.translation);
            stalled = if self.context.counters.executed_instructions == before { stalled + 1 } else { 0 };
            match pause.map_err(|failure| self.context.fault(&thread, failure))? {
                Pause::Ended => self.idle.push(thread),
                Pause::Waiting(pc) if stalled > self.live.len() => {
                    return Err(self.context.fault(&thread, (pc, FaultKind::BarrierDivergence.into())));
                }
                Pause::Waiting(_) | Pause::Preempted => self.live.push_back(thread),
            }
            self.translation.limit_memory(self.live.iter_mut().map(|thread| &mut thread.scoreboard));
        }
        Ok(self.context.counters)
    }
}

impl Context<'_> {
    fn prepare(&mut self, group: &Group) -> Result<(), Box<Fault>> {
        let dispatch = self.dispatch;
        if self.private_base.is_none() && dispatch.private_bytes_per_thread() != 0 {
            let threads = dispatch.launch.grid.local_items().div_ceil(dispatch.lanes().into());
            let buffer =
                self.memory.allocate("private memory", threads * dispatch.private_bytes_per_thread());
            let name = &dispatch.kernel.metadata().signature.name;
            let buffer = buffer.map_err(|error| Fault::new(FaultKind::Illegal(error.to_string()), name))?;
            self.private_base = Some(buffer.address());
            if let Some(races) = &mut self.races {
                races.private = buffer.address()..buffer.address() + buffer.size();
            }
        }
        if self.payload.group_size != group.size {
            self.payload = dispatch.payload(group, self.private_base.unwrap_or(0));
        }
        self.shared.reset();
        self.races.iter_mut().for_each(|races| races.start_group(group));
        self.barrier = Barrier { threads: dispatch.threads(group), ..Barrier::default() };
        (self.group, self.owed, self.counters) = (*group, None, Counters::default());
        Ok(())
    }

    fn take_turn(&mut self, thread: &mut Thread, translation: &mut Translation) -> Result<Pause, Failure> {
        let options = &self.dispatch.launch.options;
        let turn_ends = self.counters.executed_instructions + TURN;
        self.races.iter_mut().for_each(|races| races.switch_to(thread.number));
        if self.owed.is_some() {
            thread.follow_undefined();
        }
        while self.counters.executed_instructions < turn_ends {
            let pc = thread.pc;
            let (block, transitions) = translation.block(&self.dispatch.kernel.image.code, thread, options);
            if block.waits_for_barrier && thread.signals > self.barrier.completed {
                return Ok(Pause::Waiting(pc));
            }
            self.counters.executed_instructions += u64::from(block.instructions);
            if self.counters.executed_instructions > options.step_limit {
                return Err((pc, FaultKind::StepLimit(options.step_limit).into()));
            }
            self.counters.memory_messages += u64::from(block.messages);
            let transition = block.schedule.follow(transitions, thread)?;
            self.counters.estimated_cycles += u64::from(transition.cycles);
            if let Some(tally) = &mut self.tally {
                tally.charge(transitions.charges(transition), thread.dispatched, thread.registers.active());
            }
            (thread.pc, thread.jumped) = (block.end, false);
            if self.execute(block, thread, transitions)? {
                return Ok(Pause::Ended);
            }
        }
        Ok(Pause::Preempted)
    }

    /// Returns whether the thread has ended.
    fn execute(
        &mut self,
        block: &Block,
        thread: &mut Thread,
        transitions: &Transitions,
    ) -> Result<bool, Failure> {
        let options = &self.dispatch.launch.options;
        for part in &block.parts {
            vector::run(&block.steps[part.steps.clone()], &mut thread.registers);
            let done = match &part.action {
                Action::None => Ok(()),
                Action::Compute(inst) => alu::execute(thread, inst, options.disturb_math),
                Action::ReadClock => {
                    thread.registers.set(TIMESTAMP, 8, self.counters.estimated_cycles);
                    Ok(())
                }
                Action::Multiply(inst, shape) => alu::multiply_matrices(thread, inst, *shape),
                Action::Transfer(transfer) => {
                    if let Some(tally) = &mut self.tally {
                        transfer.note(tally.at(part.pc.into()), thread);
                    }
                    transfer.execute(thread, part.pc, self.memories())
                }
                Action::Fence { result, shared } => {
                    thread.set_defined(result.clone(), true);
                    thread.fenced |= shared;
                    Ok(())
                }
                Action::Signal { payload } => {
                    self.signal(thread, *payload, transitions.state(thread.scoreboard).has_unfenced_stores())
                }
                Action::Wait if mem::take(&mut thread.owes_wait) => Ok(()),
                Action::Wait => illegal("a wait for a barrier that the thread has not signalled"),
                Action::Branch(inst, branch) => flow::branch(thread, inst, *branch, part.pc).map(|splits| {
                    if let Some(tally) = &mut self.tally {
                        tally.at(part.pc.into()).divergent += u64::from(splits);
                    }
                }),
                Action::End => return end(thread).map(|()| true).map_err(|stop| (part.pc, stop)),
                Action::Fail(stop) => Err(stop.clone()),
            };
            done.map_err(|stop| (part.pc, stop))?;
            if let Some(stop) = thread.owed.take().filter(|_| self.owed.is_none()) {
                self.owed = Some(self.fault(thread, (part.pc, stop)));
                self.shared.follow_undefined();
                let rest = block.rest(&self.dispatch.kernel.image.code, part.pc, thread, options);
                return rest.map_or(Ok(false), |rest| self.execute(&rest, thread, transitions));
            }
        }
        Ok(false)
    }

    fn memories(&mut self) -> Memories<'_> {
        Memories {
            global: Global::new(&self.memory, self.races.as_mut()),
            shared: &mut self.shared,
            indirect: &self.payload.indirect,
            strides: &mut self.strides,
        }
    }

    fn signal(&mut self, thread: &mut Thread, payload: usize, unfenced: bool) -> Outcome {
        if self.dispatch.kernel.metadata().env.barrier_count == 0 {
            return illegal("a barrier in a kernel whose `barrier_count` is 0");
        }
        message::check_barrier(thread, payload, self.barrier.threads)?;
        let absent = thread.dispatched & !thread.registers.active();
        if absent != 0 {
            return Err(blame(absent.trailing_zeros(), FaultKind::BarrierDivergence));
        }
        if mem::replace(&mut thread.owes_wait, true) {
            return illegal("a barrier is signalled twice with no wait between");
        }
        thread.signals += 1;
        thread.fenced = false;
        let barrier = &mut self.barrier;
        barrier.arrived += 1;
        barrier.unfenced |= u64::from(unfenced) << thread.number;
        if barrier.arrived == barrier.threads {
            self.races.iter_mut().for_each(Races::barrier);
            match barrier.unfenced {
                0 => self.shared.barrier(),
                unfenced => self.shared.barrier_without_fence(unfenced),
            }
            *barrier =
                Barrier { threads: barrier.threads, completed: barrier.completed + 1, ..Barrier::default() };
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, thread: &Thread, (pc, stop): Failure) -> Box<Fault> {
        if let (Some(owed), FaultKind::Undefined(_)) = (&self.owed, &stop.kind) {
            return owed.clone();
        }
        let (kernel, image) = (self.dispatch.kernel, &self.dispatch.kernel.image);
        let inst = decode_at(&image.code, pc).ok();
        let lane = match stop.lane {
            Some(lane) => lane + inst.map_or(0, |inst| inst.channel_offset.into()),
            None => thread.registers.active().trailing_zeros(),
        };
        let lane = if thread.dispatched.unbounded_shr(lane) & 1 != 0 { lane } else { 0 };
        let (holder, offset) = image.place(pc);
        Box::new(Fault {
            work_item: Some(self.group.global_id(thread.number * self.dispatch.lanes() + lane)),
            offset: Some(offset.into()),
            instruction: inst.map(|inst| inst.to_string().split_whitespace().collect::<Vec<_>>().join(" ")),
            source: holder.lines.find(offset).map(|(file, line)| SourceLine { file: file.into(), line }),
            ..Fault::new(stop.kind, &kernel.metadata().signature.name)
        })
    }
}

fn end(thread: &Thread) -> Outcome {
    match thread.flow.parked_lanes() {
        0 => Ok(()),
        lanes => {
            let why = "the thread ends while this work-item still waits to rejoin it";
            Err(blame(lanes.trailing_zeros(), FaultKind::Illegal(why.into())))
        }
    }
}
