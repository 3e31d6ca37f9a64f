//! Two 16-bit integers at once. Lowering has widened their arithmetic to 32 bits, so a pair is found where only
//! the low halves of like operations are put together.

use treepie_codegen::{File, low_half_of};
use treepie_gcn_isa::Field;
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_ir::{Op, Properties, Value};

use super::{Selector, Word};
use crate::Gcn;

/// How many operations deep pairs are looked for.
const DEPTH: u32 = 6;
const HALF: u32 = 16;

/// Where the two halves of an operand come from.
enum Pair {
    /// A word, and whether each takes its upper half.
    Word(Word, [bool; 2]),
    Computed(Machine, Box<[Pair; 2]>),
}

impl Selector<'_> {
    /// `high << 16 | low`, if packed instructions can compute it from whole words.
    pub(super) fn joined_shorts(&mut self, shifted: Value, low: Value) -> Option<Word> {
        let [high, amount] = self.absorb(shifted, Op::Shl)?;
        let fits = self.function.constant(amount) == Some(HALF.into())
            && self.word(low).is_vector()
            && self.width(self.word(low)).unsigned <= HALF;
        match fits.then(|| self.find_pair([low, high], DEPTH))?? {
            Pair::Word(..) => None,
            computed => Some(self.compute_pair(computed).0),
        }
    }

    fn find_pair(&self, pair: [Value; 2], depth: u32) -> Option<Pair> {
        let pair = pair.map(|value| low_half_of(self.function, value));
        match pair.map(|half| self.place_of(half, HALF)) {
            [(Word::Immediate(low), 0), (Word::Immediate(high), 0)] => {
                return Some(Pair::Word(Word::Immediate(low & 0xffff | high << HALF), [false, true]));
            }
            [(word, low @ (0 | HALF)), (other, high @ (0 | HALF))] if word == other => {
                return Some(Pair::Word(word, [low == HALF, high == HALF]));
            }
            _ => {}
        }
        let is_ours = |&half: &Value| self.is_absorbable(half) && self.bits(half) == 32;
        let op = self.function.op(pair[0]).filter(|&op| self.function.op(pair[1]) == Some(op));
        let op = op.filter(|_| depth > 0 && pair.iter().all(is_ours))?;
        let [low, high] = [self.function.operands_of(pair[0], op)?, self.function.operands_of(pair[1], op)?];
        let machine =
            self.packed_instruction(op, low).filter(|_| self.packed_instruction(op, high).is_some())?;
        let orders = [high, [high[1], high[0]]];
        orders[..1 + usize::from(op.is(Properties::COMMUTATIVE))].iter().find_map(|high| {
            let x = self.find_pair([low[0], high[0]], depth - 1)?;
            let y = self.find_pair([low[1], high[1]], depth - 1)?;
            // A shift takes its amount first.
            let is_shift = matches!(op, Op::Shl | Op::Ushr | Op::Ishr);
            Some(Pair::Computed(machine, Box::new(if is_shift { [y, x] } else { [x, y] })))
        })
    }

    /// The instruction that gives the low half of an operation from the low halves of these operands.
    fn packed_instruction(&self, op: Op, operands: [Value; 2]) -> Option<Machine> {
        let widths = operands.map(|operand| self.width(self.word(operand)));
        let (unsigned, signed) =
            (widths.map(|width| width.unsigned <= HALF), widths.map(|width| width.signed <= HALF));
        let is_short_shift = self.function.constant(operands[1]).is_some_and(|amount| amount < HALF.into());
        Some(match op {
            Op::Iadd => v_pk_add_u16,
            Op::Isub => v_pk_sub_u16,
            Op::Imul => v_pk_mul_lo_u16,
            Op::Shl if is_short_shift => v_pk_lshlrev_b16,
            Op::Ushr if is_short_shift && unsigned[0] => v_pk_lshrrev_b16,
            Op::Ishr if is_short_shift && signed[0] => v_pk_ashrrev_i16,
            Op::Umin if unsigned == [true; 2] => v_pk_min_u16,
            Op::Umax if unsigned == [true; 2] => v_pk_max_u16,
            Op::Imin if signed == [true; 2] => v_pk_min_i16,
            Op::Imax if signed == [true; 2] => v_pk_max_i16,
            _ => return None,
        })
    }

    fn compute_pair(&mut self, pair: Pair) -> (Word, [bool; 2]) {
        match pair {
            // An inline constant would fill only the low half.
            Pair::Word(word @ Word::Immediate(_), uppers) => {
                (Word::Register(self.in_file(word, File::Uniform)), uppers)
            }
            Pair::Word(word, uppers) => (word, uppers),
            Pair::Computed(machine, operands) => {
                let [(x, x_uppers), (y, y_uppers)] = operands.map(|operand| self.compute_pair(operand));
                let [low, high] =
                    [0, 1].map(|side| u32::from(x_uppers[side]) | u32::from(y_uppers[side]) << 1);
                let packed = Gcn::from(machine).with(Field::OpSel, low).with(Field::OpSelHigh, high | 0b100);
                (self.vector(packed, &[x.into(), y.into()])[0], [false, true])
            }
        }
    }
}
