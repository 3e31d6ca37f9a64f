//! Reads SPIR-V, from OpenCL or Vulkan, into the IR. Internal to Treepie: use the `treepie` crate.
//!
//! One pass indexes the module (`binary`). Each function that a chosen kernel reaches is then surveyed for its
//! control flow and its uses of ids (`survey`), and translated (`reader`). The other functions are never decoded.
//!
//! The reader is no validator, but it checks all that the IR's validity rests on: any input gives either valid IR
//! or an [`Error`].

mod assembly;
mod binary;
mod capabilities;
mod error;
mod grammar;
mod imports;
mod listing;
mod literal;
mod options;
mod reader;
mod survey;
mod types;

use treepie_ir::Module;

use binary::Binary;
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
    bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes())
        || bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes())
}

/// Reads a module, binary or assembly, and fails if any chosen kernel cannot be read.
pub fn read(bytes: &[u8], options: &Options) -> Result<Module, Error> {
    let Reading { module, refused } = read_each(bytes, options)?;
    refused.into_iter().next().map_or(Ok(module), Err)
}

/// Reads a module, binary or assembly, and fails only on a fault that concerns all its kernels.
pub fn read_each(bytes: &[u8], options: &Options) -> Result<Reading, Error> {
    reader::read(&Binary::new(bytes)?, options)
}

/// The names of a module's entry points, in order.
pub fn entry_points(bytes: &[u8]) -> Result<Vec<String>, Error> {
    Ok(Binary::new(bytes)?.entry_points.into_iter().map(|entry| entry.name).collect())
}

/// A binary module as text for people to read, one instruction to a line.
pub fn listing(bytes: &[u8]) -> Result<String, Error> {
    Ok(listing::listing(&Binary::new(bytes)?))
}

/// The name and text of each source file that a module carries.
pub fn sources(bytes: &[u8]) -> Result<Vec<(String, String)>, Error> {
    Ok(listing::sources(&Binary::new(bytes)?))
}

/// Turns SPIR-V assembly into a binary module.
pub fn assemble(text: &str) -> Result<Vec<u8>, Error> {
    Ok(assembly::assemble(text)?.0.into_iter().flat_map(u32::to_le_bytes).collect())
}
