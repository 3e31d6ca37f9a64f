//! Bitwise logic on integers.

use smallvec::SmallVec;
use treepie_codegen::{File, Operand};
use treepie_ir::{Op, Value};
use treepie_xe_isa::{Opcode, Type};

use super::{Selector, Source};
use crate::Xe;
use crate::op::Kind;

/// The truth tables of `bfn`'s three sources.
const BFN_SOURCES: [u8; 3] = [0xaa, 0xcc, 0xf0];

impl Selector<'_> {
    pub(super) fn logic(&mut self, inst: Value) -> Operand {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if let Some(field) = self.masked_field(inst).or_else(|| self.inserted_field(inst)) {
            return field;
        }
        let leaves = self.logic_leaves(inst);
        let (xe, sources): (Xe, SmallVec<[Operand; 3]>) = if leaves.len() == 3 {
            // Only the first and last source can be immediates, and constants come last.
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

    /// The operands of the largest tree of logic under `inst` that has at most three.
    fn logic_leaves(&self, inst: Value) -> SmallVec<[Value; 4]> {
        let mut leaves: SmallVec<[Value; 4]> = SmallVec::from_slice(self.function.args(inst));
        let is_small =
            |value: &Value| self.function.constant(*value).is_none_or(|bits| bits <= u16::MAX.into());
        let expanded = |leaves: &[Value], leaf: Value| {
            let op = self.function.op(leaf)?;
            let absorbs =
                op == Op::Not || matches!(op, Op::And | Op::Or | Op::Xor) && self.can_absorb(inst, leaf);
            let mut wider: SmallVec<[Value; 4]> = absorbs.then(SmallVec::new)?;
            for &operand in leaves.iter().filter(|&&other| other != leaf).chain(self.function.args(leaf)) {
                if !wider.contains(&operand) {
                    wider.push(operand);
                }
            }
            // A large constant costs a move, unless a loop pays for it once.
            (wider.len() <= 3 && (self.in_loop || wider.iter().all(is_small))).then_some(wider)
        };
        const MOST_ABSORBED: usize = 6;
        for _ in 0..MOST_ABSORBED {
            match leaves.iter().find_map(|&leaf| expanded(&leaves, leaf)) {
                Some(wider) => leaves = wider,
                None => break,
            }
        }
        leaves.sort_unstable();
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
}

pub(super) fn logic_opcode(op: Op) -> Opcode {
    match op {
        Op::And => Opcode::And,
        Op::Or => Opcode::Or,
        Op::Not => Opcode::Not,
        _ => Opcode::Xor,
    }
}
