//! Any conversion, from those that a machine has and plain arithmetic. It rounds once, like
//! [`Conversion::apply`], whose bits it gives but for the payload of a NaN of 16 bits or more.
//!
//! This file picks the route. Narrow formats are rows of data throughout: none has code of its own.

mod decode;
mod encode;
mod integer;

use treepie_ir::{Conversion, Format, Number, Op, Overflow, Rounding};

use crate::expand::{Expander, rounds_outward};
use crate::math::expr::{Bool, Expr, Int, Like, Real};

/// Whether the result's type has every finite value of the operand's.
fn is_exact(from: Number, to: Number) -> bool {
    match (from, to) {
        (Number::Float(from), Number::Float(to)) => to.holds(from) && (to.has_zero() || !from.has_zero()),
        (Number::Float(_), _) => false,
        (integer, Number::Float(to)) => !to.is_narrow() && integer.bits() <= to.mantissa_bits() + 1,
        _ => true,
    }
}

/// The same conversion, without the modes that make no difference to it.
fn canonical(conversion: Conversion) -> Conversion {
    let Conversion { from, to, mut rounding, mut saturate, mut overflow } = conversion;
    let exact = is_exact(from, to);
    if exact {
        rounding = Conversion::new(from, to).rounding;
    }
    if let Number::Float(to) = to {
        let in_range = exact || from.format().is_none() && to.max_exponent() >= from.bits() as i32;
        saturate &=
            !in_range || !to.has_zero() || from.format().is_some_and(|from| from.infinity().is_some());
        if in_range || saturate || matches!(rounding, Rounding::NearestEven | Rounding::NearestAway) {
            overflow = Overflow::Ieee;
        }
    }
    Conversion { from, to, rounding, saturate, overflow }
}

/// The size of the value that holds a number.
fn holder(number: impl Into<Number>) -> u32 {
    number.into().bits().next_power_of_two().max(8)
}

/// `value / 2^shift`, rounded as the size of a number of the given sign. A carry out of the top is lost.
fn shift_rounding<'a>(value: Int<'a>, shift: Int<'a>, rounding: Rounding, negative: Bool<'a>) -> Int<'a> {
    let power = |exponent: Int<'a>| 1.like(value).apply(Op::Shl, exponent);
    let increment = match rounding {
        Rounding::TowardZero => 0.like(value),
        Rounding::NearestAway => power(shift - 1),
        Rounding::NearestEven => (value.apply(Op::Ushr, shift) & 1) + (power(shift - 1) - 1),
        directed => rounds_outward(directed, negative).select(power(shift) - 1, 0),
    };
    (value + increment).apply(Op::Ushr, shift)
}

/// The high half of 64 bits, its lowest bit set if any of the low half is. To 30 bits or fewer, it rounds alike.
fn sticky_high(x: Int) -> Int {
    x.unary(Op::High) | x.zero_extended(32).apply(Op::Umin, 1)
}

impl Expander {
    /// Whether a conversion is one instruction in this float mode.
    pub(crate) fn has(self, conversion: Conversion) -> bool {
        let Conversion { from, to, .. } = conversion;
        let follows_mode = to.format().is_some() && !is_exact(from, to);
        let whole = [from, to].into_iter().all(|number| number.bits() == holder(number));
        whole && (self.rounds_to_even() || !follows_mode) && (self.machine.converts)(conversion)
    }

    /// The conversion as one instruction, if there is one.
    fn natively<'a>(self, conversion: Conversion, x: Int<'a>) -> Option<Int<'a>> {
        self.has(conversion).then(|| instruction(conversion, x))
    }

    /// C's conversion.
    pub(crate) fn cast<'a>(self, from: impl Into<Number>, to: impl Into<Number>, x: Int<'a>) -> Int<'a> {
        self.convert(Conversion::new(from.into(), to.into()), x)
    }

    pub(crate) fn convert<'a>(self, conversion: Conversion, x: Int<'a>) -> Int<'a> {
        let conversion = canonical(conversion);
        let native = (conversion.from != conversion.to).then(|| self.natively(conversion, x));
        native.flatten().unwrap_or_else(|| match (conversion.from, conversion.to) {
            (Number::Float(from), Number::Float(to)) => self.between_floats(conversion, from, to, x),
            (Number::Float(from), _) => self.float_to_integer(conversion, from, x),
            (_, Number::Float(to)) => self.integer_to_float(conversion, to, x),
            _ => integer::between_integers(conversion, x),
        })
    }

    /// Converts by way of `f32`, which must lose nothing that matters.
    fn via_single<'a>(self, conversion: Conversion, x: Int<'a>) -> Int<'a> {
        let single = self.cast(conversion.from, Format::F32, x);
        self.convert(Conversion { from: Format::F32.into(), ..conversion }, single)
    }

    fn between_floats<'a>(self, conversion: Conversion, from: Format, to: Format, x: Int<'a>) -> Int<'a> {
        if to.is_narrow() || !is_exact(from.into(), to.into()) {
            return self.narrow(conversion, from, to, x);
        }
        let wide = self.widen(from, to, x);
        // The code below an infinity's is the largest number's.
        if conversion.saturate {
            wide.unless((wide & to.magnitude_mask() as i64).eq(to.exponent_mask() as i64), wide - 1)
        } else {
            wide
        }
    }

    fn narrow<'a>(self, conversion: Conversion, from: Format, to: Format, x: Int<'a>) -> Int<'a> {
        let nearest = matches!(conversion.rounding, Rounding::NearestEven | Rounding::NearestAway);
        let same_exponent = (from.exponent_bits(), from.bias()) == (to.exponent_bits(), to.bias());
        let fits_single = to.exponent_bits() < Format::F32.exponent_bits();
        let to_single = Conversion::new(from.into(), Format::F32.into());
        match from {
            Format::F16 if same_exponent => self.encode(conversion, from, to, x),
            // What is left of a double's mantissa fits a float's, and beyond a float's range nothing differs.
            Format::F64 if nearest && fits_single && self.has(to_single) => {
                let sticky = sticky_high(x);
                self.via_single(conversion, 0.like(sticky).apply(Op::Pack, sticky))
            }
            Format::F32 | Format::F64 => {
                self.redirected(conversion, x).unwrap_or_else(|| self.encode(conversion, from, to, x))
            }
            _ => self.via_single(conversion, x),
        }
    }

    /// A directed rounding as the machine's nearest one, and a step back where that went the wrong way.
    fn redirected<'a>(self, conversion: Conversion, x: Int<'a>) -> Option<Int<'a>> {
        let Conversion { from, to, rounding, .. } = conversion;
        let nearest = Conversion::new(from, to);
        let directed = rounding.truncates(false) || rounding.truncates(true);
        if !directed
            || conversion != nearest.rounded(rounding)
            || self.mode.flushed_sizes != 0
            || to.bits() < 16
        {
            return None;
        }
        let code = self.natively(nearest, x)?;
        let (size, back) = (x.cast::<Real>().abs(), self.cast(to, from, code).cast::<Real>().abs());
        let outward = rounds_outward(rounding, x.cast::<Real>().is_negative());
        Some(code.unless(!outward & back.gt(size), code - 1).unless(outward & back.lt(size), code + 1))
    }
}

/// The conversion as it is. One that the machine lacks after all is for its back end to report.
fn instruction<'a>(conversion: Conversion, x: Int<'a>) -> Int<'a> {
    x.build(|b, x| b.convert(conversion, x))
}
