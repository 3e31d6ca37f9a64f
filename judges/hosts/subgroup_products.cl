// One product of cl_intel_subgroup_matrix_multiply_accumulate for each kind of factor and sum, with 8 rows and with fewer.
// Every operand is an array with one vector for each lane.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ROWS(N, NAME, A, B, SUM)                                                           \
    __attribute__((intel_reqd_sub_group_size(16)))                                         \
    kernel void NAME##_##SUM##N(global A##N *a, global B *b, global SUM##N *sum) {         \
        uint lane = get_global_id(0);                                                      \
        sum[lane] = intel_sub_group_##NAME(a[lane], b[lane], sum[lane]);                   \
    }

ROWS(8, f16_f16_matrix_mad_k16, short, int8, float)
ROWS(8, bf16_bf16_matrix_mad_k16, short, int8, float)
ROWS(8, i8_i8_matrix_mad_k32, short, int8, int)
ROWS(8, i8_u8_matrix_mad_k32, short, uint8, int)
ROWS(8, u8_i8_matrix_mad_k32, ushort, int8, int)
ROWS(8, u8_u8_matrix_mad_k32, ushort, uint8, int)
ROWS(8, f16_f16_matrix_mad_k16, short, int8, half)
ROWS(8, bf16_bf16_matrix_mad_k16, short, int8, short)
ROWS(4, f16_f16_matrix_mad_k16, short, int8, float)
ROWS(2, i8_u8_matrix_mad_k32, short, uint8, int)
ROWS(, bf16_bf16_matrix_mad_k16, short, int8, float)
