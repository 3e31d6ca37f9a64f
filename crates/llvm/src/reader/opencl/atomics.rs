//! The atomic functions of OpenCL 1 and 2.

use smallvec::smallvec;
use treepie_ir::{Access, MemoryScope, Op, Order, Type};

use crate::error::Result;
use crate::reader::atomic::one_sided;
use crate::reader::call::Call;
use crate::reader::{Parts, Reader, Typed};
use crate::types::Scalar;

impl Reader<'_> {
    /// A `memory_order`. One that is not constant is the strongest.
    pub(super) fn memory_order(&self, order: &Typed) -> Order {
        match order.parts.first().and_then(|&order| self.b.constant(order)) {
            Some(0) => Order::Relaxed,
            Some(2) => Order::Acquire,
            Some(3) => Order::Release,
            _ => Order::AcquireRelease,
        }
    }

    /// A `memory_scope`. One that is not constant is the widest.
    pub(super) fn memory_scope(&self, scope: &Typed) -> MemoryScope {
        match scope.parts.first().and_then(|&scope| self.b.constant(scope)) {
            Some(0 | 4) => MemoryScope::Subgroup,
            Some(1) => MemoryScope::Workgroup,
            Some(2) => MemoryScope::Device,
            _ => MemoryScope::System,
        }
    }

    pub(super) fn opencl_atomic(&mut self, full_name: &str, is_signed: bool, call: &Call) -> Result<Parts> {
        let name =
            full_name.trim_start_matches("atomic_").trim_start_matches("atom_").trim_end_matches("_explicit");
        let (operands, orders) = match name {
            "load" | "flag_test_and_set" | "flag_clear" => (1, 1),
            "compare_exchange_strong" | "compare_exchange_weak" => (3, 2),
            _ if name.starts_with("fetch_") || matches!(name, "store" | "exchange") => (2, 1),
            // OpenCL 1's order nothing.
            _ => (call.arguments.len(), 0),
        };
        let stated = call.arguments.get(operands).map(|order| self.memory_order(order));
        let order = stated.unwrap_or(if orders == 0 { Order::Relaxed } else { Order::AcquireRelease });
        let scope = call
            .arguments
            .get(operands + orders)
            .map_or(MemoryScope::Device, |scope| self.memory_scope(scope));
        let ([pointer], ordering) = (self.arguments(call)?, (order, scope));
        let number = |this: &mut Self, scalar: Scalar, bits| {
            let value = this.b.int(scalar.ir(), bits);
            this.scalar_value(scalar, value)
        };
        let result = self.types.element(call.result).unwrap_or(Scalar::Int(32));
        Ok(match name.trim_start_matches("fetch_") {
            "load" => {
                let model = number(self, result, 0);
                let ((address, access), _) = self.atomic_place(pointer, &model, ordering)?;
                self.load(call.result, address, Access { order: one_sided(order, false), ..access })?
            }
            "store" | "init" | "flag_clear" => {
                let value = if name == "flag_clear" {
                    number(self, result, 0)
                } else {
                    self.arguments::<2>(call)?[1].clone()
                };
                let ((address, access), _) = self.atomic_place(pointer, &value, ordering)?;
                self.store(&value, address, Access { order: one_sided(order, true), ..access })?;
                Parts::new()
            }
            "flag_test_and_set" => {
                let set = number(self, Scalar::Int(32), 1);
                let old = self.update("xchg", pointer, &set, ordering)?;
                smallvec![self.b.alu_imm(Op::Ine, old.parts[0], 0)]
            }
            "cmpxchg" => {
                let [_, expected, new] = self.arguments(call)?;
                self.swap_if_equal(pointer, expected, new, ordering)?.0.parts
            }
            "compare_exchange_strong" | "compare_exchange_weak" => {
                let [_, holder, new] = self.arguments(call)?;
                let (address, access) =
                    self.place(holder, self.types[new.ty].align.min(Type::B64.bytes()))?;
                let expected = Typed { ty: new.ty, parts: self.load(new.ty, address, access)? };
                let (old, stored) = self.swap_if_equal(pointer, &expected, new, ordering)?;
                self.store(&old, address, access)?;
                smallvec![stored]
            }
            step @ ("inc" | "dec") => {
                let one = number(self, result, 1);
                self.update(if step == "inc" { "add" } else { "sub" }, pointer, &one, ordering)?.parts
            }
            operation => {
                let [_, value] = self.arguments(call)?;
                let update = match (operation, self.format(value.ty).is_ok()) {
                    ("xchg" | "exchange", _) => "xchg".into(),
                    ("add" | "sub" | "min" | "max", true) => format!("f{operation}"),
                    ("min" | "max", false) if !is_signed => format!("u{operation}"),
                    _ => operation.into(),
                };
                self.update(&update, pointer, value, ordering)?.parts
            }
        })
    }
}
