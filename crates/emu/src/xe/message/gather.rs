//! Xe3's gathered messages: the bytes of `s0` list the registers of the payload, addresses first.

use std::ops::Range;

use treepie_xe_isa::{Detail, Inst, Place, Reg};

use crate::xe::registers::{GRF, TEMPORARIES, extent, whole_registers};
use crate::xe::thread::Thread;
use crate::xe::{Outcome, illegal};

/// Where the payload is put together.
pub const GATHERED: usize = TEMPORARIES;

/// The first byte of the list in `s0` and its length, if `inst` is such a message.
pub fn gather_list(inst: &Inst) -> Option<(usize, usize)> {
    match (inst.detail, inst.src[0].place) {
        (Detail::Send(send), Place::Direct { reg: Reg::Scalar, byte }) => {
            Some((byte.into(), send.src0_len()?.into()))
        }
        _ => None,
    }
}

/// The bytes of each register that `inst` gathers this time.
pub fn gathered_registers(inst: &Inst, thread: &Thread) -> Outcome<Vec<Range<usize>>> {
    let Some((first, length)) = gather_list(inst) else { return Ok(Vec::new()) };
    let scalar = extent(Reg::Scalar, thread.resources)?;
    let Some(numbers) = thread.registers.0[scalar].get(first..first + length) else {
        return illegal("a list of registers runs past the end of s0");
    };
    numbers.iter().map(|&number| whole_registers(Place::grf(number, 0), 1, thread.resources)).collect()
}

pub fn gather(inst: &Inst, thread: &mut Thread) -> Outcome {
    for (bytes, to) in gathered_registers(inst, thread)?.into_iter().zip((GATHERED..).step_by(GRF)) {
        for registers in std::iter::once(&mut thread.registers).chain(&mut thread.undefined) {
            registers.0.copy_within(bytes.clone(), to);
        }
    }
    Ok(())
}
