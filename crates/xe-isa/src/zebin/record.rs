//! The parts of a kernel's metadata as YAML records, which both the container and the assembly hold.

use treepie_launch::{Binding, Parameter, ParameterKind};

use super::yaml::{Parsed, Record, Value, text, word};
use super::{ExecutionEnv, PayloadArgument, PayloadKind};

/// Lists the fields of [`ExecutionEnv`] once, for both directions.
macro_rules! execution_env {
    ($($field:ident),*) => {
        impl ExecutionEnv {
            pub(crate) fn to_record(&self) -> Record {
                Record::default()$(.with_nonzero(stringify!($field), self.$field))*.with_others(&self.other)
            }

            pub(crate) fn from_record(mut record: Record) -> Parsed<Self> {
                Ok(Self { $($field: record.scalar(stringify!($field))?,)* other: record.into_others() })
            }
        }
    };
}

execution_env!(
    grf_count,
    simd_size,
    inline_data_payload_size,
    offset_to_skip_per_thread_data_load,
    barrier_count,
    slm_size,
    slm_alloc_mode,
    spill_size,
    private_size,
    has_dpas,
    has_global_atomics,
    has_stack_calls,
    disable_mid_thread_preemption
);

/// The payload arguments that are nothing but their `arg_type`.
const IMPLICIT: [(&str, PayloadKind); 10] = [
    ("global_id_offset", PayloadKind::GlobalIdOffset),
    ("local_size", PayloadKind::LocalSize),
    ("enqueued_local_size", PayloadKind::EnqueuedLocalSize),
    ("group_count", PayloadKind::GroupCount),
    ("global_size", PayloadKind::GlobalSize),
    ("work_dimensions", PayloadKind::WorkDimensions),
    ("const_base", PayloadKind::ConstBase),
    ("global_base", PayloadKind::GlobalBase),
    ("private_base_stateless", PayloadKind::PrivateBase),
    ("printf_buffer", PayloadKind::PrintfBuffer),
];

/// The runtime keeps offsets into the argument block in 16 bits.
const MAX_PAYLOAD_BYTES: u32 = 1 << 16;

impl PayloadArgument {
    pub(crate) fn to_record(&self, parameters: &[Parameter]) -> Record {
        let placed = |record: Record| record.with("offset", word(self.offset)).with("size", word(self.size));
        let start = |arg_type: &str| placed(Record::default().with("arg_type", word(arg_type)));
        let indexed = |arg_type, index: u32| start(arg_type).with("arg_index", word(index));
        let pointer = |index, mode: &str, space: &str, read_only| {
            let access = if read_only { "readonly" } else { "readwrite" };
            let record = indexed("arg_bypointer", index).with("addrmode", word(mode));
            record.with("addrspace", word(space)).with("access_type", word(access))
        };
        match self.kind {
            PayloadKind::Parameter { index, source_offset } => {
                match parameters.get(index as usize).map(|it| it.kind) {
                    Some(ParameterKind::Buffer { constant, read_only, .. }) => {
                        pointer(index, "stateless", if constant { "constant" } else { "global" }, read_only)
                    }
                    Some(ParameterKind::Shared { align }) => {
                        pointer(index, "slm", "local", false).with("slm_alignment", word(align))
                    }
                    kind => {
                        let is_piece =
                            source_offset != 0 || kind.is_some_and(|kind| kind.size() != self.size);
                        indexed("arg_byvalue", index)
                            .with_some("source_offset", is_piece.then(|| word(source_offset)))
                    }
                }
            }
            PayloadKind::BufferAddress { index } => indexed("buffer_address", index),
            PayloadKind::BufferOffset { index } => indexed("buffer_offset", index),
            PayloadKind::Other(ref keys) => {
                let (arg_type, rest) = keys.split_at(keys.len().min(1));
                placed(Record::default().with_others(arg_type)).with_others(rest)
            }
            _ => {
                start(IMPLICIT.iter().find(|(_, kind)| *kind == self.kind).expect("the rest are implicit").0)
            }
        }
    }

    /// The argument, and what the record says of the parameter that it passes, if it passes one.
    pub(crate) fn from_record(mut record: Record) -> Parsed<(Self, Option<(u32, ParameterKind)>)> {
        let arg_type = record.need("arg_type", Value::into_text)?;
        let (offset, size): (u32, u32) = (record.scalar("offset")?, record.scalar("size")?);
        if offset.saturating_add(size) > MAX_PAYLOAD_BYTES {
            return Err(format!("{arg_type} of {size} bytes at {offset} lies outside any argument block"));
        }
        let other = || {
            PayloadKind::Other(
                [vec![("arg_type".into(), text_or_word(&arg_type))], record.clone().into_others()].concat(),
            )
        };
        let mut fields = record.clone();
        let mut index = || fields.need("arg_index", Value::into_scalar::<u32>);
        let (kind, parameter) = match arg_type.as_str() {
            "arg_byvalue" => {
                let index = index()?;
                // The runtime's own default is -1.
                let source_offset = fields.scalar::<i32>("source_offset")?.max(0) as u32;
                let kind = ParameterKind::Value { size: source_offset + size, align: 1 };
                (PayloadKind::Parameter { index, source_offset }, Some((index, kind)))
            }
            "arg_bypointer" => {
                let index = index()?;
                let (mode, space) = (fields.text("addrmode")?, fields.text("addrspace")?);
                let kind = match space.as_str() {
                    "local" => ParameterKind::Shared {
                        align: fields.take("slm_alignment", Value::into_scalar)?.unwrap_or(16),
                    },
                    "image" | "sampler" => ParameterKind::Value { size: 8, align: 8 },
                    _ => {
                        let read_only = fields.text("access_type")? == "readonly";
                        ParameterKind::Buffer { constant: space == "constant", read_only, binding: None }
                    }
                };
                let is_address = mode == "stateless" || mode == "slm";
                (
                    if is_address { PayloadKind::Parameter { index, source_offset: 0 } } else { other() },
                    Some((index, kind)),
                )
            }
            "buffer_address" => (PayloadKind::BufferAddress { index: index()? }, None),
            "buffer_offset" => (PayloadKind::BufferOffset { index: index()? }, None),
            _ => (
                IMPLICIT
                    .iter()
                    .find(|(name, _)| *name == arg_type)
                    .map_or_else(other, |(_, kind)| kind.clone()),
                None,
            ),
        };
        Ok((Self { kind, offset, size }, parameter))
    }
}

fn text_or_word(value: &str) -> String {
    let is_keyword =
        !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_keyword { value.to_owned() } else { text(value).flow() }
}

pub fn parameter_record(parameter: &Parameter) -> Record {
    let nonempty = |value: &str| (!value.is_empty()).then(|| text(value));
    let record = Record::default().with_some("name", nonempty(&parameter.name));
    let kind = |kind: &str| record.with_some("type", nonempty(&parameter.type_name)).with("kind", word(kind));
    match parameter.kind {
        ParameterKind::Value { size, align } => {
            kind("value").with("size", word(size)).with("align", word(align))
        }
        ParameterKind::Buffer { constant, read_only, binding } => {
            let binding = binding.map(|it| Value::List([it.set, it.binding, it.element].map(word).into()));
            let record =
                kind("buffer").with_nonzero("constant", constant).with_nonzero("read_only", read_only);
            record.with_some("binding", binding)
        }
        ParameterKind::Shared { align } => kind("shared").with("align", word(align)),
        ParameterKind::BufferSize { of } => kind("buffer_size").with("of", word(of)),
    }
}

pub fn parameter_from(mut record: Record) -> Parsed<Parameter> {
    let (name, type_name) = (record.text("name")?, record.text("type")?);
    let kind = match record.need("kind", Value::into_text)?.as_str() {
        "value" => ParameterKind::Value {
            size: record.need("size", Value::into_scalar)?,
            align: record.need("align", Value::into_scalar)?,
        },
        "buffer" => ParameterKind::Buffer {
            constant: record.scalar("constant")?,
            read_only: record.scalar("read_only")?,
            binding: record.take("binding", Value::into_triple)?.map(|[set, binding, element]| Binding {
                set,
                binding,
                element,
            }),
        },
        "shared" => ParameterKind::Shared { align: record.need("align", Value::into_scalar)? },
        "buffer_size" => ParameterKind::BufferSize { of: record.need("of", Value::into_scalar)? },
        other => return Err(format!("`{other}` is not value, buffer, shared or buffer_size")),
    };
    record.finish()?;
    Ok(Parameter { name, type_name, kind })
}
