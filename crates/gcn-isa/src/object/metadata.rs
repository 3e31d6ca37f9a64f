//! The metadata that describes each kernel: MessagePack in a file, YAML in assembly.
//!
//! What a signature holds beyond AMD's keys goes under keys that start with `treepie.`.

use std::fmt::Write;

use rmpv::Value;
use treepie_launch::text::expand_tabs;
use treepie_launch::{Binding, Parameter, ParameterKind, Signature, limits};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::{CodeObject, DESCRIPTOR_SUFFIX, Descriptor, Hidden, HiddenArgument, Kernel, Setting};
use crate::WAVE;

/// The version of the metadata in a version 5 code object.
const VERSION: [u32; 2] = [1, 2];
/// The largest argument block that is accepted.
const MOST_ARGUMENT_BYTES: u32 = 1 << 24;
const TAB_WIDTHS: [usize; 4] = [1, 2, 4, 8];

type Entries = Vec<(&'static str, Value)>;

/// LLVM keeps the keys in order, so that the same metadata gives the same bytes.
fn map(mut entries: Entries) -> Value {
    entries.sort_by_key(|(key, _)| *key);
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn list<const N: usize>(numbers: [u32; N]) -> Value {
    numbers.into_iter().collect()
}

/// The alignment that a value's size and place suggest.
fn natural_align(offset: u32, size: u32) -> u32 {
    1 << (offset | size | 128).trailing_zeros()
}

fn describe_parameter(parameter: &Parameter, offset: u32) -> Value {
    let mut entries: Entries = vec![(".offset", offset.into()), (".size", parameter.kind.size().into())];
    let texts = [(".name", &parameter.name), (".type_name", &parameter.type_name)];
    entries.extend(
        texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key, text[..].into())),
    );
    let value_kind = match parameter.kind {
        ParameterKind::Value { size, align } => {
            entries.extend((align != natural_align(offset, size)).then(|| ("treepie.align", align.into())));
            "by_value"
        }
        ParameterKind::Buffer { constant, read_only, binding } => {
            entries.push((".address_space", if constant { "constant" } else { "global" }.into()));
            entries.extend(read_only.then(|| (".is_const", true.into())));
            entries.extend(binding.map(|at| ("treepie.binding", list([at.set, at.binding, at.element]))));
            "global_buffer"
        }
        ParameterKind::Shared { align } => {
            entries.extend([(".address_space", "local".into()), (".pointee_align", align.into())]);
            "dynamic_shared_pointer"
        }
        ParameterKind::BufferSize { of } => {
            entries.push(("treepie.size_of", of.into()));
            "by_value"
        }
    };
    entries.push((".value_kind", value_kind.into()));
    map(entries)
}

fn describe_hidden(argument: &HiddenArgument) -> Value {
    let name = match &argument.kind {
        Hidden::Other(name) => name.clone(),
        kind => {
            Hidden::known().find(|(_, known)| known.kind == *kind).map(|(name, _)| name).unwrap_or_default()
        }
    };
    map(vec![
        (".offset", argument.offset.into()),
        (".size", argument.size.into()),
        (".value_kind", name.into()),
    ])
}

fn describe_kernel(name: &str, kernel: &Kernel, with_lines: bool) -> Value {
    let (signature, descriptor) = (&kernel.signature, &kernel.descriptor);
    let explicit =
        signature.parameters.iter().zip(&kernel.offsets).map(|(p, &offset)| describe_parameter(p, offset));
    let align =
        signature.parameters.iter().map(|parameter| parameter.kind.align()).fold(Hidden::ALIGN, u32::max);
    let mut entries: Entries = vec![
        (".name", signature.name[..].into()),
        (".symbol", format!("{name}{DESCRIPTOR_SUFFIX}").into()),
        (".args", explicit.chain(kernel.hidden.iter().map(describe_hidden)).collect()),
        (".kernarg_segment_size", descriptor.get(Setting::ArgumentBytes).into()),
        (".kernarg_segment_align", align.into()),
        (".group_segment_fixed_size", descriptor.get(Setting::SharedBytes).into()),
        (".private_segment_fixed_size", descriptor.get(Setting::PrivateBytes).into()),
        (".uses_dynamic_stack", (descriptor.get(Setting::DynamicStack) != 0).into()),
        (".wavefront_size", WAVE.into()),
        (".max_flat_workgroup_size", kernel.max_group_items.into()),
        (".sgpr_count", kernel.scalar_registers.into()),
        (".vgpr_count", kernel.vector_registers.into()),
        (".sgpr_spill_count", kernel.scalar_spills.into()),
        (".vgpr_spill_count", kernel.vector_spills.into()),
    ];
    if with_lines && !kernel.lines.rows.is_empty() {
        let rows = kernel.lines.rows.iter().map(|row| list([row.offset, row.file, row.line]));
        entries.push(("treepie.files", kernel.lines.files.iter().map(String::as_str).collect()));
        entries.push(("treepie.lines", rows.collect()));
    }
    entries.extend(signature.required_local_size.map(|size| (".reqd_workgroup_size", list(size))));
    entries.extend(signature.required_subgroup_size.map(|size| ("treepie.subgroup_size", size.into())));
    map(entries)
}

pub(crate) fn describe(object: &CodeObject, with_lines: bool) -> Value {
    let kernels =
        object.kernels().map(|(function, kernel)| describe_kernel(&function.name, kernel, with_lines));
    map(vec![
        ("amdhsa.kernels", kernels.collect()),
        ("amdhsa.target", object.target().into()),
        ("amdhsa.version", list(VERSION)),
    ])
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn required(value: &Value, key: &str) -> Result<u32, String> {
    number(&value[key]).ok_or_else(|| format!("the metadata has no number `{key}`"))
}

fn triple(value: &Value) -> Option<[u32; 3]> {
    Some([number(&value[0])?, number(&value[1])?, number(&value[2])?])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn read_parameter(argument: &Value, offset: u32, size: u32) -> Result<Parameter, String> {
    let align = |key| number(&argument[key]).filter(|align| align.is_power_of_two());
    let kind = match (&text(&argument[".value_kind"])[..], number(&argument["treepie.size_of"])) {
        ("by_value", Some(of)) => ParameterKind::BufferSize { of },
        ("by_value", None) => ParameterKind::Value {
            size,
            align: align("treepie.align").unwrap_or(natural_align(offset, size)),
        },
        ("dynamic_shared_pointer", _) => {
            ParameterKind::Shared { align: align(".pointee_align").unwrap_or(1) }
        }
        ("global_buffer" | "image" | "sampler" | "pipe" | "queue", _) => ParameterKind::Buffer {
            constant: argument[".address_space"].as_str() == Some("constant"),
            read_only: argument[".is_const"].as_bool() == Some(true),
            binding: triple(&argument["treepie.binding"]).map(|[set, binding, element]| Binding {
                set,
                binding,
                element,
            }),
        },
        (other, _) => return Err(format!("an argument is of the unknown kind `{other}`")),
    };
    if kind.size() != size {
        return Err(format!("the argument at offset {offset} cannot have {size} bytes"));
    }
    Ok(Parameter { name: text(&argument[".name"]), type_name: text(&argument[".type_name"]), kind })
}

fn read_kernel(value: &Value) -> Result<Kernel, String> {
    let mut kernel = Kernel {
        signature: Signature {
            name: text(&value[".name"]),
            required_local_size: triple(&value[".reqd_workgroup_size"]),
            required_subgroup_size: number(&value["treepie.subgroup_size"]),
            ..Signature::default()
        },
        descriptor: Descriptor::default(),
        max_group_items: required(value, ".max_flat_workgroup_size")?,
        scalar_registers: required(value, ".sgpr_count")?,
        vector_registers: required(value, ".vgpr_count")?,
        scalar_spills: number(&value[".sgpr_spill_count"]).unwrap_or(0),
        vector_spills: number(&value[".vgpr_spill_count"]).unwrap_or(0),
        ..Kernel::default()
    };
    kernel.lines.files = items(&value["treepie.files"]).iter().map(text).collect();
    let rows = items(&value["treepie.lines"]).iter().filter_map(triple);
    rows.for_each(|[offset, file, line]| kernel.lines.note(offset, file, line));
    let block = required(value, ".kernarg_segment_size")?.min(MOST_ARGUMENT_BYTES);
    for argument in items(&value[".args"]) {
        let (offset, size) = (required(argument, ".offset")?, required(argument, ".size")?);
        if offset.saturating_add(size) > block {
            return Err(format!("the argument at offset {offset} lies outside the argument block"));
        }
        let name = text(&argument[".value_kind"]);
        if name.starts_with("hidden_") {
            let known = Hidden::known().find(|(known, _)| *known == name).map(|(_, known)| known.kind);
            kernel.hidden.push(HiddenArgument { kind: known.unwrap_or(Hidden::Other(name)), offset, size });
        } else {
            kernel.signature.parameters.push(read_parameter(argument, offset, size)?);
            kernel.offsets.push(offset);
        }
    }
    Ok(kernel)
}

/// Each kernel, still without its descriptor, and the name of that descriptor.
pub(crate) fn kernels(metadata: &Value) -> Result<Vec<(String, Kernel)>, String> {
    let read = |value: &Value| {
        let kernel =
            read_kernel(value).map_err(|why| format!("kernel `{}`: {why}", text(&value[".name"])))?;
        Ok((text(&value[".symbol"]), kernel))
    };
    items(&metadata["amdhsa.kernels"]).iter().map(read).collect()
}

/// YAML allows no tabs in its indentation, but editors put them there.
/// Every usual width that makes sense must mean the same.
pub(crate) fn kernels_in_yaml(source: &str) -> Result<Vec<(String, Kernel)>, String> {
    let read = |source: &str| kernels(&from_yaml(source)?);
    read(source).or_else(|why| {
        let mut readings = TAB_WIDTHS.into_iter().filter_map(|width| read(&expand_tabs(source, width)).ok());
        let first = readings.next().ok_or(why)?;
        match readings.all(|other| other == first) {
            true => Ok(first),
            false => Err("the metadata depends on the width of a tab; indent it with spaces".into()),
        }
    })
}

/// Reads one document, with no recursion. Aliases are refused, since they can make a small text a huge value.
fn from_yaml(source: &str) -> Result<Value, String> {
    let wrong = |why: &dyn ToString| format!("in the metadata: {}", why.to_string());
    let (mut parser, mut open) = (Parser::new_from_str(source), Vec::<Vec<Value>>::new());
    loop {
        let value = match parser.next_token().map_err(|error| wrong(&error))?.0 {
            Event::Scalar(text, TScalarStyle::Plain, _, None) => match Yaml::from_str(&text) {
                Yaml::Integer(number) => number.into(),
                Yaml::Boolean(truth) => truth.into(),
                _ => text.into(),
            },
            Event::Scalar(text, ..) => text.into(),
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                limits::YAML_DEPTH.check(open.len()).map_err(|why| wrong(&why))?;
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => {
                let mut items = open.pop().unwrap_or_default().into_iter();
                Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect())
            }
            Event::Alias(_) => return Err(wrong(&"an alias is not supported")),
            Event::StreamEnd => return Ok(Value::Nil),
            _ => continue,
        };
        match open.last_mut() {
            Some(items) => items.push(value),
            None => return Ok(value),
        }
    }
}

/// Appends `value` as YAML, whose later lines start with `indent` spaces.
pub(crate) fn to_yaml(value: &Value, indent: usize, out: &mut String) {
    let is_block = |value: &Value| items(value).first().is_some_and(Value::is_map);
    match value {
        Value::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                let pad = if index == 0 { 0 } else { indent };
                _ = write!(out, "{:pad$}{}:{}", "", text(key), if is_block(value) { '\n' } else { ' ' });
                to_yaml(value, indent + 2, out);
            }
        }
        Value::Array(items) if is_block(value) => {
            for item in items {
                _ = write!(out, "{:indent$}- ", "");
                to_yaml(item, indent + 2, out);
            }
        }
        // Without the tag, LLVM takes a name such as `y` or `n` for a boolean.
        Value::String(_) => _ = writeln!(out, "!str {}", quoted(&text(value))),
        _ => _ = writeln!(out, "{value}"),
    }
}

/// Only double quotes have escapes.
fn quoted(text: &str) -> String {
    let is_plain =
        |letter: char| !letter.is_control() && !"\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(letter);
    if text.chars().all(is_plain) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = |letter: char| match is_plain(letter) && !"\"\\".contains(letter) {
        true => letter.to_string(),
        false => format!("\\u{:04x}", u32::from(letter)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)))
}
