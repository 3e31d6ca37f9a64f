//! Gathers what the binary, the compiler and a run each know of one kernel.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashMap;
use treepie::trace::{Role, Trace};
use treepie_launch::Grid;

use crate::findings::{self, Evidence};
use crate::flow::Flow;
use crate::ir::Ir;
use crate::machine::{Code, Figures, Operation};
use crate::model::{Class, Cost, Instruction, Kernel, LineCost, Pass, Place, Profile, Spill, Stage};
use crate::occupancy::{Demand, occupancy};
use crate::pressure::Pressure;

/// The most work-items in a group whose size nobody chose, as in a launch.
const USUAL_GROUP_SIZE: u32 = 256;

/// One launch, and what it cost.
pub struct Run {
    pub kernel: String,
    pub global: Vec<u64>,
    /// Empty if the choice was left open.
    pub local: Vec<u32>,
    /// What the arguments add to the kernel's own.
    pub shared_bytes: u32,
    pub profile: treepie::Profile,
}

pub fn describe(mut code: Code, run: Option<&Run>, is_source: impl Fn(&str) -> bool) -> Kernel {
    let trace = code.figures.trace.take();
    let ir = trace.as_deref().map(|trace| (trace, Ir::new(trace, is_source)));
    let traced = ir.as_ref().map(|(trace, ir)| (*trace, ir));
    let flow = Flow::new(&code.operations);
    let pressure = Pressure::new(&code.operations, &flow.blocks, &code.preloaded);
    let costs = run.map(costs).unwrap_or_default();
    let rows =
        Vec::from_iter(code.operations.iter().zip(pressure.counts()).map(|(operation, [live, scalars])| {
            Instruction {
                live_registers: live,
                live_scalar_registers: code.scalar_registers.map(|_| scalars),
                cost: costs.get(&(operation.function.as_deref(), operation.offset)).copied(),
                ..instruction(operation, traced)
            }
        }));
    let evidence = Evidence { code: &code, rows: &rows, flow: &flow, pressure: &pressure, traced };
    let (findings, simd_reason) = findings::find(&evidence);

    let Figures {
        simd, registers, instructions, code_bytes, spill_bytes, shared_bytes, private_bytes, ..
    } = code.figures;
    let local_size = local_size(&code.figures, run);
    let demand = Demand {
        simd,
        registers,
        group_size: local_size.iter().fold(1, |all, &size| size.saturating_mul(all)),
        shared_bytes: shared_bytes.saturating_add(run.map_or(0, |run| run.shared_bytes)),
    };
    let mut mix = BTreeMap::new();
    rows.iter().filter(|row| row.function.is_none()).for_each(|row| *mix.entry(row.class).or_default() += 1);
    Kernel {
        name: code.figures.name.clone(),
        simd,
        simd_reason,
        registers,
        scalar_registers: code.scalar_registers,
        peak_live_registers: rows.iter().map(|row| row.live_registers).max().unwrap_or(0),
        instructions,
        code_bytes,
        spill_bytes,
        shared_bytes,
        private_bytes,
        compile_us: trace.as_ref().map(|_| code.figures.compile_time.as_micros() as u64),
        occupancy: occupancy(&code.core, &demand),
        mix,
        passes: trace.as_deref().map(passes).unwrap_or_default(),
        findings,
        profile: run.map(|run| profile(run, local_size, &rows)),
        blocks: flow.blocks,
        ir: ir.map(|(_, ir)| ir.lines).unwrap_or_default(),
        code: rows,
    }
}

/// The compiler's word, where there is one, outranks what the binary suggests.
fn instruction(operation: &Operation, traced: Option<(&Trace, &Ir)>) -> Instruction {
    let origin = traced.filter(|_| operation.function.is_none()).and_then(|(trace, ir)| {
        let before = &trace.origins[..trace.origins.partition_point(|row| row.0 <= operation.offset)];
        Some((before.last()?.1?, ir))
    });
    // A jump takes on the role of what stands before it, and a wait that of what follows.
    let moves_data = !matches!(operation.class, Class::Branch | Class::Wait);
    let spill = match origin {
        Some(((Role::Spill, _), _)) if moves_data => Some(Spill::Store),
        Some(((Role::Reload, _), _)) if moves_data => Some(Spill::Reload),
        _ => operation.spill.filter(|_| traced.is_none()),
    };
    let purpose = match spill {
        Some(Spill::Store) => "Spill. ",
        Some(Spill::Reload) => "Reload of a spilled value. ",
        None => "",
    };
    Instruction {
        function: operation.function.clone(),
        offset: operation.offset,
        text: operation.text.clone(),
        meaning: format!("{purpose}{}", operation.meaning),
        class: spill.map_or(operation.class, |_| Class::Spill),
        place: origin.map_or_else(|| operation.place.clone(), |((_, inst), ir)| ir.place(inst)),
        ir: origin.map(|((_, inst), ir)| ir.row(inst)),
        live_registers: 0,
        live_scalar_registers: None,
        spill,
        divergent: operation.may_diverge,
        cost: None,
    }
}

fn costs(run: &Run) -> FxHashMap<(Option<&str>, u32), Cost> {
    let rows = run.profile.instructions.iter().map(|row| {
        let cost = &row.cost;
        let elsewhere = cost.shared_accesses + cost.scratch_accesses;
        let cost = Cost {
            executed_instructions: cost.executions,
            estimated_cycles: cost.cycles,
            lanes: cost.lanes,
            idle_lanes: cost.lanes - cost.active_lanes,
            global_accesses: if cost.cache_lines > 0 {
                cost.executions.saturating_sub(elsewhere).max(1)
            } else {
                0
            },
            cache_lines: cost.cache_lines,
            least_cache_lines: cost.least_cache_lines,
            shared_accesses: cost.shared_accesses,
            bank_conflicts: cost.bank_conflicts,
            private_accesses: cost.scratch_accesses,
            splits: cost.divergent,
        };
        ((row.function.as_deref(), row.offset), cost)
    });
    rows.collect()
}

fn local_size(figures: &Figures, run: Option<&Run>) -> Vec<u32> {
    let most = USUAL_GROUP_SIZE.min(figures.max_local_size).max(1);
    match (run, figures.required_local_size) {
        (Some(run), _) if !run.local.is_empty() => run.local.clone(),
        (_, Some(required)) => required.into(),
        (Some(run), None) => Grid::choose_local(Grid::new(&run.global, &[]).global, most).into(),
        (None, None) => vec![most],
    }
}

fn profile(run: &Run, mut local_size: Vec<u32>, rows: &[Instruction]) -> Profile {
    let mut lines: BTreeMap<&Place, Cost> = BTreeMap::new();
    for (place, cost) in rows.iter().filter_map(|row| Some((&row.place, row.cost?))) {
        let sum = lines.entry(place).or_default();
        *sum = [*sum, cost].into_iter().sum();
    }
    let mut global_size = run.global.clone();
    global_size.resize(3, 1);
    local_size.resize(3, 1);
    Profile {
        global_size,
        local_size,
        cost: lines.values().copied().sum(),
        lines: lines.into_iter().map(|(place, cost)| LineCost { place: place.clone(), cost }).collect(),
    }
}

/// Each pass once, in the order of its first run.
fn passes(trace: &Trace) -> Vec<Pass> {
    let mut passes: Vec<(&str, Stage, u32, Duration)> = Vec::new();
    for (stage, runs) in
        [(Stage::Optimizer, &trace.optimiser_passes), (Stage::BackEnd, &trace.back_end.passes)]
    {
        for &(name, time) in runs {
            match passes.iter_mut().find(|pass| (pass.0, pass.1) == (name, stage)) {
                Some((_, _, runs, total)) => (*runs, *total) = (*runs + 1, *total + time),
                None => passes.push((name, stage, 1, time)),
            }
        }
    }
    let pass = |(name, stage, runs, time): (_, _, _, Duration)| Pass {
        name,
        stage,
        runs,
        us: time.as_nanos() as f64 / 1e3,
    };
    passes.into_iter().map(pass).collect()
}
