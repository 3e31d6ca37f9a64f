//! A function with what every pass wants to know of it: its nesting, its jumps, and what in it is needed.

use std::ops::Deref;

use treepie_ir::{Eval, Function, Op, Scopes, Type, Value};

/// Ends a list of jumps. No jump is the first instruction.
const NO_JUMP: Value = Value::ENTRY;

pub struct Unit {
    pub function: Function,
    pub scopes: Scopes,
    /// For a scope, the last jump to it. For a jump, the one before it with the same target. For a phi, its marker.
    link: Vec<Value>,
    live: Vec<bool>,
    live_insts: Vec<Value>,
    /// The live markers, jumps and calls.
    controls: Vec<Value>,
    /// For each opcode, whether a live instruction has it.
    present: [bool; Op::ALL.len()],
}

/// For each phi that has only one source, that source; for all else, [`Value::ENTRY`]. Empty if there is none.
#[derive(Default)]
struct Sames(Vec<Value>);

impl Sames {
    #[inline]
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(&source) =
            self.0.get(value.or_entry().index()).filter(|&&source| source != Value::ENTRY)
        {
            value = source;
        }
        value
    }
}

impl Deref for Unit {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Unit {
    /// Each use of a phi that can only ever be one other value is given that value.
    pub fn new(function: Function) -> Self {
        let count = function.inst_count();
        let mut unit = Self {
            scopes: Scopes::new(&function),
            link: vec![NO_JUMP; count],
            live: vec![false; count],
            live_insts: Vec::new(),
            controls: Vec::with_capacity(count / 4),
            present: [false; Op::ALL.len()],
            function,
        };
        let same = unit.link_and_find_roots();
        if !same.0.is_empty() {
            unit.function.substitute(|value| same.resolve(value));
        }
        unit.mark_live();
        unit
    }

    /// Becomes the unit of another function. The old one goes first, so that the new tables can have its memory.
    pub fn replace(&mut self, function: Function) {
        (self.function, self.link, self.live, self.live_insts) = Default::default();
        *self = Self::new(function);
    }

    /// Whether an effect of the function depends on an instruction. A scope that is not live is dead throughout.
    #[inline]
    pub fn is_live(&self, inst: Value) -> bool {
        self.live[inst.index()]
    }

    #[inline]
    pub fn live_insts(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.live_insts.iter().copied()
    }

    /// The live markers, jumps and calls.
    #[inline]
    pub fn controls(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.controls.iter().copied()
    }

    /// Whether a live instruction has this opcode.
    #[inline]
    pub fn has(&self, op: Op) -> bool {
        self.present[op as usize]
    }

    /// The live instructions that have an opcode.
    #[inline]
    pub fn with_op(&self, op: Op) -> impl DoubleEndedIterator<Item = Value> {
        let candidates = match op {
            _ if !self.has(op) => &[][..],
            _ if op.is_control() && op != Op::Phi => &self.controls,
            _ => &self.live_insts,
        };
        candidates.iter().copied().filter(move |&inst| self[inst].op == op)
    }

    /// Whether any instruction is not live.
    pub fn has_dead_code(&self) -> bool {
        self.live_insts.len() < self.inst_count()
    }

    #[inline]
    pub fn operand(&self, inst: Value, at: usize) -> Value {
        self.args(inst)[at]
    }

    /// The operands that matter: of a jump or loop, those for live phis.
    #[inline(always)]
    pub fn operands(&self, inst: Value) -> impl Iterator<Item = Value> {
        let phis = self.fed_marker(inst).map(|marker| marker.index() + 1);
        let matters = move |&(at, _): &(usize, &Value)| phis.is_none_or(|first| self.live[first + at]);
        self.args(inst).iter().enumerate().filter(matters).map(|(_, &arg)| arg)
    }

    /// The marker whose phis take the operands of a jump or loop. A return has none.
    #[inline]
    pub fn fed_marker(&self, inst: Value) -> Option<Value> {
        if self[inst].op.is_control() { self.marker_fed_by_control(inst) } else { None }
    }

    #[inline]
    fn marker_fed_by_control(&self, inst: Value) -> Option<Value> {
        match self[inst].op {
            Op::Loop => Some(inst),
            Op::Continue => self.target(inst),
            Op::Break => self.target(inst).filter(|&scope| scope != Value::ENTRY).map(|s| self.scopes.end(s)),
            _ => None,
        }
    }

    /// The result of a scalar ALU instruction, if all its operands are `known`.
    pub fn evaluate(&self, inst: Value, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
        let (op, mut operands) = (self[inst].op, [0; Op::MAX_ALU_INPUTS]);
        for (bits, operand) in operands.iter_mut().zip(self.operands(inst)) {
            *bits = known(operand)?;
        }
        let bits = self.ty(self.args(inst)[op.sizing_input()]).bits();
        Some(op.evaluate(
            &Eval { bits, result_bits: self[inst].ty.bits(), mode: self.float_mode, attr: self.attr(inst) },
            operands,
        ))
    }

    /// How many live operands name each instruction.
    pub fn live_uses(&self) -> Vec<u32> {
        let mut counts = vec![0; self.inst_count()];
        for inst in self.live_insts() {
            self.operands(inst).filter(|arg| !arg.is_constant()).for_each(|arg| counts[arg.index()] += 1);
        }
        counts
    }

    /// For each instruction the innermost loop around it, or else the function's scope.
    pub fn innermost_loops(&self) -> Vec<Value> {
        let mut loops = vec![Value::ENTRY; self.inst_count()];
        for inst in self.insts() {
            let scope = self.scopes.parent(inst);
            loops[inst.index()] = if self[scope].op == Op::Loop { scope } else { loops[scope.index()] };
        }
        loops
    }

    /// Keeps `open` as the loops around a walk in program order, outermost first, as it steps over `inst`.
    #[inline]
    pub fn follow_loops(&self, open: &mut Vec<Value>, inst: Value) {
        match self[inst].op {
            Op::Loop => open.push(inst),
            Op::End => _ = open.pop_if(|scope| *scope == self.scopes.parent(inst)),
            _ => {}
        }
    }

    /// The breaks that leave a scope, last first.
    #[inline]
    pub fn breaks(&self, scope: Value) -> impl Iterator<Item = Value> {
        let next = |&from: &Value| Some(self.link[from.index()]).filter(|&jump| jump != NO_JUMP);
        std::iter::successors(next(&scope), next)
    }

    /// The jump that ends the arm which `marker` opens.
    #[inline]
    pub fn tail(&self, marker: Value) -> Value {
        Value::at(self.scopes.arm_end(marker).index() - 1)
    }

    /// The `continue` of a loop, unless its arm ends otherwise.
    pub fn back_edge(&self, scope: Value) -> Option<Value> {
        Some(self.tail(scope)).filter(|&tail| self[tail].op == Op::Continue)
    }

    /// The `entry`, `loop`, `end` or `call` that a phi follows.
    #[inline]
    pub fn marker_of(&self, phi: Value) -> Value {
        self.link[phi.index()]
    }

    /// The values that flow into a phi; for a loop's, the initial one first.
    /// A parameter and a call's result have none.
    #[inline]
    pub fn sources(&self, phi: Value) -> impl Iterator<Item = Value> {
        let marker = self.marker_of(phi);
        let mut next = match self[marker].op {
            Op::Loop => marker,
            Op::End => self.link[self.scopes.parent(marker).index()],
            _ => NO_JUMP,
        };
        std::iter::from_fn(move || {
            let jump = Some(next).filter(|&jump| jump != NO_JUMP)?;
            next = if jump == marker {
                self.back_edge(marker).unwrap_or(NO_JUMP)
            } else {
                self.link[jump.index()]
            };
            Some(self.operand(jump, phi.index() - marker.index() - 1))
        })
    }

    /// The instructions of the arm that `marker` opens, with only the first marker of each scope within it.
    #[inline]
    pub fn arm(&self, marker: Value) -> impl Iterator<Item = Value> {
        let end = self.scopes.arm_end(marker);
        let after = |&inst: &Value| {
            let last = if self[inst].op.opens_scope() { self.scopes.end(inst) } else { inst };
            Some(Value::at(last.index() + 1))
        };
        std::iter::successors(Some(Value::at(marker.index() + 1)), after).take_while(move |&inst| inst < end)
    }

    /// The marker that opens the arm in which an instruction stands.
    #[inline]
    pub fn arm_around(&self, inst: Value) -> Value {
        let scope = self.scopes.parent(inst);
        Some(self.scopes.arm_end(scope)).filter(|&second| second < inst).unwrap_or(scope)
    }

    /// The type that a load reads or a store writes.
    pub fn accessed_type(&self, inst: Value) -> Type {
        self.ty(if self[inst].op == Op::Store { self.args(inst)[2] } else { inst })
    }

    /// The components that a load reads or a store writes.
    pub fn accessed_components(&self, inst: Value) -> impl Iterator<Item = u32> + use<> {
        let mask =
            self.access(inst).filter(|_| self[inst].op == Op::Store).map_or(u16::MAX, |a| a.write_mask);
        (0..self.accessed_type(inst).components()).filter(move |at| mask >> at & 1 != 0)
    }

    /// Whether the arm that `marker` opens does nothing but leave its own scope.
    pub fn is_empty_arm(&self, marker: Value) -> bool {
        let first = self.arm(marker).find(|&inst| self.is_live(inst));
        first.is_some_and(|inst| self.target(inst) == Some(self.scopes.parent(inst)))
    }

    /// For an `if` of which just one arm goes on after the `end`, the condition that picks that arm.
    pub fn exit_test(&self, inst: Value) -> Option<bool> {
        let arms =
            (self[inst].op == Op::If && self.is_live(inst)).then(|| [inst, self.scopes.arm_end(inst)])?;
        let [first, second] = arms.map(|arm| self.falls_out(inst, arm));
        (first != second).then_some(first)
    }

    /// Whether a lane that starts the arm which `marker` opens may go on after the `end` of its `scope`.
    pub fn falls_out(&self, scope: Value, marker: Value) -> bool {
        self.breaks(scope).any(|jump| marker < jump && jump < self.scopes.arm_end(marker))
    }

    fn link_and_find_roots(&mut self) -> Sames {
        let mut same = Sames::default();
        self.live[Value::ENTRY.index()] = true;
        let mut marker = Value::ENTRY;
        for inst in self.function.insts() {
            let op = self.function[inst].op;
            if op.is_alu() {
                continue;
            }
            match op {
                Op::Phi => {
                    self.link[inst.index()] = marker;
                    if self.function[marker].op == Op::End {
                        self.find_only_source(&mut same, inst, self.scopes.parent(marker));
                    }
                    continue;
                }
                Op::Break => {
                    let scope = self.target(inst).expect("a break has a target");
                    self.link[inst.index()] = std::mem::replace(&mut self.link[scope.index()], inst);
                }
                Op::End => {
                    let scope = self.scopes.parent(inst);
                    if self.function[scope].op == Op::Loop {
                        for phi in self.phis(scope) {
                            self.find_only_source(&mut same, phi, scope);
                        }
                        // A loop that cannot end stays, so that running it is seen to hang.
                        let leaves = |at| self.target(Value::at(at)).is_some_and(|to| to < scope);
                        if self.breaks(scope).next().is_none() && !(scope.index()..inst.index()).any(leaves) {
                            self.live[scope.index()] = true;
                        }
                    }
                }
                Op::Entry | Op::Block | Op::If | Op::Else | Op::Loop | Op::Continue | Op::Unreachable => {}
                Op::Load if !self.has_effect(inst) => {}
                op if op == Op::Load || op.has_effect() => self.live[inst.index()] = true,
                _ => {}
            }
            if op.is_control() {
                marker = inst;
                self.controls.push(inst);
            }
        }
        same
    }

    /// Notes if, but for itself and undefined values, a phi has one source, which is made before its scope.
    fn find_only_source(&self, same: &mut Sames, phi: Value, scope: Value) {
        let (mut only, mut undefined) = (None, None);
        for source in self.sources(phi).map(|source| same.resolve(source)).filter(|&source| source != phi) {
            if self.is_undefined(source) {
                undefined.get_or_insert(source);
            } else if *only.get_or_insert(source) != source || !source.is_constant() && source > scope {
                return;
            }
        }
        if let Some(only) = only.or(undefined) {
            same.0.resize(self.inst_count(), Value::ENTRY);
            same.0[phi.index()] = only;
        }
    }

    /// Spreads liveness from the roots in one backward sweep, with a work list for what lies behind the sweep.
    fn mark_live(&mut self) {
        let mut marks = std::mem::take(&mut self.live);
        let (live, mut behind) = (&mut marks[..self.inst_count()], Vec::new());
        let mut present = [false; Op::ALL.len()];
        for swept in self.function.insts().rev() {
            let inst = &self.function[swept];
            if !live[swept.index()] {
                continue;
            }
            present[inst.op as usize] = true;
            if let Some([a, b, c]) = inst.padded_args().filter(|_| !inst.op.is_control()) {
                for needed in [self.scopes.parent(swept), a.or_entry(), b.or_entry(), c.or_entry()] {
                    live[needed.index()] = true;
                }
                continue;
            }
            let mut next = Some(swept);
            while let Some(inst) = next {
                present[self.function[inst].op as usize] = true;
                self.for_each_need(inst, |value| {
                    if !std::mem::replace(&mut live[value.or_entry().index()], true) && value > swept {
                        behind.push(value);
                    }
                });
                next = behind.pop();
            }
        }
        let (mut live_insts, mut count) = (vec![Value::ENTRY; live.len()], 0);
        for (inst, &is_live) in self.function.insts().zip(&*live) {
            live_insts[count] = inst;
            count += usize::from(is_live);
        }
        live_insts.truncate(count);
        self.controls.retain(|inst| live[inst.index()]);
        (self.live, self.live_insts, self.present) = (marks, live_insts, present);
    }

    /// Visits all that must stay if an instruction does.
    #[inline(always)]
    fn for_each_need(&self, inst: Value, mut need: impl FnMut(Value)) {
        need(self.scopes.parent(inst));
        let op = self.function[inst].op;
        if op == Op::Phi {
            need(self.marker_of(inst));
            self.sources(inst).for_each(&mut need);
        } else if self.fed_marker(inst).is_none() {
            self.args(inst).iter().copied().for_each(&mut need);
        }
        if op.opens_scope() || op == Op::Else {
            need(self.tail(inst));
            need(self.scopes.arm_end(inst));
            self.breaks(inst).for_each(&mut need);
        }
    }
}
