	.text
double:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_add_u32 v0, v0, v0
	s_setpc_b64 s[30:31]

	.globl k
	.p2align 8
k:
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, double@rel32@lo+4
	s_addc_u32 s5, s5, double@rel32@hi+12
.Lagain:
	s_swappc_b64 s[30:31], s[4:5]
	s_cbranch_scc1 .Lagain
	s_endpgm

	.rodata
	.p2align 6
table:
	.long 1, 2, 3, 4
	.size table, 16
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 1
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel

	.data
	.p2align 3
pointer:
	.quad table+8

	.amdgpu_metadata
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 0, .max_flat_workgroup_size: 64, .sgpr_count: 38, .vgpr_count: 1 }
	.end_amdgpu_metadata
