//! OpenCL's instructions in which a whole work-group works together, through shared memory.

use smallvec::smallvec;
use treepie_builtins::group::Exchange;
use treepie_ir::{self as ir, Space, Value};

use super::memory::Manner;
use super::pointer::{Index, Root};
use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, ensure};

impl Reader<'_> {
    fn exchange(&mut self) -> Exchange {
        *self.built.exchange.get_or_insert_with(|| Exchange::new(&mut self.module))
    }

    /// A reduction or scan.
    pub(super) fn workgroup_combine(&mut self, kind: ir::Op, op: ir::Op, value: Value) -> Value {
        self.b.float_flags = ir::Flags::STRICT;
        self.exchange().combine(&mut self.b, kind, op, value)
    }

    /// The operands are the value and the local id of the work-item that has it.
    pub(super) fn workgroup_broadcast(&mut self, inst: Inst) -> Result<Parts> {
        let (parts, source) = (self.parts(inst.arg(0))?, self.numbers(inst.arg(1))?);
        Ok(parts.into_iter().map(|part| self.exchange().broadcast(&mut self.b, part, &source)).collect())
    }

    /// The copy is made at once, and waiting for its event is a barrier.
    pub(super) fn async_copy(&mut self, inst: Inst) -> Result<Parts> {
        ensure!(!self.is_subgroup(inst.arg(0))?, "only a work-group can copy together");
        let (to, from) = (self.pointer(inst.arg(1))?, self.pointer(inst.arg(2))?);
        let (count, stride) = (self.word(inst.arg(3))?, self.integer(inst.arg(4))?);
        let ty = self.types.pointee(to.ty)?;
        let to_shared = matches!(to.root, Root::Memory(Space::Shared));
        let (size, stride) = (self.types[ty].size, self.b.resize_unsigned(stride, 64));
        self.share_out(count, |reader, index| {
            let index = reader.b.resize_unsigned(index, 64);
            let strided = reader.b.imul(index, stride);
            let (mut to, mut from) = (to, from);
            reader.advance(&mut to, if to_shared { index } else { strided }, size, Index::InBounds)?;
            reader.advance(&mut from, if to_shared { strided } else { index }, size, Index::InBounds)?;
            let (size, align) = (reader.b.u32(size), Some(reader.types[ty].align));
            reader.copy_bytes(to, Some(from), size, Manner { align, volatile: false })
        })?;
        Ok(smallvec![self.integer(inst.arg(5))?])
    }
}
