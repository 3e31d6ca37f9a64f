// The subgroup extension, in one subgroup of which lane 0 stands aside.
//
// run: --global 4 --arg out:u32:4
// expect: 0 161 62 63

enable subgroups;
requires subgroup_id;

@group(0) @binding(0) var<storage, read_write> result: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) subgroup: u32) {
    if lane != 0 {
        result[lane] = 100 * u32(subgroupElect()) + 10 * subgroupAdd(lane) + lane + subgroup;
    }
}
