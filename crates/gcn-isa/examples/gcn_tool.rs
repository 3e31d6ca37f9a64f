//! What the checks against LLVM's tools need from this crate.
//!
//! `gcn_tool samples COUNT` prints legal instructions of every operation and encoding, as bytes and text.
//! `gcn_tool disasm FILE`, `gcn_tool asm FILE OUT` and `gcn_tool check FILE` work on whole objects.
//! `gcn_tool waits FILE` deletes waits in turn, and prints what `delete_waits` counts.

#[path = "../tests/isa/samples.rs"]
mod samples;

use std::error::Error;
use std::fs;

use treepie_gcn_isa::{CodeObject, Instruction, Op, Unit, assemble, check, decode, disassemble};

/// The waits deleted, those noticed, and those missed although they follow a load whose result is read next.
fn delete_waits(object: &CodeObject) -> Result<[usize; 3], Box<dyn Error>> {
    const MOST_PER_FUNCTION: usize = 8;
    let [mut tried, mut noticed, mut plainly_missed] = [0; 3];
    for function in &object.functions {
        let code = decode(&function.code)?;
        let waits: Vec<_> =
            code.windows(3).filter(|three| three[1].instruction.op == Op::s_waitcnt).collect();
        for three in waits.iter().step_by(waits.len().div_ceil(MOST_PER_FUNCTION).max(1)) {
            let (before, wait, after) = (three[0].instruction, three[1], three[2].instruction);
            let mut changed =
                CodeObject { functions: vec![function.clone()], ..CodeObject::new(object.chip) };
            let mut nop = Vec::new();
            Instruction::control(Op::s_nop, 0).encode(&mut nop)?;
            changed.functions[0].code.splice(wait.offset..wait.offset + wait.size, nop);
            let is_load = !matches!(before.op.unit(), Unit::Scalar | Unit::Vector);
            let is_noticed = !check(&changed).is_empty();
            tried += 1;
            noticed += usize::from(is_noticed);
            plainly_missed +=
                usize::from(!is_noticed && is_load && !(before.writes() & after.reads()).is_empty());
        }
    }
    Ok([tried, noticed, plainly_missed])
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
            let [tried, noticed, plainly_missed] = delete_waits(&read(path)?)?;
            println!("{tried} {noticed} {plainly_missed}");
        }
        _ => return Err("usage: gcn_tool samples|disasm|asm|check|waits ...".into()),
    }
    Ok(())
}
