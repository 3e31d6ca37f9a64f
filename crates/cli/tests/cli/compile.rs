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

#[cfg(feature = "wgsl")]
#[test]
fn a_pointer_into_a_buffer_is_refused_at_its_call() {
    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        fn set_one(to: ptr<storage, u32, read_write>) { *to = 1; }
        @compute @workgroup_size(1) fn main() { set_one(&data[1]); }";
    let outcome = Folder::new().with("part.wgsl", text).run("compile part.wgsl");
    outcome.fails(1, "part.wgsl:3:").fails(1, "a whole variable");
}

#[test]
fn the_command_describes_itself() {
    let folder = Folder::new();
    assert!(folder.run("targets").ok().starts_with("bmg "));
    assert!(folder.run("completions bash").ok().contains("--keep-going"));
    let (help, manual) = (folder.run("--help").ok(), folder.run("man").ok());
    let listed = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = listed.filter(|&name| name != "help").collect();
    assert!(names.contains(&"run"), "{help}");
    for name in names {
        assert!(
            folder.run(&format!("{name} --help")).ok().contains(&format!("\n  treepie {name}")),
            "{name}"
        );
        assert!(manual.contains(&format!(".SH \"TREEPIE {}\"", name.to_uppercase())), "{name}");
        assert!(manual.contains(&format!("\\&  treepie {name}")), "{name}");
    }
}

#[test]
fn a_binary_goes_to_assembly_and_back_and_runs() {
    for target in ["bmg", "gfx900"] {
        let folder = Folder::new();
        folder.run(&format!("compile pair.tir -t {target} --validate")).ok();
        assert!(folder.run("info pair.bin --check").ok().contains("amount: value of 4 bytes"));
        folder.run("disasm pair.bin -k add -o listing").ok();
        folder.run("asm listing -o again.bin").ok();
        assert_eq!(folder.run("run again.bin --global 2 --arg out:u32:2 --arg u32:3").ok(), "3 3\n");
        folder.run("info pair.bin -t lnl").fails(1, &format!("pair.bin: it is for {target}, not for lnl"));
        folder.run("info pair.bin -k sub").fails(1, "there is no kernel `sub`");
    }
}

#[test]
fn statistics_have_every_field_and_threads_change_no_byte() {
    let folder = Folder::new();
    let printed = folder.run("compile pair.tir --stats --simd 16").ok();
    assert_eq!(folder.names("."), ["pair.tir"]);
    let lines: Vec<serde_json::Value> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((lines.len(), &lines[0]["kernel"], &lines[0]["simd"]), (2, &"add".into(), &16.into()));
    for field in ["file", "target", "instructions", "code_bytes", "registers", "spill_bytes", "compile_us"] {
        assert!(!lines[0][field].is_null(), "{field}");
    }
    folder.run("compile pair.tir -j 1 -o one.bin").ok();
    folder.run("compile pair.tir -j 4 -o four.bin").ok();
    assert_eq!(folder.read("one.bin"), folder.read("four.bin"));
}

#[test]
fn damaged_binaries_and_wrong_assembly_have_a_place() {
    let folder = Folder::new();
    folder.run("compile pair.tir").ok();
    let (binary, listing) = (folder.read("pair.bin"), folder.run("disasm pair.bin").ok());
    let folder =
        folder.with("cut.bin", &binary[..binary.len() / 2]).with("wrong.asm", format!("{listing}bogus\n"));
    folder.run("info cut.bin").fails(1, "cut.bin: ");
    folder.run("asm wrong.asm -o out.bin").fails(1, &format!("wrong.asm:{}:", listing.lines().count() + 1));
}

#[test]
fn a_release_evicts_the_first_cache_only_on_xe3() {
    let module = "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1 %void = OpTypeVoid %action = OpTypeFunction %void
        %int = OpTypeInt 32 0 %device = OpConstant %int 1 %release = OpConstant %int 0x44
        %main = OpFunction %void None %action %entry = OpLabel
        OpMemoryBarrier %device %release OpReturn OpFunctionEnd";
    let folder = Folder::new().with("k.spvasm", module);
    assert!(folder.run("compile k.spvasm -t lnl --emit asm").ok().contains("fence.ugm.none.gpu"));
    assert!(folder.run("compile k.spvasm -t ptl --emit asm").ok().contains("fence.ugm.evict.gpu"));
}

#[test]
fn a_small_kernel_takes_fewer_registers_on_xe3() {
    assert!(Folder::new().run("compile pair.tir -t lnl --emit asm").ok().contains("grf_count: 128"));
    assert!(Folder::new().run("compile pair.tir -t ptl --emit asm").ok().contains("grf_count: 96"));
}

#[test]
fn plain_functions_are_chosen_and_counted_like_kernels() {
    let text = "define i32 @one() {\n ret i32 1\n}\ndefine i32 @two() {\n ret i32 2\n}\n";
    let folder = Folder::new().with("f.ll", format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}"));
    let outcome = folder.run("compile f.ll -t gfx900 -k two --stats -o f.bin");
    assert_eq!(outcome.stderr, "");
    let line: serde_json::Value = outcome.ok().parse().unwrap();
    assert_eq!((&line["function"], &line["instructions"]), (&"two".into(), &3.into()));
    assert!(folder.run("info f.bin").ok().contains("function two: 3 instructions"));
}
