//! What happens to an operand before an operation, and to its result afterwards.

use treepie_float::Format;
use treepie_gcn_isa::object::Setting;
use treepie_gcn_isa::{Encoding, Field, Flags, Instruction, Op, Type, WAVE, dpp, part, unused};

use super::chunks::{Chunks, chunk, chunk_mut};
use super::lanes::Wide;
use crate::gcn::Row;
use crate::gcn::wave::Mode;

const ROW: usize = 16;

fn format_of(ty: Type) -> Option<Format> {
    match ty {
        Type::F16 => Some(Format::F16),
        Type::F32 => Some(Format::F32),
        Type::F64 => Some(Format::F64),
        _ => None,
    }
}

/// The offset and width in bits of an SDWA part.
fn bits_of(selected: u32) -> (u32, u32) {
    match selected {
        part::DWORD => (0, 32),
        part::WORD_0 | part::WORD_1 => (16 * (selected - part::WORD_0), 16),
        byte => (8 * byte, 8),
    }
}

fn change([low, high]: &mut Wide, format: Format, function: impl Fn(u64) -> u64) {
    for (low, high) in low.iter_mut().zip(high.iter_mut()) {
        let bits =
            function((u64::from(*low) | u64::from(*high) << 32) & treepie_float::low_bits(format.bits()));
        (*low, *high) = (bits as u32, (bits >> 32) as u32);
    }
}

#[inline(always)]
fn flush(rows: &mut Wide, format: Format, chunks: Chunks) {
    if format == Format::F64 {
        return change(rows, format, |bits| treepie_float::flush_denormal(format, bits));
    }
    let (exponent, sign) = (format.exponent_mask() as u32, format.sign_mask() as u32);
    chunks.update(&mut rows[0], |word| word & if word & exponent == 0 { sign } else { sign | (sign - 1) });
}

/// The `width` bits from `offset` on, extended with their sign or with zeros.
#[inline(always)]
fn field(word: u32, (offset, width): (u32, u32), signed: bool) -> u32 {
    let sign = u32::from(signed) << (width - 1);
    (word >> offset & u32::MAX >> (32 - width) ^ sign).wrapping_sub(sign)
}

/// The lane from which DPP takes the first source, if there is one.
fn dpp_source(control: u32, lane: usize) -> Option<usize> {
    let (row, column, amount) = (lane & !(ROW - 1), lane % ROW, control as usize % ROW);
    match control {
        ..dpp::ROW_SHL => Some(lane & !3 | control as usize >> (2 * (lane & 3)) & 3),
        dpp::ROW_SHL..dpp::ROW_SHR => (column + amount < ROW).then_some(lane + amount),
        dpp::ROW_SHR..dpp::ROW_ROR => Some(row + column.checked_sub(amount)?),
        dpp::ROW_ROR..dpp::WAVE_SHL => Some(row + (column + ROW - amount) % ROW),
        dpp::WAVE_SHL => (lane + 1 < WAVE).then_some(lane + 1),
        dpp::WAVE_ROL => Some((lane + 1) % WAVE),
        dpp::WAVE_SHR => lane.checked_sub(1),
        dpp::WAVE_ROR => Some((lane + WAVE - 1) % WAVE),
        dpp::ROW_MIRROR => Some(lane ^ (ROW - 1)),
        dpp::ROW_HALF_MIRROR => Some(lane ^ (ROW / 2 - 1)),
        dpp::ROW_BCAST_15 => row.checked_sub(1),
        _ => (lane >= WAVE / 2).then_some(WAVE / 2 - 1),
    }
}

/// Moves the first source between lanes, and gives the lanes that are written.
pub fn permute(instruction: &Instruction, row: &mut Row, exec: u64) -> u64 {
    let (before, mut written) = (*row, 0);
    for (lane, value) in row.iter_mut().enumerate() {
        let source =
            dpp_source(instruction.get(Field::DppControl), lane).filter(|source| exec >> source & 1 != 0);
        let enabled = instruction.applies(Field::RowMask, lane / ROW)
            && instruction.applies(Field::BankMask, lane % ROW / 4);
        *value = source.map_or(0, |source| before[source]);
        written |=
            u64::from(enabled && (source.is_some() || instruction.is_set(Field::BoundControl))) << lane;
    }
    exec & written
}

/// The offset and width of the bits that a source takes from its register.
pub fn source_part(instruction: &Instruction, index: usize, ty: Type) -> (u32, u32) {
    bits_of(match (instruction.encoding, index) {
        (Encoding::Sdwa, 0) => instruction.get(Field::Source0Part),
        (Encoding::Sdwa, 1) => instruction.get(Field::Source1Part),
        _ if instruction.applies(Field::OpSel, index) && ty.is_16_bit() => part::WORD_1,
        _ => part::DWORD,
    })
}

/// The offset and width of the bits that the result goes to, if it may be less than its register.
pub fn result_part(instruction: &Instruction, ty: Type) -> Option<(u32, u32)> {
    Some(bits_of(match instruction.op {
        _ if instruction.encoding == Encoding::Sdwa => instruction.get(Field::ResultPart),
        Op::v_mad_mixlo_f16 => part::WORD_0,
        Op::v_mad_mixhi_f16 => part::WORD_1,
        op if op.has(Flags::SELECTS_HALVES) && ty.is_16_bit() => {
            part::WORD_0 + (instruction.get(Field::OpSel) >> 3)
        }
        _ => return None,
    }))
}

#[inline(always)]
pub fn prepare(
    instruction: &Instruction,
    index: usize,
    ty: Type,
    mode: Mode,
    chunks: Chunks,
    rows: &mut Wide,
) {
    if let part @ (_, ..32) = source_part(instruction, index, ty) {
        let signed = instruction.applies(Field::SignExtend, index);
        chunks.update(&mut rows[0], |word| field(word, part, signed));
    }
    let Some(format) = format_of(ty) else { return };
    let sign_if = |field| if instruction.applies(field, index) { 1 << ((format.bits() - 1) % 32) } else { 0 };
    let (cleared, flipped) = (sign_if(Field::Absolute), sign_if(Field::Negate));
    if cleared | flipped != 0 {
        chunks.update(&mut rows[ty.registers() as usize - 1], |word| word & !cleared ^ flipped);
    }
    let only_looks = instruction.op == Op::v_cndmask_b32
        || instruction.op.info().sources.get(1) == Some(&Type::B32)
            && instruction.op.info().results == [Type::Mask];
    if !mode.keeps_denormals(format).0 && !only_looks {
        flush(rows, format, chunks);
    }
}

/// Clamps to between zero and one.
pub fn clamp(format: Format, bits: u64, mode: Mode) -> u64 {
    match format.to_f64(bits) {
        value if value.is_nan() && mode.get(Setting::ClampNanToZero) == 0 => bits,
        value if value > 0.0 => format.from_f64(value.min(1.0)),
        _ => 0,
    }
}

/// `old` is what the first register of the result holds.
#[inline(always)]
pub fn finish(instruction: &Instruction, ty: Type, mode: Mode, chunks: Chunks, rows: &mut Wide, old: &Row) {
    if let Some(format) = format_of(ty).filter(|_| !instruction.op.has(Flags::MIXED)) {
        let (_, keeps_denormals) = mode.keeps_denormals(format);
        // The hardware ignores the scale where it would break IEEE 754's rules.
        if instruction.is_set(Field::OutputScale) && !keeps_denormals && mode.get(Setting::Ieee) == 0 {
            let factor = [2.0, 4.0, 0.5][instruction.get(Field::OutputScale) as usize - 1];
            change(rows, format, |bits| format.from_f64(format.to_f64(bits) * factor + 0.0));
        }
        if instruction.is_set(Field::Clamp) {
            change(rows, format, |bits| clamp(format, bits, mode));
        }
        if !keeps_denormals {
            flush(rows, format, chunks);
        }
    }
    let Some((offset, width)) = result_part(instruction, ty) else { return };
    let fill = if instruction.encoding == Encoding::Sdwa {
        instruction.get(Field::ResultUnused)
    } else {
        unused::PRESERVE
    };
    let kept = if fill == unused::PRESERVE { !(u32::MAX >> (32 - width) << offset) } else { 0 };
    for index in chunks.iter() {
        for (word, old) in chunk_mut(&mut rows[0], index).iter_mut().zip(chunk(old, index)) {
            *word = field(*word, (0, width), fill == unused::SIGN_EXTEND) << offset | old & kept;
        }
    }
}
