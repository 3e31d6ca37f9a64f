// Neighbours take different arms. In the twin, whole groups do.
// run: --global 256 --arg out:f32:256

@group(0) @binding(0) var<storage, read_write> data: array<f32>;

fn iterate(start: f32, step: f32) -> f32 {
    var x = start;
    for (var trip = 0; trip < 500; trip++) {
        x = x * x + step;
    }
    return x;
}

@compute @workgroup_size(64)
fn flawed(@builtin(global_invocation_id) id: vec3u) {
    var x = data[id.x];
    if id.x % 2 == 0 { // finds: divergent_branch
        x = iterate(x, 0.25);
    } else {
        x = iterate(x, -0.5) + 1;
    }
    data[id.x] = x;
}

@compute @workgroup_size(64)
fn mended(@builtin(global_invocation_id) id: vec3u) {
    var x = data[id.x];
    if id.x / 64 % 2 == 0 {
        x = iterate(x, 0.25);
    } else {
        x = iterate(x, -0.5) + 1;
    }
    data[id.x] = x;
}
