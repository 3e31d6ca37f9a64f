//! Lanes that sit idle: in a loop that others still repeat, or in one arm of a branch while the other runs.

use super::{Evidence, percent, ratio};
use crate::flow::Loop;
use crate::machine::Exit;
use crate::model::{Cost, Finding, FindingKind};

/// The share of a loop's lanes that must be idle, and of the kernel's cycles that this must waste.
const LEAST_IDLE: f64 = 0.2;
const LEAST_WASTE: f64 = 0.05;
/// The share of the kernel's cycles that each arm of a branch must take.
const LEAST_ARM: f64 = 0.1;
/// Shares of active lanes that are this close count as the same.
const SAME_SHARE: f64 = 0.01;

fn busy_share(cost: Cost) -> f64 {
    ratio(cost.lanes - cost.idle_lanes, cost.lanes)
}

/// The cost of the first of these instructions that ran and shows the state of all lanes.
fn sample(evidence: &Evidence, instructions: impl IntoIterator<Item = usize>) -> Option<Cost> {
    let whole = instructions.into_iter().filter(|&index| evidence.code.operations[index].is_full_width);
    whole.map(|index| evidence.rows[index].cost()).find(|cost| cost.lanes > 0)
}

/// Unrolling and inlining make copies of one line. The worst speaks for all.
fn distinct(mut found: Vec<(f64, Finding)>) -> Vec<Finding> {
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut findings: Vec<Finding> = Vec::new();
    for (_, finding) in found {
        match findings.iter_mut().find(|other| other.place.line.is_some() && other.place == finding.place) {
            Some(worse) => worse.instructions.extend(finding.instructions),
            None => findings.push(finding),
        }
    }
    findings
}

pub fn loops(evidence: &Evidence) -> Vec<Finding> {
    let cycles = evidence.total().estimated_cycles;
    distinct(evidence.flow.loops.iter().filter_map(|found| divergent_loop(evidence, found, cycles)).collect())
}

fn divergent_loop(evidence: &Evidence, found: &Loop, all_cycles: u64) -> Option<(f64, Finding)> {
    let blocks = &evidence.flow.blocks;
    let (header, start) = (&blocks[found.header], blocks[found.blocks[0]].first);
    let body = || found.blocks.iter().flat_map(|&block| blocks[block].range());
    // The branch at which lanes leave: one of this loop's own, and for choice at one of its ends.
    let own = found
        .blocks
        .iter()
        .map(|&block| &blocks[block])
        .filter(|block| block.loop_depth == header.loop_depth);
    let splits = own.flat_map(|block| {
        let is_end = |next: &usize| *next == found.header || found.blocks.binary_search(next).is_err();
        let ends = block.successors.iter().any(is_end);
        block.range().filter(|&index| evidence.rows[index].cost().splits > 0).map(move |index| (ends, index))
    });
    let (_, exit) = splits.max()?;

    let on_entry = sample(evidence, (0..start).rev()).map_or(1.0, busy_share);
    let inside = busy_share(sample(evidence, body().filter(|&index| index >= header.first))?);
    let (idle, share) = (1.0 - inside / on_entry, ratio(evidence.cost(body()).estimated_cycles, all_cycles));
    let message = format!(
        "This loop is divergent: lanes leave it after different numbers of trips, so on average {} of them wait for \
         the rest. It takes {} of the cycles.",
        percent(idle),
        percent(share),
    );
    let advice =
        "Give neighbouring work-items the same number of trips, or share the long ones out among them.";
    let finding = evidence.finding(FindingKind::DivergentLoop, vec![exit], message, advice);
    (idle >= LEAST_IDLE && idle * share >= LEAST_WASTE).then_some((idle * share, finding))
}

pub fn branches(evidence: &Evidence) -> Vec<Finding> {
    let all_cycles = evidence.total().estimated_cycles;
    let found = evidence.flow.blocks.iter().filter_map(|block| {
        let last = block.range().last()?;
        let Exit::Either(second) = evidence.code.operations[last].exit else { return None };
        let split = block.range().rev().find(|&index| evidence.rows[index].cost().splits > 0)?;
        let (before, rest) = (sample(evidence, (0..=split).rev())?, second..evidence.rows.len());
        // There is a second arm if the lanes that run at the target are those that the first arm lacked.
        let arms = [sample(evidence, last + 1..second)?, sample(evidence, rest.clone())?];
        let ([one, another], both) = (arms.map(busy_share), busy_share(before));
        if another > both - SAME_SHARE || one + another < both - SAME_SHARE {
            return None;
        }
        let is_parted = |&index: &usize| sample(evidence, [index]).is_none_or(|cost| busy_share(cost) < both - SAME_SHARE);
        let cycles = [evidence.cost(last + 1..second), evidence.cost(rest.take_while(is_parted))];
        let [first, other] = cycles.map(|cost| ratio(cost.estimated_cycles, all_cycles));
        let cost = evidence.rows[split].cost();
        let divides = ratio(cost.splits, cost.executed_instructions);
        let message = format!(
            "This branch is divergent: {} of the time its lanes go both ways, so both arms run one after the other. \
             They take {} and {} of the cycles.",
            percent(divides),
            percent(first),
            percent(other),
        );
        let advice = "Arrange the work so that a whole subgroup takes the same arm.";
        let waste = first.min(other) * divides;
        (waste >= LEAST_ARM).then(|| (waste, evidence.finding(FindingKind::DivergentBranch, vec![split], message, advice)))
    });
    distinct(found.collect())
}
