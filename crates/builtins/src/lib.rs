//! Math and conversions, written once in the IR for every front end, width and target.
//! Internal to Treepie: use the `treepie` crate.

mod convert;
mod expand;
pub mod group;
mod math;
mod printf;

pub use expand::{Machine, expand, expands};
pub use math::{Builtin, Library, OperandError, Precision, TWO_OVER_PI};
pub use printf::{Element, printf, printf_record};
