//! Operations across the lanes of a thread.

use treepie_codegen::{Constraint, File, Operand};
use treepie_ir::{Op, Value};
use treepie_xe_isa::{Opcode, Type};

use super::{Made, Selector, Source};
use crate::Xe;
use crate::op::Kind;

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, inst: Value) -> Option<Operand> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if op == Op::Ballot {
            let low =
                self.ballot(Some(args[0]).filter(|&condition| self.function.constant(condition) != Some(1)));
            return Some(self.uniform_pair([low, Operand::immediate(0)]));
        }
        let value = self.operand(args[0]);
        if !(8..=32).contains(&self.bits(inst)) {
            return None;
        }
        if value.file() != Some(File::Lane) {
            return Some(if self.is_divergent(inst) {
                self.per_lane(value, File::Lane)
            } else {
                self.in_register(value, 1)
            });
        }
        let lane = match op {
            Op::Shuffle => self.typed(args[1], Type::UD),
            _ => {
                let active = Source::new(self.ballot(None), Type::UD);
                self.derive(Xe::alu(Opcode::Fbl, Type::UD), &[active])
            }
        };
        // Its second half reads lanes that the first has written.
        let result = self.new_result(inst).constrained(Constraint::Early);
        Some(
            self.emit(Xe::new(Kind::Shuffle, Type::D), &[result], &[Source::new(value, Type::D), lane], &[])
                .bare(),
        )
    }

    /// The mask of the active lanes in which `condition` holds, or of all of them.
    fn ballot(&mut self, condition: Option<Value>) -> Operand {
        let active = self.in_block(Made::ActiveLanes, |this| {
            let flag = this.add(File::Flag, 1);
            this.push(Xe::untyped(Kind::ActiveLanes), &[flag], &[]);
            this.copy(File::Uniform, flag)
        });
        let Some(condition) = condition else { return active };
        let flag = self.flag(condition);
        self.flag_logic(Opcode::And, File::Uniform, &[flag, active])
    }
}
