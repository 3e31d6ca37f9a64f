//! What each vector memory and shared-memory operation does, apart from where it does it.

use treepie_float::Format;
use treepie_gcn_isa::{Op, Type};

use super::vector::extreme;

/// The part of a register that a narrow access fills or takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    Low,
    High,
}

impl Part {
    /// Its first bit, and the bits of the register outside it.
    pub fn place(self) -> (u32, u32) {
        match self {
            Self::Whole => (0, 0),
            Self::Low => (0, !0xffff),
            Self::High => (16, 0xffff),
        }
    }
}

/// The new value in memory, from the old one, the two operands and the width in bits.
pub type Change = fn(u64, u64, u64, u32) -> u64;

#[derive(Clone, Copy)]
pub enum Transfer {
    Load {
        bytes: usize,
        signed: bool,
        part: Part,
    },
    Store {
        bytes: usize,
        part: Part,
    },
    /// Two loads or stores of `bytes` each, whose offsets count in `stride`.
    Pair {
        bytes: usize,
        stride: u32,
    },
    Atomic {
        bytes: usize,
        change: Change,
    },
    /// Lanes exchange values through the shared memory's wiring alone.
    Exchange,
    /// A command to a cache, which the emulator does not have.
    Nothing,
}

fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

fn float(bits: u32) -> Format {
    if bits == 32 { Format::F32 } else { Format::F64 }
}

/// The first operand of a flat or buffer swap is the new value; that of a shared one is the expected one.
fn change(op: Op) -> Option<Change> {
    use Op::*;
    Some(match op {
        atomic_swap | atomic_swap_x2 | ds_wrxchg_rtn_b32 | ds_wrxchg_rtn_b64 => |_, a, _, _| a,
        atomic_cmpswap | atomic_cmpswap_x2 => |old, a, b, _| if old == b { a } else { old },
        ds_cmpst_b32 | ds_cmpst_b64 | ds_cmpst_rtn_b32 | ds_cmpst_rtn_b64 => {
            |old, a, b, _| if old == a { b } else { old }
        }
        atomic_add | atomic_add_x2 | ds_add_u32 | ds_add_u64 | ds_add_rtn_u32 | ds_add_rtn_u64 => {
            |old, a, _, _| old.wrapping_add(a)
        }
        atomic_sub | atomic_sub_x2 | ds_sub_u32 | ds_sub_u64 | ds_sub_rtn_u32 | ds_sub_rtn_u64 => {
            |old, a, _, _| old.wrapping_sub(a)
        }
        ds_rsub_u32 | ds_rsub_u64 | ds_rsub_rtn_u32 | ds_rsub_rtn_u64 => |old, a, _, _| a.wrapping_sub(old),
        atomic_smin | atomic_smin_x2 | ds_min_i32 | ds_min_i64 | ds_min_rtn_i32 | ds_min_rtn_i64 => {
            |old, a, _, bits| signed(old, bits).min(signed(a, bits)) as u64
        }
        atomic_smax | atomic_smax_x2 | ds_max_i32 | ds_max_i64 | ds_max_rtn_i32 | ds_max_rtn_i64 => {
            |old, a, _, bits| signed(old, bits).max(signed(a, bits)) as u64
        }
        atomic_umin | atomic_umin_x2 | ds_min_u32 | ds_min_u64 | ds_min_rtn_u32 | ds_min_rtn_u64 => {
            |old, a, _, _| old.min(a)
        }
        atomic_umax | atomic_umax_x2 | ds_max_u32 | ds_max_u64 | ds_max_rtn_u32 | ds_max_rtn_u64 => {
            |old, a, _, _| old.max(a)
        }
        atomic_and | atomic_and_x2 | ds_and_b32 | ds_and_b64 | ds_and_rtn_b32 | ds_and_rtn_b64 => {
            |old, a, _, _| old & a
        }
        atomic_or | atomic_or_x2 | ds_or_b32 | ds_or_b64 | ds_or_rtn_b32 | ds_or_rtn_b64 => {
            |old, a, _, _| old | a
        }
        atomic_xor | atomic_xor_x2 | ds_xor_b32 | ds_xor_b64 | ds_xor_rtn_b32 | ds_xor_rtn_b64 => {
            |old, a, _, _| old ^ a
        }
        ds_mskor_b32 | ds_mskor_b64 | ds_mskor_rtn_b32 | ds_mskor_rtn_b64 => |old, a, b, _| old & !a | b,
        atomic_inc | atomic_inc_x2 | ds_inc_u32 | ds_inc_u64 | ds_inc_rtn_u32 | ds_inc_rtn_u64 => {
            |old, a, _, _| if old >= a { 0 } else { old + 1 }
        }
        atomic_dec | atomic_dec_x2 | ds_dec_u32 | ds_dec_u64 | ds_dec_rtn_u32 | ds_dec_rtn_u64 => {
            |old, a, _, _| if old == 0 || old > a { a } else { old - 1 }
        }
        ds_min_f32 | ds_min_f64 | ds_min_rtn_f32 | ds_min_rtn_f64 => {
            |old, a, _, bits| extreme(float(bits), old, a, false, false)
        }
        ds_max_f32 | ds_max_f64 | ds_max_rtn_f32 | ds_max_rtn_f64 => {
            |old, a, _, bits| extreme(float(bits), old, a, true, false)
        }
        ds_add_f32 | ds_add_rtn_f32 => {
            |old, a, _, _| (f32::from_bits(old as u32) + f32::from_bits(a as u32)).to_bits().into()
        }
        _ => return None,
    })
}

impl Transfer {
    /// The bytes at each address, if it reaches memory.
    pub fn bytes(self) -> Option<usize> {
        match self {
            Self::Load { bytes, .. }
            | Self::Store { bytes, .. }
            | Self::Pair { bytes, .. }
            | Self::Atomic { bytes, .. } => Some(bytes),
            Self::Exchange | Self::Nothing => None,
        }
    }

    /// What is added to a lane's address: one offset, or two for a pair.
    #[inline(always)]
    pub fn offsets(self, immediate: i32) -> impl Iterator<Item = i32> {
        let (offsets, count) = match self {
            Self::Pair { stride, .. } => {
                ([immediate & 0xff, immediate >> 8].map(|offset| offset * stride as i32), 2)
            }
            _ => ([immediate; 2], 1),
        };
        offsets.into_iter().take(count)
    }

    pub fn of(op: Op) -> Self {
        use Op::*;
        use Part::*;
        let info = op.info();
        let size = |ty: Option<&Type>| 4 * ty.map_or(0, |ty| ty.registers()) as usize;
        let (loaded, stored) = (size(info.results.first()), size(info.sources.get(1)));
        let load = |bytes, signed, part| Self::Load { bytes, signed, part };
        let store = |bytes, part| Self::Store { bytes, part };
        let pair = |rows: u32| {
            let bytes = stored.max(loaded / 2);
            Self::Pair { bytes, stride: rows * bytes as u32 }
        };
        match (op, change(op)) {
            (_, Some(change)) => Self::Atomic { bytes: if loaded == 0 { stored } else { loaded }, change },
            (load_ubyte | ds_read_u8, _) => load(1, false, Whole),
            (load_sbyte | ds_read_i8, _) => load(1, true, Whole),
            (load_ushort | ds_read_u16, _) => load(2, false, Whole),
            (load_sshort | ds_read_i16, _) => load(2, true, Whole),
            (load_ubyte_d16 | ds_read_u8_d16, _) => load(1, false, Low),
            (load_sbyte_d16 | ds_read_i8_d16, _) => load(1, true, Low),
            (load_short_d16 | ds_read_u16_d16, _) => load(2, false, Low),
            (load_ubyte_d16_hi | ds_read_u8_d16_hi, _) => load(1, false, High),
            (load_sbyte_d16_hi | ds_read_i8_d16_hi, _) => load(1, true, High),
            (load_short_d16_hi | ds_read_u16_d16_hi, _) => load(2, false, High),
            (store_byte | ds_write_b8, _) => store(1, Whole),
            (store_short | ds_write_b16, _) => store(2, Whole),
            (store_byte_d16_hi | ds_write_b8_d16_hi, _) => store(1, High),
            (store_short_d16_hi | ds_write_b16_d16_hi, _) => store(2, High),
            (ds_read2_b32 | ds_read2_b64 | ds_write2_b32 | ds_write2_b64, _) => pair(1),
            (ds_read2st64_b32 | ds_read2st64_b64 | ds_write2st64_b32 | ds_write2st64_b64, _) => pair(64),
            (ds_swizzle_b32 | ds_permute_b32 | ds_bpermute_b32, _) => Self::Exchange,
            _ if loaded > 0 => load(loaded, false, Whole),
            _ if stored > 0 => store(stored, Whole),
            _ => Self::Nothing,
        }
    }
}
