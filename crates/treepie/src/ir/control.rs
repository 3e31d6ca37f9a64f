//! Branches, loops and barriers.

use treepie_builtins::group;
use treepie_ir::Label;

use super::state::{Checked, State};
use super::{Builder, Operand, Type, Value};

impl Builder {
    /// Runs what `then` builds in the work-items where `condition` holds.
    #[track_caller]
    pub fn if_then(&self, condition: Value, then: impl FnOnce()) {
        self.if_else(condition, then, || {});
    }

    /// Runs what `then` builds where `condition` holds, and what `otherwise` builds elsewhere.
    #[track_caller]
    pub fn if_else(&self, condition: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let scope = self.open(&[condition.into()], |state| {
            let condition = state.resolve(condition.into(), Type::BOOL)?;
            Ok(state.b.begin_if(condition))
        });
        then();
        self.inside(scope, &[], |state, _| {
            state.b.begin_else();
            Ok(())
        });
        otherwise();
        self.close(scope);
    }

    /// Repeats what `body` builds for as long as what `condition` builds holds.
    ///
    /// ```
    /// # use treepie::ir::{Builder, Type};
    /// let b = Builder::new("odd_part");
    /// let n = b.variable(Type::U32, b.global_id(0) + 1);
    /// b.while_loop(|| (n.get() & 1).eq(0), || n.set(n.get() >> 1));
    /// b.buffer("out", Type::U32).store(b.global_id(0), n.get());
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn while_loop<'b>(&'b self, condition: impl FnOnce() -> Value<'b>, body: impl FnOnce()) {
        let scope = self.open(&[], |state| Ok(state.b.begin_loop(&[]).0));
        let goes_on = condition().into();
        self.inside(scope, &[goes_on], |state, label| {
            let goes_on = state.resolve(goes_on, Type::BOOL)?;
            let done = state.b.not(goes_on);
            state.b.break_if(done, label, &[]);
            Ok(())
        });
        body();
        self.close(scope);
    }

    /// Repeats what `body` builds for each number from `start` up to, but without, `end`.
    #[track_caller]
    pub fn for_range<'b>(
        &'b self,
        start: impl Into<Operand<'b>>,
        end: impl Into<Operand<'b>>,
        body: impl FnOnce(Value<'b>),
    ) {
        let (start, end) = (start.into(), end.into());
        let first = self.value(&[start, end], |state| {
            let ([first, _], ty) = state.unify([start, end])?;
            if ty.is_integer() { Ok((first, ty)) } else { Err(format!("a range cannot be of {ty}")) }
        });
        let counter = self.variable(first.ty, first);
        self.while_loop(
            || counter.get().lt(end),
            || {
                let index = counter.get();
                body(index);
                counter.set(index + 1);
            },
        );
    }

    /// Ends the work-item, as `return` does in a kernel.
    #[track_caller]
    pub fn exit(&self) {
        self.emit(&[], |state| {
            state.b.ret(&[]);
            Ok(())
        });
    }

    /// Waits for the whole work-group, whose stores are then visible to all of it.
    #[track_caller]
    pub fn barrier(&self) {
        self.emit(&[], |state| {
            group::barrier(&mut state.b);
            Ok(())
        });
    }

    #[track_caller]
    fn open(&self, operands: &[Operand], begin: impl FnOnce(&mut State) -> Checked<Label>) -> Option<Scope> {
        self.emit(operands, |state| {
            let label = begin(state)?;
            state.opened += 1;
            state.open.push(state.opened);
            Ok(Scope { label, number: state.opened })
        })
    }

    /// Goes on with a scope, which must be the innermost.
    #[track_caller]
    fn inside(
        &self,
        scope: Option<Scope>,
        operands: &[Operand],
        make: impl FnOnce(&mut State, Label) -> Checked<()>,
    ) {
        self.emit(operands, |state| match scope {
            Some(Scope { label, number }) if state.open.last() == Some(&number) => make(state, label),
            _ => Err("a panic or another thread left a loop or a branch open inside this one".into()),
        });
    }

    #[track_caller]
    fn close(&self, scope: Option<Scope>) {
        self.inside(scope, &[], |state, _| {
            state.open.pop();
            state.b.end();
            Ok(())
        });
    }
}

#[derive(Clone, Copy)]
struct Scope {
    label: Label,
    number: u32,
}
