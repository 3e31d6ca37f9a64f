//! The types of values, and the choices that operations take.

use std::fmt;
use std::str::FromStr;

use treepie_ir::{self as ir, AtomicOp, Format, Number, Op};

use super::state::Checked;
use super::value::Literal;
use crate::Error;

/// The type of a [`Value`](super::Value): a truth value, an integer or a float.
///
/// `bf16` and the floats of 8 bits or fewer can be loaded, stored and converted, but have no arithmetic.
/// Each of the latter takes a byte. Those without a constant here are had by name: `e4m3`, `e3m4`,
/// `e5m2fnuz`, `e4m3fnuz`, `e4m3b11fnuz`, `e8m0fnu`, `e3m2fn`, `e2m3fn` and `e2m1fn`.
///
/// ```
/// use treepie::ir::Type;
///
/// assert_eq!("f16".parse(), Ok(Type::F16));
/// assert_eq!("e2m1fn".parse::<Type>()?.bits(), 4);
/// # Ok::<(), treepie::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) Number);

/// Declares each type's constant, with its name in OpenCL C if it has one.
macro_rules! types {
    ($($(#[$doc:meta])* $name:ident = $number:expr $(, $opencl:literal)?;)*) => {
        impl Type {
            $($(#[$doc])* pub const $name: Self = Self($number);)*

            pub(super) fn opencl_name(self) -> &'static str {
                match self {
                    $($(Self::$name => $opencl,)?)*
                    _ => "",
                }
            }
        }
    };
}

types! {
    /// What a comparison gives. It has no form in memory.
    BOOL = Number::Unsigned(1);
    /// A signed integer of 8 bits.
    I8 = Number::Signed(8), "char";
    /// A signed integer of 16 bits.
    I16 = Number::Signed(16), "short";
    /// A signed integer of 32 bits.
    I32 = Number::Signed(32), "int";
    /// A signed integer of 64 bits.
    I64 = Number::Signed(64), "long";
    /// An unsigned integer of 8 bits.
    U8 = Number::Unsigned(8), "uchar";
    /// An unsigned integer of 16 bits.
    U16 = Number::Unsigned(16), "ushort";
    /// An unsigned integer of 32 bits.
    U32 = Number::Unsigned(32), "uint";
    /// An unsigned integer of 64 bits.
    U64 = Number::Unsigned(64), "ulong";
    /// IEEE 754's half precision.
    F16 = Number::Float(Format::F16), "half";
    /// IEEE 754's single precision.
    F32 = Number::Float(Format::F32), "float";
    /// IEEE 754's double precision.
    F64 = Number::Float(Format::F64), "double";
    /// The upper half of an `f32`.
    BF16 = Number::Float(Format::BF16);
    /// The 8-bit float that reaches 448 and has no infinity.
    E4M3FN = Number::Float(Format::E4M3FN);
    /// The 8-bit float that is the upper half of an `f16`.
    E5M2 = Number::Float(Format::E5M2);
}

/// One operation's opcode for signed integers, unsigned integers, floats and truth values.
pub(super) type Opcodes = [Option<Op>; 4];

impl Type {
    /// The width of a value.
    pub const fn bits(self) -> u32 {
        self.0.bits()
    }

    pub(super) fn holder(self) -> ir::Type {
        if self == Self::BOOL { ir::Type::BOOL } else { ir::Type::scalar(self.bits().max(8)) }
    }

    pub(super) fn stored_bytes(self) -> Checked<u32> {
        if self == Self::BOOL {
            Err("a bool has no form in memory".into())
        } else {
            Ok(self.holder().bytes())
        }
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self.0, Number::Signed(_))
    }

    pub(super) fn is_integer(self) -> bool {
        self != Self::BOOL && self.0.format().is_none()
    }

    pub(super) fn has_float_arithmetic(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub(super) fn pick(self, operation: &str, [signed, unsigned, float, truth]: Opcodes) -> Checked<Op> {
        let picked = match self.0 {
            _ if self == Self::BOOL => truth,
            Number::Signed(_) => signed,
            Number::Unsigned(_) => unsigned,
            Number::Float(_) => float.filter(|_| self.has_float_arithmetic()),
        };
        picked.ok_or_else(|| format!("{self} has no `{operation}`"))
    }

    /// The bits of a literal. An integer must fit, and a float is rounded to the nearest.
    pub(super) fn encode(self, literal: Literal) -> Checked<u64> {
        let fits = |n| self.is_integer() && self.0.integer_range().is_some_and(|(a, b)| (a..=b).contains(&n));
        match (literal, self.0.format()) {
            (Literal::Bool(truth), _) if self == Self::BOOL => Ok(truth.into()),
            (Literal::Integer(n), None) if fits(n) => Ok(n as u64),
            (Literal::Integer(n), Some(_)) => {
                let from = if n < 0 { Self::I64 } else { Self::U64 };
                Ok(ir::Conversion::new(from.0, self.0).apply(n as u64))
            }
            (Literal::Float(x), Some(format)) => Ok(format.from_f64(x)),
            _ => Err(format!("{literal} is not a value of {self}")),
        }
    }
}

/// Such as `bool`, `u8` or `e4m3fn`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::BOOL { f.pad("bool") } else { f.pad(&self.0.to_string()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_usual = |ty: &Self| ty.0.format().is_some() || !ty.opencl_name().is_empty();
        let found = name.parse().ok().map(Self).filter(is_usual).or((name == "bool").then_some(Self::BOOL));
        found.ok_or_else(|| {
            let floats = Format::ALL.map(Format::name).join(", ");
            Error::request(format!("unknown type `{name}`; there are bool, i8 to i64, u8 to u64, {floats}"))
        })
    }
}

/// Which neighbour a conversion takes when the result cannot be exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearest, and of two the even one.
    NearestEven,
    /// The nearest, and of two the one farther from zero.
    NearestAway,
    /// The one nearer to zero.
    TowardZero,
    /// The greater.
    Up,
    /// The lesser.
    Down,
}

impl Rounding {
    pub(super) fn mode(self) -> ir::Rounding {
        match self {
            Self::NearestEven => ir::Rounding::NearestEven,
            Self::NearestAway => ir::Rounding::NearestAway,
            Self::TowardZero => ir::Rounding::TowardZero,
            Self::Up => ir::Rounding::Up,
            Self::Down => ir::Rounding::Down,
        }
    }
}

/// How [`Array::atomic`](super::Array::atomic) and [`Value::reduce`](super::Value::reduce) join two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Combine {
    /// Their sum.
    Add,
    /// The lesser.
    Min,
    /// The greater.
    Max,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
}

pub(super) const fn numeric(signed: Op, unsigned: Op, float: Op) -> Opcodes {
    [Some(signed), Some(unsigned), Some(float), None]
}

pub(super) const fn bitwise(op: Op) -> Opcodes {
    [Some(op), Some(op), None, Some(op)]
}

impl Combine {
    pub(super) fn opcodes(self) -> Opcodes {
        match self {
            Self::Add => numeric(Op::Iadd, Op::Iadd, Op::Fadd),
            Self::Min => numeric(Op::Imin, Op::Umin, Op::Fmin),
            Self::Max => numeric(Op::Imax, Op::Umax, Op::Fmax),
            Self::And => bitwise(Op::And),
            Self::Or => bitwise(Op::Or),
            Self::Xor => bitwise(Op::Xor),
        }
    }

    pub(super) fn opcode(self, ty: Type) -> Checked<Op> {
        ty.pick(&format!("{self:?}"), self.opcodes())
    }

    pub(super) fn atomic(self, ty: Type) -> Checked<AtomicOp> {
        let op = self.opcode(ty)?;
        let found = AtomicOp::ALL.iter().copied().find(|atomic| atomic.alu() == Some(op));
        found.ok_or_else(|| format!("{ty} has no atomic `{self:?}`"))
    }
}
