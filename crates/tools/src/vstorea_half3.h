// The ROCm library's vstorea_half3 stores a fourth half, where OpenCL C says that it stores three.
// These take its place, and use the library's own vstore_half3.
#define TREEPIE_STORE(mode, type, space) \
    static inline __attribute__((overloadable)) void treepie_vstorea_half3##mode(type v, size_t i, space half *p) { \
        vstore_half3##mode(v, i, p + i); \
    }
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space)
#define TREEPIE_SPACES(mode, type) TREEPIE_STORE(mode, type, __generic)
#else
#define TREEPIE_SPACES(mode, type) \
    TREEPIE_STORE(mode, type, __global) TREEPIE_STORE(mode, type, __local) TREEPIE_STORE(mode, type, __private)
#endif
#define TREEPIE_TYPES(mode) TREEPIE_SPACES(mode, float3) TREEPIE_SPACES(mode, double3)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
TREEPIE_TYPES() TREEPIE_TYPES(_rte) TREEPIE_TYPES(_rtz) TREEPIE_TYPES(_rtp) TREEPIE_TYPES(_rtn)
#define vstorea_half3 treepie_vstorea_half3
#define vstorea_half3_rte treepie_vstorea_half3_rte
#define vstorea_half3_rtz treepie_vstorea_half3_rtz
#define vstorea_half3_rtp treepie_vstorea_half3_rtp
#define vstorea_half3_rtn treepie_vstorea_half3_rtn
