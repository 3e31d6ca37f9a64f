//! The Xe2 machine: runs the bytes of a zebin.
//!
//! `load` lays out code and data. `dispatch` builds what a thread starts with, as Intel's runtime
//! does, and `group` takes the threads of a work-group in turns. A thread runs `block`s, which are
//! decoded when first reached. `scoreboard` checks a block's waits and estimates its cycles.
//!
//! `alu` defines every arithmetic instruction, a lane at a time. `vector` runs the common ones on
//! whole registers instead, and is tested against that definition.

mod alu;
mod block;
mod dispatch;
mod flow;
mod group;
mod load;
mod message;
mod registers;
mod scoreboard;
mod thread;
mod vector;

pub(crate) use load::load;

use treepie_launch::FaultKind;

/// A fault whose instruction is yet to be filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Stop {
    kind: FaultKind,
    /// The lane to blame, counted from the instruction's first.
    lane: Option<u32>,
}

type Outcome<T = ()> = Result<T, Box<Stop>>;

impl From<FaultKind> for Box<Stop> {
    #[cold]
    fn from(kind: FaultKind) -> Self {
        Box::new(Stop { kind, lane: None })
    }
}

#[cold]
fn blame(lane: u32, kind: FaultKind) -> Box<Stop> {
    Box::new(Stop { kind, lane: Some(lane) })
}

#[cold]
fn illegal<T>(why: impl Into<String>) -> Outcome<T> {
    Err(FaultKind::Illegal(why.into()).into())
}

#[cold]
fn unmodelled<T>(what: impl Into<String>) -> Outcome<T> {
    Err(FaultKind::Unmodelled(what.into()).into())
}

/// The most lanes that a thread has.
const LANES: usize = 32;

/// The mask of the first `count` lanes.
#[inline]
fn first_lanes(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// The lanes of a mask, in rising order.
#[inline]
fn each_lane(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lane
    })
}
