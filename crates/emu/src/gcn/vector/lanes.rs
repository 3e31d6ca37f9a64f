//! Applies a function of typed values to every lane, in loops that the host can vectorise.

use treepie_float::Format;
use treepie_gcn_isa::{Condition, Field, Instruction};

use super::chunks::{CHUNK, Chunks, chunk, chunk_mut, spread};
use crate::gcn::Row;
use crate::gcn::wave::Mode;
use crate::host::Host;
use crate::rounding::widen_half;

/// The low and high words of an operand.
pub type Wide = [Row; 2];

pub struct Results {
    pub rows: Wide,
    /// All ones in the lanes whose flag is set.
    pub flags: Row,
}

impl Results {
    pub const ZERO: Self = Self { rows: [Row::ZERO; 2], flags: Row::ZERO };
}

pub struct Lanes<'a> {
    pub instruction: &'a Instruction,
    pub sources: [[&'a Row; 2]; 3],
    /// The lane mask among the sources.
    pub mask: u64,
    /// The lanes whose results matter, and their chunks.
    pub exec: u64,
    pub chunks: Chunks,
    pub host: Host,
    pub mode: Mode,
    pub disturb: Option<u64>,
    pub results: &'a mut Results,
}

/// A value as a lane holds it. One of 16 bits ignores the rest of its register, and clears it.
pub trait Value: Copy {
    const WIDE: bool;
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $unsigned:ty, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const WIDE: bool = size_of::<$type>() == 8;

            #[inline]
            fn from_bits(bits: u64) -> Self {
                $from(bits as $unsigned)
            }

            #[inline]
            fn bits(self) -> u64 {
                $to(self).into()
            }
        }
    )*};
}

#[derive(Clone, Copy)]
pub struct Half(pub u16);

values! {
    u16: u16, u16::from, u16::from;
    i16: u16, u16::cast_signed, i16::cast_unsigned;
    u32: u32, u32::from, u32::from;
    i32: u32, u32::cast_signed, i32::cast_unsigned;
    u64: u64, u64::from, u64::from;
    i64: u64, u64::cast_signed, i64::cast_unsigned;
    f32: u32, f32::from_bits, f32::to_bits;
    f64: u64, f64::from_bits, f64::to_bits;
    Half: u16, Half, |half: Half| half.0;
}

pub trait Float: Value {
    const FORMAT: Format;

    /// The value, exactly.
    fn get(self) -> f64 {
        Self::FORMAT.to_f64(self.bits())
    }

    /// The nearest.
    fn of(value: f64) -> Self {
        Self::from_bits(Self::FORMAT.from_f64(value))
    }
}

impl Float for Half {
    const FORMAT: Format = Format::F16;

    #[inline(always)]
    fn get(self) -> f64 {
        widen_half(self.0).into()
    }
}

impl Float for f32 {
    const FORMAT: Format = Format::F32;

    fn get(self) -> f64 {
        self.into()
    }

    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const FORMAT: Format = Format::F64;

    fn get(self) -> f64 {
        self
    }

    fn of(value: f64) -> Self {
        value
    }
}

#[inline(always)]
fn read<T: Value>([low, high]: [&Row; 2], index: usize, lane: usize) -> T {
    let high = if T::WIDE { chunk(high, index)[lane] } else { 0 };
    T::from_bits(u64::from(chunk(low, index)[lane]) | u64::from(high) << 32)
}

impl Lanes<'_> {
    pub fn clamps(&self) -> bool {
        self.instruction.is_set(Field::Clamp)
    }

    /// The function also gets the lane's number and its bit of the source mask, and also gives a flag.
    #[inline(always)]
    fn apply<const FLAGS: bool, A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        function: impl Fn(A, B, C, usize, bool) -> (R, bool),
    ) {
        let (sources, mask, chunks) = (&self.sources, self.mask, self.chunks);
        self.host.run(
            self.results,
            #[inline(always)]
            move |results| {
                let [a, b, c] = *sources;
                for index in chunks.iter() {
                    let given = spread((mask >> (CHUNK * index)) as u8);
                    for (lane, &given) in given.iter().enumerate() {
                        let (a, b, c) = (read(a, index, lane), read(b, index, lane), read(c, index, lane));
                        let (result, flag) = function(a, b, c, CHUNK * index + lane, given != 0);
                        chunk_mut(&mut results.rows[0], index)[lane] = result.bits() as u32;
                        if R::WIDE {
                            chunk_mut(&mut results.rows[1], index)[lane] = (result.bits() >> 32) as u32;
                        }
                        if FLAGS {
                            chunk_mut(&mut results.flags, index)[lane] = u32::from(flag).wrapping_neg();
                        }
                    }
                }
            },
        );
    }

    /// The function also gets the lane's number.
    #[inline(always)]
    pub fn each<A: Value, B: Value, C: Value, R: Value>(&mut self, function: impl Fn(A, B, C, usize) -> R) {
        self.apply::<false, _, _, _, _>(
            #[inline(always)]
            move |a, b, c, lane, _| (function(a, b, c, lane), false),
        );
    }

    #[inline(always)]
    pub fn one<A: Value, R: Value>(&mut self, function: impl Fn(A) -> R) {
        self.each(
            #[inline(always)]
            move |a, _: u32, _: u32, _| function(a),
        );
    }

    #[inline(always)]
    pub fn two<A: Value, B: Value, R: Value>(&mut self, function: impl Fn(A, B) -> R) {
        self.each(
            #[inline(always)]
            move |a, b, _: u32, _| function(a, b),
        );
    }

    #[inline(always)]
    pub fn three<A: Value, C: Value, R: Value>(&mut self, function: impl Fn(A, A, C) -> R) {
        self.each(
            #[inline(always)]
            move |a, b, c, _| function(a, b, c),
        );
    }

    /// The function gets the lane's bit of the source mask, and gives its bit of the result mask.
    #[inline(always)]
    pub fn flagged<A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        function: impl Fn(A, B, C, bool) -> (R, bool),
    ) {
        self.apply::<true, _, _, _, _>(
            #[inline(always)]
            move |a, b, c, _, given| function(a, b, c, given),
        );
    }

    #[inline]
    pub fn compare<A: Value, K: PartialOrd>(&mut self, key: impl Fn(A) -> K) {
        let condition = Condition::from_bits_truncate(self.instruction.get(Field::Condition));
        let [less, equal, greater, unordered] =
            [Condition::LESS, Condition::EQUAL, Condition::GREATER, Condition::UNORDERED]
                .map(|outcome| condition.contains(outcome));
        self.flagged(move |a: A, b: A, _: u32, _| {
            let (a, b) = (key(a), key(b));
            let (below, same, above) = (a < b, a == b, a > b);
            (0u32, below & less | same & equal | above & greater | !(below | same | above) & unordered)
        });
    }
}
