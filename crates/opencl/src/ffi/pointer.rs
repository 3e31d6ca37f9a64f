//! Arrays, strings and results that the application passes by pointer.

use std::ffi::{CStr, c_char};
use std::slice;

use super::Argument;

/// An array to read, which may be null.
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

/// A value or an array to write, which may be null.
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

/// A string that ends in a zero byte, which may be null.
pub type Text = In<c_char>;

impl<T, C> Argument<*const C> for In<T> {
    unsafe fn from_c(raw: *const C) -> Self {
        const { assert!(size_of::<T>() == size_of::<C>()) };
        Self(raw.cast())
    }
}

impl<T, C> Argument<*mut C> for In<T> {
    unsafe fn from_c(raw: *mut C) -> Self {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::from_c(raw.cast_const()) }
    }
}

impl<T, C> Argument<*mut C> for Out<T> {
    unsafe fn from_c(raw: *mut C) -> Self {
        const { assert!(size_of::<T>() == size_of::<C>()) };
        Self(raw.cast())
    }
}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The first `count` elements, or nothing if the pointer is null.
    pub fn read(self, count: usize) -> Option<Vec<T>> {
        // SAFETY: the application passed `count` as this array's length.
        (!self.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, count) }.to_vec())
    }

    /// A list that is either absent (null and no elements) or present. Nothing for a mixture.
    pub fn list(self, count: u32) -> Option<Vec<T>> {
        (self.is_null() == (count == 0)).then(|| self.read(count as usize).unwrap_or_default())
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Pairs of name and value, with the zero that ends them. Empty if the pointer is null.
    pub fn properties(self) -> Vec<T> {
        let mut length = 0;
        // SAFETY: a property list goes on until a name is zero.
        while !self.is_null() && unsafe { self.0.add(length).read() } != T::default() {
            length += 2;
        }
        self.read(length + 1).unwrap_or_default()
    }
}

impl Text {
    pub fn string(self) -> Option<String> {
        // SAFETY: the application's strings end in a zero byte.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: callers stay below the length that the application passed.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }
}
