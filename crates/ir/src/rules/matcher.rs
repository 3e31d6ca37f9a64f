//! Matches a rule's pattern, and builds its replacement.

use smallvec::SmallVec;

use super::{K, L, Rule, Term, VARIABLES};
use crate::{Bits, Builder, Flags, Format, Function, Op, Properties, Type, Value, mask, sign_extend};

/// What a pattern has matched, as conditions and computed constants see it.
#[derive(Clone, Copy)]
pub(super) struct Match {
    values: [Option<Value>; VARIABLES],
    /// What any matched float instruction keeps, and what all matched wrapping instructions promise.
    flags: Flags,
    pub k: u64,
    pub l: u64,
    /// The size that the outermost instruction works at.
    pub bits: u64,
    pub result_bits: u64,
    pub a_bits: u64,
    pub b_bits: u64,
    /// Whether float arithmetic of this size flushes denormals.
    pub flushes: bool,
    pub rounds_to_nearest: bool,
}

impl Match {
    pub fn new(rule: &Rule, function: &Function, flags: Flags, ty: Type, args: &[Value]) -> Option<Self> {
        let (op, operands) = rule.root();
        let mut m = Self {
            values: [None; VARIABLES],
            flags: Flags::NO_WRAP,
            k: 0,
            l: 0,
            bits: 0,
            result_bits: ty.bits().into(),
            a_bits: 0,
            b_bits: 0,
            flushes: false,
            rounds_to_nearest: function.float_mode.rounding == crate::Rounding::NearestEven,
        };
        m.note(op, flags);
        if !m.bind_all(function, operands, args.iter().copied()) || m.flags.intersects(rule.gives_up) {
            return None;
        }
        let bits = function.ty(args[op.sizing_input()]).bits();
        [m.k, m.l] =
            [K, L].map(|slot| m.values[slot].and_then(|value| function.constant(value)).unwrap_or(0));
        [m.a_bits, m.b_bits] = [0, 1].map(|slot| m.values[slot].map_or(0, |v| function.ty(v).bits().into()));
        (m.bits, m.flushes) = (bits.into(), function.float_mode.flushes(bits));
        rule.condition.is_none_or(|condition| condition(&m)).then_some(m)
    }

    /// All the bits of the size that the outermost instruction works at.
    pub fn ones(&self) -> u64 {
        mask(self.bits as u32)
    }

    /// Whether every matched instruction that could wrap makes a promise.
    pub fn promises(&self, flag: Flags) -> bool {
        self.flags.contains(flag)
    }

    /// All the bits of `a`.
    pub fn a_ones(&self) -> u64 {
        mask(self.a_bits as u32)
    }

    pub fn sign_bit(&self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn signed(&self, bits: u64) -> i128 {
        sign_extend(bits, self.bits as u32).into()
    }

    pub fn fits_signed(&self, wide: i128) -> bool {
        self.signed(wide as u64) == wide
    }

    /// Whether a constant is the sign extension of one of the size of `a`.
    pub fn extends_a(&self, bits: u64) -> bool {
        sign_extend(bits, self.a_bits as u32) as u64 & self.ones() == bits
    }

    pub fn float(&self, bits: u64) -> f64 {
        Format::ieee(self.bits as u32).map_or(f64::NAN, |format| format.to_f64(bits))
    }

    /// Whether a float is a power of two, and both it and its reciprocal are normal.
    pub fn has_exact_reciprocal(&self, bits: u64) -> bool {
        Format::ieee(self.bits as u32).is_some_and(|format| {
            let exponent = ((bits & format.exponent_mask()) >> format.mantissa_bits()) as i32 - format.bias();
            bits & mask(format.mantissa_bits()) == 0 && exponent.abs() <= -format.min_exponent()
        })
    }

    fn note(&mut self, op: Op, flags: Flags) {
        self.flags |= flags & Flags::STRICT;
        if op.is(Properties::WRAPS) {
            self.flags &= flags | Flags::STRICT;
        }
    }

    fn bind_all(&mut self, function: &Function, terms: &[Term], values: impl Iterator<Item = Value>) -> bool {
        terms.iter().zip(values).all(|(term, value)| self.bind(function, term, value))
    }

    fn bind(&mut self, function: &Function, term: &Term, value: Value) -> bool {
        let is = |bits: Option<u64>| bits.is_some() && function.constant(value) == bits;
        match *term {
            Term::Any(slot) => *self.values[slot].get_or_insert(value) == value,
            Term::Constant(slot) => {
                function.constant(value).is_some() && *self.values[slot].get_or_insert(value) == value
            }
            Term::Int(bits) => is(Some(bits & mask(function.ty(value).bits()))),
            Term::Float(x) => is(Format::ieee(function.ty(value).bits()).map(|format| format.from_f64(x))),
            Term::Undefined => function.is_undefined(value),
            Term::Computed(_) => unreachable!("a pattern computes nothing"),
            Term::Inst(op, _, operands) => {
                if function.op(value) != Some(op) {
                    return false;
                }
                self.note(op, function[value].flags);
                let (before, args) = (*self, function.args(value));
                self.bind_all(function, operands, args.iter().copied())
                    || op.is(Properties::COMMUTATIVE) && !args[1].is_constant() && {
                        *self = before;
                        self.bind_all(
                            function,
                            operands,
                            [args[1], args[0]].iter().chain(&args[2..]).copied(),
                        )
                    }
            }
        }
    }

    /// The type of a term, where it does not depend on the term's place.
    fn evident_type(&self, function: &Function, term: &Term) -> Option<Type> {
        match *term {
            Term::Any(slot) | Term::Constant(slot) => self.values[slot].map(|value| function.ty(value)),
            Term::Inst(op, _, operands) => match op.info().output?.bits {
                Bits::Fixed(bits) => Some(Type::scalar(bits)),
                Bits::Common => self.common_type(function, op, operands),
                Bits::Free => None,
            },
            _ => None,
        }
    }

    fn common_type(&self, function: &Function, op: Op, operands: &[Term]) -> Option<Type> {
        let common = op.info().inputs.iter().zip(operands).filter(|((_, slot), _)| slot.bits == Bits::Common);
        common.into_iter().find_map(|(_, operand)| self.evident_type(function, operand))
    }

    pub fn build(&self, b: &mut Builder, term: &Term, ty: Type) -> Value {
        let (op, inherited, operands) = match *term {
            Term::Any(slot) | Term::Constant(slot) => {
                return self.values[slot].expect("the pattern binds it");
            }
            Term::Int(bits) => return b.int(ty, bits),
            Term::Float(value) => return b.float(ty, value),
            Term::Undefined => return b.undefined(ty),
            Term::Computed(compute) => return b.int(ty, compute(self)),
            Term::Inst(op, inherited, operands) => (op, inherited, operands),
        };
        let common = self.common_type(b, op, operands).unwrap_or(ty);
        let args: SmallVec<[Value; Op::MAX_ALU_INPUTS]> = (op.info().inputs.iter().zip(operands))
            .map(|((_, slot), operand)| match slot.bits {
                Bits::Fixed(bits) => self.build(b, operand, Type::scalar(bits)),
                _ => self.build(b, operand, common),
            })
            .collect();
        match op {
            Op::Zext | Op::Trunc => b.resize_unsigned(args[0], ty.bits()),
            Op::Sext => b.resize_signed(args[0], ty.bits()),
            _ => b.flagged(op, self.flags & if op.is_float() { Flags::STRICT } else { inherited }, &args),
        }
    }
}
