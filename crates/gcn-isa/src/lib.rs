//! AMD GPU instructions as data, with no compiler inside. Internal to Treepie: use the `treepie` crate.
//!
//! An [`Instruction`] encodes, decodes, prints and parses by two tables: the operations and their bit
//! layouts. A [`CodeObject`] is read from and written to ELF, and goes to and from `llvm-mc`'s syntax with
//! [`disassemble`] and [`assemble`]. [`check()`] holds its code to the machine's rules.

pub mod check;
mod chip;
mod codec;
mod instruction;
mod layout;
pub mod object;
mod opcode;
mod operand;
mod table;
mod text;

pub use check::{Violation, check};
pub use chip::{Chip, GFX900, WAVE};
pub use codec::{Placed, decode};
pub use instruction::{Encoding, Field, HardwareBits, Instruction, Modifiers, Slot, Wait, dpp, part, unused};
pub use object::{CodeObject, Function, Kernel};
pub use opcode::{Condition, Flags, Format, Info, Op, Type, Unit};
pub use operand::{Operand, Status, register};
pub use text::{assemble, assemble_with_lines, disassemble};

/// Why bytes or text could not be read, with the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line of assembly, counted from 1.
    pub line: Option<usize>,
    pub message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
