//! `.ze_info`, which tells the runtime about each kernel, and our own section for what it cannot say.

use treepie_launch::limits;
use treepie_launch::{Parameter, ParameterKind};

use super::record::{parameter_from, parameter_record};
use super::yaml::{Parsed, Record, Value, needs_escape, text, word};
use super::{ExecutionEnv, Kernel, PayloadArgument, PayloadKind};
use crate::GRF_BYTES;

const VERSION: &str = "1.73";
/// That of OpenCL's widest type, `long16`.
const MAX_ALIGN: u32 = 128;

/// The runtime undoes no escapes in quoted text, so whatever would need one is spelled `%XX` for it.
pub fn runtime_name(name: &str) -> String {
    let mut out = String::with_capacity(name.len());
    for letter in name.chars() {
        if needs_escape(letter) || letter == '%' {
            out.extend(letter.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            out.push(letter);
        }
    }
    out
}

fn triple(numbers: Option<[u32; 3]>) -> Option<Value> {
    numbers.map(|numbers| Value::List(numbers.map(word).into()))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

fn name_value(name: &str) -> Value {
    if is_identifier(name) { word(name) } else { text(&runtime_name(name)) }
}

fn named(kernel: &Kernel) -> Record {
    Record::default().with("name", name_value(&kernel.signature.name))
}

fn kernel_record(kernel: &Kernel) -> Record {
    let signature = &kernel.signature;
    let attributes = Record::default()
        .with_some("intel_reqd_sub_group_size", signature.required_subgroup_size.map(word))
        .with_some("reqd_work_group_size", triple(signature.required_local_size));
    let env =
        kernel.env.to_record().with_some("required_work_group_size", triple(signature.required_local_size));
    let local_ids = (kernel.local_id_dimensions != 0).then(|| {
        let size = kernel.local_id_dimensions * GRF_BYTES;
        Record::default().with("arg_type", word("local_id")).with("offset", word(0)).with("size", word(size))
    });
    let buffer = |kind: &str, usage: &str, size: u32| {
        let record = Record::default().with("type", word(kind)).with("usage", word(usage));
        (size != 0).then(|| record.with("size", word(size)).with_nonzero("is_simt_thread", kind == "global"))
    };
    let buffers = [
        buffer("scratch", "single_space", kernel.scratch_size),
        buffer("global", "private_space", kernel.private_buffer_size),
    ];
    named(kernel)
        .with_some("user_attributes", (attributes != Record::default()).then_some(Value::Record(attributes)))
        .with("execution_env", Value::Record(env))
        .with_records(
            "payload_arguments",
            kernel.payload.iter().map(|it| it.to_record(&signature.parameters)),
        )
        .with_records("per_thread_payload_arguments", local_ids)
        .with_records("per_thread_memory_buffers", buffers.into_iter().flatten())
        .with_others(&kernel.other)
}

/// What `clGetKernelArgInfo` answers.
fn argument_info((index, parameter): (usize, &Parameter)) -> Record {
    let (space, is_const) = match parameter.kind {
        ParameterKind::Buffer { constant: true, .. } => ("__constant", true),
        ParameterKind::Buffer { read_only, .. } => ("__global", read_only),
        ParameterKind::Shared { .. } => ("__local", false),
        ParameterKind::Value { .. } | ParameterKind::BufferSize { .. } => ("__private", false),
    };
    Record::default()
        .with("index", word(index))
        .with_some("name", (!parameter.name.is_empty()).then(|| name_value(&parameter.name)))
        .with("address_qualifier", word(space))
        .with("access_qualifier", word("NONE"))
        .with("type_name", text(&format!("{};{}", runtime_name(&parameter.type_name), parameter.kind.size())))
        .with("type_qualifiers", word(if is_const { "const" } else { "NONE" }))
}

pub fn write_ze_info(kernels: &[Kernel]) -> String {
    // Here the runtime takes quotes to be part of a kernel's name, so a name that needs them is left out.
    let described =
        kernels.iter().filter(|it| !it.signature.parameters.is_empty() && is_identifier(&it.signature.name));
    let misc = described.map(|kernel| {
        named(kernel)
            .with_records("args_info", kernel.signature.parameters.iter().enumerate().map(argument_info))
    });
    Record::default()
        .with("version", text(VERSION))
        .with_records("kernels", kernels.iter().map(kernel_record))
        .with_records("kernels_misc_info", misc)
        .document()
}

/// The kernels, with neither code nor relocations.
pub fn read_ze_info(source: &str) -> Parsed<Vec<Kernel>> {
    let mut root = Value::parse(source)?.into_record()?;
    let version = root.text("version")?;
    if !version.is_empty() && !version.starts_with("1.") {
        return Err(format!("version {version} is not supported"));
    }
    let mut kernels = root.each("kernels", |mut record| {
        let name = record.need("name", Value::into_text)?;
        let mut kernel = read_kernel(record).map_err(|why| format!("{name}: {why}"))?;
        kernel.signature.name = name;
        Ok(kernel)
    })?;
    root.each("kernels_misc_info", |mut record| {
        let name = record.text("name")?;
        let Some(kernel) = kernels.iter_mut().find(|kernel| kernel.signature.name == name) else {
            return Ok(());
        };
        record.each("args_info", |info| read_argument_info(info, &mut kernel.signature.parameters)).map(drop)
    })?;
    Ok(kernels)
}

fn read_kernel(mut record: Record) -> Parsed<Kernel> {
    let mut kernel = Kernel::default();
    let mut attributes = record.take("user_attributes", Value::into_record)?.unwrap_or_default();
    kernel.signature.required_subgroup_size =
        attributes.take("intel_reqd_sub_group_size", Value::into_scalar)?;
    kernel.env = record.need("execution_env", |env| {
        let mut env = env.into_record()?;
        let local_size = env.take("required_work_group_size", Value::into_triple)?;
        kernel.signature.required_local_size = local_size.filter(|&size| size != [0; 3]);
        ExecutionEnv::from_record(env)
    })?;
    kernel.payload = record.each("payload_arguments", |argument| {
        let (argument, parameter) = PayloadArgument::from_record(argument)?;
        parameter.map_or(Ok(()), |(index, kind)| declare(&mut kernel.signature.parameters, index, kind))?;
        Ok(argument)
    })?;
    record.each("per_thread_payload_arguments", |mut argument| {
        let (arg_type, size) = (argument.text("arg_type")?, argument.scalar::<u32>("size")?);
        if arg_type != "local_id" || !size.is_multiple_of(GRF_BYTES) {
            return Err(format!("{arg_type} of {size} bytes is not supported"));
        }
        kernel.local_id_dimensions = size / GRF_BYTES;
        Ok(())
    })?;
    record.each("per_thread_memory_buffers", |mut buffer| {
        let size: u32 = buffer.scalar("size")?;
        match (buffer.text("type")?.as_str(), buffer.scalar::<u32>("slot")?) {
            ("scratch", 0) => kernel.scratch_size = size,
            ("global", _) if buffer.scalar("is_simt_thread")? => kernel.private_buffer_size = size,
            ("global", _) => kernel.private_buffer_size = size.div_ceil(kernel.env.simd_size.max(1)),
            (kind, slot) => return Err(format!("a buffer of type `{kind}` in slot {slot} is not supported")),
        }
        Ok(())
    })?;
    kernel.other = record.into_others();
    Ok(kernel)
}

/// The largest alignment that a value of `size` bytes can need.
fn value_of(size: u32) -> ParameterKind {
    ParameterKind::Value { size, align: 1 << (size | MAX_ALIGN).trailing_zeros() }
}

/// Notes what a payload argument says of parameter `index`.
pub fn declare(parameters: &mut Vec<Parameter>, index: u32, kind: ParameterKind) -> Parsed<()> {
    limits::PARAMETERS.check(u64::from(index) + 1)?;
    let unknown = Parameter {
        name: String::new(),
        type_name: String::new(),
        kind: ParameterKind::Value { size: 0, align: 1 },
    };
    parameters.resize(parameters.len().max(index as usize + 1), unknown);
    let known = &mut parameters[index as usize].kind;
    *known = match kind {
        ParameterKind::Value { size, .. } => value_of(size.max(known.size())),
        _ => kind,
    };
    Ok(())
}

fn read_argument_info(mut info: Record, parameters: &mut [Parameter]) -> Parsed<()> {
    let Some(parameter) = parameters.get_mut(info.scalar::<usize>("index")?) else { return Ok(()) };
    parameter.name = info.text("name")?;
    let spelled = info.text("type_name")?;
    let (type_name, declared_size) = spelled.rsplit_once(';').unwrap_or((&spelled, ""));
    parameter.type_name = type_name.to_owned();
    if let (ParameterKind::Value { size, .. }, Ok(declared)) = (parameter.kind, declared_size.parse::<u32>())
    {
        parameter.kind = value_of(size.max(declared));
    }
    Ok(())
}

/// Our own section: each kernel's true name and parameters, and the files of its line table.
pub fn write_signatures(kernels: &[Kernel]) -> String {
    let record = |kernel: &Kernel| {
        Record::default()
            .with("name", text(&kernel.signature.name))
            .with_records("parameters", kernel.signature.parameters.iter().map(parameter_record))
            .with("files", Value::List(kernel.lines.files.iter().map(|file| text(file)).collect()))
    };
    Record::default().with("version", word(1)).with_records("kernels", kernels.iter().map(record)).document()
}

pub fn read_signatures(source: &str, kernels: &mut [Kernel]) -> Parsed<()> {
    let mut kernels = kernels.iter_mut();
    let read = |mut record: Record| {
        let name = record.text("name")?;
        let kernel = kernels.next().filter(|kernel| kernel.signature.name == runtime_name(&name));
        let kernel = kernel.ok_or_else(|| format!("{name} is not the next kernel of .ze_info"))?;
        kernel.signature.name = name;
        kernel.signature.parameters = record.each("parameters", parameter_from)?;
        let files =
            record.take("files", |list| list.into_list()?.into_iter().map(Value::into_text).collect())?;
        kernel.lines.files = files.unwrap_or_default();
        Ok(())
    };
    Value::parse(source)?.into_record()?.each("kernels", read).map(drop)
}

impl Kernel {
    /// Fails where the metadata contradicts itself or the code, so that its users can index without checks.
    pub(crate) fn check_metadata(&self) -> Parsed<()> {
        let parameter = |index: u32| {
            let found = self.signature.parameters.get(index as usize);
            found.map(|it| it.kind).ok_or_else(|| format!("there is no parameter {index}"))
        };
        for argument in &self.payload {
            match argument.kind {
                PayloadKind::Parameter { index, source_offset } => {
                    let kind = parameter(index)?;
                    let is_value =
                        matches!(kind, ParameterKind::Value { .. } | ParameterKind::BufferSize { .. });
                    let limit = if is_value { kind.size() } else { 8 };
                    if source_offset.saturating_add(argument.size) > limit {
                        return Err(format!("the payload takes more bytes than parameter {index} has"));
                    }
                }
                PayloadKind::BufferAddress { index } | PayloadKind::BufferOffset { index } => {
                    parameter(index).map(drop)?
                }
                _ => {}
            }
        }
        for (index, it) in self.signature.parameters.iter().enumerate() {
            match it.kind {
                ParameterKind::BufferSize { of }
                    if !matches!(parameter(of)?, ParameterKind::Buffer { .. }) =>
                {
                    return Err(format!(
                        "parameter {index} is the size of parameter {of}, which is no buffer"
                    ));
                }
                ParameterKind::Value { align, .. } | ParameterKind::Shared { align }
                    if !align.is_power_of_two() =>
                {
                    return Err(format!("the alignment of parameter {index} is not a power of two"));
                }
                _ => {}
            }
        }
        if self.local_id_dimensions > 3 {
            return Err("local ids have at most three dimensions".into());
        }
        let entry = self.env.offset_to_skip_per_thread_data_load;
        if entry != 0 && entry as usize >= self.code.len() {
            return Err(format!("the second entry point, {entry:#x}, lies past the code"));
        }
        Ok(())
    }
}
