//! A work-item's place in the launch, and barriers and fences.

use smallvec::smallvec;
use treepie_builtins::group::{self, DIMENSIONS};
use treepie_ir::{
    Attr, Builder, Fence, Flags, MemoryScope, Op, Order, Space, SpaceSet, SystemValue, Type, Value,
};

use crate::error::Result;
use crate::reader::call::Call;
use crate::reader::{Parts, Reader, bits};

/// OpenCL's `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;

/// The functions of a dimension: their system value, and what they give beyond the third.
const PER_DIMENSION: [(&str, Option<SystemValue>, u32); 8] = [
    ("get_global_id", None, 0),
    ("get_local_id", Some(SystemValue::LocalId), 0),
    ("get_group_id", Some(SystemValue::GroupId), 0),
    ("get_global_offset", Some(SystemValue::GlobalOffset), 0),
    ("get_global_size", Some(SystemValue::GlobalSize), 1),
    ("get_local_size", Some(SystemValue::LocalSize), 1),
    ("get_enqueued_local_size", Some(SystemValue::EnqueuedLocalSize), 1),
    ("get_num_groups", Some(SystemValue::GroupCount), 1),
];

fn in_dimension(b: &mut Builder, value: Option<SystemValue>, dimension: u32) -> Value {
    value.map(|value| b.system(value, dimension)).unwrap_or_else(|| {
        let terms = [group::global_id(b, dimension), b.system(SystemValue::GlobalOffset, dimension)];
        b.flagged(Op::Iadd, Flags::NO_UNSIGNED_WRAP, &terms)
    })
}

impl Reader<'_> {
    pub(super) fn work_item(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let width = self.int_width(call.result)?;
        let value = if let Some(&(_, value, beyond)) = PER_DIMENSION.iter().find(|(known, ..)| *known == name)
        {
            let ([dimension], b) = (self.scalars(call, Type::B32)?, &mut self.b);
            let known = b.constant(dimension);
            (0..DIMENSIONS).filter(|&at| known.is_none_or(|known| known == at.into())).fold(
                b.u32(beyond),
                |so_far, at| {
                    let (is_asked, own) =
                        (b.alu_imm(Op::Ieq, dimension, at.into()), in_dimension(b, value, at));
                    b.select(is_asked, own, so_far)
                },
            )
        } else if name == "get_fence" {
            let (address, b) = (self.scalars::<1>(call, Type::B64)?, &mut self.b);
            let is_shared = b.plain(Op::InSpace, Type::BOOL, Attr::Space(Space::Shared), &address);
            let [local, global] = [LOCAL_FENCE, GLOBAL_FENCE].map(|flag| b.int(Type::B32, flag));
            b.select(is_shared, local, global)
        } else {
            let b = &mut self.b;
            match name {
                "get_work_dim" => b.system(SystemValue::Dimensions, 0),
                "get_local_linear_id" => group::local_index(b),
                "get_global_linear_id" => group::linear(b, |b, dimension| {
                    [group::global_id(b, dimension), b.system(SystemValue::GlobalSize, dimension)]
                        .map(|x| b.resize_unsigned(x, 64))
                }),
                "get_sub_group_size" => group::lanes_present(b),
                "get_max_sub_group_size" => b.system(SystemValue::SubgroupSize, 0),
                "get_num_sub_groups" => group::subgroups(b, SystemValue::LocalSize),
                "get_enqueued_num_sub_groups" => group::subgroups(b, SystemValue::EnqueuedLocalSize),
                "get_sub_group_id" => b.system(SystemValue::SubgroupId, 0),
                "get_sub_group_local_id" => b.system(SystemValue::Lane, 0),
                _ => return self.unsupported(name),
            }
        };
        Ok(smallvec![bits::truncated(&mut self.b, value, width)])
    }

    pub(super) fn synchronise(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let [flags] = self.scalars(call, Type::B32)?;
        let flags = self.b.constant(flags).unwrap_or(u64::MAX);
        let spaces = [(LOCAL_FENCE, SpaceSet::SHARED), (GLOBAL_FENCE, SpaceSet::GLOBAL)];
        let spaces =
            spaces.into_iter().filter(|(flag, _)| flags & flag != 0).map(|(_, space)| space).collect();
        let scope =
            |at: usize, default| call.arguments.get(at).map_or(default, |scope| self.memory_scope(scope));
        let (op, order, scope) = match name {
            "barrier" | "work_group_barrier" => {
                (Op::Barrier, Order::AcquireRelease, scope(1, MemoryScope::Workgroup))
            }
            "sub_group_barrier" => (Op::Fence, Order::AcquireRelease, scope(1, MemoryScope::Subgroup)),
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
                (Op::Fence, Order::AcquireRelease, MemoryScope::Workgroup)
            }
            "atomic_work_item_fence" => {
                (Op::Fence, self.memory_order(&self.arguments::<2>(call)?[1]), scope(2, MemoryScope::Device))
            }
            _ => return self.unsupported(name),
        };
        self.b.plain(op, Type::VOID, Attr::Fence(Fence { spaces, order, scope }), &[]);
        Ok(Parts::new())
    }
}
