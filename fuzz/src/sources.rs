//! The readers of source languages. What one accepts is compiled with the validators on, and run.

use treepie::{Language, Options, Source, Target};
use treepie_codegen::Machine;

use crate::accept;
use crate::launch::launch;

pub fn spirv(bytes: &[u8]) {
    // The header's generator word means nothing to the reader.
    compile(Language::SpirV, bytes, bytes.get(8).copied().unwrap_or(0));
    let _ = (treepie_spirv::listing(bytes), treepie_spirv::sources(bytes));
}

pub fn spirv_assembly(bytes: &[u8]) {
    compile(Language::SpirVAssembly, bytes, bytes.len() as u8);
}

pub fn llvm(bytes: &[u8]) {
    compile(Language::LlvmIr, bytes, bytes.len() as u8);
}

/// The IR and both machine IRs.
pub fn ir(bytes: &[u8]) {
    compile(Language::Ir, bytes, bytes.len() as u8);
    let text = String::from_utf8_lossy(bytes);
    machine_ir::<treepie_xe::Xe>(&text);
    machine_ir::<treepie_gcn::Gcn>(&text);
}

fn compile(language: Language, bytes: &[u8], choices: u8) {
    let mut options = Options::new([Target::Ir, Target::Bmg, Target::Gfx900][usize::from(choices % 3)]);
    options.robust = choices & 4 != 0;
    options.optimize = choices & 8 != 0;
    (options.validate, options.keep_going) = (true, true);
    if let Some(program) = accept(treepie::compile(&Source::new("input", language, bytes), &options)) {
        program.refused().iter().for_each(|error| _ = accept::<()>(Err(error.clone())));
        launch(&program, choices.rotate_left(4));
    }
}

fn machine_ir<M: Machine>(text: &str) {
    if let Ok(program) = treepie_codegen::parse::<M>(text) {
        let _ = (program.to_string(), treepie_codegen::validate(&program, "parsing"));
    }
}
