//! Gathers the loads, or the stores, of one family that may move past one another, and cuts the bytes that they touch
//! into transfers that the machine has. A load moves up to the first that it merges with, a store down to the last.

use std::cell::LazyCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use treepie_ir::{Access, Attr, Op, Space, Type, Value};

use crate::Target;
use crate::analysis::alias::{may_conflict, overlap};
use crate::analysis::ranges::Ranges;
use crate::analysis::sites::{Site, Sites};
use crate::analysis::unit::Unit;
use crate::bytes::Part;
use crate::pipeline::Context;

/// The alignment that a wide transfer needs, and that a shader's bound buffers have.
const WORD: u32 = 4;
/// Shared memory may have wider transfers for addresses that are aligned further.
const WIDEST_SHARED: u32 = 16;

/// A load moves up by at most this many instructions, since it holds a register all that way.
const MAX_LOAD_DISTANCE: usize = 300;

/// These two bound the time spent on each access.
const MAX_OPEN_GROUPS: usize = 24;
const MAX_PIECES: usize = 96;

/// One component of a load or store.
pub struct Piece {
    pub inst: Value,
    pub component: u32,
    pub start: i64,
    end: i64,
}

pub struct Transfer {
    /// The old access in whose place this one is made.
    pub at: Value,
    pub start: i64,
    pub ty: Type,
    pub align: u16,
}

impl Transfer {
    pub fn overlaps(&self, piece: &Piece) -> bool {
        piece.start < self.start + i64::from(self.ty.bytes()) && self.start < piece.end
    }
}

pub struct Group {
    op: Op,
    family: usize,
    pub access: Access,
    /// A power of two, and an offset whose address it divides.
    aligned: (u32, i64),
    pub pieces: Vec<Piece>,
    /// For loads, what the family's stores have written since the first.
    overwritten: Vec<Range<i64>>,
    pub transfers: Vec<Transfer>,
    /// What the transfers made so far have loaded.
    pub loaded: Vec<Part>,
}

#[derive(Default)]
pub struct Plan {
    groups: Vec<Group>,
    group_of: FxHashMap<Value, usize>,
}

/// For each loaded vector, a bit for each component that is used.
fn used_components(unit: &Unit) -> FxHashMap<Value, u16> {
    let mut used = FxHashMap::default();
    for inst in unit.live_insts().filter(|&inst| !unit[inst].op.is_alu()) {
        for vector in unit
            .operands(inst)
            .filter(|&operand| unit.op(operand) == Some(Op::Load) && unit[operand].ty.is_vector())
        {
            *used.entry(vector).or_insert(0) |=
                if let Attr::Component(at) = unit.attr(inst) { 1 << at } else { u16::MAX };
        }
    }
    used
}

impl Plan {
    pub fn new(unit: &Unit, sites: &Sites, context: &Context) -> Self {
        let mut plan = Self::default();
        let used = used_components(unit);
        let mut open: Vec<usize> = Vec::new();
        for inst in unit.live_insts() {
            let op = unit[inst].op;
            let Some(access) = unit.access(inst).filter(|_| matches!(op, Op::Load | Op::Store)) else {
                if op.has_effect() {
                    open.clear();
                }
                continue;
            };
            let components = match used.get(&inst) {
                _ if op == Op::Store => access.write_mask,
                // A hole in the middle costs less to load than to go round.
                Some(&used) if access.is_plain() => {
                    u16::MAX >> used.leading_zeros() & u16::MAX << used.trailing_zeros()
                }
                _ => u16::MAX,
            };
            if access.is_plain() {
                plan.add(unit, &mut open, inst, sites.of(inst), components);
            } else {
                open.clear();
                plan.add(unit, &mut Vec::new(), inst, sites.of(inst), components);
            }
        }
        let ranges = LazyCell::new(|| Ranges::new(unit, context.sizes()));
        let zeros = |factor: Value| match unit.op(factor).map(|_| unit.attr(factor)) {
            Some(Attr::Argument { index, .. }) if context.is_bound_buffer(index) => WORD.ilog2(),
            _ => ranges.of(factor).ones.trailing_zeros(),
        };
        for group in &mut plan.groups {
            let useful = if group.access.space == Space::Shared { WIDEST_SHARED } else { WORD };
            if group.aligned.0 < useful
                && (group.pieces.len() > 1
                    || group.pieces.iter().any(|piece| piece.end - piece.start > group.aligned.0.into()))
            {
                group.aligned =
                    group.aligned.max((1 << sites.zeros(group.family, zeros).min(useful.ilog2()), 0));
            }
            group.cut(context.target());
        }
        plan
    }

    /// The group of a load or store.
    pub fn group_of(&mut self, inst: Value) -> Option<&mut Group> {
        self.group_of.get(&inst).map(|&group| &mut self.groups[group])
    }

    fn add(&mut self, unit: &Unit, open: &mut Vec<usize>, inst: Value, site: Site, components: u16) {
        let (op, ty) = (unit[inst].op, unit.accessed_type(inst));
        let access = unit.access(inst).expect("a load or store has an access");
        let bytes = site.start..site.start + i64::from(ty.bytes());
        open.retain(|&group| self.groups[group].survives(op, &access, site.family, &bytes));
        let is_distant = |group: &Group| {
            let first = group.pieces.first().map_or(inst, |piece| piece.inst);
            group.op == Op::Load && inst.index() - first.index() > MAX_LOAD_DISTANCE
        };
        open.retain(|&group| !is_distant(&self.groups[group]));
        let joins = |&group: &usize| (self.groups[group].op, self.groups[group].family) == (op, site.family);
        let index = open.iter().copied().find(joins).unwrap_or_else(|| {
            if open.len() == MAX_OPEN_GROUPS {
                open.remove(0);
            }
            // The stores of an open group may yet move down past this place.
            let stores = open
                .iter()
                .map(|&group| &self.groups[group])
                .filter(|group| (group.op, group.family) == (Op::Store, site.family));
            let overwritten =
                stores.flat_map(|group| &group.pieces).map(|piece| piece.start..piece.end).collect();
            open.push(self.groups.len());
            self.groups.push(Group {
                op,
                family: site.family,
                access,
                aligned: (1, 0),
                pieces: Vec::new(),
                overwritten,
                transfers: Vec::new(),
                loaded: Vec::new(),
            });
            self.groups.len() - 1
        });
        self.group_of.insert(inst, index);
        let group = &mut self.groups[index];
        group.aligned = group.aligned.max((access.align.into(), site.start));
        let size = i64::from(ty.element().bytes());
        group.pieces.extend((0..ty.components()).filter(|at| components >> at & 1 != 0).map(|component| {
            let start = site.start + i64::from(component) * size;
            Piece { inst, component, start, end: start + size }
        }));
    }
}

impl Group {
    /// Whether the group can take more members after, or with, another access.
    fn survives(&mut self, op: Op, access: &Access, family: usize, bytes: &Range<i64>) -> bool {
        if family != self.family {
            return (op, self.op) == (Op::Load, Op::Load) || !may_conflict(&self.access, access);
        }
        let is_alike = (access.alias, access.invariant) == (self.access.alias, self.access.invariant);
        let has_room = self.pieces.len() + self.overwritten.len() < MAX_PIECES;
        is_alike
            && has_room
            && match (self.op, op) {
                (Op::Load, Op::Load) => !self.overwritten.iter().any(|range| overlap(range, bytes)),
                (Op::Load, _) => {
                    self.overwritten.push(bytes.clone());
                    true
                }
                _ => !self.pieces.iter().any(|piece| overlap(&(piece.start..piece.end), bytes)),
            }
    }

    fn align_at(&self, offset: i64) -> u32 {
        let (align, aligned_offset) = self.aligned;
        1 << (i64::from(align) | (offset - aligned_offset)).trailing_zeros()
    }

    fn cut(&mut self, target: &Target) {
        self.pieces.sort_by_key(|piece| piece.start);
        let mut next = 0;
        while let Some(first) = self.pieces.get(next) {
            let (mut start, mut end, run_start) = (first.start, first.end, next);
            while let Some(piece) = self.pieces.get(next).filter(|piece| piece.start <= end) {
                end = end.max(piece.end);
                next += 1;
            }
            let is_one_scalar = end == first.end;
            while start < end {
                let (align, left) = (self.align_at(start), (end - start) as u32);
                let ty = match align.min(left) {
                    8.. if is_one_scalar => Type::B64,
                    4.. => Type::vector(32, (left / 4).min(target.max_components)),
                    2.. => Type::B16,
                    _ => Type::B8,
                };
                let mut transfer = Transfer { at: Value::ENTRY, start, ty, align: align as u16 };
                let members = self.pieces[run_start..next].iter().filter(|piece| transfer.overlaps(piece));
                let members = members.map(|piece| piece.inst);
                let at = if self.op == Op::Load { members.min() } else { members.max() };
                transfer.at = at.expect("a run has no gaps");
                start += i64::from(ty.bytes());
                self.transfers.push(transfer);
            }
        }
    }
}
