//! Turns any control-flow graph into the IR's nested scopes. Internal to Treepie: use the `treepie` crate.
//!
//! A reader describes a function's blocks in a [`Graph`], makes a [`Plan`] of it, and [walks](Plan::walk) the
//! plan. The walk writes every scope and jump, and the reader writes each block's code when asked.
//!
//! Each reachable block is written once, after all that can lead to it within one iteration of its loops. Lanes
//! therefore meet again as early as they can, and what follows a loop stands outside it. Where the source names
//! its merge blocks, the code on the way to one stays inside the construct, as maximal reconvergence asks.
//!
//! Scopes carry no results. A reader passes phis through locals, which it sets at the end of each predecessor, and
//! likewise any value that is used beyond its block's [`Span`].
//!
//! No step recurses. The time is O(n log n), and for an irreducible graph also O(n) per level of nested cycles.

mod graph;
mod irreducible;
mod placement;
mod plan;
mod tree;
mod walk;

pub use graph::{Block, Graph};
pub use plan::{Plan, Span};
pub use walk::Walk;
