//! Runs the waves of a work-group in turn, from barrier to barrier, and checks each step's hazards.

use treepie_gcn_isa::check::{LONGEST_WAIT, missing_wait_states};
use treepie_gcn_isa::{Encoding, Instruction, Unit, WAVE, Wait};
use treepie_launch::{Counters, Fault, FaultKind, Group, GroupRunner, SharedMemory, SourceLine};

use super::dispatch::Dispatch;
use super::memory::Memories;
use super::scalar::{self, Flow};
use super::step::{Action, Step};
use super::vector::{Alu, with_index};
use super::wave::{Mode, Wave};
use super::{Stop, undefined};

/// The steps after which another wave gets its turn, so that one that spins cannot starve it.
const TURN: u64 = 1 << 14;
/// The cycles from issue to result, when the caches hit.
const VECTOR_MEMORY_LATENCY: u64 = 190;
const SHARED_LATENCY: u64 = 64;
const SCALAR_MEMORY_LATENCY: u64 = 40;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Runner<'a> {
    dispatch: &'a Dispatch<'a>,
    waves: Vec<Wave>,
    shared: SharedMemory,
    alu: Alu,
    counters: Counters,
    /// The fault of the first load that ran past the end of a buffer, in case what it read is used.
    owed: Option<Box<Fault>>,
}

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>) -> Self {
        let options = &dispatch.launch.options;
        let shared = SharedMemory::new(dispatch.shared_bytes, options);
        Self {
            dispatch,
            waves: Vec::new(),
            shared,
            alu: Alu::new(options.disturb_math),
            counters: Counters::default(),
            owed: None,
        }
    }

    fn fault(&self, group: &Group, wave: usize, stop: Stop) -> Box<Fault> {
        if let (Some(owed), FaultKind::Undefined(_)) = (&self.owed, &*stop.kind) {
            return owed.clone();
        }
        let (kernel, wave) = (self.dispatch.kernel, &self.waves[wave]);
        let lane = stop.lane.unwrap_or((wave.exec() & wave.present).trailing_zeros() as usize % WAVE);
        let step = kernel.image.steps(wave.function).get(wave.step);
        let text = step
            .filter(|step| !matches!(step.action, Action::Unknown))
            .map(|step| step.instruction.to_string());
        let callee =
            (wave.function != kernel.function).then(|| &kernel.image.functions[wave.function].source.name);
        let source =
            step.filter(|_| callee.is_none()).and_then(|step| kernel.metadata.lines.find(step.offset));
        Box::new(Fault {
            source: source.map(|(file, line)| SourceLine { file: file.into(), line }),
            work_item: Some(
                group.global_id((wave.number * WAVE as u32 + lane as u32).min(group.items() - 1)),
            ),
            offset: step.map(|step| step.offset.into()),
            instruction: text.map(|text| callee.map_or(text.clone(), |name| format!("{text} (in `{name}`)"))),
            ..Fault::new(*stop.kind, &kernel.metadata.signature.name)
        })
    }

    /// Runs one wave until it must wait or its turn is over. It stays at a barrier, or at a step that faults
    /// or overhangs.
    fn advance(&mut self, index: usize) -> Result<State, Stop> {
        let (dispatch, wave) = (self.dispatch, &mut self.waves[index]);
        let (image, limit) = (&*dispatch.kernel.image, dispatch.launch.options.step_limit);
        let mut steps = image.steps(wave.function);
        for _ in 0..TURN {
            let step = steps
                .get(wave.step)
                .ok_or_else(|| Stop::illegal("execution runs off the end of the function"))?;
            if self.counters.executed_instructions >= limit {
                return Err(FaultKind::StepLimit(limit).into());
            }
            self.counters.executed_instructions += 1;
            wave.scoreboard.step(&step.traffic).map_err(FaultKind::MissingWait)?;
            wave.check_wait_states(step, |function, step| &image.steps(function)[step])?;
            wave.require_vectors(step.vectors_needed)?;
            wave.cycles += u64::from(step.cycles);
            let (mut instruction, indexed) = (&step.instruction, wave.mode.0 & Mode::INDEXING != 0);
            let moved;
            if indexed && matches!(step.action, Action::Vector { .. }) {
                moved = with_index(wave, instruction)?;
                instruction = &moved;
            }
            if wave.undefined.is_followed() {
                undefined::propagate(wave, instruction)?;
            }
            let mut memories = Memories { global: &dispatch.memory, shared: &mut self.shared, last: None };
            let mut next = wave.step + 1;
            match step.action {
                Action::Vector { plain } => self.alu.run(wave, instruction, plain)?,
                Action::Scalar => {
                    let after = image.functions[wave.function].address + u64::from(step.offset + step.size);
                    match scalar::run(wave, instruction, after)? {
                        Flow::Next => {}
                        Flow::Wait(wait) => wave.wait(wait),
                        Flow::Branch => {
                            next = step.target.ok_or_else(|| Stop::illegal("the target is no instruction"))?
                                as usize
                        }
                        Flow::Jump(address) => {
                            (wave.function, next) = image
                                .find(address)
                                .ok_or_else(|| Stop::illegal("the target is no instruction"))?;
                            steps = image.steps(wave.function);
                        }
                        Flow::Barrier => return wave.reach_barrier(),
                        Flow::End => return Ok(State::Ended),
                    }
                }
                Action::ScalarMemory => memories.scalar_access(wave, instruction)?,
                Action::Memory(transfer) => memories.vector_access(wave, instruction, transfer)?,
                Action::Unknown => {
                    return Err(Stop::unmodelled("the instruction here, which it cannot decode"));
                }
                Action::Illegal(why) => return Err(Stop::illegal(why)),
            }
            if matches!(step.action, Action::ScalarMemory | Action::Memory(_)) {
                self.counters.memory_messages += 1;
                wave.issue(instruction);
                if wave.overhang.is_some() {
                    return Ok(State::Running);
                }
            }
            wave.step = next;
        }
        Ok(State::Running)
    }
}

impl GroupRunner for Runner<'_> {
    fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>> {
        let (dispatch, count) = (self.dispatch, group.items().div_ceil(WAVE as u32) as usize);
        let (_, registers) = dispatch.kernel.metadata.descriptor.registers(dispatch.kernel.image.chip);
        self.waves.resize_with(count, || Wave::new(registers, dispatch.private_bytes));
        self.waves.iter_mut().zip(0..).for_each(|(wave, number)| dispatch.start(wave, number, group));
        self.shared.reset();
        (self.counters, self.owed) = (Counters::default(), None);
        let mut states = vec![State::Running; count];
        loop {
            for (index, state) in states.iter_mut().enumerate().filter(|(_, state)| **state == State::Running)
            {
                *state = self.advance(index).map_err(|stop| self.fault(group, index, stop))?;
                if let Some(stop) = self.waves[index].overhang.take() {
                    self.owed = self.owed.take().or_else(|| Some(self.fault(group, index, stop)));
                    self.waves.iter_mut().for_each(|wave| wave.follow_undefined(false));
                    self.shared.follow_undefined();
                    self.waves[index].step += 1;
                }
            }
            match states.iter().position(|&state| state == State::AtBarrier) {
                _ if states.contains(&State::Running) => {}
                None => break,
                Some(waiting) if states.contains(&State::Ended) => {
                    return Err(self.fault(group, waiting, FaultKind::BarrierDivergence.into()));
                }
                Some(_) => {
                    self.shared.barrier();
                    self.waves.iter_mut().for_each(|wave| wave.step += 1);
                    states.fill(State::Running);
                }
            }
        }
        Ok(Counters { estimated_cycles: self.waves.iter().map(|wave| wave.cycles).sum(), ..self.counters })
    }
}

impl Wave {
    #[inline]
    fn check_wait_states<'a>(
        &mut self,
        step: &Step,
        find: impl Fn(usize, usize) -> &'a Step,
    ) -> Result<(), FaultKind> {
        while self.recent.front().is_some_and(|&(.., ended)| self.wait_states - ended >= LONGEST_WAIT.into())
        {
            self.recent.pop_front();
        }
        for &(function, index, first_of, ended) in &self.recent {
            if first_of & step.exposure.second_of != 0
                && let Some(message) = missing_wait_states(
                    &find(function, index).instruction,
                    &step.instruction,
                    (self.wait_states - ended) as u32,
                )
            {
                return Err(FaultKind::MissingWait(message));
            }
        }
        self.wait_states += u64::from(step.exposure.duration);
        if step.exposure.first_of != 0 {
            self.recent.push_back((self.function, self.step, step.exposure.first_of, self.wait_states));
        }
        Ok(())
    }

    fn reach_barrier(&self) -> Result<State, Stop> {
        match self.present & !self.exec() {
            0 => Ok(State::AtBarrier),
            absent => Err(Stop::in_lane(absent.trailing_zeros() as usize)(FaultKind::BarrierDivergence)),
        }
    }

    fn issue(&mut self, instruction: &Instruction) {
        let (counter, latency) = match instruction.op.unit() {
            Unit::VectorMemory => (0, VECTOR_MEMORY_LATENCY),
            Unit::Shared => (1, SHARED_LATENCY),
            _ => (1, SCALAR_MEMORY_LATENCY),
        };
        self.arrivals[counter].push_front(self.cycles + latency);
        self.arrivals[counter].truncate(Wait::NOTHING.vector_memory.into());
        self.fenced &= instruction.op.unit() != Unit::Shared && instruction.encoding != Encoding::Flat;
    }

    fn wait(&mut self, wait: Wait) {
        self.fenced |= wait.lgkm == 0;
        for (arrivals, count) in self.arrivals.iter_mut().zip([wait.vector_memory, wait.lgkm]) {
            self.cycles = arrivals.iter().skip(count.into()).copied().fold(self.cycles, u64::max);
            arrivals.truncate(count.into());
        }
    }
}
