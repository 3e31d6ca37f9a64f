//! Asks glibc for a heap of huge pages. Faulting in small ones takes a tenth of a short compilation.
#![allow(unsafe_code)]

use std::hint::black_box;

use nix::libc::{M_MMAP_THRESHOLD, M_TOP_PAD, MADV_HUGEPAGE, madvise, mallopt};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

const HUGE_PAGE: usize = 2 << 20;
/// Address space only: a page costs nothing until it is touched.
const HEAP_BYTES: usize = 192 << 20;
/// The most that glibc lets come from its heap. Anything larger gets small pages of its own.
const LARGEST_BLOCK: usize = 32 << 20;
/// More than the heap has free at the start, so that asking for it makes the heap grow.
const PROBE_BYTES: usize = 256 << 10;
/// glibc's own.
const USUAL_PAD: i32 = 128 << 10;

fn is_unlimited(resource: Resource) -> bool {
    getrlimit(resource).is_ok_and(|(soft, _)| soft == RLIM_INFINITY)
}

/// Where the system has no huge pages, this only keeps freed memory for reuse.
pub fn prefer_huge_pages() {
    // `ulimit -v` and `ulimit -d` count untouched pages too.
    if !is_unlimited(Resource::RLIMIT_AS) || !is_unlimited(Resource::RLIMIT_DATA) {
        return;
    }
    // SAFETY: these set numbers in the allocator, which takes its own lock.
    unsafe {
        mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK as i32);
        mallopt(M_TOP_PAD, HEAP_BYTES as i32);
    }
    let mut probe = Vec::<u8>::new();
    // So does a system that promises no more memory than it has.
    if black_box(&mut probe).try_reserve_exact(PROBE_BYTES).is_err() {
        // SAFETY: as above.
        unsafe { mallopt(M_TOP_PAD, USUAL_PAD) };
        return;
    }
    let end = probe.as_ptr().wrapping_add(PROBE_BYTES + size_of::<[usize; 4]>());
    let gap = end.align_offset(HUGE_PAGE);
    // SAFETY: this advice changes the contents of no memory, and fails harmlessly where nothing is mapped.
    unsafe { madvise(end.wrapping_add(gap).cast_mut().cast(), HEAP_BYTES - HUGE_PAGE, MADV_HUGEPAGE) };
    // What lies before the first huge page is taken and never touched.
    std::mem::forget((probe, black_box(Vec::<u8>::with_capacity(gap))));
}
