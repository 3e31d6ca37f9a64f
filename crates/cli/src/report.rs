//! `treepie report`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use treepie::{Language, Options, Source, Target};
use treepie_report::{Program, Report as Data, Run, Subject};
use treepie_tools::{Unit, vendor};

use crate::argument::{Argument, Destination};
use crate::dispatch::Runner;
use crate::failure::{Failure, Result};
use crate::input::{self, Build};
use crate::output;
use crate::run::{self, Sizes};

const AFTER_HELP: &str = "\
With --global, the kernel also runs in the emulator, and the report has a profile. `treepie run --help` explains --arg.

Examples:
  treepie report gemm.cl -o gemm.html
  treepie report scale.wgsl --global 4096 --arg out:f32:4096 -o scale.html
  treepie report gemm.cl --against gfx900 -o both.html
  treepie report new.cl --against old.cl --json";

/// What `--against` takes for the vendor's own compiler.
const VENDOR: &str = "vendor";

/// Show where a kernel's cost is, as one web page or as JSON
#[derive(Args)]
#[command(after_help = AFTER_HELP, mut_arg("device", |device| device.hide(true)))]
pub struct Report {
    /// A source, or a binary from any compiler
    file: PathBuf,
    /// Where to write the report [default: standard output]
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// Give the data as JSON; beside a page, if -o names an .html file
    #[arg(long)]
    json: bool,
    /// Compare with another target, with another file, or with what the `vendor`'s compiler makes of this one
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Run so many work-items, and add a profile
    #[arg(long, value_name = "X[,Y[,Z]]")]
    global: Option<Sizes<u64>>,
    /// The size of a work-group [default: the kernel's own, or one that divides --global]
    #[arg(long, value_name = "X[,Y[,Z]]", requires = "global")]
    local: Option<Sizes<u32>>,
    /// The kernel's next argument
    #[arg(long = "arg", value_name = "ARG", requires = "global")]
    arguments: Vec<Argument>,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    runner: Runner,
}

/// A file's contents. Standard input can be read only once, and a comparison may need it twice.
struct Input {
    path: PathBuf,
    bytes: Vec<u8>,
    language: Language,
}

impl Input {
    fn source(&self) -> Source<'_> {
        Source::new(input::name(&self.path), self.language, &self.bytes)
    }

    fn is_machine_code(&self) -> bool {
        matches!(self.language, Language::Binary | Language::Assembly)
    }
}

impl Report {
    pub fn execute(self) -> Result {
        let options = self.build.options()?;
        if self.runner.device || options.target == Target::Ir {
            return Err(Failure::usage(
                "a report is of machine code in the emulator: it takes neither --device nor -t ir",
            ));
        }
        let input = self.build.with_source(&self.file, |source| {
            Ok(Input { path: self.file.clone(), bytes: source.bytes().into(), language: source.language() })
        })?;
        let subject = Subject::compile(&input.source(), &options)?;
        self.build.check_target(&self.file, &subject.program)?;
        output::warn(subject.program.warnings());
        let other =
            self.against.as_ref().map(|other| self.other(other, &input, &subject, options)).transpose()?;

        let kernel =
            self.global.as_ref().map(|_| run::only_kernel(&self.file, &subject.program)).transpose()?;
        let name = kernel.map(|kernel| kernel.name.as_str());
        let mut programs = vec![self.describe(&subject, name, true)?];
        programs.extend(other.map(|other| self.describe(&other, name, false)).transpose()?);
        self.write(&Data::new(programs))
    }

    fn write(&self, data: &Data) -> Result {
        let path = self.output.as_deref();
        let extension = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
        match (self.json, extension == "html" || extension == "htm") {
            (false, _) => output::write(path, data.to_page()),
            (true, false) => output::write(path, data.to_json()),
            (true, true) => output::write(path, data.to_page()).and_then(|()| output::print(data.to_json())),
        }
    }

    fn other(&self, other: &Path, input: &Input, subject: &Subject, mut options: Options) -> Result<Subject> {
        let target = other.to_str().and_then(|name| name.parse::<Target>().ok());
        options.target = target.unwrap_or(subject.program.target());
        options.simd = options.simd.filter(|simd| options.target.simd_widths().contains(simd));
        if target.is_some() && input.is_machine_code() || target == Some(Target::Ir) {
            return Err(Failure::usage(
                "--against TARGET needs a source, and a target that has machine code",
            ));
        }
        if target.is_some() {
            return Ok(Subject::compile(&input.source(), &options)?);
        } else if other == VENDOR {
            return vendor_subject(input, &options);
        }
        let bytes = input::read(other)?;
        let source = Source::detect(input::name(other), &bytes)?;
        // Two versions of a kernel need not have the same name.
        Ok(Subject::compile(&source, &options).or_else(|error| {
            let whole = options.kernel.take().and_then(|_| Subject::compile(&source, &options).ok());
            whole.filter(|whole| whole.program.kernels().len() == 1).ok_or(error)
        })?)
    }

    /// Runs the kernel of that name, or else the only one. Results go to their files, but are not printed.
    fn describe(&self, subject: &Subject, name: Option<&str>, keeps_results: bool) -> Result<Program> {
        let (Some(name), Some(Sizes(global))) = (name, &self.global) else {
            return subject.describe(None).map_err(Failure::input);
        };
        let program = &subject.program;
        let kernel = if let [only] = program.kernels() { only } else { program.kernel(name)? };
        let local = self.local.clone().map_or(Vec::new(), |sizes| sizes.0);
        let mut arguments = self.arguments.iter().cloned().map(Argument::load).collect::<Result<Vec<_>>>()?;
        let profile = self.runner.profile(run::dispatch(program, kernel, global, &local, &mut arguments))?;
        let mut shared_bytes = 0u32;
        for argument in &arguments {
            match argument {
                Argument::Local(bytes) => shared_bytes = shared_bytes.saturating_add(*bytes),
                Argument::Buffer { result: Destination::File(_), .. } if keeps_results => {
                    argument.write_result()?
                }
                _ => {}
            }
        }
        let run = Run { kernel: kernel.name.clone(), global: global.clone(), local, shared_bytes, profile };
        subject.describe(Some(&run)).map_err(Failure::input)
    }
}

/// What `ocloc` or clang makes of the input, with line tables.
fn vendor_subject(input: &Input, options: &Options) -> Result<Subject> {
    let (source, target) = (input.source(), options.target);
    let mut flags = vec![OsString::from("-gline-tables-only")];
    flags.extend(options.defines.iter().map(|define| format!("-D{define}").into()));
    flags.extend(options.opencl_standard.iter().map(|standard| format!("-cl-std={standard}").into()));
    let beside = input.path.parent().map(|folder| Path::new(".").join(folder));
    for folder in beside.iter().chain(&options.include_dirs) {
        let folder = std::path::absolute(folder).map_err(|error| Failure::file(folder, error))?;
        flags.extend(["-I".into(), folder.into()]);
    }
    let unit = Unit { name: source.name(), text: &source.text(), flags: &flags };
    let built = match (input.language, target) {
        (Language::OpenClC, Target::Gfx900) => vendor::amd_from_source(unit, target.name()),
        (Language::OpenClC, _) => vendor::intel_from_source(unit, target.name()),
        (Language::SpirV, _) if target != Target::Gfx900 => {
            vendor::intel_from_spirv(&input.bytes, &[], target.name())
        }
        _ => return Err(Failure::usage("--against vendor needs OpenCL C, or SPIR-V for an Intel target")),
    };
    let binary = built.map_err(|error| Failure::file(&input.path, error))?.bytes;
    let name = if target == Target::Gfx900 { "clang" } else { "ocloc" };
    Ok(Subject::compile(&Source::new(name, Language::Binary, &binary), options)?.with_source(&source))
}
