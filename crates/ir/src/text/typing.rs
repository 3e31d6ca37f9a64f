//! The types that text may leave out, because the opcode table and the other operands imply them.

use crate::{Attr, Bits, Class, Format, Op, Slot, Type};

/// What the text states about an instruction.
pub(super) struct Stated<'a> {
    pub op: Op,
    pub attr: Attr,
    pub result: Option<Type>,
    /// The type of each operand, after its swizzle. A constant without a suffix has none.
    pub operands: &'a [Option<Type>],
}

impl Stated<'_> {
    /// The operands with a stated type, and their slots.
    fn typed(&self) -> impl Iterator<Item = (Slot, Type)> {
        self.operands.iter().enumerate().filter_map(|(at, &ty)| self.op.input(at).zip(ty))
    }

    fn common_bits(&self) -> u32 {
        let mut slots = self.op.info().output.zip(self.result).into_iter().chain(self.typed());
        slots.find(|(slot, _)| slot.bits == Bits::Common).map_or(32, |(_, ty)| ty.bits())
    }

    /// The type of a constant without a suffix. Where nothing implies one, it is `b32`.
    pub fn constant(&self, at: usize) -> Type {
        match self.op.input(at).map(|slot| slot.bits) {
            _ if at == 0
                && let Some(ty) = self.op.first_input_type(self.attr) =>
            {
                ty
            }
            Some(Bits::Fixed(bits)) => Type::scalar(bits),
            Some(Bits::Common) => Type::scalar(self.common_bits()),
            Some(Bits::Free) | None => Type::B32,
        }
    }

    /// Whether the instruction reads an operand as an IEEE float.
    pub fn reads_float(&self, at: usize) -> bool {
        match self.attr {
            Attr::Conversion(conversion) => {
                Format::ieee(conversion.from.bits()).is_some_and(|ieee| conversion.from == ieee.into())
            }
            _ => self.op.input(at).is_some_and(|slot| slot.class == Class::Float),
        }
    }

    /// The type of the result, unless only the text can say. `given` is the one that the attribute implies.
    pub fn result(&self, given: Option<Type>) -> Option<Type> {
        let Some(output) = self.op.info().output else { return Some(Type::VOID) };
        let per_component = self.typed().filter(|(slot, _)| slot.components == Some(0));
        let components = per_component.map(|(_, ty)| ty.components()).max().unwrap_or(1);
        self.result.or(match (self.op, given, output.bits) {
            (Op::Load, ..) => None,
            (Op::Vec, ..) => Some(Type::vector(self.common_bits(), self.operands.len() as u32)),
            (_, Some(given), _) => Some(Type::vector(given.bits(), given.components().max(components))),
            (.., Bits::Fixed(bits)) => Some(Type::vector(bits, components)),
            (.., Bits::Common) => Some(Type::vector(self.common_bits(), components)),
            (.., Bits::Free) => None,
        })
    }
}
