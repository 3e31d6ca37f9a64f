//! Runs a kernel in the interpreter before and after the optimiser, and compares what it leaves in its buffer.

use treepie_generator::{NUMBER, Recipe, first_difference};
use treepie_ir::{Attr, Function, Module, Op, Values, interp, rewrite};
use treepie_launch::{Argument, Grid, Launch, Memory, ParameterKind};
use treepie_opt::{Divergence, Lowered, Options, Skipped, lower};

use crate::machines::{POOR, RICH, SUBGROUP_SIZE, first_illegal};

pub const VALIDATE: Options = Options { validate: true, skipped: Skipped::NONE };

/// What the first kernel leaves in its buffers, which each start as the recipe says, if it is launched as that says.
pub fn results(
    module: &Module,
    recipe: &Recipe,
    shared_bytes: u32,
    private_bytes: u32,
) -> Result<Vec<u32>, String> {
    let mut memory = Memory::new();
    let bytes = Vec::from_iter(recipe.input().into_iter().flat_map(u32::to_le_bytes));
    let mut buffers = Vec::new();
    let mut arguments = Vec::new();
    for parameter in &module.kernels[0].signature.parameters {
        arguments.push(if let ParameterKind::Buffer { .. } = parameter.kind {
            let buffer = memory.allocate_from(&parameter.name, &bytes).unwrap();
            let address = buffer.address();
            buffers.push(buffer);
            Argument::Buffer(address)
        } else {
            Argument::Bytes(u64::from(NUMBER).to_le_bytes()[..parameter.kind.size() as usize].into())
        });
    }
    let mut program = interp::Program::load(module.clone(), &mut memory, SUBGROUP_SIZE).unwrap();
    let mut launch = Launch::new(Grid::new(&recipe.global(), &recipe.local), arguments);
    launch.options.threads = 1;
    program.kernels[0].reserve(shared_bytes, private_bytes);
    program.kernels[0].launch(&memory, &launch).map_err(|error| error.to_string())?;
    let bytes = Vec::from_iter(buffers.iter().flat_map(|buffer| buffer.to_vec()));
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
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
pub fn check_pipeline(module: &Module, recipe: &Recipe) -> Result<(), String> {
    let expected = results(module, recipe, 0, 0).map_err(|error| format!("before optimising: {error}"))?;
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
            let found = results(&after, recipe, shared_bytes, private_bytes);
            let first = found.map(|found| first_difference(&expected, &found));
            if first != Ok(None) {
                return Err(format!("{how}: the first wrong word is {first:?}:\n{}", after[kernel.function]));
            }
        }
    }
    Ok(())
}
