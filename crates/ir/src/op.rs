//! The opcode table. The text form, validator, folder, interpreter and reference page all derive from it.

use std::cmp::Ordering::{Greater, Less};

use treepie_float as soft;

use crate::meaning::{dot4, signed_byte};
use crate::{AttrKind, Builder, Eval, Value, mask};

/// How an opcode reads or writes the bits of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// 8 to 64 bits.
    Int,
    /// 16 to 64 bits.
    Float,
    /// Any size, booleans included.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    /// The same in every such slot of the instruction.
    Common,
    Fixed(u32),
    /// Independent of the other slots, or set by the attribute.
    Free,
}

/// The type of an input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub class: Class,
    pub bits: Bits,
    /// 0 means per component: the same in every such slot. `None` allows any number.
    pub components: Option<u32>,
}

const fn each(class: Class, bits: Bits) -> Slot {
    Slot { class, bits, components: Some(0) }
}

const fn one(slot: Slot) -> Slot {
    Slot { components: Some(1), ..slot }
}

const INT: Slot = each(Class::Int, Bits::Common);
const FLOAT: Slot = each(Class::Float, Bits::Common);
const ANY: Slot = each(Class::Any, Bits::Common);
const BOOL: Slot = each(Class::Any, Bits::Fixed(1));
const INT32: Slot = each(Class::Int, Bits::Fixed(32));
const INT64: Slot = each(Class::Int, Bits::Fixed(64));
const SIZED: Slot = each(Class::Int, Bits::Free);
const VECTOR: Slot = Slot { components: None, ..ANY };
const FREE: Slot = Slot { class: Class::Any, bits: Bits::Free, components: None };
const DWORDS: Slot = Slot { components: None, ..INT32 };
const ADDRESS: Slot = one(SIZED);
const OFFSET: Slot = one(INT32);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u16 {
        /// The first two inputs may be swapped.
        const COMMUTATIVE = 1;
        /// Inputs may be regrouped; for floats, unless the instruction is `exact`.
        const ASSOCIATIVE = 2;
        /// The output's size is chosen per instruction.
        const CONVERSION = 4;
        /// The wrap flags apply.
        const WRAPS = 8;
        /// The result may be off by the hardware's documented error.
        const APPROXIMATE = 16;
        /// The last input stands any number of times.
        const VARIADIC = 32;
        /// The result depends only on the operands and the attribute. Every ALU opcode is pure.
        const PURE = 64;
        /// The instruction matters even if its result is unused.
        const EFFECT = 128;
        /// The result depends on which lanes run together, so it cannot move across control flow.
        const CONVERGENT = 256;
        const OPENS_SCOPE = 512;
        const ENDS_ARM = 1024;
    }
}

type Meaning = fn(&Eval, [u64; Op::MAX_ALU_INPUTS]) -> u64;

/// One row of the opcode table.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub inputs: &'static [(&'static str, Slot)],
    pub output: Option<Slot>,
    pub attr: AttrKind,
    pub properties: Properties,
    pub doc: &'static str,
    /// One component of the result. The opcodes that have one are the ALU opcodes.
    pub(crate) meaning: Option<Meaning>,
}

/// Declares [`Op`], its table, and a [`Builder`] method for each plain ALU opcode.
macro_rules! opcodes {
    ($(
        $(#[doc = $doc:literal])+
        $op:ident $($method:ident)? $($word:literal)? ($($input:ident: $slot:expr),*) $(-> $output:ident)?
        $(with $attr:ident)? $([$($property:ident)*])? $(= |$eval:pat_param| $meaning:expr)?;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op {
            $($(#[doc = $doc])+ $op,)*
        }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$op),*];
        }

        static TABLE: &[OpInfo] = &[$(OpInfo {
            name: concat!($(stringify!($method))? $($word)?),
            inputs: &[$((stringify!($input), $slot)),*],
            output: opcodes!(@either [$(Some($output))?] None),
            attr: opcodes!(@either [$(AttrKind::$attr)?] AttrKind::None),
            properties: Properties::empty()$($(.union(Properties::$property))*)?,
            doc: concat!($($doc),+),
            meaning: opcodes!(@meaning [$($input)*] $($eval, $meaning)?),
        }),*];

        impl Builder {
            $(opcodes!(@method $op [$($doc)+] [$($input)*] $($method)?);)*
        }
    };
    (@either [] $default:expr) => { $default };
    (@either [$given:expr] $default:expr) => { $given };
    (@meaning $inputs:tt) => { None };
    (@meaning [$($input:ident)*] $eval:pat_param, $meaning:expr) => {
        Some(|$eval, [$($input,)* ..]| u64::from($meaning))
    };
    (@method $op:ident $docs:tt $inputs:tt) => {};
    (@method $op:ident [$($doc:literal)+] [$($input:ident)*] $method:ident) => {
        $(#[doc = $doc])+
        pub fn $method(&mut self, $($input: Value),*) -> Value {
            self.alu(Op::$op, &[$($input),*])
        }
    };
}

opcodes! {
    /// A copy, which its swizzle makes useful.
    Mov mov(a: ANY) -> ANY = |_| a;
    /// `a` where `condition` holds, else `b`.
    Select select(condition: BOOL, a: ANY, b: ANY) -> ANY = |_| if condition != 0 { a } else { b };

    /// Sum, wrapping.
    Iadd iadd(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE WRAPS] = |_| a.wrapping_add(b);
    /// Difference, wrapping.
    Isub isub(a: INT, b: INT) -> INT [WRAPS] = |_| a.wrapping_sub(b);
    /// Negation, wrapping.
    Ineg ineg(a: INT) -> INT [WRAPS] = |_| a.wrapping_neg();
    /// Absolute value. The least integer gives itself.
    Iabs iabs(a: INT) -> INT = |e| e.signed(a).unsigned_abs();
    /// Low half of the product.
    Imul imul(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE WRAPS] = |_| a.wrapping_mul(b);
    /// High half of the signed product.
    ImulHigh imul_high(a: INT, b: INT) -> INT [COMMUTATIVE]
        = |e| ((i128::from(e.signed(a)) * i128::from(e.signed(b))) >> e.bits) as u64;
    /// High half of the unsigned product.
    UmulHigh umul_high(a: INT, b: INT) -> INT [COMMUTATIVE]
        = |e| ((u128::from(a) * u128::from(b)) >> e.bits) as u64;
    /// Signed quotient, toward zero. Unspecified when `b` is 0 or the quotient overflows; it never traps.
    Idiv idiv(a: INT, b: INT) -> INT = |e| if b == 0 { 0 } else { e.signed(a).wrapping_div(e.signed(b)) as u64 };
    /// Unsigned quotient. Unspecified when `b` is 0; it never traps.
    Udiv udiv(a: INT, b: INT) -> INT = |_| a.checked_div(b).unwrap_or(0);
    /// Signed remainder, with the sign of `a`. Unspecified when `b` is 0.
    Irem irem(a: INT, b: INT) -> INT = |e| e.signed(a).checked_rem(e.signed(b)).unwrap_or(0) as u64;
    /// Unsigned remainder. Unspecified when `b` is 0.
    Urem urem(a: INT, b: INT) -> INT = |_| a.checked_rem(b).unwrap_or(0);
    /// Signed minimum.
    Imin imin(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE] = |e| e.signed(a).min(e.signed(b)) as u64;
    /// Signed maximum.
    Imax imax(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE] = |e| e.signed(a).max(e.signed(b)) as u64;
    /// Unsigned minimum.
    Umin umin(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE] = |_| a.min(b);
    /// Unsigned maximum.
    Umax umax(a: INT, b: INT) -> INT [COMMUTATIVE ASSOCIATIVE] = |_| a.max(b);
    /// Signed sum, clamped to the type's range.
    IaddSat iadd_sat(a: INT, b: INT) -> INT [COMMUTATIVE]
        = |e| e.saturate_signed(i128::from(e.signed(a)) + i128::from(e.signed(b)));
    /// Signed difference, clamped to the type's range.
    IsubSat isub_sat(a: INT, b: INT) -> INT
        = |e| e.saturate_signed(i128::from(e.signed(a)) - i128::from(e.signed(b)));
    /// Unsigned sum, clamped to the type's range.
    UaddSat uadd_sat(a: INT, b: INT) -> INT [COMMUTATIVE] = |e| a.saturating_add(b).min(mask(e.bits));
    /// Unsigned difference, clamped at 0.
    UsubSat usub_sat(a: INT, b: INT) -> INT = |_| a.saturating_sub(b);
    /// `sum` plus the dot product of the four signed bytes of `a` and of `b`, wrapping.
    Sdot4 sdot4(a: INT32, b: INT32, sum: INT32) -> INT32 [COMMUTATIVE]
        = |_| dot4([a, b, sum], signed_byte, signed_byte);
    /// `sum` plus the dot product of the four unsigned bytes of `a` and of `b`, wrapping.
    Udot4 udot4(a: INT32, b: INT32, sum: INT32) -> INT32 [COMMUTATIVE] = |_| dot4([a, b, sum], i64::from, i64::from);
    /// `sum` plus the dot product of the signed bytes of `a` and the unsigned bytes of `b`, wrapping.
    Sudot4 sudot4(a: INT32, b: INT32, sum: INT32) -> INT32 = |_| dot4([a, b, sum], signed_byte, i64::from);

    /// Bitwise and.
    And and(a: ANY, b: ANY) -> ANY [COMMUTATIVE ASSOCIATIVE] = |_| a & b;
    /// Bitwise or.
    Or or(a: ANY, b: ANY) -> ANY [COMMUTATIVE ASSOCIATIVE] = |_| a | b;
    /// Bitwise exclusive or.
    Xor xor(a: ANY, b: ANY) -> ANY [COMMUTATIVE ASSOCIATIVE] = |_| a ^ b;
    /// Bitwise complement.
    Not not(a: ANY) -> ANY = |_| !a;
    /// Shift left by `amount` modulo the bit size.
    Shl shl(a: INT, amount: INT32) -> INT [WRAPS] = |e| a << e.shift(amount);
    /// Shift right by `amount` modulo the bit size, filling with zeros.
    Ushr ushr(a: INT, amount: INT32) -> INT = |e| a >> e.shift(amount);
    /// Shift right by `amount` modulo the bit size, filling with the sign.
    Ishr ishr(a: INT, amount: INT32) -> INT = |e| (e.signed(a) >> e.shift(amount)) as u64;
    /// Rotate left by `amount` modulo the bit size.
    Rotl rotl(a: INT, amount: INT32) -> INT = |e| a << e.shift(amount) | a >> e.shift(amount.wrapping_neg());
    /// The number of set bits.
    Popcount popcount(a: INT) -> INT32 = |_| a.count_ones();
    /// The number of zeros above the highest set bit; the bit size for 0.
    Clz clz(a: INT) -> INT32 = |e| a.leading_zeros() - (64 - e.bits);
    /// The number of zeros below the lowest set bit; the bit size for 0.
    Ctz ctz(a: INT) -> INT32 = |e| a.trailing_zeros().min(e.bits);
    /// The bits in the opposite order.
    BitReverse bit_reverse(a: INT) -> INT = |e| a.reverse_bits() >> (64 - e.bits);

    /// Equal.
    Ieq ieq(a: ANY, b: ANY) -> BOOL [COMMUTATIVE] = |_| a == b;
    /// Not equal.
    Ine ine(a: ANY, b: ANY) -> BOOL [COMMUTATIVE] = |_| a != b;
    /// Signed less than.
    Ilt ilt(a: INT, b: INT) -> BOOL = |e| e.signed(a) < e.signed(b);
    /// Signed greater than or equal.
    Ige ige(a: INT, b: INT) -> BOOL = |e| e.signed(a) >= e.signed(b);
    /// Unsigned less than.
    Ult ult(a: INT, b: INT) -> BOOL = |_| a < b;
    /// Unsigned greater than or equal.
    Uge uge(a: INT, b: INT) -> BOOL = |_| a >= b;

    /// Widens with zeros. A boolean gives 0 or 1.
    Zext "zext"(a: ANY) -> SIZED [CONVERSION] = |_| a;
    /// Widens with the sign. A boolean gives 0 or all ones.
    Sext "sext"(a: ANY) -> SIZED [CONVERSION] = |e| e.signed(a) as u64;
    /// Narrows to the low bits.
    Trunc "trunc"(a: INT) -> SIZED [CONVERSION] = |_| a;
    /// The high 32 bits.
    High high(a: INT64) -> INT32 = |_| a >> 32;
    /// Joins two halves.
    Pack pack(low: INT32, high: INT32) -> INT64 = |_| high << 32 | low;
    /// Converts between two number formats with one rounding, whatever the float mode. A format of fewer than
    /// 8 bits sits in the low bits of a byte; the bits above are ignored in an operand and zero in a result.
    Convert "convert"(a: INT) -> SIZED with Conversion [CONVERSION] = |e| e.convert(a);

    /// Sum.
    Fadd fadd(a: FLOAT, b: FLOAT) -> FLOAT [COMMUTATIVE ASSOCIATIVE]
        = |e| e.rounded([a, b], |format, [a, b], rounding| soft::add(format, a, b, rounding));
    /// Product.
    Fmul fmul(a: FLOAT, b: FLOAT) -> FLOAT [COMMUTATIVE ASSOCIATIVE]
        = |e| e.rounded([a, b], |format, [a, b], rounding| soft::mul(format, a, b, rounding));
    /// `a * b + c`, rounded once.
    Ffma ffma(a: FLOAT, b: FLOAT, c: FLOAT) -> FLOAT [COMMUTATIVE]
        = |e| e.rounded([a, b, c], |format, [a, b, c], rounding| soft::fma(format, a, b, c, rounding));
    /// Quotient: correctly rounded when `exact` or 64 bits wide, else within OpenCL's limit.
    Fdiv fdiv(a: FLOAT, b: FLOAT) -> FLOAT
        = |e| e.rounded([a, b], |format, [a, b], rounding| soft::div(format, a, b, rounding));
    /// Square root: correctly rounded when `exact` or 64 bits wide, else within OpenCL's limit.
    Fsqrt fsqrt(a: FLOAT) -> FLOAT = |e| e.rounded([a], |format, [a], rounding| soft::sqrt(format, a, rounding));
    /// `a` times 2 to the signed `exponent`, rounded once.
    Ldexp ldexp(a: FLOAT, exponent: INT32) -> FLOAT
        = |e| e.rounded([a], |format, [a], rounding| soft::ldexp(format, a, exponent as i32, rounding));
    /// Flips the sign bit.
    Fneg fneg(a: FLOAT) -> FLOAT = |e| a ^ e.sign_bit();
    /// Clears the sign bit.
    Fabs fabs(a: FLOAT) -> FLOAT = |e| a & !e.sign_bit();
    /// Saturate: clamps a float to [0, 1]. NaN and -0 give +0.
    Fsat fsat(a: FLOAT) -> FLOAT = |e| e.through_f64(a, |x| if x > 0.0 { x.min(1.0) } else { 0.0 });
    /// Minimum. A NaN loses to a number, and -0 is below +0.
    Fmin fmin(a: FLOAT, b: FLOAT) -> FLOAT [COMMUTATIVE ASSOCIATIVE] = |e| e.extreme(a, b, Less);
    /// Maximum. A NaN loses to a number, and -0 is below +0.
    Fmax fmax(a: FLOAT, b: FLOAT) -> FLOAT [COMMUTATIVE ASSOCIATIVE] = |e| e.extreme(a, b, Greater);
    /// Rounds down to an integer.
    Ffloor ffloor(a: FLOAT) -> FLOAT = |e| e.through_f64(a, f64::floor);
    /// Rounds up to an integer.
    Fceil fceil(a: FLOAT) -> FLOAT = |e| e.through_f64(a, f64::ceil);
    /// Rounds toward zero to an integer.
    Ftrunc ftrunc(a: FLOAT) -> FLOAT = |e| e.through_f64(a, f64::trunc);
    /// Rounds to the nearest integer, ties to even.
    Frint frint(a: FLOAT) -> FLOAT = |e| e.through_f64(a, f64::round_ties_even);
    /// Equal; false if either is NaN.
    Feq feq(a: FLOAT, b: FLOAT) -> BOOL [COMMUTATIVE] = |e| e.float(a) == e.float(b);
    /// Not equal; true if either is NaN.
    Fne fne(a: FLOAT, b: FLOAT) -> BOOL [COMMUTATIVE] = |e| e.float(a) != e.float(b);
    /// Less than; false if either is NaN.
    Flt flt(a: FLOAT, b: FLOAT) -> BOOL = |e| e.float(a) < e.float(b);
    /// Greater than or equal; false if either is NaN.
    Fge fge(a: FLOAT, b: FLOAT) -> BOOL = |e| e.float(a) >= e.float(b);

    /// The hardware's reciprocal. Like the other approximations, it is for 16 and 32 bits, and may flush
    /// denormal operands and results.
    NativeRcp native_rcp(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, f64::recip);
    /// The hardware's square root.
    NativeSqrt native_sqrt(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, f64::sqrt);
    /// The hardware's reciprocal square root.
    NativeRsqrt native_rsqrt(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, |x| x.sqrt().recip());
    /// The hardware's power of two.
    NativeExp2 native_exp2(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, libm::exp2);
    /// The hardware's base-2 logarithm.
    NativeLog2 native_log2(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, libm::log2);
    /// The hardware's sine, of radians.
    NativeSin native_sin(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, libm::sin);
    /// The hardware's cosine, of radians.
    NativeCos native_cos(a: FLOAT) -> FLOAT [APPROXIMATE] = |e| e.through_f64(a, libm::cos);

    /// A vector of 2 to 16 scalars.
    Vec "vec"(components: one(ANY)) -> VECTOR [PURE VARIADIC];
    /// One component of a vector.
    Extract "extract"(vector: VECTOR) -> ANY with Component [PURE];

    /// A scalar from the bytes of a kernel argument, at a multiple of its size.
    Argument "argument"() -> ADDRESS with Argument [PURE];
    /// A fact about the launch or the work-item's place in it.
    System "system"() -> ADDRESS with System [PURE];
    /// The address of a global in its space.
    GlobalAddress "global_address"() -> ADDRESS with Global [PURE];
    /// The private address of one of the function's variables.
    VariableAddress "variable_address"() -> ADDRESS with Variable [PURE];
    /// The generic form of an address in the given space. Null stays null.
    ToGeneric "to_generic"(address: ADDRESS) -> ADDRESS with Space [PURE];
    /// A generic address that points into the given space, as an address of that space. Null stays null.
    FromGeneric "from_generic"(address: one(INT64)) -> ADDRESS with Space [PURE];
    /// Whether a generic address points into the given space.
    InSpace "in_space"(address: one(INT64)) -> BOOL with Space [PURE];

    /// The value of a local, undefined before its first `set`.
    Get "get"() -> ANY with Local;
    /// Assigns a local.
    Set "set"(value: ANY) with Local [EFFECT];
    /// Reads consecutive components from memory.
    Load "load"(base: ADDRESS, offset: OFFSET) -> INT with Access;
    /// Writes the components that the write mask names to memory, and leaves the bytes of the others alone.
    Store "store"(base: ADDRESS, offset: OFFSET, value: INT) with Access [EFFECT];
    /// Combines a scalar with memory in one step, and gives the old value.
    Atomic "atomic"(base: ADDRESS, offset: OFFSET, value: one(INT)) -> INT with Atomic [EFFECT];
    /// Stores `value` if memory holds `expected`, in one step, and gives the old value.
    CompareSwap "compare_swap"(base: ADDRESS, offset: OFFSET, expected: one(INT), value: one(INT)) -> INT
        with Access [EFFECT];
    /// Orders this work-item's memory accesses.
    Fence "fence"() with Fence [EFFECT CONVERGENT];
    /// Waits for the whole work-group, and orders memory like a fence.
    Barrier "barrier"() with Fence [EFFECT CONVERGENT];

    /// A bit for each lane of the subgroup, set where the lane is active and `condition` holds.
    Ballot "ballot"(condition: one(BOOL)) -> INT64 [CONVERGENT];
    /// The value in the lowest active lane.
    ReadFirst "read_first"(value: one(ANY)) -> ANY [CONVERGENT];
    /// The value in another lane; unspecified if that lane is inactive or does not exist.
    Shuffle "shuffle"(value: one(ANY), lane: OFFSET) -> ANY [CONVERGENT];
    /// The values of the cluster's active lanes, combined in any order.
    Reduce "reduce"(value: one(ANY)) -> ANY with Reduction [CONVERGENT];
    /// The values of the active lanes up to and including this one, combined.
    InclusiveScan "inclusive_scan"(value: one(ANY)) -> ANY with Reduction [CONVERGENT];
    /// The values of the active lanes below this one, combined; the identity in the lowest.
    ExclusiveScan "exclusive_scan"(value: one(ANY)) -> ANY with Reduction [CONVERGENT];

    /// `left * right + sum` for a tile of 8 x 16 results, in a full subgroup of 16 or 32 active lanes. Component `c`
    /// of lane `l` is dword `c * lanes + l` of its operand. `left` is 8 rows of 8 dwords, and `right` and `sum` are 8
    /// rows of 16. A dword of a factor holds neighbours in the inner dimension: two `f16` or `bf16`, or four bytes.
    /// The sum is of 32-bit floats, rounded in any order, or of wrapping integers.
    MatrixMulAdd "matrix_mul_add"(left: DWORDS, right: DWORDS, sum: DWORDS) -> DWORDS with Factors [CONVERGENT];

    /// Opens the function's scope. The phis after it are the parameters.
    Entry "entry"() [EFFECT OPENS_SCOPE];
    /// Opens a scope that runs once, so that `break` can skip the rest of it.
    Block "block"() [EFFECT OPENS_SCOPE];
    /// Opens a scope whose first arm runs where `condition` holds, and whose second runs elsewhere.
    If "if"(condition: one(BOOL)) [EFFECT OPENS_SCOPE];
    /// Separates the arms of an `if`.
    Else "else"() [EFFECT];
    /// Opens a scope that `continue` repeats. The phis after it start as `initial`.
    Loop "loop"(initial: FREE) [EFFECT OPENS_SCOPE VARIADIC];
    /// Closes a scope. Lanes that left it by `break` meet here, and the phis after it are its results.
    End "end"() [EFFECT];
    /// A parameter, a loop's carried value, or a result of the scope or call before it.
    Phi "phi"() -> ANY;
    /// Leaves an enclosing scope with its results. Leaving the function's scope returns.
    Break "break"(results: FREE) with Scope [EFFECT ENDS_ARM VARIADIC];
    /// Ends a loop's own arm, and starts the next iteration with new carried values.
    Continue "continue"(carried: FREE) with Scope [EFFECT ENDS_ARM VARIADIC];
    /// Ends an arm that no lane finishes.
    Unreachable "unreachable"() [EFFECT ENDS_ARM];
    /// Runs a function, which must not be running already. The phis after it are its results.
    Call "call"(arguments: FREE) with Function [EFFECT CONVERGENT VARIADIC];
    /// What is left of a marker that the builder found needless. It is not printed.
    Nop "nop"();
}

impl Op {
    pub const MAX_ALU_INPUTS: usize = 3;

    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    #[inline]
    pub fn is(self, property: Properties) -> bool {
        self.info().properties.contains(property)
    }

    /// Whether the opcode works per component, takes swizzles and flags, and folds.
    #[inline]
    pub fn is_alu(self) -> bool {
        self.info().meaning.is_some()
    }

    #[inline]
    pub fn is_pure(self) -> bool {
        self.is_alu() || self.is(Properties::PURE)
    }

    #[inline]
    pub fn has_effect(self) -> bool {
        self.is(Properties::EFFECT)
    }

    #[inline]
    pub fn opens_scope(self) -> bool {
        self.is(Properties::OPENS_SCOPE)
    }

    #[inline]
    pub fn ends_arm(self) -> bool {
        self.is(Properties::ENDS_ARM)
    }

    /// Whether it is a marker, jump, phi or call.
    #[inline]
    pub fn is_control(self) -> bool {
        self >= Self::Entry
    }

    /// Whether the flags that concern floats apply.
    #[inline]
    pub fn is_float(self) -> bool {
        self == Self::Convert
            || self.info().inputs.first().is_some_and(|(_, slot)| slot.class == Class::Float)
    }

    /// The input of an ALU opcode whose bit size the operation works at.
    #[inline]
    pub fn sizing_input(self) -> usize {
        usize::from(self == Self::Select)
    }
}
