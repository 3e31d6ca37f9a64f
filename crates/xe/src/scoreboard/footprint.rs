//! The registers that an instruction reads and writes.

use std::ops::Range;

use smallvec::SmallVec;
use treepie_xe_isa::{Detail, ExDesc, GRF_BYTES, Place, Reg, dpas_bytes};

use crate::emit::Item;

/// `a0` and then each flag register count as general registers after the last real one.
pub const ADDRESS_GRF: u32 = 256;
pub const FIRST_FLAG_GRF: u32 = ADDRESS_GRF + 1;
pub const TRACKED_GRFS: u32 = FIRST_FLAG_GRF + 4;

/// Ranges of bytes from `r0`.
#[derive(Default)]
pub struct Footprint {
    pub reads: SmallVec<[Range<u32>; 5]>,
    pub writes: SmallVec<[Range<u32>; 2]>,
    pub changes_mode: bool,
}

impl Footprint {
    pub fn of(item: &Item) -> Self {
        let inst = &item.inst;
        let mut footprint =
            Self { changes_mode: inst.dst.place.reg() == Some(Reg::Control), ..Self::default() };
        let (address, flag) = (whole(ADDRESS_GRF), whole(FIRST_FLAG_GRF + u32::from(inst.flag.register())));
        if let Detail::Send(send) = inst.detail {
            let grfs = |place, count: Option<u8>| span(place, u32::from(count?) * GRF_BYTES);
            footprint.writes.extend(grfs(inst.dst.place, send.dst_len()));
            footprint.reads.extend(grfs(inst.src[0].place, send.src0_len()));
            footprint.reads.extend(grfs(inst.src[1].place, Some(send.src1_len)));
            footprint.reads.extend(matches!(send.ex_desc, ExDesc::Address { .. }).then_some(address));
        } else if let Detail::Dpas(shape) = inst.detail {
            let [written, read @ ..] = dpas_bytes(inst, shape);
            footprint.writes.extend(span(inst.dst.place, written));
            footprint
                .reads
                .extend(inst.sources().iter().zip(read).filter_map(|(src, bytes)| span(src.place, bytes)));
        } else if inst.opcode.is_alu() {
            let last = u32::from(inst.exec_size) - 1;
            footprint
                .writes
                .extend(span(inst.dst.place, (last * u32::from(inst.dst.stride) + 1) * inst.dst.ty.bytes()));
            for src in inst.sources() {
                match src.place {
                    Place::Indirect { .. } => {
                        footprint.reads.extend([item.indirect.clone(), address.clone()])
                    }
                    place => {
                        footprint.reads.extend(span(place, (src.region.element(last) + 1) * src.ty.bytes()))
                    }
                }
            }
        }
        footprint.reads.extend(inst.predicate.map(|_| flag.clone()));
        footprint.writes.extend(inst.writes_flag().then_some(flag));
        footprint
    }
}

fn whole(grf: u32) -> Range<u32> {
    grf * GRF_BYTES..(grf + 1) * GRF_BYTES
}

fn span(place: Place, bytes: u32) -> Option<Range<u32>> {
    match place.reg()? {
        Reg::Address => Some(whole(ADDRESS_GRF)),
        Reg::Flag(number) => Some(whole(FIRST_FLAG_GRF + u32::from(number))),
        _ => place.grf_byte().map(|start| start..start + bytes),
    }
}
