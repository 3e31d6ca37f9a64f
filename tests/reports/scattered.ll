; LLVM IR with no debug information has its own lines.
; run: --global 64 --local 64 --arg out:f32:4096
target triple = "spir64"

declare spir_func i64 @_Z13get_global_idj(i32)

define spir_kernel void @flawed(ptr addrspace(1) %data) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr [64 x float], ptr addrspace(1) %data, i64 %id
  store float 1.0, ptr addrspace(1) %at, align 4 ; finds: scattered_access
  ret void
}

define spir_kernel void @mended(ptr addrspace(1) %data) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr float, ptr addrspace(1) %data, i64 %id
  store float 1.0, ptr addrspace(1) %at, align 4
  ret void
}
