//! Runs the cases of `cases.s`. Each is a kernel's body, and after the last `; ` what it must give.
//!
//! The body finds its local id in `v0` and a buffer of 512 bytes in `s[8:9]`. It gives the values of `v1` in
//! the first lanes, or a fault whose text holds the given words.

use treepie_gcn_isa::CodeObject;
use treepie_launch::{Argument, Cost, Grid, Launch, LaunchError, Memory};

use crate::{Kernel, Program};

const ITEMS: u32 = 128;

fn assemble(body: &str) -> CodeObject {
    treepie_gcn_isa::assemble(&include_str!("frame.s").replace("CASE", body)).unwrap()
}

fn run_by<T>(
    object: &CodeObject,
    check_undefined: bool,
    run: impl Fn(&dyn Kernel, &Memory, &Launch) -> Result<T, LaunchError>,
) -> Result<(Vec<u32>, T), String> {
    let mut memory = Memory::new();
    let program = Program::load(&object.write(), &mut memory).unwrap();
    let buffer = memory.allocate("out", 4 * u64::from(ITEMS)).unwrap();
    let mut launch =
        Launch::new(Grid::new(&[ITEMS.into()], &[ITEMS]), vec![Argument::Buffer(buffer.address())]);
    (launch.options.check_undefined, launch.options.step_limit) = (check_undefined, 1000);
    let outcome = run(program.kernels[0].as_ref(), &memory, &launch).map_err(|error| error.to_string())?;
    Ok((buffer.to_vec().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(), outcome))
}

fn run(object: &CodeObject, check_undefined: bool) -> Result<Vec<u32>, String> {
    Ok(run_by(object, check_undefined, |kernel, memory, launch| kernel.launch(memory, launch))?.0)
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("cases.s").split("\n\n").map(|case| case.trim().rsplit_once("; ").unwrap())
}

#[test]
fn each_case_gives_its_values_or_its_fault() {
    for (body, expected) in cases() {
        for check_undefined in [true, expected.contains("undefined")] {
            match run(&assemble(body), check_undefined) {
                Ok(values) => {
                    let shown =
                        values.iter().take(expected.split(' ').count()).map(|value| format!("{value:x}"));
                    assert_eq!(shown.collect::<Vec<_>>().join(" "), expected, "{body}");
                }
                Err(fault) => {
                    assert!(expected.contains(' ') && fault.contains(expected), "{body}\ngave: {fault}")
                }
            }
        }
    }
}

/// The cost of the last instruction of a body, for both waves together.
fn last_cost(body: &str) -> Cost {
    const AFTER_THE_BODY: usize = 3;
    let object = assemble(body);
    let (_, counters) =
        run_by(&object, false, |kernel, memory, launch| kernel.launch(memory, launch)).unwrap();
    let (_, profile) =
        run_by(&object, false, |kernel, memory, launch| kernel.profile(memory, launch)).unwrap();
    let mut total = Cost::default();
    profile.instructions.iter().for_each(|row| total += row.cost);
    assert_eq!((total.executions, total.cycles), (counters.executed_instructions, counters.estimated_cycles));
    profile.instructions.iter().nth_back(AFTER_THE_BODY).unwrap().cost
}

#[test]
fn a_profile_finds_scattered_loads_conflicts_and_divergence() {
    let scattered =
        last_cost("v_lshlrev_b32 v2, 6, v0\n v_and_b32 v2, 511, v2\n global_load_dword v1, v2, s[8:9]");
    assert_eq!((scattered.cache_lines, scattered.least_cache_lines), (16, 2));
    let strided = last_cost("v_lshlrev_b32 v2, 4, v0\n v_and_b32 v2, 511, v2\n ds_read_b32 v1, v2");
    assert_eq!((strided.shared_accesses, strided.bank_conflicts), (2, 4 * 3));
    assert_eq!(last_cost("ds_read_b32 v1, v15").bank_conflicts, 0);
    assert_eq!(last_cost("buffer_load_dword v1, off, s[0:3], 0").scratch_accesses, 2);
    assert_eq!(last_cost("v_cmp_gt_u32 vcc, 3, v0\n s_and_b64 exec, exec, vcc").divergent, 1);
    let idle = last_cost("v_cmpx_gt_u32 vcc, 3, v0\n s_nop 4\n v_mov_b32 v1, 0");
    assert_eq!((idle.lanes, idle.active_lanes, idle.divergent), (128, 3, 0));
}

#[test]
fn a_wait_costs_what_is_left_of_the_latency() {
    let wait =
        |between| last_cost(&format!("ds_read_b32 v1, v15\n {between}\n s_waitcnt lgkmcnt(0)")).cycles / 2;
    assert_eq!([wait(""), wait("v_mov_b32 v2, 0"), wait("v_rcp_f32 v2, 0\n s_nop 0")], [22, 18, 4]);
}

/// Damaged code may do anything to its own buffers, but must end, and without a panic. Following undefined
/// values takes every access lane by lane, so the two ways check each other.
#[test]
fn damaged_code_ends_in_a_result_or_a_fault() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let rounds = std::env::var("TREEPIE_TEST_CASES").map_or(10, |count| count.parse().unwrap());
    let (mut finished, mut runs) = (0, 0);
    for intact in cases().map(|(body, _)| assemble(body)) {
        for _ in 0..rounds {
            let mut object = intact.clone();
            let code = &mut object.functions[0].code;
            let at = rng.usize(..code.len() / 4 - 1) * 4;
            match rng.bool() {
                true => rng.fill(&mut code[at..at + 8]),
                false => (0..rng.u8(1..4)).for_each(|_| code[at + rng.usize(..8)] ^= 1 << rng.u8(..8)),
            }
            if let (Ok(careful), Ok(quick)) = (run(&object, true), run(&object, false)) {
                assert_eq!(careful, quick, "{:x?}", object.functions[0].code);
                finished += 1;
            }
            runs += 1;
        }
    }
    assert!(0 < finished && finished < runs, "{finished} of {runs} runs finished");
}
