// A lone shader takes every buffer that it declares, with overrides too.
//
// run: --global 1 --arg in:u32[1] --arg out:u32:1
// expect: 5

override value = 5u;
@group(0) @binding(0) var<uniform> unused: u32;
@group(0) @binding(1) var<storage, read_write> result: u32;

@compute @workgroup_size(1)
fn main() { result = value; }
