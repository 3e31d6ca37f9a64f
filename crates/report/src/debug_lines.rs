//! Reads the DWARF line tables that the vendors' compilers write with `-g`. What is damaged there is simply unknown.

use std::path::PathBuf;
use std::rc::Rc;

use gimli::{DebugLineOffset, Dwarf, DwarfSections, EndianSlice, LittleEndian, Section};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget};
use object::{SectionIndex, SectionKind, SymbolKind};
use rustc_hash::FxHashMap;

use crate::model::Place;

type Elf<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;

const ADDRESS_BYTES: u8 = 8;

#[derive(Default)]
pub struct DebugLines {
    /// By address. Each row holds until the next.
    rows: Vec<(u64, Place)>,
    /// The address of each symbol and section.
    starts: FxHashMap<String, u64>,
}

impl DebugLines {
    pub fn read(binary: &[u8]) -> Self {
        let mut lines = Self::default();
        let Some(elf) = Elf::parse(binary).ok().filter(|elf| elf.has_debug_symbols()) else { return lines };
        let symbols = elf.symbols().filter_map(|symbol| {
            Some((
                symbol.name().ok()?.into(),
                base(&elf, symbol.section_index()?).wrapping_add(symbol.address()),
            ))
        });
        let sections = elf
            .sections()
            .filter_map(|section| Some((section.name().ok()?.into(), base(&elf, section.index()))));
        lines.starts.extend(symbols.chain(sections));
        let Ok(sections) =
            DwarfSections::load(|id| Ok::<_, std::convert::Infallible>(relocated(&elf, id.name())));
        _ = lines.add_rows(&sections.borrow(|bytes| Reader::new(bytes, LittleEndian)));
        // The end of one sequence comes before the start of the next.
        lines.rows.sort_by_key(|(address, place)| (*address, place.line.is_some()));
        lines
    }

    /// Takes the tables in turn, since in a zebin of several kernels every unit may point at the first.
    fn add_rows(&mut self, dwarf: &Dwarf<Reader>) -> gimli::Result<()> {
        let (mut units, mut offset) = (dwarf.units(), 0);
        while offset < dwarf.debug_line.reader().len() {
            let folder = units.next().ok().flatten().and_then(|unit| dwarf.unit(unit).ok()?.comp_dir);
            let program = dwarf.debug_line.program(DebugLineOffset(offset), ADDRESS_BYTES, folder, None)?;
            offset +=
                program.header().unit_length() + usize::from(program.header().format().initial_length_size());
            let mut rows = program.rows();
            let mut files: FxHashMap<u64, Rc<str>> = FxHashMap::default();
            while let Some((header, row)) = rows.next_row()? {
                let name = files.entry(row.file_index()).or_insert_with(|| {
                    let parts = row
                        .file(header)
                        .into_iter()
                        .flat_map(|file| [file.directory(header), Some(file.path_name())]);
                    let texts = parts.flatten().filter_map(|part| dwarf.attr_line_string(part).ok());
                    let path = PathBuf::from_iter(texts.map(|text| text.to_string_lossy().into_owned()));
                    path.to_string_lossy().trim_start_matches("./").into()
                });
                let line = row.line().filter(|_| !row.end_sequence()).map_or(0, |line| line.get() as u32);
                self.rows.push((row.address(), Place::new(name, line)));
            }
        }
        Ok(())
    }

    /// The place of the code at `offset` from a symbol or section.
    pub fn find(&self, start: &str, offset: u32) -> Option<Place> {
        let start = *self.starts.get(start)?;
        let before =
            &self.rows[..self.rows.partition_point(|row| row.0 <= start.saturating_add(offset.into()))];
        before.last().filter(|row| row.0 >= start).map(|row| row.1.clone())
    }
}

/// In a file that is not linked every section starts at 0, so each section of code gets a stretch of its own.
fn base(elf: &Elf, section: SectionIndex) -> u64 {
    let is_code = elf.section_by_index(section).is_ok_and(|section| section.kind() == SectionKind::Text);
    if is_code && elf.kind() != ObjectKind::Dynamic { (section.0 as u64) << 32 } else { 0 }
}

/// A section's bytes, with each reference to a symbol added in.
fn relocated(elf: &Elf, name: &str) -> Vec<u8> {
    let Some(section) = elf.section_by_name(name) else { return Vec::new() };
    let mut bytes = section.data().unwrap_or_default().to_vec();
    let mut kernels = elf.sections().filter(|section| section.kind() == SectionKind::Text);
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let Ok(symbol) = elf.symbol_by_index(symbol) else { continue };
        // A zebin's symbol only names a section. Some have lost their name, but each kernel has one table, in order.
        let in_turn = kernels.next().filter(|_| name == ".debug_line" && symbol.kind() == SymbolKind::Data);
        let named =
            symbol.name().ok().filter(|name| !name.is_empty()).and_then(|name| elf.section_by_name(name));
        let target = named.or(in_turn).map(|section| section.index()).or(symbol.section_index());
        let start = target.map_or(0, |section| base(elf, section));
        let value = start.wrapping_add(symbol.address()).wrapping_add_signed(relocation.addend());
        // Addresses of code have 64 bits, and offsets into other sections 32.
        let size = if start == 0 { size_of::<u32>() } else { size_of::<u64>() };
        if let Some(field) = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size)) {
            let stored = field.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            let stored = if relocation.has_implicit_addend() { stored } else { 0 };
            field.copy_from_slice(&value.wrapping_add(stored).to_le_bytes()[..size]);
        }
    }
    bytes
}
