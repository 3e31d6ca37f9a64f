; Atomics on pairs of halves and on `bfloat` swap them in as one number.
;
; run: --global 8 --arg inout:f16[1,2] --arg inout:u16[0,7]
; expect: 5.0 -6.0
; expect: 16768 7

define amdgpu_kernel void @k(ptr addrspace(1) %pair, ptr addrspace(1) %brain) {
  %halves = atomicrmw fadd ptr addrspace(1) %pair, <2 x half> <half 0.5, half -1.0> monotonic
  %old = atomicrmw fadd ptr addrspace(1) %brain, bfloat 2.0 syncscope("agent") monotonic
  ret void
}
