//! Targets to lower for, and what lowering promises each.

use treepie_ir::{AtomicOp, Attr, Function, Op, Properties, Space, Type};
use treepie_opt::Target;

pub const SUBGROUP_SIZE: u32 = 16;

fn is_basic_float(op: Op) -> bool {
    op.is_float() && !matches!(op, Op::Fdiv | Op::Fsqrt | Op::Ldexp)
}

/// Has most operations at 32 bits, and sums and shifts at 64.
pub const RICH: Target = Target {
    native: |op, bits| match op {
        Op::Iadd | Op::Isub | Op::Ineg | Op::Shl | Op::Ushr | Op::Ishr | Op::Select | Op::Phi => bits >= 32,
        Op::Idiv | Op::Udiv | Op::Irem | Op::Urem => false,
        _ if op.is_float() => is_basic_float(op),
        _ => bits == 32,
    },
    converts: |_| true,
    has_atomic: |_, op, bits| bits >= 32 && op != Some(AtomicOp::Fadd),
    max_components: 4,
    displacements: |_| -4096..=4095,
    adds_offsets: false,
    packs_halves: true,
    subgroup_size: None,
    max_subgroup_size: 32,
    pressure_steps: |_| &[48, 104],
    has_wide_bank: true,
};

/// Has as little as lowering can work with.
pub const POOR: Target = Target {
    native: |op, bits| match op {
        Op::Iadd | Op::Isub | Op::Imul | Op::Shl | Op::Ushr | Op::Ishr => bits == 32,
        Op::Ieq | Op::Ine | Op::Ilt | Op::Ige | Op::Ult | Op::Uge => bits == 32,
        Op::Fneg | Op::Fabs | Op::Fsat => false,
        _ => is_basic_float(op) && (bits >= 32 || op == Op::Ffma),
    },
    has_atomic: |_, op, bits| bits >= 32 && op.is_none(),
    max_components: 2,
    displacements: |_| 0..=31,
    adds_offsets: true,
    max_subgroup_size: 64,
    pressure_steps: |_| &[48, 104],
    ..RICH
};

/// The first instruction that a lowered function must not hold.
pub fn first_illegal(function: &Function, target: &Target) -> Option<String> {
    let is_legal = |inst| {
        let (op, ty, args) = (function[inst].op, function[inst].ty, function.args(inst));
        let reads_vectors = matches!(op, Op::Store | Op::Extract);
        if !reads_vectors && args.iter().any(|&arg| function.ty(arg).is_vector()) {
            return false;
        }
        let bits = args.get(op.sizing_input()).map_or(0, |&arg| function.ty(arg).bits());
        match (op, function.attr(inst)) {
            (Op::Load | Op::Store, Attr::Access(access)) => {
                let ty = if op == Op::Load { ty } else { function.ty(args[2]) };
                let shape = ty.components() <= if ty.bits() == 32 { target.max_components } else { 1 };
                shape
                    && u32::from(access.align) >= ty.element().bytes()
                    && access.space != Space::Generic
                    && access.write_mask == u16::MAX
                    && (target.displacements)(access.space).contains(&access.displacement)
                    && (target.adds_offsets || function.constant(args[1]) == Some(0))
            }
            (_, Attr::Atomic(op, access)) => (target.has_atomic)(access.space, Some(op), ty.bits()),
            (Op::Extract, _) => function.op(args[0]) == Some(Op::Load),
            (Op::GlobalAddress, _) => ty == Type::B64,
            (Op::Call | Op::Nop | Op::Mov, _) | (_, Attr::Local(_) | Attr::Variable(_) | Attr::Space(_)) => {
                false
            }
            (Op::Phi, _) => !ty.is_vector() && (ty.bits() < 64 || (target.native)(op, 64)),
            (Op::Zext | Op::Sext | Op::Trunc | Op::High | Op::Pack | Op::Ballot | Op::Convert, _) => true,
            (Op::Select | Op::And | Op::Or | Op::Xor | Op::Not, _) if bits < 64 => true,
            (Op::Shuffle | Op::ReadFirst, _) if bits == 32 => true,
            _ => {
                !(op.is_alu() || op.is(Properties::CONVERGENT) && !op.has_effect())
                    || (target.native)(op, bits)
            }
        }
    };
    function.insts().find(|&inst| !is_legal(inst)).map(|inst| format!("{inst:?}, {:?}", function[inst].op))
}
