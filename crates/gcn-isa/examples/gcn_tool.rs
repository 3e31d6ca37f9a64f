//! What the checks against LLVM's tools need from this crate.
//!
//! `gcn_tool samples COUNT` prints legal instructions of every operation and encoding, as bytes and text.
//! `gcn_tool disasm FILE`, `gcn_tool asm FILE OUT` and `gcn_tool check FILE` work on whole objects.
//! `gcn_tool waits FILE` deletes waits in turn, and prints a line for each.

#[path = "../tests/isa/samples.rs"]
mod samples;

use std::error::Error;
use std::fs;

use treepie_gcn_isa::{CodeObject, Instruction, Op, assemble, check, decode, disassemble};

/// Deletes some of each function's waits in turn, and prints whether the checker noticed, with the code around each.
fn delete_waits(object: &CodeObject) -> Result<(), Box<dyn Error>> {
    const MOST_PER_FUNCTION: usize = 8;
    for function in &object.functions {
        let code = decode(&function.code)?;
        let waits: Vec<_> = (0..code.len()).filter(|&at| code[at].instruction.op == Op::s_waitcnt).collect();
        for &at in waits.iter().step_by(waits.len().div_ceil(MOST_PER_FUNCTION).max(1)) {
            let mut changed =
                CodeObject { functions: vec![function.clone()], ..CodeObject::new(object.chip) };
            let (wait, mut nop) = (code[at], Vec::new());
            Instruction::control(Op::s_nop, 0).encode(&mut nop)?;
            changed.functions[0].code.splice(wait.offset..wait.offset + wait.size, nop);
            let verdict = if check(&changed).is_empty() { "missed" } else { "noticed" };
            let around =
                code[at.saturating_sub(1)..].iter().take(3).map(|placed| placed.instruction.to_string());
            println!(
                "{verdict} {} {:#x}: {}",
                function.name,
                wait.offset,
                around.collect::<Vec<_>>().join("; ")
            );
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let read = |path: &str| -> Result<_, Box<dyn Error>> { Ok(CodeObject::read(&fs::read(path)?)?) };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["samples", count] => {
            for instruction in samples::samples(count.parse()?) {
                let mut bytes = Vec::new();
                instruction.encode(&mut bytes)?;
                println!(
                    "{}\t{instruction}",
                    bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",")
                );
            }
        }
        ["disasm", path] => print!("{}", disassemble(&read(path)?)),
        ["asm", path, output] => fs::write(output, assemble(&fs::read_to_string(path)?)?.write())?,
        ["check", path] => check(&read(path)?).iter().for_each(|violation| println!("{violation}")),
        ["waits", path] => delete_waits(&read(path)?)?,
        _ => return Err("usage: gcn_tool samples|disasm|asm|check|waits ...".into()),
    }
    Ok(())
}
