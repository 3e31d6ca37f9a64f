// case: a loaded value is read without its token
// waits: by hand
// fault: missing wait: r11 is read while the `send` 0x10 bytes before may still be writing it; it needs $3.dst
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {$3}
mov (16|M0) r10.0<1>:d r11.0<1;1,0>:d {$3.src}

// case: a payload is overwritten too soon
// waits: by hand
// fault: r7 is written while the `send` 0x10 bytes before may still be reading it; it needs $3.src
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {$3}
mov (16|M0) r7.0<1>:d 0:w

// case: taking a token waits for its holder
// waits: by hand
// out: 0 1 2
// cycles: 90
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {$3}
send.ugm (16|M0) r10 r6 null:0 0x0 0x04100580 {$3}

// case: a distance counts the instructions of its own pipe
// waits: by hand
// out: 3 4
// cycles: 20
add (16|M0) r11.0<1>:d r3.0<1;1,0>:d 1:w
mov (16|M0) r12.0<1>:f 1.0:f
mov (16|M0) r13.0<1>:d 1:w
add (16|M0) r10.0<1>:d r11.0<1;1,0>:d 2:w {I@2}

// case: a distance that is too long
// waits: by hand
// fault: it needs I@2
add (16|M0) r11.0<1>:d r3.0<1;1,0>:d 1:w
mov (16|M0) r13.0<1>:d 1:w
add (16|M0) r10.0<1>:d r11.0<1;1,0>:d 2:w {I@3}

// case: a distance in the wrong pipe
// waits: by hand
// fault: it needs F@1
mov (16|M0) r11.0<1>:f 1.0:f
mov (16|M0) r10.0<1>:d r11.0<1;1,0>:d {@1}

// case: another pipe overwrites a source
// waits: by hand
// fault: r3 is written while the `mov` 0x10 bytes before may still be reading it; it needs I@1
mov (16|M0) r10.0<1>:d r3.0<1;1,0>:d
mov (16|M0) r3.0<1>:f 1.0:f

// case: different bytes of a register do not clash
// waits: by hand
// out: 1 2.0
(W) mov (1|M0) r10.0<1>:d 1:w
(W) mov (1|M0) r10.1<1>:f 2.0:f

// case: a wait that is only missing the second time round
// waits: by hand
// fault: r11 is read while the `send` 0x10 bytes after may still be writing it
mov (16|M0) r11.0<1>:d 0:w
Head:
mov (16|M0) r10.0<1>:d r11.0<1;1,0>:d {I@1}
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {I@1,$3}
(W) jmpi Head

// case: an indirect read of a pending register
// waits: by hand
// fault: r11 is read while the `send`
(W) mov (1|M0) a0.0<1>:uw 0x2C0:uw
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {$3}
mov (16|M0) r10.0<1>:d r[a0.0]<0;1,0>:d

// case: there are only 16 tokens
// fault: token $16 does not exist at 128 registers
send.ugm (16|M0) r11 r6 null:0 0x0 0x04100580 {$16}

// case: a gathered register is overwritten too soon
// waits: by hand
// fault: r9 is written while the `send` 0x10 bytes before may still be reading it
(W) mov (1|M0) s0.0<1>:ud 0x090706:ud
send.ugm (16|M0) null r[s0.0] 0x0 0x06000584 {A@1,$1}
mov (16|M0) r9.0<1>:d 0:w

// case: a jump outlasts the pipes
// waits: by hand
// out: 1 2
// cycles: 35
add (16|M0) r11.0<1>:d r3.0<1;1,0>:d 1:w
(W) jmpi After
After: mov (16|M0) r10.0<1>:d r11.0<1;1,0>:d
