//! What every way of running a kernel has in common. Internal to Treepie: use the `treepie` crate.
//!
//! A caller fills a [`Memory`], describes a [`Launch`] and hands both to a machine. The machine
//! checks the launch against the kernel's [`Signature`], gives [`run_groups`] a [`GroupRunner`],
//! and returns [`Counters`] or a [`Fault`].

mod buffer;
mod fault;
mod grid;
mod launch;
pub mod limits;
mod lines;
mod loan;
mod memory;
pub mod printf;
mod profile;
mod run;
mod shared;
mod signature;
pub mod text;

pub use buffer::Buffer;
pub use fault::{Access, Fault, FaultKind, NearBuffer, SourceLine, Space};
pub use grid::{Grid, Group};
pub use launch::{Argument, Launch, LaunchError, Limits, Options, SharedLayout};
pub use lines::{LineRow, LineTable};
pub use loan::Loan;
pub use memory::{Memory, MemoryError};
pub use profile::{Cost, InstructionProfile, Profile};
pub use run::{Counters, GroupRunner, Progress, run_groups};
pub use shared::SharedMemory;
pub use signature::{Binding, Parameter, ParameterKind, Signature};
