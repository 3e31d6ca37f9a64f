//! The vendors' own compilers, whose binaries the emulator runs like ours.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use crate::opencl_c::{DIALECT, with_file_name};
use crate::process::{Installed, Scratch};
use crate::{Error, Output, Result, Unit};

fn find(name: &str) -> Result<Installed> {
    Installed::first(name).ok_or_else(|| Error::Unusable(format!("{name} is not on PATH")))
}

/// OpenCL C to a zebin for `device`, by Intel's `ocloc`.
pub fn intel_from_source(unit: Unit, device: &str) -> Result<Output> {
    ocloc(with_file_name(unit).as_bytes(), unit.flags, &["-device", device])
}

/// SPIR-V to a zebin for `device`, by Intel's `ocloc`.
pub fn intel_from_spirv(spirv: &[u8], flags: &[OsString], device: &str) -> Result<Output> {
    ocloc(spirv, flags, &["-spirv_input", "-device", device])
}

fn ocloc(input: &[u8], flags: &[OsString], mode: &[&str]) -> Result<Output> {
    let scratch = Scratch::new()?;
    let mut command = find("ocloc")?.command();
    command.args(["compile", "-exclude_ir", "-output_no_suffix", "-output", "out"]).args(mode);
    command.arg("-file").arg(scratch.write("input", input)?).arg("-out_dir").arg(scratch.path(""));
    command.arg("-options").arg(one_line(flags)?);
    let log = scratch.run(&mut command, "")?;
    Ok(Output { bytes: scratch.read("out.bin")?, log, ..Output::default() })
}

/// `ocloc` takes all flags as one word, which it splits at spaces outside double quotes. It has no escapes.
fn one_line(flags: &[OsString]) -> Result<String> {
    let quote = |flag: &OsString| {
        let text = flag.to_string_lossy();
        let quotes = text.matches('"').count();
        match text.split_at_checked(2) {
            _ if !text.contains(char::is_whitespace) && quotes.is_multiple_of(2) => Ok(text.to_string()),
            Some((name @ ("-D" | "-I"), value)) if quotes == 0 => Ok(format!("{name}\"{value}\"")),
            _ => Err(Error::Rejected(format!("ocloc cannot be given the option {text}"))),
        }
    };
    Ok(flags.iter().map(quote).collect::<Result<Vec<_>>>()?.join(" "))
}

/// OpenCL C to a code object for `processor`, by clang and the ROCm device libraries.
pub fn amd_from_source(unit: Unit, processor: &str) -> Result<Output> {
    let scratch = Scratch::new()?;
    let mut command = find("clang")?.command();
    command.args(["-O3", "-target", "amdgcn-amd-amdhsa"]).arg(format!("-mcpu={processor}"));
    command.args(["-mllvm", "-amdgpu-internalize-symbols", "-mcode-object-version=5", "-cl-kernel-arg-info"]);
    if let Some(folder) = debian_device_libraries() {
        command.arg(format!("--rocm-device-lib-path={}", folder.display()));
    }
    command.args(DIALECT).args(unit.flags).args(["-", "-o"]).arg(scratch.path("out.bin"));
    let log = scratch.run(&mut command, &with_file_name(unit))?;
    Ok(Output { bytes: scratch.read("out.bin")?, log, ..Output::default() })
}

/// Debian keeps them under the LLVM that built them, where another clang does not look.
fn debian_device_libraries() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib").ok()?.flatten().filter_map(|entry| {
        let version = entry.file_name().to_str()?.strip_prefix("llvm-")?.to_owned();
        Some(entry.path().join(format!("lib/clang/{version}/amdgcn/bitcode")))
    });
    versions.filter(|folder| folder.is_dir()).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_with_spaces_stays_one_flag() {
        assert_eq!(one_line(&["-DA=1 -w".into(), "-DB=\"b\"".into()]).unwrap(), "-D\"A=1 -w\" -DB=\"b\"");
        assert!(one_line(&["-DA=\" -w".into()]).is_err());
    }
}
