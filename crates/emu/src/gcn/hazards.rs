//! Takes the checker's hazard rules, and the latency model, along the path of a wave.

use treepie_gcn_isa::check::{Exposure, LONGEST_WAIT, Scoreboard, Traffic, missing_wait_states};
use treepie_launch::FaultKind;

use super::latency::Clock;
use super::load::{Image, Position};
use super::step::Step;
use crate::transitions::{self, Charge};

/// A block is named by its first step.
pub type Transitions = transitions::Transitions<InFlight, Position>;

/// What a wave has issued that may still matter.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct InFlight {
    scoreboard: Scoreboard,
    recent: Vec<Recent>,
    clock: Clock,
}

/// A step that a wait-state rule may still be about.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recent {
    position: Position,
    first_of: u16,
    wait_states: u32,
}

/// What the rules need to know of one step.
pub struct Demand {
    traffic: Traffic,
    exposure: Exposure,
}

impl Demand {
    pub fn of(step: &Step) -> Self {
        Self { traffic: Traffic::of(&step.instruction), exposure: Exposure::of(&step.instruction) }
    }
}

impl InFlight {
    pub fn issue(&mut self, image: &Image, position: Position, demand: &Demand) -> Result<Charge, FaultKind> {
        let (instruction, exposure) = (&image.step(position).instruction, demand.exposure);
        self.scoreboard.step(&demand.traffic).map_err(FaultKind::MissingWait)?;
        for recent in self.recent.iter().filter(|recent| recent.first_of & exposure.second_of != 0) {
            let first = &image.step(recent.position).instruction;
            if let Some(message) = missing_wait_states(first, instruction, recent.wait_states) {
                return Err(FaultKind::MissingWait(message));
            }
        }
        self.recent.retain_mut(|recent| {
            recent.wait_states += exposure.duration;
            recent.wait_states < LONGEST_WAIT
        });
        if exposure.first_of != 0 {
            self.recent.push(Recent { position, first_of: exposure.first_of, wait_states: 0 });
        }
        let cycles = self.clock.issue(instruction);
        Ok(Charge { address: image.address(position), cycles, executions: 1, lanes: 0 })
    }
}
