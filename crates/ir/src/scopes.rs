//! The nesting of a function's markers.

use crate::{Function, Op, Value};

pub struct Scopes {
    /// For each instruction, the innermost scope around it.
    parent: Vec<Value>,
    /// For a scope's marker, the marker that ends the arm after it.
    arm_end: Vec<Value>,
}

impl Scopes {
    /// The function's markers must nest properly.
    pub fn new(function: &Function) -> Self {
        let mut parent = vec![Value::ENTRY; function.inst_count()];
        let mut arm_end = vec![Value::ENTRY; function.inst_count()];
        // The open scopes, each with the marker of its current arm.
        let mut open: Vec<(Value, Value)> = Vec::new();
        let mut innermost = Value::ENTRY;
        for inst in function.insts() {
            let op = function[inst].op;
            parent[inst.index()] = innermost;
            if !op.is_control() {
                continue;
            }
            if let (Some((_, arm)), Op::Else | Op::End) = (open.last_mut(), op) {
                arm_end[arm.index()] = inst;
                *arm = inst;
            }
            if op.opens_scope() {
                open.push((inst, inst));
            } else if op == Op::End {
                arm_end[inst.index()] = inst;
                open.pop();
            }
            innermost = open.last().map_or(Value::ENTRY, |&(scope, _)| scope);
        }
        Self { parent, arm_end }
    }

    /// The innermost scope around an instruction. An `else` or `end` is in its own scope, a first marker is not.
    #[inline]
    pub fn parent(&self, inst: Value) -> Value {
        self.parent[inst.index()]
    }

    /// The `else` or `end` that closes the arm which `marker` opens.
    #[inline]
    pub fn arm_end(&self, marker: Value) -> Value {
        self.arm_end[marker.index()]
    }

    /// The `end` of a scope.
    #[inline]
    pub fn end(&self, scope: Value) -> Value {
        self.arm_end(self.arm_end(scope))
    }

    /// Whether a value is made inside a scope, at any depth.
    #[inline]
    pub fn contains(&self, scope: Value, value: Value) -> bool {
        scope < value && value < self.end(scope)
    }
}
