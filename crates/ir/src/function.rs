//! A function's tables, and how to read them. Only a [`Builder`](crate::Builder) writes them.

use std::fmt;
use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::{Access, Attr, Location, Op, Properties, Rounding, Swizzle, SystemValue, Type, handle};

/// An instruction, which stands for its result, or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;

    /// The first marker of every function.
    pub const ENTRY: Self = Self(0);

    /// The instruction at a position in program order.
    #[inline]
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn pooled(index: usize) -> Self {
        Self(index as u32 | Self::CONSTANT)
    }

    /// Whether this is a constant or undefined, not an instruction. These order after all instructions.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// The instruction itself, and for a constant [`Self::ENTRY`], which side tables can mostly do without.
    #[inline]
    pub fn or_entry(self) -> Self {
        if self.is_constant() { Self::ENTRY } else { self }
    }

    /// The position among the instructions, or for a constant among the constants.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_constant() { '#' } else { '%' }, self.index())
    }
}

/// A value that needs no instruction and is visible everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Scalar, unless the value is undefined.
    pub ty: Type,
    /// Zero-extended. `None` is undefined: each use may see any bits.
    pub bits: Option<u64>,
}

bitflags::bitflags! {
    /// What an ALU instruction promises, and what it must keep.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// The result is rounded exactly as the opcode says: no fusing, reassociating or approximating.
        const EXACT = 1;
        /// The result, read as signed, is the true one. Otherwise it is unspecified.
        const NO_SIGNED_WRAP = 2;
        /// The result, read as unsigned, is the true one. Otherwise it is unspecified.
        const NO_UNSIGNED_WRAP = 4;
        const KEEP_NAN = 8;
        const KEEP_INFINITY = 16;
        const KEEP_SIGNED_ZERO = 32;
        /// On a `loop`: its author asks for it to be unrolled.
        const UNROLL = 64;
        /// On a `loop`: its author asks for it not to be unrolled.
        const ROLLED = 128;
    }
}

impl Flags {
    pub const KEEP_SPECIALS: Self = Self::KEEP_NAN.union(Self::KEEP_INFINITY).union(Self::KEEP_SIGNED_ZERO);
    /// IEEE 754 to the letter.
    pub const STRICT: Self = Self::KEEP_SPECIALS.union(Self::EXACT);
    pub const LOOP_HINTS: Self = Self::UNROLL.union(Self::ROLLED);
    pub const NO_WRAP: Self = Self::NO_SIGNED_WRAP.union(Self::NO_UNSIGNED_WRAP);
}

/// How float arithmetic treats denormals and rounds. A conversion carries its own rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    /// The bit sizes, added together, whose denormal operands and results become zero.
    pub flushed_sizes: u32,
    pub rounding: Rounding,
}

impl Default for FloatMode {
    fn default() -> Self {
        Self { flushed_sizes: 0, rounding: Rounding::NearestEven }
    }
}

impl FloatMode {
    pub fn flushes(self, bits: u32) -> bool {
        self.flushed_sizes & bits != 0
    }
}

handle! {
    /// A mutable value with no address, which `get` reads and `set` writes. Promotion turns these into SSA.
    LocalId
}

handle! {
    /// Private memory of one function.
    VariableId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub size: u32,
    pub align: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub location: Location,
    /// Its position among the function's attributes.
    pub(crate) attr: u32,
    /// How many of `args` are operands, or [`Self::LISTED`].
    pub(crate) arg_count: u8,
    /// A simplifying builder made it, and its operands have not changed since: no rule fits it.
    pub(crate) is_settled: bool,
    /// The operands, and after them [`Value::ENTRY`].
    pub(crate) args: [Value; Op::MAX_ALU_INPUTS],
}

impl Inst {
    /// The operands are in the function's list, and `args` holds their start and number.
    pub(crate) const LISTED: u8 = u8::MAX;

    /// The operands filled up with [`Value::ENTRY`], unless there are more. Hot loops handle all three alike.
    #[inline]
    pub fn padded_args(&self) -> Option<[Value; Op::MAX_ALU_INPUTS]> {
        (self.arg_count != Self::LISTED).then_some(self.args)
    }

    #[inline]
    fn listed(&self) -> Range<usize> {
        self.args[0].index()..self.args[0].index() + self.args[1].index()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub results: Vec<Type>,
    pub float_mode: FloatMode,
    pub locals: Vec<Type>,
    pub variables: Vec<Variable>,
    pub(crate) insts: Vec<Inst>,
    /// The operands of the instructions that have too many to hold.
    pub(crate) listed_args: Vec<Value>,
    /// Entry 0 is [`Attr::None`], which most instructions share.
    pub(crate) attrs: Vec<Attr>,
    pub(crate) constants: Vec<Constant>,
    /// Sparse, since only code that has not been made scalar has any.
    pub(crate) swizzles: FxHashMap<Value, [Swizzle; Op::MAX_ALU_INPUTS]>,
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, inst: Value) -> &Inst {
        &self.insts[inst.0 as usize]
    }
}

impl Function {
    /// The number of instructions, markers included: the size of a side table.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Every instruction in program order.
    #[inline]
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.insts.len() as u32).map(Value)
    }

    #[inline]
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        if value.is_constant() { self.constants[value.index()].ty } else { self[value].ty }
    }

    /// The opcode that makes a value. A constant has none.
    #[inline]
    pub fn op(&self, value: Value) -> Option<Op> {
        self.insts.get(value.0 as usize).map(|inst| inst.op)
    }

    /// The bits of a defined constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        if value.is_constant() { self.constants[value.index()].bits } else { None }
    }

    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        value.is_constant() && self.constants[value.index()].bits.is_none()
    }

    #[inline]
    pub fn args(&self, inst: Value) -> &[Value] {
        self.args_of(&self[inst])
    }

    #[inline]
    pub(crate) fn args_of<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        inst.args.get(..inst.arg_count.into()).unwrap_or_else(|| &self.listed_args[inst.listed()])
    }

    /// The operands of `value` if it is an unswizzled `op` with `N` of them.
    #[inline]
    pub fn operands_of<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self.op(value) != Some(op) || self.swizzles(value).is_some() {
            return None;
        }
        self.args(value).try_into().ok()
    }

    #[inline]
    pub fn attr(&self, inst: Value) -> Attr {
        self.attrs[self[inst].attr as usize]
    }

    /// What is known about the memory that a load, store or atomic touches.
    #[inline]
    pub fn access(&self, inst: Value) -> Option<Access> {
        match self.attrs[self[inst].attr as usize] {
            Attr::Access(access) | Attr::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// The scope that a `break` leaves or a `continue` repeats.
    #[inline]
    pub fn target(&self, inst: Value) -> Option<Value> {
        match self.attrs[self[inst].attr as usize] {
            Attr::Scope(scope) => Some(scope),
            _ => None,
        }
    }

    /// The swizzles of an ALU instruction's operands. Without any, operands have the result's components.
    #[inline]
    pub fn swizzles(&self, inst: Value) -> Option<[Swizzle; Op::MAX_ALU_INPUTS]> {
        if self.swizzles.is_empty() { None } else { self.swizzles.get(&inst).copied() }
    }

    /// The phis that follow an `entry`, `loop`, `end` or `call`.
    #[inline]
    pub fn phis(&self, marker: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        let first = marker.0 + 1;
        let count = self.insts[first as usize..].iter().take_while(|inst| inst.op == Op::Phi).count();
        (first..first + count as u32).map(Value)
    }

    pub fn parameters(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        self.phis(Value::ENTRY)
    }

    /// Whether an instruction must stay even if nothing uses its result.
    #[inline]
    pub fn has_effect(&self, inst: Value) -> bool {
        self[inst].op.has_effect() || self.access(inst).is_some_and(|access| !access.is_plain())
    }

    /// Whether its results may depend on the size of a subgroup.
    pub fn sees_subgroup(&self) -> bool {
        use SystemValue::{Lane, SubgroupId, SubgroupSize};
        self.insts().any(|inst| match self[inst].op {
            Op::System => matches!(self.attr(inst), Attr::System(Lane | SubgroupId | SubgroupSize, _)),
            op => op.is(Properties::CONVERGENT) && !op.has_effect(),
        })
    }

    /// Replaces each operand with what `equal` gives for it, which must be visible wherever the operand is.
    pub fn substitute(&mut self, equal: impl Fn(Value) -> Value) {
        for inst in &mut self.insts {
            let listed = inst.listed();
            let args = inst.args.get_mut(..inst.arg_count.into());
            for arg in args.unwrap_or_else(|| &mut self.listed_args[listed]) {
                inst.is_settled &= std::mem::replace(arg, equal(*arg)) == *arg;
            }
        }
    }

    /// Makes each instruction's position its location, and gives the locations that they had.
    pub fn number_locations(&mut self) -> Vec<Location> {
        let numbered = self.insts.iter_mut().zip(0..);
        numbered.map(|(inst, at)| std::mem::replace(&mut inst.location, Location::numbered(at))).collect()
    }

    /// How many operands name each instruction.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.inst_count()];
        for arg in self.insts().flat_map(|inst| self.args(inst)).filter(|arg| !arg.is_constant()) {
            counts[arg.index()] += 1;
        }
        counts
    }
}
