//! The vector operations on integers and bits.

use treepie_gcn_isa::Op::{self, *};

use super::lanes::{Lanes, Value};
use crate::gcn::scalar::{extract, position};

fn low_24(value: u32) -> i64 {
    (value & 0xff_ffff).into()
}

fn signed_24(value: u32) -> i64 {
    ((value << 8) as i32 >> 8).into()
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

/// The sum of the differences between the parts of `bits` each, but for those where `skip` holds of the second.
fn differences(a: u32, b: u32, bits: u32, skip: fn(u64) -> bool) -> i64 {
    let parts =
        (0..32).step_by(bits as usize).map(|at| [a, b].map(|word| extract(word.into(), at, bits, false)));
    parts.filter(|&[_, b]| !skip(b)).map(|[a, b]| a.abs_diff(b) as i64).sum()
}

#[inline(always)]
pub fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |index: u32| (if index & 4 == 0 { low } else { high }) >> (8 * (index & 3)) & 0xff;
    let selected = |at: u32| {
        let selector = selectors >> at & 0xff;
        let sign = (byte(2 * selector + 1) >> 7) * 0xff;
        let special = if selector < 12 { sign } else { u32::from(selector != 12) * 0xff };
        (if selector < 8 { byte(selector) } else { special }) << at
    };
    selected(0) | selected(8) | selected(16) | selected(24)
}

/// The low word of two, shifted right by less than a word.
fn align(high: u32, low: u32, bits: u32) -> u32 {
    low.wrapping_shr(bits) | (high << 1).wrapping_shl(!bits)
}

fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum) >> 31 != 0)
}

fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, carry) = add_with_carry(a, !b, !borrow);
    (difference, !carry)
}

impl Lanes<'_> {
    /// The exact result wraps, or under `clamp` saturates, to the range of `least` to `most`.
    #[inline]
    fn ranged<A: Value, C: Value, R: Value + Into<i64>>(
        &mut self,
        [least, most]: [R; 2],
        function: impl Fn(A, A, C) -> i64,
    ) {
        match self.clamps() {
            true => {
                self.three(|a, b, c| R::from_bits(function(a, b, c).clamp(least.into(), most.into()) as u64))
            }
            false => self.three(|a, b, c| R::from_bits(function(a, b, c) as u64)),
        }
    }

    /// A sum or difference with a carry in and out. Under `clamp`, one that carries becomes `limit`.
    #[inline]
    fn carrying(&mut self, limit: u32, function: impl Fn(u32, u32, bool) -> (u32, bool)) {
        let clamps = self.clamps();
        self.flagged(move |a, b, _: u32, carry| {
            let (result, carry) = function(a, b, carry);
            (if clamps & carry { limit } else { result }, carry)
        });
    }
}

const U16: [u16; 2] = [0, u16::MAX];
const I16: [i16; 2] = [i16::MIN, i16::MAX];
const U32: [u32; 2] = [0, u32::MAX];
const I32: [i32; 2] = [i32::MIN, i32::MAX];

fn sum<T: Into<i64>>(a: T, b: T, _: u32) -> i64 {
    a.into() + b.into()
}

fn difference<T: Into<i64>>(a: T, b: T, _: u32) -> i64 {
    a.into() - b.into()
}

fn multiply_add<T: Into<i64>, C: Into<i64>>(a: T, b: T, c: C) -> i64 {
    a.into() * b.into() + c.into()
}

/// Says whether the operation is one of them.
pub fn compute(op: Op, lanes: &mut Lanes) -> bool {
    let clamps = lanes.clamps();
    match op {
        v_mov_b32 => lanes.one(|a: u32| a),
        v_cndmask_b32 => lanes.flagged(|a: u32, b: u32, _: u32, second| (if second { b } else { a }, false)),
        v_not_b32 => lanes.one(|a: u32| !a),
        v_and_b32 => lanes.two(|a: u32, b: u32| a & b),
        v_or_b32 => lanes.two(|a: u32, b: u32| a | b),
        v_xor_b32 => lanes.two(|a: u32, b: u32| a ^ b),
        v_and_or_b32 => lanes.three(|a: u32, b, c: u32| a & b | c),
        v_or3_b32 => lanes.three(|a: u32, b, c: u32| a | b | c),
        v_bfi_b32 => lanes.three(|a: u32, b, c: u32| a & b | !a & c),
        v_bfrev_b32 => lanes.one(u32::reverse_bits),
        v_ffbh_u32 => lanes.one(|a: u32| position(a.leading_zeros(), 32)),
        v_ffbl_b32 => lanes.one(|a: u32| position(a.trailing_zeros(), 32)),
        v_ffbh_i32 => lanes.one(|a: i32| position((a ^ a >> 31).leading_zeros(), 32)),
        v_bcnt_u32_b32 => lanes.two(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32 => {
            let half = if op == v_mbcnt_hi_u32_b32 { 32 } else { 0 };
            lanes.each(|a: u32, b: u32, _: u32, lane| {
                (u64::from(a) << half & ((1 << lane) - 1)).count_ones().wrapping_add(b)
            });
        }

        v_lshlrev_b32 => lanes.two(|a: u32, b: u32| b.wrapping_shl(a)),
        v_lshrrev_b32 => lanes.two(|a: u32, b: u32| b.wrapping_shr(a)),
        v_ashrrev_i32 => lanes.two(|a: u32, b: i32| b.wrapping_shr(a)),
        v_lshlrev_b16 => lanes.two(|a: u32, b: u16| b.wrapping_shl(a)),
        v_lshrrev_b16 => lanes.two(|a: u32, b: u16| b.wrapping_shr(a)),
        v_ashrrev_i16 => lanes.two(|a: u32, b: i16| b.wrapping_shr(a)),
        v_lshlrev_b64 => lanes.two(|a: u32, b: u64| b.wrapping_shl(a)),
        v_lshrrev_b64 => lanes.two(|a: u32, b: u64| b.wrapping_shr(a)),
        v_ashrrev_i64 => lanes.two(|a: u32, b: i64| b.wrapping_shr(a)),
        v_lshl_or_b32 => lanes.three(|a: u32, b, c: u32| a.wrapping_shl(b) | c),
        v_lshl_add_u32 => lanes.three(|a: u32, b, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        v_add_lshl_u32 => lanes.three(|a: u32, b, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        v_bfe_u32 => lanes.three(|a: u32, b, c: u32| a.wrapping_shr(b) & (1u32.wrapping_shl(c) - 1)),
        v_bfe_i32 => lanes.three(|a: i32, b, c: u32| extract(a as u64, b as u32 % 32, c % 32, true) as u32),
        v_bfm_b32 => lanes.two(|a: u32, b: u32| (1u32.wrapping_shl(a) - 1).wrapping_shl(b)),
        v_alignbit_b32 => lanes.three(align),
        v_alignbyte_b32 => lanes.three(|a, b, c: u32| align(a, b, c % 4 * 8)),
        v_perm_b32 => lanes.three(permute_bytes),

        v_add_u32 => lanes.ranged(U32, sum::<u32>),
        v_sub_u32 => lanes.ranged(U32, difference::<u32>),
        v_subrev_u32 => lanes.ranged(U32, |a: u32, b, c| difference(b, a, c)),
        v_add_i32 => lanes.ranged(I32, sum::<i32>),
        v_sub_i32 => lanes.ranged(I32, difference::<i32>),
        v_add_u16 => lanes.ranged(U16, sum::<u16>),
        v_sub_u16 => lanes.ranged(U16, difference::<u16>),
        v_subrev_u16 => lanes.ranged(U16, |a: u16, b, c| difference(b, a, c)),
        v_add_i16 => lanes.ranged(I16, sum::<i16>),
        v_sub_i16 => lanes.ranged(I16, difference::<i16>),
        v_add_co_u32 | v_addc_co_u32 => lanes.carrying(u32::MAX, add_with_carry),
        v_sub_co_u32 | v_subb_co_u32 => lanes.carrying(0, subtract_with_borrow),
        v_subrev_co_u32 | v_subbrev_co_u32 => {
            lanes.carrying(0, |a, b, borrow| subtract_with_borrow(b, a, borrow))
        }
        v_add3_u32 => lanes.three(|a: u32, b, c: u32| a.wrapping_add(b).wrapping_add(c)),
        v_xad_u32 => lanes.three(|a: u32, b, c: u32| (a ^ b).wrapping_add(c)),

        v_mul_lo_u16 => lanes.two(u16::wrapping_mul),
        v_mul_lo_u32 => lanes.two(u32::wrapping_mul),
        v_mul_hi_u32 => lanes.two(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        v_mul_hi_i32 => lanes.two(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as u32),
        v_mul_u32_u24 => lanes.ranged(U32, |a, b, _: u32| low_24(a) * low_24(b)),
        v_mul_i32_i24 => lanes.ranged(I32, |a, b, _: u32| signed_24(a) * signed_24(b)),
        v_mul_hi_u32_u24 => lanes.two(|a, b| ((low_24(a) * low_24(b)) >> 32) as u32),
        v_mul_hi_i32_i24 => lanes.two(|a, b| ((signed_24(a) * signed_24(b)) >> 32) as u32),
        v_mad_u32_u24 => lanes.ranged(U32, |a, b, c: u32| multiply_add(low_24(a), low_24(b), c)),
        v_mad_i32_i24 => lanes.ranged(I32, |a, b, c: i32| multiply_add(signed_24(a), signed_24(b), c)),
        v_mad_u16 | v_mad_legacy_u16 => lanes.ranged(U16, multiply_add::<u16, u16>),
        v_mad_i16 | v_mad_legacy_i16 => lanes.ranged(I16, multiply_add::<i16, i16>),
        v_mad_u32_u16 => lanes.ranged(U32, multiply_add::<u16, u32>),
        v_mad_i32_i16 => lanes.ranged(I32, multiply_add::<i16, i32>),
        v_mad_u64_u32 => lanes.flagged(|a: u32, b: u32, c: u64, _| {
            let (sum, carry) = (u64::from(a) * u64::from(b)).overflowing_add(c);
            (if carry && clamps { u64::MAX } else { sum }, carry)
        }),
        v_mad_i64_i32 => lanes.flagged(|a: i32, b: i32, c: i64, _| {
            let exact = i128::from(a) * i128::from(b) + i128::from(c);
            ((if clamps { exact.clamp(i64::MIN.into(), i64::MAX.into()) } else { exact }) as i64, exact < 0)
        }),

        v_min_u32 => lanes.two(u32::min),
        v_max_u32 => lanes.two(u32::max),
        v_min_i32 => lanes.two(i32::min),
        v_max_i32 => lanes.two(i32::max),
        v_min_u16 => lanes.two(u16::min),
        v_max_u16 => lanes.two(u16::max),
        v_min_i16 => lanes.two(i16::min),
        v_max_i16 => lanes.two(i16::max),
        v_min3_u32 => lanes.three(|a: u32, b, c| a.min(b).min(c)),
        v_max3_u32 => lanes.three(|a: u32, b, c| a.max(b).max(c)),
        v_min3_i32 => lanes.three(|a: i32, b, c| a.min(b).min(c)),
        v_max3_i32 => lanes.three(|a: i32, b, c| a.max(b).max(c)),
        v_min3_u16 => lanes.three(|a: u16, b, c| a.min(b).min(c)),
        v_max3_u16 => lanes.three(|a: u16, b, c| a.max(b).max(c)),
        v_min3_i16 => lanes.three(|a: i16, b, c| a.min(b).min(c)),
        v_max3_i16 => lanes.three(|a: i16, b, c| a.max(b).max(c)),
        v_med3_u32 => lanes.three(median::<u32>),
        v_med3_i32 => lanes.three(median::<i32>),
        v_med3_u16 => lanes.three(median::<u16>),
        v_med3_i16 => lanes.three(median::<i16>),

        v_sad_u8 => lanes.ranged(U32, |a, b, c: u32| differences(a, b, 8, |_| false) + i64::from(c)),
        v_sad_hi_u8 => {
            lanes.ranged(U32, |a, b, c: u32| (differences(a, b, 8, |_| false) << 16) + i64::from(c))
        }
        v_msad_u8 => lanes.ranged(U32, |a, b, c: u32| differences(a, b, 8, |b| b == 0) + i64::from(c)),
        v_sad_u16 => lanes.ranged(U32, |a, b, c: u32| differences(a, b, 16, |_| false) + i64::from(c)),
        v_sad_u32 => lanes.ranged(U32, |a, b, c: u32| differences(a, b, 32, |_| false) + i64::from(c)),
        v_lerp_u8 => lanes.three(|a: u32, b, c: u32| {
            (0..32)
                .step_by(8)
                .map(|at| ((a >> at & 0xff) + (b >> at & 0xff) + (c >> at & 1)) >> 1 << at)
                .sum::<u32>()
        }),
        v_cvt_pk_u16_u32 => lanes.two(|a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16),
        v_cvt_pk_i16_i32 => {
            let narrow = |value: i32| u32::from(value.clamp(I16[0].into(), I16[1].into()) as u16);
            lanes.two(|a, b| narrow(a) | narrow(b) << 16);
        }
        v_sat_pk_u8_i16 => {
            lanes.one(|a: i32| (a as i16).clamp(0, 0xff) | ((a >> 16) as i16).clamp(0, 0xff) << 8)
        }

        v_cmp_u16 | v_cmpx_u16 => lanes.compare(|a: u16| a),
        v_cmp_i16 | v_cmpx_i16 => lanes.compare(|a: i16| a),
        v_cmp_u32 | v_cmpx_u32 => lanes.compare(|a: u32| a),
        v_cmp_i32 | v_cmpx_i32 => lanes.compare(|a: i32| a),
        v_cmp_u64 | v_cmpx_u64 => lanes.compare(|a: u64| a),
        v_cmp_i64 | v_cmpx_i64 => lanes.compare(|a: i64| a),
        _ => return false,
    }
    true
}
