//! A wave's lanes in chunks of eight, which is what fits a vector of the host. Idle chunks cost nothing.

use treepie_gcn_isa::WAVE;

use crate::gcn::{Row, lanes};

pub const CHUNK: usize = 8;
pub type Chunk = [u32; CHUNK];

/// The chunks that have an active lane, as a set of bits.
#[derive(Clone, Copy)]
pub struct Chunks(u8);

impl Chunks {
    #[inline(always)]
    pub fn of(exec: u64) -> Self {
        const LOW_BITS: u64 = u64::from_le_bytes([0x7f; WAVE / CHUNK]);
        /// Multiplying by this moves the top bit of each byte into the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        let busy = (((exec & LOW_BITS) + LOW_BITS) | exec) & !LOW_BITS;
        Self((busy.wrapping_mul(GATHER) >> 56) as u8)
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        lanes(self.0.into()).map(|index| index % (WAVE / CHUNK))
    }

    /// A bit for each word of these chunks that is all ones, where the others are zero.
    #[inline(always)]
    pub fn gather(self, row: &Row) -> u64 {
        let bits = |index| (0..CHUNK).fold(0, |bits, lane| bits | chunk(row, index)[lane] & 1 << lane);
        self.iter().fold(0, |mask, index| mask | u64::from(bits(index)) << (CHUNK * index))
    }

    /// Replaces each word of these chunks by `change` of it.
    #[inline(always)]
    pub fn update(self, row: &mut Row, change: impl Fn(u32) -> u32) {
        for index in self.iter() {
            for word in chunk_mut(row, index) {
                *word = change(*word);
            }
        }
    }
}

#[inline(always)]
pub fn chunk(row: &Row, index: usize) -> &Chunk {
    &row.as_chunks().0[index]
}

#[inline(always)]
pub fn chunk_mut(row: &mut Row, index: usize) -> &mut Chunk {
    &mut row.as_chunks_mut().0[index]
}

/// For each bit, a word of all ones or all zeros. A table spares the host from treating each lane its own way.
#[inline(always)]
pub fn spread(bits: u8) -> &'static Chunk {
    static WORDS: [Chunk; 1 << CHUNK] = {
        let (mut table, mut index) = ([[0; CHUNK]; 1 << CHUNK], 0);
        while index < CHUNK << CHUNK {
            table[index / CHUNK][index % CHUNK] =
                ((index / CHUNK) as u32 >> (index % CHUNK) & 1).wrapping_neg();
            index += 1;
        }
        table
    };
    &WORDS[usize::from(bits)]
}

#[inline(always)]
pub fn blend(old: &mut Chunk, new: &Chunk, lanes: u8) {
    let (before, new, written) = (*old, *new, spread(lanes));
    for lane in 0..CHUNK {
        old[lane] = new[lane] & written[lane] | before[lane] & !written[lane];
    }
}

/// Writes the lanes of `exec`.
#[inline(always)]
pub fn write(row: &mut Row, values: &Row, exec: u64) {
    if exec == u64::MAX {
        *row = *values;
    } else {
        for index in Chunks::of(exec).iter() {
            blend(chunk_mut(row, index), chunk(values, index), (exec >> (CHUNK * index)) as u8);
        }
    }
}
