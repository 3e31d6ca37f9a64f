//! What Treepie's back ends share. Internal to Treepie: use the `treepie` crate.
//!
//! A [`Program`] is machine code in SSA. Each [`Value`] takes one register of its [`File`]; a wider thing is a
//! vector [`Operand`], whose parts the allocator puts side by side. Register pressure is therefore a count.
//!
//! There are two graphs over the blocks ([`Cfg`]). The logical one has the paths of one lane, and governs the files
//! that are written under the lane mask. The physical one has the paths of the whole thread, and governs the rest.
//!
//! A back end implements [`Machine`] for its instructions and [`Selector`] for choosing them, and then runs:
//!
//! | Step | Guarantees |
//! |---|---|
//! | [`select`] | blocks in source order, no critical logical edge, split phis |
//! | [`remove_dead_code`] | no unused phi or preload |
//! | [`isolate_vectors`] | no value is wanted in two registers at once |
//! | [`schedule_for_pressure`] | no more demand than before |
//! | [`Pressure::new`] | the demand, from which the back end chooses its limits |
//! | [`schedule_for_latency`] | demand that was within the limits stays so |
//! | [`spill`] | demand within the limits |
//! | [`allocate`] | a register for every operand; it cannot fail |
//! | [`Layout::new`] | the jumps to emit, and where lanes meet |
//!
//! [`validate`] holds after each step, and [`check_allocation`] after the last but one.

mod allocate;
mod cfg;
mod check;
mod dead_code;
mod dominators;
mod error;
mod halves;
mod isolate;
mod layout;
mod liveness;
mod operand;
mod pressure;
mod program;
mod schedule;
mod select;
mod spill;
mod text;
mod trace;
mod validate;
mod value;

pub use allocate::allocate;
pub use cfg::{Cfg, Graph, Loop};
pub use check::check_allocation;
pub use dead_code::remove_dead_code;
pub use error::Error;
pub use halves::{Join, low_half_of, possible_joins, same_low_half};
pub use isolate::isolate_vectors;
pub use layout::{Jump, Layout};
pub use liveness::Liveness;
pub use operand::{Constraint, Operand, Reg, Shape};
pub use pressure::Pressure;
pub use program::{Block, Effects, Inst, Machine, Op, Program};
pub use schedule::{schedule_for_latency, schedule_for_pressure};
pub use select::{Selector, select};
pub use spill::spill;
pub use text::{ParseError, parse};
pub use trace::{Role, Trace, Tracer};
pub use validate::{Failure, Invalid, validate};
pub use value::{Counts, File, Parts, Value, Values};
