//! Integers of more than 64 bits, as 32-bit limbs. LLVM makes them to move and cut up vectors, not to compute.

use treepie_ir::{Builder, Op, Value};

use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::types::{LIMB_BITS, Scalar, Shape, Ty};

impl Reader<'_> {
    /// Whether it is a wide integer or a vector of them.
    pub(super) fn is_wide(&self, ty: Ty) -> bool {
        match self.types[ty].shape {
            Shape::Array(_, element) => matches!(self.types[element].shape, Shape::Wide(_)),
            ref shape => matches!(shape, Shape::Wide(_)),
        }
    }

    pub(super) fn wide_cast(&mut self, opcode: &str, value: &Typed, ty: Ty) -> Result<Typed> {
        let layout = |ty: Ty| match self.types.leaves(ty, self.here)?[..] {
            [first @ (Scalar::Int(_) | Scalar::Float(_)), ref rest @ ..]
                if self.is_wide(ty) || self.types.element(ty).is_some() =>
            {
                Ok((self.types.width(first), rest.len() as u32 + 1))
            }
            _ => self.fail("only numbers can be cast to and from more than 64 bits"),
        };
        let ((from, from_count), (to, count)) = (layout(value.ty)?, layout(ty)?);
        let is_scalar =
            |ty: Ty| matches!(self.types[ty].shape, Shape::Wide(_) | Shape::Scalar(Scalar::Int(_)));
        let fits = match opcode {
            "bitcast" => from * from_count == to * count,
            "trunc" | "zext" => is_scalar(value.ty) && is_scalar(ty),
            _ => false,
        };
        self.ensure(fits, &format!("`{opcode}` between these types of more than 64 bits is not supported"))?;
        Ok(Typed { ty, parts: bits::regrouped(&mut self.b, &value.parts, from, to, count) })
    }

    pub(super) fn wide_binary(&mut self, op: Op, a: &Typed, b: &Typed) -> Result<Typed> {
        let amount: Option<Vec<u64>> = b.parts.iter().map(|&limb| self.b.constant(limb)).collect();
        let parts = match (op, amount, &self.types[a.ty].shape) {
            (Op::And | Op::Or | Op::Xor, ..) => {
                self.each([&a.parts, &b.parts], |b, limbs| b.alu(op, &limbs))?
            }
            (Op::Shl, Some(amount), Shape::Wide(_)) => shifted(&mut self.b, &a.parts, -(amount[0] as i64)),
            (Op::Ushr, Some(amount), Shape::Wide(_)) => shifted(&mut self.b, &a.parts, amount[0] as i64),
            _ => {
                return self
                    .fail("on more than 64 bits, only logic and logical shifts by constants are supported");
            }
        };
        Ok(Typed { ty: a.ty, parts })
    }

    /// `extractelement` or `insertelement` on a vector of wide integers.
    pub(super) fn wide_element(
        &mut self,
        mut vector: Typed,
        new: Option<Typed>,
        index: Value,
    ) -> Result<Typed> {
        let member = self.b.constant(index).and_then(|index| self.types.member(vector.ty, index as u32));
        let member = member
            .filter(|member| self.is_wide(member.ty) && new.as_ref().is_none_or(|new| new.ty == member.ty));
        let Some(member) = member else {
            return self.fail("a vector of more than 64 bits needs a constant index");
        };
        let limbs = &mut vector.parts[member.first_leaf..][..self.types[member.ty].leaves as usize];
        let Some(new) = new else { return Ok(Typed { ty: member.ty, parts: Parts::from_slice(limbs) }) };
        limbs.copy_from_slice(&new.parts);
        Ok(vector)
    }
}

/// The limbs of a decimal literal.
pub(super) fn literal(text: &str, limbs: usize) -> Option<Vec<u32>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    digits.chars().try_fold(vec![0; limbs], |mut number, digit| {
        let mut carry = sign * i64::from(digit.to_digit(10)?);
        for limb in &mut number {
            carry += 10 * i64::from(*limb);
            (*limb, carry) = (carry as u32, carry >> LIMB_BITS);
        }
        Some(number)
    })
}

/// Shifts right, or by a negative amount left.
fn shifted(b: &mut Builder, limbs: &[Value], amount: i64) -> Parts {
    let (whole, rest, zero) =
        (amount.div_euclid(LIMB_BITS.into()), amount.rem_euclid(LIMB_BITS.into()) as u64, b.u32(0));
    let limb =
        |at: i64| usize::try_from(at + whole).ok().and_then(|at| limbs.get(at)).copied().unwrap_or(zero);
    let build = |at| {
        let both = b.pack(limb(at), limb(at + 1));
        let moved = b.alu_imm(Op::Ushr, both, rest);
        b.low(moved)
    };
    (0..limbs.len() as i64).map(build).collect()
}
