//! What the checks under `judges/` need of this crate. A FILE is a zebin, or bare code as Mesa dumps it.
//!
//! - `list FILE OUT` writes its code as OUT.bin and OUT.asm, and assembles our text into OUT.zebin.
//! - `check FILE` prints the findings of both checkers.
//! - `delete-waits N wait|kernel FILE...` deletes N waits, one at a time, and lists those that go unnoticed.
//! - `device NAME` prints its limits, and the threads at each register count, as JSON.
//! - `forms FILE...` prints each instruction form.
//! - `random N` prints N random instructions.

mod forms;
mod random;
mod waits;

use std::error::Error;
use std::fs;

use treepie_xe_isa::{
    Device, Kernel, Opcode, Strictness, Zebin, assemble, check, decode_all, disassemble, disassemble_code,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["list", file, out] => list(&load(file)?, out),
        ["check", file] => {
            check(&load(file)?, Strictness::Vendor).iter().for_each(|finding| println!("{finding}"));
            Ok(())
        }
        ["delete-waits", count, by @ ("wait" | "kernel"), ref files @ ..] => {
            waits::delete(count.parse()?, by == "kernel", files)
        }
        ["device", name] => {
            let device = Device::from_name(name).ok_or("there is no such device")?;
            let threads = device.resources.iter().map(|row| format!("[{}, {}]", row.grf_count, row.threads));
            println!(
                r#"{{"LOCAL_MEM_SIZE": {}, "MAX_PARAMETER_SIZE": {}, "MAX_WORK_GROUP_SIZE": {}, "threads": [{}]}}"#,
                device.max_slm_bytes,
                device.max_argument_bytes,
                device.max_group_size,
                threads.collect::<Vec<_>>().join(", ")
            );
            Ok(())
        }
        ["forms", ref files @ ..] => forms::list(files),
        ["random", count] => random::list(count.parse()?),
        _ => Err("see the head of this program's source for its usage".into()),
    }
}

/// Bare code gets the metadata of a 32-lane kernel that may use everything.
fn load(file: &str) -> Result<Zebin> {
    let bytes = fs::read(file)?;
    if Zebin::recognises(&bytes) {
        return Ok(Zebin::read(&bytes)?);
    }
    let mut kernel = Kernel { code: bytes, ..Kernel::default() };
    kernel.signature.name = "main".into();
    (kernel.env.simd_size, kernel.env.grf_count, kernel.env.barrier_count, kernel.env.has_dpas) =
        (32, 128, 1, true);
    Ok(Zebin { kernels: vec![kernel], ..Zebin::new(&Device::BMG) })
}

/// The code less its padding: zero bytes, or the compact `nop` that Mesa ends with.
fn unpadded(code: &[u8]) -> Result<&[u8]> {
    let insts = decode_all(code)?;
    let last = insts.iter().rfind(|(_, inst)| !(inst.opcode == Opcode::Nop && inst.compacted));
    Ok(&code[..last.map_or(0, |(offset, inst)| offset + inst.size()) as usize])
}

fn list(zebin: &Zebin, out: &str) -> Result<()> {
    let written = assemble(&disassemble(zebin)?)?.write();
    let (mut expected, mut found, mut code) = (zebin.clone(), Zebin::read(&written)?, Vec::new());
    for zebin in [&mut expected, &mut found] {
        for kernel in &mut zebin.kernels {
            kernel.code = unpadded(&kernel.code)?.to_vec();
        }
        zebin.symbols.sort_by(|one, other| one.name.cmp(&other.name));
    }
    if found != expected {
        return Err("disassembling and assembling changes the zebin".into());
    }
    expected.kernels.iter().for_each(|kernel| code.extend(&kernel.code));
    fs::write(format!("{out}.asm"), disassemble_code(&code)?)?;
    fs::write(format!("{out}.bin"), code)?;
    Ok(fs::write(format!("{out}.zebin"), written)?)
}
