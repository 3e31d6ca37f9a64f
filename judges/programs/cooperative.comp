// Cooperative matrices of several shapes, types and layouts against a plain triple loop.
// run: --global 64 -D M=16 -D N=16 -D K=16 -D IN=float16_t -D SUM=float
// run: --global 64 -D M=8 -D N=16 -D K=16 -D IN=float16_t -D SUM=float16_t
// run: --global 64 -D M=8 -D N=16 -D K=32 -D IN=int8_t -D SUM=int
// run: --global 64 -D M=8 -D N=24 -D K=8 -D IN=float -D SUM=float
// run: --global 64 -D M=5 -D N=7 -D K=3 -D IN=float -D SUM=float
// run: --global 64 -D M=8 -D N=16 -D K=16 -D IN=bfloat16_t -D SUM=float -D BRAIN
// run: --global 64 -D M=16 -D N=32 -D K=48 -D IN=int8_t -D SUM=int
// run: --global 64 -D M=16 -D N=8 -D K=16 -D IN=float16_t -D SUM=float
// run: --global 64 -D M=16 -D N=16 -D K=16 -D IN=float -D SUM=float
// run: --global 64 -D M=4 -D N=128 -D K=16 -D IN=uint8_t -D SUM=uint
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#ifdef BRAIN
#extension GL_EXT_bfloat16 : require
#endif
#include "check.h"
layout(local_size_x = 64) in;

shared IN a[M * (K + 8)], b[N * K];
shared SUM c[M * N], d[M * N];

void main() {
    uint own = gl_LocalInvocationIndex;
    for (uint i = own; i < a.length(); i += 64) a[i] = IN(int(i * 7 % 11) - 5);
    for (uint i = own; i < b.length(); i += 64) b[i] = IN(int(i * 5 % 7) - 3);
    for (uint i = own; i < c.length(); i += 64) c[i] = SUM(i % 13);
    barrier();
    if (gl_SubgroupID == 0) {
        coopmat<IN, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
        coopmat<IN, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
        coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sum;
        coopMatLoad(left, a, 0, K + 8, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(right, b, 0, K, gl_CooperativeMatrixLayoutColumnMajor);
        coopMatLoad(sum, c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
        sum = coopMatMulAdd(left, right, sum * SUM(2)) + sum;
        CHECK(sum.length() == (M * N - 1) / gl_SubgroupSize + 1)
        for (int i = 0; i < sum.length(); i++) sum[i] += SUM(1);
        coopMatStore(sum, d, 0, M, gl_CooperativeMatrixLayoutColumnMajor);
    }
    barrier();
    for (uint i = own; i < M * N; i += 64) {
        uint row = i / N, column = i % N;
        SUM expected = SUM(3) * c[i] + SUM(1);
        for (uint k = 0; k < K; k++) expected += SUM(a[row * (K + 8) + k]) * SUM(b[column * K + k]);
        CHECK(d[column * M + row] == expected)
    }
}
