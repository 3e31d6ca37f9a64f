//! The builtin functions of OpenCL and GLSL. [`table`] lists them, and [`Library::emit`] builds one.

mod classify;
mod common;
mod expr;
mod geometric;
mod integer;
mod library;
mod operand;
mod packing;
mod table;

pub use library::{Library, Precision};
pub use operand::OperandError;
pub use table::Builtin;
