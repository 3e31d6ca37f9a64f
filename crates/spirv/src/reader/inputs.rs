//! The built-in variables, in terms of the IR's system values.

use spirv::BuiltIn;
use treepie_builtins::group::{self, DIMENSIONS};
use treepie_ir::{self as ir, Flags, SystemValue, Type, Value};

use super::pointer::{MAX_ALIGN, Root};
use super::{Pointer, Reader};
use crate::error::{Result, bail};
use crate::types::{Scalar, Ty};

impl Reader<'_> {
    pub(super) fn input(&mut self, ty: Ty, builtin: u32) -> Result<Pointer> {
        let info = self.types[self.types.pointee(ty)?];
        let Some(builtin) = BuiltIn::from_u32(builtin) else {
            bail!("the built-in variable {builtin} is not supported")
        };
        let (Some(Scalar::Int(bits)), ..=4) = (info.scalar, info.leaves) else {
            bail!("the built-in variable {builtin:?} of this type is not supported")
        };
        Ok(self.place(ty, Root::Input(builtin, Type::vector(bits, info.leaves)), MAX_ALIGN))
    }

    pub(super) fn input_component(&mut self, builtin: BuiltIn, component: u32, bits: u32) -> Result<Value> {
        let dimension = component.min(DIMENSIONS - 1);
        let value = match builtin {
            BuiltIn::LocalInvocationId => self.local_id(dimension),
            BuiltIn::WorkgroupId => self.b.system(SystemValue::GroupId, dimension),
            BuiltIn::NumWorkgroups => self.b.system(SystemValue::GroupCount, dimension),
            BuiltIn::GlobalSize => self.b.system(SystemValue::GlobalSize, dimension),
            BuiltIn::GlobalOffset => self.b.system(SystemValue::GlobalOffset, dimension),
            BuiltIn::WorkDim => self.b.system(SystemValue::Dimensions, 0),
            BuiltIn::WorkgroupSize => self.size(SystemValue::LocalSize, dimension),
            BuiltIn::EnqueuedWorkgroupSize => self.size(SystemValue::EnqueuedLocalSize, dimension),
            BuiltIn::GlobalInvocationId if self.binary.physical => {
                let (id, offset) =
                    (self.global_id(dimension), self.b.system(SystemValue::GlobalOffset, dimension));
                self.b.flagged(ir::Op::Iadd, Flags::NO_UNSIGNED_WRAP, &[id, offset])
            }
            BuiltIn::GlobalInvocationId => self.global_id(dimension),
            BuiltIn::LocalInvocationIndex => self.local_index(),
            BuiltIn::GlobalLinearId => group::linear(&mut self.b, |b, dimension| {
                [group::global_id(b, dimension), b.system(SystemValue::GlobalSize, dimension)]
                    .map(|value| b.resize_unsigned(value, 64))
            }),
            BuiltIn::DeviceIndex => self.b.u32(0),
            BuiltIn::SubgroupLocalInvocationId => self.lane(),
            BuiltIn::SubgroupId => self.subgroup_id(),
            BuiltIn::NumSubgroups => self.subgroups(SystemValue::LocalSize),
            BuiltIn::NumEnqueuedSubgroups => self.subgroups(SystemValue::EnqueuedLocalSize),
            // In OpenCL the last subgroup of a work-group tells how few lanes it has.
            BuiltIn::SubgroupSize if self.binary.physical => group::lanes_present(&mut self.b),
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => self.subgroup_size(),
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => {
                let mask = self.lane_mask(builtin);
                if bits == 64 { mask } else { self.ballot_words(mask)[component as usize] }
            }
            _ => bail!("the built-in variable {builtin:?} is not supported"),
        };
        Ok(self.b.resize_unsigned(value, bits))
    }

    /// A shader's size is a constant. OpenCL's kernels share functions, so the optimiser tells them theirs.
    fn size(&mut self, value: SystemValue, dimension: u32) -> Value {
        match self.interface.signature.required_local_size {
            Some(size) if !self.binary.physical => self.b.u32(size[dimension as usize]),
            Some(_) if self.binary.has_uniform_groups => {
                self.b.system(SystemValue::EnqueuedLocalSize, dimension)
            }
            _ => self.b.system(value, dimension),
        }
    }

    fn local_id(&mut self, dimension: u32) -> Value {
        match self.interface.signature.required_local_size {
            Some(size) if !self.binary.physical && size[dimension as usize] == 1 => self.b.u32(0),
            _ => self.b.system(SystemValue::LocalId, dimension),
        }
    }

    /// Without the global offset.
    fn global_id(&mut self, dimension: u32) -> Value {
        let (group, size) = (
            self.b.system(SystemValue::GroupId, dimension),
            self.size(SystemValue::EnqueuedLocalSize, dimension),
        );
        let local = self.local_id(dimension);
        group::multiply_then_add(&mut self.b, [group, size], local)
    }

    pub(super) fn local_index(&mut self) -> Value {
        let dimensions = [0, 1, 2]
            .map(|dimension| [self.local_id(dimension), self.size(SystemValue::LocalSize, dimension)]);
        group::linear(&mut self.b, |_, dimension| dimensions[dimension as usize])
    }

    pub(super) fn local_items(&mut self) -> Value {
        self.items(SystemValue::LocalSize)
    }

    fn items(&mut self, size: SystemValue) -> Value {
        (1..DIMENSIONS).fold(self.size(size, 0), |product, dimension| {
            let size = self.size(size, dimension);
            self.b.flagged(ir::Op::Imul, Flags::NO_WRAP, &[product, size])
        })
    }

    fn subgroups(&mut self, size: SystemValue) -> Value {
        let (items, lanes) = (self.items(size), self.subgroup_size());
        let (last, shift) = (self.b.alu_imm(ir::Op::Isub, items, 1), self.b.ctz(lanes));
        let before_last = self.b.ushr(last, shift);
        self.b.alu_imm(ir::Op::Iadd, before_last, 1)
    }

    fn subgroup_value(&mut self, value: SystemValue) -> Value {
        self.interface.sees_subgroup = true;
        self.b.system(value, 0)
    }

    pub(super) fn lane(&mut self) -> Value {
        self.subgroup_value(SystemValue::Lane)
    }

    fn subgroup_id(&mut self) -> Value {
        self.subgroup_value(SystemValue::SubgroupId)
    }

    pub(super) fn subgroup_size(&mut self) -> Value {
        if self.binary.physical {
            return self.b.system(SystemValue::SubgroupSize, 0);
        }
        self.interface.sees_subgroup = true;
        self.b.u32(self.interface.signature.required_subgroup_size.unwrap_or(self.options.subgroup_size))
    }

    /// A 64-bit mask of the subgroup's lanes that compare with this one as the built-in variable's name says.
    pub(super) fn lane_mask(&mut self, which: BuiltIn) -> Value {
        let (lane, one) = (self.lane(), self.b.u64(1));
        let own = self.b.shl(one, lane);
        let below = self.b.isub(own, one);
        let others = match which {
            BuiltIn::SubgroupEqMask => return own,
            BuiltIn::SubgroupLtMask => return below,
            BuiltIn::SubgroupLeMask => return self.b.or(below, own),
            BuiltIn::SubgroupGeMask => below,
            _ => self.b.or(below, own),
        };
        let all = self.all_lanes();
        self.b.xor(all, others)
    }

    pub(super) fn all_lanes(&mut self) -> Value {
        let (ones, size) = (self.b.u64(u64::MAX), self.subgroup_size());
        let missing = self.b.ineg(size);
        self.b.ushr(ones, missing)
    }
}
