//! The rules of one instruction: its types against the opcode table, its flags and its attribute.

use super::Report;
use crate::{
    Access, Attr, Bits, Class, Flags, Function, Inst, MatrixTile, Module, Op, Properties, Slot, Space, Type,
    Value,
};

pub(super) fn require_real(ty: Type, report: &mut Report) -> bool {
    let real = Type::BIT_SIZES.contains(&ty.bits()) && (1..=Type::MAX_COMPONENTS).contains(&ty.components());
    report.require(real, || format!("{ty} is not the type of a value"))
}

/// Checks an instruction whose operands exist.
pub(super) fn check(module: &Module, function: &Function, inst: Value, report: &mut Report) {
    let Inst { op, flags, .. } = function[inst];
    let (info, count) = (op.info(), function.args(inst).len());
    report.require(!flags.intersects(Flags::NO_WRAP) || op.is(Properties::WRAPS), || {
        "the wrap flags do not apply to this opcode".into()
    });
    report.require(!flags.intersects(Flags::LOOP_HINTS) || op == Op::Loop, || {
        "only a loop takes an unrolling hint".into()
    });
    report.require(!flags.intersects(Flags::STRICT) || op.is_float(), || {
        "the float flags do not apply to this opcode".into()
    });
    let well_formed = report.require(op.is(Properties::VARIADIC) || count == info.inputs.len(), || {
        format!("it has {count} operands in place of {}", info.inputs.len())
    }) & report.require(function.attr(inst).kind() == info.attr, || {
        format!("its attribute must be of the kind {:?}", info.attr)
    });
    if well_formed && check_slots(function, inst, report) {
        check_particulars(module, function, inst, report);
    }
}

fn least_bits(class: Class) -> u32 {
    match class {
        Class::Any => 1,
        Class::Int => 8,
        Class::Float => 16,
    }
}

/// Checks the result and the operands against their slots, and gives whether all fit.
fn check_slots(function: &Function, inst: Value, report: &mut Report) -> bool {
    let Inst { op, ty: result, .. } = function[inst];
    let failures = report.found.len();
    let (mut common_bits, mut common_components) = (None, None);
    let mut fit = |what: &dyn Fn() -> String, slot: Slot, ty: Type, report: &mut Report| {
        if !require_real(ty, report) {
            return;
        }
        let bits = match slot.bits {
            Bits::Common => *common_bits.get_or_insert(ty.bits()),
            Bits::Fixed(bits) => bits,
            Bits::Free => ty.bits(),
        };
        let components = match slot.components {
            Some(0) => *common_components.get_or_insert(ty.components()),
            count => count.unwrap_or(ty.components()),
        };
        let (wanted, least) = (Type::vector(bits, components), least_bits(slot.class));
        _ = report.require(ty == wanted, || format!("{} is {ty} in place of {wanted}", what()))
            && report
                .require(bits >= least, || format!("{} is {ty}, but needs {least} bits or more", what()));
    };
    match op.info().output {
        Some(slot) => fit(&|| "the result".into(), slot, result, report),
        None => _ = report.require(result == Type::VOID, || "this opcode has no result".into()),
    }
    let swizzles = function.swizzles(inst);
    report.require(swizzles.is_none() || op.is_alu(), || "only an ALU operand has a swizzle".into());
    for (at, &arg) in function.args(inst).iter().enumerate() {
        let what = || format!("operand {}", at + 1);
        let mut ty = function.ty(arg);
        if let Some(swizzle) = swizzles.and_then(|swizzles| swizzles.get(at).copied()) {
            let count = result.components().min(Type::MAX_COMPONENTS);
            let inside = (0..count).all(|component| swizzle.get(component) < ty.components());
            report.require(inside, || format!("the swizzle of {} reads beyond its type {ty}", what()));
            ty = Type::vector(ty.bits(), count);
        }
        op.input(at).into_iter().for_each(|slot| fit(&what, slot, ty, report));
    }
    report.found.len() == failures
}

/// Checks what the table's slots cannot say.
fn check_particulars(module: &Module, function: &Function, inst: Value, report: &mut Report) {
    let (Inst { op, ty, .. }, attr, args) = (function[inst], function.attr(inst), function.args(inst));
    let first = args.first().map_or(Type::VOID, |&arg| function.ty(arg));
    if let Some(wanted) = op.first_input_type(attr) {
        report.require(first.element() == wanted, || format!("operand 1 is {first} in place of {wanted}"));
    }
    if let Some(wanted) = op.output_type(attr, function, &module.globals) {
        let found = if op.is_alu() { ty.element() } else { ty };
        report.require(found == wanted, || format!("the result is {ty} in place of {wanted}"));
    }
    if let Some(access) = function.access(inst) {
        check_access(op, access, report);
    }
    let fits = |op: Op| op.input(0).is_some_and(|slot| ty.bits() >= least_bits(slot.class));
    let (holds, rule) = match (op, attr) {
        (Op::Zext | Op::Sext, _) => (ty.bits() > first.bits(), "the result must be wider than the operand"),
        (Op::Trunc, _) => (ty.bits() < first.bits(), "the result must be narrower than the operand"),
        (Op::Vec, _) => (
            ty.is_vector() && args.len() == ty.components() as usize,
            "it needs one operand for each of at least two components",
        ),
        _ if op.is(Properties::APPROXIMATE) => (ty.bits() <= 32, "no hardware approximates at 64 bits"),
        (_, Attr::Component(at)) => (
            first.is_vector() && at < first.components() && !ty.is_vector(),
            "it must take one component of a vector",
        ),
        (_, Attr::Conversion(conversion)) => {
            (conversion.from.bits() > 0 && conversion.to.bits() > 0, "an integer has at least one bit")
        }
        (_, Attr::Argument { offset, .. }) => {
            (offset.is_multiple_of(ty.bytes()), "the offset must be a multiple of the result's size")
        }
        (_, Attr::System(value, dimension)) => (dimension < value.dimensions(), "there is no such dimension"),
        (_, Attr::Global(global)) => (global.index() < module.globals.len(), "the global does not exist"),
        (_, Attr::Variable(id)) => (id.index() < function.variables.len(), "the variable does not exist"),
        (_, Attr::Local(local)) => (
            function.locals.get(local.index()).is_some_and(|&held| op == Op::Get || held == first),
            "there is no such local of this type",
        ),
        (_, Attr::Space(space)) => (space != Space::Generic, "the space must not be generic"),
        (_, Attr::Atomic(atomic, _)) => {
            (atomic.alu().is_none_or(fits), "the operation does not exist at this size")
        }
        (_, Attr::Factors(left, right)) => {
            let components = |lanes| MatrixTile::DWORDS.map(|dwords| dwords / lanes);
            let given = [0, 1, 2].map(|at| function.ty(args[at]).components());
            (
                MatrixTile::multiplies(left, right)
                    && MatrixTile::LANES.map(components).contains(&given)
                    && ty.components() == given[2],
                "it multiplies f16, bf16 or bytes, in whole tiles for 16 or 32 lanes",
            )
        }
        (_, Attr::Reduction { op, cluster }) => (
            op.is(Properties::ASSOCIATIVE) && fits(op) && (cluster == 0 || cluster.is_power_of_two()),
            "it needs an associative opcode of this size, and a cluster that is 0 or a power of two",
        ),
        _ => return,
    };
    report.require(holds, || rule.into());
}

fn check_access(op: Op, access: Access, report: &mut Report) {
    report.require_alignment(access.align.into());
    let read_only = access.space == Space::Constant || access.invariant;
    report.require(op == Op::Load || !read_only, || "it writes constant or invariant memory".into());
}
