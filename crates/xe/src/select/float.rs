//! Float arithmetic, with negate, absolute value and saturate as modifiers.

use smallvec::SmallVec;
use treepie_codegen::Operand;
use treepie_ir::{Op, Value};
use treepie_xe_isa::{Condition, MathFunction, Opcode, Type};

use super::{Selector, Source};
use crate::Xe;
use crate::op::Kind;

/// What sign operations come to: an absolute value, and then a negation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Signs {
    pub abs: bool,
    pub negate: bool,
}

impl Signs {
    /// As modifiers.
    pub fn on(self, source: Source) -> Source {
        let operand = if self.abs { source.operand.absolute() } else { source.operand };
        Source::new(if self.negate { operand.negated() } else { operand }, source.ty)
    }
}

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: Value, saturate: bool) -> Option<Operand> {
        let (op, args, ty) = (self.function[inst].op, self.function.args(inst), self.float_type(inst));
        let alu = |opcode| Xe::alu(opcode, ty);
        let math = |function| Xe::new(Kind::Math(function), ty);
        let mut sources: SmallVec<[Source; 3]> = args.iter().map(|&arg| self.float_source(arg)).collect();
        let xe = match op {
            Op::Fadd => alu(Opcode::Add),
            Op::Fmul => alu(Opcode::Mul),
            Op::Ffma => {
                sources.rotate_right(1);
                alu(Opcode::Mad)
            }
            Op::Fmin => alu(Opcode::Sel).with_condition(Condition::Lt),
            Op::Fmax => alu(Opcode::Sel).with_condition(Condition::Ge),
            Op::Fneg | Op::Fabs if !saturate && ty != Type::DF => return Some(self.change_sign(inst)),
            Op::Fneg | Op::Fabs => {
                sources[0] = self.float_source(inst);
                alu(Opcode::Mov)
            }
            Op::Fsat => {
                let absorbs = self.can_absorb(inst, args[0]) && self.function[args[0]].op != Op::Convert;
                let saturated = absorbs.then(|| self.float(args[0], true)).flatten();
                return saturated
                    .or_else(|| Some(self.compute(inst, alu(Opcode::Mov).with_saturate(true), &sources)));
            }
            _ if ty == Type::DF => return None,
            Op::Ffloor | Op::Fceil | Op::Ftrunc | Op::Frint if ty != Type::F => return None,
            Op::Ffloor => alu(Opcode::Rndd),
            Op::Fceil => alu(Opcode::Rndu),
            Op::Ftrunc => alu(Opcode::Rndz),
            Op::Frint => alu(Opcode::Rnde),
            Op::NativeRcp => math(MathFunction::Inv),
            Op::NativeSqrt => math(MathFunction::Sqrt),
            Op::NativeRsqrt => math(MathFunction::Rsqrt),
            Op::NativeExp2 => math(MathFunction::Exp),
            Op::NativeLog2 => math(MathFunction::Log),
            Op::NativeSin => math(MathFunction::Sin),
            Op::NativeCos => math(MathFunction::Cos),
            _ => return None,
        };
        Some(self.compute(inst, xe.with_saturate(saturate), &sources))
    }

    pub(super) fn float_type(&self, value: Value) -> Type {
        match self.bits(value) {
            16 => Type::HF,
            32 => Type::F,
            _ => Type::DF,
        }
    }

    /// A float with the sign operations that made it as modifiers.
    pub(super) fn float_source(&self, value: Value) -> Source {
        let (inner, signs) = self.without_signs(value);
        signs.on(self.typed(inner, self.float_type(value)))
    }

    pub(super) fn without_signs(&self, value: Value) -> (Value, Signs) {
        let (mut inner, mut negate, mut abs) = (value, false, false);
        while let Some(op @ (Op::Fneg | Op::Fabs)) = self.function.op(inner)
            && !self.function.args(inner)[0].is_constant()
        {
            negate ^= op == Op::Fneg && !abs;
            abs |= op == Op::Fabs;
            inner = self.function.args(inner)[0];
        }
        (inner, Signs { abs, negate })
    }

    /// With integer logic, which leaves a NaN's other bits and a denormal alone.
    fn change_sign(&mut self, inst: Value) -> Operand {
        let sign = 1i32 << (self.bits(inst) - 1);
        let (opcode, mask) =
            if self.function[inst].op == Op::Fneg { (Opcode::Xor, sign) } else { (Opcode::And, !sign) };
        let source = self.typed(self.function.args(inst)[0], Type::D);
        self.compute(inst, Xe::alu(opcode, Type::D), &[source, Source::int(mask)])
    }
}
