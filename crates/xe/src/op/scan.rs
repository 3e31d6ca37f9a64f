//! Reductions and scans of dwords across the lanes of a thread.

use treepie_ir::Op;

use super::GRF_DWORDS;
use crate::SUBGROUP_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scan {
    /// An associative opcode of the IR.
    pub op: Op,
    pub reach: Reach,
}

/// Whose values a lane gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Those of all lanes.
    All,
    /// Those of its aligned group of this many lanes.
    Cluster(u8),
    Inclusive,
    Exclusive,
}

impl Scan {
    /// A register of identities, the values, and the values moved along by some lanes.
    pub const MOST_WORK_DWORDS: u32 = GRF_DWORDS + 2 * SUBGROUP_SIZE;

    /// The uniform registers that it works in.
    pub fn work_dwords(self) -> u32 {
        if self.reach == Reach::All { SUBGROUP_SIZE } else { Self::MOST_WORK_DWORDS }
    }
}
