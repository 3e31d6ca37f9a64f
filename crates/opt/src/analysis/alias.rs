//! Whether memory accesses may touch the same bytes.

use std::ops::Range;

use treepie_ir::{Access, Space};

/// Whether a write with one of two accesses could change what the other touches, whatever their addresses.
pub fn may_conflict(a: &Access, b: &Access) -> bool {
    let spaces_meet = a.space == b.space || a.space == Space::Generic || b.space == Space::Generic;
    let classes_meet = a.alias == b.alias || a.alias == 0 || b.alias == 0;
    spaces_meet && classes_meet && !a.invariant && !b.invariant
}

pub fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}
