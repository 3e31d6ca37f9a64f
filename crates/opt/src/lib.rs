//! Treepie's optimiser, and the lowering that all back ends share. Internal to Treepie: use the `treepie` crate.
//!
//! `pipeline.rs` lists the passes in order, and `docs/optimiser.md` says what each leaves behind.

mod analysis;
mod bytes;
mod error;
mod lower;
mod optimiser;
mod passes;
mod pipeline;
mod rewriter;
mod skipped;
mod target;

pub use analysis::divergence::Divergence;
pub use error::Error;
pub use optimiser::{Lowered, Optimiser, Options, lower, optimise, pass_names, run_passes};
pub use skipped::Skipped;
pub use target::Target;
