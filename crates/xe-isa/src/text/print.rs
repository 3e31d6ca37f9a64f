//! Prints one instruction, column for column as `iga64` does.

use std::fmt::{self, Display, Write};

use super::{bfn, float};
use crate::{
    Branch, Desc, Detail, Distance, Dst, ExDesc, Flag, Format, Inst, Opcode, Place, Reg, Region, Send, Sfid,
    Src, SubByte, SyncFunction, Token, TokenMode, Type,
};

/// The widths of the columns.
const PREDICATE: usize = 7;
const MNEMONIC: usize = 13;
const CONDITION: usize = 9;
const DST: usize = 12;
const SRC: usize = 16;
const SEND_DST: usize = 7;
const DESCRIPTOR: usize = 10;

/// The bit of an ExDesc that means `ExBSO` beside `a0`, except to untyped global memory.
pub const EX_BSO: u32 = 1 << 15;

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::Null => return f.write_str("null"),
            Self::ChannelEnable => return f.write_str("ce"),
            Self::Ip => return f.write_str("ip"),
            Self::Grf(_) => "r",
            Self::Address => "a",
            Self::Acc(_) => "acc",
            Self::Flag(_) => "f",
            Self::Message(_) => "msg",
            Self::Scalar => "s",
            Self::State(_) => "sr",
            Self::Control => "cr",
            Self::Notification => "n",
            Self::ThreadDependency => "tdr",
            Self::Timestamp => "tm",
            Self::FlowControl(_) => "fc",
            Self::Debug => "dbg",
        };
        write!(f, "{kind}{}", self.number())
    }
}

impl Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{}.{}", self.register(), self.half())
    }
}

impl Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.pipe, self.count)
    }
}

impl Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = match self.mode {
            TokenMode::Take => "",
            TokenMode::Src => ".src",
            TokenMode::Dst => ".dst",
        };
        write!(f, "${}{mode}", self.id)
    }
}

impl Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_address_per_row() {
            write!(f, "<{},{}>", self.width, self.horizontal)
        } else {
            write!(f, "<{};{},{}>", self.vertical, self.width, self.horizontal)
        }
    }
}

/// One space between the parts, and branch targets as distances.
impl Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&columns(self, None).split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// The instruction in columns. With its `offset`, branch targets are labels.
pub fn columns(inst: &Inst, offset: Option<u32>) -> String {
    let mut line = Line { text: String::with_capacity(128), overrun: 0 };
    line.column(PREDICATE, predicate(inst));
    line.text(" ").column(MNEMONIC, mnemonic(inst));
    line.text(" ").column(CONDITION, condition(inst));
    let options = options(inst);
    match inst.detail {
        Detail::Send(send) => send_operands(&mut line, inst, send),
        _ => operands(&mut line, inst, offset, !options.is_empty()),
    }
    if !options.is_empty() {
        line.text(format_args!(" {{{}}}", options.join(",")));
    }
    line.text
}

struct Line {
    text: String,
    /// How far earlier columns ran over, which later padding makes up for.
    overrun: usize,
}

impl Line {
    fn text(&mut self, text: impl Display) -> &mut Self {
        write!(self.text, "{text}").expect("a string takes any text");
        self
    }

    /// `iga64` leaves immediates and labels out when it measures a column.
    fn number_column(&mut self, width: usize, text: &str) {
        let (number, rest) = text.split_at(text.find(':').unwrap_or(text.len()));
        self.text(number).column(width, rest);
    }

    fn column(&mut self, width: usize, text: impl Display) {
        let start = self.text.len();
        let taken = self.text(text).text.len() - start + self.overrun;
        self.overrun = taken.saturating_sub(width);
        self.pad(width.saturating_sub(taken));
    }

    fn pad(&mut self, spaces: usize) {
        self.text.extend(std::iter::repeat_n(' ', spaces));
    }
}

fn predicate(inst: &Inst) -> String {
    let flag =
        inst.predicate.map(|it| format!("{}{}{}", if it.invert { "~" } else { "" }, inst.flag, it.mode));
    match (inst.no_mask, flag) {
        (false, None) => String::new(),
        (true, None) => "(W)".into(),
        (false, Some(flag)) => format!("({flag})"),
        (true, Some(flag)) => format!("(W&{flag})"),
    }
}

/// Whether the text leaves the execution size and channel offset out.
pub fn hides_lanes(opcode: Opcode) -> bool {
    matches!(opcode.format(), Format::Bare | Format::Sync) || opcode == Opcode::Jmpi
}

/// The opcode with its function.
pub fn operation(inst: &Inst) -> String {
    let opcode = inst.opcode;
    match inst.detail {
        Detail::Math(function) => format!("{opcode}.{function}"),
        Detail::Sync(function) => format!("{opcode}.{function}"),
        Detail::Bfn(table) => format!("{opcode}.({})", bfn::spell(table)),
        Detail::Dpas(dpas) => format!("{opcode}.{}x{}", dpas.depth, dpas.repeat),
        Detail::Send(send) => format!("{opcode}.{}", send.sfid),
        Detail::Branch(Branch { control: true, .. }) => format!("{opcode}.b"),
        _ => opcode.to_string(),
    }
}

fn mnemonic(inst: &Inst) -> String {
    if hides_lanes(inst.opcode) {
        operation(inst) + " "
    } else {
        format!("{} ({}|M{})", operation(inst), inst.exec_size, inst.channel_offset)
    }
}

fn condition(inst: &Inst) -> String {
    match inst.condition {
        Some(condition) => format!("({condition}){}", inst.flag),
        None if inst.writes_flag() => format!("(eo){}", inst.flag),
        None => String::new(),
    }
}

fn options(inst: &Inst) -> Vec<String> {
    let ex_bso = matches!(inst.detail, Detail::Send(send) if has_ex_bso(send));
    let flags = [
        (inst.atomic, "Atomic"),
        (inst.breakpoint, "Breakpoint"),
        (inst.compacted, "Compacted"),
        (inst.ends_thread(), "EOT"),
        (ex_bso, "ExBSO"),
        (inst.swsb.untracked_accumulator, "NoAccSBSet"),
    ];
    let mut options: Vec<_> =
        flags.iter().filter(|(set, _)| *set).map(|(_, name)| name.to_string()).collect();
    options.extend(inst.swsb.distance.map(|distance| distance.to_string()));
    options.extend(inst.swsb.token.map(|token| token.to_string()));
    options
}

fn has_ex_bso(send: Send) -> bool {
    send.sfid != Sfid::Ugm
        && matches!(send.ex_desc, ExDesc::Address { immediate, .. } if immediate & EX_BSO != 0)
}

fn send_operands(line: &mut Line, inst: &Inst, send: Send) {
    let [dst, src0, src1] =
        [inst.dst.place, inst.src[0].place, inst.src[1].place].map(|it| it.reg().unwrap_or(Reg::Null));
    line.text("  ").column(SEND_DST, dst);
    let has_length =
        matches!(send.ex_desc, ExDesc::Immediate(_)) || send.sfid == Sfid::Ugm || has_ex_bso(send);
    match inst.gather_start() {
        Some(byte) => line.text(format_args!("  r[s0.{byte}]")),
        None if has_length => line.text(format_args!("  {src0}  {src1}:{}", send.src1_len)),
        None => line.text(format_args!("  {src0}  {src1}")),
    };
    line.text("  ");
    match send.ex_desc {
        ExDesc::Immediate(bits) => line.number_column(DESCRIPTOR, &format!("0x{bits:X}")),
        ExDesc::Address { dword, immediate } => {
            let offset = if has_ex_bso(send) { immediate & !EX_BSO } else { immediate };
            if offset != 0 {
                line.text(format_args!("0x{offset:X}:"));
            }
            line.column(DESCRIPTOR, format_args!("a0.{dword}"));
        }
    }
    match send.desc {
        Desc::Immediate(bits) => line.text("  ").number_column(DESCRIPTOR, &format!("0x{bits:08X}")),
        Desc::Address => line.text("  ").column(DESCRIPTOR, "a0.0"),
    }
}

fn operands(line: &mut Line, inst: &Inst, offset: Option<u32>, has_options: bool) {
    let sources: Vec<_> = match inst.detail {
        Detail::Branch(_) if inst.src[0].place.is_null() => targets(inst, offset),
        _ => (0..inst.source_count()).map(|index| source(inst, index)).collect(),
    };
    if inst.has_dst() {
        line.text("  ").column(DST, destination(inst));
    } else if !sources.is_empty() || has_options {
        line.pad(DST);
    }
    for (source, src) in sources.iter().zip(&inst.src) {
        match inst.detail {
            Detail::Sync(_) if source.starts_with('(') => drop(line.text("  ").text(source)),
            Detail::Branch(_) if inst.src[0].place.is_null() => line.text("  ").number_column(SRC, source),
            _ if src.is_immediate() => line.text("  ").number_column(SRC, source),
            _ => line.text("  ").column(SRC, source),
        }
    }
    match sources.len() {
        0 if has_options => line.pad(SRC),
        1 => line.column(SRC, ""),
        _ => {}
    }
}

pub fn label(offset: i64) -> String {
    if offset < 0 { format!("L_N{}", -offset) } else { format!("L{offset}") }
}

fn targets(inst: &Inst, offset: Option<u32>) -> Vec<String> {
    match offset {
        Some(offset) => inst.targets(offset).map(label).collect(),
        None => inst.targets(0).map(|distance| distance.to_string()).collect(),
    }
}

/// A register, with its subregister counted in elements where the syntax has one.
fn place(inst: &Inst, place: Place, ty: Type, mme: Option<u8>, shows_subregister: bool) -> String {
    match place {
        Place::Direct { reg, .. } if inst.is_macro() => match mme {
            Some(mme) => format!("{reg}.mme{mme}"),
            None => format!("{reg}.nomme"),
        },
        Place::Direct { reg, byte: 0 }
            if !shows_subregister || matches!(reg, Reg::Null | Reg::ChannelEnable | Reg::Ip) =>
        {
            reg.to_string()
        }
        Place::Direct { reg, byte } => format!("{reg}.{}", u32::from(byte) / ty.bytes()),
        Place::Indirect { address, offset: 0 } => format!("r[a0.{address}]"),
        Place::Indirect { address, offset } => format!("r[a0.{address},{offset}]"),
        Place::Immediate(bits) => match float::format_of(ty) {
            Some(format) => float::spell(bits, format),
            None if ty.is_signed() && !ty.is_packed_vector() => {
                let unused = 64 - 8 * ty.bytes();
                ((bits << unused) as i64 >> unused).to_string()
            }
            None => format!("0x{bits:X}"),
        },
    }
}

fn destination(inst: &Inst) -> String {
    let Dst { place: at, ty, stride, mme } = inst.dst;
    let is_dpas = inst.opcode == Opcode::Dpas;
    let text = format!("{}{}", if inst.saturate { "(sat)" } else { "" }, place(inst, at, ty, mme, !is_dpas));
    match () {
        _ if inst.opcode.is_branch() => text,
        _ if (inst.is_macro() || is_dpas) && stride == 1 => format!("{text}:{ty}"),
        _ => format!("{text}<{stride}>:{ty}"),
    }
}

/// The region of source `index` as the syntax spells it, which for some opcodes is not at all.
pub fn region(inst: &Inst, index: usize) -> String {
    let Src { place, region, .. } = inst.src[index];
    let stride = region.stride(inst.exec_size.max(2));
    match inst.opcode.format() {
        _ if matches!(place, Place::Immediate(_)) || !inst.opcode.is_alu() || inst.opcode == Opcode::Madm => {
            String::new()
        }
        Format::Ternary if index == 2 => format!("<{}>", stride.unwrap_or(region.horizontal)),
        Format::Ternary => {
            let (vertical, horizontal) =
                region.ternary_strides(inst.exec_size).unwrap_or((region.vertical, region.horizontal));
            format!("<{vertical};{horizontal}>")
        }
        _ => region.to_string(),
    }
}

/// The type of source `index`, which in `dpas` may be narrower than a byte.
pub fn source_type(inst: &Inst, index: usize) -> String {
    let ty = inst.src[index].ty;
    match inst.detail {
        Detail::Dpas(dpas) if index > 0 && dpas.sub_byte[index - 1] != SubByte::Whole => {
            format!("{}{}", if ty.is_signed() { "s" } else { "u" }, dpas.sub_byte[index - 1])
        }
        _ => ty.to_string(),
    }
}

fn source(inst: &Inst, index: usize) -> String {
    let src = &inst.src[index];
    let shows_subregister = inst.opcode != Opcode::Dpas || index == 2;
    let at = match (inst.detail, src.place) {
        // The subregister counts elements, however narrow.
        (Detail::Dpas(dpas), Place::Direct { reg, byte }) if index > 0 => {
            Place::Direct { reg, byte: byte << dpas.sub_byte[index - 1].code() }
        }
        _ => src.place,
    };
    let text = place(inst, at, src.ty, src.mme, shows_subregister);
    match (inst.detail, src.place) {
        (Detail::Sync(SyncFunction::AllRead | SyncFunction::AllWrite), Place::Immediate(mask)) => {
            let tokens: Vec<_> =
                (0..32).filter(|id| mask >> id & 1 != 0).map(|id| format!("${id}")).collect();
            return format!("({})", tokens.join(","));
        }
        (Detail::Branch(_), _) => return text,
        (Detail::Sync(_), _) if src.place.is_null() || src.is_immediate() && src.ty == Type::UD => {
            return text;
        }
        _ => {}
    }
    let negate = match (src.negate, inst.opcode.is_bitwise()) {
        (false, _) => "",
        (true, true) if !src.abs => "~",
        (true, _) => "-",
    };
    format!(
        "{negate}{}{text}{}:{}",
        if src.abs { "(abs)" } else { "" },
        region(inst, index),
        source_type(inst, index)
    )
}
