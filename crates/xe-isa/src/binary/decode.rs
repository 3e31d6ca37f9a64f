//! Reads the 16-byte form of an instruction. Bits that its opcode does not use are ignored.

use super::layout::*;
use crate::{
    Branch, Condition, Desc, Detail, Dpas, Dst, ExDesc, Flag, Format, Inst, MathFunction, Opcode, Place,
    Predicate, PredicateMode, Reg, Region, Send, Sfid, Src, SubByte, Swsb, SyncFunction, Type,
};

type Decoded<T> = Result<T, &'static str>;

pub fn decode(word: u128) -> Decoded<Inst> {
    let opcode = Opcode::from_code(OPCODE.byte(word)).ok_or("an unknown opcode")?;
    let mut inst = Inst::new(opcode, 1);
    if opcode == Opcode::Illegal {
        return Ok(inst);
    }
    inst.swsb = Swsb::decode(SWSB.get(word) as u16, opcode).ok_or("an invalid scoreboard field")?;
    inst.breakpoint = BREAKPOINT.is_set(word);
    if opcode == Opcode::Nop {
        return Ok(inst);
    }
    inst.exec_size = 1 << LOG_EXEC_SIZE.get(word);
    if inst.exec_size > Inst::MAX_LANES {
        return Err("an invalid execution size");
    }
    inst.channel_offset = CHANNEL_OFFSET.byte(word) * 8;
    inst.no_mask = NO_MASK.is_set(word);
    inst.atomic = ATOMIC.is_set(word);
    inst.flag = Flag(FLAG.byte(word));
    inst.predicate = PredicateMode::from_code(PREDICATE.byte(word))
        .map(|mode| Predicate { mode, invert: INVERT.is_set(word) });
    match opcode.format() {
        Format::Bare => {}
        Format::Unary | Format::Binary | Format::Math => basic(word, &mut inst)?,
        Format::Ternary | Format::Dpas => ternary(word, &mut inst)?,
        Format::Send => send(word, &mut inst)?,
        Format::Sync => sync(word, &mut inst)?,
        Format::Jump | Format::Fork | Format::Call | Format::Return => branch(word, &mut inst)?,
    }
    Ok(inst)
}

fn condition(word: u128) -> Decoded<Option<Condition>> {
    match CONDITION.byte(word) {
        0 => Ok(None),
        code => Condition::from_code(code).map(Some).ok_or("an invalid condition"),
    }
}

fn register(word: u128, fields: &PlaceFields) -> Decoded<Reg> {
    let number = fields.number.byte(word);
    if fields.is_grf.is_set(word) {
        Ok(Reg::Grf(number))
    } else {
        architecture_register(number).ok_or("an unknown architecture register")
    }
}

/// A direct operand's place and `mme` register.
fn direct(word: u128, fields: &PlaceFields, is_macro: bool) -> Decoded<(Place, Option<u8>)> {
    let reg = register(word, fields)?;
    if !is_macro {
        return Ok((Place::Direct { reg, byte: fields.byte.get(word) as u8 }, None));
    }
    match fields.mme.byte(word) {
        mme @ 0..=NO_MME => Ok((Place::Direct { reg, byte: 0 }, (mme != NO_MME).then_some(mme))),
        _ => Err("an invalid mme register"),
    }
}

fn indirect(word: u128, fields: &IndirectFields) -> Option<(Place, Option<u8>)> {
    let unused = 32 - INDIRECT_OFFSET_BITS;
    let offset = ((fields.offset.get(word) << unused) as i32 >> unused) as i16;
    fields
        .is_indirect
        .is_set(word)
        .then(|| (Place::Indirect { address: fields.address.byte(word), offset }, None))
}

fn element_type(code: u8) -> Decoded<Type> {
    Type::from_code(code).ok_or("an invalid type")
}

fn basic_source(word: u128, index: usize, is_macro: bool) -> Decoded<Src> {
    let fields = &SRC[index];
    let ty = element_type(fields.ty.byte(word))?;
    if fields.is_immediate.is_set(word) {
        let ty = match ty {
            Type::UB => Type::UV,
            Type::B => Type::V,
            Type::BF8 => Type::VF,
            Type::HF8 | Type::BF | Type::TF32 => return Err("an invalid type for an immediate"),
            _ if ty.bytes() == 8 && index == 1 => return Err("a 64-bit immediate as the second source"),
            _ => ty,
        };
        return Ok(Src::immediate(
            u64::from(IMMEDIATE_HIGH.get(word)) << 32 | u64::from(IMMEDIATE.get(word)),
            ty,
        ));
    }
    let (place, mme) =
        indirect(word, &fields.indirect).map_or_else(|| direct(word, &fields.place, is_macro), Ok)?;
    let vertical = match fields.vertical.byte(word) {
        ADDRESS_PER_ROW if place.reg().is_some() => return Err("an address for each row of a direct source"),
        ADDRESS_PER_ROW => Region::ADDRESS_PER_ROW,
        code => stride_of(code),
    };
    let region =
        Region::new(vertical, 1 << fields.log_width.get(word), stride_of(fields.horizontal.byte(word)));
    if region.width > Region::MAX_WIDTH {
        return Err("an invalid region width");
    }
    Ok(Src { place, ty, region, negate: fields.negate.is_set(word), abs: fields.abs.is_set(word), mme })
}

fn basic(word: u128, inst: &mut Inst) -> Decoded<()> {
    if inst.opcode == Opcode::Math {
        inst.detail =
            Detail::Math(MathFunction::from_code(CONDITION.byte(word)).ok_or("an unknown math function")?);
    }
    let is_macro = inst.is_macro();
    let (place, mme) =
        indirect(word, &DST.indirect).map_or_else(|| direct(word, &DST.place, is_macro), Ok)?;
    inst.dst =
        Dst { place, ty: element_type(DST.ty.byte(word))?, stride: stride_of(DST.stride.byte(word)), mme };
    if inst.dst.stride == 0 {
        return Err("a destination stride of 0");
    }
    inst.saturate = SATURATE.is_set(word);
    for index in 0..inst.source_count() {
        inst.src[index] = basic_source(word, index, is_macro)?;
    }
    if inst.src[0].is_immediate() && inst.source_count() == 2 {
        return Err("an immediate as the first of two sources");
    }
    let wide_immediate = inst.src[0].is_immediate() && inst.src[0].ty.bytes() == 8;
    if inst.opcode != Opcode::Math && !wide_immediate {
        inst.condition = condition(word)?;
    }
    Ok(())
}

fn ternary(word: u128, inst: &mut Inst) -> Decoded<()> {
    let ty = |field: Field| element_type(TERNARY_FLOAT.byte(word) << 3 | field.byte(word));
    let is_macro = inst.is_macro();
    let (place, mme) = direct(word, &TERNARY_DST, is_macro)?;
    inst.dst = Dst { place, ty: ty(TERNARY_DST_TYPE)?, stride: 1, mme };
    inst.saturate = SATURATE.is_set(word);
    for (src, fields) in inst.src.iter_mut().zip(&TERNARY_SRC) {
        if let Some((is_immediate, value)) = fields.immediate
            && is_immediate.is_set(word)
        {
            *src = Src::immediate(value.get(word).into(), ty(fields.ty)?);
            if src.ty.bytes() != 2 {
                return Err("a three-source immediate that is not of 16 bits");
            }
            continue;
        }
        let (place, mme) = direct(word, &fields.place, is_macro)?;
        *src = Src { mme, ..Src::new(place, Region::PACKED, ty(fields.ty)?) };
        if inst.opcode == Opcode::Dpas {
            continue;
        }
        let horizontal = stride_of(fields.horizontal.byte(word));
        src.region = match &fields.vertical {
            Some(field) => Region::ternary(Region::TERNARY_VERTICALS[field.get(word) as usize], horizontal),
            None => Region::strided(horizontal),
        };
        if inst.opcode != Opcode::Bfn {
            (src.negate, src.abs) = (fields.negate.is_set(word), fields.abs.is_set(word));
        }
    }
    if inst.opcode == Opcode::Dpas {
        let [b, a] =
            DPAS_SUB_BYTE.map(|field| SubByte::from_code(field.byte(word)).ok_or("an invalid precision"));
        let (depth, repeat) = (1 << DPAS_LOG_DEPTH.get(word), DPAS_REPEAT.byte(word) + 1);
        inst.detail = Detail::Dpas(Dpas { depth, repeat, sub_byte: [b?, a?] });
        return Ok(());
    }
    inst.dst.stride += TERNARY_DST_STRIDE_2.byte(word);
    if inst.opcode == Opcode::Bfn {
        inst.detail = Detail::Bfn(BFN_TABLE.get(word) as u8);
        inst.condition = BFN_CONDITIONS[BFN_CONDITION.get(word) as usize];
    } else {
        inst.condition = condition(word)?;
    }
    Ok(())
}

fn send(word: u128, inst: &mut Inst) -> Decoded<()> {
    inst.dst = Dst::reg(register(word, &DST.place)?, 0, Type::UB);
    for (src, fields) in inst.src.iter_mut().zip(&SRC) {
        *src = Src::scalar(register(word, &fields.place)?, 0, Type::UB);
    }
    inst.detail = Detail::Send(Send {
        sfid: Sfid::from_code(CONDITION.byte(word)).ok_or("an unknown shared function")?,
        desc: if DESC_IN_ADDRESS.is_set(word) { Desc::Address } else { Desc::Immediate(DESC.get(word)) },
        ex_desc: if EX_DESC_IN_ADDRESS.is_set(word) {
            ExDesc::Address {
                dword: EX_DESC_DWORD.byte(word),
                immediate: EX_DESC.get(word & !EX_DESC_DWORD.mask()),
            }
        } else {
            ExDesc::Immediate(EX_DESC.get(word))
        },
        src1_len: SRC1_LEN.byte(word),
        end_of_thread: END_OF_THREAD.is_set(word),
    });
    if inst.gather_start().is_some()
        && let Detail::Send(send) = &mut inst.detail
    {
        let byte = std::mem::take(&mut send.src1_len) * GATHER_UNIT;
        inst.src[0].place = Place::Direct { reg: Reg::Scalar, byte };
    }
    Ok(())
}

fn sync(word: u128, inst: &mut Inst) -> Decoded<()> {
    inst.detail =
        Detail::Sync(SyncFunction::from_code(CONDITION.byte(word)).ok_or("an unknown sync function")?);
    let src = basic_source(word, 0, false)?;
    if !src.place.is_null() {
        inst.src[0] = Src { mme: None, ..Src::new(src.place, Region::SCALAR, src.ty) };
    }
    Ok(())
}

fn branch(word: u128, inst: &mut Inst) -> Decoded<()> {
    let format = inst.opcode.format();
    let mut branch =
        Branch { jip: 0, uip: 0, control: BRANCH_CONTROL.is_set(word) && inst.opcode.takes_branch_control() };
    if SRC[0].is_immediate.is_set(word) && format != Format::Return {
        branch.jip = JIP.get(word) as i32;
        if format == Format::Fork {
            branch.uip = UIP.get(word) as i32;
        }
    } else {
        inst.src[0] = Src::new(direct(word, &SRC[0].place, false)?.0, Region::SCALAR, Type::D);
        if inst.src[0].place.is_null() || !inst.opcode.takes_register_target() {
            return Err("a branch with no target");
        }
    }
    if format == Format::Call {
        inst.dst = Dst::new(direct(word, &TERNARY_DST, false)?.0, Type::D);
    }
    inst.detail = Detail::Branch(branch);
    Ok(())
}
