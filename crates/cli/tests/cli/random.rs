//! Random kernels give the same bytes as machine code as they do unoptimised in the interpreter.
//!
//! `TREEPIE_SEEDS=FIRST..END` chooses other kernels, and `TREEPIE_TARGET` one target. A kernel that fails is left in
//! a file, which `treepie run` takes.

use std::panic::catch_unwind;

use treepie::{Language, Options, Source, Target};
use treepie_generator::{ITEM_BYTES, ITEMS, generate, seeds};

fn results(source: &Source, options: &Options) -> Result<Vec<u8>, String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bytes: Vec<u8> = (0..ITEMS * ITEM_BYTES).map(|_| rng.u8(..)).collect();
    let program = treepie::compile(source, options).map_err(|error| error.to_string())?;
    let launch = program.launch("k", &[ITEMS.into()]).local(&[ITEMS]).threads(1).max_steps(10_000_000);
    launch.buffer(&mut bytes).value(5u32).run().map_err(|error| error.to_string())?;
    Ok(bytes)
}

pub fn check(source: &Source, target: Target, seed: u64) -> Result<(), String> {
    let widths = target.simd_widths();
    let mut options = Options::new(target);
    options.validate = true;
    options.simd = Some(widths[seed as usize % widths.len()]);
    let mut reference = Options::new(Target::Ir);
    (reference.simd, reference.optimize) = (options.simd, false);
    let expected = results(source, &reference)?;
    for max_registers in [None, Some(16 + seed as u32 % 32)] {
        options.max_registers = max_registers;
        let found = catch_unwind(|| results(source, &options)).unwrap_or(Err("a panic".into()));
        let wrong = found.map(|found| found.iter().zip(&expected).position(|(a, b)| a != b));
        let problem = match wrong {
            Ok(None) => continue,
            Ok(Some(at)) => {
                format!("work-item {} has a wrong byte {}", at as u32 / ITEM_BYTES, at as u32 % ITEM_BYTES)
            }
            Err(error) => error.lines().take(3).collect::<Vec<_>>().join(" "),
        };
        return Err(format!("SIMD {:?}, registers {max_registers:?}: {problem}", options.simd));
    }
    Ok(())
}

#[test]
fn random_kernels_agree_on_every_target() {
    let only = std::env::var("TREEPIE_TARGET").ok().map(|name| name.parse().unwrap());
    let targets = only.map_or(vec![Target::Bmg, Target::Gfx900], |only| vec![only]);
    let mut failures = Vec::new();
    for seed in seeds(0..40) {
        let text = generate(seed).to_string();
        let source = Source::new("random.tir", Language::Ir, text.as_str());
        for &target in &targets {
            if let Err(problem) = check(&source, target, seed) {
                let path = format!("{}/random-{seed}.tir", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, &text).unwrap();
                failures.push(format!("{path} on {target}: {problem}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
