//! Pointers in their parts, and the arithmetic on them.

use smallvec::smallvec;
use treepie_ir::{self as ir, Attr, Flags, LocalId, Space, Type, Value, sign_extend};

use super::interface::Buffers;
use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail, ensure};
use crate::types::{Form, MatrixLayout, Ty};

/// The largest alignment that is recorded.
pub(super) const MAX_ALIGN: u32 = 1 << 15;

/// What a pointer points into.
#[derive(Clone, Copy, Debug)]
pub(super) enum Root {
    Memory(Space),
    /// A shader's buffer, whose size is the pointer's `limit`.
    Buffer,
    /// An array of buffers.
    Descriptors(Buffers),
    /// A variable that is one local for each leaf. The displacement counts leaves.
    Locals {
        first: LocalId,
        count: u32,
        set_once: bool,
    },
    /// The bytes of a kernel's parameter.
    Argument(u32),
    /// A built-in variable with this many components of this type.
    Input(spirv::BuiltIn, Type),
}

/// What is known about the memory, whatever the offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Facts {
    pub alias: u16,
    pub invariant: bool,
    pub volatile: bool,
    /// Constant memory that is all zero.
    pub is_zero: bool,
    /// Constant memory that stands in for a variable. The one store to it has already happened.
    pub is_table: bool,
}

/// The address `base + offset + displacement`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    pub ty: Ty,
    pub root: Root,
    pub base: Value,
    pub offset: Value,
    pub displacement: i32,
    pub limit: Value,
    /// A power of two that divides `base + offset`.
    pub align: u32,
    /// The most that `offset` can be while every index is in range.
    pub reach: u32,
    pub facts: Facts,
    pub layout: MatrixLayout,
}

impl Pointer {
    pub fn values(&self) -> [Value; 3] {
        [self.base, self.offset, self.limit]
    }

    pub fn with_values(self, [base, offset, limit]: [Value; 3]) -> Self {
        Self { base, offset, limit, ..self }
    }

    /// Without the displacement, which an access carries.
    pub fn address(&self) -> ir::Address {
        ir::Address { base: self.base, offset: self.offset }
    }

    /// The alignment of the whole address.
    pub fn alignment(&self) -> u32 {
        common_power(self.align, self.displacement as u32)
    }

    /// Takes note of a promise that the whole address has this alignment.
    pub fn aligned(self, align: u32) -> Self {
        let holds_of_sum = common_power(align.clamp(1, MAX_ALIGN), self.displacement as u32);
        Self { align: self.align.max(holds_of_sum), ..self }
    }
}

/// The largest power of two that divides both.
pub(super) fn common_power(align: u32, bytes: u32) -> u32 {
    1 << (align | bytes | MAX_ALIGN).trailing_zeros()
}

/// What is promised about an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Index {
    /// It picks from a sequence of this length, or with 0 of any length.
    Among(u32),
    /// It steps over neighbours in either direction, and stays within one object.
    InBounds,
    /// It may wrap.
    Any,
}

impl Reader<'_> {
    /// A pointer to the start of `root`, still without a base.
    pub(super) fn place(&mut self, ty: Ty, root: Root, align: u32) -> Pointer {
        let zero = self.b.u32(0);
        let (facts, layout) = Default::default();
        Pointer {
            ty,
            root,
            base: zero,
            offset: zero,
            displacement: 0,
            limit: zero,
            align,
            reach: 0,
            facts,
            layout,
        }
    }

    /// The leaves of a pointer, for where it is a value like any other.
    pub(super) fn flatten(&mut self, mut pointer: Pointer) -> Result<Parts> {
        ensure!(
            pointer.layout == MatrixLayout::default(),
            "a pointer into a buffer's matrix cannot be passed on"
        );
        let parts: Parts = match (self.types.pointer(pointer.ty)?.0, pointer.root) {
            (Form::Buffer, Root::Buffer) => {
                self.fold_displacement(&mut pointer);
                Parts::from_slice(&pointer.values())
            }
            (Form::PushConstant, Root::Argument(_)) => {
                self.fold_displacement(&mut pointer);
                return Ok(smallvec![pointer.offset]);
            }
            (Form::Address(Space::Generic), Root::Memory(_)) => smallvec![self.wide_address(pointer)?],
            (Form::Address(declared), Root::Memory(space))
                if declared.address_type() == space.address_type() =>
            {
                smallvec![self.address(pointer)]
            }
            _ => bail!("this kind of pointer cannot be stored or passed on"),
        };
        if pointer.facts != Facts::default() && !parts[0].is_constant() && self.binary.physical {
            self.body.facts.insert(parts[0], Facts { volatile: false, ..pointer.facts });
        }
        Ok(parts)
    }

    /// `parts` must be the leaves of `ty`.
    pub(super) fn unflatten(&mut self, ty: Ty, parts: &[Value]) -> Result<Pointer> {
        let unbounded = match (self.types.pointer(ty)?.0, parts, self.interface.push_constants) {
            (Form::Address(space), &[base], _) => {
                let facts = self.body.facts.get(&base).copied().unwrap_or_default();
                Pointer { base, facts, ..self.place(ty, Root::Memory(space), 1) }
            }
            (Form::Buffer, &[base, offset, limit], _) => {
                self.place(ty, Root::Buffer, 1).with_values([base, offset, limit])
            }
            (Form::PushConstant, &[offset], Some(index)) => {
                Pointer { offset, ..self.place(ty, Root::Argument(index), 1) }
            }
            _ => bail!("this kind of pointer cannot be stored or passed on"),
        };
        Ok(Pointer { reach: u32::MAX, ..unbounded })
    }

    /// The same place as a pointer of another type. One that becomes generic still knows its space.
    pub(super) fn cast(&mut self, pointer: Pointer, ty: Ty) -> Result<Pointer> {
        match (self.types.pointer(pointer.ty)?.0, self.types.pointer(ty)?.0, pointer.root) {
            (from, to, _) if from == to => Ok(Pointer { ty, ..pointer }),
            (Form::Address(_), Form::Address(Space::Generic), _) => Ok(Pointer { ty, ..pointer }),
            (_, Form::Address(to), Root::Memory(space)) if to == space => Ok(Pointer { ty, ..pointer }),
            (_, Form::Address(_), Root::Memory(_)) => {
                let address = self.wide_address(pointer)?;
                self.pointer_from_integer(ty, address)
            }
            _ => bail!("a pointer cannot be cast to this storage class"),
        }
    }

    pub(super) fn fold_displacement(&mut self, pointer: &mut Pointer) {
        pointer.align = pointer.alignment();
        let displacement = self.b.u32(std::mem::take(&mut pointer.displacement) as u32);
        let op = if self.is_checked(pointer) { ir::Op::UaddSat } else { ir::Op::Iadd };
        pointer.offset = self.sum(op, Flags::empty(), pointer.offset, displacement);
    }

    /// Whether accesses through the pointer are held to its limit.
    pub(super) fn is_checked(&self, pointer: &Pointer) -> bool {
        self.options.robust && matches!(pointer.root, Root::Buffer)
    }

    fn sum(&mut self, op: ir::Op, flags: Flags, a: Value, b: Value) -> Value {
        match [a, b].map(|term| self.b.constant(term) == Some(0)) {
            [true, _] => b,
            [_, true] => a,
            _ => self.b.flagged(op, flags, &[a, b]),
        }
    }

    /// The whole address of a pointer into memory, at the width of its space.
    pub(super) fn address(&mut self, pointer: Pointer) -> Value {
        let ty = self.b.ty(pointer.base);
        let offset = match self.b.constant(pointer.offset) {
            Some(bits) => self.b.int(ty, bits),
            None => self.b.resize_unsigned(pointer.offset, ty.bits()),
        };
        let displacement = self.b.int(ty, i64::from(pointer.displacement) as u64);
        [offset, displacement]
            .into_iter()
            .fold(pointer.base, |sum, term| self.sum(ir::Op::Iadd, Flags::empty(), sum, term))
    }

    /// A pointer as a 64-bit integer, which is 0 for null.
    pub(super) fn wide_address(&mut self, pointer: Pointer) -> Result<Value> {
        ensure!(
            matches!(pointer.root, Root::Memory(_) | Root::Buffer),
            "this kind of pointer has no address"
        );
        let address = self.address(pointer);
        Ok(if let Root::Memory(space) = pointer.root { self.generic_form(space, address) } else { address })
    }

    pub(super) fn generic_form(&mut self, space: Space, address: Value) -> Value {
        match space.generic_tag() {
            None => address,
            Some(_) if self.b.constant(address) == Some(space.null()) => self.b.u64(0),
            Some(_) => self.b.plain(ir::Op::ToGeneric, Type::B64, Attr::Space(space), &[address]),
        }
    }

    pub(super) fn specific_form(&mut self, space: Space, address: Value) -> Value {
        match space.generic_tag() {
            None => address,
            Some(_) if self.b.constant(address) == Some(0) => self.b.int(space.address_type(), space.null()),
            Some(_) => {
                self.b.plain(ir::Op::FromGeneric, space.address_type(), Attr::Space(space), &[address])
            }
        }
    }

    pub(super) fn pointer_from_integer(&mut self, ty: Ty, integer: Value) -> Result<Pointer> {
        let Form::Address(space) = self.types.pointer(ty)?.0 else {
            bail!("this kind of pointer has no address")
        };
        let wide = self.b.resize_unsigned(integer, 64);
        let address = self.specific_form(space, wide);
        self.unflatten(ty, &[address])
    }

    pub(super) fn displace(&mut self, pointer: &mut Pointer, bytes: u32) -> Result<()> {
        let bytes = self.b.u64(bytes.into());
        self.advance(pointer, bytes, 1, Index::Among(0))
    }

    /// Moves a pointer by `index`, which is signed, times `stride`.
    pub(super) fn advance(
        &mut self,
        pointer: &mut Pointer,
        mut index: Value,
        stride: u32,
        promise: Index,
    ) -> Result<()> {
        let index_ty = self.b.ty(index);
        let is_buffer = matches!(pointer.root, Root::Buffer);
        let mut constant =
            index.is_constant().then(|| sign_extend(self.b.constant(index).unwrap_or(0), index_ty.bits()));
        if let Index::Among(count @ 1..) = promise {
            pointer.reach = pointer.reach.saturating_add(if constant.is_some() {
                0
            } else {
                stride.saturating_mul(count - 1)
            });
            if self.options.robust && !is_buffer {
                constant = constant.map(|index| (index as u64).min(u64::from(count) - 1) as i64);
                index = self.b.alu_imm(
                    ir::Op::Umin,
                    index,
                    (u64::from(count) - 1).min(ir::mask(index_ty.bits())),
                );
            }
        }
        // A buffer's offset is unsigned, so a step that may lead backward must include the displacement.
        let goes_back = is_buffer && !matches!(promise, Index::Among(_));
        let displacement = constant
            .and_then(|index| index.checked_mul(stride.into())?.checked_add(pointer.displacement.into()));
        let displacement =
            displacement.and_then(|sum| i32::try_from(sum).ok()).filter(|&sum| sum >= 0 || !is_buffer);
        match (displacement, pointer.root) {
            (Some(displacement), _) => pointer.displacement = displacement,
            (None, Root::Locals { .. }) if constant.is_some() => pointer.displacement = i32::MIN,
            (None, Root::Locals { .. } | Root::Descriptors(_)) => bail!("this index must be a constant"),
            (None, Root::Memory(space))
                if space.address_type() == Type::B64 && (self.binary.physical || space == Space::Global) =>
            {
                let flags = if promise == Index::Any { Flags::empty() } else { Flags::NO_SIGNED_WRAP };
                let index = self.b.resize_signed(index, 64);
                let bytes = self.scaled(flags, index, stride);
                pointer.base = self.b.flagged(ir::Op::Iadd, flags, &[pointer.base, bytes]);
                pointer.align = common_power(pointer.align, stride);
            }
            (None, _) => {
                if goes_back {
                    self.fold_displacement(pointer);
                }
                if goes_back && self.is_checked(pointer) {
                    self.step_without_wrapping(pointer, index, stride);
                } else {
                    self.add_to_offset(pointer, index, stride, promise);
                }
            }
        }
        Ok(())
    }

    /// A step that leaves the range of offsets ends at the largest, which no buffer has.
    fn step_without_wrapping(&mut self, pointer: &mut Pointer, index: Value, stride: u32) {
        let (index, start) = (self.b.resize_signed(index, 64), self.b.resize_unsigned(pointer.offset, 64));
        let bytes = self.scaled(Flags::empty(), index, stride);
        let end = self.b.iadd(start, bytes);
        let end = self.b.alu_imm(ir::Op::Umin, end, u32::MAX.into());
        pointer.offset = self.b.low(end);
        (pointer.align, pointer.reach) = (common_power(pointer.align, stride), u32::MAX);
    }

    fn add_to_offset(&mut self, pointer: &mut Pointer, mut index: Value, stride: u32, promise: Index) {
        let flags = match promise {
            Index::Among(_) => Flags::NO_UNSIGNED_WRAP,
            Index::InBounds if self.binary.physical => Flags::NO_SIGNED_WRAP,
            _ => Flags::empty(),
        };
        let saturates = self.is_checked(pointer);
        if saturates {
            let wide = self.b.resize_signed(index, self.b.ty(index).bits().max(32));
            index = self.b.alu_imm(ir::Op::Umin, wide, (u32::MAX / stride.max(1)).into());
        }
        let index = self.b.resize_signed(index, 32);
        let bytes = self.scaled(flags, index, stride);
        let (op, flags) = if saturates { (ir::Op::UaddSat, Flags::empty()) } else { (ir::Op::Iadd, flags) };
        pointer.offset = self.sum(op, flags, pointer.offset, bytes);
        pointer.align = common_power(pointer.align, stride);
        if !matches!(promise, Index::Among(1..)) {
            pointer.reach = u32::MAX;
        }
    }

    fn scaled(&mut self, flags: Flags, index: Value, stride: u32) -> Value {
        if stride == 1 {
            return index;
        }
        let stride = self.b.int(self.b.ty(index), stride.into());
        self.b.flagged(ir::Op::Imul, flags, &[index, stride])
    }

    /// `OpGenericCastToPtrExplicit`: null unless the pointer is in the space of `ty`.
    pub(super) fn checked_cast(&mut self, inst: Inst, ty: Ty) -> Result<Pointer> {
        let Form::Address(space @ (Space::Global | Space::Shared | Space::Private)) =
            self.types.pointer(ty)?.0
        else {
            bail!("a generic pointer cannot be cast to this storage class")
        };
        let (address, inside) = self.test_space(inst, space)?;
        let null = self.b.u64(0);
        let address = self.b.select(inside, address, null);
        self.pointer_from_integer(ty, address)
    }

    /// `OpGenericPtrMemSemantics`.
    pub(super) fn pointer_semantics(&mut self, inst: Inst) -> Result<Parts> {
        let (_, shared) = self.test_space(inst, Space::Shared)?;
        let [workgroup, global] =
            [spirv::MemorySemantics::WORKGROUP_MEMORY, spirv::MemorySemantics::CROSS_WORKGROUP_MEMORY]
                .map(|memory| self.b.u32(memory.bits()));
        Ok(smallvec![self.b.select(shared, workgroup, global)])
    }

    /// The generic address that is the first operand, and whether it points into a space.
    fn test_space(&mut self, inst: Inst, space: Space) -> Result<(Value, Value)> {
        let pointer = self.pointer(inst.arg(0))?;
        let address = self.wide_address(pointer)?;
        Ok((address, self.b.plain(ir::Op::InSpace, Type::BOOL, Attr::Space(space), &[address])))
    }
}
