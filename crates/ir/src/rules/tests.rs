//! Checks every rule against the meanings of its opcodes, on random instances of its pattern.

use fastrand::Rng;

use super::{Match, Rule, Term, VARIABLES, all_rules};
use crate::{
    Attr, Bits, Builder, Class, Conversion, Eval, Flags, FloatMode, Format, Function, Op, Properties,
};
use crate::{Rounding, Type, Value, mask, sign_extend};

const MAX_ATTEMPTS: usize = 200_000;
const INSTANCES: usize = 40;
const INPUTS: usize = 24;

/// Bits that are likely to be an edge, for an integer or a float.
fn sample(rng: &mut Rng, bits: u32) -> u64 {
    const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 0.25, 2.5, f64::INFINITY, f64::NAN];
    let position = rng.u32(..bits);
    let value = match rng.u32(..8) {
        0 => rng.u64(..3),
        1 | 2 => rng.u64(..=u64::from(bits)),
        3 => 1 << position,
        4 => mask(position + 1),
        5 => !mask(position + 1) | rng.u64(..2) << position,
        6 => Format::ieee(bits).map_or(0, |format| format.from_f64(FLOATS[rng.usize(..FLOATS.len())])),
        _ => rng.u64(..),
    };
    value & mask(bits)
}

fn random_type(rng: &mut Rng) -> Type {
    Type::scalar(Type::BIT_SIZES[rng.usize(..Type::BIT_SIZES.len())])
}

fn allows(class: Class, ty: Type) -> bool {
    match class {
        Class::Int => ty.bits() >= 8,
        Class::Float => ty.bits() >= 16,
        Class::Any => true,
    }
}

/// Builds a random instance of a pattern. A choice of types that does not work out gives `None`.
struct Instance<'a> {
    b: Builder,
    rng: &'a mut Rng,
    variables: [Option<Value>; VARIABLES],
    float_flags: Flags,
}

impl Instance<'_> {
    fn build(&mut self, term: &Term, ty: Type) -> Option<Value> {
        let value = match *term {
            Term::Any(slot) => {
                *self.variables[slot].get_or_insert_with(|| self.b.argument(ty, slot as u32, 0))
            }
            Term::Constant(slot) => {
                *self.variables[slot].get_or_insert_with(|| {
                    // Shift amounts are constants of 32 bits, and are interesting up to 64.
                    let bits =
                        if self.rng.bool() { sample(self.rng, ty.bits()) } else { sample(self.rng, 64) };
                    self.b.int(ty, bits)
                })
            }
            Term::Int(bits) => self.b.int(ty, bits),
            Term::Float(value) => self.b.float(ty, value),
            Term::Undefined => self.b.undefined(ty),
            Term::Computed(_) => unreachable!(),
            Term::Inst(op, _, operands) => return self.inst(op, operands, ty),
        };
        (self.b.ty(value) == ty).then_some(value)
    }

    fn inst(&mut self, op: Op, operands: &[Term], ty: Type) -> Option<Value> {
        let output = op.info().output?;
        let common = if output.bits == Bits::Common { ty } else { random_type(self.rng) };
        let fits = match (op, output.bits) {
            (Op::Trunc, _) => ty.bits() < common.bits(),
            (_, Bits::Free) => ty.bits() > common.bits(),
            (_, Bits::Fixed(bits)) => ty.bits() == bits,
            (_, Bits::Common) => true,
        };
        if !fits || !allows(output.class, ty) {
            return None;
        }
        let mut args = Vec::new();
        for ((_, slot), operand) in op.info().inputs.iter().zip(operands) {
            let ty = if let Bits::Fixed(bits) = slot.bits { Type::scalar(bits) } else { common };
            args.push(allows(slot.class, ty).then(|| self.build(operand, ty))??);
        }
        let flags = match op {
            _ if op.is_float() => self.float_flags,
            _ if op.is(Properties::WRAPS) => {
                Flags::from_bits_truncate(self.rng.u8(..) | self.rng.u8(..)) & Flags::NO_WRAP
            }
            _ => Flags::empty(),
        };
        Some(self.b.append(op, flags, ty, Attr::None, &args))
    }
}

/// A value's bits, or `None` if an instruction breaks its promise or meets a float that is not `kept`.
fn evaluate(function: &Function, value: Value, inputs: &[u64], kept: Flags) -> Option<u64> {
    let ty = function.ty(value);
    if value.is_constant() {
        return function.constant(value);
    }
    let (inst, attr, args) = (function[value], function.attr(value), function.args(value));
    if let Attr::Argument { index, .. } = attr {
        return Some(inputs[index as usize] & mask(ty.bits()));
    }
    if inst.op == Op::Select {
        let condition =
            if function.is_undefined(args[0]) { 0 } else { evaluate(function, args[0], inputs, kept)? };
        return evaluate(function, args[if condition != 0 { 1 } else { 2 }], inputs, kept);
    }
    let mut operands = [0; Op::MAX_ALU_INPUTS];
    for (operand, &arg) in operands.iter_mut().zip(args) {
        *operand = evaluate(function, arg, inputs, kept)?;
    }
    let bits = function.ty(args[0]).bits();
    let dropped = |&operand: &u64| {
        let x = Format::ieee(bits).expect("a float").to_f64(operand);
        x.is_nan() && !kept.contains(Flags::KEEP_NAN)
            || x.is_infinite() && !kept.contains(Flags::KEEP_INFINITY)
    };
    if inst.op.is_float() && operands.iter().any(dropped) {
        return None;
    }
    let result =
        inst.op.evaluate(&Eval { bits, result_bits: ty.bits(), mode: function.float_mode, attr }, operands);
    let wraps = |flag, read: &dyn Fn(u64) -> i128| {
        let (x, y) = (read(operands[0]), read(operands[1]));
        inst.flags.contains(flag)
            && Some(read(result))
                != match inst.op {
                    Op::Iadd => Some(x + y),
                    Op::Isub => Some(x - y),
                    Op::Ineg => Some(-x),
                    Op::Imul => x.checked_mul(y),
                    _ => x.checked_mul(1 << (operands[1] % u64::from(bits))),
                }
    };
    let signed = |x| i128::from(sign_extend(x, bits));
    (!wraps(Flags::NO_SIGNED_WRAP, &signed) && !wraps(Flags::NO_UNSIGNED_WRAP, &i128::from)).then_some(result)
}

/// Compares the two sides of one random instance. Returns how many inputs told something.
fn check_instance(rule: &Rule, rng: &mut Rng) -> Option<usize> {
    let roundings = [Rounding::NearestEven, Rounding::NearestEven, Rounding::TowardZero, Rounding::Down];
    let mode = FloatMode {
        flushed_sizes: if rng.bool() { 0 } else { 16 + 32 + 64 },
        rounding: roundings[rng.usize(..4)],
    };
    let kept = Flags::STRICT - rule.gives_up;
    let b = Builder::new("rule", &[], &[]).verbatim().with_float_mode(mode);
    let ty = random_type(rng);
    let mut instance = Instance { b, rng, variables: [None; VARIABLES], float_flags: kept };
    let before = instance.build(&rule.pattern, ty)?;
    let Instance { mut b, variables, .. } = instance;
    let after =
        Match::new(rule, &b, b[before].flags, ty, b.args(before))?.build(&mut b, &rule.replacement, ty);
    assert_eq!(b.ty(after), ty, "{rule:?}");
    let float = Format::ieee(ty.bits()).filter(|_| b[before].op.is_float());
    let mut compared = 0;
    for _ in 0..INPUTS {
        let inputs = variables.map(|variable| variable.map_or(0, |value| sample(rng, b.ty(value).bits())));
        let Some(expected) = evaluate(&b, before, &inputs, kept) else { continue };
        let found = evaluate(&b, after, &inputs, Flags::STRICT);
        let alike = float.zip(found).is_some_and(|(format, found)| {
            let (x, y) = (format.to_f64(expected), format.to_f64(found));
            x.is_nan() && y.is_nan() || x == y && !kept.contains(Flags::KEEP_SIGNED_ZERO)
        });
        assert!(
            alike || found == Some(expected),
            "{rule:?}\nat {ty} on {inputs:x?} with {:x?} in {mode:?}: {found:x?}, not {expected:x}",
            b.constants()
        );
        compared += 1;
    }
    Some(compared)
}

fn check(rule: &Rule) {
    let mut rng = Rng::with_seed(1);
    let telling =
        (0..MAX_ATTEMPTS).filter_map(|_| check_instance(rule, &mut rng)).filter(|&inputs| inputs > 0);
    assert_eq!(telling.take(INSTANCES).count(), INSTANCES, "too few instances of {rule:?}");
}

#[test]
fn every_rule_keeps_the_meaning() {
    all_rules().for_each(check);
}

#[test]
fn no_pattern_is_deeper_than_the_copier_expects() {
    fn depth(term: &Term) -> u8 {
        if let Term::Inst(_, _, operands) = term { 1 + operands.iter().map(depth).max().unwrap() } else { 0 }
    }
    assert_eq!(all_rules().map(|rule| depth(&rule.pattern)).max(), Some(super::MAX_PATTERN_DEPTH));
}

mod wrong {
    pub(super) use super::super::{K, Rule, Term};

    pub(super) mod list {
        rules! { m:
            (Fadd a [0.0]) => a if !m.flushes;
            (Isub a K) => (Iadd:NO_WRAP a (Ineg K));
            (Ishr (Shl a K) K) => a;
        }
        pub fn all() -> &'static [super::Rule] {
            RULES
        }
    }
}

#[test]
fn a_wrong_rule_is_caught() {
    for rule in wrong::list::all() {
        assert!(std::panic::catch_unwind(|| check(rule)).is_err(), "{rule:?}");
    }
}

#[test]
fn a_conversion_after_a_widening_keeps_its_meaning() {
    let mut rng = Rng::with_seed(1);
    let wide = [Format::F16, Format::BF16, Format::F32, Format::F64];
    let triples = wide.iter().flat_map(|&x| wide.iter().flat_map(move |&y| Format::ALL.map(|z| [x, y, z])));
    for [source, middle, to] in triples.filter(|[x, y, z]| x != y && y != z) {
        let steps =
            [(source, middle), (middle, to)].map(|(from, to)| Conversion::new(from.into(), to.into()));
        let mut b = Builder::new("conversions", &[], &[]);
        let operand = b.argument(Type::scalar(source.bits()), 0, 0);
        let result = steps.iter().fold(operand, |value, &step| b.convert(step, value));
        for bits in (0..INPUTS).map(|_| sample(&mut rng, source.bits())).filter(|&bits| !source.is_nan(bits))
        {
            let found = std::iter::successors(Some(result), |&value| b.args(value).first().copied());
            let chain: Vec<Attr> = found.map(|value| b.attr(value)).collect();
            let apply = |x, attr: &Attr| if let Attr::Conversion(step) = attr { step.apply(x) } else { x };
            assert_eq!(
                chain.iter().rev().fold(bits, apply),
                steps[1].apply(steps[0].apply(bits)),
                "{steps:?}"
            );
        }
    }
}
