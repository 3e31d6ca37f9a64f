//! Generates the tables of `docs/opcodes.md` from the opcode table, and keeps the page current.

use treepie_ir::{AttrKind, Bits, Class, Op, Properties, Slot};

/// All that follows this line of the page is generated.
const MARK: &str = "<!-- Generated from crates/ir/src/op.rs: TREEPIE_BLESS=1 cargo test -p treepie-ir -->\n";

fn slot(slot: Slot) -> String {
    let class = match slot.class {
        Class::Int => "int",
        Class::Float => "float",
        Class::Any => "any",
    };
    let element = match slot.bits {
        Bits::Fixed(1) => "bool".to_owned(),
        Bits::Fixed(bits) => format!("{class}{bits}"),
        Bits::Common => class.to_owned(),
        Bits::Free => format!("{class}*"),
    };
    match slot.components {
        Some(0) => element,
        Some(count) => format!("{element}[{count}]"),
        None => format!("{element}[*]"),
    }
}

fn row(op: Op) -> String {
    let info = op.info();
    let attr = if info.attr == AttrKind::None { String::new() } else { format!("({:?})", info.attr) };
    let inputs =
        Vec::from_iter(info.inputs.iter().map(|&(name, input)| format!("`{name}`: {}", slot(input))));
    let more = if op.is(Properties::VARIADIC) { ", …" } else { "" };
    let properties = info.properties.difference(Properties::VARIADIC).iter_names();
    let properties = Vec::from_iter(properties.map(|(name, _)| name.to_lowercase().replace('_', " ")));
    let cells = [
        format!("`{}{}`", info.name, attr.to_lowercase()),
        inputs.join(", ") + more,
        info.output.map(slot).unwrap_or_default(),
        properties.join(", "),
        info.doc.trim().to_owned(),
    ];
    format!("| {} |\n", cells.join(" | ").replace('*', "\\*").replace("a \\* b", "a * b"))
}

#[test]
fn the_opcode_reference_is_current() {
    let (prose, _) = include_str!("../../../../docs/opcodes.md").split_once(MARK).unwrap();
    let mut page = format!("{prose}{MARK}");
    for (title, alu) in [("ALU opcodes", true), ("Other opcodes", false)] {
        page += &format!(
            "\n## {title}\n\n| Opcode | Operands | Result | Properties | Meaning |\n|---|---|---|---|---|\n"
        );
        page.extend(Op::ALL.iter().filter(|op| op.is_alu() == alu).map(|&op| row(op)));
    }
    crate::expect_file("../../docs/opcodes.md", &page);
}
