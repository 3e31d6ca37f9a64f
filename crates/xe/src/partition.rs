//! Chooses the SIMD width and register count, and divides the general registers among the banks.
//!
//! In order they hold: the thread's header, the uniform bank, what spilling needs, the wide bank and the lane bank.
//! Each bank keeps one stride for the whole kernel, so a write under the lane mask never touches another lane's data.

use treepie_codegen::{Counts, File, Reg};
use treepie_ir::{Attr, MatrixTile, Op, Space};
use treepie_launch::Signature;
use treepie_opt::Lowered;
use treepie_xe_isa::{Device, GRF_BYTES};

use crate::lowering::MAX_COMPONENTS;
use crate::op::{GRF_DWORDS, Scan};
use crate::payload::Payload;
use crate::{Error, Options, SUBGROUP_SIZE};

const HEADER_GRFS: u32 = 1;
/// The register count at which every Xe device runs at full occupancy or near it.
const USUAL_GRFS: u32 = 128;
const FLAG_BITS: u32 = 128;
/// Room for a uniform message's address, data and result, which each start a general register.
const MESSAGE_GRFS: u32 = 3;
/// What the uniform bank keeps when it and the per-lane banks all want more than there is.
const FAIR_UNIFORM_GRFS: u32 = 16;
/// The operands of one instruction: a vector and its address, or three sources and a result.
const LEAST_LANE_REGISTERS: u32 = MAX_COMPONENTS + 2;
/// The operands of a matrix product, and a copy of its sum.
const MATRIX_GRFS: u32 =
    (MatrixTile::DWORDS[0] + MatrixTile::DWORDS[1] + 2 * MatrixTile::DWORDS[2]) / GRF_DWORDS;
const LEAST_WIDE_REGISTERS: u32 = 4;
/// The threads that one work-group may have at the usual register count.
const GROUP_THREADS: u32 = 64;

/// More registers halve the threads that hide latency, so they are taken only for a demand beyond this.
const WORTH_MORE_GRFS: u32 = USUAL_GRFS * 3 / 2;

/// What a kernel asks of the machine, apart from registers.
pub struct Needs {
    pub device: &'static Device,
    /// The SIMD widths that it can run at, widest first.
    pub widths: Vec<u32>,
    /// Of each lane.
    pub private_bytes: u32,
    group_size: Option<u32>,
    /// Room for the payload, and for the operands of any one instruction.
    least_uniform_grfs: u32,
    has_matrices: bool,
    register_limit: Option<u32>,
}

impl Needs {
    pub fn new(
        signature: &Signature,
        lowered: &Lowered,
        payload: &Payload,
        options: &Options,
    ) -> Result<Self, Error> {
        let device = options.device;
        let function = &lowered.function;
        let is_scan = |inst| matches!(function.attr(inst), Attr::Reduction { .. });
        let group_size =
            signature.required_local_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        // A private access needs a surface, even in a kernel with no variable.
        let is_private = |inst| function.access(inst).is_some_and(|access| access.space == Space::Private);
        let private_bytes =
            lowered.private_bytes.max(function.insts().any(is_private).into()).next_multiple_of(8);
        let mut widths = match signature.required_subgroup_size.or(options.simd) {
            Some(width @ (16 | 32)) => vec![width],
            Some(other) => {
                return Err(Error::Unsupported(format!("a subgroup has 16 or 32 lanes here, not {other}")));
            }
            None if function.sees_subgroup() => vec![SUBGROUP_SIZE],
            None => vec![32, 16],
        };
        let narrowest = widths[widths.len() - 1];
        within("bytes of private memory", private_bytes, device.max_scratch_bytes / narrowest)?;
        within("bytes of shared memory", lowered.shared_bytes, device.max_slm_bytes)?;
        within("bytes of arguments", payload.bytes, device.max_argument_bytes)?;
        within("work-items in a group", group_size.unwrap_or(1), device.max_group_size)?;
        widths.retain(|&width| private_bytes * width <= device.max_scratch_bytes);
        let work_grfs = if function.insts().any(is_scan) { Scan::MOST_WORK_DWORDS / GRF_DWORDS } else { 0 };
        let least_uniform_grfs = MESSAGE_GRFS.max(work_grfs).max(payload.grfs()) + 1;
        let register_limit = options.register_limit;
        let has_matrices = function.insts().any(|inst| function[inst].op == Op::MatrixMulAdd);
        Ok(Self {
            has_matrices,
            device,
            widths,
            private_bytes,
            group_size,
            least_uniform_grfs,
            register_limit,
        })
    }

    /// The cost in dwords of a register of each bank at the widest width, and how much of that is free.
    pub fn pressure_goal(&self) -> (Counts, u32) {
        let mut weights = Counts::default();
        weights[File::Uniform] = 1;
        weights[File::Flag] = self.widths[0] / 2;
        weights[File::Lane] = self.widths[0];
        weights[File::Wide] = 2 * self.widths[0];
        // The banks peak in different places, so each block has to leave some room.
        (weights, self.register_limit.unwrap_or(USUAL_GRFS) * GRF_DWORDS * 3 / 4)
    }

    /// The general registers that a demand takes at the widest width that it may have, and how many there are.
    pub fn widest(&self, demand: Counts) -> [u32; 2] {
        let available = self.register_limit.map_or(USUAL_GRFS, |limit| limit.min(USUAL_GRFS));
        [Shares::of(demand, self.widths[0], self).total(), available]
    }

    /// From Xe3 on, fewer registers mean more threads. They are taken only if the scheduler still has room.
    fn small_shape(&self, demand: Counts) -> Option<(u32, u32)> {
        let count =
            self.device.resources.iter().map(|row| row.grf_count).rfind(|&count| count < USUAL_GRFS)?;
        let has_room = Shares::of(demand, self.widths[0], self).total() <= count * 3 / 4;
        (has_room && self.register_limit.is_none()).then_some((self.widths[0], count))
    }

    /// The widths and register counts to try, best first. More registers mean fewer threads, so a narrower kernel
    /// comes before a larger one, and no larger one is offered that would shrink the groups that the kernel can have.
    fn shapes(&self, demand: Counts) -> impl Iterator<Item = (u32, u32)> {
        let narrowest = self.widths[self.widths.len() - 1];
        let is_worth_more = Shares::of(demand, narrowest, self).total() > WORTH_MORE_GRFS;
        let usual_threads = self.device.resources(USUAL_GRFS).map_or(1, |row| u32::from(row.threads));
        let larger = self.device.resources.iter().filter(move |row| {
            let most_items = GROUP_THREADS * u32::from(row.threads) / usual_threads * narrowest;
            row.grf_count > USUAL_GRFS
                && is_worth_more
                && self.register_limit.is_none()
                && self.group_size.unwrap_or(self.device.max_group_size) <= most_items
        });
        self.widths
            .iter()
            .map(|&width| (width, USUAL_GRFS))
            .chain(larger.map(move |row| (narrowest, row.grf_count)))
    }
}

fn within(what: &str, asked: u32, limit: u32) -> Result<(), Error> {
    if asked <= limit {
        return Ok(());
    }
    Err(Error::Unsupported(format!("the kernel needs {asked} {what}, and the device allows {limit}")))
}

/// The general registers that spilling keeps for itself.
#[derive(Clone, Copy, Default)]
pub struct SpillRegisters {
    /// Each lane's offset in scratch memory of the first slot, for slots of dwords and of qwords.
    pub offsets: u32,
    pub wide_offsets: Option<u32>,
    /// For what goes to or from a slot and is not in a register of its own.
    pub staging: u32,
}

pub struct Partition {
    pub lanes: u32,
    pub grf_count: u32,
    pub tokens: u8,
    /// The size of each bank.
    pub registers: Counts,
    pub spill_registers: Option<SpillRegisters>,
    /// The bytes of scratch memory for all lanes' private variables. The slots follow.
    pub private_bytes: u32,
    uniform_grfs: u32,
    first_wide_grf: u32,
    first_lane_grf: u32,
}

/// The general registers of the three banks.
#[derive(Clone, Copy)]
struct Shares {
    uniform: u32,
    wide: u32,
    lane: u32,
}

impl Shares {
    fn of(demand: Counts, lanes: u32, needs: &Needs) -> Self {
        let spilled_flags = if demand[File::Flag] > FLAG_BITS / lanes { demand[File::Flag] } else { 0 };
        let uniform = (demand[File::Uniform] + spilled_flags + 1).div_ceil(GRF_DWORDS);
        Self {
            uniform: uniform.max(needs.least_uniform_grfs),
            wide: demand[File::Wide] * grfs_of(File::Wide, lanes),
            lane: demand[File::Lane] * grfs_of(File::Lane, lanes),
        }
    }

    fn total(self) -> u32 {
        HEADER_GRFS + self.uniform + self.wide + self.lane
    }

    /// Hands out spare registers, which let the scheduler start loads early and spare the allocator moves.
    fn grown(self, grfs: u32, lanes: u32) -> Self {
        let spare = grfs - self.total();
        let uniform = self.uniform + (spare / 4).min(2 * self.uniform);
        let wide = self.wide + (spare / 3).min(3 * self.wide);
        let wide = wide - wide % grfs_of(File::Wide, lanes);
        Self { uniform, wide, lane: grfs - HEADER_GRFS - uniform - wide }
    }

    /// Cuts the banks down to `grfs` in all, or as near as they can go.
    fn cut(self, grfs: u32, lanes: u32, needs: &Needs) -> Self {
        let least_wide = self.wide.min(LEAST_WIDE_REGISTERS * grfs_of(File::Wide, lanes));
        let for_matrices = if needs.has_matrices { MATRIX_GRFS } else { 0 };
        let least_lane = self.lane.min(for_matrices.max(LEAST_LANE_REGISTERS * grfs_of(File::Lane, lanes)));
        let fair = FAIR_UNIFORM_GRFS.min(grfs / 6).max(needs.least_uniform_grfs);
        let uniform = self.uniform.min(fair.max(grfs.saturating_sub(self.wide + self.lane)));
        let rest = grfs.saturating_sub(uniform).max(least_wide + least_lane);
        let wide = (rest * self.wide / (self.wide + self.lane).max(1))
            .min(self.wide)
            .clamp(least_wide, rest - least_lane);
        let wide = wide - wide % grfs_of(File::Wide, lanes);
        Self { uniform, wide, lane: rest - wide }
    }
}

fn grfs_of(file: File, lanes: u32) -> u32 {
    lanes * pitch(file) / GRF_BYTES
}

/// The bytes from one lane of a per-lane file to the next.
pub fn pitch(file: File) -> u32 {
    if matches!(file, File::Wide | File::WideSlot) { 8 } else { 4 }
}

impl Partition {
    pub fn new(needs: &Needs, demand: Counts) -> Self {
        let usable = |grf_count: u32| needs.register_limit.map_or(grf_count, |limit| limit.min(grf_count));
        let fits =
            |&(lanes, grf_count): &(u32, u32)| Shares::of(demand, lanes, needs).total() <= usable(grf_count);
        let fitting = needs.small_shape(demand).or_else(|| needs.shapes(demand).find(fits));
        let (lanes, grf_count) =
            fitting.or(needs.shapes(demand).last()).expect("the usual register count is on offer");
        let wanted = Shares::of(demand, lanes, needs);
        let (lane_grfs, wide_grfs) = (grfs_of(File::Lane, lanes), grfs_of(File::Wide, lanes));

        let cut = |reserved: u32| {
            wanted.cut(usable(grf_count).saturating_sub(HEADER_GRFS + reserved), lanes, needs)
        };
        let spills_wide = fitting.is_none() && cut(2 * lane_grfs).wide < wanted.wide;
        let (shares, reserved) = match (fitting, spills_wide) {
            (Some(_), _) => (wanted.grown(usable(grf_count), lanes), 0),
            (None, false) => (cut(2 * lane_grfs), 2 * lane_grfs),
            (None, true) => (cut(2 * lane_grfs + wide_grfs), 2 * lane_grfs + wide_grfs),
        };
        let offsets = HEADER_GRFS + shares.uniform;
        let wide_offsets = spills_wide.then_some(offsets + lane_grfs);
        let staging = wide_offsets.unwrap_or(offsets) + lane_grfs;

        let mut registers = Counts::default();
        registers[File::Flag] = FLAG_BITS / lanes;
        registers[File::Uniform] = shares.uniform * GRF_DWORDS - 1;
        registers[File::Wide] = shares.wide / wide_grfs;
        registers[File::Lane] = shares.lane / lane_grfs;
        Self {
            lanes,
            grf_count,
            tokens: needs.device.resources(grf_count).expect("the device has this register count").tokens,
            registers,
            spill_registers: fitting.is_none().then_some(SpillRegisters { offsets, wide_offsets, staging }),
            private_bytes: (needs.private_bytes * lanes).next_multiple_of(GRF_BYTES),
            uniform_grfs: shares.uniform,
            first_wide_grf: offsets + reserved,
            first_lane_grf: offsets + reserved + shares.wide,
        }
    }

    /// The demand that scheduling may cause. Spilled flags take uniform registers, so those are set aside.
    pub fn schedule_limits(&self, demand: Counts) -> Counts {
        let mut limits = self.registers;
        if demand[File::Flag] > limits[File::Flag] {
            limits[File::Uniform] = limits[File::Uniform].saturating_sub(demand[File::Flag]);
        }
        limits
    }

    /// Sizes the banks of slots for the demand after spilling.
    pub fn add_slots(&mut self, demand: Counts, needs: &Needs) -> Result<(), Error> {
        for bank in File::ALL.into_iter().filter(|&bank| bank.is_slot() && demand[bank] > 0) {
            self.registers[bank] = demand[bank] + 1;
        }
        within(
            "bytes of scratch memory for each thread",
            self.scratch_bytes(),
            needs.device.max_scratch_bytes,
        )
    }

    /// Where a register of the uniform, lane or wide bank starts, in bytes from `r0`.
    pub fn byte(&self, bank: File, reg: Reg) -> u32 {
        match bank {
            File::Lane => self.first_lane_grf * GRF_BYTES + reg * self.lanes * pitch(bank),
            File::Wide => self.first_wide_grf * GRF_BYTES + reg * self.lanes * pitch(bank),
            _ => HEADER_GRFS * GRF_BYTES + reg * 4,
        }
    }

    /// The byte of a uniform register outside the bank, for use within one operation.
    pub fn temporary(&self) -> u32 {
        self.byte(File::Uniform, self.registers[File::Uniform])
    }

    /// The general registers, from `r0` on, that hold several unrelated values.
    pub fn subdivided_grfs(&self) -> u32 {
        HEADER_GRFS + self.uniform_grfs
    }

    /// Where a slot starts, in bytes from the first.
    pub fn slot_offset(&self, bank: File, reg: Reg) -> u32 {
        let size = |bank: File| if bank == File::UniformSlot { 4 } else { self.lanes * pitch(bank) };
        let earlier = File::ALL.into_iter().filter(|&other| other.is_slot() && other < bank);
        earlier.map(|other| (self.registers[other] * size(other)).next_multiple_of(GRF_BYTES)).sum::<u32>()
            + reg * size(bank)
    }

    pub fn spill_bytes(&self) -> u32 {
        self.slot_offset(File::WideSlot, self.registers[File::WideSlot])
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.private_bytes + self.spill_bytes()
    }
}
