v_add_co_u32 v1, vcc, -2, v0
v_addc_co_u32 v1, vcc, 0, v1, vcc ; fffffffe ffffffff 1 2

v_sub_u32 v1, 1, v0 clamp ; 1 0 0

v_mov_b32 v1, 0x11223344
v_add_u16 v1, v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src1_sel:BYTE_3 ; 11113344 11123344

v_mov_b32 v1, 0x40003c00
v_pk_add_f16 v1, v1, 1.0 op_sel:[1,0] op_sel_hi:[0,0] neg_hi:[1,0] ; 4200

v_mov_b32 v1, 0xaaaa3c00
v_fma_f16 v1, v1, 2.0, 1.0 ; aaaa4200

v_mad_f32 v1, 1, 1.0, 0 ; 0

v_fma_f32 v1, 1, 1.0, 0 ; 1

s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1
v_add_f32 v1, 1, 1.0 ; 3f800001

v_mov_b32 v1, 9
s_nop 1
v_mov_b32 v1, v0 row_shr:2 ; 9 9 0 1

v_add_u32 v1, 8, v15
ds_bpermute_b32 v1, v1, v0 ; 2 3 4

ds_write_b32 v15, v0
v_sub_u32 v1, 508, v15
s_waitcnt lgkmcnt(0)
s_barrier
ds_read_b32 v1, v1 ; 7f 7e 7d

buffer_store_dword v0, off, s[0:3], 0 offset:12
buffer_load_ubyte v1, off, s[0:3], 0 offset:12 ; 0 1 2

v_mov_b32 v3, 7
s_set_gpr_idx_on 1, gpr_idx(SRC0)
v_mov_b32 v1, v2
s_set_gpr_idx_off ; 7 7

ds_write_b32 v15, v0
s_barrier ; a store is still under way

ds_write_b32 v15, v0
v_sub_u32 v1, 508, v15
ds_read_b32 v2, v1 ; data race

global_load_dword v1, v15, s[8:9]
v_mov_b32 v2, v1 ; missing wait: v1 still waits

v_readfirstlane_b32 s10, v0
v_readlane_b32 s11, v0, s10 ; needs 4 wait states

global_load_dword v1, v15, s[8:9] offset:4 ; work-item (127, 0, 0): read of 4 bytes at offset 512 of `out`

global_load_dword v1, v15, s[8:9] offset:2
s_waitcnt 0
v_and_b32 v1, 0xffff, v1 ; 0

s_load_dword s10, s[8:9], 2 ; not aligned

buffer_load_dword v1, off, s[0:3], 0 offset:16 ; offset 16 of private memory

s_sub_u32 s0, s0, s7
buffer_load_dword v1, off, s[0:3], 0 ; not this wave's

v_cmp_gt_u32 vcc, 64, v0
s_cbranch_vccz .Lpast
s_barrier
.Lpast: v_mov_b32 v1, 0 ; never reaches this barrier

v_add_u32 v1, v0, v2 ; an undefined value reaches a store

v_lshl_or_b32 v1, v2, 16, v0
v_pk_add_u16 v1, v1, v1
v_and_b32 v1, 0xffff, v1 ; 0 2 4

v_lshl_or_b32 v1, v2, 16, v0
v_pk_add_u16 v1, v1, v1 op_sel:[0,1]
v_and_b32 v1, 0xffff, v1 ; an undefined value reaches a store

v_lshlrev_b16 v1, 16, v2 ; an undefined value reaches a store

.long 0x86ff0a0a ; a group of scalar registers must be aligned

v_mov_b32 v16, 0 ; beyond those that the descriptor asks for

.long 0xffffffff ; does not model

.Lagain: s_branch .Lagain ; limit of 1000 instructions

v_cvt_f64_i32 v[2:3], 3
v_rcp_f64 v[2:3], v[2:3]
v_mov_b32 v1, v2 ; 40000000
