//! Locals, memory, and what the launch provides.

use super::Builder;
use crate::{Access, AtomicOp, Attr, GlobalId, LocalId, Op, Space, SystemValue, Type, Value, VariableId};

/// The operands of a memory access: a base in the access's space, and an unsigned 32-bit byte offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub offset: Value,
}

impl Builder {
    pub fn get(&mut self, local: LocalId) -> Value {
        self.plain(Op::Get, self.locals[local.index()], Attr::Local(local), &[])
    }

    pub fn set(&mut self, local: LocalId, value: Value) {
        self.plain(Op::Set, Type::VOID, Attr::Local(local), &[value]);
    }

    pub fn argument(&mut self, ty: Type, index: u32, offset: u32) -> Value {
        self.plain(Op::Argument, ty, Attr::Argument { index, offset }, &[])
    }

    pub fn system(&mut self, value: SystemValue, dimension: u32) -> Value {
        self.plain(Op::System, value.ty(), Attr::System(value, dimension), &[])
    }

    pub fn global_address(&mut self, global: GlobalId, space: Space) -> Value {
        self.plain(Op::GlobalAddress, space.address_type(), Attr::Global(global), &[])
    }

    pub fn variable_address(&mut self, variable: VariableId) -> Value {
        self.plain(Op::VariableAddress, Space::Private.address_type(), Attr::Variable(variable), &[])
    }

    /// A pointer with no offset.
    pub fn address(&mut self, base: Value) -> Address {
        Address { base, offset: self.u32(0) }
    }

    pub fn load(&mut self, ty: Type, at: Address, access: Access) -> Value {
        self.plain(Op::Load, ty, Attr::Access(access), &[at.base, at.offset])
    }

    pub fn store(&mut self, at: Address, value: Value, access: Access) {
        self.plain(Op::Store, Type::VOID, Attr::Access(access), &[at.base, at.offset, value]);
    }

    pub fn atomic(&mut self, op: AtomicOp, at: Address, value: Value, access: Access) -> Value {
        self.plain(Op::Atomic, self.ty(value), Attr::Atomic(op, access), &[at.base, at.offset, value])
    }

    pub fn compare_swap(&mut self, at: Address, expected: Value, value: Value, access: Access) -> Value {
        self.plain(
            Op::CompareSwap,
            self.ty(value),
            Attr::Access(access),
            &[at.base, at.offset, expected, value],
        )
    }
}
