//! Comparisons, logic on lane masks, and choosing by a condition.

use smallvec::SmallVec;
use treepie_codegen::{Effects, File, Operand};
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_gcn_isa::{Condition, Field, Type};
use treepie_ir::{Op, Value};

use super::{Selector, Source, Word, Words, ZERO};
use crate::Gcn;
use crate::op::{Kind, state};

const ALL_LANES: [Word; 2] = [Word::Immediate(u32::MAX); 2];

/// A scalar instruction that sets `scc`, with its two sources.
type Test = (Machine, SmallVec<[Operand; 4]>);

impl Selector<'_> {
    /// A boolean without its negations, and whether there was an odd number.
    fn positive(&self, mut value: Value) -> (Value, bool) {
        let mut negated = false;
        while let Some([inner]) = self.function.operands_of(value, Op::Not) {
            (value, negated) = (inner, !negated);
        }
        (value, negated)
    }

    /// A comparison on the scalar unit, if that has it and its operands.
    fn scalar_comparison(&mut self, value: Value) -> Option<Test> {
        let op = self.function.op(value).filter(|op| op.is_alu())?;
        let args: [Value; 2] = self.function.operands_of(value, op)?;
        let (bits, sources) = self.integer_operands(op, args);
        let test = match (op, bits) {
            _ if sources.iter().any(Source::is_vector) => return None,
            (Op::Ieq, 32) => s_cmp_eq_u32,
            (Op::Ine, 32) => s_cmp_lg_u32,
            (Op::Ilt, 32) => s_cmp_lt_i32,
            (Op::Ige, 32) => s_cmp_ge_i32,
            (Op::Ult, 32) => s_cmp_lt_u32,
            (Op::Uge, 32) => s_cmp_ge_u32,
            (Op::Ieq, 64) => s_cmp_eq_u64,
            (Op::Ine, 64) => s_cmp_lg_u64,
            _ => return None,
        };
        Some((test, self.scalar_sources(&sources, test.info().sources)))
    }

    /// The size at which two integers must be compared, and their words. Equal upper halves decide nothing.
    fn integer_operands(&self, op: Op, args: [Value; 2]) -> (u32, [Source; 2]) {
        let [x, y] = args.map(|arg| self.pair(arg));
        let is_unsigned =
            !matches!(op, Op::Ilt | Op::Ige) || [x[0], y[0]].iter().all(|&low| self.width(low).unsigned < 32);
        let both_extend = args.iter().all(|&arg| self.function.op(arg) == Some(Op::Sext));
        match self.bits(args[0]) {
            64 if (x[1] == y[1] && is_unsigned) || both_extend => (32, [x[0].into(), y[0].into()]),
            bits => (bits, [x[..].into(), y[..].into()]),
        }
    }

    /// The test of a uniform boolean.
    fn test(&mut self, value: Value) -> Test {
        self.scalar_comparison(value).unwrap_or_else(|| {
            let mask = self.words(value);
            (s_and_b64, self.scalar_sources(&[mask.into(), 0.into()], &[Type::B64, Type::B32]))
        })
    }

    fn choose_by(&mut self, (test, mut sources): Test, file: File, choices: [&[Word]; 2]) -> Words {
        let ty = if choices[0].len() == 2 { Type::B64 } else { Type::B32 };
        sources.extend(self.scalar_sources(&choices.map(Source::from), &[ty; 2]));
        let result = self.add(file, choices[0].len());
        self.push(Gcn::new(Kind::Choose, test), &[result], &sources);
        self.words_of(result)
    }

    /// The flag of a branch, made just before it.
    pub(super) fn decide(&mut self, condition: Value) -> Operand {
        let (value, negate) = self.positive(condition);
        let (op, sources) = match self.divergence.is_divergent(condition) {
            true => (s_mov_b64, self.scalar_sources(&[self.words(value).into()], &[Type::B64])),
            false => self.test(value),
        };
        let flag = self.add(File::UniformFlag, 1);
        self.push(
            Gcn::new(Kind::Decide, op).with_effects(Effects { reads: 0, writes: state::SCC }),
            &[flag],
            &sources,
        );
        if negate { flag.negated() } else { flag }
    }

    /// `yes` where `condition` holds, and elsewhere `no`.
    pub(super) fn choose(&mut self, condition: Value, yes: &[Word], no: &[Word]) -> Words {
        let (condition, negated) = self.positive(condition);
        let (yes, no) = if negated { (no, yes) } else { (yes, no) };
        let choose = |(&yes, &no): (&Word, &Word)| {
            let result = if yes == no {
                yes
            } else if self.divergence.is_divergent(condition) || yes.is_vector() || no.is_vector() {
                self.vector(v_cndmask_b32, &[no.into(), yes.into(), self.words(condition).into()])[0]
            } else {
                let test = self.test(condition);
                self.choose_by(test, File::Uniform, [&[yes], &[no]])[0]
            };
            self.narrowed(result, self.width(yes).or(self.width(no)))
        };
        yes.iter().zip(no).map(choose).collect()
    }

    pub(super) fn zero_or_one(&mut self, condition: Value) -> Word {
        match self.carriers.get(&condition) {
            Some(&carrier) => carrier,
            None if condition.is_constant() => {
                Word::Immediate(self.function.constant(condition).unwrap_or(0) as u32)
            }
            None => self.choose(condition, &[Word::Immediate(1)], &[ZERO])[0],
        }
    }

    pub(super) fn is_not_zero(&mut self, word: Word) -> Words {
        let differs = Condition::LESS | Condition::GREATER;
        self.vector(Gcn::from(v_cmp_u32).with(Field::Condition, differs.bits()), &[word.into(), 0.into()])
    }

    /// Any ALU instruction with a boolean result.
    pub(super) fn boolean(&mut self, inst: Value) -> Option<Words> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if self.bits(args[0]) != 1 {
            return self.compare(inst, false);
        }
        let mask = |this: &Self, value: Value| {
            let (value, negated) = this.positive(value);
            (Source::from(this.words(value)), negated)
        };
        let [x, y] = [args[0], args[args.len().min(2) - 1]].map(|arg| mask(self, arg));
        match op {
            Op::Not if x.1 => Some(x.0.words.into()),
            Op::Not => {
                let inverse = self.is_absorbable(args[0]).then(|| self.compare(args[0], true)).flatten();
                Some(inverse.unwrap_or_else(|| self.scalar_into(s_not_b64, File::Flag, &[x.0])))
            }
            Op::Select => {
                let chosen = self.logic(Op::And, x, y)?;
                let otherwise = self.logic(Op::And, (x.0, !x.1), mask(self, args[2]))?;
                self.logic(Op::Or, (chosen.into(), false), (otherwise.into(), false))
            }
            _ => self.logic(op, x, y),
        }
    }

    /// Each mask comes with whether it is negated.
    fn logic(&mut self, op: Op, x: (Source, bool), y: (Source, bool)) -> Option<Words> {
        let (x, y) = if x.1 { (y, x) } else { (x, y) };
        let by_negations = match op {
            Op::And => [s_and_b64, s_andn2_b64, s_nor_b64],
            Op::Or => [s_or_b64, s_orn2_b64, s_nand_b64],
            Op::Xor | Op::Ine => [s_xor_b64, s_xnor_b64, s_xor_b64],
            Op::Ieq => [s_xnor_b64, s_xor_b64, s_xnor_b64],
            _ => return None,
        };
        Some(self.scalar_into(by_negations[usize::from(x.1) + usize::from(y.1)], File::Flag, &[x.0, y.0]))
    }

    fn compare(&mut self, inst: Value, inverted: bool) -> Option<Words> {
        let op = self.function[inst].op;
        let condition = match op {
            Op::Ieq | Op::Feq => Condition::EQUAL,
            Op::Ine | Op::Fne => !Condition::EQUAL,
            Op::Ilt | Op::Ult | Op::Flt => Condition::LESS,
            Op::Ige | Op::Uge | Op::Fge => Condition::GREATER | Condition::EQUAL,
            _ => return None,
        };
        if let Some(test) = self.scalar_comparison(inst) {
            let choices: [&[Word]; 2] =
                if inverted { [&[ZERO; 2], &ALL_LANES] } else { [&ALL_LANES, &[ZERO; 2]] };
            return Some(self.choose_by(test, File::Flag, choices));
        }
        let args: [Value; 2] = self.function.operands_of(inst, op)?;
        let (bits, sources) = if op.is_float() {
            (self.bits(args[0]), args.map(|arg| self.float_source(arg)))
        } else {
            self.integer_operands(op, args)
        };
        let machine = match (bits, op.is_float(), matches!(op, Op::Ilt | Op::Ige)) {
            (16, true, _) => v_cmp_f16,
            (32, true, _) => v_cmp_f32,
            (64, true, _) => v_cmp_f64,
            (32, _, true) => v_cmp_i32,
            (32, ..) => v_cmp_u32,
            (64, _, true) => v_cmp_i64,
            (64, ..) => v_cmp_u64,
            _ => return None,
        };
        let condition =
            (if inverted { !condition } else { condition }).bits() % machine.conditions().len() as u32;
        Some(self.vector(Gcn::from(machine).with(Field::Condition, condition), &sources))
    }
}
