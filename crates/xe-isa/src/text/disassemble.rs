//! Prints code, and whole zebins with their metadata as directives.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::comment::comment;
use super::print::{columns, label};
use crate::zebin::record::parameter_record;
use crate::zebin::yaml::{Record, Value, text, word};
use crate::zebin::{Data, Relocation, Section};
use crate::{Error, Inst, Kernel, Zebin, decode_all, emit};

/// Starts the comment that holds the bits which the text cannot show, as a difference from the usual bytes.
pub const HIDDEN_BITS: &str = "// hidden bits:";
/// Where an instruction's 32-bit immediate starts: the usual aim of a relocation.
pub const IMMEDIATE_BYTE: u64 = 12;
const BYTES_PER_LINE: usize = 32;

/// The directives that belong at each offset of a section.
type Marks = BTreeMap<u64, Vec<String>>;

/// Prints bare code as `iga64 -d` does, less the padding at its end.
pub fn disassemble_code(code: &[u8]) -> Result<String, Error> {
    let mut out = String::new();
    listing(&mut out, code, &decode_all(code)?, Marks::new())?;
    Ok(out)
}

/// Text that [`crate::assemble`] turns back into the zebin.
pub fn disassemble(zebin: &Zebin) -> Result<String, Error> {
    let mut out = directive("device", word(zebin.device.name));
    for (index, kernel) in zebin.kernels.iter().enumerate() {
        let marks = symbol_marks(zebin, Section::Code(index));
        print_kernel(&mut out, kernel, marks).map_err(|error| error.in_kernel(&kernel.signature.name))?;
    }
    for data in &zebin.data {
        print_data(&mut out, data, symbol_marks(zebin, Section::Data(data.kind)));
    }
    Ok(out)
}

impl Inst {
    /// Its line in a listing, where a branch's targets are labels.
    pub fn listed_at(&self, offset: u32) -> String {
        let mut line = columns(self, Some(offset));
        line.extend(comment(self).map(|comment| format!(" // {comment}")));
        line
    }
}

fn directive(name: &str, value: Value) -> String {
    format!(".{name} {}\n", value.flow())
}

fn symbol_marks(zebin: &Zebin, section: Section) -> Marks {
    let mut marks = Marks::new();
    for symbol in zebin.symbols.iter().filter(|symbol| symbol.section == section) {
        let record = Record::default().with("name", text(&symbol.name)).with_nonzero("size", symbol.size);
        let record = record.with_nonzero("global", symbol.global);
        marks.entry(symbol.offset).or_default().push(directive("symbol", Value::Record(record)));
    }
    marks
}

fn relocation_directive(relocation: &Relocation, byte: Option<u64>) -> String {
    let record =
        Record::default().with("kind", word(relocation.kind)).with("symbol", text(&relocation.symbol));
    let record = record.with_nonzero("addend", relocation.addend).with_some("byte", byte.map(word));
    directive("relocation", Value::Record(record))
}

fn print_header(out: &mut String, kernel: &Kernel) {
    let signature = &kernel.signature;
    *out += "\n";
    *out += &directive("kernel", text(&signature.name));
    out.extend(
        signature.parameters.iter().map(|it| directive("parameter", Value::Record(parameter_record(it)))),
    );
    out.extend(
        kernel
            .payload
            .iter()
            .map(|it| directive("payload", Value::Record(it.to_record(&signature.parameters)))),
    );
    out.extend(
        signature.required_local_size.map(|size| directive("local_size", Value::List(size.map(word).into()))),
    );
    let numbers = [
        ("subgroup_size", signature.required_subgroup_size.unwrap_or(0)),
        ("local_ids", kernel.local_id_dimensions),
        ("scratch", kernel.scratch_size),
        ("private_buffer", kernel.private_buffer_size),
    ];
    out.extend(
        numbers.iter().filter(|(_, number)| *number != 0).map(|(name, number)| directive(name, word(number))),
    );
    let mut env = kernel.env.clone();
    env.offset_to_skip_per_thread_data_load = 0;
    out.extend(env.to_record().into_others().iter().map(|(key, value)| format!(".env {{{key}: {value}}}\n")));
    out.extend(kernel.other.iter().map(|(key, value)| format!(".info {{{key}: {value}}}\n")));
    out.extend(kernel.lines.files.iter().map(|file| directive("file", text(file))));
}

fn print_kernel(out: &mut String, kernel: &Kernel, mut marks: Marks) -> Result<(), Error> {
    print_header(out, kernel);
    let insts = decode_all(&kernel.code)?;
    let second_entry = kernel.env.offset_to_skip_per_thread_data_load;
    if second_entry != 0 {
        marks.entry(second_entry.into()).or_default().push(".second_entry\n".into());
    }
    for row in &kernel.lines.rows {
        let record = Record::default().with_nonzero("file", row.file).with("line", word(row.line));
        marks.entry(row.offset.into()).or_default().push(directive("line", Value::Record(record)));
    }
    for relocation in &kernel.relocations {
        let before = &insts[..insts.partition_point(|&(offset, _)| u64::from(offset) <= relocation.offset)];
        let start = before.last().map_or(0, |&(offset, _)| offset.into());
        let byte = Some(relocation.offset - start).filter(|&byte| byte != IMMEDIATE_BYTE);
        marks.entry(start).or_default().push(relocation_directive(relocation, byte));
    }
    listing(out, &kernel.code, &insts, marks)
}

/// The bits in which `bytes` differ from what `line` assembles to.
fn hidden_bits(inst: &Inst, bytes: &[u8]) -> Result<u128, String> {
    let reread: Inst = inst.to_string().parse().map_err(|error: Error| error.message)?;
    let mut usual = Vec::with_capacity(bytes.len());
    emit(&reread, &mut usual)?;
    Ok(usual.iter().zip(bytes).rev().fold(0, |bits, (usual, actual)| bits << 8 | u128::from(usual ^ actual)))
}

fn listing(out: &mut String, code: &[u8], insts: &[(u32, Inst)], mut marks: Marks) -> Result<(), Error> {
    let wrong = |offset: u64, why: &str| Error::new(format_args!("offset {offset:#x}"), why);
    let end = insts.last().map_or(0, |(offset, inst)| offset + inst.size());
    let mut labels = BTreeSet::from([0]);
    for (offset, inst) in insts {
        for target in inst.targets(*offset) {
            if target != end.into()
                && insts.binary_search_by_key(&target, |&(offset, _)| offset.into()).is_err()
            {
                return Err(wrong((*offset).into(), "a branch leads to no instruction"));
            }
            labels.insert(target);
        }
        if inst.opcode.is_branch() || inst.ends_thread() {
            labels.insert((offset + inst.size()).into());
        }
    }
    let mut heading = |out: &mut String, offset: u32| {
        if labels.contains(&offset.into()) {
            out.extend([&label(offset.into()), ":\n"]);
        }
        out.extend(marks.remove(&offset.into()).into_iter().flatten());
    };
    for (offset, inst) in insts {
        heading(out, *offset);
        let mut line = inst.listed_at(*offset);
        let bytes = &code[*offset as usize..][..inst.size() as usize];
        match hidden_bits(inst, bytes).map_err(|why| wrong((*offset).into(), &why))? {
            0 => {}
            bits => write!(line, " {HIDDEN_BITS} {bits:#x}").expect("a string takes any text"),
        }
        out.extend([line.trim_end(), "\n"]);
    }
    heading(out, end);
    marks.first_key_value().map_or(Ok(()), |(&offset, _)| {
        Err(wrong(offset, "the metadata names a place where no instruction starts"))
    })
}

fn print_data(out: &mut String, data: &Data, mut marks: Marks) {
    *out += "\n";
    *out += &directive("section", word(data.kind));
    for relocation in &data.relocations {
        marks.entry(relocation.offset).or_default().push(relocation_directive(relocation, None));
    }
    marks.entry(data.bytes.len() as u64).or_default();
    let mut start = 0;
    for (offset, directives) in marks {
        let stretch = data.bytes.get(start..offset as usize).unwrap_or_default();
        if stretch.iter().any(|&byte| byte != 0) {
            for line in stretch.chunks(BYTES_PER_LINE) {
                *out += &directive(
                    "bytes",
                    word(line.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
                );
            }
        } else if !stretch.is_empty() {
            *out += &directive("zeros", word(stretch.len()));
        }
        out.extend(directives);
        start = offset as usize;
    }
}
