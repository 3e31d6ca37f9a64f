//! Keeps a script of a few lines from asking for any amount of memory.

use std::cell::Cell;

use treepie_launch::limits::Limit;

use super::script::Parsed;

/// How much of a limit has been used.
pub struct Room {
    limit: Limit,
    used: Cell<usize>,
}

impl Room {
    pub fn new(limit: Limit) -> Self {
        Self { limit, used: Cell::new(0) }
    }

    pub fn take(&self, amount: usize) -> Parsed<usize> {
        self.used.set(self.used.get().saturating_add(amount));
        self.limit.check(self.used.get()).map(|()| amount)
    }

    /// Adds zeros to `bytes` until there are at least `size`.
    pub fn grow(&self, bytes: &mut Vec<u8>, size: usize) -> Parsed {
        let more = self.take(size.saturating_sub(bytes.len()))?;
        bytes.resize(bytes.len() + more, 0);
        Ok(())
    }
}
