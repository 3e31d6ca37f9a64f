// case: a profile counts the lines of a scattered load
// out: 0 16 32
// cache_lines: 16
// least_cache_lines: 1
shl (16|M0) r11.0<1>:ud r3.0<1;1,0>:ud 6:w
add (16|M0) r12.0<1>:q r20.1<0;1,0>:q r11.0<1;1,0>:ud
send.ugm (16|M0) r10 r12 null:0 0x0 0x04100580 {$1}

// case: a stride of four dwords meets four to a bank
// out: 0
// shared_accesses: 2
// bank_conflicts: 3
// cache_lines: 0
shl (16|M0) r11.0<1>:ud r3.0<1;1,0>:ud 4:w
send.slm (16|M0) null r11 r3:1 0x0 0x02000504 {$1}
send.slm (16|M0) null r9 r3:1 0x0 0x02000504 {$1}

// case: only a branch that splits the lanes diverges, and then lanes idle
// out: 1 1 0
// divergent: 1
// lanes: 48
// active_lanes: 34
cmp (16|M0) (ge)f0.0 null<1>:d r3.0<1;1,0>:d 99:w
(f0.0) goto (16|M0) End End
cmp (16|M0) (ge)f0.0 null<1>:d r3.0<1;1,0>:d 2:w
(f0.0) goto (16|M0) End End
mov (16|M0) r10.0<1>:d 1:w
End: join (16|M0) After
After:

// case: the math unit takes its instructions in turn
// waits: by hand
// out: 0
// cycles: 25
math.inv (16|M0) r11.0<1>:f r10.0<1;1,0>:f
math.inv (16|M0) r12.0<1>:f r10.0<1;1,0>:f
math.inv (16|M0) r13.0<1>:f r10.0<1;1,0>:f

// case: a message takes a cycle more for each further register, and the next one queues behind it
// waits: by hand
// out: 0 1
// cycles: 49
send.ugm (16|M0) r11 r6 null:0 0x0 0x04403580 {$3}
send.ugm (16|M0) r10 r6 null:0 0x0 0x04100580 {$4}
