//! Putting values together and taking them apart, which mostly only rearranges their leaves.

use std::ops::Range;

use smallvec::smallvec;
use treepie_ir::{self as ir, Flags, Value};

use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail, ensure};
use crate::types::{Kind, Sequence, Shape, Ty};

/// In `OpVectorShuffle`, a component with no source.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Reader<'_> {
    pub(super) fn construct(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        self.types.check_size(ty)?;
        match self.types[ty].kind {
            Kind::Sequence(sequence) if matches!(sequence.shape, Shape::Cooperative { .. }) => {
                self.replicate(inst, ty)
            }
            _ => self.all_parts(inst.operands),
        }
    }

    pub(super) fn replicate(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        self.types.check_size(ty)?;
        Ok(self.parts(inst.arg(0))?.into_iter().cycle().take(self.types[ty].leaves as usize).collect())
    }

    /// The leaves of the part that constant indices name.
    fn part_range(&self, mut ty: Ty, indices: &[u32]) -> Result<Range<usize>> {
        let mut first = 0;
        for &index in indices {
            let child = self.types.child(ty, index)?;
            (first, ty) = (first + child.first_leaf as usize, child.ty);
        }
        Ok(first..first + self.types[ty].leaves as usize)
    }

    /// A shader cannot know how many elements of a cooperative matrix a lane has, so it may name one that is not
    /// there, in code that does not run.
    fn lacks_element(&self, ty: Ty, index: u32) -> bool {
        matches!(self.types[ty].kind, Kind::Sequence(Sequence { shape: Shape::Cooperative { .. }, count, .. }) if index >= count)
    }

    pub(super) fn extract(&mut self, inst: Inst) -> Result<Parts> {
        let (ty, parts) = self.operand(inst.arg(0))?;
        if self.lacks_element(ty, inst.arg(1)) {
            return Ok(smallvec![self.b.undefined(self.b.ty(parts[0]))]);
        }
        Ok(Parts::from_slice(&parts[self.part_range(ty, inst.args_from(1))?]))
    }

    pub(super) fn insert(&mut self, inst: Inst) -> Result<Parts> {
        let (object, (ty, mut parts)) = (self.parts(inst.arg(0))?, self.operand(inst.arg(1))?);
        if self.lacks_element(ty, inst.arg(2)) {
            return Ok(parts);
        }
        let range = self.part_range(ty, inst.args_from(2))?;
        ensure!(range.len() == object.len(), "the object does not fit the part that it replaces");
        parts[range].copy_from_slice(&object);
        Ok(parts)
    }

    pub(super) fn shuffle(&mut self, inst: Inst) -> Result<Parts> {
        let sources = self.all_parts(&[inst.arg(0), inst.arg(1)])?;
        let component = |&index: &u32| match (sources.get(index as usize), sources.first()) {
            (Some(&source), _) => Ok(source),
            (None, Some(&first)) if index == UNDEFINED_COMPONENT => Ok(self.b.undefined(self.b.ty(first))),
            _ => bail!("the vectors have no component {index}"),
        };
        inst.args_from(2).iter().map(component).collect()
    }

    /// The one of `count` candidates whose position times `step` is the 32-bit `index`, or else the last.
    pub(super) fn choose(
        &mut self,
        index: Value,
        count: u32,
        step: u32,
        mut candidate: impl FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        if let Some(known) = self.b.constant(index) {
            return candidate(self, (known as u32 / step).min(count - 1));
        }
        (0..count - 1).fold(candidate(self, count - 1), |others, at| {
            let (is_this, this) =
                (self.b.alu_imm(ir::Op::Ieq, index, (at * step).into()), candidate(self, at));
            self.b.select(is_this, this, others)
        })
    }

    fn components(&mut self, vector: u32) -> Result<Parts> {
        let (ty, parts) = self.operand(vector)?;
        ensure!(self.types[ty].scalar.is_some(), "{} is not a vector", self.binary.describe(vector));
        Ok(parts)
    }

    pub(super) fn extract_dynamic(&mut self, inst: Inst) -> Result<Parts> {
        let (parts, index) = (self.components(inst.arg(0))?, self.word(inst.arg(1))?);
        Ok(smallvec![self.choose(index, parts.len() as u32, 1, |_, at| parts[at as usize])])
    }

    pub(super) fn insert_dynamic(&mut self, inst: Inst) -> Result<Parts> {
        let (old, new, index) =
            (self.components(inst.arg(0))?, self.parts(inst.arg(1))?, self.word(inst.arg(2))?);
        let chosen = (0..old.len() as u64).map(|at| self.b.alu_imm(ir::Op::Ieq, index, at)).collect();
        self.each(
            ir::Op::Select,
            Flags::empty(),
            &[chosen, new.into_iter().cycle().take(old.len()).collect(), old],
        )
    }

    pub(super) fn transpose(&mut self, inst: Inst) -> Result<Parts> {
        let (columns, parts) = (self.columns(inst.arg(0))?, self.parts(inst.arg(0))?);
        let rows = parts.len() / columns;
        Ok((0..rows).flat_map(|row| parts[row..].iter().step_by(rows).copied()).collect())
    }

    pub(super) fn select(&mut self, inst: Inst) -> Result<Parts> {
        let (mut conditions, a, b) =
            (self.parts(inst.arg(0))?, self.parts(inst.arg(1))?, self.parts(inst.arg(2))?);
        if let [condition] = conditions[..] {
            conditions.resize(a.len(), condition);
        }
        self.each(ir::Op::Select, Flags::empty(), &[conditions, a, b])
    }
}
