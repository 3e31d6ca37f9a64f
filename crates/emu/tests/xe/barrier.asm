// case: threads exchange values through shared memory
// grid: 64 / 64
// out: 63 62 61
send.slm (16|M0) null r9 r3:1 0x0 0x02000504 {$1}
(W) send.slm (1|M0) r11 r0 null:0 0x0 0x0210001F {$1}
(W) mov (1|M0) r12.2<1>:ud 0x100:ud
(W) mov (2|M0) r12.10<1>:ub r0.11<0;1,0>:ub
(W) send.gtwy (1|M0) null r12 null:0 0x0 0x02000004 {$2}
(W) sync.bar 0x0
xor (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0xFC:uw
send.slm (16|M0) r10 r9 null:0 0x0 0x02100500 {$1}

// case: without a fence, the barrier does not order the stores
// grid: 64 / 64
// fault: data race at offset
send.slm (16|M0) null r9 r3:1 0x0 0x02000504 {$1}
(W) mov (1|M0) r12.2<1>:ud 0x100:ud
(W) mov (2|M0) r12.10<1>:ub r0.11<0;1,0>:ub
(W) send.gtwy (1|M0) null r12 null:0 0x0 0x02000004 {$2}
(W) sync.bar 0x0
xor (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0xFC:uw
send.slm (16|M0) r10 r9 null:0 0x0 0x02100500 {$1}

// case: without a barrier
// undefined: unchecked
// grid: 32 / 32
// fault: work-item (16, 0, 0): data race at offset 64 of shared memory: no barrier between this write and the read by subgroup 0
send.slm (16|M0) null r9 r3:1 0x0 0x02000504 {$1}
xor (16|M0) r9.0<1>:ud r9.0<1;1,0>:ud 0x40:uw
send.slm (16|M0) r10 r9 null:0 0x0 0x02100500 {$1}

// case: shared memory has a size
// fault: read of 4 bytes at offset 256 of shared memory, which has 256 bytes
send.slm (16|M0) r10 r9 null:0 0xC4000 0x02100500 {$1}

// case: a thread skips the barrier
// grid: 32 / 32
// fault: work-item (0, 0, 0): part of the work-group never reaches this barrier
(W) cmp (1|M0) (ne)f0.0 null<1>:d r3.0<0;1,0>:d 0:w
(W&f0.0) jmpi After
(W) mov (1|M0) r12.2<1>:ud 0x100:ud
(W) mov (2|M0) r12.10<1>:ub r0.11<0;1,0>:ub
(W) send.gtwy (1|M0) null r12 null:0 0x0 0x02000004 {$2}
(W) sync.bar 0x0
After:

// case: a lane skips the barrier
// fault: work-item (5, 0, 0): part of the work-group never reaches this barrier
cmp (16|M0) (eq)f0.0 null<1>:d r3.0<1;1,0>:d 5:w
(f0.0) goto (16|M0) End End
(W) mov (1|M0) r12.2<1>:ud 0x100:ud
(W) mov (2|M0) r12.10<1>:ub r0.11<0;1,0>:ub
(W) send.gtwy (1|M0) null r12 null:0 0x0 0x02000004 {$2}
(W) sync.bar 0x0
End: join (16|M0) After
After:

// case: an offset cannot bring a negative address back
// fault: work-item (0, 0, 0): illegal code: an address is negative before its offset is added
add (16|M0) r9.0<1>:d r9.0<1;1,0>:d -4:w
send.slm (16|M0) r10 r9 null:0 0x4000 0x02100500 {$1}

// case: a compare-and-swap after a plain read is no race
// grid: 32 / 32
// undefined: unchecked
// out: 0xcdcdcdcd 0
mov (16|M0) r9.0<1>:ud 0x0:ud
send.slm (16|M0) r11 r9 null:0 0x0 0x02100500 {$1}
mov (16|M0) r12.0<1>:ud r8.0<1;1,0>:ud
send.slm (16|M0) r10 r9 r11:2 0x0 0x02100512 {$1}
