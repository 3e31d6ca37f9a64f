//! The form of an instruction: what it asks of the hardware, whatever its registers and values.

use std::collections::BTreeMap;

use treepie_xe_isa::message::{Message, Surface};
use treepie_xe_isa::{Detail, Inst, Place, PredicateMode, Reg, Src, decode_all};

use crate::{Result, load};

/// Prints each form with its count and an example, separated by tabs.
pub fn list(files: &[&str]) -> Result<()> {
    let mut forms = BTreeMap::new();
    for file in files {
        for kernel in load(file)?.kernels {
            for (_, inst) in decode_all(&kernel.code)? {
                forms.entry(form(&inst)).or_insert((0, inst)).0 += 1;
            }
        }
    }
    forms.iter().for_each(|(form, (count, example))| println!("{form}\t{count}\t{example}"));
    Ok(())
}

fn file(place: Place) -> String {
    match place {
        Place::Direct { reg: Reg::Grf(_), .. } => "r".into(),
        Place::Direct { reg, .. } => reg.to_string().trim_end_matches(char::is_numeric).into(),
        Place::Indirect { .. } => "r[a]".into(),
        Place::Immediate(_) => "imm".into(),
    }
}

/// Regions that pick the same elements are one form, however they are spelled.
fn source(inst: &Inst, src: &Src) -> String {
    let region = match src.region.stride(inst.exec_size) {
        _ if src.is_immediate() => String::new(),
        Some(stride) => format!("<{stride}>"),
        None => src.region.to_string(),
    };
    format!("{}{region}:{}", file(src.place), src.ty)
}

fn message(inst: &Inst, message: Message, has_result: bool) -> String {
    let Message::Access(access) = message else { return format!("{message:?}") };
    let surface = match access.surface {
        Surface::Flat => "flat",
        Surface::Bindless(_) => "bss",
        Surface::State(_) => "ss",
        Surface::Table(_) => "bti",
    };
    let shape = format!("{}x{}{}", access.data_size, access.vector, if access.transposed { "t" } else { "" });
    let lanes = if inst.exec_size == 1 { "scalar" } else { "vector" };
    let result = if has_result || access.operation.is_store() { "" } else { " without result" };
    format!("{}.{}.{shape}.{}.{surface} {lanes}{result}", access.operation, access.sfid, access.address_size)
}

fn form(inst: &Inst) -> String {
    let opcode = match inst.detail {
        Detail::Send(send) => {
            let described =
                Message::decode(send).map(|known| message(inst, known, !inst.dst.place.is_null()));
            return format!("send {}", described.unwrap_or_else(str::to_owned));
        }
        Detail::Sync(function) => return format!("sync.{function}"),
        Detail::Branch(branch) => {
            let predicate = inst
                .predicate
                .map(|it| if it.mode == PredicateMode::Lane { ".lane" } else { it.mode.name() });
            return format!(
                "{}{} {}",
                inst.opcode,
                if branch.control { ".b" } else { "" },
                predicate.unwrap_or("always")
            );
        }
        Detail::Math(function) => format!("math.{function}"),
        _ => inst.opcode.to_string(),
    };
    let stride = if inst.exec_size == 1 { 0 } else { inst.dst.stride };
    let sources = inst.sources().iter().map(|src| format!(" {}", source(inst, src)));
    format!("{opcode} {}<{stride}>:{}{}", file(inst.dst.place), inst.dst.ty, sources.collect::<String>())
}
