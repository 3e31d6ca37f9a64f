//! Assembles code, and whole zebins from text with directives.

use std::collections::HashMap;

use treepie_launch::limits;
use treepie_launch::text::expand_tabs;

use super::cursor::{Cursor, Parsed};
use super::disassemble::{HIDDEN_BITS, IMMEDIATE_BYTE};
use super::parse::{Labels, instruction, is_label};
use crate::zebin::record::parameter_from;
use crate::zebin::yaml::{Record, Value};
use crate::zebin::{
    Data, DataKind, ExecutionEnv, LineRow, PayloadArgument, Relocation, RelocationKind, Section, Symbol,
};
use crate::{Detail, Device, Inst, Kernel, Opcode, Zebin, decode, emit};

/// Assembles instructions and labels into bare code.
pub fn assemble_code(source: &str) -> Parsed<Vec<u8>> {
    let mut code = Code::default();
    lines(source).try_for_each(|line| code.line(line))?;
    code.finish()
}

/// Assembles what [`crate::disassemble`] prints.
pub fn assemble(source: &str) -> Parsed<Zebin> {
    Ok(assemble_with_lines(source)?.0)
}

/// Also gives, for each kernel, the line of the text that each of its instructions stands on.
pub fn assemble_with_lines(source: &str) -> Parsed<(Zebin, Vec<Vec<u32>>)> {
    let mut assembler = Assembler { zebin: Zebin::new(&Device::BMG), open: None, lines: Vec::new() };
    for line in lines(source) {
        match &mut assembler.open {
            _ if line.sees(".") => assembler.directive(line)?,
            Some(Open { section: Section::Code(_), code, .. }) => code.line(line)?,
            _ => return Err(line.error("an instruction needs a `.kernel` before it")),
        }
    }
    assembler.close()?;
    Ok((assembler.zebin, assembler.lines))
}

fn lines(source: &str) -> impl Iterator<Item = Cursor<'_>> {
    source.lines().zip(1..).map(|(line, number)| Cursor::new(line, number)).filter(|line| !line.at_end())
}

struct Line<'a> {
    start: Cursor<'a>,
    inst: Inst,
    labels: Labels<'a>,
    hidden_bits: u128,
}

#[derive(Default)]
struct Code<'a> {
    lines: Vec<Line<'a>>,
    labels: HashMap<&'a str, u32>,
    size: u32,
}

impl<'a> Code<'a> {
    fn line(&mut self, mut at: Cursor<'a>) -> Parsed<()> {
        let mut ahead = at;
        if let Some(name) = ahead.try_word(|word| is_label(word).then_some(word))
            && ahead.eat(":")
        {
            if self.labels.insert(name, self.size).is_some() {
                return Err(at.error(format_args!("the label {name} is defined twice")));
            }
            at = ahead;
        }
        if !at.at_end() {
            let start = at;
            let (inst, labels) = instruction(&mut at)?;
            let digits = at
                .rest()
                .split_once(HIDDEN_BITS)
                .map_or("0", |(_, bits)| bits.trim().trim_start_matches("0x"));
            let hidden_bits =
                u128::from_str_radix(digits, 16).map_err(|_| at.error("the hidden bits are no number"))?;
            self.size += inst.size();
            self.lines.push(Line { start, inst, labels, hidden_bits });
        }
        Ok(())
    }

    fn finish(self) -> Parsed<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        for Line { start, mut inst, labels, hidden_bits } in self.lines {
            let offset = bytes.len();
            let origin = if inst.opcode == Opcode::Calla { 0 } else { offset as i32 };
            if let Detail::Branch(branch) = &mut inst.detail {
                for (distance, label) in [&mut branch.jip, &mut branch.uip].into_iter().zip(labels) {
                    let Some((name, at)) = label else { continue };
                    let target = self
                        .labels
                        .get(name)
                        .ok_or_else(|| at.error(format_args!("there is no label {name}")))?;
                    *distance = *target as i32 - origin;
                }
            }
            emit(&inst, &mut bytes).map_err(|why| start.error(why))?;
            if hidden_bits != 0 {
                let text = |bytes: &[u8]| decode(bytes).map(|inst| inst.to_string());
                let before = text(&bytes[offset..]);
                bytes[offset..]
                    .iter_mut()
                    .zip(hidden_bits.to_le_bytes())
                    .for_each(|(byte, bits)| *byte ^= bits);
                if text(&bytes[offset..]) != before {
                    return Err(start
                        .error("the hidden bits in the comment would change the instruction: delete them"));
                }
            }
        }
        Ok(bytes)
    }
}

/// The kernel or data section that lines are being added to.
struct Open<'a> {
    start: Cursor<'a>,
    section: Section,
    code: Code<'a>,
    env: Record,
    second_entry: u32,
    relocations: Vec<(Cursor<'a>, Relocation)>,
}

struct Assembler<'a> {
    zebin: Zebin,
    open: Option<Open<'a>>,
    lines: Vec<Vec<u32>>,
}

/// The text before a `//` that is not between quotes.
fn without_comment(text: &str) -> &str {
    let (mut quote, mut escaped) = (None, false);
    for (index, letter) in text.char_indices() {
        match (quote, letter) {
            _ if escaped => escaped = false,
            (Some('"'), '\\') => escaped = true,
            (Some(open), _) if open == letter => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '/') if text[index..].starts_with("//") => return &text[..index],
            _ => {}
        }
    }
    text
}

impl<'a> Assembler<'a> {
    fn directive(&mut self, start: Cursor<'a>) -> Parsed<()> {
        let mut at = start;
        at.expect(".")?;
        let name = at.word("a directive", |word| (!word.is_empty()).then_some(word))?;
        if matches!(name, "kernel" | "section") {
            self.close()?;
        }
        let value = || Value::parse(&expand_tabs(without_comment(at.rest()), 1));
        self.apply(name, value, start).map_err(|why| start.error(format_args!(".{name}: {why}")))
    }

    fn apply(
        &mut self,
        name: &str,
        value: impl Fn() -> Result<Value, String>,
        start: Cursor<'a>,
    ) -> Result<(), String> {
        let zebin = &mut self.zebin;
        let section = match name {
            "device" => {
                let name = value()?.into_text()?;
                zebin.device = Device::from_name(&name).ok_or(format!("there is no device {name}"))?;
                return Ok(());
            }
            "kernel" => {
                let mut kernel = Kernel::default();
                kernel.signature.name = value()?.into_text()?;
                if zebin.kernel(&kernel.signature.name).is_some() {
                    return Err("there is a kernel of this name already".into());
                }
                zebin.kernels.push(kernel);
                Section::Code(zebin.kernels.len() - 1)
            }
            "section" => {
                let name = value()?.into_text()?;
                let kind = DataKind::from_name(&name)
                    .filter(|&kind| zebin.data.iter().all(|data| data.kind != kind));
                let kind = kind.ok_or(format!("{name} is not a data section, or it is there already"))?;
                zebin.data.push(Data { kind, bytes: Vec::new(), relocations: Vec::new() });
                Section::Data(kind)
            }
            _ => {
                let open = self.open.as_mut().ok_or("it needs a `.kernel` or a `.section` before it")?;
                return open.apply(zebin, name, value, start);
            }
        };
        self.open = Some(Open {
            start,
            section,
            code: Code::default(),
            env: Record::default(),
            second_entry: 0,
            relocations: Vec::new(),
        });
        Ok(())
    }

    fn close(&mut self) -> Parsed<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        if let Section::Code(index) = open.section {
            let kernel = &mut self.zebin.kernels[index];
            self.lines.push(open.code.lines.iter().map(|line| line.start.number()).collect());
            kernel.code = open.code.finish()?;
            kernel.code.resize(kernel.code.len() + Kernel::PADDING, 0);
            kernel.env = ExecutionEnv::from_record(open.env)
                .map_err(|why| open.start.error(format_args!(".env: {why}")))?;
            kernel.env.offset_to_skip_per_thread_data_load = open.second_entry;
            kernel.check_metadata().map_err(|why| open.start.error(why))?;
        }
        let mut relocations = open.relocations.into_iter();
        relocations
            .try_for_each(|(at, it)| self.zebin.add_relocation(open.section, it).map_err(|why| at.error(why)))
    }
}

impl<'a> Open<'a> {
    fn apply(
        &mut self,
        zebin: &mut Zebin,
        name: &str,
        value: impl Fn() -> Result<Value, String>,
        start: Cursor<'a>,
    ) -> Result<(), String> {
        let (offset, usual_byte) = match self.section {
            Section::Code(_) => (self.code.size.into(), IMMEDIATE_BYTE),
            section => (zebin.bytes_of(section).len() as u64, 0),
        };
        match (name, self.section) {
            ("symbol", section) => {
                let mut record = value()?.into_record()?;
                let (name, size) = (record.need("name", Value::into_text)?, record.scalar("size")?);
                zebin.symbols.push(Symbol { name, section, offset, size, global: record.scalar("global")? });
                record.finish()
            }
            ("relocation", _) => {
                let mut record = value()?.into_record()?;
                let kind = record.need("kind", Value::into_text)?;
                let relocation = Relocation {
                    offset: offset
                        + record.take("byte", Value::into_scalar::<u32>)?.map_or(usual_byte, u64::from),
                    kind: RelocationKind::from_name(&kind)
                        .ok_or(format!("there is no relocation of kind {kind}"))?,
                    symbol: record.need("symbol", Value::into_text)?,
                    addend: record.scalar("addend")?,
                };
                self.relocations.push((start, relocation));
                record.finish()
            }
            (_, Section::Code(index)) => self.describe(&mut zebin.kernels[index], name, value),
            (_, Section::Data(_)) => fill(&mut zebin.data, name, value),
        }
    }

    fn describe(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        value: impl Fn() -> Result<Value, String>,
    ) -> Result<(), String> {
        let record = || value()?.into_record();
        match name {
            "parameter" => kernel.signature.parameters.push(parameter_from(record()?)?),
            "payload" => kernel.payload.push(PayloadArgument::from_record(record()?)?.0),
            "local_size" => kernel.signature.required_local_size = Some(value()?.into_triple()?),
            "subgroup_size" => kernel.signature.required_subgroup_size = Some(value()?.into_scalar()?),
            "local_ids" => kernel.local_id_dimensions = value()?.into_scalar()?,
            "scratch" => kernel.scratch_size = value()?.into_scalar()?,
            "private_buffer" => kernel.private_buffer_size = value()?.into_scalar()?,
            "env" => {
                ExecutionEnv::from_record(record()?)?;
                self.env.update(record()?);
            }
            "info" => kernel.other.extend(record()?.into_others()),
            "second_entry" => self.second_entry = self.code.size,
            "file" => kernel.lines.files.push(value()?.into_text()?),
            "line" => {
                let mut record = record()?;
                let (file, line) = (record.scalar("file")?, record.need("line", Value::into_scalar)?);
                kernel.lines.rows.push(LineRow { offset: self.code.size, file, line });
                record.finish()?;
            }
            _ => return Err("a kernel has no such directive".into()),
        }
        Ok(())
    }
}

fn fill(sections: &mut [Data], name: &str, value: impl Fn() -> Result<Value, String>) -> Result<(), String> {
    let (data, earlier) = sections.split_last_mut().expect("the open section is the last");
    let elsewhere: usize = earlier.iter().map(|data| data.bytes.len()).sum();
    match name {
        "zeros" => {
            let size = data.bytes.len() as u64 + u64::from(value()?.into_scalar::<u32>()?);
            limits::DATA_BYTES.check(elsewhere as u64 + size)?;
            data.bytes.resize(size as usize, 0);
        }
        "bytes" if !data.kind.is_zero_filled() => {
            let digits = value()?.into_text()?;
            let byte = |start| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok();
            let bytes: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(byte).collect();
            data.bytes.extend(bytes.ok_or("expected pairs of hexadecimal digits")?);
        }
        _ => return Err(format!("{} has no such directive", data.kind)),
    }
    Ok(())
}
