//! Casts, and pointers as numbers.

use treepie_ir::{Attr, Conversion, Number, Op, Space, Type, Value};

use super::arithmetic::FAST_MATH_FLAGS;
use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::types::{Dialect, Scalar, Ty};

impl Reader<'_> {
    pub(super) fn cast(&mut self, opcode: &str) -> Result<Typed> {
        let (modifiers, value) = self.flagged(&[&["nuw", "nsw", "nneg", "nonnull"], &FAST_MATH_FLAGS])?;
        self.set_float_flags(modifiers);
        self.cursor.expect("to")?;
        let ty = self.ty()?;
        if self.is_wide(value.ty) || self.is_wide(ty) {
            return self.wide_cast(opcode, &value, ty);
        }
        let (Some(from), Some(to)) = (self.types.element(value.ty), self.types.element(ty)) else {
            return self.fail("only scalars and vectors can be cast");
        };
        let (from_width, to_width, count) =
            (self.types.width(from), self.types.width(to), self.types.leaves(ty, self.here)?.len());
        self.ensure(
            opcode == "bitcast" || count == value.parts.len(),
            "a cast keeps the number of elements",
        )?;
        self.check_direction(opcode, from_width, to_width)?;
        let parts = match (opcode, from, to) {
            ("bitcast", Scalar::Pointer(..), _) | ("bitcast", _, Scalar::Pointer(..)) if value.ty == ty => {
                value.parts
            }
            ("bitcast", Scalar::Int(_) | Scalar::Float(_), Scalar::Int(_) | Scalar::Float(_)) => {
                self.ensure(
                    value.parts.len() as u32 * from_width == count as u32 * to_width,
                    "a `bitcast` keeps the size",
                )?;
                bits::regrouped(&mut self.b, &value.parts, from_width, to_width, count as u32)
            }
            ("trunc" | "zext" | "sext", Scalar::Int(_), Scalar::Int(_))
            | ("ptrtoint" | "ptrtoaddr", Scalar::Pointer(..), Scalar::Int(_))
            | ("inttoptr", Scalar::Int(_), Scalar::Pointer(..)) => {
                let numbers = self.as_numbers(&value);
                let resized = self
                    .each([&numbers], |b, [x]| bits::resized(b, x, from_width, to_width, opcode == "sext"))?;
                self.numbers_as(to, resized)
            }
            ("addrspacecast", Scalar::Pointer(from, _), Scalar::Pointer(to, _)) => {
                value.parts.iter().map(|&part| self.change_space(part, from, to)).collect::<Result<_>>()?
            }
            ("fptrunc" | "fpext", Scalar::Float(_), Scalar::Float(_))
            | ("fptoui" | "fptosi", Scalar::Float(_), Scalar::Int(_))
            | ("uitofp" | "sitofp", Scalar::Int(_), Scalar::Float(_)) => {
                return self
                    .convert(&value, ty, [opcode == "sitofp", opcode == "fptosi"], |conversion| conversion);
            }
            _ => return self.fail(format!("`{opcode}` does not go between these types")),
        };
        Ok(Typed { ty, parts })
    }

    pub(super) fn check_direction(&self, opcode: &str, from: u32, to: u32) -> Result<()> {
        match opcode {
            "trunc" | "fptrunc" if to >= from => self.fail(format!("`{opcode}` must go to a narrower type")),
            "zext" | "sext" | "fpext" if to <= from => {
                self.fail(format!("`{opcode}` must go to a wider type"))
            }
            _ => Ok(()),
        }
    }

    /// Converts numbers to type `ty`. `signed` tells how to read the integers on each side, and `adjust` changes
    /// what C would do.
    pub(super) fn convert(
        &mut self,
        value: &Typed,
        ty: Ty,
        signed: [bool; 2],
        adjust: impl Fn(Conversion) -> Conversion,
    ) -> Result<Typed> {
        let number = |ty: Ty, signed: bool| match self.types.element(ty) {
            Some(Scalar::Float(format)) => Ok((Number::from(format), None)),
            Some(integer @ Scalar::Int(width)) => {
                let bits = integer.ir().bits().max(8) as u8;
                Ok((if signed { Number::Signed(bits) } else { Number::Unsigned(bits) }, Some(width)))
            }
            _ => self.fail("only numbers can be converted"),
        };
        let ((from, from_width), (to, to_width)) = (number(value.ty, signed[0])?, number(ty, signed[1])?);
        let conversion = adjust(Conversion::new(from, to));
        let parts = self.each([&value.parts], |b, [x]| {
            let x = from_width.map_or(x, |width| bits::extended(b, x, width, signed[0]));
            let converted = match (from_width, to_width) {
                (Some(_), Some(_)) if !conversion.saturate => {
                    bits::resized(b, x, from.bits(), to.bits(), signed[0])
                }
                _ if from == to => x,
                _ => b.convert(conversion, x),
            };
            let Some(width) = to_width else { return converted };
            let clamped = match (conversion.saturate && width < to.bits(), signed[1]) {
                (false, _) => converted,
                (true, false) => b.alu_imm(Op::Umin, converted, treepie_ir::mask(width)),
                (true, true) => {
                    let below = b.alu_imm(Op::Imin, converted, treepie_ir::mask(width) >> 1);
                    b.alu_imm(Op::Imax, below, !(treepie_ir::mask(width) >> 1))
                }
            };
            bits::truncated(b, clamped, width)
        })?;
        Ok(Typed { ty, parts })
    }

    pub(super) fn change_space(&mut self, address: Value, from: Space, to: Space) -> Result<Value> {
        let plain = |space| if space == Space::Constant { Space::Global } else { space };
        Ok(match (plain(from), plain(to)) {
            (from, to) if from == to => address,
            (from, Space::Generic) => self.b.plain(Op::ToGeneric, Type::B64, Attr::Space(from), &[address]),
            (Space::Generic, to) => match self.b.constant(address) {
                Some(0) => self.b.int(to.address_type(), to.null()),
                _ => self.b.plain(Op::FromGeneric, to.address_type(), Attr::Space(to), &[address]),
            },
            _ => {
                return self.fail(format!(
                    "a pointer to {} memory cannot become one to {}",
                    from.name(),
                    to.name()
                ));
            }
        })
    }

    /// The space of a pointer whose number is not its address. SPIR's pointers all have 64 bits and null is 0, which
    /// the generic form provides.
    fn widened_space(&self, scalar: Option<Scalar>) -> Option<Space> {
        match (scalar, self.types.dialect) {
            (Some(Scalar::Pointer(space, _)), Dialect::Spir) if space.address_type() == Type::B32 => {
                Some(space)
            }
            _ => None,
        }
    }

    /// A scalar or vector with its pointers as the numbers that memory and `ptrtoint` see.
    pub(super) fn as_numbers(&mut self, value: &Typed) -> Parts {
        let Some(space) = self.widened_space(self.types.element(value.ty)) else {
            return value.parts.clone();
        };
        let number = |&address: &Value| match self.b.constant(address) {
            Some(bits) if bits == space.null() => self.b.u64(0),
            _ => self.b.plain(Op::ToGeneric, Type::B64, Attr::Space(space), &[address]),
        };
        value.parts.iter().map(number).collect()
    }

    /// Undoes [`Self::as_numbers`].
    pub(super) fn numbers_as(&mut self, scalar: Scalar, numbers: Parts) -> Parts {
        let Some(space) = self.widened_space(Some(scalar)) else { return numbers };
        numbers
            .into_iter()
            .map(|number| self.b.plain(Op::FromGeneric, Type::B32, Attr::Space(space), &[number]))
            .collect()
    }
}
