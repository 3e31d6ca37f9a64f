//! Atomic operations. The lanes of one message take their turns in rising order.

use treepie_float::{self as soft, Format, Rounding, low_bits};
use treepie_xe_isa::Type;
use treepie_xe_isa::message::Operation;

use super::Transfer;
use super::port::Port;
use crate::xe::alu::extend;
use crate::xe::registers::Registers;
use crate::xe::{LANES, Outcome, blame, each_lane, illegal};

impl Transfer {
    pub(super) fn update(
        &self,
        port: &mut impl Port,
        registers: &mut Registers,
        addresses: &[u64; LANES],
        lanes: u32,
    ) -> Outcome {
        let (operation, size) = (self.access.operation, self.access.data_size.memory_bytes());
        let Some(format) = Format::ieee(8 * size) else { return illegal("an atomic on bytes") };
        let mut olds = [0; LANES];
        for lane in each_lane(lanes) {
            // A comparing atomic has a second block of data; for the others this goes unused.
            let [first, second] = [0, self.data.len() / 2]
                .map(|block| registers.get(self.element(self.data.start + block, lane), size));
            let change = |old| combine(operation, format, old, first, second);
            let (address, compares) = (addresses[lane as usize], operation.data_operands() == 2);
            let old = if compares {
                port.swap(address, size, &change)
            } else {
                port.update(address, size, &change)
            };
            olds[lane as usize] = old.map_err(|kind| blame(lane, kind))?;
        }
        for lane in each_lane(if self.result.is_empty() { 0 } else { lanes }) {
            registers.set(
                self.element(self.result.start, lane),
                self.access.data_size.register_bytes(),
                olds[lane as usize],
            );
        }
        Ok(())
    }
}

/// The new value in memory. `format` is the float of the operands' size.
fn combine(operation: Operation, format: Format, old: u64, first: u64, second: u64) -> u64 {
    let signed = |bits: &u64| extend(*bits, Type::integer(format.bits() / 8, true));
    let (held, given) = (format.to_f64(old), format.to_f64(first));
    let replaced_if = |holds: bool, new: u64| if holds { new } else { old };
    let new = match operation {
        Operation::AtomicInc => old.wrapping_add(1),
        Operation::AtomicDec => old.wrapping_sub(1),
        Operation::AtomicStore => first,
        Operation::AtomicAdd => old.wrapping_add(first),
        Operation::AtomicSub => old.wrapping_sub(first),
        Operation::AtomicSMin => std::cmp::min_by_key(old, first, signed),
        Operation::AtomicSMax => std::cmp::max_by_key(old, first, signed),
        Operation::AtomicUMin => old.min(first),
        Operation::AtomicUMax => old.max(first),
        Operation::AtomicCas => replaced_if(old == first, second),
        Operation::AtomicFAdd => soft::add(format, old, first, Rounding::NearestEven),
        Operation::AtomicFSub => soft::sub(format, old, first, Rounding::NearestEven),
        Operation::AtomicFMin => {
            replaced_if(held.is_nan() || !given.is_nan() && given.total_cmp(&held).is_lt(), first)
        }
        Operation::AtomicFMax => {
            replaced_if(held.is_nan() || !given.is_nan() && given.total_cmp(&held).is_gt(), first)
        }
        Operation::AtomicFCas => replaced_if(held == given, second),
        Operation::AtomicAnd => old & first,
        Operation::AtomicOr => old | first,
        Operation::AtomicXor => old ^ first,
        _ => old,
    };
    new & low_bits(format.bits())
}
