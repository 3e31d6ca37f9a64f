// Kernels that make ocloc use the parts of Xe2 that piglit's programs leave out.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define SIMD16 __attribute__((intel_reqd_sub_group_size(16)))
#define ID get_global_id(0)

kernel void divide_f32(global float *a, global float *b, global float *out) { out[ID] = a[ID] / b[ID]; }
kernel void divide_f64(global double *a, global double *b, global double *out) { out[ID] = a[ID] / b[ID]; }
kernel void divide_u32(global uint *a, global uint *b, global uint *out) { out[ID] = a[ID] / b[ID]; }
kernel void divide_u64(global ulong *a, global ulong *b, global ulong *out) { out[ID] = a[ID] / b[ID]; }
kernel void root_f32(global float *a, global float *out) { out[ID] = sqrt(a[ID]); }
kernel void root_f64(global double *a, global double *out) { out[ID] = sqrt(a[ID]); }
kernel void narrow_f64(global double *a, global half *out) { out[ID] = (half)a[ID]; }

SIMD16 kernel void shuffle_lanes(global uint *a, global uint *b, global uint *out) {
    out[ID] = intel_sub_group_shuffle(a[ID], b[ID] % 16);
}

SIMD16 kernel void scan_lanes(global uint *a, global uint *out) { out[ID] = sub_group_scan_inclusive_add(a[ID]); }

kernel void scan_group(global uint *a, global uint *out) { out[ID] = work_group_scan_inclusive_add(a[ID]); }

kernel void sum_floats(global float *a, global atomic_float *out) { atomic_fetch_add(out + ID % 2, a[ID]); }

uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
kernel void recurse(global uint *a, global uint *out) { out[ID] = fibonacci(a[ID] % 9); }

kernel void large_private(global uint *a, global uint *out) {
    uint table[9000];
    for (uint i = 0; i < 90; i++) table[(i * 100 + a[ID]) % 9000] = i + ID;
    out[ID] = table[(700 + a[ID]) % 9000];
}

// An 8 x 16 product of row-major matrices, in one subgroup.
SIMD16 kernel void matrix_f16(global half *a, global half *b, global float *out) {
    short8 rows;
    int8 columns;
    intel_sub_group_2d_block_read_16b_8r16x1c(a, 64, 8, 64, (int2)(0, 0), (private ushort *)&rows);
    intel_sub_group_2d_block_read_transform_16b_16r16x1c(b, 64, 16, 64, (int2)(16, 0), (private uint *)&columns);
    float8 product = intel_sub_group_f16_f16_matrix_mad_k16(rows, columns, (float8)1);
    intel_sub_group_2d_block_write_32b_8r16x1c(out, 64, 8, 64, (int2)(0, 0), (private uint *)&product);
}

// Here the second matrix is stored transposed.
SIMD16 kernel void matrix_i8(global char *a, global uchar *b, global int *out) {
    short8 rows;
    uint8 columns;
    intel_sub_group_2d_block_read_8b_8r32x1c(a, 64, 8, 64, (int2)(32, 0), (private ushort *)&rows);
    intel_sub_group_2d_block_read_transpose_32b_16r8x1c(b, 64, 16, 64, (int2)(0, 0), (private uint *)&columns);
    int8 product = intel_sub_group_i8_u8_matrix_mad_k32(rows, columns, (int8)1);
    intel_sub_group_2d_block_write_32b_8r16x1c(out, 64, 8, 64, (int2)(0, 0), (private uint *)&product);
}

kernel void print(global uint *a) { printf("%u %s %v2hlf\n", a[ID], "and", (float2)(0.5f, a[ID])); }
