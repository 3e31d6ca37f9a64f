//! A name stays data in the YAML and the assembly that it is written into.

use crate::{Folder, Outcome};

#[test]
fn any_name_comes_back_from_assembly() {
    let names = [
        "a\"b",
        "a\\",
        "a\n.zero 4\n",
        "a\r\tb",
        "a: b #c",
        "'; x // y",
        "\u{e9}\u{2028}",
        "v0",
        "true",
        " ",
    ];
    for (name, target) in names.into_iter().flat_map(|name| [(name, "bmg"), (name, "gfx900")]) {
        let quoted = String::from_iter(name.bytes().map(|byte| format!("\\{byte:02x}")));
        let text = format!(
            "target triple = \"amdgcn-amd-amdhsa\"
            @\"g{quoted}\" = addrspace(1) global i32 7
            define amdgpu_kernel void @\"{quoted}\"(ptr addrspace(1) %\"{quoted}\") {{
              %x = load volatile i32, ptr addrspace(1) @\"g{quoted}\"
              store i32 %x, ptr addrspace(1) %\"{quoted}\"
              ret void
            }}"
        );
        let folder = Folder::new().with("k.ll", text);
        let outcome = folder.run(&format!("compile k.ll -t {target}"));
        // Intel's runtime reads no escapes in YAML.
        if target == "bmg"
            && outcome.status == Some(1)
            && name.contains(|letter: char| letter.is_control() || "\"\\\u{2028}".contains(letter))
        {
            outcome.fails(1, "name");
            continue;
        }
        outcome.ok();
        folder.run("disasm k.bin -o k.s").ok();
        folder.run("asm k.s -o again.bin").ok();
        assert_eq!(folder.run("info again.bin").ok(), folder.run("info k.bin").ok(), "{name:?}");
        let mut run = folder.command("run again.bin --global 1 --arg out:u32:1 -k");
        assert_eq!(Outcome::of(run.arg(name), b"").ok(), "7\n", "{name:?} on {target}");
    }
}

#[test]
fn a_name_cannot_add_a_rule_to_a_depfile() {
    let folder = Folder::new();
    let mut command = folder.command("compile pair.tir -t ir --depfile out.d -o");
    Outcome::of(command.arg("a\nb"), b"").fails(1, "a rule for Make cannot hold the name");
}
