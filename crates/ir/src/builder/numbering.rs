//! Value numbering: finds an equal instruction that is still visible.
//!
//! An instruction is listed under its latest operand, which most often has no other user yet, so that finding it takes
//! no hashing. Those without such an operand, or whose operand has a long list already, go to a hash table.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Builder;
use crate::{Attr, Flags, Function, Op, Properties, Type, Value};

const MAX_LISTED: usize = 4;
/// Ends a list. It is no numbered instruction.
const NONE: Value = Value::ENTRY;

#[derive(Default)]
pub(super) struct Numbering {
    links: Vec<Links>,
    table: HashTable<(u64, Value)>,
    /// What has been numbered, in order, so that an arm can take its own out again.
    log: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Links {
    /// The last instruction listed under this one.
    last_user: Value,
    /// The one before this in the list that it is in.
    previous: Value,
}

#[derive(Clone, Copy)]
enum Entry {
    Listed { under: Value },
    Hashed { hash: u64, inst: Value },
}

impl Numbering {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            links: Vec::with_capacity(capacity),
            table: HashTable::new(),
            log: Vec::with_capacity(capacity),
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    /// Forgets what was numbered after `mark`.
    pub(super) fn forget_since(&mut self, mark: usize) {
        for entry in self.log.drain(mark..).rev() {
            match entry {
                Entry::Listed { under } => {
                    let last = self.links[under.index()].last_user;
                    self.links[under.index()].last_user = self.links[last.index()].previous;
                }
                Entry::Hashed { hash, inst } => {
                    if let Ok(entry) = self.table.find_entry(hash, |entry| entry.1 == inst) {
                        entry.remove();
                    }
                }
            }
        }
    }

    /// The equal instruction, or else the entry for the next one of `function`.
    #[inline]
    fn find(
        &self,
        function: &Function,
        op: Op,
        ty: Type,
        attr: &Attr,
        args: &[Value],
    ) -> Result<Value, Entry> {
        let is_equal = |inst: Value| {
            (function[inst].op, function[inst].ty) == (op, ty)
                && function.args(inst) == args
                && function.attr(inst) == *attr
        };
        if let Some(&under) = args.iter().filter(|arg| !arg.is_constant()).max() {
            let mut user = self.links.get(under.index()).map_or(NONE, |links| links.last_user);
            for _ in 0..MAX_LISTED {
                if user == NONE {
                    return Err(Entry::Listed { under });
                } else if is_equal(user) {
                    return Ok(user);
                }
                user = self.links[user.index()].previous;
            }
        }
        let hash = FxBuildHasher.hash_one((op, ty, attr, args));
        let found = self.table.find(hash, |entry| entry.0 == hash && is_equal(entry.1));
        found.map(|entry| entry.1).ok_or(Entry::Hashed { hash, inst: Value::at(function.inst_count()) })
    }

    #[inline]
    fn insert(&mut self, entry: Entry, inst: Value) {
        match entry {
            Entry::Listed { under } => {
                if self.links.len() <= inst.index() {
                    let room = self.links.capacity().max(2 * inst.index());
                    self.links.resize(room, Links { last_user: NONE, previous: NONE });
                }
                self.links[inst.index()].previous =
                    std::mem::replace(&mut self.links[under.index()].last_user, inst);
            }
            Entry::Hashed { hash, .. } => _ = self.table.insert_unique(hash, (hash, inst), |entry| entry.0),
        }
        self.log.push(entry);
    }
}

impl Builder {
    /// An equal visible instruction, or else a new one.
    pub(crate) fn numbered(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        match self.numbering.find(&self.function, op, ty, &attr, args) {
            Ok(inst) => {
                // The one instruction must keep what either keeps, and may promise only what both promise.
                let shared = &mut self.function.insts[inst.index()].flags;
                *shared = (*shared | flags) & Flags::STRICT | *shared & flags;
                inst
            }
            Err(entry) => {
                let inst = self.append(op, flags, ty, attr, args);
                self.numbering.insert(entry, inst);
                inst
            }
        }
    }

    /// Adds a pure scalar instruction that neither folds nor fits a rule.
    #[inline]
    pub(crate) fn unsimplified(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        attr: Attr,
        args: &mut [Value],
    ) -> Value {
        if !(self.simplify && self.reachable) {
            return self.inst(op, flags, ty, attr, args);
        }
        if op.is(Properties::COMMUTATIVE) && args[0] > args[1] {
            args.swap(0, 1);
        }
        self.numbered(op, flags, ty, attr, args)
    }
}
