//! Two 16-bit operations at once. Where a dword is put together from the results of like operations, one
//! operation on pairs does both, and so on back through their operands.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_codegen::{File, Join, Operand, low_half_of, possible_joins, same_low_half};
use treepie_ir::{Op, Value};
use treepie_xe_isa::{Condition, Opcode, Type};

use super::float::Signs;
use super::{Made, Selector, Source};
use crate::Xe;
use crate::op::Pairs;

/// How many operations deep pairs are looked for.
const DEPTH: u32 = 64;
/// What one instruction counts as, so that its users can share its cost.
const INSTRUCTION: i32 = 12;

/// The low half, and the high one.
type Pair = [Value; 2];

/// Where the two halves of an operand come from.
#[derive(Clone, Copy)]
enum Origin {
    /// They are the halves of this dword.
    Dword(Value),
    /// Both are this one value.
    Repeated(Value),
    Apart(Pair),
    /// The step whose later half is this.
    Computed(Value),
}

struct Step {
    op: Xe,
    operands: SmallVec<[(Origin, Signs); 3]>,
}

/// Each step is taken where its later half stands. At the end of a chain, all the operands would be live at once.
#[derive(Default)]
pub(super) struct Plan {
    steps: FxHashMap<Value, Step>,
    /// For a dword that is put together, the step that computes it.
    joins: FxHashMap<Value, Value>,
    results: FxHashMap<Value, Operand>,
}

impl Selector<'_> {
    pub(super) fn plan_pairs(&mut self) {
        let mut steps = Vec::new();
        for Join { inst, operands, block_start } in possible_joins(self.function) {
            self.first_in_block = block_start;
            if let Some(pair) = self.joined_halves(inst, operands) {
                let (origin, saving) = self.find_origin(inst, pair, DEPTH, &mut steps);
                // No instruction has to put the halves together.
                if let (Origin::Computed(last), true) = (origin, saving + INSTRUCTION > 0) {
                    self.pairs.joins.insert(inst, last);
                    self.pairs.steps.extend(steps.drain(..));
                }
                steps.clear();
            }
        }
        self.first_in_block = None;
    }

    /// Takes the step that is due at `inst`, if any. If `inst` is a dword that a step has computed, gives that.
    pub(super) fn paired(&mut self, inst: Value) -> Option<Operand> {
        if self.pairs.joins.is_empty() {
            return None;
        }
        if let Some(Step { op, operands }) = self.pairs.steps.remove(&inst) {
            let ty = op.types[0];
            let source = |(origin, signs): (Origin, Signs)| {
                let source = Source::new(self.both_halves(origin), ty);
                if ty.is_float() || !signs.negate { signs.on(source) } else { source.negated() }
            };
            let mut sources: SmallVec<[Source; 3]> = operands.into_iter().map(source).collect();
            if sources.len() == 3 {
                // `mad` has its addend first.
                sources.rotate_right(1);
            }
            let result = self.add(File::Lane, 1);
            self.emit(op, &[result], &sources, &[]);
            self.pairs.results.insert(inst, result);
        }
        self.pairs.joins.get(&inst).map(|last| self.pairs.results[last])
    }

    /// The halves of a per-lane `low | high << 16`.
    fn joined_halves(&self, inst: Value, [x, y]: [Value; 2]) -> Option<Pair> {
        [(x, y), (y, x)].into_iter().find_map(|(low, placed)| {
            let [high, shift] = self.function.operands_of(placed, Op::Shl)?;
            let fits = self.function.constant(shift) == Some(16) && self.low_field(low)?.1 == 16;
            let is_ours = self.bits(inst) == 32 && self.is_divergent(inst) && self.can_absorb(inst, placed);
            (fits && is_ours).then_some([low, high])
        })
    }

    /// Also gives what having these halves in one dword spares, or costs.
    fn find_origin(
        &self,
        root: Value,
        pair: Pair,
        depth: u32,
        steps: &mut Vec<(Value, Step)>,
    ) -> (Origin, i32) {
        let function = self.function;
        let share = |value: Value| match value.is_constant() {
            true => 0,
            false => INSTRUCTION / self.uses[value.index()].clamp(1, INSTRUCTION as u32) as i32,
        };
        let [low, high] = pair.map(|half| low_half_of(function, half));
        if low == high {
            return (Origin::Repeated(low), if self.is_divergent(low) { -share(pair[0]) } else { 0 });
        }
        if self.byte_field(high, 16) == Some((low, 2)) {
            return (
                Origin::Dword(low),
                if self.is_divergent(low) { share(pair[1]) } else { -share(pair[1]) },
            );
        }
        let mut links = pair.into_iter().flat_map(|half| same_low_half(function, half));
        let is_ours = depth > 0 && links.all(|link| self.can_absorb(root, link));
        let are_alike =
            |&op: &Xe| function.op(low) == function.op(high) && self.operation_on_pairs(high) == Some(op);
        let Some(op) = is_ours.then(|| self.operation_on_pairs(low)).flatten().filter(are_alike) else {
            return (Origin::Apart([low, high]), -share(pair[0]).max(share(pair[1])));
        };
        let (mut operands, mut saving) = (SmallVec::new(), INSTRUCTION);
        for (at, (&a, &b)) in function.args(low).iter().zip(function.args(high)).enumerate() {
            let (pair, signs) = match [a, b].map(|half| self.without_signs(half)) {
                [(a, signs), (b, others)] if op.types[0].is_float() && signs == others => ([a, b], signs),
                _ => ([a, b], Signs { negate: function[low].op == Op::Isub && at == 1, abs: false }),
            };
            // What a shared sign operation reads has all its users, and may be in other pairs too.
            let is_alone = [a, b].into_iter().zip(pair).all(|(outer, inner)| {
                let below = |&sign: &Value| (sign != inner).then(|| function.args(sign)[0]);
                std::iter::successors(Some(outer), below).all(|link| self.can_absorb(root, link))
            });
            let (origin, spared) = self.find_origin(root, pair, if is_alone { depth - 1 } else { 0 }, steps);
            operands.push((origin, signs));
            saving += spared;
        }
        steps.push((low.max(high), Step { op, operands }));
        (Origin::Computed(low.max(high)), saving)
    }

    /// The operation that gives a value's low half from those of its operands. Lowering has widened integers.
    fn operation_on_pairs(&self, value: Value) -> Option<Xe> {
        let is_short_shift =
            || self.function.constant(self.function.args(value)[1]).is_some_and(|by| by < 16);
        let op = match (self.function.op(value)?, self.bits(value)) {
            (Op::Fadd, 16) => Xe::alu(Opcode::Add, Type::HF),
            (Op::Fmul, 16) => Xe::alu(Opcode::Mul, Type::HF),
            (Op::Ffma, 16) => Xe::alu(Opcode::Mad, Type::HF),
            (Op::Fmin, 16) => Xe::alu(Opcode::Sel, Type::HF).with_condition(Condition::Lt),
            (Op::Fmax, 16) => Xe::alu(Opcode::Sel, Type::HF).with_condition(Condition::Ge),
            (Op::Iadd | Op::Isub, 32) => Xe::alu(Opcode::Add, Type::W),
            (Op::Imul, 32) => Xe::alu(Opcode::Mul, Type::W),
            (Op::Shl, 32) if is_short_shift() => Xe::alu(Opcode::Shl, Type::W),
            _ => return None,
        };
        Some(Xe { pairs: Some(Pairs::Masked), ..op })
    }

    /// A per-lane dword with both halves, or a uniform half that stands for both.
    fn both_halves(&mut self, origin: Origin) -> Operand {
        let half = |this: &Self, value| {
            let operand = this.operand(value);
            operand.as_immediate().map_or(operand, |bits| Operand::immediate(bits & 0xffff))
        };
        match origin {
            Origin::Dword(dword) => self.per_lane(self.operand(dword), File::Lane),
            Origin::Repeated(value) if !self.is_divergent(value) => half(self, value),
            Origin::Repeated(value) => self.in_block(Made::Pair([value; 2]), |this| {
                let factors = [Source::int(0x1_0001), this.typed(value, Type::UW)];
                this.derive(Xe::alu(Opcode::Mul, Type::D), &factors).operand
            }),
            Origin::Apart(pair) => self.in_block(Made::Pair(pair), |this| {
                let [low, high] = pair.map(|value| half(this, value));
                if let (Some(low), Some(high)) = (low.as_immediate(), high.as_immediate()) {
                    return this.per_lane(Operand::immediate(low | high << 16), File::Lane);
                }
                let whole = this.per_lane(low, File::Lane);
                this.insert(whole, high, Type::UW, 2)
            }),
            Origin::Computed(step) => self.pairs.results[&step],
        }
    }
}
