//! OpenCL C to SPIR-V or LLVM IR text, through clang.
//!
//! With an `llvm-spirv` of its own version, clang runs no LLVM pass, since those can leave
//! types that SPIR-V lacks. Without one, the result is the text of the optimised LLVM IR.

use std::path::{Path, PathBuf};
use std::process::Command;

use treepie_launch::limits::SOURCE_BYTES;
use treepie_launch::text::decode;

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
    clang.emit_bitcode(&mut command, "")?;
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

    fn emit_bitcode(&self, command: &mut Command, input: &str) -> Result<String> {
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
        let input = format!("{declarations}{}", with_file_name(unit));
        let mut outcome = self.emit_bitcode(&mut command, &input);
        // Macros can name a header, so only clang can tell which it reads.
        let mut recoded = Vec::new();
        while let Err(Error::Rejected(said)) = &outcome
            && let Some(header) = utf16_header(said).filter(|header| !recoded.contains(header))
        {
            command.arg("-ivfsoverlay").arg(self.overlay(&header, recoded.len())?);
            recoded.push(header);
            outcome = self.scratch.run(&mut command, &input);
        }
        let log = outcome?;
        let included = self.scratch.prerequisites("out.d");
        Ok(Output { bytes: self.scratch.read("out.bc")?, log, included, copy: None })
    }

    /// A file that tells clang to read a copy in UTF-8 in place of `header`.
    fn overlay(&self, header: &str, number: usize) -> Result<PathBuf> {
        let unreadable = |error| Error::Rejected(format!("cannot read {header}: {error}"));
        let bytes = SOURCE_BYTES.read_file(Path::new(header)).map_err(unreadable)?;
        let copy = self.scratch.write(format!("recoded{number}.h"), &*decode(&bytes))?;
        let [name, copy] = [std::path::absolute(header).map_err(unreadable)?, copy]
            .map(|path| format!("'{}'", path.to_string_lossy().replace('\'', "''")));
        let root = format!("{{type: file, name: {name}, external-contents: {copy}}}");
        let overlay = format!("{{version: 0, use-external-names: false, roots: [{root}]}}");
        self.scratch.write(format!("recoded{number}.yaml"), overlay)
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

/// The header that clang refused for being in UTF-16.
fn utf16_header(complaints: &str) -> Option<String> {
    let (_, complaint) = complaints.split_once("fatal error: UTF-16 (")?;
    let (header, _) = complaint.split_once(" detected in '")?.1.split_once("', but encoding")?;
    Some(header.into())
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
