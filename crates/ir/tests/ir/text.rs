//! The printer and the parser agree, and no text can make them or the validator panic.

use treepie_ir::text::{parse, parse_file};
use treepie_ir::{Builder, Format, Module, Op, Type, validate};

const TOUR: &str = include_str!("../text/tour.tir");

#[test]
fn the_tour_prints_in_full_and_reads_back() {
    let module = parse(TOUR).unwrap();
    assert_eq!(validate(&module).map_err(|failures| failures.to_string()), Ok(()));
    let printed = module.to_string();
    crate::expect_file("tests/text/tour.printed.tir", &printed);
    let again = parse(&printed).unwrap();
    assert_eq!(again.to_string(), printed);
    assert_eq!((again.kernels, again.globals, again.files), (module.kernels, module.globals, module.files));
    for (first, second) in module.functions.iter().zip(&again.functions) {
        assert_eq!(format!("{first:?}"), format!("{second:?}"));
    }
}

#[test]
fn the_manuals_examples_are_valid() {
    let examples = include_str!("../../../../docs/ir.md").split("```tir\n").skip(1);
    let modules = Vec::from_iter(examples.map(|rest| parse(rest.split("```").next().unwrap()).unwrap()));
    assert!(modules.len() > 1);
    modules.iter().for_each(|module| validate(module).unwrap());
}

#[test]
fn constants_keep_their_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut b = Builder::new("constants", &[], &[]).verbatim();
    for format in [Format::F16, Format::F32, Format::F64].into_iter().cycle().take(3000) {
        let bits = random.i64(..) >> random.u32(..64) << random.u32(..64);
        let constant = b.int(Type::scalar(format.bits()), bits as u64);
        b.alu(Op::Fneg, &[constant]);
        b.alu(Op::Not, &[constant]);
    }
    let function = b.finish();
    assert_eq!(parse(&function.to_string()).unwrap().functions[0].constants(), function.constants());
}

#[test]
fn malformed_text_is_explained() {
    let lines = Vec::from_iter(include_str!("../text/malformed.txt").lines());
    for [text, message] in lines.as_chunks().0 {
        assert_eq!(format!("=> {}", parse(text).unwrap_err()), *message, "{text}");
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = format!("function @f() {{ {} {} }}", "if true {\n".repeat(20_000), "}\n".repeat(20_000));
    let module: Module = text.parse().unwrap();
    validate(&module).unwrap();
    assert!(module.to_string().len() < 20 * text.len());
}

#[test]
fn damaged_text_is_refused_or_survives_a_round_trip() {
    let words = Vec::from_iter(TOUR.split_inclusive([' ', '\n', '(', ')', ',', '=']));
    let mut random = fastrand::Rng::with_seed(2);
    let mut valid = 0;
    for _ in 0..2000 {
        let mut damaged = words.clone();
        let (at, from) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        damaged[at] = ["", "é", "0", from, from][random.usize(..5)];
        let Ok(module) = parse_file("damaged", &damaged.concat()) else { continue };
        let printed = module.to_string();
        if validate(&module).is_ok() {
            assert_eq!(parse(&printed).unwrap().to_string(), printed);
            valid += 1;
        }
    }
    assert!(valid > 100, "{valid}");
}
