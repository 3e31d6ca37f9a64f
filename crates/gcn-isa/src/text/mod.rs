//! Assembly in the syntax of `llvm-mc`. This file holds the spellings that printer and parser share.

mod assemble;
mod disassemble;
mod name;
mod parse;
mod print;

pub use assemble::{assemble, assemble_with_lines};
pub use disassemble::disassemble;

use crate::object::RelocationKind;
use crate::{Encoding, Field, Flags, Format, Instruction, Op, Slot, dpp, register};

/// The scalar registers that come in pairs, whose halves end in `_lo` and `_hi`.
const PAIRS: [(u8, &str); 4] = [
    (register::FLAT_SCRATCH, "flat_scratch"),
    (register::XNACK_MASK, "xnack_mask"),
    (register::VCC, "vcc"),
    (register::EXEC, "exec"),
];
const PARTS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const UNUSED: &[&str] = &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
const COUNTERS: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const HARDWARE_REGISTERS: [(u32, &str); 12] = [
    (1, "MODE"),
    (2, "STATUS"),
    (3, "TRAPSTS"),
    (4, "HW_ID"),
    (5, "GPR_ALLOC"),
    (6, "LDS_ALLOC"),
    (7, "IB_STS"),
    (15, "SH_MEM_BASES"),
    (16, "TBA_LO"),
    (17, "TBA_HI"),
    (18, "TMA_LO"),
    (19, "TMA_HI"),
];
const ROW_SHIFTS: [(u32, &str); 3] =
    [(dpp::ROW_SHL, "row_shl"), (dpp::ROW_SHR, "row_shr"), (dpp::ROW_ROR, "row_ror")];
const FIXED_DPP: [(u32, &str); 8] = [
    (dpp::WAVE_SHL, "wave_shl:1"),
    (dpp::WAVE_ROL, "wave_rol:1"),
    (dpp::WAVE_SHR, "wave_shr:1"),
    (dpp::WAVE_ROR, "wave_ror:1"),
    (dpp::ROW_MIRROR, "row_mirror"),
    (dpp::ROW_HALF_MIRROR, "row_half_mirror"),
    (dpp::ROW_BCAST_15, "row_bcast:15"),
    (dpp::ROW_BCAST_31, "row_bcast:31"),
];
const RELOCATIONS: [(RelocationKind, &str); 3] = [
    (RelocationKind::RelativeLow, "@rel32@lo"),
    (RelocationKind::RelativeHigh, "@rel32@hi"),
    (RelocationKind::Address, ""),
];

/// How a modifier after the operands is written.
#[derive(Clone, Copy)]
enum Style {
    /// One word for each value but zero.
    Words(&'static [&'static str]),
    /// `name:[1,0]`, one digit for each operand.
    Bits(&'static str),
    /// `name:VALUE`, always shown.
    Choice(&'static str, &'static [&'static str]),
    /// `name:0xf`, always shown.
    Hex(&'static str),
    Dpp,
}

/// In the order of printing. The memory offset comes after the first `BEFORE_OFFSET` of them.
const MODIFIERS: [(Field, Style); 18] = [
    (Field::Idxen, Style::Words(&["idxen"])),
    (Field::Offen, Style::Words(&["offen"])),
    (Field::Glc, Style::Words(&["glc"])),
    (Field::Slc, Style::Words(&["slc"])),
    (Field::OpSel, Style::Bits("op_sel")),
    (Field::OpSelHigh, Style::Bits("op_sel_hi")),
    (Field::Negate, Style::Bits("neg_lo")),
    (Field::Absolute, Style::Bits("neg_hi")),
    (Field::Clamp, Style::Words(&["clamp"])),
    (Field::OutputScale, Style::Words(&["mul:2", "mul:4", "div:2"])),
    (Field::ResultPart, Style::Choice("dst_sel", PARTS)),
    (Field::ResultUnused, Style::Choice("dst_unused", UNUSED)),
    (Field::Source0Part, Style::Choice("src0_sel", PARTS)),
    (Field::Source1Part, Style::Choice("src1_sel", PARTS)),
    (Field::DppControl, Style::Dpp),
    (Field::RowMask, Style::Hex("row_mask")),
    (Field::BankMask, Style::Hex("bank_mask")),
    (Field::BoundControl, Style::Words(&["bound_ctrl:1"])),
];
const BEFORE_OFFSET: usize = 2;

/// One of the things between an instruction's commas.
#[derive(Clone, Copy, PartialEq)]
enum Item {
    /// Written `off` if the instruction has nothing there.
    Operand(Slot),
    Immediate,
}

fn items(instruction: &Instruction) -> Vec<Item> {
    let op = instruction.op;
    let present = |slots: &[Slot]| -> Vec<Item> {
        slots
            .iter()
            .filter(|&&slot| instruction.type_of(slot).is_some())
            .map(|&slot| Item::Operand(slot))
            .collect()
    };
    let [address, base, offset] = [Slot::ADDRESS, Slot::BASE, Slot::BUFFER_OFFSET].map(Item::Operand);
    let data = present(&[if op.has(Flags::STORES) { Slot::DATA } else { Slot::Result(0) }]);
    match instruction.encoding {
        Encoding::Buffer => [data, vec![address, base, offset]].concat(),
        Encoding::Global | Encoding::Scratch => {
            [present(&[Slot::Result(0)]), vec![address], present(&[Slot::DATA]), vec![base]].concat()
        }
        Encoding::RegisterOffset | Encoding::BothOffsets => [data, vec![address, base]].concat(),
        Encoding::Native if op.format() == Format::Smem => [data, vec![address, Item::Immediate]].concat(),
        _ if matches!(op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) => {
            [vec![Item::Immediate], present(&Slot::ALL)].concat()
        }
        _ if op.has(Flags::IMMEDIATE) => [present(&Slot::ALL), vec![Item::Immediate]].concat(),
        _ => present(&Slot::ALL),
    }
}

/// The mnemonic without the suffix that names the encoding, and that suffix.
fn mnemonic(op: Op, encoding: Encoding, condition: u32) -> (String, &'static str) {
    let (name, has_others) =
        (op.info().name, matches!(op.format(), Format::Vop1 | Format::Vop2 | Format::Vopc));
    let (prefix, suffix) = match encoding {
        Encoding::Native if has_others && !op.has(Flags::SHORT_ONLY) => ("", "_e32"),
        Encoding::Long => ("", "_e64"),
        Encoding::Sdwa => ("", "_sdwa"),
        Encoding::Dpp => ("", "_dpp"),
        Encoding::Flat => ("flat_", ""),
        Encoding::Global => ("global_", ""),
        Encoding::Scratch => ("scratch_", ""),
        Encoding::Buffer => ("buffer_", ""),
        _ => ("", ""),
    };
    match (name.rsplit_once('_'), op.conditions().get(condition as usize)) {
        (Some((stem, ty)), Some(condition)) if !condition.is_empty() => {
            (format!("{stem}_{condition}_{ty}"), suffix)
        }
        _ => (format!("{prefix}{name}"), suffix),
    }
}

/// Whether signs are written as lists after the operands, and not on each.
fn has_sign_lists(op: Op) -> bool {
    op.format() == Format::Vop3p && !op.has(Flags::MIXED)
}

/// The bit of the modifier that each digit of a list stands for.
fn list_bits(instruction: &Instruction, field: Field) -> Vec<u32> {
    let result = instruction.settable(field) & 1 << 3 != 0;
    (0..instruction.op.info().sources.len() as u32).chain(result.then_some(3)).collect()
}
