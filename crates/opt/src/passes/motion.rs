//! Moves instructions to where they run less often: out of loops that do not change them, out of arms that
//! repeat them, and into the only arm that uses them.

use rustc_hash::FxHashMap;
use treepie_ir::{Attr, Function, Op, Properties, Type, Value, Values};

use crate::Divergence;
use crate::analysis::alias::LoopWrites;
use crate::analysis::pressure::{Pressure, registers};
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// The registers that hoisted uniform values may hold through one loop.
const UNIFORM_BUDGET: u32 = 32;

/// How many instructions apart two equal ones may be, and out of how many `if`s the first may move, to be shared.
const MAX_SHARING_DISTANCE: usize = 120;
const MAX_SHARING_DEPTH: usize = 2;

/// Copies a function with each instruction of `moves` placed just before the one that is paired with it.
/// Where `equal` is not empty, it names for each instruction the one that those moved should use in its place.
fn reorder(mut r: Rewriter, mut moves: Vec<(Value, Value)>, equal: &[Value]) -> Function {
    let mut is_moved = vec![false; r.from.inst_count()];
    moves.iter().for_each(|&(_, inst)| is_moved[inst.index()] = true);
    moves.sort_unstable_by(|a, b| b.cmp(a));
    while let Some(inst) = r.advance() {
        while let Some((before, moved)) = moves.pop_if(|(before, _)| *before <= inst) {
            if before == inst {
                for operand in
                    r.from.operands(moved).filter(|operand| !operand.is_constant() && !equal.is_empty())
                {
                    let first = r.get(equal[operand.index()]);
                    r.set(operand, first);
                }
                r.copy(moved);
            }
        }
        if !is_moved[inst.index()] {
            r.copy(inst);
        }
    }
    r.finish()
}

/// Whether an instruction costs nothing where it is used, or its result is too dear to hold.
fn stays_with_users(unit: &Unit, inst: Value) -> bool {
    use Op::*;
    unit[inst].ty == Type::BOOL
        || matches!(unit[inst].op, Fneg | Fabs | Trunc | High | Vec | Argument | System)
}

/// The registers that hoisted values may take.
struct Room {
    pressure: Pressure,
    /// For each loop, the step that its per-lane demand must stay under, and the uniform registers left.
    limits: FxHashMap<Value, (u32, u32)>,
    has_wide_bank: bool,
}

impl Room {
    fn new(unit: &Unit, context: &Context, divergence: &Divergence) -> Self {
        let (pressure, steps) = (Pressure::new(unit, divergence), context.pressure_steps(unit));
        let step_above = |demand: u32| steps.iter().copied().find(|&step| step > demand).unwrap_or(0);
        let limits =
            pressure.loops.iter().map(|(&scope, demand)| (scope, (step_above(demand.all), UNIFORM_BUDGET)));
        Self { limits: limits.collect(), pressure, has_wide_bank: context.target().has_wide_bank }
    }

    /// Takes the registers to hold a value through a loop, if they are there.
    fn take(&mut self, scope: Value, ty: Type, is_divergent: bool) -> bool {
        let (step, uniform) = self.limits.get_mut(&scope).expect("a loop has limits");
        if !is_divergent {
            return std::mem::replace(uniform, uniform.saturating_sub(registers(ty))) > 0;
        }
        let demand = self.pressure.loops.get_mut(&scope).expect("a loop has a demand");
        let mut grown = *demand;
        grown.add(ty);
        // Banks are sized for the whole function, so one grows at the other's expense even where that is empty.
        let [banks, grown_banks] =
            [*demand, grown].map(|own| own.max(self.pressure.function).by_size.iter().sum::<u32>());
        let crowds = self.has_wide_bank && grown_banks > banks.max(*step);
        let fits = demand.all < *step && !crowds;
        if fits {
            (*demand, self.pressure.function) = (grown, self.pressure.function.max(grown));
        }
        fits
    }
}

pub fn hoist(unit: &Unit, context: &Context) -> Outcome {
    if !unit.has(Op::Loop) {
        return Ok(None);
    }
    let outermost = outermost_loops(unit);
    if outermost.iter().all(Option::is_none) {
        return Ok(None);
    }
    let divergence = Divergence::new(unit);
    let mut room = Room::new(unit, context, &divergence);
    // For each instruction, the earliest place to which a user of it has moved.
    let mut needed_by: Vec<Option<Value>> = vec![None; unit.inst_count()];
    let mut is_used_in_place = vec![false; unit.inst_count()];
    let mut moves = Vec::new();
    for inst in unit.live_insts().rev() {
        let needed = needed_by[inst.index()].filter(|&scope| scope < inst);
        let affordable = outermost[inst.index()].filter(|&scope| {
            needed == Some(scope) && !is_used_in_place[inst.index()]
                || !stays_with_users(unit, inst)
                    && room.take(scope, unit[inst].ty, divergence.is_divergent(inst))
        });
        let place = affordable.or(needed);
        moves.extend(place.map(|scope| (scope, inst)));
        for operand in unit.operands(inst).filter(|operand| !operand.is_constant()) {
            let earliest = &mut needed_by[operand.index()];
            *earliest = earliest.iter().copied().chain(place).min();
            is_used_in_place[operand.index()] |= place.is_none();
        }
    }
    Ok((!moves.is_empty()).then(|| reorder(Rewriter::lowering(unit), moves, &[])))
}

/// For each instruction, the outermost loop that it could stand before.
fn outermost_loops(unit: &Unit) -> Vec<Option<Value>> {
    let writes = LoopWrites::new(unit);
    let mut outermost: Vec<Option<Value>> = vec![None; unit.inst_count()];
    let mut open: Vec<Value> = Vec::new();
    // Control reaches here from anywhere after this jump, if it stays in its arm.
    let mut last_exit = Value::ENTRY;
    for inst in unit.live_insts() {
        let op = unit[inst].op;
        match op {
            Op::Loop | Op::End => unit.follow_loops(&mut open, inst),
            Op::Break => {
                let leaves_loop = |scope: &Value| unit.target(inst) <= Some(*scope);
                last_exit = if open.last().is_some_and(leaves_loop) { inst } else { last_exit };
            }
            _ if open.is_empty() || !(op.is_pure() || op == Op::Load && !unit.has_effect(inst)) => {}
            _ => {
                let is_ready = |scope: Value, operand: Value| {
                    operand.is_constant()
                        || operand < scope
                        || outermost[operand.index()].is_some_and(|left| left <= scope)
                };
                let mut within = inst;
                let can_leave = |&&scope: &&Value| {
                    // A load must be sure to run, or it might fault where the loop would not.
                    let is_sure = unit.scopes.parent(std::mem::replace(&mut within, scope)) == scope
                        && last_exit < scope;
                    unit.operands(inst).all(|operand| is_ready(scope, operand))
                        && unit.access(inst).is_none_or(|access| is_sure && !writes.may_change(scope, access))
                };
                outermost[inst.index()] = open.iter().rev().take_while(can_leave).last().copied();
            }
        }
    }
    outermost
}

/// Moves an instruction out of its arm if a later one nearby computes the same, and so makes that one needless.
pub fn share(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::If) {
        return Ok(None);
    }
    // For each instruction, the first that is equal to it and will be visible to it.
    let mut first_equal: Vec<Value> = unit.insts().collect();
    // The instructions in arms, each with where it will stand.
    let mut seen: FxHashMap<(Op, Type, Attr, Values), (Value, Value)> = FxHashMap::default();
    let mut moves: FxHashMap<Value, Value> = FxHashMap::default();
    let mut last_in_arm = None;
    for inst in unit.live_insts().filter(|&inst| unit[inst].op.is_pure() && unit[inst].op != Op::Vec) {
        let is_in_arm = unit[unit.scopes.parent(inst)].op == Op::If;
        let is_near = |earlier: Value| inst.index() - earlier.index() <= MAX_SHARING_DISTANCE;
        if !is_in_arm && !last_in_arm.is_some_and(is_near) {
            continue;
        }
        let mut args: Values = unit
            .operands(inst)
            .map(|arg| if arg.is_constant() { arg } else { first_equal[arg.index()] })
            .collect();
        if unit[inst].op.is(Properties::COMMUTATIVE) {
            args[..2].sort_unstable();
        }
        let key = (unit[inst].op, unit[inst].ty, unit.attr(inst), args);
        if let Some((first, place)) =
            seen.get_mut(&key).filter(|(first, _)| is_near(*first) || unit.args(inst).is_empty())
            && let Some(common) = place_seen_from(unit, *place, inst)
        {
            (*place, first_equal[inst.index()]) = (common, *first);
            moves.extend((common != *first).then_some((*first, common)));
        } else if is_in_arm {
            seen.insert(key, (inst, inst));
            last_in_arm = Some(inst);
        }
    }
    // A leaf alone is not worth a copy of the function.
    let has_work = moves.keys().any(|&inst| !unit.args(inst).is_empty());
    Ok(has_work.then(|| {
        reorder(
            Rewriter::lowering(unit),
            moves.into_iter().map(|(inst, place)| (place, inst)).collect(),
            &first_equal,
        )
    }))
}

/// The nearest of `place` and the few `if`s around it that stands in an arm which holds `user`.
fn place_seen_from(unit: &Unit, place: Value, user: Value) -> Option<Value> {
    let outward = |&place: &Value| Some(unit.scopes.parent(place)).filter(|&scope| unit[scope].op == Op::If);
    let mut places = std::iter::successors(Some(place), outward).take(1 + MAX_SHARING_DEPTH);
    places.find(|&place| user < unit.scopes.arm_end(unit.arm_around(place)))
}

/// Also drops dead code, and simplifies nothing, so it can be the last pass.
pub fn sink(unit: &Unit, _: &Context) -> Outcome {
    // For each instruction, where its first and last user will be.
    let mut users: Vec<Option<(Value, Value)>> = vec![None; unit.inst_count()];
    let mut moves = Vec::new();
    for inst in unit.live_insts().rev() {
        let is_movable =
            unit[inst].op.is_pure() && !matches!(unit[inst].op, Op::Extract | Op::Argument | Op::System);
        let place = users[inst.index()]
            .filter(|_| is_movable)
            .and_then(|(first, last)| deepest_place(unit, inst, first, last));
        // The operands that would live longer must take no more registers than the result that lives shorter.
        let is_no_dearer = |&place: &Value| {
            let lengthens = |&operand: &Value| {
                !operand.is_constant()
                    && unit[operand].op != Op::Argument
                    && users[operand.index()].is_none_or(|(_, last)| last < place)
            };
            unit.operands(inst).filter(lengthens).map(|operand| registers(unit[operand].ty)).sum::<u32>()
                <= registers(unit[inst].ty)
        };
        let place = place.filter(is_no_dearer);
        moves.extend(place.map(|before| (before, inst)));
        let place = place.unwrap_or(inst);
        for operand in unit.operands(inst).filter(|operand| !operand.is_constant()) {
            let (first, last) = users[operand.index()].get_or_insert((place, place));
            (*first, *last) = (place.min(*first), place.max(*last));
        }
    }
    let has_work = !moves.is_empty() || unit.has_dead_code();
    Ok(has_work.then(|| reorder(Rewriter::verbatim(unit), moves, &[])))
}

/// The instruction to stand before, in the innermost arm of an `if` that holds all users and is in no further loop.
fn deepest_place(unit: &Unit, inst: Value, first: Value, last: Value) -> Option<Value> {
    let (home, mut within, mut place) = (unit.scopes.parent(inst), first, None);
    while unit.scopes.parent(within) != home {
        let (scope, arm) = (unit.scopes.parent(within), unit.arm_around(within));
        // An arm that only jumps costs no jump of its own.
        let is_busy = || unit.arm(arm).any(|other| unit.is_live(other) && !unit[other].op.ends_arm());
        match unit[scope].op {
            Op::Loop => place = None,
            Op::If if place.is_none() && last < unit.scopes.arm_end(arm) && is_busy() => place = Some(within),
            _ => {}
        }
        within = scope;
    }
    place
}
