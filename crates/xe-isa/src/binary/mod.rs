//! Instructions to and from their bytes.

mod compact;
mod decode;
mod encode;
mod layout;
mod tables;

pub use encode::encode;

use crate::{Detail, Error, Inst, SyncFunction};

/// Decodes the instruction that `bytes` start with.
pub fn decode(bytes: &[u8]) -> Result<Inst, &'static str> {
    const TRUNCATED: &str = "the code ends inside an instruction";
    let low = u64::from_le_bytes(*bytes.first_chunk().ok_or(TRUNCATED)?);
    if layout::COMPACTED.is_set(low.into()) {
        Ok(Inst { compacted: true, ..decode::decode(compact::expand(low)?)? })
    } else {
        decode::decode(u128::from_le_bytes(*bytes.first_chunk().ok_or(TRUNCATED)?))
    }
}

/// Decodes every instruction, with its offset. The zero bytes at the end are left out.
pub fn decode_all(code: &[u8]) -> Result<Vec<(u32, Inst)>, Error> {
    let end = code.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let mut insts = Vec::with_capacity(end / 12);
    let mut offset = 0;
    while offset < end {
        let inst =
            decode(&code[offset..]).map_err(|why| Error::new(format_args!("offset {offset:#x}"), why))?;
        insts.push((offset as u32, inst));
        offset += inst.size() as usize;
    }
    Ok(insts)
}

/// The 8-byte form of an instruction, if it has one of a kind that the vendors' compilers use.
pub fn compact(inst: &Inst) -> Option<u64> {
    proven_short_form(inst, encode(inst).ok()?)
}

fn proven_short_form(inst: &Inst, bits: u128) -> Option<u64> {
    let is_proven = match inst.detail {
        Detail::None => inst.opcode.is_alu() && !inst.is_macro(),
        Detail::Sync(SyncFunction::Nop) | Detail::Dpas(_) => true,
        _ => false,
    };
    is_proven.then(|| compact::squeeze(inst.opcode, bits))?
}

/// Appends the form that [`Inst::compacted`] asks for.
pub fn emit(inst: &Inst, code: &mut Vec<u8>) -> Result<(), &'static str> {
    let bits = encode(inst)?;
    if inst.compacted {
        let short = compact::squeeze(inst.opcode, bits).ok_or("the instruction has no compact form")?;
        code.extend_from_slice(&short.to_le_bytes());
    } else {
        code.extend_from_slice(&bits.to_le_bytes());
    }
    Ok(())
}

/// Appends the form that [`compact`] gives, or else the long one, whatever [`Inst::compacted`] says.
pub fn emit_shortest(inst: &Inst, code: &mut Vec<u8>) -> Result<(), &'static str> {
    let bits = encode(inst)?;
    match proven_short_form(inst, bits) {
        Some(short) => code.extend_from_slice(&short.to_le_bytes()),
        None => code.extend_from_slice(&bits.to_le_bytes()),
    }
    Ok(())
}
