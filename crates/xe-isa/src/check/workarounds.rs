//! The hardware errata that Intel's and Mesa's compilers avoid, named by Intel's numbers where they have one.

use super::Strictness::{Own, Vendor};
use super::footprint::{Span, reach};
use super::hazards::pipe;
use super::messages::message;
use super::regions::{dst_pitch, pitch, start};
use super::rule::{Row, Site, execution_bytes, rule};
use crate::message::{FenceAction, Message};
use crate::{
    Detail, Device, ExDesc, GRF_BYTES, Generation, Inst, Opcode, Pipe, Place, Region, Send, Sfid, Src, Type,
};

fn is_xe2(it: &Site) -> bool {
    it.code.device.generation == Generation::Xe2
}

/// `src1` of an instruction with a byte destination of `stride`, if it is a word in a register.
fn word_beside_bytes<'a>(it: &'a Site, stride: u8) -> Option<&'a Src> {
    let applies = is_xe2(it) && it.opcode.is_alu() && it.dst.ty.bytes() == 1 && it.dst.stride == stride;
    it.sources().get(1).filter(|src| applies && matches!(src.ty, Type::W | Type::UW) && !src.is_immediate())
}

pub const RULES: &[Row] = &[
    rule(Vendor, "wa-14020375314", "bits 15:12 of an ExDesc are not 0xB", |it| {
        let Detail::Send(Send { sfid: Sfid::Ugm, ex_desc, .. }) = it.detail else { return false };
        let (ExDesc::Immediate(bits) | ExDesc::Address { immediate: bits, .. }) = ex_desc;
        is_xe2(it) && bits >> 12 & 0xf == 0xb
    }),
    rule(
        Own,
        "wa-18035690555",
        "an integer multiply whose src1 lines up with its destination does not reuse the src1 register of \
         the integer instruction before it",
        |it| is_xe2(it) && reuses_stale_source(it),
    ),
    rule(Vendor, "wa-22016140776", "math on several lanes has no scalar hf source", |it| {
        is_xe2(it)
            && it.opcode == Opcode::Math
            && it.exec_size > 1
            && it.any_source(|src| src.ty == Type::HF && pitch(it, src) == Some(0))
    }),
    rule(
        Vendor,
        "wa-18027439769",
        "a sel of dwords into words starts its destination on a multiple of 8 bytes",
        |it| {
            let narrows = it.opcode == Opcode::Sel
                && matches!(it.dst.ty, Type::W | Type::UW)
                && execution_bytes(it) == 4;
            is_xe2(it) && narrows && !start(it.dst.place).is_multiple_of(8)
        },
    ),
    rule(
        Vendor,
        "wa-14017715663",
        "with a byte destination of stride 4, a word src1 starts on an even word",
        |it| word_beside_bytes(it, 4).is_some_and(|src| !start(src.place).is_multiple_of(4)),
    ),
    rule(
        Vendor,
        "wa-16012383669",
        "with a byte destination of stride 2, a word src1 does not have stride 2",
        |it| word_beside_bytes(it, 2).is_some_and(|src| src.region.stride(it.exec_size) == Some(2)),
    ),
    rule(Vendor, "wa-22017182272", "no fence discards", |it| {
        is_xe2(it)
            && matches!(message(it), Some(Message::Fence(fence)) if fence.action == FenceAction::Discard)
    }),
    rule(Own, "wa-14021891663", "a typed-memory fence that flushes is sent twice", |it| {
        let Some(Message::Fence(fence)) = message(it) else { return false };
        let flushes = fence.sfid == Sfid::Tgm && fence.action != FenceAction::None;
        let is_send = |inst: &&Inst| inst.opcode != Opcode::Sync;
        let next = it.code.insts[it.index + 1..].iter().map(|(_, inst)| inst);
        is_xe2(it)
            && flushes
            && !it
                .earlier()
                .find(is_send)
                .into_iter()
                .chain(next.clone().find(is_send))
                .any(|other| other.detail == it.detail)
    }),
    rule(Vendor, "wa-18042479026", "a kernel does not begin with an Atomic mov", |it| {
        is_xe2(it) && it.index == 0 && it.atomic && it.opcode == Opcode::Mov
    }),
    rule(
        Own,
        "wa-13010473643",
        "on Lunar Lake, a vector src0 at one indirect address does not feed a destination of two \
         registers",
        |it| {
            let [src, ..] = it.src;
            let is_vector = matches!(src.place, Place::Indirect { .. })
                && src.region.stride(it.exec_size) != Some(0)
                && !src.region.has_address_per_row();
            let may_cross = || {
                it.dst.place.reg().is_none()
                    || reach(
                        start(it.dst.place) as u8,
                        Region::strided(it.dst.stride),
                        it.dst.ty,
                        it.exec_size,
                    ) > GRF_BYTES
            };
            it.code.device.name == Device::LNL.name && is_vector && may_cross()
        },
    ),
    rule(Own, "branch-before-while", "a while does not follow another branch directly", |it| {
        it.opcode == Opcode::While && it.earlier().next().is_some_and(|inst| inst.opcode.is_branch())
    }),
];

fn is_src1_in_line(inst: &Inst) -> bool {
    let src = &inst.src[1];
    pitch(inst, src) == Some(dst_pitch(inst))
        && start(src.place) == start(inst.dst.place)
        && dst_pitch(inst).is_multiple_of(execution_bytes(inst))
}

fn reuses_stale_source(it: &Site) -> bool {
    let is_low = |inst: &Inst| matches!(inst.opcode, Opcode::Mul | Opcode::Mac);
    let is_high = |inst: &Inst| matches!(inst.opcode, Opcode::Mach | Opcode::Macl);
    let is_integer = |inst: &Inst| pipe(inst) == Some(Pipe::Integer);
    if !(is_low(it) || is_high(it)) || !is_integer(it) || !is_src1_in_line(it) {
        return false;
    }
    let Some(previous) = it.earlier().find(|inst| is_integer(inst)) else { return false };
    let src1 =
        |inst: &Inst| inst.src[1].place.grf_byte().and(Span::of_source(&inst.src[1], 0..inst.exec_size));
    let is_same_class = is_low(previous) && is_low(it) || is_high(previous) && is_high(it);
    let is_affected =
        if is_same_class { !is_src1_in_line(previous) } else { is_high(it) && !is_low(previous) };
    is_affected && src1(previous).zip(src1(it)).is_some_and(|(first, second)| first.shares_register(&second))
}
