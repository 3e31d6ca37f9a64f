//! Turns a program's source into a binary, with Treepie or with the vendor's compiler.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use treepie::{Language, Source, Specialization, Target};
use treepie_tools::{Unit, opencl_c, vendor};

use crate::device::{EXTENSIONS, FEATURES};
use crate::il::{self, Declared};
use crate::settings::Settings;

/// What messages call a program's source.
const SOURCE_NAME: &str = "program.cl";

const FLUSH_DENORMALS: &str = "-cl-denorms-are-zero";
const EXACT_DIVISION: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
/// OpenCL's options that clang knows by the same name.
const CLANG_OPTIONS: &[&str] = &[
    FLUSH_DENORMALS,
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    EXACT_DIVISION,
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-single-precision-constant",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-cl-std=CL2.0",
    "-cl-std=CL3.0",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-w",
    "-Werror",
];
/// OpenCL's options that only permit something, and change nothing here.
const IGNORED_OPTIONS: &[&str] =
    &["-cl-opt-disable", "-cl-no-signed-zeroes", "-cl-no-subgroup-ifp", "-enable-link-options", "-g"];

/// A result, or the log that says why there is none.
pub type Logged<T> = Result<T, String>;

/// The compiler flags that a string of build options stands for.
pub fn parse_options(options: &str) -> Logged<Vec<OsString>> {
    let options = keep_character_literals(options);
    let mut words = shlex::split(&options).ok_or("the build options have an unclosed quote")?.into_iter();
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-D" | "-I" => {
                let value = words.next().ok_or_else(|| format!("the build option {word} needs a value"))?;
                flags.push(word + &value);
            }
            known if known.starts_with("-D") || known.starts_with("-I") => flags.push(word),
            known if CLANG_OPTIONS.contains(&known) => flags.push(word),
            known if IGNORED_OPTIONS.contains(&known) => {}
            _ => return Err(format!("unknown build option {word}")),
        }
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}

/// A shell would take the quotes off `-DSEPARATOR=','`, but other platforms leave a character as it is.
fn keep_character_literals(options: &str) -> String {
    let escaped = |word: &str| match word.trim_end().split_once('=') {
        Some((name, value))
            if matches!(value.as_bytes(), [b'\'', _, b'\'']) && !name.contains(['"', '\'']) =>
        {
            format!("{name}={} ", String::from_iter(value.chars().flat_map(|letter| ['\\', letter])))
        }
        _ => word.to_owned(),
    };
    options.split_inclusive(char::is_whitespace).map(escaped).collect()
}

/// A program that can run.
pub struct Executable {
    pub program: treepie::Program,
    /// By kernel, what the binary does not keep. Empty unless it came through SPIR-V.
    pub declared: HashMap<String, Declared>,
}

/// With the warnings met on the way.
pub type Built = (Executable, String);

fn bare(program: treepie::Program) -> Built {
    (Executable { program, declared: HashMap::new() }, String::new())
}

/// Joins objects into one. Those from source are LLVM bitcode, and the others SPIR-V.
pub fn link(objects: Vec<Vec<u8>>) -> Logged<Vec<u8>> {
    let (mut modules, mut bitcode): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|object| il::is_spirv(object));
    if bitcode.len() > 1 {
        bitcode = vec![opencl_c::link_objects(&bitcode).map_err(|error| error.to_string())?];
    }
    match bitcode.pop() {
        Some(only) if modules.is_empty() => return Ok(only),
        Some(other) => {
            let translated = opencl_c::translate_object(&other).map_err(|error| error.to_string())?;
            if !il::is_spirv(&translated) {
                return Err(
                    "linking source with SPIR-V needs an llvm-spirv of clang's version on PATH".into()
                );
            }
            modules.push(translated);
        }
        None => {}
    }
    if modules.len() == 1 { Ok(modules.remove(0)) } else { il::link(&modules) }
}

pub struct Compiler<'a> {
    pub settings: &'a Settings,
    pub flags: &'a [OsString],
}

impl Compiler<'_> {
    pub fn source(&self, text: &str) -> Logged<Built> {
        if !self.settings.vendor_compiler {
            let object = self.object(text, &[])?;
            return Ok((self.linked(&object.bytes)?.0, object.log));
        }
        let unit = Unit { name: SOURCE_NAME, text, flags: self.flags };
        self.vendor(text.as_bytes(), |target| match target {
            Target::Gfx900 => vendor::amd_from_source(unit, target.name()),
            _ => vendor::intel_from_source(unit, target.name()),
        })
    }

    /// Compiles source to an object for [`Self::linked`].
    pub fn object(&self, text: &str, headers: &[(String, String)]) -> Logged<treepie_tools::Output> {
        let offered: String = EXTENSIONS.iter().chain(FEATURES).map(|name| format!(",+{name}")).collect();
        let device =
            ["-U__IMAGE_SUPPORT__", "-Xclang", &format!("-cl-ext=-all{offered}")].map(OsString::from);
        let flags = [&device, self.flags].concat();
        let unit = Unit { name: SOURCE_NAME, text, flags: &flags };
        opencl_c::compile_object(unit, headers).map_err(|error| error.to_string())
    }

    pub fn linked(&self, object: &[u8]) -> Logged<Built> {
        let translated = opencl_c::translate_object(object).map_err(|error| error.to_string())?;
        let source = Source::detect("program.ll", &translated).map_err(|error| error.to_string())?;
        if source.language() == Language::SpirV {
            return self.spirv(&translated, &[]);
        }
        treepie::compile(&source, &self.options()).map(bare).map_err(|error| error.to_string())
    }

    pub fn spirv(&self, spirv: &[u8], constants: &[(String, Specialization)]) -> Logged<Built> {
        if self.settings.vendor_compiler {
            if !constants.is_empty() {
                return Err("the vendor's compiler cannot be given specialization constants".into());
            }
            return self.vendor(spirv, |target| vendor::intel_from_spirv(spirv, self.flags, target.name()));
        }
        let mut options = self.options();
        options.specializations = constants.to_vec();
        let source = Source::new(SOURCE_NAME, Language::SpirV, spirv);
        let program = treepie::compile(&source, &options).map_err(|error| error.to_string())?;
        Ok((Executable { program, declared: il::declarations(spirv) }, String::new()))
    }

    /// Loads what [`treepie::Program::binary`] gave, or a vendor's binary.
    pub fn binary(&self, binary: &[u8]) -> Logged<Built> {
        let target = self.settings.target;
        let language = if target == Target::Ir { Language::Ir } else { Language::Binary };
        let source = Source::new("program.bin", language, binary);
        let program = treepie::compile(&source, &self.options()).map_err(|error| error.to_string())?;
        if program.target() != target {
            return Err(format!("the binary is for {}, and the device is {target}", program.target()));
        }
        Ok(bare(program))
    }

    fn options(&self) -> treepie::Options {
        let mut options = treepie::Options::new(self.settings.target);
        options.validate = self.settings.validate;
        options.exact_division = self.flags.iter().any(|flag| flag == EXACT_DIVISION);
        options.flush_denormals = self.flags.iter().any(|flag| flag == FLUSH_DENORMALS);
        options.threads = 0;
        options.simd = self.settings.simd;
        options.max_registers = self.settings.register_limit;
        options
    }

    fn vendor(
        &self,
        input: &[u8],
        compile: impl FnOnce(Target) -> treepie_tools::Result<treepie_tools::Output>,
    ) -> Logged<Built> {
        let target = self.settings.target;
        let mut key = DefaultHasher::new();
        (input, self.flags).hash(&mut key);
        let name = format!("{target}-{:016x}.bin", key.finish());
        let cached = self.settings.vendor_cache.as_ref().map(|folder| folder.join(name));
        if let Some(Ok(built)) = cached.as_ref().and_then(|path| Some(self.binary(&fs::read(path).ok()?))) {
            return Ok(built);
        }
        let output = compile(target).map_err(|error| error.to_string())?;
        if let Some(path) = cached {
            fs::write(&path, &output.bytes).map_err(|error| format!("{}: {error}", path.display()))?;
        }
        Ok((self.binary(&output.bytes)?.0, output.log))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_split_as_a_shell_would() {
        let flags = parse_options("-D A=1 -I \"my headers\" -cl-opt-disable -DB").unwrap();
        assert_eq!(flags, ["-DA=1", "-Imy headers", "-DB"]);
    }

    #[test]
    fn a_character_keeps_its_quotes() {
        let flags = parse_options("-DA='a' -D B=',' -DC='1 + 2'").unwrap();
        assert_eq!(flags, ["-DA='a'", "-DB=','", "-DC=1 + 2"]);
    }

    #[test]
    fn only_opencl_options_reach_the_compiler() {
        assert_eq!(parse_options("-o out").unwrap_err(), "unknown build option -o");
        assert_eq!(parse_options("-D").unwrap_err(), "the build option -D needs a value");
    }
}
