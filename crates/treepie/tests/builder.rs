//! Kernels from the IR builder give what Rust gives, on every kind of target, and mistakes have a place.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use treepie::ir::{Builder, Combine, Rounding, Type, Value};
use treepie::{ErrorKind, Language, Options, Program, Source, Target};

fn compile(source: &Source, target: Target) -> Program {
    let mut options = Options::new(target);
    options.validate = true;
    treepie::compile(source, &options).unwrap()
}

/// Checks a kernel that maps each of `given` to a result, in one work-group.
#[track_caller]
fn maps<T: Pod, R: Pod + PartialEq + std::fmt::Debug>(
    ty: Type,
    given: &[T],
    expected: &[R],
    map: impl for<'b> Fn(&'b Builder, Value<'b>) -> Value<'b>,
) {
    let b = Builder::new("k");
    let result = map(&b, b.input("given", ty).load(b.global_id(0)));
    b.buffer("results", result.ty()).store(b.global_id(0).convert(Type::U64), result);
    let source = b.finish().unwrap();
    let printed = Source::new("k.tir", Language::Ir, source.bytes());
    for (source, target) in [(&source, Target::Bmg), (&source, Target::Gfx900), (&printed, Target::Ir)] {
        let (program, mut results) = (compile(source, target), vec![R::zeroed(); given.len()]);
        program.launch("k", &[given.len() as u64]).input(given).buffer(&mut results).run().unwrap();
        assert_eq!(results, expected, "{target}");
    }
}

#[test]
fn operators_heed_the_type() {
    let signed = [-7i32, 0, 9, -100_001];
    let rust = |x: i32| x / 2 + x % 4 + (x >> 1) - (!x & 6 | 1) + x.min(2) * x.max(-3) + (-x ^ x.abs());
    maps(Type::I32, &signed, &signed.map(rust), |_, x| {
        x / 2 + x % 4 + (x >> 1) - (!x & 6 | 1) + x.min(2) * x.max(-3) + (-x ^ x.abs())
    });
    let unsigned = [200u8, 3, 255];
    let rust = |x: u8| (x / 3 + x % 7).wrapping_add(x >> 2).wrapping_mul(x << 1).max(x);
    maps(Type::U8, &unsigned, &unsigned.map(rust), |_, x| {
        ((x / 3 + x % 7 + (x >> 2)) * (x << 1)).max(x.abs())
    });
    let floats = [0.1f64, -3.0, 1e300];
    maps(Type::F64, &floats, &floats.map(|x| (1.0 - x / 3.0).mul_add(0.7, -x.abs())), |_, x| {
        (1.0 - x / 3).fma(0.7, -x.abs())
    });
}

#[test]
fn comparisons_are_rusts() {
    fn bits<'b>(_: &'b Builder, x: Value<'b>) -> Value<'b> {
        let all = [x.eq(1), x.ne(1), x.lt(1), x.le(1), x.gt(1), x.ge(1), !x.gt(1) & x.ge(1)];
        all.map(|truth| truth.convert(Type::U8)).into_iter().reduce(|all, bit| all << 1 | bit).unwrap()
    }
    let [below, equal, above, unordered] = [0b0111000u8, 0b1001011, 0b0100110, 0b0100000];
    maps(Type::F32, &[0f32, 1.0, 2.0, f32::NAN], &[below, equal, above, unordered], bits);
    maps(Type::I16, &[-1i16, 1, 2], &[below, equal, above], bits);
    maps(Type::U64, &[0, 1, u64::MAX], &[below, equal, above], bits);
}

#[test]
fn conversions_round_and_clamp() {
    let given = [2.5f32, -2.5, 1000.0];
    maps(Type::F32, &given, &[2, -2, 1000], |_, x| x.convert(Type::I32));
    maps(Type::F32, &given, &[3i16, -3, 1000], |_, x| x.round_to(Type::I16, Rounding::NearestAway));
    maps(Type::F32, &given, &[2u8, 0, 255], |_, x| x.saturate_to(Type::U8, Rounding::Down));
    maps(Type::F32, &given, &[0x42u8, 0xc2, 0x7e], |_, x| x.saturate_to(Type::E4M3FN, Rounding::Up));
    maps(Type::I32, &[-1], &[u32::MAX], |_, x| x.convert(Type::I32).convert(Type::U32));
    maps(Type::BF16, &[0x3fc0u16], &[1.5f32.to_bits()], |_, x| x.convert(Type::F32).bitcast(Type::U32));
}

#[test]
fn control_flow_diverges_and_variables_carry_results() {
    maps(Type::U32, &[1u32, 6, 7, 27], &[0u32, 8, 16, 111], |b, start| {
        let (n, steps) = (b.variable(Type::U32, start), b.variable(Type::U32, 0));
        let step = || {
            b.if_else((n.get() & 1).eq(0), || n.set(n.get() / 2), || n.set(3 * n.get() + 1));
            steps.set(steps.get() + 1);
        };
        b.while_loop(|| n.get().gt(1), step);
        steps.get()
    });
    maps(Type::I32, &[-2, 3, 1, 9], &[0, 4, 0, 0], |b, end| {
        b.if_then(end.eq(9), || b.exit());
        let sum = b.variable(Type::I32, 0);
        b.for_range(-1, end, |i| sum.set(sum.get() + 2 * i + end.eq(1).convert(Type::I32)));
        sum.get()
    });
}

#[test]
fn work_items_share_through_memory_and_subgroups() {
    maps(Type::U32, &[2u32, 0, 1], &[33u32, 13, 23], |b, x| {
        let (total, own) = (b.shared(Type::U32, 1), b.private(Type::U32, 3));
        b.if_then(b.local_id(0).eq(0), || total.store(0, 0));
        b.barrier();
        let _ = total.atomic(Combine::Add, 0, x);
        b.barrier();
        b.for_range(0, 3, |i| own.store(i, b.table(Type::U8, [10, 20, 30]).load(i).convert(Type::U32)));
        own.load(x) + total.load(0)
    });
    maps(Type::F32, &[4f32, 16.0, 9.0], &[13f32, 20.0, 8.0], |b, x| {
        b.call("sqrt", &[x.reduce(Combine::Max)]) + x.shuffle(b.global_size(0) - 1 - b.lane())
    });
}

#[test]
fn the_first_mistake_is_reported_at_its_line() {
    #[track_caller]
    fn refuses(message: &str, build: impl FnOnce(&Builder)) {
        let b = Builder::new("k");
        build(&b);
        let _ = b.call("later", &[]);
        let error = b.finish().unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        let place = error.place().unwrap();
        assert_eq!((&*place.file, place.line), (file!(), Some(std::panic::Location::caller().line())));
    }
    refuses("256 is not a value of u8", |b| _ = b.constant(Type::U8, 256));
    refuses("0.5 is not a value of u32", |b| _ = b.lane() * 0.5);
    refuses("e5m2 has no `+`", |b| _ = b.argument("x", Type::E5M2) + 1);
    refuses("expected bool, found u32", |b| b.if_then(b.lane(), || {}));
    refuses("cannot be written", |b| b.input("x", Type::F32).store(0, 1));
    refuses("expected an integer, found f32", |b| _ = b.lane() << b.constant(Type::F32, 1));
    refuses("cannot have 0 elements", |b| _ = b.shared(Type::F32, 0));
    refuses("u32 has no function `sin`", |b| _ = b.call("sin", &[b.lane()]));
    refuses("another builder", |b| _ = b.lane() + Builder::new("other").lane());
}

#[test]
fn a_value_cannot_leave_its_branch() {
    let (b, mut escaped) = (Builder::new("k"), None);
    b.if_then(b.lane().eq(0), || escaped = Some(b.lane() + 1));
    b.buffer("out", Type::U32).store(0, escaped.unwrap());
    assert_eq!(b.finish().unwrap_err().place().unwrap().line, Some(line!() - 1));
}

#[test]
fn a_launch_reports_its_progress_and_the_line_of_a_fault() {
    let b = Builder::new("k");
    b.buffer("out", Type::U32).store(b.global_id(0), 1);
    let (line, program) = (line!() - 1, compile(&b.finish().unwrap(), Target::Bmg));
    let finished = Arc::new(AtomicU64::new(0));
    let seen = finished.clone();
    let launch = program.launch("k", &[8]).local(&[2]).threads(1);
    let launch = launch.on_progress(move |done, total| seen.store(10 * done + total, Relaxed));
    let error = launch.buffer(&mut [0u32; 6]).run().unwrap_err();
    assert_eq!((error.kind(), error.place().unwrap().line), (ErrorKind::Fault, Some(line)));
    assert_eq!(finished.load(Relaxed), 34);
}
