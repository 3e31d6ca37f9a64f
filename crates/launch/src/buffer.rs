//! One range of device memory, and the only code that touches the host bytes behind it.
//!
//! Work-groups on different host threads share buffers without locks, as they do on a GPU. A kernel
//! that races with itself therefore reads unspecified bytes. No reference to the bytes is ever
//! made and no bound depends on them, so such a race cannot reach outside the buffer.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::fmt;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use crate::{Access, FaultKind, NearBuffer, Space};

/// The alignment of the host bytes: that of OpenCL's largest type, `long16`.
const HOST_ALIGNMENT: usize = 128;

/// Zeroed host bytes, freed when the last handle to their buffer goes.
struct Storage {
    start: NonNull<u8>,
    /// The allocation that holds the bytes.
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the bytes are plain data, reached only through raw pointers; see the head of this file.
unsafe impl Send for Storage {}
// SAFETY: as for `Send`.
unsafe impl Sync for Storage {}

impl Storage {
    /// The start is `skew` more than a multiple of `HOST_ALIGNMENT`.
    fn zeroed(size: u64, skew: usize) -> Option<Self> {
        let size = usize::try_from(size).ok()?;
        // Aligning by hand lets the allocator hand out untouched pages instead of clearing them.
        let layout = Layout::array::<u8>(size.checked_add(HOST_ALIGNMENT)?).ok()?;
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the allocation has `HOST_ALIGNMENT` bytes to spare.
        let start = unsafe { base.add(skew.wrapping_sub(base.addr().get()) % HOST_ALIGNMENT) };
        Some(Self { start, base, layout })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: `zeroed` made this allocation with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) }
    }
}

/// A named range of device addresses. Clones are handles to the same bytes.
///
/// All methods take device addresses, not offsets, and fail unless the whole access is inside.
#[derive(Clone)]
pub struct Buffer {
    name: Arc<str>,
    address: u64,
    size: u64,
    writable: bool,
    /// The host byte behind `address`. It and the `size` after it lie inside the storage.
    host: NonNull<u8>,
    /// Holds nothing while the bytes are on loan.
    storage: Arc<Option<Storage>>,
}

// SAFETY: `host` points into the storage, which is `Send` and `Sync`.
unsafe impl Send for Buffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// A zeroed buffer. `None` if the host has not that much memory.
    pub(crate) fn new(name: &str, address: u64, size: u64) -> Option<Self> {
        // The host's bytes are as aligned as the device's, wherever the buffer is placed.
        let storage = Storage::zeroed(size, address as usize % HOST_ALIGNMENT)?;
        let host = storage.start;
        Some(Self {
            name: name.into(),
            address,
            size,
            writable: true,
            host,
            storage: Arc::new(Some(storage)),
        })
    }

    /// A buffer over the caller's own bytes. `None` unless they are as aligned as `address`.
    ///
    /// # Safety
    /// The bytes outlive every handle to the buffer, and nothing else uses them until then.
    pub(crate) unsafe fn over(name: &str, address: u64, bytes: &mut [u8]) -> Option<Self> {
        let (size, host) = (bytes.len() as u64, NonNull::from(bytes).cast::<u8>());
        let is_aligned = host.addr().get() % HOST_ALIGNMENT == address as usize % HOST_ALIGNMENT;
        is_aligned.then(|| Self {
            name: name.into(),
            address,
            size,
            writable: true,
            host,
            storage: None.into(),
        })
    }

    pub(crate) fn is_only_handle(&mut self) -> bool {
        Arc::get_mut(&mut self.storage).is_some()
    }

    pub(crate) fn forbid_writes(&mut self) {
        self.writable = false;
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether the `size` bytes from `address` are all inside.
    #[inline]
    pub fn contains(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset <= self.size && size <= self.size - offset
    }

    #[inline]
    fn locate(&self, address: u64, size: u64) -> Option<NonNull<u8>> {
        // SAFETY: `contains` has just shown that the offset is inside the storage.
        self.contains(address, size).then(|| unsafe { self.host.add((address - self.address) as usize) })
    }

    #[inline]
    fn reach(&self, access: Access, address: u64, size: u64) -> Result<*mut u8, FaultKind> {
        match self.locate(address, size) {
            Some(host) if self.writable || access == Access::Read => Ok(host.as_ptr()),
            _ => Err(self.refusal(access, address, size)),
        }
    }

    #[cold]
    pub(crate) fn refusal(&self, access: Access, address: u64, size: u64) -> FaultKind {
        let buffer = NearBuffer { name: self.name.to_string(), address: self.address, size: self.size };
        if self.contains(address, size) {
            FaultKind::ReadOnly { address, buffer }
        } else {
            FaultKind::OutOfBounds { space: Space::Global, access, address, size, buffer: Some(buffer) }
        }
    }

    #[inline]
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let host = self.reach(Access::Read, address, bytes.len() as u64)?;
        // SAFETY: `reach` checked the range, and no slice can lie in a buffer.
        unsafe { ptr::copy_nonoverlapping(host, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    #[inline]
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        let host = self.reach(Access::Write, address, bytes.len() as u64)?;
        // SAFETY: as in `read`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), host, bytes.len()) };
        Ok(())
    }

    /// Hints that the byte at `address` will be read soon, if it is inside.
    #[inline]
    pub fn prefetch(&self, address: u64) {
        if let Some(_host) = self.locate(address, 1) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: every such host has this instruction, and it changes nothing.
            unsafe {
                std::arch::x86_64::_mm_prefetch(_host.as_ptr().cast(), std::arch::x86_64::_MM_HINT_T0);
            }
        }
    }

    /// A copy of the whole buffer.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size as usize];
        // SAFETY: both sides have `size` bytes, and the vector is new.
        unsafe { ptr::copy_nonoverlapping(self.host.as_ptr(), bytes.as_mut_ptr(), bytes.len()) };
        bytes
    }

    /// Makes `bytes` equal to the start of the buffer. Pages that are equal already are not written.
    pub fn copy_changes(&self, bytes: &mut [u8]) -> Result<(), FaultKind> {
        const PAGE: usize = 4096;
        let mut held = [0; PAGE];
        for (page, address) in bytes.chunks_mut(PAGE).zip((self.address..).step_by(PAGE)) {
            let held = &mut held[..page.len()];
            self.read(address, held)?;
            if page != held {
                page.copy_from_slice(held);
            }
        }
        Ok(())
    }

    /// Atomically replaces the integer of `size` bytes (1, 2, 4 or 8) at `address` by `change` of it,
    /// truncated. Returns the old value. `change` may run more than once.
    pub fn update(&self, address: u64, size: u32, change: &dyn Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let host = self.reach(Access::Atomic, address, size.into())?;
        let aligned = address.is_multiple_of(size.into());
        macro_rules! update {
            ($atomic:ty) => {{
                // SAFETY: the bytes are inside the buffer, and as aligned as their address.
                let cell = unsafe { <$atomic>::from_ptr(host.cast()) };
                let (Ok(old) | Err(old)) = cell
                    .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |old| Some(change(old.into()) as _));
                Ok(old.into())
            }};
        }
        match size {
            1 => update!(AtomicU8),
            2 if aligned => update!(AtomicU16),
            4 if aligned => update!(AtomicU32),
            8 if aligned => update!(AtomicU64),
            _ => Err(FaultKind::Misaligned {
                space: Space::Global,
                access: Access::Atomic,
                address,
                alignment: size,
            }),
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({} bytes at {:#x})", self.name, self.size, self.address)
    }
}
