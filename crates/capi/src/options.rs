//! The option strings of `treepie_compile`.

use treepie::{Language, Options, Specialization};

use crate::{Failure, Result};

#[derive(Default)]
pub struct Request {
    pub options: Options,
    pub language: Option<Language>,
}

impl Request {
    pub fn set(&mut self, option: &str) -> Result {
        let wrong = || Failure::request(format!("the option `{option}` is unknown or malformed"));
        let options = &mut self.options;
        match option.split_once('=').unwrap_or((option, "")) {
            ("robust", "") => options.robust = true,
            ("validate", "") => options.validate = true,
            ("exact-division", "") => options.exact_division = true,
            (_, "") => return Err(wrong()),
            ("target", name) => options.target = name.parse()?,
            ("language", name) => self.language = Some(name.parse()?),
            ("kernel", name) => options.kernel = Some(name.into()),
            ("simd", lanes) => options.simd = Some(lanes.parse().map_err(|_| wrong())?),
            ("max-registers", count) => options.max_registers = Some(count.parse().map_err(|_| wrong())?),
            ("jobs", count) => options.threads = count.parse().map_err(|_| wrong())?,
            ("define", definition) => options.defines.push(definition.into()),
            ("include", folder) => options.include_dirs.push(folder.into()),
            ("cl-std", version) => options.opencl_standard = Some(version.into()),
            ("spec", assignment) => {
                let (id, value) = assignment.split_once('=').ok_or_else(wrong)?;
                options.specializations.push((id.into(), Specialization::Text(value.into())));
            }
            _ => return Err(wrong()),
        }
        Ok(())
    }
}
