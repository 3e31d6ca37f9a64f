//! Writes the 16-byte form of an instruction. What has no encoding is an error, never dropped.

use super::layout::*;
use crate::{
    Branch, Desc, Detail, ExDesc, Format, Inst, Opcode, Place, Reg, Region, Send, Src, SyncFunction,
};

type Encoded = Result<u128, &'static str>;

/// The 16-byte form, whatever [`Inst::compacted`] says.
pub fn encode(inst: &Inst) -> Encoded {
    let swsb = inst.swsb.encode(inst.opcode).ok_or("the instruction cannot carry these waits")?;
    let common =
        OPCODE.put_byte(inst.opcode.code()) | SWSB.put(swsb.into()) | BREAKPOINT.put_flag(inst.breakpoint);
    if !inst.opcode.is_alu() && (inst.condition.is_some() || inst.saturate) {
        return Err("the opcode takes no condition and no saturation");
    }
    let operands = match (inst.opcode.format(), inst.detail) {
        (Format::Bare, Detail::None) if inst.predicate.is_none() => return Ok(common),
        (Format::Bare, _) => return Err("the opcode takes no predicate"),
        (Format::Unary | Format::Binary, Detail::None) | (Format::Math, Detail::Math(_)) => basic(inst),
        (Format::Ternary, Detail::None) if inst.opcode != Opcode::Bfn => ternary(inst),
        (Format::Ternary, Detail::Bfn(_)) if inst.opcode == Opcode::Bfn => ternary(inst),
        (Format::Dpas, Detail::Dpas(_)) => ternary(inst),
        (Format::Send, Detail::Send(fields)) => send(inst, fields),
        (Format::Sync, Detail::Sync(function)) => sync(inst, function),
        (_, Detail::Branch(fields)) if inst.opcode.is_branch() => branch(inst, fields),
        _ => Err("the opcode lacks its own fields"),
    }?;
    Ok(common | control(inst)? | operands)
}

#[inline(always)]
fn control(inst: &Inst) -> Encoded {
    if !inst.exec_size.is_power_of_two() || inst.exec_size > Inst::MAX_LANES {
        return Err("the execution size must be 1, 2, 4, 8, 16 or 32");
    }
    if !inst.channel_offset.is_multiple_of(8) || inst.channel_offset >= Inst::MAX_LANES {
        return Err("the channel offset must be 0, 8, 16 or 24");
    }
    if FLAG.byte(FLAG.put_byte(inst.flag.0)) != inst.flag.0 {
        return Err("there is no such flag");
    }
    let predicate =
        inst.predicate.map_or(0, |it| PREDICATE.put_byte(it.mode.code()) | INVERT.put_flag(it.invert));
    Ok(LOG_EXEC_SIZE.put(inst.exec_size.ilog2())
        | CHANNEL_OFFSET.put_byte(inst.channel_offset / 8)
        | FLAG.put_byte(inst.flag.0)
        | NO_MASK.put_flag(inst.no_mask)
        | ATOMIC.put_flag(inst.atomic)
        | predicate)
}

fn condition(inst: &Inst) -> u128 {
    inst.condition.map_or(0, |condition| CONDITION.put_byte(condition.code()))
}

#[inline(always)]
fn register(reg: Reg, fields: &PlaceFields) -> Encoded {
    Ok(match reg {
        Reg::Grf(number) => fields.is_grf.mask() | fields.number.put_byte(number),
        _ => fields.number.put_byte(architecture_number(reg).ok_or("there is no such register")?),
    })
}

#[inline(always)]
fn direct(inst: &Inst, place: Place, mme: Option<u8>, fields: &PlaceFields) -> Encoded {
    let Place::Direct { reg, byte } = place else {
        return Err("the operand must be a directly named register");
    };
    let within = match (inst.is_macro(), mme) {
        (false, None) => fields.byte.try_put(byte.into()).ok_or("the operand cannot start at this byte")?,
        (false, Some(_)) => return Err("the opcode takes no mme register"),
        (true, _) if byte != 0 => {
            return Err("a macro instruction's operands start at a register's first byte");
        }
        (true, None) => fields.mme.put_byte(NO_MME),
        (true, Some(mme @ ..NO_MME)) => fields.mme.put_byte(mme),
        (true, Some(_)) => return Err("there is no such mme register"),
    };
    Ok(register(reg, fields)? | within)
}

fn indirect(address: u8, offset: i16, fields: &IndirectFields) -> Encoded {
    let limit = 1 << (INDIRECT_OFFSET_BITS - 1);
    let low_bits = offset as u32 & ((1 << INDIRECT_OFFSET_BITS) - 1);
    match fields.offset.try_put(low_bits) {
        _ if address >= 16 => Err("a0 has only 16 words"),
        Some(bits) if (-limit..limit).contains(&offset) => {
            Ok(fields.is_indirect.mask() | fields.address.put_byte(address) | bits)
        }
        _ => Err("the indirect offset cannot be encoded"),
    }
}

fn horizontal_code(stride: u8) -> Result<u8, &'static str> {
    stride_code(stride, 4).ok_or("a horizontal stride must be 0, 1, 2 or 4")
}

fn immediate_bits(src: &Src, bits: u64) -> Result<u64, &'static str> {
    if src.negate || src.abs {
        return Err("an immediate takes no modifier");
    }
    if bits & !src.ty.immediate_mask() != 0 {
        return Err("the immediate does not fit its type");
    }
    Ok(bits)
}

fn basic_immediate(inst: &Inst, index: usize, bits: u64) -> Encoded {
    let src = &inst.src[index];
    let bits = immediate_bits(src, bits)?;
    if index + 1 != inst.source_count() {
        return Err("only the last source can be an immediate");
    }
    let value = match src.ty.immediate_mask().count_ones() {
        _ if !src.ty.has_immediates() => return Err("the type has no immediates"),
        16 => IMMEDIATE.put((bits << 16 | bits) as u32),
        32 => IMMEDIATE.put(bits as u32),
        _ if inst.opcode.format() != Format::Unary || inst.condition.is_some() => {
            return Err("a 64-bit immediate needs a one-source opcode with no condition");
        }
        _ => IMMEDIATE.put(bits as u32) | IMMEDIATE_HIGH.put((bits >> 32) as u32),
    };
    Ok(SRC[index].is_immediate.mask() | value)
}

#[inline(always)]
fn basic_source(inst: &Inst, index: usize) -> Encoded {
    let (src, fields) = (&inst.src[index], &SRC[index]);
    let ty = fields.ty.put_byte(src.ty.code());
    let place = match src.place {
        Place::Immediate(bits) => return Ok(ty | basic_immediate(inst, index, bits)?),
        _ if src.ty.is_packed_vector() => return Err("only an immediate can be a packed vector"),
        Place::Indirect { address, offset } => indirect(address, offset, &fields.indirect)?,
        Place::Direct { .. } => direct(inst, src.place, src.mme, &fields.place)?,
    };
    let Region { vertical, width, horizontal } = src.region;
    let vertical = if src.region.has_address_per_row() && src.place.reg().is_none() {
        ADDRESS_PER_ROW
    } else {
        stride_code(vertical, 32).ok_or("a vertical stride must be 0, 1, 2, 4, 8, 16 or 32")?
    };
    if !width.is_power_of_two() || width > Region::MAX_WIDTH {
        return Err("a width must be 1, 2, 4, 8 or 16");
    }
    Ok(ty
        | place
        | fields.vertical.put_byte(vertical)
        | fields.log_width.put(width.ilog2())
        | fields.horizontal.put_byte(horizontal_code(horizontal)?)
        | fields.negate.put_flag(src.negate)
        | fields.abs.put_flag(src.abs))
}

fn basic(inst: &Inst) -> Encoded {
    let dst = &inst.dst;
    if dst.stride == 0 || dst.ty.is_packed_vector() {
        return Err("a destination cannot have a stride of 0 or a packed vector type");
    }
    let mut word = match dst.place {
        Place::Indirect { address, offset } => indirect(address, offset, &DST.indirect)?,
        _ => direct(inst, dst.place, dst.mme, &DST.place)?,
    };
    word |= DST.ty.put_byte(dst.ty.code())
        | DST.stride.put_byte(horizontal_code(dst.stride)?)
        | SATURATE.put_flag(inst.saturate);
    word |= match inst.detail {
        Detail::Math(_) if inst.condition.is_some() => return Err("math takes no condition"),
        Detail::Math(_)
            if inst
                .src
                .iter()
                .map(|src| src.place)
                .chain([dst.place])
                .any(|place| matches!(place, Place::Indirect { .. })) =>
        {
            return Err("math takes no indirect operand");
        }
        Detail::Math(function) => CONDITION.put_byte(function.code()),
        _ => condition(inst),
    };
    let second = if inst.source_count() > 1 { basic_source(inst, 1) } else { Ok(0) };
    Ok(word | basic_source(inst, 0)? | second?)
}

/// Takes any spelling of a region that the fewer fields of three-source instructions can express.
#[inline(always)]
fn ternary_region(inst: &Inst, region: Region, fields: &TernaryFields) -> Encoded {
    const NO_ENCODING: &str = "a three-source instruction cannot have this region";
    let Some(vertical_field) = &fields.vertical else {
        let stride = region.stride(inst.exec_size.max(2)).ok_or(NO_ENCODING)?;
        return Ok(fields.horizontal.put_byte(horizontal_code(stride)?));
    };
    // Intel's tools give macro instructions this spelling of a packed region.
    let region = if inst.is_macro() && region == Region::PACKED { Region::ternary(4, 1) } else { region };
    let (vertical, horizontal) = region.ternary_strides(inst.exec_size).ok_or(NO_ENCODING)?;
    let code = Region::TERNARY_VERTICALS.partition_point(|&known| known < vertical);
    Ok(vertical_field.put(code as u32) | fields.horizontal.put_byte(horizontal_code(horizontal)?))
}

#[inline(always)]
fn ternary_source(inst: &Inst, src: &Src, fields: &TernaryFields) -> Encoded {
    if src.ty.is_float() != inst.dst.ty.is_float()
        || src.ty.is_packed_vector()
        || inst.dst.ty.is_packed_vector()
    {
        return Err("a three-source instruction's types must be all floats or all integers");
    }
    let ty = fields.ty.put_byte(src.ty.code());
    if let Place::Immediate(bits) = src.place {
        let (is_immediate, value) =
            fields.immediate.ok_or("the second of three sources cannot be an immediate")?;
        if src.ty.bytes() != 2 || !src.ty.has_immediates() || inst.opcode == Opcode::Dpas {
            return Err("a three-source immediate must be w, uw or hf, and dpas takes none");
        }
        return Ok(ty | is_immediate.mask() | value.put(immediate_bits(src, bits)? as u32));
    }
    if (src.negate || src.abs) && inst.detail != Detail::None {
        return Err("the opcode takes no source modifier");
    }
    let region = if inst.opcode == Opcode::Dpas { 0 } else { ternary_region(inst, src.region, fields)? };
    let modifiers = fields.negate.put_flag(src.negate) | fields.abs.put_flag(src.abs);
    Ok(ty | region | modifiers | direct(inst, src.place, src.mme, &fields.place)?)
}

fn ternary(inst: &Inst) -> Encoded {
    let dst = &inst.dst;
    if dst.stride != 1 && (dst.stride != 2 || matches!(inst.opcode, Opcode::Dpas | Opcode::Madm)) {
        return Err("a three-source destination's stride must be 1 or 2, and that of dpas or madm 1");
    }
    let mut word = direct(inst, dst.place, dst.mme, &TERNARY_DST)?
        | TERNARY_FLOAT.put_flag(dst.ty.is_float())
        | TERNARY_DST_TYPE.put_byte(dst.ty.code())
        | TERNARY_DST_STRIDE_2.put_flag(dst.stride == 2)
        | SATURATE.put_flag(inst.saturate);
    word |= match inst.detail {
        Detail::Bfn(table) => {
            let code = BFN_CONDITIONS.iter().position(|&known| known == inst.condition);
            BFN_TABLE.put(table.into())
                | BFN_CONDITION.put(code.ok_or("bfn's condition must be eq, gt or lt")? as u32)
        }
        Detail::Dpas(dpas) => {
            if !dpas.depth.is_power_of_two() || dpas.depth > 8 || !(1..=8).contains(&dpas.repeat) {
                return Err("dpas has a depth of 1, 2, 4 or 8, and 1 to 8 rows");
            }
            DPAS_LOG_DEPTH.put(dpas.depth.ilog2())
                | DPAS_REPEAT.put_byte(dpas.repeat - 1)
                | DPAS_SUB_BYTE[0].put_byte(dpas.sub_byte[0].code())
                | DPAS_SUB_BYTE[1].put_byte(dpas.sub_byte[1].code())
        }
        _ => condition(inst),
    };
    let [a, b, c] = &inst.src;
    word |= ternary_source(inst, a, &TERNARY_SRC[0])? | ternary_source(inst, b, &TERNARY_SRC[1])?;
    Ok(word | ternary_source(inst, c, &TERNARY_SRC[2])?)
}

fn send(inst: &Inst, send: Send) -> Encoded {
    const NO_EX_DESC: &str = "the ExDesc has bits that cannot be encoded";
    let whole = |place, fields| match place {
        Place::Direct { reg, byte: 0 } => register(reg, fields),
        _ => Err("a send's operands are whole registers"),
    };
    let desc = match send.desc {
        Desc::Immediate(desc) => DESC.put(desc),
        Desc::Address => DESC_IN_ADDRESS.mask(),
    };
    let ex_desc = match send.ex_desc {
        ExDesc::Immediate(bits) => EX_DESC.try_put(bits).ok_or(NO_EX_DESC)?,
        ExDesc::Address { dword: 8.., .. } => return Err("a0 has only 8 dwords"),
        ExDesc::Address { dword, immediate } => {
            let rest = EX_DESC.try_put(immediate).filter(|&bits| !EX_DESC_DWORD.is_set(bits));
            EX_DESC_IN_ADDRESS.mask() | EX_DESC_DWORD.put_byte(dword) | rest.ok_or(NO_EX_DESC)?
        }
    };
    if send.src1_len >= 32 {
        return Err("the second payload can have at most 31 registers");
    }
    let payloads = match inst.gather_start() {
        None => whole(inst.src[0].place, &SRC[0].place)? | SRC1_LEN.put_byte(send.src1_len),
        Some(byte) => {
            let start = (byte % GATHER_UNIT == 0 && byte / GATHER_UNIT < 32)
                .then(|| SRC1_LEN.put_byte(byte / GATHER_UNIT));
            register(Reg::Scalar, &SRC[0].place)?
                | start.ok_or("a list of registers cannot start at this byte")?
        }
    };
    Ok(whole(inst.dst.place, &DST.place)?
        | payloads
        | whole(inst.src[1].place, &SRC[1].place)?
        | desc
        | ex_desc
        | CONDITION.put_byte(send.sfid.code())
        | END_OF_THREAD.put_flag(send.end_of_thread))
}

fn sync(inst: &Inst, function: SyncFunction) -> Encoded {
    let operand = if inst.src[0].place.is_null() { 0 } else { basic_source(inst, 0)? };
    Ok(DST.stride.put(1) | CONDITION.put_byte(function.code()) | operand)
}

fn branch(inst: &Inst, branch: Branch) -> Encoded {
    let format = inst.opcode.format();
    if branch.control && !inst.opcode.takes_branch_control() {
        return Err("only if, else and goto take .b");
    }
    let target = match format {
        _ if !inst.src[0].place.is_null() && !inst.opcode.takes_register_target() => {
            return Err("the target must be a label");
        }
        _ if !inst.src[0].place.is_null() => direct(inst, inst.src[0].place, None, &SRC[0].place)?,
        Format::Return => return Err("ret needs the register that holds its address"),
        Format::Fork => {
            let immediates = SRC[0].is_immediate.mask() | SRC[1].is_immediate.mask();
            immediates | JIP.put(branch.jip as u32) | UIP.put(branch.uip as u32)
        }
        _ => SRC[0].is_immediate.mask() | JIP.put(branch.jip as u32),
    };
    let dst = if format == Format::Call { direct(inst, inst.dst.place, None, &TERNARY_DST)? } else { 0 };
    Ok(target | dst | BRANCH_CONTROL.put_flag(branch.control))
}
