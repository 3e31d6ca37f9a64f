// Each work-item takes its own number of trips. In the twin, a whole group takes the same number.
// run: --global 256 --arg out:f32:256

@group(0) @binding(0) var<storage, read_write> data: array<f32>;

@compute @workgroup_size(64)
fn flawed(@builtin(global_invocation_id) id: vec3u) {
    var x = data[id.x];
    for (var trip = 0u; trip < id.x % 16 * 8; trip++) { // finds: divergent_loop
        x = x * x + 0.25;
    }
    data[id.x] = x;
}

@compute @workgroup_size(64)
fn mended(@builtin(global_invocation_id) id: vec3u) {
    var x = data[id.x];
    for (var trip = 0u; trip < id.x / 64 * 40; trip++) {
        x = x * x + 0.25;
    }
    data[id.x] = x;
}
