// Kernels whose code differs from one Intel device to another.
#define ID get_global_id(0)

#ifdef ORDER
kernel void fence(global int *data) {
    data[ID] = 1;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, ORDER, SCOPE);
    data[0] = data[get_global_id(1)];
}
#else
// Keeps COUNT values in registers, each of which takes one.
#define PRESSURE(COUNT)                                                                     \
    __attribute__((intel_reqd_sub_group_size(16), reqd_work_group_size(16, 1, 1)))          \
    kernel void pressure_##COUNT(global uint *data, uint rounds) {                          \
        uint kept[COUNT];                                                                   \
        _Pragma("unroll") for (int i = 0; i < COUNT; i++) kept[i] = data[ID] * (2 * i + 3); \
        _Pragma("nounroll") while (rounds--) {                                              \
            _Pragma("unroll") for (int i = 0; i < COUNT; i++)                               \
                kept[i] += kept[(i + 1) % COUNT] >> 1;                                      \
        }                                                                                   \
        uint sum = 0;                                                                       \
        _Pragma("unroll") for (int i = 0; i < COUNT; i++) sum ^= kept[i];                   \
        data[ID] = sum;                                                                     \
    }
PRESSURE(8) PRESSURE(64) PRESSURE(96) PRESSURE(128) PRESSURE(160) PRESSURE(208)
#endif
