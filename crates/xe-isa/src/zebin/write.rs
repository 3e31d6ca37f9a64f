//! Writes a zebin that Intel's runtimes load.

use std::borrow::Cow;
use std::collections::HashMap;

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::{DataKind, Relocation, Section, Symbol, Zebin, info};
use crate::Device;
use names::*;

/// The names and numbers that the format gives to things.
pub mod names {
    use object::elf;

    pub const MACHINE: elf::Machine = elf::Machine(205);
    pub const CODE_PREFIX: &str = ".text.";
    pub const ZE_INFO: &str = ".ze_info";
    pub const NOTES: &str = ".note.intelgt.compat";
    pub const NOTE_OWNER: &[u8] = b"IntelGT";
    pub const NOTE_PRODUCT: u32 = 1;
    pub const NOTE_CORE: u32 = 2;
    pub const NOTE_IP_VERSION: u32 = 6;
    /// Our own sections, of a type that the runtime passes over.
    pub const SIGNATURES: &str = ".misc.treepie.signatures";
    /// Rows of three 32-bit numbers: offset, file and line.
    pub const LINES_PREFIX: &str = ".misc.treepie.lines.";
}

const ABI_VERSION: u8 = 1;
const ZE_INFO_TYPE: elf::SectionType = elf::SectionType(0xff00_0011);
const MISC_TYPE: elf::SectionType = elf::SectionType(0xff00_0014);
const ALIGN: usize = 8;

/// A section other than the tables of symbols, strings and relocations.
struct Part<'a> {
    name: String,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
    bytes: Cow<'a, [u8]>,
    relocations: &'a [Relocation],
    holds: Option<Section>,
}

impl Part<'_> {
    fn metadata(name: &str, kind: elf::SectionType, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            kind,
            flags: elf::SectionFlags(0),
            bytes: bytes.into(),
            relocations: &[],
            holds: None,
        }
    }
}

/// Without the notes on indirect access, the runtime assumes that a kernel may reach any buffer.
fn notes(device: &Device) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (kind, value) in
        [(NOTE_PRODUCT, device.product), (NOTE_CORE, device.core), (NOTE_IP_VERSION, device.ip_version)]
    {
        let header = [NOTE_OWNER.len() as u32 + 1, size_of::<u32>() as u32, kind];
        bytes.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(NOTE_OWNER.iter().chain(&[0]).chain(&value.to_le_bytes()));
    }
    bytes
}

impl Zebin {
    fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        for (index, kernel) in self.kernels.iter().enumerate() {
            let name = info::runtime_name(&kernel.signature.name);
            parts.push(Part {
                name: format!("{CODE_PREFIX}{name}"),
                kind: elf::SHT_PROGBITS,
                flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
                bytes: Cow::Borrowed(&kernel.code),
                relocations: &kernel.relocations,
                holds: Some(Section::Code(index)),
            });
            if !kernel.lines.rows.is_empty() {
                let words = kernel.lines.rows.iter().flat_map(|row| [row.offset, row.file, row.line]);
                parts.push(Part::metadata(
                    &format!("{LINES_PREFIX}{name}"),
                    MISC_TYPE,
                    words.flat_map(u32::to_le_bytes).collect(),
                ));
            }
        }
        parts.extend(self.data.iter().map(|data| Part {
            name: data.kind.name().into(),
            kind: if data.kind.is_zero_filled() { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
            flags: match data.kind {
                DataKind::Global | DataKind::GlobalZero => elf::SHF_ALLOC | elf::SHF_WRITE,
                _ => elf::SHF_ALLOC,
            },
            bytes: Cow::Borrowed(&data.bytes),
            relocations: &data.relocations,
            holds: Some(Section::Data(data.kind)),
        }));
        parts.push(Part::metadata(ZE_INFO, ZE_INFO_TYPE, info::write_ze_info(&self.kernels).into()));
        parts.push(Part::metadata(SIGNATURES, MISC_TYPE, info::write_signatures(&self.kernels).into()));
        parts.push(Part::metadata(NOTES, elf::SHT_NOTE, notes(self.device)));
        parts
    }

    /// The symbol table: local symbols, global ones, and then the names that only relocations mention.
    fn symbol_table<'a>(&'a self, parts: &[Part<'a>]) -> Vec<(&'a str, Option<&'a Symbol>)> {
        let mut table: Vec<_> =
            self.symbols.iter().map(|symbol| (symbol.name.as_str(), Some(symbol))).collect();
        table.sort_by_key(|(_, symbol)| symbol.is_some_and(|symbol| symbol.global));
        let mut seen: std::collections::HashSet<_> = table.iter().map(|&(name, _)| name).collect();
        let mentioned =
            parts.iter().flat_map(|part| part.relocations).map(|relocation| relocation.symbol.as_str());
        table.extend(mentioned.filter(|name| seen.insert(name)).map(|name| (name, None)));
        table
    }

    pub fn write(&self) -> Vec<u8> {
        let parts = self.parts();
        let mut file = File::new();
        let mut homes = HashMap::new();
        for part in &parts {
            let header =
                SectionHeader { sh_type: part.kind, sh_flags: part.flags, ..SectionHeader::default() };
            let index = file.section(&part.name, header, &part.bytes);
            homes.extend(part.holds.map(|section| (section, index)));
        }

        let symbols = self.symbol_table(&parts);
        let (mut table, mut numbers) = (Vec::new(), HashMap::new());
        file.encoder.null_symbol(&mut table);
        for (number, &(name, symbol)) in (1..).zip(&symbols) {
            numbers.entry(name).or_insert(number);
            let entry = Sym { st_name: file.name(name), ..symbol_entry(symbol, &homes) };
            file.encoder.symbol(&mut table, &entry);
        }
        let locals = symbols.iter().filter(|(_, symbol)| symbol.is_some_and(|it| !it.global)).count();
        let symtab = file.section(
            ".symtab",
            file.encoder.symtab_section_header(NAMES_INDEX, locals as u32 + 1),
            &table,
        );

        for part in parts.iter().filter(|part| !part.relocations.is_empty()) {
            let has_addends = part.relocations.iter().any(|relocation| relocation.addend != 0);
            let mut entries = Vec::new();
            for Relocation { offset, kind, symbol, addend } in part.relocations {
                let r_type = elf::RelocationType(kind.code().into());
                let entry =
                    Rel { r_offset: *offset, r_sym: numbers[symbol.as_str()], r_type, r_addend: *addend };
                file.encoder.relocation(&mut entries, has_addends, &entry);
            }
            let sh_info = part.holds.map_or(0, |section| homes[&section]);
            let header = SectionHeader {
                sh_link: symtab,
                sh_info,
                ..file.encoder.relocation_section_header(has_addends)
            };
            file.section(
                &format!("{}{}", if has_addends { ".rela" } else { ".rel" }, part.name),
                header,
                &entries,
            );
        }
        file.finish()
    }
}

fn symbol_entry(symbol: Option<&Symbol>, homes: &HashMap<Section, u32>) -> Sym {
    let kind = match symbol.map(|symbol| symbol.section) {
        Some(Section::Code(_)) => elf::STT_FUNC,
        Some(Section::Data(_)) => elf::STT_OBJECT,
        None => elf::STT_NOTYPE,
    };
    let binding = if symbol.is_none_or(|symbol| symbol.global) { elf::STB_GLOBAL } else { elf::STB_LOCAL };
    Sym {
        section: symbol.and_then(|symbol| homes.get(&symbol.section).copied()),
        st_info: elf::SymbolInfo::new(binding, kind),
        st_value: symbol.map_or(0, |symbol| symbol.offset),
        st_size: symbol.map_or(0, |symbol| symbol.size),
        st_name: 0,
        st_other: elf::SymbolOther(0),
        st_shndx: elf::SHN_UNDEF,
    }
}

/// The one string table. The runtime looks for the names of symbols among those of the sections.
const NAMES_INDEX: u32 = 1;

struct File {
    encoder: Encoder<LittleEndian>,
    bytes: Vec<u8>,
    names: Vec<u8>,
    /// Those after the string table.
    headers: Vec<SectionHeader>,
}

impl File {
    fn new() -> Self {
        let encoder = Encoder::new(LittleEndian, true, MACHINE);
        Self {
            encoder,
            bytes: vec![0; encoder.file_header_size() as usize],
            names: vec![0],
            headers: Vec::new(),
        }
    }

    fn name(&mut self, name: &str) -> u32 {
        let start = self.names.len() as u32;
        self.names.extend(name.bytes().chain([0]));
        start
    }

    fn append(&mut self, bytes: &[u8]) -> u64 {
        let start = self.bytes.len().next_multiple_of(ALIGN);
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(bytes);
        start as u64
    }

    /// Returns the section's index.
    fn section(&mut self, name: &str, header: SectionHeader, bytes: &[u8]) -> u32 {
        let sh_offset = self.append(if header.sh_type == elf::SHT_NOBITS { &[] } else { bytes });
        let sh_name = self.name(name);
        self.headers.push(SectionHeader { sh_name, sh_offset, sh_size: bytes.len() as u64, ..header });
        NAMES_INDEX + self.headers.len() as u32
    }

    fn finish(mut self) -> Vec<u8> {
        let sh_name = self.name(".strtab");
        let names = std::mem::take(&mut self.names);
        let (sh_offset, sh_size) = (self.append(&names), names.len() as u64);
        let names = SectionHeader { sh_name, sh_offset, sh_size, ..self.encoder.strtab_section_header() };
        let layout = FileHeaderLayout {
            e_shoff: self.append(&[]),
            section_num: NAMES_INDEX + 1 + self.headers.len() as u32,
            shstrtab_index: NAMES_INDEX,
            ..FileHeaderLayout::default()
        };
        self.encoder.null_section_header(&mut self.bytes, &layout);
        for header in [&names].into_iter().chain(&self.headers) {
            self.encoder.section_header(&mut self.bytes, header);
        }
        let header = FileHeader {
            abi_version: ABI_VERSION,
            e_type: elf::ET_REL,
            e_machine: MACHINE,
            ..FileHeader::default()
        };
        let mut start = Vec::new();
        self.encoder
            .file_header(&mut start, &header, &layout)
            .expect("a 64-bit file has room for any layout");
        self.bytes[..start.len()].copy_from_slice(&start);
        self.bytes
    }
}
