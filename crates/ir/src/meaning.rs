//! The arithmetic in which the opcode table states each ALU opcode's meaning.

use crate::{Attr, FloatMode, Format, Op, Rounding, mask, sign_extend};

/// What an ALU instruction's result depends on, besides its operands.
#[derive(Clone, Copy, Debug)]
pub struct Eval {
    /// The bit size of the operand that [`Op::sizing_input`] names.
    pub bits: u32,
    pub result_bits: u32,
    pub mode: FloatMode,
    pub attr: Attr,
}

impl Op {
    /// One component of an ALU result. Operands and result are zero-extended; unused operands are ignored.
    ///
    /// # Panics
    /// If the opcode is not an ALU opcode.
    pub fn evaluate(self, eval: &Eval, operands: [u64; Op::MAX_ALU_INPUTS]) -> u64 {
        let meaning = self.info().meaning.expect("only ALU opcodes are evaluated");
        meaning(eval, operands) & mask(eval.result_bits)
    }

    /// What an associative opcode gives for no operands at all, at this bit size.
    pub fn identity(self, bits: u32) -> Option<u64> {
        let float = |value| Format::ieee(bits).map(|format| format.from_f64(value));
        match self {
            Self::Iadd | Self::Or | Self::Xor | Self::Umax | Self::Fadd => Some(0),
            Self::Imul => Some(1),
            Self::And | Self::Umin => Some(mask(bits)),
            Self::Imin => Some(mask(bits) >> 1),
            Self::Imax => Some(1 << (bits - 1)),
            Self::Fmul => float(1.0),
            Self::Fmin => float(f64::INFINITY),
            Self::Fmax => float(f64::NEG_INFINITY),
            _ => None,
        }
    }
}

impl Eval {
    pub(crate) fn signed(&self, bits: u64) -> i64 {
        sign_extend(bits, self.bits)
    }

    pub(crate) fn shift(&self, amount: u64) -> u32 {
        amount as u32 & (self.bits - 1)
    }

    pub(crate) fn sign_bit(&self) -> u64 {
        1 << (self.bits - 1)
    }

    pub(crate) fn saturate_signed(&self, wide: i128) -> u64 {
        let limit = i128::from(self.sign_bit());
        wide.clamp(-limit, limit - 1) as u64
    }

    fn format(&self) -> Format {
        Format::ieee(self.bits).expect("the validator allows floats of 16, 32 and 64 bits only")
    }

    fn flush(&self, bits: u64) -> u64 {
        if self.mode.flushes(self.bits) { treepie_float::flush_denormal(self.format(), bits) } else { bits }
    }

    pub(crate) fn float(&self, bits: u64) -> f64 {
        self.format().to_f64(self.flush(bits))
    }

    /// A function that is exact in `f64`, or is specified as an approximation.
    pub(crate) fn through_f64(&self, x: u64, function: impl Fn(f64) -> f64) -> u64 {
        self.flush(self.format().from_f64(function(self.float(x))))
    }

    /// A correctly rounded operation under the float mode.
    pub(crate) fn rounded<const N: usize>(
        &self,
        operands: [u64; N],
        operation: impl Fn(Format, [u64; N], Rounding) -> u64,
    ) -> u64 {
        self.flush(operation(self.format(), operands.map(|x| self.flush(x)), self.mode.rounding))
    }

    /// The operand that is not NaN, else the one that `wanted` prefers, with -0 below +0.
    pub(crate) fn extreme(&self, a: u64, b: u64, wanted: std::cmp::Ordering) -> u64 {
        let (x, y) = (self.float(a), self.float(b));
        self.flush(if y.is_nan() || !x.is_nan() && x.total_cmp(&y) == wanted { a } else { b })
    }

    pub(crate) fn convert(&self, x: u64) -> u64 {
        match self.attr {
            Attr::Conversion(conversion) => conversion.apply(x & mask(conversion.from.bits())),
            _ => unreachable!("the validator gives `convert` a conversion"),
        }
    }
}

/// `sum` plus the products of the four bytes of `a` and `b`, each widened by its function.
pub(crate) fn dot4([a, b, sum]: [u64; 3], widen_a: fn(u8) -> i64, widen_b: fn(u8) -> i64) -> u64 {
    let product = |byte: u32| widen_a((a >> (8 * byte)) as u8) * widen_b((b >> (8 * byte)) as u8);
    sum.wrapping_add_signed((0..4).map(product).sum())
}

pub(crate) fn signed_byte(byte: u8) -> i64 {
    (byte as i8).into()
}
