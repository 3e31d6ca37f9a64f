//! The Intel Xe2 back end. Internal to Treepie: use the `treepie` crate.
//!
//! Like Mesa's Jay, it treats the one byte-addressed register file as several banks of equal registers, whose sizes
//! it fixes once for each kernel ([`partition`]). The shared passes then see a plain machine, and the rules on
//! regions come down to each bank having one stride.

mod accumulate;
mod container;
mod emit;
mod lowering;
mod op;
mod partition;
mod payload;
mod predicate;
mod scoreboard;
mod select;
mod split;
mod unmask;

use treepie_codegen::{self as codegen, Cfg, Layout, Liveness, Pressure, Program};
use treepie_ir::{Module, Segments};
use treepie_launch::Signature;
use treepie_opt::{Lowered, Skipped};
use treepie_xe_isa::{Device, Kernel, Strictness, check_kernel};

pub use container::pack;
pub use lowering::{SUBGROUP_SIZE, lowering};
pub use op::Xe;
use partition::{Needs, Partition};
use payload::Payload;
pub use treepie_codegen::Error;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub device: &'static Device,
    /// 16 or 32. Otherwise the widest that does not spill, or [`SUBGROUP_SIZE`] if the kernel can tell.
    pub simd: Option<u32>,
    /// Run the validator after every pass.
    pub validate: bool,
    pub skipped: Skipped,
    /// Use at most about this many general registers, however much that spills.
    pub register_limit: Option<u32>,
    /// Keep the text of the final machine IR.
    pub keep_machine_ir: bool,
    /// Remember what a report needs.
    pub trace: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: &Device::BMG,
            simd: None,
            validate: false,
            skipped: Skipped::NONE,
            register_limit: None,
            keep_machine_ir: false,
            trace: false,
        }
    }
}

pub struct Compiled {
    pub kernel: Kernel,
    pub instructions: u32,
    pub machine_ir: Option<String>,
    pub trace: Option<codegen::Trace>,
}

/// Compiles a kernel of `module` that has been lowered for [`lowering`].
pub fn compile_kernel(
    module: &Module,
    segments: &Segments,
    signature: &Signature,
    lowered: &Lowered,
    options: &Options,
) -> Result<Compiled, Error> {
    let runs = |pass| !options.skipped.has(pass);
    let tracer = codegen::Tracer::new(options.trace);
    let check = |program: &Program<Xe>, pass| {
        tracer.lap(pass);
        if options.validate { codegen::validate(program, pass) } else { Ok(()) }
    };
    let payload = Payload::new(module, signature, &lowered.function);
    let needs = Needs::new(signature, lowered, &payload, options)?;

    let mut program = select::select(module, segments, lowered, &payload, &needs)?;
    check(&program, "selection")?;
    codegen::remove_dead_code(&mut program);
    check(&program, "dead code removal")?;
    codegen::isolate_vectors(&mut program);
    check(&program, "vector isolation")?;

    let cfg = Cfg::new(&program);
    let liveness = Liveness::new(&program, &cfg)?;
    let mut pressure = Pressure::new(&program, &liveness);
    let (weights, budget) = needs.pressure_goal();
    if runs("pressure") {
        codegen::schedule_for_pressure(&mut program, &liveness, &mut pressure, weights, budget);
    }
    check(&program, "scheduling for pressure")?;
    let mut partition = Partition::new(&needs, pressure.peak);
    tracer.note(|trace| trace.widest = Some(needs.widest(pressure.peak)));
    program.lanes = Some(partition.lanes);
    if runs("latency") {
        codegen::schedule_for_latency(&mut program, &liveness, partition.schedule_limits(pressure.peak));
    }
    check(&program, "scheduling for latency")?;
    tracer.demand(&program, &liveness, weights);

    // Scheduling keeps a demand that fits within the limits.
    let (liveness, pressure) = match pressure.peak.fits(partition.registers) {
        true => (liveness, pressure),
        false => {
            let pressure = Pressure::new(&program, &liveness);
            codegen::spill(&mut program, &cfg, partition.registers, liveness, pressure)?
        }
    };
    check(&program, "spilling")?;
    partition.add_slots(pressure.peak, &needs)?;
    split::choose_widths(&mut program);
    unmask::unmask_pairs(&mut program, &cfg, &liveness);
    codegen::allocate(&mut program, &liveness, partition.registers);
    check(&program, "allocation")?;
    if runs("accumulators") {
        accumulate::use_accumulator(&mut program);
    }
    check(&program, "accumulators")?;
    tracer.mark_spills(&mut program);

    let layout = Layout::predicating(&program, &cfg, |arm| runs("predicates") && predicate::accepts(arm));
    let mut code = emit::emit(&program, &layout, &partition, &payload, lowered.function.float_mode);
    tracer.lap("emission");
    scoreboard::annotate(&mut code, &partition);
    tracer.lap("waits");
    let assembled = code.assemble(module)?;
    tracer.lap("encoding");
    let instructions = assembled.instructions;
    let kernel = container::kernel(signature, lowered, payload, &partition, &program, assembled);
    if options.validate {
        check_code(&kernel, options.device)?;
    }
    Ok(Compiled {
        kernel,
        instructions,
        trace: tracer.finish(),
        machine_ir: options.keep_machine_ir.then(|| program.to_string()),
    })
}

/// Runs the legality and hazard checkers, which see only the encoded bytes.
fn check_code(kernel: &Kernel, device: &'static Device) -> Result<(), Error> {
    let findings = check_kernel(kernel, device, Strictness::Own);
    if findings.is_empty() {
        return Ok(());
    }
    let list: String = findings.iter().map(|finding| format!("\n  {finding}")).collect();
    Err(Error::Bug(format!("invalid machine code:{list}")))
}
