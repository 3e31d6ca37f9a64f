//! Encodes the instructions, with their waits before them and their targets as distances.

use treepie_ir::{Location, Module};
use treepie_xe_isa::zebin::LineTable;
use treepie_xe_isa::{self as isa, Detail, Inst, Kernel, Swsb, SyncFunction};

use super::Code;
use crate::Error;

/// An entry point's offset is a multiple of this.
const ENTRY_ALIGN: usize = 64;

pub struct Assembled {
    pub bytes: Vec<u8>,
    pub second_entry: u32,
    pub instructions: u32,
    pub lines: LineTable,
}

impl Code {
    pub fn assemble(&self, module: &Module) -> Result<Assembled, Error> {
        let mut out = Assembled {
            bytes: Vec::with_capacity(20 * self.items.len()),
            second_entry: 0,
            instructions: 0,
            lines: LineTable::default(),
        };
        // Where each item's waits start, and where its instruction does.
        let mut offsets = Vec::with_capacity(self.items.len());
        let mut location = Location::default();
        for (at, item) in self.items.iter().enumerate() {
            if at == self.second_entry {
                while !out.bytes.len().is_multiple_of(ENTRY_ALIGN) {
                    let compacted = !out.bytes.len().is_multiple_of(16);
                    out.push(&Inst { compacted, ..Inst::sync(SyncFunction::Nop, None) }, isa::emit)?;
                }
                out.second_entry = out.bytes.len() as u32;
            }
            if item.location != location {
                location = item.location;
                out.mark(module, location);
            }
            let start = out.bytes.len();
            for &(function, tokens) in item.waits.iter().flatten() {
                out.push(&Inst::sync(function, Some(tokens)), isa::emit_shortest)?;
            }
            if item.waits_first != Swsb::NONE {
                out.push(
                    &Inst::sync(SyncFunction::Nop, None).with_swsb(item.waits_first),
                    isa::emit_shortest,
                )?;
            }
            offsets.push((start, out.bytes.len()));
            out.push(&item.inst, isa::emit_shortest)?;
        }
        for (item, &(_, own)) in self.items.iter().zip(&offsets) {
            let Detail::Branch(branch) = item.inst.detail else { continue };
            let [jip, uip] =
                item.targets.map(|target| target.map_or(0, |at| offsets[at as usize].0 as i32 - own as i32));
            let inst = Inst { detail: Detail::Branch(isa::Branch { jip, uip, ..branch }), ..item.inst };
            let bits = isa::encode(&inst).map_err(|why| unencodable(&inst, why))?.to_le_bytes();
            out.bytes[own..][..bits.len()].copy_from_slice(&bits);
        }
        out.bytes.resize(out.bytes.len().next_multiple_of(16) + Kernel::PADDING, 0);
        if !out.lines.rows.is_empty() {
            out.lines.files.clone_from(&module.files);
        }
        Ok(out)
    }
}

impl Assembled {
    fn push(
        &mut self,
        inst: &Inst,
        emit: fn(&Inst, &mut Vec<u8>) -> Result<(), &'static str>,
    ) -> Result<(), Error> {
        self.instructions += 1;
        emit(inst, &mut self.bytes).map_err(|why| unencodable(inst, why))
    }

    fn mark(&mut self, module: &Module, location: Location) {
        let (file, line) = module.place(location).map_or((0, 0), |place| (place.file, place.line));
        self.lines.note(self.bytes.len() as u32, file, line);
    }
}

fn unencodable(inst: &Inst, why: &str) -> Error {
    Error::Bug(format!("`{inst}` has no encoding: {why}"))
}
