//! The shape of a value. Whether its bits are an integer or a float is up to the opcode that reads it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    bits: u8,
    components: u8,
}

impl Type {
    pub const BIT_SIZES: [u32; 5] = [1, 8, 16, 32, 64];
    pub const MAX_COMPONENTS: u32 = 16;

    /// The type of an instruction that makes no value.
    pub const VOID: Self = Self { bits: 0, components: 0 };
    pub const BOOL: Self = Self::scalar(1);
    pub const B8: Self = Self::scalar(8);
    pub const B16: Self = Self::scalar(16);
    pub const B32: Self = Self::scalar(32);
    pub const B64: Self = Self::scalar(64);

    #[inline]
    pub const fn scalar(bits: u32) -> Self {
        Self::vector(bits, 1)
    }

    #[inline]
    pub const fn vector(bits: u32, components: u32) -> Self {
        Self { bits: bits as u8, components: components as u8 }
    }

    /// The size of one component.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bits as u32
    }

    #[inline]
    pub const fn components(self) -> u32 {
        self.components as u32
    }

    #[inline]
    pub const fn element(self) -> Self {
        Self::scalar(self.bits())
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.components > 1
    }

    /// The size in memory, where components are packed.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8) * self.components()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.components {
            0 => f.write_str("void"),
            1 => write!(f, "b{}", self.bits),
            components => write!(f, "b{}x{components}", self.bits),
        }
    }
}

/// For each component of an ALU result, the component of a source that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(u64);

impl Swizzle {
    pub const IDENTITY: Self = Self(0xfedc_ba98_7654_3210);

    /// Positions after the given ones select themselves.
    pub fn new(components: &[u32]) -> Self {
        let set = |packed: u64, (at, &from): (usize, &u32)| {
            packed & !(0xf << (4 * at)) | u64::from(from & 0xf) << (4 * at)
        };
        Self(components.iter().take(Type::MAX_COMPONENTS as usize).enumerate().fold(Self::IDENTITY.0, set))
    }

    pub fn get(self, component: u32) -> u32 {
        (self.0 >> (4 * component)) as u32 & 0xf
    }
}

/// Ones in the low `bits` bits, for 1 to 64 bits.
#[inline]
pub const fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The low `bits` bits of `value`, read as two's complement.
#[inline]
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
