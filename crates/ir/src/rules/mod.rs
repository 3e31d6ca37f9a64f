//! Rewrite rules, which the builder tries on each scalar ALU instruction that does not fold.
//!
//! A rule reads `PATTERN => REPLACEMENT [if CONDITION] [, gives up FLAG…] [, early];`, and the first that fits wins.
//!
//! | Term | Stands for |
//! |---|---|
//! | `(Iadd x y)` | An instruction. Commutative operands match in either order. |
//! | `(Iadd:NO_WRAP x y)` | In a replacement, one that inherits these flags if all that matched had them |
//! | `a`, `b`, `c` | Any value |
//! | `K`, `L` | Any constant, which Rust code sees as `m.k` and `m.l` |
//! | `1`, `ONES`, `[0.5]`, `UNDEFINED` | That integer, float or undefined value, at whatever size fits |
//! | `{m.k + 1}` | A computed constant |
//!
//! In a replacement, `Zext` and `Sext` also truncate or do nothing, as the sizes ask.
//!
//! A rule that gives up a flag leaves alone the instructions that carry it. An `early` rule brings in an operation
//! that a machine may lack, so lowering does without it. The builder knows nothing of later uses, so no rule may make
//! more instructions than the one that it replaces, constants aside, unless they are far cheaper.

/// Declares a list of rules, whose Rust code calls the [`Match`] by the given name.
macro_rules! rules {
    ($m:ident: $(
        $pattern:tt => $replacement:tt $(if $condition:expr)? $(, gives up $($flag:ident)+)? $(, early $($early:literal)?)?;
    )*) => {
        pub(super) static RULES: &[super::Rule] = &[$(super::Rule {
            pattern: term!($m $pattern),
            replacement: term!($m $replacement),
            condition: rules!(@condition $m $($condition)?),
            gives_up: crate::Flags::empty()$($(.union(crate::Flags::$flag))+)?,
            early: false $(|| true $($early)?)?,
        }),*];
    };
    (@condition $m:ident) => { None };
    (@condition $m:ident $condition:expr) => { Some(|$m| $condition) };
}

macro_rules! term {
    ($m:ident a) => { super::Term::Any(0) };
    ($m:ident b) => { super::Term::Any(1) };
    ($m:ident c) => { super::Term::Any(2) };
    ($m:ident K) => { super::Term::Constant(super::K) };
    ($m:ident L) => { super::Term::Constant(super::L) };
    ($m:ident ONES) => { super::Term::Int(u64::MAX) };
    ($m:ident UNDEFINED) => { super::Term::Undefined };
    ($m:ident [$float:expr]) => { super::Term::Float($float) };
    ($m:ident {$bits:expr}) => { super::Term::Computed(|$m| $bits) };
    ($m:ident ($op:ident : $flags:ident $($operand:tt)+)) => {
        super::Term::Inst(crate::Op::$op, crate::Flags::$flags, &[$(term!($m $operand)),+])
    };
    ($m:ident ($op:ident $($operand:tt)+)) => {
        super::Term::Inst(crate::Op::$op, crate::Flags::empty(), &[$(term!($m $operand)),+])
    };
    ($m:ident $int:literal) => { super::Term::Int($int) };
}

mod arithmetic;
mod bits;
mod comparison;
mod conversion;
mod float;
mod matcher;
mod size;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use crate::{Attr, Builder, Flags, Function, Op, Properties, Type, Value};
use matcher::Match;

/// The slots of the constants among a match's variables, after `a`, `b` and `c`.
const K: usize = 3;
const L: usize = 4;
const VARIABLES: usize = 5;

/// How many instructions below its root a pattern may look at a value.
pub(crate) const MAX_PATTERN_DEPTH: u8 = 4;

#[derive(Debug)]
enum Term {
    Inst(Op, Flags, &'static [Term]),
    Any(usize),
    Constant(usize),
    Int(u64),
    Float(f64),
    Undefined,
    Computed(fn(&Match) -> u64),
}

#[derive(Debug)]
struct Rule {
    pattern: Term,
    replacement: Term,
    condition: Option<fn(&Match) -> bool>,
    gives_up: Flags,
    early: bool,
}

impl Rule {
    fn root(&self) -> (Op, &'static [Term]) {
        match self.pattern {
            Term::Inst(op, _, operands) => (op, operands),
            _ => unreachable!("a pattern is an instruction"),
        }
    }
}

fn all_rules() -> impl Iterator<Item = &'static Rule> {
    [arithmetic::RULES, bits::RULES, size::RULES, comparison::RULES, float::RULES].into_iter().flatten()
}

/// An operand's shape is its opcode, or this for a constant.
const CONSTANT_SHAPE: usize = Op::ALL.len();

fn shape(function: &Function, value: Value) -> usize {
    function.op(value).map_or(CONSTANT_SHAPE, |op| op as usize)
}

/// The rules of one opcode. Sets of them are bit masks, so that most instructions look at no rule at all.
#[derive(Default)]
struct Dispatch {
    rules: Vec<&'static Rule>,
    /// For each shape and operand position, the rules that allow it there.
    allowing: Vec<[u64; Op::MAX_ALU_INPUTS]>,
    /// The rules whose first two operands are the same variable.
    repeating: u64,
}

impl Dispatch {
    fn add(&mut self, rule: &'static Rule) {
        assert!(self.rules.len() < u64::BITS as usize, "an opcode's rules fit in a mask");
        let bit = 1 << self.rules.len();
        self.rules.push(rule);
        self.allowing.resize(CONSTANT_SHAPE + 1, [0; Op::MAX_ALU_INPUTS]);
        let (_, operands) = rule.root();
        for (position, operand) in operands.iter().enumerate() {
            let shapes = match *operand {
                Term::Any(_) => 0..=CONSTANT_SHAPE,
                Term::Inst(op, ..) => op as usize..=op as usize,
                _ => CONSTANT_SHAPE..=CONSTANT_SHAPE,
            };
            self.allowing[shapes].iter_mut().for_each(|masks| masks[position] |= bit);
        }
        if matches!(operands, [Term::Any(x), Term::Any(y), ..] if x == y) {
            self.repeating |= bit;
        }
    }

    fn candidates(&self, function: &Function, args: &[Value]) -> u64 {
        let possible = if args.get(1) == args.first() { u64::MAX } else { !self.repeating };
        args.iter()
            .enumerate()
            .fold(possible, |set, (at, &arg)| set & self.allowing[shape(function, arg)][at])
    }
}

static DISPATCH: LazyLock<Vec<Dispatch>> = LazyLock::new(|| {
    let mut table: Vec<Dispatch> = Op::ALL.iter().map(|_| Dispatch::default()).collect();
    all_rules().for_each(|rule| table[rule.root().0 as usize].add(rule));
    table
});

/// How many rules may be at work inside one another. It bounds the stack, whatever the input.
const MAX_DEPTH: u32 = 16;

/// A simpler value that equals the instruction. Of two commutative operands, a constant is the second.
pub(crate) fn simplify(
    b: &mut Builder,
    op: Op,
    flags: Flags,
    ty: Type,
    attr: Attr,
    args: &[Value],
) -> Option<Value> {
    if let Attr::Conversion(conversion) = attr {
        return conversion::simplify(b, conversion, flags, args[0]);
    }
    let dispatch = &DISPATCH[op as usize];
    if dispatch.rules.is_empty() || b.rule_depth == MAX_DEPTH {
        return None;
    }
    let mut swapped = [Value::ENTRY; Op::MAX_ALU_INPUTS];
    let swapped = &mut swapped[..args.len()];
    swapped.copy_from_slice(args);
    let (straight, mut crossed) = (dispatch.candidates(b, args), 0);
    if op.is(Properties::COMMUTATIVE) && !args[1].is_constant() {
        swapped.swap(0, 1);
        crossed = dispatch.candidates(b, swapped);
    }
    let mut remaining = straight | crossed;
    while remaining != 0 {
        let index = remaining.trailing_zeros();
        remaining &= remaining - 1;
        let rule = dispatch.rules[index as usize];
        for (set, args) in [(straight, args), (crossed, swapped)] {
            if set >> index & 1 != 0
                && !(rule.early && b.lowering)
                && let Some(found) = Match::new(rule, b, flags, ty, args)
            {
                b.rule_depth += 1;
                let value = found.build(b, &rule.replacement, ty);
                b.rule_depth -= 1;
                return Some(value);
            }
        }
    }
    None
}
