//! The zebin: the ELF container that Intel's runtimes load.

mod info;
mod read;
pub(crate) mod record;
mod write;
pub(crate) mod yaml;

use treepie_launch::Signature;
pub use treepie_launch::{LineRow, LineTable};

use crate::Device;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zebin {
    pub device: &'static Device,
    /// Intel's compiler keeps functions that are called by address in a kernel of their own,
    /// [`Kernel::FUNCTION_HOLDER`].
    pub kernels: Vec<Kernel>,
    /// At most one of each kind.
    pub data: Vec<Data>,
    pub symbols: Vec<Symbol>,
}

impl Zebin {
    pub fn new(device: &'static Device) -> Self {
        Self { device, kernels: Vec::new(), data: Vec::new(), symbols: Vec::new() }
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.signature.name == name)
    }

    /// `None` for a symbol that the runtime supplies, or that nobody does.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub signature: Signature,
    /// Ends in zero bytes, because the hardware fetches past the last instruction.
    pub code: Vec<u8>,
    pub env: ExecutionEnv,
    /// The layout of the argument block. The runtime expects every parameter here, used or not.
    pub payload: Vec<PayloadArgument>,
    /// How many dimensions of local ids each thread gets, a register each.
    pub local_id_dimensions: u32,
    /// Bytes of scratch memory for each thread, spills included.
    pub scratch_size: u32,
    /// Bytes for each work-item in the buffer at [`PayloadKind::PrivateBase`].
    pub private_buffer_size: u32,
    pub relocations: Vec<Relocation>,
    pub lines: LineTable,
    /// Every other key of the kernel in `.ze_info`, with its value as YAML.
    pub other: Vec<(String, String)>,
}

impl Kernel {
    /// The name of the kernel that only holds functions.
    pub const FUNCTION_HOLDER: &str = "Intel_Symbol_Table_Void_Program";
    /// The zero bytes that must follow the last instruction.
    pub const PADDING: usize = 128;

    /// The size of the argument block, inline data included.
    pub fn argument_bytes(&self) -> u32 {
        const GRANULE: u32 = 32;
        let end = self.payload.iter().map(|argument| argument.offset + argument.size).max();
        end.unwrap_or(0).next_multiple_of(GRANULE)
    }
}

/// What the runtime must set up for a kernel. The names are those of `.ze_info`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExecutionEnv {
    pub grf_count: u32,
    pub simd_size: u32,
    /// The first bytes of the argument block, which arrive in a register: 0 or 32.
    pub inline_data_payload_size: u32,
    /// The second entry point, for launches whose local ids the hardware makes. A multiple of 64.
    pub offset_to_skip_per_thread_data_load: u32,
    pub barrier_count: u32,
    pub slm_size: u32,
    /// 1: the addresses passed for shared parameters already lie past `slm_size`. 0: the kernel adds it.
    pub slm_alloc_mode: u32,
    /// The part of the scratch memory that holds spills.
    pub spill_size: u32,
    /// The part of the scratch memory that holds private variables.
    pub private_size: u32,
    pub has_dpas: bool,
    pub has_global_atomics: bool,
    pub has_stack_calls: bool,
    pub disable_mid_thread_preemption: bool,
    /// Every other key, with its value as YAML.
    pub other: Vec<(String, String)>,
}

/// `size` bytes at `offset` in the argument block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PayloadArgument {
    pub kind: PayloadKind,
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PayloadKind {
    /// The signature's parameter `index`, from its byte `source_offset` on: a struct may come in pieces.
    Parameter {
        index: u32,
        source_offset: u32,
    },
    /// The address of buffer parameter `index`, once more.
    BufferAddress {
        index: u32,
    },
    /// The distance of buffer parameter `index` from the start of its surface.
    BufferOffset {
        index: u32,
    },
    /// Three dwords, as are the next four.
    GlobalIdOffset,
    LocalSize,
    EnqueuedLocalSize,
    GroupCount,
    GlobalSize,
    WorkDimensions,
    /// The address of [`DataKind::Const`].
    ConstBase,
    /// The address of [`DataKind::Global`].
    GlobalBase,
    /// The address of the private memory of all threads.
    PrivateBase,
    PrintfBuffer,
    /// Any other: its keys in `.ze_info`, `arg_type` first, with their values as YAML.
    Other(Vec<(String, String)>),
}

coded! {
    DataKind {
        Const = 0 ".data.const",
        Global = 1 ".data.global",
        ConstZero = 2 ".bss.const",
        GlobalZero = 3 ".bss.global",
        /// The formats of `printf`.
        Strings = 4 ".data.const.string",
    }
}

impl DataKind {
    /// The section that follows this one in memory, with no gap.
    pub const fn zero_filled_part(self) -> Option<Self> {
        match self {
            Self::Const => Some(Self::ConstZero),
            Self::Global => Some(Self::GlobalZero),
            _ => None,
        }
    }

    /// The file holds only its size.
    pub const fn is_zero_filled(self) -> bool {
        matches!(self, Self::ConstZero | Self::GlobalZero)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub kind: DataKind,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    /// The code of the kernel with this index.
    Code(usize),
    Data(DataKind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub section: Section,
    pub offset: u64,
    pub size: u64,
    /// Other modules and the host can see it.
    pub global: bool,
}

coded! {
    RelocationKind {
        Address = 1 "address",
        Low32 = 2 "low32",
        High32 = 3 "high32",
        /// The size of the argument block, where the local ids start.
        PerThreadPayloadOffset = 4 "per_thread_payload_offset",
    }
}

impl RelocationKind {
    /// The bytes that it overwrites.
    pub const fn bytes(self) -> u64 {
        if matches!(self, Self::Address) { 8 } else { 4 }
    }
}

/// The loader writes the address of `symbol` plus `addend` at `offset`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: String,
    pub addend: i64,
}
