//! GLSL compute shaders to SPIR-V, through `glslc` or `glslangValidator`.

use std::ffi::OsString;

use crate::process::{Installed, Scratch};
use crate::{Error, Output, Result, Unit};

const ENVIRONMENT: &str = "vulkan1.3";

pub fn compile(unit: Unit) -> Result<Output> {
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
    let mut beside = OsString::from("-I");
    beside.push(unit.folder());
    let source = scratch.write("shader.comp", unit.text)?;
    command.arg(scratch.path("out.d")).arg(beside).args(unit.flags).arg(&source);
    command.arg("-o").arg(scratch.path("out.spv"));

    let renamed = |said: String| said.replace(&*source.to_string_lossy(), unit.name);
    match scratch.run(&mut command, "") {
        Ok(log) => Ok(Output {
            bytes: scratch.read("out.spv")?,
            log: renamed(log),
            included: scratch.prerequisites("out.d"),
            copy: Some(source.to_string_lossy().into()),
        }),
        Err(Error::Rejected(said)) => Err(Error::Rejected(renamed(said))),
        Err(unusable) => Err(unusable),
    }
}
