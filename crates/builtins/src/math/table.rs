//! The table of builtins. A row gives the names, the operands, how it is built, and the formula.
//!
//! The first name is OpenCL.std's where that has the function, and those after it are other spellings, from
//! OpenCL.std or GLSL.std.450. A formula after `fast` replaces the first at [`Precision::Fast`].

use std::f64::consts::{LN_10, PI};

use treepie_ir::{Format, Op, Value};

use super::circular::{self, Reduced};
use super::expr::{Expr, Int, Like, Real, Site};
use super::inverse::{self, Unit};
use super::library::Precision;
use super::log::{self, BINARY, DECIMAL, NATURAL};
use super::operand::{Count, Fixed, Kind, Matrix, Operand, Outputs, Results, Vector, Whole};
use super::{classify, common, exp, geometric, hyperbolic, integer, packing, power, remainder, special};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Traits: u8 {
        /// The formula survives rewriting, so it takes the caller's float flags. Others are built strictly.
        const LOOSE = 1;
        /// Halves are computed as floats.
        const WIDENED = 2;
        /// At 32 and 64 bits the body is a function, built once for the module.
        const SHARED = 4;
        /// The formula has a cheaper branch for `Tier::Fast`.
        const TIERED = 8;
        const LARGE = Self::WIDENED.bits() | Self::SHARED.bits();
    }
}

pub(super) type Formula = for<'a> fn(&'a Site<'a>, &[Value]) -> Outputs;

pub(super) struct Row {
    pub name: &'static str,
    pub operands: &'static [Kind],
    pub traits: Traits,
    pub formula: Formula,
    pub fast: Option<Formula>,
}

macro_rules! builtins {
    ($(
        $(#[$doc:meta])*
        $builtin:ident $name:literal $($alias:literal)* ($($operands:tt)*) $([$($traits:ident)*])?
        = $formula:expr $(, fast $fast:expr)?;
    )*) => {
        /// A function of OpenCL.std or GLSL.std.450, or an instruction of SPIR-V that is best written as one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($(#[$doc])* $builtin,)*
        }

        impl Builtin {
            pub const ALL: &[Self] = &[$(Self::$builtin),*];

            /// The builtin of this name in OpenCL.std (`s_add_sat`) or GLSL.std.450 (`InverseSqrt`).
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name $(| $alias)* => Some(Self::$builtin),)*
                    _ => None,
                }
            }
        }

        static TABLE: &[Row] = &[$(builtins!(@row $name ($($operands)*) [$($($traits)*)?] $formula $(, $fast)?)),*];
    };
    (@row $name:literal $operands:tt [$($traits:ident)*] $formula:expr $(, $fast:expr)?) => {
        Row {
            name: $name,
            operands: builtins!(@kinds $operands),
            traits: Traits::empty()$(.union(Traits::$traits))*,
            formula: builtins!(@formula $operands $formula),
            fast: builtins!(@fast $operands $($fast)?),
        }
    };
    (@kinds ($($operand:ident: $kind:ty),*)) => { &[$(<$kind>::KIND),*] };
    (@fast $operands:tt) => { None };
    (@fast $operands:tt $fast:expr) => { Some(builtins!(@formula $operands $fast)) };
    (@formula ($($operand:ident: $kind:ty),*) $formula:expr) => {
        |site, mut operands| {
            $(let $operand = <$kind>::take(site, &mut operands);)*
            $formula.outputs()
        }
    };
}

impl Builtin {
    pub(super) fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Like [`Self::from_name`], and also reads OpenCL's prefixes `native_`, `fast_` and `half_`. Where the name
    /// does not decide the precision, it is `default`.
    pub fn resolve(name: &str, default: Precision) -> Option<(Self, Precision)> {
        let (name, precision) = match name.split_once('_') {
            Some(("native" | "fast", rest)) => (rest, Precision::Fast),
            Some(("half", rest @ ("exp" | "exp2" | "exp10" | "recip" | "rsqrt" | "sqrt"))) => {
                (rest, Precision::Fast)
            }
            // The others ask for 11 bits over a range where the hardware's functions do not give them.
            Some(("half", rest)) => (rest, default),
            _ => (name, default),
        };
        Some((Self::from_name(name)?, precision))
    }
}

builtins! {
    // Arithmetic and rounding.
    Fabs "fabs" "FAbs" (x: Real) [LOOSE] = x.abs();
    Copysign "copysign" (x: Real, y: Real) = x.copysign(y);
    Floor "floor" "Floor" (x: Real) [LOOSE] = x.floor();
    Ceil "ceil" "Ceil" (x: Real) [LOOSE] = x.unary(Op::Fceil);
    Trunc "trunc" "Trunc" (x: Real) [LOOSE] = x.trunc();
    /// GLSL's `Round` may break ties either way.
    Rint "rint" "RoundEven" "Round" (x: Real) [LOOSE] = x.rint();
    Round "round" (x: Real) = common::round(x);
    Fma "fma" (x: Real, y: Real, z: Real) = x.fma(y, z);
    Mad "mad" "Fma" (x: Real, y: Real, z: Real) [LOOSE] = x.fma(y, z);
    Divide "divide" (x: Real, y: Real) [LOOSE] = x / y, fast x * y.unary(Op::NativeRcp);
    Recip "recip" (x: Real) [LOOSE] = 1.0 / x, fast x.unary(Op::NativeRcp);
    Fdim "fdim" (x: Real, y: Real) = (x - y).unless(y.ge(x), 0.0);
    /// Gives the fraction, then the floor.
    Fract "fract" (x: Real) = common::fract(x);
    /// GLSL's `fract`, which gives no floor and may round up to 1.
    Fraction "Fract" (x: Real) [LOOSE] = x - x.floor();
    /// Gives the fraction, then the integer part.
    Modf "modf" "Modf" "ModfStruct" (x: Real) = ((x - x.trunc()).unless(x.is_infinite(), 0.0).copysign(x), x.trunc());
    Fmod "fmod" (x: Real, y: Real) [LARGE] = remainder::fmod(x, y);
    /// The remainder with the sign of `y`: SPIR-V's `OpFMod`.
    FloorMod "FMod" (x: Real, y: Real) [LARGE] = remainder::floor_mod(x, y), fast (-y).fma((x / y).floor(), x);
    Remainder "remainder" (x: Real, y: Real) [LARGE] = remainder::remquo(x, y).0;
    /// Gives the remainder, then the quotient's low bits in 32 bits.
    Remquo "remquo" (x: Real, y: Real) [LARGE] = remainder::remquo(x, y);

    // Exponentials, logarithms and powers.
    Exp "exp" "Exp" (x: Real) [LARGE] = exp::exp(x), fast exp::native(x, 1.0);
    Exp2 "exp2" "Exp2" (x: Real) [LARGE] = exp::exp2(x), fast x.unary(Op::NativeExp2);
    Exp10 "exp10" (x: Real) [LARGE] = exp::exp10(x), fast exp::native(x, LN_10);
    Expm1 "expm1" (x: Real) [LARGE] = exp::expm1(x);
    Log "log" "Log" (x: Real) [LARGE] = log::log(x, NATURAL), fast log::native(x, NATURAL);
    Log2 "log2" "Log2" (x: Real) [LARGE] = log::log(x, BINARY), fast log::native(x, BINARY);
    Log10 "log10" (x: Real) [LARGE] = log::log(x, DECIMAL), fast log::native(x, DECIMAL);
    Log1p "log1p" (x: Real) [LARGE] = log::log1p(x);
    Pow "pow" (x: Real, y: Real) [LARGE TIERED] = power::pow(x, y);
    Powr "powr" "Pow" (x: Real, y: Real) [LARGE] = power::plain(x, y), fast power::plain(x, y);
    Pown "pown" (x: Real, n: Count) [LARGE TIERED] = power::pown(x, n.0);
    Rootn "rootn" (x: Real, n: Count) [LARGE] = power::rootn(x, n.0);
    Sqrt "sqrt" "Sqrt" (x: Real) [WIDENED LOOSE] = power::sqrt(x), fast power::sqrt(x);
    Rsqrt "rsqrt" "InverseSqrt" (x: Real) [LARGE] = power::rsqrt(x), fast power::rsqrt(x);
    Cbrt "cbrt" (x: Real) [LARGE] = power::cbrt(x);
    Hypot "hypot" (x: Real, y: Real) [LARGE] = geometric::hypot(x, y);

    // Circular functions.
    Sin "sin" "Sin" (x: Real) [LARGE] = Reduced::radians(x).sin().times_sign_of(x), fast x.unary(Op::NativeSin);
    Cos "cos" "Cos" (x: Real) [LARGE] = Reduced::radians(x).cos(), fast x.unary(Op::NativeCos);
    /// Gives the sine, then the cosine.
    Sincos "sincos" (x: Real) [LARGE] = circular::sincos(x), fast (x.unary(Op::NativeSin), x.unary(Op::NativeCos));
    Tan "tan" "Tan" (x: Real) [LARGE] = circular::tan(x), fast x.unary(Op::NativeSin).over(x.unary(Op::NativeCos));
    Sinpi "sinpi" (x: Real) [LARGE] = circular::sinpi_of_magnitude(x).times_sign_of(x);
    Cospi "cospi" (x: Real) [LARGE] = circular::cospi(x);
    Tanpi "tanpi" (x: Real) [LARGE] = circular::tanpi(x);
    Asin "asin" "Asin" (x: Real) [LARGE TIERED] = inverse::asin(x, Unit::Radians);
    Acos "acos" "Acos" (x: Real) [LARGE TIERED] = inverse::acos(x, Unit::Radians);
    Atan "atan" "Atan" (x: Real) [LARGE TIERED] = inverse::atan(x, Unit::Radians);
    Atan2 "atan2" "Atan2" (y: Real, x: Real) [LARGE TIERED] = inverse::atan2(y, x, Unit::Radians);
    Asinpi "asinpi" (x: Real) [LARGE] = inverse::asin(x, Unit::HalfTurns);
    Acospi "acospi" (x: Real) [LARGE] = inverse::acos(x, Unit::HalfTurns);
    Atanpi "atanpi" (x: Real) [LARGE] = inverse::atan(x, Unit::HalfTurns);
    Atan2pi "atan2pi" (y: Real, x: Real) [LARGE] = inverse::atan2(y, x, Unit::HalfTurns);

    // Hyperbolic functions. Halves get the full form at either precision.
    Sinh "sinh" "Sinh" (x: Real) [LARGE TIERED] = hyperbolic::sinh(x);
    Cosh "cosh" "Cosh" (x: Real) [LARGE TIERED] = hyperbolic::cosh(x);
    Tanh "tanh" "Tanh" (x: Real) [LARGE TIERED] = hyperbolic::tanh(x);
    Asinh "asinh" "Asinh" (x: Real) [LARGE TIERED] = hyperbolic::asinh(x);
    Acosh "acosh" "Acosh" (x: Real) [LARGE TIERED] = hyperbolic::acosh(x);
    Atanh "atanh" "Atanh" (x: Real) [LARGE TIERED] = hyperbolic::atanh(x);

    // Special functions.
    Erf "erf" (x: Real) [LARGE] = special::erf(x);
    Erfc "erfc" (x: Real) [LARGE] = special::erfc(x);
    Tgamma "tgamma" (x: Real) [LARGE] = special::tgamma(x);
    Lgamma "lgamma" (x: Real) [LARGE] = special::lgamma(x).0;
    /// Gives the logarithm, then the sign in 32 bits.
    LgammaR "lgamma_r" (x: Real) [LARGE] = special::lgamma(x);

    // The parts and the class of a float.
    /// Gives the significand, then the exponent in 32 bits.
    Frexp "frexp" "Frexp" "FrexpStruct" (x: Real) [WIDENED] = classify::frexp(x);
    Ldexp "ldexp" "Ldexp" (x: Real, n: Count) [LOOSE] = x.ldexp(n.0);
    Ilogb "ilogb" (x: Real) [WIDENED] = classify::ilogb(x);
    Logb "logb" (x: Real) [WIDENED] = classify::logb(x);
    Nan "nan" (code: Real) = classify::nan(code);
    Nextafter "nextafter" (x: Real, y: Real) = classify::nextafter(x, y);
    /// Like the other tests of a float's class, it gives a boolean.
    IsNan "isnan" (x: Real) = x.is_nan();
    IsInf "isinf" (x: Real) = x.is_infinite();
    IsFinite "isfinite" (x: Real) = x.is_finite();
    IsNormal "isnormal" (x: Real) = x.is_finite() & x.abs().ge(classify::least_normal(x));
    SignBit "signbit" (x: Real) = x.is_negative();

    // Common functions.
    Fmin "fmin" "fmin_common" "FMin" "NMin" (x: Real, y: Real) [LOOSE] = x.min(y);
    Fmax "fmax" "fmax_common" "FMax" "NMax" (x: Real, y: Real) [LOOSE] = x.max(y);
    Fclamp "fclamp" "FClamp" "NClamp" (x: Real, least: Real, greatest: Real) [LOOSE] = x.clamp(least, greatest);
    Minmag "minmag" (x: Real, y: Real) = x.min(y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y);
    Maxmag "maxmag" (x: Real, y: Real) = x.max(y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y);
    Degrees "degrees" "Degrees" (x: Real) [WIDENED] = x * (180.0 / PI), fast x * (180.0 / PI);
    Radians "radians" "Radians" (x: Real) [WIDENED] = x * (PI / 180.0), fast x * (PI / 180.0);
    Mix "mix" (x: Real, y: Real, a: Real) [LOOSE] = (y - x).fma(a, x);
    /// GLSL's `mix`, which is exact at both ends.
    Blend "FMix" (x: Real, y: Real, a: Real) [LOOSE] = y.fma(a, (-x).fma(a, x));
    Step "step" "Step" (edge: Real, x: Real) [LOOSE] = 1.0.like(x).unless(x.lt(edge), 0.0);
    Smoothstep "smoothstep" "SmoothStep" (from: Real, to: Real, x: Real) [LOOSE] = common::smoothstep(from, to, x);
    Sign "sign" "FSign" (x: Real) = common::sign(x);

    // Geometry.
    Dot "dot" (x: Vector, y: Vector) [LOOSE] = geometric::dot(&x, &y);
    Length "length" "Length" (x: Vector) [WIDENED] = geometric::length(&x), fast geometric::length(&x);
    Distance "distance" "Distance" (x: Vector, y: Vector) [WIDENED]
        = geometric::length(&geometric::difference(&x, &y)), fast geometric::length(&geometric::difference(&x, &y));
    Normalize "normalize" "Normalize" (x: Vector) [WIDENED]
        = geometric::normalize(&x), fast geometric::fast_normalize(&x);
    Cross "cross" "Cross" (x: Vector, y: Vector) [LOOSE] = geometric::cross(&x, &y);
    FaceForward "FaceForward" (normal: Vector, incident: Vector, reference: Vector) [LOOSE]
        = geometric::face_forward(&normal, &incident, &reference);
    Reflect "Reflect" (incident: Vector, normal: Vector) [LOOSE] = geometric::reflect(&incident, &normal);
    Refract "Refract" (incident: Vector, normal: Vector, ratio: Whole) [LOOSE]
        = geometric::refract(&incident, &normal, &ratio);
    Determinant "Determinant" (matrix: Matrix) [LOOSE] = geometric::determinant(&matrix);
    Inverse "MatrixInverse" (matrix: Matrix) [LOOSE] = geometric::inverse(&matrix);

    // Packing.
    PackSnorm4x8 "PackSnorm4x8" (x: Fixed<Real, 32, 4>) = packing::pack_normalised(x.0, true);
    PackUnorm4x8 "PackUnorm4x8" (x: Fixed<Real, 32, 4>) = packing::pack_normalised(x.0, false);
    PackSnorm2x16 "PackSnorm2x16" (x: Fixed<Real, 32, 2>) = packing::pack_normalised(x.0, true);
    PackUnorm2x16 "PackUnorm2x16" (x: Fixed<Real, 32, 2>) = packing::pack_normalised(x.0, false);
    PackHalf2x16 "PackHalf2x16" (x: Fixed<Real, 32, 2>) = packing::pack(&x.0.map(|x| x.to(Format::F16).bits()));
    PackDouble2x32 "PackDouble2x32" (x: Fixed<Int, 32, 2>) = packing::pack(&x.0);
    UnpackSnorm4x8 "UnpackSnorm4x8" (x: Fixed<Int, 32, 1>) = packing::unpack_normalised(x.0[0], 8, true);
    UnpackUnorm4x8 "UnpackUnorm4x8" (x: Fixed<Int, 32, 1>) = packing::unpack_normalised(x.0[0], 8, false);
    UnpackSnorm2x16 "UnpackSnorm2x16" (x: Fixed<Int, 32, 1>) = packing::unpack_normalised(x.0[0], 16, true);
    UnpackUnorm2x16 "UnpackUnorm2x16" (x: Fixed<Int, 32, 1>) = packing::unpack_normalised(x.0[0], 16, false);
    UnpackHalf2x16 "UnpackHalf2x16" (x: Fixed<Int, 32, 1>) = packing::unpack_halves(x.0[0]);
    UnpackDouble2x32 "UnpackDouble2x32" (x: Fixed<Int, 64, 1>) = packing::unpack(x.0[0], 32);

    // Integers.
    SAbs "s_abs" "SAbs" (x: Int) = x.abs();
    UAbs "u_abs" (x: Int) = x;
    SSign "SSign" (x: Int) = x.clamp(-1, 1);
    SAbsDiff "s_abs_diff" (x: Int, y: Int) = x.max(y) - x.min(y);
    UAbsDiff "u_abs_diff" (x: Int, y: Int) = x.apply(Op::Umax, y) - x.apply(Op::Umin, y);
    SAddSat "s_add_sat" (x: Int, y: Int) = x.apply(Op::IaddSat, y);
    UAddSat "u_add_sat" (x: Int, y: Int) = x.apply(Op::UaddSat, y);
    SSubSat "s_sub_sat" (x: Int, y: Int) = x.apply(Op::IsubSat, y);
    USubSat "u_sub_sat" (x: Int, y: Int) = x.apply(Op::UsubSat, y);
    SHadd "s_hadd" (x: Int, y: Int) = (x & y) + ((x ^ y) >> 1);
    UHadd "u_hadd" (x: Int, y: Int) = (x & y) + (x ^ y).unsigned_shr(1);
    SRhadd "s_rhadd" (x: Int, y: Int) = (x | y) - ((x ^ y) >> 1);
    URhadd "u_rhadd" (x: Int, y: Int) = (x | y) - (x ^ y).unsigned_shr(1);
    SMin "s_min" "SMin" (x: Int, y: Int) = x.min(y);
    UMin "u_min" "UMin" (x: Int, y: Int) = x.apply(Op::Umin, y);
    SMax "s_max" "SMax" (x: Int, y: Int) = x.max(y);
    UMax "u_max" "UMax" (x: Int, y: Int) = x.apply(Op::Umax, y);
    SClamp "s_clamp" "SClamp" (x: Int, least: Int, greatest: Int) = x.clamp(least, greatest);
    UClamp "u_clamp" "UClamp" (x: Int, least: Int, greatest: Int) = x.apply(Op::Umax, least).apply(Op::Umin, greatest);
    SMulHi "s_mul_hi" (x: Int, y: Int) = x.apply(Op::ImulHigh, y);
    UMulHi "u_mul_hi" (x: Int, y: Int) = x.apply(Op::UmulHigh, y);
    SMadHi "s_mad_hi" (x: Int, y: Int, z: Int) = x.apply(Op::ImulHigh, y) + z;
    UMadHi "u_mad_hi" (x: Int, y: Int, z: Int) = x.apply(Op::UmulHigh, y) + z;
    SMadSat "s_mad_sat" (x: Int, y: Int, z: Int) = integer::signed_mad_sat(x, y, z);
    UMadSat "u_mad_sat" (x: Int, y: Int, z: Int) = integer::unsigned_mad_sat(x, y, z);
    /// The result is only defined for operands that fit in 24 bits, so a whole product serves.
    Mul24 "s_mul24" "u_mul24" (x: Int, y: Int) = x * y;
    Mad24 "s_mad24" "u_mad24" (x: Int, y: Int, z: Int) = x * y + z;
    Upsample "s_upsample" "u_upsample" (high: Int, low: Int) = (low.width() < 64).then(|| packing::pack(&[low, high]));
    Rotate "rotate" (x: Int, amount: Int) = x.apply(Op::Rotl, amount.zero_extended(32));
    Clz "clz" (x: Int) = x.unary(Op::Clz).zero_extended(x.width());
    Ctz "ctz" (x: Int) = x.unary(Op::Ctz).zero_extended(x.width());
    Popcount "popcount" (x: Int) = x.unary(Op::Popcount).zero_extended(x.width());
    FindLsb "FindILsb" (x: Int) = x.unary(Op::Ctz).zero_extended(x.width()).unless(x.eq(0), -1);
    FindUMsb "FindUMsb" (x: Int) = integer::highest_bit(x);
    FindSMsb "FindSMsb" (x: Int) = integer::highest_bit(x ^ (x >> (i64::from(x.width()) - 1)));

    // Choosing.
    Bitselect "bitselect" (x: Int, y: Int, mask: Int) = x ^ ((x ^ y) & mask);
    Select "select" (x: Whole, y: Whole, conditions: Whole) = integer::select(&x, &y, &conditions);
    Shuffle "shuffle" (x: Whole, indices: Whole) = integer::shuffle(&x, &indices);
    Shuffle2 "shuffle2" (x: Whole, y: Whole, indices: Whole) = integer::shuffle(&[x, y].concat(), &indices);
}
