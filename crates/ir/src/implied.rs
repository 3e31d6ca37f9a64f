//! The types that an instruction's attribute fixes, beyond what the opcode table says.

use crate::{Attr, Function, Global, Number, Op, Properties, Slot, Space, Type};

/// The scalar that holds a number.
pub(crate) fn holder(number: Number) -> Type {
    Type::scalar(number.bits().next_power_of_two().max(8))
}

impl Op {
    /// The slot of an operand, if the opcode takes that many.
    pub(crate) fn input(self, at: usize) -> Option<Slot> {
        let inputs = self.info().inputs;
        let repeated = inputs.last().filter(|_| self.is(Properties::VARIADIC));
        inputs.get(at).or(repeated).map(|&(_, slot)| slot)
    }

    /// The type of each component of the first operand.
    pub(crate) fn first_input_type(self, attr: Attr) -> Option<Type> {
        match attr {
            Attr::Conversion(conversion) => Some(holder(conversion.from)),
            Attr::Access(access) | Attr::Atomic(_, access) => Some(access.space.address_type()),
            Attr::Space(space) if self == Op::ToGeneric => Some(space.address_type()),
            _ => None,
        }
    }

    /// The type of the result, or for a conversion of each of its components.
    pub(crate) fn output_type(self, attr: Attr, function: &Function, globals: &[Global]) -> Option<Type> {
        match (self, attr) {
            (_, Attr::Conversion(conversion)) => Some(holder(conversion.to)),
            (_, Attr::System(value, _)) => Some(value.ty()),
            (_, Attr::Global(global)) => Some(globals.get(global.index())?.space.address_type()),
            (_, Attr::Variable(_)) => Some(Space::Private.address_type()),
            (Op::Get, Attr::Local(local)) => function.locals.get(local.index()).copied(),
            (Op::ToGeneric, _) => Some(Space::Generic.address_type()),
            (Op::FromGeneric, Attr::Space(space)) => Some(space.address_type()),
            _ => None,
        }
    }
}
