//! The languages that an outside compiler turns into SPIR-V or LLVM IR.

use std::ffi::OsString;

use treepie_tools::{Output, Unit};

use super::{Read, spirv, timed};
use crate::{Error, ErrorKind, Language, Options, Result, Source};

pub fn read(
    compile: fn(Unit) -> treepie_tools::Result<Output>,
    source: &Source,
    options: &Options,
) -> Result<Read> {
    let unit = Unit { name: &source.name, text: &source.text(), flags: &flags(source.language, options)? };
    let output = compile(unit).map_err(|error| match error {
        treepie_tools::Error::Rejected(log) => rejection(&source.name, &log),
        treepie_tools::Error::Unusable(why) => Error::new(ErrorKind::Unavailable, why),
    })?;
    let mut read = match treepie_spirv::is_binary(&output.bytes) {
        true => timed(|| spirv::read(&source.name, &output.bytes, options))?,
        false => super::read(
            &Source::new(format!("{} as LLVM IR", source.name), Language::LlvmIr, &output.bytes),
            options,
        )?,
    };
    for file in read.module.files.iter_mut().filter(|file| output.copy.as_ref() == Some(file)) {
        file.clone_from(&source.name);
    }
    Ok(Read { warnings: output.log, included: output.included, ..read })
}

/// Each value is joined to its flag, so that it cannot be taken for another flag.
fn flags(language: Language, options: &Options) -> Result<Vec<OsString>> {
    // Compilers paste a macro into the source, and clang reads `@FILE` as a file of flags.
    if let Some(define) = options.defines.iter().find(|it| it.starts_with('@') || it.contains(['\n', '\r'])) {
        return Err(Error::request(format!("-D {define:?}: a macro is NAME or NAME=VALUE, on one line")));
    }
    let defines = options.defines.iter().map(|define| ("-D", define.as_ref()));
    let folders = Vec::from_iter(options.include_dirs.iter().map(|folder| treepie_tools::as_folder(folder)));
    let folders = folders.iter().map(|folder| ("-I", folder.as_os_str()));
    let standard = options.opencl_standard.iter().filter(|_| language == Language::OpenClC);
    let pairs = defines.chain(folders).chain(standard.map(|standard| ("-cl-std=", standard.as_ref())));
    pairs
        .map(|(flag, value)| match value.is_empty() {
            true => Err(Error::request(format!("{flag} has an empty value"))),
            false => Ok([flag.as_ref(), value].into_iter().collect()),
        })
        .chain((options.trace && language == Language::Glsl).then(|| Ok("-g".into())))
        .collect()
}

/// The compiler's own words, placed at the first error that it found in the file.
fn rejection(name: &str, log: &str) -> Error {
    let errors = log.lines().filter(|line| line.to_lowercase().contains("error"));
    let place = errors.into_iter().find_map(|line| {
        let mut numbers = line.split_once(&format!("{name}:"))?.1.split(':').map(|word| word.parse().ok());
        Some((numbers.next()??, numbers.next().flatten()))
    });
    match place {
        Some((line, column)) => Error::input(log).naming(name, Some(line), column),
        None => Error::input(log),
    }
}
