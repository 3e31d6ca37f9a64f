//! Reads LLVM IR text, as clang and `opt` write it for `amdgcn`, `spir64` and `spirv64`, with no LLVM inside.
//! Internal to Treepie: use the `treepie` crate.
//!
//! The text is cut into tokens and [surveyed](survey) once, for where each definition is. Only what a kernel reaches
//! is then read, straight from the tokens into the IR.

mod cursor;
mod error;
mod flow;
mod lexer;
mod metadata;
mod reader;
mod survey;
mod types;

pub use error::Error;
use treepie_ir::Module;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name of the text, which is the source of instructions without debug locations.
    pub file: String,
    /// Ignore debug locations.
    pub own_lines: bool,
    /// Read only the kernel or function of this name.
    pub only: Option<String>,
    /// Keep each instruction as it is, without folding.
    pub verbatim: bool,
    /// OpenCL's `sqrt` of a float is correctly rounded.
    pub exact_division: bool,
    /// The target has plain functions, so an `amdgcn` module exports its public ones beside its kernels.
    pub has_functions: bool,
}

pub struct Reading {
    /// It has the text's kernels. If there is none, it exports the functions that other modules can see.
    pub module: Module,
    /// The kernels or functions that could not be read, by name.
    pub refused: Vec<(String, Error)>,
    /// The public functions beside the kernels that could not be read. The kernels are whole without them.
    pub left_out: Vec<(String, Error)>,
    /// Of all the kernels or functions, whether they were asked for or not.
    pub names: Vec<String>,
}

pub fn read(text: &str, options: &Options) -> Result<Reading, Error> {
    let tokens = lexer::tokens(text)?;
    let (survey, types) = survey::Survey::new(&tokens)?;
    Ok(reader::Reader::new(&tokens, &survey, types, options).read())
}
