//! The builtin functions of OpenCL and GLSL. [`table`] lists them, and [`Library::emit`] builds one.

mod circular;
mod classify;
#[rustfmt::skip]
mod coefficients;
mod common;
mod control;
mod exp;
pub(crate) mod expr;
mod geometric;
mod hyperbolic;
mod integer;
mod inverse;
mod library;
mod log;
mod operand;
mod packing;
mod pair;
mod power;
mod remainder;
mod series;
mod special;
mod table;

pub use coefficients::TWO_OVER_PI;
pub use library::{Library, Precision};
pub use operand::OperandError;
pub use table::Builtin;
