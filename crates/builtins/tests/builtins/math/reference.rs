//! The functions as OpenCL defines them, in `f64` by the `libm` crate.

use std::f64::consts::PI;

use treepie_ir::Format;

fn sinpi(x: f64) -> f64 {
    let whole = x.abs().round();
    (libm::sin(PI * (x.abs() - whole)) * if whole % 2.0 == 0.0 { 1.0 } else { -1.0 } + 0.0) * x.signum()
}

fn cospi(x: f64) -> f64 {
    let within_a_turn = x.abs() % 2.0;
    if within_a_turn < 0.25 { libm::cos(PI * within_a_turn) } else { sinpi(0.5 - within_a_turn) + 0.0 }
}

fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    let root = libm::pow(x.abs(), n.recip());
    // Makes up for the rounding of the exponent.
    let lost = (-n).mul_add(n.recip(), 1.0) / n * libm::log(x.abs());
    let root = if root.is_normal() { root.mul_add(lost, root) } else { root };
    if n == 0.0 || x < 0.0 && !odd { f64::NAN } else { root * if odd { x.signum() } else { 1.0 } }
}

fn powr(x: f64, y: f64) -> f64 {
    if (libm::log(x) * y).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn nextafter(format: Format, x: f64, y: f64) -> f64 {
    match x.partial_cmp(&y) {
        None => f64::NAN,
        _ if x == y => y,
        _ if x == 0.0 => format.to_f64(1).copysign(y),
        _ => format.to_f64(format.from_f64(x).wrapping_add_signed(if (x < y) == (x > 0.0) { 1 } else { -1 })),
    }
}

fn fract(format: Format, x: f64) -> f64 {
    match x {
        _ if x.is_nan() || x == 0.0 => x,
        _ if x.is_infinite() => 0f64.copysign(x),
        _ => format.to_f64(format.from_f64(x - x.floor()).min(format.from_f64(1.0) - 1)),
    }
}

/// The operand of greater magnitude, else the greater one.
fn maxmag(x: f64, y: f64) -> f64 {
    let x_wins = x.abs().total_cmp(&y.abs()).then(x.total_cmp(&y)).is_gt();
    if y.is_nan() || x_wins && !x.is_nan() { x } else { y }
}

fn minmag(x: f64, y: f64) -> f64 {
    let x_wins = x.abs().total_cmp(&y.abs()).then(x.total_cmp(&y)).is_lt();
    if y.is_nan() || x_wins && !x.is_nan() { x } else { y }
}

/// The first result of a function. `y` is its second operand, if it has one.
pub fn value(name: &str, format: Format, x: f64, y: f64) -> f64 {
    macro_rules! from_libm {
        ($($unary:ident)*; $($binary:ident)*) => {
            match name {
                $(stringify!($unary) => return libm::$unary(x),)*
                $(stringify!($binary) => return libm::$binary(x, y),)*
                _ => {}
            }
        };
    }
    from_libm!(
        acos asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log log10 log1p log2
        rint round sin sinh sqrt tan tanh tgamma trunc;
        atan2 copysign fdim fmod hypot pow remainder
    );
    match name {
        "acosh" if x < 1.0 => f64::NAN,
        "acosh" => libm::acosh(x),
        "acospi" => libm::acos(x) / PI,
        "asinpi" => libm::asin(x) / PI,
        "atanpi" => libm::atan(x) / PI,
        "atan2pi" => libm::atan2(x, y) / PI,
        "cospi" => cospi(x),
        "degrees" => x.to_degrees(),
        "divide" => x / y,
        "exp10" => libm::pow(10.0, x),
        "fract" => fract(format, x),
        "frexp" => libm::frexp(x).0,
        "ldexp" => libm::ldexp(x, y as i32),
        "logb" if x.is_finite() && x != 0.0 => libm::ilogb(x).into(),
        "logb" => libm::log2(x.abs()),
        "maxmag" => maxmag(x, y),
        "minmag" => minmag(x, y),
        "modf" => libm::modf(x).0,
        "nextafter" => nextafter(format, x, y),
        "pown" => libm::pow(x, y),
        "powr" => powr(x, y),
        "radians" => x.to_radians(),
        "rootn" => rootn(x, y),
        "rsqrt" => libm::sqrt(x).recip(),
        "sign" if x.is_nan() => 0.0,
        "sign" => f64::from(x != 0.0).copysign(x),
        "sinpi" => sinpi(x),
        "tanpi" => sinpi(x) / cospi(x),
        _ => panic!("no reference for {name}"),
    }
}
