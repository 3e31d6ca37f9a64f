; Vectors of 65-bit integers, as the vectoriser makes them of a 64-bit loop's closed form. The results are n(n-1)/2
; and n(n+1)/2, in 64 bits.
;
; run: --global 1 --arg out:u64:2 --arg u64:5000000000
; expect: 12499999997500000000 12500000002500000000

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %n) {
  %wide = zext i64 %n to i65
  %first = insertelement <2 x i65> poison, i65 %wide, i64 0
  %both = shufflevector <2 x i65> %first, <2 x i65> poison, <2 x i32> zeroinitializer
  %neighbours = add <2 x i65> %both, <i65 -1, i65 1>
  %products = mul <2 x i65> %both, %neighbours
  %halves = lshr <2 x i65> %products, splat (i65 1)
  %is_smaller = icmp ult <2 x i65> %halves, %products
  %chosen = select <2 x i1> %is_smaller, <2 x i65> %halves, <2 x i65> zeroinitializer
  %sums = trunc <2 x i65> %chosen to <2 x i64>
  store <2 x i64> %sums, ptr addrspace(1) %out
  ret void
}
