//! The steps of a correctly rounded division, and the table behind the reduction of large angles.

use treepie_float::{self as soft, Format, Rounding};

use super::lanes::Float;

/// The first 1216 bits of 2/pi after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// The exponent field.
fn exponent<T: Float>(value: T) -> i32 {
    ((value.bits() & T::FORMAT.exponent_mask()) >> T::FORMAT.mantissa_bits()) as i32
}

/// The power of two by which operands are scaled, the gap between exponents at which a quotient is
/// near the top of the range, and the exponent of a numerator that is near the bottom.
fn thresholds(format: Format) -> (i32, i32, i32) {
    if format == Format::F32 { (64, 96, 23) } else { (128, 768, 53) }
}

fn scaled<T: Float>(value: T, power: i32, rounding: Rounding) -> T {
    T::from_bits(soft::ldexp(T::FORMAT, value.bits(), power, rounding))
}

/// `operand` is the denominator or the numerator. The flag says that only one of the two is scaled.
pub fn scale<T: Float>(operand: T, denominator: T, numerator: T) -> (T, bool) {
    let (power, large_gap, tiny) = thresholds(T::FORMAT);
    let (own, below, above) = (operand.get(), denominator.get(), numerator.get());
    let is_denormal = |value: f64| value.abs() < 2f64.powi(T::FORMAT.min_exponent());
    let by = |applies: bool, power: i32| {
        if applies { scaled(operand, power, Rounding::NearestEven) } else { operand }
    };
    match (is_denormal(below.recip()), is_denormal(above / below)) {
        _ if below == 0.0 || above == 0.0 => (T::of(f64::NAN), false),
        _ if exponent(numerator) - exponent(denominator) >= large_gap => (by(own == below, power), true),
        _ if is_denormal(below) => (by(true, power), false),
        (true, true) => (by(own == below, -power), true),
        (true, false) => (by(true, -power), false),
        (false, true) => (by(own == above, power), true),
        (false, false) => (by(exponent(numerator) <= tiny, power), false),
    }
}

/// The last fused step, which undoes the scaling before it rounds.
pub fn fused_unscale<T: Float>(a: T, b: T, quotient: T, unscale: bool) -> T {
    let (power, ..) = thresholds(T::FORMAT);
    let fused = |rounding| T::from_bits(soft::fma(T::FORMAT, a.bits(), b.bits(), quotient.bits(), rounding));
    let power = if !unscale {
        0
    } else if exponent(quotient) > T::FORMAT.bias() {
        power
    } else {
        -power
    };
    let truncated = fused(Rounding::TowardZero);
    if power >= 0
        || exponent(truncated) + power > 0
        || fused(Rounding::Up).get() == fused(Rounding::Down).get()
    {
        return scaled(fused(Rounding::NearestEven), power, Rounding::NearestEven);
    }
    // The exact value lies just beyond the truncated one, so what looks like a tie is none.
    scaled(truncated, power, Rounding::NearestAway)
}

/// Replaces the quotient where the operands are special.
pub fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let (format, below, above) = (T::FORMAT, denominator.get(), numerator.get());
    let quiet = |nan: T| T::from_bits(nan.bits() | 1 << (format.mantissa_bits() - 1));
    let vanishes =
        exponent(numerator) - exponent(denominator) < -format.bias() - format.mantissa_bits() as i32;
    let magnitude = match quotient.get().abs() {
        _ if above.is_nan() => return quiet(numerator),
        _ if below.is_nan() => return quiet(denominator),
        _ if (below == 0.0 && above == 0.0) || (below.is_infinite() && above.is_infinite()) => {
            return T::of(-f64::NAN);
        }
        _ if below == 0.0 || above.is_infinite() => f64::INFINITY,
        _ if below.is_infinite() || above == 0.0 || (vanishes && format != Format::F16) => 0.0,
        value if value.is_nan() => f64::INFINITY,
        value => value,
    };
    T::of(magnitude.copysign(below.signum() * above.signum()))
}

/// The `segment`-th 53 bits of 2/pi among those that matter for an angle of this size.
pub fn angle_segment(angle: f64, segment: u32) -> f64 {
    const BITS: i32 = 53;
    const FIRST_LARGE: i32 = 1077;
    const FIRST_HUGE: i32 = 1968;
    let skipped = (segment % 32) as i32 * BITS + (exponent(angle) - FIRST_LARGE).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let digits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - BITS);
    scaled(
        digits as f64,
        -BITS - skipped + if exponent(angle) >= FIRST_HUGE { 128 } else { 0 },
        Rounding::TowardZero,
    )
}
