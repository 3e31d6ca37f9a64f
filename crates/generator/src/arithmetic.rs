//! Integer and boolean arithmetic: any opcode, the shapes that selection looks for, and vectors.

use treepie_ir::{Attr, Bits, Class, Flags, Op, Properties, Slot, Swizzle, Type, Value, mask};

use crate::function::Generator;
use crate::values::INTEGERS;

/// What real code mostly holds, and rules and selection mostly match.
const COMMON: [Op; 12] = {
    use Op::*;
    [Iadd, Iadd, Isub, Imul, And, And, Or, Xor, Not, Shl, Ushr, Select]
};
const COMPARISONS: [Op; 6] = [Op::Ieq, Op::Ine, Op::Ilt, Op::Ige, Op::Ult, Op::Uge];

impl Generator<'_> {
    pub fn arithmetic(&mut self) {
        let (ty, depth) = (self.any_type(), self.pick(&[1, 1, 2, 2, 3]));
        let made = self.expression(ty, depth);
        self.keep(made);
    }

    /// A tree of operations, at most `depth` high.
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 {
            return self.value(ty);
        }
        let (op, common) = self.integer_op(ty);
        let operand = |(_, slot): &(_, Slot)| {
            let below = self.rng.u32(..depth);
            self.expression(slot_type(slot.bits, common), below)
        };
        let mut args: Vec<Value> = op.info().inputs.iter().map(operand).collect();
        self.defined(op, &mut args);
        let made = self.b.alu(op, &args);
        self.resize(made, ty)
    }

    /// An opcode that is likely to give a `result`, and the type of its operands.
    fn integer_op(&mut self, result: Type) -> (Op, Type) {
        if result == Type::BOOL {
            return match self.rng.bool() {
                true => (self.pick(&COMPARISONS), self.pick(&INTEGERS)),
                false => {
                    (self.pick(&[Op::And, Op::Or, Op::Xor, Op::Not, Op::Select, Op::Ieq, Op::Ine]), result)
                }
            };
        }
        let op = loop {
            let op = if self.rng.bool() { self.pick(&COMMON) } else { self.pick(Op::ALL) };
            if op.is_alu() && !op.is_float() && !op.is(Properties::CONVERSION) {
                break op;
            }
        };
        let other = match op.info().inputs[op.sizing_input()].1.class {
            Class::Any => self.any_type(),
            _ => self.pick(&INTEGERS),
        };
        (op, self.pick(&[result, result, result, result, other]))
    }

    /// Keeps a divisor from 0, and a signed one from -1 too.
    fn defined(&mut self, op: Op, args: &mut [Value]) {
        if matches!(op, Op::Udiv | Op::Urem | Op::Idiv | Op::Irem) {
            let (ty, is_signed) = (self.b.ty(args[1]), matches!(op, Op::Idiv | Op::Irem));
            let shifted = self.b.alu_imm(Op::Iadd, args[1], is_signed.into());
            let (is_bad, seven) =
                (self.b.alu_imm(Op::Ult, shifted, 1 + u64::from(is_signed)), self.b.int(ty, 7));
            args[1] = self.b.select(is_bad, seven, args[1]);
        }
    }

    /// Operations with constants that differ by little from each other, or from a size: the edges of rules' conditions.
    pub fn constant_chain(&mut self) {
        use Op::*;
        let ty = self.pick(&[Type::B32, Type::B32, Type::B32, Type::B64, Type::B64, Type::B16]);
        let (bits, mut made) = (ty.bits(), self.variable(ty));
        let (mut op, mut bit) = (Mov, self.rng.u32(..bits));
        for _ in 0..self.rng.u32(2..4) {
            let other =
                self.pick(&[Shl, Ushr, Ushr, Ishr, Rotl, And, And, Or, Xor, Iadd, Imul, Umin, Imax, Udiv]);
            op = if op != Mov && self.one_in(3) { op } else { other };
            let (byte, off) = (8 * self.rng.u32(1..=bits / 8), self.pick(&[0, 0, 0, 1, bits - 1]));
            bit = (self.pick(&[bit, bits - bit, byte, 16, 24]) + off) % bits;
            let power = 1u64 << bit;
            let constant = match op {
                Shl | Ushr | Ishr | Rotl => bit.into(),
                Udiv => power | self.rng.u64(..2),
                _ => self.pick(&[power, power, power - 1, power - 1, power.wrapping_neg(), power + 1]),
            };
            made = self.b.alu_imm(op, made, constant);
        }
        // What takes the result may rely on its range.
        let (other, narrow) = (self.variable(ty), self.pick(&[Type::B8, Type::B16]));
        made = match self.rng.u32(..4) {
            0 => self.b.imul(made, other),
            1 => {
                let part = self.resize(made, narrow);
                self.resize(part, Type::B32)
            }
            _ => made,
        };
        self.keep(made);
    }

    /// Fields taken out and put together, wide products, and chains of bit operations.
    pub fn idiom(&mut self) {
        let ty = self.pick(&[Type::B32, Type::B32, Type::B32, Type::B64, Type::B16]);
        let made = match self.rng.u32(..5) {
            0 => {
                let (field, other) = (self.field(ty), self.value(ty));
                let op = self.pick(&[Op::Iadd, Op::Imul, Op::Xor, Op::Umin, Op::Imax, Op::Ilt, Op::Ieq]);
                self.b.alu(op, &[field, other])
            }
            1 => {
                let (width, join) =
                    (self.pick(&[4, 8, 8, ty.bits() / 2]), self.pick(&[Op::Or, Op::Or, Op::Iadd]));
                (0..self.rng.u32(2..5)).fold(self.b.int(ty, 0), |whole, at| {
                    let field = self.field(ty);
                    let field = self.b.alu_imm(Op::And, field, mask(width));
                    let placed = self.b.alu_imm(Op::Shl, field, (at * width).into());
                    self.b.alu(join, &[whole, placed])
                })
            }
            2 => {
                let factors = [self.field(ty), self.field(ty)];
                let (product, addend) = (self.b.alu(Op::Imul, &factors), self.value(ty));
                self.b.iadd(product, addend)
            }
            3 => {
                let (high, amount) = (self.variable(ty), self.rng.u32(1..ty.bits()));
                let low = if self.rng.bool() { high } else { self.variable(ty) };
                let high = self.b.alu_imm(Op::Shl, high, amount.into());
                let low = self.b.alu_imm(Op::Ushr, low, (ty.bits() - amount).into());
                self.b.or(high, low)
            }
            _ => {
                let mut terms = self.values_of(&[ty; 3]);
                for _ in 0..self.rng.u32(2..6) {
                    let op = self.pick(&[Op::And, Op::Or, Op::Xor, Op::Not, Op::Iadd]);
                    let args = [terms[terms.len() - 1], self.pick(&terms)];
                    terms.push(self.b.alu(op, &args[..op.info().inputs.len()]));
                }
                terms[terms.len() - 1]
            }
        };
        self.keep(made);
    }

    /// Some neighbouring bits of a value, extended in one of the ways that code does it.
    fn field(&mut self, ty: Type) -> Value {
        let (value, any) = (self.variable(ty), self.rng.u32(1..ty.bits()));
        let width = self.pick(&[8, 8, ty.bits() / 2, ty.bits() * 3 / 4, any]);
        let start = self.rng.u32(..=ty.bits() - width) & self.pick(&[!0, !0, !7, !7, !6]);
        if self.one_in(3) {
            let top = self.b.alu_imm(Op::Shl, value, (ty.bits() - width - start).into());
            let shift = self.pick(&[Op::Ishr, Op::Ishr, Op::Ushr]);
            return self.b.alu_imm(shift, top, (ty.bits() - width).into());
        }
        let shifted = self.b.alu_imm(Op::Ushr, value, start.into());
        if matches!(width, 8 | 16 | 32) && self.rng.bool() {
            let narrow = self.b.resize_unsigned(shifted, width);
            return self.resize(narrow, ty);
        }
        self.b.alu_imm(Op::And, shifted, mask(width))
    }

    /// Arithmetic of a known range, with the flags that it earns and a test at the range's edge.
    pub fn bounded_arithmetic(&mut self) {
        let ty = self.pick(&[Type::B32, Type::B32, Type::B64, Type::B16]);
        let (mut value, mut most) = self.bounded(ty);
        for _ in 0..self.rng.u32(1..4) {
            let (other, other_most) = self.bounded(ty);
            let (op, grown) = match self.rng.u32(..5) {
                0 | 1 => (Op::Iadd, most + other_most),
                2 => (Op::Imul, most * other_most),
                3 => (Op::Umax, most.max(other_most)),
                _ => (Op::Xor, (most.max(other_most) + 1).next_power_of_two() - 1),
            };
            let mut flags = Flags::empty();
            if op.is(Properties::WRAPS) {
                flags.set(Flags::NO_UNSIGNED_WRAP, grown >> ty.bits() == 0 && self.rng.bool());
                flags.set(Flags::NO_SIGNED_WRAP, grown >> (ty.bits() - 1) == 0 && self.rng.bool());
            }
            (value, most) = (self.b.flagged(op, flags, &[value, other]), grown.min(mask(ty.bits()).into()));
        }
        let (compare, edge) =
            (self.pick(&COMPARISONS), (most as u64).wrapping_add_signed(self.rng.i64(-1..2)));
        let test = self.b.alu_imm(compare, value, edge);
        let wide = self.resize(value, Type::B64);
        self.keep(test);
        self.keep(wide);
    }

    /// A value and the most that it can be, which it often is.
    fn bounded(&mut self, ty: Type) -> (Value, u128) {
        let (value, bits) = (self.variable(ty), self.rng.u32(1..ty.bits()));
        let (bits, small) = (self.pick(&[1, 2, bits, bits]), self.rng.u64(1..300));
        let (op, operand, most) = match self.rng.u32(..5) {
            0 => return (self.b.int(ty, small), small.into()),
            1 => (Op::And, mask(bits), mask(bits)),
            2 => (Op::Ushr, (ty.bits() - bits).into(), mask(bits)),
            3 => (Op::Umin, small & mask(bits), small & mask(bits)),
            _ => (Op::Urem, small % 5 + 1, small % 5),
        };
        (self.b.alu_imm(op, value, operand), most.into())
    }

    /// A chain of operations on vectors, through swizzles. Pairs of 16 bits may become packed instructions.
    pub fn vector_arithmetic(&mut self) {
        use Op::*;
        let ty = Type::vector(self.pick(&[8, 16, 16, 16, 32, 64]), self.pick(&[2, 2, 3, 4]));
        let is_float = ty.bits() > 8 && self.rng.bool();
        let mut vectors = vec![self.vector(ty), self.vector(ty)];
        for _ in 0..self.rng.u32(1..4) {
            let (op, flags) = match is_float {
                true => (self.pick(&[Fadd, Fmul, Ffma, Fneg, Fmin, Fmax, Fsat]), Flags::STRICT),
                false => {
                    (self.pick(&[Iadd, Isub, Imul, Imin, Umax, Xor, Mov, UaddSat, IsubSat]), Flags::empty())
                }
            };
            let args = [vectors[vectors.len() - 1], self.pick(&vectors), self.pick(&vectors)];
            let swizzles = [(); Op::MAX_ALU_INPUTS].map(|()| {
                let components = [(); 4].map(|()| self.rng.u32(..ty.components()));
                self.pick(&[
                    Swizzle::IDENTITY,
                    Swizzle::IDENTITY,
                    Swizzle::new(&components[..ty.components() as usize]),
                ])
            });
            let args = &args[..op.info().inputs.len()];
            vectors.push(self.b.swizzled(op, flags, ty, Attr::None, args, swizzles));
        }
        let mut parts = self.b.components(vectors[vectors.len() - 1]);
        if is_float {
            parts.iter_mut().for_each(|part| *part = self.without_nan(*part));
        }
        let mut made = self.b.vec(&parts);
        if ty.bytes() == 4 && self.rng.bool() {
            made = self.b.bitcast(made, Type::B32);
        }
        self.keep(made);
    }

    pub fn vector(&mut self, ty: Type) -> Value {
        if matches!(ty.bytes(), 4 | 8) && self.rng.bool() {
            let whole = self.variable(Type::scalar(8 * ty.bytes()));
            return self.b.bitcast(whole, ty);
        }
        let components = self.values_of(&vec![ty.element(); ty.components() as usize]);
        self.b.vec(&components)
    }
}

fn slot_type(bits: Bits, common: Type) -> Type {
    if let Bits::Fixed(bits) = bits { Type::scalar(bits) } else { common }
}
