//! What random kernels seldom reach in the gfx900 back end. Each kernel must agree with the interpreter, and its
//! code must hold the instruction that it is meant to test.

use std::fmt::Write;

use treepie::{Language, Options, Source, Target};
use treepie_generator::Recipe;
use treepie_hunt::{Case, Trial};

const ITEM_BYTES: u32 = 256;

/// `body` finds its work-item's bytes at `%data, %at`, and their first two words in `%x` and `%y`.
fn agrees(mode: &str, body: &str, instructions: &[&str]) {
    let text = format!(
        "kernel @k(%data: buffer, %n: b32) {mode} {{
        %id = system(local_id 0)
        %at = imul no_unsigned_wrap %id, {ITEM_BYTES}
        %x: b32 = load(global) %data, %at
        %y: b32 = load(global displacement=4) %data, %at
        {body}\n}}"
    );
    let source = Source::new("k.tir", Language::Ir, text.as_str());
    let code = treepie::compile(&source, &Options::new(Target::Gfx900)).unwrap().disassemble().unwrap();
    for instruction in instructions {
        assert!(code.contains(instruction), "there is no {instruction} in {code}");
    }
    let mut case = Case::of(&Recipe { local: [69, 1, 1], groups: 1, ..Recipe::new(0) }, &text);
    case.compare = |expected, found| expected.iter().zip(found).position(|(a, b)| a != b);
    for max_registers in [None, Some(16)] {
        case.check(&Trial { max_registers, ..Trial::plain(Target::Gfx900) }).unwrap();
    }
}

fn each(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Stores a float at a displacement, with one code for every NaN.
fn store_float(value: &str, displacement: u32) -> String {
    format!(
        "{value}_nan = fne strict {value}, {value}
        {value}_plain = select {value}_nan, 1, {value}
        store(global displacement={displacement}) %data, %at, {value}_plain"
    )
}

#[test]
fn doubles_divide_and_take_roots_exactly() {
    // Random exponents, then a tiny numerator, a huge or tiny denominator, and few bits, which make ties.
    let masks = [
        (!0u64, !0u64),
        (0x803f << 48 | !0 >> 16, !0),
        (!0, 0x801f << 48 | !0 >> 16),
        (0x8007 << 48 | 7, 0xc07 << 52),
    ];
    for (above, below) in masks {
        let body = each(ITEM_BYTES / 16, |i| {
            format!(
                "%p{i}: b64 = load(global displacement={0}) %data, %at
                %r{i}: b64 = load(global displacement={1}) %data, %at
                %a{i} = and %p{i}, {above:#x}
                %b{i} = and %r{i}, {below:#x}
                %q{i} = fdiv strict %a{i}, %b{i}
                %s{i} = fsqrt strict %a{i}\n{2}\n{3}",
                16 * i,
                16 * i + 8,
                store_float(&format!("%q{i}"), 16 * i),
                store_float(&format!("%s{i}"), 16 * i + 8),
            )
        });
        agrees("", &body, &["v_div_fmas_f64", "v_rsq_f64"]);
    }
}

#[test]
fn doubles_divide_by_a_significand_of_all_ones() {
    let body = "%wide: b64 = zext %x
        %exponent = shl %wide, 52
        %a = and %exponent, 0x3ff0000000000000
        %b = or %a, 0xfffffffffffff
        %q = fdiv strict %a, %b
        store(global) %data, %at, %q";
    agrees("", body, &["v_div_fmas_f64"]);
}

#[test]
fn pairs_of_short_integers_take_one_instruction() {
    for (operation, instruction) in [
        ("iadd %a, %b.yx", "v_pk_add_u16"),
        ("isub %b, %a", "v_pk_sub_u16"),
        ("imul %a, 40001", "v_pk_mul_lo_u16"),
        ("shl %a, 5", "v_pk_lshlrev_b16"),
        ("ushr %a, 5", "v_pk_lshrrev_b16"),
        ("ishr %a, 5", "v_pk_ashrrev_i16"),
        ("umin %a, %b", "v_pk_min_u16"),
        ("umax %a, 3", "v_pk_max_u16"),
        ("imin %a, -3", "v_pk_min_i16"),
        ("imax %a.yy, %b", "v_pk_max_i16"),
    ] {
        let body = format!(
            "%u: b16x2 = load(global align=4) %data, %at
            %b: b16x2 = load(global align=4 displacement=4) %data, %at
            %a: b16x2 = imul %u, %b
            %q: b16x2 = {operation}
            %r: b16x2 = imul %q, %u
            store(global align=4) %data, %at, %r"
        );
        agrees("", &body, &[instruction]);
    }
}

#[test]
fn scans_skip_inactive_lanes_in_clusters_of_every_size() {
    for scan in ["reduce", "inclusive_scan", "exclusive_scan"] {
        for combine in ["iadd", "imul", "imin"] {
            let scans = each(6, |i| {
                format!(
                    "%s{i} = {scan}({combine} cluster={}) %odd\nstore(global displacement={}) %data, %at, %s{i}",
                    2 << i,
                    4 * i
                )
            });
            agrees(
                "",
                &format!("%odd = or %x, 1\n%on = ilt %y, 0x30000000\nif %on {{\n{scans}}}"),
                &["_dpp"],
            );
        }
    }
}

#[test]
fn halves_are_computed_in_pairs() {
    let body = "%x_small = and %x, 0xbfffbfff
        %y_small = and %y, 0xbfffbfff
        store(global) %data, %at, %x_small
        store(global displacement=4) %data, %at, %y_small
        %h: b16x4 = load(global align=8 volatile) %data, %at
        %minus = fneg %h.zw
        %sum = ffma strict %h.xy, %h.wz, %minus
        %scaled = fmul strict %sum, 3.0
        store(global align=4) %data, %at, %scaled";
    agrees("", body, &["v_pk_fma_f16", "v_pk_mul_f16"]);
}

#[test]
fn conversions_keep_denormals_in_a_mode_that_flushes() {
    let body = "%tiny = and %x, 0x80ffffff
        %wide = convert(f32.f64) %tiny
        %twice = fadd strict %tiny, %tiny
        store(global) %data, %at, %wide
        store(global displacement=8) %data, %at, %twice";
    agrees("flush=[32]", body, &["s_setreg_imm32_b32"]);
}

#[test]
fn lanes_wait_at_more_joins_than_there_are_scalar_registers() {
    const DEPTH: u32 = 60;
    let mut body = each(DEPTH, |i| format!("block 'b{i} {{"));
    body += &each(DEPTH, |i| {
        format!(
            "%is{i} = ieq %id, {i}\nif %is{i} {{\nstore(global volatile) %data, %at, {i}\nbreak 'b{i}\n}}"
        )
    });
    body += &each(DEPTH, |i| format!("}}\n%old{i} = atomic(add global relaxed) %data, %at, {}", i * i));
    agrees("", &body, &["v_writelane_b32"]);
}

#[test]
fn branches_reach_across_more_than_128_kib() {
    const STEPS: u32 = 5600;
    let mut body =
        "%end = loop 'l (%v0 = %x, %round = 0) {\n%done = uge %round, %y_few\nif %done { break 'l %v0 }\n"
            .to_owned();
    for i in 0..STEPS {
        _ = writeln!(
            body,
            "%m{i} = umul_high %v{i}, {}\n%v{} = xor %m{i}, {}",
            0xf000_0001 + i,
            i + 1,
            0x1234_5678 + i
        );
    }
    let last =
        format!("%next = iadd %round, 1\ncontinue %v{STEPS}, %next\n}}\nstore(global) %data, %at, %end");
    agrees("", &format!("%y_few = and %y, 1\n{body}{last}"), &["s_setpc_b64"]);
}

/// Our assembly of a function, with a kernel that calls it, is one program.
#[test]
fn a_kernel_in_assembly_calls_a_plain_function() {
    let function = "function @f(%x: b32, %flag: b1) -> b32 {
        if %flag { return 7 }
        %code = convert(f32.e5m2) %x
        %wide: b32 = zext %code
        return %wide
    }
    export @f";
    let source = Source::new("f.tir", Language::Ir, function);
    let refusal = treepie::compile(&source, &Options::default()).unwrap_err().to_string();
    assert!(refusal.contains("only gfx900 has plain functions"), "{refusal}");
    let callee = treepie::compile(&source, &Options::new(Target::Gfx900)).unwrap().disassemble().unwrap();
    let text = callee + include_str!("caller.s");
    let both = Source::new("k.s", Language::Assembly, &text);
    let mut words = [1f32.to_bits(), 0, 100_000f32.to_bits(), 0];
    let program = treepie::compile(&both, &Options::default()).unwrap();
    program.launch("k", &[4]).local(&[4]).buffer(&mut words).run().unwrap();
    assert_eq!(words, [0x3c, 7, 0x7c, 7]);
}

/// Each kernel holds so many values that it would rather have more registers than a group of 1,024 leaves it.
#[test]
fn llvm_kernels_allow_the_groups_that_their_attribute_names() {
    const VALUES: u32 = 100;
    let body = each(VALUES, |i| format!("%v{i} = load volatile i32, ptr addrspace(1) %p"))
        + &each(VALUES, |i| format!("store volatile i32 %v{i}, ptr addrspace(1) %p"));
    for (attributes, allows) in
        [("", true), ("#0", false), ("#1", true), (r#""amdgpu-flat-work-group-size"="1,256""#, false)]
    {
        let text = format!(
            r#"target triple = "amdgpu9.00-amd-amdhsa"
            define amdgpu_kernel void @k(ptr addrspace(1) %p) {attributes} {{
{body}ret void }}
            attributes #0 = {{ nounwind "amdgpu-flat-work-group-size"="1,256" }}
            attributes #1 = {{ nounwind "amdgpu-flat-work-group-size"="64,1024" }}"#
        );
        let source = Source::new("k.ll", Language::LlvmIr, text.as_str());
        let program = treepie::compile(&source, &Options::new(Target::Gfx900)).unwrap();
        let run = |items: u32| {
            program.launch("k", &[items.into()]).local(&[items]).buffer(&mut [0u32]).run().is_ok()
        };
        assert_eq!([run(256), run(1024)], [true, allows], "{attributes}");
    }
}

#[test]
fn assembly_need_not_name_its_target() {
    let source = Source::new("f.s", Language::Assembly, ".text\nf:\ns_waitcnt 0\ns_setpc_b64 s[30:31]\n");
    assert_eq!(treepie::compile(&source, &Options::default()).unwrap().target(), Target::Gfx900);
}

#[test]
fn a_fence_and_its_barrier_share_one_wait() {
    let text = r#"define amdgpu_kernel void @k(ptr addrspace(1) %far, ptr addrspace(3) %near) {
        store i32 1, ptr addrspace(1) %far
        store i32 2, ptr addrspace(3) %near
        fence syncscope("workgroup") release
        call void @llvm.amdgcn.s.barrier()
        ret void
    }"#;
    let source = Source::new("k.ll", Language::LlvmIr, text);
    let code = treepie::compile(&source, &Options::new(Target::Gfx900)).unwrap().disassemble().unwrap();
    assert!(code.contains("\ts_waitcnt vmcnt(0) lgkmcnt(0)\n\ts_barrier"), "{code}");
}
