//! The code object: the ELF container that AMD's runtimes load, in version 5.
//!
//! The model holds no addresses. Reading turns them into relocations, and writing lays everything out anew.

mod descriptor;
pub(crate) mod metadata;
mod read;
mod write;

pub use descriptor::{Descriptor, Setting};
use treepie_launch::{LineTable, Signature};

use crate::Chip;

/// The machine field of the ELF header.
pub const ELF_MACHINE: u16 = 224;
const OS_ABI: u8 = 64;
/// The ABI version that stands for code object version 5. The versions before and after it read alike.
const ABI_VERSION: u8 = 3;
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: u32 = 32;
/// What follows a kernel's name in the name of its descriptor.
pub(crate) const DESCRIPTOR_SUFFIX: &str = ".kd";
/// The loader adds the object's base to the addend.
const RELATIVE_64: u32 = 13;
/// A descriptor's distance to its code.
const RELATIVE_ENTRY: u32 = 5;
/// The padding between functions: `s_nop 0`.
pub(crate) const PADDING: [u8; 4] = [0, 0, 0x80, 0xbf];
/// The largest alignment that a file may ask for.
pub(crate) const MOST_ALIGN: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub chip: &'static Chip,
    pub xnack: Xnack,
    pub functions: Vec<Function>,
    pub constants: Data,
    pub variables: Data,
}

/// Whether the code runs where the hardware repeats memory instructions after a page fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Xnack {
    Any = 0x100,
    Off = 0x200,
    On = 0x300,
}

impl Xnack {
    /// Each mode with its suffix in a target's name.
    pub(crate) const ALL: [(Self, &str); 3] =
        [(Self::Any, ""), (Self::Off, ":xnack-"), (Self::On, ":xnack+")];
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Other modules and the host can see it.
    pub global: bool,
    pub kernel: Option<Kernel>,
}

impl Function {
    /// The alignment of the first instruction.
    pub fn align(&self) -> u64 {
        if self.kernel.is_some() { 256 } else { 4 }
    }
}

/// What the runtime must know to launch a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub signature: Signature,
    pub descriptor: Descriptor,
    /// Where each of the signature's parameters lies in the argument block.
    pub offsets: Vec<u32>,
    pub hidden: Vec<HiddenArgument>,
    pub max_group_items: u32,
    /// With the named registers, such as `vcc`.
    pub scalar_registers: u32,
    pub vector_registers: u32,
    /// How many registers of each kind were spilled.
    pub scalar_spills: u32,
    pub vector_spills: u32,
    /// Kept in the file, but not in assembly, where an edit would make it wrong.
    pub lines: LineTable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenArgument {
    pub kind: Hidden,
    pub offset: u32,
    pub size: u32,
}

/// An argument that the runtime supplies. The numbers are axes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// The number of whole work-groups.
    BlockCount(usize),
    GroupSize(usize),
    /// The size of the partial work-group, or zero.
    Remainder(usize),
    GlobalOffset(usize),
    Dimensions,
    PrintfBuffer,
    DynamicSharedSize,
    /// Any other, by its value kind.
    Other(String),
}

impl Hidden {
    /// The bytes that version 5 sets aside after the explicit arguments.
    pub const BYTES: u32 = 256;
    pub const ALIGN: u32 = 8;

    /// The known kinds, each with its name, its offset among the hidden arguments and its size.
    pub fn known() -> impl Iterator<Item = (String, HiddenArgument)> {
        let row = |name: String, kind, offset, size| {
            (format!("hidden_{name}"), HiddenArgument { kind, offset, size })
        };
        type PerAxis = (&'static str, fn(usize) -> Hidden, u32, u32);
        let per_axis: [PerAxis; 4] = [
            ("block_count", Self::BlockCount, 0, 4),
            ("group_size", Self::GroupSize, 12, 2),
            ("remainder", Self::Remainder, 18, 2),
            ("global_offset", Self::GlobalOffset, 40, 8),
        ];
        let single = [
            ("grid_dims", Self::Dimensions, 64, 2),
            ("printf_buffer", Self::PrintfBuffer, 72, 8),
            ("dynamic_lds_size", Self::DynamicSharedSize, 120, 4),
        ];
        let axes = per_axis.into_iter().flat_map(move |(name, kind, offset, size)| {
            ["x", "y", "z"].into_iter().enumerate().map(move |(axis, letter)| {
                row(format!("{name}_{letter}"), kind(axis), offset + axis as u32 * size, size)
            })
        });
        axes.chain(single.map(|(name, kind, offset, size)| row(name.into(), kind, offset, size)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// A power of two, or zero if there are no bytes.
    pub align: u64,
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
}

impl Data {
    /// Pads to `align`, and gives the offset of what comes next.
    pub fn pad(&mut self, align: u64) -> u64 {
        self.align = self.align.max(align);
        self.bytes.resize(self.bytes.len().next_multiple_of(align as usize), 0);
        self.bytes.len() as u64
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub global: bool,
}

/// The values are ELF's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Address = 3,
    /// The halves of the distance from the relocated word.
    RelativeLow = 10,
    RelativeHigh = 11,
}

/// The address of `symbol` plus `addend` goes at `offset`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: String,
    pub addend: i64,
}

impl Relocation {
    /// Writes the value into `bytes`, which lie at `base`, given the address of the symbol.
    pub fn apply(&self, bytes: &mut [u8], base: u64, symbol: u64) {
        let address = symbol.wrapping_add_signed(self.addend);
        let distance = address.wrapping_sub(base + self.offset).to_le_bytes();
        let value = match self.kind {
            RelocationKind::Address => &address.to_le_bytes()[..],
            RelocationKind::RelativeLow => &distance[..4],
            RelocationKind::RelativeHigh => &distance[4..],
        };
        bytes[self.offset as usize..][..value.len()].copy_from_slice(value);
    }
}

impl CodeObject {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            chip,
            xnack: Xnack::Any,
            functions: Vec::new(),
            constants: Data::default(),
            variables: Data::default(),
        }
    }

    pub fn kernels(&self) -> impl Iterator<Item = (&Function, &Kernel)> {
        self.functions.iter().filter_map(|function| Some((function, function.kernel.as_ref()?)))
    }

    /// The target as LLVM and the runtime name it.
    pub fn target(&self) -> String {
        let suffix = Xnack::ALL.iter().find(|(mode, _)| *mode == self.xnack).map_or("", |(_, suffix)| suffix);
        format!("amdgcn-amd-amdhsa--{}{suffix}", self.chip.name)
    }

    /// The symbols that are used and not defined, in order.
    pub fn undefined(&self) -> Vec<&str> {
        let data = [&self.constants, &self.variables];
        let in_code = self.functions.iter().flat_map(|function| &function.relocations);
        let used = in_code.chain(data.iter().flat_map(|data| &data.relocations));
        let mut names: std::collections::BTreeSet<&str> = used.map(|used| used.symbol.as_str()).collect();
        let symbols = data.iter().flat_map(|data| &data.symbols).map(|symbol| &symbol.name);
        for name in symbols.chain(self.functions.iter().map(|function| &function.name)) {
            names.remove(name.as_str());
        }
        names.into_iter().collect()
    }
}
