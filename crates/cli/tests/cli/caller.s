; Replaces each word of a buffer by `f` of it and of its index.
k:
	s_load_dwordx2 s[34:35], s[0:1], 0
	v_lshlrev_b32 v40, 2, v0
	v_mov_b32 v1, v0
	s_waitcnt lgkmcnt(0)
	global_load_dword v0, v40, s[34:35]
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, f@rel32@lo+4
	s_addc_u32 s5, s5, f@rel32@hi+12
	s_swappc_b64 s[30:31], s[4:5]
	global_store_dword v40, v0, s[34:35]
	s_endpgm

	.amdhsa_kernel k
		.amdhsa_kernarg_size 8
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_next_free_vgpr 41
		.amdhsa_next_free_sgpr 36
	.end_amdhsa_kernel

	.amdgpu_metadata
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 8, .max_flat_workgroup_size: 64, .sgpr_count: 42, .vgpr_count: 41,
      .args: [{ .offset: 0, .size: 8, .value_kind: global_buffer }] }
	.end_amdgpu_metadata
