//! What the library needs of each family of targets, and the work that all of them share.

#[cfg(feature = "gcn")]
mod gcn;
mod interpreter;
#[cfg(any(feature = "xe", feature = "gcn"))]
mod kernels;
#[cfg(feature = "xe")]
mod xe;

use treepie_ir::Module;

use crate::{Error, Function, Kernel, Options, Result, Source, Target};

pub trait Machine {
    /// What the optimizer must lower for this machine.
    fn lowering(&self, options: &Options) -> treepie_opt::Target;

    fn compile(&self, module: Module, options: &Options, failures: &mut Failures) -> Result<Packed>;

    fn load(&self, binary: &[u8]) -> Result<Packed>;

    fn assemble(&self, source: &Source) -> Result<Packed>;

    /// With the functions that they may call, but no other kernel than those `shown`.
    fn disassemble(&self, binary: &[u8], shown: &dyn Fn(&str) -> bool) -> Result<String>;

    fn check(&self, binary: &[u8]) -> Result<Vec<String>>;
}

/// A binary, and what is known of its contents.
pub struct Packed {
    pub target: Target,
    pub binary: Vec<u8>,
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub data_bytes: u64,
    /// What [`Target::Ir`] runs, and in subgroups of what size.
    #[cfg(feature = "emulator")]
    pub module: Option<(Module, u32)>,
}

pub fn of(target: Target) -> Result<&'static dyn Machine> {
    const BUILT_IN: &[(&[Target], &dyn Machine)] = &[
        (&[Target::Ir], &interpreter::Interpreter),
        #[cfg(feature = "xe")]
        (&[Target::Bmg, Target::Lnl, Target::Ptl], &xe::Xe),
        #[cfg(feature = "gcn")]
        (&[Target::Gfx900], &gcn::Gcn),
    ];
    let found = BUILT_IN.iter().find(|(targets, _)| targets.contains(&target));
    found.map(|&(_, machine)| machine).ok_or_else(|| Error::left_out(format!("the target {target}")))
}

pub fn load(binary: &[u8]) -> Result<Packed> {
    const MACHINE_FIELD: usize = 18;
    const INTEL_GPU: u16 = 205;
    const AMD_GPU: u16 = 224;
    let field =
        binary.get(MACHINE_FIELD..).and_then(<[u8]>::first_chunk).filter(|_| binary.starts_with(b"\x7fELF"));
    match field.map(|&field| u16::from_le_bytes(field)) {
        Some(INTEL_GPU) => of(Target::Bmg)?.load(binary),
        Some(AMD_GPU) => of(Target::Gfx900)?.load(binary),
        Some(other) => {
            Err(Error::input(format!("this ELF file is for machine {other}, not for an Intel or AMD GPU")))
        }
        None => Err(Error::input("this is not a GPU binary: it has no ELF header")),
    }
}

pub fn assemble(source: &Source) -> Result<Packed> {
    // `llvm-mc` needs no directive for the target, so the end of a kernel or of a function tells too.
    let marks = [".amdgcn_target", "s_endpgm", "s_setpc_b64"];
    let is_amd =
        source.text().lines().any(|line| marks.iter().any(|mark| line.trim_start().starts_with(mark)));
    of(if is_amd { Target::Gfx900 } else { Target::Bmg })?.assemble(source)
}

/// The kernels that failed. Unless the options say to keep going, the first ends the compilation.
pub struct Failures {
    keep_going: bool,
    errors: Vec<Error>,
    pub warnings: String,
}

impl Failures {
    pub fn new(options: &Options) -> Self {
        Self { keep_going: options.keep_going, errors: Vec::new(), warnings: String::new() }
    }

    pub fn add(&mut self, error: Error) -> Result<()> {
        if !self.keep_going {
            return Err(error);
        }
        self.errors.push(error);
        Ok(())
    }

    pub fn into_iter(self) -> impl Iterator<Item = Error> {
        self.errors.into_iter()
    }
}
