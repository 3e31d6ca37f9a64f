//! Reads a linked or a relocatable code object.
//!
//! A linked object has lost the relocations of its code. They are found again from the one sequence in
//! which compilers form an address: `s_getpc_b64`, then `s_add_u32` and `s_addc_u32` with literals.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use treepie_launch::limits;

use super::RelocationKind::{Address, RelativeHigh, RelativeLow};
use super::*;
use crate::{Error, Instruction, Op, Placed};

type Header = elf::FileHeader64<LE>;

/// The halves of the distance to a table entry that holds the symbol's address.
const TABLE_LOW: u32 = 8;
const TABLE_HIGH: u32 = 9;

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::new(format!("the code object is damaged: {error}"))
    }
}

/// A section that is loaded. Those of a relocatable object get addresses far apart.
struct Section<'a> {
    range: Range<u64>,
    /// Empty if the section is all zeros.
    bytes: &'a [u8],
    align: u64,
    flags: elf::SectionFlags,
}

/// What a stretch of addresses became.
#[derive(Clone, Copy)]
enum Home {
    Function(usize),
    Data { writable: bool, offset: u64 },
}

struct Reader<'a> {
    file: &'a [u8],
    table: SectionTable<'a, Header>,
    linked: bool,
    /// By section index.
    sections: BTreeMap<usize, Section<'a>>,
    /// With addresses for offsets, in order.
    symbols: Vec<Symbol>,
    names: HashSet<String>,
    /// The end and the home of each stretch, by its start.
    homes: BTreeMap<u64, (u64, Home)>,
    /// The name of whatever starts at an address.
    labels: BTreeMap<u64, String>,
    object: CodeObject,
}

impl CodeObject {
    pub fn read(file: &[u8]) -> Result<Self, Error> {
        let header = Header::parse(file)?;
        header.endian()?;
        let (ident, flags) = (header.e_ident(), header.e_flags(LE).0);
        if header.e_machine(LE).0 != ELF_MACHINE || ident.os_abi.0 != OS_ABI {
            return Err(Error::new("the file is not an AMD HSA code object"));
        }
        if ident.abi_version.abs_diff(ABI_VERSION) > 1 {
            let version = u32::from(ident.abi_version) + 2;
            return Err(Error::new(format!("the code object has version {version}, not 4, 5 or 6")));
        }
        let chip = Chip::ALL.into_iter().find(|chip| chip.elf_machine == flags & 0xff).ok_or_else(|| {
            Error::new(format!("the code object is for an unsupported chip, number {:#x}", flags & 0xff))
        })?;
        let mut modes = Xnack::ALL.into_iter().map(|(mode, _)| mode);
        let xnack = modes.find(|&mode| mode as u32 == flags & Xnack::On as u32).unwrap_or(Xnack::Off);
        let mut reader = Reader {
            file,
            table: header.sections(LE, file)?,
            linked: header.e_type(LE) != elf::ET_REL,
            sections: BTreeMap::new(),
            symbols: Vec::new(),
            names: HashSet::new(),
            homes: BTreeMap::new(),
            labels: BTreeMap::new(),
            object: Self { xnack, ..Self::new(chip) },
        };
        reader.find_sections()?;
        reader.find_symbols()?;
        let kernels = reader.metadata()?;
        reader.split_sections(&kernels);
        reader.attach_kernels(kernels)?;
        reader.read_relocations()?;
        if reader.linked {
            for (start, (_, home)) in reader.homes.clone() {
                if let Home::Function(function) = home {
                    reader.recover_relocations(function, start);
                }
            }
        }
        Ok(reader.object)
    }
}

impl Reader<'_> {
    fn find_sections(&mut self) -> Result<(), Error> {
        let (mut code, mut data) = (0, 0);
        for (index, header) in self.table.enumerate() {
            let (flags, size) = (header.sh_flags(LE), header.sh_size(LE));
            let holds_program = matches!(header.sh_type(LE), elf::SHT_PROGBITS | elf::SHT_NOBITS);
            let name = self.table.section_name(LE, header)?;
            if !holds_program
                || !flags.contains(elf::SHF_ALLOC)
                || matches!(name, b".eh_frame" | b".relro_padding")
            {
                continue;
            }
            let start =
                if self.linked { header.sh_addr(LE) } else { index.0 as u64 * 2 * limits::SOURCE_BYTES.most };
            let align = header.sh_addralign(LE).max(1);
            // Sections may be all zeros or overlap, so the file's size bounds nothing.
            let (limit, total) = match flags.contains(elf::SHF_EXECINSTR) {
                true => {
                    (limits::Limit { most: self.file.len() as u64, of: "bytes that the file has" }, &mut code)
                }
                false => (limits::DATA_BYTES, &mut data),
            };
            *total = size.saturating_add(*total);
            limit.check(*total).map_err(|why| Error::new(format!("section {}: {why}", index.0)))?;
            if start > u64::MAX / 2 || !align.is_power_of_two() || align > MOST_ALIGN {
                return Err(Error::new(format!(
                    "section {} has an impossible address or alignment",
                    index.0
                )));
            }
            let bytes = header.data(LE, self.file)?;
            self.sections.insert(index.0, Section { range: start..start + size, bytes, align, flags });
        }
        Ok(())
    }

    fn address_of(&self, symbol: &elf::Sym64<LE>) -> Option<u64> {
        let section = self.sections.get(&usize::from(symbol.st_shndx(LE).0))?;
        Some(symbol.st_value(LE).wrapping_add(if self.linked { 0 } else { section.range.start }))
    }

    fn find_symbols(&mut self) -> Result<(), Error> {
        let mut table = self.table.symbols(LE, self.file, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = self.table.symbols(LE, self.file, elf::SHT_DYNSYM)?;
        }
        // Global symbols come last in a table, and must keep their names.
        for symbol in
            table.iter().rev().filter(|symbol| matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT))
        {
            if let Some(offset) = self.address_of(symbol) {
                let name = self.unique(&String::from_utf8_lossy(table.symbol_name(LE, symbol)?));
                self.symbols.push(Symbol {
                    name,
                    offset,
                    size: symbol.st_size(LE),
                    global: !symbol.is_local(),
                });
            }
        }
        self.symbols.sort_by_key(|symbol| symbol.offset);
        Ok(())
    }

    fn unique(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while name.is_empty() || !self.names.insert(name.clone()) {
            name = format!("{name}_{}", self.names.len());
        }
        name
    }

    fn metadata(&self) -> Result<Vec<(String, Kernel)>, Error> {
        let mut kernels = Vec::new();
        for header in self.table.iter() {
            let Some(mut notes) = header.notes(LE, self.file)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == NOTE_OWNER && note.n_type(LE).0 == NOTE_METADATA {
                    let value = rmpv::decode::read_value_with_max_depth(&mut note.desc(), 32)
                        .map_err(|error| Error::new(format!("the metadata is damaged: {error}")))?;
                    kernels.extend(metadata::kernels(&value).map_err(Error::new)?);
                }
            }
        }
        Ok(kernels)
    }

    /// Cuts code into functions, and data into the runs between kernel descriptors.
    fn split_sections(&mut self, kernels: &[(String, Kernel)]) {
        let descriptors: HashSet<&String> = kernels.iter().map(|(name, _)| name).collect();
        let (sections, symbols) = (std::mem::take(&mut self.sections), std::mem::take(&mut self.symbols));
        for section in sections.values() {
            let is_code = section.flags.contains(elf::SHF_EXECINSTR);
            let inside: Vec<_> =
                symbols.iter().filter(|symbol| section.range.contains(&symbol.offset)).collect();
            let (mut next, end) = (section.range.start, section.range.end);
            let cuts: Vec<_> =
                inside.iter().filter(|symbol| is_code || descriptors.contains(&symbol.name)).collect();
            for (index, symbol) in cuts.iter().enumerate() {
                let limit = cuts.get(index + 1).map_or(end, |following| following.offset);
                let stop = if symbol.size == 0 {
                    limit
                } else {
                    limit.min(symbol.offset.saturating_add(symbol.size))
                };
                self.add_run(section, next..symbol.offset, &inside);
                if is_code && stop > symbol.offset {
                    self.add_function(section, symbol.offset..stop, symbol.name.clone(), symbol.global);
                }
                next = stop;
            }
            self.add_run(section, next..end, &inside);
        }
        (self.sections, self.symbols) = (sections, symbols);
    }

    fn add_function(&mut self, section: &Section, range: Range<u64>, name: String, global: bool) {
        self.homes.insert(range.start, (range.end, Home::Function(self.object.functions.len())));
        self.labels.insert(range.start, name.clone());
        self.object.functions.push(Function {
            name,
            code: section.copy(&range),
            global,
            ..Function::default()
        });
    }

    /// Keeps what lies between functions or descriptors, unless it is padding.
    fn add_run(&mut self, section: &Section, range: Range<u64>, symbols: &[&Symbol]) {
        let bytes = section.copy(&range);
        if section.flags.contains(elf::SHF_EXECINSTR) {
            if bytes.chunks(4).any(|word| word != PADDING && word != [0; 4]) {
                let name = self.unique("function");
                self.add_function(section, range, name, false);
            }
            return;
        }
        if bytes.is_empty() {
            return;
        }
        let mut symbols: Vec<Symbol> = symbols
            .iter()
            .filter(|symbol| range.contains(&symbol.offset))
            .map(|&symbol| symbol.clone())
            .collect();
        if symbols.first().is_none_or(|first| first.offset != range.start) {
            symbols
                .insert(0, Symbol { name: self.unique("data"), offset: range.start, size: 0, global: false });
        }
        self.labels.extend(symbols.iter().map(|symbol| (symbol.offset, symbol.name.clone())));
        let writable = section.flags.contains(elf::SHF_WRITE);
        let data = self.data(writable);
        let offset = data.pad(section.align) + range.start % section.align;
        data.bytes.resize(offset as usize, 0);
        data.bytes.extend(bytes);
        data.symbols
            .extend(symbols.into_iter().map(|s| Symbol { offset: s.offset - range.start + offset, ..s }));
        self.homes.insert(range.start, (range.end, Home::Data { writable, offset }));
    }

    fn data(&mut self, writable: bool) -> &mut Data {
        if writable { &mut self.object.variables } else { &mut self.object.constants }
    }

    fn attach_kernels(&mut self, kernels: Vec<(String, Kernel)>) -> Result<(), Error> {
        for (name, kernel) in kernels {
            let problem = |what: &str| Error::new(format!("the descriptor `{name}` {what}"));
            let symbol = self
                .symbols
                .iter()
                .find(|symbol| symbol.name == name)
                .ok_or_else(|| problem("is missing"))?;
            let section = self.sections.values().find(|section| section.range.contains(&symbol.offset));
            let bytes =
                section.and_then(|s| s.bytes.get((symbol.offset - s.range.start) as usize..)?.first_chunk());
            let (descriptor, distance) =
                Descriptor::from_bytes(bytes.ok_or_else(|| problem("is cut short"))?)
                    .ok_or_else(|| problem("has a reserved bit set"))?;
            let entry = match self.linked {
                true => self.labels.get(&symbol.offset.wrapping_add_signed(distance)).map(String::as_str),
                false => name.strip_suffix(DESCRIPTOR_SUFFIX),
            };
            let function =
                self.object.functions.iter_mut().find(|function| Some(&function.name[..]) == entry);
            function.ok_or_else(|| problem("points at no function"))?.kernel =
                Some(Kernel { descriptor, ..kernel });
        }
        Ok(())
    }

    /// An address as a symbol and an addend. One just outside all data belongs to the nearest.
    fn name_of(&self, address: u64) -> Option<(String, i64)> {
        let before = self
            .homes
            .range(..=address)
            .next_back()
            .map(|(&start, &(end, _))| address.min(end - 1).max(start));
        let after = self.homes.range(address..).next().map(|(&start, _)| start);
        let nearest = before.into_iter().chain(after).min_by_key(|near| near.abs_diff(address))?;
        let (&start, name) = self.labels.range(..=nearest).next_back()?;
        Some((name.clone(), address.wrapping_sub(start) as i64))
    }

    fn add_relocation(
        &mut self,
        place: u64,
        kind: RelocationKind,
        (symbol, addend): (String, i64),
    ) -> Option<()> {
        let (&start, &(end, home)) = self.homes.range(..=place).next_back()?;
        let size = if kind == Address { 8 } else { 4 };
        (end.checked_sub(place)? >= size).then_some(())?;
        let (bytes, relocations, offset) = match home {
            Home::Function(index) => {
                let function = &mut self.object.functions[index];
                (&mut function.code, &mut function.relocations, place - start)
            }
            Home::Data { writable, offset } => {
                let data = self.data(writable);
                (&mut data.bytes, &mut data.relocations, place - start + offset)
            }
        };
        bytes[offset as usize..][..size as usize].fill(0);
        relocations.push(Relocation { offset, kind, symbol, addend });
        Some(())
    }

    /// The name of eight bytes that hold the address of `symbol`.
    fn table_entry(&mut self, symbol: String) -> String {
        let name = format!("{symbol}.address");
        if self.names.insert(name.clone()) {
            let data = &mut self.object.variables;
            let offset = data.pad(8);
            data.bytes.extend([0; 8]);
            data.symbols.push(Symbol { name: name.clone(), offset, size: 8, global: false });
            data.relocations.push(Relocation { offset, kind: Address, symbol, addend: 0 });
        }
        name
    }

    fn read_relocations(&mut self) -> Result<(), Error> {
        for header in self.table.iter() {
            let Some((relocations, link)) = header.rela(LE, self.file)? else { continue };
            let base = match self.sections.get(&(header.sh_info(LE) as usize)) {
                _ if self.linked && header.sh_flags(LE).contains(elf::SHF_ALLOC) => 0,
                Some(section) if !self.linked => section.range.start,
                _ => continue,
            };
            let symbols = self.table.symbol_table_by_index(LE, self.file, link)?;
            for relocation in relocations {
                let (kind, addend) = (relocation.r_type(LE, false).0, relocation.r_addend(LE));
                let place = base.wrapping_add(relocation.r_offset(LE));
                let damaged =
                    || Error::new(format!("the relocation of type {kind} at {place:#x} cannot be applied"));
                let (symbol, extra) = match relocation.r_sym(LE, false) {
                    0 => self.name_of(addend as u64).map(|(name, extra)| (name, extra.wrapping_sub(addend))),
                    index => {
                        let symbol = symbols.symbol(SymbolIndex(index as usize))?;
                        match self.address_of(symbol) {
                            Some(address) => self.name_of(address),
                            None => {
                                Some((String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?).into(), 0))
                            }
                        }
                    }
                }
                .ok_or_else(damaged)?;
                let (kind, symbol) = match kind {
                    RELATIVE_ENTRY => continue,
                    RELATIVE_64 => (Address, symbol),
                    TABLE_LOW => (RelativeLow, self.table_entry(symbol)),
                    TABLE_HIGH => (RelativeHigh, self.table_entry(symbol)),
                    _ => {
                        let known =
                            [Address, RelativeLow, RelativeHigh].into_iter().find(|&k| k as u32 == kind);
                        (known.ok_or_else(damaged)?, symbol)
                    }
                };
                self.add_relocation(place, kind, (symbol, addend.wrapping_add(extra))).ok_or_else(damaged)?;
            }
        }
        Ok(())
    }

    fn recover_relocations(&mut self, function: usize, start: u64) {
        let (code, mut offset, mut placed) = (&self.object.functions[function].code, 0, Vec::new());
        while offset < code.len() {
            let decoded = Instruction::decode(&code[offset..]);
            placed.extend(decoded.map(|(instruction, size)| Placed { offset, size, instruction }));
            offset += decoded.map_or(4, |(_, size)| size);
        }
        for window in placed.windows(3) {
            let [_, low, high] = [0, 1, 2].map(|index| window[index]);
            let ops = window.iter().map(|placed| placed.instruction.op);
            if let (Some(low_half), Some(high_half)) = (low.instruction.literal(), high.instruction.literal())
                && ops.eq([Op::s_getpc_b64, Op::s_add_u32, Op::s_addc_u32])
                && let counter = start + low.offset as u64
                && let Some((symbol, addend)) =
                    self.name_of(counter.wrapping_add(u64::from(high_half) << 32 | u64::from(low_half)))
            {
                for (placed, kind) in [(low, RelativeLow), (high, RelativeHigh)] {
                    let place = start + placed.offset as u64 + 4;
                    self.add_relocation(
                        place,
                        kind,
                        (symbol.clone(), addend.wrapping_add((place - counter) as i64)),
                    );
                }
            }
        }
    }
}

impl Section<'_> {
    fn copy(&self, range: &Range<u64>) -> Vec<u8> {
        let (start, size) =
            ((range.start - self.range.start) as usize, range.end.saturating_sub(range.start) as usize);
        self.bytes.get(start..start + size).map_or_else(|| vec![0; size], <[u8]>::to_vec)
    }
}
