//! Builds the operands of accesses. The first access of a family is its *anchor*, and those that it is visible to
//! reuse its operands with another displacement.
//!
//! In a 32-bit space the base is kept from going below zero, because hardware may check it before adding the
//! displacement.

use smallvec::SmallVec;
use treepie_ir::{Address, Flags, Op, Type, Value};

use crate::analysis::sites::{Extension, Sites};
use crate::analysis::unit::Unit;
use crate::rewriter::Rewriter;
use crate::{Divergence, Target};

/// How many instructions deep a constant is looked for.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy)]
struct Anchor {
    address: Address,
    /// The constant of the family at which the displacement is 0.
    start: i64,
    visible_until: Value,
}

pub struct Addresses<'a> {
    unit: &'a Unit,
    sites: &'a Sites,
    target: &'a Target,
    /// Known only where the target has a use for offsets.
    divergence: Option<Divergence>,
    anchors: Vec<Option<Anchor>>,
}

impl<'a> Addresses<'a> {
    pub fn new(unit: &'a Unit, sites: &'a Sites, target: &'a Target) -> Self {
        let divergence = target.adds_offsets.then(|| Divergence::new(unit));
        Self { unit, sites, target, divergence, anchors: vec![None; sites.family_count] }
    }

    /// The operands and displacement for the bytes at `start` in the family of `inst`, in the place of `inst`.
    pub fn build(&mut self, r: &mut Rewriter, inst: Value, start: i64) -> (Address, i32) {
        let (unit, site) = (self.unit, self.sites.of(inst));
        let access = unit.access(inst).expect("an access has an address");
        let range = (self.target.displacements)(access.space);
        let reach = |anchor: &Anchor| {
            i32::try_from(start.wrapping_sub(anchor.start)).ok().filter(|bytes| range.contains(bytes))
        };
        if let Some(anchor) = self.anchors[site.family].filter(|anchor| inst < anchor.visible_until)
            && let Some(displacement) = reach(&anchor)
        {
            return (anchor.address, displacement);
        }
        let own = site.start - i64::from(access.displacement);
        let (address, taken) = self.operands(r, inst);
        let visible_until = unit.scopes.arm_end(unit.arm_around(inst));
        let mut anchor = Anchor { address, start: own.wrapping_sub(taken as i64), visible_until };
        let displacement = reach(&anchor).unwrap_or_else(|| {
            anchor.address.base =
                r.b.alu_imm(Op::Iadd, address.base, start.wrapping_sub(anchor.start) as u64);
            anchor.start = start;
            0
        });
        self.anchors[site.family] = Some(anchor);
        (anchor.address, displacement)
    }

    /// The new operands of an access, less a constant that is given too.
    fn operands(&self, r: &mut Rewriter, inst: Value) -> (Address, u64) {
        let (base, offset) = (self.unit.operand(inst, 0), self.unit.operand(inst, 1));
        let (offset, from_offset) = self.strip(r, offset, Extension::Zero, MAX_DEPTH);
        if self.unit.ty(base) == Type::B32 {
            let (base, from_base) = self.strip(r, base, Extension::Zero, MAX_DEPTH);
            let (sum, taken) = (r.b.iadd(base, offset), from_base.wrapping_add(from_offset));
            // If both parts vary, what remains may have wrapped.
            let taken_out = if [base, offset].iter().any(|part| part.is_constant()) { taken } else { 0 };
            let sum = r.b.alu_imm(Op::Iadd, sum, taken - taken_out);
            return (r.b.address(sum), taken_out);
        }
        if r.b.constant(offset) == Some(0)
            && let Some((address, taken)) = self.uniform_base_and_offset(r, base)
        {
            return (address, taken.wrapping_add(from_offset));
        }
        let (base, from_base) = self.strip(r, base, Extension::None, MAX_DEPTH);
        let address = if self.target.adds_offsets {
            Address { base, offset }
        } else {
            let offset = r.b.resize_unsigned(offset, 64);
            let sum = r.b.iadd(base, offset);
            r.b.address(sum)
        };
        (address, from_base.wrapping_add(from_offset))
    }

    /// A sum as base and offset, if its only divergent addend is a zero-extended one.
    fn uniform_base_and_offset(&self, r: &mut Rewriter, sum: Value) -> Option<(Address, u64)> {
        let divergence = self.divergence.as_ref().filter(|divergence| divergence.is_divergent(sum))?;
        let (mut divergent, mut uniform) = (sum, SmallVec::<[Value; 4]>::new());
        while let Some(addends) =
            self.unit.operands_of(divergent, Op::Iadd).filter(|_| uniform.len() < MAX_DEPTH as usize)
        {
            let [x, y] = addends.map(|addend| self.unit.resolve(addend));
            let [x, y] = if divergence.is_divergent(x) { [y, x] } else { [x, y] };
            uniform.push(Some(x).filter(|&x| !divergence.is_divergent(x))?);
            divergent = y;
        }
        let [narrow] = self.unit.operands_of(divergent, Op::Zext)?;
        let (offset, mut taken) = self.strip(r, self.unit.resolve(narrow), Extension::Zero, MAX_DEPTH);
        let mut base = r.b.u64(0);
        for addend in uniform.into_iter().rev() {
            let (addend, constant) = self.strip(r, addend, Extension::None, MAX_DEPTH);
            (base, taken) = (r.b.iadd(base, addend), taken.wrapping_add(constant));
        }
        Some((Address { base, offset: r.b.resize_unsigned(offset, 32) }, taken))
    }

    /// A new value and a constant whose sum, after extension, is the old value.
    fn strip(&self, r: &mut Rewriter, value: Value, extension: Extension, depth: u32) -> (Value, u64) {
        self.strip_operands(r, value, extension, depth).unwrap_or_else(|| (r.get(value), 0))
    }

    fn strip_operands(
        &self,
        r: &mut Rewriter,
        value: Value,
        extension: Extension,
        depth: u32,
    ) -> Option<(Value, u64)> {
        let (unit, ty) = (self.unit, self.unit.ty(value));
        if let Some(constant) = unit.constant(value) {
            return Some((r.b.int(ty, 0), extension.apply(constant, ty.bits())));
        }
        let (op, depth) = (unit.op(value)?, depth.checked_sub(1)?);
        let (operand, flags) = (|at| unit.operand(value, at), unit[value].flags);
        if let Some(within) = extension.within(op) {
            let (rest, taken) = self.strip_operands(r, operand(0), within, depth)?;
            return Some((r.b.plain(op, ty, unit.attr(value), &[rest]), taken));
        }
        // A part of an unsigned sum is smaller than the whole, but a part of a signed one may overflow.
        let is_simple = extension != Extension::Sign || op == Op::Iadd && operand(1).is_constant();
        if !matches!(op, Op::Iadd | Op::Imul | Op::Shl) || !extension.passes(flags) || !is_simple {
            return None;
        }
        let factor = match op {
            Op::Iadd => 1,
            Op::Imul => extension.apply(unit.constant(operand(1))?, ty.bits()),
            _ => 1 << (unit.constant(operand(1))? % u64::from(ty.bits())),
        };
        let (x, from_x) = self.strip(r, operand(0), extension, depth);
        let (y, from_y) =
            if op == Op::Iadd { self.strip(r, operand(1), extension, depth) } else { (r.get(operand(1)), 0) };
        let taken = from_x.wrapping_mul(factor).wrapping_add(from_y);
        let kept =
            if extension == Extension::Zero { flags & Flags::NO_UNSIGNED_WRAP } else { Flags::empty() };
        (taken != 0).then(|| (r.b.flagged(op, kept, &[x, y]), taken))
    }
}
