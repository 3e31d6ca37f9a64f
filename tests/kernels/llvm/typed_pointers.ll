; Clang 16 writes pointers for `spirv64` with what they point at.
; Not for llc: it has no SPIR kernels.
;
; run: --global 2 --arg inout:i32[1,2,3,4]
; expect: 1 21 3 43

target triple = "spirv64"

%struct.Node = type { %struct.Node*, <2 x i32> addrspace(1)* }

define spir_kernel void @k(<2 x i32> addrspace(1)* %pairs) {
  %node = alloca %struct.Node, align 8
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %pair = getelementptr <2 x i32>, <2 x i32> addrspace(1)* %pairs, i64 %i
  %field = getelementptr %struct.Node, %struct.Node* %node, i32 0, i32 1
  store <2 x i32> addrspace(1)* %pair, <2 x i32> addrspace(1)** %field, align 8
  %again = load <2 x i32> addrspace(1)*, <2 x i32> addrspace(1)** %field, align 8
  %first = bitcast <2 x i32> addrspace(1)* %again to i32 addrspace(1)*
  %second = getelementptr i32, i32 addrspace(1)* %first, i64 1
  %ones = load i32, i32 addrspace(1)* %first
  %tens = load i32, i32 addrspace(1)* %second
  %scaled = mul i32 %tens, 10
  %sum = add i32 %scaled, %ones
  store i32 %sum, i32 addrspace(1)* %second
  ret void
}

declare spir_func i64 @_Z13get_global_idj(i32)
