// tanh is exactly one for large operands, where exp overflows, and keeps tiny operands, zeros and NaNs.
//
// run: -k loaded --global 1 --disturb-math 1
// and: --arg inout:f32[50,100,1e30,inf,-50,-100,-1e30,-inf,-0,nan,1e-10]
// and: --arg inout:f16[6,12,65504,-6,-12,-65504,-0,nan]
// run: -k folded --global 1 --arg out:f32:11 --arg out:f16:8
// expect: 1.0 1.0 1.0 1.0 -1.0 -1.0 -1.0 -1.0 -0.0 NaN 1e-10
// expect: 1.0 1.0 1.0 -1.0 -1.0 -1.0 -0.0 NaN

enable f16;

@group(0) @binding(0) var<storage, read_write> floats: array<f32, 11>;
@group(0) @binding(1) var<storage, read_write> halves: array<f16, 8>;

@compute @workgroup_size(1)
fn loaded() {
    for (var i = 0; i < 11; i++) { floats[i] = tanh(floats[i]); }
    for (var i = 0; i < 8; i++) { halves[i] = tanh(halves[i]); }
}

// Parameters keep the operands from WGSL's own folding, which refuses infinities.
fn float_at(i: i32, x: f32) { floats[i] = tanh(x); }
fn half_at(i: i32, x: f32) { halves[i] = tanh(f16(x)); }
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

@compute @workgroup_size(1)
fn folded() {
    let infinity = from_bits(0x7f800000);
    let nan = from_bits(0x7fc00000);
    let negative_zero = from_bits(0x80000000);
    float_at(0, 50); float_at(1, 100); float_at(2, 1e30); float_at(3, infinity);
    float_at(4, -50); float_at(5, -100); float_at(6, -1e30); float_at(7, -infinity);
    float_at(8, negative_zero); float_at(9, nan); float_at(10, 1e-10);
    half_at(0, 6); half_at(1, 12); half_at(2, 65504);
    half_at(3, -6); half_at(4, -12); half_at(5, -65504);
    half_at(6, negative_zero); half_at(7, nan);
}
