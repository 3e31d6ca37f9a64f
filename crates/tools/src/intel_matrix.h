// The functions of cl_intel_subgroup_matrix_multiply_accumulate for subgroups of 16, which clang does not declare.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __TREEPIE_ROWS(N, NAME, A, B, SUM) \
    SUM##N __attribute__((overloadable, convergent)) intel_sub_group_##NAME(A##N, B, SUM##N);
#define __TREEPIE_PRODUCT(NAME, A, B, SUM) \
    __TREEPIE_ROWS(, NAME, A, B, SUM) __TREEPIE_ROWS(2, NAME, A, B, SUM) \
    __TREEPIE_ROWS(4, NAME, A, B, SUM) __TREEPIE_ROWS(8, NAME, A, B, SUM)
__TREEPIE_PRODUCT(i8_i8_matrix_mad_k32, short, int8, int)
__TREEPIE_PRODUCT(i8_u8_matrix_mad_k32, short, uint8, int)
__TREEPIE_PRODUCT(u8_i8_matrix_mad_k32, ushort, int8, int)
__TREEPIE_PRODUCT(u8_u8_matrix_mad_k32, ushort, uint8, int)
__TREEPIE_PRODUCT(f16_f16_matrix_mad_k16, short, int8, float)
__TREEPIE_PRODUCT(f16_f16_matrix_mad_k16, short, int8, half)
__TREEPIE_PRODUCT(bf16_bf16_matrix_mad_k16, short, int8, float)
__TREEPIE_PRODUCT(bf16_bf16_matrix_mad_k16, short, int8, short)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
