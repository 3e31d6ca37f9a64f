//! The command that runs a kernel in the emulator.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;

use crate::buffer::Buffer;
use crate::ffi::{self, Host, In};
use crate::kernel::{Argument, Kernel};
use crate::object::{Handle, Ref};
use crate::queue::{self, Command, Queue};
use crate::settings::Settings;
use crate::{Result, context, ensure, lock, settings};

/// The work-items of a launch, with one entry for each dimension.
struct Grid {
    global: Vec<u64>,
    /// Empty when the choice is ours.
    local: Vec<u32>,
    offset: Vec<u64>,
}

pub fn range(
    queue: &Ref<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
) -> Result<Command> {
    let kernel = kernel.get()?;
    ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
    let dimensions = dimensions as usize;
    let [offset, global] = [offset, global].map(|list| list.read(dimensions).unwrap_or(vec![0; dimensions]));
    let local = local.read(dimensions).unwrap_or_default();
    let local = local.into_iter().map(|size| size.try_into().or(Err(CL_INVALID_WORK_ITEM_SIZE)));
    let grid = Grid { global, local: local.collect::<Result<_>>()?, offset };
    command(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, grid)
}

pub fn task(queue: &Ref<Queue>, kernel: Handle<Kernel>) -> Result<Command> {
    let grid = Grid { global: vec![1], local: vec![1], offset: vec![0] };
    command(CL_COMMAND_TASK, queue, kernel.get()?, grid)
}

impl Grid {
    fn check(&self, kernel: &treepie::Kernel, target: treepie::Target) -> Result {
        // Global ids have 32 bits.
        let fits = |end: u64| end <= u32::MAX.into();
        ensure(self.global.iter().copied().all(fits), CL_INVALID_GLOBAL_WORK_SIZE)?;
        let mut ends =
            self.global.iter().zip(&self.offset).map(|(size, offset)| size.saturating_add(*offset));
        ensure(ends.all(fits), CL_INVALID_GLOBAL_OFFSET)?;
        let mut local = kernel.required_local_size.unwrap_or([1; 3]);
        if !self.local.is_empty() {
            local = std::array::from_fn(|axis| self.local.get(axis).copied().unwrap_or(1));
        }
        ensure(local.iter().all(|&size| size <= target.max_local_size()), CL_INVALID_WORK_ITEM_SIZE)?;
        let divides = |axis: usize| self.global.get(axis).unwrap_or(&1).is_multiple_of(local[axis].into());
        let valid = (1..=kernel.max_local_size).contains(&local.iter().product())
            && (0..3).all(divides)
            && kernel.required_local_size.is_none_or(|required| required == local);
        ensure(valid, CL_INVALID_WORK_GROUP_SIZE)
    }
}

fn command(kind: cl_command_type, queue: &Ref<Queue>, kernel: Ref<Kernel>, grid: Grid) -> Result<Command> {
    context::ensure_same(&kernel.program.context, &queue.context)?;
    let arguments: Option<Vec<Argument>> = lock(&kernel.arguments).iter().cloned().collect();
    let arguments = arguments.ok_or(CL_INVALID_KERNEL_ARGS)?;
    let target = kernel.executable.program.target();
    grid.check(kernel.description(), target)?;

    let mut buffers = Vec::new();
    let mut local_bytes = u64::from(kernel.description().shared_bytes);
    for argument in &arguments {
        match *argument {
            Argument::Buffer(buffer) => buffers.push(Buffer::on(queue, buffer)?),
            Argument::Local(size) => local_bytes += u64::from(size),
            _ => {}
        }
    }
    ensure(local_bytes <= target.max_shared_bytes().into(), CL_OUT_OF_RESOURCES)?;
    if grid.global.contains(&0) {
        return Ok(Command::empty(kind));
    }
    let settings = settings::get()?;
    Ok(Command::unlocked(kind, move || {
        let context = &kernel.program.context;
        let shared: Vec<Arc<_>> = lock(&context.shared).values().cloned().collect();
        let ranges = buffers.iter().map(|buffer| buffer.range());
        let ranges = ranges.chain(shared.iter().map(|allocation| allocation.range())).collect();
        let outcome = queue::on_device(|| run(&kernel, &grid, &arguments, &buffers, ranges, settings));
        outcome.map_err(|error| {
            context.report(&error);
            CL_OUT_OF_RESOURCES
        })
    }))
}

fn run(
    kernel: &Kernel,
    grid: &Grid,
    arguments: &[Argument],
    buffers: &[Ref<Buffer>],
    ranges: Vec<Range<Host>>,
    settings: &Settings,
) -> treepie::Result<()> {
    let mut printed = String::new();
    let outcome = ffi::with_regions(ranges, |regions| {
        let mut launch = kernel.executable.program.launch(&kernel.description().name, &grid.global);
        launch = launch.local(&grid.local).offset(&grid.offset).print_to(&mut printed);
        launch = launch.check_races(!settings.allow_races);
        if let Some(limit) = settings.step_limit {
            launch = launch.max_steps(limit);
        }
        for (address, bytes) in regions {
            launch = launch.map(address, bytes);
        }
        let mut starts = buffers.iter().map(|buffer| buffer.start);
        for argument in arguments {
            launch = match argument {
                Argument::Value(bytes) => launch.bytes(bytes),
                Argument::Buffer(_) => launch.pointer(starts.next().unwrap_or_default().address() as u64),
                Argument::Pointer(pointer) => launch.pointer(pointer.address() as u64),
                Argument::Local(size) => launch.shared(*size),
            };
        }
        launch.run()
    });
    // As with C's printf, nobody is told when standard output is closed.
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(printed.as_bytes()).and_then(|()| stdout.flush());
    outcome.map(drop)
}
