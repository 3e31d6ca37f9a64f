//! Asks glibc for a heap of huge pages. Faulting in small ones takes a tenth of a short compilation.
#![allow(unsafe_code)]

use std::hint::black_box;

use nix::libc::{M_MMAP_THRESHOLD, M_TOP_PAD, MADV_HUGEPAGE, madvise, mallopt};

const HUGE_PAGE: usize = 2 << 20;
/// Address space only: a page costs nothing until it is touched.
const HEAP_BYTES: usize = 192 << 20;
/// The most that glibc lets come from its heap. Anything larger gets small pages of its own.
const LARGEST_BLOCK: usize = 32 << 20;
/// More than the heap has free at the start, so that asking for it makes the heap grow.
const PROBE_BYTES: usize = 256 << 10;

/// Where the system has no huge pages, this only keeps freed memory for reuse.
pub fn prefer_huge_pages() {
    // SAFETY: these set numbers in the allocator, which takes its own lock.
    unsafe {
        mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK as i32);
        mallopt(M_TOP_PAD, HEAP_BYTES as i32);
    }
    let probe = black_box(Vec::<u8>::with_capacity(PROBE_BYTES));
    let end = probe.as_ptr().wrapping_add(PROBE_BYTES + size_of::<[usize; 4]>());
    let gap = end.align_offset(HUGE_PAGE);
    // SAFETY: this advice changes the contents of no memory, and fails harmlessly where nothing is mapped.
    unsafe { madvise(end.wrapping_add(gap).cast_mut().cast(), HEAP_BYTES - HUGE_PAGE, MADV_HUGEPAGE) };
    // What lies before the first huge page is taken and never touched.
    std::mem::forget((probe, black_box(Vec::<u8>::with_capacity(gap))));
}
