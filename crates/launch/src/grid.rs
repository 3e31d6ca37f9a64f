//! The work-items of a launch, and their division into work-groups.

use std::array;

/// A range of work-items in up to three dimensions. Unused dimensions have size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u32,
    /// Counted in work-items. Where it is no multiple of `local`, the last group is smaller.
    pub global: [u64; 3],
    pub local: [u32; 3],
    /// The global id of the first work-item.
    pub offset: [u64; 3],
}

/// One work-group of a grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// The position among all groups, x fastest.
    pub index: u64,
    pub id: [u32; 3],
    /// Below the grid's local size in a partial group.
    pub size: [u32; 3],
    /// The global id of the group's first work-item.
    pub origin: [u64; 3],
}

impl Grid {
    /// A grid with as many dimensions as `global` has. Missing local sizes are 1.
    pub fn new(global: &[u64], local: &[u32]) -> Self {
        Self {
            dimensions: global.len() as u32,
            global: array::from_fn(|axis| global.get(axis).copied().unwrap_or(1)),
            local: array::from_fn(|axis| local.get(axis).copied().unwrap_or(1)),
            offset: [0; 3],
        }
    }

    /// The largest local size of at most `most_items` that divides `global`, filling x first.
    pub fn choose_local(global: [u64; 3], most_items: u32) -> [u32; 3] {
        let mut room = most_items;
        global.map(|size| {
            let local = (1..=room).rev().find(|&local| size.is_multiple_of(local.into())).unwrap_or(1);
            room /= local;
            local
        })
    }

    /// The groups along each axis, partial ones included.
    pub fn group_counts(&self) -> [u64; 3] {
        array::from_fn(|axis| self.global[axis].div_ceil(self.local[axis].into()))
    }

    pub fn group_count(&self) -> u64 {
        self.group_counts().into_iter().fold(1, u64::saturating_mul)
    }

    /// The work-items in a whole group.
    pub fn local_items(&self) -> u64 {
        self.local.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    /// Whether all groups are whole.
    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(self.local[axis].into()))
    }

    pub fn group(&self, index: u64) -> Group {
        let [across, down, _] = self.group_counts();
        let id = [index % across, index / across % down, index / across / down];
        let start: [u64; 3] = array::from_fn(|axis| id[axis] * u64::from(self.local[axis]));
        Group {
            index,
            id: id.map(|id| id as u32),
            size: array::from_fn(|axis| {
                (self.global[axis] - start[axis]).min(self.local[axis].into()) as u32
            }),
            origin: array::from_fn(|axis| self.offset[axis].wrapping_add(start[axis])),
        }
    }
}

impl Group {
    pub fn items(&self) -> u32 {
        self.size.iter().product()
    }

    /// The local id of the group's `item`-th work-item, x fastest.
    pub fn local_id(&self, item: u32) -> [u32; 3] {
        let [across, down, _] = self.size;
        [item % across, item / across % down, item / across / down]
    }

    pub fn global_id(&self, item: u32) -> [u64; 3] {
        let local = self.local_id(item);
        array::from_fn(|axis| self.origin[axis].wrapping_add(local[axis].into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_groups_are_partial() {
        let grid = Grid { offset: [100, 0, 0], ..Grid::new(&[10, 3], &[4, 2]) };
        assert_eq!(grid.group_count(), 6);
        let last = grid.group(5);
        assert_eq!((last.id, last.size), ([2, 1, 0], [2, 1, 1]));
        assert_eq!(last.global_id(1), [109, 2, 0]);
    }

    #[test]
    fn a_chosen_local_size_divides_the_grid() {
        assert_eq!(Grid::choose_local([12, 100, 7], 64), [12, 5, 1]);
    }
}
