//! An input, and how its language is told.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use treepie_ir::Module;
use treepie_launch::limits;
use treepie_launch::text::{check_encoding, decode};

use crate::{Error, Result};

/// What a [`Source`] is written in.
///
/// ```
/// assert_eq!("comp".parse(), Ok(treepie::Language::Glsl));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// A SPIR-V module for OpenCL or Vulkan, in either byte order.
    SpirV,
    /// SPIR-V assembly.
    SpirVAssembly,
    /// WGSL compute shaders.
    Wgsl,
    /// OpenCL C.
    OpenClC,
    /// A GLSL compute shader.
    Glsl,
    /// LLVM IR as text.
    LlvmIr,
    /// Treepie's IR as text.
    Ir,
    /// Machine assembly, as [`Program::disassemble`](crate::Program::disassemble) writes it.
    Assembly,
    /// A zebin or an AMD code object, from any compiler.
    Binary,
}

struct Row {
    language: Language,
    /// The first is also the language's name.
    extensions: &'static [&'static str],
    /// A file starts with one of these if and only if it is in the language.
    magic: &'static [&'static [u8]],
    /// Words that suggest the language, for text with no known extension.
    hints: &'static [&'static str],
}

const fn text(
    language: Language,
    extensions: &'static [&'static str],
    hints: &'static [&'static str],
) -> Row {
    Row { language, extensions, magic: &[], hints }
}

const ROWS: &[Row] = &[
    Row { magic: &[b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"], ..text(Language::SpirV, &["spv"], &[]) },
    Row { magic: &[b"\x7fELF"], ..text(Language::Binary, &["bin", "zebin", "hsaco", "co"], &[]) },
    text(Language::SpirVAssembly, &["spvasm"], &["OpMemoryModel"]),
    text(Language::Wgsl, &["wgsl"], &["@compute", "@vertex", "@fragment"]),
    text(Language::OpenClC, &["cl"], &["__kernel", "\nkernel void", " kernel void", "kernel __attribute__"]),
    text(Language::Glsl, &["glsl", "comp"], &["#version"]),
    text(Language::LlvmIr, &["ll"], &["\ndefine ", "target triple"]),
    text(Language::Ir, &["tir"], &["\nkernel @"]),
    text(Language::Assembly, &["asm", "s"], &["\n.device ", ".amdgcn_target"]),
];

/// Bare, and in its wrapper.
const LLVM_BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const GRAPHICS_EXTENSIONS: [&str; 7] = ["vert", "frag", "geom", "tesc", "tese", "mesh", "task"];

/// A program to compile: its name for messages, its language and its bytes.
///
/// Text is UTF-8, or UTF-16 after a byte-order mark.
///
/// ```
/// use treepie::{Language, Source};
///
/// let source = Source::new("idle.tir", Language::Ir, "kernel @idle() {}");
/// assert_eq!((source.name(), source.bytes().len()), ("idle.tir", 17));
/// ```
#[derive(Clone)]
pub struct Source<'a> {
    pub(crate) name: String,
    pub(crate) language: Language,
    content: Content<'a>,
}

#[derive(Clone)]
enum Content<'a> {
    Bytes(Cow<'a, [u8]>),
    /// What an [`ir::Builder`](crate::ir::Builder) made, and its text once somebody has asked for that.
    Built(Arc<Module>, OnceLock<String>),
}

impl<'a> Source<'a> {
    /// A source in a known language.
    pub fn new(name: impl Into<String>, language: Language, bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name: name.into(), language, content: Content::Bytes(bytes.as_ref().into()) }
    }

    /// `module` is valid.
    pub(crate) fn built(name: String, module: Module) -> Self {
        Self { name, language: Language::Ir, content: Content::Built(Arc::new(module), OnceLock::new()) }
    }

    pub(crate) fn module(&self) -> Option<&Module> {
        if let Content::Built(module, _) = &self.content { Some(module) } else { None }
    }

    /// Refuses what no reader should be given, also where the caller has named the language.
    pub(crate) fn check(&self) -> Result<()> {
        let Content::Bytes(bytes) = &self.content else { return Ok(()) };
        limits::SOURCE_BYTES.check(bytes.len()).and_then(|()| refuse_foreign(bytes)).map_err(Error::input)
    }

    /// A source whose language is told by its first bytes, else by the extension of `name`, else by
    /// its words.
    ///
    /// ```
    /// let source = treepie::Source::detect("-", b"@compute @workgroup_size(1) fn main() {}")?;
    /// assert_eq!(source.language(), treepie::Language::Wgsl);
    /// # Ok::<(), treepie::Error>(())
    /// ```
    pub fn detect(name: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let (name, bytes) = (name.into(), bytes.into());
        let language = detect(&name, &bytes).map_err(|why| Error::input(why).in_file(&name))?;
        Ok(Self { name, language, content: Content::Bytes(bytes) })
    }

    /// Reads a file, and tells its language as [`Source::detect`] does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let bytes = limits::SOURCE_BYTES
            .read_file(path.as_ref())
            .map_err(|error| Error::input(error).in_file(&name))?;
        Self::detect(name, bytes)
    }

    /// What messages call this source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is written in.
    pub fn language(&self) -> Language {
        self.language
    }

    /// Its bytes, as they were given. Those of a built kernel are its text in the IR.
    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Bytes(bytes) => bytes,
            Content::Built(module, text) => text.get_or_init(|| module.to_string()).as_bytes(),
        }
    }

    /// Its bytes as text.
    pub fn text(&self) -> Cow<'_, str> {
        decode(self.bytes())
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("name", &self.name)
            .field("language", &self.language)
            .finish_non_exhaustive()
    }
}

fn refuse_foreign(bytes: &[u8]) -> std::result::Result<(), String> {
    if LLVM_BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        return Err("this is LLVM bitcode; make text of it with llvm-dis".into());
    }
    check_encoding(bytes)
}

fn detect(name: &str, bytes: &[u8]) -> std::result::Result<Language, String> {
    let starts_with_any = |magic: &[&[u8]]| magic.iter().any(|magic| bytes.starts_with(magic));
    if let Some(row) = ROWS.iter().find(|row| starts_with_any(row.magic)) {
        return Ok(row.language);
    }
    refuse_foreign(bytes)?;
    if bytes.is_empty() {
        return Err("the file is empty".into());
    }
    let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if GRAPHICS_EXTENSIONS.contains(&&*extension) {
        return Err(format!("a .{extension} file is a graphics shader; only compute shaders are supported"));
    }
    let named = ROWS.iter().find(|row| row.extensions.contains(&&*extension));
    if let Some(row) = named.filter(|row| row.magic.is_empty()) {
        return Ok(row.language);
    }
    let text = format!("\n{}", decode(bytes)).replace('\t', " ");
    let hinted: Vec<_> = ROWS.iter().filter(|row| row.hints.iter().any(|hint| text.contains(hint))).collect();
    let extensions = |rows: &[&Row]| rows.iter().map(|row| row.extensions[0]).collect::<Vec<_>>().join(", ");
    match (&hinted[..], named) {
        ([only], _) => Ok(only.language),
        (_, Some(_)) => Err("it starts like neither SPIR-V nor a GPU binary".into()),
        ([], _) => Err(format!(
            "cannot tell its language; name it, or use one of the extensions {}",
            extensions(&Vec::from_iter(ROWS))
        )),
        (several, _) => Err(format!(
            "it could be any of {}; name its language, or use that extension",
            extensions(several)
        )),
    }
}

/// The language's usual file extension, such as `wgsl`.
impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ROWS.iter().filter(|row| row.language == *self).try_for_each(|row| f.pad(row.extensions[0]))
    }
}

/// From a file extension, such as `wgsl`.
impl FromStr for Language {
    type Err = Error;

    fn from_str(extension: &str) -> Result<Self> {
        ROWS.iter().find(|row| row.extensions.contains(&extension)).map(|row| row.language).ok_or_else(|| {
            let names: Vec<_> = ROWS.iter().map(|row| row.extensions[0]).collect();
            Error::request(format!("unknown language `{extension}`; there are {}", names.join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_outranks_the_extension_and_the_extension_outranks_words() {
        assert_eq!(detect("k.cl", b"\x07\x23\x02\x03"), Ok(Language::SpirV));
        assert_eq!(detect("K.CL", b"// @compute"), Ok(Language::OpenClC));
        assert_eq!(detect("-", b"define spir_kernel void @k()"), Ok(Language::LlvmIr));
        assert_eq!(detect("-", b"kernel void k() {}"), Ok(Language::OpenClC));
        assert_eq!(detect("k", b"#version 450"), Ok(Language::Glsl));
        assert_eq!(detect("k.spv", b"OpMemoryModel Logical GLSL450"), Ok(Language::SpirVAssembly));
    }

    #[test]
    fn words_are_found_in_utf16() {
        let bytes: Vec<u8> = "\u{feff}@compute".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(detect("-", &bytes), Ok(Language::Wgsl));
    }

    #[test]
    fn what_cannot_be_told_is_explained() {
        let refusal = |name, bytes| detect(name, bytes).unwrap_err();
        assert!(refusal("k", b"#version @compute").starts_with("it could be any of wgsl, glsl;"));
        assert!(refusal("k.ll", b"BC\xc0\xde").contains("llvm-dis"));
        assert!(refusal("k.frag", b"#version 450").contains("graphics shader"));
    }
}
