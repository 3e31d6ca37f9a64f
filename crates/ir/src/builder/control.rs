//! Scopes, jumps and calls.

use smallvec::SmallVec;

use super::{Builder, Values};
use crate::{Attr, Flags, FunctionId, Op, Type, Value};

/// A scope that a builder has open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

impl Label {
    /// The function's scope: leaving it returns.
    pub const FUNCTION: Self = Self(0);
    /// Stands for a scope that has not been opened. A break to it is a bug, and must not pass for a return.
    pub(crate) const UNOPENED: Self = Self(u32::MAX);
}

#[derive(Clone)]
pub(super) struct OpenScope {
    /// `None` in code that cannot run.
    marker: Option<Value>,
    /// What the caller opened. An `if` on a constant has a `block` as its marker.
    op: Op,
    /// For an `if` still in its first arm, whether the second can run.
    second_arm_runs: Option<bool>,
    numbering_mark: usize,
    /// The breaks that can run.
    breaks: u32,
    results: SmallVec<[ScopeResult; 4]>,
}

#[derive(Clone, Copy)]
struct ScopeResult {
    ty: Type,
    /// What every break so far has passed, if they agree.
    only: Option<Value>,
}

impl Builder {
    /// Whether an instruction added now could run.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn begin_block(&mut self) -> Label {
        self.begin(Op::Block, Op::Block, &[])
    }

    pub fn begin_if(&mut self, condition: Value) -> Label {
        let entered = self.reachable;
        let known = (self.simplify && condition.is_constant()).then(|| self.constant(condition) == Some(1));
        let label = match known {
            Some(_) => self.begin(Op::If, Op::Block, &[]),
            None => self.begin(Op::If, Op::If, &[condition]),
        };
        self.innermost().second_arm_runs = Some(entered && known != Some(true));
        self.reachable &= known != Some(false);
        label
    }

    /// Starts the second arm of the innermost scope, an `if`. An unended first arm leaves it with no results.
    pub fn begin_else(&mut self) {
        self.end_arm();
        let scope = self.innermost();
        let runs = scope.second_arm_runs.take().expect("`else` follows the first arm of an `if`");
        let (marker, mark) = (scope.marker, scope.numbering_mark);
        if marker.is_some_and(|marker| self[marker].op == Op::If) {
            self.numbering.forget_since(mark);
            self.marker(Op::Else, Attr::None, &[]);
        }
        self.reachable = runs;
    }

    /// Opens a loop, and gives its carried values.
    pub fn begin_loop(&mut self, initial: &[Value]) -> (Label, Values) {
        let label = self.begin(Op::Loop, Op::Loop, initial);
        (label, initial.iter().map(|&value| self.phi(self.ty(value))).collect())
    }

    /// Gives the innermost scope, a loop, its [`Flags::LOOP_HINTS`].
    pub fn hint_loop(&mut self, hints: Flags) {
        if let Some(marker) = self.innermost().marker {
            self.function.insts[marker.index()].flags = hints;
        }
    }

    pub fn break_to(&mut self, label: Label, results: &[Value]) {
        let function = &self.function;
        let scope = &mut self.open[label.0 as usize];
        // A break that cannot run still tells the types, in case no other does.
        if scope.breaks == 0 {
            scope.results.clear();
            scope.results.reserve(results.len());
            for &value in results {
                scope.results.push(ScopeResult { ty: function.ty(value), only: Some(value) });
            }
        }
        let Some(marker) = scope.marker.filter(|_| self.reachable) else { return };
        scope.breaks += 1;
        for (result, &value) in scope.results.iter_mut().zip(results) {
            result.only = result.only.filter(|&only| only == value);
        }
        self.jump(Op::Break, Attr::Scope(marker), results);
    }

    /// Leaves a scope where `condition` holds.
    pub fn break_if(&mut self, condition: Value, label: Label, results: &[Value]) {
        self.if_then(condition, |b| b.break_to(label, results));
    }

    /// Repeats the innermost scope, a loop.
    pub fn continue_loop(&mut self, carried: &[Value]) {
        if let Some(marker) = self.innermost().marker {
            self.jump(Op::Continue, Attr::Scope(marker), carried);
        }
    }

    pub fn ret(&mut self, results: &[Value]) {
        self.break_to(Label::FUNCTION, results);
    }

    pub fn unreachable(&mut self) {
        self.jump(Op::Unreachable, Attr::None, &[]);
    }

    /// Closes the innermost scope and gives its results. An unended arm leaves it, or in a loop repeats it,
    /// with no operands.
    pub fn end(&mut self) -> Values {
        if self.innermost().second_arm_runs.is_some() {
            self.begin_else();
        }
        self.end_arm();
        let scope = self.open.pop().expect("a scope is open");
        if let Some(results) = self.dissolve(&scope) {
            return results;
        }
        self.numbering.forget_since(scope.numbering_mark);
        if scope.marker.is_some() {
            self.marker(Op::End, Attr::None, &[]);
            self.reachable = true;
            if scope.breaks == 0 {
                self.unreachable();
            }
        }
        let mut results = Values::with_capacity(scope.results.len());
        for &ScopeResult { ty, only } in &scope.results {
            let phi = self.phi(ty);
            let visible = |&only: &Value| only.is_constant() || Some(only) < scope.marker;
            results.push(only.filter(visible).filter(|_| self.simplify && self.reachable).unwrap_or(phi));
        }
        results
    }

    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.begin_if(condition);
        then(self);
        self.end();
    }

    pub fn if_else<const N: usize>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> [Value; N],
        otherwise: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let label = self.begin_if(condition);
        let results = then(self);
        self.break_to(label, &results);
        self.begin_else();
        let results = otherwise(self);
        self.break_to(label, &results);
        let results = self.end();
        std::array::from_fn(|at| results[at])
    }

    /// Steps `initial` with `body` for as long as `condition` holds of it, and gives its last state.
    pub fn while_loop<const N: usize>(
        &mut self,
        initial: [Value; N],
        condition: impl FnOnce(&mut Self, [Value; N]) -> Value,
        body: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (label, carried) = self.begin_loop(&initial);
        let carried = std::array::from_fn(|at| carried[at]);
        let goes_on = condition(self, carried);
        let done = self.not(goes_on);
        self.break_if(done, label, &carried);
        let next = body(self, carried);
        self.continue_loop(&next);
        let results = self.end();
        std::array::from_fn(|at| results[at])
    }

    pub fn call(&mut self, callee: FunctionId, arguments: &[Value], results: &[Type]) -> Values {
        if self.reachable {
            self.marker(Op::Call, Attr::Function(callee), arguments);
        }
        results.iter().map(|&ty| self.phi(ty)).collect()
    }

    pub(super) fn begin_function(&mut self, parameters: &[Type]) {
        self.begin(Op::Entry, Op::Entry, &[]);
        for &ty in parameters {
            self.phi(ty);
        }
    }

    pub(super) fn end_function(&mut self) {
        assert_eq!(self.open.len(), 1, "every scope is closed before its function");
        self.end_arm();
        self.marker(Op::End, Attr::None, &[]);
    }

    fn begin(&mut self, op: Op, marker: Op, args: &[Value]) -> Label {
        let marker = self.reachable.then(|| self.marker(marker, Attr::None, args));
        let numbering_mark = self.numbering.mark();
        let results = SmallVec::new();
        self.open.push(OpenScope { marker, op, second_arm_runs: None, numbering_mark, breaks: 0, results });
        Label(self.open.len() as u32 - 1)
    }

    fn end_arm(&mut self) {
        if self.reachable {
            match self.innermost().op {
                Op::Loop => self.continue_loop(&[]),
                _ => self.break_to(Label(self.open.len() as u32 - 1), &[]),
            }
        }
    }

    /// Merges a block into the arm around it, if nothing leaves it but its last instruction.
    fn dissolve(&mut self, scope: &OpenScope) -> Option<Values> {
        let marker = scope.marker.filter(|&marker| self.simplify && self[marker].op == Op::Block)?;
        let last = Value::at(self.inst_count() - 1);
        let falls_out = self.target(last) == Some(marker);
        if scope.breaks != u32::from(falls_out) {
            return None;
        }
        self.function.insts[marker.index()].op = Op::Nop;
        if !falls_out {
            return Some(scope.results.iter().map(|result| self.undefined(result.ty)).collect());
        }
        let results = Values::from_slice(self.args(last));
        self.function.insts.pop();
        self.reachable = true;
        Some(results)
    }

    fn innermost(&mut self) -> &mut OpenScope {
        self.open.last_mut().expect("the function's scope is open")
    }

    fn marker(&mut self, op: Op, attr: Attr, args: &[Value]) -> Value {
        self.append(op, Flags::empty(), Type::VOID, attr, args)
    }

    fn jump(&mut self, op: Op, attr: Attr, args: &[Value]) {
        if std::mem::take(&mut self.reachable) {
            self.marker(op, attr, args);
        }
    }

    fn phi(&mut self, ty: Type) -> Value {
        if self.reachable {
            self.append(Op::Phi, Flags::empty(), ty, Attr::None, &[])
        } else {
            self.undefined(ty)
        }
    }
}
