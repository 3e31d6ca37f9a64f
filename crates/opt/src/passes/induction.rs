//! Replaces arithmetic that follows a loop's counter linearly with a counter of its own, which takes one add a trip.
//!
//! Arithmetic of one size is linear however it wraps. To follow it through an extension, nothing may wrap on any trip,
//! which is known of the address of an access that every trip makes.

use rustc_hash::FxHashMap;
use treepie_ir::{Flags, Op, Type, Value, Values};

use crate::analysis::sites::Extension;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// What one add costs, in units that can be shared among a value's users.
const ADD_COST: u16 = 4;
/// A new counter must save at least two instructions a trip, since it takes registers and some to set up.
const MIN_COST: u16 = 3 * ADD_COST;
const MAX_NEW_COUNTERS: usize = 8;
/// The most instructions behind a new counter.
const MAX_SIZE: u8 = 40;

/// How a value changes from trip to trip of the innermost loop around it.
#[derive(Clone, Copy)]
enum Trend {
    Fixed { size: u8 },
    Linear(Linear),
    Other,
}

#[derive(Clone, Copy)]
struct Linear {
    size: u8,
    /// The work in the loop that only this value needs.
    cost: u16,
    /// The flags that all its arithmetic has.
    flags: Flags,
    is_extended: bool,
}

struct Trends<'a> {
    unit: &'a Unit,
    trends: Vec<Trend>,
    /// The innermost loop around each instruction, or the function's scope.
    loops: Vec<Value>,
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::Loop) {
        return Ok(None);
    }
    let trends = Trends::new(unit);
    let chosen = trends.choose();
    if chosen.is_empty() {
        return Ok(None);
    }
    let mut r = Rewriter::lowering(unit);
    // For each value that is replaced, its new counter and that counter's step.
    let mut counters: FxHashMap<Value, (Value, Value)> = FxHashMap::default();
    while let Some(inst) = r.advance() {
        let scope = if unit[inst].op == Op::Continue { unit.scopes.parent(inst) } else { inst };
        match chosen.get(&scope) {
            Some(replaced) if inst == scope => {
                let initial: Values =
                    replaced.iter().map(|&value| trends.on_first_trip(&mut r, scope, value)).collect();
                let steps: Values = replaced
                    .iter()
                    .map(|&value| trends.step(&mut r, scope, value, Extension::None))
                    .collect();
                let phis = r.copy_passing(inst, &initial);
                counters.extend(replaced.iter().copied().zip(phis.into_iter().zip(steps)));
            }
            Some(replaced) => {
                let next: Values =
                    replaced.iter().map(|value| r.b.iadd(counters[value].0, counters[value].1)).collect();
                r.copy_passing(inst, &next);
            }
            None => match counters.get(&inst) {
                Some(&(counter, _)) => r.set(inst, counter),
                None => r.copy(inst),
            },
        }
    }
    Ok(Some(r.finish()))
}

impl<'a> Trends<'a> {
    fn new(unit: &'a Unit) -> Self {
        let count = unit.inst_count();
        let mut this = Self { unit, trends: vec![Trend::Other; count], loops: unit.innermost_loops() };
        let in_loops: Vec<Value> =
            unit.live_insts().filter(|inst| this.loops[inst.index()] != Value::ENTRY).collect();
        for &inst in in_loops.iter().filter(|&&inst| unit[inst].op.is_pure()) {
            let grow = |size: u8, operand| match this.operand(inst, operand) {
                Trend::Fixed { size: more } => Some(size + more).filter(|&size| size <= MAX_SIZE),
                _ => None,
            };
            this.trends[inst.index()] =
                unit.operands(inst).try_fold(1, grow).map_or(Trend::Other, |size| Trend::Fixed { size });
        }
        let uses = unit.live_uses();
        for &inst in &in_loops {
            if let Some(linear) = this.linear(inst, &uses).filter(|linear| linear.size <= MAX_SIZE) {
                this.trends[inst.index()] = Trend::Linear(linear);
            }
        }
        this
    }

    fn operand(&self, user: Value, operand: Value) -> Trend {
        let is_outside = operand.is_constant() || operand < self.loops[user.index()];
        if is_outside { Trend::Fixed { size: 0 } } else { self.trends[operand.index()] }
    }

    /// The sum that a counter becomes on the next trip, and the value added.
    fn increment(&self, phi: Value) -> Option<(Value, Value)> {
        let unit = self.unit;
        let next = (unit[unit.marker_of(phi)].op == Op::Loop).then(|| unit.sources(phi).nth(1))??;
        let [x, y] = unit.operands_of(next, Op::Iadd)?;
        let step = if x == phi { y } else { Some(x).filter(|_| y == phi)? };
        matches!(self.operand(phi, step), Trend::Fixed { .. }).then_some((next, step))
    }

    fn linear(&self, inst: Value, uses: &[u32]) -> Option<Linear> {
        let (unit, op) = (self.unit, self.unit[inst].op);
        let own_cost = match op {
            Op::Phi => {
                let (next, _) = self.increment(inst)?;
                return Some(Linear { size: 1, cost: 0, flags: unit[next].flags, is_extended: false });
            }
            Op::Iadd | Op::Isub | Op::Sext | Op::Zext => ADD_COST,
            Op::Shl => unit.constant(unit.operand(inst, 1)).map(|_| ADD_COST)?,
            Op::Imul => 2 * ADD_COST,
            _ => return None,
        };
        let mut whole = Linear { size: 1, cost: own_cost, flags: unit[inst].flags, is_extended: false };
        let mut varying = 0;
        for operand in unit.operands(inst) {
            match self.operand(inst, operand) {
                Trend::Fixed { size } => whole.size += size,
                Trend::Other => return None,
                Trend::Linear(part) => {
                    let extension = Extension::None.within(op);
                    if extension.is_some_and(|extension| {
                        !extension.passes(part.flags) || part.is_extended || unit[inst].ty != Type::B64
                    }) {
                        return None;
                    }
                    varying += 1;
                    whole.size += part.size;
                    whole.cost += (u32::from(part.cost) / uses[operand.index()]) as u16;
                    whole.flags &= part.flags;
                    whole.is_extended |= part.is_extended || extension.is_some();
                }
            }
        }
        (varying == 1 || varying == 2 && op != Op::Imul).then_some(whole)
    }

    /// For each loop, the values that become counters.
    fn choose(&self) -> FxHashMap<Value, Values> {
        let unit = self.unit;
        let mut chosen: FxHashMap<Value, Values> = FxHashMap::default();
        // Whether something that stays uses a value, and if so whether as an address on every trip.
        let mut wanted: Vec<Option<bool>> = vec![None; unit.inst_count()];
        for inst in unit.live_insts().filter(|inst| self.loops[inst.index()] != Value::ENTRY).rev() {
            let scope = self.loops[inst.index()];
            if let Trend::Linear(linear) = self.trends[inst.index()] {
                let Some(is_sure) = wanted[inst.index()] else { continue };
                let has_room = chosen.get(&scope).is_none_or(|values| values.len() < MAX_NEW_COUNTERS);
                if linear.cost >= MIN_COST && (is_sure || !linear.is_extended) && has_room {
                    chosen.entry(scope).or_default().push(inst);
                    continue;
                }
            }
            let is_made_each_trip = unit.access(inst).is_some() && unit.scopes.parent(inst) == scope;
            for (at, operand) in unit.operands(inst).enumerate().filter(|(_, operand)| !operand.is_constant())
            {
                *wanted[operand.index()].get_or_insert(false) |=
                    is_made_each_trip && at == 0 && operand > scope;
            }
        }
        chosen
    }

    /// Builds, before a loop, what a fixed or linear value is on the loop's first trip.
    fn on_first_trip(&self, r: &mut Rewriter, scope: Value, value: Value) -> Value {
        let unit = self.unit;
        if value.is_constant() || value < scope {
            return r.get(value);
        }
        if unit[value].op == Op::Phi {
            return r.arg(scope, value.index() - scope.index() - 1);
        }
        let args: Values =
            unit.operands(value).map(|operand| self.on_first_trip(r, scope, operand)).collect();
        let attr = r.copier.attr(&mut r.b, value);
        r.b.inst(unit[value].op, unit[value].flags, unit[value].ty, attr, &args)
    }

    /// Builds, before a loop, what each trip adds to a value, which is extended to 64 bits first unless told not to be.
    fn step(&self, r: &mut Rewriter, scope: Value, value: Value, extension: Extension) -> Value {
        let unit = self.unit;
        let ty = if extension == Extension::None { unit.ty(value) } else { Type::B64 };
        let is_linear = |value: Value| {
            !value.is_constant() && value > scope && matches!(self.trends[value.index()], Trend::Linear(_))
        };
        if !is_linear(value) {
            return r.b.int(ty, 0);
        }
        let fixed = |r: &mut Rewriter, value: Value| {
            let value = self.on_first_trip(r, scope, value);
            extension.build(&mut r.b, value, ty.bits())
        };
        let operand = |at| unit.operand(value, at);
        match unit[value].op {
            Op::Phi => fixed(r, self.increment(value).expect("a linear phi has an increment").1),
            op @ (Op::Iadd | Op::Isub) => {
                let steps = [0, 1].map(|at| self.step(r, scope, operand(at), extension));
                r.b.alu(op, &steps)
            }
            Op::Imul => {
                let varying = usize::from(is_linear(operand(1)));
                let (step, factor) =
                    (self.step(r, scope, operand(varying), extension), fixed(r, operand(1 - varying)));
                r.b.imul(step, factor)
            }
            Op::Shl => {
                let (step, amount) =
                    (self.step(r, scope, operand(0), extension), unit.constant(operand(1)).unwrap_or(0));
                r.b.alu_imm(Op::Shl, step, amount % u64::from(unit.ty(value).bits()))
            }
            op => {
                self.step(r, scope, operand(0), Extension::None.within(op).expect("the rest are extensions"))
            }
        }
    }
}
