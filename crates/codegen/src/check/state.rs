//! What every register holds at one point of a program.
//!
//! Each block keeps one of these, and a kernel that spills can have tens of thousands of places. So copies share
//! the pages that neither has written.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{File, Reg, Value};

const PAGE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Value(Value),
    Immediate(u64),
}

pub(super) type Place = (File, Reg);

#[derive(Clone, Default)]
pub(super) struct State {
    pages: FxHashMap<(File, usize), Rc<[Option<Content>; PAGE]>>,
}

impl State {
    pub fn get(&self, (file, reg): Place) -> Option<Content> {
        self.pages.get(&(file, reg as usize / PAGE))?[reg as usize % PAGE]
    }

    pub fn set(&mut self, (file, reg): Place, content: Option<Content>) {
        let page = self.pages.entry((file, reg as usize / PAGE)).or_insert_with(|| Rc::new([None; PAGE]));
        Rc::make_mut(page)[reg as usize % PAGE] = content;
    }

    /// Forgets what `other` does not also hold, and says whether there was any.
    pub fn intersect(&mut self, other: &Self) -> bool {
        let mut forgot = false;
        for (key, ours) in &mut self.pages {
            let theirs = other.pages.get(key);
            if theirs.is_some_and(|theirs| Rc::ptr_eq(ours, theirs)) {
                continue;
            }
            for at in 0..PAGE {
                if ours[at].is_some() && ours[at] != theirs.and_then(|theirs| theirs[at]) {
                    Rc::make_mut(ours)[at] = None;
                    forgot = true;
                }
            }
        }
        forgot
    }
}
