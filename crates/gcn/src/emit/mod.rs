//! Turns the allocated program into machine instructions.

mod code;
mod control;
mod copy;
mod joins;
mod scan;
mod vcc;

use smallvec::SmallVec;
use treepie_codegen::{self as codegen, File, Inst, Layout, Op as Shared, Program};
use treepie_gcn_isa::Op::{self, *};
use treepie_gcn_isa::check::RegisterSet;
use treepie_gcn_isa::object::{RelocationKind, Setting};
use treepie_gcn_isa::{
    Encoding, Field, Flags, Format, HardwareBits, Instruction, Kernel, Operand, Slot, Status, Type, WAVE,
    register,
};
use treepie_ir::{Location, Space};

use crate::Gcn;
use crate::container::{KEEP_DENORMALS, scratch_offset_register};
use crate::frame::{ARGUMENT_REGISTERS, Frame};
use crate::op::Kind;
pub use code::{Code, Line, Link};
pub use joins::Joins;

const SCRATCH_DESCRIPTOR: Operand = Operand::Scalar(0);
/// The bits of the mode register that say which denormals are kept.
const DENORMAL_MODE: HardwareBits = HardwareBits { register: HardwareBits::MODE, offset: 4, width: 4 };

struct Emitter<'a> {
    program: &'a Program<Gcn>,
    layout: &'a Layout,
    joins: &'a Joins,
    frame: &'a Frame,
    kernel: Option<&'a Kernel>,
    in_vcc: Vec<bool>,
    /// The current block.
    lines: Vec<Line>,
    /// The lane mask that it branches on, and how many lines came before that was decided.
    decided: Option<(Operand, usize)>,
    /// The comparison that `scc` still holds the outcome of.
    last_test: Option<Instruction>,
    location: Location,
}

pub fn emit(
    program: &Program<Gcn>,
    layout: &Layout,
    joins: &Joins,
    frame: &Frame,
    kernel: Option<&Kernel>,
) -> Code {
    let (in_vcc, location) = (vcc::choose(program), Location::default());
    let mut emitter = Emitter {
        program,
        layout,
        joins,
        frame,
        kernel,
        in_vcc,
        lines: Vec::new(),
        decided: None,
        last_test: None,
        location,
    };
    emitter.prologue();
    let blocks = (0..program.blocks.len()).map(|block| emitter.block(block)).collect();
    let mut code = Code { blocks, temporary: frame.temporary };
    code.drop_needless_restores();
    code.drop_needless_branches();
    code
}

impl Emitter<'_> {
    fn push_linked(&mut self, instruction: Instruction, link: Link) {
        let disturbs = |test: &Instruction| {
            instruction.op.has(Flags::WRITES_SCC) || !(instruction.writes() & test.reads()).is_empty()
        };
        self.last_test.take_if(|test| disturbs(test));
        self.lines.push(Line { instruction, link, location: self.location });
    }

    fn push_instruction(&mut self, instruction: Instruction) {
        self.push_linked(instruction, Link::None);
    }

    fn push(&mut self, op: Op, results: &[Operand], sources: &[Operand]) {
        self.push_instruction(Instruction::new(op, Encoding::Native, results, sources));
    }

    fn prologue(&mut self) {
        if let Some(kernel) = self.kernel.filter(|_| self.frame.private_bytes > 0) {
            let (low, high) = (SCRATCH_DESCRIPTOR, SCRATCH_DESCRIPTOR.offset(1));
            self.push(s_add_u32, &[low], &[low, Operand::Scalar(scratch_offset_register(kernel) as u8)]);
            self.push(s_addc_u32, &[high], &[high, Operand::Integer(0)]);
        }
        self.transfer_saved(store_dword);
        if let Some(home) = self.frame.id_register.filter(|&home| home != ARGUMENT_REGISTERS) {
            self.push(
                v_mov_b32,
                &[Operand::Vector(home as u8)],
                &[Operand::Vector(ARGUMENT_REGISTERS as u8)],
            );
        }
    }

    fn block(&mut self, block: usize) -> Vec<Line> {
        (self.decided, self.last_test) = (None, None);
        self.join(block);
        for inst in self.program.blocks[block].insts.iter().filter(|inst| !inst.is_silent()) {
            self.location = inst.location;
            match inst.op {
                Shared::Machine(op) => self.machine(op, inst),
                Shared::Swap => self.swap(
                    self.operand(&inst.sources[0], Type::B32),
                    self.operand(&inst.sources[1], Type::B32),
                ),
                // The flag that stands for a decision has no content. A swap with it still moves another value.
                _ if inst.operands().all(|operand| operand.file() == Some(File::UniformFlag)) => {}
                _ => self.copy(&inst.results[0], &inst.sources[0]),
            }
        }
        let mask = self.decided.map(|(mask, position)| self.keep_until_now(mask, position));
        self.jump(block, mask);
        std::mem::take(&mut self.lines)
    }

    /// Where a mask is now, copying it at `position` if something has overwritten it since.
    fn keep_until_now(&mut self, mask: Operand, position: usize) -> Operand {
        if self.lines[position..]
            .iter()
            .all(|line| (line.instruction.writes() & RegisterSet::of(mask, 2)).is_empty())
        {
            return mask;
        }
        let instruction = Instruction::new(s_mov_b64, Encoding::Native, &[self.frame.condition], &[mask]);
        self.lines.insert(position, Line { instruction, link: Link::None, location: self.location });
        self.frame.condition
    }

    fn operand(&self, operand: &codegen::Operand, ty: Type) -> Operand {
        match (operand.as_immediate(), operand.file()) {
            (Some(bits), _) => Operand::constant(bits, ty).expect("selection leaves only constants that fit"),
            (_, Some(File::Lane)) => Operand::Vector(operand.reg() as u8),
            (_, Some(File::Flag)) if self.in_vcc[self.program.values.part(operand, 0).index()] => {
                Operand::VCC
            }
            _ => self.frame.scalar(operand.reg()),
        }
    }

    fn operands(&self, operands: &[codegen::Operand], types: &[Type]) -> SmallVec<[Operand; 4]> {
        operands.iter().zip(types).map(|(operand, &ty)| self.operand(operand, ty)).collect()
    }

    fn machine(&mut self, op: Gcn, inst: &Inst<Gcn>) {
        let result = inst.results.first().map_or(Operand::None, |result| self.operand(result, Type::B32));
        match op.kind {
            Kind::Plain => self.plain(op, inst),
            Kind::WithExec => {
                self.push(op.op, &[result], &[self.operand(&inst.sources[0], Type::B64), Operand::EXEC])
            }
            Kind::Unflushed => {
                let descriptor = self.kernel.expect("only a kernel flushes denormals").descriptor;
                self.set_denormals([KEEP_DENORMALS; 2]);
                self.plain(op, inst);
                self.set_denormals(
                    [Setting::Denormals32, Setting::Denormals16And64].map(|setting| descriptor.get(setting)),
                );
            }
            Kind::Carry => self.carry(op.op, inst),
            Kind::Choose => {
                let (select, ty) = if inst.results[0].len() == 2 {
                    (s_cselect_b64, Type::B64)
                } else {
                    (s_cselect_b32, Type::B32)
                };
                self.test(op.op, inst);
                self.push(select, &[result], &self.operands(&inst.sources[2..], &[ty; 2]));
            }
            Kind::Decide if op.op == s_mov_b64 => {
                self.decided = Some((self.operand(&inst.sources[0], Type::B64), self.lines.len()))
            }
            Kind::Decide => self.test(op.op, inst),
            Kind::Reduce | Kind::InclusiveScan | Kind::ExclusiveScan => {
                self.scan(op, result, [0, 1].map(|at| self.operand(&inst.sources[at], Type::B32)))
            }
            Kind::Constants => self.segment_address(result, Space::Constant, op.immediate),
            Kind::Variables => self.segment_address(result, Space::Global, op.immediate),
            Kind::Stack => {
                // The stack pointer counts the bytes of all lanes.
                let offset =
                    Operand::constant((self.frame.first_variable + op.immediate as u32).into(), Type::B32);
                self.push(
                    s_lshr_b32,
                    &[result],
                    &[Operand::Scalar(register::STACK_POINTER), Operand::Integer(WAVE.ilog2() as i8)],
                );
                offset.into_iter().for_each(|offset| self.push(s_add_u32, &[result], &[result, offset]));
            }
            Kind::SharedAperture => self.push(s_mov_b64, &[result], &[Operand::Status(Status::SharedBase)]),
            Kind::PrivateAperture => self.push(s_mov_b64, &[result], &[Operand::Status(Status::PrivateBase)]),
            Kind::StackArgument => self.frame_access(load_dword, result, op.immediate as u32),
            Kind::Return if self.frame.is_kernel => self.push(s_endpgm, &[], &[]),
            Kind::Return => {
                self.transfer_saved(load_dword);
                self.push(s_setpc_b64, &[], &[Operand::Scalar(register::RETURN_ADDRESS)]);
            }
        }
    }

    fn set_denormals(&mut self, [floats, others]: [u32; 2]) {
        let set = Instruction::new(
            s_setreg_imm32_b32,
            Encoding::Native,
            &[],
            &[Operand::Literal(floats | others << 2)],
        );
        self.push_instruction(set.with_immediate(DENORMAL_MODE.immediate()));
    }

    fn test(&mut self, op: Op, inst: &Inst<Gcn>) {
        let sources = self.operands(&inst.sources, op.info().sources);
        if op == s_and_b64 {
            return self.push(op, &[self.frame.temporary], &[sources[0], Operand::EXEC]);
        }
        let test = Instruction::new(op, Encoding::Native, &[], &sources);
        if self.last_test != Some(test) {
            self.push_instruction(test);
            self.last_test = Some(test);
        }
    }

    fn carry(&mut self, first: Op, inst: &Inst<Gcn>) {
        let (results, sources) =
            (self.operands(&inst.results, &[Type::B32; 2]), self.operands(&inst.sources, &[Type::B32; 4]));
        let low = if sources[2..].contains(&results[0]) { self.frame.temporary } else { results[0] };
        self.push(first, &[low], &sources[..2]);
        self.push(if first == s_add_u32 { s_addc_u32 } else { s_subb_u32 }, &[results[1]], &sources[2..]);
        self.move_word(results[0], low);
    }

    fn segment_address(&mut self, pair: Operand, space: Space, offset: i32) {
        // Each literal lies this far after the address that `s_getpc_b64` gives.
        let halves =
            [(s_add_u32, RelocationKind::RelativeLow, 4), (s_addc_u32, RelocationKind::RelativeHigh, 12)];
        self.push(s_getpc_b64, &[pair], &[]);
        for ((op, kind, distance), half) in halves.into_iter().zip([pair, pair.offset(1)]) {
            let add = Instruction::new(op, Encoding::Native, &[half], &[half, Operand::Literal(0)]);
            self.push_linked(add, Link::Segment(space, kind, i64::from(offset as u32) + distance));
        }
    }

    fn plain(&mut self, op: Gcn, inst: &Inst<Gcn>) {
        let info = op.op.info();
        let mut new = Instruction::new(op.op, op.encoding, &self.operands(&inst.results, info.results), &[])
            .with_immediate(op.immediate);
        new.modifiers = op.modifiers;
        let mut sources = &inst.sources[..];
        match op.encoding {
            Encoding::Buffer => {
                (new[Slot::BASE], new[Slot::BUFFER_OFFSET]) = (SCRATCH_DESCRIPTOR, Operand::Integer(0))
            }
            Encoding::Global => {
                if let Some((base, rest)) =
                    sources.split_last().filter(|(last, _)| last.file() != Some(File::Lane))
                {
                    (new[Slot::BASE], sources) = (self.operand(base, Type::B64), rest);
                }
            }
            _ => {}
        }
        let skipped = usize::from(op.encoding == Encoding::Buffer && !new.is_set(Field::Offen));
        for ((source, &ty), index) in
            sources.iter().zip(&info.sources[skipped.min(info.sources.len())..]).zip(skipped..)
        {
            new.sources[index] = self.operand(source, ty);
            for (field, applies) in [(Field::Negate, source.negate), (Field::Absolute, source.abs)] {
                new.set(field, new.get(field) | u32::from(applies) << index);
            }
        }
        let home = new.results[0];
        if op.op.has(Flags::READS_VCC) {
            let mask = self.operand(&inst.sources[info.sources.len()], Type::Mask);
            if mask != Operand::VCC {
                self.push(s_mov_b64, &[Operand::VCC], &[mask]);
            }
        } else if vcc::overwrites_vcc(inst) {
            new.results[0] = Operand::VCC;
        }
        if outgrows_short_encoding(&new) {
            new.encoding = Encoding::Long;
        }
        self.push_instruction(new);
        if new.results[0] != home {
            self.push(s_mov_b64, &[home], &[Operand::VCC]);
        }
    }
}

/// Whether a vector instruction in its native encoding has operands or modifiers that only the long one holds.
fn outgrows_short_encoding(instruction: &Instruction) -> bool {
    let has_long = matches!(instruction.op.format(), Format::Vop1 | Format::Vop2 | Format::Vopc);
    let fits = |(slot, operand, ty): (Slot, Operand, Type)| match slot {
        _ if ty == Type::Mask => operand == Operand::VCC,
        Slot::Source(1) => matches!(operand, Operand::Vector(_)),
        _ => true,
    };
    has_long
        && instruction.encoding == Encoding::Native
        && !(instruction.modifiers.are_plain() && instruction.operands().all(fits))
}
