//! Arithmetic and vectors. The opcode table adds a method for each plain ALU opcode.

use smallvec::{SmallVec, smallvec};

use super::Builder;
use crate::implied::holder;
use crate::{Attr, Bits, Conversion, Eval, Flags, Op, Properties, Swizzle, Type, Value, rules};

type Components = SmallVec<[Value; Type::MAX_COMPONENTS as usize]>;

impl Builder {
    /// An ALU instruction whose type follows from its operands, with the current float flags if they apply.
    pub fn alu(&mut self, op: Op, args: &[Value]) -> Value {
        self.flagged(op, if op.is_float() { self.float_flags } else { Flags::empty() }, args)
    }

    /// An ALU instruction whose type follows from its operands.
    pub fn flagged(&mut self, op: Op, flags: Flags, args: &[Value]) -> Value {
        let operand = self.ty(args[op.sizing_input()]);
        let ty = match op.info().output.map(|slot| slot.bits) {
            Some(Bits::Fixed(bits)) => Type::vector(bits, operand.components()),
            _ => operand,
        };
        self.inst(op, flags, ty, Attr::None, args)
    }

    /// A two-operand ALU instruction whose second operand is a constant of the size that the opcode asks for.
    pub fn alu_imm(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = match op.info().inputs[1].1.bits {
            Bits::Fixed(bits) => Type::vector(bits, self.ty(a).components()),
            _ => self.ty(a),
        };
        let b = self.int(ty, bits);
        self.alu(op, &[a, b])
    }

    /// An ALU instruction that reads its operands through swizzles.
    pub fn swizzled(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        attr: Attr,
        args: &[Value],
        swizzles: [Swizzle; Op::MAX_ALU_INPUTS],
    ) -> Value {
        if !self.simplify && self.reachable {
            let inst = self.append(op, flags, ty, attr, args);
            self.function.swizzles.insert(inst, swizzles);
            return inst;
        }
        let component = |at| {
            let scalars: SmallVec<[Value; Op::MAX_ALU_INPUTS]> =
                args.iter().zip(swizzles).map(|(&arg, swizzle)| self.extract(arg, swizzle.get(at))).collect();
            self.inst(op, flags, ty.element(), attr, &scalars)
        };
        let components: Components = (0..ty.components()).map(component).collect();
        self.vec(&components)
    }

    pub(super) fn simplified_alu(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        attr: Attr,
        args: &[Value],
    ) -> Value {
        if ty.is_vector() {
            return self.swizzled(op, flags, ty, attr, args, [Swizzle::IDENTITY; Op::MAX_ALU_INPUTS]);
        }
        if args.iter().all(|arg| arg.is_constant()) {
            let operands =
                std::array::from_fn(|at| args.get(at).and_then(|&arg| self.constant(arg)).unwrap_or(0));
            let bits = self.ty(args[op.sizing_input()]).bits();
            let eval = Eval { bits, result_bits: ty.bits(), mode: self.float_mode, attr };
            return self.int(ty, op.evaluate(&eval, operands));
        }
        let mut ordered = [args[0], args[1.min(args.len() - 1)], args[args.len() - 1]];
        if op.is(Properties::COMMUTATIVE) && ordered[0] > ordered[1] {
            ordered.swap(0, 1);
        }
        let ordered = &ordered[..args.len()];
        rules::simplify(self, op, flags, ty, attr, ordered)
            .unwrap_or_else(|| self.numbered(op, flags, ty, attr, ordered))
    }

    /// What an instruction gives back by undoing another: a component, a whole vector, or an address.
    /// A constant is also the same in every lane.
    pub(super) fn undone(&mut self, op: Op, ty: Type, attr: Attr, args: &[Value]) -> Option<Value> {
        match (op, attr) {
            (Op::Extract, _) if self.is_undefined(args[0]) => Some(self.undefined(ty)),
            (Op::Extract, Attr::Component(at)) if self.op(args[0]) == Some(Op::Vec) => {
                Some(self.args(args[0])[at as usize])
            }
            (Op::FromGeneric, _) if self.op(args[0]) == Some(Op::ToGeneric) && self.attr(args[0]) == attr => {
                Some(self.args(args[0])[0])
            }
            (Op::Shuffle | Op::ReadFirst, _) if args[0].is_constant() => Some(args[0]),
            (Op::Vec, _) => {
                let [whole] = self.operands_of(args[0], Op::Extract)?;
                let in_place = |(&part, at): (&Value, u32)| {
                    self.operands_of(part, Op::Extract) == Some([whole])
                        && self.attr(part) == Attr::Component(at)
                };
                (self.ty(whole) == ty && args.iter().zip(0..).all(in_place)).then_some(whole)
            }
            _ => None,
        }
    }

    /// A vector of the given scalars, or the only one.
    pub fn vec(&mut self, components: &[Value]) -> Value {
        if let [only] = components {
            return *only;
        }
        let ty = Type::vector(self.ty(components[0]).bits(), components.len() as u32);
        self.plain(Op::Vec, ty, Attr::None, components)
    }

    pub fn splat(&mut self, scalar: Value, components: u32) -> Value {
        let all: Components = smallvec![scalar; components as usize];
        self.vec(&all)
    }

    /// One component of a vector. A scalar is its own.
    pub fn extract(&mut self, vector: Value, component: u32) -> Value {
        let ty = self.ty(vector);
        if !ty.is_vector() {
            return vector;
        }
        self.plain(Op::Extract, ty.element(), Attr::Component(component), &[vector])
    }

    pub fn components(&mut self, vector: Value) -> Components {
        (0..self.ty(vector).components()).map(|at| self.extract(vector, at)).collect()
    }

    pub fn fsub(&mut self, a: Value, b: Value) -> Value {
        let negated = self.fneg(b);
        self.fadd(a, negated)
    }

    /// Zero-extends or truncates to `bits`.
    pub fn resize_unsigned(&mut self, value: Value, bits: u32) -> Value {
        self.resize(Op::Zext, value, bits)
    }

    /// Sign-extends or truncates to `bits`.
    pub fn resize_signed(&mut self, value: Value, bits: u32) -> Value {
        self.resize(Op::Sext, value, bits)
    }

    /// The low 32 bits.
    pub fn low(&mut self, value: Value) -> Value {
        self.resize_unsigned(value, 32)
    }

    fn resize(&mut self, widen: Op, value: Value, bits: u32) -> Value {
        let from = self.ty(value);
        if from.bits() == bits {
            return value;
        }
        let op = if from.bits() < bits { widen } else { Op::Trunc };
        self.plain(op, Type::vector(bits, from.components()), Attr::None, &[value])
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value) -> Value {
        let ty = Type::vector(holder(conversion.to).bits(), self.ty(value).components());
        self.inst(Op::Convert, self.float_flags, ty, Attr::Conversion(conversion), &[value])
    }

    /// The same bits, little-endian, as another type of the same total size. Neither may be boolean.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        let mut parts: SmallVec<[Value; 32]> = self.components(value).into_iter().collect();
        // Bytes go straight into and out of words, since machines have little arithmetic on 16 bits.
        if self.ty(parts[0]).bits() == 8 && ty.bits() >= 32 {
            parts = parts.chunks(4).map(|bytes| self.join_bytes(bytes)).collect();
        }
        while self.ty(parts[0]).bits() < ty.bits() {
            parts = parts.chunks(2).map(|pair| self.join_halves(pair[0], pair[1])).collect();
        }
        while self.ty(parts[0]).bits() > ty.bits() {
            parts = match (self.ty(parts[0]).bits(), ty.bits()) {
                (32, 8) => parts.iter().flat_map(|&word| self.bytes(word)).collect(),
                _ => parts.iter().flat_map(|&part| self.halves(part)).collect(),
            };
        }
        self.vec(&parts)
    }

    fn bytes(&mut self, word: Value) -> [Value; 4] {
        [0, 8, 16, 24].map(|shift| {
            let shifted = self.alu_imm(Op::Ushr, word, shift);
            self.resize_unsigned(shifted, 8)
        })
    }

    fn join_bytes(&mut self, bytes: &[Value]) -> Value {
        let zero = self.u32(0);
        bytes.iter().zip(0..).fold(zero, |word, (&byte, at)| {
            let wide = self.low(byte);
            let placed = self.alu_imm(Op::Shl, wide, 8 * at);
            self.or(word, placed)
        })
    }

    /// The low and the high half of an integer of 16 bits or more.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let half = self.ty(value).bits() / 2;
        let high = if half == 32 { self.high(value) } else { self.alu_imm(Op::Ushr, value, half.into()) };
        [value, high].map(|part| self.resize_unsigned(part, half))
    }

    /// The integer that has these halves.
    pub fn join_halves(&mut self, low: Value, high: Value) -> Value {
        let half = self.ty(low).bits();
        if half == 32 {
            return self.pack(low, high);
        }
        let [low, high] = [low, high].map(|part| self.resize_unsigned(part, 2 * half));
        let high = self.alu_imm(Op::Shl, high, half.into());
        self.or(low, high)
    }
}
