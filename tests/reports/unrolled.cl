// Asks for loops over 320 floats to be unrolled, and holds them all across a barrier. The twin holds one at a time.

kernel void flawed(global float *data) {
    int id = get_global_id(0);
    float held[320];
    #pragma unroll
    for (int k = 0; k < 320; k++)
        held[k] = data[64 * k + id]; // finds: spill narrow_simd?
    barrier(CLK_GLOBAL_MEM_FENCE);
    #pragma unroll
    for (int k = 0; k < 320; k++)
        data[64 * k + id] = held[k] * data[0];
}

kernel void mended(global float *data) {
    int id = get_global_id(0);
    for (int k = 0; k < 320; k++) {
        float held = data[64 * k + id];
        barrier(CLK_GLOBAL_MEM_FENCE);
        data[64 * k + id] = held * data[0];
    }
}
