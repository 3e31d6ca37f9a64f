//! The late expansions: opcodes that fold as one instruction, but that a machine has to spell out.

mod divide;
mod quotient;
mod scale;

use treepie_ir::{Attr, Builder, Conversion, Flags, FloatMode, Function, Op, Rounding, Value};

use crate::math::expr::{Bool, Expr, Int, Real, Site};

/// What a machine does in one instruction.
///
/// Every machine is taken to convert `f16` to `f32`, between `f32` and `f64`, and between those two and
/// the 32-bit integers, all as C does; and to have `ffma` and the 32-bit approximations.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Whether it has an ALU opcode at a bit size.
    pub native: fn(Op, u32) -> bool,
    /// Whether it has a conversion. One that rounds to a float is used only in the default float mode.
    pub converts: fn(Conversion) -> bool,
}

/// Whether [`expand`] replaces an instruction.
#[inline]
pub fn expands(function: &Function, machine: &Machine, inst: Value) -> bool {
    let (op, expander) = (function[inst].op, Expander { machine: *machine, mode: function.float_mode });
    op.is_alu() && expander.expands(op, function.attr(inst), function.ty(function.args(inst)[0]).bits())
}

/// Builds what replaces a scalar ALU instruction, or gives `None` if it may stay.
///
/// This covers conversions, division, square roots, `ldexp` and rounding to an integer. The replacement has
/// none of those that the machine lacks, but has other opcodes at any size, and may have an `if`.
pub fn expand(
    b: &mut Builder,
    machine: &Machine,
    op: Op,
    flags: Flags,
    attr: Attr,
    args: &[Value],
) -> Option<Value> {
    let expander = Expander { machine: *machine, mode: b.float_mode };
    if !expander.expands(op, attr, b.ty(*args.first()?).bits()) {
        return None;
    }
    b.with_flags(Flags::STRICT, |b| {
        Site::alone(b, |site| {
            let int = |at: usize| Int::new(site, args[at]);
            let real = |at: usize| Real::new(site, args[at]);
            Some(match (op, attr) {
                (_, Attr::Conversion(conversion)) => expander.convert(conversion, int(0)).value(),
                (Op::Udiv, _) => expander.divide_unsigned(int(0), int(1)).quotient().value(),
                (Op::Urem, _) => expander.divide_unsigned(int(0), int(1)).remainder().value(),
                (Op::Idiv, _) => expander.signed_quotient(int(0), int(1)).value(),
                (Op::Irem, _) => expander.signed_remainder(int(0), int(1)).value(),
                (Op::Fdiv, _) => expander.quotient(real(0), real(1), flags).value(),
                (Op::Fsqrt, _) => expander.root(real(0), flags).value(),
                (Op::Ldexp, _) => expander.ldexp(real(0), int(1)).value(),
                _ => {
                    let &(_, rounding) = scale::INTEGRAL.iter().find(|&&(integral, _)| integral == op)?;
                    expander.integral(real(0), rounding).value()
                }
            })
        })
    })
}

/// What an expansion depends on, besides its instruction.
#[derive(Clone, Copy)]
pub(crate) struct Expander {
    pub machine: Machine,
    pub mode: FloatMode,
}

impl Expander {
    fn expands(self, op: Op, attr: Attr, bits: u32) -> bool {
        use Op::*;
        match attr {
            Attr::Conversion(conversion) => !self.has(conversion),
            _ => {
                let is_covered = matches!(op, Udiv | Urem | Idiv | Irem | Fdiv | Fsqrt | Ldexp)
                    || scale::INTEGRAL.iter().any(|&(integral, _)| integral == op);
                is_covered && !(self.machine.native)(op, bits)
            }
        }
    }

    pub fn rounds_to_even(self) -> bool {
        self.mode.rounding == Rounding::NearestEven
    }
}

/// The bits of an expression that is a constant.
pub(crate) fn known<'a>(x: impl Expr<'a>) -> Option<u64> {
    x.site().build(|b| b.constant(x.value()))
}

/// Whether a directed mode moves a value of this sign away from zero.
pub(crate) fn rounds_outward(rounding: Rounding, negative: Bool) -> Bool {
    let [if_negative, if_positive] = [true, false].map(|negative| !rounding.truncates(negative));
    match (if_negative, if_positive) {
        (true, false) => negative,
        (false, true) => !negative,
        _ => negative.build(|b, _| b.bool(if_negative)),
    }
}
