//! What every way of running a kernel has in common. Internal to Treepie: use the `treepie` crate.

mod signature;

pub use signature::{Binding, Parameter, ParameterKind, Signature};
