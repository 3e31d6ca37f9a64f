//! SPIR-V, which the other shading languages also pass through.

use treepie_spirv::{Reading, Report, Specialisation};

use super::Read;
use crate::{Error, Options, Result, Specialization, Target};

/// Reads a module, binary or assembly.
pub fn read(name: &str, bytes: &[u8], options: &Options) -> Result<Read> {
    let reader = treepie_spirv::Options {
        kernel: options.kernel.clone(),
        specialisation: options.specializations.iter().map(constant).collect::<Result<_>>()?,
        robust: options.robust,
        clamp_indices: options.clamp_indices,
        verbatim: options.target == Target::Ir && !options.optimize,
        subgroup_size: options.subgroup_size(),
        descriptor_counts: options.descriptor_counts.clone(),
        own_lines: options.own_lines.then(|| name.into()),
        exact_division: options.exact_division,
        matrix_unit: options.target != Target::Gfx900,
    };
    let explain = |error| explain(name, &error);
    let Reading { module, refused } = treepie_spirv::read_each(bytes, &reader).map_err(explain)?;
    Ok(Read { module, refused: refused.into_iter().map(explain).collect(), ..Read::default() })
}

fn constant((id, value): &(String, Specialization)) -> Result<(u32, Specialisation)> {
    let not_a_number = |_| Error::request(format!("a specialization constant's id is a number, not `{id}`"));
    let value = match value {
        Specialization::Text(text) => Specialisation::Text(text.clone()),
        Specialization::Bits(bits) => Specialisation::Bits(*bits),
    };
    Ok((id.parse().map_err(not_a_number)?, value))
}

/// Leads with the line of the file that the user gave: its assembly, or what it was compiled from.
fn explain(name: &str, error: &treepie_spirv::Error) -> Error {
    let Report { message, kernel, instruction, line, column, source, .. } = error.report();
    let own_line = source.as_ref().filter(|(file, _)| file == name).map(|&(_, line)| line);
    let Some(line) = line.or(own_line) else {
        return Error::input(error).in_file(name);
    };
    let construct = instruction.as_ref().map_or(String::new(), |instruction| format!("{instruction}: "));
    let error = Error::input(format!("{construct}{message}"));
    kernel.iter().fold(error, |error, kernel| error.in_kernel(kernel)).at(name, Some(line), *column)
}
