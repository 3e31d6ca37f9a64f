// The kernels of `treepie selfcheck`. Each turns 256 words into 256 others by exact operations only,
// so that every machine must give the same bits.
enable f16, wgpu_f64;

@group(0) @binding(0) var<storage, read> input: array<u32, 256>;
@group(0) @binding(1) var<storage, read_write> output: array<atomic<u32>, 256>;
var<workgroup> tile: array<u32, 128>;
var<workgroup> counts: array<atomic<u32>, 8>;

fn word(i: u32) -> u32 { return input[i % 256]; }
fn put(i: u32, value: u32) { atomicStore(&output[i], value); }
fn mix_in(hash: u32, value: u32) -> u32 { return ((hash << 5) | (hash >> 27)) * 9 + value; }
// A float of up to 8 significant bits, so that products and sums need no rounding.
fn small(i: u32) -> f32 { return f32(i32(word(i)) >> 24) / 4; }

@compute @workgroup_size(128)
fn integers(@builtin(global_invocation_id) id: vec3<u32>) {
    let a = word(id.x);
    let b = word(id.x + 1);
    let divisor = (b >> (a % 31)) | 1;
    var hash = mix_in(a * b, a / divisor);
    hash = mix_in(hash, u32(i32(a) % i32(divisor >> 1 | 1)));
    hash = mix_in(hash, countOneBits(a) + countLeadingZeros(divisor) + reverseBits(b));
    put(id.x, mix_in(hash, u32(min(i32(a), i32(b)) >> (b % 32))));
}

@compute @workgroup_size(128)
fn wide_integers(@builtin(global_invocation_id) id: vec3<u32>) {
    let a = (u64(word(id.x)) << 32) | u64(word(id.x + 1));
    let b = a * u64(word(id.x + 2)) + (a >> (word(id.x + 3) % 64));
    let c = b ^ (a / (u64(word(id.x + 4)) + 1));
    put(id.x, mix_in(u32(c), u32(c >> 32)));
}

@compute @workgroup_size(128)
fn floats(@builtin(global_invocation_id) id: vec3<u32>) {
    let a = small(id.x);
    let b = small(id.x + 1);
    let c = floor(fma(a, b, 0.25)) + max(a, -abs(b)) + saturate(a) + 1024.125;
    put(id.x, mix_in(bitcast<u32>(c), bitcast<u32>(f32(word(id.x))) + u32(i32(a * b))));
}

@compute @workgroup_size(128)
fn halves_and_doubles(@builtin(global_invocation_id) id: vec3<u32>) {
    let half = f16(small(id.x)) * f16(small(id.x + 1));
    let double = f64(word(id.x)) * f64(word(id.x + 1) >> 12) + 0.5;
    put(id.x, mix_in(bitcast<u32>(abs(f32(half))), bitcast<u32>(f32(double))));
}

@compute @workgroup_size(128)
fn divergence(@builtin(global_invocation_id) id: vec3<u32>) {
    var hash = word(id.x);
    for (var step = 0u; step < id.x % 13; step++) {
        switch hash % 5 {
            case 0: { continue; }
            case 1, 2: { hash = mix_in(hash, word(hash)); }
            default: { hash += step; }
        }
        if hash % 17 == 0 { break; }
    }
    put(id.x, hash);
}

@compute @workgroup_size(128)
fn shared_memory(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) i: u32) {
    tile[i] = word(id.x);
    atomicAdd(&counts[word(id.x) % 8], 1u);
    for (var stride = 64u; stride > 0; stride /= 2) {
        workgroupBarrier();
        if i < stride { tile[i] = mix_in(tile[i], tile[i + stride]); }
    }
    workgroupBarrier();
    put(id.x, tile[127 - i] + atomicLoad(&counts[i % 8]));
}

@compute @workgroup_size(128)
fn atomics(@builtin(global_invocation_id) id: vec3<u32>) {
    atomicAdd(&output[word(id.x) % 64], word(id.x + 1));
    atomicMax(&output[64 + word(id.x) % 64], word(id.x + 2));
    atomicXor(&output[128], word(id.x));
}

@compute @workgroup_size(128)
fn subgroups(@builtin(global_invocation_id) id: vec3<u32>, @builtin(subgroup_size) size: u32) {
    let a = word(id.x);
    var hash = mix_in(subgroupAdd(a), subgroupShuffle(a, word(id.x + 1) % size));
    if a % 3 == 0 {
        let lanes = subgroupBallot(a % 2 == 0);
        hash += subgroupExclusiveAdd(a) + lanes.x + lanes.y + subgroupBroadcastFirst(a);
    }
    put(id.x, hash);
}

@compute @workgroup_size(128)
fn private_memory(@builtin(global_invocation_id) id: vec3<u32>) {
    var table: array<u32, 100>;
    for (var i = 0u; i < 20; i++) { table[word(id.x + i) % 100] += word(i); }
    put(id.x, mix_in(table[word(id.x) % 100], table[id.x % 100]));
}

// It keeps 40 values live, and so spills when registers are few.
@compute @workgroup_size(128)
fn many_values(@builtin(global_invocation_id) id: vec3<u32>) {
    let seed = vec4(word(id.x), word(id.x + 1), word(id.x + 2), word(id.x + 3));
    var v = array(seed, seed * 3, seed * 5, seed * 7, seed * 9, seed * 11, seed * 13, seed * 15, seed * 17, seed * 19);
    for (var turn = 0u; turn < 3 + word(0u) % 2; turn++) {
        v = array(v[9].yzwx + v[0], v[0] ^ v[1], v[1] + v[2], v[2] ^ v[3], v[3] + v[4],
                  v[4] ^ v[5], v[5] + v[6], v[6] ^ v[7], v[7] + v[8], v[8] ^ v[9]);
    }
    put(id.x, dot(v[0] + v[1] + v[2] + v[3] + v[4], v[5] + v[6] + v[7] + v[8] + v[9]));
}
