//! Gathers a [`Profile`]: each host thread keeps a tally by code address, and they are added up at the end.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use treepie_launch::{Cost, InstructionProfile, Profile};

use crate::transitions::Charge;

const CACHE_LINE: u64 = 64;
const BANK_BYTES: u64 = 4;

/// The costs of a whole launch, by code address.
#[derive(Default)]
pub struct Ledger(Mutex<FxHashMap<u64, Cost>>);

impl Ledger {
    /// `place` gives the function and the offset of an address.
    pub fn into_profile(self, place: impl Fn(u64) -> (Option<String>, u32)) -> Profile {
        let costs = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let row = |(address, cost)| {
            let mut row = InstructionProfile::default();
            (row.function, row.offset) = place(address);
            row.cost = cost;
            row
        };
        let mut profile = Profile::default();
        profile.instructions.extend(costs.into_iter().map(row));
        profile.instructions.sort_by(|a, b| (&a.function, a.offset).cmp(&(&b.function, b.offset)));
        profile
    }
}

/// One host thread's part, which goes into the ledger when it is dropped.
pub struct Tally<'a> {
    costs: FxHashMap<u64, Cost>,
    ledger: &'a Ledger,
}

impl<'a> Tally<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self { costs: FxHashMap::default(), ledger }
    }

    pub fn at(&mut self, address: u64) -> &mut Cost {
        self.costs.entry(address).or_default()
    }

    /// Counts a block that runs with `active` of the `present` lanes.
    pub fn charge(&mut self, charges: &[Charge], present: u32, active: u32) {
        for charge in charges {
            let (cost, lanes) = (self.at(charge.address), charge.lanes & present);
            cost.executions += u64::from(charge.executions);
            cost.cycles += u64::from(charge.cycles);
            cost.lanes += u64::from(lanes.count_ones());
            cost.active_lanes += u64::from((lanes & active).count_ones());
        }
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        let mut total = self.ledger.0.lock().unwrap_or_else(PoisonError::into_inner);
        self.costs.drain().for_each(|(address, cost)| *total.entry(address).or_default() += cost);
    }
}

/// The bytes that one lane of an access reaches.
#[derive(Clone, Copy)]
pub struct Span {
    pub lane: u32,
    pub address: u64,
    pub size: u32,
}

impl Span {
    /// The numbers of the aligned pieces of `unit` bytes that it touches.
    fn pieces(self, unit: u64) -> impl Iterator<Item = u64> {
        self.address / unit..self.address.saturating_add(self.size.into()).div_ceil(unit)
    }
}

fn distinct(spans: &[Span], unit: u64) -> Vec<u64> {
    let mut pieces: Vec<_> = spans.iter().flat_map(|span| span.pieces(unit)).collect();
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}

pub fn count_cache_lines(cost: &mut Cost, spans: &mut [Span]) {
    spans.sort_unstable_by_key(|span| span.address);
    let (mut bytes, mut counted) = (0, 0);
    for span in &*spans {
        let end = span.address.saturating_add(span.size.into()).max(counted);
        bytes += end - span.address.max(counted);
        counted = end;
    }
    cost.cache_lines += distinct(spans, CACHE_LINE).len() as u64;
    cost.least_cache_lines += bytes.div_ceil(CACHE_LINE);
}

/// Lanes are served in batches whose data could fill the banks once. The spans come in order of lane.
pub fn count_bank_conflicts<const BANKS: usize>(cost: &mut Cost, spans: &[Span]) {
    let batch = |span: &Span| {
        let dwords = span.size.div_ceil(BANK_BYTES as u32).next_power_of_two();
        span.lane / (BANKS as u32 / dwords).max(1)
    };
    for spans in spans.chunk_by(|a, b| batch(a) == batch(b)) {
        let (dwords, mut depths) = (distinct(spans, BANK_BYTES), [0; BANKS]);
        dwords.iter().for_each(|dword| depths[*dword as usize % BANKS] += 1);
        cost.bank_conflicts += (depths.into_iter().max().unwrap_or(0) - dwords.len().div_ceil(BANKS)) as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(start: u64, stride: u64, size: u32) -> Vec<Span> {
        (0..32).map(|lane| Span { lane, address: start + stride * u64::from(lane), size }).collect()
    }

    #[test]
    fn lines_are_counted_once_however_many_lanes_touch_them() {
        let lines = |start, stride, size| {
            let mut cost = Cost::default();
            count_cache_lines(&mut cost, &mut strided(start, stride, size));
            (cost.cache_lines, cost.least_cache_lines)
        };
        assert_eq!([lines(0, 4, 4), lines(4, 4, 4), lines(0, 0, 4)], [(2, 2), (3, 2), (1, 1)]);
        assert_eq!([lines(0, 256, 4), lines(0, 4, 16)], [(32, 2), (3, 3)]);
    }

    #[test]
    fn only_different_dwords_of_one_bank_conflict() {
        let conflicts = |stride, size| {
            let mut cost = Cost::default();
            count_bank_conflicts::<16>(&mut cost, &strided(0, stride, size));
            cost.bank_conflicts
        };
        let free = [(4, 4), (0, 4), (1, 1), (16, 16), (68, 4)];
        assert_eq!(free.map(|(stride, size)| conflicts(stride, size)), [0; 5]);
        assert_eq!([conflicts(8, 4), conflicts(64, 4)], [2, 30]);
    }
}
