//! Choosing among values, and taking vectors and aggregates apart.

use smallvec::smallvec;
use treepie_ir::Op;

use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::lexer::Kind;
use crate::types::Shape;

impl Reader<'_> {
    /// Every use must see the same bits.
    pub(super) fn freeze(&mut self) -> Result<Typed> {
        let value = self.typed()?;
        let parts =
            self.each([&value.parts], |b, [x]| if b.is_undefined(x) { b.int(b.ty(x), 0) } else { x })?;
        Ok(Typed { parts, ..value })
    }

    pub(super) fn select(&mut self) -> Result<Typed> {
        let ((_, condition), a, b) = (self.flagged()?, self.and_typed()?, self.and_typed()?);
        self.ensure(
            self.int_width(condition.ty)? == 1 && a.ty == b.ty,
            "`select` takes an `i1` and two values of one type",
        )?;
        let conditions =
            if let [only] = condition.parts[..] { smallvec![only; a.parts.len()] } else { condition.parts };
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
        if self.is_wide(vector.ty) {
            return self.wide_element(vector, new, index);
        }
        let Shape::Vector(_, scalar) = self.types[vector.ty].shape else {
            return self.fail("this needs a vector");
        };
        let ty = self.types.scalar(scalar);
        let chosen: Parts =
            (0..vector.parts.len() as u64).map(|at| self.b.alu_imm(Op::Ieq, index, at)).collect();
        let Some(new) = new else {
            let pick = |so_far, (&is_chosen, &part)| self.b.select(is_chosen, part, so_far);
            return Ok(Typed {
                ty,
                parts: smallvec![chosen.iter().zip(&vector.parts).skip(1).fold(vector.parts[0], pick)],
            });
        };
        self.ensure(new.ty == ty, "the element does not fit its vector")?;
        let parts = self
            .each([&chosen, &vector.parts], |b, [is_chosen, old]| b.select(is_chosen, new.parts[0], old))?;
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
        let leaves = first..first + self.types[ty].leaves as usize;
        let Some(new) = new else { return Ok(Typed { ty, parts: Parts::from_slice(&whole.parts[leaves]) }) };
        self.ensure(new.ty == ty, "the member does not fit its place")?;
        whole.parts[leaves].copy_from_slice(&new.parts);
        Ok(whole)
    }

    pub(super) fn shuffle(&mut self) -> Result<Typed> {
        let (a, b, mask) = (self.typed()?, self.and_typed()?, self.and_typed()?);
        let (Shape::Vector(_, scalar), Shape::Vector(..)) =
            (self.types[a.ty].shape.clone(), &self.types[mask.ty].shape)
        else {
            return self.fail("this needs vectors");
        };
        self.ensure(
            a.ty == b.ty && mask.parts.iter().all(|index| index.is_constant()),
            "this needs two like vectors and a constant mask",
        )?;
        let both = [a.parts, b.parts].concat();
        let parts = self.each([&mask.parts], |b, [index]| {
            b.constant(index)
                .and_then(|at| both.get(at as usize).copied())
                .unwrap_or_else(|| b.undefined(scalar.ir()))
        })?;
        Ok(Typed { ty: self.types.shaped_like(mask.ty, scalar), parts })
    }
}
