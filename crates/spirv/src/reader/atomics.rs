//! Atomics, barriers and fences.

use smallvec::smallvec;
use spirv::{MemorySemantics as Semantics, Op, Scope};
use treepie_ir::{
    self as ir, Access, AtomicOp, Attr, Fence, Format, MemoryScope, Order, SpaceSet, Type, Value,
};

use super::pointer::Root;
use super::{Parts, Pointer, Reader};
use crate::binary::{Id, Inst};
use crate::error::{Result, bail, ensure};
use crate::types::{Scalar, Ty};

fn order(semantics: Semantics) -> Order {
    let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
    match [Semantics::ACQUIRE, Semantics::RELEASE].map(|side| semantics.intersects(side | both)) {
        [true, true] => Order::AcquireRelease,
        [true, false] => Order::Acquire,
        [false, true] => Order::Release,
        [false, false] => Order::Relaxed,
    }
}

fn spaces(semantics: Semantics) -> SpaceSet {
    let mut spaces = SpaceSet::empty();
    spaces.set(
        SpaceSet::GLOBAL,
        semantics.intersects(Semantics::UNIFORM_MEMORY | Semantics::CROSS_WORKGROUP_MEMORY),
    );
    spaces.set(
        SpaceSet::SHARED,
        semantics.intersects(Semantics::WORKGROUP_MEMORY | Semantics::SUBGROUP_MEMORY),
    );
    spaces
}

impl Reader<'_> {
    /// OpenCL may choose a scope or an ordering at run time. The strongest then serves for all.
    fn constant_or(&mut self, id: Id, strongest: u32) -> Result<u32> {
        let value = self.integer(id)?;
        Ok(self.b.constant(value).map_or(strongest, |bits| bits as u32))
    }

    fn memory_scope(&mut self, id: Id) -> Result<MemoryScope> {
        Ok(match Scope::from_u32(self.constant_or(id, Scope::CrossDevice as u32)?) {
            Some(Scope::Invocation | Scope::Subgroup) => MemoryScope::Subgroup,
            Some(Scope::Workgroup) => MemoryScope::Workgroup,
            Some(Scope::Device | Scope::QueueFamily) => MemoryScope::Device,
            _ => MemoryScope::System,
        })
    }

    fn semantics(&mut self, id: Id) -> Result<Semantics> {
        self.constant_or(id, Semantics::all().bits()).map(Semantics::from_bits_retain)
    }

    /// A fence that names memory but no order is from before orders were required, and means both.
    fn fence(&mut self, scope: Id, semantics: Id) -> Result<Fence> {
        let (scope, semantics) = (self.memory_scope(scope)?, self.semantics(semantics)?);
        let order =
            Some(order(semantics)).filter(|&order| order != Order::Relaxed).unwrap_or(Order::AcquireRelease);
        Ok(Fence { spaces: spaces(semantics), order, scope })
    }

    fn synchronise(&mut self, op: ir::Op, fence: Fence) {
        self.b.plain(op, Type::VOID, Attr::Fence(fence), &[]);
    }

    pub(super) fn control_barrier(&mut self, inst: Inst) -> Result<()> {
        let mut fence = self.fence(inst.arg(1), inst.arg(2))?;
        if self.is_subgroup(inst.arg(0))? {
            // A subgroup's lanes run together anyway.
            self.interface.sees_subgroup = true;
            self.synchronise(ir::Op::Fence, fence);
            return Ok(());
        }
        // GLSL's `barrier` has always ordered shared memory, though older compilers do not say so.
        if fence.spaces.is_empty() && !self.binary.physical {
            fence.spaces = SpaceSet::SHARED;
        }
        self.synchronise(ir::Op::Barrier, Fence { scope: fence.scope.max(MemoryScope::Workgroup), ..fence });
        Ok(())
    }

    pub(super) fn memory_barrier(&mut self, inst: Inst) -> Result<()> {
        let fence = self.fence(inst.arg(0), inst.arg(1))?;
        if !fence.spaces.is_empty() {
            self.synchronise(ir::Op::Fence, fence);
        }
        Ok(())
    }

    /// The order and the scope that an atomic instruction names.
    fn atomic_ordering(&mut self, inst: Inst) -> Result<(Semantics, MemoryScope)> {
        Ok((self.semantics(inst.arg(2))?, self.memory_scope(inst.arg(1))?))
    }

    /// The place of an atomic scalar of type `ty`.
    fn atomic_access(
        &mut self,
        pointer: Id,
        ty: Type,
        (semantics, scope): (Semantics, MemoryScope),
    ) -> Result<(Pointer, Access)> {
        let pointer = self.pointer(pointer)?;
        ensure!(
            matches!(pointer.root, Root::Memory(_) | Root::Buffer),
            "this memory cannot be accessed atomically"
        );
        let access = self.access_aligned(&pointer, ty.bytes(), semantics.contains(Semantics::VOLATILE));
        Ok((pointer, Access { order: order(semantics), scope, invariant: false, ..access }))
    }

    pub(super) fn atomic_store(&mut self, inst: Inst) -> Result<()> {
        let value = if inst.op() == Op::AtomicStore { self.integer(inst.arg(3))? } else { self.b.u32(0) };
        let ordering = self.atomic_ordering(inst)?;
        let (pointer, access) = self.atomic_access(inst.arg(0), self.b.ty(value), ordering)?;
        let order = if access.order.releases() { Order::Release } else { Order::Relaxed };
        self.store_run(&pointer, &[value], Access { order, ..access })
    }

    fn atomic_operand(&mut self, id: Id, ty: Type) -> Result<Value> {
        let value = self.integer(id)?;
        ensure!(self.b.ty(value) == ty, "the operands have the wrong types");
        Ok(value)
    }

    pub(super) fn atomic(&mut self, inst: Inst, result: Ty) -> Result<Parts> {
        let ordering = self.atomic_ordering(inst)?;
        let operands = match inst.op() {
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => [0, 5, 4],
            _ => [0, 3, 3],
        };
        self.perform_atomic(inst.op(), result, operands.map(|at| inst.arg(at)), ordering)
    }

    /// A call of an atomic function of OpenCL C 1.2, which are all relaxed.
    pub(super) fn imported_atomic(&mut self, op: Op, call: Inst, result: Ty) -> Result<Parts> {
        self.perform_atomic(
            op,
            result,
            [1, 2, 3].map(|at| call.arg(at)),
            (Semantics::RELAXED, MemoryScope::Device),
        )
    }

    /// Only a comparing exchange has a `replacement`, and its `operand` is what it expects.
    fn perform_atomic(
        &mut self,
        op: Op,
        result: Ty,
        [pointer, operand, replacement]: [Id; 3],
        ordering: (Semantics, MemoryScope),
    ) -> Result<Parts> {
        let ty = match self.types[result].scalar {
            Some(Scalar::Bool) if op == Op::AtomicFlagTestAndSet => Type::B32,
            Some(scalar @ (Scalar::Int(16..) | Scalar::Float(Format::F16 | Format::F32 | Format::F64))) => {
                scalar.ty()
            }
            _ => bail!("atomics of this type are not supported"),
        };
        let (pointer, access) = self.atomic_access(pointer, ty, ordering)?;
        if op == Op::AtomicLoad {
            let order = if access.order.acquires() { Order::Acquire } else { Order::Relaxed };
            return self.load_run(&pointer, ty, Access { order, ..access });
        }
        Self::check_writable(&pointer)?;
        let value = match op {
            Op::AtomicIIncrement | Op::AtomicFlagTestAndSet => self.b.int(ty, 1),
            Op::AtomicIDecrement => self.b.int(ty, u64::MAX),
            Op::AtomicISub => self.atomic_operand(operand, ty).map(|value| self.b.ineg(value))?,
            _ => self.atomic_operand(operand, ty)?,
        };
        if matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak) {
            let replacement = self.atomic_operand(replacement, ty)?;
            return self.guarded(&pointer, ty.bytes(), access, |reader, inside| {
                Ok(smallvec![reader.b.compare_swap(inside.address(), value, replacement, access)])
            });
        }
        let update = match op {
            Op::AtomicExchange | Op::AtomicFlagTestAndSet => AtomicOp::Exchange,
            Op::AtomicSMin => AtomicOp::Imin,
            Op::AtomicSMax => AtomicOp::Imax,
            Op::AtomicUMin => AtomicOp::Umin,
            Op::AtomicUMax => AtomicOp::Umax,
            Op::AtomicAnd => AtomicOp::And,
            Op::AtomicOr => AtomicOp::Or,
            Op::AtomicXor => AtomicOp::Xor,
            Op::AtomicFAddEXT => AtomicOp::Fadd,
            Op::AtomicFMinEXT => AtomicOp::Fmin,
            Op::AtomicFMaxEXT => AtomicOp::Fmax,
            _ => AtomicOp::Add,
        };
        let old = self.guarded(&pointer, ty.bytes(), access, |reader, inside| {
            Ok(smallvec![reader.b.atomic(update, inside.address(), value, access)])
        })?;
        Ok(if op == Op::AtomicFlagTestAndSet {
            smallvec![self.b.alu_imm(ir::Op::Ine, old[0], 0)]
        } else {
            old
        })
    }
}
