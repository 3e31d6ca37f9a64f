//! Writes a code object: linked if it can be launched, else relocatable, for a linker to finish.

use std::collections::HashMap;

use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::*;

const PAGE: u64 = 0x1000;
const RELOCATION_BYTES: u64 = 24;
/// The places of the sections in `Parts::sections`. Their ELF indices are one more.
const NOTE: usize = 0;
const CONSTANTS: usize = 1;
const TEXT: usize = 2;
const VARIABLES: usize = 3;
const SECTIONS: [(&str, &str); 4] =
    [(".note", ""), (".rodata", ".rela.rodata"), (".text", ".rela.text"), (".data", ".rela.data")];

/// The contents of the file, before anything has an address.
struct Parts {
    sections: [Data; 4],
    /// The offsets of each kernel's descriptor and code, and its name.
    entries: Vec<(u64, u64, String)>,
}

impl Parts {
    fn new(object: &CodeObject) -> Self {
        let (mut constants, mut text, mut entries) = (object.constants.clone(), Data::default(), Vec::new());
        for function in &object.functions {
            let start = text.bytes.len().next_multiple_of(4);
            let offset = text.pad(function.align());
            text.bytes[start..].chunks_mut(4).for_each(|word| word.copy_from_slice(&PADDING));
            text.bytes.extend(&function.code);
            let (name, size) = (function.name.clone(), function.code.len() as u64);
            text.symbols.push(Symbol { name, offset, size, global: function.global });
            let moved = |relocation: &Relocation| Relocation {
                offset: offset + relocation.offset,
                ..relocation.clone()
            };
            text.relocations.extend(function.relocations.iter().map(moved));
            if let Some(kernel) = &function.kernel {
                let (name, size) =
                    (format!("{}{DESCRIPTOR_SUFFIX}", function.name), Descriptor::BYTES as u64);
                let place = constants.pad(size);
                constants.symbols.push(Symbol { name, offset: place, size, global: true });
                constants.bytes.extend(kernel.descriptor.to_bytes(0));
                entries.push((place, offset, function.name.clone()));
            }
        }
        Self { sections: [note(object), constants, text, object.variables.clone()], entries }
    }
}

fn note(object: &CodeObject) -> Data {
    let (mut note, mut metadata) = (Data::default(), Vec::new());
    if object.kernels().next().is_some() {
        rmpv::encode::write_value(&mut metadata, &metadata::describe(object, true))
            .expect("a vector takes any bytes");
        let header = [NOTE_OWNER.len() as u32 + 1, metadata.len() as u32, NOTE_METADATA];
        note.bytes.extend(
            header.iter().flat_map(|word| word.to_le_bytes()).chain(NOTE_OWNER.iter().copied()).chain([0]),
        );
        note.pad(4);
        note.bytes.extend(metadata);
        note.pad(4);
    }
    note
}

fn section_header(index: usize, data: &Data, sh_name: u32, sh_offset: u64, sh_addr: u64) -> SectionHeader {
    let sh_flags = match index {
        TEXT => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        VARIABLES => elf::SHF_ALLOC | elf::SHF_WRITE,
        _ => elf::SHF_ALLOC,
    };
    let sh_type = if index == NOTE { elf::SHT_NOTE } else { elf::SHT_PROGBITS };
    let (sh_size, sh_addralign) = (data.bytes.len() as u64, data.align.max(1));
    SectionHeader {
        sh_name,
        sh_type,
        sh_flags,
        sh_addr,
        sh_offset,
        sh_size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign,
        sh_entsize: 0,
    }
}

/// A symbol's entry. One with no section is undefined.
fn symbol_entry(section: Option<usize>, symbol: &Symbol, st_name: u32, base: u64) -> Sym {
    let kind = section
        .map_or(elf::STT_NOTYPE, |section| if section == TEXT { elf::STT_FUNC } else { elf::STT_OBJECT });
    let visibility = if symbol.global && section.is_some() { elf::STV_PROTECTED } else { elf::STV_DEFAULT };
    Sym {
        section: section.map(|section| section as u32 + 1),
        st_name,
        st_info: elf::SymbolInfo::new(if symbol.global { elf::STB_GLOBAL } else { elf::STB_LOCAL }, kind),
        st_other: elf::SymbolOther(0).with_visibility(visibility),
        st_shndx: elf::SHN_UNDEF,
        st_value: base + symbol.offset,
        st_size: symbol.size,
    }
}

/// The symbols of all sections, the local ones first.
fn symbols(parts: &Parts) -> Vec<(Option<usize>, Symbol)> {
    let sections = parts.sections.iter().enumerate();
    let mut all: Vec<_> = sections
        .flat_map(|(index, data)| data.symbols.iter().map(move |symbol| (Some(index), symbol.clone())))
        .collect();
    all.sort_by_key(|(_, symbol)| symbol.global);
    all
}

impl CodeObject {
    /// The ELF file. An object with no kernel, or with an undefined symbol, comes out relocatable.
    pub fn write(&self) -> Vec<u8> {
        let (parts, undefined) = (Parts::new(self), self.undefined());
        let linked = undefined.is_empty() && !parts.entries.is_empty();
        let header = FileHeader {
            os_abi: elf::OsAbi(OS_ABI),
            abi_version: ABI_VERSION,
            e_type: if linked { elf::ET_DYN } else { elf::ET_REL },
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(self.chip.elf_machine | self.xnack as u32),
        };
        let mut all = symbols(&parts);
        all.extend(
            undefined
                .iter()
                .map(|&name| (None, Symbol { name: name.into(), offset: 0, size: 0, global: true })),
        );
        let mut file = Vec::new();
        let writer = Writer::new(Endianness::Little, true, &mut file);
        if linked {
            write_linked(writer, &header, parts, &all)
        } else {
            write_relocatable(writer, &header, &parts, &all)
        }
        .expect("the sizes fit a 64-bit file");
        file
    }
}

type Symbols = [(Option<usize>, Symbol)];

/// The symbol table and the section names, which end either kind of file.
struct Tail {
    names: Vec<object::write::StringId>,
    locals: u32,
}

impl Tail {
    fn reserve<'a>(writer: &mut Writer<'a>, symbols: &'a Symbols) -> Self {
        let names = symbols.iter().map(|(_, symbol)| writer.add_string(symbol.name.as_bytes())).collect();
        symbols.iter().for_each(|_| _ = writer.reserve_symbol_index(None));
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        Self { names, locals: 1 + symbols.iter().filter(|(_, symbol)| !symbol.global).count() as u32 }
    }

    fn reserve_bytes(writer: &mut Writer) -> object::write::Result<()> {
        writer.reserve_symtab();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();
        Ok(())
    }

    fn write_bytes(&self, writer: &mut Writer, symbols: &Symbols, bases: [u64; 4]) {
        writer.write_null_symbol();
        for ((section, symbol), &name) in symbols.iter().zip(&self.names) {
            let base = section.map_or(0, |section| bases[section]);
            writer.write_symbol(&symbol_entry(*section, symbol, writer.string_offset(Some(name)), base));
        }
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
    }

    fn write_headers(&self, writer: &mut Writer) {
        writer.write_symtab_section_header(self.locals);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

fn write_relocatable<'a>(
    mut writer: Writer<'a>,
    header: &FileHeader,
    parts: &Parts,
    symbols: &'a Symbols,
) -> object::write::Result<()> {
    let indices: HashMap<&str, u32> =
        symbols.iter().zip(1..).map(|((_, symbol), index)| (&symbol.name[..], index)).collect();
    let entry = |r_offset, symbol: &str, kind, r_addend| Rel {
        r_offset,
        r_sym: indices[symbol],
        r_type: elf::RelocationType(kind),
        r_addend,
    };
    let mut relocations = parts.sections.each_ref().map(|data| {
        data.relocations
            .iter()
            .map(|r| entry(r.offset, &r.symbol, r.kind as u32, r.addend))
            .collect::<Vec<_>>()
    });
    let field = Descriptor::ENTRY_OFFSET as u64;
    let entries =
        parts.entries.iter().map(|(place, _, name)| entry(place + field, name, RELATIVE_ENTRY, field as i64));
    relocations[CONSTANTS].extend(entries);
    let relocated: Vec<usize> = (0..SECTIONS.len()).filter(|&index| !relocations[index].is_empty()).collect();

    writer.reserve_file_header();
    let sections =
        SECTIONS.map(|(name, _)| (writer.reserve_section_index(), writer.add_section_name(name.as_bytes())));
    let offsets =
        parts.sections.each_ref().map(|data| writer.reserve(data.bytes.len() as u64, data.align.max(1)));
    let mut tables = Vec::new();
    for &index in &relocated {
        writer.reserve_section_index();
        let name = writer.add_section_name(SECTIONS[index].1.as_bytes());
        tables.push((name, writer.reserve_relocations(relocations[index].len(), true)));
    }
    let tail = Tail::reserve(&mut writer, symbols);
    Tail::reserve_bytes(&mut writer)?;

    writer.write_file_header(header)?;
    for (data, offset) in parts.sections.iter().zip(offsets) {
        writer.pad_until(offset);
        writer.write(&data.bytes);
    }
    for &index in &relocated {
        writer.write_align_relocation();
        relocations[index].iter().for_each(|relocation| writer.write_relocation(true, relocation));
    }
    tail.write_bytes(&mut writer, symbols, [0; 4]);
    for (index, data) in parts.sections.iter().enumerate() {
        let name = writer.section_name_offset(Some(sections[index].1));
        writer.write_section_header(&section_header(index, data, name, offsets[index], 0));
    }
    let symbol_table = writer.symtab_index();
    for (&index, (name, offset)) in relocated.iter().zip(tables) {
        writer.write_relocation_section_header(
            name,
            sections[index].0,
            symbol_table,
            offset,
            relocations[index].len(),
            true,
        );
    }
    tail.write_headers(&mut writer);
    Ok(())
}

/// Three segments: tables and constants, code, and variables. Each lies a page further than in the file.
fn write_linked<'a>(
    mut writer: Writer<'a>,
    header: &FileHeader,
    mut parts: Parts,
    symbols: &'a Symbols,
) -> object::write::Result<()> {
    const SEGMENTS: u32 = 5;
    let exported: Vec<_> = symbols.iter().filter(|(_, symbol)| symbol.global).collect();
    let relocations = || parts.sections.iter().flat_map(|data| &data.relocations);
    let dynamic_relocations =
        relocations().filter(|relocation| relocation.kind == RelocationKind::Address).count();
    let (buckets, chains) = (exported.len() as u32, exported.len() as u32 + 1);

    writer.reserve_file_header();
    writer.reserve_program_headers(SEGMENTS);
    let names = SECTIONS
        .map(|(name, _)| (writer.reserve_section_index(), writer.add_section_name(name.as_bytes())).1);
    let dynamic_names: Vec<_> =
        exported.iter().map(|(_, s)| writer.add_dynamic_string(s.name.as_bytes())).collect();
    exported.iter().for_each(|_| _ = writer.reserve_dynamic_symbol_index());
    let dynamic_table = writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_section_index();
    let relocations_name = writer.add_section_name(b".rela.dyn");
    writer.reserve_dynamic_section_index();
    let tail = Tail::reserve(&mut writer, symbols);

    let (symbols_at, hash_at) = (writer.reserve_dynsym(), writer.reserve_hash(buckets, chains));
    let (strings_at, relocations_at) =
        (writer.reserve_dynstr()?, writer.reserve_relocations(dynamic_relocations, true));
    let offsets =
        parts.sections.each_ref().map(|data| writer.reserve(data.bytes.len() as u64, data.align.max(1)));
    let mut dynamic = vec![
        (elf::DT_SYMTAB, symbols_at),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_STRTAB, strings_at),
        (elf::DT_STRSZ, writer.dynstr_len().into()),
        (elf::DT_HASH, hash_at),
    ];
    if dynamic_relocations > 0 {
        let size = dynamic_relocations as u64 * RELOCATION_BYTES;
        dynamic.extend([
            (elf::DT_RELA, relocations_at),
            (elf::DT_RELASZ, size),
            (elf::DT_RELAENT, RELOCATION_BYTES),
        ]);
    }
    dynamic.push((elf::DT_NULL, 0));
    let (dynamic_at, end) = (writer.reserve_dynamic(dynamic.len()), writer.reserved_len());
    Tail::reserve_bytes(&mut writer)?;

    let page = parts.sections.iter().map(|data| data.align).fold(PAGE, u64::max);
    let slide = [0, 0, page, 2 * page];
    let bases: [u64; 4] = std::array::from_fn(|index| offsets[index] + slide[index]);
    let left_to_loader = parts.link(symbols, bases);
    writer.write_file_header(header)?;
    writer.write_align_program_headers();
    let end_of = |index: usize| offsets[index] + parts.sections[index].bytes.len() as u64;
    let segments: [_; SEGMENTS as usize] = [
        (elf::PT_LOAD, elf::PF_R, 0..end_of(CONSTANTS), 0, page),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, offsets[TEXT]..end_of(TEXT), slide[TEXT], page),
        (elf::PT_LOAD, elf::PF_R | elf::PF_W, offsets[VARIABLES]..end, slide[VARIABLES], page),
        (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic_at..end, slide[VARIABLES], 8),
        (elf::PT_NOTE, elf::PF_R, offsets[NOTE]..end_of(NOTE), 0, 4),
    ];
    for (p_type, p_flags, range, slide, p_align) in segments {
        let (p_offset, p_vaddr, size) = (range.start, range.start + slide, range.end - range.start);
        let (p_paddr, p_filesz, p_memsz) = (p_vaddr, size, size);
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    for (&(section, symbol), &name) in exported.iter().zip(&dynamic_names) {
        let base = section.map_or(0, |section| bases[section]);
        writer.write_dynamic_symbol(&symbol_entry(
            *section,
            symbol,
            writer.dynamic_string_offset(Some(name)),
            base,
        ));
    }
    writer.write_hash(buckets, chains, |index| {
        Some(elf::hash(exported[index.checked_sub(1)? as usize].1.name.as_bytes()))
    });
    writer.write_dynstr();
    writer.pad_until(relocations_at);
    left_to_loader.iter().for_each(|relocation| writer.write_relocation(true, relocation));
    for (data, offset) in parts.sections.iter().zip(offsets) {
        writer.pad_until(offset);
        writer.write(&data.bytes);
    }
    writer.write_align_dynamic();
    dynamic.into_iter().try_for_each(|(tag, value)| writer.write_dynamic(tag, value))?;
    tail.write_bytes(&mut writer, symbols, bases);

    for (index, data) in parts.sections.iter().enumerate() {
        let name = writer.section_name_offset(Some(names[index]));
        writer.write_section_header(&section_header(index, data, name, offsets[index], bases[index]));
    }
    writer.write_dynsym_section_header(symbols_at, 1);
    writer.write_hash_section_header(hash_at);
    writer.write_dynstr_section_header(strings_at);
    let name = writer.section_name_offset(Some(relocations_name));
    writer.write_section_header(&SectionHeader {
        sh_type: elf::SHT_RELA,
        sh_size: dynamic_relocations as u64 * RELOCATION_BYTES,
        sh_link: dynamic_table.0,
        sh_entsize: RELOCATION_BYTES,
        ..section_header(CONSTANTS, &Data::default(), name, relocations_at, relocations_at)
    });
    writer.write_dynamic_section_header(dynamic_at + slide[VARIABLES]);
    tail.write_headers(&mut writer);
    Ok(())
}

impl Parts {
    /// Fills in every distance, and gives the absolute addresses that only the loader can know.
    fn link(&mut self, symbols: &Symbols, bases: [u64; 4]) -> Vec<Rel> {
        let defined =
            symbols.iter().filter_map(|(section, s)| Some((&s.name[..], bases[(*section)?] + s.offset)));
        let addresses: HashMap<&str, u64> = defined.collect();
        let mut left = Vec::new();
        for (data, base) in self.sections.iter_mut().zip(bases) {
            for relocation in &data.relocations {
                let address = addresses[&relocation.symbol[..]];
                if relocation.kind == RelocationKind::Address {
                    let (r_offset, r_addend) =
                        (base + relocation.offset, relocation.addend.wrapping_add_unsigned(address));
                    left.push(Rel { r_offset, r_sym: 0, r_type: elf::RelocationType(RELATIVE_64), r_addend });
                } else {
                    relocation.apply(&mut data.bytes, base, address);
                }
            }
        }
        for &(descriptor, code, _) in &self.entries {
            let distance = bases[TEXT] + code - (bases[CONSTANTS] + descriptor);
            let field = descriptor as usize + Descriptor::ENTRY_OFFSET;
            self.sections[CONSTANTS].bytes[field..][..8].copy_from_slice(&distance.to_le_bytes());
        }
        left
    }
}
