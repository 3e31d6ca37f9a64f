//! The AMD back end, for gfx900. Internal to Treepie: use the `treepie` crate.
//!
//! Vector registers are the lane bank. Scalar registers are the uniform bank, in which a boolean is a pair that
//! holds a lane mask. `exec`, `vcc` and `scc` are never allocated: emission manages them.

mod container;
mod emit;
mod frame;
mod hazards;
mod lowering;
mod op;
mod pairs;
mod select;

use treepie_codegen::{self as codegen, Cfg, Counts, File, Layout, Liveness, Pressure, Program};
use treepie_gcn_isa::{Chip, Function, GFX900};
use treepie_ir::{Module, Segments};
use treepie_launch::Signature;
use treepie_opt::{Lowered, Skipped};

pub use container::pack;
use frame::{Frame, Needs};
pub use lowering::{SUBGROUP_SIZE, lowering};
pub use op::Gcn;
pub use treepie_codegen::Error;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub chip: &'static Chip,
    /// Run the validator after every pass.
    pub validate: bool,
    pub skipped: Skipped,
    /// Use at most about this many registers of each kind, however much that spills.
    pub register_limit: Option<u32>,
    /// Keep the text of the final machine IR.
    pub keep_machine_ir: bool,
    /// Remember what a report needs.
    pub trace: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            chip: &GFX900,
            validate: false,
            skipped: Skipped::NONE,
            register_limit: None,
            keep_machine_ir: false,
            trace: false,
        }
    }
}

pub struct Compiled {
    pub function: Function,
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
    compile(module, segments, Some(signature), lowered, options)
}

/// Compiles a lowered function for LLVM's calling convention.
pub fn compile_function(
    module: &Module,
    segments: &Segments,
    lowered: &Lowered,
    options: &Options,
) -> Result<Compiled, Error> {
    compile(module, segments, None, lowered, options)
}

fn compile(
    module: &Module,
    segments: &Segments,
    signature: Option<&Signature>,
    lowered: &Lowered,
    options: &Options,
) -> Result<Compiled, Error> {
    let runs = |pass| !options.skipped.has(pass);
    let tracer = codegen::Tracer::new(options.trace);
    let check = |program: &Program<Gcn>, pass| {
        tracer.lap(pass);
        if options.validate { codegen::validate(program, pass) } else { Ok(()) }
    };
    let function = &lowered.function;
    let mut kernel = signature
        .map(|signature| container::kernel(signature, function, lowered, options.chip))
        .transpose()?;
    let needs = Needs::new(kernel.as_ref(), function, lowered, options)?;

    let mut program = select::select(module, segments, function, kernel.as_ref())?;
    check(&program, "selection")?;
    codegen::remove_dead_code(&mut program);
    check(&program, "dead code removal")?;
    if runs("pairs") {
        pairs::merge(&mut program);
    }
    check(&program, "pairing")?;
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
    if runs("latency") {
        codegen::schedule_for_latency(&mut program, &liveness, needs.schedule_limits(pressure.peak));
    }
    check(&program, "scheduling for latency")?;
    tracer.demand(&program, &liveness, weights);

    let pressure = Pressure::new(&program, &liveness);
    // Scalar registers spill into vector ones, so they go first.
    let mut limits = Counts::UNLIMITED;
    limits[File::Uniform] = needs.scalar_limit();
    let (liveness, pressure) = codegen::spill(&mut program, &cfg, limits, liveness, pressure)?;
    limits[File::Lane] = needs.vector_limit(pressure.peak)?;
    let (liveness, pressure) = codegen::spill(&mut program, &cfg, limits, liveness, pressure)?;
    check(&program, "spilling")?;
    let registers = needs.banks(pressure.peak, limits, &program);
    codegen::allocate(&mut program, &liveness, registers);
    check(&program, "allocation")?;
    tracer.mark_spills(&mut program);

    let layout = Layout::new(&program, &cfg);
    let joins = emit::Joins::new(&layout, &cfg);
    let frame = Frame::new(&needs, &program, joins.masks)?;
    let mut code = emit::emit(&program, &layout, &joins, &frame, kernel.as_ref());
    tracer.lap("emission");
    hazards::resolve(&mut code, kernel.is_none());
    tracer.lap("waits");
    let assembled = code.assemble(module)?;
    tracer.lap("encoding");
    if let Some(kernel) = &mut kernel {
        container::finish(kernel, &frame, options.chip);
        kernel.lines = assembled.lines;
    }
    let name = signature.map_or(&function.name, |signature| &signature.name).clone();
    Ok(Compiled {
        instructions: assembled.instructions,
        function: Function {
            name,
            code: assembled.bytes,
            relocations: assembled.relocations,
            global: true,
            kernel,
        },

        trace: tracer.finish(),
        machine_ir: options.keep_machine_ir.then(|| program.to_string()),
    })
}
