//! Operations on 64 bits in terms of their halves. Each result is a `pack`, which its users look through.

use treepie_ir::{Access, Address, Builder, Op, Type, Value};

type Halves = [Value; 2];

/// The low and high 32 bits, looking through whatever only moves halves about.
pub fn halves(b: &mut Builder, value: Value) -> Halves {
    if b.is_undefined(value) {
        return [b.undefined(Type::B32); 2];
    }
    let low = b.low(value);
    [low, if b.op(value) == Some(Op::Sext) { sign(b, low) } else { b.high(value) }]
}

fn sign(b: &mut Builder, word: Value) -> Value {
    b.alu_imm(Op::Ishr, word, 31)
}

/// A load or store of 64 bits as one of two words.
pub fn access(b: &mut Builder, access: Access, args: &[Value]) -> Value {
    let at = Address { base: args[0], offset: args[1] };
    if let Some(&value) = args.get(2) {
        let words = halves(b, value);
        let words = b.vec(&words);
        b.store(at, words, Access { write_mask: u16::MAX, ..access });
        return words;
    }
    let words = b.load(Type::vector(32, 2), at, access);
    b.bitcast(words, Type::B64)
}

pub fn rewrite(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    if op == Op::Select {
        let (x, y) = (halves(b, args[1]), halves(b, args[2]));
        let [low, high] = [0, 1].map(|at| b.select(args[0], x[at], y[at]));
        return Some(b.pack(low, high));
    }
    let x = halves(b, args[0]);
    let y = args.get(1).filter(|&&y| b.ty(y) == Type::B64).map_or(x, |&y| halves(b, y));
    let [low, high] = match op {
        Op::And | Op::Or | Op::Xor => [0, 1].map(|at| b.alu(op, &[x[at], y[at]])),
        Op::Not => x.map(|half| b.not(half)),
        Op::Iadd => add(b, x, y),
        Op::Isub => subtract(b, x, y),
        Op::Ineg => {
            let zero = b.u32(0);
            subtract(b, [zero; 2], x)
        }
        Op::Imul => multiply(b, x, y),
        Op::Shl | Op::Ushr | Op::Ishr => shift(b, op, x, args[1]),
        Op::Rotl => rotate(b, x, args[1]),
        Op::BitReverse => [b.bit_reverse(x[1]), b.bit_reverse(x[0])],
        Op::Ieq | Op::Ine => {
            let [low, high] = [0, 1].map(|at| b.alu(op, &[x[at], y[at]]));
            return Some(if op == Op::Ieq { b.and(low, high) } else { b.or(low, high) });
        }
        Op::Ilt | Op::Ige | Op::Ult | Op::Uge => return Some(compare(b, op, x, y)),
        Op::Popcount => {
            let [low, high] = x.map(|half| b.popcount(half));
            return Some(b.iadd(low, high));
        }
        Op::Clz | Op::Ctz => {
            let [first, second] = if op == Op::Ctz { x } else { [x[1], x[0]] };
            let [near, far] = [first, second].map(|half| b.alu(op, &[half]));
            let (is_zero, far) = (b.alu_imm(Op::Ieq, first, 0), b.alu_imm(Op::Iadd, far, 32));
            return Some(b.select(is_zero, far, near));
        }
        _ => return None,
    };
    Some(b.pack(low, high))
}

/// The carry is `zext(ult(sum, x))`, which a back end with a carry flag can match.
fn add(b: &mut Builder, x: Halves, y: Halves) -> Halves {
    let (low, high) = (b.iadd(x[0], y[0]), b.iadd(x[1], y[1]));
    let carries = b.ult(low, if low == y[0] { y[0] } else { x[0] });
    let carry = b.resize_unsigned(carries, 32);
    [low, b.iadd(high, carry)]
}

fn subtract(b: &mut Builder, x: Halves, y: Halves) -> Halves {
    let (low, high) = (b.isub(x[0], y[0]), b.isub(x[1], y[1]));
    let borrows = b.ult(x[0], y[0]);
    let borrow = b.resize_unsigned(borrows, 32);
    [low, b.isub(high, borrow)]
}

fn multiply(b: &mut Builder, x: Halves, y: Halves) -> Halves {
    let low = b.imul(x[0], y[0]);
    if [x, y].iter().all(|&[low, high]| sign(b, low) == high) {
        return [low, b.imul_high(x[0], y[0])];
    }
    let high = b.umul_high(x[0], y[0]);
    let crosses = [b.imul(x[0], y[1]), b.imul(x[1], y[0])];
    [low, crosses.into_iter().fold(high, |sum, cross| b.iadd(sum, cross))]
}

fn compare(b: &mut Builder, op: Op, x: Halves, y: Halves) -> Value {
    let high = b.alu(op, &[x[1], y[1]]);
    if b.constant(y[0]) == Some(0) {
        return high;
    }
    let low = b.alu(if matches!(op, Op::Ilt | Op::Ult) { Op::Ult } else { Op::Uge }, &[x[0], y[0]]);
    // Against a zero high half, the other is equal or else decides in one known way.
    if let (Op::Ult | Op::Uge, Some(zero)) =
        (op, [x[1], y[1]].iter().position(|&half| b.constant(half) == Some(0)))
    {
        let differs = b.ine(x[1], y[1]);
        let outcome = b.bool((op == Op::Ult) == (zero == 0));
        return b.select(differs, outcome, low);
    }
    let ties = b.ieq(x[1], y[1]);
    b.select(ties, low, high)
}

/// `kept` shifted by `amount` modulo 32, with the bits that move in taken from `neighbour`.
fn funnel(b: &mut Builder, left: bool, kept: Value, neighbour: Value, amount: Value) -> Value {
    let (forth, back) = if left { (Op::Shl, Op::Ushr) } else { (Op::Ushr, Op::Shl) };
    // Two steps, because a shift by 32 would be one by 0.
    let (first_step, rest) = (b.alu_imm(back, neighbour, 1), b.not(amount));
    let (moved, incoming) = (b.alu(forth, &[kept, amount]), b.alu(back, &[first_step, rest]));
    b.or(moved, incoming)
}

fn crosses_halves(b: &mut Builder, amount: Value) -> Value {
    let bit = b.alu_imm(Op::And, amount, 32);
    b.alu_imm(Op::Ine, bit, 0)
}

fn shift(b: &mut Builder, op: Op, [low, high]: Halves, amount: Value) -> Halves {
    let left = op == Op::Shl;
    let (source, sink) = if left { (low, high) } else { (high, low) };
    let (shifted, filled) = (b.alu(op, &[source, amount]), funnel(b, left, sink, source, amount));
    let blank = if op == Op::Ishr { sign(b, high) } else { b.u32(0) };
    let far = crosses_halves(b, amount);
    let (source, sink) = (b.select(far, blank, shifted), b.select(far, shifted, filled));
    if left { [source, sink] } else { [sink, source] }
}

fn rotate(b: &mut Builder, [low, high]: Halves, amount: Value) -> Halves {
    let far = crosses_halves(b, amount);
    let (low, high) = (b.select(far, high, low), b.select(far, low, high));
    [funnel(b, true, low, high, amount), funnel(b, true, high, low, amount)]
}
