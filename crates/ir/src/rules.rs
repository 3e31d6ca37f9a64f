//! Rewrite rules, which the builder tries on each scalar ALU instruction that does not fold.

use crate::{Attr, Builder, Flags, Op, Type, Value};

/// A simpler value that equals the instruction. Of two commutative operands, a constant is the second.
pub(crate) fn simplify(b: &mut Builder, op: Op, _: Flags, _: Type, _: Attr, args: &[Value]) -> Option<Value> {
    match op {
        Op::Mov => Some(args[0]),
        Op::Select => b.constant(args[0]).map(|condition| args[if condition != 0 { 1 } else { 2 }]),
        _ => None,
    }
}
