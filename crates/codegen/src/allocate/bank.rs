//! What each register of a bank holds, and the search for free ones.

use std::ops::Range;

use crate::{Constraint, Operand, Reg, Value};

/// Consecutive registers.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: Reg,
    pub len: u32,
}

impl Window {
    #[inline]
    pub fn of(operand: &Operand, start: Reg) -> Self {
        Self { start, len: operand.len() as u32 }
    }

    #[inline]
    pub fn regs(self) -> Range<Reg> {
        self.start..self.start + self.len
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.start + other.len && other.start < self.start + self.len
    }

    /// Whether an operand may start here.
    #[inline]
    pub fn suits(self, operand: &Operand) -> bool {
        match operand.constraint {
            Constraint::Fixed(reg) => self.start == u32::from(reg),
            _ => self.start.is_multiple_of(operand.align.into()),
        }
    }
}

pub(super) struct Bank {
    occupants: Vec<Option<Value>>,
    /// The position in the program until which some later value would like each register.
    wanted_until: Vec<u32>,
    /// Searches go round from here, so that neighbouring instructions do not depend on each other by accident.
    cursor: Reg,
}

impl Bank {
    pub fn new(registers: u32) -> Self {
        Self {
            occupants: vec![None; registers as usize],
            wanted_until: vec![0; registers as usize],
            cursor: 0,
        }
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.occupants.len() as u32
    }

    #[inline]
    pub fn clear(&mut self) {
        self.occupants.fill(None);
    }

    #[inline]
    pub fn occupant(&self, reg: Reg) -> Option<Value> {
        self.occupants[reg as usize]
    }

    #[inline]
    pub fn put(&mut self, reg: Reg, value: Value) {
        self.occupants[reg as usize] = Some(value);
    }

    #[inline]
    pub fn release(&mut self, reg: Reg) {
        self.occupants[reg as usize] = None;
    }

    #[inline]
    pub fn want(&mut self, window: Window, until: u32) {
        for wanted in self.wanted_until.iter_mut().skip(window.start as usize).take(window.len as usize) {
            *wanted = until.max(*wanted);
        }
    }

    #[inline]
    pub fn contains(&self, window: Window) -> bool {
        window.start + window.len <= self.len()
    }

    /// Whether each register of a window is free or holds a `replaceable` value.
    #[inline]
    pub fn admits(&self, window: Window, replaceable: impl Fn(Value) -> bool) -> bool {
        self.contains(window) && window.regs().all(|reg| self.occupant(reg).is_none_or(&replaceable))
    }

    /// The next `usable` window; if `polite`, one that no later value would like at position `now`.
    #[inline]
    pub fn find(
        &mut self,
        len: u32,
        align: u32,
        now: u32,
        polite: bool,
        usable: impl Fn(&Self, Window) -> bool,
    ) -> Option<Reg> {
        let (from, end) = (self.cursor.next_multiple_of(align).min(self.len()), self.len());
        let mut start = if from == end { 0 } else { from };
        for tried in 0.. {
            if tried * align >= end {
                return None;
            }
            let window = Window { start, len };
            let is_wanted = || window.regs().any(|reg| self.wanted_until[reg as usize] > now);
            if usable(self, window) && !(polite && is_wanted()) {
                break;
            }
            start = if start + align < end { start + align } else { 0 };
        }
        self.cursor = start + len;
        Some(start)
    }
}
