//! What a caller chooses about a compilation.

use std::path::PathBuf;

use treepie_opt::Skipped;

use crate::{Error, Result, Target};

/// How to compile. Start from [`Options::new`] and set fields.
///
/// ```
/// let mut options = treepie::Options::new(treepie::Target::Bmg);
/// options.simd = Some(16);
/// options.defines.push("TILE=8".into());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The machine to compile for. A binary or assembly source names its own.
    pub target: Target,
    /// Compile only the kernel or function of this name. Of a binary, only it is listed, but the bytes stay whole.
    pub kernel: Option<String>,
    /// Values for specialization constants, by their id in decimal or, in WGSL, by name.
    pub specializations: Vec<(String, Specialization)>,
    /// One of [`Target::simd_widths`]. By default each kernel gets the width that suits it.
    /// A kernel that requires a subgroup size keeps that.
    pub simd: Option<u32>,
    /// Use at most this many registers, and spill the rest. Each back end keeps a few at least.
    pub max_registers: Option<u32>,
    /// Macros for OpenCL C and GLSL, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Where OpenCL C and GLSL look for headers, after the source's own folder.
    pub include_dirs: Vec<PathBuf>,
    /// The version of OpenCL C as clang's `-cl-std` spells it, such as `CL3.0`. The default is `CL1.2`.
    pub opencl_standard: Option<String>,
    /// A shader's access outside a buffer reads zero and writes nothing. WGSL is always robust.
    pub robust: bool,
    /// Clamps every index of a shader to its array, as `spirv-opt --graphics-robust-access` does.
    pub clamp_indices: bool,
    /// The length of each descriptor array that a shader declares without one, by set and binding.
    pub descriptor_counts: Vec<((u32, u32), u32)>,
    /// Round every division and square root correctly, where the language allows some error.
    pub exact_division: bool,
    /// Let 32-bit float arithmetic take denormals as zero.
    pub flush_denormals: bool,
    /// Check the program after every pass, and the machine code at the end.
    pub validate: bool,
    /// On by default. Only [`Target::Ir`] heeds turning it off, and then runs the IR as it was read.
    pub optimize: bool,
    /// Leave out the kernels that cannot be compiled, and list them in
    /// [`Program::refused`](crate::Program::refused).
    pub keep_going: bool,
    /// Keep this stage of each kernel as text, in [`Kernel::listing`](crate::Kernel::listing).
    pub listing: Option<Listing>,
    /// How many kernels to compile at a time: 1 by default, or 0 for one on each core. The result does not depend on it.
    pub threads: usize,
    /// For `treepie report`: keep each kernel's trace. The times of passes are only right on one thread.
    #[doc(hidden)]
    pub trace: bool,
    /// For `treepie report`: the lines are those of the SPIR-V or LLVM IR itself, whatever its debug information says.
    #[doc(hidden)]
    pub own_lines: bool,
    /// For testing the compiler: passes to leave out.
    #[doc(hidden)]
    pub skipped_passes: Vec<String>,
}

/// The value of a specialization constant.
///
/// ```
/// let mut options = treepie::Options::default();
/// options.specializations.push(("0".into(), treepie::Specialization::Text("128".into())));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Specialization {
    /// A number, `true` or `false`, read according to the constant's type.
    Text(String),
    /// The constant's bits, zero-extended. Not for WGSL.
    Bits(u64),
}

/// A stage of compilation, for people to read. The text may change between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The back end's machine IR.
    MachineIr,
}

impl Options {
    /// The defaults for `target`.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            kernel: None,
            specializations: Vec::new(),
            simd: None,
            max_registers: None,
            defines: Vec::new(),
            include_dirs: Vec::new(),
            opencl_standard: None,
            robust: false,
            clamp_indices: false,
            descriptor_counts: Vec::new(),
            exact_division: false,
            flush_denormals: false,
            validate: false,
            optimize: true,
            keep_going: false,
            listing: None,
            threads: 1,
            trace: false,
            own_lines: false,
            skipped_passes: Vec::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(name) = self.skipped_passes.iter().find(|name| !Skipped::NAMES.contains(&name.as_str())) {
            let known = Skipped::NAMES.join(", ");
            return Err(Error::request(format!("`{name}` cannot be skipped; these can: {known}")));
        }
        let (target, widths) = (self.target, self.target.simd_widths());
        match self.simd {
            Some(simd) if !widths.contains(&simd) => {
                Err(Error::request(format!("{target} has the SIMD widths {widths:?}, not {simd}")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn subgroup_size(&self) -> u32 {
        self.simd.unwrap_or(self.target.subgroup_size())
    }

    pub(crate) fn optimizer(&self) -> treepie_opt::Options {
        treepie_opt::Options { validate: self.validate, skipped: Skipped::of(&self.skipped_passes) }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Target::default())
    }
}
