//! Operands: named values, literals, aggregates and constant expressions.

use smallvec::smallvec;
use treepie_ir::{Conversion, Format, mask, sign_extend};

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
/// LLVM 16 still has all of these in constants.
const CONSTANT_ARITHMETIC: [&str; 11] =
    ["add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "select"];

pub(super) fn starts_value(word: &str) -> bool {
    let literals =
        ["true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "c", "getelementptr", "asm"];
    [&literals[..], &CASTS, &CONSTANT_ARITHMETIC].iter().any(|words| words.contains(&word))
        || ["f0x", "u0x", "s0x"].iter().any(|prefix| word.starts_with(prefix))
}

impl<'a> Reader<'a> {
    /// A type, and a value of it.
    pub(super) fn typed(&mut self) -> Result<Typed> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A type, with the flags that stand before it. They must be among `allowed`.
    pub(super) fn flagged_type(&mut self, allowed: &[&[&str]]) -> Result<(Modifiers<'a>, Ty)> {
        let (modifiers, ty) = self.types.modified(&mut self.cursor)?;
        modifiers.allow(allowed)?;
        self.ensure(self.types[ty].shape != Shape::Void, "`void` is only for results")?;
        Ok((modifiers, ty))
    }

    /// The same, and then a value.
    pub(super) fn flagged(&mut self, allowed: &[&[&str]]) -> Result<(Modifiers<'a>, Typed)> {
        let (modifiers, ty) = self.flagged_type(allowed)?;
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
            return Err(token
                .error(format!("`{}` has another type than the one written before it", token.spelling())));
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
            (Kind::Number, text, &Shape::Scalar(Scalar::Float(format))) if text.ends_with("nan") => {
                let payload = self
                    .cursor
                    .peek()
                    .is("(")
                    .then(|| self.parenthesised(|this| Ok(this.cursor.next().text)));
                let bits = nan(text, payload.transpose()?, format)
                    .ok_or_else(|| token.error("this is no NaN of its type"))?;
                smallvec![self.b.int(leaves[0].ir(), bits)]
            }
            (Kind::Number | Kind::Word, text, &Shape::Scalar(scalar))
                if let Some(bits) = literal(text, scalar) =>
            {
                smallvec![self.b.int(scalar.ir(), bits)]
            }
            (Kind::Number, text, Shape::Wide(_))
                if let Some(limbs) = super::wide::literal(text, leaves.len()) =>
            {
                let limbs = limbs.into_iter().map(|limb| self.b.u32(limb)).collect();
                self.fitted(limbs, ty).parts
            }
            (Kind::Word, "c", Shape::Array(..)) => {
                let bytes = self.cursor.take(Kind::Text, "a string")?.bytes();
                self.ensure(leaves == vec![Scalar::Int(8); bytes.len()], "the string does not fit its type")?;
                bytes.into_iter().map(|byte| self.b.int(Scalar::Int(8).ir(), byte.into())).collect()
            }
            (Kind::Word, "splat", &(Shape::Vector(count, _) | Shape::Wides(count, _))) => {
                let element = self.parenthesised(Self::typed)?;
                let fits = self.types.vector(ty) == Some((count, element.ty));
                self.ensure(fits, "the element does not fit its vector")?;
                element.parts.repeat(count as usize).into()
            }
            (Kind::Word, word, _) if starts_value(word) && word != "asm" => return self.expression(word),
            (
                Kind::Punctuation,
                "<" | "[" | "{",
                Shape::Vector(..) | Shape::Wides(..) | Shape::Array(..) | Shape::Struct { .. },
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
            Shape::Wides(count, _) => (&[("<", ">")], count, None),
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
            "select" => self.select()?,
            "icmp" => {
                let [a, b] = [self.typed()?, self.and_typed()?];
                let parts = self.integer_comparison(flags.words().next_back().unwrap_or_default(), &a, &b)?;
                Typed { ty: self.types.shaped_like(a.ty, Scalar::Int(1)), parts }
            }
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
        Scalar::Int(bits) => {
            let decimal = || text.parse::<i128>().ok().map(|number| number as u64);
            let signed = || hex("s0x").map(|number| sign_extend(number, number.max(1).ilog2() + 1) as u64);
            Some(decimal().or(hex("u0x")).or_else(signed)? & mask(bits))
        }
        Scalar::Pointer(..) => None,
        Scalar::Float(format) => {
            let own = match format {
                Format::F16 => hex("0xH"),
                Format::BF16 => hex("0xR"),
                _ => None,
            };
            // Any other literal is written as a double.
            let decimal =
                || text.parse().ok().filter(|_| text.contains('.') || matches!(text, "+inf" | "-inf"));
            let double = || hex("0x").or_else(|| decimal().or_else(|| hex_float(text)).map(f64::to_bits));
            let bits = own.or(hex("f0x")).or_else(|| Some(narrowed_literal(double()?, format)));
            bits.filter(|&bits| bits <= mask(format.bits()))
        }
    }
}

/// Such as `-0x1.8p+3`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, power) = text.trim_start_matches(['+', '-']).strip_prefix("0x")?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.')?;
    let significand = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    let power = i32::from(power.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    // Half of the power at a time, since the whole may lie beyond a double's range.
    let magnitude = significand * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// `+qnan`, `-nan(0x1)` or `+snan(0x1)`.
fn nan(text: &str, payload: Option<&str>, format: Format) -> Option<u64> {
    let quiet = 1 << (format.mantissa_bits() - 1);
    let payload =
        payload.map_or(Some(0), |digits| u64::from_str_radix(digits.strip_prefix("0x")?, 16).ok())?;
    let sign = if text.starts_with('-') { format.sign_mask() } else { 0 };
    let bits = sign | format.exponent_mask() | payload | if text.ends_with("snan") { 0 } else { quiet };
    (payload < 2 * quiet && format.is_nan(bits)).then_some(bits)
}

/// A NaN keeps its payload, and stays signalling if it is.
fn narrowed_literal(double: u64, format: Format) -> u64 {
    match format {
        Format::F64 => double,
        _ if f64::from_bits(double).is_nan() => {
            let payload = (double & mask(Format::F64.mantissa_bits()))
                >> (Format::F64.mantissa_bits() - format.mantissa_bits());
            double >> (64 - format.bits()) & format.sign_mask() | format.exponent_mask() | payload.max(1)
        }
        _ => Conversion::new(Format::F64.into(), format.into()).apply(double),
    }
}
