//! A compiled or loaded binary.

use std::fmt;

use crate::machine::{self, Packed};
use crate::{Error, Function, Kernel, Result, Target};

/// Kernels in the binary that the target's driver loads. Made by [`compile`](crate::compile).
///
/// ```
/// # #[cfg(feature = "gcn")] {
/// use treepie::{Language, Options, Source, Target};
///
/// let source = Source::new("idle.tir", Language::Ir, "kernel @idle() {}");
/// let program = treepie::compile(&source, &Options::new(Target::Gfx900))?;
/// assert!(program.disassemble()?.contains("s_endpgm"));
/// assert!(program.check()?.is_empty());
/// # }
/// # Ok::<(), treepie::Error>(())
/// ```
pub struct Program {
    pub(crate) name: String,
    pub(crate) packed: Packed,
    pub(crate) refused: Vec<Error>,
    pub(crate) warnings: String,
    pub(crate) included: Vec<String>,
    /// Made by the first launch. Global variables live here from one launch to the next.
    #[cfg(feature = "emulator")]
    pub(crate) loaded: std::sync::OnceLock<Result<crate::launch::Loaded>>,
}

impl Program {
    pub(crate) fn new(name: &str, packed: Packed) -> Self {
        Self {
            name: name.into(),
            packed,
            refused: Vec::new(),
            warnings: String::new(),
            included: Vec::new(),
            #[cfg(feature = "emulator")]
            loaded: Default::default(),
        }
    }

    /// The machine that it is for.
    pub fn target(&self) -> Target {
        self.packed.target
    }

    /// A zebin for Intel, a code object for AMD, and the IR's text for [`Target::Ir`].
    /// The same source and options always give the same bytes.
    pub fn binary(&self) -> &[u8] {
        &self.packed.binary
    }

    /// Its kernels, in the source's order.
    pub fn kernels(&self) -> &[Kernel] {
        &self.packed.kernels
    }

    /// The kernel of this name. The error lists the names that there are.
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        let found = self.kernels().iter().find(|kernel| kernel.name == name);
        let names = self.kernels().iter().map(|kernel| &*kernel.name);
        found.ok_or_else(|| no_such_kernel(name, names).in_file(&self.name))
    }

    /// The plain functions that it exports.
    pub fn functions(&self) -> &[Function] {
        &self.packed.functions
    }

    /// The size of its constants and global variables.
    pub fn data_bytes(&self) -> u64 {
        self.packed.data_bytes
    }

    /// Why each kernel that [`Options::keep_going`](crate::Options::keep_going) left out failed.
    pub fn refused(&self) -> &[Error] {
        &self.refused
    }

    /// What an outside compiler, such as clang, warned of.
    pub fn warnings(&self) -> &str {
        &self.warnings
    }

    /// The headers that the source included.
    pub fn included_files(&self) -> &[String] {
        &self.included
    }

    /// The program in the vendor's assembly syntax, with its metadata as directives.
    /// Compiling that text as [`Language::Assembly`](crate::Language::Assembly) gives the program back.
    pub fn disassemble(&self) -> Result<String> {
        let shown = |name: &str| self.kernels().iter().any(|kernel| kernel.name == name);
        machine::of(self.target())?
            .disassemble(self.binary(), &shown)
            .map_err(|error| error.in_file(&self.name))
    }

    /// Everything in the machine code that is illegal on the hardware, or that lacks a wait.
    pub fn check(&self) -> Result<Vec<String>> {
        machine::of(self.target())?.check(self.binary()).map_err(|error| error.in_file(&self.name))
    }
}

pub(crate) fn no_such_kernel<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Error {
    Error::request(format!(
        "there is no kernel `{name}`; the kernels are: {}",
        Vec::from_iter(names).join(", ")
    ))
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Program");
        fields.field("target", &self.target()).field("kernels", &self.kernels()).finish_non_exhaustive()
    }
}
