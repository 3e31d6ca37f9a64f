//! `treepie run`: arguments, results and refusals.

use crate::{Folder, Outcome, PAIR};

const ADD: &str = "run pair.tir -t ir -k add --global 3";

#[test]
fn a_result_goes_through_npy_and_raw_files() {
    let folder = Folder::new().with("amount", 5u32.to_le_bytes());
    assert_eq!(folder.run(&format!("{ADD} --arg inout:i32[-1,0,1]=x.npy --arg i32:-1")).ok(), "");
    assert_eq!(folder.run(&format!("{ADD} --arg inout:x.npy --arg bytes:amount")).ok(), "3 4 5\n");
    folder.run(&format!("{ADD} --arg inout:x.npy=x.raw --arg u32:3")).ok();
    assert_eq!(folder.read("x.raw"), [1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
}

#[test]
fn standard_input_may_be_utf16_with_crlf() {
    let text = format!("\u{feff}{}", PAIR.replace('\n', "\r\n"));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut command = Folder::new().command("run - -t ir -k add --global 2 --arg out:u32:2 --arg u32:7");
    assert_eq!(Outcome::of(command.current_dir("."), &bytes).ok(), "7 7\n");
}

#[test]
fn statistics_are_one_line_of_json() {
    let printed = Folder::new().run(&format!("{ADD} --arg in:u32[1,2,3] --arg u32:1 --stats")).ok();
    let fields: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert!(fields["executed_instructions"].as_u64().unwrap() > 0 && fields["estimated_cycles"].is_u64());
}

#[test]
fn a_fault_names_its_line_and_leaves_the_old_result() {
    let folder = Folder::new().with("y.raw", "old");
    let outcome = folder.run(&format!("{ADD} --arg out:u32:2=y.raw --arg u32:1"));
    outcome.fails(1, "pair.tir:5: kernel `add`, work-item (2, 0, 0): read of 4 bytes at offset 8 of `data`");
    assert_eq!(folder.read("y.raw"), b"old");
}

#[test]
fn a_launch_that_does_not_fit_the_kernel_is_explained() {
    let folder = Folder::new();
    folder.run("run pair.tir -t ir --global 1").fails(1, "choose a kernel with -k: add, idle");
    folder
        .run("run pair.tir -t ir --global 1 -k sub")
        .fails(1, "no kernel `sub`; the kernels are: add, idle");
    folder.run(&format!("{ADD} --arg u32:1")).fails(1, "it takes 2 arguments (data, amount), not 1");
    folder
        .run(&format!("{ADD} --arg out:u32:3 --arg u64:1"))
        .fails(1, "(`amount`) must be a value of 4 bytes");
    folder.run(&format!("{ADD} --arg in:absent.npy --arg u32:1")).fails(1, "absent.npy: cannot read");
    folder
        .run(&format!("{ADD} --arg out:u64:{} --arg u32:1", u64::MAX))
        .fails(1, "passes the limit of 8589934592 bytes in a buffer");
}

#[test]
fn malformed_options_are_usage_errors() {
    let folder = Folder::new();
    folder.run(&format!("{ADD} --arg f31:1")).fails(2, "unknown type `f31`");
    folder.run(&format!("{ADD} --arg out:f32")).fails(2, "expected out:TYPE:COUNT");
    folder.run("run pair.tir --global 1,2,3,4").fails(2, "one to three sizes");
    folder.run("run pair.tir --global 1 -t z80").fails(2, "gfx900");
    folder.run("run pair.tir --global 1 --simd 8").fails(2, "bmg has the widths [16, 32]");
}

#[test]
fn a_launch_for_a_gpu_is_checked_before_any_driver_sees_it() {
    let folder = Folder::new();
    let add = "run pair.tir -k add --device --global 3 --arg out:u32:3";
    folder.run(&format!("{add} --arg u8:1")).fails(1, "argument 1 has the wrong kind or size");
    folder.run(&format!("{add} --arg u32:1 --local 2")).fails(1, "[3] must be a multiple of [2]");
    folder.run(&format!("{add} --arg u32:1 -t ir")).fails(2, "--device needs a target that is a GPU");
}

#[cfg(feature = "wgsl")]
#[test]
fn the_selfcheck_passes() {
    assert_eq!(Folder::new().run("selfcheck").ok(), "40 passed, 0 failed\n");
}
