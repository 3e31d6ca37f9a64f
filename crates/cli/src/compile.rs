//! `treepie compile`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use clap::{Args, ValueEnum};
use serde_json::json;
use treepie::{Listing, Options, Program, Target};

use crate::failure::{Failure, Result, Status};
use crate::input::Build;
use crate::output;
use crate::progress::Progress;

/// That of a usual main thread, so that what compiles with `-j 1` compiles with more.
const STACK_BYTES: usize = 8 << 20;

const EXAMPLES: &str = "\
Examples:
  treepie compile kernel.cl -D TILE=8 -o kernel.bin
  treepie compile shader.comp -t gfx900 --emit asm
  treepie compile shaders/*.spv -o build --keep-going --stats";

/// Compile files to machine code
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compile {
    /// .spv, .spvasm, .wgsl, .cl, .comp, .glsl, .ll or .tir; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The output file, or a folder for several inputs [default: STEM.bin, or standard output for text]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: bin]
    #[arg(long)]
    emit: Option<Emit>,
    #[command(flatten)]
    build: Build,
    /// Print a line of JSON for each kernel; without -o or --emit, write nothing else
    #[arg(long)]
    stats: bool,
    /// Write the kernels that compile, and report the rest
    #[arg(long)]
    keep_going: bool,
    /// Write a rule for Make or Ninja that lists the source and its headers
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
    /// How many threads compile files, and the kernels in each [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Emit {
    /// The zebin or code object that a driver loads
    #[default]
    Bin,
    /// Assembly, as `disasm` prints it
    Asm,
    /// The optimized IR
    Ir,
    /// The back end's machine IR
    Mir,
}

impl Emit {
    fn extension(self) -> &'static str {
        match self {
            Self::Bin => "bin",
            Self::Asm => "asm",
            Self::Ir => "tir",
            Self::Mir => "mir",
        }
    }

    fn render(self, program: &Program) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Bin => program.binary().to_vec(),
            Self::Asm => program.disassemble()?.into(),
            Self::Ir if program.target() == Target::Ir => program.binary().to_vec(),
            Self::Ir | Self::Mir => {
                let listings = program.kernels().iter().map(|kernel| kernel.listing.as_deref());
                let listings: Option<Vec<_>> = listings.collect();
                let absent =
                    || Failure::input(format!("there is no {} for this input and target", self.extension()));
                listings.ok_or_else(absent)?.join("\n").into()
            }
        })
    }
}

impl Compile {
    pub fn execute(self) -> Result {
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        if self.files.len() > 1 {
            output::clean_up_on_interrupt();
        }
        let options = self.options()?;
        let destinations = self.destinations()?;
        let progress = Progress::new(self.files.len() as u64, "files");
        let (mut worst, mut rules) = (None, String::new());

        let shares = self.thread_shares(jobs);
        let compile = |index: usize| {
            let mut options = options.clone();
            options.threads = shares[index];
            let attempt = || self.build.compile(&self.files[index], &options);
            catch_unwind(AssertUnwindSafe(attempt))
                .unwrap_or_else(|_| Err(Failure::panic().in_file(&self.files[index])))
        };
        in_order(self.files.len(), jobs, compile, |index, compiled| {
            let (file, destination) = (&self.files[index], destinations[index].as_deref());
            let delivered = compiled.and_then(|program| {
                if let Some(destination) = destination.filter(|_| self.depfile.is_some()) {
                    rules += &make_rule(destination, file, &program)?;
                }
                self.deliver(file, destination, &program)
            });
            worst = worst.max(match delivered {
                Ok(status) => status,
                Err(failure) if self.keep_going => Some(failure.report()),
                Err(failure) => return Err(failure),
            });
            progress.advance();
            Ok(())
        })?;
        if let Some(depfile) = &self.depfile {
            output::write(Some(depfile), rules)?;
        }
        Failure::after(worst)
    }

    fn options(&self) -> Result<Options> {
        let mut options = self.build.options()?;
        options.keep_going = self.keep_going;
        match self.emit {
            Some(Emit::Mir) => options.listing = Some(Listing::MachineIr),
            Some(Emit::Ir) if options.target != Target::Ir => {
                options.simd = options.simd.or(Some(options.target.subgroup_size()));
                options.target = Target::Ir;
            }
            _ => {}
        }
        Ok(options)
    }

    /// The threads for each file's kernels, by its size, so that one large file among small ones gets most.
    fn thread_shares(&self, jobs: usize) -> Vec<usize> {
        if jobs <= 1 || self.files.len() == 1 {
            return vec![jobs; self.files.len()];
        }
        let size = |file| fs::metadata(file).map_or(1, |found| u128::from(found.len().max(1)));
        let sizes: Vec<u128> = self.files.iter().map(size).collect();
        let total = sizes.iter().sum();
        sizes.iter().map(|size| (size * jobs as u128).div_ceil(total) as usize).collect()
    }

    /// Where each file's output goes: `-` for standard output, nothing for nowhere.
    fn destinations(&self) -> Result<Vec<Option<PathBuf>>> {
        let emit = self.emit.unwrap_or_default();
        let every = |path: Option<&Path>| Ok(vec![path.map(Path::to_owned); self.files.len()]);
        let stdout = Some(Path::new("-"));
        let names_folder =
            |path: &Path| path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let folder = match self.output.as_deref() {
            None if self.stats && self.emit.is_none() => return every(None),
            None if emit != Emit::Bin => return every(stdout),
            None if self.files.iter().all(|file| output::is_stream(file)) => return every(stdout),
            None => Path::new(""),
            Some(path) if output::is_stream(path) && emit != Emit::Bin => return every(stdout),
            Some(path) if self.files.len() == 1 && !names_folder(path) => return every(Some(path)),
            Some(path) if output::is_stream(path) => {
                return Err(Failure::usage("several binaries need a folder"));
            }
            Some(path) => path,
        };
        let mut writers = HashMap::new();
        let mut destinations = Vec::new();
        for file in &self.files {
            let stem =
                if output::is_stream(file) { "stdin".as_ref() } else { file.file_stem().unwrap_or_default() };
            let destination = folder.join(stem).with_added_extension(emit.extension());
            if let Some(other) = writers.insert(destination.clone(), file) {
                let [a, b, both] = [other, file, &destination].map(|path| path.display());
                return Err(Failure::usage(format!("{a} and {b} would both be written to {both}")));
            }
            destinations.push(Some(destination));
        }
        fs::create_dir_all(folder)
            .map_err(|error| Failure::file(folder, format!("cannot make the folder: {error}")))?;
        Ok(destinations)
    }

    /// Writes one program, and reports the kernels that it lacks.
    fn deliver(&self, file: &Path, destination: Option<&Path>, program: &Program) -> Result<Option<Status>> {
        output::warn(program.warnings());
        let worst = program.refused().iter().map(|error| Failure::from(error.clone()).report()).max();
        let is_empty = program.kernels().is_empty() && program.functions().is_empty();
        if worst.is_none() && is_empty {
            output::warn(&format!("warning: {}: there is no kernel in it", file.display()));
        }
        let all_refused = worst.is_some() && is_empty;
        if let Some(destination) = destination.filter(|_| !all_refused) {
            let emit = self.emit.unwrap_or_default();
            let is_binary = emit == Emit::Bin && program.target() != Target::Ir;
            if output::is_stream(destination) && is_binary && io::stdout().is_terminal() {
                return Err(Failure::usage("a binary is not written to a terminal; use -o or --emit asm"));
            }
            output::write(Some(destination), emit.render(program).map_err(|failure| failure.in_file(file))?)?;
        }
        if self.stats {
            output::print(statistics(file, program))?;
        }
        Ok(worst)
    }
}

fn statistics(file: &Path, program: &Program) -> String {
    let line = |kernel: &treepie::Kernel| {
        let fields = json!({
            "file": file.to_string_lossy(),
            "kernel": kernel.name,
            "target": program.target().name(),
            "instructions": kernel.instructions,
            "code_bytes": kernel.code_bytes,
            "simd": kernel.simd,
            "registers": kernel.registers,
            "spill_bytes": kernel.spill_bytes,
            "compile_us": kernel.compile_time.as_micros() as u64,
        });
        format!("{fields}\n")
    };
    let function_line = |function: &treepie::Function| {
        let fields = json!({
            "file": file.to_string_lossy(),
            "function": function.name,
            "target": program.target().name(),
            "instructions": function.instructions,
            "code_bytes": function.code_bytes,
        });
        format!("{fields}\n")
    };
    // Beside kernels they are mostly helpers, and a reader expects a kernel on every line.
    match program.kernels() {
        [] => program.functions().iter().map(function_line).collect(),
        kernels => kernels.iter().map(line).collect(),
    }
}

fn make_rule(output: &Path, source: &Path, program: &Program) -> Result<String> {
    let escape = |path: &Path| match path.to_string_lossy() {
        // Make has no escape for these, and would take what follows for a command.
        name if name.contains(['\n', '\r', '\t', ';']) => {
            Err(Failure::input(format!("a rule for Make cannot hold the name {name:?}")))
        }
        name => Ok(name.replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ").replace(':', "\\:")),
    };
    let inputs = [source].into_iter().chain(program.included_files().iter().map(Path::new));
    let inputs = inputs.filter(|path| !output::is_stream(path)).map(|path| Ok(format!(" {}", escape(path)?)));
    Ok(format!("{}:{}\n", escape(output)?, inputs.collect::<Result<String>>()?))
}

/// Runs `produce` for each index on `jobs` threads, and `consume` on the results in order, until it fails.
fn in_order<T: Send>(
    count: usize,
    jobs: usize,
    produce: impl Fn(usize) -> T + Sync,
    mut consume: impl FnMut(usize, T) -> Result,
) -> Result {
    if jobs.min(count) == 1 {
        return (0..count).try_for_each(|index| consume(index, produce(index)));
    }
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; jobs.min(count)] {
            let (next, produce) = (&next, &produce);
            // Sending fails once `consume` has, which stops the thread.
            let work = move || {
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                let _ = indices
                    .take_while(|&index| index < count)
                    .try_for_each(|index| sender.send((index, produce(index))));
            };
            let started = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            started
                .map_err(|error| Failure::input(format!("cannot start a thread: {error}; try a lower -j")))?;
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                consume(due, result)?;
                due += 1;
            }
        }
        Ok(())
    })
}
