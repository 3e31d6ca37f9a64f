//! The answer to a `clGet...Info` query.

use bytemuck::NoUninit;
use opencl_sys::{CL_INVALID_VALUE, CL_NAME_VERSION_MAX_NAME_SIZE, cl_version};

use super::{Host, Out};
use crate::object::Handle;
use crate::{Result, ensure};

#[derive(Default)]
pub struct Info(Vec<u8>);

impl Info {
    pub fn of<T: NoUninit>(value: T) -> Self {
        Self::list(&[value])
    }

    pub fn list<T: NoUninit>(values: &[T]) -> Self {
        Self(bytemuck::cast_slice(values).to_vec())
    }

    pub fn flag(value: bool) -> Self {
        Self::of(u32::from(value))
    }

    pub fn text(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }

    pub fn handle<T>(handle: Handle<T>) -> Self {
        Self::of(handle.address())
    }

    /// An array of `cl_name_version`.
    pub fn versioned<'a>(items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Self {
        let mut bytes = Vec::new();
        for (name, version) in items {
            bytes.extend(version.to_ne_bytes());
            bytes.extend(name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        }
        Self(bytes)
    }

    pub fn deliver(self, capacity: usize, value: Host, size: Out<usize>) -> Result {
        if !value.is_null() {
            ensure(capacity >= self.0.len(), CL_INVALID_VALUE)?;
            value.write(&self.0);
        }
        size.set(self.0.len());
        Ok(())
    }
}
