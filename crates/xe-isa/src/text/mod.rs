//! Assembly in the syntax of Intel's `iga64`, with a zebin's metadata as directives.

mod assemble;
mod bfn;
mod comment;
mod cursor;
mod disassemble;
mod float;
mod parse;
pub(crate) mod print;

pub use assemble::{assemble, assemble_code, assemble_with_lines};
pub use disassemble::{disassemble, disassemble_code};
