//! Buffers, arrays and variables.

use treepie_ir::{
    self as ir, Access, Address, Flags, Global, GlobalId, LocalId, Op, Order, Space, VariableId,
};
use treepie_launch::ParameterKind;

use super::state::{Checked, State};
use super::value::Given;
use super::{Builder, Combine, Operand, Type, Value};

/// What the widest vector access of a target may ask of an array that we place.
const ALIGNMENT: u32 = 16;

/// Elements of one type in memory: a buffer, a table, or a shared or private array.
///
/// An index counts elements. One of 32 bits or fewer must stay within the first 4 GiB; one of 64 bits
/// reaches all of a buffer. The emulator faults on an access outside a buffer.
///
/// ```
/// # use treepie::ir::{Builder, Type};
/// let b = Builder::new("reverse");
/// b.require_local_size([64, 1, 1]);
/// let (data, tile) = (b.buffer("data", Type::F16), b.shared(Type::F16, 64));
/// tile.store(b.local_id(0), data.load(b.global_id(0)));
/// b.barrier();
/// data.store(b.global_id(0), tile.load(63 - b.local_id(0)));
/// # b.finish().unwrap();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Array<'b> {
    builder: &'b Builder,
    element: Type,
    root: Root,
}

/// Each access makes the address anew, so that an array may be declared anywhere.
#[derive(Clone, Copy, Debug)]
enum Root {
    Buffer { parameter: u32, read_only: bool },
    Global(GlobalId, Space),
    Private(VariableId),
}

/// A work-item's own value that can change, and so carries results round a loop and out of a branch.
///
/// ```
/// # use treepie::ir::{Builder, Type};
/// let b = Builder::new("total");
/// let (data, count) = (b.buffer("data", Type::F32), b.argument("count", Type::U32));
/// let sum = b.variable(Type::F32, 0.0);
/// b.for_range(0, count, |i| sum.set(sum.get() + data.load(i)));
/// data.store(0, sum.get());
/// # b.finish().unwrap();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Variable<'b> {
    builder: &'b Builder,
    ty: Type,
    local: LocalId,
}

fn array_bytes(element: Type, length: usize) -> Checked<u32> {
    let bytes =
        length.checked_mul(element.stored_bytes()? as usize).and_then(|bytes| i32::try_from(bytes).ok());
    bytes
        .map(i32::cast_unsigned)
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| format!("an array cannot have {length} elements"))
}

impl State {
    fn add_global(&mut self, space: Space, size: u32, data: Vec<u8>) -> Root {
        let name = format!("{}{}", space.name(), self.module.globals.len());
        let global = Global { name, space, size, align: ALIGNMENT, data, pointers: Vec::new() };
        Root::Global(self.module.add_global(global), space)
    }
}

impl Builder {
    /// Declares a parameter that is a buffer to read and write.
    #[track_caller]
    pub fn buffer(&self, name: &str, element: Type) -> Array<'_> {
        self.buffer_parameter(name, element, false)
    }

    /// Declares a parameter that is a buffer only to read.
    #[track_caller]
    pub fn input(&self, name: &str, element: Type) -> Array<'_> {
        self.buffer_parameter(name, element, true)
    }

    /// An array that a work-group shares. It starts undefined.
    #[track_caller]
    pub fn shared(&self, element: Type, length: usize) -> Array<'_> {
        self.array(element, |state| {
            Ok(state.add_global(Space::Shared, array_bytes(element, length)?, Vec::new()))
        })
    }

    /// An array of each work-item's own. It starts undefined.
    #[track_caller]
    pub fn private(&self, element: Type, length: usize) -> Array<'_> {
        self.array(element, |state| {
            let size = array_bytes(element, length)?;
            Ok(Root::Private(state.b.add_variable(ir::Variable { size, align: element.stored_bytes()? })))
        })
    }

    /// An array of literals that is part of the binary, and can only be read.
    #[track_caller]
    pub fn table<'b>(
        &'b self,
        element: Type,
        literals: impl IntoIterator<Item: Into<Operand<'b>>>,
    ) -> Array<'b> {
        let literals: Vec<Operand> = literals.into_iter().map(Into::into).collect();
        self.array(element, |state| {
            let (size, mut data) = (array_bytes(element, literals.len())?, Vec::new());
            for operand in literals {
                let Given::Literal(literal, _) = operand.0 else {
                    return Err("a table holds only literals".into());
                };
                data.extend(&element.encode(literal)?.to_le_bytes()[..element.stored_bytes()? as usize]);
            }
            Ok(state.add_global(Space::Constant, size, data))
        })
    }

    /// A variable that holds `initial` from here on.
    #[track_caller]
    pub fn variable<'b>(&'b self, ty: Type, initial: impl Into<Operand<'b>>) -> Variable<'b> {
        let local = self.emit(&[], |state| Ok(state.b.add_local(ty.holder()))).unwrap_or_default();
        let variable = Variable { builder: self, ty, local };
        variable.set(initial);
        variable
    }

    #[track_caller]
    fn buffer_parameter(&self, name: &str, element: Type, read_only: bool) -> Array<'_> {
        self.array(element, |state| {
            element.stored_bytes()?;
            let pointer =
                Some(element.opencl_name()).filter(|name| !name.is_empty()).map(|name| format!("{name}*"));
            let kind = ParameterKind::Buffer { constant: false, read_only, binding: None };
            Ok(Root::Buffer { parameter: state.declare(name, pointer.unwrap_or_default(), kind), read_only })
        })
    }

    #[track_caller]
    fn array(&self, element: Type, make: impl FnOnce(&mut State) -> Checked<Root>) -> Array<'_> {
        let root = self.emit(&[], make).unwrap_or(Root::Private(VariableId::default()));
        Array { builder: self, element, root }
    }
}

impl<'b> Array<'b> {
    /// Reads an element.
    #[track_caller]
    pub fn load(self, index: impl Into<Operand<'b>>) -> Value<'b> {
        let index = index.into();
        self.builder.value(&[index], |state| {
            let (at, access) = self.locate(state, index)?;
            Ok((state.b.load(self.element.holder(), at, access), self.element))
        })
    }

    /// Writes an element.
    #[track_caller]
    pub fn store(self, index: impl Into<Operand<'b>>, value: impl Into<Operand<'b>>) {
        let (index, value) = (index.into(), value.into());
        self.builder.emit(&[index, value], |state| {
            let (at, access) = self.locate_writable(state, index)?;
            let value = state.resolve(value, self.element)?;
            state.b.store(at, value, access);
            Ok(())
        });
    }

    /// Combines `value` with an element in one step, and gives the old element. It orders no other access.
    #[track_caller]
    pub fn atomic(
        self,
        how: Combine,
        index: impl Into<Operand<'b>>,
        value: impl Into<Operand<'b>>,
    ) -> Value<'b> {
        let (index, value) = (index.into(), value.into());
        self.builder.value(&[index, value], |state| {
            let (at, access) = self.locate_writable(state, index)?;
            if access.space == Space::Private {
                return Err("a private array has no atomics".into());
            }
            let (op, value) = (how.atomic(self.element)?, state.resolve(value, self.element)?);
            Ok((state.b.atomic(op, at, value, Access { order: Order::Relaxed, ..access }), self.element))
        })
    }

    fn locate_writable(self, state: &mut State, index: Operand) -> Checked<(Address, Access)> {
        match self.root {
            Root::Buffer { read_only: true, .. } | Root::Global(_, Space::Constant) => {
                Err("an input or a table cannot be written".into())
            }
            _ => self.locate(state, index),
        }
    }

    fn locate(self, state: &mut State, index: Operand) -> Checked<(Address, Access)> {
        let ((index, ty), size) = (state.integer(index)?, self.element.stored_bytes()?);
        let b = &mut state.b;
        let (base, space) = match self.root {
            Root::Buffer { parameter, .. } => (b.argument(ir::Type::B64, parameter, 0), Space::Global),
            Root::Global(global, space) => (b.global_address(global, space), space),
            Root::Private(variable) => (b.variable_address(variable), Space::Private),
        };
        let bits = ty.bits().clamp(u32::BITS, space.address_type().bits());
        let index =
            if ty.is_signed() { b.resize_signed(index, bits) } else { b.resize_unsigned(index, bits) };
        let shift = b.u32(size.ilog2());
        let offset = b.flagged(Op::Shl, Flags::NO_UNSIGNED_WRAP, &[index, shift]);
        let at = if bits == u32::BITS {
            Address { base, offset }
        } else {
            let address = b.iadd(base, offset);
            b.address(address)
        };
        Ok((at, Access::new(space, size)))
    }
}

impl<'b> Variable<'b> {
    /// What it holds at this point.
    #[track_caller]
    pub fn get(self) -> Value<'b> {
        self.builder.value(&[], |state| Ok((state.b.get(self.local), self.ty)))
    }

    /// Makes it hold `value`.
    #[track_caller]
    pub fn set(self, value: impl Into<Operand<'b>>) {
        let value = value.into();
        self.builder.emit(&[value], |state| {
            let value = state.resolve(value, self.ty)?;
            state.b.set(self.local, value);
            Ok(())
        });
    }
}
