//! What each machine instruction cost in one launch.

use std::ops::AddAssign;

/// The instructions that ran, in order of function and offset.
///
/// Their executions and cycles add up to the counters of the same launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// One for each instruction that ran.
    pub instructions: Vec<InstructionProfile>,
}

/// One instruction's place and cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstructionProfile {
    /// `None` for the kernel's own code, else the name of the separate code that it called.
    pub function: Option<String>,
    /// The bytes from the start of that code.
    pub offset: u32,
    /// What it cost.
    pub cost: Cost,
}

macro_rules! costs {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// Sums over every execution by every subgroup.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Cost {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl AddAssign for Cost {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

costs! {
    /// Each counts once for its whole subgroup.
    executions,
    /// The lanes that it covers and that have a work-item. A scalar instruction or a branch has none.
    lanes,
    /// Those of them that control flow left active.
    active_lanes,
    /// By the latency model, with the stall before it. A load's latency shows where it is waited for.
    cycles,
    /// The distinct 64-byte lines of global memory that an execution touched.
    cache_lines,
    /// The fewest lines that could have held the distinct bytes that it touched.
    least_cache_lines,
    /// The executions that reached scratch memory, which holds private variables and spills.
    scratch_accesses,
    /// The executions that reached shared memory.
    shared_accesses,
    /// The passes through its banks beyond the fewest that the distinct dwords need.
    bank_conflicts,
    /// The executions that sent some active lanes one way and some another.
    divergent,
}
