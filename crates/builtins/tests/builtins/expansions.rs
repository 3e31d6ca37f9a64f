//! Division, square roots, `ldexp` and rounding, against the meaning that the opcode table gives them.

use fastrand::Rng;
use treepie_ir::{Eval, Flags, FloatMode, Format, Op, Rounding, mask};

use crate::machines::{Case, DEFAULT, FLUSHING, effort, rounding};

const FLOATS: [Format; 3] = [Format::F16, Format::F32, Format::F64];

fn modes() -> impl Iterator<Item = FloatMode> {
    Rounding::ALL.map(rounding).into_iter().chain([FLUSHING, DEFAULT])
}

fn meaning(case: Case, row: &[u64]) -> u64 {
    let eval = Eval { bits: case.bits, result_bits: case.bits, mode: case.mode, attr: case.attr };
    case.op.evaluate(&eval, [row[0], case.constant.unwrap_or(row[row.len() - 1]), 0])
}

fn check<const N: usize>(
    case: Case,
    random: &mut Rng,
    count: usize,
    mut row: impl FnMut(&mut Rng) -> [u64; N],
) {
    let rows = Vec::from_iter((0..count * effort()).map(|_| row(random)));
    let format = Format::ieee(case.bits).filter(|_| case.op.is_float());
    for (row, found) in rows.iter().zip(case.run(rows.as_flattened(), random.u64(..))) {
        let expected = meaning(case, row);
        let both_nan = format.is_some_and(|format| format.is_nan(found) && format.is_nan(expected));
        assert!(found == expected || both_nan, "{case:?} of {row:#x?} gave {found:#x}, not {expected:#x}");
    }
}

/// An integer of any length, and often next to a power of two.
fn integer(bits: u32, random: &mut Rng) -> u64 {
    let near = (1u64 << random.u32(..bits)).wrapping_add_signed(random.i64(-3..=3));
    let value = [near, random.u64(..) >> random.u32(..64), random.u64(..)][random.usize(..3)];
    (if random.bool() { value } else { value.wrapping_neg() }) & mask(bits)
}

/// A dividend, often next to a multiple of the divisor.
fn dividend(divisor: u64, bits: u32, random: &mut Rng) -> u64 {
    let any = integer(bits, random);
    let near = (any - any % divisor).wrapping_add_signed(random.i64(-1..=1));
    [any, near, near.wrapping_neg()][random.usize(..3)] & mask(bits)
}

#[test]
fn integers_divide_exactly() {
    let mut random = Rng::with_seed(1);
    for op in [Op::Udiv, Op::Urem, Op::Idiv, Op::Irem] {
        for bits in [8, 16, 32, 64] {
            for mode in [DEFAULT, rounding(Rounding::TowardZero), rounding(Rounding::Up)] {
                check(Case { mode, ..Case::new(op, bits) }, &mut random, 500, |random| {
                    let divisor = integer(bits, random).max(1);
                    [dividend(divisor, bits, random), divisor]
                });
            }
            for index in 1..100 {
                let divisor = if index < 30 { index } else { integer(bits, &mut random).max(1) };
                let case = Case { constant: Some(divisor), ..Case::new(op, bits) };
                check(case, &mut random, 64, |random| [dividend(divisor, bits, random), 0]);
            }
        }
    }
}

/// A float with an extreme or central exponent more often than not, and often a plain mantissa.
fn float(format: Format, random: &mut Rng) -> u64 {
    let (top, spread) = (mask(format.exponent_bits()), random.u64(..3));
    let exponent = [spread, top - spread, top / 2 + spread, random.u64(..=top), random.u64(..=top)];
    let sign = if random.u32(..3) == 0 { format.sign_mask() } else { 0 };
    let mantissa = if random.u32(..16) == 0 { 0 } else { integer(format.mantissa_bits(), random) };
    sign | exponent[random.usize(..5)] << format.mantissa_bits() | mantissa
}

#[test]
fn exact_quotients_are_correctly_rounded() {
    let mut random = Rng::with_seed(2);
    for (format, mode) in FLOATS.into_iter().flat_map(|format| modes().map(move |mode| (format, mode))) {
        let case = Case { mode, ..Case::new(Op::Fdiv, format.bits()) };
        check(case, &mut random, 1500, |random| {
            let [a, b] = [(); 2].map(|()| float(format, random));
            // The dividend that puts the quotient nearest to the midpoint after `a`.
            let half_step = (format.to_f64(a.wrapping_add(1)) - format.to_f64(a)) / 2.0;
            let hard =
                format.from_f64(format.to_f64(a).mul_add(format.to_f64(b), half_step * format.to_f64(b)));
            [if random.bool() { a } else { hard }, b]
        });
        for divisor in [0.25, -3.0, 0.0] {
            let case = Case { constant: Some(format.from_f64(divisor)), ..case };
            check(case, &mut random, 64, |random| [float(format, random), 0]);
        }
    }
}

#[test]
fn exact_roots_are_correctly_rounded() {
    let mut random = Rng::with_seed(3);
    for (format, mode) in FLOATS.into_iter().flat_map(|format| modes().map(move |mode| (format, mode))) {
        check(Case { mode, ..Case::new(Op::Fsqrt, format.bits()) }, &mut random, 1000, |random| {
            let x = float(format, random);
            let near_square =
                treepie_float::mul(format, x, x.wrapping_add(random.u64(..2)), Rounding::NearestEven);
            [if random.bool() { x } else { near_square }]
        });
    }
}

#[test]
fn scaling_and_integral_rounding_are_exact() {
    let mut random = Rng::with_seed(4);
    for (format, mode) in FLOATS.into_iter().flat_map(|format| modes().map(move |mode| (format, mode))) {
        let reach = 3 * format.bias();
        check(Case { mode, ..Case::new(Op::Ldexp, format.bits()) }, &mut random, 500, |random| {
            let exponent = if random.bool() { random.i32(-reach..reach) as u64 } else { integer(32, random) };
            [float(format, random), exponent & mask(32)]
        });
        for op in [Op::Ffloor, Op::Fceil, Op::Ftrunc, Op::Frint] {
            check(Case { mode, ..Case::new(op, format.bits()) }, &mut random, 300, |random| {
                let quarters = (integer(format.mantissa_bits() + 3, random) as f64 - 9.0) / 4.0;
                [if random.bool() { float(format, random) } else { format.from_f64(quarters) }]
            });
        }
    }
}

#[test]
fn inexact_forms_hold_their_limits_over_the_whole_range() {
    let mut random = Rng::with_seed(5);
    let limits = [(Op::Fdiv, 16, 1.0), (Op::Fsqrt, 16, 1.0), (Op::Fdiv, 32, 2.5), (Op::Fsqrt, 32, 1.5)];
    for (op, bits, limit) in limits {
        let (format, count) = (Format::ieee(bits).unwrap(), op.info().inputs.len());
        let case = Case { flags: Flags::KEEP_SPECIALS, ..Case::new(op, bits) };
        let operands = Vec::from_iter((0..4000 * effort()).map(|_| float(format, &mut random)));
        for (row, found) in operands.chunks(count).zip(case.run(&operands, 1)) {
            let [a, b] = [row[0], row[count - 1]].map(|bits| format.to_f64(bits));
            let truth = if op == Op::Fdiv { a / b } else { a.sqrt() };
            let binade =
                (truth.abs().log2().floor() as i32).clamp(format.min_exponent(), format.max_exponent());
            let beyond = 2f64.powi(format.max_exponent() + 1);
            let error = format.to_f64(found).clamp(-beyond, beyond) - truth.clamp(-beyond, beyond);
            let units = error.abs() / 2f64.powi(binade - format.mantissa_bits() as i32);
            assert!(units <= limit || truth.is_nan() && format.is_nan(found), "{op:?} of {row:#x?}: {units}");
        }
    }
}
