; What surrounds every case.
k: s_load_dwordx2 s[8:9], s[4:5], 0
s_add_u32 s0, s0, s7
v_lshlrev_b32 v15, 2, v0
s_waitcnt 0
CASE
s_waitcnt 0
global_store_dword v15, v1, s[8:9]
s_endpgm
.amdhsa_kernel k
.amdhsa_group_segment_fixed_size 512
.amdhsa_kernarg_size 8
.amdhsa_private_segment_fixed_size 16
.amdhsa_user_sgpr_private_segment_buffer 1
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_system_sgpr_private_segment_wavefront_offset 1
.amdhsa_float_denorm_mode_32 3
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 32
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.kernels: [{ .name: k, .symbol: k.kd, .kernarg_segment_size: 8, .max_flat_workgroup_size: 128,
  .sgpr_count: 38, .vgpr_count: 16, .args: [{ .offset: 0, .size: 8, .value_kind: global_buffer }] }]
.end_amdgpu_metadata
