//! What selection needs to see that two 16-bit values share a dword.

use treepie_ir::{Function, Op, Value};

const HALF: u32 = 16;
/// More than lowering wraps around one value.
const MOST_STEPS: usize = 6;

/// An `or`, which may put two halves together.
pub struct Join {
    pub inst: Value,
    pub operands: [Value; 2],
    /// The control instruction that begins its block, unless that is the first.
    pub block_start: Option<Value>,
}

/// Where the search for pairs starts.
pub fn possible_joins(function: &Function) -> impl Iterator<Item = Join> {
    let mut block_start = None;
    function.insts().filter_map(move |inst| {
        if function[inst].op.is_control() {
            block_start = Some(inst);
        }
        function.operands_of(inst, Op::Or).map(|operands| Join { inst, operands, block_start })
    })
}

/// Looks through whatever leaves the low 16 bits of a value as they are.
pub fn low_half_of(function: &Function, value: Value) -> Value {
    same_low_half(function, value).last().unwrap_or(value)
}

/// A value, and each that [`low_half_of`] goes on to.
pub fn same_low_half(function: &Function, value: Value) -> impl Iterator<Item = Value> {
    let step = move |&value: &Value| {
        let resized =
            [Op::Trunc, Op::Zext, Op::Sext].into_iter().find_map(|op| function.operands_of(value, op));
        let keeps_half = |mask| function.constant(mask).is_some_and(|mask| mask.trailing_ones() >= HALF);
        let masked = function.operands_of(value, Op::And).filter(|&[_, mask]| keeps_half(mask));
        let inner = resized.map(|[x]| x).or(masked.map(|[x, _]| x));
        inner.filter(|&x| matches!(function.ty(x).bits(), 16 | 32) && !x.is_constant())
    };
    std::iter::successors(Some(value), step).take(MOST_STEPS + 1)
}
