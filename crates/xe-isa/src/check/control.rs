//! Rules on a kernel as a whole, on lanes, flags and tokens, and on branches.

use super::Strictness::{Own, Vendor};
use super::flow::falls_through;
use super::footprint::{File, for_each_access};
use super::rule::{Code, KernelRow, Row, Site, kernel_rule, rule};
use crate::{
    Branch, Detail, Format, Generation, Inst, Kernel, Opcode, Place, Reg, SyncFunction, TokenMode, Type, emit,
};

/// The hardware drops the low bits of a kernel's start address.
const ENTRY_ALIGN: u32 = 64;

pub const KERNEL_RULES: &[KernelRow] = &[
    kernel_rule(Vendor, "simd-size", "a kernel runs 16 or 32 lanes to a thread", |code| {
        ![16, 32].contains(&code.kernel.env.simd_size)
    }),
    kernel_rule(Vendor, "grf-count", "the device must offer the kernel's register count", |code| {
        code.device.resources(code.kernel.env.grf_count).is_none()
    }),
    kernel_rule(
        Vendor,
        "memory-limits",
        "shared memory, scratch memory and arguments must fit the device's limits",
        |code| {
            code.kernel.env.slm_size > code.device.max_slm_bytes
                || code.kernel.scratch_size > code.device.max_scratch_bytes
                || code.kernel.env.spill_size > code.kernel.scratch_size
        },
    ),
    kernel_rule(
        Vendor,
        "second-entry",
        "the second entry point is an instruction at a multiple of 64 bytes",
        |code| {
            let entry = code.kernel.env.offset_to_skip_per_thread_data_load;
            entry != 0 && (!entry.is_multiple_of(ENTRY_ALIGN) || code.index_at(entry.into()).is_none())
        },
    ),
    kernel_rule(Vendor, "runs-off-end", "the last instruction ends the thread, returns or jumps", |code| {
        last_working(code).is_none_or(falls_through)
    }),
    kernel_rule(
        Own,
        "padding",
        "128 zero bytes follow the code, because the hardware fetches ahead",
        |code| {
            let end = code.insts.last().map_or(0, |(offset, inst)| offset + inst.size());
            code.kernel.code.len() < end as usize + Kernel::PADDING
        },
    ),
];

fn last_working<'a>(code: &Code<'a>) -> Option<&'a Inst> {
    // Intel's compiler signs a kernel with moves to null after its end.
    let is_filler = |inst: &Inst| {
        matches!(inst.opcode, Opcode::Nop | Opcode::Sync)
            || inst.opcode == Opcode::Mov && inst.dst.place.is_null()
    };
    code.insts.iter().rev().map(|(_, inst)| inst).find(|inst| !is_filler(inst))
}

pub const RULES: &[Row] = &[
    rule(Vendor, "illegal-opcode", "zero bytes are no instruction", |it| it.opcode == Opcode::Illegal),
    rule(Own, "ignored-bits", "the bits that an instruction does not use are zero", has_stray_bits),
    rule(Vendor, "channel-offset", "the channel offset is a multiple of the execution size", |it| {
        !it.channel_offset.is_multiple_of(it.exec_size)
    }),
    rule(
        Vendor,
        "lanes-beyond-thread",
        "without (W), an instruction stays within the kernel's lanes",
        |it| {
            let lanes = it.code.kernel.env.simd_size.max(16);
            !it.no_mask && !it.opcode.is_branch() && u32::from(it.channel_offset + it.exec_size) > lanes
        },
    ),
    rule(Vendor, "predicate", "the opcode must take a predicate", |it| {
        it.predicate.is_some() && !it.opcode.takes_predicate()
    }),
    rule(
        Vendor,
        "sync-operand",
        "sync.allrd and sync.allwr take null or a mask, sync.bar also a flag, and the others null",
        |it| {
            let Detail::Sync(function) = it.detail else { return false };
            match it.src[0].place {
                Place::Immediate(_) => !matches!(
                    function,
                    SyncFunction::AllRead | SyncFunction::AllWrite | SyncFunction::Barrier
                ),
                Place::Direct { reg: Reg::Flag(_), .. } => function != SyncFunction::Barrier,
                place => !place.is_null(),
            }
        },
    ),
    rule(Vendor, "flag-range", "the lanes' bits lie within one flag register", |it| {
        (it.predicate.is_some() || it.writes_flag())
            && 16 * it.flag.half() + it.channel_offset + it.exec_size > 32
    }),
    rule(
        Vendor,
        "register-count",
        "operands lie within the thread's registers and accumulators",
        exceeds_registers,
    ),
    rule(Vendor, "generation", "the device's generation must have the opcode, type and register", |it| {
        match it.code.device.generation {
            Generation::Xe2 => {
                it.has_type(Type::HF8) || places(it).any(|place| place.reg() == Some(Reg::Scalar))
            }
            Generation::Xe3 => matches!(it.opcode, Opcode::Brc | Opcode::Brd),
        }
    }),
    rule(Vendor, "token-count", "a token's number is below the thread's count of tokens", |it| {
        it.swsb.token.is_some_and(|token| token.id >= it.code.resources().tokens)
    }),
    rule(
        Vendor,
        "token-holder",
        "every send takes a token unless it ends the thread, and besides only dpas does",
        |it| {
            let takes = it.swsb.token.is_some_and(|token| token.mode == TokenMode::Take);
            if takes {
                !it.opcode.is_out_of_order()
            } else {
                it.opcode.format() == Format::Send && !it.ends_thread()
            }
        },
    ),
    rule(Vendor, "barrier-count", "a kernel that waits at a barrier declares barrier_count", |it| {
        it.detail == Detail::Sync(SyncFunction::Barrier) && it.code.kernel.env.barrier_count == 0
    }),
];

fn places(inst: &Inst) -> impl Iterator<Item = Place> {
    inst.src.iter().map(|src| src.place).chain([inst.dst.place])
}

fn has_stray_bits(it: &Site) -> bool {
    let mut bytes = Vec::with_capacity(16);
    emit(it, &mut bytes).is_err() || !it.code.kernel.code[it.offset() as usize..].starts_with(&bytes)
}

fn exceeds_registers(it: &Site) -> bool {
    /// The accumulators from here on are the `mme` registers.
    const FIRST_MME: u16 = 8;
    let resources = it.code.resources();
    let mut exceeds = false;
    for_each_access(it, |span, _| {
        exceeds |= match span.file {
            File::Grf => u32::from(span.end) > resources.grf_count,
            File::Accumulator => span.first < FIRST_MME && span.end > resources.accumulators.into(),
            File::Address | File::Flag => false,
        }
    });
    exceeds
}

fn fields(it: &Site) -> Branch {
    if let Detail::Branch(branch) = it.detail { branch } else { Branch::default() }
}

/// The opcodes at the JIP and the UIP.
fn landings(it: &Site) -> [Option<Opcode>; 2] {
    let mut opcodes =
        it.targets(it.offset()).map(|target| Some(it.code.insts[it.code.index_at(target)?].1.opcode));
    [opcodes.next().flatten(), opcodes.next().flatten()]
}

pub const BRANCH_RULES: &[Row] = &[
    rule(Vendor, "branch-target", "a branch leads to the start of an instruction", |it| {
        it.opcode != Opcode::Calla && it.targets(it.offset()).any(|target| it.code.index_at(target).is_none())
    }),
    rule(
        Vendor,
        "branch-direction",
        "while and goto.b lead backward, and the other branches of lanes lead forward",
        |it| {
            let Branch { jip, uip, control } = fields(it);
            match it.opcode {
                Opcode::While => jip > 0,
                Opcode::Goto if control => jip <= 0 || uip > 0,
                Opcode::Join | Opcode::Endif => jip <= 0,
                Opcode::Goto | Opcode::If | Opcode::Else | Opcode::Break | Opcode::Cont | Opcode::Halt => {
                    jip <= 0 || uip < jip
                }
                _ => false,
            }
        },
    ),
    rule(
        Vendor,
        "reconvergence",
        "lanes that a branch parks are woken where it says: by a join, an endif or a while",
        |it| {
            let [jip, uip] = landings(it);
            let is_not = |landing: Option<Opcode>, wanted| landing.is_some_and(|opcode| opcode != wanted);
            match it.opcode {
                Opcode::Goto => is_not(jip, Opcode::Join) || !fields(it).control && is_not(uip, Opcode::Join),
                Opcode::If | Opcode::Else => is_not(uip, Opcode::Endif),
                Opcode::Break | Opcode::Cont => is_not(uip, Opcode::While),
                _ => false,
            }
        },
    ),
    rule(Vendor, "jmpi-lanes", "jmpi moves the whole thread: it has (W) and one lane", |it| {
        it.opcode == Opcode::Jmpi && (!it.no_mask || it.exec_size != 1)
    }),
];
