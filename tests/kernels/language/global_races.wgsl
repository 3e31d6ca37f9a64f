// Races in global memory are found on request, and what is ordered is not mistaken for one.
//
// targets: bmg gfx900
//
// run: -k lost_update --global 256 --check-global-races --arg out:u32:1
// error: data race at offset 0 of `data`: nothing orders this read and the write by
//
// run: -k neighbours --global 128 --check-global-races --arg out:u32:129
// error: and the write by another subgroup
//
// run: -k after_a_barrier --global 256 --check-global-races --arg out:u32:1
// error: and the write by work-group (0, 0, 0)
//
// run: -k after_a_barrier --global 128 --check-global-races --arg out:u32:1
// expect: 8
//
// run: -k same_value --global 256 --check-global-races --arg out:u32:1
// expect: 1
//
// run: -k last_group --global 3 --check-global-races --arg out:u32:4 --arg out:u32:1
// expect: 1 2 3 6
// expect: 3

@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> finished: atomic<u32>;

@compute @workgroup_size(128)
fn lost_update() {
    data[0] += 1;
}

@compute @workgroup_size(128)
fn neighbours(@builtin(local_invocation_index) item: u32) {
    data[item + 1] = data[item] + 1;
}

@compute @workgroup_size(128)
fn after_a_barrier(@builtin(local_invocation_index) item: u32) {
    if item == 127 { data[0] = 7; }
    storageBarrier();
    if item == 0 { data[0] += 1; }
}

@compute @workgroup_size(128)
fn same_value() {
    data[0] = 1;
}

@compute @workgroup_size(1)
fn last_group(@builtin(workgroup_id) group: vec3<u32>) {
    data[group.x] = group.x + 1;
    storageBarrier();
    if atomicAdd(&finished, 1) == 2 { data[3] = data[0] + data[1] + data[2]; }
}
