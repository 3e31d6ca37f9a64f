//! Folds what is known before the launch: required sizes, and loads from constant tables at constant places.
//! A barrier in a work-group of one subgroup has no one to wait for, and becomes a fence.

use treepie_ir::{Attr, Fence, MemoryScope, Op, Space, SystemValue, Value};

use crate::analysis::ranges::Sizes;
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let known = |inst: Value, component: u32| match unit.attr(inst) {
        Attr::System(value, dimension) => system_value(context, value, dimension as usize).map(u64::from),
        Attr::Access(_) if unit[inst].op == Op::Load => table_entry(unit, context, inst, component),
        _ => None,
    };
    let is_known = |inst: Value| {
        matches!(unit[inst].op, Op::System | Op::Load)
            && (0..unit.ty(inst).components()).all(|component| known(inst, component).is_some())
    };
    let tables = unit.with_op(Op::Load).take_while(|_| unit.has(Op::GlobalAddress));
    let is_alone = unit.has(Op::Barrier) && system_value(context, SystemValue::SubgroupId, 0).is_some();
    Ok((is_alone || unit.with_op(Op::System).chain(tables).any(is_known)).then(|| {
        Rewriter::new(unit).replace(|r, inst| {
            if let (true, Op::Barrier, Attr::Fence(fence)) = (is_alone, unit[inst].op, unit.attr(inst)) {
                let scope =
                    if fence.scope == MemoryScope::Workgroup { MemoryScope::Subgroup } else { fence.scope };
                return Some(r.b.plain(Op::Fence, unit[inst].ty, Attr::Fence(Fence { scope, ..fence }), &[]));
            }
            is_known(inst).then(|| {
                let ty = unit.ty(inst);
                let bits = (0..ty.components()).filter_map(|component| known(inst, component));
                let components: Vec<Value> = bits.map(|bits| r.b.int(ty.element(), bits)).collect();
                r.b.vec(&components)
            })
        })
    }))
}

fn system_value(context: &Context, value: SystemValue, dimension: usize) -> Option<u32> {
    let Sizes { local: local_size, subgroup } = context.sizes();
    match value {
        SystemValue::SubgroupSize => subgroup,
        SystemValue::SharedTag | SystemValue::PrivateTag => context.signature.and(value.own_tag()),
        SystemValue::EnqueuedLocalSize => Some(local_size?[dimension]),
        SystemValue::LocalSize => (local_size?[dimension] == 1).then_some(1),
        SystemValue::LocalId => (local_size?[dimension] == 1).then_some(0),
        SystemValue::SubgroupId => {
            let items = local_size?.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
            (items <= subgroup?).then_some(0)
        }
        _ => None,
    }
}

/// One component of a load from a fixed place in a constant global.
fn table_entry(unit: &Unit, context: &Context, load: Value, component: u32) -> Option<u64> {
    let access = unit.access(load).filter(|access| access.space == Space::Constant && access.is_plain())?;
    let (base, offset) = (unit.operand(load, 0), unit.constant(unit.operand(load, 1))?);
    let (base, addend) = match unit.operands_of(base, Op::Iadd) {
        Some([base, addend]) => (base, unit.constant(addend)?),
        None => (base, 0),
    };
    let Attr::Global(id) = unit.op(base).map(|_| unit.attr(base))? else { return None };
    let global = Some(&context.module[id]).filter(|global| global.space == Space::Constant)?;
    let size = unit.ty(load).element().bytes();
    let start = addend.wrapping_add(offset).wrapping_add_signed(access.displacement.into());
    let start = u32::try_from(start).ok()?.checked_add(component * size)?;
    let end = start.checked_add(size).filter(|&end| end <= global.size)?;
    let is_relocated =
        global.pointers.iter().any(|pointer| pointer.offset < end && start < pointer.offset + 8);
    let byte = |at: u32| u64::from(global.data.get(at as usize).copied().unwrap_or(0));
    (!is_relocated).then(|| (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at)))
}
