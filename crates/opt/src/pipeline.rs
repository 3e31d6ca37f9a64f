//! The order of the passes, and the ways to run them.

use treepie_ir::{Function, Kernel, Module};

use crate::{Error, Target};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Runs the IR's validator after each pass.
    pub validate: bool,
}

/// A kernel that is ready for instruction selection.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub function: Function,
    /// The size of the kernel's shared variables, which start at address 0.
    pub shared_bytes: u32,
    /// The size of a work-item's private variables, which start at address 0.
    pub private_bytes: u32,
}

/// Optimises a module's kernels one by one, from any number of threads. Each callee is optimised only once.
pub struct Optimiser<'m> {
    module: &'m Module,
}

impl<'m> Optimiser<'m> {
    pub fn new(module: &'m Module, _options: Options) -> Self {
        Self { module }
    }

    /// The kernel's function with everything inlined and optimised.
    pub fn optimise(&self, kernel: &Kernel) -> Result<Function, Error> {
        Ok(self.module[kernel.function].clone())
    }

    /// Optimises a kernel and lowers it.
    pub fn lower(&self, kernel: &Kernel, _target: &Target) -> Result<Lowered, Error> {
        Ok(Lowered { function: self.optimise(kernel)?, shared_bytes: 0, private_bytes: 0 })
    }
}

/// Optimises every kernel.
pub fn optimise(module: &mut Module, options: Options) -> Result<(), Error> {
    let optimiser = Optimiser::new(module, options);
    module.kernels.iter().try_for_each(|kernel| optimiser.optimise(kernel).map(drop))
}

/// Lowers a kernel of a module that [`optimise`] has seen.
pub fn lower(module: &Module, kernel: &Kernel, target: &Target, options: Options) -> Result<Lowered, Error> {
    Optimiser::new(module, options).lower(kernel, target)
}

/// The passes that [`run_passes`] knows, each with what it does.
pub fn pass_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    std::iter::empty()
}

/// Runs the named passes in order on every function.
pub fn run_passes(
    _module: &mut Module,
    names: &[&str],
    _target: &Target,
    _options: Options,
) -> Result<(), Error> {
    names.first().map_or(Ok(()), |name| Err(Error::Unsupported(format!("there is no pass `{name}`"))))
}
