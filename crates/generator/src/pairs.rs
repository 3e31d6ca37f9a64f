//! Like operations on two 16-bit values whose results share a word, which may become packed instructions.

use treepie_ir::{Flags, Op, Type, Value};

use crate::function::Generator;

const KEPT_BITS: u64 = 0x83ff_83ff;
const EXPONENTS: u64 = 0x3800_3800;

impl Generator<'_> {
    pub fn paired_halves(&mut self) {
        let (is_float, depth) = (self.rng.bool(), self.rng.u32(1..4));
        let [low, high] = self.like_operations(is_float, depth);
        if self.one_in(3) {
            return self.share_pair([low, high], is_float);
        }
        let word = self.b.join_halves(low, high);
        self.keep(word);
    }

    /// Gives a pair to two users, each of which takes the halves in any order.
    fn share_pair(&mut self, pair: [Value; 2], is_float: bool) {
        let (sign, sum) =
            if is_float { (self.pick(&[Op::Fneg, Op::Fabs]), Op::Fadd) } else { (Op::Ineg, Op::Iadd) };
        let flags = if is_float { Flags::STRICT } else { Flags::empty() };
        let mut pair = pair.map(|half| self.b.flagged(sign, flags, &[half]));
        for _ in 0..2 {
            self.rng.shuffle(&mut pair);
            let other = self.paired_operands(is_float);
            let [low, high] = [0, 1].map(|side| self.b.flagged(sum, flags, &[pair[side], other[side]]));
            let word = self.b.join_halves(low, high);
            self.keep(word);
        }
    }

    /// Two floats of either sign from 1/2 to 1, so that a few operations on them make no NaN.
    pub fn tame_halves(&mut self, word: Value) -> [Value; 2] {
        let word = self.b.alu_imm(Op::And, word, KEPT_BITS);
        let word = self.b.alu_imm(Op::Or, word, EXPONENTS);
        self.b.halves(word)
    }

    fn like_operations(&mut self, is_float: bool, depth: u32) -> [Value; 2] {
        use Op::{Fabs, Fadd, Ffma, Fmax, Fmin, Fmul, Fneg, Iadd, Imul, Isub, Shl};
        if depth == 0 {
            return self.paired_operands(is_float);
        }
        if !is_float && self.one_in(5) {
            let pair = self.like_operations(false, depth - 1);
            return pair.map(|half| self.b.alu_imm(Shl, half, self.rng.u64(1..16)));
        }
        let (op, flags) = match is_float {
            true => (self.pick(&[Fadd, Fmul, Ffma, Ffma, Fmin, Fmax, Fneg, Fabs]), Flags::STRICT),
            false => (self.pick(&[Iadd, Isub, Imul]), Flags::empty()),
        };
        let operand = |_| {
            let depth = self.pick(&[0, depth - 1]);
            self.like_operations(is_float, depth)
        };
        let operands: Vec<[Value; 2]> = op.info().inputs.iter().map(operand).collect();
        [0, 1].map(|side| {
            self.b.flagged(op, flags, &operands.iter().map(|pair| pair[side]).collect::<Vec<_>>())
        })
    }

    fn paired_operands(&mut self, is_float: bool) -> [Value; 2] {
        let is_uniform = self.one_in(4);
        let [[low, high], [other, _]] = [(); 2].map(|()| {
            let word = self.uniformly(is_uniform, |this| this.value(Type::B32));
            if is_float { self.tame_halves(word) } else { self.b.halves(word) }
        });
        let negated = if is_float { self.b.fneg(high) } else { high };
        let whole = [low, high];
        self.pick(&[
            whole,
            whole,
            whole,
            whole,
            [high, low],
            [low, low],
            [high, high],
            [other, high],
            [low, negated],
        ])
    }
}
