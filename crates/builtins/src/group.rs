//! A work-item's place in its group, and what a whole work-group does together.

use treepie_ir::{Access, Address, Attr, Builder, Fence, Flags, Global, GlobalId, MemoryScope, Module, Op};
use treepie_ir::{Order, Space, SpaceSet, SystemValue, Type, Value};

pub const DIMENSIONS: u32 = 3;

/// `a * b + c`, which is known not to wrap.
pub fn multiply_then_add(b: &mut Builder, factors: [Value; 2], addend: Value) -> Value {
    let product = b.flagged(Op::Imul, Flags::NO_UNSIGNED_WRAP, &factors);
    b.flagged(Op::Iadd, Flags::NO_UNSIGNED_WRAP, &[product, addend])
}

/// The position in a box, x first, given the position and the size in each dimension.
pub fn linear(b: &mut Builder, mut dimension: impl FnMut(&mut Builder, u32) -> [Value; 2]) -> Value {
    (0..DIMENSIONS - 1).rev().fold(dimension(b, DIMENSIONS - 1)[0], |outer, inner| {
        let [id, size] = dimension(b, inner);
        multiply_then_add(b, [outer, size], id)
    })
}

/// Without the global offset.
pub fn global_id(b: &mut Builder, dimension: u32) -> Value {
    let [group, size, local] = [SystemValue::GroupId, SystemValue::EnqueuedLocalSize, SystemValue::LocalId]
        .map(|value| b.system(value, dimension));
    multiply_then_add(b, [group, size], local)
}

pub fn local_index(b: &mut Builder) -> Value {
    linear(b, |b, dimension| {
        [SystemValue::LocalId, SystemValue::LocalSize].map(|value| b.system(value, dimension))
    })
}

/// The work-items in a group of this `size`: its own, or the enqueued one.
pub fn items(b: &mut Builder, size: SystemValue) -> Value {
    (1..DIMENSIONS).fold(b.system(size, 0), |product, dimension| {
        let size = b.system(size, dimension);
        b.flagged(Op::Imul, Flags::NO_WRAP, &[product, size])
    })
}

pub fn subgroups(b: &mut Builder, size: SystemValue) -> Value {
    let (items, lanes) = (items(b, size), b.system(SystemValue::SubgroupSize, 0));
    let (last, shift) = (b.alu_imm(Op::Isub, items, 1), b.ctz(lanes));
    let before_last = b.ushr(last, shift);
    b.alu_imm(Op::Iadd, before_last, 1)
}

/// The lanes of this subgroup, which are fewer in the last of a group.
pub fn lanes_present(b: &mut Builder) -> Value {
    let [size, id] = [SystemValue::SubgroupSize, SystemValue::SubgroupId].map(|value| b.system(value, 0));
    let (items, before) = (items(b, SystemValue::LocalSize), b.imul(id, size));
    let left = b.isub(items, before);
    b.umin(left, size)
}

/// A barrier that orders all of the group's memory.
pub fn barrier(b: &mut Builder) {
    let fence =
        Fence { spaces: SpaceSet::all(), order: Order::AcquireRelease, scope: MemoryScope::Workgroup };
    b.plain(Op::Barrier, Type::VOID, Attr::Fence(fence), &[]);
}

/// Runs `body` for `start`, `start + step` and so on, below `end`.
pub fn count<T>(
    b: &mut Builder,
    [start, end, step]: [Value; 3],
    body: impl FnOnce(&mut Builder, Value) -> T,
) -> T {
    let (label, index) = b.begin_loop(&[start]);
    let done = b.uge(index[0], end);
    b.break_if(done, label, &[]);
    let outcome = body(b, index[0]);
    let next = b.flagged(Op::Iadd, Flags::NO_UNSIGNED_WRAP, &[index[0], step]);
    b.continue_loop(&[next]);
    b.end();
    outcome
}

/// The shared memory through which a group's subgroups exchange values.
#[derive(Clone, Copy, Debug)]
pub struct Exchange(GlobalId);

impl Exchange {
    /// Enough for 1024 work-items in subgroups of 8.
    const SLOTS: u32 = 128;
    const SLOT: Type = Type::B64;

    /// One serves a whole module.
    pub fn new(module: &mut Module) -> Self {
        let (size, align) = (Self::SLOTS * Self::SLOT.bytes(), Self::SLOT.bytes());
        let (name, space) = ("treepie.exchange".into(), Space::Shared);
        Self(module.add_global(Global { name, space, size, align, data: Vec::new(), pointers: Vec::new() }))
    }

    /// A reduction or scan, which `kind` names: within each subgroup, then over the subgroups' totals.
    pub fn combine(self, b: &mut Builder, kind: Op, op: Op, value: Value) -> Value {
        let ty = b.ty(value);
        let across_lanes =
            |b: &mut Builder, kind| b.plain(kind, ty, Attr::Reduction { op, cluster: 0 }, &[value]);
        let [lane, subgroup] = [SystemValue::Lane, SystemValue::SubgroupId].map(|value| b.system(value, 0));
        let count = if kind == Op::Reduce { subgroups(b, SystemValue::LocalSize) } else { subgroup };
        let (total, is_first) = (across_lanes(b, Op::Reduce), b.alu_imm(Op::Ieq, lane, 0));
        let others = self.publish(b, is_first, subgroup, total, |b| {
            let start = [b.u32(0), b.int(ty, op.identity(ty.bits()).expect("a combiner has an identity"))];
            let step = |b: &mut Builder, [slot, so_far]: [Value; 2]| {
                let total = self.read(b, slot, ty);
                [b.alu_imm(Op::Iadd, slot, 1), b.alu(op, &[so_far, total])]
            };
            b.while_loop(start, |b, [slot, _]| b.ult(slot, count), step)[1]
        });
        if kind == Op::Reduce {
            return others;
        }
        let own = across_lanes(b, kind);
        b.alu(op, &[others, own])
    }

    /// The value of the work-item whose local id is `source`, in up to three dimensions.
    pub fn broadcast(self, b: &mut Builder, value: Value, source: &[Value]) -> Value {
        let zero = b.u32(0);
        let source = linear(b, |b, dimension| {
            [
                source.get(dimension as usize).map_or(zero, |&id| b.low(id)),
                b.system(SystemValue::LocalSize, dimension),
            ]
        });
        let own = local_index(b);
        let is_source = b.ieq(own, source);
        self.publish(b, is_source, zero, value, |b| self.read(b, zero, b.ty(value)))
    }

    fn slot(self, b: &mut Builder, index: Value) -> (Address, Access) {
        let base = b.global_address(self.0, Space::Shared);
        let offset = b.alu_imm(Op::Imul, index, Self::SLOT.bytes().into());
        (Address { base, offset }, Access::new(Space::Shared, Self::SLOT.bytes()))
    }

    /// Has the work-items where `condition` holds write a slot, and lets all read the slots.
    fn publish(
        self,
        b: &mut Builder,
        condition: Value,
        slot: Value,
        value: Value,
        read: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        let ((at, access), cell) = (self.slot(b, slot), b.resize_unsigned(value, b.ty(value).bits().max(8)));
        b.if_then(condition, |b| b.store(at, cell, access));
        barrier(b);
        let result = read(b);
        barrier(b);
        result
    }

    fn read(self, b: &mut Builder, slot: Value, ty: Type) -> Value {
        let (at, access) = self.slot(b, slot);
        let cell = b.load(Type::scalar(ty.bits().max(8)), at, access);
        if ty == Type::BOOL { b.alu_imm(Op::Ine, cell, 0) } else { cell }
    }
}
