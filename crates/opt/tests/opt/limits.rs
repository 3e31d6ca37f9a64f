//! Inputs at the limits: those that would take a naive optimiser for ever or overflow its stack,
//! and the smallest groups.

use treepie_ir::Op;
use treepie_ir::text::parse;
use treepie_opt::{Error, Options, lower};

use crate::machines::RICH;

/// A kernel that calls `f0`, where each function makes `calls` calls to the next and the last one stores.
fn call_chain(length: u32, calls: usize, stores: usize) -> String {
    let link =
        |at| format!("function @f{at}(%p: b64) {{\n{}}}\n", format!("call(@f{}) %p\n", at + 1).repeat(calls));
    let last = format!(
        "function @f{length}(%p: b64) {{\n{}}}\n",
        "store(global volatile) %p, 0, 1:b32\n".repeat(stores)
    );
    format!("{}{last}kernel @k(%out: buffer) {{ call(@f0) %out }}", String::from_iter((0..length).map(link)))
}

fn lowered_size(text: &str) -> Result<usize, Error> {
    let module = parse(text).unwrap();
    lower(&module, &module.kernels[0], &RICH, Options::default()).map(|lowered| lowered.function.inst_count())
}

#[test]
fn a_long_chain_of_calls_needs_no_deep_stack() {
    assert_eq!(lowered_size(&call_chain(5000, 1, 1)), lowered_size(&call_chain(1, 1, 1)));
}

#[test]
fn runaway_inlining_is_refused_by_name() {
    let message =
        "inlining `f1` into `f0`: this passes the limit of 2097152 instructions in a function that has calls";
    assert_eq!(lowered_size(&call_chain(1, 1100, 2000)), Err(Error::Unsupported(message.into())));
}

#[test]
fn nested_constant_loops_unroll_only_so_far() {
    let open = |at| {
        format!(
            "loop unroll 'l{at} (%i{at} = 0) {{\n%d{at} = uge %i{at}, 16\nif %d{at} {{ break 'l{at} }}\n%n{at} = iadd %i{at}, 1\n"
        )
    };
    let close = |at| format!("continue %n{at} }}\n");
    let (opens, closes) = (String::from_iter((0..12).map(open)), String::from_iter((0..12).rev().map(close)));
    let text = format!("kernel @k(%out: buffer) {{\n{opens}store(global volatile) %out, 0, %i11\n{closes}}}");
    assert!(lowered_size(&text).unwrap() < 10_000);
}

#[test]
fn only_a_group_of_one_subgroup_loses_its_barriers() {
    let barriers = |local_size: u32| {
        let text = format!(
            "kernel @k() local_size=[{local_size}] subgroup_size=16 {{ barrier(shared acq_rel workgroup) }}"
        );
        let module = parse(&text).unwrap();
        let function = lower(&module, &module.kernels[0], &RICH, Options::default()).unwrap().function;
        [Op::Barrier, Op::Fence].map(|op| function.insts().filter(|&inst| function[inst].op == op).count())
    };
    assert_eq!([barriers(16), barriers(17)], [[0, 1], [1, 0]]);
}
