//! The layout of a kernel's buffer, what it starts with, and how two results are compared.

use fastrand::Rng;

/// The bytes of the buffer, of shared memory and of a variable that random accesses fall in.
pub const REGION_BYTES: u32 = 64;
/// A work-item's part of the buffer starts with its own region, and copies of up to three others.
const REGIONS: u32 = 4;
/// Then comes a region that nothing writes.
pub const READ_ONLY: u32 = REGIONS * REGION_BYTES;
/// Then a float for each [`Limit`].
const APPROXIMATE: u32 = READ_ONLY + REGION_BYTES;
/// Then four words, which in the first work-item's part take everyone's atomics.
pub const CONTENDED: u32 = APPROXIMATE + 16;
/// Then eight bytes that other work-items read between barriers, and the checksum of values that nothing else used.
pub const MAILBOX: u32 = CONTENDED + 16;
pub const CHECKSUM: u32 = MAILBOX + 8;
pub const ITEM_BYTES: u32 = MAILBOX + 16;
pub const ITEM_WORDS: u32 = ITEM_BYTES / 4;

/// How far an approximate result may be from the interpreter's.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Four units in the last place of a 32-bit float.
    Single,
    /// The same of a 16-bit one.
    Half,
    /// 2^-21 and four units, since a logarithm passes through zero.
    Logarithm,
    /// 2^-10, whatever the result.
    Wave,
}

impl Limit {
    const ALL: [Self; 4] = [Self::Single, Self::Half, Self::Logarithm, Self::Wave];

    pub fn offset(self) -> u32 {
        APPROXIMATE + 4 * self as u32
    }

    fn allows(self, expected: f32, found: f32) -> bool {
        let (single, half) = (expected.abs() * 2f32.powi(-21), expected.abs() * 2f32.powi(-8));
        (expected - found).abs()
            <= match self {
                Self::Single => single,
                Self::Half => half,
                Self::Logarithm => single + 2f32.powi(-21),
                Self::Wave => 2f32.powi(-10),
            }
    }
}

/// The first word that is wrong.
pub fn first_difference(expected: &[u32], found: &[u32]) -> Option<usize> {
    (0..expected.len()).filter(|&at| expected[at] != found[at]).find(|&at| {
        let limit = Limit::ALL.into_iter().find(|limit| limit.offset() == at as u32 % ITEM_WORDS * 4);
        !limit.is_some_and(|limit| limit.allows(f32::from_bits(expected[at]), f32::from_bits(found[at])))
    })
}

/// Words of every kind, since wholly random ones are seldom small, equal or special as floats.
pub fn words(rng: &mut Rng, count: u32) -> Vec<u32> {
    const SPECIAL: [u32; 8] =
        [0, u32::MAX, 1 << 31, i32::MAX as u32, 0x7f80_0000, 0xfff0_0000, 0x8000_7c00, 0x3f80_3c00];
    let mut word = || match rng.u32(..10) {
        0 => SPECIAL[rng.usize(..SPECIAL.len())],
        1 => rng.u32(..) >> rng.u32(..32),
        2 => (rng.i32(..) >> rng.u32(..32)) as u32,
        3 => (rng.i32(-600..600) as f32 / 8.0).to_bits(),
        _ => rng.u32(..),
    };
    (0..count).map(|_| word()).collect()
}
