//! The gfx900 machine. Its hazard rules are those of the checker, applied to the path that a wave takes.

mod access;
mod dispatch;
mod group;
mod hazards;
mod latency;
mod load;
mod memory;
mod profile;
mod rows;
mod scalar;
mod step;
#[cfg(test)]
mod tests;
mod undefined;
mod vector;
mod wave;

pub use load::load;

use std::ops::{Deref, DerefMut};

use treepie_gcn_isa::WAVE;
use treepie_launch::FaultKind;

/// One vector register. It is aligned, so that no vector of the host straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row([u32; WAVE]);

impl Row {
    const ZERO: Self = Self([0; WAVE]);
}

impl Deref for Row {
    type Target = [u32; WAVE];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A fault, and the lane that it is about if it is about one.
pub struct Stop {
    kind: Box<FaultKind>,
    lane: Option<usize>,
}

impl From<FaultKind> for Stop {
    #[cold]
    fn from(kind: FaultKind) -> Self {
        Self { kind: Box::new(kind), lane: None }
    }
}

impl Stop {
    fn in_lane(lane: usize) -> impl Fn(FaultKind) -> Self {
        move |kind| Self { lane: Some(lane), ..kind.into() }
    }

    fn unmodelled(what: &str) -> Self {
        FaultKind::Unmodelled(what.into()).into()
    }

    fn illegal(why: &str) -> Self {
        FaultKind::Illegal(why.into()).into()
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
