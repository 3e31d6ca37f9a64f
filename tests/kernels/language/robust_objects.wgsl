// An object that is loaded or stored whole is in bounds only if all its scalars are. Its last padding does not count.
// run: --global 1 --arg in:u32[1,2,3,4,5] --arg inout:u32[9,9,9,9,9]
// expect: 1 2 3 4 5
// run: --global 1 --arg in:u32[1,2,3,4] --arg inout:u32[9,9,9,9,9]
// expect: 0 0 0 0 0
// run: --global 1 --arg in:u32[1,2,3,4,5] --arg inout:u32[9,9,9,9]
// expect: 9 9 9 9

struct Record {
    head: vec2<u32>,
    tail: array<u32, 3>,
}

@group(0) @binding(0) var<storage> source: Record;
@group(0) @binding(1) var<storage, read_write> copy: Record;

@compute @workgroup_size(1)
fn main() {
    copy = source;
}
