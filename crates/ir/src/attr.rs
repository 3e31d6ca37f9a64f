//! The part of an instruction that is data, not an operand.

use crate::{
    Conversion, Format, FunctionId, GlobalId, LocalId, Number, Op, Type, Value, VariableId, keywords,
};

/// Declares [`Attr`] and the [`AttrKind`] by which the opcode table asks for each variant.
macro_rules! attrs {
    ($($(#[$doc:meta])* $name:ident $(($($field:ty),*))? $({ $($named:ident: $ty:ty),* })?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Attr {
            $($(#[$doc])* $name $(($($field),*))? $({ $($named: $ty),* })?,)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum AttrKind {
            $($name,)*
        }

        impl Attr {
            pub fn kind(&self) -> AttrKind {
                match self {
                    $(Self::$name { .. } => AttrKind::$name,)*
                }
            }
        }
    };
}

attrs! {
    None,
    /// A component of a vector.
    Component(u32),
    Conversion(Conversion),
    /// Bytes from `offset` on of the kernel's parameter `index`.
    Argument { index: u32, offset: u32 },
    /// A system value and its dimension, which is 0 where it has none.
    System(SystemValue, u32),
    Global(GlobalId),
    Variable(VariableId),
    Local(LocalId),
    Space(Space),
    Access(Access),
    Atomic(AtomicOp, Access),
    Fence(Fence),
    /// An associative opcode, applied within clusters of this many lanes, or with 0 the whole subgroup.
    Reduction { op: Op, cluster: u32 },
    /// The elements of the left and the right factor of a matrix product.
    Factors(Number, Number),
    /// The first marker of the scope that a jump leaves or repeats.
    Scope(Value),
    Function(FunctionId),
}

keywords! {
    /// Where an address points.
    Space {
        Global = "global",
        /// Global memory that nothing writes while the kernel runs.
        Constant = "constant",
        /// Memory of the work-group: OpenCL's `local`.
        Shared = "shared",
        /// Memory of the work-item.
        Private = "private",
        /// Any of global, shared and private, told apart by the address's high 32 bits.
        Generic = "generic",
    }
}

impl Space {
    pub fn address_type(self) -> Type {
        match self {
            Self::Shared | Self::Private => Type::B32,
            Self::Global | Self::Constant | Self::Generic => Type::B64,
        }
    }

    /// The null pointer. Address 0 is a real place in the 32-bit spaces.
    pub fn null(self) -> u64 {
        if self.address_type() == Type::B32 { u32::MAX.into() } else { 0 }
    }

    /// The high 32 bits of a generic address in this space. A global address is its own generic form.
    pub fn generic_tag(self) -> Option<u32> {
        match self {
            Self::Shared => Some(0x4000_0000),
            Self::Private => Some(0x2000_0000),
            Self::Global | Self::Constant | Self::Generic => None,
        }
    }
}

bitflags::bitflags! {
    /// The memories that a fence orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct SpaceSet: u8 {
        const GLOBAL = 1;
        const SHARED = 2;
    }
}

keywords! {
    /// How an access is ordered against those of other work-items.
    Order {
        /// Not atomic: a race is undefined.
        Plain = "plain",
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
    }
}

impl Order {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

keywords! {
    /// The work-items that an ordering concerns, narrowest first.
    MemoryScope {
        Subgroup = "subgroup",
        Workgroup = "workgroup",
        Device = "device",
        System = "system",
    }
}

/// What is known about a memory access. Its address is `base + offset + displacement`, where the 32-bit
/// `offset` is unsigned and the sum wraps at the width of `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// A power of two that divides the whole address.
    pub align: u16,
    pub displacement: i32,
    /// Accesses of two different classes never touch the same byte. Class 0 may touch any.
    pub alias: u16,
    /// The components that a store writes, lowest first. Bits past the last component mean nothing.
    pub write_mask: u16,
    pub order: Order,
    pub scope: MemoryScope,
    /// The access happens exactly as written, and sees other work-groups' writes.
    pub volatile: bool,
    /// Nothing writes this memory while the kernel runs.
    pub invariant: bool,
}

impl Access {
    /// A plain access that may alias anything in its space.
    pub fn new(space: Space, align: u32) -> Self {
        Self {
            space,
            align: align.clamp(1, 1 << 15) as u16,
            displacement: 0,
            alias: 0,
            write_mask: u16::MAX,
            order: Order::Plain,
            scope: MemoryScope::Device,
            volatile: false,
            invariant: space == Space::Constant,
        }
    }

    /// The same access, `bytes` further on.
    pub fn displaced(self, bytes: i32) -> Self {
        let align = 1 << (bytes | i32::from(self.align)).trailing_zeros();
        Self { displacement: self.displacement.wrapping_add(bytes), align, ..self }
    }

    /// Whether a pass may move, merge or drop the access as a single thread would allow.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.order == Order::Plain && !self.volatile
    }
}

keywords! {
    /// What an atomic instruction stores, given the old value and its operand.
    AtomicOp {
        Add = "add",
        Imin = "imin",
        Imax = "imax",
        Umin = "umin",
        Umax = "umax",
        And = "and",
        Or = "or",
        Xor = "xor",
        Exchange = "exchange",
        Fadd = "fadd",
        Fmin = "fmin",
        Fmax = "fmax",
    }
}

impl AtomicOp {
    /// The ALU opcode that combines the old value with the operand. An exchange has none.
    pub fn alu(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::Iadd,
            Self::Imin => Op::Imin,
            Self::Imax => Op::Imax,
            Self::Umin => Op::Umin,
            Self::Umax => Op::Umax,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::Fadd => Op::Fadd,
            Self::Fmin => Op::Fmin,
            Self::Fmax => Op::Fmax,
            Self::Exchange => return None,
        })
    }
}

/// The memory ordering of a fence or barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    pub spaces: SpaceSet,
    pub order: Order,
    pub scope: MemoryScope,
}

keywords! {
    /// A fact about the launch or the work-item's place in it.
    SystemValue {
        LocalId = "local_id",
        GroupId = "group_id",
        /// The size of this group, which is less than the enqueued size in a partial last group.
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        GroupCount = "group_count",
        GlobalSize = "global_size",
        GlobalOffset = "global_offset",
        Dimensions = "dimensions",
        /// The position in the subgroup. Subgroups are filled in order of local id, x first.
        Lane = "lane",
        SubgroupId = "subgroup_id",
        /// The lanes in a full subgroup.
        SubgroupSize = "subgroup_size",
        /// The address of the buffer that `printf` appends to.
        PrintfBuffer = "printf_buffer",
        /// The high word of a generic address in shared memory. A plain function has it from its caller's machine.
        SharedTag = "shared_tag",
        PrivateTag = "private_tag",
    }
}

impl SystemValue {
    pub fn ty(self) -> Type {
        if self == Self::PrintfBuffer { Type::B64 } else { Type::B32 }
    }

    /// How many dimensions the value has.
    pub fn dimensions(self) -> u32 {
        if self <= Self::GlobalOffset { 3 } else { 1 }
    }

    /// The tag as a kernel has it, if this is one.
    pub fn own_tag(self) -> Option<u32> {
        match self {
            Self::SharedTag => Space::Shared.generic_tag(),
            Self::PrivateTag => Space::Private.generic_tag(),
            _ => None,
        }
    }

    pub fn is_divergent(self) -> bool {
        matches!(self, Self::LocalId | Self::Lane)
    }
}

/// The shape of `matrix_mul_add`, in dwords.
pub struct MatrixTile;

impl MatrixTile {
    pub const ROWS: u32 = 8;
    pub const COLUMNS: u32 = 16;
    pub const DEPTH: u32 = 8;
    /// Of the left factor, the right factor and the sum.
    pub const DWORDS: [u32; 3] =
        [Self::ROWS * Self::DEPTH, Self::DEPTH * Self::COLUMNS, Self::ROWS * Self::COLUMNS];
    /// The subgroup sizes that can hold those.
    pub const LANES: [u32; 2] = [16, 32];

    pub fn multiplies(left: Number, right: Number) -> bool {
        match left {
            Number::Float(Format::F16 | Format::BF16) => left == right,
            _ => [left, right].iter().all(|side| matches!(side, Number::Signed(8) | Number::Unsigned(8))),
        }
    }
}
