//! Facts about a function, each in a side table.

pub mod divergence;
