//! Reads each source language into the IR.

#[cfg(feature = "llvm")]
mod llvm;
#[cfg(any(feature = "opencl-c", feature = "glsl"))]
mod outside;
#[cfg(feature = "spirv")]
mod spirv;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::time::{Duration, Instant};

use treepie_ir::Module;
use treepie_launch::{Signature, limits};

use crate::program::no_such_kernel;
use crate::{Error, Language, Options, Result, Source};

/// The chosen kernels of a source.
#[derive(Default)]
pub struct Read {
    pub module: Module,
    /// One for each kernel that could not be read.
    pub refused: Vec<Error>,
    pub warnings: String,
    pub included: Vec<String>,
    /// Without that of an outside compiler.
    pub time: Duration,
}

pub fn read(source: &Source, options: &Options) -> Result<Read> {
    let read = read_language(source, options)?;
    check_limits(&read.module).map(|()| read)
}

/// Those that hold for every language.
fn check_limits(module: &Module) -> Result<()> {
    let mut data_bytes = 0u64;
    for global in &module.globals {
        data_bytes = data_bytes.next_multiple_of(global.align.max(1).into()) + u64::from(global.size);
        let refusal = |why| Error::input(format!("global `{}`: {why}", global.name));
        limits::DATA_BYTES.check(data_bytes).map_err(refusal)?;
    }
    for Signature { name, parameters, .. } in module.kernels.iter().map(|kernel| &kernel.signature) {
        let sizes = parameters.iter().map(|parameter| parameter.kind.size().max(parameter.kind.align()));
        let checked = limits::ARGUMENT_BYTES.check(sizes.max().unwrap_or(0));
        checked
            .and(limits::PARAMETERS.check(parameters.len()))
            .map_err(|why| Error::input(why).in_kernel(name))?;
    }
    Ok(())
}

fn read_language(source: &Source, options: &Options) -> Result<Read> {
    match source.language {
        Language::Ir => timed(|| ir(source, options)),
        #[cfg(feature = "spirv")]
        Language::SpirV => timed(|| spirv::read(&source.name, source.bytes(), options)),
        #[cfg(feature = "spirv")]
        Language::SpirVAssembly => timed(|| spirv::read(&source.name, source.text().as_bytes(), options)),
        #[cfg(feature = "llvm")]
        Language::LlvmIr => timed(|| llvm::read(source, options)),
        #[cfg(feature = "wgsl")]
        Language::Wgsl => timed(|| wgsl::read(source, options)),
        #[cfg(feature = "opencl-c")]
        Language::OpenClC => outside::read(treepie_tools::opencl_c::compile, source, options),
        #[cfg(feature = "glsl")]
        Language::Glsl => outside::read(treepie_tools::glsl::compile, source, options),
        Language::Assembly | Language::Binary => {
            Err(Error::input("machine code cannot be read back into the IR"))
        }
        #[cfg(not(all(feature = "wgsl", feature = "opencl-c", feature = "glsl")))]
        other => Err(Error::left_out(format!("the reader for .{other} files"))),
    }
}

fn timed(read: impl FnOnce() -> Result<Read>) -> Result<Read> {
    let start = Instant::now();
    read().map(|read| Read { time: start.elapsed(), ..read })
}

fn ir(source: &Source, options: &Options) -> Result<Read> {
    if let Some(module) = source.module() {
        return select_kernel(module.clone(), options);
    }
    let module = treepie_ir::text::parse_file(&source.name, &source.text()).map_err(|error| {
        Error::input(error.message).at(&source.name, Some(error.line), Some(error.column))
    })?;
    validate(&module)?;
    select_kernel(module, options)
}

/// Checks IR that a user wrote. The error has the place of the first broken rule.
pub fn validate(module: &Module) -> Result<()> {
    treepie_ir::validate(module).map_err(|failures| {
        let error = Error::input(&failures);
        match Vec::from_iter(failures.0[0].place.iter().flat_map(|place| place.rsplitn(3, ':')))[..] {
            [column, line, file] => error.naming(file, line.parse().ok(), column.parse().ok()),
            _ => error,
        }
    })
}

/// Drops all kernels but the one that the options name.
fn select_kernel(mut module: Module, options: &Options) -> Result<Read> {
    if let Some(name) = &options.kernel {
        let names = || module.kernels.iter().map(|kernel| &*kernel.signature.name);
        if !names().any(|other| other == name) {
            return Err(no_such_kernel(name, names()));
        }
        module.kernels.retain(|kernel| kernel.signature.name == *name);
    }
    Ok(Read { module, ..Read::default() })
}
