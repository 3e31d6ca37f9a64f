; Before version 5 of the code object, the implicit arguments start with the global offset, not the number of groups.
;
; run: --global 2 --local 1 --arg out:u64:1
; expect: 7

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %offset = load i64, ptr addrspace(4) %implicit
  %sum = add i64 %offset, 7
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdgpu_code_object_version", i32 400}
