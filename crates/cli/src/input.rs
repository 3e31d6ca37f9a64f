//! The options that say how to read and compile a file, which most subcommands share.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use treepie::{Language, Options, Program, Source, Specialization, Target};
use treepie_launch::limits::{Limit, SOURCE_BYTES};

use crate::failure::{Failure, Result};
use crate::output;

#[derive(Args)]
pub struct Machine {
    /// The machine to compile for [default: bmg]
    #[arg(short, long, value_parser = target_parser())]
    target: Option<Target>,
    /// The SIMD width: 16 or 32 on Intel [default: what suits each kernel]
    #[arg(long, value_name = "LANES")]
    simd: Option<u32>,
    /// Use at most this many registers, and spill the rest
    #[arg(long, value_name = "N")]
    max_registers: Option<u32>,
    /// Check the program after every pass, and the machine code at the end
    #[arg(long)]
    validate: bool,
    /// For testing the compiler: leave out these passes
    #[arg(long, hide = true, value_delimiter = ',')]
    skip_passes: Vec<String>,
    /// With `-t ir`, keep the IR as it was read
    #[arg(long)]
    no_optimize: bool,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    machine: Machine,
    /// Take only this kernel
    #[arg(short, long)]
    kernel: Option<String>,
    /// The language, as a file extension such as `wgsl` [default: told from the file]
    #[arg(short = 'x', long, value_name = "EXTENSION")]
    language: Option<Language>,
    /// Set a specialization constant, or a WGSL override
    #[arg(long, value_name = "ID=VALUE", value_parser = specialization)]
    spec: Vec<(String, Specialization)>,
    /// Define a macro for OpenCL C or GLSL
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = NonEmptyStringValueParser::new())]
    define: Vec<String>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The version of OpenCL C [default: CL1.2]
    #[arg(long, value_name = "VERSION", value_parser = ["CL1.1", "CL1.2", "CL2.0", "CL3.0"])]
    cl_std: Option<String>,
    /// Make a shader's access outside a buffer read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Round every division and square root correctly
    #[arg(long)]
    exact_division: bool,
    /// The length of a shader's descriptor array that is declared without one
    #[arg(long, value_name = "SET,BINDING=N", value_parser = descriptor_count)]
    descriptors: Vec<((u32, u32), u32)>,
}

pub fn target_parser() -> impl TypedValueParser<Value = Target> {
    let names = Target::ALL.iter().map(|target| PossibleValue::new(target.name()).help(target.description()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Target>())
}

fn specialization(text: &str) -> std::result::Result<(String, Specialization), &'static str> {
    let (id, value) = text.split_once('=').ok_or("expected ID=VALUE, such as 0=128")?;
    Ok((id.into(), Specialization::Text(value.into())))
}

fn descriptor_count(text: &str) -> std::result::Result<((u32, u32), u32), &'static str> {
    let parse = || {
        let (place, count) = text.split_once('=')?;
        let (set, binding) = place.split_once(',')?;
        Some(((set.parse().ok()?, binding.parse().ok()?), count.parse().ok()?))
    };
    parse().ok_or("expected SET,BINDING=N, such as 0,1=4")
}

impl Machine {
    pub fn options(&self) -> Result<Options> {
        let target = self.target.unwrap_or_default();
        let widths = target.simd_widths();
        if let Some(simd) = self.simd.filter(|simd| !widths.contains(simd)) {
            return Err(Failure::usage(format!("--simd {simd}: {target} has the widths {widths:?}")));
        }
        if self.no_optimize && target != Target::Ir {
            return Err(Failure::usage("--no-optimize needs -t ir"));
        }
        let mut options = Options::new(target);
        options.simd = self.simd;
        options.max_registers = self.max_registers;
        options.validate = self.validate;
        options.skipped_passes = self.skip_passes.clone();
        options.optimize = !self.no_optimize;
        options.threads = 0;
        Ok(options)
    }
}

impl Build {
    pub fn options(&self) -> Result<Options> {
        let mut options = self.machine.options()?;
        options.kernel = self.kernel.clone();
        options.specializations = self.spec.clone();
        options.defines = self.define.clone();
        options.include_dirs = self.include.clone();
        options.opencl_standard = self.cl_std.clone();
        options.robust = self.robust;
        options.exact_division = self.exact_division;
        options.descriptor_counts = self.descriptors.clone();
        Ok(options)
    }

    /// Reads a file and hands it to `then` as a source.
    pub fn with_source<T>(&self, path: &Path, then: impl FnOnce(&Source) -> treepie::Result<T>) -> Result<T> {
        let bytes = read(path)?;
        output::protect(path);
        let source = match self.language {
            Some(language) => Source::new(name(path), language, &bytes),
            None => Source::detect(name(path), &bytes)?,
        };
        // An outside compiler works on temporary files.
        if matches!(source.language(), Language::OpenClC | Language::Glsl) {
            output::clean_up_on_interrupt();
        }
        Ok(then(&source)?)
    }

    /// Compiles or loads one file, and refuses a binary for another target than the one asked for.
    pub fn compile(&self, path: &Path, options: &Options) -> Result<Program> {
        let program = self.with_source(path, |source| treepie::compile(source, options))?;
        self.check_target(path, &program).map(|()| program)
    }

    pub fn check_target(&self, path: &Path, program: &Program) -> Result {
        match (self.machine.target, program.target()) {
            (Some(asked), found) if found != asked => {
                Err(Failure::file(path, format!("it is for {found}, not for {asked}")))
            }
            _ => Ok(()),
        }
    }

    /// The same with the command line's own options, passing on any warnings.
    pub fn program(&self, path: &Path) -> Result<Program> {
        let program = self.compile(path, &self.options()?)?;
        output::warn(program.warnings());
        Ok(program)
    }
}

/// What messages call a file.
pub fn name(path: &Path) -> String {
    if output::is_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// The contents of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(SOURCE_BYTES, path)
}

pub fn read_within(limit: Limit, path: &Path) -> Result<Vec<u8>> {
    let read = if output::is_stream(path) { limit.read(io::stdin(), 0) } else { limit.read_file(path) };
    read.map_err(|error| Failure::input(format!("{}: cannot read: {error}", name(path))))
}
