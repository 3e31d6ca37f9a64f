//! Branches, loops, and control-flow graphs of any shape.

use treepie_ir::{Flags, Label, Op, SystemValue, Type, Value, mask};
use treepie_structure::{Graph, Plan};

use crate::function::Generator;
use crate::values::Known;

/// Loops nest no deeper, which bounds a kernel's time.
const MOST_LOOPS: usize = 2;

#[derive(Clone)]
pub struct Scope {
    label: Label,
    results: Vec<Type>,
    /// Whether the whole work-group enters and leaves it as one, so that it can hold a barrier.
    is_together: bool,
}

impl Scope {
    /// Only a callee has results.
    pub fn function(results: Vec<Type>) -> Self {
        Self { label: Label::FUNCTION, is_together: results.is_empty(), results }
    }
}

impl Generator<'_> {
    pub fn is_together(&self) -> bool {
        self.scopes.iter().all(|scope| scope.is_together)
    }

    fn leave(&mut self, depth: usize) {
        let Scope { label, results, .. } = self.scopes[depth].clone();
        let results = self.values_of(&results);
        self.b.break_to(label, &results);
    }

    /// Leaves the innermost scope, or sometimes another. A kernel has its results still to write, and does not return.
    fn leave_some(&mut self) {
        let innermost = self.scopes.len() - 1;
        let together = self.scopes.iter().filter(|scope| scope.is_together).count();
        let outer = self.rng.usize(if self.is_together() { 1 } else { together }..=innermost);
        let depth = self.pick(&[innermost, innermost, innermost, outer]);
        self.leave(depth);
    }

    /// Some statements, and what `end` adds while their values are visible.
    fn arm<T>(&mut self, end: impl FnOnce(&mut Self) -> T) -> T {
        let visible = (self.values.len(), self.regions.len());
        for _ in 0..self.rng.u32(..5).min(self.budget) {
            self.statement();
        }
        self.sum_up_unused(visible.0);
        let ending = end(self);
        self.values.truncate(visible.0);
        self.regions.truncate(visible.1);
        ending
    }

    /// What decides a scope, and whether the work-group is to stay together in it.
    fn decider(&mut self, make: impl FnOnce(&mut Self) -> Value) -> (Value, bool) {
        let is_uniform = self.one_in(3);
        (self.uniformly(is_uniform, make), is_uniform && self.is_together() && !self.one_in(4))
    }

    /// A condition of up to two tests, which the arms may make again.
    fn condition(&mut self) -> Value {
        let mut tests = vec![self.expression(Type::BOOL, 1)];
        if self.rng.bool() {
            tests.push(self.variable(Type::BOOL));
            let op = self.pick(&[Op::And, Op::Or, Op::Xor]);
            tests.push(self.b.alu(op, &tests));
        }
        if self.one_in(3) {
            tests.push(self.b.not(tests[tests.len() - 1]));
        }
        self.conditions.extend(tests.iter().map(|&test| Known::given(test, self.is_uniform)));
        tests[tests.len() - 1]
    }

    fn close(&mut self) {
        self.scopes.pop();
        for result in self.b.end() {
            self.keep(result);
        }
    }

    pub fn branch(&mut self) {
        let outer = self.conditions.len();
        let (results, (condition, is_together)) = (self.some_types(), self.decider(Self::condition));
        if self.one_in(4) {
            self.scopes.push(Scope { label: self.b.begin_block(), results, is_together });
            self.arm(Self::leave_some);
        } else {
            self.scopes.push(Scope { label: self.b.begin_if(condition), results, is_together });
            self.arm(Self::leave_some);
            self.b.begin_else();
            if self.one_in(3) { self.leave(self.scopes.len() - 1) } else { self.arm(Self::leave_some) }
        }
        self.conditions.truncate(outer);
        self.close();
    }

    /// Up to four trips, by any step, from any start, with the test at the top or the bottom.
    pub fn counted_loop(&mut self) {
        if self.counters.len() == MOST_LOOPS {
            return;
        }
        let ty = self.pick(&[Type::B32, Type::B32, Type::B32, Type::B64, Type::B16, Type::B8]);
        let (results, (trips, is_together)) = (self.some_types(), self.decider(|this| this.value(ty)));
        let step = self.pick(&[1, 1, 1, 1, 2, 3, -1, -4i64]);
        let may_wrap = step < 0 || self.one_in(4);
        let first = self.pick(&if may_wrap {
            [0, 2, mask(ty.bits()) - 1, mask(ty.bits() - 1)]
        } else {
            [0, 0, 1, 100]
        });
        let (start, trips) = (self.b.int(ty, first), self.b.alu_imm(Op::And, trips, 3));
        let distance = self.b.alu_imm(Op::Imul, trips, step as u64);
        let bound = self.b.iadd(start, distance);
        let (compare, flags) = match may_wrap {
            true => (Op::Ieq, Flags::empty()),
            false => (self.pick(&[Op::Uge, Op::Ige, Op::Ieq]), self.pick(&[Flags::empty(), Flags::NO_WRAP])),
        };

        let types = self.some_types();
        let initial = [vec![start, self.b.u32(0)], self.values_of(&types)].concat();
        let (label, carried) = self.b.begin_loop(&initial);
        let hints = self.pick(&[Flags::empty(), Flags::empty(), Flags::UNROLL, Flags::ROLLED]);
        self.b.hint_loop(hints);
        let visible = self.values.len();
        self.scopes.push(Scope { label, results, is_together });
        self.values.extend(carried.iter().rev().map(|&value| Known::given(value, self.is_uniform)));
        self.counters.push(carried[1]);

        let (depth, tests_first) = (self.scopes.len() - 1, !self.one_in(4));
        let test = |this: &mut Self| {
            let is_done = this.b.alu(compare, &[carried[0], bound]);
            this.b.begin_if(is_done);
            this.leave(depth);
            this.b.end();
        };
        if tests_first {
            test(self);
        }
        self.arm(|this| {
            if !tests_first {
                test(this);
            }
            let (step, one) = (this.b.int(ty, step as u64), this.b.u32(1));
            let counted = [(carried[0], step), (carried[1], one)];
            let counted = counted.map(|(counter, step)| this.b.flagged(Op::Iadd, flags, &[counter, step]));
            let next = [counted.to_vec(), this.values_of(&types)].concat();
            this.b.continue_loop(&next);
        });
        self.counters.pop();
        self.values.truncate(visible);
        self.close();
    }

    /// Blocks with random edges, so often irreducible, which a lane leaves after a few of them.
    pub fn graph(&mut self) {
        if !self.counters.is_empty() {
            return;
        }
        let blocks = self.rng.u32(2..6);
        let edges: Vec<Vec<u32>> = (0..blocks)
            .map(|_| (0..self.pick(&[1, 2, 2, 2, 3])).map(|_| self.rng.u32(1..blocks)).collect())
            .collect();
        let mut graph = Graph::new(edges.len());
        for (from, targets) in (0..).zip(&edges) {
            match targets[..] {
                [to] => graph.jump(from, to),
                [then, otherwise] => graph.branch(from, then, otherwise),
                _ => graph.switch(from, targets[0], (1..).zip(targets[1..].iter().copied())),
            }
        }
        let plan = Plan::new(graph).expect("a few blocks nest little");

        let (results, fuel) = (self.some_types(), self.b.add_local(Type::B32));
        let full = self.b.u32(self.rng.u32(2..7));
        self.b.set(fuel, full);
        self.scopes.push(Scope { label: self.b.begin_block(), results, is_together: false });
        let (depth, mut walk, mut chooser) = (self.scopes.len() - 1, plan.walk(), None);
        while let Some(block) = walk.next(&mut self.b, chooser) {
            let left = self.b.get(fuel);
            let (is_spent, less) = (self.b.alu_imm(Op::Ieq, left, 0), self.b.alu_imm(Op::Isub, left, 1));
            self.b.begin_if(is_spent);
            self.leave(depth);
            self.b.end();
            self.b.set(fuel, less);
            let counter = self.b.alu_imm(Op::And, less, 3);
            self.counters.push(counter);
            chooser = self.arm(|this| {
                let any = this.value(Type::B32);
                let stirred = this.b.iadd(any, left);
                match edges[block as usize].len() {
                    1 => None,
                    2 => Some(this.resize(stirred, Type::BOOL)),
                    _ => Some(this.b.alu_imm(Op::And, stirred, 3)),
                }
            });
            self.counters.pop();
        }
        self.close();
    }

    /// A result that is undefined, or never made, on a path where nothing reads it.
    pub fn undefined_path(&mut self) {
        let ty = self.any_type();
        let (condition, value, other) = (self.value(Type::BOOL), self.expression(ty, 1), self.value(ty));
        let [partial] = self.b.if_else(condition, |b| [b.not(value)], |b| [b.undefined(ty)]);
        let made = self.b.select(condition, partial, other);
        let offset = self.b.system(SystemValue::GlobalOffset, 0);
        let is_offset = self.b.alu_imm(Op::Ine, offset, 0);
        self.b.if_then(is_offset, |b| b.unreachable());
        self.keep(made);
    }
}
