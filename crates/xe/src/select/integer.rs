//! Integer arithmetic and bitwise logic.

use smallvec::SmallVec;
use treepie_codegen::{File, Operand};
use treepie_ir::{Attr, Op, SystemValue, Value};
use treepie_xe_isa::{Condition, Opcode, Type};

use super::{Selector, Source};
use crate::Xe;
use crate::op::Kind;

/// The truth tables of `bfn`'s three sources.
const BFN_SOURCES: [u8; 3] = [0xaa, 0xcc, 0xf0];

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

    fn logic(&mut self, inst: Value) -> Operand {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if let Some(field) = self.masked_field(inst) {
            return field;
        }
        let mut leaves = self.logic_leaves(inst);
        let (xe, sources): (Xe, SmallVec<[Operand; 3]>) = if leaves.len() == 3 {
            // Only the first and last source can be immediates.
            leaves.sort_by_key(|leaf| leaf.is_constant());
            let table = self.truth_table(inst, &leaves);
            (Xe::new(Kind::Bfn(table), Type::UD), leaves.iter().map(|&leaf| self.operand(leaf)).collect())
        } else {
            let source = |&arg: &Value| match self.function.operands_of(arg, Op::Not) {
                Some([inverted]) => self.operand(inverted).negated(),
                None => self.operand(arg),
            };
            (Xe::alu(logic_opcode(op), Type::D), args.iter().map(source).collect())
        };
        let result = self.new_result(inst);
        if result.file() == Some(File::Wide) {
            // Emission does each dword by itself, and has room for a whole immediate in the second of two sources.
            let count = sources.len();
            let in_place =
                |(at, source)| if (count, at) == (2, 1) { source } else { self.in_register(source, 2) };
            let sources: SmallVec<[Operand; 3]> = sources.into_iter().enumerate().map(in_place).collect();
            self.push(Xe::new(xe.kind, Type::UQ), &[result], &sources);
            return result;
        }
        for at in 0..result.len() {
            let dword = |&source: &Operand| {
                let dword = self.dword_of(source, at);
                Source::new(if source.negate { dword.negated() } else { dword }, xe.types[0])
            };
            let dwords: SmallVec<[Source; 3]> = sources.iter().map(dword).collect();
            self.emit(xe, &[self.part(result, at)], &dwords, &[]);
        }
        result
    }

    /// `x >> 8k & 0xff` as a move of that byte.
    fn masked_field(&mut self, inst: Value) -> Option<Operand> {
        let [shifted, mask] = self.function.operands_of(inst, Op::And)?;
        let (source, byte) =
            self.byte_field(shifted, 8).filter(|_| self.function.constant(mask) == Some(0xff))?;
        Some(self.compute(inst, Xe::new(Kind::Extract(byte), Type::D), &[self.typed(source, Type::UB)]))
    }

    /// A dword and the byte of it where `value`'s low `bits` lie, if `value` shifts it right by whole fields.
    pub(super) fn byte_field(&self, value: Value, bits: u32) -> Option<(Value, u8)> {
        let [source, amount] =
            [Op::Ushr, Op::Ishr].into_iter().find_map(|op| self.function.operands_of(value, op))?;
        let amount = self.function.constant(amount)? as u32 % 32;
        (self.bits(source) == 32 && amount.is_multiple_of(bits)).then_some((source, (amount / 8) as u8))
    }

    /// The operands of the largest tree of logic under `inst` that has at most three.
    fn logic_leaves(&self, inst: Value) -> SmallVec<[Value; 4]> {
        let mut leaves: SmallVec<[Value; 4]> = SmallVec::from_slice(self.function.args(inst));
        let is_small =
            |value: &Value| self.function.constant(*value).is_none_or(|bits| bits <= u16::MAX.into());
        let expanded = |leaves: &[Value], leaf: Value| {
            let op = self.function.op(leaf)?;
            let absorbs =
                op == Op::Not || matches!(op, Op::And | Op::Or | Op::Xor) && self.can_absorb(inst, leaf);
            let others = leaves.iter().filter(|&&other| other != leaf);
            let mut wider: SmallVec<[Value; 4]> =
                others.chain(self.function.args(leaf)).filter(|_| absorbs).copied().collect();
            wider.sort_unstable();
            wider.dedup();
            // A large constant costs a move, unless a loop pays for it once.
            (absorbs && wider.len() <= 3 && (self.in_loop || wider.iter().all(is_small))).then_some(wider)
        };
        const MOST_ABSORBED: usize = 6;
        for _ in 0..MOST_ABSORBED {
            match leaves.iter().find_map(|&leaf| expanded(&leaves, leaf)) {
                Some(wider) => leaves = wider,
                None => break,
            }
        }
        leaves
    }

    fn truth_table(&self, value: Value, leaves: &[Value]) -> u8 {
        if let Some(at) = leaves.iter().position(|&leaf| leaf == value) {
            return BFN_SOURCES[at];
        }
        let operand = |at: usize| self.truth_table(self.function.args(value)[at], leaves);
        match self.function[value].op {
            Op::And => operand(0) & operand(1),
            Op::Or => operand(0) | operand(1),
            Op::Xor => operand(0) ^ operand(1),
            _ => !operand(0),
        }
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

pub(super) fn logic_opcode(op: Op) -> Opcode {
    match op {
        Op::And => Opcode::And,
        Op::Or => Opcode::Or,
        Op::Not => Opcode::Not,
        _ => Opcode::Xor,
    }
}
