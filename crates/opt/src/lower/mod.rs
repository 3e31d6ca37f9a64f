//! The passes that fit a kernel to a [`Target`](crate::Target).

pub mod atomics;
pub mod fuse;
pub mod layout;
pub mod legalise;
pub mod memory;
pub mod pair_halves;

pub use legalise::halves;
