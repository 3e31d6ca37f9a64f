//! Moves values so that an instruction's vectors lie side by side.

use std::cmp::Reverse;

use super::bank::Window;
use super::moves::{Move, sequence};
use super::{Allocator, bank_of};
use crate::{Constraint, Inst, Machine, Operand, Reg, Value};

/// An operand that gets a window of its own.
struct Request<'a> {
    operand: &'a Operand,
    is_source: bool,
}

impl<M: Machine> Allocator<'_, M> {
    /// Puts the sources of one bank where they must be and, `with_results`, clears windows for its results too.
    pub(super) fn repair(&mut self, inst: &Inst<M>, bank: usize, with_results: bool) {
        let values = self.values;
        let in_bank = |operand: &&Operand| !operand.is_empty() && bank_of::<M>(operand) == bank;
        let mut requests: Vec<Request> = Vec::new();
        for operand in inst.sources.iter().filter(in_bank).filter(|source| source.needs_window()) {
            if !requests.iter().any(|other| values.part(other.operand, 0) == values.part(operand, 0)) {
                requests.push(Request { operand, is_source: true });
            }
        }
        let results = inst.results.iter().filter(in_bank).filter(|_| with_results);
        requests.extend(results.map(|operand| Request { operand, is_source: false }));
        requests.sort_by_key(|Request { operand, .. }| {
            Reverse((matches!(operand.constraint, Constraint::Fixed(_)), operand.align, operand.len()))
        });
        // The cheapest windows may leave only scraps for the last request. Packed from the bottom, they all fit.
        let windows = (self.windows(&requests, bank, |request, window| self.cost(request, window, bank)))
            .or_else(|| self.windows(&requests, bank, |_, _| 0))
            .expect("the bank has room for one instruction's operands");

        let mut destinations: Vec<(Value, Reg)> = Vec::new();
        for (request, window) in requests.iter().zip(&windows) {
            if request.is_source {
                destinations.extend(values.parts(request.operand).zip(window.regs()));
            } else {
                self.hints.clear_for(values.part(request.operand, 0), window.start);
            }
        }
        let bank = &mut self.banks[bank];
        destinations.iter().for_each(|(value, _)| bank.release(self.reg[value.index()]));
        let evicted: Vec<Value> =
            windows.iter().flat_map(|w| w.regs()).filter_map(|reg| bank.occupant(reg)).collect();
        for value in evicted {
            let outside = |bank: &super::Bank, place: Window| {
                bank.admits(place, |_| false) && !windows.iter().any(|window| window.overlaps(place))
            };
            let reg = (bank
                .find(1, 1, self.now, true, outside)
                .or_else(|| bank.find(1, 1, self.now, false, outside)))
            .expect("the bank holds the demand");
            bank.release(self.reg[value.index()]);
            bank.put(reg, value);
            destinations.push((value, reg));
        }

        let moves =
            destinations.iter().map(|&(value, to)| Move::new(value, to, self.reg[value.index()])).collect();
        let code = sequence(moves, self.registers, inst.location);
        self.inserted.extend(code.into_iter().map(|inst| (self.position, inst)));
        destinations.into_iter().for_each(|(value, reg)| self.put(value, reg));
    }

    /// For each request in turn, the lowest of the cheapest windows that are left.
    fn windows(
        &self,
        requests: &[Request],
        bank: usize,
        cost: impl Fn(&Request, Window) -> usize,
    ) -> Option<Vec<Window>> {
        let bank = &self.banks[bank];
        let mut windows: Vec<Window> = Vec::new();
        for request in requests {
            let starts = (0..bank.len()).step_by(request.operand.align.into());
            let open = starts.map(|start| Window::of(request.operand, start)).filter(|&window| {
                window.suits(request.operand)
                    && bank.contains(window)
                    && !windows.iter().any(|w| w.overlaps(window))
            });
            windows.push(open.min_by_key(|&window| cost(request, window))?);
        }
        Some(windows)
    }

    /// The moves that a window takes.
    fn cost(&self, request: &Request, window: Window, bank: usize) -> usize {
        let moves = |(part, reg)| match self.banks[bank].occupant(reg) {
            Some(occupant) if occupant == part => 0,
            occupant => usize::from(occupant.is_some()) + usize::from(request.is_source),
        };
        self.values.parts(request.operand).zip(window.regs()).map(moves).sum()
    }
}
