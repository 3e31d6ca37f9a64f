//! Foresees which values will be in vector registers: the divergent ones, what only the vector unit computes, and
//! all that is made from those. It only chooses the files of phis, so a wrong guess costs a copy and no more.

use treepie_ir::{Attr, Function, Op, Scopes, Type, Value};
use treepie_opt::Divergence;

use super::memory::is_scalar_load;

/// The uniform words that come from the vector unit and feed integer arithmetic, such as a loaded count. Moving
/// them to scalar registers lets all that arithmetic follow.
pub fn worth_moving(function: &Function, divergence: &Divergence) -> Vec<bool> {
    use Op::*;
    let mut moved = vec![false; function.inst_count()];
    let is_arithmetic = |op| {
        matches!(op, Iadd | Isub | Imul | UmulHigh | Ieq | Ine | Ilt | Ige | Ult | Uge | Zext | Sext | Loop)
    };
    for user in function.insts().filter(|&user| is_arithmetic(function[user].op)) {
        for &arg in function.args(user).iter().filter(|&&arg| !divergence.is_divergent(arg)) {
            let is_integer = |arg| !matches!(function.attr(arg), Attr::Conversion(conversion) if conversion.to.format().is_some());
            if matches!(function.op(arg), Some(Load | Extract | Convert))
                && function.ty(arg) == Type::B32
                && is_integer(arg)
            {
                moved[arg.index()] = true;
            }
        }
    }
    moved
}

pub fn in_vector_registers(function: &Function, divergence: &Divergence, moved: &[bool]) -> Vec<bool> {
    let scopes = Scopes::new(function);
    let mut in_vector: Vec<bool> = function.insts().map(|inst| divergence.is_divergent(inst)).collect();
    let mut again = true;
    while std::mem::take(&mut again) {
        for inst in function.insts() {
            let (op, args) = (function[inst].op, function.args(inst));
            let is_vector = |in_vector: &[bool], arg: Value| !arg.is_constant() && in_vector[arg.index()];
            let marker = match (op, function.target(inst)) {
                (Op::Loop, _) => Some(inst),
                (Op::Continue, target) => target,
                (Op::Break, target) => {
                    target.filter(|&scope| scope != Value::ENTRY).map(|scope| scopes.end(scope))
                }
                _ => None,
            };
            for (phi, &arg) in marker.into_iter().flat_map(|marker| function.phis(marker)).zip(args) {
                let is_news =
                    is_vector(&in_vector, arg) && !std::mem::replace(&mut in_vector[phi.index()], true);
                again |= is_news && phi < inst;
            }
            in_vector[inst.index()] |= match op {
                _ if function[inst].ty.bits() <= 1 || moved[inst.index()] => false,
                Op::Load if !is_scalar_load(function, inst) => true,
                Op::Convert | Op::IaddSat | Op::IsubSat | Op::UaddSat | Op::UsubSat => true,
                Op::ReadFirst | Op::Shuffle | Op::Reduce | Op::Ballot => false,
                _ if op.is_float() && !matches!(op, Op::Fneg | Op::Fabs) => true,
                _ => args.iter().any(|&arg| is_vector(&in_vector, arg)),
            };
        }
    }
    in_vector
}
