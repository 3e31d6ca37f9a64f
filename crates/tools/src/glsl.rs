//! GLSL compute shaders to SPIR-V, through `glslc` or `glslangValidator`.

use std::ffi::OsString;

use crate::glsl_headers::{self, Header};
use crate::process::{Installed, Scratch};
use crate::{Error, Output, Result, Unit};

const ENVIRONMENT: &str = "vulkan1.3";

pub fn compile(unit: Unit) -> Result<Output> {
    let outcome = compile_with(unit, &[]);
    // A compiler takes a byte-order mark in a header for a stray token.
    if let Err(Error::Rejected(_)) = outcome
        && let Some((text, headers)) = glsl_headers::recoded(unit)
    {
        return compile_with(Unit { text: &text, ..unit }, &headers);
    }
    outcome
}

fn compile_with(unit: Unit, headers: &[Header]) -> Result<Output> {
    let scratch = Scratch::new()?;
    let mut command;
    if let Some(glslc) = Installed::first("glslc") {
        command = glslc.command();
        command.arg(format!("--target-env={ENVIRONMENT}")).args(["-MD", "-MF"]);
    } else if let Some(glslang) = Installed::first("glslangValidator") {
        command = glslang.command();
        command.args(["--target-env", ENVIRONMENT, "--quiet", "--depfile"]);
    } else {
        let advice = "GLSL needs glslc or glslangValidator on PATH: install either";
        return Err(Error::Unusable(advice.into()));
    }
    for (index, header) in headers.iter().enumerate() {
        scratch.write(glsl_headers::copy_name(index), &header.text)?;
    }
    let mut beside = OsString::from("-I");
    beside.push(unit.folder());
    let source = scratch.write("shader.comp", unit.text)?;
    command.arg(scratch.path("out.d")).arg(beside).args(unit.flags).arg(&source);
    command.arg("-o").arg(scratch.path("out.spv"));

    let renamed = |said: String| said.replace(&*source.to_string_lossy(), unit.name);
    let originals = headers.iter().map(|header| header.path.to_string_lossy().into_owned());
    match scratch.run(&mut command, "") {
        Ok(log) => Ok(Output {
            bytes: scratch.read("out.spv")?,
            log: renamed(log),
            included: originals.chain(scratch.prerequisites("out.d")).collect(),
            copy: Some(source.to_string_lossy().into()),
        }),
        Err(Error::Rejected(said)) => Err(Error::Rejected(renamed(said))),
        Err(unusable) => Err(unusable),
    }
}
