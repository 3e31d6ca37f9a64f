//! Value numbering: finds an equal instruction that is still visible.
//!
//! An instruction is listed under its latest operand, which most often has no other user yet, so that finding it takes
//! no hashing. Those without such an operand, or whose operand has a long list already, go to a hash table.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Builder;
use crate::{Attr, Flags, Function, Inst, Op, Type, Value};

const MAX_LISTED: usize = 4;
/// Ends a list. It is no numbered instruction.
const NONE: Value = Value::ENTRY;

#[derive(Clone, Default)]
pub(super) struct Numbering {
    links: Vec<Links>,
    table: HashTable<(u64, Value)>,
    /// What each instruction was listed under, in order, so that an arm can take its own out again.
    /// [`NONE`] stands for the next entry of `hashed`.
    log: Vec<Value>,
    hashed: Vec<(u64, Value)>,
}

#[derive(Clone, Copy)]
struct Links {
    /// The last instruction listed under this one.
    last_user: Value,
    /// The one before this in the list that it is in.
    previous: Value,
}

const UNLINKED: Links = Links { last_user: NONE, previous: NONE };

impl Numbering {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            links: vec![UNLINKED; capacity],
            table: HashTable::with_capacity(capacity / 16),
            log: Vec::with_capacity(capacity),
            hashed: Vec::with_capacity(capacity / 16),
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    /// Forgets what was numbered after `mark`.
    pub(super) fn forget_since(&mut self, mark: usize) {
        let links = &mut self.links[..];
        for &under in self.log[mark..].iter().rev() {
            if under != NONE {
                let last = links[under.index()].last_user;
                links[under.index()].last_user = links[last.index()].previous;
            } else if let Some((hash, inst)) = self.hashed.pop()
                && let Ok(entry) = self.table.find_entry(hash, |entry| entry.1 == inst)
            {
                entry.remove();
            }
        }
        self.log.truncate(mark);
    }
}

#[inline]
fn is_equal(function: &Function, old: Value, new: Value) -> bool {
    let (old, new) = (&function[old], &function[new]);
    let has_same_attr = || function.attrs[old.attr as usize] == function.attrs[new.attr as usize];
    let has_same_list = || new.arg_count == Inst::LISTED && function.args_of(old) == function.args_of(new);
    (old.op, old.ty, old.arg_count) == (new.op, new.ty, new.arg_count)
        && (old.args == new.args || has_same_list())
        && (old.attr == new.attr || has_same_attr())
}

impl Builder {
    /// An equal visible instruction, or else a new one.
    pub(crate) fn numbered(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        let new = self.push(op, flags, ty, attr, args, true);
        self.number(new, self.function[new].padded_args().unwrap_or([NONE; 3]))
    }

    /// Lists the last instruction, which has these operands, or else takes it back and gives an equal one.
    #[inline(always)]
    pub(super) fn number(&mut self, new: Value, [a, b, c]: [Value; 3]) -> Value {
        let under = a.or_entry().max(b.or_entry()).max(c.or_entry());
        let Numbering { links, log, .. } = &mut self.numbering;
        // A new instruction's own links are still empty.
        if new.index() < links.len() && under != NONE && links[under.index()].last_user == NONE {
            links[under.index()].last_user = new;
            log.push(under);
            return new;
        }
        self.search(new, under)
    }

    #[inline(never)]
    fn search(&mut self, new: Value, under: Value) -> Value {
        let Numbering { links, log, .. } = &mut self.numbering;
        if links.len() <= new.index() {
            links.resize(2 * new.index() + 32, UNLINKED);
        }
        let first = links[under.index()].last_user;
        let mut user = first;
        for _ in (0..MAX_LISTED).filter(|_| under != NONE) {
            if user == NONE {
                (links[new.index()].previous, links[under.index()].last_user) = (first, new);
                log.push(under);
                return new;
            } else if is_equal(&self.function, user, new) {
                return self.share(user);
            }
            user = links[user.index()].previous;
        }
        self.search_by_hash(new)
    }

    fn search_by_hash(&mut self, new: Value) -> Value {
        let (function, Numbering { table, log, hashed, .. }) = (&self.function, &mut self.numbering);
        let hash = match function[new].padded_args() {
            Some([a, b, c]) => FxBuildHasher.hash_one((function[new].op, a, b, c, function.attr(new))),
            None => FxBuildHasher.hash_one(function.args(new)),
        };
        if let Some(&(_, old)) = table.find(hash, |entry| entry.0 == hash && is_equal(function, entry.1, new))
        {
            return self.share(old);
        }
        table.insert_unique(hash, (hash, new), |entry| entry.0);
        hashed.push((hash, new));
        log.push(NONE);
        new
    }

    /// Takes the last instruction back, and lets `old` serve for it too.
    fn share(&mut self, old: Value) -> Value {
        let function = &mut self.function;
        let new = function.insts.pop().expect("it has just been added");
        if new.attr != 0 {
            function.attrs.pop();
        }
        if new.arg_count == Inst::LISTED {
            function.listed_args.truncate(new.args[0].index());
        }
        // The one instruction must keep what either keeps, and may promise only what both promise.
        let shared = &mut function.insts[old.index()].flags;
        *shared = (*shared | new.flags) & Flags::STRICT | *shared & new.flags;
        old
    }
}
