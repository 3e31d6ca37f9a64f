//! Random legal instructions of every operation in every encoding.

use fastrand::Rng;
use treepie_gcn_isa::check::problem;
use treepie_gcn_isa::{Encoding, Field, Flags, GFX900, Instruction, Op, Operand, Slot, Status, Type, Wait};

fn operand(rng: &mut Rng, ty: Type, sdwa: bool) -> Operand {
    match rng.u8(..12) {
        0..4 => Operand::Vector(rng.u8(..)),
        4..7 => Operand::Scalar(rng.u8(..24) * 4 + if ty.registers() == 1 { rng.u8(..4) } else { 0 }),
        7 => [Operand::VCC, Operand::EXEC, Operand::M0][rng.usize(..3)],
        _ if ty == Type::Mask => Operand::VCC,
        8 => Operand::Integer(rng.i8(-16..=64)),
        9 if ty.is_float() || !sdwa => Operand::Float(rng.u8(..9)),
        10 => Operand::Literal(rng.u32(0x100..if ty.is_16_bit() { 0x3000 } else { 0x3000_0000 })),
        _ => Operand::Status(if ty.registers() == 1 { Status::Scc } else { Status::SharedBase }),
    }
}

fn attempt(rng: &mut Rng, op: Op, encoding: Encoding) -> Option<Instruction> {
    let mut new = Instruction::new(op, encoding, &[], &[]);
    for &field in Field::ALL {
        let unlisted = if field == Field::OpSelHigh && op.info().sources.len() == 2 { 4 } else { 0 };
        if rng.bool() {
            new.set(field, (rng.u32(..) | unlisted) & new.settable(field));
        }
    }
    if matches!(encoding, Encoding::Global | Encoding::Scratch) && rng.bool() {
        new[Slot::BASE] = Operand::VCC;
    }
    for slot in Slot::ALL.into_iter().rev() {
        new[slot] =
            new.type_of(slot).map_or(Operand::None, |ty| operand(rng, ty, encoding == Encoding::Sdwa));
    }
    if matches!(op, Op::v_div_scale_f32 | Op::v_div_scale_f64) {
        new.sources[0] = new.sources[1];
    }
    if encoding == Encoding::Buffer && op.has(Flags::ATOMIC) && new.is_set(Field::Glc) {
        new.results[0] = new[Slot::DATA];
    }
    new.immediate =
        [0, rng.i32(..16), rng.i32(0..16), rng.i32(-4096..4096), rng.i32(0..1 << 16)][rng.usize(..5)];
    if op == Op::v_ldexp_f16 {
        // llvm-mc cannot read this one back.
        new.set(Field::SignExtend, 0);
    }
    if op == Op::s_waitcnt {
        new.immediate = Wait::from_immediate(new.immediate).immediate();
    }
    (new.size().is_some() && problem(&GFX900, &new).is_none()).then_some(new)
}

pub fn samples(count: usize) -> Vec<Instruction> {
    let mut rng = Rng::with_seed(900);
    let forms = Op::all().flat_map(|op| op.encodings().map(move |encoding| (op, encoding)));
    let sample = |(op, encoding)| {
        let found = (0..1_000_000).find_map(|_| attempt(&mut rng, op, encoding));
        found.unwrap_or_else(|| panic!("{op:?} has no legal form in {encoding:?}"))
    };
    forms.flat_map(|form| std::iter::repeat_n(form, count)).map(sample).collect()
}
