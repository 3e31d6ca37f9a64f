// Holds 320 floats across a barrier. The twin holds 16 at a time.

struct Batch { a: array<mat4x4f, 2>, b: array<mat4x4f, 2> }
@group(0) @binding(0) var<storage, read_write> data: array<Batch>;

fn weigh(batch: Batch, weight: vec4f) -> vec4f {
    return batch.a[0] * (batch.a[1] * (batch.b[0] * (batch.b[1] * weight)));
}

@compute @workgroup_size(64)
fn flawed(@builtin(global_invocation_id) id: vec3u) {
    let i = 5 * id.x;
    let a = data[i]; let b = data[i + 1]; let c = data[i + 2]; let d = data[i + 3]; let e = data[i + 4]; // finds: spill narrow_simd?
    storageBarrier();
    data[i].a[0][0] = weigh(e, weigh(d, weigh(c, weigh(b, weigh(a, data[0].a[0][0])))));
}

@compute @workgroup_size(64)
fn mended(@builtin(global_invocation_id) id: vec3u) {
    var weight = data[0].a[0][0];
    for (var i = 5 * id.x; i < 5 * id.x + 5; i++) {
        weight = data[i].a[0] * weight;
        storageBarrier();
    }
    data[5 * id.x].a[0][0] = weight;
}
