; Integers of more than 64 bits carry vectors about, and are cut up with shifts and masks.
;
; run: --global 1 --arg out:u16:8 --arg out:u64:1 --arg in:u16[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]
; expect: 0 0 0 9 10 11 12 0
; expect: 281474976710672

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %low, ptr addrspace(1) %in) {
  %words = load <16 x i16>, ptr addrspace(1) %in, align 4
  %halves = bitcast <16 x i16> %words to <2 x i128>
  %upper = extractelement <2 x i128> %halves, i64 1
  %moved = shl i128 %upper, 48
  %masked = and i128 %moved, 5192296858534827628530496329220095
  store i128 %masked, ptr addrspace(1) %out, align 4
  %last = lshr i128 %upper, 112
  %marked = xor i128 %last, -18446462598732840960
  %narrow = trunc i128 %marked to i64
  store i64 %narrow, ptr addrspace(1) %low
  ret void
}
