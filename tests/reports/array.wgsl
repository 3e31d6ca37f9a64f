// Indexes a large private array by data. The twin needs none.

@group(0) @binding(0) var<storage, read_write> data: array<u32>;

@compute @workgroup_size(64)
fn flawed(@builtin(global_invocation_id) id: vec3u) {
    var counts: array<u32, 200>; for (var k = 0u; k < data[0]; k++) { counts[data[k + id.x] % 200]++; } // finds: private_memory
    data[id.x] = counts[7];
}

@compute @workgroup_size(64)
fn mended(@builtin(global_invocation_id) id: vec3u) {
    var count = 0u;
    for (var k = 0u; k < data[0]; k++) {
        count += u32(data[k + id.x] % 200 == 7);
    }
    data[id.x] = count;
}
