// case: regions and vector immediates
// out: 0 1 0 1 4 5 4 5 -1 -2
mov (8|M0) r10.0<1>:ud r3.0<4;2,1>:ud
mov (4|M0) r10.0<1>:ud r3.0<0;2,1>:ud
mov (4|M0) r10.4<1>:ud r3.4<0;2,1>:ud
mov (8|M0) r11.0<1>:w 0x765432EF:v
mov (2|M0) r10.8<1>:d r11.0<1;1,0>:w

// case: a strided destination keeps the bytes between
// out: 0xff00ffff 0xff01ffff
mov (16|M0) r10.0<1>:d -1:w
mov (16|M0) r10.2<4>:ub r3.0<1;1,0>:ud

// case: saturation
// out: 125 126 127 127
add (16|M0) (sat)r11.0<4>:b r3.0<1;1,0>:d 125:w
mov (16|M0) r10.0<1>:d r11.0<4;1,0>:b

// case: a wide product goes through the accumulator
// out: -1 0 0x3fffffff 0x80000001
(W) mov (1|M0) r11.0<1>:d -3:w
(W) mov (1|M0) r11.1<1>:d 2147483647:d
(W) mul (1|M0) acc0.0<1>:d r11.0<0;1,0>:d 0x5:uw
(W) mach (1|M0) r10.0<1>:d r11.0<0;1,0>:d 5:d
(W) mul (1|M0) acc0.2<1>:d r11.1<0;1,0>:d r11.2<0;1,0>:uw
(W) mach (1|M0) r10.2<1>:d r11.1<0;1,0>:d r11.1<0;1,0>:d
(W) mul (1|M0) acc0.3<1>:d r11.1<0;1,0>:d 0xFFFF:uw
(W) macl (1|M0) r10.3<1>:d r11.1<0;1,0>:d -1:d

// case: carries and borrows
// out: 2 2 1 1
addc (16|M0) r11.0<1>:ud r3.0<1;1,0>:ud 0xFFFFFFFE:ud
mov (16|M0) r10.0<1>:ud acc0.0<1;1,0>:ud
subb (16|M0) r11.0<1>:ud r3.0<1;1,0>:ud 0x2:ud
mad (16|M0) r10.0<1>:ud r10.0<1;0>:ud acc0.0<1;0>:ud 0x2:uw

// case: bits and fields
// out: 19 0xffffffff 2 5 0x2c480000 0x23 -2 0x1f0 0x1ab4 0x40000123
(W) mov (1|M0) r11.0<1>:ud 0x1234:ud
(W) mov (1|M0) r11.1<1>:ud 0x4:ud
(W) mov (1|M0) r11.2<1>:ud 0xAB:ud
(W) mov (1|M0) r11.3<1>:ud 0xFF0:ud
(W) lzd (1|M0) r10.0<1>:ud r11.0<0;1,0>:ud
(W) fbh (1|M0) r10.1<1>:ud -1:d
(W) fbl (1|M0) r10.2<1>:ud r11.0<0;1,0>:ud
(W) cbit (1|M0) r10.3<1>:ud r11.0<0;1,0>:ud
(W) bfrev (1|M0) r10.4<1>:ud r11.0<0;1,0>:ud
(W) bfe (1|M0) r10.5<1>:ud 0x8:uw r11.1<0;0>:ud r11.0<0>:ud
(W) bfe (1|M0) r10.6<1>:d 2:w r11.1<0;0>:d r11.2<0>:d
(W) bfi1 (1|M0) r10.7<1>:ud r10.3<0;1,0>:ud 0x4:ud
(W) bfi2 (1|M0) r10.8<1>:ud r11.3<0;0>:ud r11.2<0;0>:ud r11.0<0>:ud
(W) ror (1|M0) r10.9<1>:ud r11.0<0;1,0>:ud 0x4:uw

// case: a dot product of signed with unsigned bytes
// out: -242 -241
(W) mov (1|M0) r11.0<1>:ud 0x000302FF:ud
dp4a (16|M0) r10.0<1>:d r3.0<1;0>:d r11.0<0;0>:d r11.0<0>:ud

// case: a predicated comparison keeps the flags of its other lanes
// out: 0x001c
cmp (16|M0) (ge)f0.0 null<1>:d r3.0<1;1,0>:d 2:w
(f0.0) cmp (16|M0) (lt)f0.0 null<1>:d r3.0<1;1,0>:d 5:w
(W) mov (1|M0) r10.0<1>:ud f0.0<0;1,0>:uw

// case: any and all
// out: 1 1
cmp (16|M0) (eq)f1.1 null<1>:d r3.0<1;1,0>:d 9:w
(f1.1.any) add (16|M0) r10.0<1>:d r10.0<1;1,0>:d 1:w
(f1.1.all) add (16|M0) r10.0<1>:d r10.0<1;1,0>:d 2:w

// case: an address for each lane
// out: 15 14 13
mad (16|M0) r11.0<2>:uw 0xFC:uw r3.0<1;0>:d -4:w
mov (16|M0) a0.0<1>:uw r11.0<2;1,0>:uw
mov (16|M0) r10.0<1>:ud r[a0.0]<1,0>:ud

// case: an indirect operand past the last register
// fault: an indirect operand at byte 8192 is misaligned or outside the registers
(W) mov (1|M0) a0.0<1>:uw 0x2000:uw
mov (16|M0) r10.0<1>:ud r[a0.0]<0;1,0>:ud

// case: a product of integer matrices
// out: 38 39 40
mov (16|M0) r11.0<1>:ud 0x0101FF01:ud
(W) mov (8|M0) r12.0<1>:ud 0x01020102:ud
(W) mov (1|M0) r12.7<1>:ud 0x07020102:ud
(W) mov (32|M0) r30.0<1>:ud r11.0<0;1,0>:ud
(W) mov (32|M0) r32.0<1>:ud r11.0<0;1,0>:ud
(W) mov (32|M0) r34.0<1>:ud r11.0<0;1,0>:ud
(W) mov (32|M0) r36.0<1>:ud r11.0<0;1,0>:ud
dpas.8x1 (16|M0) r10:d r3:d r30:b r12.0:ub {$1}
