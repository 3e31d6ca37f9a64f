//! The latency model of Xe2, in cycles. docs/emulator.md gives its sources.
//!
//! A thread issues in order and has the machine to itself. Every access to global memory hits L1,
//! a fence aside, and a barrier costs the same however late the other threads come.

use treepie_xe_isa::message::Message;
use treepie_xe_isa::{Detail, Inst, Place, Reg, Send, Sfid, SyncFunction, Type};

const ALU: u32 = 10;
const INTO_ACCUMULATOR: u32 = 6;
/// Until a flag or an address that an instruction wrote can be used.
pub const FLAG_OR_ADDRESS: u32 = 16;
const MATH: u32 = 17;
/// What a branch costs besides, if it moves the thread.
pub const JUMP: u32 = 23;
const BARRIER: u32 = 30;
const SHARED: u32 = 28;
const SHARED_SIMD32: u32 = 45;
const SHARED_FENCE: u32 = 23;
const GLOBAL: u32 = 45;
const GLOBAL_FENCE: u32 = 35;
/// A message holds its sources for this long, and a cycle more for each of their registers.
const SEND_SOURCES: u32 = 8;
/// For one row, and for the most rows.
const DPAS: [u32; 2] = [22, 33];
/// The math unit takes this many times as long over a pass as the others.
const MATH_SLOWNESS: u32 = 4;
/// The cycles of work that can wait for a memory's path.
pub const LONGEST_QUEUE: u32 = 64;

/// What serves one instruction at a time, while the thread goes on to issue others.
#[derive(Clone, Copy)]
pub enum Resource {
    Math,
    Systolic,
    /// The paths to the two memories, each of which carries a register in a cycle.
    Shared,
    Global,
}

impl Resource {
    pub const COUNT: usize = Self::Global as usize + 1;
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// Until the next instruction can issue.
    pub issue: u32,
    /// The resource that must be free before it starts, and how long it keeps that busy.
    pub occupies: Option<(Resource, u32)>,
    /// From its start until the sources have been read.
    pub sources: u32,
    pub result: u32,
}

pub fn timing(inst: &Inst) -> Timing {
    let in_order = |issue, result| Timing { issue, occupies: None, sources: 0, result };
    match inst.detail {
        Detail::Sync(SyncFunction::Barrier) => in_order(BARRIER, BARRIER),
        Detail::Sync(_) | Detail::Branch(_) => in_order(1, 1),
        Detail::Math(_) => {
            let busy = MATH_SLOWNESS * passes(inst);
            Timing {
                occupies: Some((Resource::Math, busy)),
                ..in_order(passes(inst), MATH + busy - MATH_SLOWNESS)
            }
        }
        Detail::Dpas(shape) => {
            let rows = u32::from(shape.repeat);
            let result = DPAS[0] + (DPAS[1] - DPAS[0]) * rows.saturating_sub(1) / 7;
            Timing {
                issue: 1,
                occupies: Some((Resource::Systolic, rows)),
                sources: rows + SEND_SOURCES,
                result,
            }
        }
        Detail::Send(send) => message(inst, send),
        Detail::None | Detail::Bfn(_) => {
            let accumulates = matches!(inst.dst.place.reg(), Some(Reg::Acc(_)));
            in_order(passes(inst), if accumulates { INTO_ACCUMULATOR } else { ALU } + passes(inst) - 1)
        }
    }
}

fn message(inst: &Inst, send: Send) -> Timing {
    let is_fence = matches!(Message::decode(send), Ok(Message::Fence(_)));
    let (path, latency) = match send.sfid {
        Sfid::Gateway => (None, BARRIER),
        Sfid::Slm if is_fence => (Some(Resource::Shared), SHARED_FENCE),
        Sfid::Slm => (Some(Resource::Shared), if inst.exec_size > 16 { SHARED_SIMD32 } else { SHARED }),
        _ => (Some(Resource::Global), if is_fence { GLOBAL_FENCE } else { GLOBAL }),
    };
    let sources = SEND_SOURCES + u32::from(send.src0_len().unwrap_or(0)) + u32::from(send.src1_len);
    let registers = u32::from(send.dst_len().unwrap_or(0).max(send.src1_len)).max(1);
    Timing {
        issue: u32::from(inst.exec_size).div_ceil(16),
        occupies: path.map(|path| (path, registers)),
        sources,
        result: (latency + registers - 1).max(sources),
    }
}

/// How often an instruction goes through its pipe.
fn passes(inst: &Inst) -> u32 {
    let gathers = inst
        .sources()
        .iter()
        .any(|src| matches!(src.place, Place::Indirect { .. }) && src.region.has_address_per_row());
    let lanes_per_pass = match inst.dst.ty {
        _ if gathers => 1,
        Type::HF if inst.sources().iter().all(|src| src.ty == Type::HF) => 32,
        ty if ty.bytes() == 8 => 8,
        _ => 16,
    };
    u32::from(inst.exec_size).div_ceil(lanes_per_pass)
}
