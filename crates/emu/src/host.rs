//! Runs a piece of code in the widest vector instructions that the host has.
#![allow(unsafe_code)]

/// The vector instructions that may be used. Only [`Host::detect`] can allow more than every host has.
#[derive(Clone, Copy)]
pub struct Host {
    avx2: bool,
}

impl Host {
    pub const PORTABLE: Self = Self { avx2: false };

    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
        {
            return Self { avx2: true };
        }
        Self::PORTABLE
    }

    /// AVX2 comes with FMA and F16C here.
    pub fn has_avx2(self) -> bool {
        self.avx2
    }

    /// Calls `body`, which is compiled once for each kind of host, and should be `#[inline(always)]`.
    /// What it writes is passed apart, so that the compiler knows it to overlap nothing that is read.
    #[cfg(feature = "gcn")]
    #[inline(always)]
    pub fn run<T, R>(self, written: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
        #[inline(never)]
        fn portable<T, R>(written: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
            body(written)
        }
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() {
            #[target_feature(enable = "avx2,fma")]
            fn avx2<T, R>(written: &mut T, body: impl FnOnce(&mut T) -> R) -> R {
                body(written)
            }
            // SAFETY: `detect` has found these instructions.
            return unsafe { avx2(written, body) };
        }
        portable(written, body)
    }
}
