//! OpenCL C to SPIR-V or LLVM IR text, through clang.
//!
//! With an `llvm-spirv` of its own version, clang runs no LLVM pass, since those can leave
//! types that SPIR-V lacks. Without one, the result is the text of the optimised LLVM IR.

use std::process::Command;

use crate::process::{Installed, Scratch};
use crate::{Error, Output, Result, Unit};

/// The first clang whose LLVM IR has only opaque pointers.
const FIRST_SELF_SUFFICIENT_CLANG: u32 = 16;

/// The language as the vendors' compilers take it. Later flags override these.
pub(crate) const DIALECT: [&str; 6] = [
    "-x",
    "cl",
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=300",
    "-fgnu89-inline",
    "-Wno-error=incompatible-pointer-types",
];

const INTEL_MATRIX: &str = include_str!("intel_matrix.h");

/// Compiles a whole program to SPIR-V, or else to LLVM IR text.
pub fn compile(unit: Unit) -> Result<Output> {
    let clang = Clang::find()?;
    let object = clang.compile(unit, &[])?;
    Ok(Output { bytes: clang.translate(&object.bytes)?, ..object })
}

/// Compiles part of a program to LLVM bitcode. `headers` pairs include names with their text.
pub fn compile_object(unit: Unit, headers: &[(String, String)]) -> Result<Output> {
    Clang::find()?.compile(unit, headers)
}

/// Joins objects into one.
pub fn link_objects(objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let clang = Clang::find()?;
    let mut command = clang.command();
    for (index, object) in objects.iter().enumerate() {
        let path = clang.scratch.write(format!("{index}.bc"), object)?;
        if index > 0 {
            command.args(["-Xclang", "-mlink-bitcode-file", "-Xclang"]);
        }
        command.arg(path);
    }
    clang.emit_bitcode(command, "")?;
    clang.scratch.read("out.bc")
}

/// Turns an object into SPIR-V, or else into LLVM IR text.
pub fn translate_object(object: &[u8]) -> Result<Vec<u8>> {
    Clang::find()?.translate(object)
}

struct Clang {
    program: Installed,
    translator: Option<Installed>,
    scratch: Scratch,
}

impl Clang {
    fn find() -> Result<Self> {
        let scratch = Scratch::new()?;
        let with_versions = |name| -> Result<Vec<_>> {
            let all = Installed::all(name).into_iter();
            all.map(|program| Ok((program.version(&scratch)?, program))).collect()
        };
        let mut clangs = with_versions("clang")?;
        clangs.sort_by_key(|(version, _)| std::cmp::Reverse(*version));
        let translators = with_versions("llvm-spirv")?;
        let paired = clangs.iter().find_map(|(version, clang)| {
            let (_, translator) = translators.iter().find(|(other, _)| other == version)?;
            Some((clang.clone(), Some(translator.clone())))
        });
        let alone = clangs.first().and_then(|(version, clang)| {
            let recent = version.is_none_or(|version| version >= FIRST_SELF_SUFFICIENT_CLANG);
            recent.then(|| (clang.clone(), None))
        });
        let (program, translator) = paired.or(alone).ok_or_else(|| {
            Error::Unusable(format!(
                "OpenCL C needs clang on PATH: install clang and llvm-spirv of one version, \
                 or clang {FIRST_SELF_SUFFICIENT_CLANG} or later alone"
            ))
        })?;
        Ok(Self { program, translator, scratch })
    }

    fn command(&self) -> Command {
        let mut command = self.program.command();
        command.args(["-target", "spir64", "-O2", "-c", "-fno-crash-diagnostics"]);
        command
    }

    fn emit_bitcode(&self, mut command: Command, input: &str) -> Result<String> {
        command.args(["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o"]);
        self.scratch.run(command.arg(self.scratch.path("out.bc")), input)
    }

    fn compile(&self, unit: Unit, headers: &[(String, String)]) -> Result<Output> {
        let mut command = self.command();
        command.args(DIALECT).args(["-fno-discard-value-names", "-fno-color-diagnostics"]);
        command.args(["-gline-tables-only", "-fdebug-compilation-dir=."]);
        for (name, text) in headers {
            self.scratch.write(format!("headers/{name}"), text)?;
        }
        command.arg("-I").arg(self.scratch.path("headers")).arg("-iquote").arg(unit.folder());
        command.args(["-MMD", "-MF"]).arg(self.scratch.path("out.d")).args(unit.flags).arg("-");
        let declarations = if unit.text.contains("_matrix_mad_k") { INTEL_MATRIX } else { "" };
        let log = self.emit_bitcode(command, &format!("{declarations}{}", with_file_name(unit)))?;
        let included = self.scratch.prerequisites("out.d");
        Ok(Output { bytes: self.scratch.read("out.bc")?, log, included, copy: None })
    }

    fn translate(&self, object: &[u8]) -> Result<Vec<u8>> {
        let mut command = match &self.translator {
            Some(translator) => {
                let mut command = translator.command();
                command.arg("--preserve-ocl-kernel-arg-type-metadata-through-string");
                command
            }
            None => {
                let mut command = self.command();
                command.args(["-S", "-emit-llvm", "-fno-discard-value-names"]);
                command
            }
        };
        command.arg(self.scratch.write("in.bc", object)?);
        self.scratch.run(command.arg("-o").arg(self.scratch.path("translated")), "")?;
        self.scratch.read("translated")
    }
}

/// The text under a `#line` directive, so that messages name the user's file.
pub(crate) fn with_file_name(unit: Unit) -> String {
    let mut quoted = String::new();
    for character in unit.name.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => quoted.push('?'),
            _ => quoted.push(character),
        }
    }
    format!("#line 1 \"{quoted}\"\n{}", unit.text)
}
