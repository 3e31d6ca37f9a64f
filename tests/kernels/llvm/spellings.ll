; LLVM gives line breaks no meaning, numbers what has no name, and has many ways to write a number.
;
; run: --global 1 --arg out:u32:8
; expect: 7 255 1094713344 2141192192 4290805760 4286578688 2113960961 32

define internal i32 @sum(i32, i32) { %3 = add i32 %0, %1 br label %end end: ret i32 %3 }

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %sum = call i32 @sum(i32 3, /* the other */ i32 4)
  %integers = insertelement <2 x i32> <i32 0, i32 u0xFF>,
                            i32 %sum,
                            i32 0
  %halves = bitcast <2 x half> <half +snan(0x1), half 0x7FF8000000000000> to i32
  %all = insertvalue { <2 x i32>, [4 x float], i32, i32 }
    { <2 x i32> poison, [4 x float] [float 0x1.8p+3, float +snan(0x200000), float -nan(0x8000), float -inf], i32 0, i32 32 },
    <2 x i32> %integers, 0
  %last = insertvalue { <2 x i32>, [4 x float], i32, i32 } %all, i32 %halves, 2
  store { <2 x i32>, [4 x float], i32, i32 } %last, ptr addrspace(1) %out ret void
}
