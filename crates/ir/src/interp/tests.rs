//! Kernels whose results are worked out by hand.

use treepie_launch::{
    Argument, FaultKind, Grid, Launch, LaunchError, Memory, Parameter, ParameterKind, Signature,
};

use super::{Callable, Program};
use crate::{
    Access, Address, AtomicOp, Attr, Builder, Fence, Flags, Global, Kernel, MemoryScope, Module, Op,
};
use crate::{Order, Space, SpaceSet, Swizzle, SystemValue, Type, Value, Variable};

/// Runs one group with subgroups of 4, and gives what `body` makes of each local id.
fn run(
    items: u32,
    body: impl FnOnce(&mut Module, &mut Builder, Value) -> Value,
) -> Result<Vec<u32>, FaultKind> {
    let (mut module, mut b) = (Module::default(), Builder::new("k", &[], &[]));
    let id = b.system(SystemValue::LocalId, 0);
    let result = body(&mut module, &mut b, id);
    let at = Address { base: b.argument(Type::B64, 0, 0), offset: b.alu_imm(Op::Shl, id, 2) };
    b.store(at, result, Access::new(Space::Global, 4));
    let kind = ParameterKind::Buffer { constant: false, read_only: false, binding: None };
    let parameters = vec![Parameter { name: "out".into(), type_name: String::new(), kind }];
    let signature = Signature { name: "k".into(), parameters, ..Signature::default() };
    let function = module.add_function(b.finish());
    module.kernels.push(Kernel { signature, function });

    let mut memory = Memory::new();
    let out = memory.allocate("out", 4 * u64::from(items)).unwrap();
    let program = Program::load(module, &mut memory, 4).unwrap();
    let mut launch = Launch::new(Grid::new(&[items.into()], &[items]), vec![Argument::Buffer(out.address())]);
    launch.options.step_limit = 100_000;
    launch.options.check_undefined = true;
    match program.kernels[0].launch(&memory, &launch) {
        Ok(_) => Ok(out.to_vec().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()),
        Err(LaunchError::Fault(fault)) => Err(fault.kind),
        Err(refusal) => panic!("{refusal}"),
    }
}

fn variable(module: &mut Module, b: &mut Builder, space: Space, data: &[u8]) -> Value {
    let global =
        Global { name: "v".into(), space, size: 32, align: 4, data: data.into(), pointers: Vec::new() };
    b.global_address(module.add_global(global), space)
}

fn barrier(b: &mut Builder) {
    let fence =
        Fence { spaces: SpaceSet::SHARED, order: Order::AcquireRelease, scope: MemoryScope::Workgroup };
    b.plain(Op::Barrier, Type::VOID, Attr::Fence(fence), &[]);
}

#[test]
fn lanes_leave_a_loop_with_their_own_values() {
    let fibonacci = run(6, |_, b, id| {
        let start = [0, 0, 1].map(|value| b.u32(value));
        let step = |b: &mut Builder, [n, x, y]: [Value; 3]| [b.alu_imm(Op::Iadd, n, 1), y, b.iadd(x, y)];
        b.while_loop(start, |b, [n, ..]| b.ult(n, id), step)[1]
    });
    assert_eq!(fibonacci, Ok(vec![0, 1, 1, 2, 3, 5]));
}

#[test]
fn lanes_meet_again_at_an_end() {
    let ballots = run(6, |_, b, id| {
        let (yes, odd) = (b.bool(true), b.alu_imm(Op::And, id, 1));
        let ballot = |b: &mut Builder| {
            let lanes = b.plain(Op::Ballot, Type::B64, Attr::None, &[yes]);
            [b.low(lanes)]
        };
        let odd = b.alu_imm(Op::Ine, odd, 0);
        let ([inside], [after]) = (b.if_else(odd, ballot, ballot), ballot(b));
        let after = b.alu_imm(Op::Shl, after, 4);
        b.or(inside, after)
    });
    assert_eq!(ballots, Ok(vec![0xf5, 0xfa, 0xf5, 0xfa, 0x31, 0x32]));
}

#[test]
fn scans_and_reductions_cover_the_right_lanes() {
    let sums = |op, cluster| {
        run(6, |_, b, id| b.plain(op, Type::B32, Attr::Reduction { op: Op::Iadd, cluster }, &[id])).unwrap()
    };
    assert_eq!(sums(Op::Reduce, 2), [1, 1, 5, 5, 9, 9]);
    assert_eq!(sums(Op::InclusiveScan, 0), [0, 1, 3, 6, 4, 9]);
    assert_eq!(sums(Op::ExclusiveScan, 0), [0, 0, 1, 3, 0, 4]);
    let mut associative = Op::ALL.iter().filter(|op| op.is(crate::Properties::ASSOCIATIVE));
    assert!(associative.all(|op| op.identity(32).is_some()));
}

#[test]
fn only_a_barrier_that_all_reach_orders_shared_memory() {
    let read = |items_at_barrier, op| {
        run(8, |module, b, id| {
            let (base, access) = (variable(module, b, Space::Shared, &[]), Access::new(Space::Shared, 4));
            let offset = b.alu_imm(Op::Shl, id, 2);
            b.store(Address { base, offset }, id, access);
            let waits = b.alu_imm(Op::Ult, id, items_at_barrier);
            b.if_then(waits, barrier);
            let offset = b.alu_imm(op, offset, 28);
            b.load(Type::B32, Address { base, offset }, access)
        })
    };
    assert_eq!(read(8, Op::Xor), Ok(vec![7, 6, 5, 4, 3, 2, 1, 0]));
    assert_eq!(read(0, Op::Xor), Err(FaultKind::Undefined("a store")));
    assert!(matches!(read(0, Op::UsubSat), Err(FaultKind::Race { .. })));
    let divergent = run(8, |_, b, id| {
        let waits = b.alu_imm(Op::Ult, id, 4);
        b.if_then(waits, barrier);
        id
    });
    assert_eq!(divergent, Err(FaultKind::BarrierDivergence));
}

#[test]
fn a_subgroup_can_wait_for_a_later_one() {
    let wait_for = |count| {
        run(8, |module, b, _| {
            let base = variable(module, b, Space::Global, &[100]);
            let (at, one) = (b.address(base), b.u32(1));
            let access = Access { order: Order::Relaxed, ..Access::new(Space::Global, 4) };
            let ticket = b.atomic(AtomicOp::Add, at, one, access);
            let is_early = |b: &mut Builder, []: [Value; 0]| {
                let arrived = b.load(Type::B32, at, access);
                b.alu_imm(Op::Ult, arrived, count)
            };
            b.while_loop([], is_early, |_, []| []);
            ticket
        })
    };
    assert_eq!(wait_for(108), Ok((100..108).collect()));
    assert_eq!(wait_for(109), Err(FaultKind::StepLimit(100_000)));
}

#[test]
fn a_callee_writes_through_a_generic_pointer_with_a_mask() {
    let read_at = |displacement| {
        run(2, |module, b, id| {
            let pair = Type::vector(32, 2);
            let mut callee = Builder::new("set_second", &[Type::B64], &[]);
            let (at, nines) = (callee.address(Value::at(1)), callee.int(pair, 9));
            callee.store(at, nines, Access { write_mask: 0b10, ..Access::new(Space::Generic, 4) });
            let callee = module.add_function(callee.finish());

            let variable = b.add_variable(Variable { size: 8, align: 4 });
            let (base, ids) = (b.variable_address(variable), b.splat(id, 2));
            let (at, access) = (b.address(base), Access::new(Space::Private, 4));
            b.store(at, ids, access);
            let generic = b.plain(Op::ToGeneric, Type::B64, Attr::Space(Space::Private), &[base]);
            b.call(callee, &[generic], &[]);
            b.load(Type::B32, at, Access { displacement, ..access })
        })
    };
    assert_eq!((read_at(0), read_at(4)), (Ok(vec![0, 1]), Ok(vec![9, 9])));
    assert!(matches!(read_at(8), Err(FaultKind::OutOfBounds { .. })));
    assert!(matches!(read_at(2), Err(FaultKind::Misaligned { .. })));
}

#[test]
fn an_undefined_value_may_travel_but_not_be_used() {
    let stored_below = |limit| {
        run(4, |_, b, id| {
            let (local, variable) = (b.add_local(Type::B32), b.add_variable(Variable { size: 4, align: 4 }));
            let is_set = b.alu_imm(Op::Ult, id, 2);
            b.if_then(is_set, |b| b.set(local, id));
            let (base, value, access) =
                (b.variable_address(variable), b.get(local), Access::new(Space::Private, 4));
            let at = b.address(base);
            b.store(at, value, access);
            let (loaded, is_used) = (b.load(Type::B32, at, access), b.alu_imm(Op::Ult, id, limit));
            let sum = b.alu_imm(Op::Iadd, loaded, 10);
            b.select(is_used, sum, id)
        })
    };
    assert_eq!(stored_below(2), Ok(vec![10, 11, 2, 3]));
    assert_eq!(stored_below(3), Err(FaultKind::Undefined("a store")));
}

#[test]
fn a_read_just_past_a_buffer_faults_only_when_it_is_used() {
    let component = |at| {
        run(2, |module, b, _| {
            let base = variable(module, b, Space::Constant, &[7; 32]);
            let last_word = Address { base, offset: b.u32(28) };
            let pair = b.load(Type::vector(32, 2), last_word, Access::new(Space::Constant, 4));
            b.extract(pair, at)
        })
    };
    assert_eq!(component(0), Ok(vec![0x0707_0707; 2]));
    assert!(matches!(component(1), Err(FaultKind::OutOfBounds { size: 8, .. })));
}

#[test]
fn a_function_runs_on_rows_of_components() {
    let pair = Type::vector(8, 2);
    let mut b = Builder::new("f", &[pair], &[pair]).verbatim();
    let (x, local) = (Value::at(1), b.add_local(pair));
    let swizzles = [Swizzle::new(&[1, 0]), Swizzle::IDENTITY, Swizzle::IDENTITY];
    let difference = b.swizzled(Op::Isub, Flags::empty(), pair, Attr::None, &[x, x], swizzles);
    b.set(local, difference);
    let result = b.get(local);
    b.ret(&[result]);
    let function = Callable::alone(b.finish());
    assert_eq!(function.call(&[1, 3]), Ok(vec![2, 254]));
    assert_eq!(function.call_rows(&[5, 4].repeat(70)), Ok([255, 1].repeat(70)));
}
