//! The assemblers, the containers and the emulator, each for both machines.

use std::sync::LazyLock;

use treepie::{Language, Options, Source};
use treepie_gcn_isa::CodeObject;
use treepie_report::Subject;
use treepie_xe_isa::Zebin;

use crate::launch::launch;
use crate::{accept, is_small};

/// Kernels with buffers, shared and private memory, whose code stands at `CASE`.
pub const XE_FRAME: &str = include_str!("../../crates/emu/tests/xe/frame.asm");
pub const GCN_FRAME: &str = include_str!("../../crates/emu/src/gcn/frame.s");

pub fn assembly(bytes: &[u8]) {
    let source = Source::new("input", Language::Assembly, bytes);
    if let Some(program) = accept(treepie::compile(&source, &Options::default())).filter(is_small) {
        accept(program.disassemble());
        accept(program.check());
    }
}

pub fn container(bytes: &[u8]) {
    let source = Source::new("input", Language::Binary, bytes);
    let subject = accept(Subject::compile(&source, &Options::default()));
    if let Some(subject) = subject.filter(|subject| is_small(&subject.program)) {
        accept(subject.program.disassemble());
        accept(subject.program.check());
        let _ = subject.describe(None);
        // The last byte of the ELF identification is padding.
        launch(&subject.program, bytes[15]);
    }
}

/// A byte that picks the machine, a byte that picks the checks, and the code of a kernel.
pub fn emulator(bytes: &[u8]) {
    static XE: LazyLock<Zebin> =
        LazyLock::new(|| treepie_xe_isa::assemble(&XE_FRAME.replace("CASE", "")).unwrap());
    static GCN: LazyLock<CodeObject> =
        LazyLock::new(|| treepie_gcn_isa::assemble(&GCN_FRAME.replace("CASE", "")).unwrap());

    let [machine, choices, code @ ..] = bytes else { return };
    let binary = if machine & 1 == 0 {
        let mut zebin = XE.clone();
        zebin.kernels[0].code = code.into();
        zebin.kernels[0].env.simd_size = if machine & 2 == 0 { 16 } else { 32 };
        zebin.write()
    } else {
        let mut object = GCN.clone();
        object.functions[0].code = code.into();
        object.write()
    };
    let source = Source::new("input", Language::Binary, &binary);
    if let Some(program) = accept(treepie::compile(&source, &Options::default())) {
        launch(&program, *choices);
    }
}
