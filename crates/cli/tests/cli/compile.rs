//! `treepie compile` and the commands that inspect a program.

use crate::{Folder, PAIR};

const BROKEN: &str = "kernel @k() {\n  %x = bogus 1\n}\n";

#[test]
fn several_inputs_go_to_a_folder_and_a_bad_one_can_be_passed_over() {
    let folder = Folder::new().with("bad.tir", BROKEN).with("v1.2.tir", PAIR);
    folder.run("compile pair.tir bad.tir v1.2.tir -t ir -o first").fails(1, "bad.tir:2:");
    assert_eq!(folder.names("first"), ["pair.bin"]);
    folder.run("compile pair.tir bad.tir v1.2.tir -t ir -o all --keep-going").fails(1, "bogus");
    assert_eq!(folder.names("all"), ["pair.bin", "v1.2.bin"]);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = Folder::new().with("other/pair.tir", PAIR);
    folder.run("compile pair.tir other/pair.tir -t ir -o out").fails(2, "would both be written to");
    folder.run("compile pair.tir -t ir -o ./pair.tir").fails(2, "is both the input and the output");
    assert_eq!(folder.read("pair.tir"), PAIR.as_bytes());
}

#[test]
fn a_failure_leaves_the_old_output_and_nothing_else() {
    let folder = Folder::new().with("bad.tir", BROKEN).with("out.bin", "old");
    folder.run("compile bad.tir -o out.bin").fails(1, "bad.tir:2:");
    folder.run("compile pair.tir -t ir -o absent/out.bin").fails(1, "absent/out.bin: cannot write");
    assert_eq!(folder.read("out.bin"), b"old");
    assert_eq!(folder.names("."), ["bad.tir", "out.bin", "pair.tir"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    Folder::new().run("compile pair.tir -t ir -o /dev/full").fails(1, "No space left on device");
}

#[test]
fn emitted_ir_runs() {
    let folder = Folder::new();
    folder.run("compile pair.tir --emit ir -k add -o out.tir").ok();
    assert_eq!(folder.run("run out.tir -t ir --global 1 --arg out:u32:1 --arg u32:9").ok(), "9\n");
}

#[test]
fn a_depfile_escapes_its_names() {
    let folder = Folder::new().with("a b.tir", PAIR);
    let mut command = folder.command("compile -t ir -o $x.bin --depfile out.d");
    crate::Outcome::of(command.arg("a b.tir"), b"").ok();
    assert_eq!(folder.read("out.d"), b"$$x.bin: a\\ b.tir\n");
}

#[test]
fn foreign_files_are_named_for_what_they_are() {
    let folder =
        Folder::new().with("k.bc", b"BC\xc0\xde").with("k.frag", "#version 450").with("empty.spv", "");
    folder.run("compile k.bc").fails(1, "k.bc: this is LLVM bitcode");
    folder.run("compile k.frag").fails(1, "graphics shader");
    folder.run("compile empty.spv").fails(1, "empty.spv: the file is empty");
    folder.run("opt pair.tir --passes bogus").fails(2, "there is no pass `bogus`");
}

#[cfg(feature = "wgsl")]
#[test]
fn wgsl_errors_have_a_line_and_a_column() {
    let folder = Folder::new()
        .with("name.wgsl", "@compute @workgroup_size(1)\nfn main() { let x = y; }")
        .with("stage.wgsl", "@fragment fn main() {}");
    folder.run("compile name.wgsl").fails(1, "name.wgsl:2:21: no definition in scope for identifier: `y`");
    folder.run("compile stage.wgsl").fails(1, "graphics shaders (Fragment) are not supported");
}

#[test]
fn the_command_describes_itself() {
    let folder = Folder::new();
    assert!(folder.run("targets").ok().starts_with("bmg "));
    assert!(folder.run("completions bash").ok().contains("--keep-going"));
    assert!(folder.run("man").ok().contains(".SH \"TREEPIE RUN\""));
}
