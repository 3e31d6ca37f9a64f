//! Reads SPIR-V, from OpenCL or Vulkan, into the IR. Internal to Treepie: use the `treepie` crate.

mod error;
mod options;

use treepie_ir::Module;

pub use error::{Error, Report};
pub use options::{Options, Specialisation};

/// The kernels that could be read, and what is wrong with each of the others.
#[derive(Debug)]
pub struct Reading {
    pub module: Module,
    pub refused: Vec<Error>,
}

/// Whether `bytes` start like a binary module.
pub fn is_binary(bytes: &[u8]) -> bool {
    [spirv::MAGIC_NUMBER.to_le_bytes(), spirv::MAGIC_NUMBER.to_be_bytes()]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

/// Reads a module, binary or assembly, and fails if any chosen kernel cannot be read.
pub fn read(bytes: &[u8], options: &Options) -> Result<Module, Error> {
    let Reading { module, refused } = read_each(bytes, options)?;
    refused.into_iter().next().map_or(Ok(module), Err)
}

/// Reads a module, binary or assembly, and fails only on a fault that concerns all its kernels.
pub fn read_each(_bytes: &[u8], _options: &Options) -> Result<Reading, Error> {
    Err(Error::new("SPIR-V is not supported"))
}
