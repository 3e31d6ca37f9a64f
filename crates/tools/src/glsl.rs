//! GLSL compute shaders to SPIR-V, through `glslc` or `glslangValidator`.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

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
        Err(Error::Rejected(said)) => {
            let advice = marked_header(&said).map(|header| {
                format!("\n{header} starts with a byte-order mark; save it as UTF-8 with none")
            });
            Err(Error::Rejected(renamed(said) + &advice.unwrap_or_default()))
        }
        Err(unusable) => Err(unusable),
    }
}

/// The compilers read included files themselves, and take a mark there for a stray token.
fn marked_header(complaints: &str) -> Option<&str> {
    let is_marked = |file: &&str| {
        let mut start = [0; 3];
        Path::new(file).is_file()
            && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && matches!(start, [0xef, 0xbb, 0xbf] | [0xff, 0xfe, _] | [0xfe, 0xff, _])
    };
    let places = complaints.lines().filter_map(|line| line.trim_start_matches("ERROR: ").split_once(":1:"));
    places.map(|(file, _)| file).find(is_marked)
}
