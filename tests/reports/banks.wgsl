// Transposes a tile through shared memory. The twin pads each row by a word.
// run: --global 32,32 --arg out:f32:1024

@group(0) @binding(0) var<storage, read_write> data: array<f32>;
var<workgroup> tile: array<f32, 32 * 33>;

@compute @workgroup_size(32, 32)
fn flawed(@builtin(local_invocation_id) id: vec3u) {
    tile[id.y * 32 + id.x] = data[id.y * 32 + id.x];
    workgroupBarrier();
    let value = tile[id.x * 32 + id.y]; // finds: bank_conflict
    data[id.y * 32 + id.x] = value;
}

@compute @workgroup_size(32, 32)
fn mended(@builtin(local_invocation_id) id: vec3u) {
    tile[id.y * 33 + id.x] = data[id.y * 32 + id.x];
    workgroupBarrier();
    let value = tile[id.x * 33 + id.y];
    data[id.y * 32 + id.x] = value;
}
