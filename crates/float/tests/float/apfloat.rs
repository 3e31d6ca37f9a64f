//! Against `rustc_apfloat`, the port of LLVM's soft floats.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use treepie_float::{self as float, Conversion, Format, Number, Rounding};

const MODES: [(Rounding, Round); 5] = [
    (Rounding::NearestEven, Round::NearestTiesToEven),
    (Rounding::NearestAway, Round::NearestTiesToAway),
    (Rounding::TowardZero, Round::TowardZero),
    (Rounding::Up, Round::TowardPositive),
    (Rounding::Down, Round::TowardNegative),
];

/// Calls a generic function for each format that both crates have.
macro_rules! for_each_format {
    ($function:ident $(<$first:ty>)? ($($argument:expr),*)) => {
        $function::<$($first,)? Half>($($argument,)* Format::F16);
        $function::<$($first,)? BFloat>($($argument,)* Format::BF16);
        $function::<$($first,)? Single>($($argument,)* Format::F32);
        $function::<$($first,)? Double>($($argument,)* Format::F64);
        $function::<$($first,)? Float8E5M2>($($argument,)* Format::E5M2);
        $function::<$($first,)? Float8E4M3FN>($($argument,)* Format::E4M3FN);
    };
}

fn same(format: Format, ours: u64, theirs: impl Float) -> bool {
    u128::from(ours) == theirs.to_bits() || format.is_nan(ours) && theirs.is_nan()
}

fn between<F: FloatConvert<T>, T: Float>(from: Format, to: Format) {
    let plain = Conversion::new(from.into(), to.into());
    let (cases, mut random) = (plain.edge_cases(), fastrand::Rng::with_seed(2));
    for (rounding, round) in MODES {
        for bits in crate::share(&cases, 1000, &mut random) {
            // It ignores the sign when a directed mode lands on E4M3FN's NaN code, so ask for the mirror image.
            let value = F::from_bits(bits.into());
            let theirs: T = match value.is_negative() && to == Format::E4M3FN {
                true => -(-value).convert_r(-round, &mut false).value,
                false => value.convert_r(round, &mut false).value,
            };
            assert!(same(to, plain.rounded(rounding).apply(bits), theirs), "{plain} {rounding} of {bits:#x}");
        }
    }
}

#[test]
fn floats_convert_alike() {
    for_each_format!(between<Half>(Format::F16));
    for_each_format!(between<BFloat>(Format::BF16));
    for_each_format!(between<Single>(Format::F32));
    for_each_format!(between<Double>(Format::F64));
    for_each_format!(between<Float8E5M2>(Format::E5M2));
    for_each_format!(between<Float8E4M3FN>(Format::E4M3FN));
}

fn with_integers<F: Float>(format: Format) {
    let mut random = fastrand::Rng::with_seed(3);
    for integer in Number::all().filter(|number| number.format().is_none()) {
        let (width, signed) = (integer.bits(), matches!(integer, Number::Signed(_)));
        let (to, from) = (Conversion::new(format.into(), integer), Conversion::new(integer, format.into()));
        let (floats, integers) = (to.edge_cases(), from.edge_cases());
        for (rounding, round) in MODES {
            for bits in crate::share(&floats, 250, &mut random) {
                let value = F::from_bits(bits.into());
                let theirs = match signed {
                    true => value.to_i128_r(width as usize, round, &mut false).value as u64,
                    false => value.to_u128_r(width as usize, round, &mut false).value as u64,
                };
                let ours = to.rounded(rounding).saturating().apply(bits);
                assert_eq!(ours, theirs & float::low_bits(width), "{to} {rounding} of {bits:#x}");
            }
            for bits in crate::share(&integers, 250, &mut random) {
                let value = i128::from(bits) - (i128::from(signed && bits >> (width - 1) == 1) << width);
                let theirs = F::from_i128_r(value, round).value;
                assert!(
                    same(format, from.rounded(rounding).apply(bits), theirs),
                    "{from} {rounding} of {value}"
                );
            }
        }
    }
}

#[test]
fn integers_convert_alike() {
    for_each_format!(with_integers());
}

/// A code with an extreme or central exponent more often than not, and often few mantissa bits.
fn operand(format: Format, random: &mut fastrand::Rng) -> u64 {
    let (top, spread) = (float::low_bits(format.exponent_bits()), random.u64(..4));
    let exponent = [spread, top - spread, top / 2 + spread, top / 4, random.u64(..=top)][random.usize(..5)];
    let mantissa = [0, u64::MAX, 1 << random.u32(..64), random.u64(..), random.u64(..)][random.usize(..5)];
    let sign = if random.bool() { format.sign_mask() } else { 0 };
    sign | exponent << format.mantissa_bits() | mantissa & float::low_bits(format.mantissa_bits())
}

fn arithmetic<F: Float>(format: Format) {
    let mut random = fastrand::Rng::with_seed(4);
    for (rounding, round) in MODES.into_iter().cycle().take(20_000) {
        let [a, b, mut c] = [(); 3].map(|()| operand(format, &mut random));
        if random.bool() {
            c = float::mul(format, a, b, rounding) ^ format.sign_mask();
        }
        let [x, y, z] = [a, b, c].map(|bits| F::from_bits(bits.into()));
        let power = random.i32(-2200..2200) >> random.u32(..8);
        let results = [
            ("add", float::add(format, a, b, rounding), x.add_r(y, round).value),
            ("sub", float::sub(format, a, b, rounding), x.sub_r(y, round).value),
            ("mul", float::mul(format, a, b, rounding), x.mul_r(y, round).value),
            ("div", float::div(format, a, b, rounding), x.div_r(y, round).value),
            ("fma", float::fma(format, a, b, c, rounding), x.mul_add_r(y, z, round).value),
            ("ldexp", float::ldexp(format, a, power, rounding), x.scalbn_r(power, round)),
            ("integral", float::round_to_integral(format, a, rounding), x.round_to_integral(round).value),
        ];
        for (name, ours, theirs) in results {
            assert!(same(format, ours, theirs), "{name} {format} {rounding} of {a:#x} {b:#x} {c:#x} {power}");
        }
    }
}

#[test]
fn arithmetic_rounds_alike() {
    arithmetic::<Half>(Format::F16);
    arithmetic::<BFloat>(Format::BF16);
    arithmetic::<Single>(Format::F32);
    arithmetic::<Double>(Format::F64);
}

/// `rustc_apfloat` has no square root. The host's is the nearest, and no root is ever a tie; the sign of
/// the exact remainder then places the directed ones.
#[test]
fn square_roots_bracket_the_true_one() {
    let mut random = fastrand::Rng::with_seed(5);
    for format in [Format::F16, Format::BF16, Format::F32, Format::F64].into_iter().cycle().take(40_000) {
        let a = operand(format, &mut random);
        let x = format.to_f64(a);
        let nearest = format.from_f64(x.sqrt());
        let root = format.to_f64(nearest);
        let scale = if x < 1.0 { 2f64.powi(200) } else { 1.0 };
        let excess = (root * scale).mul_add(root * scale, -x * scale * scale);
        for rounding in Rounding::ALL {
            let expected = match rounding {
                Rounding::Up => nearest + u64::from(excess < 0.0),
                Rounding::Down | Rounding::TowardZero => nearest - u64::from(excess > 0.0),
                _ => nearest,
            };
            let ours = float::sqrt(format, a, rounding);
            assert!(ours == expected || root.is_nan() && format.is_nan(ours), "{format} {rounding} {a:#x}");
        }
    }
}
