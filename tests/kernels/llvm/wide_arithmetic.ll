; Arithmetic on 128 and on 65 bits, as `__int128` and the closed forms of 64-bit loops bring it. The results of all
; operations are mixed into one, and were worked out with Python's integers.
;
; run: --global 1 --arg out:u64:4
; and: --arg in:u64[18364758544493064721,18364758544493064720,17179869183,1,37]
; expect: 9087524045408129024 17181231946057903441 1411737896497996901 18446744073709551615
; run: --global 1 --arg out:u64:4
; and: --arg in:u64[18446744073709551615,9223372036854775807,18446744073709551609,18446744073709551615,64]
; expect: 2635249153387078811 7905747460161236405 18446744073709551610 0
; run: --global 1 --arg out:u64:4
; and: --arg in:u64[5,0,9,9223372036854775809,0]
; expect: 40 9223372036854775802 40 0

define internal i128 @on_128(i128 %a, i128 %b, i128 %n) {
  %add = add i128 %a, %b
  %sub = sub i128 %a, %b
  %mul = mul i128 %a, %b
  %udiv = udiv i128 %a, %b
  %srem = srem i128 %a, %b
  %sdiv = sdiv i128 %a, %b
  %shl = shl i128 %a, %n
  %lshr = lshr i128 %a, %n
  %ashr = ashr i128 %a, %n
  %less = icmp slt i128 %a, %b
  %above = icmp ugt i128 %a, %b
  %signed = sext i1 %less to i128
  %unsigned = select i1 %above, i128 3, i128 -18446744073709551615
  %mix0 = add i128 %add, %sub
  %mix1 = xor i128 %mix0, %mul
  %mix2 = add i128 %mix1, %udiv
  %mix3 = xor i128 %mix2, %srem
  %mix4 = add i128 %mix3, %sdiv
  %mix5 = xor i128 %mix4, %shl
  %mix6 = add i128 %mix5, %lshr
  %mix7 = xor i128 %mix6, %ashr
  %mix8 = add i128 %mix7, %signed
  %mix9 = xor i128 %mix8, %unsigned
  ret i128 %mix9
}

define internal i128 @on_65(i65 %a, i65 %b, i65 %n) {
  %add = add i65 %a, %b
  %sub = sub i65 %a, %b
  %mul = mul i65 %a, %b
  %udiv = udiv i65 %a, %b
  %srem = srem i65 %a, %b
  %sdiv = sdiv i65 %a, %b
  %shl = shl i65 %a, %n
  %lshr = lshr i65 %a, %n
  %ashr = ashr i65 %a, %n
  %less = icmp slt i65 %a, %b
  %above = icmp ugt i65 %a, %b
  %signed = sext i1 %less to i65
  %unsigned = select i1 %above, i65 3, i65 -18446744073709551615
  %mix0 = add i65 %add, %sub
  %mix1 = xor i65 %mix0, %mul
  %mix2 = add i65 %mix1, %udiv
  %mix3 = xor i65 %mix2, %srem
  %mix4 = add i65 %mix3, %sdiv
  %mix5 = xor i65 %mix4, %shl
  %mix6 = add i65 %mix5, %lshr
  %mix7 = xor i65 %mix6, %ashr
  %mix8 = add i65 %mix7, %signed
  %mix9 = xor i65 %mix8, %unsigned
  %wide = sext i65 %mix9 to i128
  ret i128 %wide
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %all = load { i128, i128, i8 }, ptr addrspace(1) %in, align 8
  %a = extractvalue { i128, i128, i8 } %all, 0
  %b = extractvalue { i128, i128, i8 } %all, 1
  %byte = extractvalue { i128, i128, i8 } %all, 2
  %n = zext i8 %byte to i128
  %whole = call i128 @on_128(i128 %a, i128 %b, i128 %n)
  store i128 %whole, ptr addrspace(1) %out, align 8
  %c = trunc i128 %a to i65
  %d = trunc i128 %b to i65
  %m = zext i8 %byte to i65
  %odd = call i128 @on_65(i65 %c, i65 %d, i65 %m)
  %next = getelementptr i128, ptr addrspace(1) %out, i32 1
  store i128 %odd, ptr addrspace(1) %next, align 8
  ret void
}
