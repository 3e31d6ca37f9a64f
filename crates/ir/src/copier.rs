//! Copies instructions from a function into a builder: the way every pass changes a function.

use crate::rules::MAX_PATTERN_DEPTH;
use crate::{Attr, Builder, Function, Label, LocalId, Location, Op, Type, Value, Values, VariableId};

/// Remembers what each value and scope of `from` has become. An instruction may be copied more than once, as
/// unrolling does; its latest copy counts. The rules are tried only near what has changed.
pub struct Copier<'a> {
    pub from: &'a Function,
    /// Given to the copies of instructions that have no location.
    pub default_location: Location,
    /// The instructions, and then the constants.
    values: Vec<Copied>,
    labels: Vec<Label>,
    locals: Vec<Option<LocalId>>,
    variables: Vec<Option<VariableId>>,
}

#[derive(Clone, Copy)]
struct Copied {
    /// [`Value::ENTRY`] until it is set.
    value: Value,
    /// Through how many more instructions a rule's pattern could reach something that has changed.
    reach: u8,
}

const UNSET: Copied = Copied { value: Value::ENTRY, reach: MAX_PATTERN_DEPTH };

impl<'a> Copier<'a> {
    /// The parameters of `from` become `arguments`, and its returns leave `exit`.
    pub fn new(from: &'a Function, arguments: &[Value], exit: Label) -> Self {
        let mut copier = Self {
            from,
            default_location: Location::default(),
            values: vec![UNSET; from.inst_count() + from.constants().len()],
            labels: vec![Label::UNOPENED; from.inst_count()],
            locals: vec![None; from.locals.len()],
            variables: vec![None; from.variables.len()],
        };
        copier.set_label(Value::ENTRY, exit);
        // It pads the operands of an instruction.
        copier.values[Value::ENTRY.index()].reach = 0;
        copier.set_phis(Value::ENTRY, arguments);
        copier
    }

    /// A copier, and a builder for the function that will replace `from`.
    pub fn replacing(from: &'a Function) -> (Self, Builder) {
        let b = Builder::like(from);
        let parameters: Values = b.parameters().collect();
        (Self::new(from, &parameters, Label::FUNCTION), b)
    }

    /// The instructions to copy: all but the function's own `entry` and `end`.
    pub fn body(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (1..self.from.inst_count() - 1).map(Value::at)
    }

    /// What a value has become. Only code that cannot run may ask for one that was not copied.
    #[inline]
    pub fn get(&mut self, b: &mut Builder, old: Value) -> Value {
        let value = self.values[self.slot(old)].value;
        if value == Value::ENTRY { self.get_unset(b, old) } else { value }
    }

    #[inline(never)]
    fn get_unset(&mut self, b: &mut Builder, old: Value) -> Value {
        if !old.is_constant() {
            debug_assert!(!b.is_reachable(), "{old:?} is used before it is copied");
            return b.undefined(self.from.ty(old));
        }
        let (slot, value) = (self.slot(old), b.pooled(self.from.constants()[old.index()]));
        self.values[slot] = Copied { value, reach: 0 };
        value
    }

    #[inline]
    fn slot(&self, old: Value) -> usize {
        old.index() + if old.is_constant() { self.from.inst_count() } else { 0 }
    }

    /// What the operands of an instruction have become.
    #[inline]
    pub fn args(&mut self, b: &mut Builder, inst: Value) -> Values {
        let mut args = Values::new();
        self.from.args(inst).iter().for_each(|&arg| args.push(self.get(b, arg)));
        args
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Copied { value: new, reach: MAX_PATTERN_DEPTH };
    }

    /// Sets a phi. Another phi is no change to the rules, which look into neither.
    #[inline]
    pub fn set_phi(&mut self, b: &Builder, old: Value, new: Value) {
        self.values[old.index()] =
            Copied { value: new, reach: if b.op(new) == Some(Op::Phi) { 0 } else { MAX_PATTERN_DEPTH } };
    }

    /// Sets the phis that follow `marker`.
    pub fn set_phis(&mut self, marker: Value, new: &[Value]) {
        for (phi, &value) in self.from.phis(marker).zip(new) {
            self.set(phi, value);
        }
    }

    /// What a scope has become.
    #[inline]
    pub fn label(&self, scope: Value) -> Label {
        self.labels[scope.index()]
    }

    #[inline]
    pub fn set_label(&mut self, scope: Value, label: Label) {
        self.labels[scope.index()] = label;
    }

    /// The attribute of an instruction. A local or variable joins `b` when it is first named, so unused ones vanish.
    #[inline]
    pub fn attr(&mut self, b: &mut Builder, inst: Value) -> Attr {
        let from = self.from;
        match from.attr(inst) {
            Attr::Local(old) => Attr::Local(
                *self.locals[old.index()].get_or_insert_with(|| b.add_local(from.locals[old.index()])),
            ),
            Attr::Variable(old) => Attr::Variable(
                *self.variables[old.index()]
                    .get_or_insert_with(|| b.add_variable(from.variables[old.index()])),
            ),
            other => other,
        }
    }

    #[inline]
    fn location(&self, own: Location) -> Location {
        if own == Location::default() { self.default_location } else { own }
    }

    /// Copies one instruction of the body. A marker or call also sets its phis.
    pub fn copy(&mut self, b: &mut Builder, inst: Value) {
        let (from, old) = (self.from, &self.from[inst]);
        let Some([x, y, z]) = old.padded_args().filter(|_| old.is_settled && b.is_reachable()) else {
            return self.copy_afresh(b, inst);
        };
        let [x, y, z] = [self.values[self.slot(x)], self.values[self.slot(y)], self.values[self.slot(z)]];
        if x.reach | y.reach | z.reach != 0 || matches!(old.op, Op::Get | Op::Set | Op::VariableAddress) {
            return self.copy_near_change(b, inst);
        }
        let next = Value::at(b.inst_count());
        let value = b.adopt(from, old, [x.value, y.value, z.value], self.location(old.location));
        self.values[inst.index()] =
            Copied { value, reach: if value == next { 0 } else { MAX_PATTERN_DEPTH } };
    }

    #[inline(never)]
    fn copy_afresh(&mut self, b: &mut Builder, inst: Value) {
        let args = self.args(b, inst);
        self.copy_with(b, inst, &args);
    }

    #[inline(never)]
    fn copy_near_change(&mut self, b: &mut Builder, inst: Value) {
        let (old, operands) = (self.from[inst], self.from.args(inst));
        let (mut args, mut reach) = ([Value::ENTRY; Op::MAX_ALU_INPUTS], 0);
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.get(b, operand);
            reach = reach.max(self.values[self.slot(operand)].reach);
        }
        if reach == 0 && old.op.is_alu() {
            // Only a constant was new.
            return self.copy(b, inst);
        }
        let (args, attr, next) = (&args[..operands.len()], self.attr(b, inst), Value::at(b.inst_count()));
        b.location = self.location(old.location);
        let value = b.inst(old.op, old.flags, old.ty, attr, args);
        let is_plain_copy = value == next && b[value].op == old.op && b.args(value) == args;
        self.values[inst.index()] =
            Copied { value, reach: if is_plain_copy { reach.saturating_sub(1) } else { MAX_PATTERN_DEPTH } };
    }

    /// Copies one instruction with the given operands, which are values of `b`.
    pub fn copy_with(&mut self, b: &mut Builder, inst: Value, args: &[Value]) {
        let old = self.from[inst];
        b.location = self.location(old.location);
        match (old.op, self.attr(b, inst)) {
            (Op::Phi | Op::Nop | Op::Entry, _) => {}
            (Op::Block, _) => self.set_label(inst, b.begin_block()),
            (Op::If, _) => self.set_label(inst, b.begin_if(args[0])),
            (Op::Else, _) => b.begin_else(),
            (Op::Loop, _) => {
                let (label, carried) = b.begin_loop(args);
                b.hint_loop(old.flags);
                self.set_label(inst, label);
                self.set_phis(inst, &carried);
            }
            (Op::End, _) => self.set_phis(inst, &b.end()),
            (Op::Break, Attr::Scope(scope)) => b.break_to(self.label(scope), args),
            (Op::Continue, _) => b.continue_loop(args),
            (Op::Unreachable, _) => b.unreachable(),
            (Op::Call, Attr::Function(callee)) => {
                let results: Vec<Type> = self.from.phis(inst).map(|phi| self.from.ty(phi)).collect();
                self.set_phis(inst, &b.call(callee, args, &results));
            }
            (op, attr) => {
                let new = match self.from.swizzles(inst) {
                    Some(swizzles) => b.swizzled(op, old.flags, old.ty, attr, args, swizzles),
                    None => b.inst(op, old.flags, old.ty, attr, args),
                };
                self.set(inst, new);
            }
        }
    }
}

/// Copies a function, letting `replace` build something else for any instruction but a marker, jump, phi or call.
///
/// `replace` gets the old instruction and its new operands, with the builder's location and float flags set from it.
/// It returns the new result, or `None` to have the instruction copied. An instruction with no result is replaced
/// by returning any value.
pub fn rewrite(
    from: &Function,
    mut replace: impl FnMut(&mut Builder, Value, &[Value]) -> Option<Value>,
) -> Function {
    let (mut copier, mut b) = Copier::replacing(from);
    for inst in copier.body() {
        let args = copier.args(&mut b, inst);
        let old = from[inst];
        b.location = old.location;
        b.float_flags = old.flags & crate::Flags::STRICT;
        let is_control = old.op.is_control();
        match (!is_control && b.is_reachable()).then(|| replace(&mut b, inst, &args)).flatten() {
            Some(new) => copier.set(inst, new),
            None => copier.copy_with(&mut b, inst, &args),
        }
    }
    b.finish()
}
