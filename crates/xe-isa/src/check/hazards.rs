//! The hazard checker: on every path, an instruction must wait for each earlier one that it depends on.
//!
//! The state at a point is the list of instructions that may still be running there. Waits and age
//! shorten it, paths merge by union, and an instruction that conflicts with an entry is a finding. The
//! list is short, since pipes are shallow and tokens few, so the work is near-linear in the code.

use std::collections::{BTreeSet, HashMap};

use super::flow::blocks;
use super::footprint::{File, Span, for_each_access};
use super::rule::Code;
use super::{Finding, Rule, Strictness};
use crate::{
    Detail, Distance, ExDesc, Generation, Inst, Opcode, Pipe, Place, Reg, SyncFunction, Token, TokenMode,
    Type,
};

const DISTANCE: Rule = Rule {
    name: "missing-distance",
    binds: Strictness::Vendor,
    says: "an instruction waits by distance for a recent one whose result it reads, or, in another pipe, \
           whose operand it overwrites",
};
const TOKEN: Rule = Rule {
    name: "missing-token-wait",
    binds: Strictness::Vendor,
    says: "an instruction waits for the token of a send or dpas whose result it touches or whose source it \
           overwrites",
};
const CONTROL: Rule = Rule {
    name: "control-register-wait",
    binds: Strictness::Vendor,
    says: "a write to cr0 or sr0, and the instruction after it, wait for all pipes",
};
const FIRST_ADDRESS: Rule = Rule {
    name: "first-address-write",
    binds: Strictness::Own,
    says: "the first write to a0 in the code waits for the float pipe",
};
pub const RULES: &[Rule] = &[DISTANCE, TOKEN, CONTROL, FIRST_ADDRESS];

/// The in-order pipe that an instruction runs in and counts in.
pub fn pipe(inst: &Inst) -> Option<Pipe> {
    match inst.dst.ty {
        _ if inst.opcode.is_branch() => Some(Pipe::Integer),
        _ if !inst.opcode.is_alu() => None,
        _ if inst.opcode == Opcode::Math => Some(Pipe::Math),
        _ if inst.dst.place.reg() == Some(Reg::Scalar) => Some(Pipe::Scalar),
        Type::DF => Some(Pipe::Long),
        ty => Some(if ty.is_float() { Pipe::Float } else { Pipe::Integer }),
    }
}

/// The pipe that a bare `@n` means.
fn inferred_pipe(inst: &Inst) -> Option<Pipe> {
    let has = |test: fn(Type) -> bool| inst.sources().iter().any(|src| test(src.ty));
    match inst.detail {
        Detail::Send(_) | Detail::Sync(_) => None,
        _ if has(|ty| ty == Type::DF) => Some(Pipe::Long),
        _ if has(|ty| !ty.is_float()) => Some(Pipe::Integer),
        _ => Some(Pipe::Float),
    }
}

/// How far back an instruction may still be running: Mesa's figures, or Intel's larger ones.
fn depth(inst: &Inst, pipe: Pipe, strictness: Strictness) -> u8 {
    match (strictness, pipe) {
        (Strictness::Vendor, Pipe::Long) => 14,
        (Strictness::Vendor, _) => 10,
        (Strictness::Own, Pipe::Math) => 18,
        (Strictness::Own, _) if inst.dst.ty.bytes() == 8 => 15,
        (Strictness::Own, _) => 11,
    }
}

/// Intel's compiler relies on one shared function reading messages for the same lanes in order, and
/// Mesa's on the systolic array reading in order.
fn reads_in_order(code: &Code, earlier: &Inst, later: &Inst) -> bool {
    let lanes = |inst: &Inst| (inst.exec_size, inst.channel_offset, inst.predicate.map(|_| inst.flag));
    let is_one_queue = match (earlier.detail, later.detail) {
        (Detail::Send(first), Detail::Send(second)) => {
            first.sfid == second.sfid && lanes(earlier) == lanes(later)
        }
        (Detail::Dpas(_), Detail::Dpas(_)) => true,
        _ => false,
    };
    is_one_queue && code.strictness == Strictness::Vendor
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// `distance` is 1 for the latest instruction of the pipe.
    InOrder { pipe: Pipe, distance: u8, depth: u8 },
    /// A `dpas` that has no token finishes with the next one that has.
    /// `read_by` are the tokens of later messages that cannot read their sources before this one has.
    OutOfOrder { token: Option<u8>, is_reading: bool, read_by: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Running {
    index: usize,
    /// See [`Accesses::classes`].
    class: usize,
    has_result: bool,
    progress: Progress,
}

/// What may be running, in the order of classes, with at most one entry for a class and token.
#[derive(Clone, Default)]
struct State(Vec<Running>);

impl State {
    fn is_busy(&self, wanted: Pipe) -> bool {
        self.0.iter().any(|entry| matches!(entry.progress, Progress::InOrder { pipe, .. } if pipe == wanted))
    }

    fn wait_for_distance(&mut self, Distance { pipe: named, count }: Distance, inst: &Inst) {
        let named = if named == Pipe::Inferred { inferred_pipe(inst) } else { Some(named) };
        self.0.retain(|entry| match entry.progress {
            Progress::InOrder { pipe, distance, .. } => {
                distance < count || named != Some(pipe) && named != Some(Pipe::All)
            }
            Progress::OutOfOrder { .. } => true,
        });
    }

    /// Waits for the tokens in `mask`: until they have read their sources, or until they are done.
    fn wait_for_tokens(&mut self, mask: u32, sources_only: bool) {
        self.0.retain_mut(|entry| match &mut entry.progress {
            Progress::OutOfOrder { token: Some(id), is_reading, read_by } => {
                let is_named = mask >> *id & 1 != 0;
                if is_named || mask & *read_by != 0 {
                    (*is_reading, *read_by) = (false, u32::MAX);
                }
                (sources_only || !is_named) && (*is_reading || entry.has_result)
            }
            _ => true,
        });
    }

    fn wait(&mut self, inst: &Inst) {
        if let Some(distance) = inst.swsb.distance {
            self.wait_for_distance(distance, inst);
        }
        if let Some(Token { id, mode }) = inst.swsb.token {
            self.wait_for_tokens(1 << id, mode == TokenMode::Src);
        }
        if let Detail::Sync(function @ (SyncFunction::AllRead | SyncFunction::AllWrite)) = inst.detail {
            let mask = match inst.src[0].place {
                Place::Immediate(mask) => mask as u32,
                place => {
                    if place.is_null() {
                        u32::MAX
                    } else {
                        0
                    }
                }
            };
            self.wait_for_tokens(mask, function == SyncFunction::AllRead);
        }
    }

    fn issue(&mut self, code: &Code, accesses: &Accesses, index: usize) {
        let inst = &code.insts[index].1;
        let progress = if let Some(own) = pipe(inst) {
            self.0.retain_mut(|entry| match &mut entry.progress {
                Progress::InOrder { pipe, distance, depth } if *pipe == own => {
                    *distance += 1;
                    distance <= depth
                }
                _ => true,
            });
            Progress::InOrder { pipe: own, distance: 1, depth: depth(inst, own, code.strictness) }
        } else {
            let taken = inst.swsb.token.filter(|token| token.mode == TokenMode::Take).map(|token| token.id);
            match inst.opcode {
                Opcode::Dpas => self.adopt(taken),
                // A send without a token breaks a rule of its own.
                _ if taken.is_none() || !inst.opcode.is_out_of_order() => return,
                _ => {}
            }
            for entry in &mut self.0 {
                if let (Progress::OutOfOrder { read_by, .. }, Some(id)) = (&mut entry.progress, taken) {
                    *read_by |= u32::from(reads_in_order(code, &code.insts[entry.index].1, inst)) << id;
                }
            }
            Progress::OutOfOrder { token: taken, is_reading: true, read_by: 0 }
        };
        if !accesses.of(index).is_empty() || writes_control(inst) {
            self.add(Running {
                index,
                class: accesses.classes[index],
                has_result: !inst.dst.place.is_null(),
                progress,
            });
        }
    }

    fn adopt(&mut self, taken: Option<u8>) {
        for entry in &mut self.0 {
            if let Progress::OutOfOrder { token: token @ None, .. } = &mut entry.progress {
                *token = taken;
            }
        }
    }

    /// Keeps the earlier stage of progress. Returns whether anything changed.
    fn add(&mut self, new: Running) -> bool {
        let start = self.0.partition_point(|known| known.class < new.class);
        for known in self.0[start..].iter_mut().take_while(|known| known.class == new.class) {
            let before = known.progress;
            match (&mut known.progress, new.progress) {
                (Progress::InOrder { distance: old, .. }, Progress::InOrder { distance, .. }) => {
                    *old = distance.min(*old)
                }
                (
                    Progress::OutOfOrder { token: held, is_reading: was_reading, read_by: known_readers },
                    Progress::OutOfOrder { token, is_reading, read_by },
                ) if *held == token => {
                    *was_reading |= is_reading;
                    *known_readers &= read_by;
                }
                _ => continue,
            }
            return known.progress != before;
        }
        self.0.insert(start, new);
        true
    }
}

/// The constant part of the addresses that an instruction puts in `a0`.
fn address_base(inst: &Inst) -> Option<u64> {
    match (inst.opcode, inst.sources().last()?.place) {
        (Opcode::Mov | Opcode::Add, Place::Immediate(base)) => Some(base),
        _ => None,
    }
}

/// What every instruction reads and writes, in one table.
struct Accesses {
    spans: Vec<(Span, bool)>,
    starts: Vec<usize>,
    /// The first instruction that is alike for hazards. Messages that no path waits for would
    /// otherwise pile up in the state, one for each branch that skips a send.
    classes: Vec<usize>,
}

/// A send without the parts that have no bearing on what must wait for it.
fn likeness(mut inst: Inst) -> Option<Inst> {
    let Detail::Send(send) = &mut inst.detail else { return None };
    let (ExDesc::Immediate(offset) | ExDesc::Address { immediate: offset, .. }) = &mut send.ex_desc;
    (*offset, inst.swsb.distance) = (0, None);
    Some(inst)
}

impl Accesses {
    fn new(code: &Code) -> Self {
        let mut table = Self { spans: Vec::new(), starts: vec![0], classes: Vec::new() };
        let (mut base, mut sends) = (None, HashMap::new());
        for (index, (_, inst)) in code.insts.iter().enumerate() {
            table.classes.push(likeness(*inst).map_or(index, |send| *sends.entry(send).or_insert(index)));
            for_each_access(inst, |span, writes| table.spans.push((span, writes)));
            let sources = inst.sources().iter().map(|src| (src.place, false));
            for (place, writes) in sources.chain([(inst.dst.place, true)]) {
                table
                    .spans
                    .extend(base.and_then(|base| Span::of_indirect(place, base)).map(|span| (span, writes)));
            }
            if inst.dst.place.reg() == Some(Reg::Address) || inst.opcode.is_branch() {
                base = address_base(inst);
            }
            table.starts.push(table.spans.len());
        }
        table
    }

    fn of(&self, index: usize) -> &[(Span, bool)] {
        &self.spans[self.starts[index]..self.starts[index + 1]]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Conflict {
    ReadAfterWrite,
    WriteAfterWrite,
    WriteAfterRead,
}

/// The register file stores words, so writing a byte reads its neighbour and writes that back too.
/// An atomic run of moves is combined before it gets there.
fn merges_bytes(earlier: &Inst, later: &Inst) -> bool {
    later.opcode.is_alu() && later.dst.ty.bytes() == 1 && !earlier.atomic
}

/// Whether the hardware leaves `conflict` in `file` between a running instruction and `later` to software.
fn needs_wait(
    code: &Code,
    conflict: Conflict,
    file: File,
    progress: Progress,
    earlier: &Inst,
    later: &Inst,
) -> bool {
    match progress {
        Progress::InOrder { pipe: earlier_pipe, .. } => match conflict {
            Conflict::ReadAfterWrite => file == File::Grf,
            // From Xe3 on, Intel's compiler leaves flags to the hardware altogether.
            _ if file == File::Flag
                && code.device.generation >= Generation::Xe3
                && code.strictness == Strictness::Vendor =>
            {
                false
            }
            Conflict::WriteAfterWrite if file == File::Grf && merges_bytes(earlier, later) => true,
            _ => pipe(later) != Some(earlier_pipe),
        },
        // The systolic array takes its instructions in order, and forwards within an atomic chain.
        Progress::OutOfOrder { token, .. }
            if earlier.opcode == Opcode::Dpas && later.opcode == Opcode::Dpas =>
        {
            conflict == Conflict::ReadAfterWrite && token.is_some()
        }
        Progress::OutOfOrder { is_reading, .. } => match (file, conflict) {
            (File::Grf, Conflict::WriteAfterRead) => is_reading && !reads_in_order(code, earlier, later),
            (File::Grf, _) => true,
            // Intel's compiler waits until a send has read its descriptor, and Mesa's does not.
            (File::Address, _) => is_reading && code.strictness == Strictness::Own,
            _ => false,
        },
    }
}

fn hazard(code: &Code, accesses: &Accesses, running: Running, index: usize) -> Option<Finding> {
    let ((offset, earlier), (_, later)) = (&code.insts[running.index], &code.insts[index]);
    for (first, first_writes) in accesses.of(running.index) {
        for (second, second_writes) in accesses.of(index) {
            let (conflict, does, did) = match (first_writes, second_writes) {
                (false, false) => continue,
                (true, false) => (Conflict::ReadAfterWrite, "reads", "writing"),
                (true, true) => (Conflict::WriteAfterWrite, "writes", "writing"),
                (false, true) => (Conflict::WriteAfterRead, "writes", "reading"),
            };
            let is_merge = conflict == Conflict::WriteAfterWrite && merges_bytes(earlier, later);
            let Some(reg) = first.overlap(&if is_merge { second.widened_to_words() } else { *second }) else {
                continue;
            };
            if !needs_wait(code, conflict, first.file, running.progress, earlier, later) {
                continue;
            }
            let (rule, wait) = match running.progress {
                Progress::InOrder { pipe, distance, .. } => {
                    (&DISTANCE, Distance { pipe, count: distance.min(Distance::MAX) }.to_string())
                }
                Progress::OutOfOrder { token: Some(id), .. } => (
                    &TOKEN,
                    Token { id, mode: if *first_writes { TokenMode::Dst } else { TokenMode::Src } }
                        .to_string(),
                ),
                Progress::OutOfOrder { token: None, .. } => (&TOKEN, "a token on that instruction".into()),
            };
            let message = format!(
                "it {does} {reg}, which `{earlier}` at {offset:#x} may still be {did}: it needs {wait}"
            );
            return Some(code.finding(Some(index), rule, message));
        }
    }
    None
}

/// Writing these changes how the pipes behave.
fn writes_control(inst: &Inst) -> bool {
    matches!(inst.dst.place.reg(), Some(Reg::Control | Reg::State(_)))
}

fn control_hazard(code: &Code, state: &State, index: usize) -> Option<Finding> {
    let inst = &code.insts[index].1;
    let mut in_order = state.0.iter().filter(|entry| matches!(entry.progress, Progress::InOrder { .. }));
    let other = in_order.find(|entry| writes_control(inst) || writes_control(&code.insts[entry.index].1))?;
    let (offset, earlier) = &code.insts[other.index];
    let message = format!(
        "`{earlier}` at {offset:#x} may still be running while the thread's state changes: it needs A@1"
    );
    (inst.opcode != Opcode::Sync && inst.opcode != Opcode::Nop)
        .then(|| code.finding(Some(index), &CONTROL, message))
}

pub fn check(code: &Code) -> Vec<Finding> {
    let (blocks, accesses) = (blocks(code), Accesses::new(code));

    // Starting every block from nothing also covers the second entry point and functions called by address.
    let mut entries = vec![State::default(); blocks.len()];
    let mut work: BTreeSet<_> = (0..blocks.len()).collect();
    let mut position = 0;
    // Sweeping forward before going back lets all the loops of one depth settle together.
    while let Some(&number) = work.range(position..).next().or(work.first()) {
        work.remove(&number);
        position = number + 1;
        let mut state = entries[number].clone();
        for index in blocks[number].insts.clone() {
            state.wait(&code.insts[index].1);
            state.issue(code, &accesses, index);
        }
        let jumps = blocks[number].jumps.iter().map(|&target| (target, true));
        for (successor, is_jump) in jumps.chain(blocks[number].next.map(|next| (next, false))) {
            // Intel's compiler takes a jump to outlast the in-order pipes. Mesa's does not.
            let drains = is_jump && code.strictness == Strictness::Vendor;
            for &entry in state
                .0
                .iter()
                .filter(|entry| !drains || matches!(entry.progress, Progress::OutOfOrder { .. }))
            {
                if entries[successor].add(entry) {
                    work.insert(successor);
                }
            }
        }
    }

    let first_address_write =
        code.insts.iter().position(|(_, inst)| inst.dst.place.reg() == Some(Reg::Address));
    let first_address_write = first_address_write.filter(|_| code.is_bound_by(&FIRST_ADDRESS));
    let mut findings = Vec::new();
    for (block, mut state) in blocks.iter().zip(entries) {
        for index in block.insts.clone() {
            state.wait(&code.insts[index].1);
            if first_address_write == Some(index) && state.is_busy(Pipe::Float) {
                findings.push(code.finding(
                    Some(index),
                    &FIRST_ADDRESS,
                    format!("{}: it needs F@1", FIRST_ADDRESS.says),
                ));
            }
            findings.extend(control_hazard(code, &state, index));
            findings.extend(state.0.iter().filter_map(|&running| hazard(code, &accesses, running, index)));
            state.issue(code, &accesses, index);
        }
    }
    findings
}
