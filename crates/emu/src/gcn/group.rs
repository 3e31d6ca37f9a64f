//! Runs the waves of a work-group in turn, from barrier to barrier, and checks each step's hazards.

use treepie_gcn_isa::{Encoding, Instruction, Unit, WAVE};
use treepie_launch::{Counters, Fault, FaultKind, Group, GroupRunner, SharedMemory, SourceLine};

use super::dispatch::Dispatch;
use super::hazards::Transitions;
use super::load::Position;
use super::memory::Memories;
use super::scalar::{self, Flow};
use super::step::{Action, Block, Step, vectors_needed};
use super::vector::{Alu, Operation, with_index};
use super::wave::{Mode, Wave};
use super::{Stop, profile, undefined};
use crate::host::Host;
use crate::port::{Global, Strides};
use crate::profile::{Ledger, Tally};
use crate::races::Races;

/// The steps after which another wave gets its turn, so that one that spins cannot starve it.
const TURN: u64 = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Runner<'a> {
    waves: Vec<Wave>,
    context: Context<'a>,
    /// The fault of the first load that ran past the end of a buffer, in case what it read is used.
    owed: Option<Box<Fault>>,
}

/// What the waves of a group share.
struct Context<'a> {
    dispatch: &'a Dispatch<'a>,
    shared: SharedMemory,
    races: Option<Races>,
    strides: Strides,
    alu: Alu,
    transitions: Transitions,
    counters: Counters,
    tally: Option<Tally<'a>>,
}

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, ledger: Option<&'a Ledger>) -> Self {
        let options = &dispatch.launch.options;
        let context = Context {
            dispatch,
            shared: SharedMemory::for_launch(dispatch.shared_bytes, dispatch.launch, WAVE as u32),
            races: options.check_global_races.then(Races::default),
            strides: Strides::default(),
            alu: Alu::new(Host::detect(), options.disturb_math),
            transitions: Transitions::new(ledger.is_some()),
            counters: Counters::default(),
            tally: ledger.map(Tally::new),
        };
        Self { waves: Vec::new(), context, owed: None }
    }

    fn fault(&self, group: &Group, wave: usize, stop: Stop) -> Box<Fault> {
        if let (Some(owed), FaultKind::Undefined(_)) = (&self.owed, &*stop.kind) {
            return owed.clone();
        }
        let (kernel, wave) = (self.context.dispatch.kernel, &self.waves[wave]);
        let lane = stop.lane.unwrap_or((wave.exec() & wave.present).trailing_zeros() as usize % WAVE);
        let Position { function, step } = wave.position;
        let step = kernel.image.steps(function).get(step);
        let text = step
            .filter(|step| !matches!(step.action, Action::Unknown))
            .map(|step| step.instruction.to_string());
        let callee = (function != kernel.function).then(|| &kernel.image.functions[function].source.name);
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
}

impl Context<'_> {
    /// Runs a wave until it must wait or its turn is over. It stays at a barrier, or at a step that faults
    /// or overhangs.
    #[inline(always)]
    fn take_turn(&mut self, wave: &mut Wave) -> Result<State, Stop> {
        let (image, turn_ends) = (&*self.dispatch.kernel.image, self.counters.executed_instructions + TURN);
        self.races.iter_mut().for_each(|races| races.switch_to(wave.number));
        while self.counters.executed_instructions < turn_ends {
            let steps = &image.steps(wave.position.function)[wave.position.step..];
            if wave.position.step == wave.block_end {
                self.enter(wave, steps)?;
            }
            for step in &steps[..wave.block_end - wave.position.step] {
                let is_watched =
                    self.tally.is_some() || wave.undefined.is_followed() || wave.mode.0 & Mode::INDEXING != 0;
                if let (Action::Vector(operation), false) = (&step.action, is_watched) {
                    self.alu.run(wave, &step.instruction, operation)?;
                    wave.position.step += 1;
                    continue;
                }
                let flow = if is_watched { self.watch(wave, step)? } else { self.execute(wave, step)? };
                let stray = || Stop::illegal("the target is no instruction");
                match flow {
                    Flow::Next => wave.position.step += 1,
                    Flow::Branch => wave
                        .go_to(Position { step: step.target.ok_or_else(stray)? as usize, ..wave.position }),
                    Flow::Jump(address) => wave.go_to(image.find(address).ok_or_else(stray)?),
                    Flow::Overhang => return Ok(State::Running),
                    Flow::Barrier => return wave.reach_barrier(),
                    Flow::End => return Ok(State::Ended),
                }
            }
        }
        Ok(State::Running)
    }

    /// Checks and counts the block at the start of `steps`, before any of it runs.
    #[inline]
    fn enter(&mut self, wave: &mut Wave, steps: &[Step]) -> Result<(), Stop> {
        let (image, limit) = (&*self.dispatch.kernel.image, self.dispatch.launch.options.step_limit);
        let block = Block::starting(steps)
            .ok_or_else(|| Stop::illegal("execution runs off the end of the function"))?;
        self.counters.executed_instructions += block.demands.len() as u64;
        if self.counters.executed_instructions > limit {
            return Err(FaultKind::StepLimit(limit).into());
        }
        let start = wave.position;
        let transition = self.transitions.follow(wave.in_flight, start, |in_flight, charges| {
            for (step, demand) in steps.iter().zip(&block.demands) {
                charges.push(in_flight.issue(image, wave.position, demand)?);
                wave.require_vectors(vectors_needed(&step.instruction))?;
                wave.position.step += 1;
            }
            wave.position = start;
            Ok::<_, Stop>(())
        })?;
        (wave.in_flight, wave.block_end) = (transition.to, start.step + block.demands.len());
        wave.cycles += u64::from(transition.cycles);
        self.counters.memory_messages += u64::from(block.messages);
        if let Some(tally) = &mut self.tally {
            tally.charge(self.transitions.charges(transition), 0, 0);
        }
        Ok(())
    }

    /// Executes a step with all that is seldom needed: a profile, undefined values and indexed registers.
    #[inline(never)]
    fn watch(&mut self, wave: &mut Wave, step: &Step) -> Result<Flow, Stop> {
        let (address, before) =
            (self.dispatch.kernel.image.address(wave.position), wave.exec() & wave.present);
        if let Some(tally) = &mut self.tally {
            profile::note(tally.at(address), wave, step);
        }
        let is_indexed = wave.mode.0 & Mode::INDEXING != 0 && matches!(step.action, Action::Vector(_));
        let instruction = if is_indexed { with_index(wave, &step.instruction)? } else { step.instruction };
        // The operands of an illegal instruction may lie outside the registers.
        if wave.undefined.is_followed() && !matches!(step.action, Action::Illegal(_)) {
            undefined::propagate(wave, &instruction)?;
        }
        let flow = match is_indexed {
            true => self.compute(wave, &instruction, &Operation::of(&instruction))?,
            false => self.execute(wave, step)?,
        };
        if let Some(tally) = &mut self.tally {
            tally.at(address).divergent += u64::from(before & wave.exec() != 0 && before & !wave.exec() != 0);
        }
        Ok(flow)
    }

    #[inline(never)]
    fn compute(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        operation: &Operation,
    ) -> Result<Flow, Stop> {
        self.alu.run(wave, instruction, operation).map(|()| Flow::Next)
    }

    #[inline(always)]
    fn execute(&mut self, wave: &mut Wave, step: &Step) -> Result<Flow, Stop> {
        let (instruction, global) =
            (&step.instruction, Global::new(&self.dispatch.memory, self.races.as_mut()));
        let mut memories =
            Memories { global, shared: &mut self.shared, strides: &mut self.strides, host: self.alu.host };
        match &step.action {
            Action::Vector(operation) => return self.compute(wave, instruction, operation),
            Action::Scalar => {
                let start = self.dispatch.kernel.image.functions[wave.position.function].address;
                return scalar::run(wave, instruction, start + u64::from(step.offset + step.size));
            }
            Action::ScalarMemory => memories.scalar_access(wave, instruction)?,
            Action::Memory(transfer) => memories.vector_access(wave, instruction, *transfer)?,
            Action::Unknown => return Err(Stop::unmodelled("the instruction here, which it cannot decode")),
            Action::Illegal(why) => return Err(Stop::illegal(why)),
        }
        wave.fenced &= instruction.op.unit() != Unit::Shared && instruction.encoding != Encoding::Flat;
        Ok(if wave.overhang.is_some() { Flow::Overhang } else { Flow::Next })
    }
}

impl GroupRunner for Runner<'_> {
    fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>> {
        let (dispatch, count) = (self.context.dispatch, group.items().div_ceil(WAVE as u32) as usize);
        let (_, registers) = dispatch.kernel.metadata.descriptor.registers(dispatch.kernel.image.chip);
        self.waves.resize_with(count, || Wave::new(registers, dispatch.private_bytes));
        self.waves.iter_mut().zip(0..).for_each(|(wave, number)| dispatch.start(wave, number, group));
        self.context.shared.reset();
        self.context.races.iter_mut().for_each(|races| races.start_group(group));
        (self.context.counters, self.owed) = (Counters::default(), None);
        let mut states = vec![State::Running; count];
        loop {
            for (index, state) in states.iter_mut().enumerate().filter(|(_, state)| **state == State::Running)
            {
                let (host, wave) = (self.context.alu.host, &mut self.waves[index]);
                let turn = host.run(
                    wave,
                    #[inline(always)]
                    |wave| self.context.take_turn(wave),
                );
                *state = turn.map_err(|stop| self.fault(group, index, stop))?;
                self.context.transitions.limit_memory(self.waves.iter_mut().map(|wave| &mut wave.in_flight));
                if let Some(stop) = self.waves[index].overhang.take() {
                    self.owed = self.owed.take().or_else(|| Some(self.fault(group, index, stop)));
                    self.waves.iter_mut().for_each(|wave| wave.follow_undefined(false));
                    self.context.shared.follow_undefined();
                    self.waves[index].position.step += 1;
                }
            }
            match states.iter().position(|&state| state == State::AtBarrier) {
                _ if states.contains(&State::Running) => {}
                None => break,
                Some(waiting) if states.contains(&State::Ended) => {
                    return Err(self.fault(group, waiting, FaultKind::BarrierDivergence.into()));
                }
                Some(_) => {
                    self.context.shared.barrier();
                    self.context.races.iter_mut().for_each(Races::barrier);
                    self.waves.iter_mut().for_each(|wave| wave.position.step += 1);
                    states.fill(State::Running);
                }
            }
        }
        Ok(Counters {
            estimated_cycles: self.waves.iter().map(|wave| wave.cycles).sum(),
            ..self.context.counters
        })
    }
}

impl Wave {
    fn reach_barrier(&self) -> Result<State, Stop> {
        match self.present & !self.exec() {
            0 => Ok(State::AtBarrier),
            absent => Err(Stop::in_lane(absent.trailing_zeros() as usize)(FaultKind::BarrierDivergence)),
        }
    }
}
