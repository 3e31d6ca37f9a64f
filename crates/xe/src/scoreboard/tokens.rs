//! Messages in flight.

use std::ops::Range;

use treepie_xe_isa::GRF_BYTES;

use super::footprint::{Footprint, Span, TRACKED_GRFS};

/// The tokens whose holders may still read each register, and may still write it.
#[derive(Clone, Default)]
pub struct Pending {
    readers: Holders,
    writers: Holders,
}

#[derive(Clone)]
struct Holders {
    of_grf: [u32; TRACKED_GRFS as usize],
    /// The tokens that any register has.
    any: u32,
    /// For each of those, the first register that has it and the end of the last, so that releasing it is quick.
    extents: [[u16; 2]; u32::BITS as usize],
}

const NO_EXTENT: [u16; 2] = [u16::MAX, 0];

impl Default for Holders {
    fn default() -> Self {
        Self { of_grf: [0; _], any: 0, extents: [NO_EXTENT; _] }
    }
}

fn grfs(bytes: &Span) -> [u16; 2] {
    [bytes.start / GRF_BYTES as u16, bytes.end.div_ceil(GRF_BYTES as u16)]
}

fn range([start, end]: [u16; 2]) -> Range<usize> {
    start.into()..end.into()
}

fn hull(a: [u16; 2], b: [u16; 2]) -> [u16; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

impl Holders {
    #[inline]
    fn of(&self, spans: &[Span]) -> u32 {
        if self.any == 0 {
            return 0;
        }
        let of_span = |grfs: Range<usize>| match grfs.len() {
            // Most spans are one or two registers.
            1 | 2 => self.of_grf[grfs.start] | self.of_grf[grfs.end - 1],
            _ => self.of_grf[grfs].iter().fold(0, |all, tokens| all | tokens),
        };
        spans.iter().fold(0, |all, span| all | of_span(range(grfs(span))))
    }

    fn hold(&mut self, spans: &[Span], token: u8) {
        for grfs in spans.iter().map(grfs) {
            self.of_grf[range(grfs)].iter_mut().for_each(|tokens| *tokens |= 1 << token);
            self.extents[usize::from(token)] = hull(self.extents[usize::from(token)], grfs);
            self.any |= 1 << token;
        }
    }

    #[inline]
    fn release(&mut self, tokens: u32) {
        while self.any & tokens != 0 {
            let token = (self.any & tokens).trailing_zeros();
            let extent = std::mem::replace(&mut self.extents[token as usize], NO_EXTENT);
            self.of_grf[range(extent)].iter_mut().for_each(|tokens| *tokens &= !(1 << token));
            self.any &= !(1 << token);
        }
    }

    fn merge(&mut self, other: &Self) -> bool {
        let mut new = 0;
        if other.any != 0 {
            for (own, other) in self.of_grf.iter_mut().zip(&other.of_grf) {
                new |= other & !*own;
                *own |= other;
            }
            self.extents.iter_mut().zip(&other.extents).for_each(|(own, &other)| *own = hull(*own, other));
            self.any |= other.any;
        }
        new != 0
    }
}

impl Pending {
    /// The tokens whose holders may still write what an instruction touches.
    pub fn writers_of(&self, footprint: &Footprint) -> u32 {
        self.writers.of(footprint.all())
    }

    /// Adds what another path has pending, and says whether any of it is new.
    pub fn merge(&mut self, other: &Self) -> bool {
        self.readers.merge(&other.readers) | self.writers.merge(&other.writers)
    }

    /// Steps over an instruction that takes `own_token`, if any. It must wait for the holders of the first mask of
    /// tokens to have read their sources, and for those of the second to have finished.
    pub fn wait(&mut self, footprint: &Footprint, own_token: Option<u8>) -> (u32, u32) {
        // Taking a token waits for its last holder.
        let own = own_token.map_or(0, |id| 1 << id);
        let finished = own | self.writers_of(footprint);
        let have_read = finished | self.readers.of(footprint.writes());
        self.writers.release(finished);
        self.readers.release(have_read);
        if let Some(token) = own_token {
            self.readers.hold(footprint.reads(), token);
            self.writers.hold(footprint.writes(), token);
        }
        (have_read & !finished, finished & !own)
    }
}
