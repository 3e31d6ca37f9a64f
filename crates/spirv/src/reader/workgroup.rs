//! OpenCL's instructions in which a whole work-group works together, through shared memory.

use smallvec::smallvec;
use treepie_ir::{self as ir, Access, Address, Space, SystemValue, Type, Value};

use super::interface::global_class;
use super::pointer::Index;
use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, ensure};

/// Enough for 1024 work-items in subgroups of 8, with a 64-bit slot for each subgroup.
const SLOTS: u32 = 128;
const SLOT: Type = Type::B64;
/// The key of that memory among the globals. No variable has this id.
const SCRATCH: u32 = 0;

impl Reader<'_> {
    fn slot(&mut self, index: Value) -> (Address, Access) {
        let global = match self.built.globals.get(&SCRATCH) {
            Some(&global) => global,
            None => self.add_global(SCRATCH, Space::Shared, SLOTS * SLOT.bytes(), SLOT.bytes()),
        };
        self.built.globals.insert(SCRATCH, global);
        let base = self.b.global_address(global, Space::Shared);
        let offset = self.b.alu_imm(ir::Op::Imul, index, SLOT.bytes().into());
        (
            Address { base, offset },
            Access { alias: global_class(global), ..Access::new(Space::Shared, SLOT.bytes()) },
        )
    }

    /// Has the work-items where `condition` holds write a slot, and lets all read the slots.
    fn exchange(
        &mut self,
        condition: Value,
        slot: Value,
        value: Value,
        read: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let ((at, access), cell) =
            (self.slot(slot), self.b.resize_unsigned(value, self.b.ty(value).bits().max(8)));
        self.b.if_then(condition, |b| b.store(at, cell, access));
        self.workgroup_barrier();
        let result = read(self);
        self.workgroup_barrier();
        result
    }

    fn read_slot(&mut self, slot: Value, ty: Type) -> Value {
        let (at, access) = self.slot(slot);
        let cell = self.b.load(Type::scalar(ty.bits().max(8)), at, access);
        if ty == Type::BOOL { self.b.alu_imm(ir::Op::Ine, cell, 0) } else { cell }
    }

    /// A reduction or scan: within each subgroup, then over the subgroups' totals.
    pub(super) fn workgroup_combine(&mut self, kind: ir::Op, op: ir::Op, value: Value) -> Value {
        let ty = self.b.ty(value);
        self.b.float_flags = ir::Flags::STRICT;
        let (total, lane, subgroup) =
            (self.across_lanes(ir::Op::Reduce, op, 0, value), self.lane(), self.subgroup_id());
        let count = if kind == ir::Op::Reduce { self.subgroups(SystemValue::LocalSize) } else { subgroup };
        let is_first = self.b.alu_imm(ir::Op::Ieq, lane, 0);
        let others = self.exchange(is_first, subgroup, total, |reader| {
            let start = [
                reader.b.u32(0),
                reader.b.int(ty, op.identity(ty.bits()).expect("a combiner has an identity")),
            ];
            let (label, state) = reader.b.begin_loop(&start);
            let done = reader.b.uge(state[0], count);
            reader.b.break_if(done, label, &state[1..]);
            let total = reader.read_slot(state[0], ty);
            let next = [reader.b.alu_imm(ir::Op::Iadd, state[0], 1), reader.b.alu(op, &[state[1], total])];
            reader.b.continue_loop(&next);
            reader.b.end()[0]
        });
        if kind == ir::Op::Reduce {
            return others;
        }
        let own = self.across_lanes(kind, op, 0, value);
        self.b.alu(op, &[others, own])
    }

    /// The operands are the value and the local id of the work-item that has it.
    pub(super) fn workgroup_broadcast(&mut self, inst: Inst) -> Result<Parts> {
        let (parts, source) = (self.parts(inst.arg(0))?, self.numbers(inst.arg(1))?);
        let zero = self.b.u32(0);
        let source = self.linear(|reader, dimension| {
            let id = source.get(dimension as usize).map_or(zero, |&id| reader.b.low(id));
            [id, reader.b.system(SystemValue::LocalSize, dimension)]
        });
        let own = self.local_index();
        let is_source = self.b.ieq(own, source);
        Ok(parts
            .into_iter()
            .map(|part| {
                self.exchange(is_source, zero, part, |reader| reader.read_slot(zero, reader.b.ty(part)))
            })
            .collect())
    }

    /// The copy is made at once, and waiting for its event is a barrier.
    pub(super) fn async_copy(&mut self, inst: Inst) -> Result<Parts> {
        ensure!(!self.is_subgroup(inst.arg(0))?, "only a work-group can copy together");
        let (to, from) = (self.pointer(inst.arg(1))?, self.pointer(inst.arg(2))?);
        let (count, stride) = (self.word(inst.arg(3))?, self.integer(inst.arg(4))?);
        let ty = self.types.pointee(to.ty)?;
        let to_shared = matches!(to.root, super::pointer::Root::Memory(Space::Shared));
        let (size, stride) = (self.types[ty].size, self.b.resize_unsigned(stride, 64));
        self.share_out(count, |reader, index| {
            let index = reader.b.resize_unsigned(index, 64);
            let strided = reader.b.imul(index, stride);
            let (mut to, mut from) = (to, from);
            reader.advance(&mut to, if to_shared { index } else { strided }, size, Index::InBounds)?;
            reader.advance(&mut from, if to_shared { strided } else { index }, size, Index::InBounds)?;
            let (size, align) = (reader.b.u32(size), Some(reader.types[ty].align));
            reader.copy_bytes(to, Some(from), size, super::memory::Manner { align, volatile: false })
        })?;
        Ok(smallvec![self.integer(inst.arg(5))?])
    }
}
