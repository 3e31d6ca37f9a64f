//! Turns allocated machine IR into hardware instructions.

mod assemble;
mod copy;
mod macros;
mod matrix;
mod prologue;
mod scan;

use std::ops::Range;

use treepie_codegen::{self as codegen, File, Jump, Layout, Op, Operand, Program};
use treepie_ir::{FloatMode, Location};
use treepie_xe_isa::{Detail, Dst, Flag, Inst, Opcode, Place, Reg, Region, Src, Type};

use crate::Xe;
use crate::op::{Accumulated, Kind};
use crate::partition::{Partition, pitch};
use crate::payload::Payload;
pub use assemble::Assembled;

/// With the next for 32 lanes. Integer multiplies, which run in another pipe, have the two before.
const FLOAT_ACCUMULATOR: Place = Place::Direct { reg: Reg::Acc(2), byte: 0 };

/// A hardware instruction, with what its fields do not say.
#[derive(Clone, Debug)]
pub struct Item {
    pub inst: Inst,
    pub location: Location,
    /// A branch's JIP and UIP, as positions in the code.
    pub targets: [Option<u32>; 2],
    /// The bytes of the general registers that an indirect source may read.
    pub indirect: Range<u32>,
    /// What the scoreboard could not put on the instruction itself.
    pub waits: [Option<(treepie_xe_isa::SyncFunction, u32)>; 2],
    pub waits_first: treepie_xe_isa::Swsb,
}

impl Item {
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        self.targets.into_iter().flatten().map(|target| target as usize)
    }
}

pub struct Code {
    pub items: Vec<Item>,
    /// The position of the entry point that skips loading the local ids.
    pub second_entry: usize,
}

pub fn emit(
    program: &Program<Xe>,
    layout: &Layout,
    partition: &Partition,
    payload: &Payload,
    mode: FloatMode,
) -> Code {
    // Room that is not touched costs nothing, and growing would copy all.
    let items =
        Vec::with_capacity(2 * program.blocks.iter().map(|block| block.insts.len()).sum::<usize>() + 32);
    let mut emitter = Emitter { items, partition, mode, location: Location::default() };
    emitter.load_local_ids(payload);
    let second_entry = emitter.items.len();
    emitter.set_up(payload);

    // Until every block has its position, a target is a block's number.
    let mut starts = Vec::with_capacity(program.blocks.len());
    let mut branches = Vec::new();
    for (index, block) in program.blocks.iter().enumerate() {
        starts.push(emitter.items.len() as u32);
        if layout.is_join[index] {
            branches.push((emitter.items.len(), [layout.next_join_before(index), None]));
            emitter.push(Inst::branch(Opcode::Join, partition.lanes as u8, 0, 0));
        }
        for inst in block.insts.iter().filter(|inst| !inst.is_silent()) {
            emitter.location = inst.location;
            emitter.instruction(inst);
        }
        if let Some(flag) = layout.predicates[index] {
            emitter.predicate(starts[index] as usize, &flag);
            // A load must finish before the other arm writes its register, so that arm's moves had better go first.
            let is_second_arm = layout.predicates[index - 1].is_some_and(|first| first == flag.negated());
            let code = &mut emitter.items[starts[index - 1] as usize..];
            let count = code.len() + starts[index - 1] as usize - starts[index] as usize;
            if is_second_arm
                && code
                    .iter()
                    .rev()
                    .take(count)
                    .all(|item| !item.inst.no_mask && item.inst.opcode == Opcode::Mov)
            {
                code.rotate_right(count);
            }
        }
        if let Some(jump) = layout.jumps[index] {
            let skip = layout.next_join_after(index).filter(|_| jump.target > index);
            let targets = if jump.divergent { [skip, Some(jump.target)] } else { [Some(jump.target), None] };
            emitter.location = block.insts.last().map_or(emitter.location, |inst| inst.location);
            emitter.jump(jump, jump.target <= index);
            branches.push((emitter.items.len() - 1, targets));
        }
    }
    let mut items = emitter.items;
    for (at, [jip, uip]) in branches {
        items[at].targets =
            [Some(jip.map_or(at as u32 + 1, |block| starts[block])), uip.map(|block| starts[block])];
    }
    Code { items, second_entry }
}

struct Emitter<'a> {
    items: Vec<Item>,
    partition: &'a Partition,
    mode: FloatMode,
    location: Location,
}

/// The lanes that one hardware instruction does.
#[derive(Clone, Copy)]
struct Group {
    first: u32,
    width: u32,
    /// It runs whichever lanes are active.
    no_mask: bool,
}

impl Group {
    const SCALAR: Self = Self { first: 0, width: 1, no_mask: true };

    fn alu(self, opcode: Opcode, dst: Dst, sources: &[Src]) -> Inst {
        let inst = Inst::alu(opcode, self.width as u8, dst, sources);
        Inst { channel_offset: self.first as u8, no_mask: self.no_mask, ..inst }
    }
}

/// The groups of `width` in the first `lanes` lanes.
fn groups(lanes: u32, width: u32, no_mask: bool) -> impl Iterator<Item = Group> {
    (0..lanes).step_by(width as usize).map(move |first| Group { first, width, no_mask })
}

fn scalar(byte: u32, ty: Type) -> Src {
    Src::grf(0, byte, Region::SCALAR, ty)
}

/// A destination as a source.
fn read_back(dst: Dst, group: Group) -> Src {
    Src::new(dst.place, if group.width == 1 { Region::SCALAR } else { Region::strided(dst.stride) }, dst.ty)
}

impl Emitter<'_> {
    #[inline(always)]
    fn push(&mut self, inst: Inst) {
        let (location, waits_first) = (self.location, treepie_xe_isa::Swsb::NONE);
        self.items.push(Item {
            inst,
            location,
            targets: [None; 2],
            indirect: 0..0,
            waits: [None; 2],
            waits_first,
        });
    }

    fn scalar_op(&mut self, opcode: Opcode, dst: Dst, sources: &[Src]) {
        self.push(Group::SCALAR.alu(opcode, dst, sources));
    }

    /// Confines the per-lane instructions from position `start` on to the lanes where `flag` holds.
    fn predicate(&mut self, start: usize, flag: &Operand) {
        let register = self.flag(flag);
        for item in self.items[start..].iter_mut().filter(|item| !item.inst.no_mask) {
            item.inst = item.inst.with_predicate(register, flag.negate);
        }
    }

    fn jump(&mut self, jump: Jump, backward: bool) {
        let inst = if jump.divergent {
            Inst::branch(Opcode::Goto, self.partition.lanes as u8, 0, if backward { -1 } else { 1 })
        } else {
            Inst::branch(Opcode::Jmpi, 1, 0, 0).with_no_mask()
        };
        self.push(jump.condition.map_or(inst, |flag| inst.with_predicate(self.flag(&flag), flag.negate)));
    }

    fn instruction(&mut self, inst: &codegen::Inst<Xe>) {
        match &inst.op {
            Op::Machine(op) => self.operation(op, inst),
            Op::Swap => self.swap(&inst.sources[0], &inst.sources[1]),
            _ => self.copy(&inst.results[0], &inst.sources[0]),
        }
    }

    fn operation(&mut self, op: &Xe, inst: &codegen::Inst<Xe>) {
        let no_mask = inst.results.iter().any(|result| result.file().is_some_and(File::is_uniform));
        let width = op.width.expect("widths have been chosen").into();
        let logical_width = op.logical_width(inst, self.partition.lanes);
        let groups = groups(logical_width, width, no_mask || logical_width == 1);
        let (results, sources) = (&inst.results[..], &inst.sources[..]);
        match op.kind {
            Kind::Alu(opcode)
                if sources
                    .iter()
                    .take(op.kind.source_count())
                    .any(|s| s.file().is_some_and(File::is_flag)) =>
            {
                self.flag_logic(opcode, &results[0], sources);
            }
            _ if let Some(pairs) = op.pairs => self.on_pairs(op, inst, pairs, groups),
            _ if op.types[0].bytes() == 8 && op.kind.opcode().is_some_and(Opcode::is_bitwise) => {
                groups.for_each(|group| self.qword_logic(op, inst, group));
            }
            Kind::Alu(_) | Kind::Math(_) | Kind::Bfn(_) | Kind::Extract(_) => {
                // A conversion rounds to nearest and keeps denormals, whatever the kernel's mode.
                let converts = op.types[0] != op.types[1] && op.used_types().iter().any(|ty| ty.is_float());
                let switches_mode = converts && self.mode != FloatMode::default();
                self.switch_mode(switches_mode);
                groups.for_each(|group| self.push(self.alu(op, inst, group)));
                self.switch_mode(switches_mode);
            }
            Kind::MulLow | Kind::MulHigh => groups.for_each(|group| {
                let finish = if op.kind == Kind::MulLow { Opcode::Macl } else { Opcode::Mach };
                let factors = [0, 1].map(|at| self.src(&sources[at], op.types[0], group));
                self.multiply(finish, self.dst(&results[0], Type::D, group), factors, group);
            }),
            Kind::Pack => groups.for_each(|group| self.pack(&results[0], sources, group)),
            Kind::Insert(byte) => groups.for_each(|group| {
                let dst = macros::further(self.dst(&results[0], op.types[0], group), byte.into());
                self.push(group.alu(Opcode::Mov, dst, &[self.src(&sources[0], op.types[1], group)]));
            }),
            Kind::Unpack(byte) => groups.for_each(|group| {
                let start = self.byte(&sources[0]) + u32::from(byte) + group.first * op.types[1].bytes();
                let source = Src::grf(0, start, Region::PACKED, op.types[1]);
                self.push(group.alu(Opcode::Mov, self.dst(&results[0], op.types[0], group), &[source]));
            }),
            Kind::Header(byte) => {
                let dst = self.dst(&results[0], Type::D, Group::SCALAR);
                self.scalar_op(Opcode::Mov, dst, &[scalar(byte.into(), op.types[0])]);
            }
            Kind::Shuffle => self.shuffle(&results[0], sources, groups),
            Kind::Scan(scan) => self.scan(scan, &results[0], &results[1], &sources[0]),
            Kind::Dpas(types) => self.dpas(types, &results[0], sources),
            Kind::LaneNumbers => self.lane_numbers(self.byte(&results[0])),
            Kind::ActiveLanes => self.active_lanes(&results[0]),
            Kind::Access(access) => {
                let [dst, address, data] =
                    [results.first(), sources.first(), sources.get(1)].map(|operand| self.grf(operand));
                self.send(access, logical_width, dst, address, data);
            }
            Kind::Fence(fence) => self.fence(fence, &results[0]),
            Kind::Barrier => self.barrier(&results[0]),
            Kind::EndOfThread => self.end_of_thread(),
        }
    }

    fn alu(&self, op: &Xe, inst: &codegen::Inst<Xe>, group: Group) -> Inst {
        let count = op.kind.source_count();
        let mut hardware = group.alu(
            op.kind.opcode().unwrap_or(Opcode::Mov),
            self.dst(&inst.results[0], op.types[0], group),
            &[],
        );
        for at in 0..count {
            hardware.src[at] = self.src(&inst.sources[at], op.types[at + 1], group);
        }
        match op.kind {
            Kind::Math(function) => hardware.detail = Detail::Math(function),
            Kind::Bfn(table) => hardware.detail = Detail::Bfn(table),
            Kind::Extract(byte) => {
                hardware.src[0] = self.src_at(&inst.sources[0], op.types[1], group, byte.into())
            }
            _ => {}
        }
        if op.accumulated.contains(Accumulated::RESULT) {
            hardware.dst.place = FLOAT_ACCUMULATOR;
        }
        if op.accumulated.contains(Accumulated::FIRST_SOURCE) {
            hardware.src[0].place = FLOAT_ACCUMULATOR;
        }
        if op.predicated {
            hardware = hardware.with_predicate(self.flag(&inst.sources[count]), inst.sources[count].negate);
        }
        // With a predicate too, the result's flag is the one that holds it: the two are tied.
        let flag = inst.results.get(1).map_or(hardware.flag, |flag| self.flag(flag));
        Inst { flag, condition: op.condition, saturate: op.saturate, ..hardware }
    }

    /// Where an operand in the general registers starts, in bytes from `r0`.
    fn byte(&self, operand: &Operand) -> u32 {
        self.partition.byte(operand.file().expect("the operand is in registers"), operand.reg())
    }

    /// The general register that an operand starts, if there is one.
    fn grf(&self, operand: Option<&Operand>) -> Reg {
        let place =
            operand.filter(|operand| !operand.is_empty()).map(|operand| Place::grf(0, self.byte(operand)));
        place.and_then(Place::reg).unwrap_or(Reg::Null)
    }

    fn flag(&self, flag: &Operand) -> Flag {
        Flag((flag.reg() * self.partition.lanes / 16) as u8)
    }

    /// A flag as the destination of a scalar instruction.
    fn whole_flag(&self, flag: &Operand) -> Dst {
        let flag = self.flag(flag);
        Dst::reg(Reg::Flag(flag.register()), 2 * flag.half(), Type::integer(self.partition.lanes / 8, false))
    }

    fn dst(&self, operand: &Operand, ty: Type, group: Group) -> Dst {
        let (dst, bytes) = match operand.file() {
            None => (Dst::null(ty), 4),
            Some(File::Uniform) => (Dst::grf(0, self.byte(operand), ty), 4 * operand.len() as u32),
            Some(file) => (Dst::grf(0, self.byte(operand) + group.first * pitch(file), ty), pitch(file)),
        };
        dst.with_stride(bytes.div_ceil(ty.bytes()) as u8)
    }

    fn src(&self, operand: &Operand, ty: Type, group: Group) -> Src {
        self.src_at(operand, ty, group, 0)
    }

    /// An operand from `byte` bytes into each element on.
    fn src_at(&self, operand: &Operand, ty: Type, group: Group, byte: u32) -> Src {
        let src = match operand.file() {
            None => return Src::immediate(operand.as_immediate().unwrap_or(0) >> (8 * byte), ty),
            Some(File::Uniform) => scalar(self.byte(operand) + byte, ty),
            Some(file) => {
                let region = Region::strided((pitch(file) / ty.bytes()) as u8);
                Src::grf(0, self.byte(operand) + group.first * pitch(file) + byte, region, ty)
            }
        };
        Src { negate: operand.negate, abs: operand.abs, ..src }
    }
}
