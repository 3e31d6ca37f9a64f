//! The reference interpreter: the meaning of a valid [`Module`](crate::Module), in executable form.
//!
//! A [`Program`] runs kernels as the emulator does, and a [`Callable`] runs one function on plain numbers.
//! Arithmetic is the opcode table's own. The lanes of a subgroup run in step, and meet again at each `end`.

mod access;
mod callable;
mod code;
mod lanes;
mod machine;
mod matrix;
mod program;
#[cfg(test)]
mod tests;
mod undefined;

pub use callable::Callable;
pub use program::{Kernel, Program};
