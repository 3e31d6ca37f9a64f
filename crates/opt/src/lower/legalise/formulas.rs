//! Operations in terms of simpler ones of the same size.

use treepie_ir::{Builder, Op, Value, mask};

pub fn rewrite(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    let (x, y) = (args[0], args[args.len().min(2) - 1]);
    let ty = b.ty(x);
    let bits = u64::from(ty.bits());
    let sign_bit = 1 << (bits - 1);
    Some(match op {
        Op::Ineg => {
            let zero = b.int(ty, 0);
            b.isub(zero, x)
        }
        Op::Iabs => {
            let sign = b.alu_imm(Op::Ishr, x, bits - 1);
            let flipped = b.xor(x, sign);
            b.isub(flipped, sign)
        }
        Op::Imin | Op::Imax | Op::Umin | Op::Umax => {
            let is_less = b.alu(if matches!(op, Op::Imin | Op::Imax) { Op::Ilt } else { Op::Ult }, &[x, y]);
            if matches!(op, Op::Imin | Op::Umin) { b.select(is_less, x, y) } else { b.select(is_less, y, x) }
        }
        Op::UaddSat => {
            let room = b.not(y);
            let clamped = b.umin(x, room);
            b.iadd(clamped, y)
        }
        Op::UsubSat => {
            let raised = b.umax(x, y);
            b.isub(raised, y)
        }
        Op::IaddSat | Op::IsubSat => signed_saturating(b, op, x, y),
        Op::UmulHigh => unsigned_high_product(b, x, y),
        Op::ImulHigh => {
            // Reading a negative operand as unsigned adds the other operand to the high half.
            let high = b.umul_high(x, y);
            [(x, y), (y, x)].into_iter().fold(high, |high, (signed, other)| {
                let sign = b.alu_imm(Op::Ishr, signed, bits - 1);
                let excess = b.and(sign, other);
                b.isub(high, excess)
            })
        }
        Op::Sdot4 | Op::Udot4 | Op::Sudot4 => (0..4).fold(args[2], |sum, at| {
            let (x, y) = (byte(b, x, at, op != Op::Udot4), byte(b, y, at, op == Op::Sdot4));
            let product = b.imul(x, y);
            b.iadd(sum, product)
        }),
        Op::Rotl => {
            let back = b.ineg(y);
            let (up, down) = (b.shl(x, y), b.ushr(x, back));
            b.or(up, down)
        }
        Op::Popcount => {
            let count = (0..bits.ilog2()).fold(x, |x, step| {
                let (lower, upper) = alternate_fields(b, x, 1 << step);
                b.iadd(lower, upper)
            });
            b.low(count)
        }
        Op::Ctz => {
            let (inverted, less) = (b.not(x), b.alu_imm(Op::Iadd, x, u64::MAX));
            let below_lowest = b.and(inverted, less);
            b.popcount(below_lowest)
        }
        Op::Clz => {
            let smeared = (0..bits.ilog2()).fold(x, |x, step| {
                let shifted = b.alu_imm(Op::Ushr, x, 1 << step);
                b.or(x, shifted)
            });
            let above_highest = b.not(smeared);
            b.popcount(above_highest)
        }
        Op::BitReverse => (0..bits.ilog2()).fold(x, |x, step| {
            let (lower, upper) = alternate_fields(b, x, 1 << step);
            let raised = b.alu_imm(Op::Shl, lower, 1 << step);
            b.or(raised, upper)
        }),
        Op::Fneg => b.alu_imm(Op::Xor, x, sign_bit),
        Op::Fabs => b.alu_imm(Op::And, x, !sign_bit),
        Op::Fsat => {
            let (zero, one) = (b.float(ty, 0.0), b.float(ty, 1.0));
            let raised = b.fmax(x, zero);
            b.fmin(raised, one)
        }
        _ => return None,
    })
}

fn signed_saturating(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let top = u64::from(b.ty(x).bits() - 1);
    let wrapped = if op == Op::IaddSat { b.iadd(x, y) } else { b.isub(x, y) };
    // It overflows if the sign changes although `y` pushes away from zero.
    let changed = b.xor(x, wrapped);
    let outward = b.xor(y, if op == Op::IaddSat { wrapped } else { x });
    let both = b.and(changed, outward);
    let overflows = b.alu_imm(Op::Ilt, both, 0);
    let sign = b.alu_imm(Op::Ishr, x, top);
    let limit = b.alu_imm(Op::Xor, sign, (1 << top) - 1);
    b.select(overflows, limit, wrapped)
}

/// Long multiplication in digits of half the size.
fn unsigned_high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let bits = b.ty(x).bits();
    let digits = |b: &mut Builder, value| b.halves(value).map(|half| b.resize_unsigned(half, bits));
    let ([x0, x1], [y0, y1]) = (digits(b, x), digits(b, y));
    let [low, cross, other_cross, high] = [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(|(x, y)| b.imul(x, y));
    let [_, carried] = digits(b, low);
    let middle = b.iadd(cross, carried);
    let [middle, first_carry] = digits(b, middle);
    let middle = b.iadd(other_cross, middle);
    let [_, second_carry] = digits(b, middle);
    let carries = b.iadd(first_carry, second_carry);
    b.iadd(high, carries)
}

fn byte(b: &mut Builder, word: Value, at: u64, signed: bool) -> Value {
    let shifted = b.alu_imm(Op::Ushr, word, 8 * at);
    if !signed {
        return b.alu_imm(Op::And, shifted, mask(8));
    }
    let byte = b.resize_unsigned(shifted, 8);
    b.resize_signed(byte, 32)
}

/// The even fields of `width` bits, and the odd ones moved down into their places.
fn alternate_fields(b: &mut Builder, x: Value, width: u64) -> (Value, Value) {
    let even = u64::MAX / ((1 << width) + 1);
    let shifted = b.alu_imm(Op::Ushr, x, width);
    (b.alu_imm(Op::And, x, even), b.alu_imm(Op::And, shifted, even))
}
