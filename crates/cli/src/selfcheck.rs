//! `treepie selfcheck`: the built-in kernels must give the same bits on two machines.

use clap::Args;
use treepie::{Kernel, Language, Options, Program, Source, Target};

use crate::dispatch::{Argument, Buffer, Dispatch, Runner};
use crate::failure::{Failure, Result, Status};
use crate::{input, output};

const KERNELS: &str = include_str!("selfcheck.wgsl");
/// The length of the kernels' input and output.
const WORDS: u32 = 256;
/// Few enough to make a kernel spill.
const FEW_REGISTERS: u32 = 32;

/// Run built-in kernels in the emulator, and compare with the interpreter or a real GPU
#[derive(Args)]
#[command(after_help = "Examples:\n  treepie selfcheck -t gfx900\n  treepie selfcheck --device")]
pub struct Selfcheck {
    /// The machine to compile for [default: bmg, or with --device the first that a GPU takes]
    #[arg(short, long, value_parser = input::target_parser())]
    target: Option<Target>,
    /// Compare with a real GPU, through Intel's OpenCL driver or HIP
    #[arg(long)]
    device: bool,
}

impl Selfcheck {
    pub fn execute(self) -> Result {
        let target = match self.target {
            None if self.device => find_gpu()?,
            chosen => chosen.unwrap_or_default(),
        };
        let judge = if self.device { "GPU" } else { "interpreter" };
        let (mut passed, mut failed) = (0, 0);
        for &simd in target.simd_widths() {
            let reference = compile(Target::Ir, simd, None)?;
            for (registers, limit) in [("all", None), ("few", Some(FEW_REGISTERS))] {
                let program = compile(target, simd, limit)?;
                for kernel in program.kernels() {
                    let emulated = run(&program, kernel, false)?;
                    let other = if self.device { &program } else { &reference };
                    let judged = run(other, other.kernel(&kernel.name)?, self.device)?;
                    let case = format!("{} at SIMD{simd} with {registers} registers", kernel.name);
                    for (index, (a, b)) in
                        emulated.iter().zip(&judged).enumerate().filter(|(_, (a, b))| a != b)
                    {
                        output::print(format!(
                            "FAIL {case}, word {index}: emulator {a:#010x}, {judge} {b:#010x}\n"
                        ))?;
                    }
                    *if emulated == judged { &mut passed } else { &mut failed } += 1;
                }
            }
        }
        output::print(format!("{passed} passed, {failed} failed\n"))?;
        Failure::after((failed > 0).then_some(Status::Input))
    }
}

fn compile(target: Target, simd: u32, max_registers: Option<u32>) -> Result<Program> {
    let mut options = Options::new(target);
    (options.simd, options.max_registers, options.validate) = (Some(simd), max_registers, true);
    options.optimize = target != Target::Ir;
    Ok(treepie::compile(&Source::new("selfcheck.wgsl", Language::Wgsl, KERNELS), &options)?)
}

/// The first target whose code a driver runs. Failing that, each driver's reason.
fn find_gpu() -> Result<Target> {
    let mut reasons = Vec::new();
    for &target in Target::ALL.iter().filter(|&&target| target != Target::Ir) {
        let program = compile(target, target.subgroup_size(), None)?;
        match run(&program, &program.kernels()[0], true) {
            Ok(_) => return output::print(format!("the GPU runs code for {target}\n")).map(|()| target),
            Err(failure) => reasons.push(failure.to_string()),
        }
    }
    reasons.dedup();
    Err(Failure::input(format!("no GPU can be used:\n  {}", reasons.join("\n  "))))
}

fn run(program: &Program, kernel: &Kernel, on_device: bool) -> Result<Vec<u32>> {
    // Multiplying by this odd number, the golden ratio's bits, scatters the index over the word.
    const SCATTER: u32 = 0x9e37_79b9;
    let scrambled =
        (1..=WORDS).map(|index| index.wrapping_mul(SCATTER).rotate_left(index).wrapping_mul(SCATTER));
    let mut input: Vec<u8> = scrambled.flat_map(u32::to_le_bytes).collect();
    let mut output = vec![0; input.len()];
    Runner::new(on_device).run(Dispatch {
        program,
        kernel,
        global: vec![WORDS.into()],
        local: Vec::new(),
        buffers: [&mut input, &mut output].map(|bytes| Buffer { bytes, address: None }).into(),
        arguments: vec![Argument::Buffer(0, 0), Argument::Buffer(1, 0)],
    })?;
    Ok(output.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}
