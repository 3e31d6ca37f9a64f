//! What an instruction reads or writes, and where the allocator may put it.

use crate::{File, Value};

/// A register's number in its bank.
pub type Reg = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Null,
    Immediate(u64),
    /// Values with consecutive indices. A scalar is a run of one.
    Run {
        first: Value,
        len: u8,
    },
    /// Any other vector. [`Values`](crate::Values) has the parts.
    Gather {
        file: File,
        start: u32,
        len: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Any,
    /// It starts in this register. A fixed result that nothing uses is a clobber.
    Fixed(u16),
    /// A source that is in the registers of the result with this position.
    Tied(u8),
    /// A result that is written before every source has been read, so it shares no register with them.
    Early,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub shape: Shape,
    /// On a flag or in a bitwise instruction, it inverts.
    pub negate: bool,
    pub abs: bool,
    /// A power of two that divides the first register's number.
    pub align: u8,
    pub constraint: Constraint,
    pub(crate) reg: Option<u16>,
}

impl From<Shape> for Operand {
    #[inline]
    fn from(shape: Shape) -> Self {
        Self { shape, ..Self::NULL }
    }
}

impl From<Value> for Operand {
    #[inline]
    fn from(first: Value) -> Self {
        Shape::Run { first, len: 1 }.into()
    }
}

impl Operand {
    pub const NULL: Self = Self {
        shape: Shape::Null,
        negate: false,
        abs: false,
        align: 1,
        constraint: Constraint::Any,
        reg: None,
    };

    #[inline]
    pub fn immediate(bits: u64) -> Self {
        Shape::Immediate(bits).into()
    }

    #[inline]
    pub fn as_immediate(&self) -> Option<u64> {
        if let Shape::Immediate(bits) = self.shape { Some(bits) } else { None }
    }

    /// The value of a scalar operand.
    #[inline]
    pub fn as_value(&self) -> Option<Value> {
        if let Shape::Run { first, len: 1 } = self.shape { Some(first) } else { None }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.shape == Shape::Null
    }

    /// The number of values, and so of registers.
    #[inline]
    pub fn len(&self) -> usize {
        match self.shape {
            Shape::Run { len, .. } | Shape::Gather { len, .. } => len.into(),
            Shape::Null | Shape::Immediate(_) => 0,
        }
    }

    /// Whether it is null or an immediate.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn file(&self) -> Option<File> {
        match self.shape {
            Shape::Run { first, .. } => Some(first.file()),
            Shape::Gather { file, .. } => Some(file),
            Shape::Null | Shape::Immediate(_) => None,
        }
    }

    /// The first register.
    ///
    /// # Panics
    /// Before allocation, or if the operand names no value.
    #[inline]
    pub fn reg(&self) -> Reg {
        self.reg.expect("the operand has a register").into()
    }

    #[inline]
    pub fn has_modifier(&self) -> bool {
        self.negate || self.abs
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self { negate: !self.negate, ..self }
    }

    #[inline]
    pub fn absolute(self) -> Self {
        Self { negate: false, abs: true, ..self }
    }

    /// The same values, with no modifier or constraint.
    #[inline]
    pub fn bare(self) -> Self {
        self.shape.into()
    }

    #[inline]
    pub fn aligned(self, align: u8) -> Self {
        Self { align, ..self }
    }

    #[inline]
    pub fn constrained(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    #[inline]
    pub(crate) fn placed(self, reg: Reg) -> Self {
        Self { reg: Some(reg as u16), ..self }
    }

    /// Whether some register of its bank would not do.
    #[inline]
    pub(crate) fn needs_window(&self) -> bool {
        self.len() > 1
            || self.len() == 1 && (self.align > 1 || matches!(self.constraint, Constraint::Fixed(_)))
    }
}
