//! The vector operations on floats. The host computes where the mode is its own, and soft floats elsewhere.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use treepie_float::Approximation::{self, Cos, Exp2, Log2, Rcp, Rsqrt, Sin, Sqrt};
use treepie_float::Number::{self, Signed, Unsigned};
use treepie_float::{self as soft, Conversion, Format, Rounding, flush_denormal};
use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::object::Setting;

use super::division;
use super::lanes::{Float, Half, Lanes, Value};
use crate::rounding::{flush_half, narrow_to_half, sum_to_odd, widen_half};

const F16: Number = Number::Float(Format::F16);
const F32: Number = Number::Float(Format::F32);
const F64: Number = Number::Float(Format::F64);

fn quiet_bit(format: Format) -> u64 {
    1 << (format.mantissa_bits() - 1)
}

/// The greater or the lesser. A NaN loses, but under IEEE 754's rules a signalling one wins and goes quiet.
#[inline(always)]
pub fn extreme(format: Format, a: u64, b: u64, greater: bool, ieee: bool) -> u64 {
    let is_nan = |bits: u64| (bits & format.magnitude_mask()) as i64 > format.exponent_mask() as i64;
    let signals = |bits: u64| ieee & is_nan(bits) & (bits & quiet_bit(format) == 0);
    let rank = |bits: u64| {
        let magnitude = (bits & format.magnitude_mask()) as i64;
        if bits & format.sign_mask() == 0 { magnitude } else { !magnitude }
    };
    let better = if !is_nan(a) & (is_nan(b) | ((rank(a) > rank(b)) == greater)) { a } else { b };
    let signalling = if signals(a) { a } else { b };
    if signals(signalling) { signalling | quiet_bit(format) } else { better }
}

/// The bit of a class mask that a value belongs to: two kinds of NaN, then from -inf to +inf.
fn class<T: Float>(value: T) -> u32 {
    let (format, bits) = (T::FORMAT, value.bits());
    let distance_from_zero = match value.get().abs() {
        magnitude if magnitude.is_nan() => return u32::from(bits & quiet_bit(format) != 0),
        0.0 => 0,
        _ if bits & format.exponent_mask() == 0 => 1,
        magnitude => 2 + u32::from(magnitude.is_infinite()),
    };
    if bits & format.sign_mask() == 0 { 6 + distance_from_zero } else { 5 - distance_from_zero }
}

fn fraction<T: Float>(value: T) -> T {
    let below_one = T::from_bits(T::of(1.0).bits() - 1).get();
    let fraction = value.get() - value.get().floor();
    T::of(if fraction > below_one { below_one } else { fraction })
}

fn split<T: Float>(value: T) -> (T, i32) {
    let (mantissa, exponent) = libm::frexp(value.get());
    (T::of(mantissa), if value.get().is_finite() { exponent } else { 0 })
}

fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

/// The nearest half, or zero if that is denormal.
#[inline(always)]
fn normal_half(value: f32) -> f32 {
    widen_half(flush_half(narrow_to_half(value)))
}

/// Zero times anything is zero.
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

fn normalised(value: f64, least: f64, scale: f64) -> u32 {
    u32::from((value.clamp(least, 1.0) * scale).round_ties_even() as i32 as u16)
}

/// The sine of a number of turns. It is exact at the quarters, and gfx900 gives up beyond 256.
fn sine_of_turns(turns: f64, phase: f64) -> f64 {
    if turns.is_finite() && turns.abs() > 256.0 || turns == 0.0 {
        return if phase == 0.0 { turns * 0.0 } else { 1.0 };
    }
    let near = turns + phase - (turns + phase).round();
    libm::sin(TAU * if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near })
}

/// AMD's manuals promise the approximations of doubles only to 2^29 units in the last place. So the result lacks
/// those bits, or with a seed is that far off either way.
fn estimate(kind: Approximation, operand: f64, seed: Option<u64>, function: fn(f64) -> f64) -> f64 {
    const UNSURE: u64 = (1 << 29) - 1;
    let nearest = function(operand);
    if !nearest.is_normal() {
        return nearest;
    }
    let bits = nearest.abs().to_bits();
    let disturbed = seed.map(|seed| kind.disturbed(Format::F64, operand.to_bits(), seed, function));
    let moved = match disturbed.map(|disturbed| disturbed.cmp(&nearest.to_bits())) {
        Some(Ordering::Greater) => (bits + UNSURE).min(f64::MAX.to_bits()),
        Some(Ordering::Less) => bits - UNSURE,
        _ => bits & !UNSURE,
    };
    f64::from_bits(moved).copysign(nearest)
}

type Soft = fn(Format, [u64; 3], Rounding) -> u64;

const ADD: Soft = |format, [a, b, _], rounding| soft::add(format, a, b, rounding);
const SUBTRACT: Soft = |format, [a, b, _], rounding| soft::sub(format, a, b, rounding);
const SUBTRACT_REVERSED: Soft = |format, [a, b, _], rounding| soft::sub(format, b, a, rounding);
const MULTIPLY: Soft = |format, [a, b, _], rounding| soft::mul(format, a, b, rounding);
const FUSED: Soft = |format, [a, b, c], rounding| soft::fma(format, a, b, c, rounding);
/// Rounds twice, and has no denormals anywhere.
const UNFUSED: Soft = |format, operands, rounding| {
    let [a, b, c] = operands.map(|bits| flush_denormal(format, bits));
    flush_denormal(
        format,
        soft::add(format, flush_denormal(format, soft::mul(format, a, b, rounding)), c, rounding),
    )
};

impl Lanes<'_> {
    fn soft<T: Float>(&mut self, function: Soft) {
        let rounding = self.mode.rounding(T::FORMAT);
        self.three(|a: T, b: T, c: T| {
            T::from_bits(function(T::FORMAT, [a.bits(), b.bits(), c.bits()], rounding))
        });
    }

    #[inline]
    fn arithmetic<T: Float>(&mut self, function: Soft, host: impl Fn(T, T, T) -> T) {
        if self.mode.rounding(T::FORMAT) == Rounding::NearestEven {
            self.three(host)
        } else {
            self.soft::<T>(function)
        }
    }

    /// `host` must give a float that rounds to the half that `function` gives, unless that is a NaN.
    #[inline]
    fn half_arithmetic(&mut self, function: Soft, host: impl Fn(f32, f32, f32) -> f32) {
        if self.mode.rounding(Format::F16) == Rounding::NearestEven {
            self.flagged(
                #[inline(always)]
                |a: u16, b: u16, c: u16, _| {
                    let result = host(widen_half(a), widen_half(b), widen_half(c));
                    (narrow_to_half(result), result.is_nan())
                },
            );
            if self.chunks.gather(&self.results.flags) & self.exec == 0 {
                return;
            }
        }
        self.soft::<Half>(function);
    }

    fn through_double<T: Float>(&mut self, function: impl Fn(f64) -> f64) {
        self.one(|a: T| T::of(function(a.get())));
    }

    fn convert<A: Value, R: Value>(&mut self, from: Number, to: Number) {
        let conversion = match to.format() {
            Some(format) => Conversion::new(from, to).rounded(self.mode.rounding(format)),
            None => Conversion::new(from, to).saturating(),
        };
        self.one(|a: A| R::from_bits(conversion.apply(a.bits())));
    }

    fn ldexp<T: Float, E: Value + Into<i32>>(&mut self) {
        let rounding = self.mode.rounding(T::FORMAT);
        self.two(|a: T, power: E| T::from_bits(soft::ldexp(T::FORMAT, a.bits(), power.into(), rounding)));
    }

    /// Of floats, these never take or give a denormal.
    fn approximate<T: Float>(&mut self, kind: Approximation) {
        let function = match kind {
            Rcp => f64::recip,
            Sqrt => f64::sqrt,
            Rsqrt => |x: f64| x.sqrt().recip(),
            Exp2 => libm::exp2,
            Log2 => libm::log2,
            Sin => |turns| sine_of_turns(turns, 0.0),
            Cos => |turns| sine_of_turns(turns, 0.25),
        };
        let flush = |value: T| {
            if T::FORMAT == Format::F32 {
                T::from_bits(flush_denormal(T::FORMAT, value.bits()))
            } else {
                value
            }
        };
        match self.disturb {
            seed if T::FORMAT == Format::F64 => self.one(|a: f64| estimate(kind, a, seed, function)),
            Some(seed) => self.one(|a: T| T::from_bits(kind.disturbed(T::FORMAT, a.bits(), seed, function))),
            None if kind == Rcp => self.one(|a: T| flush(T::of(flush(a).get().recip()))),
            None => self.one(|a: T| flush(T::of(function(flush(a).get())))),
        }
    }

    /// The greatest or least of the first `count` sources.
    fn extreme<T: Float>(&mut self, greater: bool, count: usize) {
        let ieee = self.mode.get(Setting::Ieee) == 1;
        let pick = move |a: T, b: T| T::from_bits(extreme(T::FORMAT, a.bits(), b.bits(), greater, ieee));
        if count == 2 { self.two(pick) } else { self.three(|a, b, c| pick(pick(a, b), c)) }
    }

    fn median<T: Float>(&mut self) {
        let ieee = self.mode.get(Setting::Ieee) == 1;
        let pick = |a, b, greater| extreme(T::FORMAT, a, b, greater, ieee);
        self.three(|a: T, b: T, c: T| {
            let [a, b, c] = [a, b, c].map(T::bits);
            let has_nan = [a, b, c].iter().any(|&bits| T::FORMAT.is_nan(bits));
            let least = pick(a, b, false);
            T::from_bits(if has_nan {
                pick(least, c, false)
            } else {
                pick(least, pick(pick(a, b, true), c, false), true)
            })
        });
    }

    fn class<T: Float>(&mut self) {
        self.flagged(|a: T, classes: u32, _: u32, _| (0u32, classes >> class(a) & 1 != 0));
    }

    fn pack_normalised<T: Float>(&mut self, least: f64, scale: f64) {
        self.two(|a: T, b: T| normalised(a.get(), least, scale) | normalised(b.get(), least, scale) << 16);
    }
}

/// Says whether the operation is one of them.
pub fn compute(op: Op, lanes: &mut Lanes) -> bool {
    if lanes.mode.get(Setting::SaturateHalves) == 1 {
        return false;
    }
    let nearest = lanes.mode.rounding(Format::F32) == Rounding::NearestEven;
    match op {
        v_add_f32 => lanes.arithmetic(ADD, |a: f32, b, _| a + b),
        v_sub_f32 => lanes.arithmetic(SUBTRACT, |a: f32, b, _| a - b),
        v_subrev_f32 => lanes.arithmetic(SUBTRACT_REVERSED, |a: f32, b, _| b - a),
        v_mul_f32 => lanes.arithmetic(MULTIPLY, |a: f32, b, _| a * b),
        v_fma_f32 => lanes.arithmetic(FUSED, f32::mul_add),
        v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 => {
            lanes.arithmetic(UNFUSED, |a, b, c| flush(flush(flush(a) * flush(b)) + flush(c)));
        }
        v_mul_legacy_f32 => lanes.two(legacy_product),
        v_mad_legacy_f32 => {
            lanes.three(|a, b, c| flush(flush(legacy_product(flush(a), flush(b))) + flush(c)))
        }
        v_add_f64 => lanes.arithmetic(ADD, |a: f64, b, _| a + b),
        v_mul_f64 => lanes.arithmetic(MULTIPLY, |a: f64, b, _| a * b),
        v_fma_f64 => lanes.arithmetic(FUSED, f64::mul_add),
        v_add_f16 => lanes.half_arithmetic(ADD, |a, b, _| a + b),
        v_sub_f16 => lanes.half_arithmetic(SUBTRACT, |a, b, _| a - b),
        v_subrev_f16 => lanes.half_arithmetic(SUBTRACT_REVERSED, |a, b, _| b - a),
        v_mul_f16 => lanes.half_arithmetic(MULTIPLY, |a, b, _| a * b),
        v_fma_f16 | v_fma_legacy_f16 => lanes.half_arithmetic(FUSED, |a, b, c| sum_to_odd(c, a * b)),
        v_mad_f16 | v_mad_legacy_f16 | v_mac_f16 | v_madak_f16 | v_madmk_f16 => {
            lanes.half_arithmetic(
                UNFUSED,
                #[inline(always)]
                |a, b, c| normal_half(normal_half(normal_half(a) * normal_half(b)) + normal_half(c)),
            );
        }
        v_ldexp_f16 => lanes.ldexp::<Half, i16>(),
        v_ldexp_f32 => lanes.ldexp::<f32, i32>(),
        v_ldexp_f64 => lanes.ldexp::<f64, i32>(),

        v_min_f16 | v_max_f16 => lanes.extreme::<Half>(op == v_max_f16, 2),
        v_min_f32 | v_max_f32 => lanes.extreme::<f32>(op == v_max_f32, 2),
        v_min_f64 | v_max_f64 => lanes.extreme::<f64>(op == v_max_f64, 2),
        v_min3_f16 | v_max3_f16 => lanes.extreme::<Half>(op == v_max3_f16, 3),
        v_min3_f32 | v_max3_f32 => lanes.extreme::<f32>(op == v_max3_f32, 3),
        v_med3_f16 => lanes.median::<Half>(),
        v_med3_f32 => lanes.median::<f32>(),
        v_cmp_f16 | v_cmpx_f16 => lanes.compare(Half::get),
        v_cmp_f32 | v_cmpx_f32 => lanes.compare(|a: f32| a),
        v_cmp_f64 | v_cmpx_f64 => lanes.compare(|a: f64| a),
        v_cmp_class_f16 | v_cmpx_class_f16 => lanes.class::<Half>(),
        v_cmp_class_f32 | v_cmpx_class_f32 => lanes.class::<f32>(),
        v_cmp_class_f64 | v_cmpx_class_f64 => lanes.class::<f64>(),

        v_floor_f16 => lanes.through_double::<Half>(f64::floor),
        v_floor_f32 => lanes.through_double::<f32>(f64::floor),
        v_floor_f64 => lanes.through_double::<f64>(f64::floor),
        v_ceil_f16 => lanes.through_double::<Half>(f64::ceil),
        v_ceil_f32 => lanes.through_double::<f32>(f64::ceil),
        v_ceil_f64 => lanes.through_double::<f64>(f64::ceil),
        v_trunc_f16 => lanes.through_double::<Half>(f64::trunc),
        v_trunc_f32 => lanes.through_double::<f32>(f64::trunc),
        v_trunc_f64 => lanes.through_double::<f64>(f64::trunc),
        v_rndne_f16 => lanes.through_double::<Half>(f64::round_ties_even),
        v_rndne_f32 => lanes.through_double::<f32>(f64::round_ties_even),
        v_rndne_f64 => lanes.through_double::<f64>(f64::round_ties_even),
        v_fract_f16 => lanes.one(fraction::<Half>),
        v_fract_f32 => lanes.one(fraction::<f32>),
        v_fract_f64 => lanes.one(fraction::<f64>),
        v_frexp_mant_f16 => lanes.one(|a: Half| split(a).0),
        v_frexp_mant_f32 => lanes.one(|a: f32| split(a).0),
        v_frexp_mant_f64 => lanes.one(|a: f64| split(a).0),
        v_frexp_exp_i16_f16 => lanes.one(|a: Half| split(a).1 as i16),
        v_frexp_exp_i32_f32 => lanes.one(|a: f32| split(a).1),
        v_frexp_exp_i32_f64 => lanes.one(|a: f64| split(a).1),

        v_rcp_f16 => lanes.approximate::<Half>(Rcp),
        v_rcp_f32 | v_rcp_iflag_f32 => lanes.approximate::<f32>(Rcp),
        v_rcp_f64 => lanes.approximate::<f64>(Rcp),
        v_sqrt_f16 => lanes.approximate::<Half>(Sqrt),
        v_sqrt_f32 => lanes.approximate::<f32>(Sqrt),
        v_sqrt_f64 => lanes.approximate::<f64>(Sqrt),
        v_rsq_f16 => lanes.approximate::<Half>(Rsqrt),
        v_rsq_f32 => lanes.approximate::<f32>(Rsqrt),
        v_rsq_f64 => lanes.approximate::<f64>(Rsqrt),
        v_exp_f16 => lanes.approximate::<Half>(Exp2),
        v_exp_f32 => lanes.approximate::<f32>(Exp2),
        v_log_f16 => lanes.approximate::<Half>(Log2),
        v_log_f32 => lanes.approximate::<f32>(Log2),
        v_sin_f16 => lanes.approximate::<Half>(Sin),
        v_sin_f32 => lanes.approximate::<f32>(Sin),
        v_cos_f16 => lanes.approximate::<Half>(Cos),
        v_cos_f32 => lanes.approximate::<f32>(Cos),

        v_div_scale_f32 => lanes.flagged(|a: f32, b, c, _| division::scale(a, b, c)),
        v_div_scale_f64 => lanes.flagged(|a: f64, b, c, _| division::scale(a, b, c)),
        v_div_fmas_f32 => lanes.flagged(|a: f32, b, c, flag| (division::fused_unscale(a, b, c, flag), false)),
        v_div_fmas_f64 => lanes.flagged(|a: f64, b, c, flag| (division::fused_unscale(a, b, c, flag), false)),
        v_div_fixup_f16 | v_div_fixup_legacy_f16 => lanes.three(division::fix_up::<Half>),
        v_div_fixup_f32 => lanes.three(division::fix_up::<f32>),
        v_div_fixup_f64 => lanes.three(division::fix_up::<f64>),
        v_trig_preop_f64 => lanes.two(division::angle_segment),

        v_cvt_i32_f32 => lanes.one(|a: f32| a as i32),
        v_cvt_u32_f32 => lanes.one(|a: f32| a as u32),
        v_cvt_i32_f64 => lanes.one(|a: f64| a as i32),
        v_cvt_u32_f64 => lanes.one(|a: f64| a as u32),
        v_cvt_i16_f16 => lanes.convert::<u16, u16>(F16, Signed(16)),
        v_cvt_u16_f16 => lanes.convert::<u16, u16>(F16, Unsigned(16)),
        v_cvt_flr_i32_f32 => lanes.one(|a: f32| a.floor() as i32),
        v_cvt_rpi_i32_f32 => lanes.one(|a: f32| (a.get() + 0.5).floor() as i32),
        v_cvt_f32_i32 if nearest => lanes.one(|a: i32| a as f32),
        v_cvt_f32_u32 if nearest => lanes.one(|a: u32| a as f32),
        v_cvt_f32_i32 => lanes.convert::<u32, u32>(Signed(32), F32),
        v_cvt_f32_u32 => lanes.convert::<u32, u32>(Unsigned(32), F32),
        v_cvt_f64_i32 => lanes.one(|a: i32| f64::from(a)),
        v_cvt_f64_u32 => lanes.one(|a: u32| f64::from(a)),
        v_cvt_f16_i16 => lanes.convert::<u16, u16>(Signed(16), F16),
        v_cvt_f16_u16 => lanes.convert::<u16, u16>(Unsigned(16), F16),
        v_cvt_f16_f32 if lanes.mode.rounding(Format::F16) == Rounding::NearestEven => {
            lanes.one(narrow_to_half)
        }
        v_cvt_f16_f32 => lanes.convert::<u32, u16>(F32, F16),
        v_cvt_f32_f16 => lanes.one(widen_half),
        v_cvt_f32_f64 => lanes.convert::<u64, u32>(F64, F32),
        v_cvt_f64_f32 => lanes.one(f32::get),
        v_cvt_f32_ubyte0 => lanes.one(|a: u32| f32::from(a as u8)),
        v_cvt_f32_ubyte1 => lanes.one(|a: u32| f32::from((a >> 8) as u8)),
        v_cvt_f32_ubyte2 => lanes.one(|a: u32| f32::from((a >> 16) as u8)),
        v_cvt_f32_ubyte3 => lanes.one(|a: u32| f32::from((a >> 24) as u8)),
        v_cvt_off_f32_i4 => lanes.one(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        v_cvt_pk_u8_f32 => lanes.each(|a: f32, byte: u32, word: u32, _| {
            word & !(0xff << (byte % 4 * 8)) | u32::from(a.round_ties_even() as u8) << (byte % 4 * 8)
        }),
        v_cvt_pkrtz_f16_f32 => {
            let narrow = Conversion::new(F32, F16).rounded(Rounding::TowardZero);
            lanes.two(|a: u32, b: u32| (narrow.apply(a.into()) | narrow.apply(b.into()) << 16) as u32);
        }
        v_pack_b32_f16 => lanes.two(|a: u16, b: u16| u32::from(a) | u32::from(b) << 16),
        v_cvt_norm_i16_f16 => lanes.one(|a: Half| normalised(a.get(), -1.0, i16::MAX.into())),
        v_cvt_norm_u16_f16 => lanes.one(|a: Half| normalised(a.get(), 0.0, u16::MAX.into())),
        v_cvt_pknorm_i16_f16 => lanes.pack_normalised::<Half>(-1.0, i16::MAX.into()),
        v_cvt_pknorm_u16_f16 => lanes.pack_normalised::<Half>(0.0, u16::MAX.into()),
        v_cvt_pknorm_i16_f32 => lanes.pack_normalised::<f32>(-1.0, i16::MAX.into()),
        v_cvt_pknorm_u16_f32 => lanes.pack_normalised::<f32>(0.0, u16::MAX.into()),
        _ => return false,
    }
    true
}
