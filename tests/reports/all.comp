#version 450
// Three flaws in one shader. Defining MENDED mends them.
// run: --global 128 --arg out:f32:8192
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
shared float tile[64 * 33];

#ifdef MENDED
const uint STRIDE = 1, PITCH = 33, SPREAD = 64;
#else
const uint STRIDE = 64, PITCH = 32, SPREAD = 1;
#endif

void main() {
    uint id = gl_GlobalInvocationID.x;
    float x = data[id * STRIDE]; // finds: scattered_access
    tile[gl_LocalInvocationID.x * PITCH] = x; // finds: bank_conflict
    barrier();
    x += tile[0];
    for (uint trip = 0; trip < id / SPREAD % 16 * 20; trip++) { // finds: divergent_loop
        x = x * x + 0.25;
    }
    data[id] = x;
}
