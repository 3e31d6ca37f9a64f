//! Assembles a whole code object. In code, each label that does not start with `.L` starts a function.

use std::collections::{HashMap, HashSet};

use treepie_launch::limits;

use super::name::{self, Quotes};
use super::parse::{Statement, bounded, integer, reference, split};
use crate::object::{
    DESCRIPTOR_SUFFIX, Data, Descriptor, MOST_ALIGN, PADDING, Relocation, RelocationKind, Setting, Symbol,
    Xnack, metadata,
};
use crate::{Chip, CodeObject, Error, Function, GFX900, Kernel, register};

type Done = Result<(), String>;

/// Directives that change nothing in what runs.
const IGNORED: [&str; 12] = [
    ".type",
    ".protected",
    ".hidden",
    ".local",
    ".ident",
    ".addrsig",
    ".addrsig_sym",
    ".set",
    ".file",
    ".loc",
    ".amdhsa_code_object_version",
    ".end",
];

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Text,
    Constants,
    Variables,
    /// One that is not loaded, such as debug information.
    Other,
}

struct Assembler {
    object: CodeObject,
    section: Section,
    line: usize,
    /// The function and offset of each label in code.
    labels: HashMap<String, (usize, usize)>,
    defined: HashSet<String>,
    globals: HashSet<String>,
    /// The line, function and offset of each branch, and its label.
    branches: Vec<(usize, usize, usize, String)>,
    /// An alignment in code, which pads only if the same function goes on.
    align: usize,
    /// What directives have asked for, in any section.
    data_bytes: u64,
    descriptors: HashMap<String, Descriptor>,
    kernels: Vec<(String, Kernel)>,
    lines: Vec<[usize; 3]>,
}

pub fn assemble(source: &str) -> Result<CodeObject, Error> {
    Ok(assemble_with_lines(source)?.0)
}

/// Also gives each instruction's function, its offset there, and the line of the text that it stands on.
pub fn assemble_with_lines(source: &str) -> Result<(CodeObject, Vec<[usize; 3]>), Error> {
    let mut assembler = Assembler {
        object: CodeObject::new(&GFX900),
        section: Section::Text,
        line: 0,
        labels: HashMap::new(),
        defined: HashSet::new(),
        globals: HashSet::new(),
        branches: Vec::new(),
        align: 1,
        data_bytes: 0,
        descriptors: HashMap::new(),
        kernels: Vec::new(),
        lines: Vec::new(),
    };
    match assembler.read(source).and_then(|()| assembler.finish()) {
        Ok(()) => Ok((assembler.object, assembler.lines)),
        Err(message) => Err(Error { line: Some(assembler.line), message }),
    }
}

fn without_comment(line: &str) -> &str {
    let mut quotes = Quotes::default();
    let is_comment = |&(index, character): &(usize, char)| {
        !quotes.cover(character) && (character == ';' || line[index..].starts_with("//"))
    };
    line[..line.char_indices().find(is_comment).map_or(line.len(), |(index, _)| index)].trim()
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// The numbered lines before the one that says `end`.
fn block<'a>(
    lines: &mut impl Iterator<Item = (&'a str, usize)>,
    end: &str,
) -> Result<Vec<(&'a str, usize)>, String> {
    let mut inside = Vec::new();
    loop {
        match lines.next().ok_or_else(|| format!("`{end}` is missing"))? {
            (line, _) if without_comment(line) == end => return Ok(inside),
            line => inside.push(line),
        }
    }
}

impl Assembler {
    fn read(&mut self, source: &str) -> Done {
        let mut lines = source.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            self.line = number;
            let mut text = without_comment(line);
            if let Some((symbol, rest)) = name::take(text)
                && let Some(rest) = rest.strip_prefix(':')
            {
                self.label(symbol)?;
                text = rest.trim();
            }
            match first_word(text) {
                ("", _) => {}
                (".amdhsa_kernel", name) => {
                    self.descriptor(name, &block(&mut lines, ".end_amdhsa_kernel")?)?
                }
                (".amdgpu_metadata", _) => {
                    let yaml: Vec<_> =
                        block(&mut lines, ".end_amdgpu_metadata")?.iter().map(|(line, _)| *line).collect();
                    self.kernels.extend(metadata::kernels_in_yaml(yaml.join("\n").trim_end())?);
                }
                (directive, rest) if directive.starts_with('.') => self.directive(directive, rest)?,
                _ => self.instruction(text)?,
            }
        }
        Ok(())
    }

    fn data(&mut self) -> Option<&mut Data> {
        match self.section {
            Section::Constants => Some(&mut self.object.constants),
            Section::Variables => Some(&mut self.object.variables),
            Section::Text | Section::Other => None,
        }
    }

    /// The function that is being written, padded as the last `.p2align` asked.
    fn function(&mut self) -> Result<&mut Function, String> {
        let function = self.object.functions.last_mut().filter(|_| self.section == Section::Text);
        let function = function.ok_or("code must follow a function's label in `.text`")?;
        let size = function.code.len().next_multiple_of(std::mem::replace(&mut self.align, 1));
        function.code.extend((function.code.len()..size).map(|offset| PADDING[offset % 4]));
        Ok(function)
    }

    fn label(&mut self, name: String) -> Done {
        if !self.defined.insert(name.clone()) {
            return Err(format!("`{name}` is defined twice"));
        }
        if let Some(data) = self.data() {
            data.symbols.push(Symbol { name, offset: data.bytes.len() as u64, size: 0, global: false });
        } else if self.section == Section::Text {
            if !name.starts_with(".L") || self.object.functions.is_empty() {
                self.align = 1;
                self.object.functions.push(Function { name: name.clone(), ..Function::default() });
            }
            let offset = self.function()?.code.len();
            self.labels.insert(name, (self.object.functions.len() - 1, offset));
        }
        Ok(())
    }

    fn instruction(&mut self, text: &str) -> Done {
        let Statement { instruction, symbol } = Statement::parse(text)?;
        let function = self.function()?;
        let offset = function.code.len();
        instruction.encode(&mut function.code)?;
        match symbol {
            Some(used) if instruction.target(0).is_some() => {
                self.branches.push((self.line, self.object.functions.len() - 1, offset, used.symbol));
            }
            Some(used) => function.relocations.push(Relocation { offset: offset as u64 + 4, ..used }),
            None => {}
        }
        self.lines.push([self.object.functions.len() - 1, offset, self.line]);
        Ok(())
    }

    fn grow(&mut self, bytes: u64) -> Done {
        self.data_bytes = self.data_bytes.saturating_add(bytes);
        limits::DATA_BYTES.check(self.data_bytes)
    }

    fn append(&mut self, bytes: &[u8]) -> Done {
        self.grow(bytes.len() as u64)?;
        match self.data() {
            Some(data) => data.bytes.extend(bytes),
            None => self.function()?.code.extend(bytes),
        }
        Ok(())
    }

    fn directive(&mut self, name: &str, rest: &str) -> Done {
        let arguments = split(rest, |character| character == ',');
        let first = &*arguments.first().map_or(String::new(), |first| name::unquoted(first));
        match name {
            ".text" | ".rodata" | ".data" | ".bss" | ".section" => {
                let section = if name == ".section" { first } else { name };
                let kinds = [
                    (".text", Section::Text),
                    (".rodata", Section::Constants),
                    (".data", Section::Variables),
                    (".bss", Section::Variables),
                ];
                self.section = kinds
                    .iter()
                    .find(|(prefix, _)| section.starts_with(prefix))
                    .map_or(Section::Other, |kind| kind.1);
            }
            _ if self.section == Section::Other && name != ".globl" => {}
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => {}
            ".amdgcn_target" => {
                let (xnack, target) = Xnack::ALL
                    .iter()
                    .rev()
                    .find_map(|(mode, end)| Some((*mode, first.strip_suffix(end)?)))
                    .unwrap_or((Xnack::Any, first));
                let chip = Chip::named(target.rsplit('-').next().unwrap_or(target));
                self.object.chip = chip.ok_or_else(|| format!("the target `{first}` is not supported"))?;
                self.object.xnack = xnack;
            }
            ".globl" | ".global" | ".weak" => _ = self.globals.insert(first.into()),
            ".size" => {
                let size = arguments.get(1).and_then(|size| integer(size).ok());
                let symbol =
                    self.data().and_then(|data| data.symbols.iter_mut().rfind(|symbol| symbol.name == first));
                if let (Some(symbol), Some(size)) = (symbol, size) {
                    symbol.size = size as u64;
                }
            }
            ".p2align" => {
                let align = 1 << bounded(first, MOST_ALIGN.ilog2())?;
                self.grow(align - 1)?;
                match self.data() {
                    Some(data) => _ = data.pad(align),
                    None => self.align = align as usize,
                }
            }
            ".zero" => {
                let size = bounded(first, u32::MAX)?;
                limits::DATA_BYTES.check(size)?;
                self.append(&vec![0; size as usize])?;
            }
            ".byte" => self.values(1, &arguments)?,
            ".short" => self.values(2, &arguments)?,
            ".long" => self.values(4, &arguments)?,
            ".quad" => self.values(8, &arguments)?,
            _ => return Err(format!("the directive `{name}` is not supported")),
        }
        Ok(())
    }

    fn values(&mut self, size: usize, values: &[&str]) -> Done {
        for text in values {
            let value = match (integer(text), self.data()) {
                (Err(_), Some(data)) if size == 8 => {
                    let (offset, kind) = (data.bytes.len() as u64, RelocationKind::Address);
                    data.relocations.push(Relocation { offset, kind, ..reference(text)? });
                    0
                }
                (value, _) => value?,
            };
            if size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&value) {
                return Err(format!("{text} does not fit {size} bytes"));
            }
            self.append(&value.to_le_bytes()[..size])?;
        }
        Ok(())
    }

    fn descriptor(&mut self, name: &str, lines: &[(&str, usize)]) -> Done {
        let (chip, mut descriptor) = (self.object.chip, Descriptor::default());
        let (mut vector, mut scalar) = (None, None);
        // Each reserved pair lies below the one before, so the last that is reserved decides.
        let mut reserved = [
            ("reserve_vcc", true),
            ("reserve_xnack_mask", self.object.xnack != Xnack::Off),
            ("reserve_flat_scratch", true),
        ];
        for &(line, number) in lines.iter().filter(|(line, _)| !without_comment(line).is_empty()) {
            self.line = number;
            let (directive, value) = first_word(without_comment(line));
            let key = directive.strip_prefix(".amdhsa_").unwrap_or_default();
            if let Some(&setting) = Setting::ALL.iter().find(|setting| setting.directive() == Some(key)) {
                descriptor.set(setting, bounded(value, setting.mask())?);
            } else if let Some((_, wanted)) = reserved.iter_mut().find(|(name, _)| *name == key) {
                *wanted = bounded(value, 1)? == 1;
            } else if key == "next_free_vgpr" {
                vector = Some(bounded(value, chip.vector_registers)?);
            } else if key == "next_free_sgpr" {
                scalar = Some(bounded(value, register::NUMBERED.into())?);
            } else {
                return Err(format!("`{directive}` is no part of a kernel descriptor"));
            }
        }
        let (scalar, vector) = scalar
            .zip(vector)
            .ok_or("a kernel needs `.amdhsa_next_free_vgpr` and `.amdhsa_next_free_sgpr`")?;
        let named =
            reserved.iter().rposition(|(_, wanted)| *wanted).map_or(0, |index| 2 * (index as u32 + 1));
        descriptor.set_registers(chip, scalar + named, vector);
        descriptor.set(
            Setting::UserRegisters,
            descriptor.get(Setting::UserRegisters).max(descriptor.user_registers_needed()),
        );
        self.descriptors.insert(format!("{}{DESCRIPTOR_SUFFIX}", name::unquoted(name)), descriptor);
        Ok(())
    }

    fn finish(&mut self) -> Done {
        let CodeObject { functions, constants, variables, .. } = &mut self.object;
        for (symbol, kernel) in self.kernels.drain(..) {
            let descriptor =
                self.descriptors.remove(&symbol).ok_or(format!("`{symbol}` has no `.amdhsa_kernel`"))?;
            let function = functions
                .iter_mut()
                .find(|function| symbol.strip_suffix(DESCRIPTOR_SUFFIX) == Some(&function.name));
            function.ok_or(format!("`{symbol}` has no code"))?.kernel = Some(Kernel { descriptor, ..kernel });
        }
        if let Some(symbol) = self.descriptors.keys().min() {
            return Err(format!("`{symbol}` is missing from the metadata"));
        }
        for (line, function, offset, label) in self.branches.drain(..) {
            self.line = line;
            let (_, target) = self
                .labels
                .get(&label)
                .filter(|(home, _)| *home == function)
                .ok_or(format!("this function has no label `{label}`"))?;
            let words = i16::try_from((*target as i64 - offset as i64) / 4 - 1)
                .map_err(|_| format!("`{label}` is too far away"))?;
            functions[function].code[offset..][..2].copy_from_slice(&words.to_le_bytes());
        }
        let names: Vec<String> = functions.iter().map(|function| function.name.clone()).collect();
        for function in functions {
            function.global = self.globals.contains(&function.name);
            for used in &mut function.relocations {
                if let Some(&(home, offset)) = self.labels.get(&used.symbol) {
                    (used.symbol, used.addend) =
                        (names[home].clone(), used.addend.wrapping_add(offset as i64));
                }
            }
        }
        for symbol in constants.symbols.iter_mut().chain(&mut variables.symbols) {
            symbol.global = self.globals.contains(&symbol.name);
        }
        Ok(())
    }
}
