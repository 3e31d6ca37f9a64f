//! Lowers register demand: bottom-up list scheduling that prefers whatever ends the most live ranges.

use super::{Dependencies, permute};
use crate::pressure::Meter;
use crate::{Counts, File, Inst, Liveness, Machine, Pressure, Program, Values};

/// How many of the ready instructions, latest first, are weighed at each step.
const WINDOW: usize = 16;

/// Reschedules each block whose cost is over `budget`, where that lowers it, and updates `pressure`.
/// A register of a bank costs its entry in `weights`.
pub fn schedule_for_pressure<M: Machine>(
    program: &mut Program<M>,
    liveness: &Liveness,
    pressure: &mut Pressure,
    weights: Counts,
    budget: u32,
) {
    let Program { blocks, values, .. } = program;
    let cost = |demand: Counts| File::ALL.iter().map(|&bank| demand[bank] * weights[bank]).sum::<u32>();
    let mut dependencies = Dependencies::new(values);
    let mut meter = Meter::new(values);
    for ((block, live_out), demand) in blocks.iter_mut().zip(&liveness.live_out).zip(&mut pressure.blocks) {
        if cost(*demand) <= budget {
            continue;
        }
        let range = block.body();
        let (head, body, tail) =
            (&block.insts[..range.start], &block.insts[range.clone()], &block.insts[range.end..]);
        dependencies.enter(body, values);
        meter.peak(tail.iter(), live_out);
        let mut order = order(body, &dependencies, &mut meter, values, weights);
        let lowered = meter.peak(head.iter().chain(order.iter().map(|&at| &body[at])).chain(tail), live_out);
        if cost(lowered) < cost(*demand) {
            *demand = lowered;
            permute(&mut block.insts[range], &mut order);
        }
    }
    pressure.peak = pressure.blocks.iter().copied().fold(Counts::default(), Counts::max);
}

fn order<M: Machine>(
    body: &[Inst<M>],
    dependencies: &Dependencies,
    meter: &mut Meter,
    values: &Values,
    weights: Counts,
) -> Vec<usize> {
    let mut followers = vec![0u32; body.len()];
    dependencies.edges.iter().for_each(|edge| followers[edge.on as usize] += 1);
    // In rising order.
    let mut ready: Vec<usize> = (0..body.len()).filter(|&at| followers[at] == 0).collect();
    let mut order = Vec::with_capacity(body.len());
    while !ready.is_empty() {
        let growth = |inst: &Inst<M>| {
            let weight = |value: crate::Value| weights[M::bank(value.file())] as i32;
            let begun: i32 =
                values.all(&inst.sources).filter(|&value| !meter.is_live(value)).map(weight).sum();
            begun - values.all(&inst.results).filter(|&value| meter.is_live(value)).map(weight).sum::<i32>()
        };
        // Leave the old order only for an instruction that costs nothing.
        let candidates = (0..ready.len()).rev().take(WINDOW).take_while(|_| ready.len() > 1);
        let pick = candidates.min_by_key(|&at| growth(&body[ready[at]]).min(1)).unwrap_or(0);
        let chosen = ready.remove(pick);
        meter.step(&body[chosen]);
        order.push(chosen);
        for edge in dependencies.of(chosen) {
            let on = edge.on as usize;
            followers[on] -= 1;
            if followers[on] == 0 {
                ready.insert(ready.partition_point(|&other| other < on), on);
            }
        }
    }
    order.reverse();
    order
}
