//! Assembles the file named first into the file named second, for comparing with Khronos's assembler.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, text, binary] = &std::env::args().collect::<Vec<_>>()[..] else {
        Err("usage: assemble TEXT BINARY")?
    };
    let module =
        treepie_spirv::assemble(&std::fs::read_to_string(text)?).map_err(|error| error.to_string())?;
    Ok(std::fs::write(binary, module)?)
}
