//! WGSL, which naga turns into SPIR-V.

mod depth;
mod lines;
mod pointers;

use std::borrow::Cow;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::compact::{KeepUnused, compact};
use naga::front::wgsl::ParseError;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Module, ShaderStage, SourceLocation, Span};

use self::depth::Depth;
use super::{Read, spirv};
use crate::program::no_such_kernel;
use crate::{Error, Options, Result, Source, Specialization};

/// The first version with subgroup operations and storage buffers built in.
const SPIRV_VERSION: (u8, u8) = (1, 3);

/// Extensions whose features we have though naga refuses their names, each with a name that it takes instead.
const STAND_INS: [(&str, &str); 4] = [
    ("subgroups", "f16"),
    ("subgroup_id", "pointer_composite_access"),
    ("subgroup_uniformity", "pointer_composite_access"),
    ("unrestricted_pointer_parameters", "pointer_composite_access"),
];
/// Built-in functions that naga lacks.
const FUNCTIONS: [(&str, &str); 1] =
    [("subgroupElect", "() -> bool { return subgroupExclusiveAdd(1u) == 0u; }")];

pub fn read(source: &Source, options: &Options) -> Result<Read> {
    let (name, text) = (&source.name, source.text());
    let depth = Depth::of(&text).map_err(|(why, span)| placed(name, why, Some(span.location(&text))))?;
    let words = depth.with_stack(|| translate(name, text, &depth, options))?;
    let options = Options { robust: true, specializations: Vec::new(), ..options.clone() };
    spirv::read(name, bytemuck::cast_slice(&words), &options)
}

fn placed(name: &str, message: String, location: Option<SourceLocation>) -> Error {
    let (line, column) = location.map(|location| (location.line_number, location.line_position)).unzip();
    Error::input(message).at(name, line, column)
}

fn translate(name: &str, mut text: Cow<str>, depth: &Depth, options: &Options) -> Result<Vec<u32>> {
    let parsed = parse(&mut text);
    let text = &*text;
    let mut module = parsed.map_err(|error| {
        let notes: String = error.notes().map(|note| format!("\n  note: {note}")).collect();
        if notes.contains("recursion limit") {
            // naga calls this an internal error, and gives no place.
            let innermost = depth.innermost.0;
            let place = text.get(innermost.to_range().unwrap_or_default()).map(|_| innermost.location(text));
            return placed(
                name,
                "this passes naga's limit of 200 levels of brackets and blocks".into(),
                place,
            );
        }
        placed(name, format!("{}{notes}", error.message()), error.location(text))
    })?;
    let is_alone = module.entry_points.len() == 1;
    keep_chosen_entry_points(&mut module, options)?;
    if is_alone {
        keep_buffers(&mut module);
    }
    let validate = |module: &Module| {
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).map_err(|error| {
            // The innermost span is the last.
            let span = error.spans().filter(|(span, _)| span.is_defined()).last();
            placed(name, with_causes(error.as_inner()), span.map(|(span, _)| span.location(text)))
        })
    };
    pointers::bind_variables(&mut module)
        .map_err(|(why, span)| placed(name, why, Some(span.location(text))))?;
    let mut info = validate(&module)?;
    if pointers::copy_parts(&mut module, &info) {
        info = validate(&module)?;
    }
    let mut constants = overrides(&module, options)?;
    // One shader of several takes only the buffers that it uses, even if it was chosen by name.
    if !is_alone && module.entry_points.len() == 1 {
        let declared = override_keys(&module);
        compact(&mut module, KeepUnused::No);
        let used = override_keys(&module);
        constants.retain(|key, _| used.contains(key) || !declared.contains(key));
        info = validate(&module)?;
    }
    write(module, info, &constants, name, text)
}

/// Each time that naga stops at a name of the tables above, mends the text and tries again. No line moves.
fn parse(text: &mut Cow<str>) -> std::result::Result<Module, ParseError> {
    loop {
        let error = match naga::front::wgsl::parse_str(text) {
            Ok(module) => return Ok(module),
            Err(error) => error,
        };
        let place = error.labels().next().and_then(|(span, _)| span.to_range()).unwrap_or_default();
        let find = |table: &[(&'static str, &'static str)]| {
            table.iter().copied().find(|&(name, _)| text.get(place.clone()) == Some(name))
        };
        let definition = find(&FUNCTIONS).map(|(name, rest)| format!("\nfn {name}{rest}"));
        match (find(&STAND_INS), definition) {
            (Some((_, other)), _) if error.message().contains("extension") => {
                text.to_mut().replace_range(place, other)
            }
            (_, Some(definition)) if !text.contains(&definition) => text.to_mut().push_str(&definition),
            _ => return Err(error),
        }
    }
}

/// A lone shader takes every buffer that it declares, but with overrides naga drops those that nothing names.
fn keep_buffers(module: &mut Module) {
    let function = &mut module.entry_points[0].function;
    for (handle, variable) in module.global_variables.iter() {
        if matches!(
            variable.space,
            AddressSpace::Storage { .. } | AddressSpace::Uniform | AddressSpace::Immediate
        ) {
            let expression = function.expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
            function.named_expressions.insert(expression, String::new());
        }
    }
}

fn override_keys(module: &Module) -> Vec<String> {
    let key = |declared: &naga::Override| declared.id.map(|id| id.to_string()).or(declared.name.clone());
    module.overrides.iter().filter_map(|(_, declared)| key(declared)).collect()
}

/// A file may hold graphics stages beside its compute shaders.
fn keep_chosen_entry_points(module: &mut Module, options: &Options) -> Result<()> {
    let other_stage = module.entry_points.first().map(|entry| entry.stage);
    module.entry_points.retain(|entry| entry.stage == ShaderStage::Compute);
    if module.entry_points.is_empty() {
        let found = other_stage.map(|stage| format!("; graphics shaders ({stage:?}) are not supported"));
        return Err(Error::input(format!("there is no @compute function{}", found.unwrap_or_default())));
    }
    if let Some(name) = &options.kernel {
        if module.entry_points.iter().all(|entry| entry.name != *name) {
            return Err(no_such_kernel(name, module.entry_points.iter().map(|entry| &*entry.name)));
        }
        module.entry_points.retain(|entry| entry.name == *name);
    }
    Ok(())
}

/// naga knows an override by its id if it has one, else by its name. Users may give either.
fn overrides(module: &Module, options: &Options) -> Result<PipelineConstants> {
    let mut constants = PipelineConstants::default();
    for (key, value) in &options.specializations {
        let number = match value {
            Specialization::Text(text) => text.parse::<bool>().map(f64::from).or(text.parse()).ok(),
            Specialization::Bits(_) => None,
        };
        let number = number.ok_or_else(|| {
            Error::request(format!("override `{key}` needs a decimal number, true or false"))
        })?;
        let named = module.overrides.iter().find(|(_, declared)| declared.name.as_ref() == Some(key));
        let id = named.and_then(|(_, declared)| declared.id);
        constants.insert(id.map_or(key.clone(), |id| id.to_string()), number);
    }
    Ok(constants)
}

fn write(
    mut module: Module,
    mut info: ModuleInfo,
    constants: &PipelineConstants,
    name: &str,
    text: &str,
) -> Result<Vec<u32>> {
    let processed = process_overrides(&module, &info, None, constants);
    let (new_module, new_info) = processed.map_err(|error| Error::input(with_causes(&error)))?;
    if let Cow::Owned(new_module) = new_module {
        (info, module) = (new_info.into_owned(), new_module);
    }
    let options = spv::Options {
        lang_version: SPIRV_VERSION,
        flags: spv::WriterFlags::DEBUG,
        // A counter in every loop would only guard against drivers that assume that loops end.
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    lines::write(&mut module, &info, options, name, text).map_err(|error| Error::input(with_causes(&error)))
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |error| error.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
