//! Runs a kernel in the interpreter before and after the optimiser, and compares what it leaves in its buffer.

use treepie_generator::{ITEM_BYTES, ITEMS};
use treepie_ir::{Attr, Function, Module, Op, Values, interp, rewrite};
use treepie_launch::{Argument, Grid, Launch, Memory, ParameterKind};
use treepie_opt::{Divergence, Lowered, Options, lower};

use crate::machines::{POOR, RICH, SUBGROUP_SIZE, first_illegal};

pub const VALIDATE: Options = Options { validate: true };

/// What the first kernel leaves in its buffers, which start with the same random bytes each time. A value parameter
/// gets a small number.
pub fn results(module: &Module, shared_bytes: u32, private_bytes: u32) -> Result<Vec<u8>, String> {
    let mut memory = Memory::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut buffers = Vec::new();
    let mut arguments = Vec::new();
    for parameter in &module.kernels[0].signature.parameters {
        arguments.push(if let ParameterKind::Buffer { .. } = parameter.kind {
            let bytes: Vec<u8> = (0..ITEMS * ITEM_BYTES).map(|_| rng.u8(..)).collect();
            let buffer = memory.allocate_from(&parameter.name, &bytes).unwrap();
            let address = buffer.address();
            buffers.push(buffer);
            Argument::Buffer(address)
        } else {
            Argument::Bytes(5u64.to_le_bytes()[..parameter.kind.size() as usize].into())
        });
    }
    let mut program = interp::Program::load(module.clone(), &mut memory, SUBGROUP_SIZE).unwrap();
    let mut launch = Launch::new(Grid::new(&[ITEMS.into()], &[ITEMS]), arguments);
    launch.options.threads = 1;
    program.kernels[0].reserve(shared_bytes, private_bytes);
    program.kernels[0].launch(&memory, &launch).map_err(|error| error.to_string())?;
    Ok(buffers.iter().flat_map(|buffer| buffer.to_vec()).collect())
}

/// Replaces every operand that the analysis calls uniform with its value in the first lane.
fn trusting_divergence(function: &Function) -> Function {
    let divergence = Divergence::new(function);
    rewrite(function, |b, inst, args| {
        let trusted = |(&old, &new)| {
            let (ty, is_uniform) = (function.ty(old), !divergence.is_divergent(old) && !old.is_constant());
            if is_uniform && !ty.is_vector() { b.plain(Op::ReadFirst, ty, Attr::None, &[new]) } else { new }
        };
        let args: Values = function.args(inst).iter().zip(args).map(trusted).collect();
        Some(b.inst(function[inst].op, function[inst].flags, function[inst].ty, function.attr(inst), &args))
    })
}

/// Checks that the whole pipeline keeps a kernel's results and its own promises, for each target.
pub fn check_pipeline(module: &Module) -> Result<(), String> {
    let expected = results(module, 0, 0).map_err(|error| format!("before optimising: {error}"))?;
    let kernel = &module.kernels[0];
    for (name, target) in [("rich", RICH), ("poor", POOR)] {
        let lowered = lower(module, kernel, &target, VALIDATE).map_err(|error| error.to_string())?;
        let Lowered { function, shared_bytes, private_bytes } = lowered;
        if let Some(illegal) = first_illegal(&function, &target) {
            return Err(format!("{illegal} is not legal for the {name} target:\n{function}"));
        }
        let trusting = (name == "rich").then(|| ("trusting divergence", trusting_divergence(&function)));
        for (how, function) in [(name, function)].into_iter().chain(trusting) {
            let mut after = module.clone();
            after[kernel.function] = function;
            let found = results(&after, shared_bytes, private_bytes);
            if found.as_ref() != Ok(&expected) {
                let first = found.map(|found| found.iter().zip(&expected).position(|(a, b)| a != b));
                return Err(format!("{how}: the first wrong byte is {first:?}:\n{}", after[kernel.function]));
            }
        }
    }
    Ok(())
}
