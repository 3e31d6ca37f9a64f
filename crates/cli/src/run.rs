//! `treepie run`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use serde_json::json;
use treepie::{Kernel, Program};
use treepie_formats::data::Array;

use crate::argument::Argument;
use crate::dispatch::{self, Buffer, Dispatch, Runner};
use crate::failure::{Failure, Result};
use crate::input::Build;
use crate::output;

const AFTER_HELP: &str = "\
Arguments, in the kernel's order (`treepie info` lists them):
  i32:5  f16:1.5  u32:1,2,f32:0.5   by value: a number, or a vector or struct of them
  bytes:FILE                        by value, from a file
  in:DATA                           a buffer: x.npy, a raw file, or a list such as f32[1,2,3]
  inout:DATA[=FILE]                 a buffer whose result goes to FILE, else is printed
  out:TYPE:COUNT[=FILE]             the same, starting from zeros
  local:BYTES                       shared local memory

Examples:
  treepie run add.cl --global 3 --arg 'in:f32[1,2,3]' --arg f32:0.5 --arg out:f32:3
  treepie run gemm.bin -k gemm --global 64,64 --local 8,8 --arg in:a.npy --arg inout:c.npy=c.npy";

/// Run a kernel in the emulator
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Run {
    /// A source, or a binary from any compiler
    file: PathBuf,
    /// How many work-items to run
    #[arg(long, value_name = "X[,Y[,Z]]")]
    global: Sizes<u64>,
    /// The size of a work-group [default: the kernel's own, or one that divides --global]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    local: Option<Sizes<u32>>,
    /// The kernel's next argument; see below
    #[arg(long = "arg", value_name = "ARG")]
    arguments: Vec<Argument>,
    #[command(flatten)]
    build: Build,
    /// Print a line of JSON with the executed instructions and estimated cycles
    #[arg(long, conflicts_with = "device")]
    stats: bool,
    #[command(flatten)]
    runner: Runner,
}

/// One to three sizes above zero.
#[derive(Clone)]
pub struct Sizes<T>(pub Vec<T>);

impl<T: FromStr + Default + PartialEq> FromStr for Sizes<T> {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let size = |word: &str| word.trim().parse().ok().filter(|size| *size != T::default());
        let sizes: Option<Vec<T>> = text.split(',').map(size).collect();
        sizes
            .filter(|sizes| sizes.len() <= 3)
            .map(Self)
            .ok_or("expected one to three sizes above zero, such as 64,8")
    }
}

impl Run {
    pub fn execute(self) -> Result {
        let program = self.build.program(&self.file)?;
        let kernel = only_kernel(&self.file, &program)?;
        let mut arguments = self.arguments.iter().cloned().map(Argument::load).collect::<Result<Vec<_>>>()?;
        let local = self.local.clone().map_or(Vec::new(), |sizes| sizes.0);
        let counters = self.runner.run(dispatch(&program, kernel, &self.global.0, &local, &mut arguments))?;
        arguments.iter().try_for_each(Argument::write_result)?;
        if let Some(counters) = counters.filter(|_| self.stats) {
            let fields = json!({
                "file": self.file.to_string_lossy(),
                "kernel": kernel.name,
                "target": program.target().name(),
                "executed_instructions": counters.executed_instructions,
                "memory_messages": counters.memory_messages,
                "estimated_cycles": counters.estimated_cycles,
            });
            output::print(format!("{fields}\n"))?;
        }
        Ok(())
    }
}

pub fn only_kernel<'a>(file: &Path, program: &'a Program) -> Result<&'a Kernel> {
    match program.kernels() {
        [only] => Ok(only),
        [] => Err(Failure::file(file, "there is no kernel in it")),
        several => {
            let names: Vec<_> = several.iter().map(|kernel| kernel.name.as_str()).collect();
            Err(Failure::file(file, format!("choose a kernel with -k: {}", names.join(", "))))
        }
    }
}

/// A launch that works on the buffers of `arguments`.
pub fn dispatch<'a>(
    program: &'a Program,
    kernel: &'a Kernel,
    global: &[u64],
    local: &[u32],
    arguments: &'a mut [Argument<Array>],
) -> Dispatch<'a> {
    let (mut buffers, mut passed) = (Vec::new(), Vec::new());
    for (index, argument) in arguments.iter_mut().enumerate() {
        passed.push(match argument {
            Argument::Value(data) => {
                let size = kernel.parameters.get(index).map_or(0, |parameter| parameter.size);
                dispatch::Argument::Bytes(data.padded_for(size as usize))
            }
            Argument::Local(bytes) => dispatch::Argument::Shared(*bytes),
            Argument::Buffer { data, address, .. } => {
                buffers.push(Buffer { bytes: &mut data.bytes, address: *address });
                dispatch::Argument::Buffer(buffers.len() - 1, 0)
            }
        });
    }
    Dispatch { program, kernel, global: global.into(), local: local.into(), buffers, arguments: passed }
}
