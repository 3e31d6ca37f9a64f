//! What each fuzz target does with its bytes. A panic is a finding. See `docs/fuzzing.md`.

#![cfg(feature = "checkout")]

mod launch;
pub mod machine_code;
mod scripts;
mod sources;

pub use machine_code::{assembly, container, emulator};
pub use scripts::amber;
pub use sources::{ir, llvm, spirv, spirv_assembly};

/// Any refusal is fine, except one that blames Treepie.
fn accept<T>(result: treepie::Result<T>) -> Option<T> {
    result.inspect_err(|error| assert_ne!(error.kind(), treepie::ErrorKind::Internal, "{error}")).ok()
}

/// A few bytes can ask for many megabytes of zeros, and printing those would only cost time.
fn is_small(program: &treepie::Program) -> bool {
    program.binary().len() as u64 + program.data_bytes() < 1 << 20
}
