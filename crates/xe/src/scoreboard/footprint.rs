//! The registers that an instruction reads and writes.

use std::ops::Range;

use treepie_xe_isa::{Detail, ExDesc, GRF_BYTES, Place, Reg, dpas_bytes};

use crate::emit::Item;

/// `a0` and then each flag register count as general registers after the last real one.
pub const ADDRESS_GRF: u32 = 256;
pub const FIRST_FLAG_GRF: u32 = ADDRESS_GRF + 1;
pub const TRACKED_GRFS: u32 = FIRST_FLAG_GRF + 4;

/// Bytes from `r0`.
pub type Span = Range<u16>;

#[derive(Default)]
pub struct Footprint {
    /// What it writes, and then what it reads.
    spans: [Span; 7],
    write_count: u8,
    count: u8,
}

impl Footprint {
    pub fn of(item: &Item) -> Self {
        let (inst, mut footprint) = (&item.inst, Self::default());
        let (address, flag) = (whole(ADDRESS_GRF), whole(FIRST_FLAG_GRF + u32::from(inst.flag.register())));
        footprint.write(inst.writes_flag().then(|| flag.clone()));
        if let Detail::Send(send) = inst.detail {
            let grfs = |place, count: Option<u8>| span(place, u32::from(count?) * GRF_BYTES);
            footprint.write(grfs(inst.dst.place, send.dst_len()));
            footprint.read(grfs(inst.src[0].place, send.src0_len()));
            footprint.read(grfs(inst.src[1].place, Some(send.src1_len)));
            footprint.read(matches!(send.ex_desc, ExDesc::Address { .. }).then_some(address));
        } else if let Detail::Dpas(shape) = inst.detail {
            let [written, read @ ..] = dpas_bytes(inst, shape);
            footprint.write(span(inst.dst.place, written));
            inst.sources().iter().zip(read).for_each(|(src, bytes)| footprint.read(span(src.place, bytes)));
        } else if inst.opcode.is_alu() {
            let last = u32::from(inst.exec_size) - 1;
            footprint
                .write(span(inst.dst.place, (last * u32::from(inst.dst.stride) + 1) * inst.dst.ty.bytes()));
            for src in inst.sources() {
                if let Place::Indirect { .. } = src.place {
                    footprint.read(Some(item.indirect.clone()));
                    footprint.read(Some(address.clone()));
                } else {
                    footprint.read(span(src.place, (src.region.element(last) + 1) * src.ty.bytes()));
                }
            }
        }
        footprint.read(inst.predicate.map(|_| flag));
        footprint
    }

    pub fn writes(&self) -> &[Span] {
        &self.spans[..self.write_count.into()]
    }

    pub fn reads(&self) -> &[Span] {
        &self.spans[self.write_count.into()..self.count.into()]
    }

    pub fn all(&self) -> &[Span] {
        &self.spans[..self.count.into()]
    }

    /// Comes before any read.
    #[inline(always)]
    fn write(&mut self, bytes: Option<Range<u32>>) {
        self.read(bytes);
        self.write_count = self.count;
    }

    #[inline(always)]
    fn read(&mut self, bytes: Option<Range<u32>>) {
        if let Some(bytes) = bytes {
            self.spans[usize::from(self.count)] = bytes.start as u16..bytes.end as u16;
            self.count += 1;
        }
    }
}

fn whole(grf: u32) -> Range<u32> {
    grf * GRF_BYTES..(grf + 1) * GRF_BYTES
}

#[inline(always)]
fn span(place: Place, bytes: u32) -> Option<Range<u32>> {
    match place.reg()? {
        Reg::Address => Some(whole(ADDRESS_GRF)),
        Reg::Flag(number) => Some(whole(FIRST_FLAG_GRF + u32::from(number))),
        _ => place.grf_byte().map(|start| start..start + bytes),
    }
}
