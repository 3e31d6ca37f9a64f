//! Applies a function of typed values to every lane, in loops that the host can vectorise.

use treepie_float::Format;
use treepie_gcn_isa::{Condition, Field, Instruction, WAVE};

use crate::gcn::Row;
use crate::gcn::wave::Mode;

/// The low and high words of an operand.
pub type Wide = [Row; 2];

pub struct Results {
    pub rows: Wide,
    pub mask: u64,
}

pub struct Lanes<'a> {
    pub instruction: &'a Instruction,
    pub sources: [[&'a Row; 2]; 3],
    /// The lane mask among the sources.
    pub mask: u64,
    /// No lane from this one on is active.
    pub count: usize,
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

#[inline]
fn read<T: Value>([low, high]: [&Row; 2], lane: usize) -> T {
    T::from_bits(u64::from(low[lane]) | if T::WIDE { u64::from(high[lane]) << 32 } else { 0 })
}

impl Lanes<'_> {
    pub fn clamps(&self) -> bool {
        self.instruction.is_set(Field::Clamp)
    }

    /// The function also gets the lane's number.
    #[inline]
    pub fn each<A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        mut function: impl FnMut(A, B, C, usize) -> R,
    ) {
        let ([a, b, c], [low, high]) = (self.sources, &mut self.results.rows);
        for lane in 0..self.count.min(WAVE) {
            let bits = function(read(a, lane), read(b, lane), read(c, lane), lane).bits();
            low[lane] = bits as u32;
            if R::WIDE {
                high[lane] = (bits >> 32) as u32;
            }
        }
    }

    #[inline]
    pub fn one<A: Value, R: Value>(&mut self, function: impl Fn(A) -> R) {
        self.each(|a, _: u32, _: u32, _| function(a));
    }

    #[inline]
    pub fn two<A: Value, B: Value, R: Value>(&mut self, function: impl Fn(A, B) -> R) {
        self.each(|a, b, _: u32, _| function(a, b));
    }

    #[inline]
    pub fn three<A: Value, C: Value, R: Value>(&mut self, function: impl Fn(A, A, C) -> R) {
        self.each(|a, b, c, _| function(a, b, c));
    }

    /// The function gets the lane's bit of the source mask, and gives its bit of the result mask.
    #[inline]
    pub fn flagged<A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        function: impl Fn(A, B, C, bool) -> (R, bool),
    ) {
        let (given, mut flags) = (self.mask, [0u8; WAVE]);
        self.each(|a, b, c, lane| {
            let (result, flag) = function(a, b, c, given >> lane & 1 != 0);
            flags[lane] = flag.into();
            result
        });
        // The product gathers the low bit of each byte in its top byte.
        let gather = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        self.results.mask = flags.as_chunks().0.iter().rev().fold(0, |mask, bytes| mask << 8 | gather(bytes));
    }

    #[inline]
    pub fn compare<A: Value, K: PartialOrd>(&mut self, key: impl Fn(A) -> K) {
        let condition = Condition::from_bits_truncate(self.instruction.get(Field::Condition));
        let [less, equal, greater, unordered] =
            [Condition::LESS, Condition::EQUAL, Condition::GREATER, Condition::UNORDERED]
                .map(|outcome| condition.contains(outcome));
        self.flagged(|a: A, b: A, _: u32, _| {
            let (a, b) = (key(a), key(b));
            let (below, same, above) = (a < b, a == b, a > b);
            (0u32, below & less | same & equal | above & greater | !(below | same | above) & unordered)
        });
    }
}
