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

use std::sync::OnceLock;

use crate::{Attr, Builder, Flags, Function, Op, Properties, Type, Value, mask};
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
    /// A quick look at the integers that the pattern asks for, which rule most candidates out.
    #[inline]
    fn may_fit(&self, function: &Function, args: &[Value]) -> bool {
        self.root().1.iter().zip(args).all(|(term, &arg)| match *term {
            Term::Int(bits) => function.constant(arg) == Some(bits & mask(function.ty(arg).bits())),
            Term::Undefined => function.is_undefined(arg),
            _ => true,
        })
    }

    #[inline]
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
    /// For each operand position, the rules that allow anything there.
    open: [u64; Op::MAX_ALU_INPUTS],
    /// For each shape, its row of `asking`. Row 0 is for the shapes that no rule asks for.
    rows: Vec<u8>,
    /// For each operand position, the rules that ask for a shape there.
    asking: Vec<[u64; Op::MAX_ALU_INPUTS]>,
    /// The rules whose first two operands are the same variable.
    repeating: u64,
}

impl Dispatch {
    fn add(&mut self, rule: &'static Rule) {
        assert!(self.rules.len() < u64::BITS as usize, "an opcode's rules fit in a mask");
        let bit = 1 << self.rules.len();
        self.rules.push(rule);
        self.rows.resize(CONSTANT_SHAPE + 1, 0);
        self.asking.resize(self.asking.len().max(1), [0; Op::MAX_ALU_INPUTS]);
        let (_, operands) = rule.root();
        for (position, operand) in operands.iter().enumerate() {
            let row = match *operand {
                Term::Any(_) => {
                    self.open[position] |= bit;
                    continue;
                }
                Term::Inst(op, ..) => &mut self.rows[op as usize],
                _ => &mut self.rows[CONSTANT_SHAPE],
            };
            if *row == 0 {
                *row = self.asking.len() as u8;
                self.asking.push([0; Op::MAX_ALU_INPUTS]);
            }
            self.asking[usize::from(*row)][position] |= bit;
        }
        if matches!(operands, [Term::Any(x), Term::Any(y), ..] if x == y) {
            self.repeating |= bit;
        }
    }

    #[inline(always)]
    fn candidates(&self, function: &Function, args: &[Value]) -> u64 {
        let possible = if args.get(1) == args.first() { u64::MAX } else { !self.repeating };
        let allowing =
            |at: usize| self.open[at] | self.asking[usize::from(self.rows[shape(function, args[at])])][at];
        (0..args.len()).fold(possible, |set, at| set & allowing(at))
    }
}

/// Made on first use, since a small kernel meets few opcodes.
#[inline]
fn dispatch(op: Op) -> &'static Dispatch {
    static TABLE: [OnceLock<Dispatch>; Op::ALL.len()] = [const { OnceLock::new() }; Op::ALL.len()];
    TABLE[op as usize].get_or_init(|| {
        let mut dispatch = Dispatch::default();
        all_rules().filter(|rule| rule.root().0 == op).for_each(|rule| dispatch.add(rule));
        dispatch
    })
}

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
    let dispatch = dispatch(op);
    if dispatch.rules.is_empty() || b.rule_depth == MAX_DEPTH {
        return None;
    }
    let swapped = [args[1.min(args.len() - 1)], args[0], args[args.len() - 1]];
    let swapped = &swapped[..args.len()];
    let (straight, mut crossed) = (dispatch.candidates(b, args), 0);
    if op.is(Properties::COMMUTATIVE) && !args[1].is_constant() {
        crossed = dispatch.candidates(b, swapped);
    }
    let mut remaining = straight | crossed;
    while remaining != 0 {
        let index = remaining.trailing_zeros();
        remaining &= remaining - 1;
        let rule = dispatch.rules[index as usize];
        for (set, args) in [(straight, args), (crossed, swapped)] {
            if set >> index & 1 != 0
                && rule.may_fit(b, args)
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
