//! Copies the live part of a function. Every pass goes through this, so each also drops dead code, dead and trivial
//! phis and needless blocks, and splits vector phis into scalars.

use treepie_ir::{Builder, Copier, Flags, Function, Label, Op, Value, Values};

use crate::analysis::unit::Unit;

pub struct Rewriter<'a> {
    pub from: &'a Unit,
    pub b: Builder,
    pub copier: Copier<'a>,
    /// The 64-bit phis that become two of 32 bits. Empty if there are none.
    pub halved: &'a [bool],
    cursor: usize,
}

impl<'a> Rewriter<'a> {
    pub fn new(from: &'a Unit) -> Self {
        let (copier, b) = Copier::replacing(from);
        Self { from, b, copier, halved: &[], cursor: 1 }
    }

    /// A rewriter that brings in no operation of its own accord which a machine may lack.
    pub fn lowering(from: &'a Unit) -> Self {
        let mut rewriter = Self::new(from);
        rewriter.b.lowering = true;
        rewriter
    }

    /// A rewriter that simplifies nothing.
    pub fn verbatim(from: &'a Unit) -> Self {
        let rewriter = Self::new(from);
        Self { b: rewriter.b.verbatim(), ..rewriter }
    }

    /// The next instruction that is live, can run and is no phi. It sets the builder's location and float flags.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<Value> {
        while self.cursor + 1 < self.from.inst_count() {
            let inst = Value::at(self.cursor);
            let op = self.from[inst].op;
            self.cursor += 1;
            if op != Op::Phi
                && self.from.is_live(inst)
                && (self.b.is_reachable() || matches!(op, Op::Else | Op::End))
            {
                self.stand_at(inst);
                return Some(inst);
            }
            if op.opens_scope() {
                self.go_after(self.from.scopes.end(inst));
            }
        }
        None
    }

    /// Gives new instructions the location and float flags of an old one.
    #[inline]
    pub fn stand_at(&mut self, inst: Value) {
        self.b.location = self.from[inst].location;
        self.b.float_flags = self.from[inst].flags & Flags::STRICT;
    }

    /// Makes [`advance`](Self::advance) go on from the instruction after `inst`.
    pub fn go_after(&mut self, inst: Value) {
        self.cursor = inst.index() + 1;
    }

    /// Copies the rest of the function, but for the instructions that `replace` gives a value for.
    /// One with no result is replaced by giving any value.
    pub fn replace(mut self, mut replace: impl FnMut(&mut Self, Value) -> Option<Value>) -> Function {
        while let Some(inst) = self.advance() {
            match replace(&mut self, inst) {
                Some(new) => self.set(inst, new),
                None => self.copy(inst),
            }
        }
        self.finish()
    }

    pub fn finish(self) -> Function {
        self.b.finish()
    }

    /// What an old value has become.
    #[inline]
    pub fn get(&mut self, old: Value) -> Value {
        self.copier.get(&mut self.b, old)
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.copier.set(old, new);
    }

    /// What one operand has become.
    #[inline]
    pub fn arg(&mut self, inst: Value, at: usize) -> Value {
        self.get(self.from.args(inst)[at])
    }

    pub fn args(&mut self, inst: Value) -> Values {
        self.copier.args(&mut self.b, inst)
    }

    #[inline]
    pub fn copy(&mut self, inst: Value) {
        match self.from[inst].op {
            Op::Loop | Op::Break | Op::Continue | Op::End => _ = self.copy_passing(inst, &[]),
            _ => self.copier.copy(&mut self.b, inst),
        }
    }

    /// Copies a loop, jump or `end` with further operands for further phis. Of a loop or `end`, gives those phis.
    pub fn copy_passing(&mut self, inst: Value, further: &[Value]) -> Values {
        let op = self.from[inst].op;
        let mut args = if op == Op::End { Values::new() } else { self.passed(inst) };
        further.iter().for_each(|&value| args.push(value));
        let phis = match op {
            Op::Loop => {
                let (label, carried) = self.b.begin_loop(&args);
                self.b.hint_loop(self.from[inst].flags);
                self.copier.set_label(inst, label);
                carried
            }
            Op::End => self.b.end(),
            _ => {
                self.copier.copy_with(&mut self.b, inst, &args);
                return Values::new();
            }
        };
        let rest = self.bind_phis(inst, &phis);
        if rest.is_empty() { Values::new() } else { Values::from_slice(rest) }
    }

    /// The scalars that a loop or jump passes to live phis.
    pub fn passed(&mut self, inst: Value) -> Values {
        let Some(marker) = self.from.fed_marker(inst) else { return self.args(inst) };
        let args = self.from.args(inst);
        let mut scalars = Values::with_capacity(args.len());
        for (phi, &arg) in (marker.index() + 1..).map(Value::at).zip(args) {
            if self.from.is_live(phi) {
                let value = self.get(arg);
                if self.is_halved(phi) {
                    scalars.extend(crate::lower::halves(&mut self.b, value));
                } else if self.from.ty(phi).is_vector() {
                    scalars.extend(self.b.components(value));
                } else {
                    scalars.push(value);
                }
            }
        }
        scalars
    }

    /// Gives the live phis after `marker` the scalars that were [`passed`](Self::passed), and returns any others.
    pub fn bind_phis<'v>(&mut self, marker: Value, mut scalars: &'v [Value]) -> &'v [Value] {
        for phi in self.from.phis(marker).filter(|&phi| self.from.is_live(phi)) {
            let count = if self.is_halved(phi) { 2 } else { self.from.ty(phi).components() as usize };
            // A scope that nothing leaves has no results.
            let Some((parts, rest)) = scalars.split_at_checked(count) else { break };
            let value = match *parts {
                [scalar] => scalar,
                [low, high] if self.is_halved(phi) => self.b.pack(low, high),
                _ => self.b.vec(parts),
            };
            self.copier.set_phi(&self.b, phi, value);
            scalars = rest;
        }
        scalars
    }

    /// Sends breaks to `scope` to another label from now on, and gives the one that they went to.
    pub fn redirect(&mut self, scope: Value, label: Label) -> Label {
        let before = self.copier.label(scope);
        self.copier.set_label(scope, label);
        before
    }

    fn is_halved(&self, phi: Value) -> bool {
        self.halved.get(phi.index()) == Some(&true)
    }
}
