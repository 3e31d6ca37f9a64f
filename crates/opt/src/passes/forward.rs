//! Replaces a load with what an earlier load or store of the same bytes had, if nothing can have written them since.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_ir::{Access, Op, Space, Value, Values};

use crate::analysis::alias::{LoopWrites, Spaces, may_conflict, overlap};
use crate::analysis::sites::{Site, Sites};
use crate::analysis::unit::Unit;
use crate::pipeline::{Context, Outcome};
use crate::rewriter::Rewriter;

/// How many writes a load looks back past.
const MAX_WRITES: usize = 48;

/// A component of an old value.
type Source = (Value, u32);

struct Known {
    source: Source,
    since: Value,
    visible_until: Value,
}

struct Write {
    at: Value,
    /// `None` may write anything in the space.
    place: Option<(Access, Site, Range<i64>)>,
}

pub fn run(unit: &Unit, _: &Context) -> Outcome {
    let found = if unit.has(Op::Load) { find(unit) } else { FxHashMap::default() };
    Ok((!found.is_empty()).then(|| {
        Rewriter::new(unit).replace(|r, inst| {
            let sources = (unit[inst].op == Op::Load).then(|| found.get(&inst))??;
            let components: Values = (sources.iter())
                .map(|&(value, component)| {
                    let value = r.get(value);
                    r.b.extract(value, component)
                })
                .collect();
            Some(r.b.vec(&components))
        })
    }))
}

fn find(unit: &Unit) -> FxHashMap<Value, SmallVec<[Source; 4]>> {
    let (sites, loop_writes) = (Sites::new(unit), LoopWrites::new(unit));
    let mut known: FxHashMap<(usize, i64, u32), Known> = FxHashMap::default();
    let mut writes: [Vec<Write>; Space::ALL.len()] = Default::default();
    let mut found = FxHashMap::default();
    for inst in unit.live_insts() {
        let op = unit[inst].op;
        let is_simple = |access: &Access| access.is_plain() && access.space != Space::Generic;
        let Some(access) =
            unit.access(inst).filter(|access| matches!(op, Op::Load | Op::Store) && is_simple(access))
        else {
            let spaces =
                if op == Op::Loop { loop_writes.spaces(inst) } else { Spaces::written_by(unit, inst) };
            spaces.iter().for_each(|space| writes[space as usize].push(Write { at: inst, place: None }));
            continue;
        };
        let (site, ty) = (sites.of(inst), unit.accessed_type(inst));
        let size = ty.element().bytes();
        let key = |component: u32| (site.family, site.start + i64::from(component * size), size);
        let (bytes, writes) =
            (site.start..site.start + i64::from(ty.bytes()), &mut writes[access.space as usize]);
        if op == Op::Store {
            writes.push(Write { at: inst, place: Some((access, site, bytes)) });
        } else {
            let hits = |write: &Write| match &write.place {
                None => !access.invariant,
                Some((_, other, range)) if other.family == site.family => overlap(range, &bytes),
                Some((written, other, _)) => may_conflict(written, &access) && site.may_share_object(other),
            };
            let last_hit =
                writes.iter().rev().enumerate().find(|&(age, write)| age == MAX_WRITES || hits(write));
            let is_valid = |known: &&Known| {
                inst < known.visible_until && last_hit.is_none_or(|(_, write)| write.at <= known.since)
            };
            let sources =
                (0..ty.components()).map(|at| known.get(&key(at)).filter(is_valid).map(|known| known.source));
            if let Some(sources) = sources.collect() {
                found.insert(inst, sources);
                continue;
            }
        }
        let value = if op == Op::Store { unit.args(inst)[2] } else { inst };
        let visible_until = unit.scopes.arm_end(unit.arm_around(inst));
        for component in unit.accessed_components(inst) {
            known.insert(key(component), Known { source: (value, component), since: inst, visible_until });
        }
    }
    found
}
