//! Shared virtual memory. Kernels work on it in place, so coarse and fine grain are one.

use std::sync::Arc;

use opencl_sys::*;

use crate::buffer::KERNEL_ACCESS;
use crate::context::Context;
use crate::device::{BASE_ALIGNMENT, MAX_ALLOCATION};
use crate::ffi::{Allocation, FreeNotify, Host, In};
use crate::object::{Handle, Ref};
use crate::queue::{Command, Queue};
use crate::{Result, ensure, lock, transfer};

/// The allocation that holds `address`.
pub fn find(context: &Context, address: Host) -> Option<Arc<Allocation>> {
    let shared = lock(&context.shared);
    let (_, nearest) = shared.range(..=address).next_back()?;
    nearest.range().contains(&address).then(|| nearest.clone())
}

/// The allocation that holds all `size` bytes at `address`.
fn holder(context: &Context, address: Host, size: usize) -> Result<Arc<Allocation>> {
    let fits = |found: &Arc<Allocation>| size <= found.range().end.address() - address.address();
    find(context, address).filter(fits).ok_or(CL_INVALID_VALUE)
}

pub fn allocate(context: Handle<Context>, flags: cl_svm_mem_flags, size: usize, align: u32) -> Result<Host> {
    let context = context.get()?;
    let access = flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER;
    ensure(access & !KERNEL_ACCESS == 0 && access.count_ones() <= 1, CL_INVALID_VALUE)?;
    ensure((1..=MAX_ALLOCATION).contains(&size) && align.count_ones() <= 1, CL_INVALID_VALUE)?;
    let allocation = Allocation::new(size, BASE_ALIGNMENT.max(align as usize));
    let allocation = Arc::new(allocation.ok_or(CL_OUT_OF_HOST_MEMORY)?);
    let start = allocation.range().start;
    lock(&context.shared).insert(start, allocation);
    Ok(start)
}

pub fn free(context: Handle<Context>, start: Host) -> Result {
    lock(&context.get()?.shared).remove(&start);
    Ok(())
}

pub fn enqueue_free(
    queue: &Ref<Queue>,
    count: u32,
    starts: In<Host>,
    notify: FreeNotify,
    data: Host,
) -> Result<Command> {
    let starts = starts.list(count).ok_or(CL_INVALID_VALUE)?;
    let queue = queue.clone();
    Ok(Command::unlocked(CL_COMMAND_SVM_FREE, move || {
        if notify.is_null() {
            return starts.into_iter().try_for_each(|start| free(queue.context.handle(), start));
        }
        notify.call(queue.handle(), starts, data);
        Ok(())
    }))
}

pub fn copy(queue: &Ref<Queue>, blocking: bool, to: Host, from: Host, size: usize) -> Result<Command> {
    ensure(!to.is_null() && !from.is_null(), CL_INVALID_VALUE)?;
    transfer::ensure_apart(to, from, size)?;
    // Either side may be the application's own memory instead.
    let shared = [to, from].into_iter().filter(|&side| find(&queue.context, side).is_some());
    let keep = shared.map(|side| holder(&queue.context, side, size)).collect::<Result<Vec<_>>>()?;
    let work = move || to.copy_from(from, size);
    Ok(Command::transfer(CL_COMMAND_SVM_MEMCPY, keep, work).blocking(blocking))
}

pub fn fill(queue: &Ref<Queue>, to: Host, pattern: Host, length: usize, size: usize) -> Result<Command> {
    let keep = holder(&queue.context, to, size)?;
    let pattern = transfer::fill_pattern(pattern, length, to.address(), size)?;
    Ok(Command::transfer(CL_COMMAND_SVM_MEMFILL, keep, move || to.fill(&pattern, size)))
}

pub fn map(
    queue: &Ref<Queue>,
    blocking: bool,
    flags: cl_map_flags,
    address: Host,
    size: usize,
) -> Result<Command> {
    ensure(size > 0, CL_INVALID_VALUE)?;
    holder(&queue.context, address, size)?;
    transfer::check_map_flags(flags)?;
    Ok(Command::empty(CL_COMMAND_SVM_MAP).blocking(blocking))
}

pub fn unmap(queue: &Ref<Queue>, address: Host) -> Result<Command> {
    holder(&queue.context, address, 0)?;
    Ok(Command::empty(CL_COMMAND_SVM_UNMAP))
}

pub fn migrate(
    queue: &Ref<Queue>,
    count: u32,
    addresses: In<Host>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    let addresses = addresses.list(count).filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)?;
    let sizes = sizes.read(addresses.len()).unwrap_or_else(|| vec![0; addresses.len()]);
    for (address, size) in addresses.into_iter().zip(sizes) {
        holder(&queue.context, address, size)?;
    }
    transfer::check_migration_flags(flags)?;
    Ok(Command::empty(CL_COMMAND_SVM_MIGRATE_MEM))
}
