//! Float arithmetic and conversions, exact and approximate.

use treepie_ir::{
    Conversion, Flags, Format, Number, Op, Overflow, Properties, Rounding, Type, Value, Values, mask,
};

use crate::buffer::Limit;
use crate::function::Generator;
use crate::values::INTEGERS;

const FLOATS: [Type; 5] = [Type::B16, Type::B32, Type::B32, Type::B32, Type::B64];
const CONSTANTS: [f64; 12] = [0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 2.0, 4.0, 0.1, 255.0, f64::INFINITY, f64::NAN];

impl Generator<'_> {
    pub fn float_arithmetic(&mut self) {
        let (ty, depth) = (self.pick(&FLOATS), self.rng.u32(1..4));
        let made = if self.one_in(4) {
            self.float_test(ty, depth)
        } else {
            let float = self.float(ty, depth);
            self.without_nan(float)
        };
        self.keep(made);
    }

    /// What a rule would like to drop, on the operands for which it may not.
    pub fn near_identities(&mut self) {
        let ty = self.pick(&FLOATS);
        let (first, second) = (self.special(ty), self.special(ty));
        for op in [Op::Fadd, Op::Fmul, Op::Ffma, self.pick(&[Op::Fmin, Op::Fmax])] {
            let constant = self.pick(&[0.0, -0.0, -0.0, 1.0, -1.0]);
            let mut args = [first, self.b.float(ty, constant), second];
            let args = &mut args[..op.info().inputs.len()];
            self.rng.shuffle(args);
            let made = self.b.alu(op, args);
            let made = self.without_nan(made);
            self.keep(made);
        }
    }

    fn float_test(&mut self, ty: Type, depth: u32) -> Value {
        let (a, b) = (self.float(ty, depth - 1), self.float(ty, 0));
        let (op, operands) = (self.pick(&[Op::Feq, Op::Fne, Op::Flt, Op::Fge]), self.pick(&[[a, b], [b, a]]));
        self.b.alu(op, &operands)
    }

    /// A tree of exact operations, which may give any NaN.
    fn float(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        if depth == 0 {
            return match self.rng.u32(..7) {
                0 | 1 => self.float_constant(ty),
                2 => self.moderate(ty),
                3 | 4 => self.special(ty),
                _ => self.value(ty),
            };
        }
        let op = loop {
            let any = self.pick(Op::ALL);
            let op =
                self.pick(&[any, any, any, any, any, any, Fadd, Fmul, Ffma, Fneg, Fabs, Select, Convert]);
            let is_exact = op.is_alu() && op.is_float() && !op.is(Properties::APPROXIMATE);
            if is_exact && !matches!(op, Feq | Fne | Flt | Fge) || matches!(op, Select | Convert) {
                break op;
            }
        };
        if op == Convert {
            let other = if ty == Type::B32 { self.pick(&[Type::B16, Type::B64]) } else { Type::B32 };
            let operand = self.float(other, depth - 1);
            return self.b.convert(Conversion::new(ieee(other), ieee(ty)), operand);
        }
        let mut args: Values = (op.info().inputs.iter())
            .map(|_| {
                let below = self.rng.u32(..depth);
                self.float(ty, below)
            })
            .collect();
        match op {
            Select => args[0] = self.float_test(ty, 1),
            Ldexp => {
                let (exponent, shift) = (self.value(Type::B32), self.pick(&[0, 20, 23, 27]));
                args[1] = self.b.alu_imm(Ishr, exponent, shift);
            }
            _ => {}
        }
        self.b.alu(op, &args)
    }

    fn float_constant(&mut self, ty: Type) -> Value {
        let constant = self.pick(&CONSTANTS) * self.pick(&[1.0, -1.0]);
        self.b.float(ty, constant)
    }

    /// A zero, a denormal, an infinity or a NaN, of either sign, that no pass can foresee.
    fn special(&mut self, ty: Type) -> Value {
        let (format, bits) = (Format::ieee(ty.bits()).unwrap(), self.variable(ty));
        let low = self.b.alu_imm(Op::And, bits, format.sign_mask() | 2);
        let exponent = self.pick(&[0, 0, format.exponent_mask()]);
        self.b.alu_imm(Op::Or, low, exponent)
    }

    /// A float from 1/2 to 8.
    fn moderate(&mut self, ty: Type) -> Value {
        let (format, bits) = (Format::ieee(ty.bits()).unwrap(), self.variable(ty));
        let spread = self.b.alu_imm(Op::Imul, bits, 0x9e37_79b9_7f4a_7c15);
        let low = self.b.alu_imm(Op::And, spread, mask(format.mantissa_bits() + 2));
        self.b.alu_imm(Op::Iadd, low, format.from_f64(0.5))
    }

    /// Which NaN comes out of an operation is not defined.
    pub fn without_nan(&mut self, float: Value) -> Value {
        let (is_nan, stand_in) = (self.b.fne(float, float), self.b.int(self.b.ty(float), 0x7e5));
        self.b.select(is_nan, stand_in, float)
    }

    /// A whole number from -8 to 7. Short sums and products of these are exact in any order.
    pub fn small_float(&mut self, ty: Type) -> Value {
        let word = self.value(Type::B32);
        let top = self.b.alu_imm(Op::Shl, word, 28);
        let small = self.b.alu_imm(Op::Ishr, top, 28);
        self.b.convert(Conversion::new(Number::Signed(32), ieee(ty)), small)
    }

    /// Forgets the sign of a zero.
    pub fn whole(&mut self, float: Value) -> Value {
        self.b.convert(Conversion::new(ieee(self.b.ty(float)), Number::Signed(32)), float)
    }

    /// Operations that the optimiser may fuse and regroup, on operands for which that changes nothing.
    pub fn loose_float_arithmetic(&mut self) {
        use Op::*;
        let ty = self.pick(&FLOATS);
        let terms =
            [self.small_float(ty), self.small_float(ty), self.b.float(ty, self.rng.i32(-1..3).into())];
        let mut made = terms[0];
        // Two products stay below 2,048, up to which a half holds every whole number.
        let mut products = 0;
        for _ in 0..self.rng.u32(2..6) {
            let op = self.pick(&[Fadd, Fadd, Fmul, Ffma, Fneg, Fabs, Fmin, Fmax, Fsat]);
            products += u32::from(matches!(op, Fmul | Ffma));
            if products > 2 {
                break;
            }
            let args = [made, self.pick(&terms), self.pick(&terms)];
            let flags = self.pick(&[Flags::empty(), Flags::empty(), Flags::KEEP_SPECIALS]);
            made = self.b.flagged(op, flags, &args[..op.info().inputs.len()]);
        }
        let made = self.whole(made);
        self.keep(made);
    }

    /// Writes an approximate result to the place of its limit.
    pub fn approximation(&mut self) {
        use Op::*;
        if self.item.is_none() {
            return;
        }
        let ty = self.pick(&[Type::B16, Type::B32, Type::B32]);
        let op = self.pick(&[
            NativeRcp,
            NativeSqrt,
            NativeRsqrt,
            NativeExp2,
            NativeLog2,
            NativeSin,
            NativeCos,
            Fdiv,
            Fsqrt,
        ]);
        let mut args: Values = op.info().inputs.iter().map(|_| self.moderate(ty)).collect();
        if matches!(op, NativeLog2 | NativeSin | NativeCos) && ty == Type::B16 {
            // Far from their zeros, where the limit of a half is relative.
            let (least, most) = if op == NativeLog2 { (2.0, 8.0) } else { (0.5, 1.0) };
            let (least, most) = (self.b.float(ty, least), self.b.float(ty, most));
            let raised = self.b.fmax(args[0], least);
            args[0] = self.b.fmin(raised, most);
        }
        let flags = self.pick(&[Flags::empty(), Flags::KEEP_SPECIALS]);
        let mut made = self.b.flagged(op, flags, &args);
        let limit = match op {
            _ if ty == Type::B16 => {
                made = self.b.convert(Conversion::new(ieee(ty), ieee(Type::B32)), made);
                Limit::Half
            }
            NativeSin | NativeCos => Limit::Wave,
            NativeLog2 => Limit::Logarithm,
            _ => Limit::Single,
        };
        self.store_in_part(limit.offset(), made);
    }

    /// Between any two formats or integers, in any mode.
    pub fn conversion(&mut self) {
        use Rounding::*;
        let (from, to) = (self.number(), self.number());
        let mut conversion = Conversion::new(from, to);
        if self.rng.bool() {
            conversion.rounding = self.pick(&[NearestEven, NearestAway, TowardZero, Up, Down]);
            conversion.saturate = self.rng.bool();
            conversion.overflow = self.pick(&[Overflow::Ieee, Overflow::Ieee, Overflow::Infinity]);
        }
        // What does not fit an integer is otherwise unspecified.
        conversion.saturate |= from.format().is_some() && to.format().is_none();
        let ty = Type::scalar(from.bits().next_power_of_two().max(8));
        let is_ieee = |number| Format::ieee(Number::bits(number)).map(Number::Float) == Some(number);
        let operand = if is_ieee(from) && self.rng.bool() { self.moderate(ty) } else { self.value(ty) };
        let mut made = self.b.convert(conversion, operand);
        if is_ieee(to) {
            made = self.without_nan(made);
        } else if to == Number::Float(Format::BF16) {
            let magnitude = self.b.alu_imm(Op::And, made, Format::BF16.magnitude_mask());
            let (is_number, one) = (self.b.alu_imm(Op::Ult, magnitude, 0x7f81), self.b.int(Type::B16, 1));
            made = self.b.select(is_number, made, one);
        }
        self.keep(made);
    }

    fn number(&mut self) -> Number {
        let (usual, odd) = (self.pick(&INTEGERS).bits() as u8, self.rng.u8(1..=64));
        let bits = self.pick(&[usual, usual, usual, odd]);
        match self.rng.u32(..7) {
            0 => Number::Signed(bits),
            1 => Number::Unsigned(bits),
            2 | 3 => Number::Float(self.pick(&Format::ALL)),
            _ => ieee(self.pick(&FLOATS)),
        }
    }
}

fn ieee(ty: Type) -> Number {
    Number::Float(Format::ieee(ty.bits()).unwrap())
}
