//! Computes an integer as an earlier one plus a step, where the two differ only in constants deep inside, as the
//! indices of an unrolled loop do. The rest of its arithmetic then dies.
//!
//! Each value is a *form*, which has no constant addend, plus an [`Offset`]. Instructions that promise not to wrap are
//! left alone, since address arithmetic needs their promises, unless they scale a quotient, which it cannot see into.

use rustc_hash::{FxHashMap, FxHashSet};
use treepie_ir::{Op, Type, Value, mask};

use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// A form: a value as it is, or what the first value that had the form would be without its constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Name {
    Whole(Value),
    Stripped(Value),
}

/// A constant, plus some rows of a stride.
#[derive(Clone, Copy, Default)]
struct Offset {
    constant: u32,
    rows: Option<(u32, Value)>,
}

impl Offset {
    fn times(self, factor: u32) -> Self {
        let rows = self.rows.map(|(rows, stride)| (rows.wrapping_mul(factor), stride));
        Self { constant: self.constant.wrapping_mul(factor), rows: rows.filter(|&(rows, _)| rows != 0) }
    }

    fn plus(self, other: Self) -> Option<Self> {
        let rows = match (self.rows, other.rows) {
            (Some((x, stride)), Some((y, same))) => {
                Some((x.wrapping_add(y), (stride == same).then_some(stride)?))
            }
            (x, y) => x.or(y),
        };
        Some(Self {
            constant: self.constant.wrapping_add(other.constant),
            rows: rows.filter(|&(rows, _)| rows != 0),
        })
    }

    fn negated(self) -> Self {
        self.times(u32::MAX)
    }

    /// Whether it takes one add, and none of a negative number, which would hide the sum's range.
    fn is_one_step(self) -> bool {
        self.rows.map_or(self.constant, |(rows, _)| rows) < 1 << 31
            && (self.rows.is_none() || self.constant == 0)
    }
}

#[derive(Clone, Copy)]
struct Split {
    form: Name,
    offset: Offset,
    /// The low bits in which form plus offset is the value. A right shift loses some, as it hides a wrap.
    valid_bits: u32,
}

impl Split {
    fn opaque(value: Value) -> Self {
        Self { form: Name::Whole(value), offset: Offset::default(), valid_bits: u32::BITS }
    }
}

/// An opcode, the forms of its operands, and the bits of the constant that a right shift drops.
type Form = (Op, Name, Name, u32);

/// A value that has a form, and the marker at which it stops being visible.
#[derive(Clone, Copy)]
struct Example {
    value: Value,
    offset: Offset,
    until: Value,
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    let mut splits: Vec<Split> = unit.insts().map(Split::opaque).collect();
    let mut forms: FxHashMap<Form, (Name, Option<Example>)> = FxHashMap::default();
    let mut sums: FxHashMap<Value, (Value, Offset)> = FxHashMap::default();
    let mut unpromised: FxHashSet<Value> = FxHashSet::default();
    for inst in unit.live_insts().filter(|&inst| unit[inst].ty == Type::B32) {
        let promises = !unit[inst].flags.is_empty();
        if promises && !(unit[inst].op == Op::Shl && unit.op(unit.operand(inst, 0)) == Some(Op::Ushr)) {
            continue;
        }
        let Some((form, mut split)) = split(unit, &splits, inst) else { continue };
        if let Some(form) = form {
            let (name, example) = forms.entry(form).or_insert((split.form, None));
            split.form = *name;
            if split.valid_bits == u32::BITS {
                let step =
                    |earlier: Example| Some((earlier.value, split.offset.plus(earlier.offset.negated())?));
                let sum = example
                    .filter(|earlier| inst < earlier.until)
                    .and_then(step)
                    .filter(|sum| sum.1.is_one_step());
                sums.extend(sum.map(|sum| (inst, sum)));
                // The earlier value may break its promise where nothing used it before.
                unpromised.extend(
                    sum.map(|(earlier, _)| earlier).filter(|&earlier| !unit[earlier].flags.is_empty()),
                );
                // Each row follows from the last, so that they share their step.
                if sum.is_none_or(|(_, step)| step.rows.is_some()) {
                    let until = unit.scopes.arm_end(unit.arm_around(inst));
                    *example = Some(Example { value: inst, offset: split.offset, until });
                }
            }
        }
        if !promises {
            splits[inst.index()] = split;
        }
    }
    Ok((!sums.is_empty()).then(|| {
        Rewriter::new(unit).replace(|r, inst| {
            if !unit[inst].flags.is_empty() && unpromised.contains(&inst) {
                let args = r.args(inst);
                return Some(r.b.alu(unit[inst].op, &args));
            }
            let &(earlier, Offset { constant, rows }) = unit[inst].op.is_alu().then(|| sums.get(&inst))??;
            let step = match rows {
                Some((rows, stride)) => {
                    let stride = r.get(stride);
                    r.b.alu_imm(Op::Imul, stride, rows.into())
                }
                None => r.b.u32(constant),
            };
            let earlier = r.get(earlier);
            Some(r.b.iadd(earlier, step))
        })
    }))
}

/// How an instruction splits, with its form unless that is just its operand's.
fn split(unit: &Unit, splits: &[Split], inst: Value) -> Option<(Option<Form>, Split)> {
    let op =
        Some(unit[inst].op).filter(|op| matches!(op, Op::Iadd | Op::Isub | Op::Imul | Op::Shl | Op::Ushr))?;
    let of = |value: Value| if value.is_constant() { Split::opaque(value) } else { splits[value.index()] };
    // Only a constant can be followed through a product or a right shift.
    let plain = |value: Value| {
        Some(of(value))
            .filter(|x| x.valid_bits == u32::BITS && x.offset.rows.is_none())
            .unwrap_or(Split::opaque(value))
    };
    let (first, second) = (unit.operand(inst, 0), unit.operand(inst, 1));
    let (x, y) = (of(first), of(second));
    let made = |form: Form, offset, valid_bits: u32| {
        (Some(form), Split { form: Name::Stripped(inst), offset, valid_bits: valid_bits.min(u32::BITS) })
    };
    let scaled = |factor: u32| {
        made((op, x.form, y.form, 0), x.offset.times(factor), x.valid_bits + factor.trailing_zeros())
    };
    let unordered = |x: Split, y: Split| (op, x.form.min(y.form), x.form.max(y.form), 0);
    Some(match (op, unit.constant(second).map(|bits| bits as u32)) {
        (Op::Iadd, Some(constant)) => {
            (None, Split { offset: x.offset.plus(Offset { constant, rows: None })?, ..x })
        }
        (Op::Iadd, None) => made(unordered(x, y), x.offset.plus(y.offset)?, x.valid_bits.min(y.valid_bits)),
        (Op::Isub, _) => {
            made((op, x.form, y.form, 0), x.offset.plus(y.offset.negated())?, x.valid_bits.min(y.valid_bits))
        }
        (Op::Imul, Some(factor)) => scaled(factor),
        (Op::Imul, None) => {
            let (x, y) = (plain(first), plain(second));
            let rows = match (x.offset.constant, y.offset.constant) {
                (0, 0) => None,
                (rows, 0) => Some((rows, second)),
                (0, rows) => Some((rows, first)),
                _ => return None,
            };
            made(unordered(x, y), Offset { constant: 0, rows }, u32::BITS)
        }
        (Op::Shl, Some(amount @ 1..32)) => scaled(1 << amount),
        (Op::Ushr, Some(amount @ 1..32)) => {
            let Split { form, offset: Offset { constant, .. }, .. } = plain(first);
            made(
                (op, form, y.form, constant & mask(amount) as u32),
                Offset { constant: constant >> amount, rows: None },
                if constant >> amount == 0 { u32::BITS } else { u32::BITS - amount },
            )
        }
        _ => return None,
    })
}
