//! Decodes straight runs of instructions, once each, into what the thread executes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use treepie_launch::Options;
use treepie_xe_isa::message::Message;
use treepie_xe_isa::{Branch, Detail, Dpas, Inst, Opcode, Place, Reg, Resources, Send, Sfid, SyncFunction};

use super::message::{Transfer, gather_list};
use super::registers::{FloatMode, whole_registers};
use super::scoreboard::{Schedule, Transitions};
use super::thread::Thread;
use super::vector::{self, Setting, Step};
use super::{Outcome, Stop, illegal, unmodelled};
use crate::host::Host;
use crate::transitions::{LONGEST_BLOCK, StateId};

/// All that one host thread has worked out about a kernel.
pub struct Translation {
    blocks: Vec<(Key, Block)>,
    indices: FxHashMap<Key, usize>,
    /// For a block, the index of the one that came next the last time, by falling through and by a jump.
    successors: Vec<[usize; 2]>,
    latest: usize,
    transitions: Transitions,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    pc: u32,
    mode: FloatMode,
    /// Only `alu` follows undefined values, so nothing may run as vector steps.
    check_undefined: bool,
    /// Only `alu` disturbs the results of `math`.
    disturb_math: bool,
}

impl Key {
    #[inline]
    fn new(pc: u32, thread: &Thread, options: &Options) -> Self {
        let (check_undefined, disturb_math) = (thread.undefined.is_some(), options.disturb_math.is_some());
        Self { pc, mode: thread.registers.mode(), check_undefined, disturb_math }
    }
}

/// Instructions that always run together, with one mask of active lanes and one float mode.
#[derive(Default)]
pub struct Block {
    pub parts: Vec<Part>,
    pub steps: Vec<Step>,
    pub schedule: Schedule,
    /// The offset after the last instruction.
    pub end: u32,
    pub instructions: u32,
    pub messages: u32,
    /// It starts with a `sync.bar`.
    pub waits_for_barrier: bool,
}

/// Some vector steps, which cannot fault, and then the instruction at `pc`.
pub struct Part {
    pub steps: Range<usize>,
    pub action: Action,
    pub pc: u32,
}

pub enum Action {
    None,
    Compute(Inst),
    /// Brings `tm0` up to date.
    ReadClock,
    Multiply(Inst, Dpas),
    Transfer(Transfer),
    Fence {
        result: Range<usize>,
        shared: bool,
    },
    Signal {
        payload: usize,
    },
    Wait,
    Branch(Inst, Branch),
    End,
    Fail(Box<Stop>),
}

impl Translation {
    pub fn new(for_profile: bool) -> Self {
        let (indices, transitions) = (FxHashMap::default(), Transitions::new(for_profile));
        Self { blocks: Vec::new(), indices, successors: Vec::new(), latest: 0, transitions }
    }

    /// The block that `thread` runs next.
    #[inline]
    pub fn block(
        &mut self,
        code: &[u8],
        thread: &Thread,
        options: &Options,
    ) -> (&mut Block, &mut Transitions) {
        let key = Key::new(thread.pc, thread, options);
        let way = usize::from(thread.jumped);
        let guess = self.successors.get(self.latest).map_or(0, |successors| successors[way]);
        self.latest = match self.blocks.get(guess) {
            Some((known, _)) if *known == key => guess,
            _ => self.look_up(code, key, way, thread.resources),
        };
        (&mut self.blocks[self.latest].1, &mut self.transitions)
    }

    fn look_up(&mut self, code: &[u8], key: Key, way: usize, resources: Resources) -> usize {
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.blocks.push((key, Block::decode(code, key, u32::MAX, resources)));
            self.successors.push([0; 2]);
            self.blocks.len() - 1
        });
        self.successors[self.latest][way] = index;
        index
    }

    /// Forgets the scoreboard's states if there are too many, all but those in `live`.
    pub fn limit_memory<'a>(&mut self, live: impl Iterator<Item = &'a mut StateId>) {
        if self.transitions.limit_memory(live) {
            self.blocks.iter_mut().for_each(|(_, block)| block.schedule.forget());
        }
    }
}

pub fn decode_at(code: &[u8], pc: u32) -> Outcome<Inst> {
    match code.get(pc as usize..) {
        Some(bytes) if !bytes.is_empty() && pc.is_multiple_of(8) => {
            treepie_xe_isa::decode(bytes).or_else(illegal)
        }
        _ => illegal("the thread has left the code"),
    }
}

impl Block {
    /// What is left of this block after the message at `pc`, for a thread that has begun to follow undefined values.
    pub fn rest(&self, code: &[u8], pc: u32, thread: &Thread, options: &Options) -> Option<Self> {
        let next = pc + decode_at(code, pc).ok()?.size();
        (next < self.end)
            .then(|| Self::decode(code, Key::new(next, thread, options), self.end, thread.resources))
    }

    #[cold]
    fn decode(code: &[u8], key: Key, until: u32, resources: Resources) -> Self {
        let mut block = Self { end: key.pc, ..Self::default() };
        loop {
            let pc = block.end;
            match decode_at(code, pc).and_then(|inst| block.append(&inst, key, resources)) {
                Ok(true) if (block.instructions as usize) < LONGEST_BLOCK && block.end < until => continue,
                Ok(_) => block.add_part(pc, Action::None),
                Err(stop) => block.add_part(pc, Action::Fail(stop)),
            }
            return block;
        }
    }

    fn add_part(&mut self, pc: u32, action: Action) {
        let steps = self.parts.last().map_or(0, |part| part.steps.end)..self.steps.len();
        if !steps.is_empty() || !matches!(action, Action::None) {
            self.parts.push(Part { steps, action, pc });
        }
    }

    /// Adds `inst`, unless it must start a block. Returns whether the block can go on.
    fn append(&mut self, inst: &Inst, key: Key, resources: Resources) -> Outcome<bool> {
        let (pc, waits) = (self.end, inst.detail == Detail::Sync(SyncFunction::Barrier));
        // The scoreboard needs an indirect operand's address before the block runs.
        let indirect = |place| matches!(place, Place::Indirect { .. });
        let is_indirect = gather_list(inst).is_some()
            || indirect(inst.dst.place)
            || inst.sources().iter().any(|src| indirect(src.place));
        if (waits || is_indirect) && self.instructions != 0 {
            return Ok(false);
        }
        let action = self.translate(inst, key, resources)?;
        self.schedule.push(pc, inst, is_indirect, resources)?;
        self.waits_for_barrier |= waits;
        self.instructions += 1;
        self.messages += u32::from(matches!(action, Action::Transfer(_)));
        self.end += inst.size();
        let ends = matches!(action, Action::Branch(..) | Action::End | Action::Signal { .. })
            || inst.dst.place.reg() == Some(Reg::Control);
        if !matches!(action, Action::None) {
            self.add_part(pc, action);
        }
        Ok(!ends)
    }

    fn translate(&mut self, inst: &Inst, key: Key, resources: Resources) -> Outcome<Action> {
        if key.mode.is_alternative() {
            return unmodelled("the alternative float mode");
        }
        if inst.channel_offset + inst.exec_size > super::LANES as u8 {
            return illegal("the instruction's lanes go past the thread's last");
        }
        let may_step = !(key.check_undefined || key.disturb_math && inst.opcode == Opcode::Math);
        let setting = Setting { mode: key.mode, resources, host: Host::detect() };
        match inst.detail {
            Detail::Branch(branch) => Ok(Action::Branch(*inst, branch)),
            Detail::Send(send) => translate_send(inst, send, resources),
            Detail::Dpas(shape) => Ok(Action::Multiply(*inst, shape)),
            Detail::Sync(SyncFunction::Barrier) => Ok(Action::Wait),
            Detail::Sync(SyncFunction::Host) => unmodelled("`sync.host`"),
            Detail::Sync(_) => Ok(Action::None),
            _ if inst.opcode == Opcode::Nop => Ok(Action::None),
            _ if !inst.opcode.is_alu() => illegal("the thread has run into an `illegal` instruction"),
            _ if matches!(
                inst.dst.place.reg(),
                Some(Reg::ChannelEnable | Reg::State(_) | Reg::Message(_))
            ) =>
            {
                unmodelled("a write to this architecture register")
            }
            _ if may_step && vector::lower(inst, setting, &mut self.steps) => Ok(Action::None),
            _ => {
                if inst.sources().iter().any(|src| src.place.reg() == Some(Reg::Timestamp)) {
                    self.add_part(self.end, Action::ReadClock);
                }
                Ok(Action::Compute(*inst))
            }
        }
    }
}

fn translate_send(inst: &Inst, send: Send, resources: Resources) -> Outcome<Action> {
    match (Message::decode(send).or_else(unmodelled)?, send.end_of_thread) {
        (Message::EndOfThread, true) if inst.predicate.is_none() => Ok(Action::End),
        (Message::EndOfThread, _) | (_, true) => unmodelled("this way of ending a thread"),
        (Message::Access(access), _) => Transfer::new(inst, send, access, resources).map(Action::Transfer),
        (Message::Fence(fence), _) => {
            let result = whole_registers(inst.dst.place, send.dst_len().unwrap_or(0).into(), resources)?;
            Ok(Action::Fence { result, shared: fence.sfid == Sfid::Slm })
        }
        (Message::Barrier, _) if inst.predicate.is_some() => unmodelled("a predicated barrier"),
        (Message::Barrier, _) => match whole_registers(inst.src[0].place, 1, resources)? {
            payload if payload.is_empty() => illegal("a barrier message has no payload"),
            payload => Ok(Action::Signal { payload: payload.start }),
        },
    }
}
