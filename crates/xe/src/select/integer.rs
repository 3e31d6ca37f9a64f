//! Integer arithmetic.

use smallvec::SmallVec;
use treepie_codegen::Operand;
use treepie_ir::{Attr, Op, SystemValue, Value};
use treepie_xe_isa::{Condition, Opcode, Type};

use super::{Selector, Source};
use crate::Xe;
use crate::op::Kind;

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: Value) -> Option<Operand> {
        use Type::{D, UD};
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if matches!(op, Op::And | Op::Or | Op::Xor | Op::Not) {
            return Some(self.logic(inst));
        }
        match self.bits(args[0]) {
            64 => return self.qword(inst),
            32 => {}
            _ => return None,
        }
        let extreme = |condition, ty| Xe::alu(Opcode::Sel, ty).with_condition(condition);
        let dot = |types| Xe { types, ..Xe::alu(Opcode::Dp4a, D) };
        let plain = match op {
            Op::Iadd | Op::Isub => return Some(self.sum(inst)),
            Op::Imul => {
                let (op, sources) = match self.word_product(args[0], args[1]) {
                    Some(sources) => (Xe::alu(Opcode::Mul, D), sources),
                    None => (Xe::new(Kind::MulLow, D), [self.typed(args[0], D), self.typed(args[1], D)]),
                };
                return Some(self.compute(inst, op, &sources));
            }
            Op::Ineg => {
                return Some(self.compute(
                    inst,
                    Xe::alu(Opcode::Mov, D),
                    &[self.typed(args[0], D).negated()],
                ));
            }
            Op::Iabs => {
                let source = Source::new(self.in_register(self.operand(args[0]), 1).absolute(), D);
                return Some(self.compute(inst, Xe::alu(Opcode::Mov, D), &[source]));
            }
            Op::Ctz => {
                // `fbl` gives all ones for zero.
                let found = self.derive(Xe::alu(Opcode::Fbl, UD), &[self.typed(args[0], UD)]);
                return Some(self.compute(
                    inst,
                    extreme(Condition::Lt, UD),
                    &[found, Source::new(Operand::immediate(32), UD)],
                ));
            }
            Op::Sdot4 | Op::Udot4 | Op::Sudot4 => {
                let [a, b] = [op != Op::Udot4, op == Op::Sdot4].map(|signed| Type::integer(4, signed));
                let bytes = [0, 1].map(|at| self.in_register(self.operand(args[at]), 1));
                let sum = Source::new(self.in_register(self.operand(args[2]), 1), a);
                return Some(self.compute(
                    inst,
                    dot([a; 4]),
                    &[sum, Source::new(bytes[0], a), Source::new(bytes[1], b)],
                ));
            }
            Op::Shl => Xe::alu(Opcode::Shl, D),
            Op::Ushr => Xe::alu(Opcode::Shr, UD),
            Op::Ishr => Xe::alu(Opcode::Asr, D),
            Op::Rotl => Xe::alu(Opcode::Rol, UD),
            Op::ImulHigh => Xe::new(Kind::MulHigh, D),
            Op::UmulHigh => Xe::new(Kind::MulHigh, UD),
            Op::Imin => extreme(Condition::Lt, D),
            Op::Imax => extreme(Condition::Ge, D),
            Op::Umin => extreme(Condition::Lt, UD),
            Op::Umax => extreme(Condition::Ge, UD),
            Op::IaddSat => Xe::alu(Opcode::Add, D).with_saturate(true),
            Op::UaddSat => Xe::alu(Opcode::Add, UD).with_saturate(true),
            Op::Popcount => Xe::alu(Opcode::Cbit, UD),
            Op::Clz => Xe::alu(Opcode::Lzd, UD),
            Op::BitReverse => Xe::alu(Opcode::Bfrev, UD),
            _ => return None,
        };
        let sources: SmallVec<[Source; 2]> =
            args.iter().map(|&arg| self.typed(arg, plain.types[0])).collect();
        Some(self.compute(inst, plain, &sources))
    }

    /// A dword, read as the word that it extends if it is one.
    fn dword(&self, value: Value) -> Source {
        let word = |op, ty| {
            let [narrow] = self.function.operands_of(value, op)?;
            (self.bits(narrow) == 16).then(|| self.typed(narrow, ty))
        };
        word(Op::Zext, Type::UW).or_else(|| word(Op::Sext, Type::W)).unwrap_or(self.typed(value, Type::D))
    }

    /// A dword as a word, if its value is known to fit one.
    fn word(&self, value: Value) -> Option<Source> {
        let function = self.function;
        let Some(op) = function.op(value) else { return self.typed(value, Type::D).narrowed(2) };
        let args = function.args(value);
        let constant = args.get(1).and_then(|&arg| function.constant(arg));
        let ty = match (op, function.attr(value)) {
            (Op::Zext | Op::Sext, _) if self.bits(args[0]) == 16 => return Some(self.dword(value)),
            (Op::Zext, _) => Type::UW,
            (Op::Sext, _) => Type::W,
            (Op::And | Op::Umin, _) if constant? <= u16::MAX.into() => Type::UW,
            (Op::Ushr, _) if constant? % 32 >= 16 => Type::UW,
            (Op::Ishr, _) if constant? % 32 >= 16 => Type::W,
            (_, Attr::System(value, _)) => {
                use SystemValue::{EnqueuedLocalSize, Lane, LocalId, LocalSize, SubgroupId};
                matches!(value, LocalId | LocalSize | EnqueuedLocalSize | Lane | SubgroupId)
                    .then_some(Type::UW)?
            }
            _ => return None,
        };
        Some(self.typed(value, ty))
    }

    /// The factors of a product that one `mul` or `mad` can compute: a dword, and then a word.
    fn word_product(&self, a: Value, b: Value) -> Option<[Source; 2]> {
        let with_word = |dword, word| Some([self.typed(dword, Type::D), self.word(word)?]);
        with_word(a, b).or_else(|| with_word(b, a))
    }

    /// `add`, or `mad` or `add3` if an operand can be absorbed.
    fn sum(&mut self, inst: Value) -> Operand {
        let terms = |this: &Self, sum: Value| {
            let args = this.function.args(sum);
            [(args[0], false), (args[1], this.function[sum].op == Op::Isub)]
        };
        let source = |this: &Self, (value, negate): (Value, bool)| match negate {
            true => this.typed(value, Type::D).negated(),
            false => this.dword(value),
        };
        let fits_three = |source: &Source| !source.is_immediate() || source.narrowed(2).is_some();
        let [a, b] = terms(self, inst);
        for ((inner, negate), other) in [(a, b), (b, a)] {
            let other = source(self, other);
            if !self.can_absorb(inst, inner) || !fits_three(&other) {
                continue;
            }
            if let Some([dword, word]) = self
                .absorbed_product(inner)
                .filter(|[_, word]| !(word.is_immediate() && other.is_immediate()))
            {
                let dword = if negate { dword.negated() } else { dword };
                return self.compute(inst, Xe::alu(Opcode::Mad, Type::D), &[other, dword, word]);
            }
            if matches!(self.function[inner].op, Op::Iadd | Op::Isub) {
                let [x, y] = terms(self, inner)
                    .map(|(value, inner_negate)| source(self, (value, inner_negate != negate)));
                let mut all = [x, y, other];
                all.sort_by_key(|source| source.is_immediate());
                if !all[1].is_immediate() && fits_three(&all[2]) {
                    return self.compute(inst, Xe::alu(Opcode::Add3, Type::D), &all);
                }
            }
        }
        self.compute(inst, Xe::alu(Opcode::Add, Type::D), &[source(self, a), source(self, b)])
    }

    fn absorbed_product(&self, value: Value) -> Option<[Source; 2]> {
        if let Some([a, b]) = self.function.operands_of(value, Op::Imul) {
            return self.word_product(a, b);
        }
        let [shifted, amount] = self.function.operands_of(value, Op::Shl)?;
        let factor = Source::int(1 << (self.function.constant(amount)? % 32)).narrowed(2)?;
        Some([self.typed(shifted, Type::D), factor])
    }

    /// A 64-bit integer, read as the dword that it extends if it is one.
    pub(super) fn qword_source(&self, value: Value) -> Source {
        self.other_forms.get(&value).copied().unwrap_or(self.typed(value, Type::Q))
    }

    fn qword(&mut self, inst: Value) -> Option<Operand> {
        let args = self.function.args(inst);
        let whole = |this: &Self, at: usize| this.typed(args[at], Type::Q);
        let (opcode, ty, shifted) = match self.function[inst].op {
            Op::Iadd => {
                let sources = [self.qword_source(args[0]), self.qword_source(args[1])];
                return Some(self.compute(inst, Xe::alu(Opcode::Add, Type::Q), &sources));
            }
            Op::Isub => {
                let sources = [self.qword_source(args[0]), whole(self, 1).negated()];
                return Some(self.compute(inst, Xe::alu(Opcode::Add, Type::Q), &sources));
            }
            Op::Ineg => {
                return Some(self.compute(inst, Xe::alu(Opcode::Mov, Type::Q), &[whole(self, 0).negated()]));
            }
            Op::Shl => (Opcode::Shl, Type::Q, self.qword_source(args[0])),
            Op::Rotl => (Opcode::Rol, Type::UQ, self.typed(args[0], Type::UQ)),
            Op::Ishr => (Opcode::Asr, Type::Q, whole(self, 0)),
            Op::Ushr => (Opcode::Shr, Type::UQ, self.typed(args[0], Type::UQ)),
            _ => return None,
        };
        let amount = self.beside_qwords(self.typed(args[1], Type::UD));
        Some(self.compute(inst, Xe::alu(opcode, ty), &[shifted, amount]))
    }
}
