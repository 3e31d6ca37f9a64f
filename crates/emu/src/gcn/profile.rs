//! What a profile notes of each step that depends on the wave's data.

use treepie_gcn_isa::{Instruction, Unit};
use treepie_launch::Cost;

use super::access::Transfer;
use super::lanes;
use super::memory::{Place, addressing, scalar_span};
use super::step::{Action, Step};
use super::wave::Wave;
use crate::profile::{Span, count_bank_conflicts, count_cache_lines};

const BANKS: usize = 32;

/// Notes a step that is about to run.
pub fn note(cost: &mut Cost, wave: &Wave, step: &Step) {
    if !matches!(step.instruction.op.unit(), Unit::Scalar | Unit::ScalarMemory) {
        cost.lanes += u64::from(wave.present.count_ones());
        cost.active_lanes += u64::from((wave.present & wave.exec()).count_ones());
    }
    match step.action {
        Action::Memory(transfer) => note_access(cost, wave, &step.instruction, transfer),
        Action::ScalarMemory => {
            if let Some((address, size @ 1..)) = scalar_span(wave, &step.instruction) {
                count_cache_lines(cost, &mut [Span { lane: 0, address, size: size as u32 }]);
            }
        }
        _ => {}
    }
}

fn note_access(cost: &mut Cost, wave: &Wave, instruction: &Instruction, transfer: Transfer) {
    let (Some(size), Ok(addressing)) = (transfer.bytes(), addressing(wave, instruction)) else { return };
    let (mut global, mut reaches_shared, mut reaches_scratch) = (Vec::new(), false, false);
    for offset in transfer.offsets(instruction.immediate) {
        let mut shared = Vec::new();
        for lane in lanes(wave.exec()) {
            let span = |address| Span { lane: lane as u32, address, size: size as u32 };
            match addressing.place(wave, instruction, lane, offset) {
                Ok(Place::Global(address)) => global.push(span(address)),
                Ok(Place::Shared(address)) => shared.push(span(address.into())),
                Ok(Place::Private(_)) => reaches_scratch = true,
                Ok(Place::Nowhere) | Err(_) => {}
            }
        }
        count_bank_conflicts::<BANKS>(cost, &shared);
        reaches_shared |= !shared.is_empty();
    }
    count_cache_lines(cost, &mut global);
    cost.shared_accesses += u64::from(reaches_shared);
    cost.scratch_accesses += u64::from(reaches_scratch);
}
