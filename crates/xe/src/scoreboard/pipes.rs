//! Instructions in the in-order pipes.

use std::ops::Range;

use treepie_xe_isa::{Distance, GRF_BYTES, Inst, Opcode, Pipe, Type};

use super::footprint::{ADDRESS_GRF, Footprint, Span, TRACKED_GRFS};
use crate::partition::Partition;

/// Each pipe, and how many instructions after it one of its own has surely finished.
const PIPES: [(Pipe, u32); 4] = [(Pipe::Integer, 15), (Pipe::Float, 12), (Pipe::Long, 15), (Pipe::Math, 18)];

const INTEGER: usize = 0;

/// For each pipe, the number of an instruction in it. The first is 1.
type Clock = [u32; PIPES.len()];

/// The last instructions to touch a piece of the registers.
#[derive(Clone, Copy, Default)]
struct Touched {
    /// The pipe and number of the last writer, which has waited for any in another pipe.
    written: (u8, u32),
    read: Clock,
}

pub struct Pipes {
    /// A piece for each dword of the registers that hold unrelated values, and for each other register.
    pieces: Vec<Touched>,
    subdivided_bytes: u32,
    issued: Clock,
    finished: Clock,
}

fn pipe_of(inst: &Inst) -> Option<usize> {
    let pipe = match inst.dst.ty {
        _ if !inst.opcode.is_alu() => return None,
        _ if inst.opcode == Opcode::Math => Pipe::Math,
        Type::DF => Pipe::Long,
        ty if ty.is_float() => Pipe::Float,
        _ => Pipe::Integer,
    };
    PIPES.iter().position(|&(known, _)| known == pipe)
}

impl Pipes {
    pub fn new(partition: &Partition) -> Self {
        let subdivided_bytes = partition.subdivided_grfs() * GRF_BYTES;
        let pieces = vec![Touched::default(); (subdivided_bytes / 4 + TRACKED_GRFS) as usize];
        Self { pieces, subdivided_bytes, issued: Clock::default(), finished: Clock::default() }
    }

    #[inline]
    fn pieces(&self, bytes: &Span) -> Range<usize> {
        let piece = |byte: u32| match byte < self.subdivided_bytes {
            true => byte / 4,
            false => self.subdivided_bytes / 4 + (byte - self.subdivided_bytes) / GRF_BYTES,
        };
        piece(bytes.start.into()) as usize..piece(u32::from(bytes.end.max(1)) - 1) as usize + 1
    }

    /// Steps over an instruction, and gives the distance that it must wait at. With `drain`, it waits for everything.
    pub fn wait(&mut self, inst: &Inst, footprint: &Footprint, drain: bool) -> Option<Distance> {
        let own = pipe_of(inst);
        let mut needed = Clock::default();
        for bytes in footprint.reads() {
            // The hardware orders a read of a flag or of `a0` after the write.
            if u32::from(bytes.start) < ADDRESS_GRF * GRF_BYTES || inst.opcode == Opcode::Send {
                for &Touched { written: (pipe, number), .. } in &self.pieces[self.pieces(bytes)] {
                    needed[usize::from(pipe) % PIPES.len()] =
                        number.max(needed[usize::from(pipe) % PIPES.len()]);
                }
            }
        }
        // A pipe reads and writes in order, but to write a byte it first reads the rest of the word.
        let ordered_writer = own.filter(|_| inst.dst.ty.bytes() > 1);
        for bytes in footprint.writes() {
            for &Touched { written: (writer, number), read } in &self.pieces[self.pieces(bytes)] {
                for (pipe, needed) in needed.iter_mut().enumerate() {
                    let written =
                        if pipe == writer.into() && Some(pipe) != ordered_writer { number } else { 0 };
                    *needed = written.max(*needed).max(if Some(pipe) == own { 0 } else { read[pipe] });
                }
            }
        }

        let mut distance = drain.then_some(Distance { pipe: Pipe::All, count: 1 });
        for (at, (pipe, depth)) in PIPES.into_iter().enumerate() {
            let count = self.issued[at] + 1 - needed[at];
            if needed[at] > self.finished[at] && count <= depth {
                let count = count.min(Distance::MAX.into()) as u8;
                let both = |other: Distance| Distance { pipe: Pipe::All, count: count.min(other.count) };
                distance = Some(distance.map_or(Distance { pipe, count }, both));
            }
        }
        if let Some(distance) = distance {
            for at in
                (0..PIPES.len()).filter(|&at| distance.pipe == PIPES[at].0 || distance.pipe == Pipe::All)
            {
                self.finished[at] =
                    self.finished[at].max((self.issued[at] + 1).saturating_sub(distance.count.into()));
            }
        }

        // A branch reads its flag in the integer pipe. It is not counted there, which only shortens distances,
        // so it goes by the number of the instruction before it, and that one is unfinished again.
        if inst.opcode.is_branch() && inst.predicate.is_some() {
            let number = self.issued[INTEGER];
            self.finished[INTEGER] = self.finished[INTEGER].min(number.saturating_sub(1));
            for bytes in footprint.reads() {
                self.pieces(bytes).for_each(|piece| self.pieces[piece].read[INTEGER] = number);
            }
        }
        if let Some(pipe) = own {
            self.issued[pipe] += 1;
            for bytes in footprint.reads() {
                self.pieces(bytes).for_each(|piece| self.pieces[piece].read[pipe] = self.issued[pipe]);
            }
            for bytes in footprint.writes() {
                self.pieces(bytes)
                    .for_each(|piece| self.pieces[piece].written = (pipe as u8, self.issued[pipe]));
            }
        }
        distance
    }
}
