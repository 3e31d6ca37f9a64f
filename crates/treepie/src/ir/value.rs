//! Values, their operators and their conversions.

use std::{fmt, ops};

use treepie_ir::{self as ir, Attr, Conversion, Op};

use super::state::State;
use super::types::{Opcodes, bitwise, numeric};
use super::{Builder, Combine, Rounding, Type};

/// A number or a truth value that each work-item computes.
///
/// It has Rust's operators. Their operands must have one [`Type`], which a literal takes from the other side.
/// Integers wrap, and shift amounts count modulo the width. Floats round as IEEE 754 says, and are never
/// fused or regrouped. A value that is made inside a branch or a loop cannot be used after it:
/// pass it out through a [`Variable`](super::Variable).
///
/// ```
/// # use treepie::ir::{Builder, Type};
/// let b = Builder::new("k");
/// let i = b.global_id(0);
/// let x = (i % 2).eq(0).select(i >> 1, 3 * i + 1).convert(Type::F32) * 0.5;
/// assert_eq!(x.ty(), Type::F32);
/// # b.finish().unwrap();
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "a value does nothing until it is stored"]
pub struct Value<'b> {
    pub(super) builder: &'b Builder,
    pub(super) id: ir::Value,
    pub(super) ty: Type,
}

/// A [`Value`], or a Rust number or `bool` that takes the type which its place needs.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'b>(pub(super) Given<'b>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Given<'b> {
    Value(Value<'b>),
    /// With its type in Rust, for where nothing else tells one.
    Literal(Literal, Type),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Literal {
    Bool(bool),
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Integer(n) => write!(f, "{n}"),
            Self::Float(x) => write!(f, "{x:?}"),
        }
    }
}

impl<'b> Operand<'b> {
    pub(super) fn value(self) -> Option<Value<'b>> {
        if let Given::Value(value) = self.0 { Some(value) } else { None }
    }

    pub(super) fn ty(self) -> Type {
        let (Given::Value(Value { ty, .. }) | Given::Literal(_, ty)) = self.0;
        ty
    }
}

impl<'b> From<Value<'b>> for Operand<'b> {
    fn from(value: Value<'b>) -> Self {
        Self(Given::Value(value))
    }
}

macro_rules! literals {
    ($($Kind:ident: $($rust:ty = $ty:ident),*;)*) => {$($(
        impl From<$rust> for Operand<'_> {
            fn from(literal: $rust) -> Self {
                Self(Given::Literal(Literal::$Kind(literal as _), Type::$ty))
            }
        }
    )*)*};
}

literals! {
    Bool: bool = BOOL;
    Integer: i8 = I8, i16 = I16, i32 = I32, i64 = I64, u8 = U8, u16 = U16, u32 = U32, u64 = U64, usize = U64;
    Float: f32 = F32, f64 = F64;
}

const LESS: Opcodes = numeric(Op::Ilt, Op::Ult, Op::Flt);
const NOT_LESS: Opcodes = numeric(Op::Ige, Op::Uge, Op::Fge);

const fn equality(integer: Op, float: Op) -> Opcodes {
    [Some(integer), Some(integer), Some(float), Some(integer)]
}

impl Builder {
    /// One instruction on operands of one type.
    #[track_caller]
    fn alu<const N: usize>(&self, name: &str, opcodes: Opcodes, operands: [Operand; N]) -> Value<'_> {
        self.value(&operands, |state| {
            let (ids, ty) = state.unify(operands)?;
            let id = match (ty.pick(name, opcodes)?, &ids[..]) {
                // The IR subtracts floats by adding the negative.
                (Op::Fneg, &[a, b]) => state.b.fsub(a, b),
                (op, ids) => state.b.alu(op, ids),
            };
            Ok((id, if state.b.ty(id) == ir::Type::BOOL { Type::BOOL } else { ty }))
        })
    }
}

/// Declares the methods that are one instruction on `self` and `other`, in the order given.
macro_rules! binary_methods {
    ($($(#[$doc:meta])* $method:ident = $opcodes:expr, $order:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(self, other: impl Into<Operand<'b>>) -> Self {
            self.builder.alu(stringify!($method), $opcodes, $order([self.into(), other.into()]))
        }
    )*};
}

fn in_order(operands: [Operand; 2]) -> [Operand; 2] {
    operands
}

fn swapped([a, b]: [Operand; 2]) -> [Operand; 2] {
    [b, a]
}

impl<'b> Value<'b> {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    binary_methods! {
        /// `self == other`.
        eq = equality(Op::Ieq, Op::Feq), in_order;
        /// `self != other`: the only comparison that holds for a NaN.
        ne = equality(Op::Ine, Op::Fne), in_order;
        /// `self < other`.
        lt = LESS, in_order;
        /// `self <= other`.
        le = NOT_LESS, swapped;
        /// `self > other`.
        gt = LESS, swapped;
        /// `self >= other`.
        ge = NOT_LESS, in_order;
        /// The lesser. A NaN loses to a number.
        min = Combine::Min.opcodes(), in_order;
        /// The greater. A NaN loses to a number.
        max = Combine::Max.opcodes(), in_order;
    }

    /// The magnitude. The least signed integer gives itself.
    #[track_caller]
    pub fn abs(self) -> Self {
        self.builder.alu("abs", numeric(Op::Iabs, Op::Mov, Op::Fabs), [self.into()])
    }

    /// `self * factor + addend` for floats, rounded once.
    #[track_caller]
    pub fn fma(self, factor: impl Into<Operand<'b>>, addend: impl Into<Operand<'b>>) -> Self {
        self.builder.alu(
            "fma",
            [None, None, Some(Op::Ffma), None],
            [self.into(), factor.into(), addend.into()],
        )
    }

    /// `then` where this truth value holds, else `otherwise`.
    #[track_caller]
    pub fn select(self, then: impl Into<Operand<'b>>, otherwise: impl Into<Operand<'b>>) -> Self {
        let (then, otherwise) = (then.into(), otherwise.into());
        self.builder.value(&[then, otherwise], |state| {
            let condition = state.resolve(self.into(), Type::BOOL)?;
            let ([then, otherwise], ty) = state.unify([then, otherwise])?;
            Ok((state.b.select(condition, then, otherwise), ty))
        })
    }

    /// Converts as a cast in C does: to the nearest float, toward zero to an integer, or to an
    /// integer's low bits. A float beyond an integer's range gives any value. A truth value gives 0 or 1.
    #[track_caller]
    pub fn convert(self, to: Type) -> Self {
        self.converted(to, Conversion::new(self.ty.0, to.0))
    }

    /// Like [`convert`](Self::convert), in a chosen rounding mode.
    #[track_caller]
    pub fn round_to(self, to: Type, rounding: Rounding) -> Self {
        self.converted(to, Conversion::new(self.ty.0, to.0).rounded(rounding.mode()))
    }

    /// Like [`round_to`](Self::round_to), but clamps to the finite range of `to`. A NaN becomes the integer 0.
    ///
    /// ```
    /// # use treepie::ir::{Builder, Rounding, Type};
    /// let b = Builder::new("quantize");
    /// let (x, codes, i) = (b.input("x", Type::F32), b.buffer("codes", Type::E4M3FN), b.global_id(0));
    /// codes.store(i, x.load(i).saturate_to(Type::E4M3FN, Rounding::NearestEven));
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn saturate_to(self, to: Type, rounding: Rounding) -> Self {
        self.converted(to, Conversion::new(self.ty.0, to.0).rounded(rounding.mode()).saturating())
    }

    #[track_caller]
    fn converted(self, to: Type, conversion: Conversion) -> Self {
        match (self.ty, to) {
            (Type::BOOL, Type::BOOL) => self,
            (Type::BOOL, _) => self.select(self.builder.constant(to, 1), 0),
            _ => self.builder.value(&[], |state| match to {
                Type::BOOL => Err("only a comparison makes a bool".into()),
                _ => Ok((state.b.convert(conversion, self.id), to)),
            }),
        }
    }

    /// The same bits as another type of the same size in memory.
    #[track_caller]
    pub fn bitcast(self, to: Type) -> Self {
        self.builder.value(&[], |_| match self.ty.holder() == to.holder() {
            true => Ok((self.id, to)),
            false => Err(format!("{} and {to} differ in size", self.ty)),
        })
    }

    /// The values of the subgroup's active work-items, combined in any order.
    #[track_caller]
    pub fn reduce(self, how: Combine) -> Self {
        self.builder.value(&[], |State { b, .. }| {
            let attr = Attr::Reduction { op: how.opcode(self.ty)?, cluster: 0 };
            Ok((b.plain(Op::Reduce, self.ty.holder(), attr, &[self.id]), self.ty))
        })
    }

    /// This value in another work-item of the subgroup, which must be active.
    #[track_caller]
    pub fn shuffle(self, lane: impl Into<Operand<'b>>) -> Self {
        self.by_count(lane.into(), |_| Ok(Op::Shuffle))
    }

    /// An instruction whose second operand is a 32-bit count.
    #[track_caller]
    fn by_count(self, count: Operand, op: impl FnOnce(Type) -> Result<Op, String>) -> Self {
        self.builder.value(&[count], |state| {
            let (count, _) = state.integer(count)?;
            let count = state.b.low(count);
            Ok((state.b.plain(op(self.ty)?, self.ty.holder(), Attr::None, &[self.id, count]), self.ty))
        })
    }
}

/// A literal on the left has one Rust type of each kind, so that inference needs no suffix.
macro_rules! binary_operators {
    ($($Trait:ident $method:ident $sign:literal = $opcodes:expr;)*) => {$(
        impl<'b, T: Into<Operand<'b>>> ops::$Trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.builder.alu($sign, $opcodes, [self.into(), other.into()])
            }
        }
        binary_operators!(@literal i32, $Trait $method $sign $opcodes);
        binary_operators!(@literal f64, $Trait $method $sign $opcodes);
    )*};
    (@literal $rust:ty, $Trait:ident $method:ident $sign:literal $opcodes:expr) => {
        impl<'b> ops::$Trait<Value<'b>> for $rust {
            type Output = Value<'b>;

            #[track_caller]
            fn $method(self, other: Value<'b>) -> Value<'b> {
                other.builder.alu($sign, $opcodes, [self.into(), other.into()])
            }
        }
    };
}

binary_operators! {
    Add add "+" = Combine::Add.opcodes();
    Sub sub "-" = numeric(Op::Isub, Op::Isub, Op::Fneg);
    Mul mul "*" = numeric(Op::Imul, Op::Imul, Op::Fmul);
    Div div "/" = numeric(Op::Idiv, Op::Udiv, Op::Fdiv);
    Rem rem "%" = [Some(Op::Irem), Some(Op::Urem), None, None];
    BitAnd bitand "&" = Combine::And.opcodes();
    BitOr bitor "|" = Combine::Or.opcodes();
    BitXor bitxor "^" = Combine::Xor.opcodes();
}

macro_rules! shifts {
    ($($Trait:ident $method:ident $sign:literal = $signed:ident, $unsigned:ident;)*) => {$(
        impl<'b, T: Into<Operand<'b>>> ops::$Trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, amount: T) -> Self {
                self.by_count(amount.into(), |ty| ty.pick($sign, [Some(Op::$signed), Some(Op::$unsigned), None, None]))
            }
        }
    )*};
}

shifts! {
    Shl shl "<<" = Shl, Shl;
    Shr shr ">>" = Ishr, Ushr;
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.alu("-", numeric(Op::Ineg, Op::Ineg, Op::Fneg), [self.into()])
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.alu("!", bitwise(Op::Not), [self.into()])
    }
}
