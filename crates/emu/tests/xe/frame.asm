// What surrounds every case. A case finds its local x in r3, its place in the group in r8, the address
// of data[r8] in r6, that of data in r20.1 and 4 * r8 in r9. What it leaves in r10 goes to out.
.kernel test
.parameter {name: out, kind: buffer}
.parameter {name: data, kind: buffer}
.payload {arg_type: arg_bypointer, offset: 0, size: 8, arg_index: 0, addrmode: stateless, addrspace: global, access_type: readwrite}
.payload {arg_type: arg_bypointer, offset: 8, size: 8, arg_index: 1, addrmode: stateless, addrspace: global, access_type: readwrite}
.payload {arg_type: enqueued_local_size, offset: 16, size: 12}
.local_ids 2
.scratch 256
.env {grf_count: 128, simd_size: 16, inline_data_payload_size: 32, slm_size: 256, barrier_count: 1}
(W) mov (8|M0) r3.0<1>:ud r1.0<1;1,0>:ud
(W) and (1|M0) r127.0<1>:ud r0.0<0;1,0>:ud 0xFFFFFFC0:ud
(W) mad (1|M0) r127.0<1>:ud r127.0<0;0>:ud r0.8<0;0>:ub 0x80:uw {I@1}
(W) send.ugm (1|M0) r1 r127 null:0 0xFF000000 0x6229E500 {A@1,$0}
.second_entry
(W) mov (8|M0) r20.0<1>:ud r3.0<1;1,0>:ud {$0.dst}
    mov (16|M0) r3.0<1>:ud r1.0<1;1,0>:uw
    mad (16|M0) r8.0<1>:ud r3.0<1;0>:ud r20.4<0;0>:ud r2.0<1>:uw {I@1}
    mad (16|M0) r4.0<1>:ud r8.0<1;0>:ud r0.1<0;0>:ud r20.8<0>:uw {I@1}
    shl (16|M0) r9.0<1>:ud r8.0<1;1,0>:ud 2:w
    shl (16|M0) r4.0<1>:ud r4.0<1;1,0>:ud 2:w {I@1}
    add (16|M0) r6.0<1>:q r20.1<0;1,0>:q r9.0<1;1,0>:ud
    add (16|M0) r124.0<1>:q r20.0<0;1,0>:q r4.0<1;1,0>:ud {I@1}
(W) mov (16|M0) r10.0<1>:ud 0x0:ud
    sync.nop null {A@1}
CASE
    sync.allwr null {A@1}
    send.ugm (16|M0) null r124 r10:1 0x0 0x04000584 {$15}
(W) mov (16|M0) r127.0<1>:ud r0.0<1;1,0>:ud
(W) send.gtwy (1|M0) null r127 null:0 0x0 0x02000010 {EOT,A@1,$14}
.section .data.const
.bytes 00000000
.symbol {name: table, size: 4, global: false}
.bytes 11223344
