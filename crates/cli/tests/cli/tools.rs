//! What happens when clang is missing, failing or hanging. Shell scripts stand in for it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Folder, Outcome};

/// Compiles `k.cl` with only `script` on `PATH`, and checks that no temporary file is left.
fn compile_with(name: &str, script: &str, options: &str) -> Outcome {
    compile_within("60", name, script, options)
}

fn compile_within(limit: &str, name: &str, script: &str, options: &str) -> Outcome {
    let program = format!("bin/{name}");
    let folder =
        Folder::new().with("k.cl", "kernel void k() {}").with(&program, format!("#!/bin/sh\n{script}"));
    fs::set_permissions(folder.path(&program), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(folder.path("tmp")).unwrap();
    let mut command = folder.command(&format!("compile k.cl -t ir {options}"));
    command.env("PATH", folder.path("bin")).env("TMPDIR", folder.path("tmp"));
    let outcome = Outcome::of(command.env("TREEPIE_TOOL_TIMEOUT", limit), b"");
    assert_eq!(folder.names("tmp"), [""; 0]);
    outcome
}

#[test]
fn a_missing_clang_is_asked_for() {
    compile_with("clang-format", "", "").fails(1, "k.cl: OpenCL C needs clang on PATH");
}

#[test]
fn a_versioned_clang_is_found_and_its_words_are_passed_on() {
    compile_with("clang-99", "echo 'k.cl:3:4: error: no' >&2; exit 1", "").fails(1, "k.cl:3:4: error: no");
}

#[test]
fn clang_alone_goes_through_llvm_ir() {
    let script = r#"while [ "$1" != -o ]; do shift; done
        printf 'target triple = "spir64"\ndefine spir_kernel void @k() {\nret void\n}\n' > "$2""#;
    assert!(compile_with("clang-99", script, "--stats").ok().contains(r#""kernel":"k""#));
}

#[test]
fn a_silent_failure_or_a_missing_output_is_reported() {
    compile_with("clang-99", "exit 3", "").fails(1, "clang-99 failed (exit status: 3)");
    compile_with("clang-99", "exit 0", "").fails(1, "the compiler wrote no output");
}

#[test]
fn a_hanging_clang_is_stopped() {
    let notes = Folder::new().with("pid", "");
    let wrapper = format!("/bin/sleep 60 & echo $! > '{}'; wait", notes.path("pid").display());
    compile_within("1", "clang-99", &wrapper, "").fails(1, "clang-99 was stopped after 1 s");
    let stat = format!("/proc/{}/stat", String::from_utf8(notes.read("pid")).unwrap().trim());
    // The signal has woken it, though it may not have ended yet.
    assert!(!fs::read_to_string(stat).unwrap_or_default().contains("(sleep) S"));
}

#[test]
fn a_time_limit_that_is_no_number_is_refused() {
    compile_within("soon", "clang-99", "", "").fails(1, "TREEPIE_TOOL_TIMEOUT is \"soon\"");
}

#[test]
fn an_interrupt_stops_clang_and_cleans_up() {
    let notes = Folder::new().with("pid", "");
    let script = format!(
        "echo $$ > '{}'; : > $TMPDIR/own; kill -TERM $PPID; exec /bin/sleep 30",
        notes.path("pid").display()
    );
    let outcome = compile_with("clang-99", &script, "");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (None, "error: interrupted\n"));
    let clang = String::from_utf8(notes.read("pid")).unwrap().trim().parse().unwrap();
    assert!(nix::sys::signal::kill(nix::unistd::Pid::from_raw(clang), None).is_err());
}

#[test]
fn a_crashing_clang_is_reported_and_its_files_are_removed() {
    compile_with("clang-99", ": > $TMPDIR/own; kill -KILL $$", "").fails(1, "clang-99 failed (signal: 9");
}

#[test]
fn no_value_is_taken_for_a_file_of_flags() {
    let echo = "printf '[%s]' \"$@\"; exit 1";
    compile_with("clang-99", echo, "-I @flags -I=-").fails(1, "[-I./@flags][-I./-]");
    compile_with("clang-99", echo, "-D @flags").fails(1, "a macro is NAME or NAME=VALUE");
}

#[test]
fn a_macro_stays_one_word() {
    compile_with("clang-99", "printf '[%s]' \"$@\"; exit 1", "-D=-o -DA=$(b);c")
        .fails(1, "[-D-o][-DA=$(b);c]");
}
