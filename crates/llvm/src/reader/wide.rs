//! Integers of more than 64 bits. They are computed on as 32-bit limbs, lowest first.

use smallvec::smallvec;
use treepie_ir::{Builder, Op, Value};

use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::types::{LIMB_BITS, Scalar, Shape, Ty};

impl Reader<'_> {
    /// Whether it is a wide integer or a vector of them.
    pub(super) fn is_wide(&self, ty: Ty) -> bool {
        self.wide_bits(ty).is_some()
    }

    fn wide_bits(&self, ty: Ty) -> Option<u32> {
        match self.types[ty].shape {
            Shape::Wide(bits) => Some(bits),
            Shape::Wides(_, element) => self.wide_bits(element),
            _ => None,
        }
    }

    /// The bits of each number in a value, and how many there are.
    fn numbers(&self, ty: Ty) -> Result<(u32, u32)> {
        let leaves = self.types.leaves(ty, self.here)?.len() as u32;
        match (self.wide_bits(ty), self.types.element(ty)) {
            (Some(bits), _) => Ok((bits, leaves / bits.div_ceil(LIMB_BITS))),
            (_, Some(number @ (Scalar::Int(_) | Scalar::Float(_)))) => Ok((self.types.width(number), leaves)),
            _ => self.fail("only numbers can be cast to and from more than 64 bits"),
        }
    }

    /// A vector's bits lie side by side, so only elements of whole limbs keep their shape in memory or in a `bitcast`.
    pub(super) fn check_packing(&self, ty: Ty) -> Result<()> {
        let is_odd = matches!(self.types[ty].shape, Shape::Wides(..))
            && self.wide_bits(ty).is_some_and(|bits| bits % 64 != 0);
        self.ensure(!is_odd, "a vector of such wide integers can only be computed with")
    }

    /// Changes the last limb of each wide element, given the bits that the type leaves it.
    fn change_tops(
        &mut self,
        parts: &mut [Value],
        ty: Ty,
        change: impl Fn(&mut Builder, Value, u32) -> Value,
    ) {
        let Some(bits) = self.wide_bits(ty) else { return };
        for top in parts.chunks_mut(bits.div_ceil(LIMB_BITS) as usize).filter_map(|limbs| limbs.last_mut()) {
            *top = change(&mut self.b, *top, (bits - 1) % LIMB_BITS + 1);
        }
    }

    /// A value's parts, with those of wide integers extended to whole limbs.
    fn limbs(&mut self, value: &Typed, signed: bool) -> Parts {
        let mut limbs = value.parts.clone();
        self.change_tops(&mut limbs, value.ty, |b, top, bits| bits::resized(b, top, bits, LIMB_BITS, signed));
        limbs
    }

    /// Undoes [`Self::limbs`].
    pub(super) fn fitted(&mut self, mut parts: Parts, ty: Ty) -> Typed {
        self.change_tops(&mut parts, ty, |b, top, bits| bits::resized(b, top, LIMB_BITS, bits, false));
        Typed { ty, parts }
    }

    pub(super) fn wide_cast(&mut self, opcode: &str, value: &Typed, ty: Ty) -> Result<Typed> {
        let ((from, from_count), (to, count)) = (self.numbers(value.ty)?, self.numbers(ty)?);
        let are_integers = [value.ty, ty].iter().all(|&ty| self.format(ty).is_err());
        let groups = match opcode {
            "bitcast" if from * from_count == to * count => {
                self.check_packing(value.ty).and(self.check_packing(ty)).map(|()| 1)?
            }
            "trunc" | "zext" | "sext" if are_integers && from_count == count && count > 0 => count,
            _ => {
                return self
                    .fail(format!("`{opcode}` between these types of more than 64 bits is not supported"));
            }
        };
        self.check_direction(opcode, from, to)?;
        let signed = opcode == "sext";
        let [mut source_bits, result_bits] = [from, to].map(|bits| if bits > 64 { LIMB_BITS } else { bits });
        let mut sources = self.limbs(value, signed);
        if signed && from <= 64 {
            (sources, source_bits) =
                (self.each([&sources], |b, [x]| bits::resized(b, x, from, 64, true))?, 64);
        }
        let each = (self.types[ty].leaves / u64::from(groups)) as u32;
        let mut parts = Parts::new();
        for group in sources.chunks((sources.len() / groups as usize).max(1)) {
            let mut group = Parts::from_slice(group);
            if let Some(&top) = group.last().filter(|_| signed) {
                let filling = self.b.alu_imm(Op::Ishr, top, u64::MAX);
                group.extend(std::iter::repeat_n(filling, each as usize));
            }
            parts.extend(bits::regrouped(&mut self.b, &group, source_bits, result_bits, each));
        }
        Ok(self.fitted(parts, ty))
    }

    /// The limbs of each pair of elements.
    fn wide_pairs(&mut self, operands: [&Typed; 2], signed: bool) -> Vec<[Parts; 2]> {
        let count = self.wide_bits(operands[0].ty).map_or(1, |bits| bits.div_ceil(LIMB_BITS)) as usize;
        let [x, y] = operands.map(|operand| self.limbs(operand, signed));
        x.chunks(count).zip(y.chunks(count)).map(|(x, y)| [x, y].map(Parts::from_slice)).collect()
    }

    pub(super) fn wide_binary(&mut self, op: Op, signed: bool, x: &Typed, y: &Typed) -> Typed {
        let pairs = self.wide_pairs([x, y], signed);
        let parts = pairs.iter().flat_map(|[x, y]| operate(&mut self.b, op, x, y)).collect();
        self.fitted(parts, x.ty)
    }

    pub(super) fn wide_comparison(&mut self, op: Op, x: &Typed, y: &Typed) -> Parts {
        let pairs = self.wide_pairs([x, y], matches!(op, Op::Ilt | Op::Ige));
        pairs.iter().map(|[x, y]| compare(&mut self.b, op, x, y)).collect()
    }
}

/// The limbs of a decimal literal.
pub(super) fn literal(text: &str, limbs: usize) -> Option<Vec<u32>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    digits.chars().try_fold(vec![0; limbs], |mut number, digit| {
        let mut carry = sign * i64::from(digit.to_digit(10)?);
        for limb in &mut number {
            carry += 10 * i64::from(*limb);
            (*limb, carry) = (carry as u32, carry >> LIMB_BITS);
        }
        Some(number)
    })
}

fn operate(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Parts {
    match op {
        Op::Iadd => add(b, x, y, 0),
        Op::Isub => subtract(b, x, y),
        Op::Imul => multiply(b, x, y),
        Op::Shl | Op::Ushr | Op::Ishr => shift(b, op, x, y[0]),
        Op::Udiv | Op::Urem => divide(b, x, y, op == Op::Urem),
        Op::Idiv | Op::Irem => {
            let [x_sign, y_sign] = [x, y].map(|limbs| b.alu_imm(Op::Ilt, limbs[limbs.len() - 1], 0));
            let [x, y] = [(x, x_sign), (y, y_sign)].map(|(limbs, sign)| negated_if(b, sign, limbs));
            let magnitude = divide(b, &x, &y, op == Op::Irem);
            let sign = if op == Op::Irem { x_sign } else { b.xor(x_sign, y_sign) };
            negated_if(b, sign, &magnitude)
        }
        _ => x.iter().zip(y).map(|(&x, &y)| b.alu(op, &[x, y])).collect(),
    }
}

/// The highest pair of limbs that differ decides.
fn compare(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Value {
    let lower = match op {
        Op::Ilt => Op::Ult,
        Op::Ige => Op::Uge,
        _ => op,
    };
    (1..x.len()).fold(b.alu(lower, &[x[0], y[0]]), |below, at| {
        let (is_tie, holds) =
            (b.ieq(x[at], y[at]), b.alu(if at + 1 == x.len() { op } else { lower }, &[x[at], y[at]]));
        b.select(is_tie, below, holds)
    })
}

fn choose(b: &mut Builder, condition: Value, x: &[Value], y: &[Value]) -> Parts {
    x.iter().zip(y).map(|(&x, &y)| b.select(condition, x, y)).collect()
}

/// Adds limbs to a number of 64 bits, and gives the limb and the carry.
fn accumulate(b: &mut Builder, number: Value, limbs: [Value; 2]) -> [Value; 2] {
    let sum = limbs.into_iter().fold(number, |sum, limb| {
        let limb = b.resize_unsigned(limb, 64);
        b.iadd(sum, limb)
    });
    b.halves(sum)
}

fn add(b: &mut Builder, x: &[Value], y: &[Value], carry: u32) -> Parts {
    let mut carry = b.u32(carry);
    let mut sum = Parts::from_slice(x);
    for (limb, &other) in sum.iter_mut().zip(y) {
        let own = b.resize_unsigned(*limb, 64);
        [*limb, carry] = accumulate(b, own, [other, carry]);
    }
    sum
}

fn subtract(b: &mut Builder, x: &[Value], y: &[Value]) -> Parts {
    let inverted: Parts = y.iter().map(|&limb| b.not(limb)).collect();
    add(b, x, &inverted, 1)
}

fn negated_if(b: &mut Builder, condition: Value, x: &[Value]) -> Parts {
    let zero: Parts = smallvec![b.u32(0); x.len()];
    let negated = subtract(b, &zero, x);
    choose(b, condition, &negated, x)
}

fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Parts {
    let mut total: Parts = smallvec![b.u32(0); x.len()];
    for (start, &factor) in x.iter().enumerate() {
        let mut carry = b.u32(0);
        for (limb, &other) in total[start..].iter_mut().zip(y) {
            let factors = [factor, other].map(|factor| b.resize_unsigned(factor, 64));
            let product = b.alu(Op::Imul, &factors);
            [*limb, carry] = accumulate(b, product, [*limb, carry]);
        }
    }
    total
}

/// Moves the limbs by each power of two that the amount holds, and then the bits.
fn shift(b: &mut Builder, op: Op, x: &[Value], amount: Value) -> Parts {
    let filling = if op == Op::Ishr { b.alu_imm(Op::Ishr, x[x.len() - 1], u64::MAX) } else { b.u32(0) };
    let neighbours = |limbs: &[Value], distance: usize| -> Parts {
        let from = |at: usize| if op == Op::Shl { at.wrapping_sub(distance) } else { at + distance };
        (0..limbs.len()).map(|at| limbs.get(from(at)).copied().unwrap_or(filling)).collect()
    };
    let mut limbs = Parts::from_slice(x);
    for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < x.len()) {
        let bit = b.alu_imm(Op::And, amount, distance as u64 * u64::from(LIMB_BITS));
        let is_set = b.alu_imm(Op::Ine, bit, 0);
        limbs = choose(b, is_set, &neighbours(&limbs, distance), &limbs);
    }
    let rest = b.alu_imm(Op::And, amount, (LIMB_BITS - 1).into());
    let funnel = |(&own, next)| {
        let (pair, by) =
            if op == Op::Shl { (b.pack(next, own), Op::Shl) } else { (b.pack(own, next), Op::Ushr) };
        let moved = b.alu(by, &[pair, rest]);
        b.halves(moved)[usize::from(op == Op::Shl)]
    };
    limbs.iter().zip(neighbours(&limbs, 1)).map(funnel).collect()
}

/// A bit at a time. The dividend moves up into the remainder, and the quotient comes in behind it.
fn divide(b: &mut Builder, x: &[Value], y: &[Value], wants_remainder: bool) -> Parts {
    let (count, zero, one) = (x.len(), b.u32(0), b.u32(1));
    let steps = b.u32(count as u32 * LIMB_BITS);
    // The remainder has a spare limb, since it may double beyond the divisor's size.
    let divisor = [y, &[zero]].concat();
    let (label, carried) = b.begin_loop(&[&[steps], x, &vec![zero; count + 1]].concat());
    let mut both = shift(b, Op::Shl, &carried[1..], one);
    let fits = compare(b, Op::Uge, &both[count..], &divisor);
    let reduced = subtract(b, &both[count..], &divisor);
    let (remainder, bit) = (choose(b, fits, &reduced, &both[count..]), b.resize_unsigned(fits, LIMB_BITS));
    both[count..].copy_from_slice(&remainder);
    both[0] = b.or(both[0], bit);
    let left = b.isub(carried[0], one);
    let is_done = b.ieq(left, zero);
    b.break_if(is_done, label, &both[count * usize::from(wants_remainder)..][..count]);
    b.continue_loop(&[&[left], &both[..]].concat());
    b.end().into_iter().collect()
}
