//! Conversions as machine code, against their exact definition.
//!
//! A plain run takes a seeded share on each machine. `TREEPIE_SWEEP=TARGET` takes every pair of types, in every
//! mode, on every edge case.

use std::fmt::Write;

use treepie_float::{Conversion, Number};

use crate::Folder;
use crate::kernels::TARGETS;

const QUICK_PAIRS: usize = 20;
const QUICK_OPERANDS: usize = 64;
const GROUP: usize = 64;

/// A kernel that converts one operand in all the modes, so that a mode which leaks into the next shows.
/// Each operand and result has eight bytes.
fn kernel(modes: &[Conversion]) -> String {
    let mut text = format!(
        "kernel @convert(%in: buffer, %out: buffer) local_size=[{GROUP}] {{
           %group = system(group_id 0)
           %first = imul %group, {GROUP}
           %local = system(local_id 0)
           %item = iadd %first, %local
           %from = imul %item, 8
           %to = imul %from, {}
           %x: b{} = load(global) %in, %from\n",
        modes.len(),
        modes[0].from.bits().max(8),
    );
    for (index, conversion) in modes.iter().enumerate() {
        writeln!(text, "%y{index} = convert({conversion}) strict %x").unwrap();
        writeln!(text, "store(global displacement={}) %out, %to, %y{index}", 8 * index).unwrap();
    }
    text + "}"
}

/// Gives the number of results that it checked, or the first wrong one.
fn check(target: &str, from: Number, to: Number, mut operands: Vec<u64>) -> Result<usize, String> {
    let modes = Vec::from_iter(Conversion::modes(from, to));
    let count = operands.len();
    operands.resize(count.next_multiple_of(GROUP), 0);
    let bytes = Vec::from_iter(operands.iter().flat_map(|operand| operand.to_le_bytes()));
    let folder = Folder::new().with("convert.tir", kernel(&modes)).with("operands", bytes);
    let (items, slots) = (operands.len(), operands.len() * modes.len());
    let outcome = folder.run(&format!(
        "run convert.tir -t {target} --validate -j 1 --global {items} --arg in:operands --arg out:u64:{slots}=results"
    ));
    if outcome.status != Some(0) {
        return Err(format!("{from}.{to} on {target}: {}", outcome.stderr));
    }
    let results =
        Vec::from_iter(folder.read("results").as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    assert_eq!(results.len(), slots);
    for (&operand, row) in operands.iter().zip(results.chunks(modes.len())) {
        if let Some((mode, found)) =
            modes.iter().zip(row).find(|&(mode, &found)| !mode.allows(operand, found))
        {
            return Err(format!(
                "{mode} of {operand:#x} on {target} is {found:#x}, not {:#x}",
                mode.apply(operand)
            ));
        }
    }
    Ok(count * modes.len())
}

#[test]
fn conversions_match_their_definition() {
    let full = std::env::var("TREEPIE_SWEEP").ok();
    let pairs = Vec::from_iter(Number::all().flat_map(|from| Number::all().map(move |to| (from, to))));
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = Vec::new();
    for target in full.as_deref().map_or(TARGETS.to_vec(), |target| vec![target]) {
        let (pair_count, operand_count) =
            if full.is_some() { (pairs.len(), None) } else { (QUICK_PAIRS, Some(QUICK_OPERANDS)) };
        for &(from, to) in random.choose_multiple(&pairs, pair_count) {
            let cases = Conversion::new(from, to).edge_cases();
            let count = operand_count.unwrap_or(cases.len());
            outcomes.push(check(target, from, to, random.choose_multiple(cases, count)));
        }
    }
    let failures = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.as_ref().err().cloned()));
    assert!(failures.is_empty(), "{} pairs failed:\n{}", failures.len(), failures.join("\n"));
    println!("{} results of {} pairs agree", outcomes.iter().flatten().sum::<usize>(), outcomes.len());
}
