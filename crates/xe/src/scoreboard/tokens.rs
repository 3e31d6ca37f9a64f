//! Messages in flight.

use std::ops::Range;

use treepie_xe_isa::GRF_BYTES;

use super::footprint::{Footprint, Span, TRACKED_GRFS};

/// For each register, the tokens whose holders may still read it, and may still write it.
#[derive(Clone)]
pub struct Pending {
    readers: [u32; TRACKED_GRFS as usize],
    writers: [u32; TRACKED_GRFS as usize],
}

impl Default for Pending {
    fn default() -> Self {
        Self { readers: [0; TRACKED_GRFS as usize], writers: [0; TRACKED_GRFS as usize] }
    }
}

fn grfs(bytes: &Span) -> Range<usize> {
    usize::from(bytes.start / GRF_BYTES as u16)..usize::from(bytes.end.div_ceil(GRF_BYTES as u16))
}

#[inline]
fn holders(table: &[u32], spans: &[Span]) -> u32 {
    let mut all = 0;
    for span in spans {
        let grfs = grfs(span);
        // Most spans are one or two registers.
        all |= match grfs.len() {
            1 | 2 => table[grfs.start] | table[grfs.end - 1],
            _ => table[grfs].iter().fold(0, |all, tokens| all | tokens),
        };
    }
    all
}

impl Pending {
    /// The tokens whose holders may still write what an instruction touches.
    pub fn writers_of(&self, footprint: &Footprint) -> u32 {
        holders(&self.writers, footprint.all())
    }

    /// Adds what another path has pending, and says whether any of it is new.
    pub fn merge(&mut self, other: &Self) -> bool {
        let mut new = 0;
        for (own, other) in [(&mut self.readers, &other.readers), (&mut self.writers, &other.writers)] {
            for (own, other) in own.iter_mut().zip(other) {
                new |= other & !*own;
                *own |= other;
            }
        }
        new != 0
    }

    /// Steps over an instruction that takes `own_token`, if any. It must wait for the holders of the first mask of
    /// tokens to have read their sources, and for those of the second to have finished.
    pub fn wait(&mut self, footprint: &Footprint, own_token: Option<u8>) -> (u32, u32) {
        // Taking a token waits for its last holder.
        let own = own_token.map_or(0, |id| 1 << id);
        let finished = own | self.writers_of(footprint);
        let have_read = finished | holders(&self.readers, footprint.writes());
        if finished != 0 {
            self.writers.iter_mut().for_each(|tokens| *tokens &= !finished);
        }
        if have_read != 0 {
            self.readers.iter_mut().for_each(|tokens| *tokens &= !have_read);
        }
        if own != 0 {
            footprint.reads().iter().flat_map(grfs).for_each(|grf| self.readers[grf] |= own);
            footprint.writes().iter().flat_map(grfs).for_each(|grf| self.writers[grf] |= own);
        }
        (have_read & !finished, finished & !own)
    }
}
