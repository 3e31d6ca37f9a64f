; A switch that enters a cycle at three places, phis that swap, a table behind a pointer, and OpenCL's builtins.
; Not for llc: it has no SPIR kernels.
;
; run: --global 4 --local 4 --arg out:i32:4 --arg i16:-2
; expect: 1237 3129 2318 1237

target triple = "spir64"

@digits = internal addrspace(2) constant { i8, [3 x i16] } { i8 0, [3 x i16] [i16 1, i16 2, i16 3] }
@first = internal addrspace(2) constant ptr addrspace(2) getelementptr inbounds (i8, ptr addrspace(2) @digits, i64 2)
@mirror = internal addrspace(3) global [4 x i32] undef, align 4

define internal spir_func i32 @append(i32 noundef %number, i64 %which) {
  %table = load ptr addrspace(2), ptr addrspace(2) @first, align 8
  %at = getelementptr inbounds nuw i16, ptr addrspace(2) %table, i64 %which
  %digit = load i16, ptr addrspace(2) %at, align 2
  %wide = zext nneg i16 %digit to i32
  %result = tail call spir_func i32 @_Z5mad24iii(i32 %number, i32 10, i32 %wide) #0
  ret i32 %result
}

define spir_kernel void @k(ptr addrspace(1) noundef align 4 %0, i16 signext %1) !reqd_work_group_size !0 {
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  switch i64 %id, label %c [
    i64 0, label %a
    i64 3, label %a
    i64 1, label %b
  ]

a:
  %an = phi i32 [ 0, %2 ], [ 0, %2 ], [ %cn1, %c ]
  %an1 = call spir_func i32 @append(i32 %an, i64 0)
  %aend = icmp sgt i32 %an1, 999
  br i1 %aend, label %end, label %b

b:
  %bn = phi i32 [ 0, %2 ], [ %an1, %a ]
  %bn1 = call spir_func i32 @append(i32 %bn, i64 1)
  %bend = icmp sgt i32 %bn1, 999
  br i1 %bend, label %end, label %c

c:
  %cn = phi i32 [ 0, %2 ], [ %bn1, %b ]
  %cn1 = call spir_func i32 @append(i32 %cn, i64 2)
  %cend = icmp sgt i32 %cn1, 999
  br i1 %cend, label %end, label %a

end:
  %number = phi i32 [ %an1, %a ], [ %bn1, %b ], [ %cn1, %c ]
  %mine = getelementptr [4 x i32], ptr addrspace(3) @mirror, i64 0, i64 %id
  store i32 %number, ptr addrspace(3) %mine
  call spir_func void @_Z7barrierj(i32 1)
  br label %swap

swap:
  %x = phi i32 [ 6, %end ], [ %y, %swap ]
  %y = phi i32 [ 100, %end ], [ %x, %swap ]
  %i = phi i16 [ %1, %end ], [ %next, %swap ]
  %next = add nsw i16 %i, 1
  %again = icmp slt i16 %i, 0
  br i1 %again, label %swap, label %store, !llvm.loop !1

store:
  %other = xor i64 %id, 3
  %theirs = getelementptr i32, ptr addrspace(3) @mirror, i64 %other
  %generic = addrspacecast ptr addrspace(3) %theirs to ptr addrspace(4)
  %found = load i32, ptr addrspace(4) %generic
  %total = add i32 %found, %x
  %to = getelementptr i32, ptr addrspace(1) %0, i64 %id
  %old = atomicrmw add ptr addrspace(1) %to, i32 %total syncscope("workgroup") monotonic, align 4
  ret void
}

attributes #0 = { convergent nounwind "no-trapping-math"="true" }

!0 = !{i32 4, i32 1, i32 1}
!1 = distinct !{!1}
