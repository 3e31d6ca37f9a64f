; Calls of printf as LLVM rewrites them for amdgcn. It may merge two calls, so neither the size of a record nor the
; number of its format need be a constant, and it claims alignments that a record does not have.
; Not for llc: nothing defines `__printf_alloc` for its code.
;
; run: --global 1 --arg i32:0
; expect: none done
; run: --global 1 --arg i32:-3
; expect: at:-3|hello|-5000000000|2.50|1,-2,3|0.5,-1.0|100% done

define amdgpu_kernel void @k(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  %size = select i1 %is_zero, i32 4, i32 40
  %number = select i1 %is_zero, i32 1, i32 3
  %record = call ptr addrspace(1) @__printf_alloc(i32 %size)
  %is_full = icmp eq ptr addrspace(1) %record, null
  br i1 %is_full, label %end, label %start
start:
  store i32 %number, ptr addrspace(1) %record, align 4
  br i1 %is_zero, label %second, label %arguments
arguments:
  %at4 = getelementptr i8, ptr addrspace(1) %record, i64 4
  store i32 %n, ptr addrspace(1) %at4, align 4
  %at8 = getelementptr i8, ptr addrspace(1) %record, i64 8
  store [8 x i8] c"hello\00\00\00", ptr addrspace(1) %at8, align 4
  %at16 = getelementptr i8, ptr addrspace(1) %record, i64 16
  store i64 -5000000000, ptr addrspace(1) %at16, align 8
  %at24 = getelementptr i8, ptr addrspace(1) %record, i64 24
  store float 2.5, ptr addrspace(1) %at24, align 4
  %at28 = getelementptr i8, ptr addrspace(1) %record, i64 28
  store <3 x i16> <i16 1, i16 -2, i16 3>, ptr addrspace(1) %at28, align 8
  %at36 = getelementptr i8, ptr addrspace(1) %record, i64 36
  store <2 x half> <half 0.5, half -1.0>, ptr addrspace(1) %at36, align 4
  br label %second
second:
  %last = call ptr addrspace(1) @__printf_alloc(i32 4)
  store i32 2, ptr addrspace(1) %last, align 4
  br label %end
end:
  ret void
}

declare ptr addrspace(1) @__printf_alloc(i32)

!llvm.printf.fmts = !{!0, !1, !2}
!0 = !{!"1:0:none\\n"}
!1 = !{!"2:0:done\\n"}
!2 = !{!"3:6:4:8:8:4:8:4:at\\72%d|%s|%ld|%.2f|%v3hd|%.1v2hf|100%%\\n"}
