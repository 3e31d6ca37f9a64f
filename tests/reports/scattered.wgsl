// Sums the rows of a 64 x 64 matrix. The twin has it by columns.
// run: --global 64 --arg out:f32:4096 --arg out:f32:64

@group(0) @binding(0) var<storage, read> matrix: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

@compute @workgroup_size(64)
fn flawed(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < 64; k++) {
        sum += matrix[id.x * 64 + k]; // finds: scattered_access
    }
    sums[id.x] = sum;
}

@compute @workgroup_size(64)
fn mended(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < 64; k++) {
        sum += matrix[k * 64 + id.x];
    }
    sums[id.x] = sum;
}
