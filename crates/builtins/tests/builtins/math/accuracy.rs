//! A quick, seeded share of the accuracy check. `judges/run accuracy` is the whole, with a better reference.

use treepie_builtins::Precision;
use treepie_ir::{Format, Type, mask};

use super::{callable, reference};

const RANDOM_ROWS: usize = 400;
/// The limit for `lgamma`, which OpenCL leaves open. Where it has zeros, below -2, errors count as at 1.
const LGAMMA_LIMIT: f64 = 16.0;
const EDGES: [f64; 11] = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 8.0, 1000.0, f64::INFINITY, f64::NAN];
const INTEGER_EDGES: [i32; 9] = [0, 1, -1, 2, -2, 3, -3, i32::MAX, i32::MIN];

/// The error in units of the last place. A wrong NaN, infinity or sign of zero is infinitely far off.
fn error(format: Format, result: f64, exact: f64, least_scale: f64) -> f64 {
    let nearest = format.to_f64(format.from_f64(exact));
    if !nearest.is_finite() || !result.is_finite() || result == 0.0 && nearest == 0.0 {
        let same = result.to_bits() == nearest.to_bits() || result.is_nan() && nearest.is_nan();
        return if same { 0.0 } else { f64::INFINITY };
    }
    let exponent = libm::ilogb(exact.abs().max(least_scale)).max(format.min_exponent());
    libm::ldexp((result - exact).abs(), format.mantissa_bits() as i32 - exponent)
}

fn edges(format: Format) -> Vec<u64> {
    let ends = [1, 1 << format.mantissa_bits(), format.largest()];
    let near_one = [format.from_f64(1.0) - 1, format.from_f64(1.0) + 1];
    let positive = EDGES.map(|edge| format.from_f64(edge)).into_iter().chain(ends).chain(near_one);
    positive.flat_map(|bits| [bits, bits | format.sign_mask()]).collect()
}

/// Rows of operands: every pair of edges, then random ones.
fn rows(format: Format, operands: &str, span: f64, random: &mut fastrand::Rng) -> Vec<[u64; 2]> {
    let seconds = match operands {
        "xy" => edges(format),
        "xn" => INTEGER_EDGES.map(|n| u64::from(n as u32)).into(),
        _ => vec![0],
    };
    let mut rows: Vec<_> = edges(format).iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect();
    let float = |random: &mut fastrand::Rng| match random.u8(..4) {
        0 => random.u64(..) & mask(format.bits()),
        _ => format.from_f64((random.f64() * 2.0 - 1.0) * span / f64::from(1 << random.u8(..10))),
    };
    rows.extend((0..RANDOM_ROWS).map(|_| {
        [float(random), if operands == "xn" { (random.i32(-99..100) as u32).into() } else { float(random) }]
    }));
    rows
}

/// The greatest error, and the operands that have it.
fn worst(
    name: &str,
    precision: Precision,
    format: Format,
    operands: &str,
    rows: &[[u64; 2]],
) -> (f64, [f64; 2]) {
    let types: Vec<Type> =
        operands.chars().map(|kind| Type::scalar(if kind == 'n' { 32 } else { format.bits() })).collect();
    let flat: Vec<u64> = rows.iter().flat_map(|row| &row[..types.len()]).copied().collect();
    let results = callable(name, precision, &types).call_rows(&flat).unwrap();
    let errors = rows.iter().zip(results.chunks(results.len() / rows.len())).map(|(&[x, y], results)| {
        let (x, y) =
            (format.to_f64(x), if operands == "xn" { f64::from(y as i32) } else { format.to_f64(y) });
        let least_scale = f64::from(name == "lgamma" && x < -2.0);
        (error(format, format.to_f64(results[0]), reference::value(name, format, x, y), least_scale), [x, y])
    });
    errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn check(format: Format, column: usize) {
    let mut random = fastrand::Rng::with_seed(format.bits().into());
    let mut failures = Vec::new();
    for line in include_str!("../../limits.txt").lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (name, operands, span) = (fields[0], fields[1], fields[5].parse().unwrap());
        let limit = fields[column].parse().unwrap_or(LGAMMA_LIMIT);
        let (error, at) =
            worst(name, Precision::Full, format, operands, &rows(format, operands, span, &mut random));
        // For doubles, the reference has an error of its own.
        if error > limit + f64::from(format == Format::F64 && limit >= 1.0) {
            failures.push(format!("{name} is off by {error} ULP at {at:?}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn halves_meet_their_limits() {
    check(Format::F16, 2);
}

#[test]
fn floats_meet_their_limits() {
    check(Format::F32, 3);
}

#[test]
fn doubles_meet_their_limits() {
    check(Format::F64, 4);
}

#[test]
fn fast_forms_are_good_to_eleven_bits_away_from_zeros() {
    let names = "exp exp2 exp10 log log2 log10 pow powr sqrt rsqrt sin cos tan asin acos atan atan2 \
        sinh cosh tanh asinh acosh atanh degrees radians";
    for name in names.split_whitespace() {
        let start = if name == "acosh" { 1.0 } else { 0.5 };
        let rows: Vec<_> =
            (1..45).map(|at| [start + f64::from(at) / 100.0, 1.7].map(|x| Format::F32.from_f64(x))).collect();
        let operands = if ["pow", "powr", "atan2"].contains(&name) { "xy" } else { "x" };
        // The hardware's sine and cosine have an absolute error.
        let limit = if ["sin", "cos", "tan"].contains(&name) { 32768.0 } else { 4096.0 };
        let (error, at) = worst(name, Precision::Fast, Format::F32, operands, &rows);
        assert!(error <= limit, "{name} is off by {error} ULP at {at:?}");
    }
}
