.device bmg

.kernel "scale"
.parameter {name: "values", type: "float*", kind: buffer, binding: [1, 2, 0]}
.parameter {name: "factor", kind: value, size: 12, align: 4}
.parameter {kind: shared, align: 16}
.parameter {kind: buffer_size, of: 0}
.payload {arg_type: arg_bypointer, offset: 0, size: 8, arg_index: 0, addrmode: stateless, addrspace: global, access_type: readwrite}
.payload {arg_type: arg_byvalue, offset: 8, size: 4, arg_index: 1, source_offset: 8}
.payload {arg_type: arg_bypointer, offset: 12, size: 4, arg_index: 2, addrmode: slm, addrspace: local, access_type: readwrite, slm_alignment: 16}
.payload {arg_type: arg_byvalue, offset: 16, size: 4, arg_index: 3}
.payload {arg_type: group_count, offset: 32, size: 12}
.local_size [16, 1, 1]
.subgroup_size 16
.local_ids 1
.scratch 1024
.env {grf_count: 128}
.env {simd_size: 16}
.env {inline_data_payload_size: 32}
.env {spill_size: 64}
.env {eu_thread_count: 8}
.file "dir//scale.cl"
L0:
(W)     mov (8|M0)               r2.0<1>:ud    r1.0<1;1,0>:ud
(W)     and (1|M0)               r3.0<1>:ud    r0.0<0;1,0>:ud    0xFFFFFFC0:ud
(W)     send.ugm (1|M0)          r1       r3  null:0  0xFF020000            0x6219D500           {A@1,$0} // wr:1+0, rd:1; load.ugm.d32x16t.a32.ca.cc.bti[255][A+0x20]
        sync.nop                             null                             {$0.dst}
.second_entry
.relocation {kind: low32, symbol: "table", addend: 4}
(W)     mov (1|M0)               r4.0<1>:ud    0x0:ud
.line {line: 7}
(f0.0)  goto (16|M0)                         L104                  L104
L96:
        mul (16|M0)              r5.0<1>:f     r5.0<1;1,0>:f     0.5:f               {Compacted}
L104:
        join (16|M0)                         L120
L120:
(W)     mov (16|M0)              r127.0<1>:ud  r0.0<1;1,0>:ud                   {Compacted}
(W)     send.gtwy (1|M0)         null     r127  null:0  0x0            0x02000010           {EOT,I@1} // wr:1+0, rd:0; end of thread
L144:

.section .data.const
.symbol {name: "table", size: 8, global: true}
.bytes 0000803f00000040
.relocation {kind: address, symbol: "counter"}
.zeros 8

.section .bss.global
.symbol {name: "counter", size: 4, global: true}
.zeros 4
