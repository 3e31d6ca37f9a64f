//! `treepie test`, in both of Amber's forms.

use crate::Folder;

/// Adds 1 to element `x` of the buffer at binding 0, for work-group `x`.
const SHADER: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %group
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %group BuiltIn WorkgroupId
OpDecorate %array ArrayStride 4
OpDecorate %block BufferBlock
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%function = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uint3 = OpTypeVector %uint 3
%array = OpTypeRuntimeArray %uint
%block = OpTypeStruct %array
%input = OpTypePointer Input %uint3
%block_pointer = OpTypePointer Uniform %block
%uint_pointer = OpTypePointer Uniform %uint
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%group = OpVariable %input Input
%data = OpVariable %block_pointer Uniform
%main = OpFunction %void None %function
%entry = OpLabel
%id = OpLoad %uint3 %group
%x = OpCompositeExtract %uint %id 0
%place = OpAccessChain %uint_pointer %data %zero %x
%old = OpLoad %uint %place
%new = OpIAdd %uint %old %one
OpStore %place %new
OpReturn
OpFunctionEnd"#;

fn amber_script(ending: &str) -> String {
    format!(
        "#!amber\nSHADER compute add SPIRV-ASM\n{SHADER}\nEND
        BUFFER data DATA_TYPE uint32 SIZE 4 SERIES_FROM 10 INC_BY 10
        BUFFER wanted DATA_TYPE uint32 DATA 10 22 # a comment
          32 40 END
        PIPELINE compute first
          ATTACH add
          BIND BUFFER data AS storage_dynamic DESCRIPTOR_SET 0 \\
            BINDING 0 OFFSET 4
        END
        REPEAT 2
          RUN first 2 1 1
        END
        {ending}"
    )
}

/// What `treepie test` prints for a script that must fail.
fn failure(script: &str) -> String {
    Folder::new().with("t.amber", script).run("test t.amber -t ir").fails(1, "").stdout
}

#[test]
fn both_forms_pass_when_they_should() {
    let checks =
        "EXPECT data EQ_BUFFER wanted\nEXPECT data IDX 4 GT 21 31\nEXPECT data IDX 0 TOLERANCE 10% EQ 11";
    let older = "[test]\nssbo 0:0 subdata uint 0 5 6\ncompute 1 1 1\nprobe ssbo uint 0:0 0 == 6 6";
    let folder = Folder::new()
        .with("new.amber", amber_script(checks))
        .with("old.amber", format!("[require]\nshaderInt64\n[compute shader spirv]\n{SHADER}\n{older}"));
    assert_eq!(folder.run("test new.amber old.amber -t ir").ok(), "2 passed, 0 failed\n");
}

#[test]
fn a_wrong_value_is_shown_with_its_buffer_and_index() {
    assert_eq!(
        failure(&amber_script("EXPECT data IDX 4 EQ 22 33")),
        "FAIL t.amber:48: buffer `data`, index 2 (byte 8): expected 33, actual 32\n0 passed, 1 failed\n"
    );
    let after_one_more = amber_script("RUN first 1 1 1\nEXPECT data EQ_BUFFER wanted");
    assert!(failure(&after_one_more).contains("index 1 (byte 4): expected 22, actual 23"));
    assert!(failure(&amber_script("EXPECT data IDX 12 EQ 40 0")).contains("nothing is at byte 16"));
}

#[test]
fn what_cannot_run_is_a_failure() {
    assert!(failure("#!amber\nPIPELINE graphics p\nEND").contains("t.amber:2: `graphics` is not supported"));
    assert!(failure("[vertex shader passthrough]").contains("is not supported"));
    assert!(failure("#!amber").contains("neither runs nor checks anything"));
    assert!(failure(&amber_script("RUN first 4 1 1")).contains("which has 16 bytes"));
}

#[test]
fn an_integer_is_not_compared_with_a_fraction() {
    assert!(failure(&amber_script("EXPECT data IDX 4 EQ 22.5")).contains("22.5 is not an integer"));
}

#[test]
fn lines_may_end_with_cr() {
    let script = amber_script("EXPECT data IDX 4 EQ 22 33");
    assert_eq!(failure(&script.replace('\n', "\r")), failure(&script));
}

#[test]
fn robust_access_drops_a_write_and_the_optimisers_pass_clamps_it() {
    let run = |head: &str, option: &str, last: u32| {
        let script = format!(
            "#!amber\n{head}\nSHADER compute add SPIRV-ASM\n{SHADER}\nEND
            BUFFER data DATA_TYPE uint32 SIZE 2 FILL 0
            PIPELINE compute first\nATTACH add\nSHADER_OPTIMIZATION add\n{option}\nEND
            BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0\nEND
            RUN first 5 1 1\nEXPECT data IDX 0 EQ 1 {last}"
        );
        Folder::new().with("t.amber", script).run("test t.amber -j 1").ok();
    };
    run("DEVICE_FEATURE robustBufferAccess", "-O", 1);
    run("", "--graphics-robust-access", 4);
}

#[test]
fn a_buffer_of_vk_script_has_its_final_size_from_the_start() {
    let test = "ssbo 0 subdata uint 0 5\ncompute 2 1 1\nprobe ssbo uint 0 0 == 6 1\nssbo 0 subdata uint 4 9";
    let script = format!("[compute shader spirv]\n{SHADER}\n[test]\n{test}");
    Folder::new().with("t.amber", script).run("test t.amber -t ir").ok();
}

#[test]
fn a_shader_that_never_runs_must_still_compile() {
    let idle =
        "SHADER compute bad SPIRV-ASM\nOpCapability Geometry\nEND\nPIPELINE compute idle\nATTACH bad\nEND";
    assert!(failure(&amber_script(idle)).contains("not supported: Geometry"));
}
