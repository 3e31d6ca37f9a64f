//! Buffers and sub-buffers.

use std::ops::Range;
use std::sync::Mutex;

use opencl_sys::*;

use crate::context::{self, Context};
use crate::device::{BASE_ALIGNMENT, MAX_ALLOCATION};
use crate::ffi::{Allocation, Host, In, Info};
use crate::object::{Handle, Kind, Object, Ref};
use crate::queue::Queue;
use crate::{Result, ensure, lock, svm};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Buffer {
    pub context: Ref<Context>,
    pub start: Host,
    pub size: usize,
    flags: cl_mem_flags,
    properties: Vec<cl_mem_properties>,
    storage: Storage,
    /// The addresses that the application has mapped and not yet unmapped.
    pub mappings: Mutex<Vec<Host>>,
}

enum Storage {
    Own { _allocation: Allocation },
    Application,
    Parent(Ref<Buffer>),
}

impl Kind for Buffer {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl Buffer {
    /// The buffer that a command on `queue` names.
    pub fn on(queue: &Queue, handle: Handle<Self>) -> Result<Ref<Self>> {
        let buffer = handle.get()?;
        context::ensure_same(&buffer.context, &queue.context)?;
        Ok(buffer)
    }

    pub fn range(&self) -> Range<Host> {
        self.start..self.start.offset(self.size)
    }

    /// The address of `size` bytes at `offset`, which must lie inside.
    pub fn part(&self, offset: usize, size: usize) -> Result<Host> {
        ensure(offset.checked_add(size).is_some_and(|end| end <= self.size), CL_INVALID_VALUE)?;
        Ok(self.start.offset(offset))
    }

    pub fn ensure_host_may_read(&self) -> Result {
        let barred = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
        ensure(self.flags & barred == 0, CL_INVALID_OPERATION)
    }

    pub fn ensure_host_may_write(&self) -> Result {
        let barred = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
        ensure(self.flags & barred == 0, CL_INVALID_OPERATION)
    }

    fn parent(&self) -> Option<&Ref<Self>> {
        match &self.storage {
            Storage::Parent(parent) => Some(parent),
            _ => None,
        }
    }
}

fn check_flags(flags: cl_mem_flags) -> Result {
    let valid = flags & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | CL_MEM_KERNEL_READ_AND_WRITE) == 0
        && (flags & KERNEL_ACCESS).count_ones() <= 1
        && (flags & HOST_ACCESS).count_ones() <= 1
        && (flags & CL_MEM_USE_HOST_PTR == 0 || flags & PLACEMENT == CL_MEM_USE_HOST_PTR);
    ensure(valid, CL_INVALID_VALUE)
}

fn new(
    context: Handle<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Host,
) -> Result<Handle<Buffer>> {
    let context = context.get()?;
    ensure(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    check_flags(flags)?;
    ensure((1..=MAX_ALLOCATION).contains(&size), CL_INVALID_BUFFER_SIZE)?;
    let needs_host = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    ensure(needs_host != host.is_null(), CL_INVALID_HOST_PTR)?;
    let (start, storage) = if flags & CL_MEM_USE_HOST_PTR != 0 {
        (host, Storage::Application)
    } else {
        let allocation = Allocation::new(size, BASE_ALIGNMENT);
        let allocation = allocation.ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        (allocation.range().start, Storage::Own { _allocation: allocation })
    };
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        start.copy_from(host, size);
    }
    let mappings = Mutex::default();
    Ok(Object::create(Buffer { context, start, size, flags, properties, storage, mappings }))
}

pub fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Host,
) -> Result<Handle<Buffer>> {
    new(context, Vec::new(), flags, size, host)
}

pub fn create_with_properties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Host,
) -> Result<Handle<Buffer>> {
    new(context, properties.properties(), flags, size, host)
}

pub fn create_sub_buffer(
    parent: Handle<Buffer>,
    mut flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: Host,
) -> Result<Handle<Buffer>> {
    let parent = parent.get()?;
    ensure(parent.parent().is_none(), CL_INVALID_MEM_OBJECT)?;
    check_flags(flags)?;
    ensure(flags & PLACEMENT == 0, CL_INVALID_VALUE)?;
    // Access is inherited, and may be narrowed but not widened.
    for group in [KERNEL_ACCESS, HOST_ACCESS, PLACEMENT] {
        let (inherited, own) = (parent.flags & group, flags & group);
        let allowed = matches!(inherited, 0 | CL_MEM_READ_WRITE)
            || [0, inherited, CL_MEM_HOST_NO_ACCESS].contains(&own);
        ensure(allowed, CL_INVALID_VALUE)?;
        flags |= if own == 0 { inherited } else { 0 };
    }
    ensure(kind == CL_BUFFER_CREATE_TYPE_REGION && !region.is_null(), CL_INVALID_VALUE)?;
    let [offset, size] = bytemuck::pod_read_unaligned(&region.read(size_of::<[usize; 2]>()));
    ensure(size > 0, CL_INVALID_BUFFER_SIZE)?;
    let start = parent.part(offset, size)?;
    ensure(offset % BASE_ALIGNMENT == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
    Ok(Object::create(Buffer {
        context: parent.context.clone(),
        start,
        size,
        flags,
        properties: Vec::new(),
        storage: Storage::Parent(parent),
        mappings: Mutex::default(),
    }))
}

pub fn info(buffer: Handle<Buffer>, name: cl_mem_info) -> Result<Info> {
    let buffer = buffer.get()?;
    let uses_host = buffer.flags & CL_MEM_USE_HOST_PTR != 0;
    let parent = buffer.parent();
    Ok(match name {
        CL_MEM_TYPE => Info::of(CL_MEM_OBJECT_BUFFER),
        CL_MEM_FLAGS => Info::of(buffer.flags),
        CL_MEM_SIZE => Info::of(buffer.size),
        CL_MEM_HOST_PTR => Info::of(if uses_host { buffer.start.address() } else { 0 }),
        CL_MEM_MAP_COUNT => Info::of(lock(&buffer.mappings).len() as u32),
        CL_MEM_REFERENCE_COUNT => buffer.reference_count(),
        CL_MEM_CONTEXT => Info::handle(buffer.context.handle()),
        CL_MEM_ASSOCIATED_MEMOBJECT => Info::handle(parent.map_or(Handle::NULL, |p| p.handle())),
        CL_MEM_OFFSET => Info::of(parent.map_or(0, |p| buffer.start.address() - p.start.address())),
        CL_MEM_USES_SVM_POINTER => Info::flag(svm::find(&buffer.context, buffer.start).is_some()),
        CL_MEM_PROPERTIES => Info::list(&buffer.properties),
        _ => return Err(CL_INVALID_VALUE),
    })
}
