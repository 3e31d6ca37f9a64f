// Draws from Intel's compiler the forms that the corpus does not: see xe_forms.py.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

// Each lane has its own address, or the compiler would reduce the subgroup's values first.
#define ATOMIC(op, type, space, ...)                                                       \
    kernel void op##_##type##_##space(space type *p, global type *o, global uint *index) { \
        size_t i = get_global_id(0);                                                       \
        o[i] = op(p + index[i] __VA_ARGS__);                                               \
        op(p + index[i + 1] __VA_ARGS__);                                                  \
    }
#define SPACES(op, type, ...) ATOMIC(op, type, local, __VA_ARGS__) ATOMIC(op, type, global, __VA_ARGS__)
#define SIZES(op, ...) SPACES(op, int, __VA_ARGS__) SPACES(op, long, __VA_ARGS__)

SIZES(atom_add, , o[i + 1])
SIZES(atom_sub, , o[i + 1])
SIZES(atom_and, , o[i + 1])
SIZES(atom_or, , o[i + 1])
SIZES(atom_xor, , o[i + 1])
SIZES(atom_min, , o[i + 1])
SIZES(atom_max, , o[i + 1])
SIZES(atom_xchg, , o[i + 1])
SIZES(atom_cmpxchg, , o[i + 1], o[i + 2])
SPACES(atom_min, uint, , o[i + 1])
SPACES(atom_max, uint, , o[i + 1])
SPACES(atom_min, ulong, , o[i + 1])
SPACES(atom_max, ulong, , o[i + 1])

kernel void conversions(global double *d, global float *f, global uint *u, global long *l) {
    size_t i = get_global_id(0);
    f[i] = d[i];
    d[i] = fma(d[i + 1], d[0], d[i + 2]) + f[i + 1] + u[i] + l[i];
    u[i] = mul_hi((int)u[i + 1], (int)u[i + 2]) + (uint)d[i + 3] + sub_group_shuffle(u[i + 3], u[i + 4]);
    l[i] = (long)d[i + 4] + (long)f[i + 2];
    f[i + 3] = rsqrt(f[0]) + l[i + 1];
}
