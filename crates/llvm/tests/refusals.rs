//! Wrong and unsupported text is refused with its line, its column and the construct.

use treepie_llvm::{Options, read};

fn refusal(text: &str) -> Option<String> {
    match read(text, &Options::default()) {
        Ok(reading) => {
            treepie_ir::validate(&reading.module)
                .unwrap_or_else(|failures| panic!("{failures}\nfrom\n{text}"));
            reading.refused.first().map(|(_, error)| error.to_string())
        }
        Err(error) => Some(error.to_string()),
    }
}

#[test]
fn instructions_are_refused_by_name() {
    let to = |format: &str, rounding: &str| {
        format!(
            "%r = call i8 @llvm.convert.to.arbitrary.fp(float %f, metadata !\"{format}\", metadata !\"{rounding}\", i1 true)"
        )
    };
    for (line, expected) in [
        ("%r = frob i32 %i", "2:6: the instruction `frob` is not supported"),
        ("%r = add i32 %i, %nothing", "2:18: `%nothing` is not defined before this use"),
        ("%r = add i32 %i, %f", "2:18: `%f` has another type than the one written before it"),
        ("%r = add float %f, %f", "2:6: this needs an integer"),
        ("%r = add i32 %i, %i %i", "2:21: expected the end of the instruction, not `%i`"),
        ("%r = zext i32 %i to i4096", "2:21: the type `i4096` is not supported"),
        (
            "%r = uitofp i128 1 to float",
            "2:6: `uitofp` between these types of more than 64 bits is not supported",
        ),
        ("%r = add i32 %i, 1, 2", "2:21: expected the end of the instruction, not `2`"),
        ("%r = call void @llvm.donothing()", "2:16: this instruction has no result"),
        ("%r = trunc i32 %i to i64", "2:6: `trunc` must go to a narrower type"),
        ("%r = add fast i32 %i, 1", "2:10: `fast` is neither a flag nor a type here"),
        ("call void @f(i32 %i, float %f)", "2:11: `f` is recursive, which is not supported"),
        ("br label %a\na: br label %a\na:", "4:1: the label `%a` is defined twice"),
        (
            "br label %a\na: %r = phi i32 [1, %a]",
            "3:9: a `phi` needs a value from each block that leads here",
        ),
        (
            "br i1 undef, label %a, label %b\na: %x = add i32 %i, 1 br label %b\nb: %y = add i32 %x, 1",
            "4:17: `%x` is not defined on every way to this use",
        ),
        ("%r = bitcast i32 %i to i16", "2:6: a `bitcast` keeps the size"),
        ("%r = load i32, ptr addrspace(7) null", "2:16: address space 7 is not supported"),
        ("%r = alloca i8, i32 %i, addrspace(5)", "2:6: an `alloca` needs a constant size"),
        ("%r = udiv nsw i32 %i, 1", "2:11: `nsw` is neither a flag nor a type here"),
        ("%r = icmp fast eq i32 %i, 1", "2:11: `fast` is neither"),
        ("%r = load weak i32, ptr null", "2:11: `weak` is neither"),
        ("store weak i32 1, ptr null", "2:7: `weak` is neither"),
        ("%r = zext exact i32 %i to i64", "2:11: `exact` is neither"),
        ("%r = select nsw i1 true, i32 1, i32 2", "2:13: `nsw` is neither"),
        ("%r = getelementptr nsw i8, ptr null, i32 1", "2:20: `nsw` is neither"),
        ("%r = atomicrmw weak add ptr null, i32 1 seq_cst", "2:16: `weak` is neither"),
        ("%r = atomicrmw add ptr null, float %f seq_cst", "2:6: this needs an integer"),
        ("%r = load atomic i32, ptr null release, align 4", "2:6: a load cannot release"),
        ("fence monotonic", "2:1: a fence must acquire or release"),
        ("store void undef, ptr null", "2:1: `void` is only for results"),
        ("%r = fadd float %f, 1", "2:21: expected a value of this type, not `1`"),
        ("%r = extractvalue {i32} undef", "2:6: this needs the number of a member"),
        ("%r = select <2 x i1> undef, <4 x i8> undef, <4 x i8> undef", "2:6: the operands differ in length"),
        ("%r = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i8> undef", "2:6: this needs two like"),
        ("br label %a now\na:", "2:13: expected the end of the instruction, not `now`"),
        ("br i1 true now, label %a, label %a\na:", "2:12: expected `,`, not `now`"),
        ("unreachable now\na:", "2:13: expected the end of the instruction, not `now`"),
        (
            "switch i32 %i, label %a [i32 1, label %a i32 1, label %a]\na:",
            "2:42: the `switch` has this case twice",
        ),
        ("switch i32 %i, label %a [i64 1, label %a]\na:", "2:26: this case has another type"),
        ("br label %a\na: %x = add i32 1, 1\n%y = phi i32 [1, %0]", "4:6: a `phi` must come before"),
        ("ret void\na: %r = frob i32 1", "3:9: the instruction `frob` is not supported"),
        ("indirectbr ptr null, [label %a]\na:", "2:1: the instruction `indirectbr` is not supported"),
        ("%r = call i32 @llvm.fabs(float %f)", "2:15: `llvm.fabs` takes a float, and gives a float"),
        (
            "%r = call i32 @llvm.smax(i32 1, i32 2, i32 3)",
            "2:15: `llvm.smax` takes an integer, an integer, and",
        ),
        ("%r = call half @llvm.fabs(bfloat 0.0)", "2:16: the types of this call of `llvm.fabs` do not agree"),
        ("%r = call float @llvm.amdgcn.workitem.id.x()", "2:17: `llvm.amdgcn.workitem.id.x` takes nothing"),
        ("%r = call float @llvm.tgamma(float %f)", "2:17: the function `llvm.tgamma` is not defined"),
        (
            &to("Float8E5M2", "round.upward").replace("i1 true", "i32 1"),
            "2:14: `llvm.convert.to.arbitrary.fp` takes",
        ),
        (&to("Float8E5M2", "round.upward").replace("i8 @", "<1 x i8> @"), "2:20: the types of this call"),
        (
            &to("Float8E5M2", "round.upward").replace("arbitrary", "other"),
            "2:14: the function `llvm.convert.to.other",
        ),
        ("%r = call ptr addrspace(1) @__printf_alloc(i32 4)", "2:28: `__printf_alloc` needs the formats"),
        ("%i = add i32 1, 2", "2:1: `%i` is defined twice"),
        ("br label %nowhere", "2:10: the label `%nowhere` is not defined"),
        ("call void asm \"s_nop 0\", \"\"()", "2:11: inline assembly is not supported"),
        (
            "call void @elsewhere()",
            "2:11: the function `elsewhere` is not defined here, and is no builtin that is supported",
        ),
        (&to("Float9", "round.tonearest"), "2:63: `Float9` is not a format: use one of Float8E5M2, "),
        (
            &to("Float8E5M2", "round.dynamic"),
            "2:87: `round.dynamic` is not a rounding mode: use one of round.tonearest, ",
        ),
        (&to("Float4E2M1FN", "round.upward"), "2:14: Float4E2M1FN is held in an i4, not an i8"),
    ] {
        let found = refusal(&format!("define void @f(i32 %i, float %f) {{\n{line}\nret void\n}}\n"))
            .unwrap_or_default();
        assert!(found.starts_with(expected), "{line}\n{found}");
    }
}

#[test]
fn modules_are_refused_by_name() {
    let deep = format!("define void @f({}i8{} %x) {{\nret void\n}}", "[1 x ".repeat(99), "]".repeat(99));
    for (text, expected) in [
        (
            "target triple = \"nvptx64\"",
            "1:17: the target `nvptx64` is not supported: use amdgcn, spir64 or spirv64",
        ),
        ("define void @f() {\nret void", "1:18: this bracket is not closed"),
        (
            "define void @f() {\n%x = add i8 1, 2\n}",
            "3:1: expected an instruction that ends the block, not `}`",
        ),
        (
            "%t = type { %t }\ndefine void @f(%t %x) {\nret void\n}",
            "1:13: this passes the limit of 64 levels in a constant or an LLVM type",
        ),
        (&deep, "1:336: this passes the limit of 64 levels in a constant or an LLVM type"),
        (
            "define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"64\" {\nret void\n}",
            "1:62: expected the least and the greatest size of a work-group",
        ),
        ("hello", "1:1: expected a definition, not `hello`"),
    ] {
        assert_eq!(refusal(text).unwrap_or_default(), expected);
    }
}

/// Whatever comes of them, it is no panic and no invalid IR.
#[test]
fn damaged_modules_end_in_a_message_or_in_valid_ir() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/kernels/llvm")).unwrap()
    {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        assert_eq!(refusal(&text), None);
        let words: Vec<&str> = text.split_inclusive(' ').collect();
        for _ in 0..400 {
            let mut damaged = words.clone();
            let [at, from] = [(); 2].map(|()| rng.usize(..words.len()));
            match rng.u32(..8) {
                0 => damaged.truncate(at),
                1 => _ = damaged.remove(at),
                _ => damaged[at] = words[from],
            }
            refused += usize::from(refusal(&damaged.concat()).is_some());
        }
    }
    assert!(refused > 600);
}
