//! Operands: named values, literals, aggregates and constant expressions.

use smallvec::smallvec;
use treepie_ir::{Conversion, Format, mask};

use super::{Parts, Reader, Typed};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::lexer::{Kind, Token};
use crate::types::{Dialect, Scalar, Shape, Ty};

pub(super) const CASTS: [&str; 14] = [
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "bitcast",
    "addrspacecast",
];
const CONSTANT_ARITHMETIC: [&str; 5] = ["add", "sub", "mul", "shl", "xor"];

pub(super) fn starts_value(word: &str) -> bool {
    let literals =
        ["true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "c", "getelementptr", "asm"];
    [&literals[..], &CASTS, &CONSTANT_ARITHMETIC].iter().any(|words| words.contains(&word))
        || word.starts_with("f0x")
}

impl<'a> Reader<'a> {
    /// A type, and a value of it.
    pub(super) fn typed(&mut self) -> Result<Typed> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A type and a value, with the flags that stand before them.
    pub(super) fn flagged(&mut self) -> Result<(Modifiers<'a>, Typed)> {
        let (modifiers, ty) = self.types.modified(&mut self.cursor)?;
        Ok((modifiers, self.value(ty)?))
    }

    /// A comma, a type and a value.
    pub(super) fn and_typed(&mut self) -> Result<Typed> {
        self.cursor.expect(",")?;
        self.typed()
    }

    pub(super) fn value(&mut self, ty: Ty) -> Result<Typed> {
        self.cursor.enter()?;
        let token = self.cursor.peek();
        let value = self.value_inside(ty, token)?;
        self.cursor.leave();
        if value.ty != ty {
            return Err(
                token.error(format!("`{}` has another type than the one written before it", token.text))
            );
        }
        Ok(value)
    }

    fn value_inside(&mut self, ty: Ty, token: &'a Token<'a>) -> Result<Typed> {
        let (start, leaves) = (self.cursor, self.types.leaves(ty, token)?);
        self.cursor.next();
        let parts: Parts = match (token.kind, token.text, &self.types[ty].shape) {
            (Kind::Local, ..) => return self.named(token),
            (Kind::Global, ..) => return self.global(token),
            (Kind::Word, "undef" | "poison", _) => {
                leaves.iter().map(|leaf| self.b.undefined(leaf.ir())).collect()
            }
            (Kind::Word, "zeroinitializer", _) | (Kind::Word, "null", Shape::Scalar(Scalar::Pointer(..))) => {
                leaves.iter().map(|&leaf| self.b.int(leaf.ir(), zero(leaf, self.types.dialect))).collect()
            }
            (Kind::Word, "true" | "false", Shape::Scalar(Scalar::Int(1))) => {
                smallvec![self.b.bool(token.text == "true")]
            }
            (Kind::Number | Kind::Word, text, &Shape::Scalar(scalar))
                if let Some(bits) = literal(text, scalar) =>
            {
                smallvec![self.b.int(scalar.ir(), bits)]
            }
            (Kind::Number, text, Shape::Wide(_))
                if let Some(limbs) = super::wide::literal(text, leaves.len()) =>
            {
                limbs.into_iter().map(|limb| self.b.u32(limb)).collect()
            }
            (Kind::Word, "c", Shape::Array(..)) => {
                let bytes = self.cursor.take(Kind::Text, "a string")?.bytes();
                self.ensure(leaves == vec![Scalar::Int(8); bytes.len()], "the string does not fit its type")?;
                bytes.into_iter().map(|byte| self.b.int(Scalar::Int(8).ir(), byte.into())).collect()
            }
            (Kind::Word, "splat", &Shape::Vector(count, scalar)) => {
                let element = self.parenthesised(Self::typed)?;
                self.ensure(
                    self.types[element.ty].shape == Shape::Scalar(scalar),
                    "the element does not fit its vector",
                )?;
                smallvec![element.parts[0]; count as usize]
            }
            (Kind::Word, word, _) if starts_value(word) && word != "asm" => return self.expression(word),
            (
                Kind::Punctuation,
                "<" | "[" | "{",
                Shape::Vector(..) | Shape::Array(..) | Shape::Struct { .. },
            ) => {
                self.cursor = start;
                let mut parts = Parts::new();
                self.elements(ty, |reader, member, _| {
                    reader.value(member).map(|value| parts.extend(value.parts))
                })?;
                parts
            }
            _ => return Err(start.expected("a value of this type")),
        };
        Ok(Typed { ty, parts })
    }

    /// Goes through the brackets of an aggregate or vector, and has `read` take each value, given its type and offset.
    pub(super) fn elements(
        &mut self,
        ty: Ty,
        mut read: impl FnMut(&mut Self, Ty, u32) -> Result<()>,
    ) -> Result<()> {
        let (brackets, count, element): (&[_], _, _) = match self.types[ty].shape {
            Shape::Vector(count, scalar) => (&[("<", ">")], count, Some(self.types.scalar(scalar))),
            Shape::Array(count, _) => (&[("[", "]")], count, None),
            Shape::Struct { ref fields, packed: false } => (&[("{", "}")], fields.len() as u32, None),
            Shape::Struct { ref fields, packed: true } => {
                (&[("<", ">"), ("{", "}")], fields.len() as u32, None)
            }
            _ => return Err(self.cursor.expected("a scalar")),
        };
        brackets.iter().try_for_each(|(open, _)| self.cursor.expect(open))?;
        for index in 0..count {
            if index > 0 {
                self.cursor.expect(",")?;
            }
            let member = self.types.member(ty, index).map(|member| (member.ty, member.offset));
            let (expected, offset) =
                member.or(element.map(|element| (element, 0))).expect("the index is in range");
            let token = self.cursor.peek();
            if self.ty()? != expected {
                return Err(token.error("this element has another type than its place"));
            }
            read(self, expected, offset)?;
        }
        brackets.iter().rev().try_for_each(|(_, close)| self.cursor.expect(close))
    }

    fn expression(&mut self, opcode: &str) -> Result<Typed> {
        let flags = self.cursor.flags();
        self.cursor.expect("(")?;
        let value = match opcode {
            "getelementptr" => self.element_pointer()?,
            _ if CASTS.contains(&opcode) => self.cast(opcode)?,
            _ => {
                let operands = [self.typed()?, self.and_typed()?];
                self.integer_binary(opcode, flags, &operands[0], &operands[1])?
            }
        };
        self.cursor.expect(")")?;
        Ok(value)
    }

    fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.cursor.expect("(")?;
        let inside = read(self)?;
        self.cursor.expect(")").map(|()| inside)
    }
}

/// On `amdgcn`, `null` is address 0 in every space, even where that is a real place.
fn zero(scalar: Scalar, dialect: Dialect) -> u64 {
    match (scalar, dialect) {
        (Scalar::Pointer(space, _), Dialect::Spir) => space.null(),
        _ => 0,
    }
}

fn literal(text: &str, scalar: Scalar) -> Option<u64> {
    let hex = |prefix: &str| u64::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    match scalar {
        Scalar::Int(bits) => Some(text.parse::<i128>().ok()? as u64 & mask(bits)),
        Scalar::Pointer(..) => None,
        Scalar::Float(format) => {
            let own = match format {
                Format::F16 => hex("0xH"),
                Format::BF16 => hex("0xR"),
                _ => None,
            };
            // Any other literal is written as a double.
            let spelt = text.trim_start_matches('+').replace("qnan", "nan");
            let double = || hex("0x").or_else(|| spelt.parse::<f64>().ok().map(f64::to_bits));
            own.or(hex("f0x")).or_else(|| Some(narrowed_literal(double()?, format)))
        }
    }
}

/// A NaN keeps its payload, and stays signalling if it is.
fn narrowed_literal(double: u64, format: Format) -> u64 {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    match format {
        Format::F64 => double,
        Format::F32 if f64::from_bits(double).is_nan() => {
            (double >> 32 & 1 << 31)
                | u64::from(f32::INFINITY.to_bits())
                | (double >> DROPPED_BITS & mask(f32::MANTISSA_DIGITS - 1))
        }
        _ => Conversion::new(Format::F64.into(), format.into()).apply(double),
    }
}
