// One shader of several takes only the buffers that it uses, and needs only its own overrides.
//
// run: -k second --global 1 --arg out:u32:1
// run: -k second --global 1 --arg out:u32:1 --spec value=3
// expect: 2
//
// run: -k first --global 1 --arg out:u32:1 --spec value=3
// expect: 3

override value: u32;
@group(0) @binding(0) var<storage, read_write> one: u32;
@group(0) @binding(1) var<storage, read_write> other: u32;

@compute @workgroup_size(1)
fn first() { one = value; }

@compute @workgroup_size(1)
fn second() { other = 2; }
