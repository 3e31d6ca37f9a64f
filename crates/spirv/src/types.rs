//! A module's types: their layout in memory, and the scalars (*leaves*) that a value of each is flattened to.

use std::ops::Index;

use smallvec::SmallVec;
use spirv::{Decoration, FPEncoding, Op, StorageClass};
use treepie_ir::{Format, Space, Type};
use treepie_launch::limits;

use crate::binary::{Binary, Id, Inst};
use crate::capabilities;
use crate::error::{Error, Result, bail, ensure, within};
use crate::grammar::{microscaling, spelled};

/// What an untyped pointer has for a pointee, which is no id.
const UNTYPED: Id = 0;
/// The widest access that a shader's vectors are aligned for.
const WIDEST_ACCESS: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Bool,
    Int(u32),
    Float(Format),
    /// MXInt8: a signed byte with six bits of fraction.
    FixedPoint,
}

impl Scalar {
    /// Each float type, with the name of its encoding if it needs one.
    pub const FLOATS: [(Self, Option<(&str, u32)>); 11] = [
        (Self::Float(Format::F16), None),
        (Self::Float(Format::F32), None),
        (Self::Float(Format::F64), None),
        (Self::Float(Format::BF16), Some(("BFloat16KHR", FPEncoding::BFloat16KHR as u32))),
        (Self::Float(Format::E4M3FN), Some(("Float8E4M3EXT", FPEncoding::Float8E4M3EXT as u32))),
        (Self::Float(Format::E5M2), Some(("Float8E5M2EXT", FPEncoding::Float8E5M2EXT as u32))),
        (Self::Float(Format::E2M3FN), Some(microscaling::E2M3)),
        (Self::Float(Format::E3M2FN), Some(microscaling::E3M2)),
        (Self::Float(Format::E2M1FN), Some(microscaling::E2M1)),
        (Self::Float(Format::E8M0FNU), Some(microscaling::E8M0)),
        (Self::FixedPoint, Some(microscaling::INT8)),
    ];

    /// The operands that `OpTypeFloat` may have, for a message.
    pub fn valid_floats() -> String {
        let spell = |(scalar, encoding): (Self, Option<(&str, u32)>)| {
            encoding.map_or(scalar.bits().to_string(), |(name, _)| format!("{} {name}", scalar.bits()))
        };
        Self::FLOATS.map(spell).join(", ")
    }

    /// The scalar that an `OpTypeBool`, `OpTypeInt` or `OpTypeFloat` with these operands declares.
    pub fn new(op: Op, operands: &[u32]) -> Result<Self> {
        let matches = |&(scalar, encoding): &(Self, Option<(&str, u32)>)| {
            operands.iter().copied().eq([scalar.bits()].into_iter().chain(encoding.map(|(_, word)| word)))
        };
        match (op, operands, Self::FLOATS.into_iter().find(matches)) {
            (Op::TypeBool, ..) => Ok(Self::Bool),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), ..], _) => Ok(Self::Int(bits)),
            (Op::TypeInt, [bits, ..], _) => bail!("integers of {bits} bits are not supported"),
            (.., Some((scalar, _))) => Ok(scalar),
            _ => bail!("no float has this width and encoding; there are: {}", Self::valid_floats()),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::FixedPoint => 8,
        }
    }

    pub fn ty(self) -> Type {
        if self == Self::Bool { Type::BOOL } else { Type::scalar(self.bits().max(8)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Vector,
    Matrix,
    Array,
    /// Its count is 0.
    RuntimeArray,
    /// A cooperative matrix. Its count is one lane's share.
    Cooperative {
        rows: u32,
        columns: u32,
        purpose: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sequence {
    pub shape: Shape,
    pub element: Ty,
    pub count: u32,
    pub stride: u32,
}

/// What a pointer is flattened to, which follows from its storage class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Address(Space),
    /// A buffer's address, an offset into it, and its size.
    Buffer,
    /// An offset into the push constants.
    PushConstant,
    /// A built-in input, whose address cannot be stored or passed.
    Input,
}

impl Form {
    pub fn leaves(self) -> &'static [Type] {
        match self {
            Self::Address(Space::Global | Space::Constant | Space::Generic) => &[Type::B64],
            Self::Buffer => &[Type::B64, Type::B32, Type::B32],
            _ => &[Type::B32],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Void,
    Scalar,
    Sequence(Sequence),
    /// A range of [`Types::members`].
    Struct {
        first: u32,
        count: u32,
    },
    Pointer {
        form: Form,
        pointee: Id,
    },
}

/// How a struct's member lays out the matrices in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MatrixLayout {
    /// 0 where the member gives none.
    stride: u32,
    row_major: bool,
}

impl MatrixLayout {
    pub fn is_row_major(self) -> bool {
        self.row_major
    }
}

bitflags::bitflags! {
    /// The decorations of a variable or member that concern its accesses.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Qualifiers: u8 {
        const READ_ONLY = 1;
        /// Volatile or coherent: each access must see other work-groups' writes.
        const VOLATILE = 2;
        const RESTRICT = 4;
    }
}

impl Qualifiers {
    pub const DECORATIONS: [(Decoration, Self); 4] = [
        (Decoration::NonWritable, Self::READ_ONLY),
        (Decoration::Volatile, Self::VOLATILE),
        (Decoration::Coherent, Self::VOLATILE),
        (Decoration::Restrict, Self::RESTRICT),
    ];

    pub fn matching(has: impl Fn(Decoration) -> bool) -> Self {
        Self::DECORATIONS
            .into_iter()
            .filter(|&(decoration, _)| has(decoration))
            .map(|(_, this)| this)
            .collect()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member {
    pub ty: Ty,
    pub offset: u32,
    pub first_leaf: u32,
    pub layout: MatrixLayout,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeInfo {
    pub id: Id,
    pub kind: Kind,
    /// The element of a scalar, vector or matrix.
    pub scalar: Option<Scalar>,
    /// Saturates.
    pub leaves: u32,
    pub size: u32,
    pub align: u32,
    depth: u32,
}

/// How the leaves of a [`Run`] are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    AsIs,
    /// As an integer that is 0 or 1.
    Bool,
    /// A 32-bit address as its generic form, so that it has 64 bits and null is zero.
    Generic(Space),
}

/// Leaves that lie side by side in memory, and so take one access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub offset: u32,
    pub ty: Type,
    pub storage: Storage,
}

pub(crate) type Runs = SmallVec<[Run; 4]>;
pub(crate) type Leaves = SmallVec<[Type; 16]>;

pub(crate) struct Types<'a> {
    binary: &'a Binary,
    /// By id, one more than a position in `declared`, or 0.
    slots: Vec<u32>,
    /// A type that cannot be used is an error only for the kernels that use it.
    declared: Vec<Result<Ty>>,
    infos: Vec<TypeInfo>,
    members: Vec<Member>,
    subgroup_size: u32,
}

impl Index<Ty> for Types<'_> {
    type Output = TypeInfo;

    fn index(&self, ty: Ty) -> &TypeInfo {
        &self.infos[ty.0 as usize]
    }
}

impl<'a> Types<'a> {
    pub fn new(binary: &'a Binary, subgroup_size: u32) -> Self {
        let slots = vec![0; binary.bound()];
        Self { binary, slots, declared: Vec::new(), infos: Vec::new(), members: Vec::new(), subgroup_size }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Result<Ty> {
        match self.slots.get(id as usize) {
            Some(&slot) if slot != 0 => self.declared[slot as usize - 1].clone(),
            _ => bail!("{} is not a type", self.binary.describe(id)),
        }
    }

    /// The operands of `inst` that must be constants, whose values [`Self::declare`] takes.
    pub fn constant_operands<'i>(inst: Inst<'i>) -> &'i [Id] {
        match inst.op() {
            Op::TypeArray | Op::TypeVectorIdEXT | Op::TypeCooperativeMatrixKHR => inst.args_from(1),
            _ => &[],
        }
    }

    /// Takes a type, or an untyped variable, whose id then names a typed pointer to its data.
    pub fn declare(&mut self, inst: Inst, constants: Result<Vec<u64>>) {
        // A pointer needs nothing of its pointee yet, so its definition can be read ahead.
        let ahead = self.binary.definition(inst.arg(0)).filter(|pointer| pointer.op() == Op::TypePointer);
        let inst = ahead.filter(|_| inst.op() == Op::TypeForwardPointer).unwrap_or(inst);
        if inst.id == 0 || self.slots[inst.id as usize] != 0 {
            return;
        }
        let info = constants.and_then(|constants| self.describe(inst, &constants));
        let ty = info.map_err(|error| self.binary.locate(error, inst.at)).map(|info| {
            self.infos.push(info);
            Ty(self.infos.len() as u32 - 1)
        });
        self.declared.push(ty);
        self.slots[inst.id as usize] = self.declared.len() as u32;
    }

    fn describe(&mut self, inst: Inst, constants: &[u64]) -> Result<TypeInfo> {
        let void =
            TypeInfo { id: inst.id, kind: Kind::Void, scalar: None, leaves: 0, size: 0, align: 1, depth: 0 };
        let scalar = |scalar: Scalar| {
            let size = if scalar == Scalar::Bool && !self.binary.physical { 4 } else { scalar.ty().bytes() };
            TypeInfo { kind: Kind::Scalar, scalar: Some(scalar), leaves: 1, size, align: size, ..void }
        };
        let info = match (inst.op(), constants) {
            (Op::TypeVoid | Op::TypeOpaque | Op::TypeFunction, _) => void,
            (Op::TypeBool | Op::TypeInt | Op::TypeFloat, _) => scalar(Scalar::new(inst.op(), inst.operands)?),
            (Op::TypeEvent, _) => scalar(Scalar::Int(64)),
            // Even without images an OpenCL kernel may declare a sampler, which it cannot use.
            (Op::TypeSampler, _) if self.binary.physical => scalar(Scalar::Int(64)),
            (Op::TypeVector, _) => self.sequence(inst, Shape::Vector, inst.arg(1).into())?,
            (Op::TypeVectorIdEXT, &[count]) => self.sequence(inst, Shape::Vector, count)?,
            (Op::TypeMatrix, _) => self.sequence(inst, Shape::Matrix, inst.arg(1).into())?,
            (Op::TypeArray, &[count]) => self.sequence(inst, Shape::Array, count)?,
            (Op::TypeRuntimeArray, _) => self.sequence(inst, Shape::RuntimeArray, 0)?,
            (Op::TypeCooperativeMatrixKHR, &[scope, rows, columns, purpose]) => {
                ensure!(
                    scope == spirv::Scope::Subgroup as u64,
                    "only a subgroup can share a cooperative matrix"
                );
                let (elements, lanes) = (rows.saturating_mul(columns), u64::from(self.subgroup_size));
                ensure!(
                    (1..=limits::SPIRV_SCALARS.most).contains(&elements),
                    "a {rows}x{columns} cooperative matrix is not supported"
                );
                self.sequence(
                    inst,
                    Shape::Cooperative {
                        rows: rows as u32,
                        columns: columns as u32,
                        purpose: purpose as u32,
                    },
                    elements.div_ceil(lanes),
                )?
            }
            (Op::TypeStruct, _) => self.structure(inst, void)?,
            (Op::UntypedVariableKHR, _) if inst.arg(1) == UNTYPED => {
                bail!("an untyped variable needs a data type")
            }
            (Op::TypePointer | Op::TypeUntypedPointerKHR | Op::UntypedVariableKHR, _) => {
                let form = form(inst.arg(0))?;
                let size = if form == Form::Buffer { 16 } else { 8 };
                let kind = Kind::Pointer { form, pointee: inst.arg(1) };
                TypeInfo { kind, leaves: form.leaves().len() as u32, size, align: 8, ..void }
            }
            (op, _) => {
                let what = match op {
                    Op::TypeImage | Op::TypeSampledImage => "images are",
                    Op::TypeSampler => "samplers are",
                    _ => "this type is",
                };
                match capabilities::lacking_types(&self.binary.capabilities).as_str() {
                    "" => bail!("{what} not supported"),
                    names => bail!("{what} not supported (capability {names})"),
                }
            }
        };
        within(limits::SPIRV_TYPE_DEPTH, info.depth)?;
        Ok(info)
    }

    fn sequence(&self, inst: Inst, shape: Shape, count: u64) -> Result<TypeInfo> {
        let element = self.get(inst.arg(0))?;
        let inner = self[element];
        let is_array = matches!(shape, Shape::Array | Shape::RuntimeArray);
        let fits = match (shape, inner.kind) {
            (Shape::Vector, Kind::Scalar) => {
                let longest = if self.binary.physical {
                    Type::MAX_COMPONENTS
                } else {
                    limits::SPIRV_SCALARS.most as u32
                };
                (1..=longest.into()).contains(&count)
            }
            (Shape::Matrix, Kind::Sequence(column)) => {
                column.shape == Shape::Vector && (2..=4).contains(&count)
            }
            (Shape::Cooperative { .. }, Kind::Scalar) => inner.scalar != Some(Scalar::Bool),
            _ => is_array,
        };
        ensure!(
            fits,
            "{count} elements of type {} are not supported here",
            self.binary.describe(inst.arg(0))
        );
        let given = self.binary.decoration(inst.id, Decoration::ArrayStride).filter(|_| is_array);
        let stride = given.unwrap_or(inner.size);
        let count = u32::try_from(count).map_err(|_| too_large())?;
        let mut size = checked_size(u64::from(count) * u64::from(stride.max(inner.size)))?;
        let mut align = inner.align;
        if shape == Shape::Vector && self.binary.physical {
            size = size.next_power_of_two();
            align = size;
        } else if shape == Shape::Vector && size.is_power_of_two() {
            align = size.min(WIDEST_ACCESS);
        }
        Ok(TypeInfo {
            id: inst.id,
            kind: Kind::Sequence(Sequence { shape, element, count, stride }),
            scalar: inner.scalar.filter(|_| !is_array),
            leaves: inner.leaves.saturating_mul(count),
            size,
            align,
            depth: inner.depth + 1,
        })
    }

    fn structure(&mut self, inst: Inst, mut info: TypeInfo) -> Result<TypeInfo> {
        let member = |&id: &Id| Ok((Member { ty: self.get(id)?, ..Member::default() }, None));
        let mut members: Vec<(Member, Option<u32>)> =
            inst.operands.iter().map(member).collect::<Result<_>>()?;
        for (index, decoration, operand) in self.binary.member_decorations(inst.id) {
            let Some((member, offset)) = members.get_mut(index) else {
                bail!("member {index} is decorated but missing")
            };
            match decoration {
                Decoration::Offset => *offset = Some(operand),
                Decoration::MatrixStride => {
                    member.layout.stride = checked_size(u64::from(operand) << 8)? >> 8
                }
                Decoration::RowMajor => member.layout.row_major = true,
                _ => member.qualifiers |= Qualifiers::matching(|known| known == decoration),
            }
        }
        let packed = self.binary.has(inst.id, Decoration::CPacked);
        for (member, given) in &mut members {
            let inner = self[member.ty];
            let align = if packed { 1 } else { inner.align };
            member.offset = given.unwrap_or(info.size.next_multiple_of(align));
            member.first_leaf = info.leaves;
            let end = u64::from(member.offset) + u64::from(self.extent(member.ty, member.layout));
            info.size = info.size.max(checked_size(end)?);
            info.align = info.align.max(align);
            info.leaves = info.leaves.saturating_add(inner.leaves);
            info.depth = info.depth.max(inner.depth + 1);
        }
        if members.iter().all(|(_, given)| given.is_none()) {
            info.size = info.size.next_multiple_of(info.align);
        }
        info.kind = Kind::Struct { first: self.members.len() as u32, count: members.len() as u32 };
        self.members.extend(members.into_iter().map(|(member, _)| member));
        Ok(info)
    }

    /// The bytes that a member takes.
    fn extent(&self, ty: Ty, layout: MatrixLayout) -> u32 {
        match self[ty].kind {
            Kind::Sequence(matrix) if matrix.shape == Shape::Matrix && layout.stride != 0 => {
                layout.stride * if layout.row_major { self[matrix.element].leaves } else { matrix.count }
            }
            _ => self[ty].size,
        }
    }

    /// None unless the type is a struct.
    pub fn members(&self, ty: Ty) -> &[Member] {
        match self[ty].kind {
            Kind::Struct { first, count } => &self.members[first as usize..][..count as usize],
            _ => &[],
        }
    }

    /// The bytes from one element to the next, for a sequence inside a member with this layout.
    pub fn stride(&self, sequence: Sequence, layout: MatrixLayout) -> u32 {
        match (sequence.shape, layout.row_major) {
            _ if layout.stride == 0 => sequence.stride,
            (Shape::Matrix, false) | (Shape::Vector, true) => layout.stride,
            (Shape::Matrix, true) => self[sequence.element].scalar.map_or(0, |scalar| scalar.ty().bytes()),
            _ => sequence.stride,
        }
    }

    /// The element or member at a constant index.
    pub fn child(&self, ty: Ty, index: u32) -> Result<Member> {
        match self[ty].kind {
            Kind::Sequence(Sequence { element, count, stride, .. }) if index < count => {
                let first_leaf = self[element].leaves.saturating_mul(index);
                Ok(Member { ty: element, offset: stride * index, first_leaf, ..Member::default() })
            }
            _ => self.members(ty).get(index as usize).copied().ok_or_else(|| {
                Error::new(format!("type {} has no part {index}", self.binary.describe(self[ty].id)))
            }),
        }
    }

    /// The form and the pointee of a pointer type.
    pub fn pointer(&self, ty: Ty) -> Result<(Form, Id)> {
        match self[ty].kind {
            Kind::Pointer { form, pointee } => Ok((form, pointee)),
            _ => bail!("type {} is not a pointer", self.binary.describe(self[ty].id)),
        }
    }

    pub fn pointee(&self, ty: Ty) -> Result<Ty> {
        ensure!(!self.is_untyped(ty), "an untyped pointer cannot be used here");
        self.get(self.pointer(ty)?.1)
    }

    pub fn is_untyped(&self, ty: Ty) -> bool {
        matches!(self[ty].kind, Kind::Pointer { pointee: UNTYPED, .. })
    }

    /// The size of what a pointer points to, which for an untyped one is a byte.
    pub fn pointee_size(&self, ty: Ty) -> Result<u32> {
        Ok(if self.is_untyped(ty) { 1 } else { self[self.pointee(ty)?].size })
    }

    /// A variable's type as a typed pointer.
    pub fn of_variable(&self, variable: Inst) -> Result<Ty> {
        self.get(if variable.op() == Op::Variable { variable.ty } else { variable.id })
    }

    pub fn check_size(&self, ty: Ty) -> Result<()> {
        within(limits::SPIRV_SCALARS, self[ty].leaves)
    }

    pub fn leaves(&self, ty: Ty) -> Result<Leaves> {
        self.check_size(ty)?;
        let mut leaves = Leaves::new();
        self.push_leaves(ty, &mut leaves);
        Ok(leaves)
    }

    fn push_leaves(&self, ty: Ty, leaves: &mut Leaves) {
        let info = &self[ty];
        match (info.scalar, info.kind) {
            _ if info.leaves == 0 => {}
            (Some(scalar), _) => leaves.resize(leaves.len() + info.leaves as usize, scalar.ty()),
            (_, Kind::Sequence(array)) => {
                (0..array.count).for_each(|_| self.push_leaves(array.element, leaves))
            }
            (_, Kind::Pointer { form, .. }) => leaves.extend_from_slice(form.leaves()),
            _ => self.members(ty).iter().for_each(|member| self.push_leaves(member.ty, leaves)),
        }
    }

    /// Where a value's leaves lie in memory, in their order.
    pub fn runs(&self, ty: Ty, layout: MatrixLayout) -> Result<Runs> {
        self.check_size(ty)?;
        let mut runs = Runs::new();
        self.push_runs(ty, layout, 0, &mut runs);
        Ok(runs)
    }

    fn push_runs(&self, ty: Ty, layout: MatrixLayout, offset: u32, runs: &mut Runs) {
        let info = &self[ty];
        let run = |cell: &TypeInfo, components| {
            let storage = if cell.scalar == Some(Scalar::Bool) { Storage::Bool } else { Storage::AsIs };
            Run { offset, ty: Type::vector(cell.size * 8, components), storage }
        };
        match info.kind {
            _ if info.leaves == 0 => {}
            Kind::Scalar => runs.push(run(info, 1)),
            Kind::Sequence(sequence) => {
                let (element, stride) = (&self[sequence.element], self.stride(sequence, layout));
                if sequence.shape == Shape::Vector && stride == element.size {
                    for first in (0..sequence.count).step_by(Type::MAX_COMPONENTS as usize) {
                        let piece = run(element, (sequence.count - first).min(Type::MAX_COMPONENTS));
                        runs.push(Run { offset: offset.wrapping_add(first * stride), ..piece });
                    }
                    return;
                }
                for index in 0..sequence.count {
                    self.push_runs(sequence.element, layout, offset.wrapping_add(index * stride), runs);
                }
            }
            Kind::Pointer { form: Form::Address(space), .. } if space.generic_tag().is_some() => {
                runs.push(Run { offset, ty: Type::B64, storage: Storage::Generic(space) });
            }
            Kind::Pointer { form, .. } => {
                form.leaves().iter().fold(offset, |offset, &ty| {
                    runs.push(Run { offset, ty, storage: Storage::AsIs });
                    offset.wrapping_add(ty.bytes())
                });
            }
            Kind::Struct { .. } | Kind::Void => {
                for member in self.members(ty) {
                    self.push_runs(member.ty, member.layout, offset.wrapping_add(member.offset), runs);
                }
            }
        }
    }
}

fn form(class: u32) -> Result<Form> {
    use StorageClass::*;
    Ok(match StorageClass::from_u32(class) {
        Some(Function | Private) => Form::Address(Space::Private),
        Some(Workgroup) => Form::Address(Space::Shared),
        Some(CrossWorkgroup | PhysicalStorageBuffer) => Form::Address(Space::Global),
        Some(UniformConstant) => Form::Address(Space::Constant),
        Some(Generic) => Form::Address(Space::Generic),
        Some(StorageBuffer | Uniform) => Form::Buffer,
        Some(PushConstant) => Form::PushConstant,
        Some(Input) => Form::Input,
        _ => bail!("the storage class {} is not supported", spelled(class, StorageClass::from_u32)),
    })
}

fn checked_size(bytes: u64) -> Result<u32> {
    i32::try_from(bytes).map(i32::cast_unsigned).map_err(|_| too_large())
}

fn too_large() -> Error {
    Error::new("types of 2 GiB or more are not supported")
}
