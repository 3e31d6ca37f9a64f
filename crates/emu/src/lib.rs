//! Executes GPU binaries on the host. Internal to Treepie: use the `treepie` crate.
//!
//! [`Program::load`] reads a container and places its data in a [`Memory`]. Each of its [`Kernel`]s
//! can then be launched. A machine is a module behind a cargo feature, with one entry in `MACHINES`.

#[cfg(feature = "gcn")]
mod gcn;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod host;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod port;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod profile;
mod program;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod races;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod rounding;
#[cfg(any(feature = "gcn", feature = "xe"))]
mod transitions;
#[cfg(feature = "xe")]
mod xe;

pub use program::{Kernel, LoadError, Program};

use treepie_launch::Memory;

/// Loads a container, given its bytes.
type Loader = fn(&[u8], &mut Memory) -> Result<Program, LoadError>;

/// The loader for each value of the ELF header's machine field.
const MACHINES: &[(u16, Loader)] = &[
    #[cfg(feature = "xe")]
    (205, xe::load),
    #[cfg(feature = "gcn")]
    (treepie_gcn_isa::object::ELF_MACHINE, gcn::load),
];
