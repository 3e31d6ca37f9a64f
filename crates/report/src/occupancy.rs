//! How many subgroups one core keeps in flight, and what stops it from keeping more.

use crate::model::{Limit, Occupancy};

/// A core's resources, as one kernel meets them.
pub struct Core {
    /// What the vendor calls a core, a subgroup, and the part of a core that runs one.
    pub words: [&'static str; 3],
    pub units: u32,
    /// Subgroups on each unit: at most, and as the kernel's registers and scalar registers allow.
    pub most: u32,
    pub by_registers: u32,
    pub by_scalar_registers: u32,
    pub shared_bytes: u32,
    /// What a group gets that asks for so many bytes.
    pub granted_shared_bytes: fn(u32) -> u32,
    /// The most groups that have more than one subgroup.
    pub barriers: u32,
}

pub struct Demand {
    pub simd: u32,
    pub registers: u32,
    pub group_size: u32,
    pub shared_bytes: u32,
}

pub fn occupancy(core: &Core, demand: &Demand) -> Occupancy {
    let [name, subgroup, unit] = core.words;
    let Demand { simd, registers, group_size, shared_bytes } = *demand;
    let per_group = group_size.div_ceil(simd.max(1)).max(1);
    let in_groups = |each_unit: u32| each_unit * core.units / per_group;
    let granted = (core.granted_shared_bytes)(shared_bytes);
    let barriers = if per_group > 1 { core.barriers } else { u32::MAX };
    let limits = [
        (Limit::GroupSize, in_groups(core.most).min(barriers)),
        (Limit::Registers, in_groups(core.by_registers)),
        (Limit::ScalarRegisters, in_groups(core.by_scalar_registers)),
        (Limit::SharedMemory, core.shared_bytes.checked_div(granted).unwrap_or(u32::MAX)),
    ];
    let (limit, groups) = limits.into_iter().min_by_key(|&(_, groups)| groups).expect("there are limits");
    let (subgroups, max_subgroups) = (groups * per_group, core.most * core.units);
    let limited_by = (subgroups < max_subgroups).then_some(limit);
    let reason = match limited_by {
        None => format!(
            "Nothing limits it: groups of {group_size} fill all {max_subgroups} {subgroup}s of {name}."
        ),
        Some(Limit::Registers) => format!(
            "Registers limit it: with {registers} each, {} of {} {subgroup}s fit on {unit}.",
            core.by_registers, core.most
        ),
        Some(Limit::ScalarRegisters) => format!(
            "Scalar registers limit it: {} of {} {subgroup}s fit on {unit}.",
            core.by_scalar_registers, core.most
        ),
        Some(Limit::SharedMemory) => format!(
            "Shared memory limits it: a group of {group_size} takes {granted} bytes, so {name} has room for {groups}."
        ),
        Some(Limit::GroupSize) => format!(
            "The group size limits it: {name} has room for {groups} groups of {group_size}, at {per_group} {subgroup}s each."
        ),
    };
    Occupancy { subgroups, max_subgroups, group_size, limited_by, reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_is_named() {
        let limit = |by_registers, group_size, shared_bytes| {
            let core = Core {
                words: [""; 3],
                units: 4,
                most: 10,
                by_registers,
                by_scalar_registers: 10,
                shared_bytes: 64 << 10,
                granted_shared_bytes: |bytes| bytes,
                barriers: 16,
            };
            let found = occupancy(&core, &Demand { simd: 64, registers: 0, group_size, shared_bytes });
            (found.subgroups, found.limited_by)
        };
        assert_eq!(limit(10, 256, 0), (40, None));
        assert_eq!(limit(10, 64, 0), (40, None));
        assert_eq!(limit(10, 128, 0), (32, Some(Limit::GroupSize)));
        assert_eq!(limit(3, 256, 16 << 10), (12, Some(Limit::Registers)));
        assert_eq!(limit(3, 256, 32 << 10), (8, Some(Limit::SharedMemory)));
    }
}
