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
    pub fn of(operand: &Operand, start: Reg) -> Self {
        Self { start, len: operand.len() as u32 }
    }

    pub fn regs(self) -> Range<Reg> {
        self.start..self.start + self.len
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.start + other.len && other.start < self.start + self.len
    }

    /// Whether an operand may start here.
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

    pub fn len(&self) -> u32 {
        self.occupants.len() as u32
    }

    pub fn clear(&mut self) {
        self.occupants.fill(None);
    }

    pub fn occupant(&self, reg: Reg) -> Option<Value> {
        self.occupants[reg as usize]
    }

    pub fn put(&mut self, reg: Reg, value: Value) {
        self.occupants[reg as usize] = Some(value);
    }

    pub fn release(&mut self, reg: Reg) {
        self.occupants[reg as usize] = None;
    }

    pub fn want(&mut self, window: Window, until: u32) {
        for wanted in self.wanted_until.iter_mut().skip(window.start as usize).take(window.len as usize) {
            *wanted = until.max(*wanted);
        }
    }

    pub fn contains(&self, window: Window) -> bool {
        window.start + window.len <= self.len()
    }

    /// Whether each register of a window is free or holds a `replaceable` value.
    pub fn admits(&self, window: Window, replaceable: impl Fn(Value) -> bool) -> bool {
        self.contains(window) && window.regs().all(|reg| self.occupant(reg).is_none_or(&replaceable))
    }

    /// The next `usable` window; if `polite`, one that no later value would like at position `now`.
    pub fn find(
        &mut self,
        len: u32,
        align: u32,
        now: u32,
        polite: bool,
        usable: impl Fn(&Self, Window) -> bool,
    ) -> Option<Reg> {
        let from = self.cursor.next_multiple_of(align).min(self.len());
        let mut starts = (from..self.len()).step_by(align as usize).chain((0..from).step_by(align as usize));
        let start = starts.find(|&start| {
            let window = Window { start, len };
            usable(self, window)
                && !(polite && window.regs().any(|reg| self.wanted_until[reg as usize] > now))
        })?;
        self.cursor = start + len;
        Some(start)
    }
}
