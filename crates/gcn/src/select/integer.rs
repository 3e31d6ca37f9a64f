//! Integer operations on one word, and changes of size.

use smallvec::smallvec;
use treepie_gcn_isa::Field;
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_ir::{Op, Value, mask};

use super::widths::Width;
use super::{Selector, Source, Word, Words, ZERO};
use crate::Gcn;

/// The bits that the fast multiplier takes.
const FAST_PRODUCT_BITS: u32 = 24;
/// Where a scalar bit-field operation finds the field's width in its operand.
const FIELD_WIDTH_SHIFT: u32 = 16;

/// The scalar and the vector instruction for an opcode.
pub fn instructions(op: Op) -> Option<(Machine, Machine)> {
    Some(match op {
        Op::Iadd => (s_add_i32, v_add_u32),
        Op::Isub => (s_sub_i32, v_sub_u32),
        Op::Imul => (s_mul_i32, v_mul_lo_u32),
        Op::UmulHigh => (s_mul_hi_u32, v_mul_hi_u32),
        Op::ImulHigh => (s_mul_hi_i32, v_mul_hi_i32),
        Op::Imin => (s_min_i32, v_min_i32),
        Op::Imax => (s_max_i32, v_max_i32),
        Op::Umin => (s_min_u32, v_min_u32),
        Op::Umax => (s_max_u32, v_max_u32),
        Op::And => (s_and_b32, v_and_b32),
        Op::Or => (s_or_b32, v_or_b32),
        Op::Xor => (s_xor_b32, v_xor_b32),
        Op::Shl => (s_lshl_b32, v_lshlrev_b32),
        Op::Ushr => (s_lshr_b32, v_lshrrev_b32),
        Op::Ishr => (s_ashr_i32, v_ashrrev_i32),
        _ => return None,
    })
}

/// The instruction that does `outer` on the result of `inner`, which takes its first two sources.
const FUSED: [(Op, Op, Machine); 13] = [
    (Op::Iadd, Op::Shl, v_lshl_add_u32),
    (Op::Iadd, Op::Iadd, v_add3_u32),
    (Op::Iadd, Op::Xor, v_xad_u32),
    (Op::Or, Op::Shl, v_lshl_or_b32),
    (Op::Or, Op::And, v_and_or_b32),
    (Op::Or, Op::Or, v_or3_b32),
    (Op::Shl, Op::Iadd, v_add_lshl_u32),
    (Op::Imin, Op::Imin, v_min3_i32),
    (Op::Imax, Op::Imax, v_max3_i32),
    (Op::Umin, Op::Umin, v_min3_u32),
    (Op::Umax, Op::Umax, v_max3_u32),
    (Op::Iadd, Op::Imul, v_mad_u32_u24),
    (Op::Iadd, Op::Popcount, v_bcnt_u32_b32),
];

/// Whether an instruction of three sources saves anything: it must not need copies of its scalar sources.
fn pays(words: &[Word]) -> bool {
    let mut on_bus = words.iter().filter(|&&word| Source::from(word).uses_bus());
    let first = on_bus.next();
    words.iter().any(|word| word.is_vector()) && on_bus.all(|other| Some(other) == first)
}

impl Selector<'_> {
    /// An operation of two words, on the unit that suits them.
    pub(super) fn binary(&mut self, op: Op, x: Word, y: Word) -> Word {
        let width = self.result_width(op, [x, y]);
        let is_shift = matches!(op, Op::Shl | Op::Ushr | Op::Ishr);
        let y = y.immediate().filter(|_| is_shift).map_or(y, |amount| Word::Immediate(amount % 32));
        let covers = |word: Word, other: Word| {
            word.immediate().is_some_and(|bits| bits.trailing_ones() >= self.width(other).unsigned)
        };
        match op {
            _ if width.unsigned == 0 => return ZERO,
            Op::Imul if x == ZERO || y == ZERO => return ZERO,
            Op::Iadd | Op::Isub | Op::Or | Op::Xor | Op::Shl | Op::Ushr | Op::Ishr if y == ZERO => return x,
            Op::Iadd | Op::Or | Op::Xor if x == ZERO => return y,
            Op::And if covers(y, x) => return x,
            _ => {}
        }
        let (scalar, vector) = instructions(op).expect("the opcode takes two words");
        let result = match (op, self.fast_product(x, y)) {
            _ if !x.is_vector() && !y.is_vector() => self.scalar(scalar, &[x, y]),
            (Op::Imul, Some(signed)) => {
                self.vector_word(if signed { v_mul_i32_i24 } else { v_mul_u32_u24 }, &[x, y])
            }
            // A full product takes four times as long.
            (Op::Imul, _)
                if let Some(less @ 2..) = y.immediate().map(|bits| bits.wrapping_sub(1))
                    && less.is_power_of_two() =>
            {
                self.vector_word(v_lshl_add_u32, &[x, Word::Immediate(less.ilog2()), x])
            }
            (Op::UmulHigh, Some(false)) => self.vector_word(v_mul_hi_u32_u24, &[x, y]),
            _ => self.vector_word(vector, &if is_shift { [y, x] } else { [x, y] }),
        };
        match (op, y.immediate()) {
            (Op::Ushr | Op::Ishr, Some(offset)) => {
                self.note_part(result, x, offset, 32 - offset, op == Op::Ishr)
            }
            (Op::And, Some(ones @ (0xff | 0xffff))) => self.note_part(result, x, 0, ones.count_ones(), false),
            _ => {}
        }
        self.narrowed(result, width)
    }

    pub(super) fn binary_immediate(&mut self, op: Op, x: Word, bits: u32) -> Word {
        self.binary(op, x, Word::Immediate(bits))
    }

    /// Whether the fast multiplier must take these as signed, if it can take them.
    pub(super) fn fast_product(&self, x: Word, y: Word) -> Option<bool> {
        let both = self.width(x).or(self.width(y));
        (both.unsigned.min(both.signed) <= FAST_PRODUCT_BITS).then_some(both.unsigned > FAST_PRODUCT_BITS)
    }

    fn unary(&mut self, (scalar, vector): (Machine, Machine), x: Word) -> Word {
        if x.is_vector() { self.vector_word(vector, &[x]) } else { self.scalar(scalar, &[x]) }
    }

    /// `bits` bits from `offset` on, extended.
    pub(super) fn field(&mut self, x: Word, offset: u32, bits: u32, signed: bool) -> Word {
        let known = self.width(x);
        let result = match (signed, offset, bits) {
            (false, ..) if known.unsigned <= offset + bits => {
                return self.binary_immediate(Op::Ushr, x, offset);
            }
            (true, ..) if known.signed <= offset + bits => return self.binary_immediate(Op::Ishr, x, offset),
            (false, 0, _) => return self.binary_immediate(Op::And, x, mask(bits) as u32),
            _ if x.is_vector() => self
                .vector(if signed { v_bfe_i32 } else { v_bfe_u32 }, &[x.into(), offset.into(), bits.into()])
                [0],
            (true, 0, 8) => self.scalar(s_sext_i32_i8, &[x]),
            (true, 0, 16) => self.scalar(s_sext_i32_i16, &[x]),
            _ => self.scalar(
                if signed { s_bfe_i32 } else { s_bfe_u32 },
                &[x, Word::Immediate(offset | bits << FIELD_WIDTH_SHIFT)],
            ),
        };
        self.note_part(result, x, offset, bits, signed);
        self.narrowed(result, if signed { Width::signed(bits) } else { Width::unsigned(bits) })
    }

    /// The word and the offset at which the low `bits` bits of a value are found, looking through a shift.
    pub(super) fn place_of(&self, value: Value, bits: u32) -> (Word, u32) {
        let wide = self.function.operands_of(value, Op::Trunc).map_or(value, |[wide]| wide);
        let shifted = [Op::Ushr, Op::Ishr].into_iter().find_map(|op| self.function.operands_of(wide, op));
        let place = shifted.and_then(|[x, amount]| {
            let amount = self.function.constant(amount)? as u32 % self.bits(x);
            (amount % 32 + bits <= 32).then(|| (self.words(x)[amount as usize / 32], amount % 32))
        });
        place.unwrap_or((self.word(value), 0))
    }

    pub(super) fn resize(&mut self, inst: Value) -> Words {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let (from, signed) = (self.bits(args[0]), op == Op::Sext);
        let low = match op {
            Op::Pack => return smallvec![self.word(args[0]), self.word(args[1])],
            Op::High => self.words(args[0])[1],
            _ if op == Op::Trunc || from == 32 => self.word(args[0]),
            Op::Zext if from == 1 => self.zero_or_one(args[0]),
            _ if from == 1 => self.choose(args[0], &[Word::Immediate(u32::MAX)], &[ZERO])[0],
            _ => {
                let (word, offset) = self.place_of(args[0], from);
                self.field(word, offset, from, signed)
            }
        };
        match (self.bits(inst), signed) {
            (64, true) => smallvec![low, self.binary_immediate(Op::Ishr, low, 31)],
            (64, false) => smallvec![low, ZERO],
            _ => smallvec![low],
        }
    }

    pub(super) fn integer(&mut self, inst: Value) -> Option<Word> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        if self.bits(args[0]) > 32 {
            return None;
        }
        let [x, y] = [args[0], args[args.len() - 1]].map(|arg| self.word(arg));
        let saturating = |op: Machine| Gcn::from(op).with(Field::Clamp, 1);
        let result = match op {
            Op::Not => self.unary((s_not_b32, v_not_b32), x),
            Op::BitReverse => self.unary((s_brev_b32, v_bfrev_b32), x),
            Op::Popcount if x.is_vector() => self.vector_word(v_bcnt_u32_b32, &[x, ZERO]),
            Op::Popcount => self.scalar(s_bcnt1_i32_b32, &[x]),
            Op::Clz | Op::Ctz => {
                let found = self.unary(
                    if op == Op::Clz { (s_flbit_i32_b32, v_ffbh_u32) } else { (s_ff1_i32_b32, v_ffbl_b32) },
                    x,
                );
                self.binary_immediate(Op::Umin, found, 32)
            }
            Op::Iabs if x.is_vector() => {
                let negated = self.binary(Op::Isub, ZERO, x);
                self.binary(Op::Imax, x, negated)
            }
            Op::Iabs => self.scalar(s_abs_i32, &[x]),
            Op::Rotl => self.rotate(x, y),
            Op::UaddSat => self.vector_word(saturating(v_add_u32), &[x, y]),
            Op::UsubSat => self.vector_word(saturating(v_sub_u32), &[x, y]),
            Op::IaddSat => self.vector_word(saturating(v_add_i32), &[x, y]),
            Op::IsubSat => self.vector_word(saturating(v_sub_i32), &[x, y]),
            _ => {
                instructions(op)?;
                let orders = [[args[0], args[1]], [args[1], args[0]]];
                let commutes = op.is(treepie_ir::Properties::COMMUTATIVE);
                let orders = &orders[..1 + usize::from(commutes)];
                let mut joins = orders.iter().filter(|_| op == Op::Or);
                let fused = joins
                    .find_map(|&[shifted, low]| self.joined_shorts(shifted, low))
                    .or_else(|| orders.iter().find_map(|&[inner, other]| self.fuse(op, inner, other)));
                fused.unwrap_or_else(|| self.binary(op, x, y))
            }
        };
        Some(self.narrowed(result, self.result_width(op, [x, y])))
    }

    fn rotate(&mut self, x: Word, amount: Word) -> Word {
        let back = match amount.immediate() {
            Some(amount) => Word::Immediate(amount.wrapping_neg() % 32),
            None => self.binary(Op::Isub, ZERO, amount),
        };
        if x.is_vector() || back.is_vector() {
            return self.vector_word(v_alignbit_b32, &[x, x, back]);
        }
        let (up, down) = (self.binary(Op::Shl, x, amount), self.binary(Op::Ushr, x, back));
        self.binary(Op::Or, up, down)
    }

    /// `outer` of `inner` and `other` in one instruction, if there is one.
    fn fuse(&mut self, outer: Op, inner: Value, other: Value) -> Option<Word> {
        let (last, constant) = (self.word(other), self.function.constant(other).map(|bits| bits as u32));
        if let Some(bits) = constant.filter(|bits| {
            outer == Op::And && (1..32).contains(&bits.trailing_ones()) && (bits + 1).is_power_of_two()
        }) {
            let (word, offset) = self.place_of(inner, bits.trailing_ones());
            return (offset > 0).then(|| self.field(word, offset, bits.trailing_ones(), false));
        }
        if let Some(word) = (outer == Op::Or).then(|| self.joined_halves(inner, other)).flatten() {
            return Some(word);
        }
        // The bits that an extension would clear are shifted out.
        if let (Op::Shl, Some([narrow]), Some(amount)) =
            (outer, self.function.operands_of(inner, Op::Zext), constant)
            && self.bits(narrow) > 1
            && self.bits(narrow) + amount % 32 >= 32
        {
            return Some(self.binary(outer, self.word(narrow), last));
        }
        if let Some((op, words)) = self.special_form(outer, inner, other).filter(|(_, words)| pays(words)) {
            return Some(self.vector_word(op, &words));
        }
        let inner_op = self.function.op(inner)?;
        let &(.., mut op) = FUSED.iter().find(|row| (row.0, row.1) == (outer, inner_op))?;
        let words: smallvec::SmallVec<[Word; 3]> = match inner_op {
            Op::Popcount => smallvec![self.word(self.absorb::<1>(inner, inner_op)?[0]), last],
            _ => self
                .absorb::<2>(inner, inner_op)?
                .map(|arg| self.word(arg))
                .into_iter()
                .chain([last])
                .collect(),
        };
        // A product of two sources can read bytes and halves in place, and one of three cannot.
        if inner_op == Op::Imul && words[..2].iter().any(|word| self.parts.contains_key(word)) {
            return None;
        }
        if inner_op == Op::Imul && self.fast_product(words[0], words[1])? {
            op = v_mad_i32_i24;
        }
        // What the scalar unit can do of it comes free.
        (self.word(inner).is_vector() && pays(&words)).then(|| self.vector_word(op, &words))
    }

    /// A clamp, a funnel shift, or a choice of bits.
    fn special_form(&self, outer: Op, inner: Value, other: Value) -> Option<(Machine, [Word; 3])> {
        let (function, words) = (self.function, |values: [Value; 3]| values.map(|value| self.word(value)));
        let clamp = |opposite: Op, median: Machine, key: fn(u64) -> i64| {
            let [x, bound] = self.absorb(inner, opposite)?;
            let [own, others] = [function.constant(other)?, function.constant(bound)?].map(key);
            (if matches!(outer, Op::Imin | Op::Umin) { others <= own } else { own <= others })
                .then(|| (median, words([x, bound, other])))
        };
        match outer {
            Op::Imin => clamp(Op::Imax, v_med3_i32, |bits| (bits as i32).into()),
            Op::Imax => clamp(Op::Imin, v_med3_i32, |bits| (bits as i32).into()),
            Op::Umin => clamp(Op::Umax, v_med3_u32, |bits| bits as i64),
            Op::Umax => clamp(Op::Umin, v_med3_u32, |bits| bits as i64),
            Op::Or if function.op(inner) == Some(Op::Shl) => {
                let ([high, up], [low, down]) =
                    (function.operands_of(inner, Op::Shl)?, function.operands_of(other, Op::Ushr)?);
                (function.constant(up)? % 32 + function.constant(down)? % 32 == 32)
                    .then(|| (v_alignbit_b32, words([high, low, down])))
            }
            Op::Or | Op::Xor
                if function.op(other) == Some(Op::And) && function.op(inner) == Some(Op::And) =>
            {
                let ([a, b], [c, d]) = (self.absorb(inner, Op::And)?, self.absorb(other, Op::And)?);
                let complements = |chooser: Value, inverse: Value| match (
                    function.constant(chooser),
                    function.constant(inverse),
                ) {
                    (Some(bits), Some(others)) => bits ^ others == u32::MAX.into(),
                    _ => function.operands_of(inverse, Op::Not) == Some([chooser]),
                };
                let choices = [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]];
                let [chooser, set, _, clear] =
                    choices.into_iter().find(|&[chooser, _, inverse, _]| complements(chooser, inverse))?;
                Some((v_bfi_b32, words([chooser, set, clear])))
            }
            Op::Xor => {
                let [a, b] = self.absorb(inner, Op::And)?;
                [[a, b], [b, a]].into_iter().find_map(|[chooser, difference]| {
                    let [c, d] = function.operands_of(difference, Op::Xor)?;
                    (c == other || d == other)
                        .then(|| (v_bfi_b32, words([chooser, if c == other { d } else { c }, other])))
                })
            }
            _ => None,
        }
    }
}
