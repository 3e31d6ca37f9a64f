//! What a kernel's author should know, in plain words. `docs/report.md` gives each threshold.

mod divergence;
mod memory;
mod registers;

use std::collections::BTreeMap;

use treepie::trace::Trace;

use crate::flow::Flow;
use crate::ir::Ir;
use crate::machine::Code;
use crate::model::{Cost, Finding, FindingKind, Instruction, Place};
use crate::pressure::Pressure;

pub struct Evidence<'a> {
    pub code: &'a Code,
    pub rows: &'a [Instruction],
    pub flow: &'a Flow,
    pub pressure: &'a Pressure<'a>,
    pub traced: Option<(&'a Trace, &'a Ir)>,
}

/// The findings, and why the kernel has its SIMD width.
pub fn find(evidence: &Evidence) -> (Vec<Finding>, String) {
    let (simd_reason, narrow) = registers::width(evidence);
    let mut findings = Vec::from_iter(registers::spills(evidence));
    findings.extend(memory::scattered(evidence));
    findings.extend(memory::bank_conflicts(evidence));
    findings.extend(divergence::loops(evidence));
    findings.extend(divergence::branches(evidence));
    findings.extend(memory::private(evidence));
    findings.extend(narrow);
    (findings, simd_reason)
}

impl Evidence<'_> {
    fn cost(&self, instructions: impl IntoIterator<Item = usize>) -> Cost {
        instructions.into_iter().map(|index| self.rows[index].cost()).sum()
    }

    fn total(&self) -> Cost {
        self.cost(0..self.rows.len())
    }

    fn select(&self, wanted: impl Fn(&Instruction) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&index| wanted(&self.rows[index])).collect()
    }

    /// Instructions by their line. Those that have none stay together.
    fn by_line(&self, instructions: &[usize]) -> Vec<Vec<usize>> {
        let mut lines: BTreeMap<&Place, Vec<usize>> = BTreeMap::new();
        instructions.iter().for_each(|&index| lines.entry(&self.rows[index].place).or_default().push(index));
        lines.into_values().collect()
    }

    /// The first of the instructions on the line that has most of them.
    fn busiest(&self, instructions: &[usize]) -> Option<usize> {
        let lines = self.by_line(instructions).into_iter().rev();
        lines.max_by_key(|line| (self.rows[line[0]].place.line.is_some(), line.len())).map(|line| line[0])
    }

    /// A finding at the line of its first instruction.
    fn finding(
        &self,
        kind: FindingKind,
        instructions: Vec<usize>,
        message: String,
        advice: &'static str,
    ) -> Finding {
        let place = instructions.first().map(|&first| self.rows[first].place.clone()).unwrap_or_default();
        Finding { kind, place, message, advice, instructions, live: Vec::new() }
    }
}

/// Moves one instruction to the front.
fn led_by(first: usize, others: Vec<usize>) -> Vec<usize> {
    std::iter::once(first).chain(others.into_iter().filter(|&other| other != first)).collect()
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// With one decimal, unless that is zero or the number is large.
fn rounded(number: f64) -> f64 {
    if number < 10.0 { (number * 10.0).round() / 10.0 } else { number.round() }
}

fn counted(count: impl Into<f64>, noun: &str) -> String {
    let count = rounded(count.into());
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1.0 { "" } else { ending })
}
