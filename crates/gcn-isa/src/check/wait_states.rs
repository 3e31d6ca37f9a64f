//! Dependencies that gfx900 does not check: other instructions, or `s_nop`, must keep the two apart.

use super::{Finding, Flow, RegisterSet};
use crate::{Encoding, Flags, HardwareBits, Instruction, Op, Operand, Slot, Status, Unit};

/// The most wait states that any rule asks for.
pub const LONGEST_WAIT: u32 = 5;

struct Rule {
    wait_states: u32,
    /// What the earlier instruction is not yet done with.
    first: fn(&Instruction) -> RegisterSet,
    /// What the later one must find ready.
    second: fn(&Instruction) -> RegisterSet,
    what: &'static str,
}

fn only_if(condition: bool, registers: impl FnOnce() -> RegisterSet) -> RegisterSet {
    if condition { registers() } else { RegisterSet::default() }
}

fn vector_result(instruction: &Instruction) -> RegisterSet {
    only_if(instruction.op.unit() == Unit::Vector, || instruction.writes())
}

fn scalar_result_of_vector(instruction: &Instruction) -> RegisterSet {
    vector_result(instruction) & RegisterSet::SCALARS
}

/// A hardware register, under the number of a scalar one.
fn hardware_register(instruction: &Instruction, ops: &[Op]) -> RegisterSet {
    let number = HardwareBits::from_immediate(instruction.immediate).register;
    RegisterSet::of(Operand::Scalar(number as u8), ops.contains(&instruction.op).into())
}

static RULES: [Rule; 8] = [
    Rule {
        wait_states: 5,
        first: scalar_result_of_vector,
        second: |i| only_if(i.op.unit() == Unit::VectorMemory, || i.reads()),
        what: "a vector operation wrote a scalar register that this memory access reads",
    },
    Rule {
        wait_states: 4,
        first: scalar_result_of_vector,
        second: |i| {
            only_if(matches!(i.op, Op::v_readlane_b32 | Op::v_writelane_b32), || i.registers(Slot::Source(1)))
        },
        what: "a vector operation wrote this lane number",
    },
    Rule {
        wait_states: 4,
        first: scalar_result_of_vector,
        second: |i| {
            only_if(matches!(i.op, Op::v_div_fmas_f32 | Op::v_div_fmas_f64), || {
                RegisterSet::of(Operand::VCC, 2)
            })
        },
        what: "a vector operation wrote vcc",
    },
    Rule {
        wait_states: 5,
        first: scalar_result_of_vector,
        second: |i| {
            let reads = |status| {
                2 * u32::from(i.op.unit() == Unit::Vector && i.sources.contains(&Operand::Status(status)))
            };
            let exec = if i.encoding == Encoding::Dpp { 2 } else { reads(Status::ExecIsZero) };
            RegisterSet::of(Operand::EXEC, exec) | RegisterSet::of(Operand::VCC, reads(Status::VccIsZero))
        },
        what: "a vector operation wrote a mask that this depends on",
    },
    Rule {
        wait_states: 2,
        first: |i| vector_result(i) & RegisterSet::VECTORS,
        second: |i| only_if(i.encoding == Encoding::Dpp, || i.reads()),
        what: "a vector operation wrote a register that DPP reads",
    },
    Rule {
        wait_states: 2,
        first: |i| hardware_register(i, &[Op::s_setreg_b32, Op::s_setreg_imm32_b32]),
        second: |i| hardware_register(i, &[Op::s_setreg_b32, Op::s_setreg_imm32_b32, Op::s_getreg_b32]),
        what: "this hardware register was set",
    },
    Rule {
        wait_states: 1,
        first: |i| {
            let wide = i.type_of(Slot::DATA).is_some_and(|ty| ty.registers() > 2);
            let is_store = i.op.unit() == Unit::VectorMemory && i.op.has(Flags::STORES);
            only_if(is_store && wide && !matches!(i[Slot::BUFFER_OFFSET], Operand::Scalar(_)), || {
                i.registers(Slot::DATA)
            })
        },
        second: vector_result,
        what: "a store of more than 64 bits still reads a register that this overwrites",
    },
    Rule {
        wait_states: 1,
        first: |i| only_if(i.op.unit() == Unit::Scalar, || i.writes() & RegisterSet::of(Operand::M0, 1)),
        second: |i| only_if(i.op.has(Flags::READS_M0), || i.reads()),
        what: "a scalar operation wrote m0",
    },
];

/// Which rules an instruction may be the first or second of, so that most pairs need no closer look.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exposure {
    pub first_of: u16,
    pub second_of: u16,
    /// The wait states that the instruction itself supplies.
    pub duration: u32,
}

impl Exposure {
    pub fn of(instruction: &Instruction) -> Self {
        let rules_where = |side: fn(&Rule) -> fn(&Instruction) -> RegisterSet| {
            RULES
                .iter()
                .enumerate()
                .map(|(bit, rule)| u16::from(!side(rule)(instruction).is_empty()) << bit)
                .sum()
        };
        let duration = 1 + if instruction.op == Op::s_nop { instruction.immediate as u32 & 15 } else { 0 };
        Self {
            first_of: rules_where(|rule| rule.first),
            second_of: rules_where(|rule| rule.second),
            duration,
        }
    }
}

/// The rule that two instructions break with `between` wait states between them, if any.
pub fn missing_wait_states(first: &Instruction, second: &Instruction, between: u32) -> Option<String> {
    let broken = |rule: &&Rule| {
        between < rule.wait_states && !((rule.first)(first) & (rule.second)(second)).is_empty()
    };
    let rule = RULES.iter().find(broken)?;
    Some(format!("{}, which needs {} wait states, not {between}", rule.what, rule.wait_states))
}

pub(super) fn check(flow: &Flow) -> Vec<Finding> {
    let exposures: Vec<_> = flow.code.iter().map(|placed| Exposure::of(&placed.instruction)).collect();
    let find = |second: usize| {
        let mut work: Vec<_> = flow.predecessors(second).map(|first| (first, 0)).collect();
        let mut seen = Vec::new();
        while let Some((first, between)) = work.pop() {
            if exposures[first].first_of & exposures[second].second_of != 0
                && let Some(message) = missing_wait_states(
                    &flow.code[first].instruction,
                    &flow.code[second].instruction,
                    between,
                )
            {
                return Some((second, message));
            }
            let further = between + exposures[first].duration;
            if further < LONGEST_WAIT && !seen.contains(&(first, between)) {
                seen.push((first, between));
                work.extend(flow.predecessors(first).map(|earlier| (earlier, further)));
            }
        }
        None
    };
    (0..flow.code.len()).filter(|&index| exposures[index].second_of != 0).filter_map(find).collect()
}

/// After a page fault the hardware repeats a whole run of scalar or of vector memory instructions, so
/// none in a run of several may overwrite what any of them reads. LLVM's code keeps to this only
/// among near neighbours, so the rule reaches no further.
pub(super) fn check_clauses(flow: &Flow) -> Vec<Finding> {
    let find = |index: usize| {
        let last = &flow.code[index].instruction;
        let unit =
            Some(last.op.unit()).filter(|unit| matches!(unit, Unit::ScalarMemory | Unit::VectorMemory))?;
        let earlier =
            flow.code[..index].iter().rev().take(LONGEST_WAIT as usize).map(|placed| &placed.instruction);
        let run = earlier.take_while(|earlier| earlier.op.unit() == unit);
        let (reads, writes) = run
            .fold(<(RegisterSet, RegisterSet)>::default(), |(reads, writes), earlier| {
                (reads | earlier.reads(), writes | earlier.writes())
            });
        let name =
            only_if(!writes.is_empty(), || (reads | last.reads()) & (writes | last.writes())).first_name()?;
        Some((index, format!("this run of memory instructions cannot be repeated: it overwrites {name}")))
    };
    (0..flow.code.len()).filter_map(find).collect()
}
