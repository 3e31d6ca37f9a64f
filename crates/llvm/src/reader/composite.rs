//! Choosing among values, and taking vectors and aggregates apart.

use treepie_ir::{Op, Value};

use super::arithmetic::FAST_MATH_FLAGS;
use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::lexer::Kind;

impl Reader<'_> {
    /// Every use must see the same bits.
    pub(super) fn freeze(&mut self) -> Result<Typed> {
        let value = self.typed()?;
        let parts =
            self.each([&value.parts], |b, [x]| if b.is_undefined(x) { b.int(b.ty(x), 0) } else { x })?;
        Ok(Typed { parts, ..value })
    }

    pub(super) fn select(&mut self) -> Result<Typed> {
        let ((_, condition), a, b) =
            (self.flagged(&[&FAST_MATH_FLAGS])?, self.and_typed()?, self.and_typed()?);
        self.ensure(
            self.int_width(condition.ty)? == 1 && a.ty == b.ty,
            "`select` takes an `i1` and two values of one type",
        )?;
        let [chosen, held] = [condition.ty, a.ty].map(|ty| self.types.vector(ty).map(|(count, _)| count));
        self.ensure(chosen.is_none() || chosen == held, "the operands differ in length")?;
        let conditions = repeated(&condition.parts, a.parts.len() / condition.parts.len());
        Ok(Typed {
            ty: a.ty,
            parts: self.each([&conditions, &a.parts, &b.parts], |b, [c, x, y]| b.select(c, x, y))?,
        })
    }

    pub(super) fn vector_element(&mut self, inserts: bool) -> Result<Typed> {
        let vector = self.typed()?;
        let (new, index) = (inserts.then(|| self.and_typed()).transpose()?, self.and_typed()?);
        let (width, index) = (self.int_width(index.ty)?, self.only(&index)?);
        let index = bits::resized(&mut self.b, index, width, 32, false);
        let Some((count, ty)) = self.types.vector(vector.ty) else { return self.fail("this needs a vector") };
        let size = self.types[ty].leaves as usize;
        let chosen: Parts = (0..count).map(|at| self.b.alu_imm(Op::Ieq, index, at.into())).collect();
        let Some(new) = new else {
            let mut parts = Parts::from_slice(&vector.parts[..size]);
            for (&is_chosen, element) in chosen.iter().zip(vector.parts.chunks(size)).skip(1) {
                parts = self.each([element, &parts], |b, [own, so_far]| b.select(is_chosen, own, so_far))?;
            }
            return Ok(Typed { ty, parts });
        };
        self.ensure(new.ty == ty, "the element does not fit its vector")?;
        let operands = [&repeated(&chosen, size)[..], &new.parts.repeat(count as usize), &vector.parts];
        let parts = self.each(operands, |b, [is_chosen, new, old]| b.select(is_chosen, new, old))?;
        Ok(Typed { parts, ..vector })
    }

    pub(super) fn aggregate_member(&mut self, inserts: bool) -> Result<Typed> {
        let mut whole = self.typed()?;
        let new = inserts.then(|| self.and_typed()).transpose()?;
        let (mut ty, mut first) = (whole.ty, 0);
        while self.cursor.peek().is(",") && self.cursor.ahead(1).kind == Kind::Number {
            self.cursor.next();
            let member = self
                .types
                .member(ty, self.cursor.number()?)
                .ok_or_else(|| self.error("there is no such member"))?;
            (ty, first) = (member.ty, first + member.first_leaf);
        }
        self.ensure(ty != whole.ty, "this needs the number of a member")?;
        let leaves = first..first + self.types[ty].leaves as usize;
        let Some(new) = new else { return Ok(Typed { ty, parts: Parts::from_slice(&whole.parts[leaves]) }) };
        self.ensure(new.ty == ty, "the member does not fit its place")?;
        whole.parts[leaves].copy_from_slice(&new.parts);
        Ok(whole)
    }

    pub(super) fn shuffle(&mut self) -> Result<Typed> {
        let (a, b, mask) = (self.typed()?, self.and_typed()?, self.and_typed()?);
        let count = self.types.vector(mask.ty).filter(|_| !self.is_wide(mask.ty));
        let ty = count.and_then(|(count, _)| self.types.resized(a.ty, count));
        let Some((ty, (_, element))) = ty.zip(self.types.vector(a.ty)) else {
            return self.fail("this needs vectors");
        };
        self.ensure(
            a.ty == b.ty
                && self.int_width(mask.ty)? == 32
                && mask.parts.iter().all(|index| index.is_constant()),
            "this needs two like vectors and a constant mask of `i32`",
        )?;
        let both = [a.parts, b.parts].concat();
        let undefined: Parts = self.part_types(element)?.into_iter().map(|ty| self.b.undefined(ty)).collect();
        let pick =
            |&index| self.b.constant(index).and_then(|at| both.chunks(undefined.len()).nth(at as usize));
        let parts = mask.parts.iter().flat_map(|index| pick(index).unwrap_or(&undefined)).copied().collect();
        Ok(Typed { ty, parts })
    }
}

/// Each condition once for every part of the element that it chooses.
fn repeated(conditions: &[Value], times: usize) -> Parts {
    conditions.iter().flat_map(|&condition| std::iter::repeat_n(condition, times)).collect()
}
