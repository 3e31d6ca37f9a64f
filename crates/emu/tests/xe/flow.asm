// case: goto and join
// out: 1 1 2 2
cmp (16|M0) (ge)f0.0 null<1>:d r3.0<1;1,0>:d 2:w
(f0.0) goto (16|M0) Other Other
mov (16|M0) r10.0<1>:d 1:w
goto (16|M0) Other End
Other: join (16|M0) End
mov (16|M0) r10.0<1>:d 2:w
End: join (16|M0) After
After:

// case: lanes leave a loop at different times
// out: 7 7 14 21 28
Head:
add (16|M0) r10.0<1>:d r10.0<1;1,0>:d 7:w
mul (16|M0) r11.0<1>:d r3.0<1;1,0>:d 7:w
cmp (16|M0) (lt)f0.0 null<1>:d r10.0<1;1,0>:d r11.0<1;1,0>:d
(f0.0) goto.b (16|M0) End Head
End: join (16|M0) After
After:

// case: if, else, break, cont and while sum the odd numbers below x, and add 100 for each even one
// out: 0 100 101 201 204
mov (16|M0) r11.0<1>:d -1:w
Head:
add (16|M0) r11.0<1>:d r11.0<1;1,0>:d 1:w
cmp (16|M0) (ge)f0.0 null<1>:d r11.0<1;1,0>:d r3.0<1;1,0>:d
(f0.0) break (16|M0) Tail Tail
and (16|M0) (eq)f0.0 null<1>:d r11.0<1;1,0>:d 1:w
(f0.0) if (16|M0) Odd End
add (16|M0) r10.0<1>:d r10.0<1;1,0>:d 100:w
cont (16|M0) Else Tail
Else: else (16|M0) End End
Odd: nop
End: endif (16|M0) Tail
add (16|M0) r10.0<1>:d r10.0<1;1,0>:d r11.0<1;1,0>:d
Tail: while (16|M0) Head

// case: halted lanes wait for the last halt
// out: 0 5 5
cmp (16|M0) (eq)f0.0 null<1>:d r3.0<1;1,0>:d 0:w
(f0.0) halt (16|M0) Last After
mov (16|M0) r10.0<1>:d 5:w
Last: halt (16|M0) After After
After:

// case: a call by some lanes, of which some return early
// out: 100 101 103 103
cmp (16|M0) (gt)f0.0 null<1>:d r3.0<1;1,0>:d 0:w
(f0.0) call (16|M0) r12.0 Function
add (16|M0) r10.0<1>:d r10.0<1;1,0>:d 100:w
(W) jmpi After
Function:
mov (16|M0) r10.0<1>:d 1:w
cmp (16|M0) (eq)f0.0 null<1>:d r3.0<1;1,0>:d 1:w
(f0.0) ret (16|M0) r12.0
mov (16|M0) r10.0<1>:d 3:w
ret (16|M0) r12.0
After:

// case: a call through a relocated address
// out: 9 9
.relocation {kind: low32, symbol: function}
(W) mov (1|M0) r13.0<1>:ud 0x0:ud
calla (16|M0) r12.0 r13.0
(W) jmpi After
.symbol {name: function, size: 0, global: false}
mov (16|M0) r10.0<1>:d 9:w
ret (16|M0) r12.0
After:

// case: lanes that never rejoin
// fault: work-item (3, 0, 0): illegal code: the thread ends while this work-item still waits
cmp (16|M0) (eq)f0.0 null<1>:d r3.0<1;1,0>:d 3:w
(f0.0) goto (16|M0) Nowhere Nowhere
nop
Nowhere:

// case: an endless loop
// fault: ran past the limit of 20000 instructions
Head: (W) jmpi Head

// case: an instruction that is not modelled
// fault: does not model an image message
send.tgm (16|M0) r11 r3 null:0 0x0 0x62100500 {$1}

// case: the runtime makes the local ids of a group whose width is no power of two
// grid: 3 7 / 3 7
// out: 0 1 2 0 1 2 0 1 2 0 1 2 0 1 2 0 1 2 0 1 2
mov (16|M0) r10.0<1>:ud r3.0<1;1,0>:ud

// case: the last group is partial
// grid: 10 / 4
// out: 0xf 0xf 0xf 0xf 0xf 0xf 0xf 0xf 3 3
mov (16|M0) r10.0<1>:ud ce.0<0;1,0>:ud
