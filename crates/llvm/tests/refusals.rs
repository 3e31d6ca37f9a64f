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
        ("%r = add i32 %i, %f", "2:18: `f` has another type than the one written before it"),
        ("%r = add float %f, %f", "2:6: this needs an integer"),
        ("%r = add i32 %i, %i %i", "2:21: expected the end of the instruction, not `i`"),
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
        ("%t = type { %t }\ndefine void @f(%t %x) {\nret void\n}", "1:13: this nests more than 64 deep"),
        (&deep, "1:336: this nests more than 64 deep"),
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
