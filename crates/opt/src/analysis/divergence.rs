//! Which values may differ between the lanes of a subgroup, and which jumps may part them.
//!
//! A scope is *parted* if some lanes may wait at its `else` or `end` while others still run inside it. An `if` on a
//! divergent condition is parted. So is the target of a `break` that stands in a parted scope, or skips the end of
//! one. Every break to a parted scope is divergent, and so are the scope's results, since lanes bring them at
//! different times. Any other break moves the whole thread and passes no waiting lane.

use rustc_hash::FxHashMap;
use treepie_ir::{Attr, Function, Op, Space, Value};

/// Divergence may pass along a loop's carried values one trip at a time. It is not followed further than this.
const MAX_REVISITS: u32 = 8;

pub struct Divergence {
    /// For each instruction with a result, whether that is divergent; for a scope, whether it is parted; for a
    /// `break`, whether its target is.
    divergent: Vec<bool>,
}

struct OpenScope {
    marker: Value,
    /// Where this scope's breaks start in the list of those whose target is still open.
    first_break: usize,
}

impl Divergence {
    pub fn new(function: &Function) -> Self {
        let mut this = Self { divergent: vec![false; function.inst_count()] };
        let mut open: Vec<OpenScope> = Vec::new();
        let mut breaks: Vec<Value> = Vec::new();
        let mut revisits: FxHashMap<Value, u32> = FxHashMap::default();
        let mut next = 0;
        while next < function.inst_count() {
            let inst = Value::at(next);
            next += 1;
            if let Some(args) = function[inst].padded_args().filter(|_| function[inst].op.is_alu()) {
                let is_divergent = |arg: Value| arg != Value::ENTRY && this.is_divergent(arg);
                this.divergent[inst.index()] |=
                    is_divergent(args[0]) | is_divergent(args[1]) | is_divergent(args[2]);
                continue;
            }
            match function[inst].op {
                Op::Entry | Op::Call => this.mark_phis(function, inst),
                Op::Loop => _ = this.pass_operands(function, inst, inst),
                Op::Continue => {
                    // A carried value has turned out divergent, so look at the loop again.
                    let scope = open.last().expect("a `continue` is in its loop");
                    if this.pass_operands(function, inst, scope.marker) {
                        let count = revisits.entry(scope.marker).or_insert(0);
                        *count += 1;
                        if *count == MAX_REVISITS {
                            this.give_up_on(function, inst, scope.marker);
                        }
                        breaks.truncate(scope.first_break);
                        next = scope.marker.index() + 1;
                    }
                }
                Op::Break => breaks.push(inst),
                Op::End => {
                    let scope = open.pop().expect("an `end` closes a scope");
                    this.close(function, &scope, inst, &mut breaks);
                }
                Op::Phi => {}
                _ => this.divergent[inst.index()] |= this.follows(function, inst),
            }
            if function[inst].op.opens_scope() {
                open.push(OpenScope { marker: inst, first_break: breaks.len() });
            }
        }
        for inst in function.insts().filter(|&inst| function[inst].op == Op::Break) {
            this.divergent[inst.index()] = function.target(inst).is_some_and(|scope| this.is_parted(scope));
        }
        // From here on an `if` stands for its own jump; its being parted shows in its breaks.
        for inst in function.insts().filter(|&inst| function[inst].op == Op::If) {
            this.divergent[inst.index()] = this.is_divergent(function.args(inst)[0]);
        }
        this
    }

    /// Whether active lanes may hold different bits in a value.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        !value.is_constant() && self.divergent[value.index()]
    }

    /// For an `if`, whether lanes may take different arms. For a `break`, whether the lanes that leave its target
    /// may do so at different times or places.
    pub fn is_divergent_jump(&self, inst: Value) -> bool {
        self.divergent[inst.index()]
    }

    fn is_parted(&self, scope: Value) -> bool {
        self.divergent[scope.index()]
    }

    /// Whether an instruction is divergent by its nature or by its operands.
    fn follows(&self, function: &Function, inst: Value) -> bool {
        let mut operands = function.args(inst).iter().map(|&arg| self.is_divergent(arg));
        match (function[inst].op, function.attr(inst)) {
            (Op::System, Attr::System(value, _)) => value.is_divergent(),
            (Op::Load, Attr::Access(access)) if matches!(access.space, Space::Private | Space::Generic) => {
                true
            }
            (Op::Get | Op::Atomic | Op::CompareSwap | Op::InclusiveScan | Op::ExclusiveScan, _) => true,
            (Op::MatrixMulAdd, _) => true,
            (Op::Reduce, Attr::Reduction { cluster, .. }) => cluster != 0,
            (Op::Ballot | Op::ReadFirst, _) => false,
            (Op::Shuffle, _) => operands.all(|divergent| divergent),
            _ => operands.any(|divergent| divergent),
        }
    }

    /// Settles the results of a scope, and hands its other breaks on to the scope around it.
    fn close(&mut self, function: &Function, scope: &OpenScope, end: Value, breaks: &mut Vec<Value>) {
        let parted = self.is_parted(scope.marker);
        let is_last = end.index() + 1 == function.inst_count();
        if parted && !is_last {
            self.mark_phis(function, end);
        }
        let mut kept = scope.first_break;
        for at in scope.first_break..breaks.len() {
            let target = function.target(breaks[at]).expect("a break has a target");
            if parted {
                self.divergent[target.index()] = true;
            } else if target != scope.marker {
                breaks[kept] = breaks[at];
                kept += 1;
            } else if !is_last {
                self.pass_operands(function, breaks[at], end);
            }
        }
        breaks.truncate(kept);
    }

    /// Marks the phis after `marker` whose operand in `jump` is divergent. Returns whether that is news.
    fn pass_operands(&mut self, function: &Function, jump: Value, marker: Value) -> bool {
        let mut changed = false;
        for (phi, &arg) in function.phis(marker).zip(function.args(jump)) {
            changed |= self.is_divergent(arg) && !std::mem::replace(&mut self.divergent[phi.index()], true);
        }
        changed
    }

    /// Calls all of a loop's carried values divergent, but for those that follow only themselves, as counters do.
    fn give_up_on(&mut self, function: &Function, back_edge: Value, scope: Value) {
        for (phi, &next) in function.phis(scope).zip(function.args(back_edge)) {
            let is_own = |&operand: &Value| operand == phi || operand.is_constant() || operand < scope;
            let is_counter =
                function.op(next).is_some_and(Op::is_alu) && function.args(next).iter().all(is_own);
            self.divergent[phi.index()] |= !is_counter;
        }
    }

    fn mark_phis(&mut self, function: &Function, marker: Value) {
        for phi in function.phis(marker) {
            self.divergent[phi.index()] = true;
        }
    }
}
