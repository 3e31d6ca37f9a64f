//! Registers and constants, and the 9-bit code that names each in an instruction.

use crate::Type;

/// A register or constant. A wide operand names its first register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    #[default]
    None,
    /// `s0` and up, then the named registers such as `vcc` and `exec`.
    Scalar(u8),
    Vector(u8),
    /// An inline integer, -16 to 64.
    Integer(i8),
    /// An inline float, by its position in `INLINE_FLOATS`.
    Float(u8),
    /// A word that follows the instruction.
    Literal(u32),
    Status(Status),
}

/// A value of the machine that can only be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    SharedBase = 235,
    SharedLimit = 236,
    PrivateBase = 237,
    PrivateLimit = 238,
    VccIsZero = 251,
    ExecIsZero = 252,
    Scc = 253,
}

pub(crate) const STATUS_NAMES: [(Status, &str); 7] = [
    (Status::SharedBase, "src_shared_base"),
    (Status::SharedLimit, "src_shared_limit"),
    (Status::PrivateBase, "src_private_base"),
    (Status::PrivateLimit, "src_private_limit"),
    (Status::VccIsZero, "src_vccz"),
    (Status::ExecIsZero, "src_execz"),
    (Status::Scc, "src_scc"),
];

/// The inline floats as doubles and as halves. The last is 1/(2 pi), as the hardware rounds it.
pub(crate) const INLINE_FLOATS: [(f64, u16); 9] = [
    (0.5, 0x3800),
    (-0.5, 0xb800),
    (1.0, 0x3c00),
    (-1.0, 0xbc00),
    (2.0, 0x4000),
    (-2.0, 0xc000),
    (4.0, 0x4400),
    (-4.0, 0xc400),
    (f64::from_bits(0x3fc4_5f30_6dc9_c882), 0x3118),
];

/// The numbers of the scalar registers that have names.
pub mod register {
    /// How many registers are called `sN`.
    pub const NUMBERED: u8 = 102;
    /// The pair in which a function finds where to return to, and the stack pointer, by convention.
    pub const RETURN_ADDRESS: u8 = 30;
    pub const STACK_POINTER: u8 = 32;
    pub const FLAT_SCRATCH: u8 = 102;
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    /// Names no register.
    pub const RESERVED: u8 = 125;
    pub const EXEC: u8 = 126;
    pub const COUNT: u8 = 128;
}

const ZERO_CODE: u32 = 128;
const LARGEST_INLINE: i8 = 64;
const LEAST_INLINE: i8 = -16;
const NEGATIVE_CODES: u32 = ZERO_CODE + LARGEST_INLINE as u32;
const FLOAT_CODES: u32 = 240;
const LITERAL_CODE: u32 = 255;
pub(crate) const VECTOR_CODES: u32 = 256;

impl Operand {
    pub const VCC: Self = Self::Scalar(register::VCC);
    pub const M0: Self = Self::Scalar(register::M0);
    pub const EXEC: Self = Self::Scalar(register::EXEC);

    /// The shortest operand that reads as `bits`, if any does. A 16-bit integer counts with all 32 bits.
    pub fn constant(bits: u64, ty: Type) -> Option<Self> {
        let (signed, bits) = match ty {
            Type::F16 => (i64::from(bits as i16), u64::from(bits as u16)),
            _ if ty.registers() == 1 => (i64::from(bits as i32), u64::from(bits as u32)),
            _ => (bits as i64, bits),
        };
        if (LEAST_INLINE.into()..=LARGEST_INLINE.into()).contains(&signed) {
            return Some(Self::Integer(signed as i8));
        }
        let floats = (0..INLINE_FLOATS.len() as u8).map(Self::Float);
        let literals = [Self::Literal(bits as u32), Self::Literal((bits >> 32) as u32)];
        floats.chain(literals).find(|operand| operand.value(ty) == Some(bits))
    }

    /// The bits that a constant reads as. A 16-bit operation uses the low half of them.
    #[inline]
    pub fn value(self, ty: Type) -> Option<u64> {
        Some(match (self, ty) {
            (Self::Integer(value), _) if ty.registers() == 1 => u64::from(i32::from(value) as u32),
            (Self::Integer(value), _) => i64::from(value) as u64,
            (Self::Float(index), Type::F16 | Type::F16x2) => INLINE_FLOATS[usize::from(index)].1.into(),
            (Self::Float(index), _) => match INLINE_FLOATS[usize::from(index)].0 {
                value if ty.registers() == 1 => (value as f32).to_bits().into(),
                value => value.to_bits(),
            },
            (Self::Literal(word), Type::F64) => u64::from(word) << 32,
            (Self::Literal(word), Type::I64) => i64::from(word as i32) as u64,
            (Self::Literal(word), _) => word.into(),
            _ => return None,
        })
    }

    /// Whether a vector operation reads this over the one bus that scalar values share.
    pub fn uses_constant_bus(self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Literal(_) | Self::Status(_))
    }

    /// The register `count` places further on.
    pub fn offset(self, count: u32) -> Self {
        match self {
            Self::Scalar(number) => Self::Scalar(number + count as u8),
            Self::Vector(number) => Self::Vector(number + count as u8),
            other => other,
        }
    }

    pub(crate) fn code(self) -> Option<u32> {
        Some(match self {
            Self::Scalar(number) if number < register::COUNT => number.into(),
            Self::Vector(number) => VECTOR_CODES + u32::from(number),
            Self::Integer(value @ 0..=LARGEST_INLINE) => ZERO_CODE + value as u32,
            Self::Integer(value @ LEAST_INLINE..0) => NEGATIVE_CODES + u32::from(value.unsigned_abs()),
            Self::Float(index) => FLOAT_CODES + u32::from(index),
            Self::Literal(_) => LITERAL_CODE,
            Self::Status(status) => status as u32,
            _ => return None,
        })
    }

    pub(crate) fn from_code(code: u32, literal: Option<u32>) -> Option<Self> {
        const LAST_NEGATIVE: u32 = NEGATIVE_CODES + LEAST_INLINE.unsigned_abs() as u32;
        const FLOATS_END: u32 = FLOAT_CODES + INLINE_FLOATS.len() as u32;
        Some(match code {
            _ if code == register::RESERVED.into() => return None,
            0..ZERO_CODE => Self::Scalar(code as u8),
            ZERO_CODE..=NEGATIVE_CODES => Self::Integer((code - ZERO_CODE) as i8),
            _ if code <= LAST_NEGATIVE => Self::Integer(-((code - NEGATIVE_CODES) as i8)),
            FLOAT_CODES..FLOATS_END => Self::Float((code - FLOAT_CODES) as u8),
            LITERAL_CODE => Self::Literal(literal?),
            VECTOR_CODES.. => Self::Vector((code - VECTOR_CODES) as u8),
            _ => Self::Status(STATUS_NAMES.iter().find(|(status, _)| *status as u32 == code)?.0),
        })
    }
}
