; The conversions to and from narrow floats, as scalars and as vectors of nibbles, and arithmetic on bfloat.
;
; run: --global 4 --arg out:u8:4 --arg out:u16:1 --arg out:f32:4 --arg in:f32[1,-0.0,100000,2.5]
; expect: 60 128 123 65
; expect: 18306
; expect: 2.0 -0.0 12.0 4.0

define amdgpu_kernel void @k(ptr addrspace(1) %bytes, ptr addrspace(1) %nibbles, ptr addrspace(1) %back, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr inbounds float, ptr addrspace(1) %in, i32 %id
  %x = load float, ptr addrspace(1) %from, align 4
  %code = call i8 @llvm.convert.to.arbitrary.fp.i8.f32(float %x, metadata !"Float8E5M2", metadata !"round.tonearest", i1 true)
  %to = getelementptr i8, ptr addrspace(1) %bytes, i32 %id
  store i8 %code, ptr addrspace(1) %to
  %first = icmp eq i32 %id, 0
  br i1 %first, label %vector, label %done

vector:
  %all = load <4 x float>, ptr addrspace(1) %in
  %codes = call <4 x i4> @llvm.convert.to.arbitrary.fp.v4i4.v4f32(<4 x float> %all, metadata !"Float4E2M1FN", metadata !"round.tonearest", i1 true)
  store <4 x i4> %codes, ptr addrspace(1) %nibbles
  %brain = call <4 x bfloat> @llvm.convert.from.arbitrary.fp.v4bf16.v4i4(<4 x i4> %codes, metadata !"Float4E2M1FN")
  %twice = fmul <4 x bfloat> %brain, splat (bfloat 0xR4000)
  %wide = fpext <4 x bfloat> %twice to <4 x float>
  store <4 x float> %wide, ptr addrspace(1) %back
  br label %done

done:
  ret void
}
