; Intrinsics that look across lanes, and some on integers, with every fifth lane away. Each lane hashes its results
; into one sum. The expected sums are those of llc's code.
;
; run: --global 16 --local 16 --arg out:u32:1
; expect: 3761715642
; run: --global 64 --local 64 --arg out:u32:1
; targets: gfx900
; expect: 2858535510

define internal void @mix(ptr addrspace(5) %hash, i32 %word) alwaysinline {
  %old = load i32, ptr addrspace(5) %hash
  %scaled = mul i32 %old, 16777619
  %new = xor i32 %scaled, %word
  store i32 %new, ptr addrspace(5) %hash
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %hash = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = mul i32 %id, -1640531535
  %near = and i32 %x, 63
  %choices = and i32 %x, u0x0F0F0F0F
  store i32 %id, ptr addrspace(5) %hash
  %fifth = urem i32 %id, 5
  %is_away = icmp eq i32 %fifth, 4
  br i1 %is_away, label %end, label %work
work:
  %r0 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x1B, i32 15, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r0)
  %r1 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x103, i32 15, i32 15, i1 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r1)
  %r2 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x112, i32 15, i32 13, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r2)
  %r3 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x125, i32 15, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r3)
  %r4 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x130, i32 15, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r4)
  %r5 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x134, i32 15, i32 15, i1 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r5)
  %r6 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x138, i32 7, i32 15, i1 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r6)
  %r7 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x13C, i32 15, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r7)
  %r8 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x140, i32 15, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r8)
  %r9 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x141, i32 15, i32 15, i1 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r9)
  %r10 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x142, i32 10, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r10)
  %r11 = call i32 @llvm.amdgcn.update.dpp(i32 77, i32 %x, i32 u0x143, i32 12, i32 15, i1 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r11)
  %r12 = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 u0x80B1)
  call void @mix(ptr addrspace(5) %hash, i32 %r12)
  %r13 = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 u0x0C5E)
  call void @mix(ptr addrspace(5) %hash, i32 %r13)
  %r14 = call i32 @llvm.amdgcn.ds.bpermute(i32 %near, i32 %x)
  call void @mix(ptr addrspace(5) %hash, i32 %r14)
  %r15 = call i32 @llvm.amdgcn.writelane(i32 5, i32 8, i32 %x)
  call void @mix(ptr addrspace(5) %hash, i32 %r15)
  %r16 = call i32 @llvm.amdgcn.wave.reduce.umax(i32 %x, i32 0)
  call void @mix(ptr addrspace(5) %hash, i32 %r16)
  %r17 = call i32 @llvm.amdgcn.perm(i32 %x, i32 u0x80FF017F, i32 %choices)
  call void @mix(ptr addrspace(5) %hash, i32 %r17)
  %r18 = call i32 @llvm.amdgcn.sad.u8(i32 %x, i32 %choices, i32 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r18)
  %r19 = call i32 @llvm.amdgcn.sffbh(i32 %x)
  call void @mix(ptr addrspace(5) %hash, i32 %r19)
  %r20 = call i32 @llvm.amdgcn.mulhi.i24(i32 %x, i32 %x)
  call void @mix(ptr addrspace(5) %hash, i32 %r20)
  %r21 = call i32 @llvm.amdgcn.mulhi.u24(i32 %x, i32 %x)
  call void @mix(ptr addrspace(5) %hash, i32 %r21)
  %r22 = call i32 @llvm.sshl.sat(i32 %x, i32 2)
  call void @mix(ptr addrspace(5) %hash, i32 %r22)
  %r23 = call i32 @llvm.ushl.sat(i32 %x, i32 1)
  call void @mix(ptr addrspace(5) %hash, i32 %r23)
  %negative = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %x, i32 0, i32 40)
  %active = call i64 @llvm.read_register.i64(metadata !0)
  %lanes = add i64 %negative, %active
  %is_named = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %lanes)
  %named = zext i1 %is_named to i32
  call void @mix(ptr addrspace(5) %hash, i32 %named)
  %result = load i32, ptr addrspace(5) %hash
  %old = atomicrmw add ptr addrspace(1) %out, i32 %result monotonic
  br label %end
end:
  ret void
}

!0 = !{!"exec"}
