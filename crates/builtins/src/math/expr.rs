//! Scalar IR values with Rust's operators, so that a formula reads as one.
//!
//! A literal takes the width of the value that it meets, which lets one formula serve every width.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use treepie_ir::{Builder, Conversion, Format, Global, GlobalId, Module, Number, Op, Type, Value};

use super::library::{Library, Tier};

/// The place in a function where a builtin is being built.
pub(crate) struct Site<'a> {
    pub builder: RefCell<&'a mut Builder>,
    pub library: RefCell<(&'a mut Library, &'a mut Module)>,
    pub tier: Tier,
}

impl Site<'_> {
    /// Builds code that calls no formula, and so needs no module and no tier.
    pub fn alone<T>(builder: &mut Builder, build: impl for<'s> FnOnce(&'s Site<'s>) -> T) -> T {
        let (mut library, mut module) = Default::default();
        let library = RefCell::new((&mut library, &mut module));
        build(&Site { builder: RefCell::new(builder), library, tier: Tier::Double })
    }

    pub fn build<T>(&self, build: impl FnOnce(&mut Builder) -> T) -> T {
        build(&mut self.builder.borrow_mut())
    }

    /// The module's table for floats of this width, which `make` gives the first time.
    pub fn table(&self, width: u32, make: impl FnOnce() -> Global) -> GlobalId {
        let (library, module) = &mut *self.library.borrow_mut();
        *library.tables.entry(width).or_insert_with(|| module.add_global(make()))
    }
}

/// A scalar IR value, with a way of reading its bits.
pub(crate) trait Expr<'a>: Copy {
    fn new(site: &'a Site<'a>, value: Value) -> Self;

    fn site(self) -> &'a Site<'a>;

    fn value(self) -> Value;

    fn ty(self) -> Type {
        self.site().build(|b| b.ty(self.value()))
    }

    fn width(self) -> u32 {
        self.ty().bits()
    }

    /// The same bits, read another way.
    fn cast<T: Expr<'a>>(self) -> T {
        T::new(self.site(), self.value())
    }

    fn build<T: Expr<'a>>(self, build: impl FnOnce(&mut Builder, Value) -> Value) -> T {
        T::new(self.site(), self.site().build(|b| build(b, self.value())))
    }

    fn unary(self, op: Op) -> Self {
        self.build(|b, a| b.alu(op, &[a]))
    }

    fn binary<T: Expr<'a>>(self, op: Op, other: impl Like<Self>) -> T {
        let other = other.like(self).value();
        self.build(|b, a| b.alu(op, &[a, other]))
    }

    fn apply(self, op: Op, other: impl Like<Self>) -> Self {
        self.binary(op, other)
    }

    /// This value, or `other` where `condition` holds.
    fn unless(self, condition: Bool<'a>, other: impl Like<Self>) -> Self {
        let other = other.like(self).value();
        self.build(|b, a| b.select(condition.value, other, a))
    }
}

/// An expression of type `T`, or a literal that can become one.
pub(crate) trait Like<T>: Copy {
    fn like(self, model: T) -> T;
}

macro_rules! expressions {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'a> {
            site: &'a Site<'a>,
            value: Value,
        }

        impl<'a> Expr<'a> for $name<'a> {
            fn new(site: &'a Site<'a>, value: Value) -> Self {
                Self { site, value }
            }

            fn site(self) -> &'a Site<'a> {
                self.site
            }

            fn value(self) -> Value {
                self.value
            }
        }

        impl Like<Self> for $name<'_> {
            fn like(self, _: Self) -> Self {
                self
            }
        }
    )*};
}

expressions! {
    /// A float of 16, 32 or 64 bits.
    Real;
    /// An integer. Where it matters it is signed, unless a method's name says otherwise.
    Int;
    Bool;
}

impl<'a> Like<Real<'a>> for f64 {
    fn like(self, model: Real<'a>) -> Real<'a> {
        model.build(|b, value| b.float(b.ty(value), self))
    }
}

impl<'a> Like<Int<'a>> for i64 {
    fn like(self, model: Int<'a>) -> Int<'a> {
        model.build(|b, value| b.int(b.ty(value), self.cast_unsigned()))
    }
}

macro_rules! operators {
    ($($name:ident $operator:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl<'a, T: Like<$name<'a>>> $operator<T> for $name<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.like(self));
                $result
            }
        }
    )*};
}

operators! {
    Real Add add |a, b| a.apply(Op::Fadd, b);
    Real Sub sub |a, b| a.apply(Op::Fadd, b.unary(Op::Fneg));
    Real Mul mul |a, b| a.apply(Op::Fmul, b);
    Real Div div |a, b| a.apply(Op::Fdiv, b);
    Int Add add |a, b| a.apply(Op::Iadd, b);
    Int Sub sub |a, b| a.apply(Op::Isub, b);
    Int Mul mul |a, b| a.apply(Op::Imul, b);
    Int BitAnd bitand |a, b| a.apply(Op::And, b);
    Int BitOr bitor |a, b| a.apply(Op::Or, b);
    Int BitXor bitxor |a, b| a.apply(Op::Xor, b);
    Int Shl shl |a, b| a.apply(Op::Shl, b.zero_extended(32));
    Int Shr shr |a, b| a.apply(Op::Ishr, b.zero_extended(32));
    Bool BitAnd bitand |a, b| a.apply(Op::And, b);
    Bool BitOr bitor |a, b| a.apply(Op::Or, b);
    Bool BitXor bitxor |a, b| a.apply(Op::Xor, b);
}

macro_rules! literal_first {
    ($($literal:ident $name:ident: $($operator:ident $method:ident),*;)*) => {$($(
        impl<'a> $operator<$name<'a>> for $literal {
            type Output = $name<'a>;

            fn $method(self, other: $name<'a>) -> $name<'a> {
                self.like(other).$method(other)
            }
        }
    )*)*};
}

literal_first! {
    f64 Real: Add add, Sub sub, Mul mul, Div div;
    i64 Int: Sub sub;
}

macro_rules! prefix_operators {
    ($($name:ident $operator:ident $method:ident $op:ident;)*) => {$(
        impl $operator for $name<'_> {
            type Output = Self;

            fn $method(self) -> Self {
                self.unary(Op::$op)
            }
        }
    )*};
}

prefix_operators! {
    Real Neg neg Fneg;
    Int Neg neg Ineg;
    Int Not not Not;
    Bool Not not Not;
}

/// The methods that floats and integers share, from the opcode of each.
macro_rules! ordered {
    ($($name:ident $eq:ident $ne:ident $lt:ident $ge:ident $min:ident $max:ident $abs:ident;)*) => {$(
        impl<'a> $name<'a> {
            pub fn eq(self, other: impl Like<Self>) -> Bool<'a> {
                self.binary(Op::$eq, other)
            }

            pub fn ne(self, other: impl Like<Self>) -> Bool<'a> {
                self.binary(Op::$ne, other)
            }

            pub fn lt(self, other: impl Like<Self>) -> Bool<'a> {
                self.binary(Op::$lt, other)
            }

            pub fn ge(self, other: impl Like<Self>) -> Bool<'a> {
                self.binary(Op::$ge, other)
            }

            pub fn gt(self, other: impl Like<Self>) -> Bool<'a> {
                other.like(self).lt(self)
            }

            pub fn min(self, other: impl Like<Self>) -> Self {
                self.apply(Op::$min, other)
            }

            pub fn max(self, other: impl Like<Self>) -> Self {
                self.apply(Op::$max, other)
            }

            pub fn clamp(self, least: impl Like<Self>, greatest: impl Like<Self>) -> Self {
                self.max(least).min(greatest)
            }

            pub fn abs(self) -> Self {
                self.unary(Op::$abs)
            }
        }
    )*};
}

ordered! {
    Real Feq Fne Flt Fge Fmin Fmax Fabs;
    Int Ieq Ine Ilt Ige Imin Imax Iabs;
}

impl<'a> Real<'a> {
    pub fn format(self) -> Format {
        Format::ieee(self.width()).expect("operands are checked before a builtin is built")
    }

    pub fn tier(self) -> Tier {
        self.site.tier
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Like<Self>, addend: impl Like<Self>) -> Self {
        let [factor, addend] = [factor.like(self).value, addend.like(self).value];
        self.build(|b, a| b.ffma(a, factor, addend))
    }

    pub fn floor(self) -> Self {
        self.unary(Op::Ffloor)
    }

    pub fn trunc(self) -> Self {
        self.unary(Op::Ftrunc)
    }

    pub fn rint(self) -> Self {
        self.unary(Op::Frint)
    }

    pub fn ldexp(self, exponent: Int<'a>) -> Self {
        self.build(|b, a| b.ldexp(a, exponent.value))
    }

    pub fn bits(self) -> Int<'a> {
        self.cast()
    }

    /// The 32 bits that hold the sign and the exponent, or all of a narrower float.
    pub fn top(self) -> Int<'a> {
        if self.width() == 64 { self.bits().unary(Op::High) } else { self.bits() }
    }

    /// The float with [`Self::top`] changed.
    pub fn map_top(self, change: impl FnOnce(Int<'a>) -> Int<'a>) -> Self {
        let top = change(self.top());
        if self.width() == 64 { self.bits().zero_extended(32).binary(Op::Pack, top) } else { top.cast() }
    }

    /// The sign bit of [`Self::top`], in its place.
    pub fn sign(self) -> Int<'a> {
        self.top() & (1 << (self.top().width() - 1))
    }

    pub fn is_negative(self) -> Bool<'a> {
        self.top().lt(0)
    }

    /// This value, negated where `other` has its sign bit set.
    pub fn times_sign_of(self, other: Self) -> Self {
        self.map_top(|top| top ^ other.sign())
    }

    pub fn copysign(self, other: Self) -> Self {
        self.map_top(|top| (top & ((1 << (top.width() - 1)) - 1)) | other.sign())
    }

    pub fn is_nan(self) -> Bool<'a> {
        self.ne(self)
    }

    pub fn is_infinite(self) -> Bool<'a> {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Bool<'a> {
        self.abs().lt(f64::INFINITY)
    }

    /// The nearest float of another format.
    pub fn to(self, format: Format) -> Self {
        let conversion = Conversion::new(self.format().into(), format.into());
        if format == self.format() { self } else { self.build(|b, a| b.convert(conversion, a)) }
    }

    /// The integer part, in 32 bits. It is unspecified if it does not fit.
    pub fn to_int(self) -> Int<'a> {
        let conversion = Conversion::new(self.format().into(), Number::Signed(32));
        self.build(|b, a| b.convert(conversion, a))
    }
}

impl<'a> Int<'a> {
    pub fn unsigned_lt(self, other: impl Like<Self>) -> Bool<'a> {
        self.binary(Op::Ult, other)
    }

    pub fn unsigned_shr(self, amount: impl Like<Self>) -> Self {
        self.apply(Op::Ushr, amount.like(self).zero_extended(32))
    }

    /// Zero-extends or truncates.
    pub fn zero_extended(self, bits: u32) -> Self {
        self.build(|b, a| b.resize_unsigned(a, bits))
    }

    /// Sign-extends or truncates.
    pub fn sign_extended(self, bits: u32) -> Self {
        self.build(|b, a| b.resize_signed(a, bits))
    }

    pub fn to_real(self, format: Format) -> Real<'a> {
        let conversion = Conversion::new(Number::Signed(self.width() as u8), format.into());
        self.build(|b, a| b.convert(conversion, a))
    }
}

impl<'a> Bool<'a> {
    pub fn select<T: Expr<'a> + Like<T>>(self, then: T, otherwise: impl Like<T>) -> T {
        otherwise.like(then).unless(self, then)
    }
}
