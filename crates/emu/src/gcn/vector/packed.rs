//! The operations on two 16-bit halves at once, and those that mix halves with floats.

use treepie_float::Format;
use treepie_gcn_isa::{Field, Flags, Op};

use super::lanes::{Lanes, Results};
use super::modifiers::clamp;
use crate::gcn::Row;
use crate::rounding::{flush_half, widen_half};

const HALF_SIGN: u32 = Format::F16.sign_mask() as u32;
const FLOAT_SIGN: u32 = Format::F32.sign_mask() as u32;

/// The operation that each half undergoes.
pub fn on_one_half(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        v_pk_mad_i16 => v_mad_i16,
        v_pk_mad_u16 => v_mad_u16,
        v_pk_mul_lo_u16 => v_mul_lo_u16,
        v_pk_add_i16 => v_add_i16,
        v_pk_sub_i16 => v_sub_i16,
        v_pk_add_u16 => v_add_u16,
        v_pk_sub_u16 => v_sub_u16,
        v_pk_lshlrev_b16 => v_lshlrev_b16,
        v_pk_lshrrev_b16 => v_lshrrev_b16,
        v_pk_ashrrev_i16 => v_ashrrev_i16,
        v_pk_max_i16 => v_max_i16,
        v_pk_min_i16 => v_min_i16,
        v_pk_max_u16 => v_max_u16,
        v_pk_min_u16 => v_min_u16,
        v_pk_fma_f16 => v_fma_f16,
        v_pk_add_f16 => v_add_f16,
        v_pk_mul_f16 => v_mul_f16,
        v_pk_min_f16 => v_min_f16,
        v_pk_max_f16 => v_max_f16,
        _ => return None,
    })
}

/// Computes `op` on the first words of up to three sources.
fn through(lanes: &Lanes, op: Op, rows: &[Row; 3]) -> Row {
    let mut results = Results::ZERO;
    Lanes { sources: rows.each_ref().map(|row| [row, row]), results: &mut results, ..*lanes }.compute(op);
    results.rows[0]
}

/// Each source's words, changed by the function that `prepare` gives for its index.
#[inline(always)]
fn prepared<Change: Fn(u32) -> u32>(lanes: &Lanes, prepare: impl Fn(usize) -> Change) -> [Row; 3] {
    let mut rows = [Row::ZERO; 3];
    lanes.host.run(
        &mut rows,
        #[inline(always)]
        |rows| {
            for (index, row) in rows.iter_mut().enumerate() {
                *row = *lanes.sources[index][0];
                lanes.chunks.update(row, prepare(index));
            }
        },
    );
    rows
}

/// The half that a source's bit of `field` selects, flushed unless it `keeps` its denormals.
#[inline(always)]
fn half(lanes: &Lanes, field: Field, index: usize, keeps: bool) -> impl Fn(u32) -> u16 + use<> {
    let shift = if lanes.instruction.applies(field, index) { 16 } else { 0 };
    move |word| if keeps { (word >> shift) as u16 } else { flush_half((word >> shift) as u16) }
}

/// Clamps float results if the instruction says so, and flushes halves if the mode does.
fn finish(lanes: &Lanes, format: Format, mut row: Row) -> Row {
    if lanes.clamps() {
        lanes.chunks.update(&mut row, |word| clamp(format, word.into(), lanes.mode) as u32);
    }
    if format == Format::F16 && !lanes.mode.keeps_denormals(format).1 {
        lanes.chunks.update(&mut row, |word| flush_half(word as u16).into());
    }
    row
}

/// Says whether the operation is one of them.
pub fn compute(lanes: &mut Lanes) -> bool {
    let (instruction, (keeps, _)) = (lanes.instruction, lanes.mode.keeps_denormals(Format::F16));
    let result_type = instruction.op.info().results[0];
    let bits_if = |field, index, bits: u32| if instruction.applies(field, index) { bits } else { 0 };
    if instruction.op.has(Flags::MIXED) {
        let floats = prepared(lanes, |index| {
            let (half, widens) =
                (half(lanes, Field::OpSel, index, keeps), instruction.applies(Field::OpSelHigh, index));
            let [cleared, flipped] =
                [Field::Absolute, Field::Negate].map(|field| bits_if(field, index, FLOAT_SIGN));
            move |word| (if widens { widen_half(half(word)).to_bits() } else { word }) & !cleared ^ flipped
        });
        let sums = through(lanes, Op::v_mad_f32, &floats);
        lanes.results.rows[0] = match result_type.is_16_bit() {
            true => finish(lanes, Format::F16, through(lanes, Op::v_cvt_f16_f32, &[sums; 3])),
            false => finish(lanes, Format::F32, sums),
        };
        return true;
    }
    let Some(op) = on_one_half(instruction.op) else { return false };
    let is_float = result_type.is_float();
    let [low, high] =
        [(Field::OpSel, Field::Negate), (Field::OpSelHigh, Field::Absolute)].map(|(select, negate)| {
            let halves = prepared(lanes, |index| {
                let (half, flipped) =
                    (half(lanes, select, index, keeps || !is_float), bits_if(negate, index, HALF_SIGN));
                move |word| u32::from(half(word)) ^ flipped
            });
            let results = through(lanes, op, &halves);
            if is_float { finish(lanes, Format::F16, results) } else { results }
        });
    lanes.results.rows[0] = Row(std::array::from_fn(|lane| low[lane] | high[lane] << 16));
    true
}
