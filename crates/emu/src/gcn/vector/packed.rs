//! The operations on two 16-bit halves at once, and those that mix halves with floats.

use treepie_float::{Conversion, Format, Number, flush_denormal};
use treepie_gcn_isa::{Field, Flags, Op, WAVE};

use super::lanes::{Lanes, Results};
use super::modifiers::clamp;
use super::{float, integer};
use crate::gcn::Row;

const HALF_SIGN: u32 = 0x8000;

/// The operation that each half undergoes.
fn on_one_half(op: Op) -> Option<Op> {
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

/// Computes `op` on sources that `prepare` makes from the index and the word of each.
fn through(lanes: &Lanes, op: Op, prepare: impl Fn(usize, u32) -> u32) -> Row {
    let rows: [Row; 3] =
        std::array::from_fn(|index| lanes.sources[index][0].map(|word| prepare(index, word)));
    let mut results = Results { rows: [[0; WAVE]; 2], mask: 0 };
    let mut inner = Lanes { sources: rows.each_ref().map(|row| [row, row]), results: &mut results, ..*lanes };
    _ = integer::compute(op, &mut inner) || float::compute(op, &mut inner);
    results.rows[0]
}

/// Says whether the operation is one of them.
pub fn compute(lanes: &mut Lanes) -> bool {
    let (instruction, mode, clamps) = (lanes.instruction, lanes.mode, lanes.clamps());
    let result_type = instruction.op.info().results[0];
    let (keeps_operands, keeps_results) = mode.keeps_denormals(Format::F16);
    let flush =
        |keep: bool, half: u32| if keep { half } else { flush_denormal(Format::F16, half.into()) as u32 };
    let half =
        |field, index, word: u32| if instruction.applies(field, index) { word >> 16 } else { word & 0xffff };
    let bits_if = |field, index, bits: u32| if instruction.applies(field, index) { bits } else { 0 };
    let finish = |format, word: u32| {
        let word = if clamps { clamp(format, word.into(), mode) as u32 } else { word };
        flush(keeps_results || format != Format::F16, word)
    };
    if instruction.op.has(Flags::MIXED) {
        let sums = through(lanes, Op::v_mad_f32, |index, word| {
            let widened = || {
                (Format::F16.to_f64(flush(keeps_operands, half(Field::OpSel, index, word)).into()) as f32)
                    .to_bits()
            };
            let value = if instruction.applies(Field::OpSelHigh, index) { widened() } else { word };
            value & !bits_if(Field::Absolute, index, 1 << 31) ^ bits_if(Field::Negate, index, 1 << 31)
        });
        let format = if result_type.is_16_bit() { Format::F16 } else { Format::F32 };
        let narrow =
            Conversion::new(Number::Float(Format::F32), Number::Float(format)).rounded(mode.rounding(format));
        lanes.results.rows[0] = sums.map(|sum| finish(format, narrow.apply(sum.into()) as u32));
        return true;
    }
    let Some(op) = on_one_half(instruction.op) else { return false };
    let is_float = result_type.is_float();
    let [low, high] =
        [(Field::OpSel, Field::Negate), (Field::OpSelHigh, Field::Absolute)].map(|(select, negate)| {
            let results = through(lanes, op, |index, word| {
                flush(
                    keeps_operands || !is_float,
                    half(select, index, word) ^ bits_if(negate, index, HALF_SIGN),
                )
            });
            if is_float { results.map(|word| finish(Format::F16, word)) } else { results }
        });
    lanes.results.rows[0] = std::array::from_fn(|lane| low[lane] | high[lane] << 16);
    true
}
