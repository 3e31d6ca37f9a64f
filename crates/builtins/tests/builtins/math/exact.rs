//! Builtins whose results are known exactly.

use treepie_builtins::{Builtin, Library, Precision};
use treepie_ir::{Builder, Format, Module, Op, Type, mask, sign_extend};

use super::callable;

/// The integer builtins, on the values of their operands.
fn integer_reference(name: &str, bits: u32, [x, y, z]: [i128; 3], clamp: impl Fn(i128) -> i128) -> i128 {
    // Only an unsigned 64-bit product can overflow.
    let high =
        if x.checked_mul(y).is_some() { (x * y) >> bits } else { ((x as u128 * y as u128) >> bits) as i128 };
    match name {
        "abs" => x.abs(),
        "abs_diff" => (x - y).abs(),
        "add_sat" => clamp(x + y),
        "sub_sat" => clamp(x - y),
        "hadd" => (x + y) >> 1,
        "rhadd" => (x + y + 1) >> 1,
        "mul_hi" => high,
        "mad_hi" => high + z,
        "mad_sat" => clamp(x.saturating_mul(y).saturating_add(z)),
        "clamp" => x.max(y).min(z),
        _ => panic!("no reference for {name}"),
    }
}

#[test]
fn integer_builtins_agree_with_wide_arithmetic() {
    let functions =
        [(1, "abs"), (2, "abs_diff add_sat sub_sat hadd rhadd mul_hi"), (3, "mad_hi mad_sat clamp")];
    let functions =
        functions.iter().flat_map(|&(count, names)| names.split(' ').map(move |name| (name, count)));
    for ((name, count), bits) in functions.flat_map(|function| [8, 16, 32, 64].map(|bits| (function, bits))) {
        let top = mask(bits);
        let edges = [0, 1, 3, top >> (bits / 2), top >> 1, (top >> 1) + 1, top - 1, top];
        let rows: Vec<[u64; 3]> =
            (0..1 << (3 * count)).map(|at| [0, 3, 6].map(|shift| edges[at >> shift & 7])).collect();
        let flat: Vec<u64> = rows.iter().flat_map(|row| &row[..count]).copied().collect();
        for (prefix, least) in [("s", -(1i128 << (bits - 1))), ("u", 0)] {
            let function =
                callable(&format!("{prefix}_{name}"), Precision::Full, &vec![Type::scalar(bits); count]);
            for (row, result) in rows.iter().zip(function.call_rows(&flat).unwrap()) {
                let values = row.map(|x| if least < 0 { sign_extend(x, bits).into() } else { x.into() });
                let wanted =
                    integer_reference(name, bits, values, |x| x.clamp(least, least + i128::from(top)));
                assert_eq!(result, wanted as u64 & top, "{prefix}_{name} of {values:?}");
            }
        }
    }
}

/// Reads `f32:1,2` or `i8:-1` as a type and the bits of its components.
fn parse(text: &str) -> (Type, Vec<u64>) {
    let (kind, components) = text.split_once(':').unwrap();
    let bits = kind[1..].parse().unwrap();
    let component = |text: &str| match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
        None if kind.starts_with('f') => Format::ieee(bits).unwrap().from_f64(text.parse().unwrap()),
        None => text.parse::<i64>().unwrap() as u64 & mask(bits),
    };
    let components: Vec<u64> = components.split(',').map(component).collect();
    (Type::vector(bits, components.len() as u32), components)
}

#[test]
fn the_listed_cases_hold() {
    for line in include_str!("cases.txt").lines().filter(|line| !line.starts_with('#')) {
        let (call, wanted) = line.split_once(" = ").unwrap();
        let (name, operands) = call.split_once(' ').unwrap();
        let (types, operands): (Vec<_>, Vec<_>) = operands.split_whitespace().map(parse).unzip();
        let precision = if name.starts_with(char::is_uppercase) { Precision::Fast } else { Precision::Full };
        let mut function = callable(name, precision, &types);
        function.options.disturb_math = None;
        let wanted: Vec<u64> = wanted.split(' ').flat_map(|result| parse(result).1).collect();
        assert_eq!(function.call(&operands.concat()), Ok(wanted), "{line}");
    }
}

#[test]
fn any_operands_give_valid_code_or_an_error() {
    let types =
        [1, 8, 16, 32, 64].map(|bits| [1, 3].map(|components| Type::vector(bits, components))).concat();
    let mut random = fastrand::Rng::with_seed(1);
    for &builtin in Builtin::ALL {
        for _ in 0..40 {
            let usual = random.choice(&types).unwrap();
            let operand = |_| if random.u8(..4) == 0 { *random.choice(&types).unwrap() } else { *usual };
            let operands: Vec<Type> = (0..3).map(operand).collect();
            let (mut module, mut b) =
                (Module::default(), Builder::new("f", &operands[..random.usize(..4)], &[]));
            let parameters: Vec<_> = b.parameters().collect();
            let precision = random.choice([Precision::Full, Precision::Fast]).unwrap();
            if Library::default().emit(&mut module, &mut b, builtin, precision, &parameters).is_ok() {
                module.add_function(b.finish());
                treepie_ir::validate(&module)
                    .unwrap_or_else(|why| panic!("{builtin:?} of {operands:?}: {why}"));
            }
        }
    }
}

#[test]
fn a_large_builtin_is_built_once_and_a_wrong_call_is_explained() {
    let (mut module, mut library) = (Module::default(), Library::default());
    let mut b = Builder::new("f", &[Type::vector(32, 4), Type::B8], &[]);
    let parameters: Vec<_> = b.parameters().collect();
    let mut emit = |builtin, operands| library.emit(&mut module, &mut b, builtin, Precision::Full, operands);
    emit(Builtin::Sin, &parameters[..1]).unwrap();
    emit(Builtin::Cos, &parameters[..1]).unwrap();
    let refusal = emit(Builtin::Pow, &parameters).unwrap_err();
    assert_eq!(refusal.to_string(), "`pow` does not take the operands (b32x4, b8)");
    assert_eq!((module.functions.len(), module.globals.len()), (2, 1));
    assert_eq!(b.insts().filter(|&inst| b[inst].op == Op::Call).count(), 8);
}
