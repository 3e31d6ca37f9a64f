// Workgroup memory starts as zeros, and atomics on it and on a buffer add up across groups.
//
// run: --global 128 --arg out:u32:3
// expect: 43 43 42

@group(0) @binding(0) var<storage, read_write> totals: array<atomic<u32>, 3>;
var<workgroup> counts: array<atomic<u32>, 3>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    atomicAdd(&counts[id.x % 3], 1u);
    workgroupBarrier();
    if local < 3 {
        atomicAdd(&totals[local], atomicLoad(&counts[local]));
    }
}
