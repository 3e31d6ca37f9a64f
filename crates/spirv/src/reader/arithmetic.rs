//! Integer and float arithmetic, one scalar at a time.

use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Op};
use treepie_ir::{self as ir, Bits, Class, Flags, Type, Value};

use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail, ensure};
use crate::types::{Kind, Scalar, Shape, Ty};

type Operands = SmallVec<[Parts; ir::Op::MAX_ALU_INPUTS]>;

impl Reader<'_> {
    pub(super) fn integer_bits(&self, ty: Ty) -> Result<u32> {
        let Some(Scalar::Int(bits)) = self.types[ty].scalar else { bail!("the result must be an integer") };
        Ok(bits)
    }

    /// Checks operands against an ALU opcode's row of the table.
    pub(super) fn check_alu(&self, op: ir::Op, args: &[Value]) -> Result<()> {
        let inputs = op.info().inputs;
        let fits = |(&arg, (_, slot)): (&Value, &(&str, ir::Slot))| {
            let bits = self.b.ty(arg).bits();
            let least = match slot.class {
                Class::Any => 1,
                Class::Int => 8,
                Class::Float => 16,
            };
            bits >= least
                && match slot.bits {
                    Bits::Common => bits == self.b.ty(args[op.sizing_input()]).bits(),
                    Bits::Fixed(fixed) => bits == fixed,
                    Bits::Free => true,
                }
        };
        ensure!(
            args.len() == inputs.len() && args.iter().zip(inputs).all(fits),
            "the operands have the wrong types"
        );
        Ok(())
    }

    /// Applies an ALU opcode to each component.
    pub(super) fn each(
        &mut self,
        op: ir::Op,
        flags: Flags,
        operands: &[impl AsRef<[Value]>],
    ) -> Result<Parts> {
        let count = operands.first().map_or(0, |first| first.as_ref().len());
        ensure!(operands.iter().all(|parts| parts.as_ref().len() == count), "the operands differ in length");
        let mut results = Parts::new();
        for at in 0..count {
            let mut args: Parts = operands.iter().map(|parts| parts.as_ref()[at]).collect();
            if let (ir::Op::Shl | ir::Op::Ushr | ir::Op::Ishr, [_, amount]) = (op, &mut args[..]) {
                *amount = self.b.low(*amount);
            }
            self.check_alu(op, &args)?;
            results.push(self.b.flagged(op, flags, &args));
        }
        Ok(results)
    }

    fn operands(&mut self, inst: Inst) -> Result<Operands> {
        inst.operands.iter().map(|&id| self.parts(id)).collect()
    }

    pub(super) fn integer_op(&mut self, inst: Inst, op: ir::Op) -> Result<Parts> {
        let operands = self.operands(inst)?;
        self.each(op, Flags::empty(), &operands)
    }

    pub(super) fn swapped(&mut self, inst: Inst, op: ir::Op) -> Result<Parts> {
        let operands = [self.parts(inst.arg(1))?, self.parts(inst.arg(0))?];
        self.each(op, Flags::empty(), &operands)
    }

    pub(super) fn wrapping(&mut self, inst: Inst, op: ir::Op) -> Result<Parts> {
        let mut flags = Flags::empty();
        flags.set(Flags::NO_SIGNED_WRAP, self.binary.has(inst.id, Decoration::NoSignedWrap));
        flags.set(Flags::NO_UNSIGNED_WRAP, self.binary.has(inst.id, Decoration::NoUnsignedWrap));
        let operands = self.operands(inst)?;
        self.each(op, flags, &operands)
    }

    /// The remainder that has the divisor's sign.
    pub(super) fn signed_modulo(&mut self, inst: Inst) -> Result<Parts> {
        let (remainders, divisors) = (self.integer_op(inst, ir::Op::Irem)?, self.parts(inst.arg(1))?);
        let b = &mut self.b;
        let modulo = |(remainder, divisor)| {
            let signs = b.xor(remainder, divisor);
            let (differ, is_left) = (b.alu_imm(ir::Op::Ilt, signs, 0), b.alu_imm(ir::Op::Ine, remainder, 0));
            let (wrong, corrected) = (b.and(differ, is_left), b.iadd(remainder, divisor));
            b.select(wrong, corrected, remainder)
        };
        Ok(remainders.into_iter().zip(divisors).map(modulo).collect())
    }

    pub(super) fn bit_count(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let bits = self.integer_bits(ty)?;
        Ok(self
            .integer_op(inst, ir::Op::Popcount)?
            .into_iter()
            .map(|count| self.b.resize_unsigned(count, bits))
            .collect())
    }

    pub(super) fn bit_field(&mut self, inst: Inst) -> Result<Parts> {
        let inserts = inst.op() == Op::BitFieldInsert;
        let bases = self.numbers(inst.arg(0))?;
        let field = inst.args_from(1 + usize::from(inserts));
        let (offset, count) = (self.word(field[0])?, self.word(field[1])?);
        let ty = self.b.ty(bases[0]);
        let all = |value: Value| -> Parts { smallvec![value; bases.len()] };
        // Shifts wrap at the width, so a field of no bits needs its own case.
        let b = &mut self.b;
        let (width, zero, ones) = (b.u32(ty.bits()), b.int(ty, 0), b.int(ty, u64::MAX));
        let (is_empty, unused) = (b.alu_imm(ir::Op::Ieq, count, 0), b.isub(width, count));
        let low_ones = b.ushr(ones, unused);
        let mask = b.select(is_empty, zero, low_ones);
        let mut apply = |op, operands: &[&Parts]| self.each(op, Flags::empty(), operands);
        if inst.op() == Op::BitFieldUExtract {
            let lowered = apply(ir::Op::Ushr, &[&bases, &all(offset)])?;
            return apply(ir::Op::And, &[&lowered, &all(mask)]);
        }
        if !inserts {
            let above = apply(ir::Op::Isub, &[&all(unused), &all(offset)])?;
            let raised = apply(ir::Op::Shl, &[&bases, &above])?;
            let lowered = apply(ir::Op::Ishr, &[&raised, &all(unused)])?;
            return apply(ir::Op::Select, &[&all(is_empty), &all(zero), &lowered]);
        }
        let (inserted, mask) = (self.parts(inst.arg(1))?, self.b.shl(mask, offset));
        let kept = self.b.not(mask);
        let mut apply = |op, operands: &[&Parts]| self.each(op, Flags::empty(), operands);
        let raised = apply(ir::Op::Shl, &[&inserted, &all(offset)])?;
        let (new, old) =
            (apply(ir::Op::And, &[&raised, &all(mask)])?, apply(ir::Op::And, &[&bases, &all(kept)])?);
        apply(ir::Op::Or, &[&new, &old])
    }

    /// The instructions that give a low and a high part.
    pub(super) fn extended_arithmetic(&mut self, inst: Inst) -> Result<Parts> {
        let (a, b) = (self.parts(inst.arg(0))?, self.parts(inst.arg(1))?);
        let (low_op, high_op) = match inst.op() {
            Op::IAddCarry => (ir::Op::Iadd, ir::Op::Ult),
            Op::ISubBorrow => (ir::Op::Isub, ir::Op::Ult),
            Op::UMulExtended => (ir::Op::Imul, ir::Op::UmulHigh),
            _ => (ir::Op::Imul, ir::Op::ImulHigh),
        };
        let mut low = self.each(low_op, Flags::empty(), &[&a, &b])?;
        let high =
            self.each(high_op, Flags::empty(), &[if inst.op() == Op::IAddCarry { &low } else { &a }, &b])?;
        low.extend(
            high.into_iter().zip(a).map(|(high, a)| self.b.resize_unsigned(high, self.b.ty(a).bits())),
        );
        Ok(low)
    }

    pub(super) fn integer_dot(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let (signs, packed_op, saturating) = match inst.op() {
            Op::SDot | Op::SDotAccSat => ([true, true], ir::Op::Sdot4, ir::Op::IaddSat),
            Op::UDot | Op::UDotAccSat => ([false, false], ir::Op::Udot4, ir::Op::UaddSat),
            _ => ([true, false], ir::Op::Sudot4, ir::Op::IaddSat),
        };
        let bits = self.integer_bits(ty)?;
        let (a, b) = (self.numbers(inst.arg(0))?, self.numbers(inst.arg(1))?);
        let element = self.b.ty(a[0]);
        let are_alike = a.len() == b.len() && a.iter().chain(&b).all(|&part| self.b.ty(part) == element);
        ensure!(are_alike, "the operands have the wrong types");
        let is_packed = inst.operands.len() > inst.opcode.required;
        let dot = if matches!((element, a.len(), is_packed), (Type::B32, 1, true) | (Type::B8, 4, _)) {
            let vectors = [self.vector(&a)?, self.vector(&b)?];
            let ([a, b], zero) = (vectors.map(|vector| self.b.bitcast(vector, Type::B32)), self.b.u32(0));
            let dot = self.b.alu(packed_op, &[a, b, zero]);
            self.b.resize_signed(dot, bits)
        } else {
            a.into_iter().zip(b).fold(self.b.int(Type::scalar(bits), 0), |sum, (a, b)| {
                let (a, b) = (self.resize(a, bits, signs[0]), self.resize(b, bits, signs[1]));
                let product = self.b.imul(a, b);
                self.b.iadd(sum, product)
            })
        };
        if matches!(inst.op(), Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(smallvec![dot]);
        }
        let accumulator = self.integer(inst.arg(2))?;
        self.each(saturating, Flags::empty(), &[[dot], [accumulator]])
    }

    pub(super) fn resize(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        if signed { self.b.resize_signed(value, bits) } else { self.b.resize_unsigned(value, bits) }
    }

    pub(super) fn any_or_all(&mut self, inst: Inst) -> Result<Parts> {
        let (op, start) = if inst.op() == Op::Any { (ir::Op::Or, false) } else { (ir::Op::And, true) };
        let start = smallvec![self.b.bool(start)];
        self.parts(inst.arg(0))?
            .into_iter()
            .try_fold(start, |sum: Parts, part| self.each(op, Flags::empty(), &[&sum[..], &[part]]))
    }

    /// The float operands of an instruction, for which the builder's flags are set too.
    fn float_operands(&mut self, inst: Inst) -> Result<Operands> {
        let operands: Operands = inst.operands.iter().map(|&id| self.reals(id)).collect::<Result<_>>()?;
        let Some(&first) = operands.first().and_then(|parts| parts.first()) else {
            bail!("an operand is missing")
        };
        self.set_float_flags(inst.id, self.b.ty(first).bits());
        Ok(operands)
    }

    pub(super) fn float_op(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let scales = matches!(inst.op(), Op::VectorTimesScalar | Op::MatrixTimesScalar);
        // A cooperative matrix of integers can be scaled too.
        let of_integers = scales && matches!(self.types[ty].scalar, Some(Scalar::Int(_)));
        let mut operands = if of_integers { self.operands(inst)? } else { self.float_operands(inst)? };
        match (inst.op(), &mut operands[..]) {
            (Op::FSub, [_, subtracted]) => {
                *subtracted = self.each(ir::Op::Fneg, self.b.float_flags, &[&*subtracted])?
            }
            (_, [scaled, scalar]) if scales && scalar.len() == 1 => scalar.resize(scaled.len(), scalar[0]),
            (Op::FDiv, _) => self.set_division_flags(),
            (Op::FmaKHR, _) => self.b.float_flags |= Flags::EXACT,
            _ => {}
        }
        let op = match inst.op() {
            _ if of_integers => return self.each(ir::Op::Imul, Flags::empty(), &operands),
            Op::FAdd | Op::FSub => ir::Op::Fadd,
            Op::FDiv => ir::Op::Fdiv,
            Op::FNegate => ir::Op::Fneg,
            Op::FmaKHR => ir::Op::Ffma,
            _ => ir::Op::Fmul,
        };
        let parts = self.each(op, self.b.float_flags, &operands)?;
        Ok(self.narrowed(ty, parts))
    }

    pub(super) fn float_comparison(&mut self, inst: Inst) -> Result<Parts> {
        let operands = self.float_operands(inst)?;
        let (a, b) = (&operands[0], operands.last().unwrap_or(&operands[0]));
        // Shaders test for NaN and infinity by comparing, whatever their float controls say.
        let flags =
            self.b.float_flags | if self.binary.physical { Flags::empty() } else { Flags::KEEP_SPECIALS };
        let mut apply = |op: ir::Op, operands: &[&Parts]| {
            self.each(op, if op.is_float() { flags } else { Flags::empty() }, operands)
        };
        let holds = match inst.op() {
            Op::FOrdEqual => apply(ir::Op::Feq, &[a, b])?,
            Op::FUnordNotEqual => apply(ir::Op::Fne, &[a, b])?,
            Op::FOrdLessThan | Op::FUnordGreaterThanEqual => apply(ir::Op::Flt, &[a, b])?,
            Op::FOrdGreaterThan | Op::FUnordLessThanEqual => apply(ir::Op::Flt, &[b, a])?,
            Op::FOrdGreaterThanEqual | Op::FUnordLessThan => apply(ir::Op::Fge, &[a, b])?,
            Op::FOrdLessThanEqual | Op::FUnordGreaterThan => apply(ir::Op::Fge, &[b, a])?,
            Op::Ordered | Op::Unordered => {
                let numbers = [apply(ir::Op::Feq, &[a, a])?, apply(ir::Op::Feq, &[b, b])?];
                apply(ir::Op::And, &numbers.each_ref())?
            }
            _ => {
                let sides = [apply(ir::Op::Flt, &[a, b])?, apply(ir::Op::Flt, &[b, a])?];
                apply(ir::Op::Or, &sides.each_ref())?
            }
        };
        let is_opposite = matches!(
            inst.op(),
            Op::FUnordGreaterThanEqual
                | Op::FUnordLessThanEqual
                | Op::FUnordLessThan
                | Op::FUnordGreaterThan
                | Op::Unordered
                | Op::FUnordEqual
        );
        if is_opposite { apply(ir::Op::Not, &[&holds]) } else { Ok(holds) }
    }

    /// The products of vectors and matrices, all as a matrix times a matrix. Leaves are in column order.
    pub(super) fn product(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let operands = self.float_operands(inst)?;
        let [left, right] = &operands[..] else { bail!("a product has two operands") };
        let inner = match inst.op() {
            Op::OuterProduct => 1,
            Op::Dot | Op::VectorTimesMatrix => left.len(),
            _ => self.columns(inst.arg(0))?,
        };
        let fits = (inst.op() == Op::Dot || left.len().max(right.len()) <= Type::MAX_COMPONENTS as usize)
            && right.len().is_multiple_of(inner);
        ensure!(fits, "the operands have the wrong shapes");
        let (rows, flags) = (left.len() / inner, self.b.float_flags);
        let mut parts = Parts::new();
        for column in right.chunks(inner) {
            let mut sums = Parts::new();
            for (terms, &factor) in left.chunks(rows).zip(column) {
                let factors: Parts = smallvec![factor; rows];
                sums = if sums.is_empty() {
                    self.each(ir::Op::Fmul, flags, &[terms, &factors])?
                } else if flags.contains(Flags::EXACT) && !self.binary.physical {
                    let products = self.each(ir::Op::Fmul, flags, &[terms, &factors])?;
                    self.each(ir::Op::Fadd, flags, &[products, sums])?
                } else {
                    self.each(ir::Op::Ffma, flags, &[terms, &factors, &sums])?
                };
            }
            parts.extend(sums);
        }
        Ok(self.narrowed(ty, parts))
    }

    pub(super) fn columns(&mut self, matrix: u32) -> Result<usize> {
        let ty = self.item(matrix)?.0;
        match self.types[ty].kind {
            Kind::Sequence(sequence) if sequence.shape == Shape::Matrix => Ok(sequence.count as usize),
            _ => bail!("{} is not a matrix", self.binary.describe(matrix)),
        }
    }
}
