//! Variables, addresses, loads, stores and copies.

use smallvec::smallvec;
use treepie_builtins::group;
use treepie_ir::{Access, Builder, Flags, Op, Space, Type, Value, Variable};
use treepie_launch::limits;

use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::lexer::Kind;
use crate::types::{Shape, Ty};

/// Up to this size a copy has no loop, so that the optimiser can still keep its arrays in registers.
const MAX_UNROLLED_BYTES: u64 = 1024;
const CHUNK_BYTES: u32 = 16;
const MAX_ALIGN: u32 = 1 << 15;
const ACCESS_FLAGS: [&str; 2] = ["atomic", "volatile"];

/// An address, and what is known of the memory there.
pub(super) type Place = (Value, Access);

/// What a copy writes.
#[derive(Clone, Copy)]
pub(super) enum Filling {
    From(Place),
    Byte(Value),
}

/// A place `index` steps of `stride` bytes further on.
pub(super) fn advanced(b: &mut Builder, (address, access): Place, index: Value, stride: u32) -> Place {
    let index = b.resize_unsigned(index, b.ty(address).bits());
    let bytes = b.alu_imm(Op::Imul, index, stride.into());
    (b.iadd(address, bytes), Access { displacement: access.displacement, ..access.displaced(stride as i32) })
}

/// Copies or fills a number of bytes that is small and known. It reads all of them before it writes any.
pub(super) fn copy_unrolled(b: &mut Builder, to: Place, filling: Filling, size: u32) {
    let align =
        u32::from(if let Filling::From(from) = filling { to.1.align.min(from.1.align) } else { to.1.align });
    // Memory that is aligned beyond any scalar is most often made of 32-bit vectors.
    let widest = if align > Type::B64.bytes() { Type::B32.bytes() } else { align };
    let (mut done, mut pieces) = (0, Vec::new());
    while done < size {
        let bytes = 1 << (size - done).min(CHUNK_BYTES).ilog2();
        let ty = Type::vector(8 * widest.min(bytes), bytes / widest.min(bytes));
        let value = match filling {
            Filling::From((address, access)) => {
                let at = b.address(address);
                b.load(ty, at, access.displaced(done as i32))
            }
            Filling::Byte(byte) => {
                let wide = b.resize_unsigned(byte, ty.bits());
                let repeated = b.alu_imm(Op::Imul, wide, u64::MAX / 0xff);
                b.splat(repeated, ty.components())
            }
        };
        pieces.push((done, value));
        done += bytes;
    }
    for (offset, value) in pieces {
        let at = b.address(to.0);
        b.store(at, value, to.1.displaced(offset as i32));
    }
}

impl<'a> Reader<'a> {
    pub(super) fn check_alignment(&self, align: u32) -> Result<()> {
        self.ensure(
            align.is_power_of_two() && align <= MAX_ALIGN,
            "an alignment is a power of two up to 32768",
        )
    }

    /// The private address of new memory.
    pub(super) fn variable(&mut self, size: u32, align: u32) -> Result<Value> {
        self.check_alignment(align)?;
        let variable = self.b.add_variable(Variable { size: size.max(1), align });
        Ok(self.b.variable_address(variable))
    }

    /// `, align N`, if it follows.
    pub(super) fn alignment(&mut self, ty: Ty) -> Result<u32> {
        if !(self.cursor.peek().is(",") && self.cursor.ahead(1).is("align")) {
            return Ok(self.types[ty].align.min(MAX_ALIGN));
        }
        self.cursor.at += 2;
        let align = self.cursor.number::<u64>()?;
        self.ensure(align.is_power_of_two(), "an alignment is a power of two")?;
        Ok(align.min(MAX_ALIGN.into()) as u32)
    }

    pub(super) fn place(&self, pointer: &Typed, align: u32) -> Result<Place> {
        self.check_alignment(align)?;
        Ok((self.only(pointer)?, Access::new(self.space(pointer.ty)?, align)))
    }

    pub(super) fn alloca(&mut self) -> Result<Typed> {
        let (_, ty) = self.flagged_type(&[])?;
        let after_comma = self.cursor.ahead(1);
        let is_counted = self.cursor.peek().is(",")
            && after_comma.kind == Kind::Word
            && crate::types::starts_type(after_comma.text);
        let count =
            if is_counted { self.and_typed().and_then(|count| self.only(&count))? } else { self.b.u32(1) };
        let count = self.b.constant(count).ok_or_else(|| self.error("an `alloca` needs a constant size"))?;
        let size = count.saturating_mul(self.types[ty].size.into());
        self.within(limits::DATA_BYTES, size)?;
        let align = self.alignment(ty)?;
        let stated = self
            .cursor
            .after_in_statement(|token| token.is("addrspace"))
            .filter(|_| !self.cursor.peek().starts_statement);
        let number = stated.map_or(Ok(0), |after| after.moved(after.at + 1).number())?;
        let pointer = self.types.pointer(number, self.here)?;
        let (address, ty) = (self.variable(size as u32, align)?, self.types.scalar(pointer));
        Ok(Typed { ty, parts: smallvec![self.change_space(address, Space::Private, self.space(ty)?)?] })
    }

    /// The pointer to a function's own copy of what a `byval` argument points at.
    pub(super) fn private_copy(&mut self, pointer: &Typed, pointee: Ty, align: Option<u32>) -> Result<Typed> {
        let (size, align) = (self.types[pointee].size, align.unwrap_or(self.types[pointee].align));
        let (from, copy) = (self.place(pointer, align)?, self.variable(size, align)?);
        let size = self.b.u32(size);
        self.copy((copy, Access::new(Space::Private, align)), Filling::From(from), size);
        Ok(Typed { ty: pointer.ty, parts: smallvec![self.change_space(copy, Space::Private, from.1.space)?] })
    }

    pub(super) fn element_pointer(&mut self) -> Result<Typed> {
        let (modifiers, mut ty) = self.flagged_type(&[&["inbounds", "nusw", "nuw"]])?;
        let pointer = self.and_typed()?;
        let bits = self.space(pointer.ty)?.address_type().bits();
        let Typed { ty: mut result, parts: mut addresses } = pointer;
        let flags = if bits == 64 && (modifiers.has("inbounds") || modifiers.has("nusw")) {
            Flags::NO_SIGNED_WRAP
        } else {
            Flags::empty()
        };
        let mut is_first = true;
        while self.cursor.peek().is(",") && self.cursor.ahead(1).kind != Kind::Metadata {
            let index = self.and_typed()?;
            let width = self.int_width(index.ty)?;
            // One vector among the operands makes a vector of addresses, and a scalar stands for all its elements.
            if let (Shape::Scalar(scalar), Shape::Vector(..)) =
                (&self.types[result].shape, &self.types[index.ty].shape)
            {
                result = self.types.shaped_like(index.ty, *scalar);
                addresses = smallvec![addresses[0]; index.parts.len()];
            }
            let indices =
                if let [only] = index.parts[..] { smallvec![only; addresses.len()] } else { index.parts };
            ty = match self.types[ty].shape {
                _ if std::mem::take(&mut is_first) => ty,
                Shape::Array(_, element) => element,
                Shape::Vector(_, scalar) => self.types.scalar(scalar),
                _ => {
                    let field = self
                        .b
                        .constant(indices[0])
                        .and_then(|index| self.types.member(ty, index.try_into().ok()?));
                    let field = field.ok_or_else(|| self.error("there is no such member"))?;
                    addresses = self.each([&addresses], |b, [address]| {
                        b.alu_imm(Op::Iadd, address, field.offset.into())
                    })?;
                    ty = field.ty;
                    continue;
                }
            };
            let stride = self.b.int(Type::scalar(bits), self.types[ty].size.into());
            addresses = self.each([&addresses, &indices], |b, [address, index]| {
                let index = bits::resized(b, index, width, bits, true);
                let bytes = b.flagged(Op::Imul, flags, &[index, stride]);
                b.iadd(address, bytes)
            })?;
        }
        Ok(Typed { ty: result, parts: addresses })
    }

    pub(super) fn load_instruction(&mut self) -> Result<Typed> {
        let ((modifiers, ty), pointer) = (self.flagged_type(&[&ACCESS_FLAGS])?, self.and_typed()?);
        let (address, access) = self.ordered_place(&pointer, ty, modifiers, false)?;
        Ok(Typed { ty, parts: self.load(ty, address, access)? })
    }

    pub(super) fn store_instruction(&mut self) -> Result<()> {
        let ((modifiers, value), pointer) = (self.flagged(&[&ACCESS_FLAGS])?, self.and_typed()?);
        let (address, access) = self.ordered_place(&pointer, value.ty, modifiers, true)?;
        self.store(&value, address, access)
    }

    /// The width of the cells that a scalar or vector is moved in, and their number.
    fn cells(&self, width: u32, count: u32) -> (u32, u32) {
        if width >= 8 && width.is_power_of_two() { (width, count) } else { (8, (width * count).div_ceil(8)) }
    }

    pub(super) fn load(&mut self, ty: Ty, address: Value, access: Access) -> Result<Parts> {
        let count = self.types.leaves(ty, self.here)?.len() as u32;
        let mut parts = Parts::new();
        let Some(scalar) = self.types.element(ty) else {
            self.check_packing(ty)?;
            for member in self.types.members(ty) {
                parts.extend(self.load(member.ty, address, access.displaced(member.offset as i32))?);
            }
            return Ok(parts);
        };
        let (width, at) = (self.types.width(scalar), self.b.address(address));
        let (cell, cells) = self.cells(width, count);
        for first in (0..cells).step_by(Type::MAX_COMPONENTS as usize) {
            let chunk = Type::vector(cell, (cells - first).min(Type::MAX_COMPONENTS));
            let loaded = self.b.load(chunk, at, access.displaced((first * cell / 8) as i32));
            parts.extend(self.b.components(loaded));
        }
        let numbers = bits::regrouped(&mut self.b, &parts, cell, width, count);
        Ok(self.numbers_as(scalar, numbers))
    }

    pub(super) fn store(&mut self, value: &Typed, address: Value, access: Access) -> Result<()> {
        self.ensure(access.space != Space::Constant, "constant memory cannot be written")?;
        let Some(scalar) = self.types.element(value.ty) else {
            self.check_packing(value.ty)?;
            return self.types.members(value.ty).into_iter().try_for_each(|member| {
                let parts = Parts::from_slice(
                    &value.parts[member.first_leaf..][..self.types[member.ty].leaves as usize],
                );
                self.store(&Typed { ty: member.ty, parts }, address, access.displaced(member.offset as i32))
            });
        };
        let (width, at, numbers) =
            (self.types.width(scalar), self.b.address(address), self.as_numbers(value));
        let (cell, cells) = self.cells(width, numbers.len() as u32);
        let parts = bits::regrouped(&mut self.b, &numbers, width, cell, cells);
        for (chunk, index) in parts.chunks(Type::MAX_COMPONENTS as usize).zip(0..) {
            let vector = self.b.vec(chunk);
            self.b.store(at, vector, access.displaced((index * Type::MAX_COMPONENTS * cell / 8) as i32));
        }
        Ok(())
    }

    /// Copies or fills `size` bytes, upward.
    pub(super) fn copy(&mut self, to: Place, filling: Filling, size: Value) {
        let b = &mut self.b;
        let (chunks, chunk, rest) = match b.constant(size) {
            Some(bytes) if bytes <= MAX_UNROLLED_BYTES => return copy_unrolled(b, to, filling, bytes as u32),
            Some(bytes) => (b.u64(bytes / u64::from(CHUNK_BYTES)), CHUNK_BYTES, bytes as u32 % CHUNK_BYTES),
            None => (b.resize_unsigned(size, 64), 1, 0),
        };
        let copy_at = |b: &mut Builder, index, bytes| {
            let filling = if let Filling::From(from) = filling {
                Filling::From(advanced(b, from, index, chunk))
            } else {
                filling
            };
            let to = advanced(b, to, index, chunk);
            copy_unrolled(b, to, filling, bytes);
        };
        let range = [b.u64(0), chunks, b.u64(1)];
        group::count(b, range, |b, index| copy_at(b, index, chunk));
        copy_at(b, chunks, rest);
    }

    /// Copies between places that may overlap.
    pub(super) fn copy_overlapping(&mut self, to: Place, from: Place, size: Value) -> Result<()> {
        if let Some(bytes) = self.b.constant(size).filter(|&bytes| bytes <= MAX_UNROLLED_BYTES) {
            copy_unrolled(&mut self.b, to, Filling::From(from), bytes as u32);
            return Ok(());
        }
        let [sink, source] =
            [to, from].map(|(address, access)| self.change_space(address, access.space, Space::Generic));
        let b = &mut self.b;
        let (downward, size) = (b.ult(source?, sink?), b.resize_unsigned(size, 64));
        let range = [b.u64(0), size, b.u64(1)];
        group::count(b, range, |b, step| {
            let before_end = b.not(step);
            let from_end = b.iadd(size, before_end);
            let index = b.select(downward, from_end, step);
            let [to, from] = [to, from].map(|place| advanced(b, place, index, 1));
            copy_unrolled(b, to, Filling::From(from), 1);
        });
        Ok(())
    }
}
