//! Computes an integer as an earlier one plus a constant, where the two differ only in constants deep inside, as the
//! indices of an unrolled loop do. The rest of its arithmetic then dies.
//!
//! Each value is a *form*, which has no constant addend, plus a constant. Instructions that promise not to wrap are
//! left alone, since address arithmetic needs their promises.

use rustc_hash::FxHashMap;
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

#[derive(Clone, Copy)]
struct Split {
    form: Name,
    constant: u32,
    /// The low bits in which form plus constant is the value. A right shift loses some, as it hides a wrap.
    valid_bits: u32,
}

impl Split {
    fn opaque(value: Value) -> Self {
        Self { form: Name::Whole(value), constant: 0, valid_bits: u32::BITS }
    }
}

/// An opcode, the forms of its operands, and the bits of the constant that a right shift drops.
type Form = (Op, Name, Name, u32);

/// The first value that had a form, and a visible one with its constant and the marker at which it stops being so.
type Examples = (Value, Option<(Value, u32, Value)>);

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    let mut splits: Vec<Split> = unit.insts().map(Split::opaque).collect();
    let mut forms: FxHashMap<Form, Examples> = FxHashMap::default();
    let mut sums: FxHashMap<Value, (Value, u32)> = FxHashMap::default();
    for inst in unit.live_insts().filter(|&inst| unit[inst].ty == Type::B32 && unit[inst].flags.is_empty()) {
        let Some((form, mut split)) = split(unit, &splits, inst) else { continue };
        if let Some(form) = form {
            let (first, example) = forms.entry(form).or_insert((inst, None));
            split.form = Name::Stripped(*first);
            match *example {
                _ if split.valid_bits < u32::BITS => {}
                // A sum with a negative constant would hide the value's range.
                Some((earlier, constant, until))
                    if inst < until && split.constant.wrapping_sub(constant) < 1 << 31 =>
                {
                    sums.insert(inst, (earlier, split.constant.wrapping_sub(constant)));
                }
                _ => *example = Some((inst, split.constant, unit.scopes.arm_end(unit.arm_around(inst)))),
            }
        }
        splits[inst.index()] = split;
    }
    Ok((!sums.is_empty()).then(|| {
        Rewriter::new(unit).replace(|r, inst| {
            let &(earlier, constant) = unit[inst].op.is_alu().then(|| sums.get(&inst))??;
            let earlier = r.get(earlier);
            Some(r.b.alu_imm(Op::Iadd, earlier, constant.into()))
        })
    }))
}

/// How an instruction splits, with its form unless that is just its operand's.
fn split(unit: &Unit, splits: &[Split], inst: Value) -> Option<(Option<Form>, Split)> {
    let op =
        Some(unit[inst].op).filter(|op| matches!(op, Op::Iadd | Op::Isub | Op::Imul | Op::Shl | Op::Ushr))?;
    let of = |value: Value| if value.is_constant() { Split::opaque(value) } else { splits[value.index()] };
    let (first, second) = (unit.operand(inst, 0), unit.operand(inst, 1));
    let (x, y) = (of(first), of(second));
    let made = |form: Form, constant, valid_bits: u32| {
        (Some(form), Split { form: Name::Stripped(inst), constant, valid_bits: valid_bits.min(u32::BITS) })
    };
    let scaled = |factor: u32| {
        made((op, x.form, y.form, 0), x.constant.wrapping_mul(factor), x.valid_bits + factor.trailing_zeros())
    };
    Some(match (op, unit.constant(second).map(|bits| bits as u32)) {
        (Op::Iadd, Some(addend)) => (None, Split { constant: x.constant.wrapping_add(addend), ..x }),
        (Op::Iadd, None) => made(
            (op, x.form.min(y.form), x.form.max(y.form), 0),
            x.constant.wrapping_add(y.constant),
            x.valid_bits.min(y.valid_bits),
        ),
        (Op::Isub, _) => {
            made((op, x.form, y.form, 0), x.constant.wrapping_sub(y.constant), x.valid_bits.min(y.valid_bits))
        }
        (Op::Imul, Some(factor)) => scaled(factor),
        (Op::Shl, Some(amount @ 1..32)) => scaled(1 << amount),
        (Op::Ushr, Some(amount @ 1..32)) => {
            let x = if x.valid_bits == u32::BITS { x } else { Split::opaque(first) };
            made(
                (op, x.form, y.form, x.constant & mask(amount) as u32),
                x.constant >> amount,
                u32::BITS - amount,
            )
        }
        _ => return None,
    })
}
