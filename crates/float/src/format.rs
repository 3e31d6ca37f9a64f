//! The floating-point formats. Each is one row of data, from which every other fact is derived.

use crate::round::{Exact, Value};
use crate::{Conversion, Number, low_bits};

/// Which codes of a format are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Specials {
    /// As in IEEE 754: the highest exponent holds the infinities and the NaNs.
    Ieee,
    /// No infinity. NaN has every exponent and mantissa bit set.
    NanAllOnes,
    /// No infinity and no negative zero, whose code is the only NaN.
    NanNegativeZero,
    /// Every code is a finite number.
    None,
}

struct Row {
    name: &'static str,
    llvm_name: &'static str,
    sign_bits: u32,
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

macro_rules! formats {
    ($($variant:ident $name:literal $llvm_name:literal $sign:literal $exponent:literal $mantissa:literal
       $bias:literal $specials:ident;)*) => {
        /// A binary floating-point format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Format {
            $(#[doc = concat!("LLVM's `", $llvm_name, "`.")] $variant,)*
        }

        impl Format {
            /// Every format, the four wide ones first.
            pub const ALL: [Format; ROWS.len()] = [$(Format::$variant),*];
        }

        const ROWS: &[Row] = &[$(Row {
            name: $name,
            llvm_name: $llvm_name,
            sign_bits: $sign,
            exponent_bits: $exponent,
            mantissa_bits: $mantissa,
            bias: $bias,
            specials: Specials::$specials,
        }),*];
    };
}

formats! {
    //          name          LLVM's name         s  e   m   bias  specials
    F16         "f16"         "half"              1  5   10  15    Ieee;
    BF16        "bf16"        "bfloat"            1  8   7   127   Ieee;
    F32         "f32"         "float"             1  8   23  127   Ieee;
    F64         "f64"         "double"            1  11  52  1023  Ieee;
    E5M2        "e5m2"        "Float8E5M2"        1  5   2   15    Ieee;
    E4M3FN      "e4m3fn"      "Float8E4M3FN"      1  4   3   7     NanAllOnes;
    E3M2FN      "e3m2fn"      "Float6E3M2FN"      1  3   2   3     None;
    E2M3FN      "e2m3fn"      "Float6E2M3FN"      1  2   3   1     None;
    E2M1FN      "e2m1fn"      "Float4E2M1FN"      1  2   1   1     None;
    E5M2FNUZ    "e5m2fnuz"    "Float8E5M2FNUZ"    1  5   2   16    NanNegativeZero;
    E4M3        "e4m3"        "Float8E4M3"        1  4   3   7     Ieee;
    E4M3FNUZ    "e4m3fnuz"    "Float8E4M3FNUZ"    1  4   3   8     NanNegativeZero;
    E4M3B11FNUZ "e4m3b11fnuz" "Float8E4M3B11FNUZ" 1  4   3   11    NanNegativeZero;
    E3M4        "e3m4"        "Float8E3M4"        1  3   4   3     Ieee;
    E8M0FNU     "e8m0fnu"     "Float8E8M0FNU"     0  8   0   127   NanAllOnes;
}

impl Format {
    #[inline]
    const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// IEEE 754's binary format of 16, 32 or 64 bits.
    #[inline]
    pub const fn ieee(bits: u32) -> Option<Format> {
        match bits {
            16 => Some(Format::F16),
            32 => Some(Format::F32),
            64 => Some(Format::F64),
            _ => None,
        }
    }

    /// The name in Treepie's text.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The name of LLVM's type, or of the format in `llvm.convert.to.arbitrary.fp`.
    pub const fn llvm_name(self) -> &'static str {
        self.row().llvm_name
    }

    /// The width of a code.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.row().sign_bits + self.exponent_bits() + self.mantissa_bits()
    }

    /// Whether this is one of the formats of eight bits or fewer, which have no arithmetic.
    #[inline]
    pub const fn is_narrow(self) -> bool {
        self.bits() <= 8
    }

    /// The width of the exponent field.
    #[inline]
    pub const fn exponent_bits(self) -> u32 {
        self.row().exponent_bits
    }

    /// The width of the mantissa field, without the implicit one.
    #[inline]
    pub const fn mantissa_bits(self) -> u32 {
        self.row().mantissa_bits
    }

    /// The exponent field of 1.0.
    #[inline]
    pub const fn bias(self) -> i32 {
        self.row().bias
    }

    /// Which codes are not finite numbers.
    #[inline]
    pub const fn specials(self) -> Specials {
        self.row().specials
    }

    /// Whether the lowest exponent holds zero and the denormals. Without a mantissa it is a power of two.
    #[inline]
    pub const fn has_zero(self) -> bool {
        self.mantissa_bits() > 0
    }

    /// The sign bit, or 0 if the format has none.
    #[inline]
    pub const fn sign_mask(self) -> u64 {
        (self.row().sign_bits as u64) << (self.exponent_bits() + self.mantissa_bits())
    }

    /// The exponent and mantissa fields.
    #[inline]
    pub const fn magnitude_mask(self) -> u64 {
        low_bits(self.exponent_bits() + self.mantissa_bits())
    }

    /// The exponent field.
    #[inline]
    pub const fn exponent_mask(self) -> u64 {
        low_bits(self.exponent_bits()) << self.mantissa_bits()
    }

    /// The power of two of the least normal number.
    #[inline]
    pub const fn min_exponent(self) -> i32 {
        self.has_zero() as i32 - self.bias()
    }

    /// The power of two of the largest finite number's leading bit.
    #[inline]
    pub const fn max_exponent(self) -> i32 {
        (self.largest() >> self.mantissa_bits()) as i32 - self.bias()
    }

    /// The code of the largest finite number.
    #[inline]
    pub const fn largest(self) -> u64 {
        match self.specials() {
            Specials::Ieee => self.exponent_mask() - 1,
            Specials::NanAllOnes => self.magnitude_mask() - 1,
            Specials::NanNegativeZero | Specials::None => self.magnitude_mask(),
        }
    }

    /// The code of positive infinity, if there is one.
    #[inline]
    pub const fn infinity(self) -> Option<u64> {
        match self.specials() {
            Specials::Ieee => Some(self.exponent_mask()),
            _ => None,
        }
    }

    /// The code of the quiet NaN with no payload, if there is one.
    #[inline]
    pub const fn nan(self) -> Option<u64> {
        match self.specials() {
            Specials::Ieee => Some(self.exponent_mask() | 1 << (self.mantissa_bits() - 1)),
            Specials::NanAllOnes => Some(self.magnitude_mask()),
            Specials::NanNegativeZero => Some(self.sign_mask()),
            Specials::None => None,
        }
    }

    /// Whether a code is a NaN.
    #[inline]
    pub const fn is_nan(self, bits: u64) -> bool {
        let magnitude = bits & self.magnitude_mask();
        match self.specials() {
            Specials::Ieee => magnitude > self.exponent_mask(),
            Specials::NanAllOnes => magnitude == self.magnitude_mask(),
            Specials::NanNegativeZero => magnitude == 0 && bits & self.sign_mask() != 0,
            Specials::None => false,
        }
    }

    /// Whether every finite number of `other` is one of this format too.
    pub fn holds(self, other: Format) -> bool {
        let least = |format: Format| format.min_exponent() - format.mantissa_bits() as i32;
        self.mantissa_bits() >= other.mantissa_bits()
            && least(self) <= least(other)
            && self.to_f64(self.largest()) >= other.to_f64(other.largest())
    }

    /// The value of a code, exactly.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        f64::from_bits(match self {
            Format::F64 => bits,
            _ => Conversion::new(Number::Float(self), Number::Float(Format::F64)).apply(bits),
        })
    }

    /// The code nearest to a value, ties to even.
    #[inline]
    pub fn from_f64(self, value: f64) -> u64 {
        match self {
            Format::F64 => value.to_bits(),
            _ => Conversion::new(Number::Float(Format::F64), Number::Float(self)).apply(value.to_bits()),
        }
    }

    /// Takes a code apart.
    #[inline]
    pub(crate) fn unpack(self, bits: u64) -> Value {
        let negative = bits & self.sign_mask() != 0;
        let mantissa_bits = self.mantissa_bits();
        let mantissa = bits & low_bits(mantissa_bits);
        if self.is_nan(bits) {
            let payload = mantissa.unbounded_shl(64 - mantissa_bits);
            return Value::Nan {
                negative: negative && self.specials() != Specials::NanNegativeZero,
                payload,
            };
        }
        if Some(bits & self.magnitude_mask()) == self.infinity() {
            return Value::Infinite { negative };
        }
        let exponent = ((bits & self.exponent_mask()) >> mantissa_bits) as i32 - self.bias();
        let implicit_one = u64::from(exponent >= self.min_exponent()) << mantissa_bits;
        Value::Finite(Exact {
            negative,
            significand: u128::from(implicit_one | mantissa),
            exponent: exponent.max(self.min_exponent()) - mantissa_bits as i32,
        })
    }
}
