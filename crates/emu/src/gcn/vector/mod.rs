//! The vector unit: gathers an instruction's operands with their modifiers, computes, and writes back.

mod chunks;
mod division;
mod float;
mod integer;
mod lanes;
mod modifiers;
mod operation;
mod packed;
#[cfg(test)]
mod tests;

pub use chunks::blend;
pub use float::extreme;
pub use integer::permute_bytes;
pub use modifiers::{result_part, source_part};
pub use operation::Operation;
pub use packed::on_one_half;
use treepie_gcn_isa::{Encoding, Instruction, Op, Operand, Type, WAVE, register};

use self::chunks::{CHUNK, Chunks, chunk_mut, write};
use self::lanes::{Lanes, Results, Wide};
use self::operation::{Form, Source, halves, inputs};
use super::scalar::{INDEX_MASK, INDEXED_OPERANDS};
use super::step::vectors_needed;
use super::wave::Wave;
use super::{Row, Stop};
use crate::host::Host;

pub struct Alu {
    pub host: Host,
    /// The operands that are not plain vector registers.
    staged: Box<[Wide; 3]>,
    results: Box<Results>,
    disturb: Option<u64>,
}

/// The words of a source in the lanes of `chunks`. Unless it is in vector registers, they go into `staged`.
#[inline(always)]
fn fetch<'a>(source: &Source, wave: &'a Wave, chunks: Chunks, staged: &'a mut Wide) -> [&'a Row; 2] {
    let words = match *source {
        Source::Vector([low, high]) => {
            return [&wave.vectors[usize::from(low)], &wave.vectors[usize::from(high)]];
        }
        Source::Uniform { registers: [low, high], bits } => {
            [wave.scalars[usize::from(low)] | bits[0], wave.scalars[usize::from(high)] | bits[1]]
        }
        Source::Status(status, ty) => halves(wave.scalar(Operand::Status(status), ty)),
    };
    for index in chunks.iter() {
        *chunk_mut(&mut staged[0], index) = [words[0]; CHUNK];
        *chunk_mut(&mut staged[1], index) = [words[1]; CHUNK];
    }
    staged.each_ref()
}

impl Alu {
    pub fn new(host: Host, disturb: Option<u64>) -> Self {
        Self { host, staged: Box::new([[Row::ZERO; 2]; 3]), results: Box::new(Results::ZERO), disturb }
    }

    #[inline(always)]
    pub fn run(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        operation: &Operation,
    ) -> Result<(), Stop> {
        let form = operation.form;
        if form == Form::MovesLanes {
            move_lanes(wave, instruction);
            return Ok(());
        }
        let is_modified = (form == Form::Modified) | (form == Form::Float) & !wave.mode.is_usual();
        let exec = if is_modified { self.stage(wave, instruction, operation) } else { wave.exec() };
        let (chunks, [first, second, third], [a, b, c]) =
            (Chunks::of(exec), &mut *self.staged, &operation.sources);
        let mut lanes = Lanes {
            instruction,
            sources: match is_modified {
                true => [first.each_ref(), second.each_ref(), third.each_ref()],
                false => [
                    fetch(a, wave, chunks, first),
                    fetch(b, wave, chunks, second),
                    fetch(c, wave, chunks, third),
                ],
            },
            mask: wave.scalar(operation.mask, Type::Mask),
            exec,
            chunks,
            mode: wave.mode,
            disturb: self.disturb,
            host: self.host,
            results: &mut self.results,
        };
        let known =
            if form == Form::Packed { packed::compute(&mut lanes) } else { lanes.compute(instruction.op) };
        if !known {
            return Err(Stop::unmodelled("this instruction"));
        }
        let results = &mut *self.results;
        if let Some((first, ty)) = operation.result {
            let (mode, registers) = (wave.mode, &mut wave.vectors[first.into()..]);
            if is_modified || form == Form::Packed {
                let old = &registers[0];
                self.host.run(
                    &mut results.rows,
                    #[inline(always)]
                    |rows| modifiers::finish(instruction, ty, mode, chunks, rows, old),
                );
            }
            write(&mut registers[0], &results.rows[0], exec);
            if ty.registers() > 1 {
                write(&mut registers[1], &results.rows[1], exec);
            }
        }
        if operation.flags != Operand::None || operation.writes_exec {
            let flags = chunks.gather(&results.flags) & exec;
            wave.set_scalar(operation.flags, Type::Mask, flags);
            if operation.writes_exec {
                wave.set_pair(register::EXEC, flags);
            }
        }
        Ok(())
    }

    /// Puts every source, with its modifiers, into `staged`. Returns the lanes that are written.
    fn stage(&mut self, wave: &Wave, instruction: &Instruction, operation: &Operation) -> u64 {
        self.host.run(
            &mut *self.staged,
            #[inline(always)]
            |staged| {
                let mut exec = wave.exec();
                for (index, (_, ty)) in
                    inputs(instruction).enumerate().filter(|(_, (_, ty))| *ty != Type::Mask)
                {
                    let (rows, chunks) = (&mut staged[index], Chunks::of(exec));
                    match &operation.sources[index] {
                        &Source::Vector([low, high]) => {
                            rows[0] = wave.vectors[usize::from(low)];
                            if high != low {
                                rows[1] = wave.vectors[usize::from(high)];
                            }
                        }
                        source => _ = fetch(source, wave, chunks, rows),
                    }
                    if index == 0 && instruction.encoding == Encoding::Dpp {
                        exec = modifiers::permute(instruction, &mut rows[0], exec);
                    }
                    modifiers::prepare(instruction, index, ty, wave.mode, chunks, rows);
                }
                exec
            },
        )
    }
}

impl Lanes<'_> {
    /// Says whether there is such an operation.
    #[inline(always)]
    fn compute(&mut self, op: Op) -> bool {
        integer::compute(op, self) || float::compute(op, self)
    }
}

/// The instruction with the index in `m0` added to the operands that `m0` names.
pub fn with_index(wave: &Wave, instruction: &Instruction) -> Result<Instruction, Stop> {
    let (m0, mut indexed) = (wave.scalars[usize::from(register::M0)], *instruction);
    let operands = indexed.sources[..3].iter_mut().chain(&mut indexed.results[..1]);
    for (operand, bit) in operands.zip(INDEXED_OPERANDS..) {
        if let (Operand::Vector(number), 1) = (operand, m0 >> bit & 1) {
            wave.require_vectors(u32::from(*number) + (m0 & INDEX_MASK) + 1)?;
            *number += (m0 & INDEX_MASK) as u8;
        }
    }
    wave.require_vectors(vectors_needed(&indexed)).map(|()| indexed)
}

/// The operations that name a lane, which pay no heed to `exec`, and the swap.
fn move_lanes(wave: &mut Wave, instruction: &Instruction) {
    let ([result, _], [source, lane, ..]) = (instruction.results, instruction.sources);
    let lane = match instruction.op {
        Op::v_readfirstlane_b32 => wave.exec().trailing_zeros() as usize,
        _ => wave.scalar(lane, Type::B32) as usize,
    } % WAVE;
    match (result, source) {
        (Operand::Scalar(_), _) => wave.set_scalar(result, Type::B32, wave.lane(source, 1, lane)),
        (Operand::Vector(to), Operand::Vector(from)) => {
            let (exec, first, second) =
                (wave.exec(), wave.vectors[usize::from(to)], wave.vectors[usize::from(from)]);
            write(&mut wave.vectors[usize::from(to)], &second, exec);
            write(&mut wave.vectors[usize::from(from)], &first, exec);
        }
        (Operand::Vector(to), _) => {
            wave.vectors[usize::from(to)][lane] = wave.scalar(source, Type::B32) as u32
        }
        _ => {}
    }
}
