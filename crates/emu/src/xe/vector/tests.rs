//! Steps must leave the same bits as `alu` does, on random instructions and awkward values.

use fastrand::Rng;
use treepie_float::Format;
use treepie_xe_isa::{
    Condition, Detail, Device, Dst, Flag, Inst, MathFunction, Opcode, Reg, Region, Src, Type,
};

use super::{Host, Setting, lower, run};
use crate::xe::alu;
use crate::xe::registers::{ACCUMULATORS, CONTROL, FloatMode, GRF, TEMPORARIES};
use crate::xe::thread::Thread;

const INTEGERS: &[Type] =
    &[Type::UB, Type::B, Type::UW, Type::W, Type::UD, Type::D, Type::D, Type::UD, Type::UQ, Type::Q];
const FLOATS: &[Type] = &[Type::HF, Type::F, Type::F, Type::DF];
/// Few registers, so that operands often overlap.
const REGISTERS: u8 = 12;

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

/// Bits that are often an edge case in some type.
fn awkward(rng: &mut Rng, size: u32) -> u64 {
    let format = Format::ieee(8 * size.max(2)).unwrap();
    let base = match rng.u8(..8) {
        0 => 0,
        1 => format.exponent_mask(),
        2 => 1 << format.mantissa_bits(),
        3 | 4 => format.from_f64(f64::from(rng.u8(..40)) / 4.0),
        5 => format.from_f64(rng.f64() * 3.0),
        _ => rng.u64(..),
    };
    (base ^ pick(rng, &[0, format.sign_mask()])).wrapping_add_signed(pick(rng, &[0, 0, 1, -1]))
}

fn random_instruction(rng: &mut Rng) -> Inst {
    let opcodes: Vec<_> = Opcode::ALL.iter().copied().filter(|opcode| opcode.is_alu()).collect();
    let opcode = if rng.u8(..5) == 0 {
        pick(rng, &[Opcode::Mov, Opcode::Sel, Opcode::Cmp])
    } else {
        pick(rng, &opcodes)
    };
    let mut inst = Inst::new(opcode, pick(rng, &[1, 4, 8, 16, 16, 32]));
    let kind =
        if opcode.takes_floats() && (!opcode.takes_integers() || rng.bool()) { FLOATS } else { INTEGERS };
    let usual = pick(rng, kind);
    let other_kind = if opcode == Opcode::Mov && rng.bool() { pick(rng, &[FLOATS, INTEGERS]) } else { kind };
    let place = |rng: &mut Rng, ty: Type| {
        let reg = if rng.u8(..8) == 0 {
            pick(rng, &[Reg::Null, Reg::Acc(0)])
        } else {
            Reg::Grf(rng.u8(..REGISTERS))
        };
        (reg, if rng.bool() { 0 } else { rng.u8(..8) * ty.bytes() as u8 })
    };
    let ty = if rng.bool() && opcode != Opcode::Mov { usual } else { pick(rng, other_kind) };
    let (reg, byte) = place(rng, ty);
    inst.dst = Dst::reg(reg, byte, ty).with_stride(pick(rng, &[1, 1, 1, 2, 4]));
    inst.detail = match opcode {
        Opcode::Math => Detail::Math(pick(rng, MathFunction::ALL)),
        Opcode::Bfn => Detail::Bfn(if rng.bool() { rng.u8(..) } else { 0x96 }),
        _ => Detail::None,
    };
    for index in 0..inst.source_count() {
        let ty = if rng.u8(..4) == 0 { pick(rng, kind) } else { usual };
        let (reg, byte) = place(rng, ty);
        let regions = [0, 1, 1, 1, 2, 4].map(Region::strided);
        let region =
            if rng.u8(..10) == 0 { Region::new(pick(rng, &[0, 8]), 4, 1) } else { pick(rng, &regions) };
        let mut modified = || opcode.takes_source_modifiers() && rng.u8(..6) == 0;
        let src =
            Src { negate: modified(), abs: modified(), ..Src::scalar(reg, byte, ty).with_region(region) };
        inst.src[index] = if rng.u8(..6) == 0 { Src::immediate(awkward(rng, ty.bytes()), ty) } else { src };
    }
    inst.channel_offset = if inst.exec_size == 32 { 0 } else { pick(rng, &[0, 16]) };
    inst.no_mask = rng.u8(..4) == 0;
    inst.saturate = opcode.takes_saturate() && rng.u8(..6) == 0;
    let flag = Flag::new(rng.u8(..4), 0);
    let selects = matches!(opcode, Opcode::Sel | Opcode::Csel) && rng.bool();
    if opcode == Opcode::Cmp || selects || opcode.takes_condition() && rng.u8(..5) == 0 {
        inst = inst.with_condition(pick(rng, Condition::ALL), flag);
    }
    if rng.u8(..3) == 0 { inst.with_predicate(flag, rng.bool()) } else { inst }
}

#[test]
fn steps_agree_with_the_definition() {
    let rng = &mut Rng::with_seed(1);
    let resources = Device::BMG.resources[0];
    let mut thread = Thread::new(resources, 0);
    let cases = std::env::var("TREEPIE_TEST_CASES").map_or(8_000, |count| count.parse().unwrap());
    let mut lowered = 0;
    for _ in 0..cases {
        let inst = random_instruction(rng);
        let rounding = pick(rng, &[0, 0, 0, 0, 0, 0x10, 0x20, 0x30, 0x30]);
        let mode = FloatMode(pick(rng, &[0, FloatMode::KEEP_ALL, FloatMode::KEEP_ALL]) | rounding);
        let (host, mut steps) = (pick(rng, &[Host::PORTABLE, Host::detect()]), Vec::new());
        if !lower(&inst, Setting { mode, resources, host }, &mut steps) {
            continue;
        }
        lowered += 1;
        let size = inst.src[0].ty.bytes().max(2);
        for at in (0..usize::from(REGISTERS + 4) * GRF).chain(ACCUMULATORS..CONTROL).step_by(size as usize) {
            thread.registers.set(at, size, awkward(rng, size));
        }
        thread.registers.set_dword(CONTROL, mode.0);
        thread.registers.set_active(if rng.bool() { u32::MAX } else { rng.u32(..) });
        let mut stepped = thread.registers.clone();
        run(&steps, &mut stepped);
        alu::execute(&mut thread, &inst, None).unwrap_or_else(|stop| panic!("{inst}: {stop:?}"));
        if stepped.0[..TEMPORARIES] != thread.registers.0[..TEMPORARIES] {
            let at = (0..TEMPORARIES).find(|&at| stepped.0[at] != thread.registers.0[at]).unwrap() / 8 * 8;
            panic!(
                "{inst} in {mode:x?} leaves {:#x} at {at}, not {:#x}",
                stepped.get(at, 8),
                thread.registers.get(at, 8)
            );
        }
    }
    assert!(lowered > cases / 5, "only {lowered} instructions had steps");
}
