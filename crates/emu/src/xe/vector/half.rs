//! The routines that convert between `hf` and `f`. Hosts with AVX2 have instructions for that.
#![allow(unsafe_code)]

use super::step::Routine;
use crate::rounding::{narrow_to_half, widen_half};

pub fn widening() -> Routine {
    Routine {
        #[cfg(target_arch = "x86_64")]
        avx2: f16c::widen,
        ..map!(|a: u16| widen_half(a))
    }
}

pub fn narrowing() -> Routine {
    Routine {
        #[cfg(target_arch = "x86_64")]
        avx2: f16c::narrow,
        ..map!(|a: f32| narrow_to_half(a))
    }
}

#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::{__m128i, __m256, _MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};
    use std::mem::transmute;

    use crate::xe::registers::Registers;
    use crate::xe::vector::step::{Step, WIDTH, load, store};

    #[target_feature(enable = "avx2,f16c")]
    pub fn widen(registers: &mut Registers, step: &Step) {
        let halves = load(registers, &step.sources[0]);
        // SAFETY: any bits are valid both as numbers and as vectors of them.
        let [low, high] = unsafe { transmute::<[u16; WIDTH], [__m128i; 2]>(halves) };
        let floats = [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)];
        // SAFETY: as above.
        store(registers, step, unsafe { transmute::<[__m256; 2], [f32; WIDTH]>(floats) });
    }

    #[target_feature(enable = "avx2,f16c")]
    pub fn narrow(registers: &mut Registers, step: &Step) {
        // SAFETY: as in `widen`.
        let floats = unsafe { transmute::<[f32; WIDTH], [__m256; 2]>(load(registers, &step.sources[0])) };
        let halves = floats.map(|floats| _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats));
        // SAFETY: as in `widen`.
        store(registers, step, unsafe { transmute::<[__m128i; 2], [u16; WIDTH]>(halves) });
    }
}
