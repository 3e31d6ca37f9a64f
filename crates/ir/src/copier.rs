//! Copies instructions from a function into a builder: the way every pass changes a function.

use crate::rules::MAX_PATTERN_DEPTH;
use crate::{Attr, Builder, Function, Label, LocalId, Location, Op, Type, Value, Values, VariableId};

/// Remembers what each value and scope of `from` has become. An instruction may be copied more than once, as
/// unrolling does; its latest copy counts.
pub struct Copier<'a> {
    pub from: &'a Function,
    /// Says that a simplifying builder wrote `from`. The rules are then tried only near what has changed.
    pub is_simplified: bool,
    /// Given to the copies of instructions that have no location.
    pub default_location: Location,
    values: Vec<Copied>,
    constants: Vec<Option<Value>>,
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

impl<'a> Copier<'a> {
    /// The parameters of `from` become `arguments`, and its returns leave `exit`.
    pub fn new(from: &'a Function, arguments: &[Value], exit: Label) -> Self {
        let mut copier = Self {
            from,
            is_simplified: false,
            default_location: Location::default(),
            values: vec![Copied { value: Value::ENTRY, reach: MAX_PATTERN_DEPTH }; from.inst_count()],
            constants: vec![None; from.constants().len()],
            labels: vec![exit; from.inst_count()],
            locals: vec![None; from.locals.len()],
            variables: vec![None; from.variables.len()],
        };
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
        if old.is_constant() {
            *self.constants[old.index()].get_or_insert_with(|| b.pooled(self.from.constants()[old.index()]))
        } else {
            let value = self.values[old.index()].value;
            debug_assert!(value != Value::ENTRY || !b.is_reachable(), "{old:?} is used before it is copied");
            if value == Value::ENTRY { b.undefined(self.from.ty(old)) } else { value }
        }
    }

    /// What the operands of an instruction have become.
    pub fn args(&mut self, b: &mut Builder, inst: Value) -> Values {
        self.from.args(inst).iter().map(|&arg| self.get(b, arg)).collect()
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Copied { value: new, reach: MAX_PATTERN_DEPTH };
    }

    /// Sets a phi. Another phi is no change to the rules, which look into neither.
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
    pub fn label(&self, scope: Value) -> Label {
        self.labels[scope.index()]
    }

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
        let (old, operands) = (self.from[inst], self.from.args(inst));
        if !self.is_simplified || old.op >= Op::Entry || operands.len() > Op::MAX_ALU_INPUTS {
            let args = self.args(b, inst);
            return self.copy_with(b, inst, &args);
        }
        let (mut args, mut reach) = ([Value::ENTRY; Op::MAX_ALU_INPUTS], 0);
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.get(b, operand);
            reach = if operand.is_constant() { reach } else { reach.max(self.values[operand.index()].reach) };
        }
        let (args, attr, next) = (&mut args[..operands.len()], self.attr(b, inst), Value::at(b.inst_count()));
        b.location = self.location(old.location);
        let value = match reach {
            0 if old.op.is_pure() => b.unsimplified(old.op, old.flags, old.ty, attr, args),
            _ => b.inst(old.op, old.flags, old.ty, attr, args),
        };
        let is_plain_copy = value == next && b[value].op == old.op && (reach == 0 || b.args(value) == args);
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
        let is_control = old.op >= Op::Entry;
        match (!is_control && b.is_reachable()).then(|| replace(&mut b, inst, &args)).flatten() {
            Some(new) => copier.set(inst, new),
            None => copier.copy_with(&mut b, inst, &args),
        }
    }
    b.finish()
}
