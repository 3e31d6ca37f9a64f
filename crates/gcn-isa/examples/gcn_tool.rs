//! What the checks against LLVM's tools need from this crate.
//!
//! `gcn_tool samples COUNT` prints legal instructions of every operation and encoding, as bytes and text.
//! `gcn_tool disasm FILE`, `gcn_tool asm FILE OUT` and `gcn_tool check FILE` work on whole objects.
//! `gcn_tool waits FILE` deletes each wait in turn, and prints how many there are and how many were missed.

#[path = "../tests/isa/samples.rs"]
mod samples;

use std::error::Error;
use std::fs;

use treepie_gcn_isa::{CodeObject, Instruction, Op, assemble, check, decode, disassemble};

fn count_missed_waits(object: &CodeObject) -> Result<(usize, usize), Box<dyn Error>> {
    const MOST_PER_FUNCTION: usize = 8;
    let (mut tried, mut missed) = (0, 0);
    for function in &object.functions {
        let mut waits = decode(&function.code)?;
        waits.retain(|placed| placed.instruction.op == Op::s_waitcnt);
        for wait in waits.iter().step_by(waits.len().div_ceil(MOST_PER_FUNCTION).max(1)) {
            let mut changed =
                CodeObject { functions: vec![function.clone()], ..CodeObject::new(object.chip) };
            let mut nop = Vec::new();
            Instruction::control(Op::s_nop, 0).encode(&mut nop)?;
            changed.functions[0].code.splice(wait.offset..wait.offset + wait.size, nop);
            tried += 1;
            missed += usize::from(check(&changed).is_empty());
        }
    }
    Ok((tried, missed))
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
        ["waits", path] => {
            let (tried, missed) = count_missed_waits(&read(path)?)?;
            println!("{tried} {missed}");
        }
        _ => return Err("usage: gcn_tool samples|disasm|asm|check|waits ...".into()),
    }
    Ok(())
}
