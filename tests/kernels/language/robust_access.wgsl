// Outside a buffer, WGSL reads zero and writes nothing.
//
// run: --global 8 --arg in:u32[10,20,30] --arg out:u32:5
// expect: 11 21 31 1 1

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    result[id.x] = source[id.x] + 1;
}
