// CHECK for OpenCL C, whose kernel takes `verdict` first, and for GLSL.
#ifdef __OPENCL_C_VERSION__
#define CHECK(holds) (atomic_inc(verdict), atomic_max(verdict + 1, (holds) ? 0u : __LINE__))
#else
layout(binding = 0) buffer Verdict { uint checks; uint failed_line; };
#define CHECK(holds) { atomicAdd(checks, 1); atomicMax(failed_line, (holds) ? 0 : __LINE__); }
#endif
