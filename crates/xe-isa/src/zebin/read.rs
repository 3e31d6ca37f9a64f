//! Reads a zebin from any compiler.

use std::collections::HashMap;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{SectionIndex, SymbolIndex};
use treepie_launch::limits;

use super::write::names::*;
use super::{Data, DataKind, LineRow, Relocation, RelocationKind, Section, Symbol, Zebin, info};
use crate::{Device, Error};

type Header = FileHeader64<LE>;

/// The local symbol that Intel's compiler puts after each kernel's prologue.
const ENTRY_SYMBOL: &str = "_entry";

impl Zebin {
    /// Whether `bytes` start like a zebin.
    pub fn recognises(bytes: &[u8]) -> bool {
        Header::parse(bytes).is_ok_and(|header| header.endian().is_ok() && header.e_machine(LE) == MACHINE)
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let in_header = |why: &dyn ToString| Error::new("ELF header", why.to_string());
        let header = Header::parse(bytes).ok().filter(|header| header.endian().is_ok());
        let header = header.ok_or_else(|| in_header(&"this is not a 64-bit little-endian ELF file"))?;
        if header.e_machine(LE) != MACHINE {
            return Err(in_header(&format!("machine {} is not an Intel GPU", header.e_machine(LE).0)));
        }
        let table = header.sections(LE, bytes).map_err(|why| in_header(&why))?;
        let mut file = File { bytes, table, by_name: HashMap::new(), known: HashMap::new() };
        for (index, section) in table.enumerate() {
            let name = table
                .section_name(LE, section)
                .map_err(|why| Error::new(format!("section {}", index.0), why))?;
            file.by_name.entry(name).or_insert((index, section));
        }
        let mut zebin = Zebin::new(file.device()?);
        file.read_kernels(&mut zebin)?;
        file.read_data(&mut zebin)?;
        file.read_links(&mut zebin)?;
        for kernel in &zebin.kernels {
            kernel
                .check_metadata()
                .map_err(|why| Error::new(ZE_INFO, why).in_kernel(&kernel.signature.name))?;
        }
        Ok(zebin)
    }
}

struct File<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    by_name: HashMap<&'a [u8], (SectionIndex, &'a SectionHeader64<LE>)>,
    /// The code and data sections read so far.
    known: HashMap<SectionIndex, Section>,
}

impl<'a> File<'a> {
    fn find(&self, name: &str) -> Option<(SectionIndex, &'a SectionHeader64<LE>)> {
        self.by_name.get(name.as_bytes()).copied()
    }

    fn need(&self, name: &str) -> Result<(SectionIndex, &'a SectionHeader64<LE>), Error> {
        self.find(name).ok_or_else(|| Error::new(name, "the section is missing"))
    }

    fn contents(&self, name: &str) -> Result<&'a [u8], Error> {
        self.need(name)?.1.data(LE, self.bytes).map_err(|why| Error::new(name, why))
    }

    fn text(&self, name: &str) -> Result<&'a str, Error> {
        let text = str::from_utf8(self.contents(name)?).map_err(|why| Error::new(name, why))?;
        Ok(text.trim_end_matches('\0'))
    }

    /// The most exact of the notes decides.
    fn device(&self) -> Result<&'static Device, Error> {
        let damaged = |why| Error::new(NOTES, why);
        let mut values = HashMap::new();
        let mut notes = self.need(NOTES)?.1.notes(LE, self.bytes).map_err(damaged)?;
        while let Some(note) = notes.as_mut().map_or(Ok(None), |notes| notes.next()).map_err(damaged)? {
            if let (NOTE_OWNER, Ok(value)) = (note.name(), note.desc().try_into()) {
                values.insert(note.n_type(LE).0, u32::from_le_bytes(value));
            }
        }
        let by = |note, field: fn(&Device) -> u32| {
            Device::ALL.iter().find(|it| values.get(&note) == Some(&field(it)))
        };
        let found = by(NOTE_IP_VERSION, |it| it.ip_version).or(by(NOTE_PRODUCT, |it| it.product));
        found.or(by(NOTE_CORE, |it| it.core)).ok_or_else(|| {
            let [product, core] =
                [NOTE_PRODUCT, NOTE_CORE].map(|note| values.get(&note).copied().unwrap_or(0));
            Error::new(
                NOTES,
                format!("the device (product {product:#x}, core {core:#x}) is neither Xe2 nor Xe3"),
            )
        })
    }

    fn read_kernels(&mut self, zebin: &mut Zebin) -> Result<(), Error> {
        zebin.kernels = info::read_ze_info(self.text(ZE_INFO)?).map_err(|why| Error::new(ZE_INFO, why))?;
        for (number, kernel) in zebin.kernels.iter_mut().enumerate() {
            let code = format!("{CODE_PREFIX}{}", kernel.signature.name);
            if self.known.insert(self.need(&code)?.0, Section::Code(number)).is_some() {
                return Err(Error::new(ZE_INFO, format!("two kernels are named {}", kernel.signature.name)));
            }
            kernel.code = self.contents(&code)?.to_vec();
            let lines = format!("{LINES_PREFIX}{}", kernel.signature.name);
            if self.find(&lines).is_some() {
                let (words, _) = self.contents(&lines)?.as_chunks::<4>();
                let rows = words.as_chunks::<3>().0.iter().map(|row| row.map(u32::from_le_bytes));
                kernel.lines.rows = rows.map(|[offset, file, line]| LineRow { offset, file, line }).collect();
            }
        }
        if self.find(SIGNATURES).is_some() {
            info::read_signatures(self.text(SIGNATURES)?, &mut zebin.kernels)
                .map_err(|why| Error::new(SIGNATURES, why))?;
        }
        Ok(())
    }

    fn read_data(&mut self, zebin: &mut Zebin) -> Result<(), Error> {
        let mut total = 0;
        for &kind in DataKind::ALL {
            let Some((index, section)) = self.find(kind.name()) else { continue };
            // Zero-filled sections take no room in the file, so a damaged size must not be believed.
            total = section.sh_size(LE).saturating_add(total);
            limits::DATA_BYTES.check(total).map_err(|why| Error::new(kind, why))?;
            let bytes = match section.sh_type(LE) {
                elf::SHT_NOBITS => vec![0; section.sh_size(LE) as usize],
                _ => self.contents(kind.name())?.to_vec(),
            };
            zebin.data.push(Data { kind, bytes, relocations: Vec::new() });
            self.known.insert(index, Section::Data(kind));
        }
        Ok(())
    }

    fn section_name(&self, section: &SectionHeader64<LE>) -> String {
        String::from_utf8_lossy(self.table.section_name(LE, section).unwrap_or_default()).into_owned()
    }

    /// A symbol's name, and the symbol if it lies in code or data. One for a whole section takes its name.
    fn symbol(
        &self,
        symbols: &SymbolTable<'a, Header>,
        index: SymbolIndex,
    ) -> object::Result<(String, Option<Symbol>)> {
        let entry = symbols.symbol(index)?;
        let home = symbols.symbol_section(LE, entry, index)?;
        let name = match home {
            Some(home) if entry.st_type() == elf::STT_SECTION => self.section_name(self.table.section(home)?),
            _ => String::from_utf8_lossy(symbols.symbol_name(LE, entry)?).into_owned(),
        };
        let symbol = home.and_then(|home| self.known.get(&home)).map(|&section| Symbol {
            name: name.clone(),
            section,
            offset: entry.st_value(LE),
            size: entry.st_size(LE),
            global: entry.st_bind() != elf::STB_LOCAL,
        });
        Ok((name, symbol))
    }

    fn read_links(&self, zebin: &mut Zebin) -> Result<(), Error> {
        let damaged = |why| Error::new(".symtab", why);
        let symbols = self.table.symbols(LE, self.bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        for (index, _) in symbols.enumerate().skip(1) {
            let (_, Some(mut symbol)) = self.symbol(&symbols, index).map_err(damaged)? else { continue };
            // Intel's compiler counts a zero-filled variable from the start of the data before it.
            if let Section::Data(kind) = symbol.section
                && let Some(zeros) = kind.zero_filled_part().filter(|zeros| self.find(zeros.name()).is_some())
                && let Some(offset) = symbol.offset.checked_sub(zebin.bytes_of(symbol.section).len() as u64)
            {
                (symbol.section, symbol.offset) = (Section::Data(zeros), offset);
            }
            if symbol.offset > zebin.bytes_of(symbol.section).len() as u64 {
                return Err(Error::new(".symtab", format!("{} lies outside its section", symbol.name)));
            }
            if symbol.global || symbol.name != ENTRY_SYMBOL {
                zebin.symbols.push(symbol);
            }
        }
        for section in self.table.iter() {
            let Some(&target) = self.known.get(&section.info_link(LE)) else { continue };
            let wrong = |why: String| Error::new(self.section_name(section), why);
            for (offset, code, index, addend) in
                self.relocations(section).map_err(|why| wrong(why.to_string()))?
            {
                let kind = u8::try_from(code).ok().and_then(RelocationKind::from_code);
                let kind = kind.ok_or_else(|| wrong(format!("relocation type {code} is not supported")))?;
                let (symbol, _) = self
                    .symbol(&symbols, SymbolIndex(index as usize))
                    .map_err(|why| wrong(why.to_string()))?;
                zebin.add_relocation(target, Relocation { offset, kind, symbol, addend }).map_err(wrong)?;
            }
        }
        Ok(())
    }

    /// The offset, type, symbol and addend of each relocation that `section` holds.
    fn relocations(&self, section: &SectionHeader64<LE>) -> object::Result<Vec<(u64, u32, u32, i64)>> {
        let plain = section.rel(LE, self.bytes)?.map_or(&[][..], |(entries, _)| entries);
        let with_addend = section.rela(LE, self.bytes)?.map_or(&[][..], |(entries, _)| entries);
        let plain = plain.iter().map(|it| (it.r_offset(LE), it.r_type(LE).0, it.r_sym(LE), 0));
        let with_addend = with_addend
            .iter()
            .map(|it| (it.r_offset(LE), it.r_type(LE, false).0, it.r_sym(LE, false), it.r_addend(LE)));
        Ok(plain.chain(with_addend).collect())
    }
}

impl Zebin {
    /// Empty for data of a kind that the zebin lacks.
    pub fn bytes_of(&self, section: Section) -> &[u8] {
        match section {
            Section::Code(kernel) => &self.kernels[kernel].code,
            Section::Data(kind) => {
                self.data.iter().find(|data| data.kind == kind).map_or(&[], |data| &data.bytes)
            }
        }
    }

    /// In data, the runtime adds the address to what is there already; that moves into the addend.
    pub(crate) fn add_relocation(
        &mut self,
        section: Section,
        mut relocation: Relocation,
    ) -> Result<(), String> {
        let (start, size) = (relocation.offset, relocation.kind.bytes());
        if start.saturating_add(size) > self.bytes_of(section).len() as u64 {
            return Err(format!("the relocation at {start:#x} lies outside its section"));
        }
        match section {
            Section::Code(kernel) => self.kernels[kernel].relocations.push(relocation),
            Section::Data(kind) => {
                let data = self.data.iter_mut().find(|data| data.kind == kind).expect("it has bytes");
                if let (RelocationKind::Address, Some(present)) =
                    (relocation.kind, data.bytes[start as usize..].first_chunk_mut())
                {
                    relocation.addend =
                        relocation.addend.wrapping_add(i64::from_le_bytes(std::mem::take(present)));
                }
                data.relocations.push(relocation);
            }
        }
        Ok(())
    }
}
