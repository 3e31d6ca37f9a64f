// Missing waits.
.kernel read_after_write
mov (16) r2:d 1:d
mov (16) r3:d 1:d
add (16) r4:d r2:d 1:d {I@3} // ! missing-distance
add (16) r5:d r2:d 1:d {F@1} // ! missing-distance
add (16) r6:d r2:d 1:d {I@4}
add (16) r7:d r6:d 1:d {@1}
mov (16) r8:f 1.0:f
add (16) r9:d r8:d 1:d {@1} // ! missing-distance
math.inv (16) r10:f r8:f {A@1}
add (16) r11:f r10:f 1.0:f {F@1} // ! missing-distance
.kernel bytes_are_exact
(W) mov (1) r2.0:d 1:d
(W) mov (1) r3.0:d r2.1:d
mov (16) r4.0<4>:b r9:d
mov (16) r4.1<4>:b r9:d // ! missing-distance
.kernel other_pipes
mov (16) r2:d r3:d
mov (16) r2:d r4:d
mov (16) r2:f 1.0:f // ! missing-distance
mov (16) r4:f 1.0:f // ! missing-distance
cmp (16) (lt)f0.0 null:d r8:d 0:d {A@1}
(f0.0) mov (16) r9:f 1.0:f
cmp (16) (lt)f0.0 null:f r8:f 0.0:f // ! missing-distance
.kernel old_results_are_done
mov (16) r2:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d 1:d
mov (16) r3:d r2:d // ! missing-distance
mov (16) r3:d r2:d // ! missing-distance?
mov (16) r3:d r2:d
.kernel tokens
send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
mov (16) r3:d 0:d // ! missing-token-wait
mov (16) r4:d r2:d {$1.src} // ! missing-token-wait
mov (16) r3:d 0:d
mov (16) r2:d 0:d {$2.dst} // ! missing-token-wait
sync.allwr ($1,$2)
mov (16) r2:d 0:d
send.slm (16) r5 r2 null:0 0x0 0x02100500 {$1} // ! missing-distance
send.slm (16) null r6 r5:1 0x0 0x02000504 {A@1,$1}
sync.allrd null
mov (16) r5:d 0:d
.kernel messages_in_order
send.slm (16) null r2 r3:1 0x0 0x02000504 {$1}
send.slm (16) null r4 r5:1 0x0 0x02000504 {$2}
send.ugm (16) null r6 r8:1 0x0 0x04000584 {$3}
mov (16) r3:d 0:d {$3.src} // ! missing-token-wait
mov (16) r3:d 0:d {$2.src} // ! missing-token-wait?
.kernel descriptor
.scratch 1024
(W) shr (1) a0:ud r0.5:ud 4:uw
send.ugm (16) r2 r4 null:0 a0.0 0x42100500 {$0}
(W) shr (1) a0:ud r0.5:ud 4:uw // ! missing-token-wait?
.kernel indirect
mov (16) r8:d 0:d
add (16) a0:uw r2:uw 0x200:uw
mov (16) r3:d r[a0.0]<1,0>:d // ! missing-distance
.kernel a_path_skips_the_wait
send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
(f0.0) goto (32) meet meet
mov (16) r4:d r2:d {$1.dst}
meet: join (32) after
after: mov (16) r5:d r2:d // ! missing-token-wait
.kernel both_sides_wait
send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
(f0.0) goto (32) other other
mov (16) r4:d r2:d {$1.dst}
goto (32) other meet
other: join (32) meet
mov (16) r4:d r2:d {$1.dst}
meet: join (32) after
after: mov (16) r5:d r2:d
.kernel the_thread_hops_over_the_wait
(f0.0) goto (32) other other
send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
goto (32) other meet
other: join (32) meet
sync.nop null {$1.dst}
meet: join (32) after
after: mov (16) r5:d r2:d // ! missing-token-wait
.kernel round_a_loop
head: add (16) r4:d r2:d 1:d // ! missing-token-wait
add (16) r6:d r5:d 1:d // ! missing-distance?
send.slm (16) r2 r3 null:0 0x0 0x02100500 {A@1,$1}
mov (16) r5:d 1:d
(W&f0.0) jmpi head
.kernel a_break_skips_the_wait
head: (f0.0) if (32) end_if end_if
send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
break (32) end_if again
end_if: endif (32) again
sync.nop null {$1.dst}
again: while (32) head
mov (16) r4:d r2:d // ! missing-token-wait
.kernel through_a_call
call (32) r9 function
mov (16) r4:d r2:d {A@1} // ! missing-token-wait
(W) jmpi end
function: send.slm (16) r2 r3 null:0 0x0 0x02100500 {$1}
ret (32) r9 {A@1}
end:
.kernel matrices
.env {has_dpas: true}
dpas.8x8 (16) r8:f r8:f r16:hf r24:hf {Atomic}
dpas.8x8 (16) r32:f r32:f r16:hf r28:hf {$0}
mov (16) r27:f 0.0:f // ! missing-token-wait
mov (16) r2:f r15:f {$0.src} // ! missing-token-wait
mov (16) r2:f r15:f {$0.dst}
.kernel control
mov (16) r2:f 1.0:f
(W) or (1) cr0:ud cr0:ud 0x30:ud // ! control-register-wait
mov (16) r3:f 1.0:f {F@1} // ! control-register-wait
(W) or (1) cr0:ud cr0:ud 0x30:ud {A@1}
mov (16) r3:f 1.0:f {A@1}
.kernel first_address
mov (16) r2:f 1.0:f
(W) mov (1) a0:uw 0x80:uw // ! first-address-write?
(W) mov (1) a0:uw 0xC0:uw
.kernel matrices_in_order
.env {has_dpas: true}
dpas.8x8 (16) r8:f r8:f r16:hf r24:hf {$0}
dpas.8x8 (16) r32:f r32:f r40:hf r28:hf {$1}
mov (16) r16:f 0.0:f {$1.src} // ! missing-token-wait?
