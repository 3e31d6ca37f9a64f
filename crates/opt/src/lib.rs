//! Treepie's optimiser, and the lowering that all back ends share. Internal to Treepie: use the `treepie` crate.

mod analysis;
mod error;
mod pipeline;
mod target;

pub use analysis::divergence::Divergence;
pub use error::Error;
pub use pipeline::{Lowered, Optimiser, Options, lower, optimise, pass_names, run_passes};
pub use target::Target;
