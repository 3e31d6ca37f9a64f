//! LLVM's types, with their layout in memory and the IR values that stand for them.

use rustc_hash::FxHashMap;
use treepie_ir::{Format, Space, Type};
use treepie_launch::limits;

use crate::cursor::{Cursor, Modifiers};
use crate::error::Result;
use crate::lexer::{Kind, Token};

pub const LIMB_BITS: u32 = 32;
const MAX_INTEGER_BITS: u32 = 2048;

/// The target that a module was written for, which gives the address spaces their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Amdgcn,
    Spir,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// Of 1 to 64 bits. An odd width sits zero-extended in the next size of the IR.
    Int(u32),
    Float(Format),
    /// The IR's space, and LLVM's number for it.
    Pointer(Space, u32),
}

impl Scalar {
    pub fn ir(self) -> Type {
        match self {
            Self::Int(1) => Type::BOOL,
            Self::Int(bits) => Type::scalar(bits.next_power_of_two().max(8)),
            Self::Float(format) => Type::scalar(format.bits()),
            Self::Pointer(space, _) => space.address_type(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Metadata,
    Scalar(Scalar),
    /// An integer of this many bits, over 64. Its members are its limbs.
    Wide(u32),
    /// A vector of wide integers, which are its members.
    Wides(u32, Ty),
    Vector(u32, Scalar),
    Array(u32, Ty),
    Struct {
        fields: Vec<Ty>,
        packed: bool,
    },
}

pub struct Info {
    pub shape: Shape,
    /// With its padding.
    pub size: u32,
    pub align: u32,
    /// The scalars in it.
    pub leaves: u64,
    /// Of a struct's fields.
    offsets: Vec<u32>,
    depth: u32,
}

/// A field or element of a type.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u32,
    pub first_leaf: usize,
}

pub struct Types<'a> {
    pub dialect: Dialect,
    /// Constant pointers may point at arguments, which are copied into private memory.
    pub constants_are_generic: bool,
    /// Pointers are written with what they point at, as clang 16 does for `spirv64`.
    pub has_typed_pointers: bool,
    /// Where each named type is defined.
    pub definitions: FxHashMap<&'a str, usize>,
    named: FxHashMap<&'a str, Ty>,
    infos: Vec<Info>,
    interned: FxHashMap<Shape, Ty>,
}

impl std::ops::Index<Ty> for Types<'_> {
    type Output = Info;

    fn index(&self, ty: Ty) -> &Info {
        &self.infos[ty.0 as usize]
    }
}

fn float_format(word: &str) -> Option<Format> {
    let formats =
        [("half", Format::F16), ("bfloat", Format::BF16), ("float", Format::F32), ("double", Format::F64)];
    formats.into_iter().find(|(name, _)| *name == word).map(|(_, format)| format)
}

/// The byte types, such as `b32`, are integers to us.
fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix(['i', 'b'])?.parse().ok()
}

/// Steps over a typed pointer, if one follows, and gives its address space. What it points at does not matter.
fn typed_pointer(cursor: &mut Cursor) -> Result<Option<u32>> {
    let (mut after, mut open, mut space) = (*cursor, 0, None);
    while after.peek().kind != Kind::End && (open > 0 || after.at == cursor.at) {
        open += i32::from(after.peek().is("<")) - i32::from(after.peek().is(">"));
        after.skip()?;
    }
    loop {
        let number = after.modifiers(|word| word != "addrspace")?.number("addrspace")?;
        if !after.eat("*") {
            return Ok(space);
        }
        (*cursor, space) = (after, Some(number.unwrap_or(0)));
    }
}

pub fn starts_type(word: &str) -> bool {
    let others =
        ["void", "ptr", "metadata", "label", "target", "token", "opaque", "fp128", "x86_fp80", "ppc_fp128"];
    others.contains(&word) || float_format(word).is_some() || integer_width(word).is_some()
}

impl<'a> Types<'a> {
    pub fn new(dialect: Dialect) -> Self {
        let (definitions, named, interned) = Default::default();
        Self {
            dialect,
            constants_are_generic: false,
            has_typed_pointers: false,
            definitions,
            named,
            infos: Vec::new(),
            interned,
        }
    }

    /// A type with the modifiers before it.
    pub fn modified(&mut self, cursor: &mut Cursor<'a>) -> Result<(Modifiers<'a>, Ty)> {
        Ok((cursor.modifiers(starts_type)?, self.parse(cursor)?))
    }

    pub fn parse(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let token = cursor.peek();
        if self.has_typed_pointers
            && let Some(number) = typed_pointer(cursor)?
        {
            return Ok(self.scalar(self.pointer(number, token)?));
        }
        cursor.enter()?;
        let ty = self.parse_inside(cursor)?;
        cursor.leave();
        Ok(ty)
    }

    fn parse_inside(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let start = *cursor;
        let token = cursor.next();
        let shape = match (token.kind, token.text) {
            (Kind::Local, name) => return self.named(name, token, *cursor),
            (Kind::Word, "void") => Shape::Void,
            (Kind::Word, "metadata") => Shape::Metadata,
            (Kind::Word, "ptr") => {
                let number = cursor.modifiers(|word| word != "addrspace")?.number("addrspace")?;
                Shape::Scalar(self.pointer(number.unwrap_or(0), token)?)
            }
            (Kind::Word, "target") if cursor.ahead(1).text == "spirv.Event" => {
                cursor.skip()?;
                Shape::Scalar(Scalar::Int(64))
            }
            (Kind::Word, "target") => {
                return Err(token.error(format!("the type `{}` is not supported", cursor.ahead(1).text)));
            }
            (Kind::Word, word) if let Some(format) = float_format(word) => {
                Shape::Scalar(Scalar::Float(format))
            }
            (Kind::Word, word) if let Some(bits @ 1..=64) = integer_width(word) => {
                Shape::Scalar(Scalar::Int(bits))
            }
            (Kind::Word, word) if let Some(bits @ 65..=MAX_INTEGER_BITS) = integer_width(word) => {
                for limb in [LIMB_BITS, (bits - 1) % LIMB_BITS + 1] {
                    self.scalar(Scalar::Int(limb));
                }
                Shape::Wide(bits)
            }
            (Kind::Word, word) if starts_type(word) => {
                return Err(token.error(format!("the type `{word}` is not supported")));
            }
            (Kind::Punctuation, "{") => Shape::Struct { fields: self.fields(cursor)?, packed: false },
            (Kind::Punctuation, "<") if cursor.eat("{") => {
                let fields = self.fields(cursor)?;
                cursor.expect(">")?;
                Shape::Struct { fields, packed: true }
            }
            (Kind::Punctuation, open @ ("<" | "[")) => {
                let count = cursor.number()?;
                cursor.expect("x")?;
                let element = self.parse(cursor)?;
                cursor.expect(if open == "[" { "]" } else { ">" })?;
                match self[element].shape {
                    _ if open == "[" => Shape::Array(count, element),
                    Shape::Wide(_) if count > 0 => Shape::Wides(count, element),
                    Shape::Scalar(scalar) if count > 0 => Shape::Vector(count, scalar),
                    _ => return Err(token.error("a vector holds one or more scalars")),
                }
            }
            _ => return Err(start.expected("a type")),
        };
        self.intern(shape).map_err(|limit| token.error(limit.to_string()))
    }

    fn fields(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Ty>> {
        let mut fields = Vec::new();
        while cursor.continues("}", fields.is_empty())? {
            fields.push(self.parse(cursor)?);
        }
        Ok(fields)
    }

    fn named(&mut self, name: &'a str, token: &Token, cursor: Cursor<'a>) -> Result<Ty> {
        if let Some(&ty) = self.named.get(name) {
            return Ok(ty);
        }
        let &at = self
            .definitions
            .get(name)
            .ok_or_else(|| token.error(format!("the type `%{name}` is not defined")))?;
        let ty = self.parse(&mut cursor.moved(at))?;
        self.named.insert(name, ty);
        Ok(ty)
    }

    pub fn pointer(&self, number: u32, token: &Token) -> Result<Scalar> {
        let space = match (self.dialect, number) {
            (Dialect::Amdgcn, 4) if self.constants_are_generic => Space::Generic,
            (Dialect::Amdgcn, 0) | (Dialect::Spir, 4) => Space::Generic,
            (Dialect::Amdgcn, 4) | (Dialect::Spir, 2) => Space::Constant,
            (Dialect::Amdgcn, 5) | (Dialect::Spir, 0) => Space::Private,
            (_, 1) => Space::Global,
            (_, 3) => Space::Shared,
            _ => return Err(token.error(format!("address space {number} is not supported"))),
        };
        Ok(Scalar::Pointer(space, number))
    }

    /// The bits of a scalar as LLVM sees it. SPIR's pointers all have 64.
    pub fn width(&self, scalar: Scalar) -> u32 {
        match scalar {
            Scalar::Int(bits) => bits,
            Scalar::Pointer(..) if self.dialect == Dialect::Spir => 64,
            _ => scalar.ir().bits(),
        }
    }

    fn intern(&mut self, shape: Shape) -> std::result::Result<Ty, limits::Limit> {
        if let Some(&ty) = self.interned.get(&shape) {
            return Ok(ty);
        }
        let packed_bits = |count: u32, scalar| {
            let size = (u64::from(count) * u64::from(self.width(scalar))).div_ceil(8).next_power_of_two();
            (size, size, count.into(), 0)
        };
        let mut offsets = Vec::new();
        let (size, align, leaves, depth) = match shape {
            Shape::Void | Shape::Metadata => (0, 1, 0, 0),
            Shape::Scalar(scalar) => packed_bits(1, scalar),
            Shape::Vector(count, scalar) => packed_bits(count, scalar),
            // No target's layout names a wider integer than `i64`, so they all have its alignment.
            Shape::Wide(bits) => (8 * u64::from(bits.div_ceil(64)), 8, bits.div_ceil(LIMB_BITS).into(), 1),
            Shape::Array(count, element) | Shape::Wides(count, element) => {
                let (count, element) = (u64::from(count), &self[element]);
                (
                    count * u64::from(element.size),
                    element.align.into(),
                    count * element.leaves,
                    element.depth + 1,
                )
            }
            Shape::Struct { ref fields, packed } => {
                let (mut size, mut align, mut leaves, mut depth) = (0u64, 1, 0, 0);
                for field in fields.iter().map(|&field| &self[field]) {
                    let field_align = if packed { 1 } else { field.align.into() };
                    size = size.next_multiple_of(field_align);
                    offsets.push(size as u32);
                    size += u64::from(field.size);
                    (align, leaves, depth) =
                        (align.max(field_align), leaves + field.leaves, depth.max(field.depth + 1));
                }
                (size.next_multiple_of(align), align, leaves, depth)
            }
        };
        for (limit, count) in [(limits::LLVM_TYPE_BYTES, size), (limits::DEPTH, depth.into())] {
            limit.allows(count).then_some(()).ok_or(limit)?;
        }
        let ty = Ty(self.infos.len() as u32);
        self.interned.insert(shape.clone(), ty);
        self.infos.push(Info { shape, size: size as u32, align: align as u32, leaves, offsets, depth });
        Ok(ty)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Ty {
        self.intern(Shape::Scalar(scalar)).expect("a scalar is small")
    }

    /// A scalar, or a vector of as many as `model` has.
    pub fn shaped_like(&mut self, model: Ty, scalar: Scalar) -> Ty {
        match self[model].shape {
            Shape::Vector(count, _) | Shape::Wides(count, _) => {
                self.intern(Shape::Vector(count, scalar)).expect("a value is small")
            }
            _ => self.scalar(scalar),
        }
    }

    /// A vector of `count` of the elements that `vector` has, if it is one.
    pub fn resized(&mut self, vector: Ty, count: u32) -> Option<Ty> {
        self.intern(match self[vector].shape {
            Shape::Vector(_, scalar) => Shape::Vector(count, scalar),
            Shape::Wides(_, element) => Shape::Wides(count, element),
            _ => return None,
        })
        .ok()
    }

    /// The number of a vector's elements, and their type.
    pub fn vector(&mut self, ty: Ty) -> Option<(u32, Ty)> {
        match self[ty].shape {
            Shape::Vector(count, scalar) => Some((count, self.scalar(scalar))),
            Shape::Wides(count, element) => Some((count, element)),
            _ => None,
        }
    }

    pub fn pair(&mut self, fields: [Ty; 2]) -> Ty {
        self.intern(Shape::Struct { fields: fields.into(), packed: false }).expect("two scalars are small")
    }

    /// The element of a vector, or the scalar itself.
    pub fn element(&self, ty: Ty) -> Option<Scalar> {
        match self[ty].shape {
            Shape::Scalar(scalar) | Shape::Vector(_, scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The fields of a struct, or the elements of an array.
    pub fn member(&self, ty: Ty, index: u32) -> Option<Member> {
        match &self[ty].shape {
            &(Shape::Array(count, ty) | Shape::Wides(count, ty)) if index < count => Some(Member {
                ty,
                offset: index * self[ty].size,
                first_leaf: index as usize * self[ty].leaves as usize,
            }),
            &Shape::Wide(bits) if index < bits.div_ceil(LIMB_BITS) => Some(Member {
                ty: self.interned[&Shape::Scalar(Scalar::Int(LIMB_BITS.min(bits - index * LIMB_BITS)))],
                offset: index * LIMB_BITS / 8,
                first_leaf: index as usize,
            }),
            Shape::Struct { fields, .. } => Some(Member {
                ty: *fields.get(index as usize)?,
                offset: self[ty].offsets[index as usize],
                first_leaf: fields[..index as usize].iter().map(|&field| self[field].leaves as usize).sum(),
            }),
            _ => None,
        }
    }

    /// The members that hold anything.
    pub fn members(&self, ty: Ty) -> Vec<Member> {
        let all = (0..).map_while(|index| self.member(ty, index)).take(if self[ty].leaves == 0 {
            0
        } else {
            usize::MAX
        });
        all.filter(|member| self[member.ty].leaves > 0).collect()
    }

    /// The scalars of a value of this type, in order.
    pub fn leaves(&self, ty: Ty, token: &Token) -> Result<Vec<Scalar>> {
        limits::LLVM_SCALARS.check(self[ty].leaves).map_err(|why| token.error(why))?;
        if let Some(scalar) = self.element(ty) {
            return Ok(vec![scalar; self[ty].leaves as usize]);
        }
        let members = self.members(ty).into_iter().map(|member| self.leaves(member.ty, token));
        Ok(members.collect::<Result<Vec<_>>>()?.concat())
    }
}
