//! The subcommands that show or convert a program: `info`, `disasm`, `asm`, `opt` and `targets`.

use std::path::PathBuf;

use clap::Args;
use treepie::{Function, Kernel, Language, Options, Parameter, ParameterKind, Source, Target};

use crate::failure::{Failure, Result};
use crate::input::{self, Build};
use crate::output;

/// Show each kernel's arguments, limits and size
#[derive(Args)]
#[command(after_help = "Example:\n  treepie info kernel.bin --check")]
pub struct Info {
    /// A source, or a binary from any compiler
    file: PathBuf,
    #[command(flatten)]
    build: Build,
    /// Also check the machine code for illegal instructions and missing waits
    #[arg(long)]
    check: bool,
}

/// Print a program as assembly that `asm` takes back
#[derive(Args)]
#[command(after_help = "Example:\n  treepie disasm kernel.bin -k gemm -o gemm.asm")]
pub struct Disasm {
    /// A source, or a binary from any compiler
    file: PathBuf,
    /// Write to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
}

/// Assemble what `disasm` printed
#[derive(Args)]
#[command(after_help = "Example:\n  treepie asm gemm.asm -o gemm.bin")]
pub struct Asm {
    /// Assembly, whose directives name the target
    file: PathBuf,
    /// The binary to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

/// Run passes of the optimizer, and print the IR
#[derive(Args)]
#[command(after_help = format!("{}\n\nExample:\n  treepie opt kernel.spv --passes inline", pass_list()))]
pub struct Opt {
    /// A source
    file: PathBuf,
    /// The passes to run, in order [default: none]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    passes: Vec<String>,
    /// Write to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
}

impl Info {
    pub fn execute(self) -> Result {
        let program = self.build.program(&self.file)?;
        let functions =
            program.functions().iter().map(|Function { name, instructions, code_bytes, .. }| {
                format!("\nfunction {name}: {instructions} instructions in {code_bytes} bytes\n")
            });
        let descriptions: String = program.kernels().iter().map(describe).chain(functions).collect();
        output::print(format!("target {}\n{descriptions}", program.target()))?;
        if !self.check {
            return Ok(());
        }
        let name = input::name(&self.file);
        let findings = program.check()?;
        Failure::after(
            findings.iter().map(|finding| Failure::input(format!("{name}: {finding}")).report()).max(),
        )?;
        output::print("\nno illegal instruction and no missing wait\n")
    }
}

fn describe(kernel: &Kernel) -> String {
    let local_size = match kernel.required_local_size {
        Some([x, y, z]) => format!("{x},{y},{z}"),
        None => format!("up to {}", kernel.max_local_size),
    };
    let figures = [
        ("simd", kernel.simd),
        ("instructions", kernel.instructions),
        ("code bytes", kernel.code_bytes),
        ("registers", kernel.registers),
        ("spill bytes", kernel.spill_bytes),
        ("private bytes", kernel.private_bytes),
        ("shared bytes", kernel.shared_bytes),
    ];
    let arguments = kernel.parameters.iter().enumerate();
    let rows = arguments
        .map(|(index, parameter)| (format!("argument {index}"), describe_parameter(parameter)))
        .chain([("local size".into(), local_size)])
        .chain(figures.map(|(label, figure)| (label.into(), figure.to_string())));
    let rows: String = rows.map(|(label, value)| format!("  {label:14} {value}\n")).collect();
    format!("\nkernel {}\n{rows}", kernel.name)
}

fn describe_parameter(parameter: &Parameter) -> String {
    let mut text = match parameter.kind {
        ParameterKind::Buffer if parameter.read_only => "read-only buffer".into(),
        ParameterKind::Buffer => "buffer".into(),
        ParameterKind::Shared => "shared memory".into(),
        ParameterKind::BufferSize(of) => format!("size of argument {of}, which `run` fills in"),
        _ => format!("value of {} bytes", parameter.size),
    };
    if let Some(place) = parameter.binding {
        text += &format!(" at set {}, binding {}", place.set, place.binding);
        if place.element > 0 {
            text += &format!(", element {}", place.element);
        }
    }
    match format!("{} {}", parameter.type_name, parameter.name).trim() {
        "" => text,
        declaration => format!("{declaration}: {text}"),
    }
}

impl Disasm {
    pub fn execute(self) -> Result {
        output::write(self.output.as_deref(), self.build.program(&self.file)?.disassemble()?)
    }
}

impl Asm {
    pub fn execute(self) -> Result {
        let text = input::read(&self.file)?;
        let source = Source::new(input::name(&self.file), Language::Assembly, &text);
        output::write(Some(&self.output), treepie::compile(&source, &Options::default())?.binary())
    }
}

impl Opt {
    pub fn execute(self) -> Result {
        let passes: Vec<&str> =
            self.passes.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
        if let Some(unknown) = passes.iter().find(|&&name| treepie::passes().all(|(known, _)| known != name))
        {
            return Err(Failure::usage(format!("there is no pass `{unknown}`\n\n{}", pass_list())));
        }
        let options = self.build.options()?;
        let text =
            self.build.with_source(&self.file, |source| treepie::optimize(source, &options, &passes))?;
        output::write(self.output.as_deref(), text)
    }
}

fn pass_list() -> String {
    treepie::passes().fold("Passes:".into(), |list, (name, purpose)| format!("{list}\n  {name:20} {purpose}"))
}

pub fn targets() -> Result {
    let line = |&target: &Target| {
        let note = if target == Target::default() { " (default)" } else { "" };
        format!("{target:8}{}{note}\n", target.description())
    };
    output::print(String::from_iter(Target::ALL.iter().map(line)))
}
