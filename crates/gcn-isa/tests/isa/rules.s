global_load_dword v0, v[2:3], off
global_load_dword v1, v[2:3], off
s_waitcnt vmcnt(1)
v_mov_b32 v2, v0 ; legal

global_load_dword v0, v[2:3], off
global_load_dword v1, v[2:3], off
s_waitcnt vmcnt(1)
v_mov_b32 v1, 0 ; v1 still waits for memory (vmcnt)

global_load_dword v0, v[2:3], off
s_cbranch_execz .Lskip
global_load_dword v1, v[2:3], off
.Lskip: s_waitcnt vmcnt(1)
v_mov_b32 v2, v0 ; v0 still waits

global_load_dword v0, v[2:3], off
global_load_short_d16_hi v0, v[2:3], off ; legal

.Lloop: v_mov_b32 v1, v0
ds_read_b32 v0, v1
s_cbranch_scc0 .Lloop ; v0 still waits for memory (lgkmcnt)

ds_read_b32 v0, v0
s_getpc_b64 s[0:1]
s_add_u32 s0, s0, .Lfar@rel32@lo+4
s_addc_u32 s1, s1, .Lfar@rel32@hi+12
s_setpc_b64 s[0:1]
.Lfar: v_mov_b32 v1, v0 ; v0 still waits

s_load_dword s0, s[2:3], 0
s_load_dword s1, s[2:3], 4
s_waitcnt lgkmcnt(1)
s_mov_b32 s4, s0 ; s0 still waits

flat_load_dword v0, v[2:3]
s_waitcnt vmcnt(0)
v_mov_b32 v1, v0 ; (lgkmcnt)

ds_write_b32 v0, v1
s_barrier ; a store is still under way at the barrier

ds_read_b32 v0, v0
s_setpc_b64 s[30:31] ; v0 still waits

v_readfirstlane_b32 s0, v0
s_nop 3
global_load_dword v0, v1, s[0:1] ; needs 5 wait states, not 4

v_readfirstlane_b32 s0, v0
s_nop 4
global_load_dword v0, v1, s[0:1] ; legal

v_cmp_eq_u32 vcc, v0, v1
s_branch .Lon
s_nop 7
.Lon: v_div_fmas_f32 v0, v1, v2, v3 ; needs 4 wait states, not 1

v_mov_b32 v0, 1
v_mov_b32 v1, v0 row_shr:1 ; a register that DPP reads

global_store_dwordx4 v[0:1], v[4:7], off
v_mov_b32 v7, 0 ; a store of more than 64 bits

s_load_dword s4, s[0:1], 0
s_load_dword s0, s[2:3], 0 ; cannot be repeated: it overwrites s0

v_cndmask_b32 v0, s0, v1, vcc ; constant bus

s_mov_b64 s[1:2], 0 ; must be aligned

s_branch 5 ; no instruction of this function

v_fma_f32 v0, 0x1234, v1, v2 ; line 2: `v_fma_f32`: source 0 cannot be of this kind

global_load_dword v0, v[2:3], off offset:4096 ; 4096 is out of range

s_branch .Lnowhere ; line 2: this function has no label `.Lnowhere`
