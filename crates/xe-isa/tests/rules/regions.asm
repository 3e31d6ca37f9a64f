// Regions.
.kernel shapes
mov (16) r2:d r4:d // ! element-alignment // hidden bits: 0x80000000000000000
mov (32) r2:d r4<2;1,0>:d // ! operand-span
mov (32) r2:df r8:df // ! operand-span
(W) mov (2) f0:ud r4:ud // ! operand-span
mov (4) r2:d r4<8;8,1>:d // ! region-width
mov (16) r2:d r4<1;1,1>:d // ! region-form
mov (1) r2:d r4<1;1,0>:d // ! region-form
mov (8) r2:d r4<4;8,1>:d // ! region-form
mov (8) r2:d r4.12<8;8,1>:d // ! row-crosses-register
mov (8) r2:d r4.12<1;1,0>:d
mov (16) r2:w r4:d // ! narrow-destination
mov (16) r2.1<2>:w r4:d // ! narrow-destination
add (16) r2:b r4:b 1:w // ! narrow-destination
mov (16) r2:b r4:b
mov (16) r2.3<4>:b r4:d // ! byte-destination?
mov (16) r2:hf r4:w // ! half-conversion
mov (16) r2<2>:hf r4:d
mov (16) r2.2:hf r4:f // ! packed-float-conversion
mov (16) r2:hf r4:f
add (8) r2:f r4.8:f r5:f // ! lane-alignment
mov (16) r2:q r4:d // ! lane-alignment
mov (16) r2:q r4<2;1,0>:d
add (8) r2:d r4.8:d r5:d
mov (8) r2:w r4<4;1,0>:w // ! sub-dword-region
mov (8) r2.3:w r4<2;1,0>:w // ! sub-dword-region
mov (16) r2:w r4.1<2;1,0>:w
add (8) r2:f r4.2:bf r5:f // ! bfloat-region
mov (16) r2:f r[a0.0]<1,0>:f // ! indirect-rows
mov (16) r2:d r[a0.4]<1,0>:d // ! indirect-rows
mov (16) r2:d r[a0.0]<1,0>:d
mov (8) r2:d 0x76543210:uv // ! vector-immediate
mov (8) r2.8:uw 0x76543210:uv
mov (32) r2:d r2:w // ! overlapping-halves
add (32) r2:d r2:d r2.1<0;1,0>:d // ! overlapping-halves
add (32) r2:d r2:d r3.1<0;1,0>:d
