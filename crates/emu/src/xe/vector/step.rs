//! A step: one operation on up to 16 lanes, in a form that the host's compiler turns into vector code.
//!
//! Each routine is compiled for any host and again for the wider vectors that some have. Loading an
//! operand takes no branch, whether it is a vector, a scalar or a constant.
#![allow(unsafe_code)]

use crate::host::Host;
use crate::xe::registers::{Registers, ZEROS};

/// The lanes of a step that is not scalar.
pub const WIDTH: usize = 16;

/// The elements at `vector`, each exclusive-ored with the element at `scalar` and with `bits`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    pub vector: u16,
    pub scalar: u16,
    pub bits: u64,
}

impl Operand {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(bits: u64) -> Self {
        Self { vector: ZEROS as u16, scalar: ZEROS as u16, bits }
    }

    pub fn vector(at: usize) -> Self {
        Self { vector: at as u16, ..Self::ZERO }
    }

    pub fn scalar(at: usize) -> Self {
        Self { scalar: at as u16, ..Self::ZERO }
    }

    pub fn is_uniform(self) -> bool {
        usize::from(self.vector) == ZEROS
    }

    pub fn flipped(self, bits: u64) -> Self {
        Self { bits: self.bits ^ bits, ..self }
    }
}

/// Which lanes a step writes: those of `lanes` that are active or `forced`, and whose flag differs from `invert`.
#[derive(Clone, Copy)]
pub struct Gate {
    pub lanes: u16,
    pub forced: u16,
    pub invert: u16,
    /// The offset of the first lane's flag.
    pub flag: u16,
    pub first_lane: u8,
}

impl Gate {
    pub const OPEN: Self = Self { lanes: !0, forced: !0, invert: !0, flag: ZEROS as u16, first_lane: 0 };

    #[inline(always)]
    fn lanes(self, registers: &Registers) -> u16 {
        let flags = u16::read(registers.window(self.flag), 0, self.invert.into());
        ((registers.active() >> self.first_lane) as u16 | self.forced) & flags & self.lanes
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    /// Only ever one that this host can run.
    routine: Code,
    pub sources: [Operand; 3],
    pub dst: u16,
    pub gate: Gate,
}

type Code = unsafe fn(&mut Registers, &Step);

/// One operation, compiled for one lane and for [`WIDTH`] lanes on each kind of host.
#[derive(Clone, Copy)]
pub struct Routine {
    pub scalar: fn(&mut Registers, &Step),
    pub portable: fn(&mut Registers, &Step),
    #[cfg(target_arch = "x86_64")]
    pub avx2: Code,
}

impl Step {
    pub fn new(
        routine: Routine,
        scalar: bool,
        host: Host,
        sources: [Operand; 3],
        dst: usize,
        gate: Gate,
    ) -> Self {
        let routine = match (scalar, host.has_avx2()) {
            (true, _) => routine.scalar,
            #[cfg(target_arch = "x86_64")]
            (false, true) => routine.avx2,
            (false, _) => routine.portable,
        };
        Self { routine, sources, dst: dst as u16, gate }
    }
}

#[inline]
pub fn run(steps: &[Step], registers: &mut Registers) {
    for step in steps {
        // SAFETY: a routine is only unsafe for the instructions it needs, and `Host::detect` found those.
        unsafe { (step.routine)(registers, step) }
    }
}

/// The type of an element.
pub trait Lane: Copy {
    fn from_raw(bits: u64) -> Self;

    fn raw(self) -> u64;

    /// The `index`-th element of `bytes`, exclusive-ored with `bits`.
    fn read(bytes: &[u8], index: usize, bits: u64) -> Self;

    fn write(self, bytes: &mut [u8], index: usize);
}

macro_rules! lanes {
    ($($lane:ty: $raw:ty),*) => {$(
        impl Lane for $lane {
            #[inline]
            fn from_raw(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $raw).to_ne_bytes())
            }

            #[inline]
            fn raw(self) -> u64 {
                <$raw>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline]
            fn read(bytes: &[u8], index: usize, bits: u64) -> Self {
                Self::from_ne_bytes((<$raw>::from_le_bytes(bytes.as_chunks().0[index]) ^ bits as $raw).to_ne_bytes())
            }

            #[inline]
            fn write(self, bytes: &mut [u8], index: usize) {
                bytes.as_chunks_mut().0[index] = self.to_le_bytes();
            }
        }
    )*};
}

lanes!(u8: u8, u16: u16, u32: u32, u64: u64, i32: u32, i64: u64, f32: u32, f64: u64);

#[inline(always)]
pub fn load<T: Lane, const N: usize>(registers: &Registers, operand: &Operand) -> [T; N] {
    let uniform = T::read(registers.window(operand.scalar), 0, operand.bits);
    let mut elements = [uniform; N];
    if N > 1 {
        let bytes = registers.window(operand.vector);
        for (lane, element) in elements.iter_mut().enumerate() {
            *element = T::read(bytes, lane, uniform.raw());
        }
    }
    elements
}

/// For each bit, a byte of all ones or all zeros. A table spares the host from treating each lane its own way.
#[inline(always)]
pub fn spread(bits: u16) -> [i8; WIDTH] {
    static BYTES: [[i8; 8]; 256] = {
        let (mut table, mut index) = ([[0; 8]; 256], 0);
        while index < 256 * 8 {
            table[index / 8][index % 8] = -(((index / 8) >> (index % 8) & 1) as i8);
            index += 1;
        }
        table
    };
    let mut bytes = [0; WIDTH];
    bytes[..8].copy_from_slice(&BYTES[usize::from(bits as u8)]);
    bytes[8..].copy_from_slice(&BYTES[usize::from(bits >> 8)]);
    bytes
}

#[inline(always)]
pub fn store<T: Lane, const N: usize>(registers: &mut Registers, step: &Step, elements: [T; N]) {
    let lanes = step.gate.lanes(registers);
    let bytes = registers.window_mut(step.dst);
    if lanes == u16::MAX || N == 1 && lanes != 0 {
        for (lane, element) in elements.iter().enumerate() {
            element.write(bytes, lane);
        }
    } else if N > 1 {
        let written = spread(lanes);
        for (lane, element) in elements.iter().enumerate() {
            // Masking, not choosing, keeps the host's compiler from branching on each lane.
            let kept = !i64::from(written[lane]).cast_unsigned();
            T::from_raw(T::read(bytes, lane, 0).raw() & kept | element.raw() & !kept).write(bytes, lane);
        }
    }
}

#[inline(always)]
pub fn store_flags<const N: usize>(registers: &mut Registers, step: &Step, truths: [bool; N]) {
    /// Multiplying by this moves the lowest bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bytes = [0; WIDTH];
    bytes.iter_mut().zip(truths).for_each(|(byte, truth)| *byte = truth.into());
    // Unless the bytes stay an array, the host's compiler takes the comparisons apart lane by lane.
    let bytes = if N == 1 { bytes } else { std::hint::black_box(bytes) };
    let eight = |half: usize| (u64::read(&bytes, half, 0).wrapping_mul(GATHER) >> 56) as u16;
    let bits = eight(0) | eight(1) << 8;
    let (lanes, bytes) = (step.gate.lanes(registers), registers.window_mut(step.dst));
    (u16::read(bytes, 0, 0) & !lanes | bits & lanes).write(bytes, 0);
}

/// Compiles a body, in which `N` is the number of lanes, into a [`Routine`].
macro_rules! routine {
    (|$registers:ident, $step:ident| $body:block) => {{
        use $crate::xe::{registers::Registers, vector::step};
        fn portable<const N: usize>($registers: &mut Registers, $step: &step::Step) $body
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma")]
        fn avx2<const N: usize>($registers: &mut Registers, $step: &step::Step) $body
        step::Routine {
            scalar: portable::<1>,
            portable: portable::<{ step::WIDTH }>,
            #[cfg(target_arch = "x86_64")]
            avx2: avx2::<{ step::WIDTH }>,
        }
    }};
}

/// A routine that evaluates an expression of its sources in each lane, and hands the results to `$store`.
macro_rules! per_lane {
    ($store:ident, $lane:ident, $step:ident, |$($source:ident: $ty:ty),*| $result:expr) => {
        routine!(|registers, $step| {
            let [$($source,)* ..] = &$step.sources;
            $(let $source = step::load::<$ty, N>(registers, $source);)*
            let mut results = [Default::default(); N];
            for ($lane, result) in results.iter_mut().enumerate() {
                $(let $source = $source[$lane];)*
                *result = $result;
            }
            step::$store(registers, $step, results);
        })
    };
}

/// A routine whose results are elements.
macro_rules! map {
    ($($function:tt)*) => { per_lane!(store, lane, current, $($function)*) };
}

/// A routine whose results are flags.
macro_rules! flags {
    ($($function:tt)*) => { per_lane!(store_flags, lane, current, $($function)*) };
}

/// Picks by `$size` from one expression compiled for elements of 4 bytes and of 8, with `$alias` for their type.
macro_rules! by_size {
    ($size:expr, $alias:ident: $narrow:ty | $wide:ty, $routine:expr) => {
        if $size == 8 {
            type $alias = $wide;
            $routine
        } else {
            type $alias = $narrow;
            $routine
        }
    };
}

/// The routine and sources that compare `$a` with `$b`, if there is one for the condition.
macro_rules! comparison {
    ($condition:expr, $size:expr, $narrow:ty | $wide:ty, $a:ident, $b:ident) => {{
        let routine = match $condition {
            Condition::Eq => by_size!($size, T: $narrow | $wide, flags!(|a: T, b: T| a == b)),
            Condition::Ne => by_size!($size, T: $narrow | $wide, flags!(|a: T, b: T| a != b)),
            Condition::Lt | Condition::Gt => by_size!($size, T: $narrow | $wide, flags!(|a: T, b: T| a < b)),
            Condition::Le | Condition::Ge => by_size!($size, T: $narrow | $wide, flags!(|a: T, b: T| a <= b)),
            Condition::Overflow | Condition::Unordered => return None,
        };
        Some((routine, if matches!($condition, Condition::Gt | Condition::Ge) { [$b, $a] } else { [$a, $b] }))
    }};
}
