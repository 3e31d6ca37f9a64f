//! Unrolls fully the loops that run a known number of times, if they are small, ask for it, or index private memory.

use treepie_ir::{Flags, Op, Space, Value};

use crate::analysis::unit::Unit;
use crate::passes::promote::SELECTS_PER_INDEXED;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

const MAX_TRIPS: u64 = 256;
/// The same for a loop over an array, if its author asks: the words of the largest array that can be promoted.
const MAX_ASKED_TRIPS: u64 = 512;
/// The instructions that any loop may unroll to.
const SMALL: u64 = 256;
/// The instructions that a loop may unroll to if its author asks for it.
const ASKED: u64 = 4096;
/// The instructions that a loop may unroll to if that can move an array into registers.
const LARGE: u64 = 24_000;
const MIN_BODY_PER_SELECT: u64 = 10;
/// No loop is unrolled in a function that has grown to this size.
const MAX_FUNCTION: u64 = 400_000;

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    if !unit.has(Op::Loop) {
        return Ok(None);
    }
    let planned = plan(unit);
    if unit.with_op(Op::Loop).all(|scope| planned[scope.index()].is_none()) {
        return Ok(None);
    }
    let mut remaining = vec![0u16; unit.inst_count()];
    let mut r = Rewriter::new(unit);
    while let Some(inst) = r.advance() {
        let scope = if unit[inst].op == Op::Continue { unit.scopes.parent(inst) } else { inst };
        let Some(trips) = planned[scope.index()] else {
            r.copy(inst);
            continue;
        };
        let carried = r.passed(inst);
        if inst == scope {
            let block = r.b.begin_block();
            r.redirect(scope, block);
            remaining[scope.index()] = trips;
        } else if remaining[scope.index()] == 0 {
            r.b.unreachable();
            continue;
        } else {
            remaining[scope.index()] -= 1;
        }
        r.bind_phis(scope, &carried);
        r.go_after(scope);
    }
    Ok(Some(r.finish()))
}

/// For each loop to unroll, how often it repeats.
fn plan(unit: &Unit) -> Vec<Option<u16>> {
    let indexing = indexing_loops(unit);
    let mut planned = vec![None; unit.inst_count()];
    let mut known = vec![None; unit.inst_count()];
    // The instructions so far, as they will be after unrolling; and that count at the start of each open loop.
    let (mut size, mut starts) = (0u64, Vec::new());
    let mut last_kept = Value::ENTRY;
    for inst in unit.live_insts() {
        let scope = unit.scopes.parent(inst);
        match unit[inst].op {
            Op::Loop => starts.push(size),
            Op::End if unit[scope].op == Op::Loop => {
                let body = size - starts.pop().expect("the loop is open");
                let indexed = u64::from(indexing[scope.index()]);
                let budget = match unit[scope].flags {
                    Flags::ROLLED => 0,
                    _ if indexed > 0 => LARGE,
                    // Copies of an inner loop would save next to nothing.
                    Flags::UNROLL if last_kept < scope => ASKED,
                    _ => SMALL,
                };
                let budget = budget.min(MAX_FUNCTION.saturating_sub(size + unit.inst_count() as u64));
                let is_asked = indexed > 0 && unit[scope].flags == Flags::UNROLL;
                let most = if is_asked { MAX_ASKED_TRIPS } else { MAX_TRIPS };
                let trips = trip_count(unit, scope, (budget / body.max(1)).clamp(1, most), &mut known);
                // A long body hardly notices the few selects that a rolled loop needs for its array.
                let can_select = |&trips: &u64| {
                    trips <= SELECTS_PER_INDEXED as u64 && indexed * trips * MIN_BODY_PER_SELECT <= body
                };
                let trips = trips.filter(|trips| {
                    budget != LARGE
                        || body * trips <= SMALL
                        || unit[scope].flags == Flags::UNROLL
                        || !can_select(trips)
                });
                planned[scope.index()] = trips.map(|trips| trips as u16);
                last_kept = if trips.is_none() { scope } else { last_kept };
                size += body * trips.unwrap_or(0).saturating_sub(1);
            }
            Op::Phi | Op::Else | Op::End | Op::Break | Op::Continue | Op::Vec | Op::Extract => {}
            _ => size += 1,
        }
    }
    planned
}

/// For each loop, how many private accesses have an address made of its counters and constants. One that follows
/// another loop too counts for very many.
fn indexing_loops(unit: &Unit) -> Vec<u16> {
    /// A value's set has a bit for the depth of each loop whose counter it follows, and this one for anything else.
    const OPAQUE: u32 = 1 << 31;
    let mut indexing = vec![0u16; unit.inst_count()];
    let is_private = |inst| unit.access(inst).is_some_and(|access| access.space == Space::Private);
    if !unit.with_op(Op::Load).chain(unit.with_op(Op::Store)).any(is_private) {
        return indexing;
    }
    let mut follows = vec![0; unit.inst_count()];
    let mut open: Vec<Value> = Vec::new();
    for inst in unit.live_insts() {
        let of = |value: Value| if value.is_constant() { 0 } else { follows[value.index()] };
        let op = unit[inst].op;
        if unit.access(inst).is_some_and(|access| access.space == Space::Private) {
            let set = of(unit.operand(inst, 0)) | of(unit.operand(inst, 1));
            for (depth, scope) in open.iter().enumerate().take(if set & OPAQUE == 0 { 31 } else { 0 }) {
                let count =
                    if set.is_power_of_two() { 1 } else { u16::MAX } * u16::from(set >> depth & 1 != 0);
                indexing[scope.index()] = indexing[scope.index()].saturating_add(count);
            }
        }
        follows[inst.index()] = match op {
            Op::Loop => {
                open.push(inst);
                0
            }
            Op::End => {
                open.pop_if(|scope| *scope == unit.scopes.parent(inst));
                0
            }
            Op::Phi => match (unit[unit.marker_of(inst)].op, counter_start(unit, inst)) {
                (Op::Entry, _) => 0,
                (_, Some(initial)) => of(initial) | 1 << (open.len() - 1).min(31),
                _ => OPAQUE,
            },
            Op::VariableAddress => 0,
            _ if op.is_alu() => unit.operands(inst).fold(0, |set, operand| set | of(operand)),
            _ => OPAQUE,
        };
    }
    indexing
}

/// The initial value of a loop's phi that steps by a constant.
fn counter_start(unit: &Unit, phi: Value) -> Option<Value> {
    let mut sources = (unit[unit.marker_of(phi)].op == Op::Loop).then(|| unit.sources(phi))?;
    let (initial, next) = (sources.next()?, sources.next()?);
    let steps = unit.op(next)?.is_alu() && unit.operands(next).all(|arg| arg == phi || arg.is_constant());
    steps.then_some(initial)
}

/// How often a loop repeats before it takes an exit that its constants decide, if that is at most `limit`.
fn trip_count(unit: &Unit, scope: Value, limit: u64, known: &mut [Option<u64>]) -> Option<u64> {
    let Some(back_edge) = unit.back_edge(scope) else { return Some(0) };
    let value = |known: &[Option<u64>], value: Value| {
        if value.is_constant() {
            unit.constant(value)
        } else {
            known[value.index()].filter(|_| value > scope)
        }
    };
    let carried = |known: &[Option<u64>], jump: Value| -> Vec<Option<u64>> {
        unit.args(jump).iter().map(|&arg| value(known, arg)).collect()
    };
    let decides = |&inst: &Value| {
        unit.is_live(inst)
            && (unit[inst].op == Op::If || unit[inst].op.is_alu() && !unit[inst].ty.is_vector())
    };
    let mut steps: Vec<Value> = unit.arm(scope).filter(decides).collect();
    let mut state = carried(known, scope);
    for trips in 0..=limit {
        unit.phis(scope).zip(&state).for_each(|(phi, &bits)| known[phi.index()] = bits);
        for &inst in &steps {
            let op = unit[inst].op;
            known[inst.index()] = match op {
                Op::If => value(known, unit.operand(inst, 0)),
                _ => unit.evaluate(inst, |operand| value(known, operand)),
            };
            if let (Op::If, Some(condition)) = (op, known[inst.index()])
                && !unit.falls_out(inst, if condition != 0 { inst } else { unit.scopes.arm_end(inst) })
            {
                return Some(trips);
            }
        }
        // What is unknown once is taken to stay so, which keeps later trips cheap.
        steps.retain(|inst| known[inst.index()].is_some());
        if !steps.iter().any(|&inst| unit[inst].op == Op::If) {
            break;
        }
        state = carried(known, back_edge);
    }
    None
}
