//! What a wave starts with: the argument block, the dispatch packet and its first registers.

use treepie_gcn_isa::object::{Hidden, Setting};
use treepie_gcn_isa::{Operand, WAVE};
use treepie_launch::{Group, Launch, LaunchError, Memory, SharedLayout};

use super::load::GcnKernel;
use super::memory::{PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE, SWIZZLED};
use super::wave::Wave;
use crate::Kernel;

/// A scalar load may reach this far past the last argument.
const ARGUMENT_PADDING: usize = 64;
/// The size of a queue, and where it keeps the top halves of the two apertures.
const QUEUE_BYTES: usize = 256;
const QUEUE_APERTURES: usize = 64;
/// The last word of the scratch descriptor: dwords, 64 lanes to a row, and the lane number added.
const SCRATCH_FORMAT: u32 = 0x00ea_4fac;

/// All that is the same for every group of a launch.
pub struct Dispatch<'a> {
    pub kernel: &'a GcnKernel,
    pub launch: &'a Launch,
    pub memory: Memory,
    pub shared_bytes: u32,
    /// For each work-item.
    pub private_bytes: u32,
    arguments: u64,
    packet: u64,
    queue: u64,
}

fn put(block: &mut [u8], offset: usize, bytes: &[u8]) {
    block.iter_mut().skip(offset).zip(bytes).for_each(|(to, from)| *to = *from);
}

impl<'a> Dispatch<'a> {
    pub fn new(
        kernel: &'a GcnKernel,
        launch: &'a Launch,
        shared: &SharedLayout,
        printf_buffer: u64,
        mut memory: Memory,
    ) -> Result<Self, LaunchError> {
        let (metadata, grid, limits) = (&kernel.metadata, &launch.grid, kernel.limits());
        if limits.private_bytes > kernel.image.chip.private_bytes {
            return Err(LaunchError::Resources("the kernel needs too much private memory".into()));
        }
        if grid.global.iter().any(|&size| size > u32::MAX.into()) {
            return Err(LaunchError::Grid(format!("a grid of {:?} work-items is too large", grid.global)));
        }
        let mut fields: Vec<(u32, Vec<u8>)> = metadata
            .offsets
            .iter()
            .enumerate()
            .map(|(index, &offset)| (offset, launch.argument_bytes(index, shared)))
            .collect();
        for argument in &metadata.hidden {
            let value = match argument.kind {
                Hidden::BlockCount(axis) => grid.global[axis] / u64::from(grid.local[axis]),
                Hidden::GroupSize(axis) => grid.local[axis].into(),
                Hidden::Remainder(axis) => grid.global[axis] % u64::from(grid.local[axis]),
                Hidden::GlobalOffset(axis) => grid.offset[axis],
                Hidden::Dimensions => grid.dimensions.into(),
                Hidden::PrintfBuffer => printf_buffer,
                Hidden::DynamicSharedSize => (shared.total_bytes - limits.shared_bytes).into(),
                // A null pointer, which faults if the kernel does use the service behind it.
                Hidden::Other(_) => 0,
            };
            fields.push((
                argument.offset,
                value.to_le_bytes().into_iter().take(argument.size as usize).collect(),
            ));
        }
        let end = fields.iter().map(|(offset, bytes)| *offset as usize + bytes.len()).max().unwrap_or(0);
        let declared =
            (metadata.descriptor.get(Setting::ArgumentBytes) as usize).min(end + Hidden::BYTES as usize);
        let mut block = vec![0; end.max(declared) + ARGUMENT_PADDING];
        fields.iter().for_each(|(offset, bytes)| put(&mut block, *offset as usize, bytes));
        let mut add = |name, bytes: &[u8]| {
            let address = memory.allocate_from(name, bytes)?.address();
            memory.make_read_only(address);
            Ok::<_, LaunchError>(address)
        };
        let arguments = add("the argument block", &block)?;

        const KERNEL_DISPATCH: u32 = 2;
        let [x, y, z] = grid.local;
        let [width, height, depth] = grid.global.map(|size| size as u32);
        let (header, sizes) =
            (KERNEL_DISPATCH | grid.dimensions << 16, [limits.private_bytes, shared.total_bytes]);
        let words = [
            header,
            x | y << 16,
            z,
            width,
            height,
            depth,
            sizes[0],
            sizes[1],
            0,
            0,
            arguments as u32,
            (arguments >> 32) as u32,
            0,
            0,
            0,
            0,
        ];
        let packet = add("the dispatch packet", words.map(u32::to_le_bytes).as_flattened())?;
        let mut queue = [0; QUEUE_BYTES];
        put(
            &mut queue,
            QUEUE_APERTURES,
            [SHARED_APERTURE, PRIVATE_APERTURE].map(u32::to_le_bytes).as_flattened(),
        );
        let queue = add("the queue", &queue)?;
        let private_bytes = limits.private_bytes.next_multiple_of(4);
        Ok(Self {
            kernel,
            launch,
            memory,
            shared_bytes: shared.total_bytes,
            private_bytes,
            arguments,
            packet,
            queue,
        })
    }

    /// Makes `wave` the `number`-th of `group`.
    pub fn start(&self, wave: &mut Wave, number: u32, group: &Group) {
        let (descriptor, first) = (&self.kernel.metadata.descriptor, number * WAVE as u32);
        let present = (group.items() - first).min(WAVE as u32);
        // Not zero even for the first wave, so that code which forgets to add it faults.
        let scratch_offset = (number + 1) * WAVE as u32 * self.private_bytes.max(4);
        wave.restart(number, u64::MAX >> (WAVE as u32 - present), self.kernel.function, descriptor);
        if self.launch.options.check_undefined {
            wave.follow_undefined(true);
            wave.undefined.define(Operand::EXEC, 2);
        }
        wave.scratch_address = SCRATCH_BASE + u64::from(scratch_offset);

        let halves = |address: u64| [address as u32, (address >> 32) as u32];
        let [low, high] = halves(SCRATCH_BASE);
        let info = u32::from(number == 0) << 31 | group.items().div_ceil(WAVE as u32);
        let values: [(Setting, &[u32]); 12] = [
            (Setting::ScratchDescriptor, &[low, high | SWIZZLED, u32::MAX, SCRATCH_FORMAT]),
            (Setting::DispatchPacket, &halves(self.packet)),
            (Setting::Queue, &halves(self.queue)),
            (Setting::Arguments, &halves(self.arguments)),
            (Setting::DispatchId, &[0, 0]),
            (Setting::FlatScratch, &[low, high]),
            (Setting::ScratchSize, &[self.private_bytes]),
            (Setting::GroupIdX, &[group.id[0]]),
            (Setting::GroupIdY, &[group.id[1]]),
            (Setting::GroupIdZ, &[group.id[2]]),
            (Setting::GroupInfo, &[info]),
            (Setting::ScratchOffset, &[scratch_offset]),
        ];
        for (setting, words) in values {
            if let Some(register) = descriptor.register_of(setting) {
                wave.scalars[register as usize..][..words.len()].copy_from_slice(words);
                wave.undefined.define(Operand::Scalar(register as u8), words.len() as u32);
            }
        }
        let axes = descriptor.get(Setting::LastLocalId).min(2) + 1;
        let mut id = group.local_id(first);
        for lane in 0..present as usize {
            (0..axes as usize).for_each(|axis| wave.vectors[axis][lane] = id[axis]);
            // Counting is much cheaper than dividing.
            for (id, size) in id.iter_mut().zip(group.size) {
                *id = if *id + 1 == size { 0 } else { *id + 1 };
                if *id != 0 {
                    break;
                }
            }
        }
        wave.undefined.define(Operand::Vector(0), axes);
    }
}
