//! Loads a zebin: places its data, joins its code into one image and applies its relocations.

use std::sync::{Arc, Mutex, PoisonError};

use treepie_launch::{
    Buffer, Counters, Launch, LaunchError, Limits, Memory, Profile, Signature, printf, run_groups,
};
use treepie_xe_isa::zebin::{self, DataKind, PayloadKind, Relocation, RelocationKind, Section};
use treepie_xe_isa::{Device, Resources, Zebin};

use super::block::Translation;
use super::dispatch::Dispatch;
use super::group::Runner;
use crate::profile::Ledger;
use crate::{Kernel, LoadError, Program};

/// The address of the program's first instruction, as `calla` and function pointers see it.
pub const CODE_BASE: u32 = 0x10_0000;
/// The runtime gives this symbol the size of the implicit-argument buffer, which no kernel here has.
const IMPLICIT_ARGUMENTS_SYMBOL: &str = "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0";
/// Barriers and the dispatch header count a group's threads in six bits.
const MOST_THREADS: u32 = 64;
/// A group runs on one Xe core, which has this many execution units.
const UNITS_PER_CORE: u32 = 8;

/// What the kernels of a zebin have in common.
pub struct Image {
    pub zebin: Zebin,
    /// The relocated code of all kernels, which can call into each other.
    pub code: Vec<u8>,
    /// Where each kernel starts in `code`.
    pub starts: Vec<u32>,
    /// The address of each section.
    data: Vec<(DataKind, u64)>,
    buffers: Vec<Buffer>,
}

impl Image {
    pub fn data_address(&self, kind: DataKind) -> Option<u64> {
        self.data.iter().find(|(placed, _)| *placed == kind).map(|&(_, address)| address)
    }

    /// The kernel whose code holds `pc`, and the offset in it.
    pub fn place(&self, pc: u32) -> (&zebin::Kernel, u32) {
        let index = self.starts.partition_point(|&start| start <= pc) - 1;
        (&self.zebin.kernels[index], pc - self.starts[index])
    }

    fn resolve(&self, relocation: &Relocation, argument_bytes: u32) -> Result<u64, LoadError> {
        let name = &relocation.symbol;
        let address = match self.zebin.symbol(name).map(|symbol| (symbol.section, symbol.offset)) {
            _ if relocation.kind == RelocationKind::PerThreadPayloadOffset => Some(argument_bytes.into()),
            Some((Section::Code(index), offset)) => {
                self.starts.get(index).map(|&start| u64::from(CODE_BASE + start).wrapping_add(offset))
            }
            Some((Section::Data(kind), offset)) => {
                self.data_address(kind).map(|start| start.wrapping_add(offset))
            }
            None => (name == IMPLICIT_ARGUMENTS_SYMBOL).then_some(0),
        };
        let address = address.ok_or_else(|| LoadError(format!("the symbol `{name}` is not defined")))?;
        let value = address.wrapping_add_signed(relocation.addend);
        Ok(if relocation.kind == RelocationKind::High32 { value >> 32 } else { value })
    }

    fn relocated(
        &self,
        bytes: &[u8],
        relocations: &[Relocation],
        argument_bytes: u32,
    ) -> Result<Vec<u8>, LoadError> {
        let mut bytes = bytes.to_vec();
        for relocation in relocations {
            let (offset, size) = (relocation.offset, relocation.kind.bytes() as usize);
            let field = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
            let field = field
                .ok_or_else(|| LoadError(format!("a relocation at {offset:#x} is outside its section")))?;
            field.copy_from_slice(&self.resolve(relocation, argument_bytes)?.to_le_bytes()[..size]);
        }
        Ok(bytes)
    }
}

pub fn load(container: &[u8], memory: &mut Memory) -> Result<Program, LoadError> {
    let zebin = Zebin::read(container).map_err(|error| LoadError(error.to_string()))?;
    // A failure must leave the caller's memory as it was.
    let mut extended = memory.clone();
    let image = Arc::new(lay_out(zebin, &mut extended)?);
    let mut kernels: Vec<Box<dyn Kernel>> = Vec::new();
    for (index, kernel) in image.zebin.kernels.iter().enumerate() {
        let name = &kernel.signature.name;
        if name != zebin::Kernel::FUNCTION_HOLDER {
            let resources = check(kernel, image.zebin.device)
                .map_err(|why| LoadError(format!("kernel `{name}`: {why}")))?;
            kernels.push(Box::new(XeKernel {
                image: image.clone(),
                index,
                resources,
                spare: Mutex::default(),
            }));
        }
    }
    *memory = extended;
    Ok(Program { kernels, data: image.buffers.clone() })
}

fn lay_out(zebin: Zebin, memory: &mut Memory) -> Result<Image, LoadError> {
    let mut image =
        Image { zebin, code: Vec::new(), starts: Vec::new(), data: Vec::new(), buffers: Vec::new() };
    let mut end = 0;
    for kernel in &image.zebin.kernels {
        image.starts.push(end as u32);
        end += kernel.code.len().next_multiple_of(zebin::Kernel::PADDING);
        if end > i32::MAX as usize {
            return Err(LoadError("the code is too large".into()));
        }
    }
    let size_of =
        |kind| image.zebin.data.iter().find(|data| data.kind == kind).map(|data| data.bytes.len() as u64);
    for first in DataKind::ALL.iter().copied().filter(|kind| !kind.is_zero_filled()) {
        let parts = [Some(first), first.zero_filled_part()].into_iter().flatten();
        let parts: Vec<_> = parts.filter_map(|kind| Some((kind, size_of(kind)?))).collect();
        if !parts.is_empty() {
            let buffer = memory.allocate(first.name(), parts.iter().map(|(_, size)| size).sum())?;
            let mut address = buffer.address();
            if first != DataKind::Global {
                memory.make_read_only(address);
            }
            for (kind, size) in parts {
                image.data.push((kind, address));
                address += size;
            }
            image.buffers.push(buffer);
        }
    }
    for data in image.zebin.data.iter().filter(|data| !data.kind.is_zero_filled()) {
        let bytes = image.relocated(&data.bytes, &data.relocations, 0)?;
        for buffer in image.buffers.iter().filter(|buffer| buffer.name() == data.kind.name()) {
            buffer.write(buffer.address(), &bytes).map_err(|fault| LoadError(fault.to_string()))?;
        }
    }
    let mut code = vec![0; end];
    for (kernel, &start) in image.zebin.kernels.iter().zip(&image.starts) {
        let past_inline = kernel.argument_bytes().saturating_sub(kernel.env.inline_data_payload_size);
        let bytes = image.relocated(&kernel.code, &kernel.relocations, past_inline)?;
        code[start as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(Image { code, ..image })
}

/// Refuses metadata that no device could dispatch.
fn check(kernel: &zebin::Kernel, device: &Device) -> Result<Resources, String> {
    let env = &kernel.env;
    let entry = env.offset_to_skip_per_thread_data_load;
    let demand = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(problem.to_owned()) };
    demand(matches!(env.simd_size, 16 | 32), "its SIMD width is neither 16 nor 32")?;
    demand(entry.is_multiple_of(64), "its second entry point is not a multiple of 64")?;
    demand((entry as usize) < kernel.code.len(), "an entry point is outside its code")?;
    demand(kernel.local_id_dimensions <= 3, "it asks for local ids in more than three dimensions")?;
    demand(kernel.scratch_size <= device.max_scratch_bytes, "it asks for too much scratch memory")?;
    demand(kernel.argument_bytes() <= 2 * device.max_argument_bytes, "its arguments are too large")?;
    device.resources(env.grf_count).ok_or_else(|| format!("a thread cannot have {} registers", env.grf_count))
}

pub struct XeKernel {
    pub image: Arc<Image>,
    pub index: usize,
    pub resources: Resources,
    /// What earlier launches have decoded, one for each host thread that they used.
    spare: Mutex<Vec<Translation>>,
}

impl XeKernel {
    pub fn metadata(&self) -> &zebin::Kernel {
        &self.image.zebin.kernels[self.index]
    }

    pub fn take_translation(&self) -> Option<Translation> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn keep_translation(&self, translation: Translation) {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).push(translation);
    }
}

impl Kernel for XeKernel {
    fn signature(&self) -> &Signature {
        &self.metadata().signature
    }

    fn limits(&self) -> Limits {
        let (kernel, device) = (self.metadata(), self.image.zebin.device);
        let lanes = kernel.env.simd_size;
        let threads = (UNITS_PER_CORE * u32::from(self.resources.threads)).min(MOST_THREADS);
        Limits {
            subgroup_size: lanes,
            max_group_items: device.max_group_size.min(threads * lanes),
            shared_bytes: kernel.env.slm_size,
            max_shared_bytes: device.max_slm_bytes,
            private_bytes: (kernel.scratch_size / lanes).saturating_add(kernel.private_buffer_size),
        }
    }

    fn launch(&self, memory: &Memory, launch: &Launch) -> Result<Counters, LaunchError> {
        self.run(memory, launch, None)
    }

    fn profile(&self, memory: &Memory, launch: &Launch) -> Result<Profile, LaunchError> {
        let ledger = Ledger::default();
        self.run(memory, launch, Some(&ledger))?;
        Ok(ledger.into_profile(|pc| {
            let (holder, offset) = self.image.place(pc as u32);
            (Some(&holder.signature.name).filter(|name| **name != self.signature().name).cloned(), offset)
        }))
    }
}

impl XeKernel {
    fn run(
        &self,
        memory: &Memory,
        launch: &Launch,
        ledger: Option<&Ledger>,
    ) -> Result<Counters, LaunchError> {
        let shared = launch.check(self.signature(), &self.limits())?;
        let mut memory = memory.clone();
        let prints =
            self.metadata().payload.iter().any(|argument| argument.kind == PayloadKind::PrintfBuffer);
        let printed = prints.then(|| printf::allocate(&mut memory)).transpose()?;
        let dispatch = Dispatch::new(self, launch, &shared, printed.as_ref().map_or(0, Buffer::address))?;
        let outcome = run_groups(launch, || Runner::new(&dispatch, memory.clone(), ledger));
        if let Some(buffer) = printed {
            memory.print(&printf::text(&buffer, &memory));
        }
        Ok(outcome?)
    }
}
