//! Comparisons, logic on flags, and selection by a flag.

use treepie_codegen::{Constraint, File, Operand};
use treepie_ir::{Op, Value};
use treepie_xe_isa::{Condition, Opcode, Type};

use super::logic::logic_opcode;
use super::{Selector, Source};
use crate::Xe;

impl Selector<'_> {
    /// A boolean in a flag, which may be negated.
    pub(super) fn flag(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        if operand.is_empty() { self.copy(File::UniformFlag, operand) } else { operand }
    }

    /// A flag without its negation.
    pub(super) fn positive(&mut self, flag: Operand) -> Operand {
        match flag.file().filter(|_| flag.negate) {
            Some(file) => self.flag_logic(Opcode::Not, file, &[flag.negated()]),
            None => flag,
        }
    }

    pub(super) fn flag_logic(&mut self, opcode: Opcode, file: File, sources: &[Operand]) -> Operand {
        let result = self.add(file, 1);
        self.push(Xe::alu(opcode, Type::UD), &[result], sources);
        result
    }

    /// Any ALU instruction with a boolean result.
    pub(super) fn boolean(&mut self, inst: Value) -> Option<Operand> {
        let (op, args, file) = (self.function[inst].op, self.function.args(inst), self.file(inst));
        if self.bits(args[0]) != 1 {
            return self.compare(inst, &[]);
        }
        if let Some(chained) = matches!(op, Op::And | Op::Or).then(|| self.chain(inst)).flatten() {
            return Some(chained);
        }
        let flags: smallvec::SmallVec<[Operand; 3]> = args.iter().map(|&arg| self.flag(arg)).collect();
        Some(match op {
            Op::Not => flags[0].negated(),
            Op::And | Op::Or | Op::Xor | Op::Ine => self.flag_logic(logic_opcode(op), file, &flags),
            Op::Ieq => self.flag_logic(Opcode::Xor, file, &flags).negated(),
            Op::Select => {
                let chosen = self.flag_logic(Opcode::And, file, &[flags[0], flags[1]]);
                let otherwise = self.flag_logic(Opcode::And, file, &[flags[0].negated(), flags[2]]);
                self.flag_logic(Opcode::Or, file, &[chosen, otherwise])
            }
            _ => return None,
        })
    }

    /// `and` or `or` with a comparison, as that comparison in just the lanes where the other operand leaves it open.
    fn chain(&mut self, inst: Value) -> Option<Operand> {
        let args = self.function.args(inst);
        [(args[0], args[1]), (args[1], args[0])].into_iter().find_map(|(settled, comparison)| {
            let flag = self.operand(settled);
            if flag.negate || flag.file() != Some(self.file(inst)) || !self.can_absorb(inst, comparison) {
                return None;
            }
            let open = if self.function[inst].op == Op::And { flag } else { flag.negated() };
            self.compare(comparison, &[open, flag.constrained(Constraint::Tied(1))])
        })
    }

    fn compare(&mut self, inst: Value, predicate: &[Operand]) -> Option<Operand> {
        let op = self.function[inst].op;
        let condition = match op {
            Op::Ieq | Op::Feq => Condition::Eq,
            Op::Ine | Op::Fne => Condition::Ne,
            Op::Ilt | Op::Ult | Op::Flt => Condition::Lt,
            Op::Ige | Op::Uge | Op::Fge => Condition::Ge,
            _ => return None,
        };
        let args: [Value; 2] = self.function.operands_of(inst, op)?;
        if let Some(sources) = self.bit_test(inst, args).filter(|_| predicate.is_empty()) {
            let flag = self.new_result(inst);
            self.emit(
                Xe::alu(Opcode::And, Type::D).with_condition(condition),
                &[Operand::NULL, flag],
                &sources,
                &[],
            );
            return Some(flag);
        }
        let sources = match op {
            _ if op.is_float() => args.map(|arg| self.float_source(arg)),
            _ if self.bits(args[0]) != 32 => return None,
            Op::Ult | Op::Uge => args.map(|arg| self.typed(arg, Type::UD)),
            _ => args.map(|arg| self.typed(arg, Type::D)),
        };
        let flag = self.new_result(inst);
        let compare = Xe::alu(Opcode::Cmp, sources[0].ty).with_condition(condition);
        self.emit(compare, &[Operand::NULL, flag], &sources, predicate);
        Some(flag)
    }

    /// The operands of an `and` whose result is only compared with zero, which that instruction can do itself.
    fn bit_test(&self, inst: Value, [tested, zero]: [Value; 2]) -> Option<[Source; 2]> {
        let operands: [Value; 2] = self.function.operands_of(tested, Op::And)?;
        let is_test =
            matches!(self.function[inst].op, Op::Ieq | Op::Ine) && self.function.constant(zero) == Some(0);
        (is_test && self.bits(tested) == 32 && self.is_divergent(inst) && self.can_absorb(inst, tested))
            .then(|| operands.map(|operand| self.typed(operand, Type::D)))
    }

    /// The first of two dwords where `flag` holds, and elsewhere the second.
    pub(super) fn sel(&mut self, result: Operand, flag: Operand, choices: [Operand; 2]) -> Operand {
        self.emit(
            Xe::alu(Opcode::Sel, Type::D),
            &[result],
            &choices.map(|choice| Source::new(choice, Type::D)),
            &[flag],
        )
    }

    pub(super) fn select_by_flag(&mut self, inst: Value, condition: Value, choices: [Value; 2]) -> Operand {
        let (flag, [a, b]) = (self.flag(condition), choices.map(|choice| self.operand(choice)));
        let result = self.new_result(inst);
        if result.file() == Some(File::Wide) {
            // There is no `sel` of qwords. The choice that may die here had better be the one that is overwritten.
            let dies = |choice: Value| self.is_divergent(choice) && self.uses[choice.index()] == 1;
            let (flag, moved, kept) = if dies(choices[0]) { (flag.negated(), b, a) } else { (flag, a, b) };
            let kept = if kept.file() == Some(File::Wide) { kept } else { self.broadcast(kept, File::Wide) };
            let predicate = [flag, kept.constrained(Constraint::Tied(0))];
            return self.emit(
                Xe::alu(Opcode::Mov, Type::Q),
                &[result],
                &[Source::new(moved, Type::Q)],
                &predicate,
            );
        }
        for at in 0..result.len() {
            let choices = [a, b].map(|choice| self.dword_of(choice, at));
            self.sel(self.part(result, at), flag, choices);
        }
        result
    }

    /// A dword of an immediate, or of a value that has a register for each.
    pub(super) fn dword_of(&self, operand: Operand, at: usize) -> Operand {
        match operand.as_immediate() {
            Some(bits) => Operand::immediate(bits >> (32 * at) & u64::from(u32::MAX)),
            None => self.part(operand, at),
        }
    }
}
