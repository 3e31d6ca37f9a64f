//! An instruction with all that can be worked out before it runs, and straight runs of them.

use std::sync::OnceLock;

use treepie_gcn_isa::check::problem;
use treepie_gcn_isa::{Chip, Instruction, Op, Operand, Type, Unit};

use super::access::Transfer;
use super::hazards::Demand;
use super::vector::Operation;
use crate::transitions::LONGEST_BLOCK;

#[derive(Clone, Copy)]
pub enum Action {
    Scalar,
    Vector(Operation),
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
    /// The block that starts here, once a wave has entered it.
    block: OnceLock<Box<Block>>,
}

/// Steps that always run together: only the last can lead elsewhere, or hold the wave.
pub struct Block {
    pub demands: Vec<Demand>,
    pub messages: u32,
}

impl Block {
    /// The block at the start of `steps`.
    #[inline]
    pub fn starting(steps: &[Step]) -> Option<&Self> {
        Some(steps.first()?.block.get_or_init(|| {
            let steps = &steps[..steps.len().min(LONGEST_BLOCK)];
            let steps = steps.split_inclusive(Step::ends_block).next().unwrap_or(steps);
            let is_message = |step: &&Step| matches!(step.action, Action::ScalarMemory | Action::Memory(_));
            let messages = steps.iter().filter(is_message).count() as u32;
            Box::new(Self { demands: steps.iter().map(Demand::of).collect(), messages })
        }))
    }
}

/// How many vector registers a wave must have for an instruction.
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
        Unit::Vector => Action::Vector(Operation::of(instruction)),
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
                block: OnceLock::new(),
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

    fn ends_block(&self) -> bool {
        use Op::*;
        matches!(self.action, Action::Unknown | Action::Illegal(_))
            || self.instruction.target(self.offset as usize).is_some()
            || matches!(
                self.instruction.op,
                s_setpc_b64 | s_swappc_b64 | s_call_b64 | s_barrier | s_endpgm | s_trap | s_sethalt
            )
    }
}
