//! What the table's formulas take and give, and the check of a call against that.

use std::fmt;

use smallvec::SmallVec;
use treepie_ir::{Builder, Type, Value, Values};

use super::expr::{Bool, Expr, Int, Real, Site};

/// A call whose operands do not suit the builtin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperandError {
    pub builtin: &'static str,
    pub operands: Vec<Type>,
}

impl fmt::Display for OperandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands: Vec<String> = self.operands.iter().map(Type::to_string).collect();
        write!(f, "`{}` does not take the operands ({})", self.builtin, operands.join(", "))
    }
}

impl std::error::Error for OperandError {}

/// The types that an operand may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Per component, and as wide as the first operand.
    Real,
    /// Per component, and as wide as the first operand.
    Int,
    /// Per component, and of any width.
    Count,
    /// A whole float vector of the first operand's type.
    Vector,
    /// All the operands: the columns of a square float matrix.
    Matrix,
    /// A whole vector of integers.
    Whole,
    Exactly(Type),
}

impl Kind {
    pub fn is_per_component(self) -> bool {
        matches!(self, Self::Real | Self::Int | Self::Count)
    }

    fn allows(self, ty: Type, first: Type) -> bool {
        match self {
            Self::Real => ty.bits() == first.bits() && ty.bits() >= 16,
            Self::Int => ty.bits() == first.bits() && ty.bits() >= 8,
            Self::Count | Self::Whole => ty.bits() >= 8,
            Self::Vector | Self::Matrix => ty == first && ty.bits() >= 16,
            Self::Exactly(wanted) => ty == wanted,
        }
    }

    /// Whether operands of these types suit these kinds.
    pub fn check(kinds: &[Self], types: &[Type]) -> bool {
        let Some(&first) = types.first() else { return false };
        if kinds == [Self::Matrix] {
            return (2..=4).contains(&types.len())
                && first.components() as usize == types.len()
                && types.iter().all(|&ty| Self::Matrix.allows(ty, first));
        }
        let most =
            if kinds[0].is_per_component() { types.iter().map(|ty| ty.components()).max() } else { None };
        let fits = |(kind, &ty): (&Self, &Type)| {
            kind.allows(ty, first)
                && (!kind.is_per_component() || !ty.is_vector() || Some(ty.components()) == most)
        };
        kinds.len() == types.len() && kinds.iter().zip(types).all(fits)
    }
}

pub(super) type Vector<'a> = SmallVec<[Real<'a>; 4]>;
pub(super) type Matrix<'a> = Vec<Vector<'a>>;
pub(super) type Whole<'a> = Vec<Int<'a>>;

/// A signed integer of any width, clamped to 32 bits.
pub(super) struct Count<'a>(pub Int<'a>);

/// A vector of `N` components of `BITS` bits.
pub(super) struct Fixed<T, const BITS: u32, const N: usize>(pub [T; N]);

pub(super) trait Operand<'a> {
    const KIND: Kind;

    /// Takes this operand from the front of `operands`.
    fn take(site: &'a Site<'a>, operands: &mut &[Value]) -> Self;
}

fn components<'a, T: Expr<'a>>(
    site: &'a Site<'a>,
    operands: &mut &[Value],
) -> impl Iterator<Item = T> + use<'a, T> {
    let first = *operands.split_off_first().expect("the operands were counted");
    site.build(|b| b.components(first)).into_iter().map(move |value| T::new(site, value))
}

fn scalar<'a, T: Expr<'a>>(site: &'a Site<'a>, operands: &mut &[Value]) -> T {
    components(site, operands).next().expect("a value has a component")
}

macro_rules! operands {
    ($($name:ident |$site:ident, $operands:ident| $take:expr;)*) => {$(
        impl<'a> Operand<'a> for $name<'a> {
            const KIND: Kind = Kind::$name;

            fn take($site: &'a Site<'a>, $operands: &mut &[Value]) -> Self {
                $take
            }
        }
    )*};
}

operands! {
    Real |site, operands| scalar(site, operands);
    Int |site, operands| scalar(site, operands);
    Vector |site, operands| components(site, operands).collect();
    Whole |site, operands| components(site, operands).collect();
    Matrix |site, operands| (0..operands.len()).map(|_| Vector::take(site, operands)).collect();
    Count |site, operands| {
        let count: Int = scalar(site, operands);
        let clamped = if count.width() > 32 { count.clamp(i64::from(i32::MIN), i64::from(i32::MAX)) } else { count };
        Count(clamped.sign_extended(32))
    };
}

impl<'a, T: Expr<'a>, const BITS: u32, const N: usize> Operand<'a> for Fixed<T, BITS, N> {
    const KIND: Kind = Kind::Exactly(Type::vector(BITS, N as u32));

    fn take(site: &'a Site<'a>, operands: &mut &[Value]) -> Self {
        let mut components = components(site, operands);
        Self(std::array::from_fn(|_| components.next().expect("the type was checked")))
    }
}

/// One IR value that a formula gives.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub value: Value,
    pub is_real: bool,
}

pub(super) type Outputs = SmallVec<[Output; 4]>;

/// What a formula may give.
pub(super) trait Results {
    fn outputs(self) -> Outputs;
}

fn vector<'a>(components: &[impl Expr<'a>], is_real: bool) -> Outputs {
    let values: Values = components.iter().map(|component| component.value()).collect();
    let value = components[0].site().build(|b: &mut Builder| b.vec(&values));
    Outputs::from_slice(&[Output { value, is_real }])
}

macro_rules! results {
    ($($name:ident |$results:ident| $outputs:expr;)*) => {$(
        impl Results for $name<'_> {
            fn outputs(self) -> Outputs {
                let $results = self;
                $outputs
            }
        }
    )*};
}

results! {
    Real |x| vector(&[x], true);
    Int |x| vector(&[x], false);
    Bool |x| vector(&[x], false);
    Vector |x| vector(&x, true);
    Whole |x| vector(&x, false);
    Matrix |columns| columns.into_iter().flat_map(Results::outputs).collect();
}

impl<A: Results, B: Results> Results for (A, B) {
    fn outputs(self) -> Outputs {
        self.0.outputs().into_iter().chain(self.1.outputs()).collect()
    }
}

/// An operand that the table's check cannot judge: `None` refuses the call.
impl<T: Results> Results for Option<T> {
    fn outputs(self) -> Outputs {
        self.map(T::outputs).unwrap_or_default()
    }
}
