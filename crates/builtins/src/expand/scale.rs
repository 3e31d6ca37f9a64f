//! Scaling a float by a power of two, and rounding it to an integer.

use treepie_ir::{Conversion, Format, Op, Rounding, sign_extend};

use super::{Expander, known};
use crate::math::expr::{Expr, Int, Like, Real};

/// The opcodes that round to an integer.
pub(super) const INTEGRAL: [(Op, Rounding); 4] = [
    (Op::Frint, Rounding::NearestEven),
    (Op::Ftrunc, Rounding::TowardZero),
    (Op::Fceil, Rounding::Up),
    (Op::Ffloor, Rounding::Down),
];

/// The normal number `2^exponent`, in the format of `model`.
fn power_of_two<'a>(model: Real<'a>, exponent: Int<'a>) -> Real<'a> {
    let format = model.format();
    let field = (exponent + i64::from(format.bias())) << i64::from(format.mantissa_bits() % 32);
    0.0.like(model).map_top(|_| field)
}

impl Expander {
    /// Computes on halves as floats. The caller answers for the two roundings.
    pub(super) fn through_single<'a, const N: usize>(
        self,
        halves: [Real<'a>; N],
        compute: impl FnOnce([Real<'a>; N]) -> Real<'a>,
    ) -> Real<'a> {
        let flushed = |x: Real<'a>| match self.mode.flushes(x.width()) {
            true => x.unless((x.bits() & x.format().exponent_mask() as i64).eq(0), x.sign().cast::<Real>()),
            false => x,
        };
        let result = compute(halves.map(|x| self.cast(Format::F16, Format::F32, flushed(x).bits()).cast()));
        let narrow = Conversion::new(Format::F32.into(), Format::F16.into()).rounded(self.mode.rounding);
        flushed(self.convert(narrow, result.bits()).cast())
    }

    pub(super) fn ldexp<'a>(self, x: Real<'a>, exponent: Int<'a>) -> Real<'a> {
        let format = x.format();
        let (least, most) = (i64::from(format.min_exponent()), i64::from(format.max_exponent()));
        match known(exponent).map(|bits| sign_extend(bits, 32)) {
            Some(known) if (least..=most).contains(&known) => x * 2f64.powi(known as i32),
            _ if (self.machine.native)(Op::Ldexp, x.width()) => x.ldexp(exponent),
            _ if format == Format::F16 => {
                self.through_single([x], |[x]| x * power_of_two(x, exponent.clamp(4 * least, 4 * most)))
            }
            // The last factor is the largest. If an earlier product has to round, the result is far below
            // the least denormal or beyond the range, and is right all the same.
            _ => {
                let last = exponent.clamp(least, most);
                let middle = (exponent - last).clamp(least, most);
                let first = (exponent - last - middle).clamp(least, most);
                [first, middle, last].into_iter().fold(x, |x, part| x * power_of_two(x, part))
            }
        }
    }

    /// The integer next to `x` that `rounding` picks, whatever the float mode's own rounding.
    pub(crate) fn integral<'a>(self, x: Real<'a>, rounding: Rounding) -> Real<'a> {
        let native = |rounding| {
            let op = INTEGRAL.iter().find(|row| row.1 == rounding)?.0;
            (self.machine.native)(op, x.width()).then_some(op)
        };
        if let Some(op) = native(rounding) {
            return x.unary(op);
        }
        // From this size on, every float is an integer. So is a sum with it.
        let whole = 2f64.powi(x.format().mantissa_bits() as i32);
        let size = x.abs();
        let neighbour = || ((size + whole) - whole).unless(size.ge(whole), size);
        if rounding == Rounding::NearestEven && self.rounds_to_even() {
            return neighbour().copysign(x);
        }
        if matches!(rounding, Rounding::Up | Rounding::Down) {
            let near = neighbour().copysign(x);
            let (wrong, step) = if rounding == Rounding::Up { (near.lt(x), 1.0) } else { (near.gt(x), -1.0) };
            return near.unless(wrong, near + step).copysign(x);
        }
        let below = match native(Rounding::TowardZero) {
            Some(op) => size.unary(op),
            None => neighbour().unless(neighbour().gt(size), neighbour() - 1.0),
        };
        let outward = match rounding {
            Rounding::NearestAway => (size - below).ge(0.5),
            Rounding::NearestEven => {
                let odd = ((below + whole).bits().zero_extended(32) & 1).ne(0);
                (size - below).gt(0.5) | ((size - below).eq(0.5) & odd)
            }
            _ => return below.copysign(x),
        };
        below.unless(outward, below + 1.0).copysign(x)
    }
}
