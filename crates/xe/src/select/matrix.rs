//! Matrix products. Neighbouring registers of the lane bank are one block of dwords, which is what `dpas` takes.

use smallvec::SmallVec;
use treepie_codegen::{Constraint, File, Operand};
use treepie_ir::{Attr, Format, Number, Value};
use treepie_xe_isa::Type;

use super::Selector;
use crate::Xe;
use crate::op::Kind;

fn element_type(number: Number) -> Type {
    match number {
        Number::Float(Format::BF16) => Type::BF,
        Number::Float(_) => Type::HF,
        Number::Signed(_) => Type::B,
        Number::Unsigned(_) => Type::UB,
    }
}

impl Selector<'_> {
    pub(super) fn matrix_product(&mut self, inst: Value) -> Option<Operand> {
        let Attr::Factors(a, b) = self.function.attr(inst) else { return None };
        let [left, right, sum] =
            self.function.operands_of(inst, treepie_ir::Op::MatrixMulAdd)?.map(|matrix| self.block(matrix));
        let result = self.add(File::Lane, sum.len());
        let kind = Kind::Dpas([a, b].map(element_type));
        self.push(Xe::untyped(kind), &[result], &[left, right, sum.constrained(Constraint::Tied(0))]);
        Some(result)
    }

    fn block(&mut self, matrix: Value) -> Operand {
        let count = self.function.ty(matrix).components();
        let component = |at| self.per_lane(self.component(matrix, at as usize), File::Lane);
        let parts: SmallVec<[Operand; 8]> = (0..count).map(component).collect();
        self.vector(&parts)
    }
}
