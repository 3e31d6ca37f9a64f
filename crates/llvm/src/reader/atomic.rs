//! Atomic instructions and fences.

use smallvec::smallvec;
use treepie_ir::{
    Access, AtomicOp, Attr, Builder, Conversion, Fence, Format, MemoryScope, Op, Order, Space, SpaceSet,
    Type, Value,
};
use treepie_launch::printf::WORD_BYTES;

use super::arithmetic::widened;
use super::intrinsic::extreme_or_nan;
use super::memory::Place;
use super::{Parts, Reader, Typed, bits};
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
        let wrong_side = if stores { Order::Acquire } else { Order::Release };
        self.ensure(
            ordering.is_none_or(|(order, _)| order != wrong_side),
            "a load cannot release, nor a store acquire",
        )?;
        let align = self.alignment(ty)?;
        // LLVM packs a `printf` record by words, but writes each argument's own alignment on its store.
        let may_fill_record = stores && ordering.is_none() && self.survey.has_printf_records;
        let align = if may_fill_record { align.min(WORD_BYTES) } else { align };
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
        self.ensure(order != Order::Relaxed, "a fence must acquire or release")?;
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
        let (modifiers, ty) = self.types.modified(&mut self.cursor)?;
        let name = modifiers.words().next_back().unwrap_or_default();
        modifiers.allow(&[&["volatile", "elementwise", name]])?;
        let (pointer, value, ordering) = (self.value(ty)?, self.and_typed()?, self.ordering()?);
        if name != "xchg" && !name.starts_with('f') {
            self.int_width(value.ty)?;
        }
        self.set_float_flags(modifiers);
        self.update(name, &pointer, &value, ordering)
    }

    /// An atomic update, by the name that `atomicrmw` has for it. Gives the old value.
    pub(super) fn update(
        &mut self,
        name: &str,
        pointer: &Typed,
        value: &Typed,
        ordering: (Order, MemoryScope),
    ) -> Result<Typed> {
        if name.starts_with('f')
            && (self.format(value.ty)? == Format::BF16 || value.parts.len() > 1 || name.ends_with("imum"))
        {
            return self.update_floats(name, pointer, value, ordering);
        }
        let ((address, access), operand) = self.atomic_place(pointer, value, ordering)?;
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
                let old = retry(b, (address, access), b.ty(operand), |b, old| next(b, old, operand));
                return Ok(self.atomic_result(value.ty, old));
            }
        };
        let old = b.atomic(op, at, operand, access);
        Ok(self.atomic_result(value.ty, old))
    }

    /// The updates of floats that the IR has no atomic for, which swap all the elements as one number.
    fn update_floats(
        &mut self,
        name: &str,
        pointer: &Typed,
        value: &Typed,
        ordering: (Order, MemoryScope),
    ) -> Result<Typed> {
        let combine: fn(&mut Builder, Value, Value) -> Value = match name {
            "fadd" => Builder::fadd,
            "fsub" => Builder::fsub,
            "fmin" => Builder::fmin,
            "fmax" => Builder::fmax,
            "fminimum" => |b, x, y| extreme_or_nan(b, Op::Fmin, &[x, y]),
            "fmaximum" => |b, x, y| extreme_or_nan(b, Op::Fmax, &[x, y]),
            _ => return self.fail(format!("the atomic `{name}` is not supported")),
        };
        let (format, count) = (self.format(value.ty)?, value.parts.len() as u32);
        let (width, total) = (format.bits(), format.bits() * count);
        self.ensure(total <= 64, "an atomic works on 8, 16, 32 or 64 bits")?;
        let whole = bits::regrouped(&mut self.b, &value.parts, width, total, 1)[0];
        let whole = self.scalar_value(Scalar::Int(total), whole);
        let ((place, _), operands) = (self.atomic_place(pointer, &whole, ordering)?, self.reals(value)?);
        let old = retry(&mut self.b, place, Type::scalar(total), |b, old| {
            let elements = bits::regrouped(b, &[old], total, width, count);
            let update = |(&old, &operand)| {
                let old = widened(b, format, old);
                let new = combine(b, old, operand);
                if format == Format::BF16 {
                    b.convert(Conversion::new(Format::F32.into(), format.into()), new)
                } else {
                    new
                }
            };
            let updated: Parts = elements.iter().zip(&operands).map(update).collect();
            bits::regrouped(b, &updated, width, total, 1)[0]
        });
        Ok(Typed { ty: value.ty, parts: bits::regrouped(&mut self.b, &[old], total, width, count) })
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Typed> {
        let ((_, pointer), expected, new) =
            (self.flagged(&[&["weak", "volatile"]])?, self.and_typed()?, self.and_typed()?);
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

/// Swaps in what `next` makes of the old value, until no other work-item has come between. Gives the old value.
fn retry(
    b: &mut Builder,
    (address, access): Place,
    ty: Type,
    next: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let at = b.address(address);
    let first = b.load(ty, at, Access { order: Order::Relaxed, ..access });
    let (label, expected) = b.begin_loop(&[first]);
    let new = next(b, expected[0]);
    let found = b.compare_swap(at, expected[0], new, access);
    let stored = b.ieq(found, expected[0]);
    b.break_if(stored, label, &[found]);
    b.continue_loop(&[found]);
    b.end()[0]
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
