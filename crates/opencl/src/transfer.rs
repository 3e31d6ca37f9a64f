//! Commands that read, write, copy, fill and map buffers.

use opencl_sys::*;

use crate::buffer::Buffer;
use crate::device::BASE_ALIGNMENT;
use crate::event::Event;
use crate::ffi::{Host, In, Out};
use crate::object::{Handle, Ref};
use crate::queue::{Command, Queue};
use crate::{Result, ensure, lock};

pub fn ensure_apart(a: Host, b: Host, size: usize) -> Result {
    ensure(a.address().abs_diff(b.address()) >= size, CL_MEM_COPY_OVERLAP)
}

/// The pattern of a fill of `size` bytes at `offset`.
pub fn fill_pattern(pattern: Host, length: usize, offset: usize, size: usize) -> Result<Vec<u8>> {
    let valid = !pattern.is_null() && length.is_power_of_two() && length <= BASE_ALIGNMENT;
    ensure(valid && (offset | size).is_multiple_of(length), CL_INVALID_VALUE)?;
    Ok(pattern.read(length))
}

pub fn check_map_flags(flags: cl_map_flags) -> Result {
    let plain = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    ensure(plain || flags == CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE)
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure(flags & !known == 0, CL_INVALID_VALUE)
}

pub fn read(
    queue: &Ref<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    offset: usize,
    size: usize,
    to: Host,
) -> Result<Command> {
    let buffer = Buffer::on(queue, buffer)?;
    let from = buffer.part(offset, size)?;
    ensure(!to.is_null(), CL_INVALID_VALUE)?;
    buffer.ensure_host_may_read()?;
    let work = move || to.copy_from(from, size);
    Ok(Command::transfer(CL_COMMAND_READ_BUFFER, buffer, work).blocking(blocking))
}

pub fn write(
    queue: &Ref<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    offset: usize,
    size: usize,
    from: Host,
) -> Result<Command> {
    let buffer = Buffer::on(queue, buffer)?;
    let to = buffer.part(offset, size)?;
    ensure(!from.is_null(), CL_INVALID_VALUE)?;
    buffer.ensure_host_may_write()?;
    let work = move || to.copy_from(from, size);
    Ok(Command::transfer(CL_COMMAND_WRITE_BUFFER, buffer, work).blocking(blocking))
}

pub fn copy(
    queue: &Ref<Queue>,
    source: Handle<Buffer>,
    destination: Handle<Buffer>,
    source_offset: usize,
    destination_offset: usize,
    size: usize,
) -> Result<Command> {
    let (source, destination) = (Buffer::on(queue, source)?, Buffer::on(queue, destination)?);
    let from = source.part(source_offset, size)?;
    let to = destination.part(destination_offset, size)?;
    ensure_apart(from, to, size)?;
    let work = move || to.copy_from(from, size);
    Ok(Command::transfer(CL_COMMAND_COPY_BUFFER, (source, destination), work))
}

pub fn fill(
    queue: &Ref<Queue>,
    buffer: Handle<Buffer>,
    pattern: Host,
    length: usize,
    offset: usize,
    size: usize,
) -> Result<Command> {
    let buffer = Buffer::on(queue, buffer)?;
    let to = buffer.part(offset, size)?;
    let pattern = fill_pattern(pattern, length, offset, size)?;
    Ok(Command::transfer(CL_COMMAND_FILL_BUFFER, buffer, move || to.fill(&pattern, size)))
}

/// A box of bytes within a larger three-dimensional array.
#[derive(Clone, Copy)]
struct Rectangle {
    start: Host,
    region: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
}

impl Rectangle {
    /// `locate` gives the address of a part of the array from its offset and size.
    fn new(
        origin: In<usize>,
        region: In<usize>,
        [row_pitch, slice_pitch]: [usize; 2],
        locate: impl FnOnce(usize, usize) -> Result<Host>,
    ) -> Result<Self> {
        let triple = |list: In<usize>| <[usize; 3]>::try_from(list.read(3)?).ok();
        let (origin, region) = triple(origin).zip(triple(region)).ok_or(CL_INVALID_VALUE)?;
        let row_pitch = if row_pitch == 0 { region[0] } else { row_pitch };
        let least_slice = region[1].checked_mul(row_pitch).ok_or(CL_INVALID_VALUE)?;
        let slice_pitch = if slice_pitch == 0 { least_slice } else { slice_pitch };
        let fits = row_pitch >= region[0] && slice_pitch >= least_slice;
        let valid = !region.contains(&0) && fits && slice_pitch.is_multiple_of(row_pitch);
        ensure(valid, CL_INVALID_VALUE)?;
        let linear = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let span = linear([region[0], region[1] - 1, region[2] - 1]);
        let (offset, size) = linear(origin).zip(span).ok_or(CL_INVALID_VALUE)?;
        Ok(Self { start: locate(offset, size)?, region, row_pitch, slice_pitch })
    }

    /// The start of each row, in rising order.
    fn rows(self) -> impl Iterator<Item = Host> {
        let slices = (0..self.region[2]).map(move |z| self.start.offset(z * self.slice_pitch));
        slices.flat_map(move |slice| (0..self.region[1]).map(move |y| slice.offset(y * self.row_pitch)))
    }

    fn ensure_apart(self, other: Self) -> Result {
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            ensure_apart(a, b, self.region[0])?;
            if a < b { &mut ours } else { &mut theirs }.next();
        }
        Ok(())
    }

    fn copy_from(self, source: Self) {
        self.rows().zip(source.rows()).for_each(|(to, from)| to.copy_from(from, self.region[0]));
    }
}

/// `clEnqueueReadBufferRect`, or with `WRITE`, `clEnqueueWriteBufferRect`.
pub fn host_rectangle<const WRITE: bool>(
    queue: &Ref<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Host,
) -> Result<Command> {
    let buffer = Buffer::on(queue, buffer)?;
    ensure(!host.is_null(), CL_INVALID_VALUE)?;
    let part = |at, size| buffer.part(at, size);
    let inside = Rectangle::new(buffer_origin, region, [buffer_row, buffer_slice], part)?;
    let anywhere = |at, _| Ok(host.offset(at));
    let outside = Rectangle::new(host_origin, region, [host_row, host_slice], anywhere)?;
    let (kind, to, from) = if WRITE {
        buffer.ensure_host_may_write()?;
        (CL_COMMAND_WRITE_BUFFER_RECT, inside, outside)
    } else {
        buffer.ensure_host_may_read()?;
        (CL_COMMAND_READ_BUFFER_RECT, outside, inside)
    };
    Ok(Command::transfer(kind, buffer, move || to.copy_from(from)).blocking(blocking))
}

pub fn copy_rectangle(
    queue: &Ref<Queue>,
    source: Handle<Buffer>,
    destination: Handle<Buffer>,
    source_origin: In<usize>,
    destination_origin: In<usize>,
    region: In<usize>,
    source_row: usize,
    source_slice: usize,
    destination_row: usize,
    destination_slice: usize,
) -> Result<Command> {
    let (source, destination) = (Buffer::on(queue, source)?, Buffer::on(queue, destination)?);
    let inside = |buffer: &Buffer, origin, pitches| {
        Rectangle::new(origin, region, pitches, |at, size| buffer.part(at, size))
    };
    let from = inside(&source, source_origin, [source_row, source_slice])?;
    let to = inside(&destination, destination_origin, [destination_row, destination_slice])?;
    from.ensure_apart(to)?;
    let work = move || to.copy_from(from);
    Ok(Command::transfer(CL_COMMAND_COPY_BUFFER_RECT, (source, destination), work))
}

pub fn map(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: u32,
    waits: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result<Host> {
    let queue = queue.get()?;
    let buffer = Buffer::on(&queue, buffer)?;
    ensure(size > 0, CL_INVALID_VALUE)?;
    let address = buffer.part(offset, size)?;
    check_map_flags(flags)?;
    if flags & CL_MAP_READ != 0 {
        buffer.ensure_host_may_read()?;
    }
    if flags & !CL_MAP_READ != 0 {
        buffer.ensure_host_may_write()?;
    }
    Command::empty(CL_COMMAND_MAP_BUFFER).blocking(blocking).enqueue(&queue, count, waits, event)?;
    lock(&buffer.mappings).push(address);
    Ok(address)
}

pub fn unmap(queue: &Ref<Queue>, buffer: Handle<Buffer>, address: Host) -> Result<Command> {
    let buffer = Buffer::on(queue, buffer)?;
    ensure(lock(&buffer.mappings).contains(&address), CL_INVALID_VALUE)?;
    Ok(Command::unlocked(CL_COMMAND_UNMAP_MEM_OBJECT, move || {
        let mut mappings = lock(&buffer.mappings);
        let index = mappings.iter().position(|&mapped| mapped == address);
        mappings.swap_remove(index.ok_or(CL_INVALID_VALUE)?);
        Ok(())
    }))
}

pub fn migrate(
    queue: &Ref<Queue>,
    count: u32,
    buffers: In<Handle<Buffer>>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    for buffer in buffers.list(count).filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)? {
        Buffer::on(queue, buffer)?;
    }
    check_migration_flags(flags)?;
    Ok(Command::empty(CL_COMMAND_MIGRATE_MEM_OBJECTS))
}
