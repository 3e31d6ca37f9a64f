//! Whether memory accesses may touch the same bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use treepie_ir::{Access, Op, Space, Value};

use super::unit::Unit;

/// Whether a write with one of two accesses could change what the other touches, whatever their addresses.
pub fn may_conflict(a: &Access, b: &Access) -> bool {
    let spaces_meet = a.space == b.space || a.space == Space::Generic || b.space == Space::Generic;
    let classes_meet = a.alias == b.alias || a.alias == 0 || b.alias == 0;
    spaces_meet && classes_meet && !a.invariant && !b.invariant
}

pub fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// A set of the spaces that can be written.
#[derive(Clone, Copy, Default)]
pub struct Spaces(u8);

impl Spaces {
    const WRITABLE: [Space; 3] = [Space::Global, Space::Shared, Space::Private];

    fn of(spaces: &[Space]) -> Self {
        Self(spaces.iter().fold(0, |set, &space| set | 1 << space as u8))
    }

    /// The spaces that may read differently after an instruction: by its own write, or by others' that it lets in.
    pub fn written_by(unit: &Unit, inst: Value) -> Self {
        let common = Self::of(&[Space::Global, Space::Shared]);
        match (unit[inst].op, unit.access(inst)) {
            (Op::Call, _) => Self::of(&Self::WRITABLE),
            (Op::Fence | Op::Barrier, _) => common,
            (op, Some(access)) if op != Op::Load || !access.is_plain() => {
                let own = if access.space == Space::Generic {
                    Self::of(&Self::WRITABLE)
                } else {
                    Self::of(&[access.space])
                };
                Self(own.0 | if access.order.acquires() { common.0 } else { 0 })
            }
            _ => Self::default(),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Space> {
        Self::WRITABLE.into_iter().filter(move |&space| self.0 >> space as u8 & 1 != 0)
    }
}

#[derive(Clone, Copy, Default)]
struct Written {
    spaces: Spaces,
    /// A bit for each alias class of global memory, modulo 64. All are set by a write of no class.
    classes: u64,
}

/// What each loop may write.
pub struct LoopWrites(FxHashMap<Value, Written>);

fn class_bits(access: Option<Access>) -> u64 {
    access
        .filter(|access| access.alias != 0 && access.is_plain())
        .map_or(u64::MAX, |access| 1 << (access.alias % 64))
}

impl LoopWrites {
    pub fn new(unit: &Unit) -> Self {
        let mut loops = FxHashMap::default();
        let mut open: Vec<Written> = Vec::new();
        for inst in unit.live_insts() {
            let scope = unit.scopes.parent(inst);
            let written = match unit[inst].op {
                Op::Loop => {
                    open.push(Written::default());
                    continue;
                }
                Op::End if unit[scope].op == Op::Loop => {
                    *loops.entry(scope).or_insert(open.pop().unwrap_or_default())
                }
                _ if open.is_empty() => continue,
                _ => {
                    let spaces = Spaces::written_by(unit, inst);
                    let is_global = spaces.iter().any(|space| space == Space::Global);
                    Written { spaces, classes: if is_global { class_bits(unit.access(inst)) } else { 0 } }
                }
            };
            if let Some(around) = open.last_mut() {
                around.spaces.0 |= written.spaces.0;
                around.classes |= written.classes;
            }
        }
        Self(loops)
    }

    pub fn spaces(&self, scope: Value) -> Spaces {
        self.0[&scope].spaces
    }

    /// Whether a load may read something else on a later trip of a loop.
    pub fn may_change(&self, scope: Value, access: Access) -> bool {
        let Written { spaces, classes } = self.0[&scope];
        match access.space {
            _ if access.invariant => false,
            Space::Global => classes & class_bits(Some(access)) != 0,
            space => spaces.iter().any(|written| written == space || space == Space::Generic),
        }
    }
}
