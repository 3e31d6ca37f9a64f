//! What a back end remembers of its work for a report. It costs nothing unless it is asked for.
//!
//! A traced function has [numbered](treepie_ir::Function::number_locations) locations, so the line table of its code
//! names the instruction of the IR that each stretch comes from.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use treepie_ir::Location;

use crate::pressure::Meter;
use crate::{Counts, File, Liveness, Machine, Op, Program, Value};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In the order that they ran.
    pub passes: Vec<(&'static str, Duration)>,
    /// The instruction at which the most register space is wanted before spilling.
    pub peak: Location,
    /// Where each value that is live there was made.
    pub live_at_peak: Vec<(Location, File)>,
    /// Where each value that was spilled was made.
    pub spilled: Vec<(Location, File)>,
    /// On a machine with several SIMD widths: the registers that the widest would take, and how many it could have.
    pub widest: Option<[u32; 2]>,
}

/// Why an instruction is in the code. A numbered location carries this above its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Own,
    Spill,
    Reload,
}

impl Role {
    const SHIFT: u32 = 28;

    fn mark(self, location: Location) -> Location {
        // Code that has no location belongs to the function's entry.
        Location::numbered(location.number().unwrap_or(0) | (self as u32) << Self::SHIFT)
    }

    /// Splits a location's number into the role and the position in the IR.
    pub fn split(number: u32) -> (Self, u32) {
        let role = [Self::Own, Self::Spill, Self::Reload][(number >> Self::SHIFT) as usize];
        (role, number & ((1 << Self::SHIFT) - 1))
    }
}

/// Fills a [`Trace`], or does nothing.
pub struct Tracer(Option<RefCell<(Trace, Instant)>>);

impl Tracer {
    pub fn new(is_on: bool) -> Self {
        Self(is_on.then(|| RefCell::new((Trace::default(), Instant::now()))))
    }

    /// A pass has ended.
    pub fn lap(&self, pass: &'static str) {
        if let Some(state) = &self.0 {
            let (trace, start) = &mut *state.borrow_mut();
            trace.passes.push((pass, std::mem::replace(start, Instant::now()).elapsed()));
        }
    }

    /// Records something, outside the time of any pass.
    pub fn note(&self, record: impl FnOnce(&mut Trace)) {
        if let Some(state) = &self.0 {
            let ((trace, start), now) = (&mut *state.borrow_mut(), Instant::now());
            record(trace);
            *start += now.elapsed();
        }
    }

    /// Finds the peak of demand, with each bank's registers weighted, and what is live there.
    pub fn demand<M: Machine>(&self, program: &Program<M>, liveness: &Liveness, weights: Counts) {
        self.note(|trace| {
            let mut meter = Meter::new(&program.values);
            let mut peak = None;
            for (index, block) in program.blocks.iter().enumerate() {
                meter.start::<M>(&liveness.live_out[index]);
                for (position, inst) in block.insts.iter().enumerate().rev() {
                    let demand = meter.step(inst);
                    let size: u32 = File::ALL.into_iter().map(|bank| demand[bank] * weights[bank]).sum();
                    peak = peak.max(Some((size, index, position)));
                }
            }
            let Some((_, index, position)) = peak else { return };
            let rest = &program.blocks[index].insts[position..];
            meter.peak(rest.iter(), &liveness.live_out[index]);
            let results: Vec<Value> = program.values.all(&rest[0].results).collect();
            trace.peak = rest[0].location;
            for (location, value) in definitions(program) {
                if meter.is_live(value) || results.contains(&value) {
                    trace.live_at_peak.push((location, value.file()));
                }
            }
        });
    }

    /// Gives the allocated program's stores to slots, and its loads from them, their [`Role`].
    pub fn mark_spills<M: Machine>(&self, program: &mut Program<M>) {
        self.note(|trace| {
            trace.spilled.extend(
                definitions(program).map(|(at, value)| (at, value.file())).filter(|(_, file)| file.is_slot()),
            );
            for inst in program.blocks.iter_mut().flat_map(|block| &mut block.insts) {
                let is_slot = |operand: &crate::Operand| operand.file().is_some_and(File::is_slot);
                if inst.op.trails() {
                    // A jump takes the location of its block's last instruction.
                } else if inst.results.iter().any(is_slot) {
                    inst.location = Role::Spill.mark(inst.location);
                } else if inst.sources.iter().any(is_slot) {
                    inst.location = Role::Reload.mark(inst.location);
                }
            }
        });
    }

    pub fn finish(self) -> Option<Trace> {
        self.0.map(|state| state.into_inner().0)
    }
}

fn definitions<M: Machine>(program: &Program<M>) -> impl Iterator<Item = (Location, Value)> {
    let defining = program.insts().filter(|inst| !matches!(inst.op, Op::Move | Op::Swap));
    defining.flat_map(|inst| program.values.all(&inst.results).map(|value| (inst.location, value)))
}
