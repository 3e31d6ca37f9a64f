//! Operands: element types, registers, regions, destinations and sources.

/// The size of a general register.
pub const GRF_BYTES: u32 = 64;

coded! {
    /// An element type. The packed vectors exist only as immediates, and share the low four bits of
    /// their codes with the byte types, which never do.
    Type {
        UB = 0 "ub",
        UW = 1 "uw",
        UD = 2 "ud",
        UQ = 3 "uq",
        B = 4 "b",
        W = 5 "w",
        D = 6 "d",
        Q = 7 "q",
        /// E5M2.
        BF8 = 8 "bf8",
        HF = 9 "hf",
        F = 10 "f",
        DF = 11 "df",
        /// E4M3, from Xe3 on.
        HF8 = 12 "hf8",
        BF = 13 "bf",
        TF32 = 14 "tf32",
        /// Eight unsigned 4-bit integers, which execute as words.
        UV = 16 "uv",
        /// Eight signed 4-bit integers, which execute as words.
        V = 20 "v",
        /// Four 8-bit floats, which execute as `f`.
        VF = 24 "vf",
    }
}

impl Type {
    /// The size of an element; of a packed vector, once unpacked.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::UB | Self::B | Self::BF8 | Self::HF8 => 1,
            Self::UW | Self::W | Self::HF | Self::BF | Self::UV | Self::V => 2,
            Self::UD | Self::D | Self::F | Self::TF32 | Self::VF => 4,
            Self::UQ | Self::Q | Self::DF => 8,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.code() & 8 != 0
    }

    /// A signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::B | Self::W | Self::D | Self::Q | Self::V)
    }

    #[inline]
    pub const fn is_packed_vector(self) -> bool {
        matches!(self, Self::UV | Self::V | Self::VF)
    }

    #[inline]
    pub const fn has_immediates(self) -> bool {
        self.bytes() > 1 && !matches!(self, Self::BF | Self::TF32)
    }

    /// The bits of an immediate of this type.
    #[inline]
    pub const fn immediate_mask(self) -> u64 {
        let bytes = if self.is_packed_vector() { 4 } else { self.bytes() };
        u64::MAX >> (64 - 8 * bytes)
    }

    /// The integer type of `bytes` bytes, which is 1, 2, 4 or 8.
    #[inline]
    pub const fn integer(bytes: u32, signed: bool) -> Self {
        match (bytes, signed) {
            (1, false) => Self::UB,
            (1, true) => Self::B,
            (2, false) => Self::UW,
            (2, true) => Self::W,
            (4, false) => Self::UD,
            (4, true) => Self::D,
            (_, false) => Self::UQ,
            (_, true) => Self::Q,
        }
    }
}

/// A general or architecture register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reg {
    Grf(u8),
    Null,
    /// `a0`
    Address,
    /// `acc0` to `acc7`; 8 to 15 are `mme0` to `mme7`.
    Acc(u8),
    /// `f0` to `f3`, of 32 bits each.
    Flag(u8),
    /// `ce`
    ChannelEnable,
    /// `msg0` and on.
    Message(u8),
    /// `s0`, from Xe3 on.
    Scalar,
    /// `sr0` and on.
    State(u8),
    /// `cr0`
    Control,
    /// `n0`
    Notification,
    Ip,
    /// `tdr0`
    ThreadDependency,
    /// `tm0`
    Timestamp,
    /// `fc0` and on.
    FlowControl(u8),
    /// `dbg0`
    Debug,
}

impl Reg {
    /// Its number among the registers of its kind.
    #[inline]
    pub const fn number(self) -> u8 {
        match self {
            Self::Grf(n)
            | Self::Acc(n)
            | Self::Flag(n)
            | Self::Message(n)
            | Self::State(n)
            | Self::FlowControl(n) => n,
            _ => 0,
        }
    }
}

/// Where an operand's first element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// At `byte` bytes into `reg`.
    Direct { reg: Reg, byte: u8 },
    /// At the byte of the general registers that word `address` of `a0` names, plus `offset`.
    Indirect { address: u8, offset: i16 },
    /// In the instruction: the value's bits, zero-extended. Sources only.
    Immediate(u64),
}

impl Place {
    pub const NULL: Self = Self::Direct { reg: Reg::Null, byte: 0 };

    /// The place `byte` bytes past the start of general register `number`; `byte` may pass its end.
    #[inline]
    pub const fn grf(number: u8, byte: u32) -> Self {
        let reg = Reg::Grf(number + (byte / GRF_BYTES) as u8);
        Self::Direct { reg, byte: (byte % GRF_BYTES) as u8 }
    }

    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        match self {
            Self::Direct { reg, .. } => Some(reg),
            _ => None,
        }
    }

    /// The distance in bytes from the start of `r0`, for a directly named general register.
    #[inline]
    pub const fn grf_byte(self) -> Option<u32> {
        match self {
            Self::Direct { reg: Reg::Grf(number), byte } => Some(number as u32 * GRF_BYTES + byte as u32),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_null(self) -> bool {
        matches!(self, Self::Direct { reg: Reg::Null, .. })
    }
}

/// `<vertical;width,horizontal>`: lanes read rows of `width` elements. Strides count elements.
///
/// Three-source instructions encode less, but are described in full here all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub vertical: u8,
    pub width: u8,
    pub horizontal: u8,
}

impl Region {
    pub const SCALAR: Self = Self::strided(0);
    pub const PACKED: Self = Self::strided(1);
    pub const MAX_WIDTH: u8 = 16;
    /// The vertical strides of three-source instructions, in the order of their codes.
    pub const TERNARY_VERTICALS: [u8; 4] = [0, 1, 4, 8];
    /// The vertical stride of an indirect source that has an address in `a0` for each row.
    pub const ADDRESS_PER_ROW: u8 = u8::MAX;

    #[inline]
    pub const fn new(vertical: u8, width: u8, horizontal: u8) -> Self {
        Self { vertical, width, horizontal }
    }

    /// `<stride;1,0>`
    #[inline]
    pub const fn strided(stride: u8) -> Self {
        Self::new(stride, 1, 0)
    }

    /// `<vertical;horizontal>` of a three-source instruction, whose rows follow one another.
    #[inline]
    pub const fn ternary(vertical: u8, horizontal: u8) -> Self {
        let width = match (vertical, horizontal) {
            (_, 0) => 1,
            (0, _) => Self::MAX_WIDTH,
            _ => vertical.div_ceil(horizontal),
        };
        Self::new(vertical, width, horizontal)
    }

    /// How a three-source instruction spells this region in its first two sources, if it can.
    pub fn ternary_strides(self, lanes: u8) -> Option<(u8, u8)> {
        let spelled = if Self::ternary(self.vertical, self.horizontal) == self
            && Self::TERNARY_VERTICALS.contains(&self.vertical)
        {
            (self.vertical, self.horizontal)
        } else {
            match self.stride(lanes.max(2))? {
                2 => (4, 2),
                stride => (stride, 0),
            }
        };
        Self::TERNARY_VERTICALS.contains(&spelled.0).then_some(spelled)
    }

    #[inline]
    pub const fn has_address_per_row(self) -> bool {
        self.vertical == Self::ADDRESS_PER_ROW
    }

    /// The element that `lane` reads, counted from the first.
    #[inline]
    pub const fn element(self, lane: u32) -> u32 {
        let width = self.width as u32;
        lane / width * self.vertical as u32 + lane % width * self.horizontal as u32
    }

    /// The distance between the elements of neighbouring lanes, if it is the same for all `lanes`.
    #[inline]
    pub const fn stride(self, lanes: u8) -> Option<u8> {
        if lanes == 1 {
            Some(0)
        } else if self.has_address_per_row() {
            None
        } else if self.width == 1 {
            Some(self.vertical)
        } else if self.width >= lanes || self.vertical as u32 == self.width as u32 * self.horizontal as u32 {
            Some(self.horizontal)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dst {
    pub place: Place,
    pub ty: Type,
    /// In elements: 1, 2 or 4.
    pub stride: u8,
    /// For `madm`, `math.invm` and `math.rsqtm`: the register that holds the extra precision.
    pub mme: Option<u8>,
}

impl Dst {
    /// What stands in an instruction that has no destination.
    pub const NONE: Self = Self::null(Type::UB);

    #[inline]
    pub const fn new(place: Place, ty: Type) -> Self {
        Self { place, ty, stride: 1, mme: None }
    }

    #[inline]
    pub const fn reg(reg: Reg, byte: u8, ty: Type) -> Self {
        Self::new(Place::Direct { reg, byte }, ty)
    }

    /// Packed, at `byte` bytes past the start of general register `number`.
    #[inline]
    pub const fn grf(number: u8, byte: u32, ty: Type) -> Self {
        Self::new(Place::grf(number, byte), ty)
    }

    #[inline]
    pub const fn null(ty: Type) -> Self {
        Self::new(Place::NULL, ty)
    }

    #[inline]
    pub const fn with_stride(self, stride: u8) -> Self {
        Self { stride, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Src {
    pub place: Place,
    pub ty: Type,
    pub region: Region,
    /// Applied after `abs`. On a bitwise opcode it inverts the bits.
    pub negate: bool,
    pub abs: bool,
    /// For `madm`, `math.invm` and `math.rsqtm`: the register that holds the extra precision.
    pub mme: Option<u8>,
}

impl Src {
    /// What stands for a source that the instruction does not have.
    pub const NONE: Self = Self::null(Type::UB);

    #[inline]
    pub const fn new(place: Place, region: Region, ty: Type) -> Self {
        Self { place, ty, region, negate: false, abs: false, mme: None }
    }

    /// One element of any register, for all lanes.
    #[inline]
    pub const fn scalar(reg: Reg, byte: u8, ty: Type) -> Self {
        Self::new(Place::Direct { reg, byte }, Region::SCALAR, ty)
    }

    /// A region that starts `byte` bytes past the start of general register `number`.
    #[inline]
    pub const fn grf(number: u8, byte: u32, region: Region, ty: Type) -> Self {
        Self::new(Place::grf(number, byte), region, ty)
    }

    /// An immediate with the low bits of `bits`.
    #[inline]
    pub const fn immediate(bits: u64, ty: Type) -> Self {
        Self::new(Place::Immediate(bits & ty.immediate_mask()), Region::SCALAR, ty)
    }

    #[inline]
    pub const fn null(ty: Type) -> Self {
        Self::new(Place::NULL, Region::SCALAR, ty)
    }

    #[inline]
    pub const fn with_region(self, region: Region) -> Self {
        Self { region, ..self }
    }

    #[inline]
    pub const fn negated(self) -> Self {
        Self { negate: !self.negate, ..self }
    }

    #[inline]
    pub const fn is_immediate(self) -> bool {
        matches!(self.place, Place::Immediate(_))
    }
}
