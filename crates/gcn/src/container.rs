//! Describes compiled kernels, and their module's data, as a code object.

use treepie_gcn_isa::object::{
    Data, Descriptor, Hidden, HiddenArgument, Relocation, RelocationKind, Setting, Symbol,
};
use treepie_gcn_isa::{Chip, CodeObject, Function, Kernel};
use treepie_ir::{self as ir, Attr, Rounding, Segment, Segments, Space, SystemValue};
use treepie_launch::Signature;
use treepie_opt::Lowered;

use crate::frame::{Frame, within};
use crate::{Error, SUBGROUP_SIZE};

/// The widest scalar load of arguments, which must lie within the argument block.
pub(crate) const ARGUMENT_CHUNK_BYTES: u32 = 32;
const MOST_ARGUMENT_BYTES: u32 = 1 << 20;
/// The alignment of the widest type, which both segments get.
const SEGMENT_ALIGN: u64 = 256;
/// The value of a denormal setting that keeps them.
pub(crate) const KEEP_DENORMALS: u32 = 3;

pub(crate) fn segment_symbol(space: Space) -> &'static str {
    if space == Space::Constant { "treepie.constants" } else { "treepie.variables" }
}

/// The settings of the float mode. Halves and doubles share theirs.
fn set_float_mode(descriptor: &mut Descriptor, function: &ir::Function) -> Result<(), Error> {
    let mode = function.float_mode;
    let modes = [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];
    let rounding = modes.iter().position(|&known| known == mode.rounding);
    let rounding =
        rounding.ok_or_else(|| Error::Unsupported("gfx900 cannot round ties away from zero".into()))? as u32;
    let computes_in = |bits| {
        function
            .insts()
            .any(|inst| function[inst].op.is_float() && function.ty(function.args(inst)[0]).bits() == bits)
    };
    let flushes_others = match (mode.flushes(16), mode.flushes(64)) {
        (halves, doubles) if halves == doubles || !computes_in(64) => halves,
        (_, doubles) if !computes_in(16) => doubles,
        _ => {
            return Err(Error::Unsupported(
                "gfx900 flushes the denormals of halves and doubles together".into(),
            ));
        }
    };
    descriptor.set(Setting::Rounding32, rounding);
    descriptor.set(Setting::Rounding16And64, rounding);
    descriptor.set(Setting::Denormals32, if mode.flushes(32) { 0 } else { KEEP_DENORMALS });
    descriptor.set(Setting::Denormals16And64, if flushes_others { 0 } else { KEEP_DENORMALS });
    // Without IEEE mode, a signalling NaN loses a minimum or maximum like any other.
    descriptor.set(Setting::Ieee, 0);
    Ok(())
}

/// The hidden arguments from which a system value is worked out.
fn hidden_for(value: SystemValue, axis: usize) -> Vec<Hidden> {
    let sizes = |axis| vec![Hidden::BlockCount(axis), Hidden::GroupSize(axis), Hidden::Remainder(axis)];
    match value {
        SystemValue::LocalSize | SystemValue::GroupCount | SystemValue::GlobalSize => sizes(axis),
        SystemValue::SubgroupId => [sizes(0), sizes(1)].concat(),
        SystemValue::EnqueuedLocalSize => vec![Hidden::GroupSize(axis)],
        SystemValue::GlobalOffset => vec![Hidden::GlobalOffset(axis)],
        SystemValue::Dimensions => vec![Hidden::Dimensions],
        SystemValue::PrintfBuffer => vec![Hidden::PrintfBuffer],
        _ => Vec::new(),
    }
}

/// What a kernel asks of its launch: all but its registers and private memory.
pub(crate) fn kernel(
    signature: &Signature,
    function: &ir::Function,
    lowered: &Lowered,
    chip: &Chip,
) -> Result<Kernel, Error> {
    if let Some(size) = signature.required_subgroup_size.filter(|&size| size != SUBGROUP_SIZE) {
        return Err(Error::Unsupported(format!("a subgroup has {SUBGROUP_SIZE} lanes here, not {size}")));
    }
    within("bytes of shared memory", lowered.shared_bytes, chip.shared_bytes)?;
    let (mut descriptor, mut offsets, mut end) = (Descriptor::default(), Vec::new(), 0u32);
    for parameter in &signature.parameters {
        let offset = end.next_multiple_of(parameter.kind.align().max(1));
        offsets.push(offset);
        end = offset.saturating_add(parameter.kind.size());
        within("bytes of arguments", end, MOST_ARGUMENT_BYTES)?;
    }
    let mut wanted = Vec::new();
    for inst in function.insts() {
        let Attr::System(value, axis) = function.attr(inst) else { continue };
        wanted.extend(hidden_for(value, axis as usize));
        let (last_local_id, group_id) = match value {
            SystemValue::LocalId => (axis, 0),
            SystemValue::GroupId | SystemValue::LocalSize => (0, axis),
            SystemValue::SubgroupId => (2, 1),
            _ => (0, 0),
        };
        descriptor.set(Setting::LastLocalId, descriptor.get(Setting::LastLocalId).max(last_local_id));
        descriptor.set(Setting::SYSTEM[group_id as usize], 1);
    }
    let start = end.next_multiple_of(Hidden::ALIGN);
    let known = Hidden::known().map(|(_, known)| HiddenArgument { offset: start + known.offset, ..known });
    // A runtime may fill in the hidden arguments as one structure, so all of it is there if any is.
    let hidden: Vec<_> = if wanted.is_empty() {
        Vec::new()
    } else {
        known.filter(|known| wanted.contains(&known.kind)).collect()
    };
    let bytes = if hidden.is_empty() { end } else { start + Hidden::BYTES };
    descriptor.set(Setting::ArgumentBytes, bytes.next_multiple_of(ARGUMENT_CHUNK_BYTES));
    descriptor.set(Setting::SharedBytes, lowered.shared_bytes);
    descriptor.set(Setting::ScratchDescriptor, 1);
    descriptor.set(Setting::Arguments, 1);
    descriptor.set(Setting::UserRegisters, descriptor.user_registers_needed());
    set_float_mode(&mut descriptor, function)?;
    Ok(Kernel { signature: signature.clone(), descriptor, offsets, hidden, ..Kernel::default() })
}

/// The scalar register that would hold the wave's offset in scratch memory.
pub(crate) fn scratch_offset_register(kernel: &Kernel) -> u32 {
    let mut descriptor = kernel.descriptor;
    descriptor.set(Setting::ScratchOffset, 1);
    descriptor.register_of(Setting::ScratchOffset).expect("it was just asked for")
}

pub(crate) fn finish(kernel: &mut Kernel, frame: &Frame, chip: &Chip) {
    kernel.scalar_registers =
        frame.scalar_registers.max(scratch_offset_register(kernel) + 1) + chip.named_scalar_registers;
    kernel.vector_registers = frame.vector_registers.max(kernel.descriptor.get(Setting::LastLocalId) + 1);
    (kernel.scalar_spills, kernel.vector_spills) = (frame.scalar_slots, frame.vector_slots);
    let required = kernel.signature.required_local_size.map(|size| size.iter().product());
    kernel.max_group_items = required.unwrap_or(chip.group_items_for(kernel.vector_registers));
    kernel.descriptor.set_registers(chip, kernel.scalar_registers, kernel.vector_registers);
    kernel.descriptor.set(Setting::PrivateBytes, frame.private_bytes);
    kernel.descriptor.set(Setting::ScratchOffset, (frame.private_bytes > 0).into());
}

fn data(space: Space, segment: &Segment) -> Data {
    let relocation = |pointer: &ir::Relocation| Relocation {
        offset: pointer.offset.into(),
        kind: RelocationKind::Address,
        symbol: segment_symbol(pointer.target).into(),
        addend: pointer.addend,
    };
    // Even an empty variable has an address, and a narrow one is read as a word.
    let mut bytes = segment.bytes.clone();
    bytes.resize(bytes.len().max(1).next_multiple_of(4), 0);
    let symbol =
        Symbol { name: segment_symbol(space).into(), offset: 0, size: bytes.len() as u64, global: false };
    Data {
        bytes,
        align: SEGMENT_ALIGN,
        symbols: vec![symbol],
        relocations: segment.relocations.iter().map(relocation).collect(),
    }
}

/// A code object of functions that were compiled with `segments`.
pub fn pack(chip: &'static Chip, segments: &Segments, functions: Vec<Function>) -> CodeObject {
    let mut object = CodeObject { functions, ..CodeObject::new(chip) };
    if !object.undefined().is_empty() {
        object.constants = data(Space::Constant, &segments.constant);
    }
    if !object.undefined().is_empty() {
        object.variables = data(Space::Global, &segments.global);
    }
    object
}
