; Integers of odd widths wrap, compare, shift and pack at their own width.
;
; run: --global 1 --arg out:i32:12 --arg in:u8[0x9d,0x37]
; expect: 6 -3 1 -2 14 55 -29 7 1 2 11 14237

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %nibbles = load <4 x i4>, ptr addrspace(1) %in
  %a = extractelement <4 x i4> %nibbles, i32 0
  %b = extractelement <4 x i4> %nibbles, i32 1
  %c = extractelement <4 x i4> %nibbles, i32 2
  %sum = add i4 %a, %b
  %below = icmp slt i4 %a, %c
  %halved = ashr i4 %a, 1
  %rotated = call i4 @llvm.fshr.i4(i4 %a, i4 %a, i4 1)
  %whole = bitcast <4 x i4> %nibbles to i16
  %high = lshr i16 %whole, 8
  %six = trunc i16 %whole to i6
  %negated = sub i6 0, %six
  %clamped = call i4 @llvm.sadd.sat.i4(i4 %c, i4 %c)
  %checked = call { i4, i1 } @llvm.umul.with.overflow.i4(i4 %c, i4 3)
  %overflowed = extractvalue { i4, i1 } %checked, 1
  %zeros = call i4 @llvm.ctlz.i4(i4 3, i1 false)
  %reversed = call i4 @llvm.bitreverse.i4(i4 %a)

  %r0 = zext i4 %sum to i32
  %r1 = sext i4 %a to i32
  %r2 = zext i1 %below to i32
  %r3 = sext i4 %halved to i32
  %r4 = zext i4 %rotated to i32
  %r5 = zext i16 %high to i32
  %r6 = sext i6 %negated to i32
  %r7 = sext i4 %clamped to i32
  %r8 = zext i1 %overflowed to i32
  %r9 = zext i4 %zeros to i32
  %r10 = zext i4 %reversed to i32
  %r11 = zext i16 %whole to i32
  %v0 = insertvalue [12 x i32] poison, i32 %r0, 0
  %v1 = insertvalue [12 x i32] %v0, i32 %r1, 1
  %v2 = insertvalue [12 x i32] %v1, i32 %r2, 2
  %v3 = insertvalue [12 x i32] %v2, i32 %r3, 3
  %v4 = insertvalue [12 x i32] %v3, i32 %r4, 4
  %v5 = insertvalue [12 x i32] %v4, i32 %r5, 5
  %v6 = insertvalue [12 x i32] %v5, i32 %r6, 6
  %v7 = insertvalue [12 x i32] %v6, i32 %r7, 7
  %v8 = insertvalue [12 x i32] %v7, i32 %r8, 8
  %v9 = insertvalue [12 x i32] %v8, i32 %r9, 9
  %v10 = insertvalue [12 x i32] %v9, i32 %r10, 10
  %v11 = insertvalue [12 x i32] %v10, i32 %r11, 11
  store [12 x i32] %v11, ptr addrspace(1) %out
  ret void
}
