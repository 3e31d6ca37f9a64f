//! Sine, cosine and tangent. An angle is reduced to quarter turns and a rest of at most an eighth of a turn.

use std::f64::consts::FRAC_2_PI;

use treepie_ir::{Access, Address, Global, Op, Space, Type};

use super::classify::top_mantissa_bits;
use super::coefficients::{COS, HALF_PI, SIN, TWO_OVER_PI};
use super::expr::{Expr, Int, Like, Real};

/// The magnitude of an angle: `quarters * pi / 2 + rest`, of which only two bits of `quarters` count.
#[derive(Clone, Copy)]
pub(super) struct Reduced<'a> {
    quarters: Int<'a>,
    rest: Real<'a>,
}

impl<'a> Reduced<'a> {
    pub fn radians(x: Real<'a>) -> Self {
        let magnitude = x.abs();
        let (multiple, quarters) = magnitude.nearest_multiple(FRAC_2_PI);
        let parts: [f64; 3] = HALF_PI.parts(x);
        let needed = if x.is_rough() { &parts[..2] } else { &parts };
        let rest = needed.iter().fold(magnitude, |rest, part| multiple.fma(-part, rest));
        if x.is_rough() {
            return Self { quarters, rest };
        }
        // Up to here the quotient is close enough to the nearest, and three parts of pi are enough.
        let huge = magnitude.ge(2f64.powi(x.digits() - 7)) & x.is_finite();
        let (quarters, rest) = huge.branch(|| reduce_huge(magnitude), || (quarters, rest));
        Self { quarters, rest }
    }

    pub fn half_turns(x: Real<'a>) -> Self {
        let within_a_turn = (x.abs() * 0.5).trunc().fma(-2.0, x.abs());
        let (multiple, quarters) = within_a_turn.nearest_multiple(2.0);
        let (rest, [high, low]) = (within_a_turn.fma(2.0, -multiple), HALF_PI.parts(x));
        Self { quarters, rest: if x.is_rough() { rest * high } else { rest.fma(high, rest * low) } }
    }

    /// The sine and the cosine of the rest.
    fn series(self) -> (Real<'a>, Real<'a>) {
        let square = self.rest * self.rest;
        (SIN.odd_with_square(self.rest, square), COS.at(square).fma(square, 1.0))
    }

    pub fn sin(self) -> Real<'a> {
        let (sine, cosine) = self.series();
        let second_half = (self.quarters & 2) << 30;
        sine.unless((self.quarters & 1).ne(0), cosine).map_top(|top| top ^ second_half)
    }

    pub fn cos(self) -> Real<'a> {
        Self { quarters: self.quarters + 1, ..self }.sin()
    }
}

pub(super) fn sincos(x: Real) -> (Real, Real) {
    let reduced = Reduced::radians(x);
    (reduced.sin().times_sign_of(x), reduced.cos())
}

pub(super) fn tan(x: Real) -> Real {
    let reduced = Reduced::radians(x);
    let ((sine, cosine), odd) = (reduced.series(), (reduced.quarters & 1).ne(0));
    sine.unless(odd, -cosine).over(cosine.unless(odd, sine)).times_sign_of(x)
}

/// `sin(pi |x|)`. Adding zero makes each of its zeros positive, as OpenCL asks.
pub(super) fn sinpi_of_magnitude(x: Real) -> Real {
    Reduced::half_turns(x).sin() + 0.0
}

pub(super) fn cospi(x: Real) -> Real {
    Reduced::half_turns(x).cos() + 0.0
}

pub(super) fn tanpi(x: Real) -> Real {
    let (sine, cosine) = (sinpi_of_magnitude(x), cospi(x));
    sine.over(cosine).unless(cosine.eq(0.0), sine * f64::INFINITY).times_sign_of(x)
}

/// Payne and Hanek's reduction: multiplies the significand by those bits of `2 / pi` that reach the product's
/// lowest two integer bits and two words of its fraction.
fn reduce_huge(x: Real) -> (Int, Real) {
    let (format, width, digits) = (x.format(), i64::from(x.width()), i64::from(x.digits()));
    let significand = (x.bits() & ((1 << (digits - 1)) - 1)) | 1 << (digits - 1);
    // The last bit of the significand times the first of the window is worth 2.
    let point = i64::from(u64::BITS);
    let position = (x.top() >> top_mantissa_bits(x)) + (point - 2 - i64::from(format.bias()) - (digits - 1));
    let [first, second, third] = two_over_pi(x, position);
    let high_of = |word| significand.apply(Op::UmulHigh, word);
    let low = significand * second + high_of(third);
    let carry = 0.like(low).unless(low.unsigned_lt(high_of(third)), 1);
    // From here on both words are signed, so that each is the nearest multiple of its unit.
    let high = significand * first + high_of(second) + carry + low.unsigned_shr(width - 1);
    let fraction = (high << 2) >> 2;
    let quarters = (high - fraction).unsigned_shr(width - 2).zero_extended(32);

    // The fraction has more bits than a float, so its last ones go with the low word.
    let last = (fraction << digits) >> digits;
    let head = (fraction - last).to_real(format);
    let tail = low.to_real(format).fma(0.5f64.powi(width as i32), last.to_real(format));
    let [unit, unit_low] = HALF_PI.parts(x).map(|part| part * 0.5f64.powi(width as i32 - 2));
    (quarters, head.fma(unit, head.fma(unit_low, tail * unit)))
}

/// Three words as wide as `x` from the bits of `2 / pi`, starting at bit `position` of the table.
fn two_over_pi<'a>(x: Real<'a>, position: Int<'a>) -> [Int<'a>; 3] {
    const WORDS_READ: u32 = 4;
    let (width, bytes) = (x.width(), x.width() / 8);
    let table = x.site().table(width, || {
        let count = (x.format().max_exponent() + 62 - (x.digits() - 1)) as u32 / width + WORDS_READ;
        let highest_first: Vec<u8> = TWO_OVER_PI.iter().flat_map(|word| word.to_be_bytes()).collect();
        let words = highest_first.chunks(bytes as usize).take(count as usize);
        let data = words.flat_map(|word| word.iter().rev().copied()).collect();
        let name = format!("treepie.two_over_pi.b{width}");
        Global { name, space: Space::Constant, size: count * bytes, align: bytes, data, pointers: Vec::new() }
    });
    let offset = ((position >> i64::from(width.ilog2())) << i64::from(bytes.ilog2())).value();
    let words = x.site().build(|b| {
        let at = Address { base: b.global_address(table, Space::Constant), offset };
        let words = b.load(Type::vector(width, WORDS_READ), at, Access::new(Space::Constant, bytes));
        b.components(words)
    });
    // Shifts are modulo the width. Shifting right in two steps allows a distance of the whole width.
    let word = |at: usize| Int::new(x.site(), words[at]);
    std::array::from_fn(|at| (word(at) << position) | word(at + 1).unsigned_shr(1).unsigned_shr(!position))
}
