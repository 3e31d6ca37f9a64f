// WGSL's types, statements and built-in functions, against values worked out from its specification.
// run: --global 4 --arg in:f32[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19]
enable f16, subgroups;
requires packed_4x8_integer_dot_product, pointer_composite_access;
diagnostic(off, derivative_uniformity);

struct Verdict { checks: atomic<u32>, failed: atomic<u32> }
struct Wide { narrow: mat3x2f, @align(16) @size(16) triple: vec3f, rows: array<vec4f, 2> }
@group(0) @binding(0) var<storage, read_write> verdict: Verdict;
@group(0) @binding(1) var<uniform> wide: Wide;

alias Pair = array<i32, 2>;
const PRIMES = array(2, 3, 5, 7);
const_assert PRIMES[2] == 5;
override slots = 4u;
var<workgroup> cleared: array<u32, slots>;
var<workgroup> counter: atomic<i32>;
var<workgroup> news: Pair;
var<private> made = 0u;
// Zero, but not known to be.
var<private> u: u32;
var<private> i: i32;
var<private> f: f32;

// WGSL cannot name its line, so a failed check gives its number.
fn check(holds: bool) {
    made++;
    atomicAdd(&verdict.checks, 1u);
    atomicMax(&verdict.failed, select(made, 0u, holds));
}
fn near(a: f32, b: f32) { check(abs(a - b) <= 1e-3 * max(1, abs(b))); }

fn integers() {
    let least = i32(0x80000000u + u);
    check(7 / i == 7 && 7 % i == 0 && least / (i - 1) == least && least % (i - 1) == 0 && 9u / u == 9u);
    check((i - 7) % 3 == -1 && abs(least) == least && -least == least && 1u << (u + 33) == 2u && (i - 8) >> (u + 33) == -4);
    check(countLeadingZeros(u) == 32 && countTrailingZeros(u) == 32 && countOneBits(i - 1) == 32);
    check(firstLeadingBit(i - 1) == -1 && firstLeadingBit(u + 9) == 3 && firstTrailingBit(u) == 0xffffffff);
    check(extractBits(i - 256, u + 28, 9u) == -1 && extractBits(u + 0xf0, u + 40, 4u) == 0 && reverseBits(u + 1) == 1u << 31);
    check(insertBits(u, 0xffu, u + 28, 9u) == 0xf0000000 && clamp(i + 5, i + 3, i + 1) == 1 && sign(i - 3) == -1);
    check(dot(vec3(i + 1, 2, 3), vec3(4, 5, -6)) == -4 && dot4I8Packed(u + 0xff02, 0x0304u) == 5);
    check(dot4U8Packed(u + 0xff02, 0x0304u) == 773 && pack4xU8(vec4(u + 257, 2, 3, 4)) == 0x04030201);
    check(pack4xI8Clamp(vec4(i - 300, 300, 0, 1)) == 0x01007f80 && unpack4xI8(u + 0x80).x == -128);
    check(u32(f - 5) == 0 && i32(f + 3e9) >= 2147483520 && i32(f - 3e9) == least && u32(f + 5e9) >= 4294967040);
}

fn floats() {
    let v = vec3(f + 3, 0, 4);
    check(round(f + 2.5) == 2 && trunc(f - 1.5) == -1 && fract(f - 0.25) == 0.75 && (f - 7) % 4 == -3);
    check(modf(f - 1.5).whole == -1 && modf(f - 1.5).fract == -0.5 && frexp(f + 12).exp == 4 && ldexp(f + 3, i - 1) == 1.5);
    check(saturate(f + 2) == 1 && step(f + 1, 1) == 1 && mix(f, 8, 0.25) == 2 && fma(f + 2, 3, 1) == 7 && sign(f) == 0);
    check(quantizeToF16(f + 1.0001) == 1 && f16(f + 0.5) * 3h == 1.5h && bitcast<u32>(vec2(f16(f), 1h)) == 0x3c000000);
    check(pack4x8unorm(vec4(f + 2, 0, 0.2, 1)) == 0xff3300ff && pack2x16snorm(vec2(f - 2, 1)) == 0x7fff8001);
    check(pack4x8snorm(vec4(f - 1, 1, 0, 0)) == 0x7f81 && pack2x16unorm(vec2(f + 1, 0)) == 0xffff);
    check(pack2x16float(vec2(f + 1, -2)) == 0xc0003c00 && unpack2x16float(u + 0xc000).x == -2);
    near(unpack4x8snorm(u + 0x80).x + unpack4x8unorm(u + 0x33).x + unpack2x16snorm(u + 0x7fff).x + unpack2x16unorm(u + 0xffff).x, 1.2);
    near(length(v) + distance(v, -v) + normalize(v).z + cross(v, v.zyx).y, 22.8);
    near(reflect(v, vec3f(0, 0, 1)).z + faceForward(v, v, v).x + refract(vec2(f + 0.6, -0.8), vec2f(0, 1), 0.5).x, -6.7);
    near(determinant(transpose(mat3x3(v, vec3f(0, 2, 0), vec3f(1, 0, 1)))), -2);
    near(smoothstep(0, 4, f + 1) + degrees(radians(f + 30)) + inverseSqrt(f + 4) + sqrt(f + 9), 33.65625);
    near(pow(f + 2, 3) + exp(f + 1) + exp2(f + 2) + log(f + 2) + log2(f + 8), 18.411429);
    near(sin(f + 1) + cos(f + 1) + tan(f + 1) + asin(f + 0.5) + acos(f + 0.5) + atan(f + 1) + atan2(f - 1, -1), 2.939181);
    near(sinh(f + 1) + cosh(f + 1) + tanh(f + 1) + asinh(f + 1) + acosh(f + 2) + atanh(f + 0.5), 6.227514);
}

fn bump(pair: ptr<function, Pair>, at: u32) { pair[at] += 1; }

fn statements(own: u32) {
    var pair = Pair(1, 2);
    bump(&pair, own % 2);
    check(pair[0] + pair[1] == 4 && PRIMES[own] > i32(own) && PRIMES[own + 9] >= 0);
    var sum = 0u;
    var turn = 0u;
    loop {
        switch turn + own {
            case 1u, 2u: { continue; }
            case 3u: { sum += 10; }
            default { sum += 1; }
        }
        continuing { turn++; break if turn + own > 4; }
    }
    check(sum == array(12u, 11u, 11u, 11u)[own]);
    check(wide.narrow[own % 3].y == f32(own % 3 * 2 + 1) && wide.triple.z == 10 && wide.rows[own % 2][own] == f32(12 + own % 2 * 4 + own));
}

fn together(own: u32) {
    check(cleared[own] == 0 && atomicLoad(&counter) == 0);
    workgroupBarrier();
    atomicSub(&counter, i32(own));
    if own == 2 { news = Pair(8, 9); }
    check(workgroupUniformLoad(&news)[1] == 9);
    storageBarrier();
    let swap = atomicCompareExchangeWeak(&counter, 1, 2);
    check(swap.old_value == -6 && !swap.exchanged);
    check(subgroupBallot(own != 1).x == 13 && subgroupInclusiveMul(own + 1) == array(1u, 2u, 6u, 24u)[own]);
    check(subgroupBroadcast(own, 2u) == 2 && subgroupShuffleXor(own, 1u) == quadSwapX(own) && quadBroadcast(own, 3u) == 3);
    check(subgroupAll(own < 4) && !subgroupAny(own > 3) && subgroupMax(vec2(f32(own), 1)).x == 3 && subgroupElect() == (own == 0));
}

@compute @workgroup_size(slots)
fn main(@builtin(local_invocation_index) own: u32, @builtin(num_workgroups) groups: vec3u) {
    f = wide.narrow[0].x * f32(own);
    u = u32(f) + groups.z - 1;
    i = i32(u);
    integers();
    floats();
    statements(own);
    together(own);
}
