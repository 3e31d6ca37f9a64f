//! An instruction with all that can be worked out before it runs.

use treepie_gcn_isa::check::{Exposure, Traffic, problem};
use treepie_gcn_isa::{Chip, Encoding, Format, Instruction, Op, Operand, Type, Unit};

use super::access::Transfer;

#[derive(Clone, Copy)]
pub enum Action {
    Scalar,
    /// `plain` says that no modifier applies.
    Vector {
        plain: bool,
    },
    ScalarMemory,
    Memory(Transfer),
    Unknown,
    Illegal(&'static str),
}

pub struct Step {
    pub instruction: Instruction,
    pub action: Action,
    pub offset: u32,
    pub size: u32,
    /// The step that a branch goes to.
    pub target: Option<u32>,
    /// How many vector registers the wave must have for it.
    pub vectors_needed: u32,
    pub traffic: Traffic,
    pub exposure: Exposure,
    /// How long the wave is busy issuing it.
    pub cycles: u32,
}

/// A wave passes through a SIMD unit of 16 lanes in four cycles; the slow operations take four or
/// sixteen times as long.
fn cycles(op: Op) -> u32 {
    use Op::*;
    const PASS: u32 = 4;
    let info = op.info();
    match op {
        _ if op.unit() != Unit::Vector => PASS,
        _ if info.sources.contains(&Type::F64) && info.format != Format::Vopc => 16 * PASS,
        v_mul_lo_u32 | v_mul_hi_u32 | v_mul_hi_i32 | v_mad_u64_u32 | v_mad_i64_i32 | v_exp_f32
        | v_log_f32 | v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_sqrt_f32 | v_sin_f32 | v_cos_f32
        | v_exp_f16 | v_log_f16 | v_rcp_f16 | v_rsq_f16 | v_sqrt_f16 | v_sin_f16 | v_cos_f16 => 4 * PASS,
        _ => PASS,
    }
}

pub fn vectors_needed(instruction: &Instruction) -> u32 {
    let end = |(_, operand, ty): (_, Operand, Type)| {
        if let Operand::Vector(first) = operand { u32::from(first) + ty.registers() } else { 0 }
    };
    instruction.operands().map(end).max().unwrap_or(0)
}

fn action(chip: &Chip, instruction: &Instruction) -> Action {
    if let Some(why) = problem(chip, instruction) {
        return Action::Illegal(why);
    }
    match instruction.op.unit() {
        Unit::Scalar => Action::Scalar,
        Unit::ScalarMemory => Action::ScalarMemory,
        Unit::Vector => Action::Vector {
            plain: instruction.modifiers.are_plain()
                && matches!(instruction.encoding, Encoding::Native | Encoding::Long),
        },
        Unit::VectorMemory | Unit::Shared => Action::Memory(Transfer::of(instruction.op)),
    }
}

impl Step {
    /// Bytes that are no instruction become a step that faults if it is reached.
    pub fn decode(chip: &Chip, code: &[u8]) -> Vec<Self> {
        let (mut steps, mut offset) = (Vec::new(), 0);
        while offset < code.len() {
            let decoded = Instruction::decode(&code[offset..]);
            let (instruction, size) = decoded.unwrap_or((Instruction::control(Op::s_nop, 0), 4));
            steps.push(Self {
                instruction,
                action: if decoded.is_some() { action(chip, &instruction) } else { Action::Unknown },
                offset: offset as u32,
                size: size as u32,
                target: None,
                vectors_needed: vectors_needed(&instruction),
                traffic: Traffic::of(&instruction),
                exposure: Exposure::of(&instruction),
                cycles: cycles(instruction.op),
            });
            offset += size;
        }
        for index in 0..steps.len() {
            let target = steps[index].instruction.target(steps[index].offset as usize);
            let found =
                target.and_then(|target| steps.binary_search_by_key(&target, |step| step.offset.into()).ok());
            steps[index].target = found.map(|target| target as u32);
        }
        steps
    }
}
