//! Intel's code in the common form.

use std::rc::Rc;

use smallvec::SmallVec;
use treepie_xe_isa::message::{Message, Surface};
use treepie_xe_isa::zebin::Section;
use treepie_xe_isa::{
    self as isa, Detail, Device, GRF_BYTES, Inst, Kernel, Opcode, PredicateMode, Sfid, Zebin,
};

use super::{Code, Exit, Operation, Part, xe_meaning};
use crate::debug_lines::DebugLines;
use crate::model::{Class, Spill};
use crate::occupancy::Core;

const VECTOR_ENGINES: u32 = 8;
/// The sizes in which Intel's runtime grants shared memory.
const SHARED_KIB: [u32; 12] = [0, 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128];

pub fn decode(program: &treepie::Program, assembly: Option<(&str, &str)>) -> Result<Vec<Code>, String> {
    let mut zebin = Zebin::read(program.binary()).map_err(|error| error.to_string())?;
    if let Some((file, text)) = assembly {
        let (_, lines) = isa::assemble_with_lines(text).map_err(|error| error.to_string())?;
        for (kernel, lines) in zebin.kernels.iter_mut().zip(lines) {
            let offsets =
                isa::decode_all(&kernel.code).unwrap_or_default().into_iter().map(|(offset, _)| offset);
            kernel.lines = super::own_lines(file, offsets.zip(lines));
        }
    }
    let debug = DebugLines::read(program.binary());
    let code = |figures: &treepie::Kernel| {
        let kernel = zebin.kernel(&figures.name).ok_or("a kernel has no code")?;
        let mut operations = Vec::new();
        append(&mut operations, kernel, None, &debug)?;
        if let Some(holder) = callees(&zebin, kernel) {
            append(&mut operations, holder, Some(holder.signature.name.as_str().into()), &debug)?;
        }
        Ok(Code {
            figures: figures.into(),
            operations,
            // The header, the local ids and the first arguments.
            preloaded: (0..kernel.local_id_dimensions.min(3) as u16 + 2).map(Part::whole).collect(),
            core: core(zebin.device, kernel.env.grf_count),
            widths: program.target().simd_widths(),
            register_bytes: GRF_BYTES,
            scalar_registers: None,
            required_simd: kernel.signature.required_subgroup_size,
            asked_simd: None,
            variable_bytes: variable_bytes(kernel),
        })
    };
    program.kernels().iter().map(code).collect()
}

fn core(device: &Device, registers: u32) -> Core {
    let most = device.resources.iter().map(|row| row.threads.into()).max().unwrap_or(1);
    Core {
        words: ["an Xe core", "thread", "a vector engine"],
        units: VECTOR_ENGINES,
        most,
        by_registers: device.resources(registers).map_or(most, |row| row.threads.into()),
        by_scalar_registers: most,
        shared_bytes: device.max_slm_bytes,
        granted_shared_bytes: |asked| {
            SHARED_KIB.map(|size| size << 10).into_iter().find(|&size| size >= asked).unwrap_or(asked)
        },
        barriers: u32::MAX,
    }
}

fn variable_bytes(kernel: &Kernel) -> u32 {
    (kernel.env.private_size / kernel.env.simd_size.max(1)).saturating_add(kernel.private_buffer_size)
}

/// The kernel that holds the functions which are called by address, if this one calls any.
fn callees<'a>(zebin: &'a Zebin, kernel: &Kernel) -> Option<&'a Kernel> {
    kernel.relocations.iter().find_map(|relocation| match zebin.symbol(&relocation.symbol)?.section {
        Section::Code(index) => {
            Some(&zebin.kernels[index]).filter(|other| other.signature.name == Kernel::FUNCTION_HOLDER)
        }
        Section::Data(_) => None,
    })
}

fn append(
    operations: &mut Vec<Operation>,
    kernel: &Kernel,
    function: Option<Rc<str>>,
    debug: &DebugLines,
) -> Result<(), String> {
    let insts = isa::decode_all(&kernel.code).map_err(|error| error.to_string())?;
    let (first, section) = (operations.len(), format!(".text.{}", kernel.signature.name));
    let place = super::places(&kernel.lines);
    for &(offset, ref inst) in &insts {
        let position =
            |target| Some(first + insts.binary_search_by_key(&target, |&(at, _)| i64::from(at)).ok()?);
        let exit = exit(inst, inst.targets(offset).map(position));
        let (mut reads, mut writes) = (SmallVec::new(), SmallVec::new());
        inst.for_each_grf(|register, bytes, is_written| {
            let sixteenths =
                (0..u16::BITS).map(|dword| u16::from(bytes >> (4 * dword) & 0xf != 0) << dword).sum();
            let part = (register < Part::FIRST_SCALAR).then_some(Part { register, sixteenths });
            if is_written { writes.extend(part) } else { reads.extend(part) }
        });
        let is_per_lane = inst.predicate.is_some_and(|predicate| predicate.mode == PredicateMode::Lane)
            && inst.exec_size > 1;
        operations.push(Operation {
            function: function.clone(),
            offset,
            text: Vec::from_iter(inst.listed_at(offset).split_whitespace()).join(" "),
            meaning: xe_meaning::meaning(inst),
            class: class(inst),
            place: place(offset).or_else(|| debug.find(&section, offset)).unwrap_or_default(),
            exit,
            may_diverge: matches!(exit, Exit::Either(_)) && inst.opcode != Opcode::Jmpi && is_per_lane,
            is_full_width: !inst.no_mask && u32::from(inst.exec_size) == kernel.env.simd_size,
            spill: spill(inst, kernel),
            reads,
            writes,
            guard: inst.predicate.filter(|_| inst.opcode != Opcode::Sel).map(|it| (inst.flag.0, it.invert)),
        });
    }
    Ok(())
}

/// A lane goes to the UIP. The JIP is only where the thread looks for work meanwhile.
fn exit(inst: &Inst, targets: impl Iterator<Item = Option<usize>>) -> Exit {
    let targets: SmallVec<[_; 2]> = targets.collect();
    let target =
        if matches!(inst.opcode, Opcode::If | Opcode::Else) { targets.first() } else { targets.last() };
    match (inst.opcode, target.copied().flatten()) {
        _ if inst.ends_thread() => Exit::End,
        (Opcode::Join | Opcode::Endif, _) => Exit::Next,
        (Opcode::Call | Opcode::Calla, target) => target.map_or(Exit::Next, Exit::Call),
        (_, Some(target)) if inst.predicate.is_some() => Exit::Either(target),
        (_, Some(target)) => Exit::Always(target),
        (Opcode::Ret | Opcode::Jmpi, None) if inst.predicate.is_none() => Exit::End,
        (_, None) => Exit::Next,
    }
}

pub fn class(inst: &Inst) -> Class {
    let (to, from) = (inst.dst.ty, inst.src[0].ty);
    match inst.detail {
        Detail::Send(send) => match Message::decode(send) {
            Ok(Message::Access(access)) if matches!(access.surface, Surface::State(_)) => {
                Class::PrivateMemory
            }
            Ok(Message::Access(_)) if send.sfid == Sfid::Slm => Class::SharedMemory,
            Ok(Message::Barrier | Message::Fence(_)) => Class::Wait,
            Ok(Message::EndOfThread) => Class::Branch,
            _ => Class::GlobalMemory,
        },
        Detail::Branch(_) => Class::Branch,
        Detail::Dpas(_) => Class::Matrix,
        Detail::Math(_) => Class::Math,
        _ if !inst.opcode.is_alu() => Class::Wait,
        _ if inst.exec_size == 1 => Class::Scalar,
        _ if inst.opcode == Opcode::Mov && to != from && (to.is_float() || from.is_float()) => Class::Convert,
        _ if matches!(inst.opcode, Opcode::Mov | Opcode::Movi) => Class::Move,
        _ if from.is_float() => Class::Float,
        _ => Class::Integer,
    }
}

/// Where variables share scratch memory with spills, only a spill moves whole registers whatever the lane mask.
fn spill(inst: &Inst, kernel: &Kernel) -> Option<Spill> {
    let is_spill = kernel.env.spill_size > 0 && (kernel.env.private_size == 0 || inst.no_mask);
    let direction = if inst.dst.place.is_null() { Spill::Store } else { Spill::Reload };
    (is_spill && class(inst) == Class::PrivateMemory).then_some(direction)
}
