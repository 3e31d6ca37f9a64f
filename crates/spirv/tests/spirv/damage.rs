//! Whatever is done to a module, reading it gives valid IR or a message.

use std::fmt::Write;

use fastrand::Rng;
use treepie_spirv::{Options, assemble, read, read_each};

use crate::{cases, files};

/// Raise it with `TREEPIE_MUTANTS` for a longer search.
const MUTANTS: u64 = 100;

fn texts() -> Vec<String> {
    let programs = files("../../tests/kernels/spirv").into_iter().map(|(_, text)| text);
    programs.chain(cases::all().into_iter().map(|case| case.text)).collect()
}

fn check(bytes: &[u8], seed: u64) {
    let options = Options { robust: seed & 1 != 0, verbatim: seed & 2 != 0, ..Options::default() };
    if let Ok(reading) = read_each(bytes, &options) {
        treepie_ir::validate(&reading.module).unwrap_or_else(|failures| panic!("seed {seed}: {failures}"));
    }
}

fn mutants() -> std::ops::Range<u64> {
    0..std::env::var("TREEPIE_MUTANTS").map_or(MUTANTS, |count| count.parse().unwrap())
}

#[test]
fn changed_words() {
    for module in texts().iter().filter_map(|text| assemble(text).ok()) {
        for seed in mutants() {
            let (mut rng, mut bytes) = (Rng::with_seed(seed + ((module.len() as u64) << 32)), module.clone());
            let words = bytes.as_chunks_mut::<4>().0;
            let bound = u32::from_le_bytes(words[3]);
            for _ in 0..rng.u32(1..3) {
                let at = rng.usize(4..words.len());
                let old = u32::from_le_bytes(words[at]);
                words[at] = u32::to_le_bytes(match rng.u32(..8) {
                    0 => old ^ 1 << rng.u32(..32),
                    1 => rng.choice([0, 1 << 15, 1 << 30, 1 << 31, u32::MAX]).unwrap(),
                    // Another opcode of the same length, or another id.
                    _ if old >> 16 != 0 => old & !0xffff | rng.u32(..400),
                    _ => rng.u32(..bound),
                });
            }
            check(&bytes, seed);
        }
    }
}

#[test]
fn changed_text() {
    for text in texts() {
        for seed in mutants().step_by(10) {
            let mut rng = Rng::with_seed(seed + ((text.len() as u64) << 32));
            let mut tokens: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
            let [to, from] = [(); 2].map(|()| rng.usize(..tokens.len()));
            tokens[to] = rng.choice([tokens[from], tokens[from], "", "\"", "é "]).unwrap();
            check(tokens.concat().as_bytes(), seed);
        }
    }
}

#[test]
fn a_cut_module_is_refused() {
    let module = assemble(include_str!("../../../../tests/kernels/spirv/variable_pointers.spvasm")).unwrap();
    let message = |length: usize| {
        read(&module[..length], &Options::default())
            .map(|module| module.kernels.len())
            .map_err(|error| error.to_string())
    };
    for length in 0..module.len() {
        assert!(message(length).is_err(), "{length} bytes");
    }
    assert_eq!(message(8), Err("the module ends inside its header".into()));
    assert_eq!(message(22), Err("the module ends inside word 5".into()));
    assert_eq!(message(24), Err("word 5, OpCapability: the module ends inside this instruction".into()));
    assert_eq!(message(module.len()), Ok(1));
}

#[test]
fn either_byte_order_is_read() {
    let little = assemble(&texts()[0]).unwrap();
    let big: Vec<u8> = little.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let [little, big] = [little, big].map(|bytes| read(&bytes, &Options::default()).unwrap().to_string());
    assert_eq!(little, big);
}

/// A shader with `count` declarations, each made from the one before, and a body that uses the last.
fn nested(first: &str, count: usize, next: impl Fn(usize) -> String, body: &str) -> Result<usize, String> {
    let mut text = String::from(
        "OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1
         %void = OpTypeVoid %action = OpTypeFunction %void %int = OpTypeInt 32 0 %1 = OpConstant %int 1 ",
    );
    text += first;
    (1..=count).for_each(|level| writeln!(text, " {}", next(level)).unwrap());
    write!(text, "%main = OpFunction %void None %action %entry = OpLabel {body} OpReturn OpFunctionEnd")
        .unwrap();
    read(text.as_bytes(), &Options::default())
        .map(|module| module.functions.len())
        .map_err(|error| error.report().message.clone())
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let sums = |level| format!("%c{level} = OpSpecConstantOp %int IAdd %c{} %1", level - 1);
    assert_eq!(nested("%c0 = OpConstant %int 0", 5000, sums, "%x = OpCopyObject %int %c5000"), Ok(1));

    let calls = |level| {
        format!(
            "%f{level} = OpFunction %void None %action %l{level} = OpLabel %r{level} = OpFunctionCall %void %f{} OpReturn OpFunctionEnd",
            level - 1
        )
    };
    let leaf = "%f0 = OpFunction %void None %action %l0 = OpLabel OpReturn OpFunctionEnd";
    assert_eq!(nested(leaf, 5000, calls, "%x = OpFunctionCall %void %f5000 %y = OpUndef %int"), Ok(5002));

    let structs = |level| format!("%t{level} = OpTypeStruct %t{}", level - 1);
    assert_eq!(nested("%t0 = OpTypeStruct %int", 254, structs, "%x = OpUndef %t254"), Ok(1));
    assert_eq!(
        nested("%t0 = OpTypeStruct %int", 5000, structs, "%x = OpUndef %t5000"),
        Err("this passes the limit of 255 levels in a SPIR-V type".into())
    );

    let constants = |level| {
        format!("%t{level} = OpTypeStruct %t{0} %c{level} = OpConstantComposite %t{level} %c{0}", level - 1)
    };
    let first = "%t0 = OpTypeInt 8 0 %c0 = OpConstant %t0 0";
    assert_eq!(nested(first, 63, constants, "%x = OpCopyObject %t63 %c63"), Ok(1));
    assert_eq!(
        nested(first, 200, constants, "%x = OpCopyObject %t200 %c200"),
        Err("this passes the limit of 64 levels in a constant or an LLVM type".into())
    );
}

#[test]
fn doubling_ends_at_a_limit() {
    let pairs = |level| {
        format!(
            "%t{level} = OpTypeStruct %t{0} %t{0} %c{level} = OpConstantComposite %t{level} %c{0} %c{0}",
            level - 1
        )
    };
    assert_eq!(
        nested("%t0 = OpTypeStruct %c0 = OpConstantNull %t0", 60, pairs, "%x = OpCopyObject %t60 %c60"),
        Ok(1)
    );
    let too_many = "this passes the limit of 65536 scalars in a SPIR-V value";
    assert_eq!(
        nested("%t0 = OpTypeInt 8 0 %c0 = OpConstant %t0 0", 20, pairs, "%x = OpCopyObject %t20 %c20"),
        Err(too_many.into())
    );
}
