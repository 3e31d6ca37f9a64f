//! The meaning of a send's descriptors, for memory and for the gateway.

use crate::{Desc, ExDesc, GRF_BYTES, Send, Sfid};

coded! {
    /// An operation on memory. The atomics' second payload has [`Operation::data_operands`] blocks.
    Operation {
        Load = 0x00 "load",
        /// Loads the components that a mask picks.
        LoadQuad = 0x02 "load_quad",
        LoadBlock2d = 0x03 "load_block2d",
        Store = 0x04 "store",
        StoreQuad = 0x06 "store_quad",
        StoreBlock2d = 0x07 "store_block2d",
        AtomicInc = 0x08 "atomic_iinc",
        AtomicDec = 0x09 "atomic_idec",
        AtomicLoad = 0x0a "atomic_load",
        /// Exchanges.
        AtomicStore = 0x0b "atomic_store",
        AtomicAdd = 0x0c "atomic_iadd",
        AtomicSub = 0x0d "atomic_isub",
        AtomicSMin = 0x0e "atomic_smin",
        AtomicSMax = 0x0f "atomic_smax",
        AtomicUMin = 0x10 "atomic_umin",
        AtomicUMax = 0x11 "atomic_umax",
        /// The compared value comes first, then the new one.
        AtomicCas = 0x12 "atomic_icas",
        AtomicFAdd = 0x13 "atomic_fadd",
        AtomicFSub = 0x14 "atomic_fsub",
        AtomicFMin = 0x15 "atomic_fmin",
        AtomicFMax = 0x16 "atomic_fmax",
        AtomicFCas = 0x17 "atomic_fcas",
        AtomicAnd = 0x18 "atomic_and",
        AtomicOr = 0x19 "atomic_or",
        AtomicXor = 0x1a "atomic_xor",
    }
}

impl Operation {
    #[inline]
    pub const fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::LoadQuad | Self::LoadBlock2d)
    }

    #[inline]
    pub const fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::StoreQuad | Self::StoreBlock2d)
    }

    #[inline]
    pub const fn is_atomic(self) -> bool {
        !self.is_load() && !self.is_store()
    }

    #[inline]
    pub const fn is_quad(self) -> bool {
        matches!(self, Self::LoadQuad | Self::StoreQuad)
    }

    #[inline]
    pub const fn is_block_2d(self) -> bool {
        matches!(self, Self::LoadBlock2d | Self::StoreBlock2d)
    }

    /// How many values each lane sends along with its address.
    pub const fn data_operands(self) -> u8 {
        match self {
            Self::AtomicInc | Self::AtomicDec | Self::AtomicLoad => 0,
            Self::AtomicCas | Self::AtomicFCas => 2,
            _ => !self.is_load() as u8,
        }
    }
}

coded! {
    AddressSize {
        A16 = 1 "a16",
        A32 = 2 "a32",
        A64 = 3 "a64",
    }
}

impl AddressSize {
    pub const fn bytes(self) -> u32 {
        1 << self.code()
    }
}

coded! {
    DataSize {
        D8 = 0 "d8",
        D16 = 1 "d16",
        D32 = 2 "d32",
        D64 = 3 "d64",
        /// A byte in memory, zero-extended to a dword in the register.
        D8U32 = 4 "d8u32",
        D16U32 = 5 "d16u32",
    }
}

impl DataSize {
    #[inline]
    pub const fn memory_bytes(self) -> u32 {
        1 << (self.code() & 3)
    }

    #[inline]
    pub const fn register_bytes(self) -> u32 {
        match self {
            Self::D8U32 | Self::D16U32 => 4,
            _ => self.memory_bytes(),
        }
    }
}

/// What addresses count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Surface {
    Flat,
    /// A bindless surface state, which this dword of `a0` names.
    Bindless(u8),
    /// A surface state, which this dword of `a0` names. Scratch memory is one.
    State(u8),
    /// An entry of the binding table.
    Table(u8),
}

impl Surface {
    /// The heap that holds a kernel's indirect data.
    pub const INDIRECT_DATA: Self = Self::Table(255);

    /// The width of the signed immediate offset that a message to this surface can carry.
    pub const fn offset_bits(self) -> u32 {
        match self {
            Self::Flat => 20,
            Self::Bindless(_) | Self::State(_) => 17,
            Self::Table(_) => 12,
        }
    }

    /// Whether a message to this surface can add `offset` bytes to every address by itself.
    pub const fn takes_offset(self, offset: i64) -> bool {
        let limit = 1 << (self.offset_bits() - 1);
        offset % 4 == 0 && -limit <= offset && offset < limit
    }
}

/// A load, store or atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// [`Sfid::Ugm`] or [`Sfid::Slm`].
    pub sfid: Sfid,
    pub operation: Operation,
    pub address_size: AddressSize,
    pub data_size: DataSize,
    /// Components per address: 1, 2, 3, 4, 8, 16, 32 or 64. For a quad operation, their 4-bit mask.
    pub vector: u8,
    /// One address, and contiguous data in the registers. A 2D block is transposed as a matrix.
    pub transposed: bool,
    /// A 2D block's rows are interleaved into dwords, as `dpas` wants its `src1`.
    pub vnni: bool,
    /// The L1 and L3 policy; 0 is the default.
    pub cache: u8,
    pub surface: Surface,
    /// Bytes added to every address. For a 2D block, ten bits of x and then ten of y, in elements.
    pub offset: i32,
}

coded! {
    FenceScope {
        Group = 0 "group",
        Local = 1 "local",
        Tile = 2 "tile",
        Gpu = 3 "gpu",
        Gpus = 4 "gpus",
        SystemRelease = 5 "sysrel",
        SystemAcquire = 6 "sysacq",
    }
}

coded! {
    FenceAction {
        None = 0 "none",
        Evict = 1 "evict",
        Invalidate = 2 "invalidate",
        Discard = 3 "discard",
        Clean = 4 "clean",
        FlushL3 = 5 "flushl3",
        /// What Intel's compiler writes for "none" on some devices.
        Type6 = 6 "type6",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    pub sfid: Sfid,
    pub scope: FenceScope,
    pub action: FenceAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    Access(Access),
    Fence(Fence),
    /// Signals the work-group's barrier; `sync.bar` then waits for it.
    Barrier,
    EndOfThread,
}

/// The registers of a message's result and first payload, which every descriptor holds in the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    pub dst: u8,
    pub src0: u8,
}

impl Lengths {
    pub const fn of(desc: u32) -> Self {
        Self { dst: DST_LEN.get(desc), src0: SRC0_LEN.get(desc) }
    }

    const fn bits(self) -> u32 {
        DST_LEN.put(self.dst) | SRC0_LEN.put(self.src0)
    }
}

/// A field of the descriptor: its lowest bit and its width.
#[derive(Clone, Copy)]
struct Field(u32, u32);

impl Field {
    const fn get(self, desc: u32) -> u8 {
        (desc >> self.0 & ((1 << self.1) - 1)) as u8
    }

    const fn put(self, value: u8) -> u32 {
        (value as u32 & ((1 << self.1) - 1)) << self.0
    }
}

const OPERATION: Field = Field(0, 6);
const ADDRESS_SIZE: Field = Field(7, 2);
const VNNI: Field = Field(7, 1);
const DATA_SIZE: Field = Field(9, 3);
const VECTOR: Field = Field(12, 3);
const QUAD_MASK: Field = Field(12, 4);
const TRANSPOSED: Field = Field(15, 1);
const CACHE: Field = Field(16, 4);
const DST_LEN: Field = Field(20, 5);
const SRC0_LEN: Field = Field(25, 4);
const SURFACE: Field = Field(29, 2);
const FENCE_SCOPE: Field = Field(9, 3);
const FENCE_ACTION: Field = Field(12, 3);
const GATEWAY_OPERATION: Field = Field(0, 3);
/// In the ExDesc.
const TABLE_INDEX: Field = Field(24, 8);

const FENCE: u8 = 0x1f;
const GATEWAY_END_OF_THREAD: u8 = 0;
const GATEWAY_BARRIER: u8 = 4;
/// Both vendors' compilers set this bit when a thread ends.
const END_OF_THREAD_DESC: u32 = 0x10;
const VECTOR_SIZES: [u8; 8] = [1, 2, 3, 4, 8, 16, 32, 64];
/// Where the offset starts in an ExDesc.
const OFFSET_SHIFT: u32 = 12;

impl Access {
    /// One component for each lane, flat, with 64-bit addresses for global memory and 32-bit for shared.
    pub const fn new(sfid: Sfid, operation: Operation, data_size: DataSize) -> Self {
        Self {
            sfid,
            operation,
            address_size: if matches!(sfid, Sfid::Slm) { AddressSize::A32 } else { AddressSize::A64 },
            data_size,
            vector: 1,
            transposed: false,
            vnni: false,
            cache: 0,
            surface: Surface::Flat,
            offset: 0,
        }
    }

    #[inline]
    pub const fn components(self) -> u32 {
        if self.operation.is_quad() { self.vector.count_ones() } else { self.vector as u32 }
    }

    /// The L1 and L3 policies as `iga64` spells them, or `None` if the operation cannot have these.
    pub const fn cache_policy(self) -> Option<&'static str> {
        let (loads, stores) = (self.operation.is_load(), self.operation.is_store());
        Some(match self.cache {
            0 => "",
            _ if matches!(self.sfid, Sfid::Slm) => return None,
            2 => ".uc.uc",
            4 if loads => ".uc.ca",
            5 if loads => ".uc.cc",
            6 if loads => ".ca.uc",
            8 if loads => ".ca.ca",
            9 if loads => ".ca.cc",
            10 if loads || stores => ".st.uc",
            12 if loads => ".st.ca",
            14 if loads => ".ri.ri",
            4 => ".uc.wb",
            6 if stores => ".wt.uc",
            8 if stores => ".wt.wb",
            12 if stores => ".st.wb",
            14 if stores => ".wb.wb",
            _ => return None,
        })
    }

    /// The x and y that [`Access::offset`] holds for a 2D block.
    pub const fn block_offset(self) -> [i32; 2] {
        const BITS: u32 = 10;
        [self.offset << (32 - BITS) >> (32 - BITS), self.offset >> BITS]
    }

    /// The registers that the addresses of `lanes` lanes take.
    pub const fn address_len(self, lanes: u8) -> u32 {
        if self.transposed || self.operation.is_block_2d() {
            return 1;
        }
        (lanes as u32 * self.address_size.bytes()).div_ceil(GRF_BYTES)
    }

    /// The registers that one component of `lanes` lanes takes, unless transposed.
    #[inline]
    pub const fn component_len(self, lanes: u8) -> u32 {
        (lanes as u32 * self.data_size.register_bytes()).div_ceil(GRF_BYTES)
    }

    /// The registers that a result or a data operand takes. A 2D block's size is in its payload instead.
    pub const fn data_len(self, lanes: u8) -> u32 {
        if self.transposed {
            (self.components() * self.data_size.register_bytes()).div_ceil(GRF_BYTES)
        } else {
            self.components() * self.component_len(lanes)
        }
    }

    /// The send for `lanes` lanes. Without `result`, a load prefetches and an atomic returns nothing.
    ///
    /// # Panics
    /// If `vector` is no vector size, or the offset or a length does not fit its field.
    pub fn to_send(self, lanes: u8, result: bool) -> Send {
        let data_len = self.data_len(lanes);
        let src1_len = data_len * u32::from(self.operation.data_operands());
        assert!(data_len.max(src1_len) < 32, "{self:?} moves too many registers");
        let dst = if result && !self.operation.is_store() { data_len as u8 } else { 0 };
        self.to_send_with_lengths(Lengths { dst, src0: self.address_len(lanes) as u8 }, src1_len as u8)
    }

    /// As [`Access::to_send`], with lengths that the caller knows, as it must for a 2D block.
    pub fn to_send_with_lengths(self, lengths: Lengths, src1_len: u8) -> Send {
        let shape = if self.operation.is_block_2d() {
            VNNI.put(self.vnni.into()) | TRANSPOSED.put(self.transposed.into())
        } else if self.operation.is_quad() {
            ADDRESS_SIZE.put(self.address_size.code()) | QUAD_MASK.put(self.vector)
        } else {
            assert!(self.surface.takes_offset(self.offset.into()), "the offset of {self:?} does not fit");
            let vector = VECTOR_SIZES.iter().position(|&size| size == self.vector).expect("a vector size");
            ADDRESS_SIZE.put(self.address_size.code())
                | VECTOR.put(vector as u8)
                | TRANSPOSED.put(self.transposed.into())
        };
        let offset = self.offset as u32 & ((1 << self.surface.offset_bits()) - 1);
        // Beside an ExDesc in `a0`, the offset steps over the three bits that name the dword.
        let split = (offset >> 4) << 19 | (offset & 0xf) << OFFSET_SHIFT;
        let (surface, ex_desc) = match self.surface {
            Surface::Flat => (0, ExDesc::Immediate(offset << OFFSET_SHIFT)),
            Surface::Bindless(dword) => (1, ExDesc::Address { dword, immediate: split }),
            Surface::State(dword) => (2, ExDesc::Address { dword, immediate: split }),
            Surface::Table(index) => (3, ExDesc::Immediate(TABLE_INDEX.put(index) | offset << OFFSET_SHIFT)),
        };
        let desc = OPERATION.put(self.operation.code())
            | DATA_SIZE.put(self.data_size.code())
            | shape
            | CACHE.put(self.cache)
            | lengths.bits()
            | SURFACE.put(surface);
        Send { sfid: self.sfid, desc: Desc::Immediate(desc), ex_desc, src1_len, end_of_thread: false }
    }

    fn decode(sfid: Sfid, desc: u32, ex_desc: ExDesc) -> Result<Self, &'static str> {
        let operation = Operation::from_code(OPERATION.get(desc)).ok_or("an unknown memory operation")?;
        let (surface, offset) = match (SURFACE.get(desc), ex_desc) {
            (0, ExDesc::Immediate(bits)) => (Surface::Flat, bits >> OFFSET_SHIFT),
            (3, ExDesc::Immediate(bits)) => (Surface::Table(TABLE_INDEX.get(bits)), bits >> OFFSET_SHIFT),
            (kind @ (1 | 2), ExDesc::Address { dword, immediate }) => {
                let surface = if kind == 1 { Surface::Bindless(dword) } else { Surface::State(dword) };
                (surface, (immediate >> 19) << 4 | immediate >> OFFSET_SHIFT & 0xf)
            }
            (1 | 2, _) => return Err("a surface state that is not named by a0"),
            _ => return Err("a flat or binding-table access whose ExDesc is in a0"),
        };
        let unused = 32 - surface.offset_bits();
        let (block, quad) = (operation.is_block_2d(), operation.is_quad());
        let address_size =
            if block { Some(AddressSize::A64) } else { AddressSize::from_code(ADDRESS_SIZE.get(desc)) };
        Ok(Self {
            sfid,
            operation,
            address_size: address_size.ok_or("an unknown address size")?,
            data_size: DataSize::from_code(DATA_SIZE.get(desc)).ok_or("an unknown data size")?,
            vector: if quad { QUAD_MASK.get(desc) } else { VECTOR_SIZES[usize::from(VECTOR.get(desc))] },
            transposed: !quad && TRANSPOSED.get(desc) != 0,
            vnni: block && VNNI.get(desc) != 0,
            cache: CACHE.get(desc),
            surface,
            offset: ((offset << unused) as i32) >> unused,
        })
    }
}

impl Message {
    /// What `send` asks for. The error is a noun phrase for a message that has no description here.
    pub fn decode(send: Send) -> Result<Self, &'static str> {
        let Desc::Immediate(desc) = send.desc else { return Err("a descriptor in a0") };
        match send.sfid {
            Sfid::Gateway => match GATEWAY_OPERATION.get(desc) {
                GATEWAY_END_OF_THREAD => Ok(Self::EndOfThread),
                GATEWAY_BARRIER => Ok(Self::Barrier),
                _ => Err("an unknown gateway message"),
            },
            Sfid::Ugm | Sfid::Slm | Sfid::Tgm if OPERATION.get(desc) == FENCE => Ok(Self::Fence(Fence {
                sfid: send.sfid,
                scope: FenceScope::from_code(FENCE_SCOPE.get(desc)).ok_or("an unknown fence scope")?,
                action: FenceAction::from_code(FENCE_ACTION.get(desc)).ok_or("an unknown fence action")?,
            })),
            Sfid::Ugm | Sfid::Slm => Access::decode(send.sfid, desc, send.ex_desc).map(Self::Access),
            Sfid::Tgm | Sfid::Sampler => Err("an image message"),
            _ => Err("a graphics message"),
        }
    }

    /// The send for `lanes` lanes, with a result wherever the message has one.
    pub fn to_send(self, lanes: u8) -> Send {
        let (sfid, desc, dst) = match self {
            Self::Access(access) => return access.to_send(lanes, true),
            Self::Fence(Fence { sfid, scope, action }) => (
                sfid,
                OPERATION.put(FENCE) | FENCE_SCOPE.put(scope.code()) | FENCE_ACTION.put(action.code()),
                1,
            ),
            Self::Barrier => (Sfid::Gateway, GATEWAY_OPERATION.put(GATEWAY_BARRIER), 0),
            Self::EndOfThread => (Sfid::Gateway, END_OF_THREAD_DESC, 0),
        };
        Send {
            sfid,
            desc: Desc::Immediate(desc | Lengths { dst, src0: 1 }.bits()),
            ex_desc: ExDesc::Immediate(0),
            src1_len: 0,
            end_of_thread: self == Self::EndOfThread,
        }
    }
}
