//! Turns loads and stores into those that the machine has, merging neighbours and sharing address arithmetic.
//!
//! [`Sites`] tells which addresses differ by a constant, [`merge`] plans the transfers, and [`address`] builds
//! their operands.

mod address;
mod merge;

use smallvec::SmallVec;
use treepie_ir::{Access, Attr, Op, Value, Values};

use crate::analysis::sites::Sites;
use crate::analysis::unit::Unit;
use crate::bytes::{Part, assemble};
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;
use address::Addresses;
use merge::{Group, Plan};

pub fn run(unit: &Unit, context: &Context) -> Outcome {
    let sites = Sites::new(unit);
    if sites.family_count() == 0 {
        return Ok(None);
    }
    let target = context.target();
    let mut plan = Plan::new(unit, &sites, context);
    let mut addresses = Addresses::new(unit, &sites, target, context.sizes());
    Ok(Some(Rewriter::lowering(unit).replace(|r, inst| {
        let (access, start) = (unit.access(inst)?, sites.of(inst).start);
        let Some(group) = plan.group_of(inst) else {
            let (at, displacement) = addresses.build(r, inst, start);
            let mut args = r.args(inst);
            (args[0], args[1]) = (at.base, at.offset);
            let attr = match unit.attr(inst) {
                Attr::Atomic(op, _) => Attr::Atomic(op, Access { displacement, ..access }),
                _ => Attr::Access(Access { displacement, ..access }),
            };
            return Some(r.b.inst(unit[inst].op, unit[inst].flags, unit[inst].ty, attr, &args));
        };
        transfer(r, &mut addresses, group, inst);
        let ty = unit[inst].ty;
        let components: Values = (0..ty.components())
            .map(|at| {
                assemble(&mut r.b, &group.loaded, start + i64::from(at * ty.element().bytes()), ty.element())
            })
            .collect();
        Some(if components.is_empty() { inst } else { r.b.vec(&components) })
    })))
}

/// Makes the transfers of a group that are due at `inst`.
fn transfer(r: &mut Rewriter, addresses: &mut Addresses, group: &mut Group, inst: Value) {
    for transfer in group.transfers.iter().filter(|transfer| transfer.at == inst) {
        let (at, displacement) = addresses.build(r, inst, transfer.start);
        let access = Access { displacement, align: transfer.align, write_mask: u16::MAX, ..group.access };
        let element = transfer.ty.element();
        let offsets =
            (0..transfer.ty.components()).map(|at| transfer.start + i64::from(at * element.bytes()));
        if r.from[inst].op == Op::Load {
            let whole = r.b.load(transfer.ty, at, access);
            group
                .loaded
                .extend(offsets.zip(0..).map(|(offset, at)| Part { offset, value: r.b.extract(whole, at) }));
            continue;
        }
        let parts: SmallVec<[Part; 8]> = (group.pieces.iter().filter(|piece| transfer.overlaps(piece)))
            .map(|piece| {
                let stored = r.arg(piece.inst, 2);
                Part { offset: piece.start, value: r.b.extract(stored, piece.component) }
            })
            .collect();
        let components: Values = offsets.map(|offset| assemble(&mut r.b, &parts, offset, element)).collect();
        let value = r.b.vec(&components);
        r.b.store(at, value, access);
    }
}
