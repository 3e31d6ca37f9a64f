//! Tests that run whole containers.

#[cfg(feature = "xe")]
mod xe;
