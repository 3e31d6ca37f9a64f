// case: vectors, with an offset, across 4 GiB
// out: 255 257 259
send.ugm (16|M0) r11 r6 null:0 0x1FC000 0x04201580 {$1}
add (16|M0) r10.0<1>:d r11.0<1;1,0>:d r12.0<1;1,0>:d

// case: a block, and bytes
// out: 0 1 2 3 4 5 6 7 1
(W) mov (1|M0) r11.0<1>:q r20.1<0;1,0>:q
(W) send.ugm (1|M0) r10 r11 null:0 0x0 0x0210C580 {$1}
send.ugm (16|M0) r12 r6 null:0 0x0 0x04100980 {$1}
(W) mov (1|M0) r10.8<1>:ud r12.1<0;1,0>:ud

// case: components by a mask
// out: 1 4 7
send.ugm (16|M0) r11 r6 null:0 0x0 0x0420A582 {$1}
add3 (16|M0) r10.0<1>:d r11.0<1;0>:d r12.0<1;0>:d r3.0<1>:d
add (16|M0) r10.0<1>:d r10.0<1;1,0>:d -3:w

// case: a transposed 2D block that leaves the matrix
// out: 238 254 239 255 0 0
(W) mov (1|M0) r11.0<1>:q r20.1<0;1,0>:q
(W) mov (1|M0) r11.2<1>:d 63:w
(W) mov (1|M0) r11.3<1>:d 15:w
(W) mov (1|M0) r11.4<1>:d 63:w
(W) mov (2|M0) r11.5<1>:d 14:w
(W) mov (1|M0) r11.7<1>:ud 0x0103:ud
(W) send.ugm (1|M0) r10 r11 null:0 0x0 0x02108403 {$1}

// case: atomics take turns by lane
// out: 0 0 1 3 6
mov (16|M0) r12.0<1>:q r20.1<0;1,0>:q
send.ugm (16|M0) r10 r12 r3:1 0x0 0x0410058C {$1}

// case: compare and swap
// out: 0 1 77 3
mov (16|M0) r12.0<1>:d 2:w
mov (16|M0) r13.0<1>:d 77:w
send.ugm (16|M0) null r6 r12:2 0x0 0x04000592 {$1}
send.ugm (16|M0) r10 r6 null:0 0x0 0x04100580 {$1}

// case: constants by a relocation
// out: 0x44332211
.relocation {kind: low32, symbol: table}
(W) mov (1|M0) r11.0<1>:ud 0x0:ud
.relocation {kind: high32, symbol: table}
(W) mov (1|M0) r11.1<1>:ud 0x0:ud
(W) send.ugm (1|M0) r10 r11 null:0 0x0 0x02108580 {$1}

// case: a store outside a buffer
// fault: work-item (14, 0, 0): write of 4 bytes at offset 1024 of `data`, which has 1024 bytes
send.ugm (16|M0) null r6 r3:1 0x3C8000 0x04000584 {$1}

// case: a fault names its source line
// fault: at a.cl:7
.file a.cl
.line {file: 0, line: 7}
send.ugm (16|M0) r10 r6 null:0 0xFFFFC000 0x04100580 {$1}

// case: a load past the end whose value is used
// fault: work-item (14, 0, 0): read of 4 bytes at offset 1024 of `data`
// waits: by hand
send.ugm (16|M0) r11 r6 null:0 0x3C8000 0x04100580 {$1}
add (16|M0) r10.0<1>:d r11.0<1;1,0>:d 1:w {$1.dst}

// case: a load past the end whose value is not
// out: 242 243
send.ugm (16|M0) r11 r6 null:0 0x3C8000 0x04100580 {$1}
mov (8|M0) r10.0<1>:d r11.0<1;1,0>:d

// case: a misaligned vector
// fault: is not aligned to 4 bytes
add (16|M0) r6.0<1>:q r6.0<1;1,0>:q 2:w
send.ugm (16|M0) r11 r6 null:0 0x0 0x04201580 {$1}

// case: wrong lengths
// fault: the message's result has 2 registers, and needs 1
send.ugm (16|M0) r11 r6 null:0 0x0 0x04200580 {$1}

// case: scratch memory is the thread's own
// grid: 32 / 32
// out: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 0 17
(W) shr (1|M0) a0.0<1>:ud r0.5<0;1,0>:ud 0x4:uw
and (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0x3C:uw
send.ugm (16|M0) null r9 r3:1 a0.0 0x42000504 {$1}
add (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0x4:uw
and (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0x3C:uw
send.ugm (16|M0) r10 r9 null:0 a0.0 0x42100500 {$1}

// case: scratch memory has a size
// fault: write of 4 bytes at offset 256 of private memory, which has 256 bytes
(W) shr (1|M0) a0.0<1>:ud r0.5<0;1,0>:ud 0x4:uw
add (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0xF0:uw
send.ugm (16|M0) null r9 r3:1 a0.0 0x42000504 {$1}

// case: an undefined register reaches a store
// undefined: checked
// fault: work-item (8, 0, 0): an undefined value reaches a store
mov (8|M0) r11.0<1>:d 1:w
add (16|M0) r10.0<1>:d r11.0<1;1,0>:d 1:w

// case: undefined bits can be masked away
// out: 7 7
mov (16|M0) r11.0<2>:uw 0x7:uw
and (16|M0) r10.0<1>:ud r11.0<1;1,0>:ud 0xFFFF:uw

// case: undefined shared memory reaches an address
// undefined: checked
// fault: an undefined value reaches an address
send.slm (16|M0) r11 r9 null:0 0x0 0x02100500 {$1}
send.slm (16|M0) r10 r11 null:0 0x0 0x02100500 {$1}

// case: an undefined flag reaches a branch
// undefined: checked
// fault: an undefined value reaches a branch
cmp (16|M0) (eq)f0.0 null<1>:d r11.0<1;1,0>:d 0:w
(f0.0) goto (16|M0) End End
End: join (16|M0) After
After:

// case: a message gathers its registers by a list
// out: 0 4 8
(W) mov (1|M0) s0.0<1>:ud 0x090706:ud
send.ugm (16|M0) null r[s0.0] 0x0 0x06000584 {$1}
send.ugm (16|M0) r10 r6 null:0 0x0 0x04100580 {$1}

// case: a single qword needs no alignment
// out: 1 2 2 3
send.ugm (16|M0) r10 r6 null:0 0x4000 0x04200780 {$1}
