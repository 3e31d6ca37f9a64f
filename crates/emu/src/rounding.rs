//! The roundings of `treepie_float` that the host has no instruction for, in forms that it can vectorise.

use treepie_float::Format;

const HALF_SIGN: u16 = Format::F16.sign_mask() as u16;
const HALF_EXPONENT: u16 = Format::F16.exponent_mask() as u16;
/// The mantissa bits that `f` has and `hf` has not.
const EXTRA_BITS: u32 = Format::F32.mantissa_bits() - Format::F16.mantissa_bits();
/// The difference of the two biases, in the place of the exponent of `f`.
const REBIAS: u32 = ((Format::F32.bias() - Format::F16.bias()) as u32) << Format::F32.mantissa_bits();
const QUIET_NAN: u32 = 0x7fc0_0000;
/// The last place of floats from here to 1 is the least `hf`, so adding it rounds to a denormal `hf`.
const DENORMAL_GRID: f32 = 0.5;

#[inline(always)]
pub fn widen_half(half: u16) -> f32 {
    let magnitude = u32::from(half & !HALF_SIGN);
    let widened = if magnitude > HALF_EXPONENT.into() {
        magnitude << EXTRA_BITS | QUIET_NAN
    } else if magnitude == HALF_EXPONENT.into() {
        f32::INFINITY.to_bits()
    } else if magnitude & u32::from(HALF_EXPONENT) == 0 {
        (f32::from_bits(DENORMAL_GRID.to_bits() + magnitude) - DENORMAL_GRID).to_bits()
    } else {
        (magnitude << EXTRA_BITS) + REBIAS
    };
    f32::from_bits(u32::from(half & HALF_SIGN) << 16 | widened)
}

#[inline(always)]
pub fn narrow_to_half(float: f32) -> u16 {
    let magnitude = float.abs().to_bits();
    let narrowed = if float.is_nan() {
        (magnitude | QUIET_NAN) >> EXTRA_BITS & u32::from(!HALF_SIGN)
    } else if magnitude < REBIAS + (1 << Format::F32.mantissa_bits()) {
        (float.abs() + DENORMAL_GRID).to_bits().wrapping_sub(DENORMAL_GRID.to_bits())
    } else {
        let just_under_half = (1 << (EXTRA_BITS - 1)) - 1;
        let rounded =
            magnitude.wrapping_sub(REBIAS).wrapping_add(just_under_half + (magnitude >> EXTRA_BITS & 1));
        (rounded >> EXTRA_BITS).min(HALF_EXPONENT.into())
    };
    (float.to_bits() >> 16) as u16 & HALF_SIGN | narrowed as u16
}

#[inline(always)]
pub fn flush_half(half: u16) -> u16 {
    if half & HALF_EXPONENT == 0 { half & HALF_SIGN } else { half }
}

/// The rounded sum, and exactly what rounding has dropped from it.
macro_rules! two_sum {
    ($a:ident, $b:ident) => {{
        let sum = $a + $b;
        let part = sum - $a;
        (sum, ($a - (sum - part)) + ($b - part))
    }};
}

/// `a + b`, its last bit set if it is inexact, so that it rounds to `hf` as the true sum would.
#[inline(always)]
pub fn sum_to_odd(a: f32, b: f32) -> f32 {
    let (sum, error) = two_sum!(a, b);
    let overshot = (error < 0.0) != (sum < 0.0);
    if error.abs() > 0.0 { f32::from_bits(sum.to_bits().wrapping_sub(overshot.into()) | 1) } else { sum }
}

/// `a + b`, rounded toward zero.
#[cfg(feature = "xe")]
#[inline(always)]
pub fn truncated_sum(a: f64, b: f64) -> f32 {
    let (sum, error) = two_sum!(a, b);
    let nearest = sum as f32;
    let excess = (f64::from(nearest) - sum) - error;
    let overshot = if sum < 0.0 { excess < 0.0 } else { excess > 0.0 };
    f32::from_bits(nearest.to_bits().wrapping_sub(overshot.into()))
}

#[cfg(test)]
mod tests {
    use treepie_float::Conversion;

    use super::*;

    #[test]
    fn halves_convert_as_the_float_crate_does() {
        let convert =
            |from: Format, to: Format, bits: u32| Conversion::new(from.into(), to.into()).apply(bits.into());
        for half in 0..=u16::MAX {
            let wide = widen_half(half).to_bits();
            assert_eq!(u64::from(wide), convert(Format::F16, Format::F32, half.into()), "{half:#x}");
            for near in [0, 0xfff, 0x1000, 0x1001, 0x3000].map(|step| wide.wrapping_add(step)) {
                let narrowed = narrow_to_half(f32::from_bits(near));
                assert_eq!(u64::from(narrowed), convert(Format::F32, Format::F16, near), "{near:#x}");
            }
        }
    }
}
