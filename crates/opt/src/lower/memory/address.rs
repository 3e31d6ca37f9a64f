//! Builds the operands of accesses. The first access of a family is its *anchor*, and those that it is visible to
//! reuse its operands with another displacement. A new anchor is a stride away from a recent one, if it can be.
//!
//! In a 32-bit space the base is kept from going below zero, because hardware may check it before adding the
//! displacement.

use std::cell::LazyCell;

use smallvec::SmallVec;
use treepie_ir::{Address, Flags, Op, Type, Value};

use crate::analysis::ranges::{Ranges, Sizes};
use crate::analysis::sites::{Extension, Sites, Stride};
use crate::analysis::unit::Unit;
use crate::rewriter::Rewriter;
use crate::{Divergence, Target};

/// How many instructions deep a constant is looked for.
const MAX_DEPTH: u32 = 6;

/// How many of the latest anchors a new one may be derived from.
const MAX_RECENT: usize = 6;

type Lazy<'a, T> = LazyCell<T, Box<dyn FnOnce() -> T + 'a>>;

#[derive(Clone, Copy)]
struct Anchor {
    /// The old access that it was made for.
    inst: Value,
    address: Address,
    /// The constant of the family at which the displacement is 0.
    start: i64,
    visible_until: Value,
}

pub struct Addresses<'a> {
    unit: &'a Unit,
    sites: &'a Sites,
    target: &'a Target,
    divergence: Lazy<'a, Divergence>,
    ranges: Lazy<'a, Ranges<'a>>,
    anchors: Vec<Option<Anchor>>,
    /// The anchors in 64-bit spaces, in order, each with the new form of its access's whole offset.
    recent: Vec<(Anchor, Value)>,
}

impl<'a> Addresses<'a> {
    pub fn new(unit: &'a Unit, sites: &'a Sites, target: &'a Target, sizes: Sizes) -> Self {
        let ranges = LazyCell::new(Box::new(move || Ranges::new(unit, sizes)) as _);
        let divergence = LazyCell::new(Box::new(|| Divergence::new(unit)) as _);
        Self {
            unit,
            sites,
            target,
            divergence,
            ranges,
            anchors: vec![None; sites.family_count()],
            recent: Vec::new(),
        }
    }

    /// The operands and displacement for the bytes at `start` in the family of `inst`, in the place of `inst`.
    pub fn build(&mut self, r: &mut Rewriter, inst: Value, start: i64) -> (Address, i32) {
        let (unit, family) = (self.unit, self.sites.of(inst).family);
        let space = unit.access(inst).expect("an access has an address").space;
        let range = (self.target.displacements)(space);
        let reach = |anchor: &Anchor| {
            i32::try_from(start.wrapping_sub(anchor.start)).ok().filter(|bytes| range.contains(bytes))
        };
        if let Some(anchor) = self.anchors[family].filter(|anchor| inst < anchor.visible_until)
            && let Some(displacement) = reach(&anchor)
        {
            return (anchor.address, displacement);
        }
        let (address, zero_at, offset) = self.derived(r, inst).unwrap_or_else(|| {
            let (address, taken) = self.operands(r, inst);
            (address, self.own_constant(inst).wrapping_sub(taken as i64), r.arg(inst, 1))
        });
        let visible_until = unit.scopes.arm_end(unit.arm_around(inst));
        let mut anchor = Anchor { inst, address, start: zero_at, visible_until };
        let displacement = reach(&anchor).unwrap_or_else(|| {
            anchor.address.base = r.b.alu_imm(Op::Iadd, address.base, start.wrapping_sub(zero_at) as u64);
            anchor.start = start;
            0
        });
        self.anchors[family] = Some(anchor);
        self.recent.extend((space.address_type() == Type::B64).then_some((anchor, offset)));
        (anchor.address, displacement)
    }

    /// The constant in the operands of an access.
    fn own_constant(&self, inst: Value) -> i64 {
        self.sites.of(inst).start - self.unit.access(inst).map_or(0, |access| i64::from(access.displacement))
    }

    /// An access's address as that of a recent one plus a uniform stride, as between the rows of an unrolled loop.
    /// Also gives the constant at which its displacement is 0, and its whole offset.
    fn derived(&self, r: &mut Rewriter, inst: Value) -> Option<(Address, i64, Value)> {
        let (unit, family) = (self.unit, self.sites.of(inst).family);
        let fits = |&(anchor, offset): &(Anchor, Value)| {
            let stride = (inst < anchor.visible_until)
                .then(|| self.sites.stride(self.sites.of(anchor.inst).family, family))??;
            let is_alike = unit.operand(anchor.inst, 0) == unit.operand(inst, 0)
                && self.own_constant(anchor.inst) == self.own_constant(inst);
            // A stride of pointers is rather the distance to another buffer.
            let is_index = unit.ty(stride.factor.0) != Type::B64 || stride.scale != 1;
            (is_index && (is_alike || !stride.is_in_offset) && !self.divergence.is_divergent(stride.factor.0))
                .then_some((anchor, offset, stride))
        };
        let (anchor, offset, Stride { factor: (factor, extension), scale, is_in_offset }) =
            self.recent.iter().rev().take(MAX_RECENT).find_map(fits)?;
        let factor = r.get(factor);
        let factor = extension.build(&mut r.b, factor, if is_in_offset { 32 } else { 64 });
        let stride = r.b.alu_imm(Op::Imul, factor, scale);
        if !is_in_offset {
            let base = r.b.iadd(anchor.address.base, stride);
            return Some((Address { base, ..anchor.address }, anchor.start, r.arg(inst, 1)));
        }
        let (base, offset) = (r.arg(inst, 0), r.b.iadd(offset, stride));
        Some((self.joined(r, base, offset), self.own_constant(inst), offset))
    }

    /// A 64-bit base and an offset, added unless the target's accesses do that.
    fn joined(&self, r: &mut Rewriter, base: Value, offset: Value) -> Address {
        if self.target.adds_offsets {
            return Address { base, offset };
        }
        let offset = r.b.resize_unsigned(offset, 64);
        let sum = r.b.iadd(base, offset);
        r.b.address(sum)
    }

    /// The new operands of an access, less a constant that is given too.
    fn operands(&self, r: &mut Rewriter, inst: Value) -> (Address, u64) {
        let (base, offset) = (self.unit.operand(inst, 0), self.unit.operand(inst, 1));
        let (offset, from_offset) = self.strip(r, offset, Extension::Zero, MAX_DEPTH);
        if self.unit.ty(base) == Type::B32 {
            let (base, from_base) = self.strip(r, base, Extension::Zero, MAX_DEPTH);
            let (sum, taken) = (r.b.iadd(base, offset), from_base.wrapping_add(from_offset));
            let displacement = self.unit.access(inst).map_or(0, |access| i64::from(access.displacement));
            let put_back =
                if self.is_natural(inst, displacement) { 0 } else { taken.wrapping_add_signed(displacement) };
            let sum = r.b.alu_imm(Op::Iadd, sum, put_back);
            return (r.b.address(sum), taken.wrapping_sub(put_back));
        }
        if r.b.constant(offset) == Some(0)
            && let Some((address, taken)) = self.uniform_base_and_offset(r, base)
        {
            return (address, taken.wrapping_add(from_offset));
        }
        let (base, from_base) = self.strip(r, base, Extension::None, MAX_DEPTH);
        let address = self.joined(r, base, offset);
        (address, from_base.wrapping_add(from_offset))
    }

    /// Whether the operands of an access in a 32-bit space are sure not to add up to less than zero.
    fn is_natural(&self, inst: Value, displacement: i64) -> bool {
        let parts = [0, 1].map(|at| self.unit.operand(inst, at));
        let is_whole_address =
            displacement <= 0 && parts.iter().any(|&part| self.unit.constant(part) == Some(0));
        is_whole_address || parts.iter().map(|&part| self.ranges.of(part).max).sum::<u64>() <= i32::MAX as u64
    }

    /// A sum as base and offset, if its only divergent addend is a zero-extended one.
    fn uniform_base_and_offset(&self, r: &mut Rewriter, sum: Value) -> Option<(Address, u64)> {
        let divergence =
            (self.target.adds_offsets && self.divergence.is_divergent(sum)).then_some(&self.divergence)?;
        let (mut divergent, mut uniform) = (sum, SmallVec::<[Value; 4]>::new());
        while let Some(addends) =
            self.unit.operands_of(divergent, Op::Iadd).filter(|_| uniform.len() < MAX_DEPTH as usize)
        {
            let [x, y] = addends;
            let [x, y] = if divergence.is_divergent(x) { [y, x] } else { [x, y] };
            uniform.push(Some(x).filter(|&x| !divergence.is_divergent(x))?);
            divergent = y;
        }
        let [narrow] = self.unit.operands_of(divergent, Op::Zext)?;
        let (offset, mut taken) = self.strip(r, narrow, Extension::Zero, MAX_DEPTH);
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
