//! Rules that an instruction can break although it has an encoding, and a kernel's limits.

use super::{Finding, Flow, RegisterSet};
use crate::object::Setting;
use crate::{
    Chip, Encoding, Field, Flags, Instruction, Kernel, Op, Operand, Slot, Type, Unit, dpp, part, register,
    unused,
};

fn register_problem(operand: Operand, ty: Type) -> Option<&'static str> {
    let count = ty.registers();
    match operand {
        Operand::Vector(_) if ty == Type::Mask => Some("a lane mask must be in scalar registers"),
        Operand::Vector(first) if u32::from(first) + count > 256 => {
            Some("it reaches past the last vector register")
        }
        Operand::Scalar(first) => {
            let ends = [
                register::NUMBERED,
                register::XNACK_MASK,
                register::VCC,
                register::TTMP,
                register::M0,
                register::RESERVED,
                register::COUNT,
            ];
            let end = ends.into_iter().find(|&end| first < end).unwrap_or(0);
            if u32::from(first) % count.min(4) != 0 {
                Some("a group of scalar registers must be aligned")
            } else {
                (u32::from(first) + count > end.into())
                    .then_some("it reaches past the last scalar register of its kind")
            }
        }
        Operand::Integer(_) | Operand::Float(_) | Operand::Literal(_) | Operand::Status(_) if count > 2 => {
            Some("a constant cannot be this wide")
        }
        _ => None,
    }
}

fn vector_problem(chip: &Chip, instruction: &Instruction) -> Option<&'static str> {
    let (op, [first, second, third, _]) = (instruction.op, instruction.sources);
    let is_vector = |operand| matches!(operand, Operand::Vector(_));
    let mut on_bus: Vec<(Operand, u32)> = Vec::new();
    let sources = instruction.operands().filter(|(slot, ..)| matches!(slot, Slot::Source(_)));
    let implicit = op.has(Flags::READS_VCC).then_some((Operand::VCC, 2));
    for used in sources.map(|(_, operand, ty)| (operand, ty.registers())).chain(implicit) {
        let is_free = op == Op::v_writelane_b32 && used.0 == Operand::M0 && second == Operand::M0;
        if used.0.uses_constant_bus() && !is_free && !on_bus.contains(&used) {
            on_bus.push(used);
        }
    }
    let control = instruction.get(Field::DppControl);
    let known_control = match control {
        ..dpp::ROW_SHL => true,
        dpp::ROW_SHL..dpp::WAVE_SHL => !control.is_multiple_of(16),
        dpp::WAVE_SHL..dpp::ROW_MIRROR => control.is_multiple_of(4),
        _ => control <= dpp::ROW_BCAST_31,
    };
    let parts = [Field::ResultPart, Field::Source0Part, Field::Source1Part];
    let rules = [
        (on_bus.len() > chip.constant_bus, "it reads more scalar values than the constant bus carries"),
        (
            matches!(op, Op::v_readlane_b32 | Op::v_readfirstlane_b32 | Op::v_swap_b32) && !is_vector(first),
            "the source must be a vector register",
        ),
        (
            matches!(op, Op::v_readlane_b32 | Op::v_writelane_b32) && is_vector(second),
            "the lane number must be scalar",
        ),
        (op == Op::v_writelane_b32 && is_vector(first), "the value must be scalar"),
        (
            matches!(op, Op::v_div_scale_f32 | Op::v_div_scale_f64) && first != second && first != third,
            "the first source must be one of the other two",
        ),
        (op.has(Flags::SCALAR_RESULT) && instruction.results[0] == Operand::M0, "the result cannot be m0"),
        (!known_control, "the DPP control is reserved"),
        (parts.iter().any(|&field| instruction.get(field) > part::DWORD), "the SDWA part is reserved"),
        (instruction.get(Field::ResultUnused) > unused::PRESERVE, "the SDWA fill is reserved"),
    ];
    rules.into_iter().find_map(|(broken, rule)| broken.then_some(rule))
}

/// What is illegal about one instruction, if anything.
pub fn problem(chip: &Chip, instruction: &Instruction) -> Option<&'static str> {
    let about_registers = instruction.operands().find_map(|(_, operand, ty)| register_problem(operand, ty));
    let (data, special) = (
        instruction.registers(Slot::Result(0)) | instruction.registers(Slot::DATA),
        RegisterSet::of(Operand::M0, 4),
    );
    about_registers.or_else(|| match instruction.op.unit() {
        Unit::Vector => vector_problem(chip, instruction),
        Unit::ScalarMemory if !(data & special).is_empty() => Some("scalar memory cannot reach m0 or exec"),
        Unit::ScalarMemory if instruction.type_of(Slot::ADDRESS) == Some(Type::B128) => {
            (instruction.immediate < 0).then_some("an offset into a buffer cannot be negative")
        }
        _ if instruction.encoding == Encoding::Global && instruction[Slot::BASE] == Operand::EXEC => {
            Some("the base cannot be exec")
        }
        Unit::Scalar if instruction.op == Op::s_set_gpr_idx_mode => {
            (instruction.immediate > 15).then_some("there are only four operands to index")
        }
        Unit::Scalar if matches!(instruction.op, Op::s_setpc_b64 | Op::s_movrels_b32 | Op::s_movrels_b64) => {
            (!matches!(instruction.sources[0], Operand::Scalar(_))).then_some("the source must be a register")
        }
        _ => None,
    })
}

/// What an instruction uses that its kernel did not ask for.
fn beyond_grant(chip: &Chip, kernel: &Kernel, instruction: &Instruction) -> Option<String> {
    let (scalar, vector) = kernel.descriptor.registers(chip);
    let numbered = RegisterSet::of(Operand::Scalar(0), register::NUMBERED.into()) | RegisterSet::VECTORS;
    // `vcc` and its like lie at the top of the wave's share.
    let named =
        if ((instruction.reads() | instruction.writes()) & RegisterSet::of(Operand::VCC, 2)).is_empty() {
            0
        } else {
            2
        };
    let granted =
        RegisterSet::of(Operand::Scalar(0), scalar - named) | RegisterSet::of(Operand::Vector(0), vector);
    if let Some(name) =
        ((instruction.reads() | instruction.writes()) & numbered).without(granted).first_name()
    {
        return Some(format!("{name} is beyond the registers that the descriptor asks for"));
    }
    let has_scratch = kernel.descriptor.get(Setting::ScratchOffset) != 0;
    (instruction.encoding == Encoding::Scratch && !has_scratch)
        .then(|| "the descriptor asks for no scratch memory".into())
}

pub(super) fn check(chip: &Chip, kernel: Option<&Kernel>, flow: &Flow) -> Vec<Finding> {
    let find = |index: usize| {
        let instruction = &flow.code[index].instruction;
        let is_last = index + 1 == flow.code.len();
        let message = match problem(chip, instruction) {
            Some(problem) => problem.into(),
            None if instruction.op.has(Flags::BRANCHES) && flow.targets[index].is_none() => {
                "the target is no instruction of this function".into()
            }
            None if is_last
                && flow.falls_through(index)
                && !matches!(instruction.op, Op::s_trap | Op::s_swappc_b64) =>
            {
                "execution runs off the end of the function".into()
            }
            None => beyond_grant(chip, kernel?, instruction)?,
        };
        Some((index, message))
    };
    (0..flow.code.len()).filter_map(find).collect()
}

pub(super) fn check_kernel(chip: &Chip, kernel: &Kernel) -> Vec<String> {
    let descriptor = &kernel.descriptor;
    let (scalar, vector) = descriptor.registers(chip);
    let private_bytes = descriptor.get(Setting::PrivateBytes);
    let rules = [
        (
            descriptor.get(Setting::SharedBytes) > chip.shared_bytes,
            "it needs more shared memory than there is",
        ),
        (private_bytes > chip.private_bytes, "it needs more private memory than there is"),
        (
            private_bytes > 0 && descriptor.get(Setting::ScratchOffset) == 0,
            "it has private memory, but does not enable it",
        ),
        (
            descriptor.user_registers_needed() > descriptor.get(Setting::UserRegisters),
            "it asks for more user registers than it counts",
        ),
        (
            kernel.scalar_registers > scalar || kernel.vector_registers > vector,
            "the metadata counts more registers than the descriptor",
        ),
        (
            kernel.max_group_items > chip.group_items_for(vector),
            "its largest work-group does not fit with so many registers",
        ),
    ];
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, rule)| rule.into()).collect()
}
