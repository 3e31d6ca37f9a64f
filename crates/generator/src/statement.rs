//! The kinds of statement, and how likely each is.

use fastrand::Rng;
use treepie_ir::{FunctionId, LocalId, Rounding, Type};

use crate::function::Generator;

#[derive(Clone, Copy)]
pub struct Statement {
    make: fn(&mut Generator),
    /// Whether uniform operands give it uniform results.
    keeps_uniform: bool,
}

/// Each kernel lacks some kinds, so that the others meet each other more often.
pub fn choose_kinds(rng: &mut Rng, rounding: Rounding) -> Vec<Statement> {
    type Make = fn(&mut Generator);
    // Few kernels round in a direction, so those all have floats.
    let with_floats = |usual| if rounding == Rounding::NearestEven { usual } else { 10 };
    // Its weight, how many kernels in ten have it, and whether it keeps values uniform.
    let kinds: [(Make, usize, u32, bool); 26] = [
        (|g| g.arithmetic(), 5, 10, true),
        (|g| g.constant_chain(), 4, 7, true),
        (|g| g.idiom(), 3, 6, true),
        (|g| g.bounded_arithmetic(), 2, 5, true),
        (|g| g.vector_arithmetic(), 2, 4, true),
        (|g| g.float_arithmetic(), 3, with_floats(5), true),
        (|g| g.near_identities(), 1, with_floats(2), true),
        (|g| g.loose_float_arithmetic(), 1, 4, true),
        (|g| g.conversion(), 1, 5, true),
        (|g| g.approximation(), 1, 4, false),
        (|g| g.read_only_load(), 2, 7, true),
        (|g| g.access(), 3, 8, false),
        (|g| g.atomic(), 1, 4, false),
        (|g| g.pointer(), 1, 3, false),
        (|g| g.subgroup(), 2, 3, false),
        (|g| g.exchange(), 1, 4, false),
        (|g| g.matrix_product(), 1, 1, false),
        (|g| g.local(), 5, 9, false),
        (|g| g.call(), 1, 6, false),
        (|g| g.branch(), 3, 9, true),
        (|g| g.counted_loop(), 2, 7, true),
        (|g| g.half_sums(), 1, 1, true),
        (|g| g.paired_halves(), 3, 3, true),
        (|g| g.held_offsets(), 1, 1, true),
        (|g| g.graph(), 1, 3, false),
        (|g| g.undefined_path(), 1, 2, true),
    ];
    let chosen = kinds.into_iter().filter(|&(_, _, share, _)| rng.u32(..10) < share);
    chosen
        .flat_map(|(make, weight, _, keeps_uniform)| vec![Statement { make, keeps_uniform }; weight])
        .collect()
}

impl Generator<'_> {
    pub fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let kind = loop {
            let kind = self.kinds[self.rng.usize(..self.kinds.len())];
            if kind.keeps_uniform || !self.is_uniform {
                break kind;
            }
        };
        let is_uniform = kind.keeps_uniform && self.one_in(5);
        self.step(|this| this.uniformly(is_uniform, kind.make));
    }

    fn local(&mut self) {
        let local = LocalId(self.rng.u32(1..self.locals));
        // The old value is kept, so that a store loses nothing.
        let old = self.b.get(local);
        if self.rng.bool() {
            let value = self.value(self.b.ty(old));
            self.b.set(local, value);
        }
        self.keep(old);
    }

    fn call(&mut self) {
        if !self.callees.is_empty() && self.counters.len() < 2 {
            let callee = self.rng.usize(..self.callees.len());
            let arguments = [self.value(Type::B32), self.generic_pointer()];
            for result in self.b.call(FunctionId(callee as u32), &arguments, &self.callees[callee]) {
                self.keep(result);
            }
        }
    }
}
