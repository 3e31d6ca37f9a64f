//! Random instructions, which reach the forms that no compiler's output has.

use treepie_xe_isa::{Detail, Inst, Opcode, Place, Reg, Type, decode, emit};

use crate::Result;

const SEED: u64 = 1;

/// Leaves out what `iga64` drops without a word: modifiers that the opcode table forbids,
/// odd operands of `sync`, sends and branches, and the subregisters of `ce` and `ip`.
fn is_expressible(inst: &Inst) -> bool {
    let opcode = inst.opcode;
    let is_plain = |place: Place| match place {
        Place::Direct { reg: Reg::Grf(_), .. } | Place::NULL => true,
        Place::Direct { reg, byte } => {
            opcode.is_alu() && (byte == 0 || !matches!(reg, Reg::ChannelEnable | Reg::Ip))
        }
        _ => true,
    };
    (opcode.takes_saturate() || !inst.saturate)
        && (opcode.takes_condition() || inst.condition.is_none())
        && (opcode.takes_source_modifiers() || inst.src.iter().all(|src| !src.negate && !src.abs))
        && (opcode.takes_predicate() || inst.predicate.is_none())
        && (opcode != Opcode::Sync
            || inst.src[0].place.is_null()
            || inst.src[0].is_immediate() && inst.src[0].ty == Type::UD)
        && !(opcode == Opcode::Nop && inst.compacted)
        && !matches!(inst.detail, Detail::Send(send) if inst.src[1].place.is_null() && send.src1_len != 0)
        && inst.src.iter().map(|src| src.place).chain([inst.dst.place]).all(is_plain)
}

/// Few random types are ones that `iga64` lets these opcodes have.
fn with_fitting_types(mut inst: Inst) -> Inst {
    let (dst, src) = match inst.opcode {
        Opcode::Math => (Type::F, Type::F),
        Opcode::Macl => (Type::D, Type::UD),
        Opcode::Srnd => (Type::HF, Type::F),
        _ => return inst,
    };
    inst.dst.ty = dst;
    inst.src.iter_mut().for_each(|source| source.ty = src);
    inst
}

/// Prints the bytes of each as a little-endian number, and its text.
pub fn list(count: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(SEED);
    for &opcode in Opcode::ALL.iter().cycle().take(count) {
        let inst = loop {
            // Sparse bits make valid fields, and plain regions, more likely.
            let bits = random.u128(..) & if random.bool() { random.u128(..) } else { u128::MAX };
            let mut bytes = bits.to_le_bytes();
            bytes[0] = opcode.code();
            if let Ok(inst) = decode(&bytes).map(with_fitting_types)
                && let Ok(shown) = inst.to_string().parse::<Inst>()
                && is_expressible(&shown)
                && emit(&shown, &mut Vec::new()).is_ok()
            {
                break shown;
            }
        };
        let mut bytes = Vec::new();
        emit(&inst, &mut bytes)?;
        println!("{} {inst}", bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>());
    }
    Ok(())
}
