//! Bytes in the process: the application's memory and our own allocations.
//!
//! A buffer's device address is its host address, which makes maps and shared virtual memory free.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ops::Range;
use std::{ptr, slice};

use super::Argument;

/// The address of untyped memory, which may be null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Host(usize);

impl Argument<*mut c_void> for Host {
    unsafe fn from_c(raw: *mut c_void) -> Self {
        Self(raw.expose_provenance())
    }
}

impl Argument<*const c_void> for Host {
    unsafe fn from_c(raw: *const c_void) -> Self {
        Self(raw.expose_provenance())
    }
}

impl Host {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn raw<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn read(self, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        Self(bytes.as_mut_ptr().expose_provenance()).copy_from(self, size);
        bytes
    }

    /// The pointer that is stored here.
    pub fn read_address(self) -> Self {
        Self(bytemuck::pod_read_unaligned(&self.read(size_of::<Self>())))
    }

    pub fn write(self, bytes: &[u8]) {
        self.copy_from(Self(bytes.as_ptr().expose_provenance()), bytes.len());
    }

    pub fn copy_from(self, source: Self, size: usize) {
        // SAFETY: each side is a checked range of a live buffer, or has the size that the
        // application passed with it.
        unsafe { ptr::copy(source.raw::<u8>(), self.raw(), size) }
    }

    /// Repeats `pattern` over `size` bytes, which are a multiple of its length.
    pub fn fill(self, pattern: &[u8], size: usize) {
        (0..size).step_by(pattern.len()).for_each(|at| self.offset(at).write(pattern));
    }
}

/// Lends `ranges` to `work` as slices with their addresses; overlapping ranges are joined.
/// Their buffers must be alive, and the device lock held.
pub fn with_regions<T>(mut ranges: Vec<Range<Host>>, work: impl FnOnce(Vec<(u64, &mut [u8])>) -> T) -> T {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    let regions = ranges.iter().map(|Range { start, end }| {
        // SAFETY: the ranges are disjoint and alive. The device lock keeps other commands off
        // them, and OpenCL keeps the application off them while a kernel runs.
        (start.0 as u64, unsafe { slice::from_raw_parts_mut(start.raw(), end.0 - start.0) })
    });
    work(regions.collect())
}

/// Zeroed memory of our own.
pub struct Allocation {
    start: Host,
    layout: Layout,
}

impl Allocation {
    /// Unused bytes after each allocation, so that an overrun faults instead of reaching the next.
    const GAP: usize = 4096;

    pub fn new(size: usize, align: usize) -> Option<Self> {
        let layout = Layout::from_size_align(size.checked_add(Self::GAP)?, align).ok()?;
        // SAFETY: the gap makes the size nonzero.
        let start = Host(unsafe { alloc::alloc_zeroed(layout) }.expose_provenance());
        (!start.is_null()).then(|| Self { start, layout })
    }

    pub fn range(&self) -> Range<Host> {
        self.start..self.start.offset(self.layout.size() - Self::GAP)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this address with this layout.
        unsafe { alloc::dealloc(self.start.raw(), self.layout) }
    }
}
