// case: denormals are flushed until cr0 keeps them
// out: 0 2 1
(W) mov (1|M0) r11.0<1>:ud 0x1:ud
(W) mov (1|M0) r10.2<1>:f r11.0<0;1,0>:f
(W) add (1|M0) r10.0<1>:f r11.0<0;1,0>:f r11.0<0;1,0>:f
(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x80:uw
(W) add (1|M0) r10.1<1>:f r11.0<0;1,0>:f r11.0<0;1,0>:f

// case: the four roundings
// out: 16777220.0 16777220.0 16777218.0 16777218.0 -16777220.0 -16777218.0 -16777220.0 -16777218.0
(W) mov (1|M0) r11.0<1>:d 16777219:d
(W) mov (1|M0) r11.1<1>:d -16777219:d
(W) mov (2|M0) r10.0<4>:f r11.0<1;1,0>:d
(W) mov (1|M0) cr0.0<1>:ud 0x10:ud
(W) mov (2|M0) r10.1<4>:f r11.0<1;1,0>:d
(W) mov (1|M0) cr0.0<1>:ud 0x20:ud
(W) mov (2|M0) r10.2<4>:f r11.0<1;1,0>:d
(W) mov (1|M0) cr0.0<1>:ud 0x30:ud
(W) mov (2|M0) r10.3<4>:f r11.0<1;1,0>:d

// case: conversion to integers truncates and saturates
// out: -1 0x7fffffff 0 0
(W) mov (1|M0) r10.0<1>:d -1.9:f
(W) mov (1|M0) r10.1<1>:d 3e+09:f
(W) mov (1|M0) r10.2<1>:d qnan(0x0):f
(W) mov (1|M0) r10.3<1>:ud -5.0:f

// case: minimum and maximum pass over a NaN, and order the zeros
// out: 2.0 2.0 -0.0
(W) mov (1|M0) r11.0<1>:f qnan(0x0):f
(W) sel (1|M0) (lt)f0.0 r10.0<1>:f r11.0<0;1,0>:f 2.0:f
(W) sel (1|M0) (ge)f0.0 r10.1<1>:f r11.0<0;1,0>:f 2.0:f
(W) sel (1|M0) (lt)f0.0 r10.2<1>:f r10.2<0;1,0>:f -r10.2<0;1,0>:f

// case: a half multiply-add rounds once
// out: 0x3c01
(W) mov (1|M0) cr0.0<1>:ud 0x400:ud
(W) mov (1|M0) r11.0<1>:uw 0x8001:uw
(W) mov (1|M0) r11.1<1>:uw 0x3956:uw
(W) mov (1|M0) r11.2<1>:hf 1.5:hf
(W) add (1|M0) r11.0<1>:hf -r11.0<0;1,0>:hf 0.0:hf
(W) mad (1|M0) r10.0<1>:hf r11.0<0;0>:hf r11.1<0;0>:hf r11.2<0>:hf

// case: narrow formats
// out: 0x40 0x42 0x3f82 0x3f802000 0x3c01
(W) mov (1|M0) r10.0<1>:bf8 2.25:hf
(W) mov (1|M0) r10.4<1>:bf8 2.75:hf
(W) mov (1|M0) r10.4<1>:bf 0x3F818000:f
(W) mov (1|M0) r10.3<1>:tf32 0x3F801001:f
(W) mov (1|M0) r11.0<1>:f 0x3F800001:f
(W) srnd (1|M0) r10.8<1>:hf r11.0<0;1,0>:f 0x1FFF:f

// case: exact division, whose quotients are normal, denormal and infinite
// out: 0x3eaaaaab 0x002aaaab 0x7f800000 0x7f800000
(W) mov (1|M0) cr0.0<1>:ud 0x80:ud
mov (16|M0) r11.0<1>:f 1.0:f
mov (16|M0) r12.0<1>:f 3.0:f
(W) mov (1|M0) r11.1<1>:ud 0x00800000:ud
(W) mov (1|M0) r12.2<1>:ud 0x1:ud
(W) mov (1|M0) r12.3<1>:f 0.0:f
mov (16|M0) r13.0<1>:f 0.0:f
mov (16|M0) r14.0<1>:f 1.0:f
math.invm (16|M0) (eo)f0.0 r10.mme0:f r11.nomme:f r12.nomme:f
(~f0.0) madm (16|M0) r15.mme1:f r13.nomme:f r11.nomme:f r10.mme0:f
(~f0.0) madm (16|M0) r16.mme2:f r14.nomme:f -r12.nomme:f r10.mme0:f
(~f0.0) madm (16|M0) r17.mme3:f r10.mme0:f r16.mme2:f r10.mme0:f
(~f0.0) madm (16|M0) r18.mme4:f r11.nomme:f -r12.nomme:f r15.mme1:f
(~f0.0) madm (16|M0) r15.mme5:f r15.mme1:f r18.mme4:f r17.mme3:f
(~f0.0) madm (16|M0) r18.mme6:f r11.nomme:f -r12.nomme:f r15.mme5:f
(~f0.0) madm (16|M0) r10.nomme:f r15.mme5:f r18.mme6:f r17.mme3:f

// case: math functions
// out: 0.25 2.0 16.0 2.0 0.5 1.0
(W) mov (1|M0) r11.0<1>:f 4.0:f
(W) math.inv (1|M0) r10.0<1>:f r11.0<0;1,0>:f
(W) math.log (1|M0) r10.1<1>:f r11.0<0;1,0>:f
(W) math.exp (1|M0) r10.2<1>:f r11.0<0;1,0>:f
(W) math.sqt (1|M0) r10.3<1>:f r11.0<0;1,0>:f
(W) math.rsqt (1|M0) r10.4<1>:f r11.0<0;1,0>:f
(W) math.cos (1|M0) r10.5<1>:f r10.5<0;1,0>:f

// case: integers and floats do not mix
// fault: illegal code
add (16|M0) r10.0<1>:f r3.0<1;1,0>:f r3.0<1;1,0>:d
