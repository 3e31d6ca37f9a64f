//! Value numbering: finds an equal instruction that is still visible.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Builder;
use crate::{Attr, Flags, Op, Type, Value};

#[derive(Default)]
pub(super) struct Numbering {
    table: HashTable<Entry>,
    /// The table's entries in order of insertion, so that an arm can take its own out again.
    log: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u64,
    inst: Value,
}

impl Numbering {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { table: HashTable::with_capacity(capacity), log: Vec::with_capacity(capacity) }
    }

    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    /// Forgets what was numbered after `mark`.
    pub(super) fn forget_since(&mut self, mark: usize) {
        for Entry { hash, inst } in self.log.drain(mark..) {
            if let Ok(entry) = self.table.find_entry(hash, |entry| entry.inst == inst) {
                entry.remove();
            }
        }
    }
}

impl Builder {
    /// An equal visible instruction, or else a new one.
    pub(crate) fn numbered(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        let hash = FxBuildHasher.hash_one((op, ty, attr, args));
        let function = &self.function;
        let equal = |entry: &Entry| {
            let inst = &function[entry.inst];
            entry.hash == hash
                && (inst.op, inst.ty) == (op, ty)
                && function.args(entry.inst) == args
                && function.attr(entry.inst) == attr
        };
        if let Some(&Entry { inst, .. }) = self.numbering.table.find(hash, equal) {
            // The one instruction must keep what either keeps, and may promise only what both promise.
            let shared = &mut self.function.insts[inst.index()].flags;
            *shared = (*shared | flags) & Flags::STRICT | *shared & flags;
            return inst;
        }
        let entry = Entry { hash, inst: self.append(op, flags, ty, attr, args) };
        self.numbering.table.insert_unique(hash, entry, |entry| entry.hash);
        self.numbering.log.push(entry);
        entry.inst
    }
}
