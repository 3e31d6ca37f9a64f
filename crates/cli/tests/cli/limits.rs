//! Past each limit there is a refusal that names it, and no input overflows the stack.

use treepie_launch::limits::{self, Limit};

use crate::Folder;

#[track_caller]
fn refused(name: &str, text: impl AsRef<[u8]>, limit: Limit) -> String {
    Folder::new().with(name, text).run(&format!("compile {name}")).fails(1, &limit.to_string()).stderr
}

fn lines(count: u64, line: impl Fn(u64) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

fn llvm(declarations: &str, body: &str) -> String {
    let head = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n)";
    format!("target triple = \"amdgcn-amd-amdhsa\"\n{declarations}\n{head} {{\n{body}\nret void\n}}\n")
}

fn spirv(declarations: &str, body: &str) -> String {
    format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1 %void = OpTypeVoid %action = OpTypeFunction %void
        %int = OpTypeInt 32 0 {declarations}
        %main = OpFunction %void None %action %entry = OpLabel {body} OpReturn OpFunctionEnd"
    )
}

#[test]
fn the_page_states_every_limit() {
    let page = include_str!("../../../../docs/limits.md").replace(',', "");
    for Limit { most, of } in limits::ALL {
        assert!(page.contains(&format!("| {most} | {} |", of.replace(',', ""))), "{most} {of}");
    }
}

#[test]
fn a_file_is_refused_before_it_is_read() {
    let folder = Folder::new();
    let sparse = |name, size| std::fs::File::create(folder.path(name)).unwrap().set_len(size).unwrap();
    sparse("big.spv", limits::SOURCE_BYTES.most + 1);
    folder.run("compile big.spv").fails(1, &format!("big.spv: cannot read: {}", limits::SOURCE_BYTES));
    sparse("big.raw", limits::BUFFER_BYTES.most + 1);
    let run = folder.run("run pair.tir -t ir -k add --global 1 --arg in:big.raw --arg u32:1");
    run.fails(1, &limits::BUFFER_BYTES.to_string());
}

#[test]
fn a_stream_without_end_is_refused() {
    let limit = Limit { most: 100, ..limits::SOURCE_BYTES };
    assert_eq!(limit.read(std::io::repeat(0), 0).unwrap_err().to_string(), limit.to_string());
    assert_eq!(limit.read(&[1; 100][..], 0).unwrap(), [1; 100]);
}

#[test]
fn ids_and_types_are_limited() {
    refused(
        "k.spv",
        [0x0723_0203, 0x0001_0000, 0, u32::MAX, 0].map(u32::to_le_bytes).concat(),
        limits::SPIRV_IDS,
    );
    refused("k.ll", llvm("", "%a = alloca [999999999 x i32], addrspace(5)"), limits::LLVM_TYPE_BYTES);
    refused("k.ll", llvm("", "%a = load [9999 x i32], ptr addrspace(1) %p"), limits::LLVM_SCALARS);
}

#[test]
fn data_is_limited_in_every_language() {
    let limit = limits::DATA_BYTES;
    refused("k.tir", "global @g global size=4000000000 align=4\nkernel @k() {}", limit);
    let aligned = lines(3, |at| format!("global @g{at} global size=4 align=2147483648"));
    refused("k.tir", aligned + "kernel @k() {}", limit);
    let globals = lines(2, |at| format!("@g{at} = addrspace(1) global [200000000 x i8] zeroinitializer"));
    refused("k.ll", llvm(&globals, &lines(2, |at| format!("store i8 1, ptr addrspace(1) @g{at}"))), limit);
    refused("k.asm", ".section .data.const\n.zeros 4000000000", limit);
    refused("k.s", "k:\n.zero 4000000000\ns_endpgm", limit);
    refused("k.s", format!("k:\n{}s_endpgm", ".p2align 16\n".repeat(5000)), limit);
}

#[test]
fn parameters_are_limited() {
    let many = Vec::from_iter((0..=limits::PARAMETERS.most).map(|at| format!("p{at}: b8"))).join(", ");
    refused("k.tir", format!("kernel @k({many}) {{}}"), limits::PARAMETERS);
    refused("k.tir", "kernel @k(p: value size=4000000000 align=4) {}", limits::ARGUMENT_BYTES);
}

#[test]
fn loops_nest_only_so_deep() {
    let nest = |name: &str, depth, inside: &str| {
        let open = |at| {
            format!(
                "loop 'l{at} {{\n%c{at}: b32 = load(global volatile) %p, 0\n%d{at} = ieq %c{at}, 0\nif %d{at} {{ break 'l{at} }}"
            )
        };
        format!(
            "function @{name}(%p: b64) {{\n{}{inside}\n{}}}\n",
            lines(depth, open),
            lines(depth, |_| "continue }".into())
        )
    };
    let kernel = "kernel @k(%p: buffer) { call(@f) %p }";
    refused("k.tir", nest("f", 1024, "") + kernel, limits::LOOP_DEPTH);
    refused("k.tir", nest("g", 600, "") + &nest("f", 600, "call(@g) %p") + kernel, limits::LOOP_DEPTH);

    // Each block leads to both neighbours, and the row has two entries.
    let block = |at| format!("b{}:\nbr i1 %c, label %b{at}, label %b{}", at + 1, at + 2);
    let start = "%c = icmp eq i32 %n, 0\nbr i1 %c, label %b1, label %b2\nb0:\nret void\n";
    refused("k.ll", llvm("", &format!("{start}{}b1501:", lines(1500, block))), limits::LOOP_DEPTH);
}

#[test]
fn only_so_many_values_live_across_so_many_branches() {
    // Each `if` makes at least two blocks.
    let count = (limits::LIVE_VALUES.most / 2).isqrt();
    let loads = lines(count, |at| format!("%v{at}: b32 = load(global volatile) %p, 0"));
    let store = |at| format!("store(global volatile) %p, 0, %v{at}");
    let branches = lines(count, |at| format!("%c{at} = ieq %v0, {at}\nif %c{at} {{ {} }}", store(1)));
    let kernel = format!("kernel @k(%p: buffer) {{\n{loads}{branches}{}}}", lines(count, store));
    let folder = Folder::new().with("k.tir", kernel);
    for target in ["bmg", "gfx900"] {
        folder.run(&format!("compile k.tir -t {target}")).fails(1, &limits::LIVE_VALUES.to_string());
    }
}

#[test]
fn metadata_can_neither_nest_nor_multiply() {
    let amd = |yaml: &str| format!("k:\ns_endpgm\n.amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata");
    refused("k.s", amd(&"- ".repeat(100_000)), limits::YAML_DEPTH);
    refused("k.asm", format!(".kernel k\n.env {}", "- ".repeat(100_000)), limits::YAML_DEPTH);
    let doubling = lines(60, |at| format!("- &a{} [*a{at}, *a{at}]", at + 1));
    let folder = Folder::new().with("k.s", amd(&format!("- &a0 x\n{doubling}")));
    folder.run("compile k.s").fails(1, "an alias is not supported");
}

#[test]
fn an_amber_script_cannot_ask_for_any_amount() {
    let doubling = lines(60, |at| format!("STRUCT s{}\ns{at} a\ns{at} b\nEND", at + 1));
    for (script, limit) in [
        (format!("#!amber\nSTRUCT s0\nint8 a\nEND\n{doubling}"), limits::AMBER_FIELDS),
        ("#!amber\nBUFFER b DATA_TYPE int64 SIZE 4000000000 FILL 0".into(), limits::AMBER_BYTES),
        ("[test]\nssbo 0 subdata int 4000000000 1".into(), limits::AMBER_BYTES),
        (
            format!(
                "#!amber\nSTRUCT s STRIDE 600000000\nint8 a\nEND\n{}",
                lines(2, |at| format!("BUFFER b{at} DATA_TYPE s DATA 1 END"))
            ),
            limits::AMBER_BYTES,
        ),
    ] {
        let said = Folder::new().with("t.amber", script).run("test t.amber").fails(1, "").stdout;
        assert!(said.contains(&limit.to_string()), "{said}");
    }
}

#[test]
fn a_kernel_that_never_ends_meets_the_step_limit() {
    let folder = Folder::new()
        .with("k.tir", "kernel @k(%p: buffer) { loop { store(global volatile) %p, 0, 1:b32\ncontinue } }");
    for target in ["ir", "bmg", "gfx900"] {
        folder
            .run(&format!("run k.tir -t {target} --global 1 --arg out:u32:1 --max-steps 5000"))
            .fails(1, "5000");
    }
}

#[test]
fn recursion_is_refused_by_name() {
    let again = "OpName %again \"again\" %again = OpFunction %void None %action %top = OpLabel
        %inner = OpFunctionCall %void %again OpReturn OpFunctionEnd";
    let mut sources = vec![
        ("k.tir", "function @again() { call(@again) }\nkernel @k() { call(@again) }".into()),
        (
            "k.ll",
            llvm("define internal void @again() {\ncall void @again()\nret void\n}", "call void @again()"),
        ),
        ("k.spvasm", spirv(again, "%outer = OpFunctionCall %void %again")),
    ];
    if cfg!(feature = "wgsl") {
        sources.push((
            "k.wgsl",
            "fn again() { again(); } @compute @workgroup_size(1) fn k() { again(); }".into(),
        ));
    }
    for (name, text) in sources {
        let folder = Folder::new().with(name, text);
        for target in ["bmg", "gfx900", "ir --no-optimize"] {
            folder.run(&format!("compile {name} -t {target}")).fails(1, "recurs").fails(1, "`again`");
        }
    }
}

#[cfg(feature = "wgsl")]
mod wgsl {
    use super::*;

    fn shader(declarations: &str, body: &str) -> String {
        format!(
            "@group(0) @binding(0) var<storage, read_write> d: array<u32>;
            @compute @workgroup_size(1) fn main() {{ var x = d[0];\n{body}\nd[0] = x; }}\n{declarations}"
        )
    }

    fn result(text: String) -> String {
        Folder::new().with("k.wgsl", text).run("run k.wgsl -t ir --global 1 --arg inout:u32[3]").ok()
    }

    /// Statements that leave 3 in `x`, and are `count` levels deep.
    fn chains(count: u64) -> [String; 5] {
        let repeat = |text: &str| text.repeat(count as usize);
        [
            format!("x = x{};", repeat("|x")),
            format!("x = {}x;", repeat("~")),
            format!("x = vec2(x){}.x;", repeat(".yx")),
            format!("if true{} {{}}", repeat("&&true")),
            format!("if false {{}}{}", repeat("else if false {}")),
        ]
    }

    #[test]
    fn a_chain_runs_up_to_the_limit_and_is_refused_past_it() {
        let most = limits::WGSL_DEPTH.most;
        for (within, past) in chains(most - 8).into_iter().zip(chains(most + 1)) {
            assert_eq!(result(shader("", &within)), "3\n");
            assert!(refused("k.wgsl", shader("", &past), limits::WGSL_DEPTH).contains("k.wgsl:3:"));
        }
    }

    #[test]
    fn a_large_array_is_copied_with_one_bounds_check() {
        let arrays = "@group(0) @binding(1) var<storage> a: array<u32, 2048>;
            @group(0) @binding(2) var<storage, read_write> b: array<u32, 2048>;";
        let folder = Folder::new().with("k.wgsl", shader(arrays, "b = a;"));
        for target in ["bmg", "gfx900"] {
            folder.run(&format!("compile k.wgsl -t {target} -o k.bin")).ok();
        }
    }

    #[test]
    fn brackets_meet_the_limit_of_naga() {
        let nested = |depth| shader("", &format!("x = {}x{};", "(".repeat(depth), ")".repeat(depth)));
        assert_eq!(result(nested(190)), "3\n");
        let outcome = Folder::new().with("k.wgsl", nested(300)).run("compile k.wgsl");
        outcome.fails(1, "k.wgsl:3:304: this passes naga's limit of 200 levels");
    }

    #[test]
    fn declarations_may_depend_on_each_other_in_a_long_chain() {
        let aliases = lines(40_000, |at| format!("alias t{at} = t{};", at + 1));
        assert_eq!(result(shader(&(aliases + "alias t40000 = u32;"), "x = t0(5);")), "5\n");
        let past = "fn ".repeat(limits::WGSL_DECLARATIONS.most as usize);
        refused("k.wgsl", shader(&past, ""), limits::WGSL_DECLARATIONS);
    }

    #[test]
    fn lines_are_right_in_a_long_shader() {
        let body = lines(1500, |_| "x += 1;".into()) + "loop { d[0] = 1; }";
        let outcome = Folder::new().with("k.wgsl", shader("", &body));
        outcome
            .run("run k.wgsl -t ir --global 1 --arg inout:u32[3] --max-steps 9999")
            .fails(1, "k.wgsl:1503:");
    }
}
