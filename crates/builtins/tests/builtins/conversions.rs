//! Every expanded conversion gives the bits of `Conversion::apply`.

use treepie_ir::{Attr, Conversion, Format, Number, Op, Rounding, mask};

use crate::machines::{BARE, Case, DEFAULT, FLUSHING, RICH, effort, rounding};

fn case(conversion: Conversion) -> Case {
    let bits = conversion.from.bits().next_power_of_two().max(8);
    Case { attr: Attr::Conversion(conversion), ..Case::new(Op::Convert, bits) }
}

fn check(case: Case, conversion: Conversion, operands: &[u64]) {
    for (&operand, found) in operands.iter().zip(case.run(operands, 0)) {
        assert!(
            conversion.allows(operand, found),
            "{conversion} of {operand:#x} gave {found:#x} in\n{}",
            case.function()
        );
    }
}

/// Tests a share of the edge cases of each conversion from `sources`. One pass takes a random machine and float
/// mode for each; with more effort, it takes every one.
fn sweep(sources: impl Iterator<Item = Number>) {
    let mut random = fastrand::Rng::with_seed(1);
    let modes = [DEFAULT, FLUSHING, rounding(Rounding::TowardZero), rounding(Rounding::Down)];
    let settings = Vec::from_iter(modes.into_iter().flat_map(|mode| [(BARE, mode), (RICH, mode)]));
    for from in sources {
        for to in Number::all().chain(ODD_INTEGERS) {
            let cases = Conversion::new(from, to).edge_cases();
            let specials =
                from.format().map(|from| [0.0, -0.0, f64::INFINITY, f64::NAN].map(|x| from.from_f64(x)));
            for conversion in Conversion::modes(from, to) {
                let pick = if random.bool() { random.usize(..2) } else { random.usize(..settings.len()) };
                for &(machine, mode) in if effort() == 1 { &settings[pick..=pick] } else { &settings } {
                    let case = Case { machine, mode, ..case(conversion) };
                    let stride = (cases.len() / (50 * effort())) | 1;
                    let share = cases.iter().copied().skip(random.usize(..stride)).step_by(stride);
                    let junk = mask(case.bits) & !mask(from.bits());
                    let with_junk = |operand| operand | random.u64(..) & junk;
                    let operands = Vec::from_iter(share.chain(specials.into_iter().flatten()).map(with_junk));
                    check(case, conversion, &operands);
                }
            }
        }
    }
}

const ODD_INTEGERS: [Number; 3] = [Number::Signed(4), Number::Unsigned(24), Number::Signed(40)];

#[test]
fn from_wide_floats() {
    sweep(Format::ALL.into_iter().filter(|format| !format.is_narrow()).map(Number::Float));
}

#[test]
fn from_narrow_floats() {
    sweep(Format::ALL.into_iter().filter(|format| format.is_narrow()).map(Number::Float));
}

#[test]
fn from_integers() {
    sweep(Number::all().chain(ODD_INTEGERS).filter(|number| number.format().is_none()));
}

#[test]
fn the_common_conversions_stay_short() {
    let limits =
        [("f32.e5m2", 14), ("f32.e4m3fn", 11), ("f32.e2m1fn.rtz", 9), ("e5m2.f32", 3), ("e2m1fn.f32", 5)];
    for (text, limit) in limits {
        let function = case(text.parse().unwrap()).function();
        assert!(function.insts().filter(|&inst| function[inst].op.is_alu()).count() <= limit, "{function}");
    }
}
