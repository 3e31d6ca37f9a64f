//! What a rule is, and the view of the code that rules get.

use std::ops::Deref;

use super::{Finding, Strictness};
use crate::{Device, Inst, Kernel, Resources, Src, Type};

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The least strictness at which it binds.
    pub binds: Strictness,
    pub says: &'static str,
}

pub struct Row {
    pub rule: Rule,
    pub is_broken: fn(&Site) -> bool,
}

pub struct KernelRow {
    pub rule: Rule,
    pub is_broken: fn(&Code) -> bool,
}

/// A rule about one instruction, with the test for a breach of it.
pub const fn rule(
    binds: Strictness,
    name: &'static str,
    says: &'static str,
    is_broken: fn(&Site) -> bool,
) -> Row {
    Row { rule: Rule { name, binds, says }, is_broken }
}

pub const fn kernel_rule(
    binds: Strictness,
    name: &'static str,
    says: &'static str,
    is_broken: fn(&Code) -> bool,
) -> KernelRow {
    KernelRow { rule: Rule { name, binds, says }, is_broken }
}

/// A kernel with its decoded instructions.
pub struct Code<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub insts: &'a [(u32, Inst)],
    pub strictness: Strictness,
}

impl Code<'_> {
    pub fn is_bound_by(&self, rule: &Rule) -> bool {
        rule.binds <= self.strictness
    }

    /// With an invalid register count, which a rule reports, the largest.
    pub fn resources(&self) -> Resources {
        let largest = self.device.resources[self.device.resources.len() - 1];
        self.device.resources(self.kernel.env.grf_count).unwrap_or(largest)
    }

    /// The index of the instruction that starts at `offset`.
    pub fn index_at(&self, offset: i64) -> Option<usize> {
        self.insts.binary_search_by_key(&offset, |&(offset, _)| offset.into()).ok()
    }

    pub fn finding(&self, index: Option<usize>, rule: &Rule, message: String) -> Finding {
        let at = index.map(|index| self.insts[index]);
        Finding { kernel: self.kernel.signature.name.clone(), at, rule: rule.name, message }
    }
}

/// An instruction in its place.
pub struct Site<'a> {
    pub code: &'a Code<'a>,
    pub index: usize,
    pub inst: &'a Inst,
}

impl Deref for Site<'_> {
    type Target = Inst;

    fn deref(&self) -> &Inst {
        self.inst
    }
}

impl Site<'_> {
    pub fn offset(&self) -> u32 {
        self.code.insts[self.index].0
    }

    /// The instructions before this one in the code, nearest first.
    pub fn earlier(&self) -> impl Iterator<Item = &Inst> {
        self.code.insts[..self.index].iter().rev().map(|(_, inst)| inst)
    }

    pub fn any_source(&self, test: impl Fn(&Src) -> bool) -> bool {
        self.sources().iter().any(test)
    }

    /// Whether the destination or a source has a type that passes `test`.
    pub fn any_type(&self, test: impl Fn(Type) -> bool) -> bool {
        test(self.dst.ty) || self.any_source(|src| test(src.ty))
    }

    pub fn has_type(&self, ty: Type) -> bool {
        self.any_type(|other| other == ty)
    }
}

/// The size of the elements that an instruction computes on. Bytes execute as words.
pub fn execution_bytes(inst: &Inst) -> u32 {
    inst.sources().iter().map(|src| src.ty.bytes()).fold(2, u32::max)
}
