//! Loops that carry or hold many like values, which ordinary statements would seldom make.

use treepie_ir::{Flags, Op, Type, Value};

use crate::function::Generator;

impl Generator<'_> {
    /// Half floats that take like steps through one or two loops, as the sums of a matrix product do.
    pub fn half_sums(&mut self) {
        if !self.counters.is_empty() {
            return;
        }
        let initial: Vec<Value> = (0..self.rng.u32(2..6)).map(|_| self.small_float(Type::B16)).collect();
        let (word, is_nested) = (self.variable(Type::B32), self.rng.bool());
        let sums = self.carry(&initial, |this, counter, sums| match is_nested {
            true => this.carry(sums, |this, counter, sums| this.step_halves(word, counter, sums)),
            false => this.step_halves(word, counter, sums),
        });
        for sum in sums {
            let sum = self.without_nan(sum);
            self.keep(sum);
        }
    }

    fn step_halves(&mut self, word: Value, counter: Value, sums: &[Value]) -> Vec<Value> {
        let word = self.b.iadd(word, counter);
        let [low, mut high] = self.tame_halves(word);
        if self.rng.bool() {
            let other = self.value(Type::B32);
            [high, _] = self.tame_halves(other);
        }
        let mut sums = sums.to_vec();
        for _ in 0..self.rng.u32(1..4) {
            let op = self.pick(&[Op::Ffma, Op::Ffma, Op::Fadd, Op::Fmul]);
            for sum in &mut sums {
                let [a, b] = [(); 2].map(|()| self.pick(&[low, high]));
                let a = if self.one_in(8) { self.b.fneg(a) } else { a };
                *sum = self.b.alu(op, &[a, b, *sum][3 - op.info().inputs.len()..]);
            }
        }
        if self.one_in(6) {
            self.rng.shuffle(&mut sums);
        }
        sums
    }

    /// More values than fit, each a constant away from one of a few others, which a loop reads again and again.
    pub fn held_offsets(&mut self) {
        if !self.counters.is_empty() {
            return;
        }
        let mut held: Vec<Value> = (0..self.rng.u32(1..6)).map(|_| self.variable(Type::B32)).collect();
        let bases = held.len() + self.pick(&[0, 0, 3]);
        for _ in 0..self.pick(&[12, 30, 56]) {
            let op = self.pick(&[Op::Iadd, Op::Iadd, Op::Iadd, Op::Xor, Op::Ushr]);
            let base = self.pick(&held[..bases.min(held.len())]);
            held.push(self.b.alu_imm(op, base, self.rng.u64(1..1 << 20)));
        }
        // What is read again, and when, decides what a spiller evicts.
        let mut reads = held.clone();
        if self.rng.bool() {
            reads.extend((0..held.len() / 2).map(|_| self.pick(&held)));
            self.rng.shuffle(&mut reads);
        }
        let initial = [self.pick(&held)];
        let mixed = self.carry(&initial, |this, _, mixed| {
            let mix = |mixed: Value, &value: &Value| {
                let added = this.b.iadd(mixed, value);
                let turned = this.b.alu_imm(Op::Rotl, added, 5);
                let spread = this.b.alu_imm(Op::Imul, turned, 9);
                this.b.xor(spread, mixed)
            };
            vec![reads.iter().fold(mixed[0], mix)]
        });
        self.keep(mixed[0]);
        for _ in 0..self.pick(&[1, 1, held.len() / 2]) {
            let later = self.pick(&held);
            self.keep(later);
        }
    }

    /// A rolled loop of up to four trips, whose `body` takes the counter and the carried values to their next.
    fn carry(
        &mut self,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (any, zero, tests_first) = (self.value(Type::B32), self.b.u32(0), self.rng.bool());
        let trips = self.b.alu_imm(Op::And, any, 3);
        let (label, carried) = self.b.begin_loop(&[&[zero], initial].concat());
        self.b.hint_loop(Flags::ROLLED);
        let test = |this: &mut Self, results: &[Value]| {
            let is_done = this.b.uge(carried[0], trips);
            this.b.if_then(is_done, |b| b.break_to(label, results));
        };
        if tests_first {
            test(self, &carried[1..]);
        }
        let next = body(self, carried[0], &carried[1..]);
        if !tests_first {
            test(self, &next);
        }
        let counter = self.b.alu_imm(Op::Iadd, carried[0], 1);
        self.b.continue_loop(&[&[counter], &next[..]].concat());
        self.b.end().to_vec()
    }
}
