//! Access chains, typed and untyped, and the instructions that measure with pointers.

use smallvec::smallvec;
use spirv::{Capability, Decoration, Op};
use treepie_ir::{self as ir, Space, Value};

use super::pointer::{Index, Root};
use super::{Parts, Pointer, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail, ensure};
use crate::types::{Form, Kind, MatrixLayout, Qualifiers, Sequence, Shape, Ty};

pub(super) fn is_access_chain(op: Op) -> bool {
    use Op::*;
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain)
        || is_untyped_chain(op)
}

fn is_untyped_chain(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
    )
}

impl Reader<'_> {
    /// The bytes between the objects that a pointer steps over. A stated stride counts only where layouts are explicit.
    fn stated_stride(&self, ty: Ty) -> Result<Option<u32>> {
        let is_explicit = match self.types.pointer(ty)?.0 {
            Form::Address(Space::Shared) => {
                self.interface.overlay.is_some() || self.binary.declares(Capability::UntypedPointersKHR)
            }
            form => form != Form::Address(Space::Private),
        };
        Ok(self.binary.decoration(self.types[ty].id, Decoration::ArrayStride).filter(|_| is_explicit))
    }

    /// Nothing is known of an untyped pointer's.
    pub(super) fn pointee_alignment(&self, ty: Ty) -> Result<u32> {
        Ok(if self.types.is_untyped(ty) { 1 } else { self.types[self.types.pointee(ty)?].align })
    }

    /// The pointer that an instruction starts from, the type that it takes to be there, and its further operands.
    fn base<'i>(&mut self, inst: Inst<'i>, names_type: bool) -> Result<(Pointer, Ty, &'i [u32])> {
        let at = usize::from(names_type);
        let pointer = self.pointer(inst.arg(at))?;
        let ty = if names_type { self.types.get(inst.arg(0)) } else { self.types.pointee(pointer.ty) };
        Ok((pointer, ty?, inst.args_from(at + 1)))
    }

    pub(super) fn access_chain(&mut self, inst: Inst, ty: Ty) -> Result<Pointer> {
        let (mut pointer, mut pointee, indices) = self.base(inst, is_untyped_chain(inst.op()))?;
        let in_locals = matches!(pointer.root, Root::Locals { .. });
        let promise = match inst.op() {
            Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR => Some(Index::Any),
            Op::InBoundsPtrAccessChain | Op::UntypedInBoundsPtrAccessChainKHR => Some(Index::InBounds),
            _ => None,
        };
        let mut indices = indices.iter();
        if let Some((promise, &element)) = promise.and_then(|promise| Some((promise, indices.next()?))) {
            let stride = if in_locals {
                self.types[pointee].leaves
            } else {
                self.stated_stride(pointer.ty)?.unwrap_or(self.types[pointee].size)
            };
            let element = self.integer(element)?;
            self.advance(&mut pointer, element, stride, promise)?;
        }
        for &index in indices {
            if let Kind::Sequence(sequence) = self.types[pointee].kind {
                let index = self.integer(index)?;
                self.select_element(&mut pointer, sequence, index, promise)?;
                pointee = sequence.element;
                continue;
            }
            let index = self.literal(index)?.try_into().unwrap_or(u32::MAX);
            let member = self.types.child(pointee, index)?;
            self.displace(&mut pointer, if in_locals { member.first_leaf } else { member.offset })?;
            pointer.facts.volatile |= member.qualifiers.contains(Qualifiers::VOLATILE);
            (pointer.layout, pointee) = (member.layout, member.ty);
        }
        // clang's own SPIR-V target writes a byte offset in a constant as if it were an index, which nothing can undo.
        let is_offset_constant = self.binary.is_global(inst.id) && pointer.displacement != 0;
        let is_mistyped = is_offset_constant
            && !self.types.is_untyped(ty)
            && self.types[self.types.pointee(ty)?].size == 1
            && self.types[pointee].size != 1;
        ensure!(!is_mistyped, "the result's type is not that of the part which the indices name");
        if in_locals {
            self.check_pointee(ty, pointee)?;
        }
        if matches!(self.types[pointee].kind, Kind::Scalar) {
            pointer.layout = MatrixLayout::default();
        }
        self.cast(pointer, ty)
    }

    fn select_element(
        &mut self,
        pointer: &mut Pointer,
        sequence: Sequence,
        index: Value,
        promise: Option<Index>,
    ) -> Result<()> {
        let stride = match pointer.root {
            Root::Descriptors(buffers) => {
                let index = self.b.low(index);
                *pointer = self.descriptor(*pointer, buffers, index);
                return Ok(());
            }
            Root::Locals { .. } => self.types[sequence.element].leaves,
            _ => self.types.stride(sequence, pointer.layout),
        };
        if sequence.shape == Shape::Matrix && !pointer.layout.is_row_major() {
            pointer.layout = MatrixLayout::default();
        }
        let clamps = self.options.clamp_indices && !self.binary.physical;
        let index = if clamps { self.clamped(*pointer, sequence, index) } else { index };
        // C lets an inner index run past its array.
        let promise =
            if self.binary.physical { promise.unwrap_or(Index::Any) } else { Index::Among(sequence.count) };
        self.advance(pointer, index, stride, promise)
    }

    /// The index of the nearest element that the sequence at `pointer` has.
    fn clamped(&mut self, pointer: Pointer, sequence: Sequence, index: Value) -> Value {
        let last = match (sequence.count, pointer.root) {
            (0, Root::Buffer) => {
                let length = self.elements_left(pointer, sequence.stride);
                self.b.alu_imm(ir::Op::UsubSat, length, 1)
            }
            (count @ 1.., _) if self.b.constant(index).is_none_or(|index| index >= count.into()) => {
                self.b.u32(count - 1)
            }
            _ => return index,
        };
        let bits = self.b.ty(index).bits().max(32);
        let (index, last) = (self.b.resize_signed(index, bits), self.b.resize_unsigned(last, bits));
        let index = self.b.alu_imm(ir::Op::Imax, index, 0);
        self.b.alu(ir::Op::Umin, &[index, last])
    }

    /// How many elements fit between a pointer and the end of its buffer.
    fn elements_left(&mut self, mut pointer: Pointer, stride: u32) -> Value {
        self.fold_displacement(&mut pointer);
        let bytes = self.b.usub_sat(pointer.limit, pointer.offset);
        self.b.alu_imm(ir::Op::Udiv, bytes, stride.into())
    }

    /// `OpPtrEqual`, `OpPtrNotEqual` and `OpPtrDiff`.
    pub(super) fn compare_pointers(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let (left, right) = (self.pointer(inst.arg(0))?, self.pointer(inst.arg(1))?);
        let [a, b] = match (left.root, right.root) {
            (Root::Memory(a), Root::Memory(b)) if a == b => [self.address(left), self.address(right)],
            _ => [self.wide_address(left)?, self.wide_address(right)?],
        };
        Ok(smallvec![match inst.op() {
            Op::PtrEqual => self.b.ieq(a, b),
            Op::PtrNotEqual => self.b.ine(a, b),
            _ => {
                let bytes = self.b.isub(a, b);
                let stated = self.stated_stride(left.ty)?.filter(|_| !self.types.is_untyped(left.ty));
                let stride = stated.unwrap_or(self.types.pointee_size(left.ty)?);
                let steps = self.b.alu_imm(ir::Op::Idiv, bytes, stride.into());
                self.b.resize_signed(steps, self.integer_bits(ty)?)
            }
        }])
    }

    pub(super) fn array_length(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let (mut pointer, block, rest) = self.base(inst, inst.op() == Op::UntypedArrayLengthKHR)?;
        let member = self.types.child(block, rest[0])?;
        let (Root::Buffer, Kind::Sequence(array)) = (pointer.root, self.types[member.ty].kind) else {
            bail!("only an array at the end of a buffer has a length to ask for")
        };
        self.displace(&mut pointer, member.offset)?;
        let length = self.elements_left(pointer, array.stride);
        Ok(smallvec![self.b.resize_unsigned(length, self.integer_bits(ty)?)])
    }
}
