// What differs on Xe3.
.device ptl
.kernel xe3
(f0.0) sel (16) r2:f r3:f r4:f
cmp (16) (lt)f0.0 null:d r8:d 0:d // ! missing-distance?
mov (16) r10<2>:hf8 r11:hf {$31.dst}
next: brd (16) next // ! generation
send.ugm (16) null r[s0.0] 0x0 0x0C003584 {A@1,$5}
