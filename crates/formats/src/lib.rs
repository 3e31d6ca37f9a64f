//! The files of tests and data that the command reads. Internal to Treepie: use the `treepie` crate.

pub mod amber;
pub mod data;
pub mod npy;
