//! Carries two neighbouring half-float sums through their loops in one word, so that selection can give both to
//! one packed instruction.

use rustc_hash::{FxHashMap, FxHashSet};
use treepie_ir::{Op, Type, Value, Values};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// How many scopes outward a pair is followed.
const ROUNDS: usize = 6;
/// With this many users, two halves are worth the instruction that brings them into one word.
const MANY_USERS: u32 = 3;

/// The low half, and the high one.
type Pair = [Value; 2];

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    if !context.target().packs_halves || !unit.has(Op::Loop) {
        return Ok(None);
    }
    let paired = paired_phis(unit);
    if paired.is_empty() {
        return Ok(None);
    }
    let mut at_marker: FxHashMap<Value, Vec<Pair>> = FxHashMap::default();
    // A word is put together once, right after its later half, however many jumps pass it.
    let mut due: FxHashMap<Value, Vec<Pair>> = FxHashMap::default();
    for &phis in &paired {
        at_marker.entry(unit.marker_of(phis[0])).or_default().push(phis);
        sources(unit, phis).for_each(|pair| due.entry(pair[0].max(pair[1])).or_default().push(pair));
    }
    let mut words: FxHashMap<Pair, Value> = FxHashMap::default();
    let mut r = Rewriter::lowering(unit);
    while let Some(inst) = r.advance() {
        let marker = unit.fed_marker(inst).unwrap_or(inst);
        let Some(pairs) = at_marker.get(&marker) else {
            r.copy(inst);
            words.extend(due.get(&inst).into_iter().flatten().map(|&pair| (pair, join(&mut r, pair))));
            continue;
        };
        let passed: Values = (pairs.iter().filter(|_| unit[inst].op != Op::End))
            .map(|phis| phis.map(|phi| unit.operand(inst, phi.index() - marker.index() - 1)))
            .map(|pair| words.get(&pair).copied().unwrap_or_else(|| join(&mut r, pair)))
            .collect();
        // The old phis lose their users, and go with the dead code.
        for (&phis, word) in pairs.iter().zip(r.copy_passing(inst, &passed)) {
            words.insert(phis, word);
            let halves = r.b.halves(word);
            phis.into_iter().zip(halves).for_each(|(phi, half)| r.set(phi, half));
        }
    }
    Ok(Some(r.finish()))
}

fn join(r: &mut Rewriter, pair: Pair) -> Value {
    let [low, high] = pair.map(|half| r.get(half));
    r.b.join_halves(low, high)
}

fn sources(unit: &Unit, [low, high]: Pair) -> impl Iterator<Item = Pair> {
    unit.sources(low).zip(unit.sources(high)).map(Pair::from)
}

/// The loop phis whose next values one instruction can compute, and the phis that those flow from or into.
fn paired_phis(unit: &Unit) -> Vec<Pair> {
    let is_half = |phi: Value| unit.is_live(phi) && unit[phi].op == Op::Phi && unit[phi].ty == Type::B16;
    let markers = unit.controls().filter(|&marker| matches!(unit[marker].op, Op::Loop | Op::End));
    let neighbours =
        markers.flat_map(|marker| unit.phis(marker)).map(|phi| [phi, Value::at(phi.index() + 1)]);
    let candidates: Vec<Pair> = neighbours.filter(|pair| pair.iter().all(|&phi| is_half(phi))).collect();
    let uses = if candidates.is_empty() { Vec::new() } else { unit.live_uses() };
    let (mut paired, mut taken, mut flowing) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for &phis in (0..ROUNDS).flat_map(|_| &candidates) {
        let is_in_loop = unit[unit.marker_of(phis[0])].op == Op::Loop;
        let is_worth_it = flowing.contains(&phis)
            || sources(unit, phis).any(|pair| flowing.contains(&pair))
            || is_in_loop
                && sources(unit, phis).nth(1).is_some_and(|next| is_one_instruction(unit, &uses, next));
        if is_worth_it && !phis.iter().any(|phi| taken.contains(phi)) {
            taken.extend(phis);
            flowing.extend(sources(unit, phis).chain([phis]).filter(|pair| !pair[0].is_constant()));
            paired.push(phis);
        }
    }
    paired
}

/// Whether two halves come from like operations whose operands come into one word at little or no cost.
fn is_one_instruction(unit: &Unit, uses: &[u32], [low, high]: Pair) -> bool {
    let word = |half: Value| {
        let [whole] = unit.operands_of(half, Op::Trunc)?;
        Some(unit.operands_of(whole, Op::Ushr).map_or(whole, |[word, _]| word))
    };
    let is_packed = |op| matches!(op, Some(Op::Fadd | Op::Fmul | Op::Ffma));
    let share_word = |(&a, &b): (&Value, &Value)| {
        let are_alike = unit.op(a) == unit.op(b) && (is_packed(unit.op(a)) || unit.op(a) == Some(Op::Phi));
        let is_cheap = [a, b].iter().all(|half| half.is_constant() || uses[half.index()] >= MANY_USERS);
        a == b || is_cheap || are_alike || word(a).is_some() && word(a) == word(b)
    };
    is_packed(unit.op(low))
        && unit.op(low) == unit.op(high)
        && unit.args(low).iter().zip(unit.args(high)).all(share_word)
}
