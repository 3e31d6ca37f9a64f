; Vectors of pointers, masked accesses, and a trap, which is a store to null.
;
; run: --global 1 --arg out:i32:4 --arg in:i32[3,9,0,1] --arg in:i32[10,20,30,40]
; expect: 40 -1 0 20
; run: --global 1 --arg out:i32:4 --arg in:i32[9,9,9,9] --arg in:i32[10,20,30,40]
; error: write of 4 bytes at 0x0

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %indices, ptr addrspace(1) %table) {
  %index = load <4 x i32>, ptr addrspace(1) %indices
  %inside = icmp ult <4 x i32> %index, splat (i32 4)
  %any = call i1 @llvm.vector.reduce.or(<4 x i1> %inside)
  br i1 %any, label %gather, label %trap
trap:
  call void @llvm.trap()
  unreachable
gather:
  %places = getelementptr [4 x i32], ptr addrspace(1) %table, i64 0, <4 x i32> %index
  %found = call <4 x i32> @llvm.masked.gather(<4 x ptr addrspace(1)> align 4 %places, <4 x i1> %inside, <4 x i32> splat (i32 -1))
  call void @llvm.masked.store(<4 x i32> %found, ptr addrspace(1) align 4 %out, <4 x i1> <i1 1, i1 1, i1 0, i1 1>)
  ret void
}
