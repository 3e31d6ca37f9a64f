//! The rules of control flow: markers nest, jumps and phis agree, and every operand is visible.

use super::{Report, instruction};
use crate::{Attr, Function, Module, Op, Scopes, Type, Value};

pub(super) fn check(module: &Module, function: &Function, report: &mut Report) {
    for variable in &function.variables {
        report.require_alignment(variable.align);
    }
    for &ty in function.locals.iter().chain(&function.results) {
        instruction::require_real(ty, report);
    }
    for constant in function.constants() {
        let fits = constant
            .bits
            .is_none_or(|bits| !constant.ty.is_vector() && bits.unbounded_shr(constant.ty.bits()) == 0);
        report.require(fits, || format!("a constant does not fit the scalar type {}", constant.ty));
    }
    // Nothing else can be checked without knowing the scopes.
    if !markers_nest(function, report) {
        return;
    }
    let scopes = Scopes::new(function);
    let mut visible = vec![false; function.inst_count()];
    // The visible values and open scopes, in order.
    let mut in_sight: Vec<Value> = Vec::new();
    let mut takes_phis = false;
    for inst in function.insts().filter(|&inst| function[inst].op != Op::Nop) {
        report.at = Some(inst);
        let op = function[inst].op;
        report.require(op != Op::Phi || takes_phis, || "a phi follows only entry, loop, end or call".into());
        let next_is_phi = function.op(Value::at(inst.index() + 1)) == Some(Op::Phi);
        takes_phis = next_is_phi && matches!(op, Op::Entry | Op::Loop | Op::End | Op::Call | Op::Phi);
        if operands_exist(function, inst, &visible, report) {
            instruction::check(module, function, inst, report);
            check_transfer(module, function, &scopes, inst, &visible, report);
        }
        if matches!(op, Op::Else | Op::End) {
            let scope = scopes.parent(inst);
            while let Some(hidden) = in_sight.pop_if(|last| *last > scope || op == Op::End && *last == scope)
            {
                visible[hidden.index()] = false;
            }
        } else {
            visible[inst.index()] = true;
            in_sight.push(inst);
        }
    }
}

fn markers_nest(function: &Function, report: &mut Report) -> bool {
    let failures = report.found.len();
    // The marker of each open scope's current arm.
    let mut open = Vec::new();
    let mut arm_ended = false;
    for inst in function.insts().filter(|&inst| function[inst].op != Op::Nop) {
        report.at = Some(inst);
        let op = function[inst].op;
        let first = inst == Value::ENTRY;
        if !report.require((op == Op::Entry) == first && open.is_empty() == first, || {
            "a function is one scope, from its `entry` to its `end`".into()
        }) {
            return false;
        }
        if matches!(op, Op::Else | Op::End) {
            report.require(arm_ended, || "the arm does not end in a jump".into());
            let in_first_arm = open.pop() == Some(Op::If);
            report.require(in_first_arm == (op == Op::Else), || {
                "an `if`, and nothing else, has two arms".into()
            });
        } else {
            report.require(!arm_ended, || "it follows the jump that ends its arm".into());
        }
        open.extend((op.opens_scope() || op == Op::Else).then_some(op));
        arm_ended = op.ends_arm();
    }
    report.at = None;
    report.require(open.is_empty() && function.inst_count() > 0, || "a scope has no `end`".into());
    report.found.len() == failures
}

/// Reports the operands that are not visible values, and gives whether all at least have a type.
fn operands_exist(function: &Function, inst: Value, visible: &[bool], report: &mut Report) -> bool {
    let mut all_exist = true;
    for (&arg, position) in function.args(inst).iter().zip(1..) {
        let count = if arg.is_constant() { function.constants().len() } else { function.inst_count() };
        let exists = arg.index() < count && function.ty(arg) != Type::VOID;
        all_exist &= report.require(exists, || format!("operand {position} is not a value"));
        report.require(!exists || arg.is_constant() || visible[arg.index()], || {
            format!("operand {position} is not visible here: it is made later, or in an arm that has ended")
        });
    }
    all_exist
}

/// Checks that the values which a loop, jump or call passes are those that their receiver takes.
fn check_transfer(
    module: &Module,
    function: &Function,
    scopes: &Scopes,
    inst: Value,
    visible: &[bool],
    report: &mut Report,
) {
    let phis =
        |function: &Function, marker| Vec::from_iter(function.phis(marker).map(|phi| function.ty(phi)));
    let expected = match (function[inst].op, function.attr(inst)) {
        (Op::Loop, _) => phis(function, inst),
        (Op::Break, Attr::Scope(Value::ENTRY)) => function.results.clone(),
        (Op::Break, Attr::Scope(scope)) => {
            let open = function.op(scope).is_some_and(Op::opens_scope) && visible[scope.index()];
            if !report.require(open, || "it leaves a scope that is not around it".into()) {
                return;
            }
            phis(function, scopes.end(scope))
        }
        (Op::Continue, Attr::Scope(scope)) => {
            let own = scope == scopes.parent(inst) && function[scope].op == Op::Loop;
            if !report.require(own, || "`continue` stands only at the end of a loop's own arm".into()) {
                return;
            }
            phis(function, scope)
        }
        (Op::Call, Attr::Function(callee)) => {
            let callee = module.functions.get(callee.index()).filter(|callee| callee.inst_count() > 0);
            report.require(callee.is_some(), || "the callee does not exist".into());
            let Some(callee) = callee else { return };
            require_types("takes results", &phis(function, inst), &callee.results, report);
            phis(callee, Value::ENTRY)
        }
        _ => return,
    };
    let passed = Vec::from_iter(function.args(inst).iter().map(|&arg| function.ty(arg)));
    require_types("passes", &passed, &expected, report);
}

fn require_types(verb: &str, found: &[Type], expected: &[Type], report: &mut Report) {
    let list = |types: &[Type]| Vec::from_iter(types.iter().map(Type::to_string)).join(", ");
    report.require(found == expected, || {
        format!("it {verb} ({}) in place of ({})", list(found), list(expected))
    });
}
