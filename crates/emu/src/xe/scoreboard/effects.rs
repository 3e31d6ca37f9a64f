//! What the scoreboard needs to know of one instruction: its unit, its waits and its bytes.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use smallvec::SmallVec;
use treepie_xe_isa::message::Message;
use treepie_xe_isa::{
    Detail, Distance, Flag, Format, Inst, Opcode, Pipe, Place, Reg, Resources, Sfid, SyncFunction, Token,
    TokenMode, Type,
};

use super::latency::{Timing, timing};
use crate::xe::alu::matrix_operands;
use crate::xe::message::{gather_list, gathered_registers};
use crate::xe::registers::{ACCUMULATORS, Elements, GRF, byte_range, whole_registers};
use crate::xe::thread::Thread;
use crate::xe::{Outcome, each_lane, first_lanes, illegal, unmodelled};

/// Where an instruction executes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// It only waits.
    None,
    InOrder(Pipe),
    Systolic,
    /// The messages of one queue read their payloads in order.
    Message(Queue),
}

/// Messages to one shared function for the same lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Queue {
    sfid: Sfid,
    lanes: (u8, u8),
    predicate: Option<Flag>,
}

/// What an instruction does for the order of accesses to shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedOrder {
    None,
    Store,
    Fence,
}

/// Bytes of general registers: a mask for each register that has any.
#[derive(Clone, Default)]
pub struct Footprint {
    masks: SmallVec<[(u8, u64); 4]>,
    /// A bit for each register's number modulo 64, to rule out most overlaps at once.
    summary: u64,
}

impl Footprint {
    fn add(&mut self, bytes: Range<usize>) {
        let bytes = bytes.start..bytes.end.min(ACCUMULATORS);
        for register in bytes.start / GRF..if bytes.is_empty() { 0 } else { bytes.end.div_ceil(GRF) } {
            let below = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(register * GRF) as u32);
            let mask = below(bytes.end) & !below(bytes.start);
            self.summary |= 1 << (register % 64);
            match self.masks.iter_mut().find(|(known, _)| usize::from(*known) == register) {
                Some((_, bytes)) => *bytes |= mask,
                None => self.masks.push((register as u8, mask)),
            }
        }
    }

    fn add_elements(&mut self, elements: Elements, lanes: u8, resources: Resources) -> Outcome {
        let (size, lanes) = (elements.ty.bytes() as usize, u32::from(lanes));
        let (runs, run) = match elements.region.stride(lanes as u8) {
            Some(0) => (1, 1),
            Some(1) => (1, lanes),
            _ => (lanes, 1),
        };
        elements.locate_direct(lanes - 1, resources)?;
        for lane in 0..runs {
            if let Some(at) = elements.locate_direct(lane, resources)? {
                self.add(at..at + run as usize * size);
            }
        }
        Ok(())
    }

    /// A register in which both have a byte.
    pub fn meets(&self, other: &Self) -> Option<u8> {
        if self.summary & other.summary == 0 {
            return None;
        }
        let shares = |&&(register, mask): &&(u8, u64)| {
            other
                .masks
                .iter()
                .any(|&(other_register, other_mask)| register == other_register && mask & other_mask != 0)
        };
        self.masks.iter().find(shares).map(|&(register, _)| register)
    }
}

/// What an instruction's indirect operands reach this time.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Reach {
    /// The first and last bytes of each, its destination last.
    spans: [(u16, u16); 4],
    /// The registers that a message gathers, as a set of bits.
    gathered: [u32; 8],
}

impl Reach {
    pub fn of(inst: &Inst, thread: &Thread) -> Outcome<Self> {
        let [a, b, c] = inst.src.each_ref().map(Elements::from);
        let mut reach = Self::default();
        let lanes = crate::xe::alu::written_lanes(inst, &thread.registers);
        for (span, elements) in reach.spans.iter_mut().zip([a, b, c, Elements::from(&inst.dst)]) {
            if matches!(elements.place, Place::Indirect { .. }) && lanes != 0 {
                *span = (u16::MAX, 0);
                for lane in each_lane(lanes) {
                    let at = elements.locate(lane, &thread.registers, thread.resources)?.unwrap_or(0) as u16;
                    *span = (span.0.min(at), span.1.max(at + elements.ty.bytes() as u16));
                }
            }
        }
        for register in gathered_registers(inst, thread)?.into_iter().map(|bytes| bytes.start / GRF) {
            reach.gathered[register / 32] |= 1 << (register % 32);
        }
        Ok(reach)
    }
}

/// The registers that hardware interlocks by itself, a bit each: four flags, `a0` and the accumulators.
pub type Interlocked = u8;
pub const INTERLOCKED_COUNT: usize = 6;
pub const ACCUMULATOR: Interlocked = 1 << 5;
const ADDRESS: Interlocked = 1 << 4;

#[derive(Clone)]
pub struct Effects {
    pub pc: u32,
    reach: Reach,
    pub opcode: Opcode,
    pub unit: Unit,
    /// The lanes whose being active matters to it.
    pub lanes: u32,
    /// Never of the inferred pipe.
    pub distance: Option<Distance>,
    /// The tokens whose holders must have read their sources, as a set of bits.
    pub awaits_sources: u32,
    /// The tokens whose holders must have finished.
    pub awaits_results: u32,
    pub takes: Option<u8>,
    pub reads: Footprint,
    pub writes: Footprint,
    pub interlocked_reads: Interlocked,
    pub interlocked_writes: Interlocked,
    pub shared_order: SharedOrder,
    pub timing: Timing,
}

impl PartialEq for Effects {
    fn eq(&self, other: &Self) -> bool {
        (self.pc, self.reach) == (other.pc, other.reach)
    }
}

impl Eq for Effects {}

impl Hash for Effects {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.pc, self.reach).hash(hasher);
    }
}

impl Effects {
    pub fn of(pc: u32, inst: &Inst, resources: Resources) -> Outcome<Self> {
        let named = |pipe| if pipe == Pipe::Inferred { inferred_pipe(inst) } else { pipe };
        let mut effects = Self {
            pc,
            reach: Reach::default(),
            opcode: inst.opcode,
            unit: unit(inst),
            lanes: match inst.detail {
                Detail::Branch(_) | Detail::Sync(_) => 0,
                _ if inst.no_mask => 0,
                _ => first_lanes(inst.exec_size.into()) << inst.channel_offset,
            },
            distance: inst.swsb.distance.map(|distance| Distance { pipe: named(distance.pipe), ..distance }),
            awaits_sources: 0,
            awaits_results: 0,
            takes: None,
            reads: Footprint::default(),
            writes: Footprint::default(),
            interlocked_reads: 0,
            interlocked_writes: 0,
            shared_order: shared_order(inst),
            timing: timing(inst),
        };
        effects.add_tokens(inst, resources)?;
        effects.add_footprints(inst, resources)?;
        effects.add_interlocks(inst);
        Ok(effects)
    }

    /// These effects, with those of the indirect operands.
    pub fn reaching(&self, reach: Reach) -> Self {
        let mut effects = Self { reach, ..self.clone() };
        let [sources @ .., written] = reach.spans.map(|(start, end)| start.into()..end.into());
        sources.into_iter().for_each(|bytes| effects.reads.add(bytes));
        effects.writes.add(written);
        for (word, first) in reach.gathered.into_iter().zip((0..).step_by(32)) {
            each_lane(word)
                .map(|bit| (first + bit as usize) * GRF)
                .for_each(|at| effects.reads.add(at..at + GRF));
        }
        effects
    }

    fn add_tokens(&mut self, inst: &Inst, resources: Resources) -> Outcome {
        if let Some(Token { id, mode }) = inst.swsb.token {
            if id >= resources.tokens {
                return illegal(format!("token ${id} does not exist at {} registers", resources.grf_count));
            }
            match mode {
                TokenMode::Src => self.awaits_sources = 1 << id,
                TokenMode::Dst => self.awaits_results = 1 << id,
                TokenMode::Take if !inst.opcode.is_out_of_order() => {
                    return illegal("an in-order instruction takes a token");
                }
                TokenMode::Take => (self.awaits_results, self.takes) = (1 << id, Some(id)),
            }
        }
        if let Detail::Sync(function @ (SyncFunction::AllRead | SyncFunction::AllWrite)) = inst.detail {
            let tokens = match inst.src[0].place {
                Place::Immediate(mask) => mask as u32,
                Place::NULL => u32::MAX,
                _ => return unmodelled("a set of tokens in a register"),
            };
            self.awaits_sources |= tokens;
            self.awaits_results |= if function == SyncFunction::AllWrite { tokens } else { 0 };
        }
        Ok(())
    }

    fn add_footprints(&mut self, inst: &Inst, resources: Resources) -> Outcome {
        const LINK_BYTES: usize = 8;
        match inst.detail {
            Detail::Send(send) => {
                let registers =
                    |place, count: Option<u8>| whole_registers(place, count.unwrap_or(0).into(), resources);
                self.writes.add(registers(inst.dst.place, send.dst_len())?);
                if gather_list(inst).is_none() {
                    self.reads.add(registers(inst.src[0].place, send.src0_len())?);
                }
                self.reads.add(registers(inst.src[1].place, Some(send.src1_len))?);
            }
            Detail::Dpas(shape) => {
                let [written, sources @ ..] = matrix_operands(inst, shape, resources)?;
                self.writes.add(written);
                sources.into_iter().for_each(|bytes| self.reads.add(bytes));
            }
            Detail::Branch(_) | Detail::Sync(_) => {
                self.reads.add_elements(
                    Elements { ty: Type::UD, ..Elements::from(&inst.src[0]) },
                    1,
                    resources,
                )?;
                if inst.opcode.format() == Format::Call {
                    self.writes.add(byte_range(inst.dst.place, LINK_BYTES, resources)?);
                }
            }
            Detail::None | Detail::Math(_) | Detail::Bfn(_) => {
                self.writes.add_elements((&inst.dst).into(), inst.exec_size, resources)?;
                for src in inst.sources() {
                    self.reads.add_elements(src.into(), inst.exec_size, resources)?;
                }
            }
        }
        Ok(())
    }

    fn add_interlocks(&mut self, inst: &Inst) {
        let of = |place: Place| match place {
            Place::Direct { reg: Reg::Flag(number), .. } => 1 << (number % 4),
            Place::Direct { reg: Reg::Acc(_), .. } => ACCUMULATOR,
            Place::Direct { reg: Reg::Address, .. } | Place::Indirect { .. } => ADDRESS,
            _ => 0,
        };
        let when = |holds: bool, registers: Interlocked| if holds { registers } else { 0 };
        let (flag, indirect) = (1 << inst.flag.register(), matches!(inst.dst.place, Place::Indirect { .. }));
        self.interlocked_reads = inst.sources().iter().fold(0, |all, src| all | of(src.place))
            | when(inst.predicate.is_some(), flag)
            | when(inst.opcode.reads_accumulator(), ACCUMULATOR)
            | when(indirect, ADDRESS);
        self.interlocked_writes = when(!indirect, of(inst.dst.place))
            | when(inst.writes_flag(), flag)
            | when(inst.opcode.writes_accumulator(), ACCUMULATOR);
    }
}

fn unit(inst: &Inst) -> Unit {
    match inst.detail {
        Detail::Sync(_) => Unit::None,
        Detail::Send(send) => Unit::Message(Queue {
            sfid: send.sfid,
            lanes: (inst.channel_offset, inst.exec_size),
            predicate: inst.predicate.map(|_| inst.flag),
        }),
        Detail::Dpas(_) => Unit::Systolic,
        Detail::Math(_) => Unit::InOrder(Pipe::Math),
        Detail::Branch(_) => Unit::InOrder(Pipe::Integer),
        _ if inst.dst.place.reg() == Some(Reg::Scalar) => Unit::InOrder(Pipe::Scalar),
        Detail::None | Detail::Bfn(_) => Unit::InOrder(pipe_of(inst.dst.ty)),
    }
}

fn pipe_of(ty: Type) -> Pipe {
    match ty {
        Type::DF => Pipe::Long,
        _ if ty.is_float() => Pipe::Float,
        _ => Pipe::Integer,
    }
}

fn inferred_pipe(inst: &Inst) -> Pipe {
    let has = |pipe| inst.sources().iter().any(|src| pipe_of(src.ty) == pipe);
    [Pipe::Long, Pipe::Integer].into_iter().find(|&pipe| has(pipe)).unwrap_or(Pipe::Float)
}

fn shared_order(inst: &Inst) -> SharedOrder {
    let Detail::Send(send @ treepie_xe_isa::Send { sfid: Sfid::Slm, .. }) = inst.detail else {
        return SharedOrder::None;
    };
    match Message::decode(send) {
        Ok(Message::Fence(_)) => SharedOrder::Fence,
        Ok(Message::Access(access)) if access.operation.is_store() => SharedOrder::Store,
        _ => SharedOrder::None,
    }
}
