// An override is set by its id or its name, and can size the work-group.
//
// run: --global 2 --arg out:f32:2
// expect: 2.0 2.0
//
// run: --global 2 --arg out:f32:2 --spec 7=0.25 --spec width=1
// run: --global 2 --arg out:f32:2 --spec gain=0.25 --spec width=1
// expect: 0.25 0.25

@id(7) override gain: f32 = 1.0;
override width: u32 = 2;
@group(0) @binding(0) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(width)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    result[id.x] = gain * f32(width);
}
