// Types and modifiers.
.kernel modifiers
and (16) (sat)r2:d r3:d r4:d // ! saturate
fbl (16) (eq)f0.0 r2:ud r3:ud // ! condition
and (16) (ov)f0.0 r2:d r3:d r4:d // ! condition
cbit (16) r2:ud -r3:ud // ! source-modifier
or (16) r2:d (abs)r3:d r4:d // ! source-modifier
or (16) r2:d ~r3:d r4:d
cmp (16) null:d r3:d r4:d // ! needs-condition
sel (16) r2:d r3:d r4:d // ! sel-choice
(f0.0) sel (16) (lt)f0.0 r2:d r3:d r4:d // ! sel-choice
rndd (16) r2:hf r3:hf // ! rounding-type?
add (16) r2:d null:d r4:d // ! null-source
(W) add (1) null:uw null:uw 0:uw
.kernel kinds
xor (16) r2:f r3:f r4:f // ! number-kind
add (16) r2:f r3:f r4:d // ! float-with-integer
cmp (16) (lt)f0.0 r2:d r3:f r4:f
add (16) r2:f r3:f r4<2;1,0>:hf // ! mixed-floats
mov (16) r2:df r4<4;1,0>:hf // ! no-conversion
mov (16) r2:q r4<8;1,0>:ub // ! no-conversion
mov (16) r2<4>:bf8 r3:f // ! narrow-floats
srnd (16) r2<2>:hf r3:f r4:f
add (16) r2:f r3:bf r4:f
add (16) r2:bf r3:bf r4:bf // ! bfloat
mul (16) r2:f r3:f r4:bf // ! bfloat
and (16) r2:q r4:q r6:q // ! quad-integers
rol (16) r2:uq r4:uq 3:uw
add (16) r2:d r3:d r4:b // ! byte-source
mul (16) r2:d r3:d r4:d // ! dword-multiply
mad (16) r2:d r3:d r4:d r5:d // ! dword-multiply
mul (16) (sat)r2:d r3:d r4:uw // ! multiply-modifiers
bfrev (16) r2:uw r3:uw // ! operand-size
bfn.0x96 (16) r2:d r3:d r4:d r5:d // ! bfn-types?
bfi2 (16) r2:ud 1:uw r4:ud r5:ud // ! bfi2-immediate
math.sqt (16) r2:df r4:df // ! math-operands
math.inv (16) acc0:f r4:f // ! math-operands
add3 (16) r2:d r3:d r4:d acc0:d // ! ternary-registers
(W) mov (1) r2:f f0:ud // ! wide-architecture-register?
.kernel matrices
.env {has_dpas: true}
dpas.8x8 (16) r8:f r8:f r16:hf r24:hf {$0}
dpas.8x8 (8) r8:f r8:f r16:hf r24:hf {$0} // ! dpas-shape
dpas.8x8 (16) r8:f r8:f r16:hf r24:bf {$0} // ! dpas-types
dpas.8x8 (16) r8:f r8:f r16:hf r24.2:hf {$0} // ! dpas-operands
.kernel undeclared_matrices
dpas.8x8 (16) r8:d null:d r16:s4 r24:ub {$0} // ! has-dpas
