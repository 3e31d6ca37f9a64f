//! Where a vector instruction's operands are, worked out once.

use treepie_gcn_isa::{Encoding, Flags, Format, Instruction, Op, Operand, Status, Type};

use crate::gcn::wave::ALWAYS_ZERO;

#[derive(Clone, Copy)]
pub struct Operation {
    pub form: Form,
    /// An accumulator counts as the last source, and `v0` stands in for those that are absent.
    pub sources: [Source; 3],
    /// The lane mask among the sources.
    pub mask: Operand,
    /// The first vector register of the result.
    pub result: Option<(u8, Type)>,
    /// Where the mask of a comparison or of carries goes.
    pub flags: Operand,
    pub writes_exec: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// No modifier applies, and the float mode does not change its operands.
    Integer,
    /// No modifier applies.
    Float,
    Modified,
    /// It applies its own modifiers.
    Packed,
    /// It names a lane, or swaps registers.
    MovesLanes,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// The registers of the low word and the high one, which are the same unless it is wide.
    Vector([u8; 2]),
    /// Each word is that of a scalar register, or else these bits.
    Uniform {
        registers: [u8; 2],
        bits: [u32; 2],
    },
    Status(Status, Type),
}

/// The operand and its type at each of three places.
pub fn inputs(instruction: &Instruction) -> impl Iterator<Item = (Operand, Type)> {
    let info = instruction.op.info();
    let accumulator =
        instruction.op.has(Flags::ACCUMULATES).then(|| (instruction.results[0], info.results[0]));
    instruction.sources.into_iter().zip(info.sources.iter().copied()).chain(accumulator).take(3)
}

pub fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn form(instruction: &Instruction) -> Form {
    use Op::*;
    let (op, info) = (instruction.op, instruction.op.info());
    let is_plain = instruction.modifiers.are_plain()
        && matches!(instruction.encoding, Encoding::Native | Encoding::Long)
        && !op.has(Flags::SELECTS_HALVES);
    match op {
        v_nop | v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32 | v_swap_b32 => Form::MovesLanes,
        _ if info.format == Format::Vop3p => Form::Packed,
        _ if !is_plain => Form::Modified,
        _ if info.sources.iter().chain(info.results).any(|ty| ty.is_float()) => Form::Float,
        _ => Form::Integer,
    }
}

impl Operation {
    pub fn of(instruction: &Instruction) -> Self {
        let op = instruction.op;
        let mut operation = Self {
            form: form(instruction),
            sources: [Source::Vector([0; 2]); 3],
            mask: if op.has(Flags::READS_VCC) { Operand::VCC } else { Operand::None },
            result: None,
            flags: Operand::None,
            writes_exec: op.has(Flags::WRITES_EXEC),
        };
        for ((operand, ty), source) in inputs(instruction).zip(&mut operation.sources) {
            let is_wide = ty.registers() > 1;
            match operand {
                _ if ty == Type::Mask => operation.mask = operand,
                Operand::Vector(first) => {
                    *source = Source::Vector([first, first.wrapping_add(is_wide.into())])
                }
                Operand::Status(status) => *source = Source::Status(status, ty),
                Operand::Scalar(first) => {
                    let registers = [first, if is_wide { first + 1 } else { ALWAYS_ZERO }];
                    *source = Source::Uniform { registers, bits: [0; 2] };
                }
                constant => {
                    let bits = halves(constant.value(ty).unwrap_or(0));
                    *source = Source::Uniform { registers: [ALWAYS_ZERO; 2], bits };
                }
            }
        }
        for (&operand, &ty) in instruction.results.iter().zip(op.info().results) {
            match operand {
                Operand::Vector(first) => operation.result = Some((first, ty)),
                _ => operation.flags = operand,
            }
        }
        operation
    }
}
