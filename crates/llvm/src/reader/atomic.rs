//! Atomic instructions and fences.

use smallvec::smallvec;
use treepie_ir::{
    Access, AtomicOp, Attr, Builder, Fence, MemoryScope, Op, Order, Space, SpaceSet, Type, Value,
};

use super::memory::Place;
use super::{Reader, Typed};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::lexer::Kind;
use crate::types::{Scalar, Ty};

/// The part of an ordering that applies to a load, or else to a store.
pub(super) fn one_sided(order: Order, stores: bool) -> Order {
    match (stores, order.releases(), order.acquires()) {
        (true, true, _) => Order::Release,
        (false, _, true) => Order::Acquire,
        _ => Order::Relaxed,
    }
}

impl<'a> Reader<'a> {
    /// `syncscope("…")`, if it is there, and an ordering.
    fn ordering(&mut self) -> Result<(Order, MemoryScope)> {
        let mut scope = MemoryScope::System;
        if self.cursor.eat("syncscope") {
            self.cursor.expect("(")?;
            scope = match self.cursor.take(Kind::Text, "a scope")?.text.trim_end_matches("-one-as") {
                "singlethread" | "wavefront" | "subgroup" => MemoryScope::Subgroup,
                "workgroup" => MemoryScope::Workgroup,
                "agent" | "device" => MemoryScope::Device,
                _ => MemoryScope::System,
            };
            self.cursor.expect(")")?;
        }
        let order = match self.cursor.peek().text {
            "unordered" | "monotonic" => Order::Relaxed,
            "acquire" => Order::Acquire,
            "release" => Order::Release,
            "acq_rel" | "seq_cst" => Order::AcquireRelease,
            _ => return Err(self.cursor.expected("an ordering")),
        };
        self.cursor.next();
        Ok((order, scope))
    }

    /// The rest of a `load` or `store`.
    pub(super) fn ordered_place(
        &mut self,
        pointer: &Typed,
        ty: Ty,
        modifiers: Modifiers,
        stores: bool,
    ) -> Result<Place> {
        let ordering = modifiers.has("atomic").then(|| self.ordering()).transpose()?;
        let align = self.alignment(ty)?;
        let (address, access) = self.place(pointer, align)?;
        let access = Access { volatile: modifiers.has("volatile"), ..access };
        Ok((
            address,
            ordering.map_or(access, |(order, scope)| Access {
                order: one_sided(order, stores),
                scope,
                ..access
            }),
        ))
    }

    pub(super) fn fence_instruction(&mut self) -> Result<()> {
        let (order, scope) = self.ordering()?;
        self.b.plain(
            Op::Fence,
            Type::VOID,
            Attr::Fence(Fence { spaces: SpaceSet::all(), order, scope }),
            &[],
        );
        Ok(())
    }

    /// The place of an atomic on a scalar, and that scalar as a number.
    pub(super) fn atomic_place(
        &mut self,
        pointer: &Typed,
        value: &Typed,
        (order, scope): (Order, MemoryScope),
    ) -> Result<(Place, Value)> {
        self.only(value)?;
        let number = self.as_numbers(value)[0];
        let fits = self
            .types
            .element(value.ty)
            .is_some_and(|scalar| self.types.width(scalar) == self.b.ty(number).bits());
        self.ensure(fits && self.b.ty(number) != Type::BOOL, "an atomic works on 8, 16, 32 or 64 bits")?;
        let (address, access) = self.place(pointer, self.b.ty(number).bytes())?;
        self.ensure(access.space != Space::Constant, "constant memory cannot be written")?;
        Ok(((address, Access { order, scope, ..access }), number))
    }

    /// An old value that an atomic has given, as the type of its operand.
    pub(super) fn atomic_result(&mut self, ty: Ty, old: Value) -> Typed {
        let scalar = self.types.element(ty).expect("an atomic works on a scalar");
        Typed { ty, parts: self.numbers_as(scalar, smallvec![old]) }
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Typed> {
        let ((modifiers, pointer), value) = (self.flagged()?, self.and_typed()?);
        let ordering = self.ordering()?;
        self.update(modifiers.words().next_back().unwrap_or_default(), &pointer, &value, ordering)
    }

    /// An atomic update, by the name that `atomicrmw` has for it. Gives the old value.
    pub(super) fn update(
        &mut self,
        name: &str,
        pointer: &Typed,
        value: &Typed,
        ordering: (Order, MemoryScope),
    ) -> Result<Typed> {
        let ((address, access), operand) = self.atomic_place(pointer, value, ordering)?;
        if name.starts_with('f') {
            self.ensure(
                self.format(value.ty)? != treepie_ir::Format::BF16,
                "atomics on `bfloat` are not supported",
            )?;
        }
        let b = &mut self.b;
        let at = b.address(address);
        let (op, operand) = match name {
            "xchg" => (AtomicOp::Exchange, operand),
            "sub" => (AtomicOp::Add, b.ineg(operand)),
            "fsub" => (AtomicOp::Fadd, b.fneg(operand)),
            "min" => (AtomicOp::Imin, operand),
            "max" => (AtomicOp::Imax, operand),
            _ if let Some(op) = AtomicOp::from_name(name) => (op, operand),
            _ => {
                let Some(next) = computed_update(name) else {
                    return self.fail(format!("the atomic `{name}` is not supported"));
                };
                let first = b.load(b.ty(operand), at, Access { order: Order::Relaxed, ..access });
                let (label, expected) = b.begin_loop(&[first]);
                let new = next(b, expected[0], operand);
                let found = b.compare_swap(at, expected[0], new, access);
                let stored = b.ieq(found, expected[0]);
                b.break_if(stored, label, &[found]);
                b.continue_loop(&[found]);
                let old = b.end()[0];
                return Ok(self.atomic_result(value.ty, old));
            }
        };
        let old = b.atomic(op, at, operand, access);
        Ok(self.atomic_result(value.ty, old))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Typed> {
        let ((_, pointer), expected, new) = (self.flagged()?, self.and_typed()?, self.and_typed()?);
        let ((success, scope), (failure, _)) = (self.ordering()?, self.ordering()?);
        let order = if failure.acquires() && !success.acquires() { Order::AcquireRelease } else { success };
        let (mut old, stored) = self.swap_if_equal(&pointer, &expected, &new, (order, scope))?;
        old.parts.push(stored);
        let flag = self.types.scalar(Scalar::Int(1));
        Ok(Typed { ty: self.types.pair([new.ty, flag]), parts: old.parts })
    }

    /// Gives the old value, and whether it was the expected one.
    pub(super) fn swap_if_equal(
        &mut self,
        pointer: &Typed,
        expected: &Typed,
        new: &Typed,
        ordering: (Order, MemoryScope),
    ) -> Result<(Typed, Value)> {
        self.ensure(expected.ty == new.ty, "the operands differ in type")?;
        let ((address, access), value) = self.atomic_place(pointer, new, ordering)?;
        let (at, expected) = (self.b.address(address), self.as_numbers(expected)[0]);
        let old = self.b.compare_swap(at, expected, value, access);
        Ok((self.atomic_result(new.ty, old), self.b.ieq(old, expected)))
    }
}

/// The new value from the old one and the operand, for the updates that the IR has no atomic for.
fn computed_update(name: &str) -> Option<fn(&mut Builder, Value, Value) -> Value> {
    Some(match name {
        "nand" => |b, old, operand| {
            let both = b.and(old, operand);
            b.not(both)
        },
        "usub_sat" => Builder::usub_sat,
        "usub_cond" => |b, old, operand| {
            let (fits, less) = (b.uge(old, operand), b.isub(old, operand));
            b.select(fits, less, old)
        },
        "uinc_wrap" => |b, old, limit| {
            let (wraps, zero, more) = (b.uge(old, limit), b.int(b.ty(old), 0), b.alu_imm(Op::Iadd, old, 1));
            b.select(wraps, zero, more)
        },
        // Going below zero gives the greatest number, so both cases end at the limit.
        "udec_wrap" => |b, old, limit| {
            let less = b.alu_imm(Op::Isub, old, 1);
            b.umin(less, limit)
        },
        _ => return None,
    })
}
