// Kernels as a whole, lanes, flags and tokens.
.kernel eight_lanes // ! simd-size
.env {simd_size: 8}
.kernel odd_registers // ! grf-count // ends itself
.env {grf_count: 100}
(W) send.gtwy (1) null r255 null:0 0x0 0x02000010 {EOT}
.kernel greedy // ! memory-limits
.env {slm_size: 1000000}
.kernel unaligned_entry // ! second-entry
nop
.second_entry
.kernel endless // ! runs-off-end
mov (16) r2:d 0:d
.kernel unpadded // ! padding?
.kernel lanes
.env {simd_size: 16}
illegal // ! illegal-opcode
(W) sync.nop null // ! ignored-bits? // hidden bits: 0x1000000000000
(W) mov (16|M8) r2:d 0:d // ! channel-offset
mov (8|M8) r2:d 0:d
mov (16|M16) r2:d 0:d // ! lanes-beyond-thread
(W) mov (32) r2:d 0:d
(W&f0.1) mov (32) r2:d 0:d // ! flag-range
(f0.1) mov (16) r2:d 0:d
(f0.0) sync.nop null // ! predicate
sync.nop 3 // ! sync-operand
(W) mov (32) r127:d 0:d // ! register-count
mov (16) acc4:f 0.0:f // ! register-count
mov (16) r2<2>:hf8 r3:hf // ! generation
mov (16) r2:d 0:d {$16.dst} // ! token-count
mov (16) r2:d 0:d {$1} // ! token-holder
send.slm (16) r2 r3 null:0 0x0 0x02100500 // ! token-holder
(W) sync.bar 0 // ! barrier-count
.kernel large // ends itself
.env {grf_count: 256, barrier_count: 1}
mov (16) acc4:f r200:f {$31.dst}
(W) sync.bar 0
(W) send.gtwy (1) null r255 null:0 0x0 0x02000010 {EOT}
(W) send.gtwy (1) null r2 null:0 0x0 0x02000010 {EOT} // ! end-of-thread-payload?
.kernel branches
(W) jmpi 8 // ! branch-target
(W) jmpi (16) next // ! jmpi-lanes
next: join (32) next // ! branch-direction
(f0.0) goto (32) plain plain // ! reconvergence
plain: nop
(f0.0) goto (32) meet meet
meet: join (32) loop
loop: (f0.0) if (32) end_if end_if
break (32) end_if again
end_if: endif (32) again
again: while (32) loop // ! branch-before-while?
