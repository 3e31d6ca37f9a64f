//! Finds data races in global memory, on request. Groups then run one after another.
//!
//! Time is cut into epochs at the start of each group, at barriers and at atomics. Each byte remembers who
//! last changed it and who has read it. An access is ordered after an earlier one of its own subgroup, of its
//! group before a barrier, and of a group that went on to an atomic, provided that its own has made one too.

use std::ops::Range;

use rustc_hash::FxHashMap;
use treepie_launch::{Access, Buffer, FaultKind, Group};

const PAGE: usize = 256;
const SEVERAL: u32 = u32::MAX;

/// An earlier access. Epoch 0 stands for none.
#[derive(Clone, Copy, Default)]
struct Mark {
    epoch: u32,
    subgroup: u32,
}

#[derive(Clone, Copy, Default)]
struct Byte {
    writer: Mark,
    reader: Mark,
}

#[derive(Clone, Copy, Default)]
struct Epoch {
    group: [u32; 3],
    /// Its group has made an atomic access since.
    published: bool,
}

/// Who is running, and what is ordered before them.
#[derive(Default)]
struct Order {
    epochs: Vec<Epoch>,
    subgroup: u32,
    /// The first epochs of this group, and after its latest barrier.
    group_start: u32,
    barrier: u32,
    has_made_atomic: bool,
    /// Some mark holds the present epoch.
    is_marked: bool,
}

impl Order {
    fn now(&self) -> u32 {
        self.epochs.len() as u32
    }

    fn start_epoch(&mut self, group: [u32; 3]) -> u32 {
        if !std::mem::take(&mut self.is_marked) {
            self.epochs.pop();
        }
        self.epochs.push(Epoch { group, published: false });
        self.now()
    }

    fn group(&self) -> [u32; 3] {
        self.epochs.last().map_or([0; 3], |epoch| epoch.group)
    }

    /// The epoch of a mark that is not ordered before the present.
    fn unordered(&self, mark: Mark) -> Option<Epoch> {
        let epoch = self.epochs[mark.epoch.checked_sub(1)? as usize];
        let in_group =
            mark.epoch >= self.group_start && (mark.epoch < self.barrier || mark.subgroup == self.subgroup);
        (!(in_group || epoch.published && self.has_made_atomic)).then_some(epoch)
    }

    fn mark(&mut self) -> Mark {
        self.is_marked = true;
        Mark { epoch: self.now(), subgroup: self.subgroup }
    }
}

#[derive(Default)]
pub struct Races {
    pages: FxHashMap<u64, Box<[Byte; PAGE]>>,
    order: Order,
    /// Addresses that each group has to itself in turn.
    pub private: Range<u64>,
}

impl Races {
    pub fn start_group(&mut self, group: &Group) {
        let first = self.order.start_epoch(group.id);
        (self.order.group_start, self.order.barrier, self.order.has_made_atomic) = (first, first, false);
    }

    pub fn switch_to(&mut self, subgroup: u32) {
        self.order.subgroup = subgroup;
    }

    pub fn barrier(&mut self) {
        self.order.barrier = self.order.start_epoch(self.order.group());
    }

    #[cold]
    pub fn read(&mut self, buffer: &Buffer, address: u64, size: usize) -> Result<(), FaultKind> {
        (address..address + size as u64).try_for_each(|address| self.reach(Access::Read, buffer, address))
    }

    /// A write that leaves a byte as it was cannot change any result, and is no race.
    #[cold]
    pub fn write(&mut self, buffer: &Buffer, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        for (&new, address) in bytes.iter().zip(address..) {
            let mut old = [0];
            buffer.read(address, &mut old)?;
            if old != [new] {
                self.reach(Access::Write, buffer, address)?;
            }
        }
        Ok(())
    }

    /// An atomic only races with an earlier write, since a compare-and-swap loop starts with a plain read.
    #[cold]
    pub fn atomic(&mut self, buffer: &Buffer, address: u64, size: u32) -> Result<(), FaultKind> {
        (address..address + u64::from(size))
            .try_for_each(|address| self.reach(Access::Atomic, buffer, address))?;
        let order = &mut self.order;
        let own = order.epochs[order.group_start as usize - 1..].iter_mut().rev();
        own.take_while(|epoch| !epoch.published).for_each(|epoch| epoch.published = true);
        order.has_made_atomic = true;
        order.start_epoch(order.group());
        Ok(())
    }

    fn reach(&mut self, access: Access, buffer: &Buffer, address: u64) -> Result<(), FaultKind> {
        if self.private.contains(&address) {
            return Ok(());
        }
        let page =
            self.pages.entry(address / PAGE as u64).or_insert_with(|| Box::new([Byte::default(); PAGE]));
        let (byte, order) = (&mut page[address as usize % PAGE], &mut self.order);
        let race = |earlier, epoch: Epoch| FaultKind::GlobalRace {
            buffer: buffer.name().into(),
            offset: address - buffer.address(),
            access,
            earlier,
            other_group: Some(epoch.group).filter(|&group| group != order.group()),
        };
        match (order.unordered(byte.writer), access, order.unordered(byte.reader)) {
            (Some(epoch), ..) => return Err(race(Access::Write, epoch)),
            (None, Access::Write, Some(epoch)) => return Err(race(Access::Read, epoch)),
            (None, Access::Write, None) => byte.writer = order.mark(),
            (None, Access::Read, Some(_)) => byte.reader.subgroup = SEVERAL,
            (None, Access::Read, None) => byte.reader = order.mark(),
            (None, Access::Atomic, _) => {}
        }
        Ok(())
    }
}
