//! Copying and clearing memory.

use smallvec::smallvec;
use spirv::Op;
use treepie_ir::{self as ir, Type, Value};

use super::memory::Manner;
use super::pointer::{Index, Root, common_power};
use super::{Pointer, Reader};
use crate::binary::Inst;
use crate::error::Result;

/// Up to this size a copy has no loop, so that the optimiser can still keep its arrays in registers.
const MAX_UNROLLED_BYTES: u64 = 1024;
const CHUNK_BYTES: u32 = 16;

/// The widest scalar to copy in. Memory that is aligned beyond any scalar is most often made of 32-bit vectors.
fn scalar_bytes(align: u32) -> u32 {
    if align > Type::B64.bytes() { Type::B32.bytes() } else { align }
}

impl Reader<'_> {
    /// `OpCopyMemory` and `OpCopyMemorySized`.
    pub(super) fn copy_memory(&mut self, inst: Inst) -> Result<()> {
        let (to, from) = (self.pointer(inst.arg(0))?, self.pointer(inst.arg(1))?);
        let is_sized = inst.op() == Op::CopyMemorySized;
        let mut words = inst.args_from(2 + usize::from(is_sized));
        let writing = self.manner(&mut words)?;
        let reading = self.manner(&mut words)?.or(writing);
        let size = if is_sized {
            self.integer(inst.arg(2))?
        } else {
            let pointee = |own: Pointer, other: Pointer| {
                self.types.pointee(if self.types.is_untyped(own.ty) { other.ty } else { own.ty })
            };
            let (written, read) = (pointee(to, from)?, pointee(from, to)?);
            let in_memory = [to, from].iter().all(|pointer| matches!(pointer.root, Root::Memory(_)));
            // Only OpenCL promises that there is nothing of value between the members.
            if !self.binary.physical || !in_memory || self.types[written].scalar.is_some() {
                let parts = self.load(from, read, reading)?;
                return self.store(to, written, &parts, writing);
            }
            self.b.u32(self.types[written].size)
        };
        let [writing, reading] = [writing, reading].map(Option::unwrap_or_default);
        let align = |pointer: Pointer, manner: Manner| pointer.alignment().max(manner.align.unwrap_or(1));
        let read_align = if from.facts.is_zero { u32::MAX } else { align(from, reading) };
        let manner = Manner {
            align: Some(align(to, writing).min(read_align)),
            volatile: writing.volatile || reading.volatile,
        };
        self.copy_bytes(to, Some(from), size, manner)
    }

    /// Copies `size` bytes, or without a source clears them. The manner holds of both sides.
    pub(super) fn copy_bytes(
        &mut self,
        to: Pointer,
        from: Option<Pointer>,
        size: Value,
        manner: Manner,
    ) -> Result<()> {
        let align = manner.align.unwrap_or(1);
        let (mut to, mut from) = (to, from.filter(|from| !from.facts.is_zero));
        let unrolls = |bytes| {
            bytes <= MAX_UNROLLED_BYTES || from.is_some_and(|from| matches!(from.root, Root::Argument(_)))
        };
        let (chunks, chunk, rest) = match self.b.constant(size).map(|bytes| bytes.min(u32::MAX.into())) {
            Some(bytes) if unrolls(bytes) => (None, 0, bytes as u32),
            Some(bytes) => {
                (Some(self.b.u32(bytes as u32 / CHUNK_BYTES)), CHUNK_BYTES, bytes as u32 % CHUNK_BYTES)
            }
            None => (Some(self.b.resize_unsigned(size, 64)), 1, 0),
        };
        if let Some(chunks) = chunks {
            let [start, step] = [0, 1].map(|value| self.b.int(self.b.ty(chunks), value));
            let skip = |reader: &mut Self, to: &mut Pointer, from: &mut Option<Pointer>, index| {
                from.iter_mut()
                    .chain([to])
                    .try_for_each(|pointer| reader.advance(pointer, index, chunk, Index::InBounds))
            };
            self.counted_loop(start, chunks, step, |reader, index| {
                let (mut to, mut from) = (to, from);
                skip(reader, &mut to, &mut from, index)?;
                reader.copy_unrolled(to, from, chunk, common_power(align, chunk), manner.volatile)
            })?;
            if rest == 0 {
                return Ok(());
            }
            skip(self, &mut to, &mut from, chunks)?;
        }
        self.copy_unrolled(to, from, rest, common_power(align, chunk), manner.volatile)
    }

    fn copy_unrolled(
        &mut self,
        to: Pointer,
        from: Option<Pointer>,
        size: u32,
        align: u32,
        volatile: bool,
    ) -> Result<()> {
        let mut done = 0;
        while done < size {
            let bytes = 1 << (size - done).min(CHUNK_BYTES).ilog2();
            let scalar = scalar_bytes(align).min(bytes);
            let ty = Type::vector(scalar * 8, bytes / scalar);
            let access = |reader: &Self, pointer| {
                reader.access_aligned(pointer, align, volatile).displaced(done as i32)
            };
            let cells = match &from {
                Some(from) => self.load_run(from, ty, access(self, from))?,
                None => smallvec![self.b.int(ty.element(), 0); ty.components() as usize],
            };
            self.store_run(&to, &cells, access(self, &to))?;
            self.check_function_size()?;
            done += bytes;
        }
        Ok(())
    }

    /// Clears shared memory, each work-item taking its share.
    pub(super) fn zero_together(&mut self, pointer: Pointer, size: u32) -> Result<()> {
        let chunk = common_power(pointer.alignment(), size).min(CHUNK_BYTES);
        let chunks = self.b.u32(size / chunk);
        self.share_out(chunks, |reader, index| {
            let mut pointer = pointer;
            reader.advance(&mut pointer, index, chunk, Index::Among(0))?;
            reader.copy_unrolled(pointer, None, chunk, chunk, false)
        })
    }

    /// Runs `body` once for each index below `count`, in one work-item of the group or another.
    pub(super) fn share_out(
        &mut self,
        count: Value,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let (own, all) = (self.local_index(), self.local_items());
        let [own, all] = [own, all].map(|value| self.b.resize_unsigned(value, self.b.ty(count).bits()));
        self.counted_loop(own, count, all, body)
    }

    fn counted_loop(
        &mut self,
        start: Value,
        end: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let (label, index) = self.b.begin_loop(&[start]);
        let done = self.b.uge(index[0], end);
        self.b.break_if(done, label, &[]);
        body(self, index[0])?;
        let next = self.b.flagged(ir::Op::Iadd, ir::Flags::NO_UNSIGNED_WRAP, &[index[0], step]);
        self.b.continue_loop(&[next]);
        self.b.end();
        Ok(())
    }
}
