//! LLVM IR as text.

use treepie_llvm::Reading;

use super::Read;
use crate::{Error, Options, Result, Source, Target};

pub fn read(source: &Source, options: &Options) -> Result<Read> {
    let reader = treepie_llvm::Options {
        file: source.name.clone(),
        only: options.kernel.clone(),
        verbatim: options.target == Target::Ir && !options.optimize,
        own_lines: options.own_lines,
        exact_division: options.exact_division,
        has_functions: options.target == Target::Gfx900,
    };
    let explain = |error: treepie_llvm::Error| {
        Error::input(error.message).at(&source.name, Some(error.line), Some(error.column))
    };
    let Reading { module, refused, left_out, names } =
        treepie_llvm::read(&source.text(), &reader).map_err(explain)?;
    if let Some(name) = options.kernel.as_ref().filter(|name| !names.contains(name)) {
        return Err(crate::program::no_such_kernel(name, names.iter().map(String::as_str)));
    }
    let refused = refused.into_iter().map(|(name, error)| explain(error).in_kernel(&name)).collect();
    let warn = |(name, error)| format!("warning: `{name}` is not exported: {}\n", explain(error));
    let warnings = left_out.into_iter().map(warn).collect();
    Ok(Read { module, refused, warnings, ..Read::default() })
}
