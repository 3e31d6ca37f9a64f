//! What a thread starts with: the header in `r0`, its arguments, its local ids and its entry point.

use treepie_launch::{Fault, FaultKind, Group, Launch, LaunchError, ParameterKind, SharedLayout};
use treepie_xe_isa::zebin::{DataKind, PayloadKind};

use super::first_lanes;
use super::load::XeKernel;
use super::registers::{GRF, STATE};
use super::thread::Thread;

/// Where a group's indirect data lies in the heap. Not zero, so that code must read it from `r0`.
pub const INDIRECT_DATA: u32 = 0x4_0000;
/// The scratch surface as `r0.5` names it.
pub const SCRATCH_SURFACE: u32 = 0x2400;
/// The arguments that arrive in a register.
const INLINE_BYTES: usize = 32;
/// The most private memory that a thread may keep in a buffer.
const MOST_PRIVATE_BYTES: u64 = 64 << 20;

/// All that is the same for every group of a launch.
pub struct Dispatch<'a> {
    pub kernel: &'a XeKernel,
    pub launch: &'a Launch,
    pub shared_bytes: u32,
    /// The argument block, but for what depends on the group.
    arguments: Vec<u8>,
}

/// The arguments and local ids of every group of one size.
#[derive(Default)]
pub struct Payload {
    pub group_size: [u32; 3],
    inline: Vec<u8>,
    /// The rest of the arguments, and the local ids unless the hardware makes them.
    pub indirect: Vec<u8>,
    /// The local ids of each thread in turn, if the hardware makes them.
    generated_ids: Vec<u8>,
}

impl<'a> Dispatch<'a> {
    pub fn new(
        kernel: &'a XeKernel,
        launch: &'a Launch,
        shared: &SharedLayout,
        printf_buffer: u64,
    ) -> Result<Self, LaunchError> {
        let (metadata, grid) = (kernel.metadata(), &launch.grid);
        let refuse = |kind| LaunchError::Fault(Box::new(Fault::new(kind, &metadata.signature.name)));
        let data = |kinds: [DataKind; 2]| kinds.into_iter().find_map(|kind| kernel.image.data_address(kind));
        let mut dispatch = Self { kernel, launch, shared_bytes: shared.total_bytes, arguments: Vec::new() };
        if dispatch.private_bytes_per_thread() > MOST_PRIVATE_BYTES {
            return Err(LaunchError::Resources("the kernel needs too much private memory".into()));
        }
        dispatch.arguments.resize(metadata.argument_bytes() as usize, 0);
        for argument in &metadata.payload {
            let bytes = match &argument.kind {
                &PayloadKind::Parameter { index, source_offset } => {
                    dispatch.parameter(index, source_offset, shared)
                }
                &PayloadKind::BufferAddress { index } => dispatch.parameter(index, 0, shared),
                PayloadKind::GlobalIdOffset => dwords(grid.offset),
                PayloadKind::EnqueuedLocalSize => dwords(grid.local.map(u64::from)),
                PayloadKind::GroupCount => dwords(grid.group_counts()),
                PayloadKind::GlobalSize => dwords(grid.global),
                PayloadKind::WorkDimensions => grid.dimensions.to_le_bytes().into(),
                PayloadKind::ConstBase => {
                    data([DataKind::Const, DataKind::ConstZero]).unwrap_or(0).to_le_bytes().into()
                }
                PayloadKind::GlobalBase => {
                    data([DataKind::Global, DataKind::GlobalZero]).unwrap_or(0).to_le_bytes().into()
                }
                PayloadKind::PrintfBuffer => printf_buffer.to_le_bytes().into(),
                PayloadKind::BufferOffset { .. } | PayloadKind::LocalSize | PayloadKind::PrivateBase => {
                    continue;
                }
                PayloadKind::Other(keys) => {
                    let name = keys.first().map_or("", |(_, value)| value);
                    return Err(refuse(FaultKind::Unmodelled(format!("an argument of type `{name}`"))));
                }
            };
            put(&mut dispatch.arguments, argument.offset, argument.size, &bytes);
        }
        Ok(dispatch)
    }

    fn parameter(&self, index: u32, source_offset: u32, shared: &SharedLayout) -> Vec<u8> {
        let (metadata, index) = (self.kernel.metadata(), index as usize);
        let bytes = match metadata.signature.parameters.get(index).map(|parameter| parameter.kind) {
            Some(ParameterKind::Shared { .. }) if metadata.env.slm_alloc_mode == 0 => {
                (shared.offsets[index] - metadata.env.slm_size).to_le_bytes().into()
            }
            Some(_) => self.launch.argument_bytes(index, shared),
            None => Vec::new(),
        };
        bytes.into_iter().skip(source_offset as usize).collect()
    }

    pub fn lanes(&self) -> u32 {
        self.kernel.metadata().env.simd_size
    }

    pub fn private_bytes_per_thread(&self) -> u64 {
        u64::from(self.kernel.metadata().private_buffer_size) * u64::from(self.lanes())
    }

    pub fn threads(&self, group: &Group) -> u32 {
        group.items().div_ceil(self.lanes())
    }

    pub fn payload(&self, group: &Group, private_base: u64) -> Payload {
        let metadata = self.kernel.metadata();
        let mut inline = self.arguments.clone();
        for argument in &metadata.payload {
            let bytes = match argument.kind {
                PayloadKind::LocalSize => dwords(group.size.map(u64::from)),
                PayloadKind::PrivateBase => private_base.to_le_bytes().into(),
                _ => continue,
            };
            put(&mut inline, argument.offset, argument.size, &bytes);
        }
        let inline_bytes = if metadata.env.inline_data_payload_size == 0 { 0 } else { INLINE_BYTES };
        let mut indirect = inline.split_off(inline_bytes.min(inline.len()));
        let dimensions = metadata.local_id_dimensions as usize;
        let mut ids = Vec::new();
        for thread in 0..self.threads(group) {
            for axis in 0..dimensions {
                // Lanes without a work-item get the ids that would come next.
                let items = (0..GRF as u32 / 2).map(|lane| thread * self.lanes() + lane);
                ids.extend(items.flat_map(|item| (group.local_id(item)[axis] as u16).to_le_bytes()));
            }
        }
        // The hardware can only count through powers of two, the last dimension aside.
        let hardware_makes_ids =
            group.size[..dimensions.saturating_sub(1)].iter().all(|size| size.is_power_of_two());
        if !hardware_makes_ids {
            indirect.append(&mut ids);
        }
        indirect.resize(indirect.len().next_multiple_of(GRF), 0);
        Payload { group_size: group.size, inline, indirect, generated_ids: ids }
    }

    /// Makes `thread` the `number`-th of `group`.
    pub fn start(&self, thread: &mut Thread, number: u32, group: &Group, payload: &Payload) {
        let (metadata, threads) = (self.kernel.metadata(), self.threads(group));
        let id_bytes = payload.generated_ids.len() / threads as usize;
        let entry = if id_bytes == 0 { 0 } else { metadata.env.offset_to_skip_per_thread_data_load };
        let lanes = first_lanes((group.items() - number * self.lanes()).min(self.lanes()));
        thread.restart(
            number,
            lanes,
            self.kernel.image.starts[self.kernel.index] + entry,
            self.launch.options.check_undefined,
        );

        let [x, y, z] = group.id;
        let header = [INDIRECT_DATA, x, threads << 24 | number, 0, 0, SCRATCH_SURFACE, y, z];
        thread.preload(0, &[0; GRF]);
        thread.preload(0, header.map(u32::to_le_bytes).as_flattened());
        thread.preload(GRF, &payload.generated_ids[number as usize * id_bytes..][..id_bytes]);
        thread.preload(GRF + id_bytes, &payload.inline);
        // `sr0` names the thread's slot and, from bit 4 on, its execution unit; then come its lanes.
        let state = [(number % 8) | ((number / 8) << 4), 0, lanes, lanes];
        thread.preload(STATE, state.map(u32::to_le_bytes).as_flattened());
    }
}

fn dwords(values: [u64; 3]) -> Vec<u8> {
    values.into_iter().flat_map(|value| (value as u32).to_le_bytes()).collect()
}

/// Writes as much of `bytes` as fits a field of the argument block.
fn put(block: &mut [u8], offset: u32, size: u32, bytes: &[u8]) {
    let field = block.iter_mut().skip(offset as usize).take(size as usize);
    field.zip(bytes).for_each(|(to, from)| *to = *from);
}
