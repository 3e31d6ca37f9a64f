//! Divides the registers and private memory.
//!
//! The scalar registers hold, in order: the scratch descriptor, the uniform bank, two pairs for use within one
//! operation, and the masks of waiting lanes. The vector registers hold the lane bank, then registers whose lanes
//! keep spilled scalars, then two for scans, then one through which spilled vectors pass.

use std::ops::Range;

use treepie_codegen::{Constraint, Counts, File, Op as Shared, Program, Reg};
use treepie_gcn_isa::{Chip, Kernel, Operand, WAVE, register};
use treepie_ir::{Attr, FloatMode, Function, Op, SystemValue};
use treepie_opt::Lowered;

use crate::op::Kind;
use crate::{Error, Gcn, Options};

/// The first scalar register after the scratch descriptor.
pub const FIRST_SCALAR: u32 = 4;
const RESERVED_SCALARS: u32 = 4;
/// The masks of waiting lanes that are sure to be in scalar registers. Any more may go into lanes.
const KERNEL_MASKS: u32 = 8;
const FUNCTION_MASKS: u32 = 2;
/// Room for the aligned operands of any one instruction.
const LEAST_SCALARS: u32 = 16;
const LEAST_VECTORS: u32 = 12;
/// Spare registers, which save the allocator from moving values to make room for a vector.
const SLACK: u32 = 2;
/// The largest group that a kernel must allow if it does not name its size.
const USUAL_GROUP_ITEMS: u32 = 256;
/// The vector registers below which starting loads early gains more than further waves would.
const COMFORTABLE_VECTORS: u32 = 32;
/// The vector registers that LLVM sets aside in a kernel for a function that it cannot see.
const FUNCTION_VECTORS: u32 = 32;
/// The offsets that a scratch access holds.
pub const SCRATCH_REACH: u32 = 1 << 12;
/// How many words a function takes and gives in vector registers. The work-item's ids come in the next.
pub const ARGUMENT_REGISTERS: u32 = 31;
pub const RESULT_REGISTERS: u32 = 32;
/// The scalar registers in which a function finds the pointer to the hidden arguments, the group's ids, and its
/// `inreg` arguments. Of those it takes as many as lie within its uniform bank.
pub const HIDDEN_POINTER_REGISTER: u32 = 8;
pub const GROUP_ID_REGISTERS: u32 = 12;
pub const SCALAR_ARGUMENTS: Range<u32> =
    16..register::RETURN_ADDRESS as u32 - RESERVED_SCALARS - 2 * FUNCTION_MASKS;

fn parameter_words(function: &Function) -> u32 {
    function.parameters().map(|parameter| function.ty(parameter).bits().div_ceil(32)).sum()
}

/// Where a plain function that asks for the work-item's ids keeps them: right after its parameters, so that they do
/// not stretch its lane bank.
pub fn id_register(function: &Function) -> Option<u32> {
    let asks =
        |inst| matches!(function.attr(inst), Attr::System(SystemValue::LocalId | SystemValue::SubgroupId, _));
    function.insts().any(asks).then(|| parameter_words(function).min(ARGUMENT_REGISTERS))
}

pub fn within(what: &str, asked: u32, limit: u32) -> Result<(), Error> {
    if asked <= limit {
        return Ok(());
    }
    Err(Error::Unsupported(format!("the kernel needs {asked} {what}, and the device allows {limit}")))
}

/// By the calling convention: every other eight from `v40` on.
fn is_callee_saved(vector: u32) -> bool {
    vector >= 40 && vector / 8 % 2 == 1
}

/// The offset of each of a function's variables, and their total size.
pub fn variable_offsets(function: &Function) -> (Vec<u32>, u32) {
    let mut end = 0u32;
    let offsets = function.variables.iter().map(|variable| {
        let offset = end.next_multiple_of(variable.align.max(4));
        end = offset.saturating_add(variable.size).min(u32::MAX / 2);
        offset
    });
    (offsets.collect(), end)
}

/// What is known of a program's needs before its registers are counted.
pub struct Needs {
    chip: &'static Chip,
    is_kernel: bool,
    most_scalars: u32,
    least_vectors: u32,
    most_vectors: u32,
    register_limit: u32,
    /// At least the masks of waiting lanes that exist at once.
    most_masks: u32,
    variable_bytes: u32,
    stack_argument_bytes: u32,
    scan_registers: u32,
    id_register: Option<u32>,
}

impl Needs {
    pub fn new(
        kernel: Option<&Kernel>,
        function: &Function,
        lowered: &Lowered,
        options: &Options,
    ) -> Result<Self, Error> {
        let chip = options.chip;
        let required = kernel.and_then(|kernel| kernel.signature.required_local_size);
        let most = kernel.and_then(|kernel| kernel.signature.max_group_items).unwrap_or(USUAL_GROUP_ITEMS);
        let items = required.map_or(most, |size| size.into_iter().fold(1, u32::saturating_mul));
        within("work-items in a group", items, chip.max_group_items)?;
        if kernel.is_none() && (lowered.shared_bytes > 0 || function.float_mode != FloatMode::default()) {
            return Err(Error::Unsupported("only a kernel can have shared variables or a float mode".into()));
        }
        let depths = function.insts().scan(0, |depth, inst| {
            *depth =
                *depth + u32::from(function[inst].op.opens_scope()) - u32::from(function[inst].op == Op::End);
            Some(*depth)
        });
        let (words, id_register) =
            (parameter_words(function), id_register(function).filter(|_| kernel.is_none()));
        let result_words = function.results.iter().map(|ty| ty.bits().div_ceil(32)).sum();
        Ok(Self {
            chip,
            is_kernel: kernel.is_some(),
            most_scalars: if kernel.is_some() { register::NUMBERED } else { register::RETURN_ADDRESS }.into(),
            least_vectors: LEAST_VECTORS
                .max(words.min(ARGUMENT_REGISTERS) + u32::from(id_register.is_some()))
                .max(result_words),
            id_register,
            most_vectors: chip.vector_registers_for(items),
            register_limit: options.register_limit.unwrap_or(u32::MAX).min(if kernel.is_some() {
                u32::MAX
            } else {
                FUNCTION_VECTORS
            }),
            // Lanes wait at a scope's end, and at the second arm of an `if`.
            most_masks: 2 * depths.max().unwrap_or(0),
            variable_bytes: if kernel.is_some() {
                lowered.private_bytes
            } else {
                variable_offsets(function).1
            },
            scan_registers: 2 * u32::from(
                function.insts().any(|inst| matches!(function.attr(inst), Attr::Reduction { .. })),
            ),
            stack_argument_bytes: 4 * words.saturating_sub(ARGUMENT_REGISTERS),
        })
    }

    /// The cost of a register of each bank, and how much of that is free.
    pub fn pressure_goal(&self) -> (Counts, u32) {
        let mut weights = Counts::default();
        (weights[File::Uniform], weights[File::Lane]) = (1, 4);
        (weights, 4 * (COMFORTABLE_VECTORS - SLACK).min(self.register_limit))
    }

    /// The most vector registers that leave as many waves on a SIMD unit as `count` does.
    fn same_occupancy(&self, count: u32) -> u32 {
        let (total, block) = (self.chip.vector_registers, self.chip.vector_block);
        let waves = (total / count.max(1).next_multiple_of(block)).clamp(1, self.chip.max_waves_per_simd);
        total / waves / block * block
    }

    /// The demand that scheduling may cause: what costs no wave that matters.
    pub fn schedule_limits(&self, demand: Counts) -> Counts {
        let mut limits = Counts::UNLIMITED;
        let vectors = self.same_occupancy(COMFORTABLE_VECTORS.max(demand[File::Lane] + self.scan_registers))
            - self.scan_registers;
        limits[File::Lane] = vectors.min(self.most_vectors).min(self.register_limit).saturating_sub(SLACK);
        limits[File::Uniform] = self.scalar_limit() - SLACK;
        limits
    }

    fn sure_masks(&self) -> u32 {
        self.most_masks.min(if self.is_kernel { KERNEL_MASKS } else { FUNCTION_MASKS })
    }

    pub fn scalar_limit(&self) -> u32 {
        let room = self.most_scalars - FIRST_SCALAR - RESERVED_SCALARS - 2 * self.sure_masks();
        let least = if self.is_kernel { LEAST_SCALARS } else { SCALAR_ARGUMENTS.end - FIRST_SCALAR };
        room.min(self.register_limit.max(least)) & !1
    }

    /// The size of the lane bank, given the demand after scalars have been spilled.
    pub fn vector_limit(&self, demand: Counts) -> Result<u32, Error> {
        let in_lanes = slots(demand, File::UniformSlot) + 2 * (self.most_masks - self.sure_masks());
        let holders = in_lanes.div_ceil(WAVE as u32) + self.scan_registers;

        within("vector registers", holders + self.least_vectors + 1, self.most_vectors)?;
        let room =
            self.most_vectors.min(self.register_limit).saturating_sub(holders).max(self.least_vectors + 1);
        Ok(if demand[File::Lane] <= room { room } else { room - 1 })
    }

    /// The size of each bank, given the demand after spilling.
    pub fn banks(&self, demand: Counts, limits: Counts, program: &Program<Gcn>) -> Counts {
        let mut banks = Counts::default();
        banks[File::Uniform] = (demand[File::Uniform] + 2 * SLACK).max(LEAST_SCALARS).next_multiple_of(4);
        // Slack is not worth a wave.
        let others = self.scan_registers + slots(demand, File::UniformSlot).div_ceil(WAVE as u32);
        let roomy = (demand[File::Lane] + others + SLACK).next_multiple_of(self.chip.vector_block);
        banks[File::Lane] =
            roomy.min(self.same_occupancy(demand[File::Lane] + others)).max(demand[File::Lane] + others)
                - others;
        let fixed = program.insts().filter(|inst| {
            matches!(inst.op, Shared::Preload | Shared::Machine(Gcn { kind: Kind::Return, .. }))
        });
        for operand in fixed.flat_map(|inst| inst.operands()) {
            if let (Constraint::Fixed(reg), Some(bank)) = (operand.constraint, operand.file()) {
                banks[bank] = banks[bank].max((u32::from(reg) + 1).next_multiple_of(if bank == File::Lane {
                    1
                } else {
                    2
                }));
            }
        }
        for bank in File::ALL {
            banks[bank] = if bank.is_slot() { slots(demand, bank) } else { banks[bank].min(limits[bank]) };
        }
        banks
    }
}

/// A bank of slots has a spare one for breaking cycles.
fn slots(demand: Counts, bank: File) -> u32 {
    demand[bank] + u32::from(demand[bank] > 0)
}

/// Where a scalar is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Register(Operand),
    /// In the lanes of vector registers, counted through all of them.
    Lane(u32),
}

pub struct Frame {
    pub is_kernel: bool,
    pub scalar_registers: u32,
    pub vector_registers: u32,
    pub scalar_slots: u32,
    pub vector_slots: u32,
    /// The size of the lane bank. The registers that are written whatever `exec` is follow.
    pub lane_bank: u32,
    pub holders: u32,
    pub id_register: Option<u32>,
    /// A pair for use within one operation, and one that keeps a branch's lane mask.
    pub temporary: Operand,
    pub condition: Operand,
    masks_in_registers: u32,
    /// The vector registers that a function must give back unchanged, each with its offset in private memory.
    pub saved: Vec<(u32, u32)>,
    /// Offsets in a work-item's private memory, or from a function's stack pointer.
    pub first_slot: u32,
    pub first_variable: u32,
    pub private_bytes: u32,
}

impl Frame {
    pub fn new(needs: &Needs, program: &Program<Gcn>, masks: u32) -> Result<Self, Error> {
        let banks = program.registers.expect("the program is allocated");
        let end_of = |bank: File| {
            let operands = program
                .insts()
                .flat_map(|inst| inst.operands())
                .filter(|operand| operand.file().map(<Gcn as treepie_codegen::Machine>::bank) == Some(bank));
            operands.map(|operand| operand.reg() + operand.len() as u32).max().unwrap_or(0)
        };
        let temporary = FIRST_SCALAR + end_of(File::Uniform).next_multiple_of(2);
        let first_mask = temporary + RESERVED_SCALARS;
        let masks_in_registers = masks.min((needs.most_scalars - first_mask) / 2);
        let (scalar_slots, vector_slots) = (banks[File::UniformSlot], banks[File::LaneSlot]);
        let holders =
            (scalar_slots + 2 * (masks - masks_in_registers)).div_ceil(WAVE as u32) + needs.scan_registers;
        let lane_bank = end_of(File::Lane);
        let vector_registers = lane_bank + holders + u32::from(vector_slots > 0);

        // Writing a lane ignores `exec`, so a function keeps the inactive lanes of such a register for its caller.
        let is_saved = |&vector: &u32| {
            !needs.is_kernel
                && (is_callee_saved(vector) || (lane_bank..lane_bank + holders).contains(&vector))
        };
        let saved: Vec<_> =
            (0..vector_registers).filter(is_saved).zip((needs.stack_argument_bytes..).step_by(4)).collect();
        let variable_bytes = needs.variable_bytes.min(u32::MAX / 2).next_multiple_of(4);
        let first_slot = if needs.is_kernel {
            variable_bytes
        } else {
            needs.stack_argument_bytes + 4 * saved.len() as u32
        };
        let end_of_slots = first_slot + 4 * vector_slots;
        let first_variable = if needs.is_kernel { 0 } else { end_of_slots.next_multiple_of(16) };
        let private_bytes = end_of_slots.max(first_variable + variable_bytes);
        within("bytes of private memory", private_bytes, needs.chip.private_bytes)?;
        if !needs.is_kernel {
            within("bytes of stack for arguments and spills", end_of_slots, SCRATCH_REACH)?;
        }
        Ok(Self {
            is_kernel: needs.is_kernel,
            scalar_registers: first_mask + 2 * masks_in_registers,
            vector_registers,
            scalar_slots,
            vector_slots,
            lane_bank,
            holders,
            id_register: needs.id_register,
            temporary: Operand::Scalar(temporary as u8),
            condition: Operand::Scalar(temporary as u8 + 2),
            masks_in_registers,
            saved,
            first_slot,
            first_variable,
            private_bytes,
        })
    }

    pub fn scalar(&self, reg: Reg) -> Operand {
        Operand::Scalar((FIRST_SCALAR + reg) as u8)
    }

    /// The vector register through which spilled values pass from slot to slot.
    pub fn staging(&self) -> Operand {
        Operand::Vector((self.lane_bank + self.holders) as u8)
    }

    pub fn wave_registers(&self) -> [Operand; 2] {
        [2, 1].map(|back| Operand::Vector((self.lane_bank + self.holders - back) as u8))
    }

    /// The register and the lane of a scalar that is kept in lanes.
    pub fn lane(&self, index: u32) -> [Operand; 2] {
        [
            Operand::Vector((self.lane_bank + index / WAVE as u32) as u8),
            Operand::Integer((index % WAVE as u32) as i8),
        ]
    }

    /// Where a mask of waiting lanes is. The deepest are used most, so they get the registers.
    pub fn mask(&self, number: u32, masks: u32) -> Home {
        match number.checked_sub(masks - self.masks_in_registers) {
            Some(index) => Home::Register(self.temporary.offset(RESERVED_SCALARS + 2 * index)),
            None => Home::Lane(self.scalar_slots + 2 * number),
        }
    }
}
