//! Lays out a kernel's argument block, and says in which uniform register each part of it arrives.
//!
//! After the header in `r0` come the local ids, a register for each dimension; then the block's first bytes, which
//! the hardware delivers; then the rest, which the prologue loads. What the kernel reads comes first, and only that is loaded.

use treepie_codegen::Reg;
use treepie_ir::{Attr, Function, Module, Space, SystemValue};
use treepie_launch::Signature;
use treepie_xe_isa::GRF_BYTES;
use treepie_xe_isa::zebin::{PayloadArgument, PayloadKind};

use crate::op::GRF_DWORDS;

/// The bytes of the block that arrive in a register, and the unit of its size.
pub const INLINE_BYTES: u32 = 32;

pub struct Payload {
    pub arguments: Vec<PayloadArgument>,
    pub local_id_dimensions: u32,
    /// The bytes that the kernel may read, and of the whole block.
    pub used_bytes: u32,
    pub bytes: u32,
}

impl Payload {
    pub fn new(module: &Module, signature: &Signature, function: &Function) -> Self {
        let mut payload = Self { arguments: Vec::new(), local_id_dimensions: 0, used_bytes: 0, bytes: 0 };
        let mut is_read = vec![false; signature.parameters.len()];
        let mut implicit = Vec::new();
        for inst in function.insts() {
            let found = match function.attr(inst) {
                Attr::Argument { index, .. } => {
                    is_read[index as usize] = true;
                    None
                }
                Attr::System(SystemValue::LocalId, dimension) => {
                    payload.local_id_dimensions = payload.local_id_dimensions.max(dimension + 1);
                    None
                }
                Attr::System(value, _) => {
                    system_kind(value).map(|kind| (kind, value.ty().bytes(), value.dimensions()))
                }
                Attr::Global(global) => Some((segment_kind(module[global].space), 8, 1)),
                _ => None,
            };
            implicit.extend(found.filter(|found| !implicit.contains(found)));
        }

        let parameters = |payload: &mut Self, read: bool| {
            for (parameter, index) in
                signature.parameters.iter().zip(0..).filter(|&(_, i)| is_read[i as usize] == read)
            {
                let kind = PayloadKind::Parameter { index, source_offset: 0 };
                payload.add(kind, parameter.kind.size(), parameter.kind.align());
            }
        };
        for (kind, element, count) in implicit {
            payload.add(kind, element * count, element);
        }
        parameters(&mut payload, true);
        payload.used_bytes = payload.bytes.next_multiple_of(INLINE_BYTES);
        parameters(&mut payload, false);
        payload.bytes = payload.bytes.next_multiple_of(INLINE_BYTES);
        payload
    }

    /// Each part starts a dword, or two if it has 64-bit elements. More alignment would serve nothing in registers.
    fn add(&mut self, kind: PayloadKind, size: u32, align: u32) {
        let offset = self.bytes.next_multiple_of(align.clamp(4, 8));
        self.arguments.push(PayloadArgument { kind, offset, size });
        self.bytes = offset.saturating_add(size).min(u32::MAX / 2);
    }

    /// The uniform register with the dword at byte `offset` of a part that the kernel reads.
    pub fn register(&self, kind: &PayloadKind, offset: u32) -> Reg {
        let argument =
            self.arguments.iter().find(|argument| argument.kind == *kind).expect("the part is laid out");
        let byte = argument.offset + offset;
        let gap = if byte < INLINE_BYTES { 0 } else { GRF_BYTES - INLINE_BYTES };
        self.local_id_dimensions * GRF_DWORDS + (byte + gap) / 4
    }

    /// The bytes that the prologue loads.
    pub fn loaded_bytes(&self) -> u32 {
        self.used_bytes.saturating_sub(INLINE_BYTES)
    }

    /// The general registers after `r0` that the payload fills.
    pub fn grfs(&self) -> u32 {
        self.local_id_dimensions + 1 + self.loaded_bytes().div_ceil(GRF_BYTES)
    }
}

/// The part of the argument block that holds a system value, if one does.
pub fn system_kind(value: SystemValue) -> Option<PayloadKind> {
    Some(match value {
        SystemValue::LocalSize => PayloadKind::LocalSize,
        SystemValue::EnqueuedLocalSize => PayloadKind::EnqueuedLocalSize,
        SystemValue::GroupCount => PayloadKind::GroupCount,
        SystemValue::GlobalSize => PayloadKind::GlobalSize,
        SystemValue::GlobalOffset => PayloadKind::GlobalIdOffset,
        SystemValue::Dimensions => PayloadKind::WorkDimensions,
        SystemValue::PrintfBuffer => PayloadKind::PrintfBuffer,
        SystemValue::LocalId
        | SystemValue::GroupId
        | SystemValue::Lane
        | SystemValue::SubgroupId
        | SystemValue::SharedTag
        | SystemValue::PrivateTag
        | SystemValue::SubgroupSize => return None,
    })
}

pub fn segment_kind(space: Space) -> PayloadKind {
    if space == Space::Constant { PayloadKind::ConstBase } else { PayloadKind::GlobalBase }
}
