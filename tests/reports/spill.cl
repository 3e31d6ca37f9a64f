// Holds 320 floats across a barrier. The twin holds 16 at a time.

#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) F(16) F(17) F(18) F(19)
#define LOAD(k) float16 held##k = data[20 * id + k];
#define STORE(k) data[20 * id + k] = held##k * data[0].x;

kernel void flawed(global float16 *data) {
    int id = get_global_id(0);
    EACH(LOAD) // finds: spill narrow_simd?
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH(STORE)
}

kernel void mended(global float16 *data) {
    int id = get_global_id(0);
    for (int k = 0; k < 20; k++) {
        float16 held = data[20 * id + k];
        barrier(CLK_GLOBAL_MEM_FENCE);
        data[20 * id + k] = held * data[0].x;
    }
}
