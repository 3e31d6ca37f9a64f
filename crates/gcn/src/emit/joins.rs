//! Plans the masks that bring parted lanes together again.
//!
//! Each join has a mask, which starts its life at the last place that the wave passes before it can reach the join
//! or send lanes to it. If all lanes that are active there come to the join, the mask is a copy of `exec` and the
//! jumps leave it alone. Otherwise it starts empty, and each jump adds its lanes.

use treepie_codegen::{Cfg, Layout};

#[derive(Clone, Copy)]
pub struct Join {
    /// Which of the masks that exist at once it has.
    pub mask: u32,
    /// The mask holds all lanes that go on from the join, since it is a copy of `exec`.
    pub is_closed: bool,
    /// The mask replaces `exec`: no active lane can arrive that is not in it.
    pub overwrites: bool,
    /// The block whose jump is the first to send lanes, if the mask starts there and need not be cleared.
    pub first_sender: Option<usize>,
}

/// A block has two places: after its join, and before its jump.
fn after_join(block: usize) -> usize {
    2 * block
}

fn before_jump(block: usize) -> usize {
    2 * block + 1
}

pub struct Joins {
    pub at: Vec<Option<Join>>,
    /// The join to which each block sends lanes.
    pub sends_to: Vec<Option<usize>>,
    /// The joins whose masks start at each place.
    starts: Vec<Vec<usize>>,
    pub masks: u32,
}

/// The immediate dominators of the places, over the ways that the wave can take.
struct Dominators(Vec<Option<usize>>);

impl Dominators {
    fn new(layout: &Layout) -> Self {
        let mut this = Self(vec![None; 2 * layout.jumps.len() + 1]);
        this.0[0] = Some(0);
        for (block, jump) in layout.jumps.iter().enumerate() {
            this.link(after_join(block), Some(before_jump(block)));
            this.link(
                after_join(block),
                layout.next_join_before(block).filter(|_| layout.is_join[block]).map(after_join),
            );
            let falls = jump.is_none_or(|jump| jump.condition.is_some());
            this.link(before_jump(block), falls.then_some(after_join(block + 1)));
            let forward = jump.filter(|jump| jump.target > block);
            let taken = forward.and_then(|jump| {
                if jump.divergent { layout.next_join_after(block) } else { Some(jump.target) }
            });
            this.link(before_jump(block), taken.map(after_join));
        }
        this
    }

    fn link(&mut self, from: usize, to: Option<usize>) {
        if let (Some(_), Some(to)) = (self.0[from], to) {
            self.0[to] = Some(self.0[to].map_or(from, |known| self.common(known, from)));
        }
    }

    fn parent(&self, place: usize) -> usize {
        self.0[place].unwrap_or(0)
    }

    fn common(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = if a > b { (self.parent(a), b) } else { (a, self.parent(b)) };
        }
        a
    }
}

impl Joins {
    pub fn new(layout: &Layout, cfg: &Cfg) -> Self {
        let count = layout.jumps.len();
        let dominators = Dominators::new(layout);
        let mut this = Self {
            at: vec![None; count],
            sends_to: vec![None; count],
            starts: vec![Vec::new(); 2 * count],
            masks: 0,
        };
        let (mut senders, mut gets_active_lanes) = (vec![Vec::new(); count], vec![false; count + 1]);
        for (block, jump) in layout.jumps.iter().enumerate() {
            let leaves_loop = jump.is_some_and(|jump| jump.divergent && jump.target <= block);
            gets_active_lanes[block + 1] |= jump.is_none_or(|jump| jump.condition.is_some() && !leaves_loop);
            match jump {
                Some(jump) if leaves_loop => {
                    this.sends_to[block] = cfg.loop_at(jump.target).map(|left| left.latch + 1)
                }
                Some(jump) if jump.divergent => this.sends_to[block] = Some(jump.target),
                Some(jump) => gets_active_lanes[jump.target] = true,
                None => {}
            }
            this.sends_to[block].iter().for_each(|&join| senders[join].push(block));
        }

        // The blocks that have sent lanes to joins which still lie ahead, and the loops that lie behind.
        let (mut pending, mut left_loops) = (Vec::<(usize, usize)>::new(), Vec::new());
        for (join, senders) in senders.iter().enumerate() {
            while pending.last().is_some_and(|&(_, target)| target <= join) {
                pending.pop();
            }
            if !senders.is_empty() {
                let places = senders.iter().map(|&sender| before_jump(sender));
                let mut start = places.fold(dominators.parent(after_join(join)), |start, place| {
                    dominators.common(start, place)
                });
                // The lanes that leave a loop gather over all its iterations.
                let around = |place: usize| {
                    left_loops.iter().find(|&&(header, latch)| (header..=latch).contains(&(place / 2)))
                };
                while let Some(&(header, _)) = around(start) {
                    start = dominators.parent(after_join(header));
                }
                let is_closed =
                    start % 2 == 1 && pending.last().is_none_or(|&(sender, _)| sender < start / 2);
                let first_sender = senders.first().copied().filter(|&sender| before_jump(sender) == start);
                this.at[join] = Some(Join {
                    mask: 0,
                    is_closed,
                    overwrites: is_closed || !gets_active_lanes[join],
                    first_sender,
                });
                this.starts[start].push(join);
            }
            pending.extend(this.sends_to[join].map(|target| (join, target)));
            if let Some(header) = header_of(cfg, join) {
                // An outer loop stands for those inside it.
                left_loops.retain(|&(inner, _)| inner < header);
                left_loops.push((header, join));
            }
        }
        this.number_masks();
        this
    }

    fn number_masks(&mut self) {
        let mut free = std::collections::BTreeSet::new();
        for (place, starting) in self.starts.iter().enumerate() {
            free.extend(self.at[place / 2].filter(|_| place == after_join(place / 2)).map(|join| join.mask));
            for &block in starting.iter().rev() {
                let mask = free.pop_first().unwrap_or(self.masks);
                self.masks = self.masks.max(mask + 1);
                self.at[block].iter_mut().for_each(|join| join.mask = mask);
            }
        }
    }

    pub fn starting_after_join(&self, block: usize) -> &[usize] {
        &self.starts[after_join(block)]
    }

    pub fn starting_before_jump(&self, block: usize) -> &[usize] {
        &self.starts[before_jump(block)]
    }
}

/// The header of the loop that ends with this block.
fn header_of(cfg: &Cfg, latch: usize) -> Option<usize> {
    cfg.successors(treepie_codegen::Graph::Logical, latch).first().copied().filter(|&header| header <= latch)
}
