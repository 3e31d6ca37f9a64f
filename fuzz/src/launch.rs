//! Runs a kernel of which nothing is known.

use treepie::{Launch, ParameterKind, Program};

use crate::accept;

const STEPS: u64 = 2000;
const BUFFER_WORDS: usize = 256;
/// More than one subgroup on any machine, and the last of them partial.
const LOCAL_SIZE: u32 = 72;

/// Runs a work-group of the first kernel. The bits of `choices` turn the emulator's checks on.
pub fn launch(program: &Program, choices: u8) {
    let Some(kernel) = program.kernels().first() else { return };
    let chosen = |bit: u8| choices >> bit & 1 != 0;
    let local = kernel.required_local_size.unwrap_or([if chosen(0) { LOCAL_SIZE } else { 4 }, 1, 1]);
    let data: [u32; BUFFER_WORDS] = std::array::from_fn(|index| index as u32);
    let mut printed = String::new();
    let mut launch = (program.launch(&kernel.name, &local.map(u64::from)).local(&local))
        .max_steps(STEPS)
        .print_to(&mut printed)
        .check_races(chosen(1))
        .check_undefined(chosen(2))
        .check_global_races(chosen(3) && chosen(4));
    if chosen(5) {
        launch = launch.disturb_math(1);
    }
    let launch: Launch = kernel.parameters.iter().fold(launch, |launch, parameter| match parameter.kind {
        ParameterKind::Buffer => launch.input(&data),
        ParameterKind::Shared => launch.shared(size_of_val(&data) as u32),
        ParameterKind::BufferSize(_) => launch.value(size_of_val(&data) as u32),
        _ => launch.bytes(&vec![1; parameter.size as usize]),
    });
    accept(if chosen(6) && chosen(7) { launch.profile().map(drop) } else { launch.run().map(drop) });
}
