//! Facts about a function, each in a side table.

pub mod alias;
pub mod divergence;
pub mod pressure;
pub mod ranges;
pub mod sites;
pub mod unit;
