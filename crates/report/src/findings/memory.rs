//! Accesses that cost more than their bytes: scattered ones, bank conflicts, and variables that live in memory.

use std::cmp::Reverse;

use super::{Evidence, counted, led_by, ratio, rounded};
use crate::model::{Class, Cost, Finding, FindingKind};

/// A contiguous access that is not aligned, or the rows of a small tile, can take twice the fewest lines.
const SCATTERED_RATIO: f64 = 3.0;
/// A padded tile can still take one more pass for every so many lanes.
const LANES_PER_FORGIVEN_PASS: f64 = 32.0;
/// A line is not worth naming if it wastes less than this share of the kernel's traffic.
const LEAST_SHARE: f64 = 0.01;
/// Compilers set a few bytes aside for themselves.
const LEAST_VARIABLE_BYTES: u32 = 16;

/// The lines with instructions that are `bad`, most `waste` first, each with those instructions and their cost.
fn worst(
    evidence: &Evidence,
    bad: impl Fn(Cost) -> bool,
    waste: fn(Cost) -> u64,
    traffic: u64,
) -> Vec<(Vec<usize>, Cost)> {
    let lines = evidence.by_line(&evidence.select(|row| bad(row.cost()))).into_iter().map(|mut line| {
        line.sort_by_key(|&index| Reverse(waste(evidence.rows[index].cost())));
        let cost = evidence.cost(line.iter().copied());
        (line, cost)
    });
    let mut lines = Vec::from_iter(lines.filter(|&(_, cost)| ratio(waste(cost), traffic) >= LEAST_SHARE));
    lines.sort_by_key(|&(_, cost)| Reverse(waste(cost)));
    lines
}

fn subject(evidence: &Evidence, instructions: &[usize]) -> &'static str {
    let loads =
        instructions.iter().filter(|&&index| !evidence.code.operations[index].writes.is_empty()).count();
    let is_atomic = instructions.iter().any(|&index| evidence.rows[index].meaning.starts_with("Atomically"));
    match loads {
        _ if is_atomic => "access",
        0 => "store",
        _ if loads == instructions.len() => "load",
        _ => "access",
    }
}

pub fn scattered(evidence: &Evidence) -> Vec<Finding> {
    let is_scattered = |cost: Cost| ratio(cost.cache_lines, cost.least_cache_lines) >= SCATTERED_RATIO;
    let waste = |cost: Cost| cost.cache_lines - cost.least_cache_lines;
    let finding = |(instructions, cost): (Vec<usize>, Cost)| {
        let message = format!(
            "This {} is scattered: each time, its lanes touch {} where {} would hold the same bytes.",
            subject(evidence, &instructions),
            counted(ratio(cost.cache_lines, cost.global_accesses), "cache line"),
            rounded(ratio(cost.least_cache_lines, cost.global_accesses)),
        );
        let advice =
            "Let neighbouring work-items use neighbouring addresses, or pass the data through shared memory.";
        evidence.finding(FindingKind::ScatteredAccess, instructions, message, advice)
    };
    worst(evidence, is_scattered, waste, evidence.total().cache_lines).into_iter().map(finding).collect()
}

pub fn bank_conflicts(evidence: &Evidence) -> Vec<Finding> {
    let forgiven = f64::from(evidence.code.figures.simd) / LANES_PER_FORGIVEN_PASS;
    let conflicts = |cost: Cost| ratio(cost.bank_conflicts, cost.shared_accesses) > forgiven;
    let finding = |(instructions, cost): (Vec<usize>, Cost)| {
        let message = format!(
            "This {} has bank conflicts: its lanes meet in the same banks of shared memory, which costs {} each time.",
            subject(evidence, &instructions),
            counted(ratio(cost.bank_conflicts, cost.shared_accesses), "extra pass"),
        );
        let advice =
            "Make the stride between work-items an odd number of words, as by padding each row by one.";
        evidence.finding(FindingKind::BankConflict, instructions, message, advice)
    };
    let total = evidence.total();
    let lines =
        worst(evidence, conflicts, |cost| cost.bank_conflicts, total.shared_accesses + total.bank_conflicts);
    lines.into_iter().map(finding).collect()
}

pub fn private(evidence: &Evidence) -> Option<Finding> {
    let bytes = evidence.code.variable_bytes;
    let accesses = evidence.select(|row| row.class == Class::PrivateMemory && row.function.is_none());
    let first = evidence.busiest(&accesses).filter(|_| bytes >= LEAST_VARIABLE_BYTES)?;
    let message = format!(
        "Each work-item keeps {bytes} bytes of variables in memory, not in registers, and reaches them with {}.",
        counted(accesses.len() as u32, "instruction"),
    );
    let advice = "An array stays in registers if its indices are constants: unroll the loops that index it.";
    Some(evidence.finding(FindingKind::PrivateMemory, led_by(first, accesses), message, advice))
}
