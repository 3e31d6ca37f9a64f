// Hardware errata.
.device lnl
.kernel errata
(W) mov (1) r2:ub 0:uw {Atomic} // ! wa-18042479026
(W) send.ugm (1) r8 r4 null:0 0xB000 0x02100403 {$0} // ! wa-14020375314
mul (16) r2:d r3:d r4<0;1,0>:uw
add (16) r9:f r9:f r9:f
mul (16) r5:d r3:d r4<2;1,0>:uw // ! wa-18035690555?
add (16) r6:d r3:d r7:d
mach (16) r8:d r3:d r7:d // ! wa-18035690555?
mul (16) acc0:d r3:d r7<2;1,0>:uw
mach (16) r8:d r3:d r7:d
math.inv (16) r2:hf r4<0;1,0>:hf // ! wa-22016140776
(f0.0) sel (8) r2.2<2>:w r4:d r5:d // ! wa-18027439769
add (16) r2<4>:b r4:d r5.1<2;1,0>:w // ! wa-14017715663
add (16) r2<2>:b r4:w r5<2;1,0>:w // ! wa-16012383669
(W) send.ugm (1) r2 r0 null:0 0x0 0x0210361F {$0} // ! wa-22017182272
(W) send.tgm (1) r2 r0 null:0 0x0 0x0210161F {$0} // ! wa-14021891663?
mov (32) r2:d r[a0.0]<1;1,0>:d // ! wa-13010473643?
(W) send.tgm (1) r2 r0 null:0 0x0 0x0210161F {$0}
(W) send.tgm (1) r2 r0 null:0 0x0 0x0210161F {$0}
mov (16) r2:d r[a0.0]<1;1,0>:d
