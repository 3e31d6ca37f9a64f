//! From a source to a program: the whole pipeline.

use crate::machine::{self, Failures};
use crate::{Error, ErrorKind, Language, Options, Program, Result, Source, front};

/// Compiles a source, assembles assembly, or loads a binary.
///
/// ```
/// # #[cfg(all(feature = "wgsl", feature = "xe"))] {
/// use treepie::{Language, Options, Source};
///
/// let text = "@compute @workgroup_size(8, 8) fn main() {}";
/// let built = treepie::compile(&Source::new("k.wgsl", Language::Wgsl, text), &Options::default())?;
///
/// let binary = Source::new("k.bin", Language::Binary, built.binary());
/// let loaded = treepie::compile(&binary, &Options::default())?;
/// assert_eq!(loaded.kernel("main")?.required_local_size, Some([8, 8, 1]));
/// # }
/// # Ok::<(), treepie::Error>(())
/// ```
pub fn compile(source: &Source, options: &Options) -> Result<Program> {
    source.check().map_err(|error| error.in_file(&source.name))?;
    let program = match source.language {
        Language::Binary => machine::load(source.bytes()).map(|packed| Program::new(&source.name, packed)),
        Language::Assembly => machine::assemble(source).map(|packed| Program::new(&source.name, packed)),
        _ => translate(source, options),
    };
    let mut program = program.map_err(|error| error.in_file(&source.name))?;
    if let Some(name) = options.kernel.as_ref().filter(|_| program.refused.is_empty()) {
        program.packed.functions.retain(|function| function.name == *name);
        let kernel = program.functions().is_empty().then(|| program.kernel(name).cloned()).transpose()?;
        program.packed.kernels = Vec::from_iter(kernel);
    }
    Ok(program)
}

fn translate(source: &Source, options: &Options) -> Result<Program> {
    options.check()?;
    let machine = machine::of(options.target)?;
    let mut read = front::read(source, options)?;
    if options.flush_denormals {
        read.module.functions.iter_mut().for_each(|function| function.float_mode.flushed_sizes |= u32::BITS);
    }
    let mut failures = Failures::new(options);
    read.refused.into_iter().try_for_each(|error| failures.add(error))?;
    let reading_share = read.time / read.module.kernels.len().max(1) as u32;
    let mut packed = machine.compile(read.module, options, &mut failures)?;
    packed.kernels.iter_mut().for_each(|kernel| kernel.compile_time += reading_share);
    Ok(Program {
        warnings: read.warnings + &failures.warnings,
        refused: failures.into_iter().map(|error| error.in_file(&source.name)).collect(),
        included: read.included,
        ..Program::new(&source.name, packed)
    })
}

/// Reads a source, runs the named [`passes`] on it in order, and returns the IR's text.
///
/// Passes and the text form are tools for studying the compiler, and may change between releases.
pub fn optimize(source: &Source, options: &Options, passes: &[&str]) -> Result<String> {
    let run = || {
        options.check()?;
        source.check()?;
        let verbatim = Options { target: crate::Target::Ir, optimize: false, ..options.clone() };
        let mut read = front::read(source, &verbatim)?;
        read.refused.into_iter().next().map_or(Ok(()), Err)?;
        let lowering = machine::of(options.target)?.lowering(options);
        treepie_opt::run_passes(&mut read.module, passes, &lowering, options.optimizer())
            .map_err(from_optimizer)?;
        Ok(read.module.to_string())
    };
    run().map_err(|error: Error| error.in_file(&source.name))
}

/// The name of each pass that [`optimize`] knows, and what it does.
pub fn passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    treepie_opt::pass_names()
}

pub(crate) fn from_optimizer(error: treepie_opt::Error) -> Error {
    match error {
        treepie_opt::Error::Unsupported(_) => Error::input(error),
        _ => Error::new(ErrorKind::Internal, error),
    }
}
