//! Simplifies `convert`, whose formats are data that a pattern cannot name.

use crate::{Attr, Builder, Conversion, Flags, Format, Number, Op, Value};

pub(super) fn simplify(b: &mut Builder, outer: Conversion, flags: Flags, operand: Value) -> Option<Value> {
    let (from, to) = (outer.from.format()?, outer.to.format()?);
    if b.op(operand) != Some(Op::Convert) || b.lowering || outer.saturate {
        return None;
    }
    let Attr::Conversion(inner) = b.attr(operand) else { return None };
    // A widening between IEEE formats is exact, so what follows it may as well start from its operand.
    let source = inner.from.format().filter(|&source| Format::ieee(source.bits()) == Some(source))?;
    if inner.to != Number::Float(from) || inner.saturate || Format::ieee(from.bits()) != Some(from) {
        return None;
    }
    let original = b.args(operand)[0];
    if !from.holds(source) || outer.overflow != crate::Overflow::Ieee {
        None
    } else if to == source {
        Some(original)
    } else if from == Format::F64 && source == Format::F32 {
        Some(b.with_flags(flags, |b| b.convert(Conversion { from: inner.from, ..outer }, original)))
    } else {
        None
    }
}
