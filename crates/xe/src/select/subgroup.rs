//! Operations across the lanes of a thread.

use treepie_codegen::{Constraint, File, Operand};
use treepie_ir::{Attr, Op, Value};
use treepie_xe_isa::{Opcode, Type};

use super::{Made, Selector, Source};
use crate::Xe;
use crate::op::{GRF_DWORDS, Kind, Reach, Scan};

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

    pub(super) fn scan(&mut self, inst: Value) -> Option<Operand> {
        let Attr::Reduction { op, cluster } = self.function.attr(inst) else { return None };
        let reach = match self.function[inst].op {
            Op::InclusiveScan => Reach::Inclusive,
            Op::ExclusiveScan => Reach::Exclusive,
            _ if cluster == 0 || cluster >= self.needs.widths[0] => Reach::All,
            _ => Reach::Cluster(cluster as u8),
        };
        let (scan, result) = (Scan { op, reach }, self.new_result(inst));
        // Writes that ignore the lane mask would spoil a per-lane register for the lanes that wait.
        let work = self.add(File::Uniform, scan.work_dwords() as usize).aligned(GRF_DWORDS as u8);
        let value = self.operand(self.function.args(inst)[0]);
        self.push(Xe::untyped(Kind::Scan(scan)), &[result, work.constrained(Constraint::Early)], &[value]);
        (self.bits(inst) == 32).then_some(result)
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
