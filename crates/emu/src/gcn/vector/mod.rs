//! The vector unit: gathers an instruction's operands with their modifiers, computes, and writes back.

mod division;
mod float;
mod integer;
mod lanes;
mod modifiers;
mod packed;

pub use float::extreme;
pub use integer::permute_bytes;
pub use modifiers::{result_part, source_part};
use treepie_gcn_isa::{Encoding, Flags, Format, Instruction, Op, Operand, Type, WAVE, register};

use self::lanes::{Lanes, Results, Wide};
use super::scalar::{INDEX_MASK, INDEXED_OPERANDS};
use super::step::vectors_needed;
use super::wave::Wave;
use super::{Row, Stop};

pub struct Alu {
    /// The operands that are not plain vector registers.
    staged: Box<[Wide; 3]>,
    results: Box<Results>,
    disturb: Option<u64>,
}

/// The operand and its type at each of three places. An accumulator counts as the last source.
fn inputs(instruction: &Instruction) -> impl Iterator<Item = (Operand, Type)> {
    let info = instruction.op.info();
    let accumulator =
        instruction.op.has(Flags::ACCUMULATES).then(|| (instruction.results[0], info.results[0]));
    instruction.sources.into_iter().zip(info.sources.iter().copied()).chain(accumulator).take(3)
}

fn write(row: &mut Row, values: &Row, exec: u64) {
    match exec {
        u64::MAX => *row = *values,
        _ => super::lanes(exec).for_each(|lane| row[lane] = values[lane]),
    }
}

impl Alu {
    pub fn new(disturb: Option<u64>) -> Self {
        Self {
            staged: Box::new([[[0; WAVE]; 2]; 3]),
            results: Box::new(Results { rows: [[0; WAVE]; 2], mask: 0 }),
            disturb,
        }
    }

    pub fn run(&mut self, wave: &mut Wave, instruction: &Instruction, plain: bool) -> Result<(), Stop> {
        let (op, info, mut exec) = (instruction.op, instruction.op.info(), wave.exec());
        if matches!(
            op,
            Op::v_nop | Op::v_readlane_b32 | Op::v_readfirstlane_b32 | Op::v_writelane_b32 | Op::v_swap_b32
        ) {
            move_lanes(wave, instruction);
            return Ok(());
        }
        let plain =
            plain && wave.mode.is_usual() && info.format != Format::Vop3p && !op.has(Flags::SELECTS_HALVES);
        let mut mask = if op.has(Flags::READS_VCC) { wave.pair(register::VCC) } else { 0 };
        let mut direct = [None; 3];
        for (index, (operand, ty)) in inputs(instruction).enumerate() {
            let (staged, count) = (&mut self.staged[index], ty.registers() as usize);
            match operand {
                _ if ty == Type::Mask => mask = wave.scalar(operand, ty),
                Operand::Vector(first) if plain => {
                    direct[index] = Some([first.into(), usize::from(first) + count - 1])
                }
                Operand::Vector(first) => {
                    staged[..count].copy_from_slice(&wave.vectors[first.into()..][..count])
                }
                _ => {
                    let value = wave.scalar(operand, ty);
                    (0..count).for_each(|half| staged[half].fill((value >> (32 * half)) as u32));
                }
            }
            if !plain && ty != Type::Mask && info.format != Format::Vop3p {
                if index == 0 && instruction.encoding == Encoding::Dpp {
                    exec = modifiers::permute(instruction, &mut staged[0], exec);
                }
                modifiers::prepare(instruction, index, ty, wave.mode, staged);
            }
        }
        let sources = std::array::from_fn(|index| match direct[index] {
            Some(rows) => rows.map(|row: usize| &wave.vectors[row]),
            None => self.staged[index].each_ref(),
        });
        let count = (u64::BITS - exec.leading_zeros()) as usize;
        let mut lanes = Lanes {
            instruction,
            sources,
            mask,
            count,
            mode: wave.mode,
            disturb: self.disturb,
            results: &mut self.results,
        };
        let known = match info.format {
            Format::Vop3p => packed::compute(&mut lanes),
            _ => integer::compute(op, &mut lanes) || float::compute(op, &mut lanes),
        };
        if !known {
            return Err(Stop::unmodelled("this instruction"));
        }
        let results = &mut *self.results;
        for (&operand, &ty) in instruction.results.iter().zip(info.results) {
            let Operand::Vector(first) = operand else {
                wave.set_scalar(operand, ty, results.mask & exec);
                continue;
            };
            let registers = &mut wave.vectors[first.into()..][..ty.registers() as usize];
            if !plain {
                modifiers::finish(instruction, ty, wave.mode, &mut results.rows, &registers[0]);
            }
            registers
                .iter_mut()
                .zip(&results.rows)
                .for_each(|(register, values)| write(register, values, exec));
        }
        if op.has(Flags::WRITES_EXEC) {
            wave.set_pair(register::EXEC, results.mask & exec);
        }
        Ok(())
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
