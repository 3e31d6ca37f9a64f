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
        let mut filled = pattern.len().min(size);
        self.write(&pattern[..filled]);
        while filled < size {
            let more = filled.min(size - filled);
            self.offset(filled).copy_from(self, more);
            filled += more;
        }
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
        // them, and OpenCL keeps the application off the bytes that a running kernel uses.
        (start.0 as u64, unsafe { slice::from_raw_parts_mut(start.raw(), end.0 - start.0) })
    });
    work(regions.collect())
}

/// Zeroed memory of our own.
pub struct Allocation {
    range: Range<Host>,
    base: Host,
    layout: Layout,
}

impl Allocation {
    /// Unused bytes after each allocation, so that an overrun faults instead of reaching the next.
    const GAP: usize = 4096;

    pub fn new(size: usize, align: usize) -> Option<Self> {
        // Aligning by hand lets the allocator hand out untouched pages instead of clearing them.
        let layout = Layout::array::<u8>(size.checked_add(Self::GAP)?.checked_add(align)?).ok()?;
        // SAFETY: the gap makes the size nonzero.
        let base = Host(unsafe { alloc::alloc_zeroed(layout) }.expose_provenance());
        let start = Host(base.0.next_multiple_of(align));
        (!base.is_null()).then(|| Self { range: start..start.offset(size), base, layout })
    }

    pub fn range(&self) -> Range<Host> {
        self.range.clone()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this address with this layout.
        unsafe { alloc::dealloc(self.base.raw(), self.layout) }
    }
}
