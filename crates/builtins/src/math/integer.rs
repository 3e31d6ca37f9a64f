//! The integer builtins that take more than a line.

use treepie_ir::Op;

use super::expr::{Expr, Int, Like};
use super::operand::Whole;

pub(super) fn signed_mad_sat<'a>(x: Int<'a>, y: Int<'a>, z: Int<'a>) -> Int<'a> {
    let width = x.width();
    let greatest = i64::MAX >> (64 - width);
    if width < 32 {
        let [x, y, z] = [x, y, z].map(|operand| operand.sign_extended(32));
        return (x * y + z).clamp(!greatest, greatest).zero_extended(width);
    }
    let sign = |value: Int<'a>| value >> i64::from(width - 1);
    let low = x * y + z;
    let carry = 0.like(x).unless(low.unsigned_lt(z), 1);
    let high = x.apply(Op::ImulHigh, y) + sign(z) + carry;
    low.unless(high.ne(sign(low)), sign(high) ^ greatest)
}

pub(super) fn unsigned_mad_sat<'a>(x: Int<'a>, y: Int<'a>, z: Int<'a>) -> Int<'a> {
    (x * y).apply(Op::UaddSat, z).unless(x.apply(Op::UmulHigh, y).ne(0), -1)
}

/// The position of the highest set bit, or -1.
pub(super) fn highest_bit(x: Int) -> Int {
    (i64::from(x.width() - 1) - x.unary(Op::Clz)).sign_extended(x.width())
}

/// OpenCL's `select`: a vector's condition is its top bit, and a scalar's is any bit.
pub(super) fn select<'a>(x: &[Int<'a>], y: &[Int<'a>], conditions: &[Int<'a>]) -> Option<Whole<'a>> {
    let fails = |condition: Int<'a>| if x.len() > 1 { condition.ge(0) } else { condition.eq(0) };
    (x.len() == y.len() && x.len() == conditions.len() && x[0].width() == y[0].width())
        .then(|| (0..x.len()).map(|at| fails(conditions[at]).select(x[at], y[at])).collect())
}

/// For each index, the component that its low bits name.
pub(super) fn shuffle<'a>(components: &[Int<'a>], indices: &[Int<'a>]) -> Option<Whole<'a>> {
    let alike = components.iter().all(|component| component.width() == components[0].width());
    (alike && components.len().is_power_of_two())
        .then(|| indices.iter().map(|index| pick(components, index.zero_extended(32))).collect())
}

/// A tree of selects, with a level for each bit of the index.
fn pick<'a>(components: &[Int<'a>], index: Int<'a>) -> Int<'a> {
    match components.split_at(components.len() / 2) {
        ([], only) => only[0],
        (low, high) => pick(low, index).unless((index & low.len() as i64).ne(0), pick(high, index)),
    }
}
