; The segments of 2/pi with which ROCm's library reduces large angles. The expected bits are those of llc's code.
;
; run: --global 3 --local 3 --arg inout:u64[4607182418800017408,6103021453049119613,9214871658872686752]
; expect: 4603909380684499074 3108149858282972216 338590671505961247

define amdgpu_kernel void @k(ptr addrspace(1) %angles) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr double, ptr addrspace(1) %angles, i32 %id
  %angle = load double, ptr addrspace(1) %at
  %segment = call double @llvm.amdgcn.trig.preop.f64(double %angle, i32 %id)
  store double %segment, ptr addrspace(1) %at
  ret void
}
