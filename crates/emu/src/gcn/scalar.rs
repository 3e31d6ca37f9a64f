//! The scalar unit: arithmetic on one value for the whole wave, and control flow.

use treepie_gcn_isa::{Flags, Format, HardwareBits, Instruction, Op, Operand, Type, Wait, register};
use treepie_launch::FaultKind;

use super::Stop;
use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::wave::{Mode, Wave};

/// What the wave does next.
pub enum Flow {
    Next,
    /// Goes to the instruction's own target.
    Branch,
    Jump(u64),
    /// A load has run past the end of a buffer.
    Overhang,
    Barrier,
    End,
}

/// The `width` bits of `value` from `offset` on, extended with their sign or with zeros.
pub fn extract(value: u64, offset: u32, width: u32, signed: bool) -> u64 {
    let (field, above) =
        (if signed { (value as i64 >> offset) as u64 } else { value >> offset }, 64 - width.min(64));
    match width {
        0 => 0,
        _ if signed => ((field << above) as i64 >> above) as u64,
        _ => field << above >> above,
    }
}

/// A count of bits, or all ones if it ran through the whole word.
pub fn position(count: u32, width: u32) -> u32 {
    if count >= width { u32::MAX } else { count }
}

/// One bit for each group of four that has a bit set: in place in all four, or packed.
fn quads(value: u64, packed: bool) -> u64 {
    (0..16)
        .filter(|quad| value >> (4 * quad) & 15 != 0)
        .map(|quad| if packed { 1 << quad } else { 15 << (4 * quad) })
        .sum()
}

/// `after` is the address of the next instruction.
pub fn run(wave: &mut Wave, instruction: &Instruction, after: u64) -> Result<Flow, Stop> {
    use Op::*;
    let (op, info) = (instruction.op, instruction.op.info());
    if info.format == Format::Sopp {
        return control(wave, instruction);
    }
    let source =
        |index: usize| info.sources.get(index).map_or(0, |&ty| wave.scalar(instruction.sources[index], ty));
    let (mut result, result_type) =
        (instruction.results[0], info.results.first().copied().unwrap_or(Type::B32));
    let (a, mut b, old, exec) = (source(0), source(1), wave.scalar(result, result_type), wave.exec());
    if info.format == Format::Sopk {
        let unsigned = (s_cmpk_eq_u32..=s_cmpk_le_u32).contains(&op);
        b = if unsigned {
            instruction.immediate as u64
        } else {
            u64::from(instruction.immediate as i16 as u32)
        };
    }
    let (x, y, carry) = (a as i32, b as i32, u64::from(wave.scc));
    let width = 32 * info.sources.first().map_or(1, |ty| ty.registers());
    let (shift, result_width) = (b as u32 & (width - 1), 32 * result_type.registers());
    let (field_width, bit) = (b as u32 >> 16 & 0x7f, 1 << (a & u64::from(result_width - 1)));
    let with_carry = |sum: u64| (sum, Some(sum >> 32 != 0));
    let with_overflow = |(value, overflow): (i32, bool)| (value as u64, Some(overflow));
    let choose = |first: bool| (if first { a } else { b }, Some(first));
    let test = |truth: bool| (0, Some(truth));
    // The value, and the condition code unless it tells whether the value is not zero.
    let (value, scc): (u64, Option<bool>) = match op {
        s_add_u32 => with_carry(a + b),
        s_addc_u32 => with_carry(a + b + carry),
        s_sub_u32 => with_carry(a.wrapping_sub(b)),
        s_subb_u32 => with_carry(a.wrapping_sub(b + carry)),
        s_lshl1_add_u32 => with_carry((a << 1) + b),
        s_lshl2_add_u32 => with_carry((a << 2) + b),
        s_lshl3_add_u32 => with_carry((a << 3) + b),
        s_lshl4_add_u32 => with_carry((a << 4) + b),
        s_add_i32 => with_overflow(x.overflowing_add(y)),
        s_sub_i32 => with_overflow(x.overflowing_sub(y)),
        s_addk_i32 => with_overflow((old as i32).overflowing_add(y)),
        s_min_i32 => choose(x < y),
        s_min_u32 => choose(a < b),
        s_max_i32 => choose(x > y),
        s_max_u32 => choose(a > b),
        s_cmp_eq_i32 | s_cmp_eq_u32 | s_cmp_eq_u64 | s_cmpk_eq_i32 | s_cmpk_eq_u32 => test(a == b),
        s_cmp_lg_i32 | s_cmp_lg_u32 | s_cmp_lg_u64 | s_cmpk_lg_i32 | s_cmpk_lg_u32 => test(a != b),
        s_cmp_gt_i32 | s_cmpk_gt_i32 => test(x > y),
        s_cmp_ge_i32 | s_cmpk_ge_i32 => test(x >= y),
        s_cmp_lt_i32 | s_cmpk_lt_i32 => test(x < y),
        s_cmp_le_i32 | s_cmpk_le_i32 => test(x <= y),
        s_cmp_gt_u32 | s_cmpk_gt_u32 => test(a > b),
        s_cmp_ge_u32 | s_cmpk_ge_u32 => test(a >= b),
        s_cmp_lt_u32 | s_cmpk_lt_u32 => test(a < b),
        s_cmp_le_u32 | s_cmpk_le_u32 => test(a <= b),
        s_bitcmp0_b32 | s_bitcmp0_b64 => test(a >> shift & 1 == 0),
        s_bitcmp1_b32 | s_bitcmp1_b64 => test(a >> shift & 1 == 1),
        s_setpc_b64 => return Ok(Flow::Jump(a)),
        s_swappc_b64 | s_call_b64 => {
            wave.set_scalar(result, result_type, after);
            let distance = 4 * i64::from(instruction.immediate as i16);
            return Ok(Flow::Jump(if op == s_call_b64 { after.wrapping_add_signed(distance) } else { a }));
        }
        s_setreg_b32 | s_setreg_imm32_b32 | s_set_gpr_idx_on | s_set_gpr_idx_idx => {
            return set_state(wave, instruction, a as u32).map(|()| Flow::Next);
        }
        _ if op.has(Flags::WRITES_EXEC) => {
            let new = match op {
                s_and_saveexec_b64 => a & exec,
                s_or_saveexec_b64 => a | exec,
                s_xor_saveexec_b64 => a ^ exec,
                s_andn2_saveexec_b64 | s_andn2_wrexec_b64 => a & !exec,
                s_orn2_saveexec_b64 => a | !exec,
                s_nand_saveexec_b64 => !(a & exec),
                s_nor_saveexec_b64 => !(a | exec),
                s_xnor_saveexec_b64 => !(a ^ exec),
                s_andn1_saveexec_b64 | s_andn1_wrexec_b64 => !a & exec,
                _ => !a | exec,
            };
            wave.set_pair(register::EXEC, new);
            (if matches!(op, s_andn1_wrexec_b64 | s_andn2_wrexec_b64) { new } else { exec }, Some(new != 0))
        }
        _ => {
            let value = match op {
                s_mov_b32 | s_mov_b64 => a,
                s_movk_i32 => b,
                s_cselect_b32 | s_cselect_b64 => choose(wave.scc).0,
                s_cmov_b32 | s_cmov_b64 => [old, a][carry as usize],
                s_cmovk_i32 => [old, b][carry as usize],
                s_and_b32 | s_and_b64 => a & b,
                s_or_b32 | s_or_b64 => a | b,
                s_xor_b32 | s_xor_b64 => a ^ b,
                s_andn2_b32 | s_andn2_b64 => a & !b,
                s_orn2_b32 | s_orn2_b64 => a | !b,
                s_nand_b32 | s_nand_b64 => !(a & b),
                s_nor_b32 | s_nor_b64 => !(a | b),
                s_xnor_b32 | s_xnor_b64 => !(a ^ b),
                s_not_b32 | s_not_b64 => !a,
                s_lshl_b32 | s_lshl_b64 => a << shift,
                s_lshr_b32 | s_lshr_b64 => a >> shift,
                s_ashr_i32 => (x >> shift) as u64,
                s_ashr_i64 => (a as i64 >> shift) as u64,
                s_bfe_u32 | s_bfe_u64 => extract(a, shift, field_width, false),
                s_bfe_i32 => extract(x as u64, shift, field_width, true),
                s_bfe_i64 => extract(a, shift, field_width, true),
                s_bfm_b32 | s_bfm_b64 => (bit - 1) << (b % u64::from(result_width)),
                s_mul_i32 => a * b,
                s_mulk_i32 => old * b,
                s_mul_hi_u32 => (a * b) >> 32,
                s_mul_hi_i32 => ((i64::from(x) * i64::from(y)) >> 32) as u64,
                s_absdiff_i32 => x.wrapping_sub(y).unsigned_abs().into(),
                s_abs_i32 => x.unsigned_abs().into(),
                s_pack_ll_b32_b16 => a & 0xffff | b << 16,
                s_pack_lh_b32_b16 => a & 0xffff | b & !0xffff,
                s_pack_hh_b32_b16 => a >> 16 | b & !0xffff,
                s_brev_b32 | s_brev_b64 => a.reverse_bits() >> (64 - width),
                s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => a.count_ones().into(),
                s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => (width - a.count_ones()).into(),
                s_ff1_i32_b32 | s_ff1_i32_b64 => position(a.trailing_zeros(), width).into(),
                s_ff0_i32_b32 | s_ff0_i32_b64 => position(a.trailing_ones(), width).into(),
                s_flbit_i32_b32 | s_flbit_i32_b64 => position(a.leading_zeros() - (64 - width), width).into(),
                s_flbit_i32 => position((x ^ x >> 31).leading_zeros(), width).into(),
                s_flbit_i32_i64 => position((a as i64 ^ a as i64 >> 63).leading_zeros(), width).into(),
                s_sext_i32_i8 => a as i8 as u64,
                s_sext_i32_i16 => a as i16 as u64,
                s_bitset0_b32 | s_bitset0_b64 => old & !bit,
                s_bitset1_b32 | s_bitset1_b64 => old | bit,
                s_wqm_b32 | s_wqm_b64 => quads(a, false),
                s_quadmask_b32 | s_quadmask_b64 => quads(a, true),
                s_bitreplicate_b64_b32 => (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
                s_getpc_b64 => after,
                s_getreg_b32 => get_state(wave, HardwareBits::from_immediate(instruction.immediate))?,
                s_movrels_b32 | s_movrels_b64 => {
                    wave.scalar(relative(wave, instruction.sources[0], result_type)?, result_type)
                }
                s_movreld_b32 | s_movreld_b64 => {
                    result = relative(wave, result, result_type)?;
                    a
                }
                _ => return Err(Stop::unmodelled("this instruction")),
            };
            (value, None)
        }
    };
    wave.set_scalar(result, result_type, value);
    if op.has(Flags::WRITES_SCC) {
        wave.scc = scc.unwrap_or(value << (64 - result_width) != 0);
    }
    Ok(Flow::Next)
}

/// The scalar register `m0` places after this one.
fn relative(wave: &Wave, operand: Operand, ty: Type) -> Result<Operand, Stop> {
    let index = wave.scalars[usize::from(register::M0)];
    match operand {
        Operand::Scalar(first)
            if index.saturating_add(u32::from(first) + ty.registers()) <= register::NUMBERED.into() =>
        {
            Ok(operand.offset(index))
        }
        _ => Err(Stop::illegal("m0 indexes past the last scalar register")),
    }
}

fn get_state(wave: &Wave, bits: HardwareBits) -> Result<u64, Stop> {
    let value = match bits.register {
        HardwareBits::MODE => wave.mode.0,
        HardwareBits::MEMORY_BASES => SHARED_APERTURE | PRIVATE_APERTURE >> 16,
        _ => return Err(Stop::unmodelled("this hardware register")),
    };
    Ok(extract(value.into(), bits.offset, bits.width, false))
}

/// The bits of `m0` that hold the index of vector operands, and where the operands that it applies to start.
pub const INDEX_MASK: u32 = 0xff;
pub const INDEXED_OPERANDS: u32 = 12;

fn set_state(wave: &mut Wave, instruction: &Instruction, value: u32) -> Result<(), Stop> {
    let (op, bits) = (instruction.op, HardwareBits::from_immediate(instruction.immediate));
    let insert = |word: &mut u32, mask: u32, value: u32| *word = *word & !mask | value & mask;
    let m0 = &mut wave.scalars[usize::from(register::M0)];
    if matches!(op, Op::s_set_gpr_idx_on | Op::s_set_gpr_idx_idx) {
        insert(m0, INDEX_MASK, value);
    }
    if matches!(op, Op::s_set_gpr_idx_on | Op::s_set_gpr_idx_mode) {
        insert(m0, 15 << INDEXED_OPERANDS, (instruction.immediate as u32) << INDEXED_OPERANDS);
    }
    match op {
        Op::s_set_gpr_idx_on => wave.mode.0 |= Mode::INDEXING,
        Op::s_set_gpr_idx_off => wave.mode.0 &= !Mode::INDEXING,
        Op::s_set_gpr_idx_idx | Op::s_set_gpr_idx_mode => {}
        _ if bits.register == HardwareBits::MODE => {
            insert(&mut wave.mode.0, u32::MAX >> (32 - bits.width) << bits.offset, value << bits.offset);
        }
        _ => return Err(Stop::unmodelled("this hardware register")),
    }
    Ok(())
}

fn control(wave: &mut Wave, instruction: &Instruction) -> Result<Flow, Stop> {
    use Op::*;
    let branch_if = |taken: bool| if taken { Flow::Branch } else { Flow::Next };
    Ok(match instruction.op {
        s_waitcnt => {
            wave.fenced |= Wait::from_immediate(instruction.immediate).lgkm == 0;
            Flow::Next
        }
        s_branch => Flow::Branch,
        s_cbranch_scc0 => branch_if(!wave.scc),
        s_cbranch_scc1 => branch_if(wave.scc),
        s_cbranch_vccz => branch_if(wave.pair(register::VCC) == 0),
        s_cbranch_vccnz => branch_if(wave.pair(register::VCC) != 0),
        s_cbranch_execz => branch_if(wave.exec() == 0),
        s_cbranch_execnz => branch_if(wave.exec() != 0),
        s_barrier => Flow::Barrier,
        s_endpgm => Flow::End,
        s_set_gpr_idx_off | s_set_gpr_idx_mode => set_state(wave, instruction, 0).map(|()| Flow::Next)?,
        s_trap | s_sethalt => return Err(FaultKind::Trap.into()),
        _ => Flow::Next,
    })
}
