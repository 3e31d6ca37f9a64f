//! The tests of the builtins, as one binary.

mod conversions;
mod expansions;
mod machines;
mod math;
mod printf;
